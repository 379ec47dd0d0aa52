"""`nearkin train`. It imports what it needs when it runs, so that `--help` is instant."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nearkin.cli import options
from nearkin.cli.console import print_note, print_result, showing_progress
from nearkin.runtime.files import check_output, is_private
from nearkin.runtime.progress import start_task

if TYPE_CHECKING:
    from nearkin.tabular.dataset import Dataset
    from nearkin.tabular.fit import TableOptions


def train(
    file: options.File,
    target: options.Target,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    k: Annotated[int | None, Option("--k", metavar="N", help="By default chosen by leave-one-out.")] = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    task: options.Task = None,
    positive: options.Positive = None,
    group: options.Group = None,
    weight: options.Weight = None,
    base_rate: options.BaseRate = None,
    blank_target: options.BlankTarget = None,
    treatment: options.Treatment = None,
    control: options.Control = None,
    seed: options.Seed = 0,
    scaling: options.Scaling = "rank",
    learn: options.Learn = True,
    score_coordinate: options.ScoreCoordinate = True,
    pca: options.Pca = None,
    max_rows: options.MaxRows = None,
    types: options.Types = None,
    as_of: options.AsOf = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
) -> None:
    """Check for leaks, train the tuned model on all rows, and save it."""
    check_output(output, file)
    from nearkin.tables.raw import ReadOptions
    from nearkin.tabular.dataset import DatasetOptions, read_dataset
    from nearkin.tabular.fit import TableOptions

    read_options = ReadOptions(encoding, decimal, date_order, sheet, options.parse_types(types))
    table_options = TableOptions(
        n_neighbors=k,
        scaling=scaling,
        learn=learn,
        score_coordinate=score_coordinate,
        pca=pca,
        max_rows=max_rows,
        random_state=seed,
        as_of=as_of,
    )
    dataset_options = DatasetOptions(
        drop=drop or (),
        keep=keep or (),
        task=task,
        positive=positive,
        blank_target=blank_target,
        group=group,
        as_of=as_of,
        weight=weight,
        base_rate=base_rate,
        treatment=treatment,
        control=control,
    )
    data = read_dataset(file, target, read_options, dataset_options)
    print_result(train_model(data, table_options, output))


def train_model(data: "Dataset", table_options: "TableOptions", path: Path) -> str:
    """Print the findings, fit and save a model, and return its description."""
    from nearkin.evaluation.guards.training import check_before_training
    from nearkin.report.model_description import describe_model
    from nearkin.storage.table_models import SavedTableModel
    from nearkin.tabular.train import fit_table_model

    for finding in check_before_training(data, table_options.random_state):
        print_note(finding)
    with showing_progress():
        start_task("Training")
        model = fit_table_model(data, table_options)
        model.date_finder.require_training_date()
        # A saved `as_of` would also serve for rows that show no date, and those are to be asked for theirs.
        SavedTableModel.trained_on(data, replace(table_options, as_of=None), model).write(path)
    access = ", so only you can read it" if is_private(path) else ""
    print_note(
        f"Wrote {path}. It holds the training rows (the columns it uses, and the ID){access}. "
        "Share it as you would the data."
    )
    return describe_model(model, data.base_rate)
