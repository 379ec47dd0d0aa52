"""The bytes of a model file: the safetensors layout, with a version and a checksum. docs/files.md describes it.

The library's own writer and reader copy every array, so the few lines of the layout are spelled out here.
"""

import hashlib
import json
import math
import os
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.files import atomic_write
from nearkin.runtime.memory import require_memory

LENGTH_BYTES = 8  # the file opens with the length of its JSON header
ALIGNMENT = 64  # of the first array
OPENING = b'{"__metadata__":{"format":"nearkin","sha256":"'
DIGEST_AT, DIGEST_LENGTH = LENGTH_BYTES + len(OPENING), 64
DTYPES = {  # by their safetensors names
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
    "BOOL": "|b1",
}
DTYPE_NAMES = {np.dtype(code): name for name, code in DTYPES.items()}


class UnreadableFile(InputError):
    """The file is missing, foreign, damaged or too new."""


class Contents(NamedTuple):
    """A model as JSON, and the arrays that the JSON refers to by number."""

    description: Any
    arrays: list[np.ndarray]


def write(path: str | os.PathLike, contents: Contents, version: int) -> None:
    """Write the file whole or not at all, readable by its owner alone."""
    description, arrays = contents
    metadata = {"format": "nearkin", "sha256": "0" * DIGEST_LENGTH, "version": str(version)}
    header: dict[str, object] = {"__metadata__": metadata | {"model": json.dumps(description)}}
    widest_first = sorted(range(len(arrays)), key=lambda number: -arrays[number].itemsize)  # keeps each one aligned
    end = 0
    for number in widest_first:
        array = arrays[number]
        offsets = [end, end + array.nbytes]
        header[str(number)] = {"dtype": DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": offsets}
        end += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(LENGTH_BYTES + len(text)) % ALIGNMENT)
    head = len(text).to_bytes(LENGTH_BYTES, "little") + text

    after_digest = [memoryview(head[DIGEST_AT + DIGEST_LENGTH :])]
    after_digest += [np.ascontiguousarray(arrays[number]).reshape(-1).view(np.uint8).data for number in widest_first]
    digest = hashlib.sha256()
    for part in after_digest:
        digest.update(part)
    with atomic_write(path, private=True) as file:
        file.write(head[:DIGEST_AT] + digest.hexdigest().encode())
        for part in after_digest:
            file.write(part)


def _read_aligned(file: BufferedReader) -> np.ndarray:
    """All of the file, at an address at which its arrays are aligned."""
    size = os.fstat(file.fileno()).st_size
    require_memory(size, f"The model in {file.name}", "Use a larger machine, or train with fewer rows.")
    room = np.empty(size + ALIGNMENT, np.uint8)
    content = room[-room.ctypes.data % ALIGNMENT :][:size]
    file.seek(0)
    return content[: file.readinto(content.data)]


def read(path: str | os.PathLike, newest_version: int, mmap: bool = False) -> tuple[Contents, int]:
    """The contents of a file, and its version. With `mmap`, the arrays are mapped from the file, not read."""
    if not Path(path).is_file():
        raise UnreadableFile(f"There is no model file {path}. Make one with `nearkin train`.")
    with open(path, "rb") as file:
        opening = file.read(DIGEST_AT + DIGEST_LENGTH)
        if opening[LENGTH_BYTES:DIGEST_AT] != OPENING:
            raise UnreadableFile(
                f"{path} is not a nearkin model, or its start is damaged. Make one with `nearkin train`."
            )
        # Copy-on-write, because kernels would be compiled a second time for read-only arrays.
        content = np.asarray(np.memmap(file, np.uint8, "c")) if mmap else _read_aligned(file)
    digest = hashlib.sha256(content[DIGEST_AT + DIGEST_LENGTH :].data)
    intact = digest.hexdigest().encode() == opening[DIGEST_AT:]

    damaged = UnreadableFile(
        f"{path} is damaged or truncated: its checksum does not match. Copy it again, or train again."
    )
    start = LENGTH_BYTES + int.from_bytes(opening[:LENGTH_BYTES], "little")
    try:
        header = json.loads(content[LENGTH_BYTES:start].tobytes())
        metadata = header.pop("__metadata__")
        version = int(metadata["version"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    if intact and version > newest_version:
        raise UnreadableFile(
            f"{path} is in format {version}, newer than this nearkin reads ({newest_version}). Upgrade nearkin."
        )
    if not intact or start % ALIGNMENT:
        raise damaged
    if start + max((entry["data_offsets"][1] for entry in header.values()), default=0) != len(content):
        raise damaged

    arrays = []
    for number in range(len(header)):
        entry = header[str(number)]
        size, offset = math.prod(entry["shape"]), start + entry["data_offsets"][0]
        array = np.frombuffer(content, DTYPES[entry["dtype"]], size, offset).reshape(entry["shape"])
        arrays.append(np.require(array, requirements="A"))
    return Contents(json.loads(metadata["model"]), arrays), version
