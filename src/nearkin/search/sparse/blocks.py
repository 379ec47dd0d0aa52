"""Scoring sparse rows against a block of queries at once, in float32, for distances that a dot product bounds.

The block is laid out densely, with a vector for each column that it uses and a lane for each query. One pass over the
rows then takes a fused product of vectors for each stored value.

A row's *score* is (1 - m)|x|² - 2x·q, in units that make the longest row 1. With u = 2⁻²⁴ and at most n stored
values in a row, rounding the values and summing them changes it by under 2.2(n + 4)u(|x|² + |q|²). Take m to be that
factor. Then score + (1 - m)|q|² is a lower bound on the rdist, apart from UNDERFLOW_SLACK.

Each query keeps its best scores, a few more than k, and measures those rows. If the last of them is ruled out by the
k-th distance, so is every row that was not kept. If not, as with long ties, the query is handed back.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import REGISTER_BITS, add_products, aligned_empty
from nearkin.jit.decorators import inline, kernel, signed, unsigned
from nearkin.jit.simd import broadcast, load, movemask, store, trailing_zeros
from nearkin.metrics.base import Metric, rdist_limit
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.dataset import Dataset
from nearkin.search.engine import Engine, Job
from nearkin.search.sparse.distance import Compressed, sparse_distance
from nearkin.search.sparse.rows import SparseDataset, SparseQueries
from nearkin.search.topk import Neighbors, TopK, push, refresh_bound, reset, sort_and_trim, write_result

BLOCK = min(64, REGISTER_BITS // 4)  # queries
SPARE_SCORES = 8
MAX_ROW_VALUES = 100_000  # up to this, 2.2 covers the higher-order terms of the error
MAX_QUERY_NORM = 1e20  # in those units; a longer query could overflow float32
UNDERFLOW_SLACK = 1e-25
MAX_BLOCK_BYTES = 1 << 26


class ScaledRows(NamedTuple):
    """The training rows in the units of the score. Queries take the same `scale` and `shrink`."""

    indptr: IntArray
    column_ids: np.ndarray  # in uint32
    values: np.ndarray  # in float32
    norms: np.ndarray  # (1 - m)|x|², in float32
    scale: float
    shrink: float  # 1 - m


class Block(NamedTuple):
    """Working space for BLOCK queries."""

    vectors: np.ndarray  # [vector, lane], in float32: -2 times the queries' values. The first is all zeros
    vector_of_column: np.ndarray  # by column ID; all 0 between blocks
    limits: np.ndarray  # for each lane, the highest score that is still wanted
    scores: np.ndarray  # of one row
    best_scores: TopK  # a slot for each lane
    nearest: TopK  # one slot


class SparseBlockEngine(Engine):
    """For many queries among rows that mostly share a column with each."""

    name = "sparse_blocks"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return (
            isinstance(dataset, SparseDataset)
            and dataset.bounding_metric.norm == 2
            and dataset.bounding_metric.weights is None
            and np.diff(dataset.rows.indptr).max() <= MAX_ROW_VALUES
        )

    def __init__(self, dataset: SparseDataset) -> None:
        self.dataset = dataset

    @functools.cached_property
    def _scaled_rows(self) -> ScaledRows:
        rows, norms = self.dataset.rows, self.dataset.norms
        scale = 1 / math.sqrt(norms.max() or 1.0)
        shrink = 1 - 2.2 * (int(np.diff(rows.indptr).max()) + 4) * 2.0**-24
        values = np.multiply(rows.values, scale, out=np.empty(len(rows.values), np.float32))
        scaled_norms = (norms * (scale * scale * shrink)).astype(np.float32)
        return ScaledRows(rows.indptr, self.dataset.column_ids.astype(np.uint32), values, scaled_norms, scale, shrink)

    def _query_seconds(self, job: Job) -> float:
        n_rows, n_values = self.dataset.n_rows, len(self.dataset.rows.values)
        scoring = (n_values * costs.SPARSE_BLOCK_VALUE + n_rows * costs.SPARSE_BLOCK_ROW) / min(BLOCK, len(job.radii))
        selecting = (job.typical_k + SPARE_SCORES) * math.log(2 + n_rows / job.typical_k) * costs.BRUTE_PUSH
        return costs.SPARSE_QUERY + scoring + selecting + job.typical_k * costs.SPARSE_NEIGHBOR

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        building = 0 if "_scaled_rows" in vars(self) else len(self.dataset.rows.values) * costs.SPARSE_SCALE_VALUE
        return building / job.workload + self._query_seconds(job)

    def search(self, job: Job, result: Neighbors) -> IntArray:
        dataset, rows = self.dataset, self._scaled_rows
        queries = dataset.prepare_queries(job.queries, job.radii)
        is_settled = np.zeros(len(job.radii), bool)

        def search_span(span: slice) -> None:
            edges = queries.rows.indptr[np.append(np.arange(span.start, span.stop, BLOCK), span.stop)]
            n_vectors = 1 + min(np.diff(edges).max(), dataset.n_column_ids)
            if 4 * BLOCK * n_vectors > MAX_BLOCK_BYTES:
                return
            block = Block(
                aligned_empty((n_vectors, BLOCK), np.float32),
                np.zeros(dataset.n_column_ids, np.uint32),
                aligned_empty((BLOCK,), np.float32),
                aligned_empty((BLOCK,), np.float32),
                TopK.empty(BLOCK, job.k + SPARE_SCORES),
                TopK.empty(1, job.k),
            )
            _search_blocks(
                dataset.metric, dataset.rows, rows, queries, span.start, span.stop, block, result, is_settled
            )

        parallel_slices(search_span, len(is_settled), self._query_seconds(job), job.n_jobs, step=BLOCK)
        return np.flatnonzero(~is_settled)


@kernel
def _search_blocks(
    metric: Metric,
    rows: Compressed,
    scaled: ScaledRows,
    queries: SparseQueries,
    begin: int,
    end: int,
    block: Block,
    result: Neighbors,
    is_settled: BoolArray,
) -> None:
    """Fill in `result` for queries `begin` to `end`, and say for each whether it is right.

    The caller ensures that `block` has a vector for each column that any BLOCK of them use, and one more.
    """
    for first in range(begin, end, BLOCK):
        stop = min(first + BLOCK, end)
        _lay_out(metric, scaled, queries, first, stop, block)
        _keep_best_scores(scaled, block)
        for query in range(first, stop):
            is_settled[query] = _measure(metric, rows, scaled, queries, query, query - first, block)
            write_result(block.nearest, 0, result, query)
        for column_id in queries.column_ids[queries.rows.indptr[first] : queries.rows.indptr[stop]]:
            if column_id >= 0:
                block.vector_of_column[column_id] = 0


@inline
def _score_limit(metric: Metric, scaled: ScaledRows, norms: FloatArray, query: int, distance: float) -> float:
    """The highest score of a row within this distance of the query."""
    return (rdist_limit(metric, distance) - norms[query] * scaled.shrink) * scaled.scale**2 + UNDERFLOW_SLACK


@inline
def _lay_out(metric: Metric, scaled: ScaledRows, queries: SparseQueries, first: int, stop: int, block: Block) -> None:
    """Put queries `first` to `stop` in the lanes of the block. Spare lanes want no row."""
    zeros = broadcast(np.float32(0), BLOCK)
    store(block.vectors, 0, zeros)
    store(block.limits, 0, zeros - np.float32(np.inf))
    n_vectors = 1
    for lane, query in enumerate(range(first, stop)):
        reset(block.best_scores, lane, _score_limit(metric, scaled, queries.norms, query, queries.radii[query]))
        block.limits[lane] = block.best_scores.bounds[lane]
        for j in range(queries.rows.indptr[query], queries.rows.indptr[query + 1]):
            column_id = queries.column_ids[j]
            if column_id < 0:
                continue
            if not block.vector_of_column[column_id]:
                block.vector_of_column[column_id] = n_vectors
                store(block.vectors, n_vectors * BLOCK, zeros)
                n_vectors += 1
            block.vectors[block.vector_of_column[column_id], lane] = -2 * scaled.scale * queries.rows.values[j]


@inline
def _keep_best_scores(scaled: ScaledRows, block: Block) -> None:
    """Score every row against the block, and keep each lane's best."""
    for row in range(len(scaled.indptr) - 1):
        scores = broadcast(scaled.norms[row], BLOCK)
        for i in range(unsigned(scaled.indptr[row]), unsigned(scaled.indptr[row + 1])):
            vector = load(block.vectors, signed(block.vector_of_column[scaled.column_ids[i]]) * BLOCK, BLOCK)
            scores = add_products(scores, broadcast(scaled.values[i], BLOCK), vector)
        hits = movemask(scores <= load(block.limits, 0, BLOCK))
        if hits:
            store(block.scores, 0, scores)
        while hits:
            lane = trailing_zeros(hits)
            hits &= hits - 1
            push(block.best_scores, lane, np.float64(block.scores[lane]), row)
            block.limits[lane] = block.best_scores.bounds[lane]


@inline
def _measure(
    metric: Metric, rows: Compressed, scaled: ScaledRows, queries: SparseQueries, query: int, lane: int, block: Block
) -> bool:
    """Put the nearest of a lane's rows in `block.nearest`, and return whether all the others are ruled out."""
    best, nearest = block.best_scores, block.nearest
    sort_and_trim(best, lane)
    reset(nearest, 0, queries.radii[query])
    if queries.norms[query] * scaled.scale**2 > MAX_QUERY_NORM:
        return False
    for rank in range(best.counts[lane]):
        if rank == nearest.k:
            refresh_bound(nearest, 0)
        if best.distances[lane, rank] > _score_limit(metric, scaled, queries.norms, query, nearest.bounds[0]):
            return True
        row = best.rows[lane, rank]
        push(nearest, 0, sparse_distance(metric, rows, row, queries.rows, query), row)
    return best.counts[lane] < best.k
