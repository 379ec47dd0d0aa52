"""Gathering a table's repeated customers from its keys, its equal rows, and its twins."""

from dataclasses import dataclass, field, replace

import numpy as np

from nearkin.runtime.types import IntArray
from nearkin.tables.groups import can_fill_folds, equal_row_groups, first_rows, group_numbers, merged_groups
from nearkin.tables.hashing import row_hashes
from nearkin.tables.headings import ID_NAME
from nearkin.tables.infer import guess_kind
from nearkin.tables.table import DROPPED, Column, Table
from nearkin.tabular.repeats.cells import Cells
from nearkin.tabular.repeats.keys import Placeholder, pairs_with_one_value, read_key
from nearkin.tabular.repeats.linkage import TwinModel, learn_twins, link_twins
from nearkin.tabular.repeats.probe import find_leads
from nearkin.tabular.repeats.verdict import SHARE_BY_ITSELF, are_customers, names_shared_thing
from nearkin.tabular.sample import content_hashes
from nearkin.voting.targets import Target

MIN_ROWS_FOR_TWINS = 50
MAX_ROWS_TO_MISS_TWINS = 3000  # in a larger table, twins enough to move a score give a lead of their own
MAX_LEADS = 3  # to follow. The strongest may be the columns of a shop or a day
MAX_CHAINING = 4  # how many times larger than those of its parts the groups of a merger may be
MAX_EXCESS_OF_EQUAL_ROWS = 2.5  # over the number expected, to be put down to chance
MAX_COLUMNS_FOR_CHANCE = 10
MIN_SHARE_OF_EQUAL_ROWS = 0.005  # fewer cannot move a score


@dataclass
class Repeats:
    """The rows of a table that seem to be one customer. A cause is what they share, such as "the same email"."""

    groups: IntArray | None = None  # None if no rows are grouped
    causes: list[str] = field(default_factory=list)  # none if rows are equal only rarely or by chance
    too_coarse: list[str] = field(default_factory=list)  # causes not used, as their groups are too few or too large
    placeholders: list[Placeholder] = field(default_factory=list)

    def groups_or_rows(self, n_rows: int) -> IntArray:
        return np.arange(n_rows) if self.groups is None else self.groups

    def add(self, cause: str, groups: IntArray, n_folds: int, is_proven: bool) -> bool:
        """Merge in the groups of one cause, and say whether that joined any rows."""
        known = self.groups_or_rows(len(groups))
        merged = merged_groups(known, groups)
        if merged.max() == known.max():
            return False
        is_chained = _typical_size(merged) > MAX_CHAINING * max(_typical_size(known), _typical_size(groups))
        has_enough = merged.max() + 1 >= n_folds if is_proven else can_fill_folds(merged, n_folds)
        if is_chained or not has_enough:
            self.too_coarse.append(cause)
            return False
        self.groups = merged
        self.causes.append(cause)
        return True


def find_repeats(table: Table, target: Target, n_folds: int, hashes: np.ndarray) -> Repeats:
    """Group the rows of each customer, whatever the order of rows and columns. `hashes` are the `row_hashes`."""
    repeats = Repeats()
    if not table.features or table.n_rows < 2:
        return repeats
    order = np.argsort(content_hashes(hashes, target, seed=0), kind="stable")
    table, hashes = table.take(order), hashes[order]
    cells = Cells.of(table, target.take(order))

    # A number that is rarely shared, such as an income, would pass for a key, but the twins are found better without.
    columns = sorted(map(_with_kind, table.columns.values()), key=lambda column: column.type.name)
    numbers = [column for column in columns if column.type.kind in ("number", "date")]
    labels = [column for column in columns if column.type.kind not in ("number", "date")]
    keys = _add_keys(repeats, labels, cells, n_folds)
    _add_twins(repeats, cells, hashes, n_folds)
    compared = [column for column in numbers if column.type.name in cells.names or column.type.reason == DROPPED]
    keys += _add_keys(repeats, compared, cells, n_folds)
    _add_rows_without_key(repeats, keys, cells, n_folds)
    _add_equal_rows(repeats, table, cells, hashes, n_folds)
    if repeats.groups is not None:
        repeats.groups = repeats.groups[np.argsort(order)]
    return repeats


def _with_kind(column: Column) -> Column:
    """A dropped column is read as labels. If they are numbers or dates, they need as much evidence as any others."""
    if column.type.reason != DROPPED or column.labels is None or ID_NAME.search(column.type.name):
        return column
    return replace(column, type=replace(column.type, kind=guess_kind(column.labels)))


def _typical_size(groups: IntArray) -> float:
    """The size of a row's group, on average over the rows."""
    return float(np.bincount(groups)[groups].mean())


def _add_keys(repeats: Repeats, columns: list[Column], cells: Cells, n_folds: int) -> list[Column]:
    """Return those used. Proven keys go first, the finer of them first, so that none can crowd out the customer's."""
    known = repeats.groups_or_rows(cells.n_rows)
    found = [(column, key) for column in columns if (key := read_key(column, cells, known))]
    found.sort(key=lambda entry: (not entry[1].is_proven, -entry[1].groups.max()))
    used = []
    for index, (column, first_reading) in enumerate(found):
        # A later key is judged by the rows that it alone would join.
        key = read_key(column, cells, repeats.groups_or_rows(cells.n_rows)) if index else first_reading
        if key and repeats.add(f"the same {column.type.name}", key.groups, n_folds, key.is_proven):
            repeats.placeholders += key.placeholders
            used.append(column)
    return used


def _add_rows_without_key(repeats: Repeats, keys: list[Column], cells: Cells, n_folds: int) -> None:
    """Join a row whose key is blank to its twin. Such rows may be too few to give a lead, but the known groups do."""
    is_blank = np.any([key.missing for key in keys], axis=0)
    if repeats.groups is None or not is_blank.any() or cells.n_rows > MAX_ROWS_TO_MISS_TWINS:
        return
    twins = learn_twins(cells, pairs_with_one_value(repeats.groups)[0])
    if twins is None:
        return
    linked = link_twins(cells, twins.model)
    keyed_first = np.argsort(is_blank, kind="stable")
    twin = keyed_first[first_rows(linked[keyed_first])][linked]
    groups = group_numbers(np.where(is_blank, twin, np.arange(cells.n_rows)))
    repeats.add(_twin_cause(cells, twins.model), groups, n_folds, is_proven=True)


def _twin_cause(cells: Cells, model: TwinModel) -> str:
    *others, last = (cells.names[column] for column in model.columns)
    return f"the same or nearly the same {', '.join(others)} and {last}, far too often for chance"


def _add_twins(repeats: Repeats, cells: Cells, hashes: np.ndarray, n_folds: int) -> None:
    """Look among one row of each group, so that what is already known is no evidence."""
    rows = first_rows(repeats.groups_or_rows(cells.n_rows))
    rows = np.sort(rows[first_rows(hashes[rows])])
    if len(rows) < MIN_ROWS_FOR_TWINS:
        return
    distinct = cells.take(rows)
    explained: set[int] = set()
    n_followed = 0
    for lead in find_leads(distinct):
        if n_followed == MAX_LEADS or explained.issuperset(lead.witnesses):
            continue
        n_followed += 1
        explained.update(lead.witnesses)
        twins = learn_twins(distinct, lead.pairs)
        if twins is None:
            continue
        explained.update(twins.model.columns)
        names = [cells.names[column] for column in twins.model.columns]
        if are_customers(cells, names, twins.outcome):
            groups = link_twins(cells, twins.model)
            if twins.outcome.share >= SHARE_BY_ITSELF or not _are_shared_things(cells, twins.model.columns, groups):
                repeats.add(_twin_cause(cells, twins.model), groups, n_folds, is_proven=True)
                return


def _are_shared_things(cells: Cells, columns: IntArray, groups: IntArray) -> bool:
    """Whether a column such as the postcode tells the groups apart by itself."""
    n_groups = cells.n_rows / _typical_size(groups)
    return any(
        names_shared_thing(cells.names[column]) and cells.n_values[column] > 0.8 * n_groups for column in columns
    )


def _add_equal_rows(repeats: Repeats, table: Table, cells: Cells, hashes: np.ndarray, n_folds: int) -> None:
    """Equal rows are grouped in any case, but are a cause only if they are many, and more than chance gives."""
    equal = equal_row_groups(hashes, n_folds)
    cause = "the same value in every feature"
    if equal is None:
        return
    if repeats.groups is not None:
        repeats.add(cause, equal, n_folds, is_proven=True)
        return
    repeats.groups = equal
    n_pairs = _count_equal_pairs(hashes)
    if n_pairs < MIN_SHARE_OF_EQUAL_ROWS * table.n_rows:
        return
    by_chance = 0.0
    for name, n_values in zip(cells.names[:MAX_COLUMNS_FOR_CHANCE], cells.n_values, strict=False):
        # Where rows are equal by chance, many more differ in just one column.
        without = hashes - row_hashes(Table({name: table.columns[name]}, table.n_rows))
        by_chance = max(by_chance, (_count_equal_pairs(without) - n_pairs) / max(n_values - 1, 1))
    if n_pairs > MAX_EXCESS_OF_EQUAL_ROWS * (by_chance + np.sqrt(by_chance)):
        repeats.causes.append(cause)


def _count_equal_pairs(hashes: np.ndarray) -> int:
    sizes = np.unique(hashes, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2
