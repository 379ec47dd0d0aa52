"""A `StoredModel` to and from its file."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import TooLarge
from nearkin.runtime.types import FilePath
from nearkin.storage import container, schema
from nearkin.storage.codec import decode, encode
from nearkin.storage.migrations import migrate

Model = TypeVar("Model")


def write_stored(stored: schema.StoredModel, path: FilePath) -> None:
    arrays: list[np.ndarray] = []
    description = encode(stored, arrays)
    container.write(path, container.Contents(description, arrays), schema.VERSION)


def read_stored(path: FilePath, build: Callable[[schema.StoredModel], Model], mmap: bool = False) -> Model:
    """`build(stored)` for the model in a file of any version. If that fails, the file is refused as not valid."""
    try:
        return build(decode(*migrate(*container.read(path, schema.VERSION, mmap))))
    except (OSError, MemoryError, container.UnreadableFile, TooLarge):
        raise
    except Exception as error:  # the checksum holds, so something other than nearkin wrote it
        raise InputError(f"{path} is not a valid nearkin model ({error!r}). Train it again.") from None
