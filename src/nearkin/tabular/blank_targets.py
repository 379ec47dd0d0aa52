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
from nearkin.tabular.yes_no import answer_words
from nearkin.voting.targets import Task

BlankTarget: TypeAlias = Literal["zero", "skip"]

# With fewer blanks than either, they are taken to be unknown.
MANY_BLANKS = 10
MANY_BLANKS_SHARE = 0.1


def settle_blanks(
    batch: RawBatch,
    name: str,
    options: ReadOptions,
    task: Task | None,
    meaning: BlankTarget | None,
    *,
    to_train: bool = False,
) -> RawBatch:
    """The batch with 0 or no in the target's blanks, if that is their `meaning`. Blanks that stay are left out later.

    Without a `meaning`, it asks for one if the blanks may stand for many of the customers who did not respond.
    Beside a class that says no, it asks only of rows `to_train` on.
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
        elif to_train and _is_yes_or_no(column.take(examples)):
            _refuse_many_blanks(column, "", "no")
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
    return settle_blanks(RawBatch(y.to_frame()), y.name, ReadOptions(), task, meaning, to_train=True).frame.to_series()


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


def _is_yes_or_no(distinct: Column) -> bool:
    """For values of which one says no."""
    return len(distinct.values) == 2 or (distinct.keys is not None and bool(answer_words(distinct.keys.to_list())))


def _refuse_if_unclear(column: Column, n_distinct: int, are_amounts: bool) -> None:
    if n_distinct == 1:
        raise InputError(
            f"{_blanks_in_words(column)}, and has a single class in the rest. If a blank means no, add "
            f"{option('blank_target', 'zero')}. If it means unknown, add rows with another outcome."
        )
    if are_amounts:
        _refuse_many_blanks(column, ", and is never 0", "that the amount was 0")


def _refuse_many_blanks(column: Column, evidence: str, no_response: str) -> None:
    if column.missing.sum() >= max(MANY_BLANKS, MANY_BLANKS_SHARE * len(column.missing)):
        raise InputError(
            f"{_blanks_in_words(column)}{evidence}. If a blank means {no_response}, add "
            f"{option('blank_target', 'zero')}. If it means unknown, leave those rows out with "
            f"{option('blank_target', 'skip')}."
        )


def _blanks_in_words(column: Column) -> str:
    return f"The target {column.type.name!r} is blank in {column.missing.sum():,} of {len(column.missing):,} rows"
