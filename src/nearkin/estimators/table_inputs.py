"""The X and y of the table estimators, with scikit-learn's rules for arrays and its words for what is refused."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.progress import note
from nearkin.tables.raw import (
    ColumnLike,
    RawBatch,
    TableLike,
    as_records,
    as_series,
    concat_batches,
    from_memory,
    is_cell,
)
from nearkin.tables.spelling import array_name, name_key
from nearkin.tables.table import ColumnType


def _has_names(X: TableLike) -> bool:
    return isinstance(X, Mapping | pl.LazyFrame) or hasattr(X, "columns") or as_records(X) is not None


def _cells(X: TableLike) -> RawBatch:
    if sparse.issparse(X):
        raise InputError("Table models do not take sparse input. Use KNeighborsClassifier or KNeighborsRegressor.")
    if not _has_names(X) and hasattr(X, "__array__"):
        if getattr(getattr(X, "index", None), "inferred_type", None) == "string":
            raise InputError("X is a pandas Series. If it is a row, pass X.to_dict(); if a column, X.to_frame().")
        X = np.asarray(X)
        if X.ndim != 2 or not X.size or X.dtype.kind == "c":
            check_array(X, dtype=None, ensure_all_finite=False)  # which refuses each of those
    return concat_batches([from_memory(X)])  # which refuses a table with no rows


def _renamed(batch: RawBatch, names: list[str]) -> RawBatch:
    return dataclasses.replace(batch, frame=batch.frame.rename(dict(zip(batch.frame.columns, names, strict=True))))


def training_cells(X: TableLike) -> RawBatch:
    batch = _cells(X)
    if len(batch.frame) == 1:
        raise InputError("The table has only 1 sample, and nothing can be learned from one row. Add rows.")
    return batch


def _are_array_names(names: list[str]) -> bool:
    return names == [array_name(number) for number in range(len(names))]


def refuse_lost_names(X: TableLike, names: list[str]) -> None:
    """For rows that come from a tool, which may have dropped the names of columns that were in another order."""
    if not (_has_names(X) or _are_array_names(names)):
        raise InputError(
            "The model was fitted on named columns, but was called with an array, whose columns may be in another "
            "order. Pass a frame: with shap.KernelExplainer, add keep_index=True."
        )


def query_cells(estimator: BaseEstimator, X: TableLike, names: list[str]) -> RawBatch:
    """The cells of X. If it or the training table had no column names, they get the fitted `names` by position."""
    batch = _cells(X)
    fitted_on_array = _are_array_names(names)
    if fitted_on_array and all(name.isdigit() for name in batch.frame.columns):
        return _renamed(batch, [array_name(name) for name in batch.frame.columns])
    if _has_names(X):
        if not fitted_on_array or not set(names).isdisjoint(map(name_key, batch.frame.columns)):
            return batch
        note("The model was fitted without column names, so the columns are matched by position.")
    if batch.frame.width != len(names):
        raise InputError(
            f"X has {batch.frame.width} features, but {type(estimator).__name__} is expecting {len(names)} features "
            "as input. Columns without names are matched by position."
        )
    return _renamed(batch, names)


def refuse_mixed_dict(X: TableLike, needed: Sequence[ColumnType]) -> None:
    """For a dict that is one row by some of its values."""
    keys = {name_key(column.name) for column in needed}
    for name, value in X.items() if isinstance(X, Mapping) else ():
        if name_key(name) in keys and not is_cell(value):
            raise InputError(
                f"The dict has several cells for {name!r}, but a single one for another key. "
                "Give one cell for every key, or a list for every key."
            )


def outcomes(estimator: BaseEstimator, y: ColumnLike | None, n_rows: int) -> pl.Series:
    """y as a named series, with an entry for each row."""
    if y is None:
        raise InputError(f"This {type(estimator).__name__} requires y to be passed, but the target y is None.")
    column = np.asarray(y) if hasattr(y, "__array__") and not hasattr(y, "dtype") else y  # a frame, for instance
    shape = column.shape if hasattr(column, "shape") else np.array(column, dtype=object).shape
    require(shape and shape[1:] in ((), (1,)), "y", "one column of outcomes", y)
    if len(shape) == 2:
        if not hasattr(y, "columns"):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        column = np.asarray(column)[:, 0]
    series = as_series(column)
    if len(series) != n_rows:
        raise InputError(f"Found inconsistent numbers of samples: X has {n_rows} rows, y has {len(series)}.")
    if series.dtype.is_float() and series.is_infinite().any():
        raise InputError("Input y contains infinity. Correct those rows, or leave them blank.")
    return series.alias(series.name or "target")
