"""Groups of rows, such as a repeated customer's, that must stay on one side of every split into training and test.

Groups are given as *group numbers*: for each row, an integer from 0 to the number of groups less one.
"""

from typing import overload

import numpy as np

from nearkin.runtime.errors import require
from nearkin.tables.raw import ColumnLike, as_series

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


def can_fill_folds(groups: np.ndarray, n_folds: int) -> bool:
    """Whether the groups are enough to give each fold several, and none is larger than a fold."""
    sizes = np.bincount(groups)
    return len(sizes) >= MIN_GROUPS_PER_FOLD * n_folds and sizes.max() <= len(groups) / n_folds


def equal_row_groups(hashes: np.ndarray, n_folds: int) -> np.ndarray | None:
    """The rows with equal `row_hashes`. None if there are none, or so many that they are kinds of customer."""
    groups = group_numbers(hashes)
    return groups if groups.max() + 1 < len(groups) and can_fill_folds(groups, n_folds) else None


def linked_groups(n_rows: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping in which each row of `first` is with its row of `second`.

    >>> linked_groups(5, np.array([0, 4]), np.array([2, 2])).tolist()
    [0, 1, 0, 2, 0]
    """
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(n_rows, n_rows))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def merged_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping in which rows are together if they are together in either."""
    # Each group of either grouping is a node, and each row links its two groups.
    n_rows = len(first)
    return group_numbers(linked_groups(2 * n_rows, first, second + n_rows)[first])


def first_rows(groups: np.ndarray) -> np.ndarray:
    """The first row of each group."""
    return np.unique(groups, return_index=True)[1]
