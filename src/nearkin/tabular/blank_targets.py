"""What a blank target means: that the customer did not respond, or that the outcome is not known."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import without_notes
from nearkin.runtime.types import BoolArray
from nearkin.tables.ids import as_text
from nearkin.tables.infer import guess_kind
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import tidy, value_keys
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
    treatment: str | None = None,
) -> RawBatch:
    """The batch with 0 or no in the target's blanks, if that is their `meaning`. Blanks that stay are left out later.

    Without a `meaning`, it asks for one if the blanks may stand for many of the customers who did not respond.
    That may be so in just one group of the `treatment` column, such as the controls.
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
        is_yes_or_no = no is not None and _is_yes_or_no(column.take(examples))
        if no is None and len(examples) == 1:
            raise InputError(
                f"{_blanks_in_words(name, column.missing)}, and has a single class in the rest. If a blank means no, "
                f"add {option('blank_target', 'zero')}. If it means unknown, add rows with another outcome."
            )
        if is_yes_or_no or (is_numeric and task != "classification"):
            no_response = "no" if is_yes_or_no else "that the amount was 0"
            _refuse_many_blanks(name, column.missing, ", and is never 0" if no is None else "", no_response)
            if treatment is not None:
                for label, rows in _groups(batch.column(treatment)):
                    _refuse_many_blanks(name, column.missing[rows], f" where {treatment!r} is {label}", no_response)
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


def _is_yes_or_no(distinct: Column) -> bool:
    """For values of which one says no."""
    return len(distinct.values) == 2 or (distinct.keys is not None and bool(answer_words(distinct.keys.to_list())))


def _groups(cells: pl.Series) -> Iterator[tuple[str, list[int]]]:
    """Each value as a message would show it, and its rows."""
    text = tidy(as_text(cells))
    rows = pl.DataFrame({"key": value_keys(text), "text": text}).with_row_index()
    for _, label, positions in rows.group_by("key", maintain_order=True).agg(pl.first("text"), "index").iter_rows():
        yield "blank" if label is None else repr(label), positions


def _refuse_many_blanks(name: str, is_blank: BoolArray, detail: str, no_response: str) -> None:
    if is_blank.sum() >= max(MANY_BLANKS, MANY_BLANKS_SHARE * len(is_blank)):
        raise InputError(
            f"{_blanks_in_words(name, is_blank)}{detail}. If a blank means {no_response}, add "
            f"{option('blank_target', 'zero')}. If it means unknown, leave those rows out with "
            f"{option('blank_target', 'skip')}."
        )


def _blanks_in_words(name: str, is_blank: BoolArray) -> str:
    return f"The target {name!r} is blank in {is_blank.sum():,} of {len(is_blank):,} rows"
