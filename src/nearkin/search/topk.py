"""The top-k buffer that every engine feeds, and the `Neighbors` that come out of it.

For each query, a kernel calls `reset`, then `push` for each row that may be within `bounds[slot]`, then `write_result`.
The buffer keeps the first k rows by (distance, row) within the radius, in whatever order they are pushed.

It works in one of two ways:

small k
    The slot is always sorted, and its bound always up to date.
large k
    Rows are appended, and when there are 2k the slot is sorted and cut back to k. In between, the bound lags.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import boolean, inline
from nearkin.jit.simd import broadcast, load, shift_in, store, where
from nearkin.runtime.scratch import scratch
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.sorting import sort_pairs, sort_workspace

MAX_SMALL_K = 48
LANES = 8
NO_ROW = np.iinfo(np.int64).max  # sorts after every real row


class Neighbors(NamedTuple):
    """The rows found for each query, nearest first. A query's entries past its count mean nothing."""

    distances: FloatArray  # [query, rank]
    rows: IntArray  # [query, rank]
    counts: IntArray
    by_row: bool = False  # in row order instead; then a query with k or more in its radius gets any k of them

    @classmethod
    def empty(cls, n_queries: int, k: int, by_row: bool = False, reuse: "Neighbors | None" = None) -> "Neighbors":
        """`reuse` is an earlier one that is large enough to lend its memory."""
        if reuse is None:
            distances = np.empty((n_queries, k))
            rows = np.empty((n_queries, k), np.int64)
        else:
            distances = reuse.distances.ravel()[: n_queries * k].reshape(n_queries, k)
            rows = reuse.rows.ravel()[: n_queries * k].reshape(n_queries, k)
        return cls(distances, rows, np.zeros(n_queries, np.int64), by_row)

    def filled(self) -> BoolArray:
        """A mask of the entries that hold a neighbour."""
        return np.arange(self.rows.shape[1]) < self.counts[:, None]

    def view(self, span: slice) -> "Neighbors":
        """Some of the queries, in the same memory."""
        return Neighbors(self.distances[span], self.rows[span], self.counts[span], self.by_row)


class TopK(NamedTuple):
    """The buffer, with one slot for each query in progress."""

    distances: FloatArray  # [slot, position]
    rows: IntArray  # [slot, position]
    counts: IntArray
    bounds: FloatArray  # no row beyond this distance is wanted
    last_rows: IntArray  # nor, at exactly that distance, any after this one; for large k only
    sort_workspace: np.ndarray
    k: int

    @classmethod
    def empty(cls, n_slots: int, k: int) -> "TopK":
        in_whole_vectors = k + -k % LANES
        capacity = in_whole_vectors if k <= MAX_SMALL_K else 2 * k
        return cls(
            distances=aligned_empty((n_slots, capacity)),
            rows=aligned_empty((n_slots, capacity), np.int64),
            counts=np.empty(n_slots, np.int64),
            bounds=np.empty(n_slots),
            last_rows=np.empty(n_slots, np.int64),
            sort_workspace=sort_workspace(capacity),
            k=k,
        )

    @classmethod
    def for_one_call(cls, n_slots: int, k: int) -> "TopK":
        """As `empty`, but this thread may get the same memory again."""
        n_bytes = 32 * k * (n_slots + 6)  # the sort's workspace is as large as six slots
        return scratch(n_bytes, cls.empty, n_slots, k)


def push_steps(k: int) -> int:
    """For `small_kernel`: what it takes to keep one row."""
    return 25 * math.ceil(k / LANES) if k <= MAX_SMALL_K else 12


@inline
def reset(topk: TopK, slot: int, radius: float) -> None:
    """Empty the slot for a new query, which wants no row beyond `radius`."""
    topk.counts[slot] = 0
    topk.bounds[slot] = radius
    topk.last_rows[slot] = NO_ROW
    if topk.k <= MAX_SMALL_K:
        capacity = topk.rows.shape[1]
        for at in range(slot * capacity, (slot + 1) * capacity, LANES):
            store(topk.distances, at, broadcast(np.inf, LANES))
            store(topk.rows, at, broadcast(NO_ROW, LANES))


@inline
def push(topk: TopK, slot: int, distance: float, row: int) -> None:
    """Keep the row if it is among the nearest so far. The caller pushes each row at most once."""
    if distance <= topk.bounds[slot]:
        insert(topk, slot, distance, row)


@inline
def insert(topk: TopK, slot: int, distance: float, row: int) -> None:
    """As `push`, for a row known to be within the radius, though perhaps not within the bound."""
    count = topk.counts[slot]
    capacity = topk.rows.shape[1]
    if topk.k > MAX_SMALL_K:
        # Branch-free: always append, but count the row only if it may be wanted.
        topk.distances[slot, count] = distance
        topk.rows[slot, count] = row
        topk.counts[slot] += (distance < topk.bounds[slot]) | (row < topk.last_rows[slot])
        if topk.counts[slot] == capacity:
            sort_and_trim(topk, slot)
        return
    # An insertion sort on whole vectors, because the branch that ends a scalar one cannot be predicted. An entry that
    # sorts after the new pair gives way: to the entry on its left if that does too, and otherwise to the new pair.
    previous_distances = broadcast(-np.inf, LANES)
    previous_rows = broadcast(0, LANES)
    for at in range(slot * capacity, (slot + 1) * capacity, LANES):
        distances = load(topk.distances, at, LANES)
        rows = load(topk.rows, at, LANES)
        left_distances = shift_in(previous_distances, distances)
        left_rows = shift_in(previous_rows, rows)
        is_after = (distances > distance) | ((distances == distance) & (rows > row))
        left_is_after = (left_distances > distance) | ((left_distances == distance) & (left_rows > row))
        store(topk.distances, at, where(is_after, where(left_is_after, left_distances, distance), distances))
        store(topk.rows, at, where(is_after, where(left_is_after, left_rows, row), rows))
        previous_distances = distances
        previous_rows = rows
    topk.counts[slot] = min(count + 1, topk.k)
    topk.bounds[slot] = min(topk.bounds[slot], topk.distances[slot, topk.k - 1])


@inline
def sort_and_trim(topk: TopK, slot: int) -> None:
    """Sort the slot, keep its first k rows, and bring its bound up to date. For small k, all that holds already."""
    if topk.k > MAX_SMALL_K:
        by_row = boolean(False)
        sort_pairs(topk.distances[slot], topk.rows[slot], topk.counts[slot], topk.sort_workspace, by_row)
        if topk.counts[slot] >= topk.k:
            topk.counts[slot] = topk.k
            last = topk.k - 1
            if topk.distances[slot, last] <= topk.bounds[slot]:
                topk.bounds[slot] = topk.distances[slot, last]
                topk.last_rows[slot] = topk.rows[slot, last]


@inline
def shrink_bound(topk: TopK, slot: int, bound: float) -> None:
    """Want no more rows beyond `bound`. Those already in the slot stay."""
    if bound < topk.bounds[slot]:
        topk.bounds[slot] = bound
        topk.last_rows[slot] = NO_ROW


@inline
def refresh_bound(topk: TopK, slot: int) -> None:
    """Shrink a lagging bound as far as is possible without sorting: to the farthest row, once there are k."""
    if topk.counts[slot] >= topk.k > MAX_SMALL_K:
        farthest = -np.inf
        for distance in topk.distances[slot, : topk.counts[slot]]:
            farthest = max(farthest, distance)
        shrink_bound(topk, slot, farthest)


@inline
def write_result(topk: TopK, slot: int, result: Neighbors, query: int) -> None:
    """Copy the slot's rows to `result[query]`, in the order that it asks for. It must be k wide."""
    if result.by_row or topk.k > MAX_SMALL_K:
        sort_pairs(topk.distances[slot], topk.rows[slot], topk.counts[slot], topk.sort_workspace, result.by_row)
    result.counts[query] = min(topk.counts[slot], topk.k)
    for rank in range(result.counts[query]):
        result.distances[query, rank] = topk.distances[slot, rank]
        result.rows[query, rank] = topk.rows[slot, rank]
