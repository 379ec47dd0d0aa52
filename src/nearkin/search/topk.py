"""The collector that every search feeds: `start`, `push` rows while reading `bounds`, then `write_result`.

It keeps the k first rows by (distance, row number) within a radius, whatever the order of the offers.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import inline
from nearkin.jit.simd import broadcast, load, shift_in, store, where
from nearkin.runtime.scratch import scratch
from nearkin.search.sorting import sort_pairs, sorting_room

BLOCK = 8
SORTED_UP_TO = 48  # up to this k, each offer is inserted in order; beyond it, offers pile up and are sorted in bulk
NO_ROW = np.iinfo(np.int64).max


class Neighbors(NamedTuple):
    """For each query, its first `counts` distances and rows, nearest first. Entries past the count mean nothing."""

    distances: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    by_row: bool = False  # in row order instead; then a query with k or more in its radius gets any k of them

    @classmethod
    def empty(cls, queries: int, k: int, by_row: bool = False, reuse: Any = None) -> "Neighbors":
        """`reuse` is an earlier one that is large enough to lend its memory."""
        if reuse is None:
            distances, rows = np.empty((queries, k)), np.empty((queries, k), np.int64)
        else:
            distances, rows = (part.ravel()[: queries * k].reshape(queries, k) for part in reuse[:2])
        return cls(distances, rows, np.zeros(queries, np.int64), by_row)

    def filled(self) -> np.ndarray:
        return np.arange(self.rows.shape[1]) < self.counts[:, None]


def has_radius(radii: np.ndarray) -> bool:
    """Judged by the first query, which is enough for choosing how to search."""
    return bool(radii[0] < np.inf)


def typical_count(k: int, radii: np.ndarray) -> int:
    """How many rows a query is likely to find. Within a radius, k is only room for the fullest."""
    return k // 8 + 1 if has_radius(radii) else k


class TopK(NamedTuple):
    """Working space with one slot for each query in progress."""

    distances: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    bounds: np.ndarray  # no row beyond this distance is wanted
    last_rows: np.ndarray  # nor, at that distance, any after this one
    sorting: np.ndarray
    k: int

    @classmethod
    def empty(cls, slots: int, k: int) -> "TopK":
        shape = slots, k + -k % BLOCK if k <= SORTED_UP_TO else 2 * k
        counts, last_rows = np.empty(slots, np.int64), np.empty(slots, np.int64)
        return cls(
            aligned_empty(shape),
            aligned_empty(shape, np.int64),
            counts,
            np.empty(slots),
            last_rows,
            sorting_room(shape[1]),
            k,
        )

    @classmethod
    def for_one_call(cls, slots: int, k: int) -> "TopK":
        return scratch(32 * k * (slots + 6), cls.empty, slots, k)


@inline
def start(found: TopK, slot: int, radius: float) -> None:
    found.counts[slot], found.bounds[slot], found.last_rows[slot] = 0, radius, NO_ROW
    if found.k <= SORTED_UP_TO:
        room = found.rows.shape[1]
        for at in range(slot * room, (slot + 1) * room, BLOCK):
            store(found.distances, at, broadcast(np.inf, BLOCK))
            store(found.rows, at, broadcast(NO_ROW, BLOCK))


@inline
def push(found: TopK, slot: int, distance: float, row: int) -> None:
    if distance <= found.bounds[slot]:
        insert(found, slot, distance, row)


@inline
def insert(found: TopK, slot: int, distance: float, row: int) -> None:
    """As `push`, for a row known to be within the radius, though perhaps not within the bound."""
    count, room = found.counts[slot], found.rows.shape[1]
    if found.k > SORTED_UP_TO:
        found.distances[slot, count], found.rows[slot, count] = distance, row
        found.counts[slot] += (distance < found.bounds[slot]) | (row < found.last_rows[slot])
        if found.counts[slot] == room:
            tighten(found, slot)
        return
    # Whole vectors move up by one, because the branch that ends a scalar insertion cannot be predicted.
    before_distances, before_rows = broadcast(-np.inf, BLOCK), broadcast(0, BLOCK)
    for at in range(slot * room, (slot + 1) * room, BLOCK):
        distances, rows = load(found.distances, at, BLOCK), load(found.rows, at, BLOCK)
        moved_distances, moved_rows = shift_in(before_distances, distances), shift_in(before_rows, rows)
        leaves = (distances > distance) | ((distances == distance) & (rows > row))
        arrives = (moved_distances > distance) | ((moved_distances == distance) & (moved_rows > row))
        store(found.distances, at, where(leaves, where(arrives, moved_distances, distance), distances))
        store(found.rows, at, where(leaves, where(arrives, moved_rows, row), rows))
        before_distances, before_rows = distances, rows
    found.counts[slot] = min(count + 1, found.k)
    found.bounds[slot] = min(found.bounds[slot], found.distances[slot, found.k - 1])


@inline
def tighten(found: TopK, slot: int) -> None:
    """Bring the slot into order and its bound up to date."""
    if found.k > SORTED_UP_TO:
        sort_pairs(found.distances[slot], found.rows[slot], found.counts[slot], found.sorting, np.bool_(False))
        if found.counts[slot] >= found.k:
            found.counts[slot], last = found.k, found.k - 1
            if found.distances[slot, last] <= found.bounds[slot]:
                found.bounds[slot], found.last_rows[slot] = found.distances[slot, last], found.rows[slot, last]


@inline
def lower_bound(found: TopK, slot: int, bound: float) -> None:
    if bound < found.bounds[slot]:
        found.bounds[slot], found.last_rows[slot] = bound, NO_ROW


@inline
def narrow(found: TopK, slot: int) -> None:
    """Lower the bound as far as is possible without sorting."""
    if found.counts[slot] >= found.k > SORTED_UP_TO:
        farthest = -np.inf
        for distance in found.distances[slot, : found.counts[slot]]:
            farthest = max(farthest, distance)
        lower_bound(found, slot, farthest)


@inline
def write_result(found: TopK, slot: int, result: Neighbors, query: int) -> None:
    if result.by_row or found.k > SORTED_UP_TO:
        sort_pairs(found.distances[slot], found.rows[slot], found.counts[slot], found.sorting, result.by_row)
    result.counts[query] = min(found.counts[slot], found.k)
    for place in range(result.counts[query]):
        result.distances[query, place] = found.distances[slot, place]
        result.rows[query, place] = found.rows[slot, place]
