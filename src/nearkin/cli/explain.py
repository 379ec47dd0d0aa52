"""`nearkin explain`: tracing a score to its rows."""

from pathlib import Path

import numpy as np

from nearkin.campaign.scoring import on_day_of
from nearkin.runtime.errors import InputError
from nearkin.storage.table_models import SavedTableModel
from nearkin.tables.io.files import stream_raw
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.explanation import Explanation
from nearkin.tabular.rescoring import with_inputs_restored


def explain_row(model_path: Path, file: Path, row: int, options: ReadOptions, as_of: str | None) -> Explanation:
    """`row` counts from 1."""
    model = on_day_of(SavedTableModel.read(model_path).model, TableSource(file, options), as_of)
    n_rows = 0
    batches = (with_inputs_restored(batch, model) for batch in stream_raw(file, options))
    for batch, table in read_batches_as(batches, model.required_columns, options):
        n_rows += len(batch.frame)
        if batch.first_row < row <= n_rows:
            one_row = table.take(np.array([row - 1 - batch.first_row]))
            return Explainer(model).explain(model.calendar.prepare(one_row))[0]
    raise InputError(f"There is no row {row}. The rows of {file} are numbered from 1 to {n_rows:,}.")
