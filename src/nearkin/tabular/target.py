"""Reading the column to predict: as classes or as numbers, and with which class as the positive one.

Rows without a target are left out, so each reader returns the target of the other rows, and their row numbers.
"""

from typing import get_args

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.conventions import NUMBERS
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import tidy
from nearkin.tables.table import Column, ColumnType
from nearkin.tabular.positive import find_class, positive_class
from nearkin.tabular.yes_no import merge_spellings, refuse_strays
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label, RegressionTarget, Target, Task

TASKS: tuple[Task, ...] = get_args(Task)
UNKNOWN_MARKS = ("?", "??", "???", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?")
MAX_NUMERIC_CLASSES = 10  # more distinct numbers than this are taken for amounts
MIN_SPREAD_OF_AMOUNTS = 3  # the largest of a few round amounts over the smallest; codes lie closer together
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
    batch: RawBatch,
    name: str,
    options: ReadOptions,
    task: Task | None,
    positive: Label | None,
    has_task_option: bool = True,
) -> tuple[Target, IntArray]:
    """A column of a raw table, in which "Yes" and "yes" are one class. Without a `task`, its cells decide."""
    if task is not None:
        require_one_of("task", task, TASKS)
    cells = batch.column(name)
    is_numeric = task == "regression" or guess_kind(cells) == "number"
    column = ColumnParser(batch, options).read(ColumnType(name, "number" if is_numeric else "category"))
    rows = np.flatnonzero(~_is_unknown(column))
    column = merge_spellings(column.take(rows))
    n_distinct = pl.Series(column.values).n_unique()
    _check_varies(column, n_distinct, n_blanks=len(cells) - len(rows))

    may_be_amounts = is_numeric and name not in batch.categorical
    if task is None and positive is None and may_be_amounts:
        are_amounts = n_distinct > MAX_NUMERIC_CLASSES or look_like_amounts(np.unique(column.values))
        task = "regression" if are_amounts else None
    if task == "regression":
        return with_positive(RegressionTarget(name, column.values), positive), rows

    if n_distinct > max(MAX_UNQUESTIONED_CLASSES, len(rows) / 2):
        raise InputError(
            f"The target {name!r} has {n_distinct:,} classes in {len(rows):,} rows. Is it an ID? Choose another."
        )
    if task is None:
        refuse_strays(column, batch, rows, has_task_option)
    labels = cells.gather(rows) if cells.dtype == pl.Boolean else column.series()  # Booleans stay Booleans
    target = _sorted_classes(column, labels)
    if positive is not None and n_distinct > 2:
        return _against_the_rest(target, positive), rows
    return _classes_with_positive(target, positive), rows


def _is_unknown(column: Column) -> BoolArray:
    """The rows whose outcome is blank, or is a mark such as "?" beside two or more real classes."""
    if column.labels is None:
        return column.missing
    marks = column.labels.is_in(UNKNOWN_MARKS).arg_true()
    return column.missing | (np.isin(column.values, marks) & (len(column.labels) - len(marks) >= 2))


def look_like_amounts(numbers: FloatArray) -> bool:
    """Whether a few distinct numbers, in ascending order, are amounts rather than codes or ratings.

    >>> [look_like_amounts(np.array(own)) for own in ([0, 10, 25, 50], [5, 10, 25], [0, 1, 2, 9], [10, 20, 30], [0, 5])]
    [True, True, False, False, False]
    """
    gaps = np.diff(numbers)
    if len(numbers) < 3 or np.median(gaps) <= 1 or (gaps == 1).mean() >= 0.5:
        return False
    if 0 in numbers or (numbers % 0.5).any():  # nothing was spent, or there are cents
        return True
    are_round = not (numbers % 5).any()
    return bool(are_round and np.ptp(gaps) > 0 and numbers[-1] >= MIN_SPREAD_OF_AMOUNTS * numbers[0] > 0)


def class_amounts(target: ClassTarget) -> FloatArray | None:
    """The amount that each class stands for, if the labels are amounts."""
    amounts = NUMBERS.read(tidy(pl.Series(map(str, target.classes.tolist())))).by_either()
    is_amount = not amounts.has_nulls() and look_like_amounts(np.unique(amounts))
    return amounts.to_numpy() if is_amount else None


def _against_the_rest(target: ClassTarget, positive: Label) -> BinaryTarget:
    """Two classes of many: the positive one, such as "gold", and "not gold"."""
    position = find_class(target, positive)
    label = str(target.classes.tolist()[position])
    classes = sorted([label, f"not {label}"])
    new_position = classes.index(label)
    values = np.where(target.values == position, new_position, 1 - new_position).astype(np.int64)
    return BinaryTarget(target.name, values, np.array(classes, dtype=object), new_position)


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
    """The target with this positive class, if it has two. Of more, the class must exist."""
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
        find_class(target, positive)
    return target
