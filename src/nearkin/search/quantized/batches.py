"""One pass of some queries over the packed codes of one quantizer: filter and re-rank, a batch of queries at a time.

The tiles scored so far are always a fair sample of the rows (see `packing`). So at a few *checkpoints* each query
guesses its k-th distance from its candidates, and filters by that. If k rows then turn up within the guess, they are
the true k. If not, the query is searched again without guessing.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import REGISTER_BITS
from nearkin.jit.decorators import inline, kernel, signed
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.brute import pair_seconds
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job
from nearkin.search.quantized.codes import QuantizationParams, quantize_rows
from nearkin.search.quantized.microkernel import HEADROOM, QUERY_BLOCK, TILE_ROWS, Tiles, filter_tiles
from nearkin.search.quantized.packing import PackedCodes
from nearkin.search.quantized.quantizers import Quantizer
from nearkin.search.quantized.rerank import (
    GAIN,
    GAVE_UP,
    OFFSET,
    SLACK,
    Batch,
    guess_bounds,
    rerank_batch,
    update_limit,
)
from nearkin.search.topk import Neighbors, reset, write_result

MAX_BATCH_BYTES = 1 << 23  # of candidates and top-k buffers
MAX_BATCH_WORDS = 60_000  # of the queries' codes, which should stay in the cache
CANDIDATES_PER_NEIGHBOR = 4
SPARE_CANDIDATES = 1024
EXTRA_WORDS_PER_ROW = 2  # starting and comparing a score take as long as this many words
GUESS_TOO_LOW = -1  # in place of a count of false positives

# The fields of a checkpoint.
TILE = 0
RANK = 1  # 0 for no guess
LAST_CHECKPOINT_RATIO = 3  # the last guess comes after a third of the tiles
CHECKPOINT_RATIO = 5  # and each earlier one after a fifth as many


def filter_seconds(quantizer: Quantizer, n_rows: float) -> float:
    """The time to score every row for one query of a full query block."""
    return n_rows * (quantizer.word_cost + EXTRA_WORDS_PER_ROW) * costs.QUANTIZED_WORD * 512 / REGISTER_BITS


def rerank_seconds(metric: Metric) -> float:
    """The time to fetch and measure one candidate."""
    return costs.RERANK_FETCH_ROW + metric.n_columns * costs.RERANK_FETCH_VALUE + pair_seconds(metric)


def finding_seconds(metric: Metric, n_rows: int, k: int) -> float:
    """The time to list and measure the candidates of one query."""
    listing = costs.QUANTIZED_CANDIDATE * math.log2(2 + n_rows / k)
    return costs.QUANTIZED_QUERY + k * (listing + rerank_seconds(metric))


class Operands(NamedTuple):
    """What every pass of one job reads, whatever its quantizer."""

    points: Points  # the training rows, as the real metric reads them
    queries: Points  # likewise
    embedded_queries: Points
    embedding_error: float  # how far embedding may have moved a row and a query apart
    radii: FloatArray
    linear_limits: FloatArray = np.empty((2, 0))  # for inner products: [OFFSET or GAIN, query]

    @classmethod
    def of(cls, dataset: DenseDataset, job: Job) -> "Operands":
        queries = dataset.prepare_queries(job.queries, job.n_jobs)
        embedded_queries, query_error = dataset.metric.embed(queries)
        _, row_error = dataset.embedding()
        return cls(dataset.points, queries, embedded_queries, row_error + query_error, job.radii)


class FilterPass:
    """A job, bound to the codes of one quantizer.

    Attributes
    ----------
    row_error : float
        All the rounding error of a pair, in units of the code, except for that of quantizing the query.
    max_candidates, list_bytes : int
        How many candidates a query can hold, and the memory that those and its top-k buffer take.
    """

    def __init__(
        self,
        metric: Metric,
        packed: PackedCodes,
        operands: Operands,
        job: Job,
        result: Neighbors,
        query_params: QuantizationParams | None = None,
    ) -> None:
        self.query_params = query_params or packed.params
        self.metric, self.packed, self.operands, self.job, self.result = metric, packed, operands, job, result
        embedding_error = operands.embedding_error * packed.params.scale
        self.row_error = packed.max_error + embedding_error + packed.quantizer.rounding_slack
        self.max_candidates = min(CANDIDATES_PER_NEIGHBOR * job.typical_k + SPARE_CANDIDATES, packed.tiles.n_positions)
        self.list_bytes = 8 * self.max_candidates + 16 * job.k

    def run(self, query_ids: IntArray, max_false_positives: int) -> IntArray:
        """Fill in the result for these queries, and return how many false positives each had.

        A query that goes over the maximum may give up. Its count is then GAVE_UP, and its result is not valid.
        """
        false_positives = self._run_batches(query_ids, max_false_positives, guesses=not self.job.has_radius)
        to_redo = false_positives == GUESS_TOO_LOW
        if np.count_nonzero(to_redo):
            false_positives[to_redo] = self._run_batches(query_ids[to_redo], max_false_positives, guesses=False)
        return false_positives

    def _run_batches(self, query_ids: IntArray, max_false_positives: int, guesses: bool) -> IntArray:
        metric, packed, job = self.metric, self.packed, self.job
        quantizer = packed.quantizer
        n_rows = packed.tiles.n_positions
        checkpoints = _checkpoints(len(packed.tiles.words), job.k, guesses)
        false_positives = np.empty(len(query_ids), np.int64)

        def search_span(span: slice) -> None:
            n_queries = span.stop - span.start
            n_bytes = (n_queries + 2 * QUERY_BLOCK) * (self.list_bytes + 4 * quantizer.n_columns)
            batch = scratch(n_bytes, Batch.empty, quantizer, n_queries, job.k, self.max_candidates)
            _search_batch(
                metric,
                quantizer,
                packed.tiles,
                self.query_params,
                self.row_error,
                self.operands,
                query_ids[span],
                checkpoints,
                max_false_positives,
                batch,
                self.result,
                false_positives[span],
            )

        reranking = 2 * job.typical_k * rerank_seconds(metric)
        query_seconds = filter_seconds(quantizer, n_rows) + costs.QUANTIZED_QUERY_IN_BATCH + reranking
        max_queries = max(QUERY_BLOCK, min(MAX_BATCH_BYTES // self.list_bytes, MAX_BATCH_WORDS // quantizer.n_words))
        parallel_slices(search_span, len(query_ids), query_seconds, job.n_jobs, max_queries, QUERY_BLOCK)
        return false_positives


@functools.lru_cache(maxsize=64)
def _checkpoints(n_tiles: int, k: int, guesses: bool) -> IntArray:
    """Ascending pairs (tile, rank): by that tile, it is unlikely that `rank` of the k nearest have been seen.

    So the candidate of that rank is probably no nearer than the k-th neighbour. The last pair is (n_tiles, 0).
    """
    checkpoints = [(n_tiles, 0)]
    tile = n_tiles // LAST_CHECKPOINT_RATIO if guesses else 0
    while tile:
        # The number seen is binomial. Go three standard deviations above its mean, and a little more for small means.
        share = tile / n_tiles
        deviation = math.sqrt(k * share * (1 - share))
        rank = min(k, math.ceil(k * share + 3 * deviation + 1.3))
        if tile * TILE_ROWS >= 2 * rank:
            checkpoints.append((tile, rank))
        if tile == 1:
            break
        tile = max(1, tile // CHECKPOINT_RATIO)
    return np.array(checkpoints[::-1], np.int64)


@kernel
def _search_batch(
    metric: Metric,
    quantizer: Quantizer,
    tiles: Tiles,
    params: QuantizationParams,
    row_error: float,
    operands: Operands,
    query_ids: IntArray,
    checkpoints: IntArray,
    max_false_positives: int,
    batch: Batch,
    result: Neighbors,
    false_positives: IntArray,
) -> None:
    """Fill in `result` for these queries. For each, write its count of false positives, GAVE_UP or GUESS_TOO_LOW.

    The caller ensures that `batch` was made for this quantizer, this k and exactly this many queries.
    """
    points, queries, candidates = operands.points, operands.queries, batch.candidates
    start_batch(metric, quantizer, params, row_error, operands, query_ids, batch)
    # Filter from checkpoint to checkpoint. Re-rank when lists fill up.
    half_full = (candidates.rows.shape[1] - HEADROOM) // 2
    for checkpoint in range(len(checkpoints)):
        while not filter_tiles(quantizer, tiles, batch.codes, candidates, batch.log, checkpoints[checkpoint, TILE]):
            rerank_batch(metric, points, queries, batch, half_full, max_false_positives)
        if checkpoints[checkpoint, RANK]:
            guess_bounds(metric, points, queries, batch, checkpoints[checkpoint, RANK])
    finish_batch(metric, operands, query_ids, batch, result, false_positives)


@inline
def start_batch(
    metric: Metric,
    quantizer: Quantizer,
    params: QuantizationParams,
    row_error: float,
    operands: Operands,
    query_ids: IntArray,
    batch: Batch,
) -> None:
    """Quantize the queries and set their limits. Slots of padding repeat the last query, and let no row pass."""
    candidates, topk, codes = batch.candidates, batch.topk, batch.codes
    for slot in range(len(batch.query_ids)):
        batch.query_ids[slot] = query_ids[min(slot, len(query_ids) - 1)]
        batch.false_positives[slot] = 0
        candidates.counts[slot] = 0
        candidates.limits[slot] = -np.inf
        candidates.next_tiles[slot // QUERY_BLOCK] = 0
    quantize_rows(operands.embedded_queries, batch.query_ids, params, codes)
    for slot, query in enumerate(query_ids):
        gain, slack = quantizer.gain_and_slack(params.scale, row_error + codes.errors[slot])
        if metric.is_signed():
            offset = quantizer.limit_offset(0.0, codes.sums[slot]) + operands.linear_limits[OFFSET, query]
            gain = operands.linear_limits[GAIN, query]
        else:
            offset = quantizer.limit_offset(codes.squared_norms[slot], codes.sums[slot])
        batch.limit_terms[slot, OFFSET] = offset
        batch.limit_terms[slot, GAIN] = gain
        batch.limit_terms[slot, SLACK] = slack
        reset(topk, slot, operands.radii[query])
        update_limit(metric, batch, slot)


@inline
def finish_batch(
    metric: Metric, operands: Operands, query_ids: IntArray, batch: Batch, result: Neighbors, false_positives: IntArray
) -> None:
    """Re-rank what is left, write the results, and check the guesses.

    Rows beyond the final bound were not looked for, so it must hold k rows, or be the radius.
    """
    topk = batch.topk
    # Literals would compile it a second time.
    rerank_batch(metric, operands.points, operands.queries, batch, signed(0), signed(GAVE_UP))
    for slot, query in enumerate(query_ids):
        write_result(topk, slot, result, query)
        bound = topk.bounds[slot]
        holds_k = topk.counts[slot] >= topk.k and (result.by_row or result.distances[query, topk.k - 1] <= bound)
        is_settled = holds_k or bound == operands.radii[query] or batch.false_positives[slot] == GAVE_UP
        false_positives[slot] = batch.false_positives[slot] if is_settled else GUESS_TOO_LOW
