"""Reading which rows were contacted, and which were kept back as controls."""

import re
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.categories import match_keys
from nearkin.tables.flags import DIGIT_OF_WORD, are_flags
from nearkin.tables.headings import plain_words
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import tidy, value_keys
from nearkin.tables.table import Column, ColumnType
from nearkin.voting.targets import Label

CONTROL_WORDS = ("control", "controls", "control group", "holdout", "hold out", "held out")
CONTROLS = "controls?|ctrl|hold ?out|held ?(?:out|back)|untreated"
NAME_OF_CONTROLS = re.compile(rf"(?:is |in |was )?(?:{CONTROLS})(?: group| grp| flag| ind)?")
MENTIONS_CONTROLS = re.compile(rf"\b(?:{CONTROLS}|not?|non|suppressed|excluded)\b")
MAX_VALUES_LISTED = 8


class Treatment(NamedTuple):
    """Who was contacted."""

    name: str  # of the column that says so
    control: str  # its value for those who were not
    treated: BoolArray

    def take(self, rows: IntArray) -> Self:
        return self._replace(treated=self.treated[rows])


def read_treatment(
    batch: RawBatch, name: str, options: ReadOptions, rows: IntArray, control: Label | None
) -> Treatment:
    """For these rows. Every value but the `control` counts as treated, and an empty `control` means the blanks."""
    column = ColumnParser(batch, options).read(ColumnType(name, "category")).take(rows)
    in_use = np.unique(column.values[~column.missing])
    labels = column.distinct_labels.gather(in_use).to_list()
    if control == "":
        is_control = column.missing
    elif column.missing.any():
        remedy = f"Fill it in, or give {option('control', '')} if the blanks are the controls."
        raise batch.cell_error(name, int(rows[column.missing.argmax()]), f"is blank, so its group is unknown. {remedy}")
    else:
        is_control = _control_rows(column, column.distinct_keys.gather(in_use), control)
    listed = ", ".join(map(repr, labels[:MAX_VALUES_LISTED])) + ", ..." * (len(labels) > MAX_VALUES_LISTED)
    if not is_control.any():
        problem = "does not say which rows are the controls" if control is None else f"has no value {control!r}"
        raise InputError(f"Column {name!r} {problem}. Give {option('control')} one of its values: {listed}.")
    if is_control.all():
        raise InputError(f"Every row of column {name!r} is a control. Uplift needs rows that were contacted too.")
    if len(np.unique(column.values[~is_control])) > 1:
        note(f"Column {name!r} has several treatments ({listed}). All but the control count as one.")
    return Treatment(name, column.take(np.flatnonzero(is_control)[:1]).series()[0] or "", ~is_control)


def _control_rows(column: Column, keys: pl.Series, control: Label | None) -> BoolArray:
    """The rows that have the value named, or else the one that plainly means it. `keys` are those in use."""
    all_keys = column.distinct_keys
    if control is None and not are_flags(keys.to_list()):
        return np.isin(column.values, all_keys.is_in(CONTROL_WORDS).arg_true())
    if control is None:
        words = plain_words(column.type.name)
        if NAME_OF_CONTROLS.fullmatch(words):  # as in the `control` column of a contact list
            control = "yes"
        elif MENTIONS_CONTROLS.search(words):  # "test or control" does not say which is yes
            return np.zeros(len(column.values), bool)
        else:
            control = "no"
    key = value_keys(tidy(pl.Series([str(control)])))
    if are_flags(keys.to_list()) and key[0] in DIGIT_OF_WORD:
        digits = all_keys.replace_strict(DIGIT_OF_WORD, default=None)
        return np.isin(column.values, (digits == DIGIT_OF_WORD[key[0]]).arg_true())
    return np.isin(column.values, match_keys(key, all_keys).drop_nulls())
