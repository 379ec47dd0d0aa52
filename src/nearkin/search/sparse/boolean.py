"""The engine for sparse rows under a distance between rows of yes and no, such as Jaccard's.

Such a distance follows from three counts. Two are the numbers of stored values, and the postings of a query's columns
give the third for every row. So the distances are exact at once, and nothing is measured again.
"""

import functools
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, unsigned
from nearkin.metrics.boolean import Boolean
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.dataset import Dataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.sparse.distance import Compressed
from nearkin.search.sparse.rows import SparseDataset
from nearkin.search.topk import Neighbors, TopK, insert, reset, write_result


class Overlaps(NamedTuple):
    """What it takes to count the columns that each query shares with each row."""

    postings: Compressed  # a list of rows for each column ID
    row_sizes: IntArray  # the number of stored values
    query_indptr: IntArray
    query_column_ids: IntArray  # for each stored value, or ABSENT


class SparseBooleanEngine(BaselineEngine):
    """The baseline for sparse rows of yes and no."""

    name = "sparse"  # as the other baseline for sparse rows, since no dataset has both
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, SparseDataset) and isinstance(dataset.metric, Boolean)

    def __init__(self, dataset: SparseDataset) -> None:
        assert isinstance(dataset.metric, Boolean)
        self.dataset = dataset
        self.metric = dataset.metric
        self._row_sizes = np.diff(dataset.rows.indptr)

    @functools.cached_property
    def _postings(self) -> Compressed:
        return Compressed.from_scipy(self.dataset.postings())

    def _overlaps(self, queries: Matrix) -> Overlaps:
        indptr = Compressed.from_scipy(queries).indptr
        return Overlaps(self._postings, self._row_sizes, indptr, self.dataset.column_ids_of(queries))

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        return self.dataset.scoring_seconds

    def search(self, job: Job, result: Neighbors) -> IntArray:
        overlaps, n_rows = self._overlaps(job.queries), self.dataset.n_rows

        def search_span(span: slice) -> None:
            work = np.empty(n_rows, np.int64), np.empty(n_rows), TopK.empty(1, job.k)
            _search(self.metric, overlaps, job.radii, span.start, span.stop, *work, result)

        parallel_slices(
            search_span, len(job.radii), self.dataset.scoring_seconds + job.k * costs.BRUTE_PUSH, job.n_jobs
        )
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        overlaps, n_rows = self._overlaps(queries), self.dataset.n_rows
        table = np.empty((queries.shape[0], n_rows))

        def fill_span(span: slice) -> None:
            _fill_table(self.metric, overlaps, span.start, span.stop, np.empty(n_rows, np.int64), table)

        parallel_slices(fill_span, len(table), self.dataset.scoring_seconds, n_jobs)
        return table


@inline
def _measure_rows(metric: Boolean, overlaps: Overlaps, query: int, n_both: IntArray, distances: FloatArray) -> None:
    """Write one query's distance to every row. `n_both` is working space."""
    postings, row_sizes = overlaps.postings, overlaps.row_sizes
    start, stop = overlaps.query_indptr[query], overlaps.query_indptr[query + 1]
    for row in range(len(n_both)):
        n_both[row] = 0
    for list_id in overlaps.query_column_ids[start:stop]:
        if list_id >= 0:
            for i in range(unsigned(postings.indptr[list_id]), unsigned(postings.indptr[list_id + 1])):
                n_both[postings.indices[i]] += 1
    for row in range(len(n_both)):
        distances[row] = metric.from_counts(n_both[row], row_sizes[row] - n_both[row], stop - start - n_both[row])


@kernel
def _search(
    metric: Boolean,
    overlaps: Overlaps,
    radii: FloatArray,
    begin: int,
    end: int,
    n_both: IntArray,
    distances: FloatArray,
    topk: TopK,
    result: Neighbors,
) -> None:
    """Fill in `result` for queries `begin` to `end`. `n_both` and `distances` are working space, one for each row."""
    for query in range(begin, end):
        _measure_rows(metric, overlaps, query, n_both, distances)
        bound = radii[query]
        reset(topk, 0, bound)
        for row in range(len(distances)):
            # Most rows may tie, by sharing nothing. They come in order, so once k are held a tie cannot enter.
            if distances[row] < bound or (distances[row] == bound and topk.counts[0] < topk.k):
                insert(topk, 0, distances[row], row)
                bound = topk.bounds[0]
        write_result(topk, 0, result, query)


@kernel
def _fill_table(metric: Boolean, overlaps: Overlaps, begin: int, end: int, n_both: IntArray, table: FloatArray) -> None:
    """Write `table[query, row]` for queries `begin` to `end`. `n_both` is working space, one for each row."""
    for query in range(begin, end):
        _measure_rows(metric, overlaps, query, n_both, table[query])
