"""Counting the days of the rows to score, in a pass over their dates alone."""

import contextlib
from collections.abc import Iterable, Sequence

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import without_notes
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_as
from nearkin.tables.plain_rows import PlainRows
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import name_key
from nearkin.tables.table import ColumnType
from nearkin.tabular.dates.as_of import day_counts
from nearkin.tabular.dates.day_counts import DayCounts


class DayCounter:
    """Counts the `needed` columns of dates, and those of the `optional` ones that a table has in readable form."""

    def __init__(self, needed: Sequence[ColumnType], optional: Sequence[ColumnType], options: ReadOptions) -> None:
        self.needed = needed
        self.optional = optional
        self.options = options

    def count(self, batches: Iterable[RawBatch]) -> dict[str, DayCounts]:
        """Days since 1970, by the columns' names in training."""
        settled = SettledConventions()
        return _add(self._count_batch(batch, settled) for batch in batches)

    def count_in(self, source: TableSource) -> dict[str, DayCounts]:
        with without_notes():  # the pass that scores the rows makes them
            return _add(source.map(self._count_part, [column.name for column in (*self.needed, *self.optional)]))

    def count_plain(self, rows: PlainRows) -> dict[str, DayCounts]:
        return day_counts(rows.read_as([*self.needed, *filter(rows.has, self.optional)]))

    def _count_part(self, batches: Iterable[RawBatch]) -> list[dict[str, DayCounts]]:
        return [self.count(batches)]

    def _count_batch(self, batch: RawBatch, settled: SettledConventions) -> dict[str, DayCounts]:
        if not {name_key(column.name) for column in self.needed} <= set(map(name_key, batch.frame.columns)):
            return {}  # scoring refuses the table, and names all the columns that it lacks
        # Scoring tells of any bad cells.
        counts = day_counts(read_as(batch, self.needed, self.options, settled, BadCells(quotes=False)))
        for column in self.optional:
            with contextlib.suppress(InputError):
                counts |= day_counts(read_as(batch, [column], self.options, settled))
        return counts


def _add(parts: Iterable[dict[str, DayCounts]]) -> dict[str, DayCounts]:
    """The counts of a whole table, for the columns that all its parts have."""
    total: dict[str, DayCounts] | None = None
    for part in parts:
        total = part if total is None else {name: dates + part[name] for name, dates in total.items() if name in part}
    return total or {}
