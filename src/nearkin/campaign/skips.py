"""Leaving out the rows that have some value, and asking about values that may mean the same."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl

from nearkin.campaign.marks import are_marks
from nearkin.campaign.mismatches import is_near_miss
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import at_command_line, option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray
from nearkin.tables.flags import ALSO_CODES, DIGIT_OF_WORD, PAIRS
from nearkin.tables.headings import plain_words
from nearkin.tables.id_columns import ValueSample
from nearkin.tables.ids import as_text
from nearkin.tables.spelling import safely_named, tidy, trim, value_keys

if TYPE_CHECKING:  # it loads Numba, which an orders log does not need
    from nearkin.voting.targets import Label

SkippedValues: TypeAlias = "Label | Iterable[Label | None] | None"

MAX_LISTED_VALUES = 8
ANYTHING = "*"  # at the end of a value to skip
TICKS = {"x", "✓", "✔"}
REMARK = r"\s*[.,;:(!*]|\s+[-\u2013]\s"  # after a value, as in "bounced (2025)" but not "North-East"
SEPARATOR = re.compile(r"""[,;|+&"\[\]{}]|\B'|'\B|(?<!\bn)/|\s(?:or|and)\s""", re.IGNORECASE)  # but not in "n/a"
OPT_OUT = re.compile(
    r"\b(?:opt(?:ed)? ?(?:out|in\b)|unsub|do ?not ?(?:e ?mail|mail|contact|call)|dnc\b|suppress|deceased|consent"
    r"|werbe ?(?:sperre|verbot)|abgemeldet|desabonn)"
)  # in `plain_words`


class Skip:
    """The rows whose cell in one column is one value, compared as categories and flags are."""

    def __init__(self, column: str, value: "Label | None", sample: ValueSample) -> None:
        self.columns = [column]
        self._value = "" if value is None else str(value)
        self._key = value_keys(trim(pl.Series([self._value]))).item()
        self._number = pl.Series([self._key]).cast(pl.Float64, strict=False).item()
        self._present = set(value_keys(sample.values))
        self._wanted = self._spellings()
        self._seen: set[str] = set()
        self._parts = value_keys(tidy(pl.Series(SEPARATOR.split(self._value)))).drop_nulls()
        self._matched_parts: set[str] = set()
        self._has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        text = as_text(safely_named(cells[self.columns[0]])).fill_null("")
        distinct = text.unique()
        keys = value_keys(trim(distinct))
        is_wanted = self._are_wanted(distinct, keys)
        self._has_matched |= is_wanted.any()
        self._matched_parts.update(distinct.filter(keys.is_in(self._parts.implode())))
        if len(self._seen) <= MAX_LISTED_VALUES:
            self._seen.update(distinct.head(MAX_LISTED_VALUES + 1))
        return text.is_in(distinct.filter(is_wanted).implode()).to_numpy()

    def _are_wanted(self, cells: pl.Series, keys: pl.Series) -> pl.Series:
        if not self._key:
            return tidy(cells).is_null()
        is_wanted = keys.is_in(self._wanted)
        if self._number is not None and not self._key.isdigit():  # long codes would be rounded
            is_wanted |= (keys.cast(pl.Float64, strict=False) == self._number).fill_null(False)
        return is_wanted

    def may_match(self, values: pl.Series) -> BoolArray:
        """Which tidy values may mean the same: for a yes or a no, all but its opposite; else itself with a remark."""
        if self._value == ANYTHING:  # some cells are stars, but any mark may have been meant
            return are_marks(self.columns[0], values).to_numpy()
        keys = value_keys(values)
        if (digit := self._answer()) is not None:
            return ~keys.is_in([word for word, other in DIGIT_OF_WORD.items() if other != digit]).to_numpy()
        if self._number is not None or not self._key or "@" in self._key:
            return np.zeros(len(values), bool)
        return keys.str.contains(f"^{pl.escape_regex(self._key)}(?:{REMARK})").to_numpy()

    def _answer(self) -> str | None:
        """1 if the value says yes here, and 0 if no. It says neither as a count, or as a code such as NO for Norway."""
        key, present = self._key, self._present
        if key in TICKS:
            return "1" if self._has_flags() or present <= TICKS | DIGIT_OF_WORD.keys() else None
        if key in ("0", "1"):
            is_answer = not any(re.fullmatch(r"-?[\d.,]+", value) for value in present - {"0", "1"})
        else:
            are_codes = len(present) > 2 and all(re.fullmatch("[a-z]{2}", value) for value in present)
            is_answer = len(self._wanted) > 1 and not are_codes
        return DIGIT_OF_WORD.get(key) if is_answer else None

    def _has_flags(self) -> bool:
        present = self._present
        has_answers = any(yes in present and no in present for yes, no in PAIRS.items() if yes not in ALSO_CODES)
        return has_answers or present <= DIGIT_OF_WORD.keys() or not present.isdisjoint(["yes", "no", "y"])

    def _spellings(self) -> list[str]:
        """The value, and the other words for it if it says yes or no. Among other values, N may be north."""
        digit = DIGIT_OF_WORD.get(self._key)
        is_word = len(self._key) > 1
        if digit is None or not (is_word or self._has_flags()):
            return [self._key]
        return [word for word, its_digit in DIGIT_OF_WORD.items() if its_digit == digit]

    def check_matched(self) -> None:
        if not self._has_matched:
            values = _listed(self._seen)
            absent = f"No row has {self._value!r} in column {self.columns[0]!r}"
            how = f"a {option('skip')} of its own" if at_command_line() else "as an item of a list"
            several = f"To skip several values, give each {how}."
            if self._matched_parts:
                raise InputError(f"{absent}, but some have {_listed(self._matched_parts)}. {several}")
            if ANYTHING in self._value[:-1]:
                raise InputError(f"{absent}. A {ANYTHING} stands for other text only at the end of a value. {several}")
            if self._key and is_near_miss(self._key, self._present):
                raise InputError(
                    f"{absent}, which looks like a slip: it has {values}. "
                    f"Give {option('skip')} the value as the column spells it, or leave that one out."
                )
            note(f"{absent}, so none was skipped. It has {values}.")


class Wildcard(Skip):
    """The rows whose cell starts with what stands before the `*` or, if nothing does, holds any mark."""

    def _are_wanted(self, cells: pl.Series, keys: pl.Series) -> pl.Series:
        if start := self._value.removesuffix(ANYTHING).lower():
            return tidy(cells).str.to_lowercase().str.starts_with(start).fill_null(False)
        return are_marks(self.columns[0], tidy(cells))


def skips_of(column: str, values: SkippedValues, sample: ValueSample) -> list[Skip]:
    """For one value or several. The `sample` is of the whole column, so that the order of its rows is immaterial."""
    listed = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [(Wildcard if _is_wildcard(value, sample) else Skip)(column, value, sample) for value in listed]


def _is_wildcard(value: object, sample: ValueSample) -> bool:
    """A value that the column has, such as 4*, means itself."""
    return isinstance(value, str) and value.endswith(ANYTHING) and value not in sample.values


def refuse_doubtful_values(skips: Sequence[Skip], sample: ValueSample) -> None:
    """Ask about the values of one column that may mean what its `skips` do, and that none of them matches."""
    [column], values = skips[0].columns, sample.values
    is_skipped = np.logical_or.reduce([skip.matches(pl.DataFrame({column: values})) for skip in skips])
    is_doubtful = np.logical_or.reduce([skip.may_match(values) for skip in skips])
    values = values.filter(is_doubtful & ~is_skipped).sort()
    if doubtful := values.filter(value_keys(values).is_first_distinct()).to_list():
        example = f", as in {option('skip', {column: doubtful[0]})}" if at_command_line() else ""
        raise InputError(
            f"Column {column!r} also has {_listed(doubtful)}. Should those customers be left out too? If so, add each "
            f"such value to {option('skip')}{example}, or correct the cells. To let the rest be listed, "
            f"add {option('keep', column)}."
        )


def note_opt_outs(samples: Mapping[str, ValueSample], skipped: Collection[str]) -> None:
    """Point out the columns that seem to say who must not be contacted, and that no skip uses."""
    for name, sample in samples.items():
        if name not in skipped and OPT_OUT.search(words := plain_words(name)):
            harmless = "1" if re.search(r"consent|opt(?:ed)? ?in", words) else "0"
            if any(DIGIT_OF_WORD.get(key) != harmless for key in value_keys(sample.values)):
                note(
                    f"Column {name!r} may say who must not be contacted, but nobody was left out by it. "
                    f"To do so, use {option('skip', {name: 'VALUE'})}."
                )


def _listed(values: Collection[str]) -> str:
    return ", ".join(map(repr, sorted(values)[:MAX_LISTED_VALUES])) + ", …" * (len(values) > MAX_LISTED_VALUES)
