"""Counting and looking up keys by their hashes, in memory that hardly grows with a stream of them."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.runtime.types import BoolArray

PART_BITS = 5  # the hashes go to 32 temporary files, by their first bits, and each file is counted by itself
MAX_BYTES_IN_MEMORY = 1 << 17  # of each
NO_KEY = 0  # the hash of a null


def key_hashes(keys: pl.Series) -> np.ndarray:
    return np.where(keys.is_null().to_numpy(), np.uint64(NO_KEY), keys.hash().to_numpy())


class KeySet:
    """Texts to look up quickly, held as their `key_hashes`. It holds no null."""

    def __init__(self, hashes: Iterable[np.ndarray]) -> None:
        parts = [part[part != NO_KEY] for part in hashes]
        self.hashes = np.sort(np.concatenate([np.empty(0, np.uint64), *parts]))

    @classmethod
    def of(cls, *keys: pl.Series) -> Self:
        return cls(map(key_hashes, keys))

    def holds(self, keys: pl.Series | np.ndarray) -> BoolArray:
        """For texts, or for an array of their hashes."""
        if not len(self.hashes):
            return np.zeros(keys.shape, bool)
        hashes = key_hashes(keys) if isinstance(keys, pl.Series) else keys
        return self.hashes.take(self.hashes.searchsorted(hashes), mode="clip") == hashes


class KeyCounts(NamedTuple):
    n_distinct: int
    n_repeats: int  # keys that equal an earlier one
    most_rows: int  # of any one key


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

    def counts(self) -> KeyCounts:
        n_distinct = n_keys = most_rows = 0
        for file in self._parts:
            file.seek(0)
            n_rows = np.unique(np.frombuffer(file.read(), np.uint64), return_counts=True)[1]
            n_distinct += len(n_rows)
            n_keys += int(n_rows.sum())
            most_rows = max(most_rows, int(n_rows.max(initial=0)))
        return KeyCounts(n_distinct, n_keys - n_distinct, most_rows)
