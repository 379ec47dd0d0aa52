"""The two questions that users ask of an index: the k nearest rows, and the rows within a radius.

Queries come from `Index.check_queries`. None stands for the training rows, each of which is left out of its own answer.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearkin.jit.decorators import inline, small_kernel
from nearkin.runtime import costs
from nearkin.runtime.compat import index_dtype
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.memory import require_memory
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix, ObjectArray
from nearkin.search.duplicates import DuplicateGroups
from nearkin.search.index import Index
from nearkin.search.sorting import sort_pairs, sort_workspace
from nearkin.search.topk import Neighbors

INITIAL_RADIUS_K = 128  # the k with which a radius search starts
LEAVE_NONE_OUT = -1


def check_enough_rows(k: int, size: int, queries: Matrix | None) -> None:
    """Refuse a k that `size` training rows cannot fill, in scikit-learn's words."""
    n_available = size - 1 if queries is None else size
    if k > n_available:
        raise InputError(
            f"Expected n_neighbors {'<' if queries is None else '<='} n_samples_fit, but n_neighbors = {k}, "
            f"n_samples_fit = {size}, n_samples = {size if queries is None else queries.shape[0]}. "
            "Lower n_neighbors, or fit on more rows."
        )


def too_few_in_graph_error(k: float, fewest: int) -> InputError:
    """The error for a precomputed sparse graph in which some query has only `fewest` entries."""
    return InputError(
        f"{k:g} neighbors per samples are required, but some samples have only {fewest} neighbors in the precomputed "
        "graph. Lower n_neighbors, or compute the graph with more."
    )


def _query_count(index: Index, queries: Matrix | None) -> int:
    return index.n_rows if queries is None else queries.shape[0]


def k_nearest(index: Index, queries: Matrix | None, k: int, n_jobs: int | None) -> tuple[FloatArray, IntArray]:
    """The distances and the rows of each query's k nearest, sorted by (distance, row)."""
    check_enough_rows(k, index.n_rows, queries)
    n_queries = _query_count(index, queries)
    n_wanted = k + 1 if queries is None else k
    require_memory(
        16 * n_queries * k, "The list of neighbours", "Ask for fewer queries at a time, or lower n_neighbors."
    )
    all_distances: FloatArray = np.empty((n_queries, k))
    all_rows: IntArray = np.empty((n_queries, k), np.int64)

    def keep(query_ids: IntArray, nearest: Neighbors, final: bool) -> None:
        nonlocal all_distances, all_rows
        distances, rows, counts, _ = index.expand_duplicates(nearest, n_wanted, n_jobs)
        if counts.min() < n_wanted:
            raise too_few_in_graph_error(n_wanted, counts.min())
        if queries is None:
            distances, rows = without_own_rows(distances, rows, query_ids)
        if len(query_ids) == n_queries:  # the only batch, so nothing will overwrite it
            all_distances = distances
            all_rows = rows
        else:
            span = slice(query_ids[0], query_ids[-1] + 1)
            all_distances[span] = distances
            all_rows[span] = rows

    index.search(queries, n_wanted, keep, np.full(n_queries, np.inf), n_jobs, may_widen=False)
    return all_distances, all_rows


def without_own_rows(distances: FloatArray, rows: IntArray, own_rows: IntArray) -> tuple[FloatArray, IntArray]:
    """Each query's neighbours less its own row or, where others have crowded that out, less the last."""
    kept = rows != own_rows[:, None]
    kept[kept.all(axis=1), -1] = False
    return distances[kept].reshape(len(rows), -1), rows[kept].reshape(len(rows), -1)


def checked_radius(radius: ArrayLike, index: Index, queries: Matrix | None) -> FloatArray:
    """A new array with one radius for each query."""
    radii = np.asarray(radius)
    n_queries = _query_count(index, queries)
    least = -np.inf if index.metric is not None and index.metric.is_signed() else 0
    valid = radii.dtype.kind in "fiu" and radii.shape in ((), (1,), (n_queries,)) and bool((radii >= least).all())
    require(valid, "radius", f"a number{' of 0 or more' if least == 0 else ''}, or one for each query", radius)
    return np.full(n_queries, radii, np.float64)


def _count_finished(index: Index, nearest: Neighbors, final: bool) -> tuple[IntArray, BoolArray]:
    """How many training rows each query found, and a mask of the queries that may have more within their radius.

    Those will be searched again, so they count 0, and are emptied in `nearest` too.
    """
    unfinished = (nearest.counts == nearest.rows.shape[1]) & (not final)
    nearest.counts[unfinished] = 0
    if index.groups is None:
        return nearest.counts, unfinished
    filled = nearest.filled()
    found_groups = nearest.rows[filled]
    group_sizes = index.groups.offsets[found_groups + 1] - index.groups.offsets[found_groups]
    counts = np.bincount(np.nonzero(filled)[0], weights=group_sizes, minlength=len(filled))
    return counts.astype(np.int64), unfinished


def count_within(index: Index, queries: Matrix, radius: ArrayLike, n_jobs: int | None) -> IntArray:
    """How many training rows are at most `radius` from each query."""
    counts = np.empty(queries.shape[0], np.int64)

    def keep(query_ids: IntArray, nearest: Neighbors, final: bool) -> BoolArray:
        counts[query_ids], unfinished = _count_finished(index, nearest, final)
        return unfinished

    index.search(queries, INITIAL_RADIUS_K, keep, checked_radius(radius, index, queries), n_jobs)
    return counts


def within_radius(
    index: Index, queries: Matrix | None, radius: ArrayLike, by_distance: bool, n_jobs: int | None
) -> tuple[ObjectArray, ObjectArray]:
    """For each query, an array of the distances and one of the rows at most `radius` away.

    They are sorted by (distance, row) or, without `by_distance`, by row.
    """
    all_distances, all_rows = np.empty((2, _query_count(index, queries)), object)

    def keep(query_ids: IntArray, nearest: Neighbors, final: bool) -> BoolArray:
        counts, unfinished = _count_finished(index, nearest, final)
        leave_out = query_ids if queries is None else np.full(len(query_ids), LEAVE_NONE_OUT)
        lists = _ragged_neighbors(nearest, counts, index.groups, leave_out, n_jobs)
        spans = list(map(slice, lists.starts.tolist(), lists.stops.tolist()))
        all_distances[query_ids] = _views(lists.distances, spans)
        all_rows[query_ids] = _views(lists.rows, spans)
        return unfinished

    radii = checked_radius(radius, index, queries)
    index.search(queries, INITIAL_RADIUS_K, keep, radii, n_jobs, by_row=not by_distance)
    return all_distances, all_rows


def _views(values: np.ndarray, spans: list[slice]) -> ObjectArray:
    """`values[span]` for each span, without a loop in Python."""
    return np.fromiter(map(values.__getitem__, spans), object, len(spans))


class RaggedNeighbors(NamedTuple):
    """Lists of any length, end to end. Query q has `distances[starts[q]:stops[q]]`, and the same part of `rows`."""

    distances: FloatArray
    rows: IntArray
    starts: IntArray
    stops: IntArray


def _ragged_neighbors(
    nearest: Neighbors, counts: IntArray, groups: DuplicateGroups | None, leave_out: IntArray, n_jobs: int | None
) -> RaggedNeighbors:
    """The `counts[q]` training rows that the `nearest` unique rows stand for, less row `leave_out[q]`."""
    total = int(counts.sum())
    stops = counts.cumsum()
    lists = RaggedNeighbors(np.empty(total), np.empty(total, np.int64), stops - counts, stops)
    longest = int(counts.max())

    def list_span(span: slice) -> None:
        _list_rows(nearest, groups, leave_out, span.start, span.stop, sort_workspace(longest + 1), lists)

    parallel_slices(list_span, len(counts), costs.COPY_NEIGHBOR * total / len(counts), n_jobs)
    return lists


@small_kernel(lambda *arguments: 8 * len(arguments[-1].rows) + 4 * len(arguments[-1].starts))
def _list_rows(
    nearest: Neighbors,
    groups: DuplicateGroups | None,
    leave_out: IntArray,
    begin: int,
    end: int,
    workspace: np.ndarray,
    lists: RaggedNeighbors,
) -> None:
    """Write the training rows of queries `begin` to `end` into `lists`, and move a stop back if a row is left out.

    The caller ensures that each list has room for all its rows, and that the workspace can sort the longest.
    """
    distances, rows, starts, stops = lists
    for query in range(begin, end):
        at = starts[query]
        n_found = nearest.counts[query]
        if groups is None and leave_out[query] == LEAVE_NONE_OUT:
            _copy(nearest.distances[query, :n_found], distances[at:])
            _copy(nearest.rows[query, :n_found], rows[at:])
            continue
        for rank in range(n_found):
            first = last = nearest.rows[query, rank]  # without groups, a row is its own only member
            if groups is not None:
                first, last = groups.offsets[first], groups.offsets[first + 1] - 1
            for member in range(first, last + 1):
                distances[at] = nearest.distances[query, rank]
                rows[at] = member if groups is None else groups.members[member]
                at += rows[at] != leave_out[query]  # branch-free: the next row overwrites one that is left out
        stops[query] = at
        if groups is not None:  # the members of different groups interleave
            start = starts[query]
            sort_pairs(distances[start:], rows[start:], at - start, workspace, nearest.by_row)


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy to the start of `target`. Assigning to a slice may allocate, which kernels cannot."""
    for i in range(len(source)):
        target[i] = source[i]


def csr_parts(
    values: np.ndarray | Sequence[np.ndarray] | None, rows: np.ndarray | Sequence[np.ndarray], size: int
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The (data, indices, indptr) of a CSR matrix with `size` columns, from each query's values and rows.

    Without `values`, the data are None.
    """
    offsets = np.cumsum([0, *map(len, rows)])
    index_type = index_dtype(max(size, offsets[-1]))  # which SciPy would otherwise copy them to
    data = None if values is None else np.concatenate(values)
    return data, np.concatenate(rows, dtype=index_type), offsets.astype(index_type)
