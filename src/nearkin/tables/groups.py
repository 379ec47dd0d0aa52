"""Groups of rows, such as a repeated customer's, that must stay on one side of every split into training and test.

Groups are given as *group numbers*: for each row, an integer from 0 to the number of groups less one.
"""

from collections.abc import Iterator
from typing import NamedTuple, overload

import numpy as np

from nearkin.runtime.errors import require
from nearkin.tables.hashing import row_hashes
from nearkin.tables.raw import ColumnLike, as_series
from nearkin.tables.table import Table

MIN_GROUPS_PER_FOLD = 5


def group_numbers(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Number equal values alike. Each `missing` one is a group of its own.

    >>> group_numbers(np.array([7, 3, 7, -1, -1]), missing=np.array([False, False, False, True, True])).tolist()
    [1, 0, 1, 2, 3]
    """
    numbers = np.unique(values, return_inverse=True)[1]
    if missing is None or not missing.any():
        return numbers
    unused_numbers = len(numbers) + np.arange(len(numbers))
    return group_numbers(np.where(missing, unused_numbers, numbers))


@overload
def validated_groups(groups: None, n_rows: int) -> None: ...
@overload
def validated_groups(groups: ColumnLike, n_rows: int) -> np.ndarray: ...
def validated_groups(groups: ColumnLike | None, n_rows: int) -> np.ndarray | None:
    """Group numbers from a user's `groups` parameter, which holds a label of any type for each row."""
    if groups is None:
        return None
    ranks = as_series(groups).rank("dense")
    require(len(ranks) == n_rows, "groups", f"one label for each of the {n_rows} rows", len(ranks))
    return group_numbers(ranks.fill_null(0).to_numpy(), ranks.is_null().to_numpy())


class Repeats(NamedTuple):
    """The rows of a table that seem to be one customer. A cause is what they share, such as "the same email"."""

    groups: np.ndarray | None  # None if no rows are grouped
    causes: list[str]
    too_coarse: list[str]  # causes not used, because they would leave too few groups, or one larger than a fold


def find_repeats(table: Table, n_folds: int, hashes: np.ndarray | None = None) -> Repeats:
    """Group the rows that share an ID or every feature. `hashes` are the table's `row_hashes`, if already known."""
    groups = None
    causes = []
    too_coarse = []
    for cause, numbers in _candidate_groupings(table, hashes):
        if numbers.max() + 1 == table.n_rows:  # nothing repeats
            continue
        merged = numbers if groups is None else _merge_groupings(groups, numbers)
        sizes = np.bincount(merged)
        if len(sizes) < MIN_GROUPS_PER_FOLD * n_folds or sizes.max() > table.n_rows / n_folds:
            too_coarse.append(cause)
        else:
            groups = merged
            causes.append(cause)
    return Repeats(groups, causes, too_coarse)


def _candidate_groupings(table: Table, hashes: np.ndarray | None) -> Iterator[tuple[str, np.ndarray]]:
    """Each cause for which rows may be one customer, with its group numbers."""
    for column in table.identifiers:
        yield f"the same {column.type.name}", group_numbers(column.values, column.missing)
    yield "the same value in every feature", group_numbers(row_hashes(table) if hashes is None else hashes)


def _merge_groupings(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping in which rows are together if they are together in either."""
    from scipy.sparse import coo_array, csgraph

    # A graph with a node for each group of either grouping, in which each row links its two groups.
    n_rows = len(first)
    links = coo_array((np.ones(n_rows, bool), (first, second + n_rows)), shape=(2 * n_rows, 2 * n_rows))
    _, components = csgraph.connected_components(links, directed=False)
    return group_numbers(components[first])
