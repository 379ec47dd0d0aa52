"""`nearkin backtest`. It imports what it needs when it runs, so that `--help` is instant."""

from typing import Annotated

from typer import Option

import nearkin
from nearkin.cli import list_options, options
from nearkin.cli.console import show_result, showing_progress
from nearkin.runtime.files import check_output


def backtest(
    model: options.Model,
    file: options.File,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of real outcomes. By default, named as in training.")
    ] = None,
    cost: options.Cost = None,
    gain: options.Gain = None,
    top: list_options.Top = None,
    budget: list_options.Budget = None,
    treatment: Annotated[
        str | None, Option(metavar="COL", help="The column that says who was contacted. By default a list's control.")
    ] = None,
    control: options.Control = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="Give selection and response rates by this column. Repeatable.")
    ] = None,
    report: options.Report = None,
    json: options.Json = False,
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="The class that counts as a response. By default the model's own.")
    ] = None,
    blank_target: options.BlankTarget = None,
    rename: list_options.Rename = None,
    blank_bad_cells: list_options.BlankBadCells = False,
    keep: list_options.Keep = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Hold a model against real outcomes: promised beside actual.

    FILE has the model's columns as they were before the campaign, and the outcome. It may be all the customers, or a
    list from predict. With --cost and --gain, --top or --budget, all the customers are cut as predict would cut
    them. A list is judged whole, unless you give --top or --budget.
    """
    check_output(report, file, model)
    with showing_progress():
        result = nearkin.backtest(
            model,
            file,
            target=target,
            top=top,
            cost=cost,
            gain=gain,
            budget=budget,
            treatment=treatment,
            control=control,
            by=by or (),
            blank_target=blank_target,
            rename=list_options.parse_rename(rename),
            blank_bad_cells=blank_bad_cells,
            keep=keep or (),
            positive=positive,
            as_of=as_of,
            encoding=encoding,
            decimal=decimal,
            date_order=date_order,
            sheet=sheet,
        )
    show_result(result, json, report)
