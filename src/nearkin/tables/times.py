"""Times of day and lengths of time, to and from the form that models use: seconds, as floats."""

import polars as pl

from nearkin.tables.dates import hour_of_day, number_in

SECONDS_PER_DAY = 86_400
NO_DATE = "(?:1899-12-3[01][ t])?"  # what a workbook holds before a time alone
TIME = (
    rf"^{NO_DATE}(?<hour>\d{{1,4}})(?::(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?)?"
    r"\s?(?:(?<am_pm>[ap])\.?m\.?|z)?$"
)
MAY_BE_A_TIME = r"(?i)\d(?::\d|\s?[ap]\.?m)"


def read_times(text: pl.Series) -> pl.Series:
    """Tidy text as seconds; null where a cell is no time. 45:10 is none, since it may be in hours or in minutes.

    >>> read_times(pl.Series(["00:01:30", "1:00 PM", "9am", "36:00:00", "45:10", "12"])).to_list()
    [90.0, 46800.0, 32400.0, 129600.0, None, None]
    """
    groups = text.str.to_lowercase().str.extract_groups(TIME).struct.unnest()
    am_pm = pl.col("am_pm")
    fits_clock = pl.col("minute").is_not_null() & ((number_in("hour") <= 24) | pl.col("second").is_not_null())
    is_valid = pl.when(am_pm.is_null()).then(fits_clock).otherwise(number_in("hour") <= 12)
    seconds = (hour_of_day() * 60 + number_in("minute")) * 60 + number_in("second")
    return groups.select(pl.when(is_valid).then(seconds)).to_series()


def share_of_times(text: pl.Series) -> float:
    """The share of the cells, blanks aside, that are times."""
    return read_times(text).count() / text.count() if text.str.contains(MAY_BE_A_TIME).any() else 0.0


def may_be_minutes(text: pl.Series) -> bool:
    """Whether cells such as 12:10 may be minutes and seconds, as 31:05, or a few such as 1:02:03, suggest."""
    short = text.filter(text.str.contains(r"^\d+:\d\d$"))
    n_long = text.str.contains(r"^\d+:\d\d:\d\d$").sum()
    return 0 < n_long < len(short) or read_times(short).has_nulls()


def are_within_a_day(seconds: pl.Series) -> bool:
    return seconds.is_between(0, SECONDS_PER_DAY, closed="left").all()


def seconds_to_durations(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))


def seconds_to_times(seconds: pl.Series) -> pl.Series:
    """Seconds since midnight as polars times."""
    return (seconds_to_durations(seconds).to_physical() * 1000).cast(pl.Time)
