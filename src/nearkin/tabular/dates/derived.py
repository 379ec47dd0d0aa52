"""Columns that are worked out from dates: the hour, the weekday, the month, and the gap between two dates."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from nearkin.runtime.types import FloatArray
from nearkin.tables.style import Style
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tables.times import SECONDS_PER_DAY

Aspect: TypeAlias = Literal["hour", "weekday", "month", "gap"]

WEEKDAYS = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"]  # from 1970-01-01
MONTHS = [
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
]


class DerivedColumn(NamedTuple):
    """
    >>> booked = Column(ColumnType("booked", "date"), np.array([-0.25, np.nan]), origin=2)
    >>> weekday = DerivedColumn("weekday", ["booked"])
    >>> weekday.name, weekday.compute(Table({"booked": booked}, 2)).series().to_list()
    ('booked (weekday)', ['Friday', None])
    """

    aspect: Aspect
    sources: list[str]  # one column of dates, or for a gap the one that it runs from and the one that it runs to

    @property
    def name(self) -> str:
        return " to ".join(self.sources) if self.aspect == "gap" else f"{self.sources[0]} ({self.aspect})"

    def compute(self, table: Table) -> Column:
        first = table.columns[self.sources[0]]
        if self.aspect == "gap":
            seconds = np.rint((table.columns[self.sources[1]].values - first.values) * SECONDS_PER_DAY)
            return Column(ColumnType(self.name, "number").with_style(Style(duration=True)), seconds)
        if self.aspect == "hour":
            return Column(ColumnType(self.name, "number"), np.rint(first.values * SECONDS_PER_DAY) // 3600 % 24)
        if self.aspect == "weekday":
            return _labeled(self.name, np.floor(first.days), WEEKDAYS)
        return _labeled(self.name, months_since_1970(first.days), MONTHS)


def months_since_1970(days: FloatArray) -> FloatArray:
    months = np.floor(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.float64)
    return np.where(np.isnan(days), np.nan, months)


def _labeled(name: str, steps: FloatArray, cycle: list[str]) -> Column:
    """A category that goes round the `cycle` of labels, one for each step."""
    labels = sorted(cycle)
    code_of_step = np.array([*map(labels.index, cycle), -1])
    codes = code_of_step[np.nan_to_num(steps % len(cycle), nan=-1).astype(np.intp)]
    return Column(ColumnType(name, "category"), codes, pl.Series(labels), pl.Series(labels).str.to_lowercase())


def with_derived(table: Table, derived: Iterable[DerivedColumn]) -> Table:
    """The table, and those of these columns that it lacks."""
    added = {column.name: column.compute(table) for column in derived if column.name not in table.columns}
    return Table(table.columns | added, table.n_rows)
