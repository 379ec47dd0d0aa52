"""Who must stay off a list: the customers in exclusion files, and those with a value to skip."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np
import polars as pl

from nearkin.campaign.buried_ids import BuriedIds
from nearkin.campaign.distinct import KeySet
from nearkin.campaign.exclusion_files import Excluded, ExcludedTable, read_excluded
from nearkin.campaign.exclusion_pairs import may_hold_ids, pair_columns, unpaired_columns
from nearkin.campaign.identity import Identity, frames
from nearkin.campaign.linked_rows import People, find_people, linking_emails
from nearkin.campaign.mismatches import differ_by_affix, differ_in_form
from nearkin.campaign.skips import Skip, SkippedValues, note_opt_outs, refuse_doubtful_values, skips_of
from nearkin.campaign.unpaired_ids import UnpairedIds
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray
from nearkin.tables.id_columns import IdRank, ValueSample, rank_heading
from nearkin.tables.ids import ROUNDED_ID, as_text, id_keys, may_have_lost_case
from nearkin.tables.io.source import TableSource
from nearkin.tables.placeholders import without_words
from nearkin.tables.spelling import default_name, name_key, tidy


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
        entries = {other: pl.concat(given[own] for own, to in pairs if to == other) for other in self.columns}
        self._ids = {
            other: IdSet(cells, identity.keep_case and other == identity.column) for other, cells in entries.items()
        }
        no_cells = pl.Series(dtype=pl.String)
        unnamed = [name for index, name in enumerate(table.columns) if index and name == default_name(index)]
        spare = pl.concat([no_cells, *(as_text(table.columns[name]) for name in unnamed if name not in given)])
        self._spare = tidy(spare)
        unpaired = {name: table.columns[name] for name in unpaired_columns(table.columns, pairs, identity)}
        self._unpaired = UnpairedIds(unpaired) if unpaired else None
        self._buried = {
            other: BuriedIds(cells, spare, identity.samples[other].values, other in identity.email_columns)
            for other, cells in entries.items()
            if other in identity.id_columns + identity.email_columns
        }
        self._matched = {other: [no_cells] for other in self.columns}  # the keys of the prospects' cells
        self.has_matched = False

    def matches(self, cells: pl.DataFrame) -> BoolArray:
        found = np.zeros(len(cells), bool)
        for name, ids in self._ids.items():
            is_held = ids.holds(cells[name])
            self._matched[name].append(id_keys(cells[name].filter(is_held)).unique())
            found |= is_held
        for name, buried in self._buried.items():
            buried.look_in(cells[name].filter(~found))
        if self._unpaired:
            self._unpaired.look_in(cells[self._identity.id_columns[0]], found)
        self.has_matched |= bool(found.any())
        return found

    def refuse_buried_ids(self) -> None:
        """After all the rows: refuse entries that plainly name a prospect who was not excluded."""
        for name, buried in self._buried.items():
            if len(found := buried.found(pl.concat(self._matched[name]))):
                entry, held = found.row(0)
                more = f" There are {len(found):,} such entries." if len(found) > 1 else ""
                if entry in self._spare:
                    raise InputError(
                        f"{self.name} seems to have IDs in several columns, but only one is used, so the {name} "
                        f"{held!r} would not be excluded.{more} Put them all in one column, headed {name!r}. "
                        "If the other columns hold something else, give each a heading in words."
                    )
                raise InputError(
                    f"{self.name} has {entry!r}, which seems to mean the {name} {held!r} but would not exclude "
                    f"that customer.{more} Put each {name} on a line of its own, written as in the table to score, "
                    "and anything else in another column, with a heading. If they are other people, delete them."
                )

    def refuse_unpaired_ids(self) -> None:
        """After all the rows: refuse another column that plainly has the ID of a prospect who was not excluded."""
        if self._unpaired is None:
            return
        wanted = self._identity.id_columns[0]
        has_entry = self._rows_with_entries()
        given = [id_keys(self._table.columns[own]) for own, other in self._pairs if other == wanted]
        own_ids = given[0] if given else pl.repeat(None, len(has_entry), dtype=pl.String, eager=True)
        for name, example in self._unpaired.found(np.logical_or.reduce(self._matched_rows()), own_ids, has_entry):
            raise InputError(
                f"Column {name!r} of {self.name} seems to hold IDs of customers who would not be excluded, such as "
                f"{example!r}. If they should be, put them under the heading {wanted!r}. If not, delete that column."
            )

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
        has_entry = self._rows_with_entries()
        if self.has_matched:
            matched = self._matched_rows()
            ways = [
                repr(own) if own == other else f"{own!r} with {other!r}"
                for (own, other), rows in zip(self._pairs, matched, strict=True)
                if rows.any()
            ]
            note(
                f"Matched {self.name} by {', and by '.join(ways) or repr(self.columns[0])}. "
                f"Entries that match nobody: {(has_entry & ~matched.any(axis=0)).sum():,} of {has_entry.sum():,}."
            )
        else:
            note(f"Nobody was excluded by {self.name}: it matches no row by {' or '.join(map(repr, self.columns))}.")
        rest = [tidy(as_text(cells.filter(~has_entry))).is_not_null() for cells in self._table.columns.values()]
        if n_unusable := np.any(rest, axis=0).sum():
            names = " or ".join(dict.fromkeys(repr(own) for own, _ in self._pairs))
            note(
                f"Rows of {self.name} with nothing under {names} to match by: {n_unusable:,}. "
                "Those people may still be on the list, so look for them there, or add their IDs to the file."
            )

    def _matched_rows(self) -> BoolArray:
        """For each pair of columns, which of the table's rows matched a prospect by it."""
        columns = self._table.columns
        return np.array([KeySet.of(*self._matched[other]).holds(id_keys(columns[own])) for own, other in self._pairs])

    def _rows_with_entries(self) -> BoolArray:
        """Which of the table's rows have something to look for among the prospects."""
        cells = self._table.columns
        return np.any([id_keys(cells[own]).is_not_null() for own, _ in self._pairs], axis=0)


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
            table.refuse_buried_ids()
            table.refuse_unpaired_ids()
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


class Removals:
    """Tells which rows are of a customer who is excluded or skipped, in that row or in any other."""

    def __init__(
        self, exclude: Iterable[Excluded], skip: Mapping[str, SkippedValues], source: TableSource, identity: Identity
    ) -> None:
        self._identity = identity
        self._skips: dict[str, list[Skip]] = {}
        for name, values in skip.items():
            column = source.find_column(name)
            sample = identity.samples.get(column, ValueSample())
            self._skips.setdefault(column, []).extend(skips_of(column, values, sample))
        self._rules: dict[str, list[ExclusionFile] | list[Skip]] = {
            "excluded": [ExclusionFile(excluded, source.options.encoding, identity) for excluded in exclude],
            "skipped": [rule for rules in self._skips.values() for rule in rules],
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

    def check_matched(self, keep: Collection[str]) -> None:
        """After all the rows. In the columns to `keep`, the values that are not skipped are known to be harmless."""
        for rules in self._rules.values():
            for rule in rules:
                rule.check_matched()
        samples = self._identity.samples
        for column, skips in self._skips.items():
            if skips and column in samples and name_key(column) not in map(name_key, keep):
                refuse_doubtful_values(skips, samples[column])
        note_opt_outs(samples, self._skips)
        if n_others := sum(people.n_by_address for people in self._people.values()):
            note(f"IDs also left out, for having the e-mail address of someone excluded or skipped: {n_others:,}.")
