"""`nearkin train` and `explain`: making a model file, and tracing a score to its rows."""

from pathlib import Path

import numpy as np

from nearkin.campaign.scoring import load_estimator, on_day_of
from nearkin.cli.console import print_note, showing_progress
from nearkin.estimators.state import get_table_model
from nearkin.estimators.table_kinds import fit_estimator
from nearkin.report.model_description import describe_model
from nearkin.runtime.errors import InputError
from nearkin.runtime.files import is_private
from nearkin.runtime.progress import start_task
from nearkin.storage.save_load import save
from nearkin.tables.io.files import stream_raw
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import Dataset, left_out_findings
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.explanation import Explanation
from nearkin.tabular.fit import TableOptions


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


def explain_row(model_path: Path, file: Path, row: int, options: ReadOptions, as_of: str | None = None) -> Explanation:
    """`row` counts from 1."""
    model = on_day_of(get_table_model(load_estimator(model_path)), TableSource(file, options), as_of)
    n_rows = 0
    for batch, table in read_batches_as(stream_raw(file, options), model.required_columns, options):
        n_rows += len(batch.frame)
        if batch.first_row < row <= n_rows:
            return Explainer(model).explain(model.calendar.prepare(table.take(np.array([row - 1 - batch.first_row]))))[
                0
            ]
    raise InputError(f"There is no row {row}. The rows of {file} are numbered from 1 to {n_rows:,}.")
