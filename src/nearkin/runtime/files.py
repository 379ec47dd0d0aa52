"""Writing output safely: a file whole or not at all, and never over an input."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nearkin.runtime.errors import InputError

MAX_NAME_PREFIX = 40  # characters of a file's name in that of its temporary file, which must not get too long

_unfinished: set[Path] = set()  # the temporary files that any thread is writing


def _permissions(target: Path, private: bool) -> int:
    """The mode for a file that will replace `target`, before the umask is applied."""
    if private:
        return 0o600
    if target.exists():
        return stat.S_IMODE(target.stat().st_mode)
    return 0o666


@contextmanager
def atomic_write(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file beside `path`, which replaces it only if the block ends without an error.

    A `private` file can be read and written only by its owner, where the system has POSIX modes.
    """
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or pipe must be written to, not replaced
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()  # replace what a link points to, not the link
    mode = _permissions(target, private)
    temporary = target.with_name(f".{target.name[:MAX_NAME_PREFIX]}.{os.urandom(6).hex()}.part")
    _unfinished.add(temporary)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):  # name the file that the user asked for
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


def remove_unfinished_files() -> None:
    """For a process that is about to end, and may not get as far as the end of each `atomic_write`."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()


def is_private(path: Path) -> bool:
    """Whether a file's mode keeps all but its owner out. Windows has no such modes, and some drives ignore them."""
    return sys.platform != "win32" and not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def check_output(path: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, an output that cannot be written, or that is an input or lies inside one."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder, or its folder does not exist. Choose another name.")
    for source in filter(Path.exists, inputs):
        is_source = path.exists() and path.samefile(source)
        if is_source or source.resolve() in path.resolve().parents:
            raise InputError(f"The output would overwrite or change the input, {source}. Choose another name.")
