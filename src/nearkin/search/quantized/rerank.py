"""Measuring the rows that pass the filter, best score first, and setting the filter's limits from the results."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, signed, subroutine, unsigned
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
    trailing_zeros,
    where,
)
from nearkin.metrics.base import MARGIN, Metric, rdist_limit
from nearkin.metrics.points import Points, prefetch_ends, prefetch_row
from nearkin.search.quantized.microkernel import HEADROOM, TEAM, Log, Pending
from nearkin.search.quantized.quantizers import Grid, Rounded
from nearkin.search.topk import TopK, lower_bound, narrow, push

SCORES = 16  # at a time
AHEAD_BYTES = 10_000  # fetched ahead of the row being measured
SHORT_LIST = 32  # so many rows are fetched while the query before is measured
GAVE_UP = 1 << 36


class Batch(NamedTuple):
    """Working space for the queries that sweep together, in whole teams. Slot i works on query `chosen[i]`."""

    chosen: np.ndarray
    rounded: Rounded
    words: np.ndarray  # the levels of `rounded`
    scales: np.ndarray  # for each slot, the grid's offset, gain and slack
    log: Log
    pending: Pending
    found: TopK
    ranked_rows: np.ndarray
    wasted: np.ndarray  # how many rows each has measured that a perfect filter would have stopped, or GAVE_UP

    @classmethod
    def empty(cls, grid: Grid, queries: int, k: int, listed: int) -> "Batch":
        slots = queries + -queries % TEAM
        rounded, (chosen, ranked_rows, wasted) = grid.room_for(slots), np.empty((3, slots), np.int64)
        lists = (
            Log.empty(slots, grid.score_type),
            Pending.empty(slots, listed + HEADROOM + SCORES),
            TopK.empty(queries, k),
        )
        return cls(chosen, rounded, rounded.levels.view(np.int32), np.empty((slots, 3)), *lists, ranked_rows, wasted)


@subroutine
def cut_off(scores: np.ndarray, count: int, wanted: int) -> float:
    """One of the scores, with at least `wanted` and seldom many more at or below it. Bisects without branching."""
    low, high, middle = np.float32(-np.inf), np.float32(np.inf), np.float32(np.inf)
    while True:
        below, under, over, least = 0, broadcast(low, SCORES), broadcast(high, SCORES), broadcast(high, SCORES)
        for at in range(0, count, SCORES):
            values, real = load(scores, at, SCORES), prefix_mask(count - at, SCORES)
            below += bit_count(movemask(real & (values <= middle)))
            under = where(real & (values <= middle), maximum(under, values), under)
            over = where(real & (values > middle), minimum(over, values), over)
            least = where(real, minimum(least, values), least)
        if below >= wanted or below == count:
            low, high = max(low, reduce_min(least)), reduce_max(under)
        else:
            low = reduce_min(over)
        if low >= high or wanted <= below <= wanted + wanted // 16:
            return high
        middle = low / np.float32(2) + high / np.float32(2)
        middle = middle if low <= middle < high else low


@inline
def _take(pending: Pending, slot: int, up_to: float, keep_to: float) -> int:
    """Move the rows scored `up_to` this to the spare list and count them; of the rest, keep those to `keep_to`."""
    scores, rows, taken_rows = pending.scores[slot], pending.rows[slot], pending.rows[-1]
    taken = kept = unsigned(0)
    for i in range(pending.counts[slot]):
        score, row = scores[i], rows[i]
        taken_rows[taken], scores[kept], rows[kept] = row, score, row
        taken += unsigned(score <= up_to)
        kept += unsigned((score > up_to) & (score <= keep_to))
    pending.counts[slot] = kept
    return signed(taken)


@inline
def set_limit(metric: Metric, batch: Batch, slot: int) -> np.float32:
    offset, gain, slack = batch.scales[slot, 0], batch.scales[slot, 1], batch.scales[slot, 2]
    reach = gain * np.sqrt(rdist_limit(metric, batch.found.bounds[slot])) + slack
    limit = offset + reach * reach * MARGIN if batch.wasted[slot] != GAVE_UP else -np.inf
    batch.pending.limits[slot] = limit
    return np.float32(limit)  # listed scores are rounded the same way, which keeps their order


@inline
def _distance(metric: Metric, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
    return metric.distance(metric.rdist(points, row, queries, query, coming), points, row, queries, query)


@inline
def _ranked_row(pending: Pending, slot: int, rank: int) -> int:
    """The listed row whose score has about this rank, or 0 if too few are listed."""
    if pending.counts[slot] < rank:
        return 0
    cut, at = cut_off(pending.scores[slot], pending.counts[slot], rank), 0
    while not movemask(load(pending.scores[slot], at, SCORES) == cut):
        at += SCORES
    return signed(pending.rows[slot, at + trailing_zeros(movemask(load(pending.scores[slot], at, SCORES) == cut))])


@subroutine
def guess_bounds(metric: Metric, points: Points, queries: Points, batch: Batch, rank: int) -> None:
    """Lower each bound to the distance of the row whose score has this rank."""
    pending, slots, rows = batch.pending, len(batch.found.counts), batch.ranked_rows
    for slot in range(slots):
        rows[slot] = _ranked_row(pending, slot, rank)
        prefetch_row(points, rows[slot])
    for slot in range(slots):
        if pending.counts[slot] >= rank:
            guess = _distance(metric, points, rows[slot], queries, batch.chosen[slot], rows[min(slot + 2, slots - 1)])
            lower_bound(batch.found, slot, abs(guess) * (1 + 1e-6))
            _take(pending, slot, -np.inf, set_limit(metric, batch, slot))


@inline
def _empty_list(metric: Metric, points: Points, queries: Points, batch: Batch, slot: int) -> None:
    pending, found, query, count = batch.pending, batch.found, batch.chosen[slot], batch.pending.counts[slot]
    rows, ahead = pending.rows[-1], 4 + AHEAD_BYTES // (points.values.strides[0] + 128)
    # The k best scores nearly settle the bound, which then rules out most of the rest unmeasured.
    limit = set_limit(metric, batch, slot)
    cut = cut_off(pending.scores[slot], count, found.k) if count > found.k > found.counts[slot] else limit
    while pending.counts[slot]:
        taken, wasted = _take(pending, slot, min(cut, limit), limit), 0
        for i in range(min(ahead, taken)):
            prefetch_row(points, signed(rows[i]))
        for i in range(taken):
            row, coming = signed(rows[i]), signed(rows[min(i + ahead, taken - 1)])
            distance = _distance(metric, points, row, queries, query, coming)
            wasted += distance > found.bounds[slot] * MARGIN
            push(found, slot, distance, row)
        batch.wasted[slot] += wasted
        narrow(found, slot)
        cut = limit = set_limit(metric, batch, slot)


@subroutine
def empty_lists(
    metric: Metric, points: Points, queries: Points, batch: Batch, longer_than: int, allowance: int
) -> None:
    """Measure the rows of each list over this length. A query that has wasted over the allowance gives up."""
    pending, slots = batch.pending, len(batch.found.counts)
    for slot in range(slots):
        if pending.counts[slot] > longer_than:
            following = min(slot + 1, slots - 1)
            for row in pending.rows[following, : min(pending.counts[following], SHORT_LIST)]:
                prefetch_ends(points, signed(row))
            _empty_list(metric, points, queries, batch, slot)
            if batch.wasted[slot] > allowance:
                batch.wasted[slot], pending.limits[slot] = GAVE_UP, -np.inf
