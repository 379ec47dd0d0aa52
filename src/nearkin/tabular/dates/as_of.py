"""A table's as-of date: reading one that is given, inferring that of a training table, and counting dates from it."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import TypeAlias

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tables.dates import EPOCH, NEVER, has_short_year, read_dates
from nearkin.tables.raw import DATE_ORDERS
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.day_counts import WEEK, DayCounts
from nearkin.tabular.dates.roles import find_roles, is_surely_past

DateLike: TypeAlias = str | date | np.datetime64  # a datetime is a date too

MILLISECONDS_PER_DAY = 86_400_000
MAX_DAYS_BEYOND = WEEK  # that past events may run beyond an as-of date, as when an export takes some days


def read_day(as_of: DateLike | None) -> int | None:
    """Days since 1970. A time of day is ignored.

    >>> read_day("1970-01-31"), read_day("31 Jan 1970 18:00"), read_day(date(1970, 1, 31))
    (30, 30, 30)
    """
    if as_of is None:
        return None
    readings, is_short = _readings((as_of.isoformat()[:10] if isinstance(as_of, date) else str(as_of)).strip())
    remedy = f"Write {option('as_of')} as year-month-day, such as 2026-09-01."
    if not readings or not 0 < (EPOCH - date.min).days + min(readings) < date.max.toordinal():
        raise InputError(f"The as-of date {as_of!r} is not a date. {remedy}")
    if len(readings) > 1 or is_short:
        raise InputError(f"The as-of date {as_of!r} can be read in more than one way. {remedy}")
    return min(readings)


@functools.lru_cache(64)  # a service gives the same day with every row
def _readings(cell: str) -> tuple[frozenset[int], bool]:
    """The days that a cell may stand for, and whether its year has two digits."""
    text = pl.Series([cell])
    readings = (read_dates(text, order).item() for order in DATE_ORDERS)
    return frozenset(int(days // 1) for days in readings if days is not None), has_short_year(text).item()


def to_date(day: int) -> date:
    return EPOCH + timedelta(day)


def table_day(table: Table) -> int | None:
    """The as-of date of a table whose dates are ages."""
    return next((column.origin for column in table.features if column.origin is not None), None)


def day_counts(table: Table) -> dict[str, DayCounts]:
    """The days since 1970 of each column of dates."""
    return {name: DayCounts.of(column) for name, column in table.columns.items() if column.type.kind == "date"}


def real_dates(columns: Mapping[str, DayCounts]) -> dict[str, DayCounts]:
    """Without placeholders, and without the columns that have nothing else."""
    return {name: real for name, dates in columns.items() if (real := dates.without_placeholders()).n_rows}


def with_ages(table: Table, as_of: DateLike | None) -> Table:
    """A training table with its dates counted from `as_of`, or else from its latest past event.

    Without either, the dates stay as they are.
    """
    day = read_day(as_of)
    columns = real_dates(day_counts(table))
    events = {name: columns[name] for name, role in find_roles(columns).items() if role == "event"}
    if day is not None:
        refuse_later_events({name: dates for name, dates in events.items() if is_surely_past(name, dates)}, day)
    elif events:
        day = max(dates.latest for dates in events.values())
    return counted_from(table, day)


def refuse_later_events(events: Mapping[str, DayCounts], day: int) -> None:
    for name, dates in events.items():
        if dates.latest > day + MAX_DAYS_BEYOND:
            raise InputError(
                f"The as-of date is {to_date(day)}, but column {name!r} holds past events up to "
                f"{to_date(dates.latest)}. Set {option('as_of')} to the day on which the table was exported, "
                "or leave the later events out of it. If the column only says when a row was edited, drop it."
            )


def counted_from(table: Table, day: int | None) -> Table:
    """The table with this origin for the dates that have none yet."""
    if day is None:
        return table
    columns = {
        name: _counted_from(column, day) if column.type.kind == "date" and column.origin is None else column
        for name, column in table.columns.items()
    }
    return Table(columns, table.n_rows)


def _counted_from(column: Column, day: int) -> Column:
    # Rounded, because the last bits of a time of day depend on its year.
    ages = np.rint((column.values - day) * MILLISECONDS_PER_DAY) / MILLISECONDS_PER_DAY
    return replace(column, values=np.where(column.values < NEVER, ages, column.values), origin=day)
