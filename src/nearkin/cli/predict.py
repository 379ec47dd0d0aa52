"""`nearkin predict`. It imports what it needs when it runs, so that `--help` is instant."""

from typing import Annotated

from typer import Option

from nearkin.cli import list_options, options
from nearkin.runtime.files import check_output


def predict(
    model: options.Model,
    file: options.File,
    output: options.Output = None,
    top: list_options.Top = None,
    cost: options.Cost = None,
    gain: options.Gain = None,
    budget: list_options.Budget = None,
    exclude: list_options.Exclude = None,
    skip: list_options.Skip = None,
    holdout: list_options.Holdout = None,
    columns: list_options.Columns = None,
    reasons: list_options.Reasons = False,
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="The class to score and rank by. By default the model's own.")
    ] = None,
    rename: list_options.Rename = None,
    blank_bad_cells: list_options.BlankBadCells = False,
    keep: list_options.Keep = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score a file, or rank it into a contact list.

    --top, --budget, --cost with --gain, --exclude, --skip and --holdout each make a ranked list, with each customer
    once. With --cost and --gain, it is cut at break-even.
    """
    check_output(output, file, model, *exclude or ())
    from nearkin.campaign.scoring import Scoring, ScoringOptions
    from nearkin.storage.table_models import SavedTableModel
    from nearkin.tables.io.output import writer_for
    from nearkin.tables.io.source import TableSource
    from nearkin.tables.raw import ReadOptions

    wanted = list_options.parse_list_options(top, cost, gain, budget, exclude, skip, holdout, columns)
    read_options = ReadOptions(encoding, decimal, date_order, sheet)
    source = TableSource(file, read_options, list_options.parse_rename(rename), scheduler)
    write = writer_for(output)
    scoring_options = ScoringOptions(reasons, positive, as_of, keep or (), blank_bad_cells)
    scoring = Scoring.of(SavedTableModel.read(model), source, scoring_options, wanted.ranks)
    list_options.write_list(scoring, wanted, wanted.ranks, write, output)
