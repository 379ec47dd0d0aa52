"""Streaming the prospects: a sample that does not depend on their order, and all the rows less some."""

import functools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import polars as pl

from nearkin.runtime.types import IntArray
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.hashing import row_hashes
from nearkin.tables.io.source import TableSource, Work
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch, concat_batches
from nearkin.tables.table import ColumnType, Table

Result = TypeVar("Result")

MAX_SAMPLE_ROWS = 20_000  # half for each of the two models


def sample_rows(hashes: np.ndarray) -> IntArray:
    """Rows at even steps through the sorted hashes, so that equal rows are drawn in proportion to their number."""
    n_drawn = min(len(hashes), MAX_SAMPLE_ROWS)
    return np.argsort(hashes, kind="stable")[np.arange(n_drawn) * len(hashes) // n_drawn]


class Prospects:
    """Reads them as these `types`, with a blank for a bad cell, which scoring reports. It holds one hash a row."""

    def __init__(self, source: TableSource, types: list[ColumnType]) -> None:
        self.source, self._types = source, types
        self._settled = SettledConventions()
        self._hashes = np.concatenate([row_hashes(self.read(batch)) for batch in self.batches()])
        self.n_rows = len(self._hashes)

    def batches(self) -> Iterator[RawBatch]:
        return self.source.map(iter)

    def read(self, batch: RawBatch) -> Table:
        return read_as(batch, self._types, self.source.options, self._settled, BadCells(quotes=False))

    def sample(self, without: IntArray | None = None) -> Table:
        """As if the table lacked the rows `without`, which ascend."""
        if without is None:
            rows = sample_rows(self._hashes)
        else:
            rows = _among_all(sample_rows(np.delete(self._hashes, without)), without)
        rows.sort()
        parts = [replace(batch, frame=batch.frame[_within(batch, rows)]) for batch in self.batches()]
        return self.read(replace(concat_batches(parts), locate=lambda row: parts[0].locate(int(rows[row]))))


@dataclass(frozen=True)
class SourceWithout(TableSource):
    """A table less some rows. The rest are numbered without gaps, but messages still name their true lines."""

    left_out: IntArray = field(default_factory=lambda: np.empty(0, np.int64))  # ascending

    @functools.cached_property
    def head(self) -> RawBatch:
        """The first rows of the whole table, since they serve only to show its columns and its kind of file."""
        head = super().head
        if find_text_cells := head.find_text_cells:
            return replace(head, find_text_cells=lambda: np.delete(find_text_cells(), self.left_out, axis=0))
        return head

    def map(self, work: Work[Result], needed: Collection[str] | None = None) -> Iterator[Result]:
        return super().map(lambda batches: work(self._remaining(batches)), needed)

    def _remaining(self, batches: Iterable[RawBatch]) -> Iterator[RawBatch]:
        for batch in batches:
            is_kept = np.ones(len(batch.frame), bool)
            is_kept[_within(batch, self.left_out)] = False
            if is_kept.any():
                yield replace(
                    batch,
                    frame=batch.frame.filter(pl.Series(is_kept)),
                    first_row=batch.first_row - int(self.left_out.searchsorted(batch.first_row)),
                    locate=functools.partial(self._locate, batch),
                )

    def _locate(self, batch: RawBatch, row: int) -> str:
        return batch.locate(int(_among_all(np.array([row]), self.left_out)[0]))


def _within(batch: RawBatch, rows: IntArray) -> IntArray:
    """The positions in a batch of those of the table's `rows`, which ascend, that it holds."""
    start, stop = rows.searchsorted([batch.first_row, batch.first_row + len(batch.frame)])
    return rows[start:stop] - batch.first_row


def _among_all(rows: IntArray, left_out: IntArray) -> IntArray:
    """From positions among the remaining rows to those in the whole table."""
    return rows + (left_out - np.arange(len(left_out))).searchsorted(rows, side="right")
