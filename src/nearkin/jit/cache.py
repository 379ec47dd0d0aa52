"""The disk cache for compiled kernels.

Numba's own misses edits in other files, raises on a damaged or unwritable cache, and lets two processes give one
file name to different signatures. Here each signature has its own checksummed file, and any trouble means compiling.
"""

import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, config, serialize
from platformdirs import user_cache_path

from nearkin.runtime.files import atomic_write

# A kernel takes code and constants only from its own package and from those before it here.
SHARED_PACKAGES = ("jit", "metrics", "search", "voting")
DIGEST_BYTES = 32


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
def _folder(packages: tuple[str, ...]) -> Path:
    """Where kernels built from these packages are kept. Any edit to them gives a new folder."""
    root = Path(__file__).parent.parent
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for package in packages:
        for source in sorted((root / package).rglob("*.py")):
            digest.update(source.read_bytes())
    chosen = os.environ.get("NEARKIN_CACHE_DIR") or config.CACHE_DIR
    return Path(chosen or user_cache_path("nearkin")) / f"kernels-{digest.hexdigest()[:16]}"


def _is_private(folder: Path) -> bool:
    """Cached kernels are machine code, so nobody else may be able to write them."""
    status = folder.stat()
    return not hasattr(os, "geteuid") or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable) -> None:
        self.function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = (signature, codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT)
        digest = hashlib.sha256(repr(target).encode() + Path(self.function.__code__.co_filename).read_bytes())
        return (
            _folder(source_packages(self.function.__module__)) / f"{self.function.__name__}-{digest.hexdigest()[:24]}"
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
            checksum, payload = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
            if _is_private(path.parent) and hashlib.sha256(payload).digest() == checksum:
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = serialize.dumps(compiled._reduce())
        with suppress(OSError):
            path = self._path(signature, compiled.codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(path, private=True) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
