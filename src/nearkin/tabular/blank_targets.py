"""What a blank target means: that the customer did not respond, or that the outcome is not known."""

from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import without_notes
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.table import Column, ColumnType
from nearkin.tabular.positive import MAX_LISTED_CLASSES, affirmative_class, says_no
from nearkin.voting.targets import Task

BlankTarget: TypeAlias = Literal["zero", "skip"]

# With fewer blank amounts than either, they are taken to be unknown.
MANY_BLANKS = 10
MANY_BLANKS_SHARE = 0.1


def settle_blanks(
    batch: RawBatch, name: str, options: ReadOptions, task: Task | None, meaning: BlankTarget | None
) -> RawBatch:
    """The batch with 0 or no in the target's blanks, if that is their `meaning`. Blanks that stay are left out later.

    Without a `meaning`, it asks for one if the blanks may be all that stands for the customers who did not respond.
    """
    if meaning is not None:
        require_one_of("blank_target", meaning, get_args(BlankTarget))
    if meaning == "skip":
        return batch
    cells = batch.column(name)
    is_numeric = task == "regression" or guess_kind(cells) == "number"
    with without_notes():  # they are made when the target is read
        column = ColumnParser(batch, options).read(ColumnType(name, "number" if is_numeric else "category"))
    if column.missing.all() or not column.missing.any():
        return batch
    known = np.flatnonzero(~column.missing)
    examples = known[np.unique(column.values[known], return_index=True)[1]]  # a row for each value
    no = _find_no(column.take(examples), task)
    if meaning is None:
        if no is None:
            _refuse_if_unclear(column, len(examples), are_amounts=is_numeric and task != "classification")
        return batch
    if no is not None and len(examples) == 1:
        raise InputError(f"With its blanks as no, the target {name!r} is no in every row. Add rows that responded.")
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = cells.cast(pl.String)
    if no is not None:
        filler = cells.slice(int(examples[no]), 1)
    else:
        filler = pl.Series([0 if is_numeric or cells.dtype != pl.String else "no"]).cast(cells.dtype)
    filled = pl.when(pl.Series(column.missing)).then(pl.lit(filler).first()).otherwise(cells)
    return replace(batch, frame=batch.frame.with_columns(filled.alias(name)))


def settle_blank_outcomes(y: pl.Series, task: Task | None, meaning: BlankTarget | None) -> pl.Series:
    """`settle_blanks` for an estimator's `y`."""
    return settle_blanks(RawBatch(y.to_frame()), y.name, ReadOptions(), task, meaning).frame.to_series()


def _find_no(distinct: Column, task: Task | None) -> int | None:
    """The position of the value that stands for no response, if one does."""
    if distinct.labels is None:
        values = distinct.values.tolist()
        if values == [-1, 1] and task != "regression":
            return 0
        return values.index(0) if 0 in values else None
    if len(distinct.values) > MAX_LISTED_CLASSES:
        return None
    labels = distinct.series().to_list()
    if len(labels) == 2 and (affirmative := affirmative_class(labels)) is not None:
        return 1 - affirmative
    return next((position for position, label in enumerate(labels) if says_no(label)), None)


def _refuse_if_unclear(column: Column, n_distinct: int, are_amounts: bool) -> None:
    name, n_blanks, n_rows = column.type.name, int(column.missing.sum()), len(column.missing)
    blanks = f"The target {name!r} is blank in {n_blanks:,} of {n_rows:,} rows"
    zero, skip = option("blank_target", "zero"), option("blank_target", "skip")
    if n_distinct == 1:
        raise InputError(
            f"{blanks}, and has a single class in the rest. If a blank means no, add {zero}. "
            "If it means unknown, add rows with another outcome."
        )
    if are_amounts and n_blanks >= max(MANY_BLANKS, MANY_BLANKS_SHARE * n_rows):
        raise InputError(
            f"{blanks}, and is never 0. If a blank means that the amount was 0, add {zero}. "
            f"If it means unknown, leave those rows out with {skip}."
        )
