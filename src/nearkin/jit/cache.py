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

SOURCE_ROOT = Path(__file__).parent.parent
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


@functools.cache
def cache_folder(packages: tuple[str, ...]) -> Path:
    """Where kernels built from these packages are kept. Any edit to them, or another compiler, gives a new folder."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for package in packages:
        for source in sorted((SOURCE_ROOT / package).rglob("*.py")):
            digest.update(source.read_bytes())
    parent = os.environ.get("NEARKIN_CACHE_DIR") or numba.config.CACHE_DIR or user_cache_path("nearkin")
    return Path(parent) / f"kernels-{digest.hexdigest()[:16]}"


def _is_private(folder: Path) -> bool:
    """Whether only this user can write to a folder. Cached kernels are machine code, so nobody else may."""
    if not hasattr(os, "geteuid"):  # Windows
        return True
    status = folder.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


class KernelFiles:
    """The cache files of one kernel, one for each variant: a checksum, then the compiled code."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def _path(self, variant: str) -> Path:
        folder = cache_folder(source_packages(self.function.__module__))
        source = Path(self.function.__code__.co_filename).read_bytes()
        digest = hashlib.sha256(variant.encode() + source)
        return folder / f"{self.function.__module__}.{self.function.__name__}-{digest.hexdigest()[:24]}"

    def read(self, variant: str) -> bytes | None:
        """The compiled code, or None if it is missing, damaged or open to other users."""
        with suppress(OSError):
            path = self._path(variant)
            stored = path.read_bytes()
            checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
            if _is_private(path.parent) and hashlib.sha256(payload).digest() == checksum:
                return payload
        return None

    def write(self, variant: str, payload: bytes) -> None:
        """Save the compiled code, if the cache can be written."""
        with suppress(OSError):
            path = self._path(variant)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(path, private=True) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
