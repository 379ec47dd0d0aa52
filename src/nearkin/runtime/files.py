"""Writing a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nearkin.runtime.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike, private: bool = False) -> Iterator[BinaryIO]:
    """Open a draft beside `path` that replaces it only once the block has finished."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or pipe must be written to, not replaced
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    mode = 0o600 if private else stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o666
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder, or its folder does not exist. Choose another name.")
    for source in inputs:
        if source.exists() and (
            (path.exists() and path.samefile(source)) or source.resolve() in path.resolve().parents
        ):
            raise InputError(f"The output would overwrite or change the input, {source}. Choose another name.")
