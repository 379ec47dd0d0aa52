"""The collector that every search feeds: `start`, `offer` rows while reading `bounds`, then `deliver`.

It keeps the k first rows by (distance, row number) within a radius, whatever the order of the offers.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.jit import inline, routine
from nearkin.runtime.lanes import load, shift_in, spread, store, where

BLOCK = 8
SORTED_UP_TO = 48  # up to this k, each offer is inserted in order; beyond it, offers pile up and are sorted in bulk
NO_ROW = np.iinfo(np.int64).max


class Neighbours(NamedTuple):
    """For each query, its first `counts` distances and rows, nearest first. Entries past the count mean nothing."""

    distances: np.ndarray
    rows: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, queries: int, k: int) -> "Neighbours":
        return cls(np.empty((queries, k)), np.empty((queries, k), np.int64), np.zeros(queries, np.int64))

    def filled(self) -> np.ndarray:
        return np.arange(self.rows.shape[1]) < self.counts[:, None]


class Found(NamedTuple):
    """Working space with one slot for each query in progress, and a last one for sorting."""

    distances: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    bounds: np.ndarray  # no row beyond this distance is wanted
    buckets: np.ndarray
    k: int

    @classmethod
    def empty(cls, slots: int, k: int) -> "Found":
        shape = slots + 1, k + -k % BLOCK if k <= SORTED_UP_TO else k + k // 2
        buckets = np.empty(2 * shape[1] + 2, np.uint32)
        return cls(np.empty(shape), np.empty(shape, np.int64), np.empty(slots, np.int64), np.empty(slots), buckets, k)


@inline
def start(found: Found, slot: int, radius: float) -> None:
    found.counts[slot], found.bounds[slot] = 0, radius
    if found.k <= SORTED_UP_TO:
        room = found.rows.shape[1]
        for at in range(slot * room, (slot + 1) * room, BLOCK):
            store(found.distances, at, spread(np.inf, BLOCK))
            store(found.rows, at, spread(NO_ROW, BLOCK))


@inline
def offer(found: Found, slot: int, distance: float, row: int) -> None:
    if distance <= found.bounds[slot]:
        insert(found, slot, distance, row)


@inline
def insert(found: Found, slot: int, distance: float, row: int) -> None:
    """As `offer`, for a row known to be within the radius, though perhaps not within the bound."""
    count, room = found.counts[slot], found.rows.shape[1]
    if found.k > SORTED_UP_TO:
        found.distances[slot, count], found.rows[slot, count], found.counts[slot] = distance, row, count + 1
        if count + 1 == room:
            tighten(found, slot)
        return
    # Whole vectors move up by one, because the branch that ends a scalar insertion cannot be predicted.
    before_distances, before_rows = spread(-np.inf, BLOCK), spread(0, BLOCK)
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


@routine
def tighten(found: Found, slot: int) -> None:
    """Bring the slot into order and its bound up to date."""
    if found.k > SORTED_UP_TO:
        sort_pairs(found.distances[slot], found.rows[slot], found.counts[slot], found)
        if found.counts[slot] >= found.k:
            found.counts[slot] = found.k
            found.bounds[slot] = min(found.bounds[slot], found.distances[slot, found.k - 1])


@inline
def deliver(found: Found, slot: int, result: Neighbours, query: int) -> None:
    if found.k > SORTED_UP_TO:
        tighten(found, slot)
    result.counts[query] = found.counts[slot]
    for place in range(found.counts[slot]):
        result.distances[query, place] = found.distances[slot, place]
        result.rows[query, place] = found.rows[slot, place]


@inline
def sort_pairs(distances: np.ndarray, rows: np.ndarray, count: int, found: Found) -> None:
    """Deal the pairs into buckets of equal width, then finish with Shell's sort, which is quick on such input."""
    spare_distances, spare_rows, buckets = found.distances[-1], found.rows[-1], found.buckets
    low, high, last = np.inf, 0.0, 2.0 * count
    for i in range(count):
        spare_distances[i], spare_rows[i] = distances[i], rows[i]
        low, high = min(low, distances[i]), max(high, distances[i] if distances[i] < np.inf else 0.0)
    scale = last / (high - low + 1e-290)
    for bucket in range(2 * count + 2):
        buckets[bucket] = 0
    for i in range(count):
        buckets[_bucket((distances[i] - low) * scale, last)] += 1
    fullest = before = 0
    for bucket in range(2 * count + 1):
        size = buckets[bucket]
        buckets[bucket], before, fullest = before, before + size, max(fullest, size)
    for i in range(count):
        own = _bucket((spare_distances[i] - low) * scale, last)
        distances[buckets[own]], rows[buckets[own]] = spare_distances[i], spare_rows[i]
        buckets[own] += 1
    gap = max(1, fullest // 8)
    while gap:
        for i in range(gap, count):
            distance, row, at = distances[i], rows[i], i
            while at >= gap and (
                distances[at - gap] > distance or (distances[at - gap] == distance and rows[at - gap] > row)
            ):
                distances[at], rows[at] = distances[at - gap], rows[at - gap]
                at -= gap
            distances[at], rows[at] = distance, row
        gap = (gap * 3 // 8) | 1 if gap > 1 else 0


@inline
def _bucket(position: float, last: float) -> np.uint32:
    return np.uint32(position if position < last else last)  # infinity and NaN go last
