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

from nearkin.runtime.files import whole_file

SHARED_KERNEL_FOLDERS = ("runtime", "metrics", "search", "voting")
DIGEST_BYTES = 32


@functools.cache
def _folder() -> Path:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for name in SHARED_KERNEL_FOLDERS:
        for source in sorted((package / name).glob("*.py")):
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
        return _folder() / f"{self.function.__name__}-{digest.hexdigest()[:24]}"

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
            with whole_file(path, private=True) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
