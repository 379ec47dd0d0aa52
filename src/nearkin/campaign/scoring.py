"""Scoring a file of prospects, a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray
from nearkin.tables.io.output import with_results
from nearkin.tables.io.parquet import RowGroup
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.table import Table
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.model import TableModel
from nearkin.tabular.vote import Prediction

MAX_ROWS_EXPLAINED = 4096  # at a time, since each has an effect for every column and class


def score_batches(
    model: TableModel, batches: Iterable[RawBatch], read_options: ReadOptions, reasons: bool = False
) -> Iterator[pl.DataFrame]:
    """Yield each batch with its cells as they were, and the results after them.

    Those are `prediction`, `probability` for a classifier, that and `size` for an amount that is often 0,
    `out_of_range`, and `reasons` if they are asked for.
    """
    explainer = Explainer(model) if reasons else None
    for batch, table in read_batches_as(batches, model.required_columns, read_options):
        results = pl.concat(_results(model, *part, explainer) for part in model.predict_in_parts(table, None))
        yield with_results(batch, results.get_columns())


def score_row_group(
    model: TableModel, read_options: ReadOptions, reasons: bool, row_group: RowGroup
) -> list[pl.DataFrame]:
    """`score_batches` for one row group of a Parquet file, as a job for a Dask worker."""
    return list(score_batches(model, row_group.batches(), read_options, reasons))


def _results(model: TableModel, table: Table, prediction: Prediction, explainer: Explainer | None) -> pl.DataFrame:
    labels = model.labels(prediction)
    results = [pl.Series("prediction", labels.tolist() if labels.dtype.kind == "O" else labels)]
    if model.target.task == "classification":
        reported = prediction.values[np.arange(table.n_rows), model.reported_columns(prediction.values)]
        results.append(pl.Series("probability", reported))
    if prediction.size is not None:
        results += [pl.Series("probability", prediction.chance), pl.Series("size", prediction.size)]
    results.append(model.out_of_range(table, prediction))
    if explainer is not None:
        results.append(_reasons(explainer, table, prediction.values))
    return pl.DataFrame(results)


def _reasons(explainer: Explainer, table: Table, predicted: FloatArray) -> pl.Series:
    chunks = slices(table.n_rows, MAX_ROWS_EXPLAINED)
    return pl.concat(explainer.reasons(table.span(rows), predicted[rows]) for rows in chunks)
