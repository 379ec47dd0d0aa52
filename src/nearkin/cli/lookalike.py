"""`nearkin lookalike`. It imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nearkin.cli import list_options, options
from nearkin.cli.console import showing_progress
from nearkin.runtime.files import check_output

BUYERS_ALONE = "The same for BUYERS alone."


def lookalike(
    buyers: Annotated[Path, Argument(metavar="BUYERS", help="Your customers: CSV or TSV, Parquet or xlsx.")],
    prospects: Annotated[Path, Argument(metavar="PROSPECTS", help="The people to rank, with some of those columns.")],
    output: options.Output = None,
    top: list_options.Top = None,
    budget: list_options.Budget = None,
    cost: options.Cost = None,
    gain: Annotated[float | None, Option(hidden=True)] = None,  # only to say why there is none
    exclude: list_options.Exclude = None,
    skip: list_options.Skip = None,
    holdout: list_options.Holdout = None,
    columns: list_options.Columns = None,
    reasons: list_options.Reasons = False,
    drop: options.Drop = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Use a column although it seems recorded differently. Repeatable.")
    ] = None,
    types: options.Types = None,
    rename: list_options.Rename = None,
    blank_bad_cells: list_options.BlankBadCells = False,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="The day on which PROSPECTS was exported. By default its dates tell.")
    ] = None,
    buyers_as_of: Annotated[str | None, Option(metavar="DATE", help="The same for BUYERS.")] = None,
    encoding: options.Encoding = "utf-8",
    buyers_encoding: Annotated[str | None, Option(metavar="NAME", help=BUYERS_ALONE)] = None,
    decimal: options.Decimal = None,
    buyers_decimal: Annotated[Literal[".", ","] | None, Option(metavar=".|,", help=BUYERS_ALONE)] = None,
    date_order: options.DateOrder = None,
    buyers_date_order: Annotated[Literal["dmy", "mdy"] | None, Option(metavar="dmy|mdy", help=BUYERS_ALONE)] = None,
    sheet: options.Sheet = None,
    buyers_sheet: Annotated[str | None, Option(metavar="NAME", help=BUYERS_ALONE)] = None,
) -> None:
    """Rank prospects by how much they resemble your buyers.

    They are compared by the columns that both files have. Prospects who are already buyers are left out.
    """
    check_output(output, buyers, prospects, *exclude or ())
    from nearkin.campaign.lookalike.compare import LookalikeOptions, check_cutoff, lookalike_scoring
    from nearkin.campaign.scoring import ScoringOptions
    from nearkin.tables.io.output import writer_for
    from nearkin.tables.io.source import TableSource
    from nearkin.tables.raw import ReadOptions

    check_cutoff(cost, gain, budget)
    wanted = list_options.parse_list_options(top, cost, None, budget, exclude, skip, holdout, columns)
    write = writer_for(output)
    buyers_reading = ReadOptions(
        buyers_encoding or encoding,
        buyers_decimal or decimal,
        buyers_date_order or date_order,
        buyers_sheet or sheet,
        options.parse_types(types),
    )
    with showing_progress():
        scoring = lookalike_scoring(
            buyers,
            TableSource(
                prospects, ReadOptions(encoding, decimal, date_order, sheet), list_options.parse_rename(rename)
            ),
            LookalikeOptions(buyers_reading, drop or (), buyers_as_of),
            ScoringOptions(reasons, None, as_of, keep or (), blank_bad_cells),
        )
    list_options.write_list(scoring, wanted, True, write, output)
