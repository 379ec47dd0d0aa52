"""Refusing a job that cannot fit, before the system ends it without a word."""

import functools
import os
import sys
from contextlib import suppress
from pathlib import Path

from nearkin.runtime.errors import InputError


@functools.cache
def memory_limit() -> float:
    """The least of the machine's memory and the container's and the process's limits, in bytes."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        with suppress(OSError):  # libraries and thread stacks have already taken gigabytes of such a cap
            mapped = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            limits += [cap - mapped] * (cap > 0)
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > 1e8 and size > 0.8 * memory_limit():
        raise InputError(f"{job} needs {size / 1e9:,.1f} GB or more, of {memory_limit() / 1e9:,.1f} GB here. {remedy}")
