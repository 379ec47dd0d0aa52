"""Counting the days of the rows to score, in a pass over their dates alone."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence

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


def count_days(
    source: TableSource | PlainRows, needed: Sequence[ColumnType], optional: Sequence[ColumnType]
) -> dict[str, DayCounts]:
    """Days since 1970, by training's names, of the `needed` columns and the `optional` ones that can be read."""
    if isinstance(source, PlainRows):
        return day_counts(source.read_as([*needed, *filter(source.has, optional)]))
    work = functools.partial(_count_batches, needed, optional, source.options)
    with without_notes():  # the pass that scores the rows makes them
        return _add(source.map(work, [column.name for column in (*needed, *optional)]))


def _count_batches(
    needed: Sequence[ColumnType], optional: Sequence[ColumnType], options: ReadOptions, batches: Iterable[RawBatch]
) -> Iterator[dict[str, DayCounts]]:
    settled = SettledConventions()
    for batch in batches:
        if not {name_key(column.name) for column in needed} <= set(map(name_key, batch.frame.columns)):
            return  # scoring refuses the table, and names all the columns that it lacks
        # Scoring tells of any bad cells.
        counts = day_counts(read_as(batch, needed, options, settled, BadCells(quotes=False)))
        for column in optional:
            with contextlib.suppress(InputError):
                counts |= day_counts(read_as(batch, [column], options, settled))
        yield counts


def _add(parts: Iterable[dict[str, DayCounts]]) -> dict[str, DayCounts]:
    """The counts of a whole table, for the columns that all its parts have."""
    total: dict[str, DayCounts] | None = None
    for part in parts:
        total = part if total is None else {name: dates + part[name] for name, dates in total.items() if name in part}
    return total or {}
