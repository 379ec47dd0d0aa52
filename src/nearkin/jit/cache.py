"""The disk cache for compiled kernels.

Numba's own misses edits in other files, raises on a damaged or unwritable cache, and lets two processes give one
file name to different signatures. Here each signature has its own checksummed file, and any trouble means compiling.

    <cache folder>/kernels-<hash of the source packages>/<module>.<kernel>-<hash of the variant and the kernel's file>
"""

import functools
import hashlib
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import llvmlite
import numba
from platformdirs import user_cache_path

from nearkin.runtime.files import atomic_write
from nearkin.runtime.progress import note

SOURCE_ROOT = Path(__file__).parent.parent
INSTALLED_CACHE = SOURCE_ROOT / "__pycache__"  # which `nearkin compile` fills, for every user of this installation
# A kernel may take code and constants only from its own package and from those before it here, or an edit to them
# would leave stale machine code in use. tests/jit/test_cache.py checks that.
SHARED_PACKAGES = ("jit", "metrics", "search", "voting")
CHECKSUM_BYTES = hashlib.sha256().digest_size


def source_packages(module: str) -> tuple[str, ...]:
    """The packages of nearkin whose source can end up in a kernel of this module."""
    root, _, rest = module.partition(".")
    package = rest.partition(".")[0]
    if root != "nearkin":
        return SHARED_PACKAGES
    if package in SHARED_PACKAGES:
        return SHARED_PACKAGES[: SHARED_PACKAGES.index(package) + 1]
    return (*SHARED_PACKAGES, package)


def cache_roots() -> list[Path]:
    """Where kernels are looked for. New ones are written to the first."""
    chosen = os.environ.get("NEARKIN_CACHE_DIR") or numba.config.CACHE_DIR
    return [Path(chosen)] if chosen else [user_cache_path("nearkin"), INSTALLED_CACHE]


@functools.cache
def folder_name(packages: tuple[str, ...]) -> str:
    """The folder for kernels built from these packages. Any edit to them, or another compiler, gives a new one."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for package in packages:
        for source in sorted((SOURCE_ROOT / package).rglob("*.py")):
            digest.update(source.read_bytes())
    return f"kernels-{digest.hexdigest()[:16]}"


def _is_trusted(status: os.stat_result) -> bool:
    """Cached kernels are machine code, so only this user, root, or whoever installed nearkin may have written them."""
    if not hasattr(os, "geteuid"):  # Windows
        return True
    owners = os.geteuid(), 0, SOURCE_ROOT.stat().st_uid
    return status.st_uid in owners and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@functools.cache
def _tell_of_distrust(root: Path) -> None:
    note(f"Compiled code in {root} is ignored, since another user owns it or others may write to it.")


class KernelFiles:
    """The cache files of one kernel, one for each variant: a checksum, then the compiled code.

    Attributes
    ----------
    unsaved : dict
        By variant, the compiled code that could not be written.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.unsaved: dict[str, bytes] = {}

    def _paths(self, variant: str) -> list[Path]:
        module = self.function.__module__
        digest = hashlib.sha256(variant.encode() + Path(self.function.__code__.co_filename).read_bytes())
        name = f"{module}.{self.function.__name__}-{digest.hexdigest()[:24]}"
        return [root / folder_name(source_packages(module)) / name for root in cache_roots()]

    def read(self, variant: str) -> bytes | None:
        """The compiled code, or None if it is missing, damaged or open to other users."""
        with suppress(OSError):
            for path in self._paths(variant):
                with suppress(OSError), path.open("rb") as file:
                    stored = file.read()
                    checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
                    is_trusted = _is_trusted(os.fstat(file.fileno())) and _is_trusted(path.parent.stat())
                    if not is_trusted:
                        _tell_of_distrust(path.parent.parent)
                    elif hashlib.sha256(payload).digest() == checksum:
                        return payload
        return self.unsaved.get(variant)

    def write(self, variant: str, payload: bytes) -> None:
        """Save the compiled code, for all to read. It holds none of the user's data."""
        with suppress(OSError):
            path = self._paths(variant)[0]
            path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
            with atomic_write(path, private=True) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            path.chmod(0o644)
        if self.read(variant) is None:
            self.unsaved[variant] = payload
