"""`nearkin train`, `predict` and `explain`: the commands that make and use a model file."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.campaign.contact_list import Cutoff
from nearkin.campaign.scoring import score_batches, score_row_group
from nearkin.cli.console import print_note, print_result, showing_progress
from nearkin.estimators.state import get_table_model
from nearkin.estimators.table import TableEstimator
from nearkin.estimators.table_kinds import fit_estimator
from nearkin.report.model_description import describe_model
from nearkin.runtime.dask import results_in_order
from nearkin.runtime.errors import InputError
from nearkin.runtime.files import is_private
from nearkin.runtime.progress import start_task
from nearkin.storage.save_load import load, save
from nearkin.tables.io.files import stream_raw
from nearkin.tables.io.output import NO_SOURCE, writer_for
from nearkin.tables.io.parquet import parquet_row_groups
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tabular.dataset import Dataset, left_out_findings
from nearkin.tabular.dates.as_of import to_date
from nearkin.tabular.dates.wording import as_of_sentence
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.explanation import Explanation
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.model import TableModel
from nearkin.tabular.positive import require_clear_positive
from nearkin.tabular.target import with_positive
from nearkin.voting.targets import BinaryTarget


def train_model(data: Dataset, options: TableOptions, path: Path) -> str:
    """Fit and save a model, and return its description."""
    for finding in left_out_findings(data.table, data.rows_without_target):
        print_note(finding["message"])
    with showing_progress():
        start_task("Training")
        estimator = fit_estimator(data, options)
        get_table_model(estimator).date_finder.require_training_date()
        save(estimator, path)
    access = ", so only you can read it" if is_private(path) else ""
    print_note(
        f"Wrote {path}. It holds the training rows (the columns it uses, and the ID){access}. "
        "Share it as you would the data."
    )
    return describe_model(estimator)


def _load_estimator(path: Path) -> TableEstimator:
    estimator = load(path)
    if not isinstance(estimator, TableEstimator):
        raise InputError(
            f"{path} holds a {type(estimator).__name__}, which is for Python. "
            "This command needs a model from `nearkin train`."
        )
    return estimator


def _model_to_score_with(estimator: TableEstimator, positive: str | None, ranks: bool) -> TableModel:
    """With the `positive` class, if one is named. A model that `ranks` must be sure of its own otherwise."""
    model = get_table_model(estimator)
    if positive is not None:
        return replace(model, training=replace(model.training, target=with_positive(model.target, positive)))
    if ranks and isinstance(model.target, BinaryTarget):
        require_clear_positive(model.target, estimator.get_params()["positive"], model.training.weights)
    return model


def _on_day_of_file(
    model: TableModel, file: Path, options: ReadOptions, as_of: str | None, scheduler: str | None = None
) -> TableModel:
    day = model.date_finder.find_for_file(file, options, as_of, scheduler)
    if day is not None:
        print_note(as_of_sentence(to_date(day)))
    return model.on_day(day)


@dataclass
class RowCounter:
    """Counts scored rows as they stream past, and shows the progress."""

    n_rows: int = 0
    n_out_of_range: int = 0

    def count(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        advance = start_task("Scoring rows")
        for frame in frames:
            self.n_rows += len(frame)
            self.n_out_of_range += int((frame["out_of_range"] != "").sum())
            advance(len(frame))
            yield frame

    def __str__(self) -> str:
        if self.n_out_of_range:
            return f"Scored {self.n_rows:,} rows, {self.n_out_of_range:,} of them out of range."
        return f"Scored {self.n_rows:,} rows."


def _scored_frames(
    model: TableModel, file: Path, options: ReadOptions, reasons: bool, scheduler: str | None
) -> tuple[Iterator[pl.DataFrame], RawBatch]:
    """The frames, and a batch that says what kind of file they come from."""
    if scheduler is None:
        batches = stream_raw(file, options)
        first = next(batches)
        return score_batches(model, itertools.chain([first], batches), options, reasons), first
    work = functools.partial(score_row_group, model, options, reasons)
    row_groups = parquet_row_groups(file.resolve())  # the workers have other working folders
    return itertools.chain.from_iterable(results_in_order(work, row_groups, scheduler)), NO_SOURCE


def predict_file(
    model_path: Path,
    file: Path,
    output: Path | None,
    cutoff: Cutoff,
    options: ReadOptions,
    reasons: bool = False,
    scheduler: str | None = None,
    positive: str | None = None,
    as_of: str | None = None,
) -> None:
    """Write every row with its score or, if the `cutoff` sets any limit, the ranked contact list."""
    write = writer_for(output)
    ranks = cutoff != Cutoff()
    model = _model_to_score_with(_load_estimator(model_path), positive, ranks)
    counter = RowCounter()
    model = _on_day_of_file(model, file, options, as_of, scheduler)
    with showing_progress():
        scored, source = _scored_frames(model, file, options, reasons, scheduler)
        frames = counter.count(scored)
        contacts = cutoff.select(frames, model) if ranks else None
        write(frames if contacts is None else [contacts], source)
    if isinstance(model.target, BinaryTarget):
        print_note(f"The probability is that of {model.target.positive_label!r}.")
    print_note(f"{counter} Wrote {output}." if output else str(counter))
    if contacts is not None:
        show = print_result if output else print_note  # standard output may hold the list itself
        show(cutoff.describe_expected(contacts, model))


def explain_row(model_path: Path, file: Path, row: int, options: ReadOptions, as_of: str | None = None) -> Explanation:
    """`row` counts from 1."""
    model = _on_day_of_file(get_table_model(_load_estimator(model_path)), file, options, as_of)
    n_rows = 0
    for batch, table in read_batches_as(stream_raw(file, options), model.required_columns, options):
        n_rows += len(batch.frame)
        if batch.first_row < row <= n_rows:
            return Explainer(model).explain(model.calendar.prepare(table.take(np.array([row - 1 - batch.first_row]))))[
                0
            ]
    raise InputError(f"There is no row {row}. The rows of {file} are numbered from 1 to {n_rows:,}.")
