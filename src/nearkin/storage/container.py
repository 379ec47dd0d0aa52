"""The model file: the safetensors layout, with a version and a checksum. docs/files.md describes it.

The library's own writer and reader copy every array, so the few lines of the layout are spelled out here.
"""

import hashlib
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.files import whole_file

VERSION = 1
OPENING = b'{"__metadata__":{"format":"nearkin","sha256":"'
DIGEST_AT, DIGEST_LENGTH = 8 + len(OPENING), 64
DTYPES = {f"{letter}{bits}": f"<{letter.lower()}{bits // 8}" for letter in "FIU" for bits in (8, 16, 32, 64)} | {
    "BOOL": "|b1"
}
del DTYPES["F8"]
DTYPE_NAMES = {np.dtype(code): name for name, code in DTYPES.items()}


class Unreadable(InputError):
    """The file is missing, foreign, damaged or too new."""


def write(path: str | os.PathLike, description: Any, arrays: list[np.ndarray]) -> None:
    header: dict[str, Any] = {
        "__metadata__": {"format": "nearkin", "sha256": "0" * DIGEST_LENGTH, "version": str(VERSION)}
    }
    header["__metadata__"]["model"] = json.dumps(description)
    order, end = sorted(range(len(arrays)), key=lambda number: -arrays[number].itemsize), 0  # widest first: all aligned
    for number in order:
        array = arrays[number]
        header[str(number)] = {
            "dtype": DTYPE_NAMES[array.dtype],
            "shape": array.shape,
            "data_offsets": [end, end + array.nbytes],
        }
        end += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % 64)
    head, digest = len(text).to_bytes(8, "little") + text, hashlib.sha256()
    rest = head[DIGEST_AT + DIGEST_LENGTH :]
    parts: list[Any] = [np.ascontiguousarray(arrays[number]).reshape(-1).view(np.uint8).data for number in order]
    for part in [rest, *parts]:
        digest.update(part)
    with whole_file(path, private=True) as file:
        for part in [head[:DIGEST_AT], digest.hexdigest().encode(), rest, *parts]:
            file.write(part)


def read(path: str | os.PathLike) -> tuple[Any, list[np.ndarray]]:
    """The description, and the arrays mapped from the file, so that processes share them."""
    if not Path(path).is_file():
        raise Unreadable(f"There is no model file {path}. Make one with `nearkin train`.")
    with open(path, "rb") as file:
        opening = file.read(DIGEST_AT + DIGEST_LENGTH)
        if opening[8:DIGEST_AT] != OPENING:
            raise Unreadable(f"{path} is not a nearkin model, or its start is damaged. Make one with `nearkin train`.")
        intact = hashlib.file_digest(file, "sha256").hexdigest().encode() == opening[DIGEST_AT:]
        # Copy-on-write, because kernels would be compiled a second time for read-only arrays.
        content = np.asarray(np.memmap(file, np.uint8, "c"))
    start = 8 + int.from_bytes(opening[:8], "little")
    try:
        header = json.loads(content[8:start].tobytes())
        metadata = header.pop("__metadata__")
        version = int(metadata["version"])
    except (ValueError, KeyError, TypeError, RecursionError):
        intact, version = False, VERSION
    if version > VERSION:
        raise Unreadable(f"{path} is in format {version}, newer than this nearkin reads ({VERSION}). Upgrade nearkin.")
    if (
        not intact
        or start % 64
        or start + max((own["data_offsets"][1] for own in header.values()), default=0) != len(content)
    ):
        raise Unreadable(f"{path} is damaged or truncated: its checksum does not match. Copy it again, or train again.")
    arrays = []
    for number in range(len(header)):
        entry = header[str(number)]
        array = np.frombuffer(
            content, DTYPES[entry["dtype"]], math.prod(entry["shape"]), start + entry["data_offsets"][0]
        )
        arrays.append(np.require(array.reshape(entry["shape"]), requirements="A"))
    return json.loads(metadata["model"]), arrays
