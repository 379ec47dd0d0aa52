"""The commands and their options. Each imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import nearkin
from nearkin.cli import options
from nearkin.cli.backtest import backtest
from nearkin.cli.compile import compile_kernels
from nearkin.cli.console import print_json, print_result
from nearkin.cli.customers import customers
from nearkin.cli.evaluate import evaluate
from nearkin.cli.forget import forget
from nearkin.cli.lookalike import lookalike
from nearkin.cli.predict import predict
from nearkin.cli.train import train
from nearkin.runtime.errors import InputError
from nearkin.runtime.files import check_output

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print_result(f"nearkin {nearkin.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)] = False,
) -> None:
    """Fast, exact k-nearest neighbours: from a customer table to an honest model and a ranked contact list."""


@app.command()
def demo() -> None:
    """Evaluate, train and rank on a real bank campaign."""
    from nearkin.cli.demo import run_demo

    run_demo()


app.command()(customers)
app.command()(evaluate)


app.command()(train)
app.command()(predict)
app.command()(backtest)
app.command()(lookalike)


@app.command()
def explain(
    model: options.Model,
    file: options.File,
    row: Annotated[int, Option(metavar="N", help="The first row under the header is 1.")],
    json: options.Json = False,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Trace one row's score to the customers behind it."""
    from nearkin.cli.explain import explain_row
    from nearkin.tables.raw import ReadOptions

    explanation = explain_row(model, file, row, ReadOptions(encoding, decimal, date_order, sheet), as_of)
    if json:
        print_json(explanation.to_dict())
    else:
        print_result(explanation)


@app.command()
def info(model: options.Model) -> None:
    """Describe a model file."""
    from nearkin.report.model_description import describe_model
    from nearkin.storage.table_models import NotATableModel, SavedTableModel

    try:
        saved = SavedTableModel.read(model)
    except NotATableModel:
        estimator = nearkin.load(model)
        n_rows = getattr(estimator, "n_samples_fit_", None)
        print_result(f"{estimator!r}, fitted on {n_rows:,} rows." if n_rows else repr(estimator))
    else:
        print_result(describe_model(saved.model, saved.parameters.get("base_rate")))


app.command()(forget)
app.command("compile")(compile_kernels)


@app.command()
def names(
    names: Annotated[list[str] | None, Argument(metavar="NAME...", help="First names or full names.")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Take the names from a table.")] = None,
    column: Annotated[
        str | None,
        Option(metavar="COL", help="The column of --file that holds them. Default: one such as `Full Name`."),
    ] = None,
    country: Annotated[str | None, Option(metavar="CODE", help="Use this country's figures, such as IT or US.")] = None,
    country_column: Annotated[str | None, Option(metavar="COL", help="The column of --file with countries.")] = None,
    output: options.Output = None,
    json: options.Json = False,
    min_probability: Annotated[float, Option(metavar="P", help="Answer unknown when less sure than this.")] = 0.0,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Your own list: name, gender and count, or name, female and male.")
    ] = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Estimate how first names are usually recorded: female or male.

    A bundled list of the world's names answers. It tells how a name is used, not who a person is.
    """
    if bool(names) == bool(file):
        raise InputError("Give either names, as in `nearkin names Maria`, or --file FILE --column COL.")
    if country_column and (country or not file):
        raise InputError("--country-column needs --file, and takes the place of --country.")
    if json and output:
        raise InputError("--json prints to standard output. Leave out -o, or --json.")
    check_output(output, *filter(None, (file, table)))
    from nearkin.cli.names import NameOptions, answer_file, answer_names

    name_options = NameOptions(output, json, min_probability, table, encoding, country, country_column)
    if file:
        answer_file(file, column, sheet, name_options)
    else:
        answer_names(names or [], name_options)
