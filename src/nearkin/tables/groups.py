"""Repeated customers, who must stay on one side of every split, and an order of rows that depends on content alone."""

import zlib
from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import require
from nearkin.tables.raw import as_series
from nearkin.tables.spelling import name_key
from nearkin.tables.table import Column, Table

FEWEST_GROUPS_PER_FOLD = 5


def splitmix64(words: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def float_words(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values + 0.0, nan=1e300).view(np.uint64)


def row_hashes(table: Table) -> np.ndarray:
    """Equal for rows equal in every feature, whatever the order of rows and columns."""
    hashes = np.zeros(table.rows, np.uint64)
    for column in table.features:
        if column.keys is None:
            words = float_words(column.values)
        else:
            words = np.array([zlib.crc32(key.encode()) + 1 for key in column.keys] + [0], np.uint64)[column.values]
        hashes += splitmix64(splitmix64(words) + np.uint64(zlib.crc32(name_key(column.type.name).encode())))
    return hashes


def group_numbers(values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """Number equal values alike. Each missing one is a group of its own."""
    numbers = np.unique(values, return_inverse=True)[1]
    if missing is not None and missing.any():
        numbers = np.unique(np.where(missing, len(numbers) + np.arange(len(numbers)), numbers), return_inverse=True)[1]
    return numbers


def given_groups(groups: Any, rows: int) -> Any:
    if groups is None:
        return None
    ranks = as_series(groups).rank("dense")
    require(len(ranks) == rows, "groups", f"one label for each of the {rows} rows", len(ranks))
    return group_numbers(ranks.fill_null(0).to_numpy(), ranks.is_null().to_numpy())


class Repeats(NamedTuple):
    groups: np.ndarray | None
    causes: list[str]
    too_coarse: list[str]  # causes that would leave too few groups, or one larger than a fold


def find_repeats(table: Table, folds: int, hashes: np.ndarray | None = None) -> Repeats:
    candidates: list[tuple[str, Column | None]] = [
        (f"the same {column.type.name}", column) for column in table.identifiers
    ]
    groups, causes, too_coarse = None, [], []
    for cause, column in [*candidates, ("the same value in every feature", None)]:
        if column is None:
            numbers = group_numbers(row_hashes(table) if hashes is None else hashes)
        else:
            numbers = group_numbers(column.values, column.missing)
        if numbers.max() + 1 == table.rows:
            continue
        numbers = numbers if groups is None else _linked(groups, numbers)
        sizes = np.bincount(numbers)
        if len(sizes) < FEWEST_GROUPS_PER_FOLD * folds or sizes.max() > table.rows / folds:
            too_coarse.append(cause)
        else:
            groups = numbers
            causes.append(cause)
    return Repeats(groups, causes, too_coarse)


def _linked(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    size = len(one)
    links = coo_array((np.ones(size, bool), (one, other + size)), shape=(2 * size, 2 * size))
    return group_numbers(csgraph.connected_components(links, directed=False)[1][one])
