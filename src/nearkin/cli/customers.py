"""`nearkin customers`: from an orders log to a table to train on or to score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nearkin
from nearkin.cli import list_options, options
from nearkin.cli.console import print_note, showing_progress
from nearkin.runtime.files import check_output

ROWS_AT_A_TIME = 100_000  # each slice is a row group in Parquet


def customers(
    orders: Annotated[Path, Argument(metavar="ORDERS", help="The log: CSV or TSV (also gzipped), Parquet or xlsx.")],
    customer: Annotated[str, Option(metavar="COL", help="The column of customer IDs.")],
    date: Annotated[str, Option(metavar="COL", help="The column of order dates.")],
    amount: Annotated[str, Option(metavar="COL", help="The column of each line's amount. Refunds are negative.")],
    output: options.Output = None,
    as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="The last day whose orders count. By default the log's last, less the horizon."),
    ] = None,
    horizon: Annotated[
        int | None, Option(metavar="DAYS", help="Add `spent`, the net amount in so many days after that date.")
    ] = None,
    skip: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Leave out lines, as in status=void or 'Cancelled at=*'. Repeatable."),
    ] = None,
    keep: list_options.Keep = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Turn an orders log into one row a customer.

    Each gets recency, frequency, value, tenure and trend. Lines of one customer on one day are one order.
    """
    check_output(output, orders)
    from nearkin.tables.io.output import writer_for

    skipped = list_options.parse_skip(skip)
    write = writer_for(output)
    with showing_progress():
        table = nearkin.customer_table(
            orders,
            customer=customer,
            date=date,
            amount=amount,
            as_of=as_of,
            horizon=horizon,
            skip=skipped,
            keep=keep or (),
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            sheet=sheet,
        )
    write(table.iter_slices(ROWS_AT_A_TIME))
    if output:
        print_note(f"Wrote {output}, with {len(table):,} {'customer' if len(table) == 1 else 'customers'}.")
