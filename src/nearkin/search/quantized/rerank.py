"""Re-ranking: measuring the candidates exactly, best scores first, and lowering the filter's limits as bounds fall."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.compress import REGISTER_LANES, compress
from nearkin.jit.decorators import float32, inline, signed, subroutine
from nearkin.jit.simd import (
    bit_count,
    broadcast,
    load,
    maximum,
    minimum,
    movemask,
    prefix_mask,
    reduce_max,
    reduce_min,
    store,
    trailing_zeros,
    where,
)
from nearkin.metrics.base import MARGIN, Metric, rdist_limit
from nearkin.metrics.points import Points, prefetch_ends, prefetch_row
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.codes import Codes
from nearkin.search.quantized.microkernel import HEADROOM, QUERY_BLOCK, Candidates, HitLog, append_candidates
from nearkin.search.quantized.quantizers import Quantizer
from nearkin.search.quantized.refine import NO_FINE_CODES, REJECTS_PER_FALSE_POSITIVE, FineCodes, refine
from nearkin.search.topk import TopK, push, refresh_bound, shrink_bound

LANES = 16
TO_RERANK = -1  # the last list of `Candidates.rows` belongs to no query; it holds the rows to measure next
GAVE_UP = 1 << 36  # in place of the count of a query that had too many false positives; no sum of counts reaches it
GUESS_MARGIN = 1e-6
RANK_TOLERANCE = 16  # a rank may be overshot by one part in this many

PREFETCH_BYTES = 10_000  # are fetched ahead of the row being measured
MIN_PREFETCH_ROWS = 4
PREFETCH_BYTES_PER_ROW = 128  # beyond its values, for the cache lines at its ends
PREFETCH_NEXT_QUERY_ROWS = 32  # are fetched while the query before is re-ranked

# The terms of a query's limit, as `quantizers` defines them.
OFFSET = 0
GAIN = 1
SLACK = 2


class Batch(NamedTuple):
    """Working space for the queries that are filtered together.

    Slots are padded to whole query blocks. Only the real queries have one in `topk`.
    """

    query_ids: IntArray  # the query in each slot
    codes: Codes
    limit_terms: FloatArray  # [slot, term]
    log: HitLog
    candidates: Candidates
    topk: TopK
    guess_rows: IntArray  # for `guess_bounds`
    false_positives: IntArray  # how many rows each has measured that a perfect filter would have stopped, or GAVE_UP
    fine: FineCodes = NO_FINE_CODES  # which candidates meet before they are measured

    @classmethod
    def empty(
        cls, quantizer: Quantizer, n_queries: int, k: int, max_candidates: int, n_spare_slots: int = 0
    ) -> "Batch":
        n_slots = n_queries + n_spare_slots + -(n_queries + n_spare_slots) % QUERY_BLOCK
        return cls(
            query_ids=np.empty(n_slots, np.int64),
            codes=quantizer.empty_codes(n_slots),
            limit_terms=np.empty((n_slots, 3)),
            log=HitLog.empty(n_slots, quantizer.score_type),
            candidates=Candidates.empty(n_slots, max_candidates + HEADROOM),
            topk=TopK.empty(n_queries, k),
            guess_rows=np.empty(n_slots, np.int64),
            false_positives=np.empty(n_slots, np.int64),
        )


@inline
def code_radius(metric: Metric, batch: Batch, slot: int) -> float:
    """The gain·√K + slack of `quantizers`, for the slot's bound."""
    rdist = rdist_limit(metric, batch.topk.bounds[slot])
    return batch.limit_terms[slot, GAIN] * np.sqrt(rdist) + batch.limit_terms[slot, SLACK]


@inline
def update_limit(metric: Metric, batch: Batch, slot: int) -> float:
    """Set the slot's score limit from its bound. A query that gave up lets no row pass.

    Returns the limit in float32. Listed scores are rounded the same way, which keeps their order.
    """
    offset = batch.limit_terms[slot, OFFSET]
    if batch.false_positives[slot] == GAVE_UP:
        limit = -np.inf
    elif metric.is_signed():  # as `inner_product` defines it
        limit = offset + batch.limit_terms[slot, GAIN] * batch.topk.bounds[slot]
    else:
        radius = code_radius(metric, batch, slot)
        limit = offset + radius * radius * MARGIN
    batch.candidates.limits[slot] = limit
    return float32(limit)


@subroutine
def rerank_batch(
    metric: Metric, points: Points, queries: Points, batch: Batch, longer_than: int, max_false_positives: int
) -> None:
    """Re-rank each list of candidates that is over this length. A query with too many false positives gives up."""
    candidates = batch.candidates
    n_queries = len(batch.topk.counts)
    for slot in range(n_queries):
        if candidates.counts[slot] > longer_than:
            next_slot = min(slot + 1, n_queries - 1)
            for row in candidates.rows[next_slot, : min(candidates.counts[next_slot], PREFETCH_NEXT_QUERY_ROWS)]:
                prefetch_ends(points, signed(row))
            _rerank_query(metric, points, queries, batch, slot)
            if batch.false_positives[slot] > max_false_positives:
                batch.false_positives[slot] = GAVE_UP
                candidates.limits[slot] = -np.inf


@inline
def _rerank_query(metric: Metric, points: Points, queries: Points, batch: Batch, slot: int) -> None:
    """Empty one query's candidates into its top-k buffer.

    If that is not yet full, the k best scores go first. They nearly settle the bound, which then rules out most of the
    rest unmeasured.
    """
    candidates = batch.candidates
    topk = batch.topk
    query = batch.query_ids[slot]
    n_candidates = candidates.counts[slot]
    rows = candidates.rows[TO_RERANK]
    rows_ahead = MIN_PREFETCH_ROWS + PREFETCH_BYTES // (points.values.strides[0] + PREFETCH_BYTES_PER_ROW)
    limit = update_limit(metric, batch, slot)
    if n_candidates > topk.k > topk.counts[slot]:
        rerank_limit = _score_at_rank(candidates.scores[slot], n_candidates, topk.k)
    else:
        rerank_limit = limit
    while candidates.counts[slot]:
        n_passed = _partition_candidates(candidates, slot, min(rerank_limit, limit), limit)
        n_rows = refine(batch.fine, query, rdist_limit(metric, topk.bounds[slot]), rows, n_passed)
        n_false_positives = (n_passed - n_rows) // REJECTS_PER_FALSE_POSITIVE
        for i in range(min(rows_ahead, n_rows)):
            prefetch_row(points, signed(rows[i]))
        for i in range(n_rows):
            row = signed(rows[i])
            upcoming_row = signed(rows[min(i + rows_ahead, n_rows - 1)])
            distance = _exact_distance(metric, points, row, queries, query, upcoming_row)
            n_false_positives += distance > max(topk.bounds[slot] * MARGIN, topk.bounds[slot])
            push(topk, slot, distance, row)
        batch.false_positives[slot] += n_false_positives
        refresh_bound(topk, slot)
        rerank_limit = limit = update_limit(metric, batch, slot)


@inline
def _exact_distance(metric: Metric, points: Points, row: int, queries: Points, query: int, upcoming_row: int) -> float:
    """The distance of one pair. Meanwhile, the upcoming row is fetched from memory."""
    return metric.distance(metric.rdist(points, row, queries, query, upcoming_row), points, row, queries, query)


@inline
def _partition_candidates(candidates: Candidates, slot: int, rerank_limit: float, keep_limit: float) -> int:
    """Split one query's candidates three ways by quantized score, and return how many are to be measured now.

    score <= rerank_limit               moved to `candidates.rows[TO_RERANK]`
    rerank_limit < score <= keep_limit  kept, compacted in place and in order
    otherwise                           dropped

    The caller ensures that `rows[TO_RERANK]` is as long as the query's list, in whole vectors. Bounds are not checked.
    """
    n_candidates, first = candidates.counts[slot], slot * candidates.rows.shape[1]
    to_rerank = candidates.rows[TO_RERANK]
    n_rerank, next_kept = 0, first
    for i in range(0, n_candidates, REGISTER_LANES):
        scores = load(candidates.scores, first + i, REGISTER_LANES)
        rows = load(candidates.rows, first + i, REGISTER_LANES)
        is_real = movemask(prefix_mask(n_candidates - i, REGISTER_LANES))
        moved = movemask(scores <= rerank_limit) & is_real
        kept = movemask(scores <= keep_limit) & is_real & ~moved
        store(to_rerank, n_rerank, compress(moved, rows))
        n_rerank += bit_count(moved)
        next_kept = append_candidates(candidates, next_kept, kept, scores, rows)  # never past what has been read
    candidates.counts[slot] = next_kept - first
    return n_rerank


@subroutine
def guess_bounds(metric: Metric, points: Points, queries: Points, batch: Batch, rank: int) -> None:
    """Shrink each query's bound to the distance of the candidate whose score has this rank, and drop those beyond it.

    A query with fewer candidates keeps its bound. A guess may be too low, which the caller must check at the end.
    """
    candidates = batch.candidates
    n_queries = len(batch.topk.counts)
    rows = batch.guess_rows
    for slot in range(n_queries):
        rows[slot] = _row_at_rank(candidates, slot, rank)
        prefetch_row(points, rows[slot])
    for slot in range(n_queries):
        if candidates.counts[slot] >= rank:
            upcoming_row = rows[min(slot + 2, n_queries - 1)]
            guess = _exact_distance(metric, points, rows[slot], queries, batch.query_ids[slot], upcoming_row)
            guess = guess if metric.is_signed() else abs(guess)  # a distance that underflowed is negative
            shrink_bound(batch.topk, slot, guess + abs(guess) * GUESS_MARGIN)
            _partition_candidates(candidates, slot, -np.inf, update_limit(metric, batch, slot))


@inline
def _row_at_rank(candidates: Candidates, slot: int, rank: int) -> int:
    """The candidate whose score has about this rank, or row 0 if there are too few."""
    if candidates.counts[slot] < rank:
        return 0
    scores = candidates.scores[slot]
    score = _score_at_rank(scores, candidates.counts[slot], rank)
    at = 0
    while not movemask(load(scores, at, LANES) == score):
        at += LANES
    lane = trailing_zeros(movemask(load(scores, at, LANES) == score))
    return signed(candidates.rows[slot, at + lane])


@subroutine
def _score_at_rank(scores: np.ndarray, n_scores: int, rank: int) -> float:
    """One of the first `n_scores` float32 scores, with at least `rank` and seldom many more at or below it.

    It bisects on the value. Each pass counts the scores up to a pivot, without branching, and moves one end of the
    interval to the nearest score on its side. The caller ensures that `scores` is padded to whole vectors.
    """
    low = float32(-np.inf)
    high = float32(np.inf)
    pivot = float32(np.inf)  # so that the first pass finds the least and the greatest score
    while True:
        n_below = 0
        greatest_below = broadcast(low, LANES)
        least_above = broadcast(high, LANES)
        least = broadcast(high, LANES)
        for at in range(0, n_scores, LANES):
            values = load(scores, at, LANES)
            is_real = prefix_mask(n_scores - at, LANES)
            is_below = is_real & (values <= pivot)
            n_below += bit_count(movemask(is_below))
            greatest_below = where(is_below, maximum(greatest_below, values), greatest_below)
            least_above = where(is_real & (values > pivot), minimum(least_above, values), least_above)
            least = where(is_real, minimum(least, values), least)
        if n_below >= rank or n_below == n_scores:
            low = max(low, reduce_min(least))
            high = reduce_max(greatest_below)
        else:
            low = reduce_min(least_above)
        if low >= high or rank <= n_below <= rank + rank // RANK_TOLERANCE:
            return high
        pivot = low / float32(2) + high / float32(2)
        pivot = pivot if low <= pivot < high else low  # rounding may have put it outside
