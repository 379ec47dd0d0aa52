"""`customer_table`: an orders log as one row a customer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import polars as pl

from nearkin.campaign.orders.log import read_log
from nearkin.campaign.orders.summary import summarize
from nearkin.campaign.skips import SkippedValues
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require, require_count
from nearkin.runtime.progress import note
from nearkin.runtime.types import FilePath
from nearkin.tables.raw import DateOrder, DecimalMark, ReadOptions, TableLike
from nearkin.tables.read import READ_OPTION_DOCS
from nearkin.tables.spelling import name_key
from nearkin.tabular.dates.as_of import DateLike, read_day, to_date


@shared_docs(READ_OPTION_DOCS)
def customer_table(
    orders: FilePath | TableLike,
    *,
    customer: str,
    date: str,
    amount: str,
    as_of: DateLike | None = None,
    horizon: int | None = None,
    skip: Mapping[str, SkippedValues] | None = None,
    keep: str | Sequence[str] = (),
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Turn an orders log into one row a customer: recency, frequency, value, tenure and trend as of a date.

    A customer's lines on one day are one order, and the day is the one written, whatever the time zone. A negative
    amount is a refund, which lowers the value and is no order. IDs match whatever their case and stray spaces. The
    date used, and lines that are left out, such as those of guests, are noted on the "nearkin" logger.

    Parameters
    ----------
    orders : str, path-like or data frame
        The log, with its rows in any order. A file may be of any kind that `read_table` reads.
    customer : str
        The column of customer IDs.
    date : str
        The column of dates, with or without times of day.
    amount : str
        The column that holds each line's own amount, not its order's total, in one currency.
    as_of : str or date, default=None
        The last day whose orders count. None is the log's last day, less the `horizon`.
    horizon : int, default=None
        Add `spent`, the net amount in so many days after `as_of`, as a target to train on.
    skip : dict, default=None
        Leave out the lines that have a value, or one of a list, in a column: cancelled orders, say, or the ID that
        guests share. None as a value is a blank, a final "*" matches any ending, and "*" alone is anything but a
        blank, a no or a zero. Where only an order's first line has a status, its other lines go with it.
    keep : str or list of str, default=()
        Columns to accept as they are, though they look wrong.
    {encoding}
    {decimal}
    {date_order}
    {sheet}

    Returns
    -------
    table : polars.DataFrame
        The customers who had ordered by `as_of`, sorted by ID. After the ID, under its own name, come:

        - `recency_days`, `tenure_days`: the days since the last order, and since the first.
        - `orders`, `value`, `average_order`: the number of orders, their net amount, and its mean.
        - `orders_per_year`, `value_per_year`: over the tenure, taken as at least 90 days.
        - `orders_90d`, `value_90d`, `orders_365d`, `value_365d`: in so many days up to `as_of`.
        - `trend`: the value of the last 90 days less that of the 90 before.
        - `spent`, if there is a `horizon`.

    Raises
    ------
    ValueError
        If a cell cannot be read, the amounts mix currencies or repeat orders' totals, cancelled lines would count as
        sales, days and months seem swapped, `as_of` is before the first order, or the `horizon` runs past the log.

    Examples
    --------
    >>> from nearkin import customer_table
    >>> log = {
    ...     "id": ["A7", "B2", "a7", "A7", "B2"],
    ...     "day": ["2024-01-10", "2024-02-01", "2024-02-20", "2024-02-25", "2024-03-31"],
    ...     "total": [40, 15, 25, -10, 30],
    ... }
    >>> table = customer_table(log, customer="id", date="day", amount="total", horizon=30)
    >>> table.select("id", "recency_days", "orders", "value", "spent").rows()
    [('A7', 10, 2, 55.0, 0.0), ('B2', 29, 1, 15.0, 30.0)]
    """
    if horizon is not None:
        require_count("horizon", horizon)
        horizon = int(horizon)
    require(skip is None or isinstance(skip, Mapping), "skip", "a dict from column to value", skip)
    options = ReadOptions(encoding, decimal, date_order, sheet)
    log = read_log(orders, customer, date, amount, options, read_day(as_of), horizon, skip, keep)
    day = log.as_of
    ids, columns = summarize(log, horizon)
    if name_key(log.id_name) in columns.columns:
        raise InputError(f"The customer column is named {log.id_name!r}, as one of the results is. Rename it.")
    window = f" 'spent' covers {to_date(day + 1)} to {to_date(day + horizon)}." if horizon else ""
    note(f"Customers are described as of {to_date(day)}.{window}")
    return columns.insert_column(0, _typed_ids(ids, log.id_type).alias(log.id_name))


def _typed_ids(ids: pl.Series, source_type: pl.DataType | None) -> pl.Series:
    """Integers if the source has numbers, or a file's IDs are written as such. So they join with the user's tables."""
    if source_type is not None and not source_type.is_numeric():
        return ids
    integers = ids.cast(source_type if source_type and source_type.is_integer() else pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(ids) else ids
