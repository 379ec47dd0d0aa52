"""Sparse rows, never made dense: an inverted index scores the rows, and those that may be near are measured.

With t the distance's term, key(x, q) = Σ t(x, 0) + Σ t(0, q) + Σ over shared columns of t(x, q) - t(x, 0) - t(0, q).
That form cancels, by at most a few roundings of the first two sums for each term, so the score shrinks those by more.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import Vector, broadcast, first_lane, load, movemask, prefix_mask, store, trailing_zeros, where
from nearkin.metrics.base import HUGE, TINY, Metric, rdist_limit
from nearkin.metrics.embedded import Cosine
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices
from nearkin.search.topk import Neighbors, TopK, narrow, push, start, tighten, write_result

SHRINK = 1 - 1e-8
SCORES = 16  # at a time
FULL_SHARE = 4  # a list with over a quarter of the rows is also kept with its zeros


class Lists(NamedTuple):
    """A compressed sparse matrix: list i is `indices[offsets[i]:offsets[i + 1]]`, ascending, with its `values`."""

    offsets: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: Any) -> "Lists":
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint64), matrix.data)


@inline
def _term(metric: Metric, a: float, b: float, column: int) -> Any:
    return metric.terms(broadcast(a, 1), broadcast(b, 1), column)


@subroutine
def _distance(metric: Metric, rows: Lists, row: int, queries: Lists, query: int) -> float:
    i, i_stop, j, j_stop = rows.offsets[row], rows.offsets[row + 1], queries.offsets[query], queries.offsets[query + 1]
    sums = _term(metric, 0.0, 0.0, 0)
    while i < i_stop and j < j_stop:
        left, right = rows.indices[i], queries.indices[j]
        a, b = rows.values[i] * (left <= right), queries.values[j] * (right <= left)
        sums = metric.fold(sums, _term(metric, a, b, min(left, right)))
        i, j = i + (left <= right), j + (right <= left)
    for rest in range(i, i_stop):
        sums = metric.fold(sums, _term(metric, rows.values[rest], 0.0, rows.indices[rest]))
    for rest in range(j, j_stop):
        sums = metric.fold(sums, _term(metric, 0.0, queries.values[rest], queries.indices[rest]))
    return metric.rdist_to_dist(metric.sums_to_rdist(metric.fold_lanes(sums)))


@kernel
def _own_sums(space: Metric, rows: Lists, sums: np.ndarray) -> None:
    for row in range(len(rows.offsets) - 1):
        for i in range(rows.offsets[row], rows.offsets[row + 1]):
            sums[row] += first_lane(_term(space, rows.values[i], 0.0, rows.indices[i])) * SHRINK


class Inverted(NamedTuple):
    rows: Lists
    by_column: Lists  # only the columns in use, so that a billion empty ones cost nothing
    full_lists: np.ndarray  # lists that hold a good share of the rows, with their zeros, which is faster to add up
    full_list_of: np.ndarray  # for each list, its place in `full_lists`, or -1
    own_sums: np.ndarray  # padded to whole vectors


class Asked(NamedTuple):
    queries: Lists
    lists: np.ndarray  # for each of their values, the list of its column, or -1
    own_sums: np.ndarray
    radii: np.ndarray


@inline
def _shared(space: Metric, a: Vector, b: Vector, column: int) -> Vector:
    zeros = where(a == a, 0.0, 0.0)
    return space.terms(a, b, column) - space.terms(a, zeros, column) - space.terms(zeros, b, column)


@inline
def _score(space: Metric, index: Inverted, asked: Asked, query: int, scores: np.ndarray) -> None:
    count, queries, by_column = len(index.rows.offsets) - 1, asked.queries, index.by_column
    for at in range(0, count, SCORES):
        store(scores, at, load(index.own_sums, at, SCORES) + asked.own_sums[query])
    for j in range(queries.offsets[query], queries.offsets[query + 1]):
        own, b, column = asked.lists[j], queries.values[j], signed(queries.indices[j])
        if own >= 0 and index.full_list_of[own] >= 0:
            values = index.full_lists[index.full_list_of[own]]
            for at in range(0, count, SCORES):
                shared = _shared(space, load(values, at, SCORES), broadcast(b, SCORES), column)
                store(scores, at, load(scores, at, SCORES) + shared)
        elif own >= 0:
            for i in range(unsigned(by_column.offsets[own]), unsigned(by_column.offsets[own + 1])):
                scores[by_column.indices[i]] += first_lane(
                    _shared(space, broadcast(by_column.values[i], 1), broadcast(b, 1), column)
                )


@inline
def _passing(scores: np.ndarray, at: int, count: int, limit: float) -> int:
    return movemask((load(scores, at, SCORES) <= limit) & prefix_mask(count - at, SCORES))


@kernel
def _search(
    metric: Metric,
    space: Metric,
    index: Inverted,
    asked: Asked,
    begin: int,
    end: int,
    scores: np.ndarray,
    found: TopK,
    result: Neighbors,
) -> None:
    count = len(index.rows.offsets) - 1
    for query in range(begin, end):
        _score(space, index, asked, query, scores)
        # Slot 1 gathers the k best scores. Measuring those nearly settles the bound, which rules out most other rows.
        start(found, 1, rdist_limit(metric, asked.radii[query]))
        for at in range(0, count, SCORES):
            passed = _passing(scores, at, count, found.bounds[1] * SHRINK)  # ties need not enter
            while passed:
                push(found, 1, scores[at + trailing_zeros(passed)], at + trailing_zeros(passed))
                passed &= passed - 1
        tighten(found, 1)
        start(found, 0, asked.radii[query])
        for row in found.rows[1, : found.counts[1]]:
            push(found, 0, _distance(metric, index.rows, row, asked.queries, query), row)
            scores[row] = np.nan
        narrow(found, 0)
        limit = rdist_limit(metric, found.bounds[0])
        for at in range(0, count, SCORES):
            passed = _passing(scores, at, count, limit)
            while passed:
                row = at + trailing_zeros(passed)
                passed &= passed - 1
                push(found, 0, _distance(metric, index.rows, row, asked.queries, query), row)
        write_result(found, 0, result, query)


@kernel
def _fill(metric: Metric, rows: Lists, queries: Lists, begin: int, end: int, out: np.ndarray) -> None:
    for query in range(begin, end):
        for row in range(out.shape[1]):
            out[query, row] = _distance(metric, rows, row, queries, query)


def _unit_rows(rows: Lists) -> Lists:
    sizes = np.diff(rows.offsets)
    starts, sizes = rows.offsets[:-1][sizes > 0], sizes[sizes > 0]
    values = rows.values / np.maximum.reduceat(np.abs(rows.values), starts).repeat(sizes)
    return rows._replace(values=values / np.sqrt(np.add.reduceat(values * values, starts)).repeat(sizes))


class SparseSearch:
    def __init__(self, metric: Metric, rows: Any) -> None:
        self.metric, self.space, self.size = metric, metric.bounding_metric(), rows.shape[0]
        if not metric.sparse:
            raise InputError("Metric 'chebyshev' not valid for sparse input. Use a finite p.")
        lists, own_sums = self._prepare(rows)
        if rows.shape[1] <= 4 * rows.nnz:
            columns, numbers = np.arange(rows.shape[1]), rows.indices
        else:
            columns, numbers = np.unique(rows.indices, return_inverse=True)
        by_column = type(rows)((lists.values, numbers, rows.indptr), shape=(self.size, len(columns))).tocsc()
        common = np.diff(by_column.indptr) > self.size // FULL_SHARE + SCORES
        full_lists = np.zeros((common.sum(), self.size + SCORES))
        full_lists[:, : self.size] = by_column[:, common].T.toarray()
        self.index = Inverted(
            lists, Lists.of(by_column), full_lists, np.where(common, common.cumsum() - 1, -1), own_sums
        )
        self.columns = np.append(columns, -1)
        self.seconds_each = 2e-6 + self.size * 1e-9 + (np.diff(by_column.indptr) ** 2.0).sum() / self.size * 1e-9

    def _prepare(self, matrix: Any) -> tuple[Lists, np.ndarray]:
        lists, sums = Lists.of(matrix), np.zeros(matrix.shape[0] + SCORES)
        if isinstance(self.metric, Cosine):
            lists = _unit_rows(lists)
            sums[:] = SHRINK  # also for an empty row, which is at a right angle to everything
            return lists, sums
        _own_sums(self.space, lists, sums)
        # A stray tiny value among ordinary ones is harmless; a whole row of them could be nearest by a lost margin.
        vanishing = self.space.weights is None and ((sums[:-SCORES] < 1e40 * TINY) & (np.diff(lists.offsets) > 0)).any()
        if vanishing or sums.max() > HUGE:
            raise InputError("Distances between these sparse rows would overflow or underflow float64. Rescale them.")
        return lists, sums

    def distances(self, queries: Any, n_jobs: int | None) -> np.ndarray:
        lists, out = self._prepare(queries)[0], np.empty((queries.shape[0], self.size))
        seconds_each = len(self.index.rows.values) * 5e-9
        parallel_slices(
            lambda span: _fill(self.metric, self.index.rows, lists, span.start, span.stop, out),
            len(out),
            seconds_each,
            n_jobs,
        )
        return out

    def nearest(self, queries: Any, radii: np.ndarray, result: Neighbors, workload: int, n_jobs: int | None) -> None:
        (prepared, sums), k = self._prepare(queries), result.rows.shape[1]
        lists = np.searchsorted(self.columns[:-1], queries.indices)
        lists[self.columns[lists] != queries.indices] = -1
        asked = Asked(prepared, lists, sums, radii)

        def work(span: slice) -> None:
            scores, found = np.empty(self.size + SCORES), TopK.empty(2, k)
            _search(self.metric, self.space, self.index, asked, span.start, span.stop, scores, found, result)

        parallel_slices(work, len(radii), self.seconds_each + k * 3e-7, n_jobs)
