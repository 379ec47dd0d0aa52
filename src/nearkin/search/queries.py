"""The two questions that users ask of an index: the k nearest rows, and the rows within a radius."""

from typing import Any

import numpy as np
from scipy import sparse

from nearkin.jit.decorators import inline, kernel
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_slices
from nearkin.search.duplicates import DuplicateGroups
from nearkin.search.index import Index
from nearkin.search.sorting import sort_pairs, sorting_room
from nearkin.search.topk import Neighbors

FIRST_RADIUS_GUESS = 128  # rows


def check_enough_rows(k: int, size: int, queries: Any) -> None:
    if k > size - (queries is None):
        raise InputError(
            f"Expected n_neighbors {'<' if queries is None else '<='} n_samples_fit, but n_neighbors = {k}, "
            f"n_samples_fit = {size}, n_samples = {size if queries is None else queries.shape[0]}. "
            "Lower n_neighbors, or fit on more rows."
        )


def too_few_in_graph(k: float, fewest: int) -> InputError:
    return InputError(
        f"{k:g} neighbors per samples are required, but some samples have only {fewest} neighbors in the precomputed "
        "graph. Lower n_neighbors, or compute the graph with more."
    )


def k_nearest(index: Index, queries: Any, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Distances and rows, by (distance, row). With `queries` None, those of each training row, itself left out."""
    check_enough_rows(k, index.size, queries)
    count, wanted = index.size if queries is None else queries.shape[0], k + (queries is None)
    require_memory(16 * count * k, "The list of neighbours", "Ask for fewer queries at a time, or lower n_neighbors.")
    whole = Neighbors.empty(count, k)

    def keep(chosen: np.ndarray, nearest: Neighbors, _: bool) -> None:
        nonlocal whole
        distances, rows, counts, _ = index.expanded(nearest, wanted, n_jobs)
        if counts.min() < wanted:
            raise too_few_in_graph(wanted, counts.min())
        if queries is None:
            others = rows != chosen[:, None]
            others[others.all(axis=1), -1] = False
            distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        if len(chosen) == count:
            whole = Neighbors(distances, rows, counts)
        else:
            whole.distances[chosen[0] : chosen[-1] + 1], whole.rows[chosen[0] : chosen[-1] + 1] = distances, rows

    index.search(queries, wanted, keep, np.full(count, np.inf), n_jobs, may_widen=False)
    return whole.distances, whole.rows


def checked_radius(radius: Any, index: Index, queries: Any) -> np.ndarray:
    """A new array with one for each query."""
    radii, count = np.asarray(radius), index.size if queries is None else queries.shape[0]
    valid = radii.dtype.kind in "fiu" and radii.shape in ((), (1,), (count,)) and (radii >= 0).all()
    require(valid, "radius", "a number of 0 or more, or one for each query", radius)
    return np.full(count, radii, np.float64)


def _count(index: Index, nearest: Neighbors, final: bool) -> tuple[np.ndarray, np.ndarray]:
    """How many training rows each query found, and which may have more within their radius. Those count 0."""
    unfinished = (nearest.counts == nearest.rows.shape[1]) & (not final)
    nearest.counts[unfinished] = 0
    if index.groups is None:
        return nearest.counts, unfinished
    filled = nearest.filled()
    copies = index.groups.offsets[nearest.rows[filled] + 1] - index.groups.offsets[nearest.rows[filled]]
    return np.bincount(np.nonzero(filled)[0], copies, len(filled)).astype(np.int64), unfinished


def count_within(index: Index, queries: Any, radius: Any, n_jobs: int | None) -> np.ndarray:
    counts = np.empty(queries.shape[0], np.int64)

    def keep(chosen: np.ndarray, nearest: Neighbors, final: bool) -> np.ndarray:
        counts[chosen], unfinished = _count(index, nearest, final)
        return unfinished

    index.search(queries, FIRST_RADIUS_GUESS, keep, checked_radius(radius, index, queries), n_jobs)
    return counts


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _list_rows(
    nearest: Neighbors,
    groups: DuplicateGroups | None,
    own_rows: np.ndarray,
    begin: int,
    end: int,
    room: np.ndarray,
    out: tuple,
) -> None:
    """Write each query's training rows, other than its own, from its start in `out`, and note where they stop."""
    distances, rows, starts, stops = out
    for query in range(begin, end):
        at, count = starts[query], nearest.counts[query]
        if groups is None and own_rows[query] < 0:
            _copy(nearest.distances[query, :count], distances[at:])
            _copy(nearest.rows[query, :count], rows[at:])
            continue
        for place in range(count):
            first = last = nearest.rows[query, place]
            if groups is not None:
                first, last = groups.offsets[first], groups.offsets[first + 1] - 1
            for member in range(first, last + 1):
                distances[at] = nearest.distances[query, place]
                rows[at] = member if groups is None else groups.members[member]
                at += rows[at] != own_rows[query]
        stops[query] = at
        if groups is not None:
            sort_pairs(distances[starts[query] :], rows[starts[query] :], at - starts[query], room, nearest.by_row)


def within_radius(
    index: Index, queries: Any, radius: Any, by_distance: bool, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Object arrays of the distances and rows at most `radius` away, by (distance, row) or by row.

    With `queries` None, those of each training row, itself left out.
    """
    all_distances, all_rows = np.empty((2, index.size if queries is None else queries.shape[0]), object)

    def keep(chosen: np.ndarray, nearest: Neighbors, final: bool) -> np.ndarray:
        counts, unfinished = _count(index, nearest, final)
        stops, total = counts.cumsum(), counts.sum()
        distances, rows, starts, _ = out = np.empty(total), np.empty(total, np.int64), stops - counts, stops
        own_rows, most = chosen if queries is None else np.full(len(chosen), -1), int(counts.max()) + 1
        parallel_slices(
            lambda span: _list_rows(nearest, index.groups, own_rows, span.start, span.stop, sorting_room(most), out),
            len(chosen),
            5e-9 * total / len(chosen),
            n_jobs,
        )
        parts = list(map(slice, starts.tolist(), stops.tolist()))
        all_distances[chosen] = np.fromiter(map(distances.__getitem__, parts), object, len(parts))
        all_rows[chosen] = np.fromiter(map(rows.__getitem__, parts), object, len(parts))
        return unfinished

    index.search(
        queries, FIRST_RADIUS_GUESS, keep, checked_radius(radius, index, queries), n_jobs, by_row=not by_distance
    )
    return all_distances, all_rows


def csr_parts(values: Any, rows: Any, size: int) -> tuple[Any, np.ndarray, np.ndarray]:
    """An array of values (or None) and of rows for each query, as the parts of a CSR matrix with `size` columns."""
    offsets = np.cumsum([0, *map(len, rows)])
    kind = sparse.get_index_dtype(maxval=max(size, offsets[-1]))  # which SciPy would otherwise copy them to
    return None if values is None else np.concatenate(values), np.concatenate(rows, dtype=kind), offsets.astype(kind)
