"""Typed columns in NumPy, as the models take them.

Model files hold the fields of these three classes, and the strings of `ColumnType`.
"""

import functools
from dataclasses import dataclass, replace
from typing import Final, Literal, TypeAlias

import numpy as np
import polars as pl

from nearkin.tables.dates import NEVER, days_to_datetimes
from nearkin.tables.raw import ColumnKind
from nearkin.tables.spelling import safely_named
from nearkin.tables.style import Style
from nearkin.tables.times import are_within_a_day, seconds_to_times

# Why a column is ignored, in the words that the user is shown.
IgnoreReason: TypeAlias = Literal["an ID", "constant", "empty", "of an unusable type", "a contact detail", "dropped"]
IDENTIFIER: Final = "an ID"
CONSTANT: Final = "constant"
EMPTY: Final = "empty"
UNUSABLE: Final = "of an unusable type"
CONTACT_DETAIL: Final = "a contact detail"
DROPPED: Final = "dropped"

EXACT_INTEGER_LIMIT = 2**53  # a float holds every integer below it

_style_of = functools.lru_cache(256)(Style.from_words)  # scoring one row asks for each column's several times


@dataclass(frozen=True)
class ColumnType:
    """How a column was read, and so how it is to be read in another table."""

    name: str
    kind: ColumnKind
    convention: str | None = None  # `style`, in words
    reason: IgnoreReason | None = None  # only for the kind "ignored"

    @property
    def style(self) -> Style:
        return _style_of(self.convention)

    def with_style(self, style: Style) -> "ColumnType":
        return replace(self, convention=style.to_words())


@dataclass(frozen=True)
class Column:
    """One typed column, in either of two forms.

    Numbers, dates (in days) and most integer IDs are floats, NaN where missing, with no `labels` or `keys`.
    Categories, text and other IDs are *labelled*: `values` index `labels` and `keys`, and are -1 where missing.

    >>> labels, keys = pl.Series(["Basel", "Bern"]), pl.Series(["basel", "bern"])
    >>> city = Column(ColumnType("city", "category"), np.array([1, -1, 0]), labels, keys)
    >>> city.series().to_list(), city.missing.tolist()
    (['Bern', None, 'Basel'], [False, True, False])
    """

    type: ColumnType
    values: np.ndarray
    labels: pl.Series | None = None  # each distinct value, spelled as the user most often does
    keys: pl.Series | None = None  # the same values in the form in which they are compared, which is sorted
    origin: int | None = None  # the as-of date, in days since 1970, if dates count from it and not from 1970

    @property
    def days(self) -> np.ndarray:
        """A column of dates as days since 1970. Those that stand for `NEVER` always count from 1970."""
        return np.where(self.values < NEVER, self.values + self.origin, self.values) if self.origin else self.values

    @property
    def distinct_labels(self) -> pl.Series:
        """`labels`, for a caller that knows the column to be labelled."""
        if self.labels is None:
            raise TypeError(f"Column {self.type.name!r} has no labels.")
        return self.labels

    @property
    def distinct_keys(self) -> pl.Series:
        """`keys`, for a caller that knows the column to be labelled."""
        if self.keys is None:
            raise TypeError(f"Column {self.type.name!r} has no keys.")
        return self.keys

    @property
    def missing(self) -> np.ndarray:
        """For each row, whether its cell is blank."""
        return np.isnan(self.values) if self.labels is None else self.values < 0

    @property
    def trained_type(self) -> ColumnType:
        """`type`, marked as a flag if these are training rows that hold 0 and 1 and no other number."""
        style = self.type.style
        if self.type.kind != "number" or style.time or style.duration:
            return self.type
        is_one = self.values == 1
        is_flag = is_one.any() and (is_one | (self.values == 0) | self.missing).all()
        return self.type.with_style(style._replace(flag=True)) if is_flag else self.type

    def take(self, rows: slice | np.ndarray) -> "Column":
        """Only these rows. Every label is kept, even if none of them has it."""
        return replace(self, values=self.values[rows])

    def series(self) -> pl.Series:
        """The cells as a user would see them: labels, dates, times, integers if all are whole, or floats."""
        if self.labels is not None:
            labels_then_null = self.labels.extend_constant(None, 1)  # so that -1 gives the null
            return safely_named(labels_then_null.gather(self.values).alias(self.type.name))
        numbers = safely_named(
            pl.Series(self.type.name, self.days if self.type.kind == "date" else self.values, nan_to_null=True)
        )
        if self.type.kind == "date":
            return days_to_datetimes(numbers)
        if self.type.style.time and are_within_a_day(numbers):
            return seconds_to_times(numbers)
        known = self.values[~self.missing]
        is_integer = (known == np.rint(known)) & (np.abs(known) < EXACT_INTEGER_LIMIT)
        return numbers.cast(pl.Int64) if is_integer.all() else numbers


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length, by name."""

    columns: dict[str, Column]
    n_rows: int  # how many

    @property
    def features(self) -> list[Column]:
        """The columns that a model may learn from."""
        return [column for column in self.columns.values() if column.type.kind != "ignored"]

    @property
    def identifiers(self) -> list[Column]:
        """The columns that are ignored because they are IDs."""
        return [column for column in self.columns.values() if column.type.reason == IDENTIFIER]

    @property
    def types(self) -> list[ColumnType]:
        return [column.type for column in self.columns.values()]

    def take(self, rows: np.ndarray) -> "Table":
        """A copy of the rows with these indices."""
        return Table({name: column.take(rows) for name, column in self.columns.items()}, len(rows))

    def span(self, rows: slice) -> "Table":
        """A view of consecutive rows. The slice must give both its ends, within the table."""
        if rows.stop - rows.start == self.n_rows:
            return self
        return Table({name: column.take(rows) for name, column in self.columns.items()}, rows.stop - rows.start)

    def without(self, *names: str) -> "Table":
        """The table less these columns."""
        return Table({name: column for name, column in self.columns.items() if name not in names}, self.n_rows)
