"""Who must stay off a list: the customers in exclusion files, and those with a value to skip."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from nearkin.campaign.distinct import KeySet
from nearkin.campaign.exclusion_files import Excluded, ExcludedTable, read_excluded
from nearkin.campaign.exclusion_pairs import may_hold_ids, pair_columns
from nearkin.campaign.identity import Identity, frames
from nearkin.campaign.linked_rows import People, find_people, linking_emails
from nearkin.campaign.mismatches import differ_by_affix, differ_in_form, is_near_miss
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray
from nearkin.tables.flags import ALSO_CODES, DIGIT_OF_WORD, PAIRS
from nearkin.tables.id_columns import IdRank, ValueSample, rank_heading
from nearkin.tables.ids import ROUNDED_ID, as_text, id_keys, may_have_lost_case
from nearkin.tables.io.source import TableSource
from nearkin.tables.placeholders import without_words
from nearkin.tables.spelling import default_name, name_key, safely_named, tidy, trim, value_keys
from nearkin.voting.targets import Label

SkippedValues: TypeAlias = Label | Iterable[Label | None] | None

MAX_LISTED_VALUES = 8


class IdSet:
    """Given IDs, to look for in a column. They may have lost their leading zeros, or their case."""

    def __init__(self, given: pl.Series, keep_case: bool) -> None:
        keys = id_keys(given, keep_case)
        self._cased = KeySet.of(keys) if keep_case else None
        self._keys = KeySet.of(keys.filter(may_have_lost_case(keys)).str.to_lowercase() if keep_case else keys)

    def holds(self, cells: pl.Series) -> BoolArray:
        if self._cased is None:
            return self._keys.holds(id_keys(cells))
        keys = id_keys(cells, keep_case=True)
        return self._cased.holds(keys) | self._keys.holds(keys.str.to_lowercase())


class Exclusion:
    """One table of customers to leave out, and the `pairs` of its columns and the prospects' by which it is matched."""

    def __init__(self, table: ExcludedTable, pairs: list[tuple[str, str]], identity: Identity) -> None:
        self.name, self._pairs, self._table, self._identity = table.name, pairs, table, identity
        given = {name: as_text(table.columns[name]) for name, _ in pairs}
        self.is_guess = False
        if len(table.columns) == 1:
            [(heading, cells)] = given.items()
            is_named = rank_heading(heading) not in (IdRank.NONE, IdRank.PLAIN)
            is_named |= any(name_key(heading) == name_key(other) for _, other in pairs)
            if heading != default_name(0):  # there may be no heading, and then it is the first ID
                given[heading] = pl.concat([cells, pl.Series([heading])])
            is_sure = is_named or not id_keys(cells).count() or ValueSample(cells).holds_emails
            self.is_guess = not (is_sure or may_hold_ids(given[heading], identity))
        for name, cells in given.items():
            if len(rounded := cells.filter(id_keys(cells).str.contains(ROUNDED_ID))):
                raise InputError(
                    f"Column {name!r} of {self.name} has IDs that a spreadsheet has rounded, such as {rounded[0]}, "
                    "which match nobody. Export it again, with the IDs as text."
                )
        self.columns = list(dict.fromkeys(other for _, other in pairs))
        self._ids = {
            other: IdSet(
                pl.concat(given[own] for own, to in pairs if to == other),
                identity.keep_case and other == identity.column,
            )
            for other in self.columns
        }
        self.has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        found = np.logical_or.reduce([ids.holds(cells[name]) for name, ids in self._ids.items()])
        self.has_matched |= bool(found.any())
        return found

    def refuse_other_form(self) -> None:
        """For a table that matched nobody: refuse it if that is because its IDs are written in another way."""
        unlike, may_match = [], False
        for own, other in self._pairs:
            cells, held = as_text(self._table.columns[own]), self._identity.samples[other].values
            given_keys, held_keys = (without_words(id_keys(ids)).drop_nulls() for ids in (cells, held))
            if given_keys.is_empty() or held_keys.is_empty():
                continue
            if other in self._identity.email_columns:
                may_match |= given_keys.str.contains("@", literal=True).any()
                continue
            examples = other, tidy(cells).drop_nulls()[0], held[0]
            if differ_by_affix(given_keys, held_keys):
                raise self._other_form(*examples)
            if differ_in_form(given_keys, held_keys):
                unlike.append(examples)
            else:
                may_match = True
        if unlike and not may_match:
            raise self._other_form(*unlike[0])

    def _other_form(self, column: str, given: str, held: str) -> InputError:
        return InputError(
            f"Nobody in {self.name} could be excluded: its IDs are written like {given!r}, and those in column "
            f"{column!r} like {held!r}. Write them alike or, if they are other people, "
            f"leave it out of {option('exclude')}."
        )

    def report(self) -> None:
        if self.has_matched:
            pairs = (repr(own) if own == other else f"{own!r} with {other!r}" for own, other in self._pairs)
            note(f"Matched {self.name} by {', and by '.join(pairs)}.")
        else:
            note(f"Nobody was excluded by {self.name}: it matches no row by {' or '.join(map(repr, self.columns))}.")


class ExclusionFile:
    """All the tables of one file. A sheet with nothing like an ID is passed over, if another has IDs."""

    def __init__(self, excluded: Excluded, encoding: str, identity: Identity) -> None:
        self._tables, unmatched = [], []
        for table in read_excluded(excluded, encoding):
            if pairs := pair_columns(table.columns, identity):
                self._tables.append(Exclusion(table, pairs, identity))
            else:
                unmatched.append(table)
        for table in unmatched:
            if not self._tables or any(may_hold_ids(cells, identity) for cells in table.columns.values()):
                raise _no_id_column(table, identity)
            note(f"Nobody was excluded by {table.name}: it has no ID column that matches the table to score.")
        self.columns = [name for table in self._tables for name in table.columns]

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        return np.logical_or.reduce([table.matches(cells) for table in self._tables])

    def check_matched(self) -> None:
        """After all the rows: tell how it matched, and refuse it if it matched nobody because it holds no IDs."""
        if all(table.is_guess and not table.has_matched for table in self._tables):
            table = self._tables[0]
            raise InputError(
                f"{table.name} has no ID column that matches the table to score: its values are unlike those of "
                f"{' or '.join(map(repr, table.columns))}. Give it such a column, under that heading."
            )
        for table in self._tables:
            if not (table.has_matched or table.is_guess):
                table.refuse_other_form()
            table.report()


def _no_id_column(table: ExcludedTable, identity: Identity) -> InputError:
    wanted = " or ".join(map(repr, identity.id_columns[:1] + identity.email_columns[:1]))
    remedy = f"Give it a column {wanted}" if wanted else "The table to score has no ID either. Give both one"
    if len(table.columns) == 1 and name_key(next(iter(table.columns))) in map(name_key, identity.samples):
        remedy += f". To leave out everyone who has some value, use {option('skip')}"
    return InputError(
        f"{table.name} has no ID column that matches the table to score, so nobody in it could be excluded. "
        f"Its columns are: {', '.join(table.columns)}. {remedy}."
    )


class Skip:
    """The rows whose cell in one column is one value, compared as categories and flags are."""

    def __init__(self, column: str, value: Label | None, sample: ValueSample) -> None:
        self.columns = [column]
        self._value = "" if value is None else str(value)
        self._key = value_keys(trim(pl.Series([self._value]))).item()
        self._number = pl.Series([self._key]).cast(pl.Float64, strict=False).item()
        self._present = set(value_keys(sample.values))
        self._wanted = self._spellings(self._present)
        self._seen: set[str] = set()
        self._has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        text = as_text(safely_named(cells[self.columns[0]])).fill_null("")
        distinct = text.unique()
        keys = value_keys(trim(distinct))
        if self._key:
            is_wanted = keys.is_in(self._wanted)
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
            absent = f"No row has {self._value!r} in column {self.columns[0]!r}"
            if self._key and is_near_miss(self._key, self._present):
                raise InputError(
                    f"{absent}, which looks like a slip: it has {values}{more}. "
                    f"Give {option('skip')} the value as the column spells it, or leave that one out."
                )
            note(f"{absent}, so none was skipped. It has {values}{more}.")


class Removals:
    """Tells which rows are of a customer who is excluded or skipped, in that row or in any other."""

    def __init__(
        self, exclude: Iterable[Excluded], skip: Mapping[str, SkippedValues], source: TableSource, identity: Identity
    ) -> None:
        self._identity = identity
        self._rules: dict[str, list[ExclusionFile] | list[Skip]] = {
            "excluded": [ExclusionFile(excluded, source.options.encoding, identity) for excluded in exclude],
            "skipped": [
                Skip(column, value, identity.samples.get(column, ValueSample()))
                for column, values in zip(map(source.find_column, skip), skip.values(), strict=True)
                for value in (values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
            ],
        }
        self._rules = {reason: rules for reason, rules in self._rules.items() if rules}
        self.counts = dict.fromkeys(self._rules, 0)  # of the rows removed so far, by reason
        self._people = self._find_people(source)

    def _find_people(self, source: TableSource) -> dict[str, People]:
        """A pass of its own, since a customer's opt-out may come long after the row that would be listed."""
        identity = self._identity
        needed = {column for rules in self._rules.values() for rule in rules for column in rule.columns}
        is_by_id = needed == {identity.column} and "skipped" not in self._rules and not linking_emails(identity)
        if identity.column is None or not needed or is_by_id:
            return {}  # each row tells by itself
        people = find_people(identity, frames(source), [partial(self._matches, reason) for reason in self._rules])
        return dict(zip(self._rules, people, strict=True))

    def _matches(self, reason: str, cells: pl.DataFrame) -> BoolArray:
        return np.logical_or.reduce([rule.matches(cells) for rule in self._rules[reason]])

    def kept(self, cells: pl.DataFrame) -> BoolArray:
        """Which of these rows may be listed. The others are counted."""
        is_kept = np.ones(len(cells), bool)
        links = self._identity.links(cells) if self._people else None
        for reason in self._rules:
            if links is None:
                is_removed = self._matches(reason, cells)
            else:
                is_removed = self._people[reason].own(cells, links)
                if links.has_nulls():
                    rows = links.is_null().arg_true().to_numpy()
                    is_removed[rows] |= self._matches(reason, cells[rows])
            self.counts[reason] += int((is_removed & is_kept).sum())
            is_kept &= ~is_removed
        return is_kept

    def check_matched(self) -> None:
        for rules in self._rules.values():
            for rule in rules:
                rule.check_matched()
