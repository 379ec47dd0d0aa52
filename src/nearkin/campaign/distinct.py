"""Counting the repeats in a stream of keys, in memory that hardly grows with it."""

import tempfile
from contextlib import ExitStack

import numpy as np
import polars as pl

PART_BITS = 5  # the hashes go to 32 temporary files, by their first bits, and each file is counted by itself
MAX_BYTES_IN_MEMORY = 1 << 17  # of each


class RepeatCounter(ExitStack):
    """A context manager, since it holds files."""

    def __init__(self) -> None:
        super().__init__()
        files = map(tempfile.SpooledTemporaryFile, [MAX_BYTES_IN_MEMORY] * (1 << PART_BITS))
        self._parts = [self.enter_context(file) for file in files]

    def add(self, keys: pl.Series) -> None:
        """Nulls never repeat."""
        hashes = np.sort(keys.drop_nulls().hash().to_numpy())
        starts = (hashes >> np.uint64(64 - PART_BITS)).searchsorted(np.arange(1, len(self._parts), dtype=np.uint64))
        for file, part in zip(self._parts, np.split(hashes, starts), strict=True):
            file.write(part.tobytes())

    def count(self) -> int:
        """How many keys equal an earlier one."""
        n_repeats = 0
        for file in self._parts:
            file.seek(0)
            hashes = np.sort(np.frombuffer(file.read(), np.uint64))
            n_repeats += int((hashes[1:] == hashes[:-1]).sum())
        return n_repeats
