"""The commands that make and use a model file."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.campaign.scoring import Cut, scored, scored_part
from nearkin.cli.console import say, showing_progress, tell
from nearkin.estimators.state import get_table_model
from nearkin.estimators.table import TableEstimator, fit_estimator
from nearkin.report.model import describe
from nearkin.runtime.dask import results_in_order
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import start_task
from nearkin.storage.models import load, save
from nearkin.tables.io.files import stream_raw
from nearkin.tables.io.output import writer_for
from nearkin.tables.io.parquet import parquet_row_groups
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import Dataset, left_out_findings
from nearkin.tabular.explain import Explainer, Explanation
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.model import TableModel


def train_model(data: Dataset, path: Path, **options: Any) -> str:
    for remark in left_out_findings(data.table, data.rows_without_target):
        tell(remark["message"])
    with showing_progress():
        start_task("Training")
        estimator = fit_estimator(data, TableOptions(**options))
        save(estimator, path)
    tell(
        f"Wrote {path}. It holds the training rows (the columns it uses, and the ID), so only you can read it. "
        "Share it as you would the data."
    )
    return describe(estimator)


def _table_model(path: Path) -> TableModel:
    estimator = load(path)
    if not isinstance(estimator, TableEstimator):
        raise InputError(
            f"{path} holds a {type(estimator).__name__}, which is for Python. "
            "This command needs a model from `nearkin train`."
        )
    return get_table_model(estimator)


def predict_file(
    model_path: Path,
    file: Path,
    output: Path | None,
    cut: Cut,
    reading: ReadOptions,
    reasons: bool = False,
    scheduler: str | None = None,
) -> None:
    write, model = writer_for(output), _table_model(model_path)
    rows = flagged = 0

    def counted(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        nonlocal rows, flagged
        advance = start_task("Scoring rows")
        for frame in frames:
            rows, flagged = rows + len(frame), flagged + int((frame["out_of_range"] != "").sum())
            advance(len(frame))
            yield frame

    if scheduler is None:
        frames = scored(model, stream_raw(file, reading), reading, reasons)
    else:
        parts = results_in_order(
            functools.partial(scored_part, model, reading, reasons), parquet_row_groups(file.resolve()), scheduler
        )
        frames = (frame for part in parts for frame in part)
    with showing_progress():
        contacts = None if cut == Cut() else cut.best(counted(frames), model)
        write(counted(frames) if contacts is None else [contacts])
    tell(
        f"Scored {rows:,} rows"
        + f", {flagged:,} of them out of range" * bool(flagged)
        + (f". Wrote {output}." if output else ".")
    )
    if contacts is not None:
        (say if output else tell)(cut.outlook(contacts, model))


def explain_row(model_path: Path, file: Path, row: int, reading: ReadOptions) -> Explanation:
    model, rows = _table_model(model_path), 0
    for cells, table in read_batches_as(stream_raw(file, reading), model.required_columns, reading):
        rows += len(cells.frame)
        if cells.first_row < row <= rows:
            return Explainer(model).explain(table.take(np.array([row - 1 - cells.first_row])))[0]
    raise InputError(f"There is no row {row}. The rows of {file} are numbered from 1 to {rows:,}.")
