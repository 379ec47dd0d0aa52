"""The column to predict: classes or numbers, and which class is the positive one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import tidy, value_keys
from nearkin.tables.table import ColumnType

TASKS = ("classification", "regression")
MOST_NUMERIC_CLASSES = 10


@dataclass(frozen=True)
class Target:
    name: str
    values: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None = None  # sorted
    positive: int | None = None  # where there are two classes

    @property
    def task(self) -> str:
        return TASKS[self.classes is None]

    @property
    def headline(self) -> str:
        """The score that k is judged by."""
        return "r2" if self.classes is None else "accuracy" if self.positive is None else "roc_auc"

    def take(self, rows: np.ndarray) -> "Target":
        return Target(self.name, self.values[rows], self.classes, self.positive)

    def labels(self) -> np.ndarray:
        return self.values if self.classes is None else self.classes[self.values]

    @property
    def positive_label(self) -> Any:
        return None if self.classes is None or self.positive is None else self.classes.tolist()[self.positive]


def class_target(labels: pl.Series, positive: Any = None) -> tuple[Target, np.ndarray]:
    """Classes exactly as labelled, for the rows that have a label, and the numbers of those rows."""
    labels = labels.cast(pl.String) if labels.dtype in (pl.Categorical, pl.Enum) else labels
    rows = (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_not_null().arg_true().to_numpy()
    labels = labels.gather(rows)
    if labels.dtype.is_float() and (labels % 1 != 0).any() and labels.n_unique() > MOST_NUMERIC_CLASSES:
        raise InputError("Unknown label type: continuous. Use TableRegressor, or turn y into classes.")
    codes = labels.rank("dense").to_numpy().astype(np.int64) - 1
    return with_positive(Target(labels.name, codes, labels.unique().sort().to_numpy()), positive), rows.astype(np.int64)


def with_positive(target: Target, positive: Any) -> Target:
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
    return Target(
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
        return Target(name, column.values), rows
    if distinct > max(100, len(rows) / 2):
        raise InputError(
            f"The target {name!r} has {distinct:,} classes in {len(rows):,} rows. Is it an ID? Choose another."
        )
    is_boolean = cells.frame[name].dtype == pl.Boolean
    labels = (cells.frame[name].gather(rows) if is_boolean else column.series()).unique(maintain_order=True)
    _, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    classes = labels.to_numpy()[firsts.argsort().argsort()]
    order = classes.argsort()
    return with_positive(Target(name, order.argsort()[codes], classes[order]), positive), rows
