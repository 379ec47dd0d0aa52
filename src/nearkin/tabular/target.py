"""The column to predict: classes or numbers, and which class is the positive one."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import tidy, value_keys
from nearkin.tables.table import ColumnType
from nearkin.voting.targets import BinaryTarget, ClassTarget, RegressionTarget, Target

TASKS = ("classification", "regression")
MOST_NUMERIC_CLASSES = 10


def number_target(values: pl.Series) -> tuple[Target, np.ndarray]:
    """Numbers, for the rows that have one, and the numbers of those rows."""
    column = ColumnParser(RawBatch(values.to_frame()), ReadOptions()).read(ColumnType(values.name, "number"))
    rows = np.flatnonzero(~column.missing)
    return RegressionTarget(values.name, column.values[rows]), rows


def class_target(labels: pl.Series, positive: Any = None) -> tuple[Target, np.ndarray]:
    """Classes exactly as labelled, for the rows that have a label, and the numbers of those rows."""
    labels = labels.cast(pl.String) if labels.dtype in (pl.Categorical, pl.Enum) else labels
    rows = (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_not_null().arg_true().to_numpy()
    labels = labels.gather(rows)
    if labels.dtype.is_float() and (labels % 1 != 0).any() and labels.n_unique() > MOST_NUMERIC_CLASSES:
        raise InputError("Unknown label type: continuous. Use TableRegressor, or turn y into classes.")
    codes = labels.rank("dense").to_numpy().astype(np.int64) - 1
    return with_positive(ClassTarget(labels.name, codes, labels.unique().sort().to_numpy()), positive), rows.astype(
        np.int64
    )


def with_positive(target: ClassTarget, positive: Any) -> Target:
    """The class named, else yes, true or 1 in any letter case, else the rarer one."""
    classes: Any = target.classes
    if len(classes) != 2:
        if positive is not None:
            raise InputError(
                f"A positive class needs a target with two classes, but {target.name!r} has {len(classes)}."
            )
        return target
    *keys, wanted = value_keys(tidy(pl.Series([*map(str, classes), str(positive)]))).replace("1", "yes").to_list()
    if positive is not None and wanted not in keys:
        raise InputError(
            f"{positive!r} is not a class of {target.name!r}. Its classes are {classes[0]} and {classes[1]}."
        )
    wanted = "yes" if positive is None else wanted
    counts = np.bincount(target.values, minlength=2)
    return BinaryTarget(
        target.name, target.values, classes, keys.index(wanted) if wanted in keys else int(counts[1] <= counts[0])
    )


def read_target(
    cells: RawBatch, name: str, reading: ReadOptions, task: str | None, positive: Any
) -> tuple[Target, np.ndarray]:
    """The target of the rows that have one, and the numbers of those rows."""
    if task is not None:
        require_one_of("task", task, TASKS)
    typist = ColumnParser(cells, reading)
    numeric = task == "regression" or guess_kind(cells.frame[name]) == "number"
    column = typist.read(ColumnType(name, "number" if numeric else "category"))
    rows = np.flatnonzero(~column.missing)
    if not len(rows):
        raise InputError(f"The target {name!r} is empty in every row. Choose another with --target.")
    column = column.take(rows)
    distinct = pl.Series(column.values).n_unique()
    if distinct < 2:
        blanks = len(cells.frame) - len(rows)
        remedy = f"If its {blanks:,} blanks mean no, fill them in." if blanks else "Add rows with another outcome."
        raise InputError(f"The target {name!r} has a single class, {column.series()[0]!r}. {remedy}")
    if task == "regression" or (numeric and task is None and positive is None and distinct > MOST_NUMERIC_CLASSES):
        if positive is not None:
            raise InputError("A positive class has no meaning in regression. Leave out --positive.")
        return RegressionTarget(name, column.values), rows
    if distinct > max(100, len(rows) / 2):
        raise InputError(
            f"The target {name!r} has {distinct:,} classes in {len(rows):,} rows. Is it an ID? Choose another."
        )
    is_boolean = cells.frame[name].dtype == pl.Boolean
    labels = (cells.frame[name].gather(rows) if is_boolean else column.series()).unique(maintain_order=True)
    _, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    classes = labels.to_numpy()[firsts.argsort().argsort()]
    order = classes.argsort()
    return with_positive(ClassTarget(name, order.argsort()[codes], classes[order]), positive), rows
