"""Brute force: measuring every pair. It suits any compiled metric, and is the quickest engine for small jobs.

Training rows are taken a chunk at a time. A chunk is transposed, so that one vector holds the same column of BLOCK_ROWS
rows, and it stays in the first-level cache while several queries pass over it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import inline, small_kernel
from nearkin.jit.first_call import has_run_in_python
from nearkin.jit.simd import load, movemask, prefix_mask, store, trailing_zeros
from nearkin.metrics.base import Metric, rdist_limit
from nearkin.metrics.blocks import BLOCK_ROWS, Columns, block_rdists, transpose_rows
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.topk import Neighbors, TopK, push, push_steps, reset, write_result

MAX_QUERIES_AT_ONCE = 32
MAX_QUERY_STEPS = 15_000
CHUNK_VALUES = 3072  # this many fit in the first-level cache


def pair_seconds(metric: Metric) -> float:
    """The time to measure one pair whose rows are in the cache."""
    overhead = costs.BRUTE_PAIR_IN_BLOCK if metric.by_column else costs.BRUTE_PAIR_ALONE
    return overhead + metric.n_columns * metric.relative_cost * costs.COLUMN


class BruteEngine(BaselineEngine):
    """The baseline for dense rows."""

    name = "brute"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, DenseDataset)

    def __init__(self, dataset: DenseDataset) -> None:
        self.dataset = dataset
        metric = dataset.metric
        self._pair_seconds = pair_seconds(metric)
        self._transpose_seconds = 0.0  # for each row
        if metric.by_column:
            self._transpose_seconds = costs.BRUTE_TRANSPOSE_ROW + metric.n_columns * costs.BRUTE_TRANSPOSE_VALUE

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        return self._query_seconds(len(job.radii), job.typical_k)

    def _query_seconds(self, n_queries: int, k: int) -> float:
        n_rows = self.dataset.n_rows
        row_seconds = self._pair_seconds + self._transpose_seconds / min(n_queries, MAX_QUERIES_AT_ONCE)
        n_pushes = k * math.log(2 + n_rows / k)  # for rows in random order
        return costs.BRUTE_QUERY + n_rows * row_seconds + n_pushes * costs.BRUTE_PUSH

    def search(self, job: Job, result: Neighbors) -> IntArray:
        metric = self.dataset.metric
        queries = self.dataset.prepare_queries(job.queries, job.n_jobs)

        def search_span(span: slice) -> None:
            topk = TopK.for_one_call(min(span.stop - span.start, MAX_QUERIES_AT_ONCE), job.k)
            chunk = Chunk.for_one_call(metric)
            _search(metric, self.dataset.points, queries, job.radii, span.start, span.stop, chunk, topk, result)

        n_queries = len(job.radii)
        parallel_slices(search_span, n_queries, self._query_seconds(n_queries, job.k), job.n_jobs)
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        metric = self.dataset.metric
        prepared = self.dataset.prepare_queries(queries, n_jobs)
        table = np.empty((len(prepared.values), self.dataset.n_rows))

        def fill_span(span: slice) -> None:
            _fill_table(metric, self.dataset.points, prepared, span.start, span.stop, Chunk.for_one_call(metric), table)

        query_seconds = self.dataset.n_rows * (costs.BRUTE_TABLE_ENTRY + self._pair_seconds)
        parallel_slices(fill_span, len(table), query_seconds, n_jobs)
        return table


class Chunk(NamedTuple):
    """Working space for a run of training rows. Its length is a multiple of BLOCK_ROWS."""

    rdists: FloatArray  # from each row to the query at hand
    columns: Columns | None  # the rows, transposed; None if the metric measures one pair at a time

    @classmethod
    def empty(cls, n_columns: int, by_column: bool) -> "Chunk":
        n_rows = BLOCK_ROWS * max(1, CHUNK_VALUES // ((n_columns + 1) * BLOCK_ROWS))
        if not by_column:
            return cls(aligned_empty((n_rows,)), None)
        memory = aligned_empty((1 + n_columns, n_rows))
        return cls(memory[0], Columns(memory[1:]))

    @classmethod
    def for_one_call(cls, metric: Metric) -> "Chunk":
        """As `empty`, but this thread may get the same memory again."""
        return scratch(8 * BLOCK_ROWS * metric.n_columns, cls.empty, metric.n_columns, metric.by_column)


# The next two take a chunk's `columns` as an argument of its own, since only then does Numba drop the unused branch.


@inline
def _load_chunk(points: Points, first_row: int, n_rows: int, columns: Columns | None) -> None:
    if columns is not None:
        transpose_rows(points, range(first_row, first_row + n_rows), columns.values)


@inline
def _measure_chunk(
    metric: Metric,
    points: Points,
    first_row: int,
    n_rows: int,
    queries: Points,
    query: int,
    rdists: FloatArray,
    columns: Columns | None,
) -> None:
    """Write the rdists from one query to the rows last given to `_load_chunk`. Those past `n_rows` mean nothing."""
    if columns is None:
        for position in range(n_rows):
            rdists[position] = metric.rdist(points, first_row + position, queries, query, first_row)
    else:
        for position in range(0, n_rows, BLOCK_ROWS):
            store(rdists, position, block_rdists(metric, columns, position, queries.values, query))


def _measuring_steps(metric: Metric, n_pairs: int) -> float:
    """For `small_kernel`."""
    if metric.by_column:
        return n_pairs * (0.5 + 0.45 * metric.n_columns * metric.relative_cost)
    return n_pairs * (3 + metric.n_columns * min(metric.relative_cost, 8))


def _search_steps(metric: Metric, points: Points, queries: Points, *arguments: Any) -> float:
    """A long scan is compiled even for one query, since such calls come in streams, and each should be quick.

    Once one has run as plain Python, though, a longer one must not come as a surprise wait.
    """
    n_rows, k = len(points.values), arguments[-1].rows.shape[1]
    steps = _measuring_steps(metric, n_rows) + (BLOCK_ROWS + k * math.log(2 + n_rows / k)) * push_steps(k)
    return steps * len(queries.values) if steps <= MAX_QUERY_STEPS or has_run_in_python(_search) else math.inf


@small_kernel(_search_steps)
def _search(
    metric: Metric,
    points: Points,
    queries: Points,
    radii: FloatArray,
    begin: int,
    end: int,
    chunk: Chunk,
    topk: TopK,
    result: Neighbors,
) -> None:
    """Fill in `result` for queries `begin` to `end`, taking as many at once as `topk` has slots.

    The caller ensures that the queries are as wide as the rows, that `chunk` was made for this metric, and that `topk`
    and `result` have the same k.
    """
    n_rows = len(points.values)
    rdists = chunk.rdists
    for first_query in range(begin, end, len(topk.counts)):
        n_slots = min(len(topk.counts), end - first_query)
        for slot in range(n_slots):
            reset(topk, slot, radii[first_query + slot])
        for first_row in range(0, n_rows, len(rdists)):
            n_in_chunk = min(len(rdists), n_rows - first_row)
            _load_chunk(points, first_row, n_in_chunk, chunk.columns)
            for slot in range(n_slots):
                query = first_query + slot
                limit = rdist_limit(metric, topk.bounds[slot])
                _measure_chunk(metric, points, first_row, n_in_chunk, queries, query, rdists, chunk.columns)
                for block in range(0, n_in_chunk, BLOCK_ROWS):
                    hits = movemask(load(rdists, block, BLOCK_ROWS) <= limit)  # one bit for each row
                    if not hits:
                        continue
                    hits &= movemask(prefix_mask(n_in_chunk - block, BLOCK_ROWS))
                    while hits:
                        position = block + trailing_zeros(hits)
                        hits &= hits - 1  # clears the lowest bit
                        row = first_row + position
                        push(topk, slot, metric.distance(rdists[position], points, row, queries, query), row)
                    limit = rdist_limit(metric, topk.bounds[slot])
        for slot in range(n_slots):
            write_result(topk, slot, result, first_query + slot)


@small_kernel(lambda metric, points, queries, begin, end, chunk, table: _measuring_steps(metric, table.size))
def _fill_table(
    metric: Metric, points: Points, queries: Points, begin: int, end: int, chunk: Chunk, table: FloatArray
) -> None:
    """Write `table[query, row]` for queries `begin` to `end` and every training row.

    The caller ensures that the queries are as wide as the rows, that `chunk` was made for this metric, and that `table`
    has a row for each query and a column for each training row.
    """
    n_rows = len(points.values)
    rdists = chunk.rdists
    for first_row in range(0, n_rows, len(rdists)):
        n_in_chunk = min(len(rdists), n_rows - first_row)
        _load_chunk(points, first_row, n_in_chunk, chunk.columns)
        for query in range(begin, end):
            _measure_chunk(metric, points, first_row, n_in_chunk, queries, query, rdists, chunk.columns)
            distances = table[query, first_row:]
            for position in range(n_in_chunk):
                distances[position] = metric.distance(rdists[position], points, first_row + position, queries, query)
