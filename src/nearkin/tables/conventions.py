"""Cells that can be read in two ways: 1,234 by either decimal mark, and 01/02/2024 with the day or the month first.

Each way is a *convention*. `parse.ColumnParser` chooses between them, with the help of what is here.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass, field

import polars as pl

from nearkin.tables.dates import date_orders_shown, read_dates
from nearkin.tables.numbers import decimal_marks_shown, read_numbers
from nearkin.tables.raw import DATE_ORDERS, DECIMAL_MARKS, ColumnKind, Convention, ReadOptions


class Readings:
    """The same cells read by each of two conventions, null where one does not fit. The first is the default.

    >>> readings = NUMBERS.read(pl.Series(["1,234", "2,5", "7", "many"]))
    >>> readings.by(".").to_list(), readings.by(",").to_list()
    ([1234.0, None, 7.0, None], [1.234, 2.5, 7.0, None])
    >>> readings.is_ambiguous().to_list(), readings.best_fit()
    ([True, False, False, False], ',')
    """

    def __init__(self, values: dict[Convention, pl.Series]) -> None:
        self._values = values
        self._first, self._second = values.values()

    def by(self, convention: Convention | None) -> pl.Series:
        """The values by this convention, or by the default for None."""
        return self._first if convention is None else self._values.get(convention, self._first)

    def by_either(self) -> pl.Series:
        """Each cell's value by the first convention that fits it."""
        return self._first.fill_null(self._second)

    def is_ambiguous(self) -> pl.Series:
        """For each cell, whether both conventions fit it and give different values."""
        return (self._first != self._second).fill_null(False)

    def best_fit(self) -> Convention:
        """The convention that fits more cells."""
        return min(self._values, key=lambda convention: self._values[convention].null_count())


@dataclass(frozen=True)
class Notation:
    """How one kind of value, numbers or dates, is written as text."""

    read: Callable[[pl.Series], Readings]
    shown: Callable[[pl.Series], Set[Convention]]  # the conventions that some cell can only be read by
    given: Callable[[ReadOptions], Convention | None]  # the one that the user chose
    question: str  # what to say of an ambiguous cell when nothing settles it

    def share_readable(self, text: pl.Series) -> float:
        """The share of the cells, blanks aside, that at least one convention fits."""
        return self.read(text).by_either().count() / max(1, text.count())


NUMBERS = Notation(
    read=lambda text: Readings({mark: read_numbers(text, mark) for mark in DECIMAL_MARKS}),
    shown=decimal_marks_shown,
    given=lambda options: options.decimal,
    question="can be read with a decimal mark or a thousands mark. Say which with --decimal . or --decimal ,",
)
DATES = Notation(
    read=lambda text: Readings({order: read_dates(text, order) for order in DATE_ORDERS}),
    shown=date_orders_shown,
    given=lambda options: options.date_order,
    question="can be read with the day or the month first. Say which with --date-order dmy or --date-order mdy",
)
NOTATIONS: dict[ColumnKind, Notation] = {"number": NUMBERS, "date": DATES}


@dataclass
class SettledConventions:
    """What the batches and columns read so far have settled about one file's decimal mark and date order."""

    # What each column showed or was assumed to use. Later batches are held to it, so a column is read one way.
    by_column: dict[str, Convention] = field(default_factory=dict)
    # All that the file's columns of numbers, and of dates, show. A column that shows nothing itself follows them.
    by_kind: dict[ColumnKind, set[Convention]] = field(default_factory=dict)
