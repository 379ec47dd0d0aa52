"""Reading the column to predict: as classes or as numbers, and with which class as the positive one.

Rows without a target are left out, so each reader returns the target of the other rows, and their row numbers.
"""

from typing import get_args

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.types import IntArray
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.table import Column, ColumnType
from nearkin.tabular.positive import positive_class
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label, RegressionTarget, Target, Task

TASKS: tuple[Task, ...] = get_args(Task)
MAX_NUMERIC_CLASSES = 10  # more distinct numbers than this are taken for amounts
MAX_UNQUESTIONED_CLASSES = 100  # more are refused if they average under two rows each


def number_target(values: pl.Series) -> tuple[RegressionTarget, IntArray]:
    """A regressor's `y`."""
    column = ColumnParser(RawBatch(values.to_frame()), ReadOptions()).read(ColumnType(values.name, "number"))
    rows = np.flatnonzero(~column.missing)
    return RegressionTarget(values.name, column.values[rows]), rows


def class_target(labels: pl.Series, positive: Label | None = None) -> tuple[ClassTarget, IntArray]:
    """A classifier's `y`. The classes are exactly as labelled: "Yes" and "yes" are two."""
    if labels.dtype in (pl.Categorical, pl.Enum):
        labels = labels.cast(pl.String)
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
    rows = labels.is_not_null().arg_true().to_numpy().astype(np.int64)
    labels = labels.gather(rows)
    if labels.dtype.is_float() and (labels % 1 != 0).any() and labels.n_unique() > MAX_NUMERIC_CLASSES:
        raise InputError("Unknown label type: continuous. Use TableRegressor, or turn y into classes.")
    class_numbers = labels.rank("dense").to_numpy().astype(np.int64) - 1
    classes = labels.unique().sort().to_numpy()
    return _classes_with_positive(ClassTarget(labels.name, class_numbers, classes), positive), rows


def read_target(
    batch: RawBatch, name: str, options: ReadOptions, task: Task | None, positive: Label | None
) -> tuple[Target, IntArray]:
    """A column of a raw table, in which "Yes" and "yes" are one class. Without a `task`, its cells decide."""
    if task is not None:
        require_one_of("task", task, TASKS)
    cells = batch.column(name)
    is_numeric = task == "regression" or guess_kind(cells) == "number"
    column = ColumnParser(batch, options).read(ColumnType(name, "number" if is_numeric else "category"))
    rows = np.flatnonzero(~column.missing)
    column = column.take(rows)
    n_distinct = pl.Series(column.values).n_unique()
    _check_varies(column, n_distinct, n_blanks=len(cells) - len(rows))

    may_be_amounts = is_numeric and name not in batch.categorical
    if task is None and positive is None and may_be_amounts and n_distinct > MAX_NUMERIC_CLASSES:
        task = "regression"
    if task == "regression":
        return with_positive(RegressionTarget(name, column.values), positive), rows

    if n_distinct > max(MAX_UNQUESTIONED_CLASSES, len(rows) / 2):
        raise InputError(
            f"The target {name!r} has {n_distinct:,} classes in {len(rows):,} rows. Is it an ID? Choose another."
        )
    labels = cells.gather(rows) if cells.dtype == pl.Boolean else column.series()  # Booleans stay Booleans
    return _classes_with_positive(_sorted_classes(column, labels), positive), rows


def _check_varies(column: Column, n_distinct: int, n_blanks: int) -> None:
    """Refuse a target from which nothing can be learned. `column` is without its blanks."""
    name = column.type.name
    if n_distinct == 0:
        raise InputError(f"The target {name!r} is empty in every row. Choose another {option('target')}.")
    if n_distinct == 1:
        remedy = f"If its {n_blanks:,} blanks mean no, fill them in." if n_blanks else "Add rows with another outcome."
        raise InputError(f"The target {name!r} has a single class, {column.series()[0]!r}. {remedy}")


def _sorted_classes(column: Column, labels: pl.Series) -> ClassTarget:
    """A class for each distinct value of the column, in the order of their labels. `labels` has one for each row."""
    _, first_rows, value_of_row = np.unique(column.values, return_index=True, return_inverse=True)
    label_of_value = labels.gather(first_rows).to_numpy()
    value_of_class = label_of_value.argsort()
    class_of_value = value_of_class.argsort()
    return ClassTarget(column.type.name, class_of_value[value_of_row], label_of_value[value_of_class])


def with_positive(target: Target, positive: Label | None) -> Target:
    """The target with this positive class, which only one of two classes can have."""
    if target.task == "classification":
        return _classes_with_positive(target, positive)
    if positive is not None:
        raise InputError(f"A positive class has no meaning in regression. Leave out {option('positive')}.")
    return target


def _classes_with_positive(target: ClassTarget, positive: Label | None) -> ClassTarget:
    """A `BinaryTarget` if there are two classes, and otherwise the same target."""
    n_classes = len(target.classes)
    if n_classes == 2:
        return BinaryTarget(target.name, target.values, target.classes, positive_class(target, positive))
    if positive is not None:
        raise InputError(f"A positive class needs a target with two classes, but {target.name!r} has {n_classes}.")
    return target
