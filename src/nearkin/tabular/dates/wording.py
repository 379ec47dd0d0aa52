"""Ages and lengths of time in words."""

from datetime import date

import numpy as np
import polars as pl

from nearkin.tables.dates import NEVER
from nearkin.tables.table import Column
from nearkin.tables.times import SECONDS_PER_DAY

# Each unit's length in seconds, and how many of it there must be for it to be used.
UNITS = {
    "year": (365.25 * SECONDS_PER_DAY, 2),
    "month": (365.25 / 12 * SECONDS_PER_DAY, 4),
    "day": (SECONDS_PER_DAY, 1),
    "hour": (3600, 1),
    "minute": (60, 1),
    "second": (1, 0),
}


def as_of_sentence(as_of: date | str) -> str:
    return f"Dates count as ages as of {as_of}."


def duration_words(seconds: pl.Series) -> pl.Series:
    """Each in the unit that suits it, with a decimal if it is under ten.

    >>> duration_words(pl.Series([90.0, 3600.0, -259_200.0, 1e9, 0.0, None])).to_list()
    ['1.5 minutes', '1 hour', '-3 days', '32 years', '0', None]
    """
    lengths, fewest = np.transpose(list(UNITS.values()))
    positions = (np.abs(seconds.to_numpy())[:, None] / lengths >= fewest).argmax(axis=1)  # of the first that fits
    amounts = pl.DataFrame(
        {"amount": seconds / pl.Series(lengths[positions]), "unit": pl.Series(list(UNITS))[positions]}
    )
    amount = pl.col("amount")
    rounded = pl.when(amount.abs() < 1).then(amount.round_sig_figs(2)).when(amount.abs() < 10).then(amount.round(1))
    amounts = amounts.with_columns(number=rounded.otherwise(amount.round()).cast(pl.String).str.strip_suffix(".0"))
    plural = pl.when(pl.col("number").is_in(["1", "-1"])).then(pl.lit("")).otherwise(pl.lit("s"))
    words = pl.concat_str("number", pl.lit(" "), "unit", plural)
    return amounts.select(pl.when(amount == 0).then(pl.lit("0")).otherwise(words)).to_series()


def age_words(column: Column) -> pl.Series:
    """For a column of dates that has an origin, how long before or after it each one is."""
    days = pl.Series(column.values, nan_to_null=True).floor()
    length = duration_words(days.abs() * SECONDS_PER_DAY)
    words = (
        pl.when(days >= NEVER)
        .then(pl.lit("never"))
        .when(days < 0)
        .then(length + " ago")
        .when(days > 0)
        .then("in " + length)
    )
    return pl.select(words.when(days == 0).then(pl.lit("today"))).to_series()


def time_words(column: Column) -> pl.Series | None:
    """Dates with their ages, or lengths of time in a fitting unit, with null for a blank. None for other columns.

    >>> from nearkin.tables.table import ColumnType
    >>> time_words(Column(ColumnType("due", "date"), np.array([-12.0, 0, 200, np.nan]), origin=20_697)).to_list()
    ['2026-08-20, 12 days ago', '2026-09-01, today', '2027-03-20, in 6.6 months', None]
    """
    if column.type.kind == "number" and column.type.style.duration:
        return duration_words(pl.Series(column.values, nan_to_null=True))
    if column.origin is None:
        return None
    text = column.series().cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M").str.strip_suffix(" 00:00")
    return text + ", " + age_words(column)
