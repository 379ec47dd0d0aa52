"""Dates in their usual spellings."""

import polars as pl

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
CLOCK = r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)?"
ZONE = r"(?:z|utc|gmt|(?<zone>[-+]\d\d):?(?<past>\d\d)?)"
TIME = rf"(?:(?:t|,? ){CLOCK} ?{ZONE}?)?$"
YEAR = r"(?<year>\d{4}|\d\d)"
SPELLINGS = [
    r"^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)",
    r"^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)",
    r"^(?<year>(?:19|20)\d\d)-(?<month>\d\d)(?<day>)",
    rf"^(?:[a-z]{{3,9}},? )?(?<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?<month>{MONTH_NAME})\.?,?[- /]?{YEAR}",
    rf"^(?:[a-z]{{3,9}},? )?(?<month>{MONTH_NAME})\.?[- /](?<day>\d\d?)(?:st|nd|rd|th)?,?[- /]{YEAR}",
    rf"^(?<month>{MONTH_NAME})\.?[- ](?<year>\d{{4}})(?<day>)",
]
IN_FIGURES = {
    "dmy": rf"^(?<day>\d\d?)[-/.] ?(?<month>\d\d?)[-/.] ?{YEAR}",
    "mdy": rf"^(?<month>\d\d?)[-/.] ?(?<day>\d\d?)[-/.] ?{YEAR}",
}
MICROSECONDS_A_DAY = 86_400e6


def read_dates(text: pl.Series, order: str) -> pl.Series:
    """Days since 1970, in UTC where a zone is given; null where a cell is no date. `order` is for 01/02/2024."""
    text = text.str.to_lowercase().str.replace_all(r"\s+", " ")
    days = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    for spelling in [*SPELLINGS, IN_FIGURES[order]]:
        if text.str.contains(spelling + TIME).any():
            days = days.fill_null(_days(text.str.extract_groups(spelling + TIME).struct.unnest()))
    return days


def _days(parts: pl.DataFrame) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    year = pl.col("year").cast(pl.Int32, strict=False)
    year = pl.when(year < 40).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month = pl.col("month").str.head(3).replace(MONTHS, [str(number) for number in range(1, 13)])
    date = pl.concat_str(year, month, pl.col("day").replace("", "1"), separator="-").str.to_date(
        "%Y-%m-%d", strict=False
    )
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "pm"))
    )
    zone = number("zone") * 60 + number("past") * pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    microseconds = (((date.cast(pl.Int64) * 24 + hour) * 60 + number("minute") - zone) * 60 + number("second")) * 1e6
    return parts.select(
        pl.when((hour <= 24) & (number("minute") < 60)).then(microseconds / MICROSECONDS_A_DAY)
    ).to_series()


def date_orders(text: pl.Series) -> set[str]:
    """The orders that some cell can only be read in."""
    text = text.filter(text.str.contains(IN_FIGURES["dmy"]))
    day_first, month_first = read_dates(text, "dmy").is_not_null(), read_dates(text, "mdy").is_not_null()
    shown = {"dmy": day_first & ~month_first, "mdy": month_first & ~day_first}
    return {order for order, cells in shown.items() if cells.any()}


def as_datetimes(days: pl.Series) -> pl.Series:
    moments = (days * MICROSECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return moments.cast(pl.Date) if (days == days.floor()).all() else moments
