"""Refusing a job that cannot fit in memory, before the system ends it without a word."""

import functools
import os
import sys
from contextlib import suppress
from pathlib import Path

from nearkin.runtime.errors import InputError

MIN_CHECKED_BYTES = 1e8
MAX_SHARE = 0.8  # of the limit, for one job


class TooLarge(InputError):
    """The job cannot fit in memory."""


@functools.cache
def memory_limit() -> float:
    """The least of the machine's memory and the container's and the process's limits, in bytes."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        page_bytes = os.sysconf("SC_PAGE_SIZE")
        limits.append(page_bytes * os.sysconf("SC_PHYS_PAGES"))
        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space > 0:
            with suppress(OSError):  # libraries and thread stacks have already taken gigabytes of such a limit
                mapped_pages = int(Path("/proc/self/statm").read_text().split()[0])
                limits.append(address_space - mapped_pages * page_bytes)
        limits += _cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min(limits)


def _cgroup_limits(membership: Path, mounts: Path) -> list[int]:
    """The memory limits of this process's control group and of every group above it, in cgroup v2 or v1."""
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, name = mounts, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = mounts / "memory", "memory.limit_in_bytes"
        else:
            continue
        innermost = Path(group.lstrip("/"))
        for folder in innermost, *innermost.parents:
            # With no limit, the file says "max". A container may see only the root, which is then its own group.
            with suppress(OSError, ValueError):
                limits.append(int((root / folder / name).read_text()))
    return limits


def require_memory(size: float, job: str, remedy: str) -> None:
    """Refuse a job if its `size` in bytes cannot fit. The message starts with `job` and ends with `remedy`."""
    if size > MIN_CHECKED_BYTES and size > MAX_SHARE * memory_limit():
        raise TooLarge(f"{job} needs {size / 1e9:,.1f} GB or more, of {memory_limit() / 1e9:,.1f} GB here. {remedy}")
