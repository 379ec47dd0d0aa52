"""What only a whole column of dates can tell: its century, its placeholders, and whether 20200131 is a date at all."""

import re
from datetime import date

import numpy as np
import polars as pl

from nearkin.tables.dates import EPOCH, blank_placeholders, read_dates
from nearkin.tables.headings import identified_thing
from nearkin.tables.spelling import name_words

# Matched against a column's `name_words`.
BIRTH_NAME = re.compile(r"birth|born|\bdob\b|\bd o b\b|\bbday|geburt|geboorte|naissance|nacimiento|nascita")
PAST_NAME = re.compile(rf"{BIRTH_NAME.pattern}|join|since|sign ?up|opened|created|hired")
FUTURE_NAME = re.compile(r"expir|\bexp\b|\bdue\b|renew|matur|until|valid t|\bnext\b|deadline|ablauf")
DATE_NAME = re.compile(r"date|datum|fecha|ymd|\b(?:day|dt|time|when|on|at|first|last|start)\b")
NUMBER_NAME = re.compile(
    r"\b(?:id|no|nr|num|number|code|key|ref|reference|serial|sku|batch|lot|order|invoice|ticket|account|phone"
    r"|amount|price|total|revenue|sales|income|salary|balance|cost|value|spend|spent|count|population)\b|#"
)

# How many years from now a column's dates usually end.
YEARS_AHEAD = 12
YEARS_AHEAD_IF_FUTURE = 50
MAX_YEARS_AHEAD = 60  # a later date, such as 2099-12-31, stands for never
COST_OF_AN_UNUSUAL_YEAR = 3  # against 1 for each year that a column spans
MAX_YEARS_OF_ROOM = 30  # for later files, after the last year of training
MAX_YEARS_OF_ROOM_IF_PAST = 5  # from now

# The days from which Windows, SQL Server, Access and spreadsheets count, and which they write for no date.
ZERO_DATES = [date(1601, 1, 1), date(1753, 1, 1), date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1)]
ZERO_DAYS = [(day - EPOCH).days for day in ZERO_DATES]
FIRST_DAY = (date.min - EPOCH).days  # .NET's and Go's, which a time zone may shift a little
HISTORY_ENDS = (date(1902, 1, 1) - EPOCH).days  # among other dates before it, a zero day may be real

SHEET_DAYS = (7_000, 55_000)  # as a spreadsheet counts them: about 1920 to 2050
MIN_SHARE_OF_DATES_IF_NAMED = 0.9


def first_year(name: str, days: np.ndarray, has_short_year: np.ndarray | None = None) -> int | None:
    """The first of the hundred years in which a column's two-digit years lie, now and in later files.

    `days` may have any century where `has_short_year`. The hundred keeps the column's dates together, and in the past
    or the future if its name says so.

    >>> days = np.array(["2035-01-25", "1952-07-19"], "datetime64[D]").astype(float)
    >>> [first_year(name, days, np.array([True, True])) < 1935 for name in ("born", "matures")]
    [True, False]
    """
    is_known = ~np.isnan(days)
    if not is_known.any():
        return None
    is_short = np.zeros(len(days), bool) if has_short_year is None else has_short_year & is_known
    full_years = _range_of_years(days[is_known & ~is_short])
    words = name_words(name)
    is_future = FUTURE_NAME.search(words) is not None
    is_past = not is_future and PAST_NAME.search(words) is not None
    years = full_years
    if is_short.any():
        years = _with_centuries(np.unique(_years(days[is_short]) % 100), full_years, is_past, is_future)
    if not len(years):
        return None
    earliest, latest = int(years.min()), int(years.max())
    room = min(max(0, 99 - (latest - earliest)) // 2, YEARS_AHEAD_IF_FUTURE if is_future else MAX_YEARS_OF_ROOM)
    if is_past:
        room = min(room, max(0, date.today().year + MAX_YEARS_OF_ROOM_IF_PAST - latest))
    return latest + room - 99


def _years(days: np.ndarray) -> np.ndarray:
    return np.floor(days).astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + EPOCH.year


def _range_of_years(days: np.ndarray) -> np.ndarray:
    """The first and last year, if any, leaving out stray dates and stand-ins such as 2999-12-31 and 1800-01-01."""
    years = _years(days)
    years = years[years < date.today().year + MAX_YEARS_AHEAD]
    if not len(years):
        return years
    last = np.quantile(years, 0.98, method="nearest")
    return np.array([np.quantile(years[years > last - 100], 0.02, method="nearest"), last])


def _with_centuries(short_years: np.ndarray, full_years: np.ndarray, is_past: bool, is_future: bool) -> np.ndarray:
    """The two-digit years in full, such that all span few years and stray little from the usual hundred."""
    usual_last = date.today().year + (0 if is_past else YEARS_AHEAD_IF_FUTURE if is_future else YEARS_AHEAD)
    last_years = np.arange(usual_last - 99, usual_last + (1 if is_past else 100))[:, None]
    choices = last_years - (last_years - short_years) % 100  # [choice, short year]
    years = np.column_stack([choices, np.tile(full_years, (len(choices), 1))])
    too_late = (choices.max(axis=1) - usual_last).clip(0)
    too_early = (usual_last - 99 - choices.min(axis=1)).clip(0)  # which costs less, since births begin early
    too_old = (date.today().year - 99 - choices.min(axis=1)).clip(0)
    costs = np.ptp(years, axis=1) + too_early + COST_OF_AN_UNUSUAL_YEAR * (too_late + too_old)
    return choices[np.argmin(costs)]


def zero_days_are_blanks(days: np.ndarray) -> bool:
    """Whether a column has no other dates as early as the days from which programs count."""
    return bool(np.isnan(without_zero_days(days[days < HISTORY_ENDS], all_of_them=True)).all())


def without_zero_days(days: np.ndarray, all_of_them: bool) -> np.ndarray:
    """With NaN for 0001-01-01, which is never a real date, and if `all_of_them` for 1900-01-01 and its like."""
    is_blank = days < FIRST_DAY + 1
    if all_of_them:
        is_blank |= np.isin(days, ZERO_DAYS)
    return np.where(is_blank, np.nan, days) if is_blank.any() else days


def may_be_sheet_days(name: str, numbers: np.ndarray) -> bool:
    """Whether numbers such as 44720 seem to be dates that lost their format in a spreadsheet."""
    words = name_words(name)
    has_hint = any(pattern.search(words) for pattern in (DATE_NAME, PAST_NAME)) and not NUMBER_NAME.search(words)
    is_named_so = has_hint or "date" in words.split()
    return is_named_so and bool(((numbers >= SHEET_DAYS[0]) & (numbers <= SHEET_DAYS[1])).all())


def are_compact_dates(name: str, text: pl.Series) -> bool:
    """Whether distinct, tidy cells such as 20200131 are dates, and not order numbers or amounts that look like them.

    >>> cells = pl.Series(["20200131", "20191224"])
    >>> are_compact_dates("d", cells), are_compact_dates("invoice", cells)
    (True, False)
    """
    text = blank_placeholders(text).drop_nulls()
    if text.is_empty():
        return False
    dates = text.filter(text.str.contains(r"^\d{8}$") & read_dates(text, "dmy").is_not_null())
    words = name_words(name)
    if identified_thing(name) not in (None, "date", "day", "time"):  # date_id is a date
        return False
    if DATE_NAME.search(words):
        return len(dates) >= MIN_SHARE_OF_DATES_IF_NAMED * len(text)
    if len(dates) < len(text) or NUMBER_NAME.search(words):
        return False
    is_a_run = np.ptp(dates.cast(pl.Int64).to_numpy()) < len(dates)  # as serial numbers are
    return not is_a_run or any(pattern.search(words) for pattern in (PAST_NAME, FUTURE_NAME))
