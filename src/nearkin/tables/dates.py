"""Dates in their usual spellings, to and from the form that models use: days since 1970, as floats.

The patterns match lower-case text with single spaces. Each date pattern captures `year`, `month` and `day`.
"""

from datetime import date

import polars as pl

from nearkin.tables.raw import DateOrder
from nearkin.tables.spelling import narrow

MICROSECONDS_PER_DAY = 86_400e6
EPOCH = date(1970, 1, 1)
NEVER = (date(2099, 1, 1) - EPOCH).days  # this day and later ones, such as 9999-12-31, stand for never
DEFAULT_FIRST_YEAR = 1940  # of the hundred in which two-digit years lie, where training settled none

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_NAME = (
    "(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
MONTH = r"(?<month>\d\d?)"
DAY = r"(?<day>\d\d?)"
NO_DAY = "(?<day>)"  # read as the first of the month
YEAR = r"(?<year>\d{4}|\d\d)"
SHORT_YEAR = r"\d\d"
FULL_YEAR = r"(?<year>\d{4})"
RECENT_YEAR = r"(?<year>(?:19|20)\d\d|9999)"  # for spellings that any number or code might otherwise fit
WEEKDAY = "(?:[a-z]{3,9},? )"

UNAMBIGUOUS_DATES = [
    rf"^{FULL_YEAR}[-/.]{MONTH}[-/.]{DAY}",  # 2024-01-31
    rf"^{RECENT_YEAR}(?<month>\d\d)(?<day>\d\d)",  # 20240131
    rf"^{RECENT_YEAR}-(?<month>\d\d){NO_DAY}",  # 2024-01
    rf"^{WEEKDAY}?{DAY}(?:st|nd|rd|th|\.)?[- /]?{MONTH_NAME}\.?,?[- /]?{YEAR}",  # wed, 31st jan 2024
    rf"^{WEEKDAY}?{MONTH_NAME}\.?[- /]{DAY}(?:st|nd|rd|th)?,?[- /]{YEAR}",  # january 31, 2024
    rf"^{MONTH_NAME}\.?[- ]{FULL_YEAR}{NO_DAY}",  # jan 2024
]
DATES_BY_ORDER: dict[DateOrder, str] = {
    "dmy": rf"^{DAY}[-/.] ?{MONTH}[-/.] ?{YEAR}",  # 31/01/2024
    "mdy": rf"^{MONTH}[-/.] ?{DAY}[-/.] ?{YEAR}",  # 1/31/24
}

CLOCK = r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?:(?<am_pm>[ap])m)?"  # 23:30:15.5, 1:00 am
ZONE = r"(?:z|utc|gmt|(?<zone_hours>[-+]\d\d):?(?<zone_minutes>\d\d)?)"  # utc, -01:30
OPTIONAL_TIME = rf"(?:(?:t|,? ){CLOCK} ?{ZONE}?)?$"  # ends every date pattern

# What programs and forms write for no date, and no calendar has.
PLACEHOLDERS = [
    "[-/._ 0]+",  # 0000-00-00, 00/00/0000, __/__/____
    "9999[-/.]?99[-/.]?99|99[-/.]99[-/.](?:99)?99",
    "1900-01-00|0?1/0?0/(?:19)?00|0?0[-/.](?:0?1|jan)[-/.](?:19)?00",  # a spreadsheet's day 0
    "00010101|0?1[-/.]0?1[-/.]0001",
]
PLACEHOLDER = f"(?i)^(?:{'|'.join(PLACEHOLDERS)}){OPTIONAL_TIME}"


def read_dates(text: pl.Series, order: DateOrder, first_year: int | None = None) -> pl.Series:
    """Days since 1970, in UTC where a zone is given; null where a cell is no date. `order` is for 01/02/2024.

    A two-digit year is `first_year` or one of the 99 after it.

    >>> read_dates(pl.Series(["1970-01-31", "Jan 2, 1970 6:00 PM", "01/02/70", "soon"]), "dmy").to_list()
    [30.0, 1.75, 31.0, None]
    >>> read_dates(pl.Series(["01/02/70", "1970-01-01T18:00+06:00", "31/01/1970"]), "mdy").to_list()
    [1.0, 0.5, None]
    """
    days = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    if not text.str.contains(r"\d").any():
        return days
    text = _normalized(text)
    for date_pattern in [*UNAMBIGUOUS_DATES, DATES_BY_ORDER[order]]:
        pattern = date_pattern + OPTIONAL_TIME
        if text.str.contains(pattern).any():
            groups = text.str.extract_groups(pattern).struct.unnest()
            days = days.fill_null(_days(groups, first_year or DEFAULT_FIRST_YEAR))
            if days.null_count() == text.null_count():
                break
    return days


def _normalized(text: pl.Series) -> pl.Series:
    return narrow(text).str.to_lowercase().str.replace_all(r"\s+", " ")


def has_short_year(text: pl.Series) -> pl.Series:
    """For each cell, whether it is written as a date with a two-digit year."""
    patterns = [pattern for pattern in (*UNAMBIGUOUS_DATES, DATES_BY_ORDER["dmy"]) if pattern.endswith(YEAR)]
    text = _normalized(text)
    matches = [text.str.contains(pattern.replace(YEAR, SHORT_YEAR) + OPTIONAL_TIME) for pattern in patterns]
    return pl.select(pl.any_horizontal(matches)).to_series().fill_null(False)


def blank_placeholders(text: pl.Series) -> pl.Series:
    """Null where a cell stands for no date.

    >>> blank_placeholders(pl.Series(["0000-00-00 00:00:00", "00/00/0000", "2024-01-31"])).to_list()
    [None, None, '2024-01-31']
    """
    return pl.select(pl.when(~text.str.contains(PLACEHOLDER)).then(text)).to_series()


def _days(groups: pl.DataFrame, first_year: int) -> pl.Series:
    """Days since 1970 from a pattern's captured groups; null where the calendar or the clock has no such moment."""
    hour = hour_of_day()
    minute = number_in("minute")
    hours = _date(first_year).cast(pl.Int64) * 24 + hour
    minutes = hours * 60 + minute - _zone_offset_minutes()
    microseconds = (minutes * 60 + number_in("second")) * 1e6
    is_valid = (hour <= 24) & (minute < 60)
    # polars divides a long column so, but not a lone cell, whose last bit would then differ.
    return groups.select(pl.when(is_valid).then(microseconds * (1 / MICROSECONDS_PER_DAY))).to_series()


def number_in(group: str) -> pl.Expr:
    """A captured group as a number, which is 0 where it is absent."""
    return pl.col(group).cast(pl.Float64, strict=False).fill_null(0)


def _year(first_year: int) -> pl.Expr:
    year = pl.col("year").cast(pl.Int32, strict=False)
    is_short = pl.col("year").str.len_bytes() == 2
    is_slip = year.is_between(2, 99)  # such as 0024
    return pl.when(is_short).then(first_year + (year - first_year) % 100).when(~is_slip).then(year)


def _date(first_year: int) -> pl.Expr:
    month = pl.col("month").str.head(3).replace(MONTHS, [str(number) for number in range(1, 13)])
    day = pl.col("day").replace("", "1")
    return pl.concat_str(_year(first_year), month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)


def hour_of_day() -> pl.Expr:
    """The hour on the 24-hour clock, from the captured `hour` and `am_pm`."""
    hour = number_in("hour")
    am_pm = pl.col("am_pm")
    return pl.when(am_pm.is_null()).then(hour).otherwise(hour % 12 + 12 * (am_pm == "p"))


def _zone_offset_minutes() -> pl.Expr:
    sign = pl.when(pl.col("zone_hours").str.starts_with("-")).then(-1).otherwise(1)
    return number_in("zone_hours") * 60 + number_in("zone_minutes") * sign


def date_orders_shown(text: pl.Series) -> set[DateOrder]:
    """The orders that some cell can only be read in.

    >>> date_orders_shown(pl.Series(["01/02/2024", "31/01/2024"]))
    {'dmy'}
    >>> date_orders_shown(pl.Series(["01/02/2024", "2024-01-31"]))
    set()
    """
    text = text.filter(text.str.contains(DATES_BY_ORDER["dmy"]))  # both orders' patterns match the same cells
    fits_day_first = read_dates(text, "dmy").is_not_null()
    fits_month_first = read_dates(text, "mdy").is_not_null()
    shown: set[DateOrder] = set()
    if (fits_day_first & ~fits_month_first).any():
        shown.add("dmy")
    if (fits_month_first & ~fits_day_first).any():
        shown.add("mdy")
    return shown


def datetimes_to_days(moments: pl.Series) -> pl.Series:
    """Days since 1970, from polars dates or datetimes."""
    return moments.cast(pl.Datetime("us")).dt.epoch("us") / MICROSECONDS_PER_DAY


def days_to_datetimes(days: pl.Series) -> pl.Series:
    """Days since 1970 as polars datetimes, or as dates if none has a time of day.

    >>> days_to_datetimes(pl.Series([30.0, None])).to_list()
    [datetime.date(1970, 1, 31), None]
    """
    moments = (days * MICROSECONDS_PER_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return moments.cast(pl.Date) if (days == days.floor()).all() else moments
