"""Turning the errors of the libraries that read files into messages for the user."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import reading_option


@contextmanager
def explain_read_errors(path: Path, encoding: str = "utf-8") -> Iterator[None]:
    """Within the block, a failure to decode, unpack or read `path` becomes an `InputError` with a remedy."""
    try:
        yield
    except UnicodeEncodeError:  # reading decodes; only a name is encoded
        raise InputError(f"Cannot open {str(path)!r}: a name in its path is not UTF-8. Rename it.") from None
    except UnicodeError as error:
        cause = f" {error}" if type(error) is UnicodeError else ""  # its subclasses speak of bytes and offsets
        remedy = (
            f"Save it as UTF-8, or give its encoding, such as utf-16 or cp1252: {reading_option('encoding', 'cp1252')}."
        )
        raise InputError(f"{path} is not {encoding} text.{cause} {remedy}") from None
    except (pyarrow.ArrowException, EOFError, zlib.error, zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and of the kind its name says."
        ) from None
