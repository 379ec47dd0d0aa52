"""Who must stay off a list: the customers in exclusion files, and those with a value to skip."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias, cast

import numpy as np
import polars as pl

from nearkin.campaign.identity import PLAIN_ID, Identity, holds_emails, is_customer_id_heading
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, without_notes
from nearkin.runtime.types import BoolArray, FilePath
from nearkin.tables.flags import ALSO_CODES, DIGIT_OF_WORD, PAIRS
from nearkin.tables.headings import plain_words
from nearkin.tables.ids import ROUNDED_ID, as_text, id_keys
from nearkin.tables.io.files import read_raw
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import ColumnLike, NoRowsError, RawBatch, ReadOptions, TableLike, as_series, is_unusable
from nearkin.tables.spelling import default_name, name_key, safely_named, tidy, trim, value_keys
from nearkin.voting.targets import Label

Excluded: TypeAlias = FilePath | TableLike | ColumnLike  # a file or table of customers, or just their IDs
SkippedValues: TypeAlias = Label | Iterable[Label | None] | None

MAX_LISTED_VALUES = 8
MAX_SHAPES_COMPARED = 2000


class KeySet:
    """Texts to look up quickly, held as their hashes."""

    def __init__(self, keys: Iterable[pl.Series]) -> None:
        hashes = [part.drop_nulls().hash().to_numpy() for part in keys]
        self._hashes = np.sort(np.concatenate([np.empty(0, np.uint64), *hashes]))

    def __len__(self) -> int:
        return len(self._hashes)

    def holds(self, keys: pl.Series) -> BoolArray:
        if not len(self):
            return np.zeros(len(keys), bool)
        hashes = keys.hash().to_numpy()
        return self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes


class Exclusion:
    """One file or table of customers to leave out, and the columns of the prospects that it is matched with."""

    def __init__(self, excluded: Excluded, source: TableSource, identity: Identity) -> None:
        self.name = str(excluded) if isinstance(excluded, str | os.PathLike) else "the excluded table"
        columns = _read_columns(excluded, source.options.encoding)
        pairs = _pair_columns(columns, source, identity)
        if not pairs:
            wanted = " or ".join(map(repr, identity.id_columns[:1] + identity.email_columns[:1]))
            remedy = f"Give it a column {wanted}" if wanted else "The table to score has no ID either. Give both one"
            raise InputError(
                f"{self.name} has no ID column that matches the table to score, so nobody could be excluded. "
                f"Its columns are: {', '.join(columns)}. {remedy}."
            )
        keys = {name: id_keys(columns[name]).drop_nulls() for name, _ in pairs}
        self._is_guess = len(columns) == 1 and all(name_key(own) != name_key(other) for own, other in pairs)
        if len(columns) == 1:
            [(heading, own_keys)] = keys.items()
            self._is_guess &= not (own_keys.is_empty() or is_customer_id_heading(heading) or holds_emails(own_keys))
            if heading != default_name(0):  # there may be no heading, and then it is the first ID
                keys[heading] = pl.concat([own_keys, id_keys(pl.Series([heading]))])
        for name, own_keys in keys.items():
            if len(rounded := own_keys.filter(own_keys.str.contains(ROUNDED_ID))):
                raise InputError(
                    f"Column {name!r} of {self.name} has IDs that a spreadsheet has rounded, such as {rounded[0]}, "
                    "which match nobody. Export it again, with the IDs as text."
                )
        self._keys = {other: KeySet(keys[own] for own, to in pairs if to == other) for _, other in pairs}
        self.columns = list(self._keys)
        shapes = {shape for name in self.columns for shape in _shapes(id_keys(source.head.frame[name]))}
        self._is_guess &= all(shapes.isdisjoint(_shapes(own_keys)) for own_keys in keys.values())
        self._has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        found = np.logical_or.reduce([keys.holds(id_keys(cells[name])) for name, keys in self._keys.items()])
        self._has_matched |= bool(found.any())
        return found

    def check_matched(self) -> None:
        """After all the rows: tell if it matched nobody, and refuse it if that is because it holds no IDs."""
        if self._has_matched:
            return
        columns = " or ".join(map(repr, self.columns))
        if self._is_guess:
            raise InputError(
                f"{self.name} has no ID column that matches the table to score: its values are unlike those of "
                f"{columns}. Give it such a column, under that heading."
            )
        note(f"Nobody was excluded by {self.name}: it matches no row by {columns}.")


class Skip:
    """The rows whose cell in one column is one value, compared as categories and flags are."""

    def __init__(self, column: str, value: Label | None) -> None:
        self.columns = [column]
        self._value = "" if value is None else str(value)
        self._key = value_keys(trim(pl.Series([self._value]))).item()
        self._number = pl.Series([self._key]).cast(pl.Float64, strict=False).item()
        self._seen: set[str] = set()
        self._has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        text = as_text(safely_named(cells[self.columns[0]])).fill_null("")
        distinct = text.unique()
        keys = value_keys(trim(distinct))
        if self._key:
            is_wanted = keys.is_in(self._spellings(set(keys.filter(tidy(distinct).is_not_null()))))
            if self._number is not None and not self._key.isdigit():  # long codes would be rounded
                is_wanted |= (keys.cast(pl.Float64, strict=False) == self._number).fill_null(False)
        else:
            is_wanted = tidy(distinct).is_null()
        self._has_matched |= is_wanted.any()
        if len(self._seen) <= MAX_LISTED_VALUES:
            self._seen.update(distinct.head(MAX_LISTED_VALUES + 1))
        return text.is_in(distinct.filter(is_wanted).implode()).to_numpy()

    def _spellings(self, present: set[str]) -> list[str]:
        """The value, and the other words for it if it says yes or no. Among other values, N may be north."""
        digit = DIGIT_OF_WORD.get(self._key)
        is_word = len(self._key) > 1
        has_answers = any(yes in present and no in present for yes, no in PAIRS.items() if yes not in ALSO_CODES)
        is_flag = has_answers or present <= DIGIT_OF_WORD.keys() or not present.isdisjoint(["yes", "no", "y"])
        if digit is None or not (is_word or is_flag):
            return [self._key]
        return [word for word, its_digit in DIGIT_OF_WORD.items() if its_digit == digit]

    def check_matched(self) -> None:
        if not self._has_matched:
            values = ", ".join(map(repr, sorted(self._seen)[:MAX_LISTED_VALUES]))
            more = ", …" if len(self._seen) > MAX_LISTED_VALUES else ""
            note(
                f"No row has {self._value!r} in column {self.columns[0]!r}, so none was skipped. It has {values}{more}."
            )


class Removals:
    """Tells which rows are of a customer who is excluded or skipped, in that row or in any other."""

    def __init__(
        self, exclude: Iterable[Excluded], skip: Mapping[str, SkippedValues], source: TableSource, identity: Identity
    ) -> None:
        self._identity = identity
        self._rules: dict[str, list[Exclusion] | list[Skip]] = {
            "excluded": [Exclusion(excluded, source, identity) for excluded in exclude],
            "skipped": [
                Skip(source.find_column(column), value)
                for column, values in skip.items()
                for value in (values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
            ],
        }
        self._rules = {reason: rules for reason, rules in self._rules.items() if rules}
        self.counts = dict.fromkeys(self._rules, 0)  # of the rows removed so far, by reason
        self._customers = self._find_customers(source)

    def _find_customers(self, source: TableSource) -> dict[str, KeySet]:
        """A pass of its own, since a customer's opt-out may come long after the row that would be listed."""
        needed = {column for rules in self._rules.values() for rule in rules for column in rule.columns}
        if self._identity.column is None or needed <= {self._identity.column}:
            return {}
        keys: dict[str, list[pl.Series]] = {reason: [] for reason in self._rules}
        with without_notes():  # the pass that scores the rows makes them
            for cells in source.map(_frames):
                for reason, found in keys.items():
                    found.append(self._identity.keys(cells.filter(self._matches(reason, cells))))
        return {reason: KeySet(found) for reason, found in keys.items()}

    def _matches(self, reason: str, cells: pl.DataFrame) -> BoolArray:
        return np.logical_or.reduce([rule.matches(cells) for rule in self._rules[reason]])

    def kept(self, cells: pl.DataFrame, keys: pl.Series) -> BoolArray:
        """Which of these rows, with these `Identity.keys`, may be listed. The others are counted."""
        is_kept = np.ones(len(cells), bool)
        for reason in self._rules:
            customers = self._customers.get(reason)
            is_removed = np.zeros(len(cells), bool) if customers is None else customers.holds(keys)
            if customers is None or keys.has_nulls():
                is_removed |= self._matches(reason, cells)
            self.counts[reason] += int((is_removed & is_kept).sum())
            is_kept &= ~is_removed
        return is_kept

    def check_matched(self) -> None:
        for rules in self._rules.values():
            for rule in rules:
                rule.check_matched()


def _frames(batches: Iterable[RawBatch]) -> Iterator[pl.DataFrame]:
    return (batch.frame for batch in batches)


def _read_columns(excluded: Excluded, encoding: str) -> dict[str, pl.Series]:
    if isinstance(excluded, set | frozenset):
        excluded = list(excluded)
    is_table = isinstance(excluded, str | os.PathLike | Mapping | pl.LazyFrame) or hasattr(excluded, "columns")
    if not is_table:
        return {default_name(0): as_series(cast(ColumnLike, excluded))}
    try:
        frame = read_raw(excluded, ReadOptions(encoding)).frame
    except NoRowsError as error:
        return {name: pl.Series(dtype=pl.String) for name in error.names or [default_name(0)]}
    except InputError as error:
        if encoding != ReadOptions().encoding:  # which was given for the table to score
            return _read_columns(excluded, ReadOptions().encoding)
        raise InputError(f"In the {option('exclude')} file {excluded}: {error}") from None
    columns = {cells.name: safely_named(cells) for cells in frame if not is_unusable(cells.dtype)}
    strays = [name for index, name in enumerate(columns) if index and name == default_name(index)]  # of "7," and "8,"
    return {name: cells for name, cells in columns.items() if name not in strays or id_keys(cells).count()}


def _pair_columns(columns: dict[str, pl.Series], source: TableSource, identity: Identity) -> list[tuple[str, str]]:
    """Each column of an exclusion table with each column of the prospects that may hold the same IDs or addresses."""
    main_id = identity.id_columns[:1]
    if len(columns) == 1:
        [name] = columns
        namesakes = [other for other in source.head.frame.columns if _same_heading(name, other)]
        if holds_emails(columns[name]) and not identity.email_columns + namesakes:
            return []
        return [(name, other) for other in dict.fromkeys((namesakes or main_id) + identity.email_columns)]
    pairs = [(name, other) for name in columns for other in identity.id_columns if _same_heading(name, other)]
    customer_ids = [name for name in columns if is_customer_id_heading(name)]
    if customer_ids:  # beside which a plain "id" is the exclusion's own
        pairs = [(name, other) for name, other in pairs if not PLAIN_ID.fullmatch(plain_words(name))]
    if len(customer_ids) == 1 and not pairs:
        pairs = [(customer_ids[0], other) for other in main_id]
    emails = [name for name, cells in columns.items() if holds_emails(cells)]
    emails += [name for name in columns if any(_same_heading(name, other) for other in identity.email_columns)]
    if not (pairs or customer_ids or emails):  # then a plain "id" must be the customer's, unless it numbers the rows
        plain = [name for name in columns if PLAIN_ID.fullmatch(plain_words(name)) and not _counts_up(columns[name])]
        pairs = [(name, other) for name in plain for other in main_id]
    return pairs + [(name, other) for name in dict.fromkeys(emails) for other in identity.email_columns]


def _counts_up(cells: pl.Series) -> bool:
    return len(cells) > 2 and id_keys(cells).cast(pl.Int64, strict=False).diff()[1:].eq_missing(1).all()


def _same_heading(first: str, second: str) -> bool:
    return plain_words(first).replace(" ", "") == plain_words(second).replace(" ", "")


def _shapes(keys: pl.Series) -> set[str]:
    """The forms that the keys have, such as a-9 for "cu-1042"."""
    return set(keys.drop_nulls().head(MAX_SHAPES_COMPARED).str.replace_all(r"\pL+", "a").str.replace_all(r"\d+", "9"))
