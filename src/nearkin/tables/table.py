"""Typed columns in NumPy, as the models take them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.tables.dates import as_datetimes

IDENTIFIER, CONSTANT, EMPTY, UNUSABLE, DROPPED = "an ID", "constant", "empty", "of an unusable type", "dropped"


@dataclass(frozen=True)
class ColumnType:
    name: str
    kind: str  # one of cells.KINDS
    convention: str | None = None  # the decimal mark or the date order, where the cells showed it
    reason: str | None = None  # why it is ignored


@dataclass(frozen=True)
class Column:
    """Numbers and dates (days since 1970) are floats, NaN where missing. Other cells are numbers of `labels`, or -1."""

    type: ColumnType
    values: np.ndarray
    labels: Any = None  # a polars series, spelled as the user most often does
    keys: Any = None  # the same, as they are compared

    def take(self, rows: Any) -> "Column":
        return replace(self, values=self.values[rows])

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values) if self.labels is None else self.values < 0

    def series(self) -> pl.Series:
        if self.labels is not None:
            return self.labels.extend_constant(None, 1).gather(self.values).alias(self.type.name)
        numbers = pl.Series(self.type.name, self.values, nan_to_null=True)
        if self.type.kind == "date":
            return as_datetimes(numbers)
        known = self.values[~self.missing]
        return numbers.cast(pl.Int64) if ((known == np.rint(known)) & (np.abs(known) < 2**53)).all() else numbers


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    rows: int

    def take(self, rows: np.ndarray) -> "Table":
        return Table({name: column.take(rows) for name, column in self.columns.items()}, len(rows))

    def span(self, rows: slice) -> "Table":
        return Table({name: column.take(rows) for name, column in self.columns.items()}, rows.stop - rows.start)

    def without(self, *names: str) -> "Table":
        return Table({name: column for name, column in self.columns.items() if name not in names}, self.rows)

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns.values() if column.type.kind != "ignored"]

    @property
    def identifiers(self) -> list[Column]:
        return [column for column in self.columns.values() if column.type.reason == IDENTIFIER]

    @property
    def types(self) -> list[ColumnType]:
        return [column.type for column in self.columns.values()]
