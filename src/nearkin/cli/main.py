"""The `nearkin` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import nearkin
from nearkin.cli import options as o
from nearkin.cli.console import Notes, say, say_json, showing_progress, tell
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
        say(f"nearkin {nearkin.__version__}")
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


@app.command()
def evaluate(
    file: o.File,
    target: o.Target,
    k: Annotated[int, Option("--k", metavar="N", help="The textbook model's k. The tuned model chooses its own.")] = 5,
    folds: Annotated[int, Option(metavar="N", help="Each split holds out one row in N.")] = 10,
    repeats: Annotated[int, Option(metavar="N", help="Repeat kfold and subsample N times.")] = 1,
    cv: Annotated[
        list[str] | None, Option(metavar="kfold|subsample|loo|5x2|time", help="Repeatable. By default the first two.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The column that orders rows in time.")] = None,
    cost: o.Cost = None,
    gain: o.Gain = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write the full report here.")] = None,
    json: o.Json = False,
    drop: o.Drop = None,
    task: o.Task = None,
    positive: o.Positive = None,
    group: o.Group = None,
    seed: o.Seed = 0,
    scaling: o.Scaling = "rank",
    learn: o.Learn = True,
    score_coordinate: o.ScoreCoordinate = True,
    pca: o.Pca = None,
    max_rows: o.MaxRows = None,
    types: o.Types = None,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    sheet: o.Sheet = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Cross-validate a baseline, textbook k-NN and tuned k-NN."""
    options: dict[str, Any] = {
        name: value for name, value in locals().items() if name not in ("file", "report", "json")
    }
    options.update(drop=drop or (), types=o.parse_types(types))
    check_output(report, file)
    with showing_progress():
        result = nearkin.evaluate(file, **options)
    say_json(result.to_dict()) if json else say(result)
    if report:
        result.to_html(report)
        tell(f"Wrote the report to {report}.")


@app.command()
def train(
    file: o.File,
    target: o.Target,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    k: Annotated[int | None, Option("--k", metavar="N", help="By default chosen by leave-one-out.")] = None,
    drop: o.Drop = None,
    task: o.Task = None,
    positive: o.Positive = None,
    group: o.Group = None,
    seed: o.Seed = 0,
    scaling: o.Scaling = "rank",
    learn: o.Learn = True,
    score_coordinate: o.ScoreCoordinate = True,
    pca: o.Pca = None,
    max_rows: o.MaxRows = None,
    types: o.Types = None,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    sheet: o.Sheet = None,
) -> None:
    """Train the tuned model on all rows, and save it."""
    check_output(output, file)
    from nearkin.cli.models import train_model
    from nearkin.tables.raw import ReadOptions
    from nearkin.tabular.dataset import read_dataset

    data = read_dataset(
        file,
        target,
        ReadOptions(encoding, decimal, date_order, sheet, o.parse_types(types)),
        drop or (),
        task,
        positive,
        group,
    )
    options: dict[str, Any] = {"scaling": scaling, "learn": learn, "score_coordinate": score_coordinate, "pca": pca}
    say(train_model(data, output, n_neighbors=k, max_rows=max_rows, random_state=seed, **options))


@app.command()
def predict(
    model: o.Model,
    file: o.File,
    output: o.Output = None,
    top: Annotated[int | None, Option(metavar="N", help="Keep the N best, ranked.")] = None,
    cost: o.Cost = None,
    gain: o.Gain = None,
    budget: Annotated[
        float | None, Option(metavar="B", help="Keep as many as B pays for, ranked. Needs --cost.")
    ] = None,
    reasons: Annotated[bool, Option("--reasons", help="Add each row's main reasons.")] = False,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    sheet: o.Sheet = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score a file, or rank it into a contact list.

    With --cost and --gain, the list is cut at break-even.
    """
    check_output(output, file, model)
    from nearkin.campaign.scoring import Cut
    from nearkin.cli.models import predict_file
    from nearkin.tables.raw import ReadOptions

    predict_file(
        model,
        file,
        output,
        Cut(top, cost, gain, budget),
        ReadOptions(encoding, decimal, date_order, sheet),
        reasons,
        scheduler,
    )


@app.command()
def explain(
    model: o.Model,
    file: o.File,
    row: Annotated[int, Option(metavar="N", help="The first row under the header is 1.")],
    json: o.Json = False,
    encoding: o.Encoding = "utf-8",
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    sheet: o.Sheet = None,
) -> None:
    """Trace one row's score to the customers behind it."""
    from nearkin.cli.models import explain_row
    from nearkin.tables.raw import ReadOptions

    explanation = explain_row(model, file, row, ReadOptions(encoding, decimal, date_order, sheet))
    say_json(explanation.to_dict()) if json else say(explanation)


@app.command()
def info(model: o.Model) -> None:
    """Describe a model file."""
    from nearkin.report.model import describe

    say(describe(nearkin.load(model)))


@app.command()
def names(
    names: Annotated[list[str] | None, Argument(metavar="NAME...", help="First names or full names.")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Take the names from a table.")] = None,
    column: Annotated[str | None, Option(metavar="COL", help="The column of --file that holds them.")] = None,
    output: o.Output = None,
    json: o.Json = False,
    min_probability: Annotated[float, Option(metavar="P", help="Answer unknown when less sure than this.")] = 0.0,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Your own list: name, gender and count, or name, female and male.")
    ] = None,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
) -> None:
    """Estimate how first names are usually recorded: female or male.

    The default table is American. It tells how a name is used, not who a person is.
    """
    if bool(names) == bool(file):
        raise InputError("Give either names, as in `nearkin names Maria`, or --file FILE --column COL.")
    if json and output:
        raise InputError("--json prints to standard output. Leave out -o, or --json.")
    check_output(output, *filter(None, (file, table)))
    from nearkin.cli.names import answer_file, answer_names

    if file:
        answer_file(file, column, output, json, min_probability, table, encoding, sheet)
    else:
        answer_names(names or [], output, json, min_probability, table, encoding)


def _interrupt(*_: Any) -> None:
    raise KeyboardInterrupt


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.getLogger("nearkin").addHandler(Notes())
    signal.signal(signal.SIGTERM, _interrupt)  # so that a half-written draft is removed
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except SystemExit as ending:
        if ending.code == 130:  # Ctrl-C: do not wait for the other threads' jobs
            os._exit(130)
        raise
    except BrokenPipeError:
        os._exit(141)
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        _fail("The job does not fit in memory. Use a sample of the rows, or fewer columns.")


def _fail(message: str) -> None:
    tell(f"Error: {message}")
    sys.exit(1)
