"""Measuring the rows that pass the filter, best score first, and setting the filter's limits from the results."""

from typing import NamedTuple

import numpy as np

from nearkin.metrics.base import MARGIN, Metric, key_limit
from nearkin.metrics.points import Points, prefetch_ends, prefetch_row
from nearkin.runtime.jit import inline, kernel, routine
from nearkin.runtime.lanes import (
    bit_count,
    bits,
    first_lanes,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    spread,
    where,
)
from nearkin.search.collect import Found, Neighbours, deliver, lower_bound, narrow, offer, start
from nearkin.search.grid import Limits
from nearkin.search.sweep import HEADROOM, Pending

SCORES = 16  # at a time
AHEAD_BYTES = 10_000  # fetched ahead of the row being measured
SHORT_LIST = 32  # so many rows are fetched while the query before is measured
BEGIN, GUESS, MAKE_ROOM, END = range(4)
GAVE_UP = 1 << 40


class Batch(NamedTuple):
    """The queries that sweep together. Slot i works on query `chosen[i]`."""

    chosen: np.ndarray
    radii: np.ndarray
    limits: Limits
    pending: Pending
    found: Found
    ranked_rows: np.ndarray  # room for one row each
    wasted: np.ndarray  # how many rows each has measured that a perfect filter would have stopped, or GAVE_UP
    allowance: int  # a query that has wasted more, before the sweep has even ended, gives up on this grid


@routine
def cut_off(scores: np.ndarray, count: int, wanted: int) -> float:
    """One of the scores, with at least `wanted` and seldom many more at or below it. Bisects without branching."""
    low, high, middle = np.float32(-np.inf), np.float32(np.inf), np.float32(np.inf)
    while True:
        below, under, over, least = 0, spread(low, SCORES), spread(high, SCORES), spread(high, SCORES)
        for at in range(0, count, SCORES):
            values, real = load(scores, at, SCORES), first_lanes(count - at, SCORES)
            below += bit_count(bits(real & (values <= middle)))
            under = where(real & (values <= middle), maximum(under, values), under)
            over = where(real & (values > middle), minimum(over, values), over)
            least = where(real, minimum(least, values), least)
        if below >= wanted or below == count:
            low, high = max(low, smallest(least)), largest(under)
        else:
            low = smallest(over)
        if low >= high or wanted <= below <= wanted + wanted // 16:
            return high
        middle = low / np.float32(2) + high / np.float32(2)
        middle = middle if low <= middle < high else low


@inline
def _take(pending: Pending, slot: int, up_to: float, keep_to: float) -> int:
    """Move the rows scored `up_to` this to the spare list and count them; of the rest, keep those to `keep_to`."""
    scores, rows, taken_rows = pending.scores[slot], pending.rows[slot], pending.rows[-1]
    taken = kept = np.uint64(0)
    for i in range(pending.counts[slot]):
        score, row = scores[i], rows[i]
        taken_rows[taken], scores[kept], rows[kept] = row, score, row
        taken += np.uint64(score <= up_to)
        kept += np.uint64((score > up_to) & (score <= keep_to))
    pending.counts[slot] = kept
    return np.int64(taken)


@inline
def _set_limit(metric: Metric, batch: Batch, slot: int) -> np.float32:
    limits = batch.limits
    reach = limits.gain * np.sqrt(key_limit(metric, batch.found.bounds[slot])) + limits.slacks[slot]
    limit = limits.offsets[slot] + reach * reach * MARGIN if batch.wasted[slot] != GAVE_UP else -np.inf
    batch.pending.limits[slot] = limit
    return np.float32(limit)  # listed scores are rounded the same way, which keeps their order


@inline
def _distance(metric: Metric, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
    return metric.distance(metric.measure(points, row, queries, query, coming), points, row, queries, query)


@inline
def _ranked_row(pending: Pending, slot: int, rank: int) -> int:
    """The listed row whose score has about this rank, or 0 if too few are listed."""
    if pending.counts[slot] < rank:
        return 0
    cut, at = cut_off(pending.scores[slot], pending.counts[slot], rank), 0
    while not bits(load(pending.scores[slot], at, SCORES) == cut):
        at += SCORES
    return np.int64(pending.rows[slot, at + lowest_bit(bits(load(pending.scores[slot], at, SCORES) == cut))])


@inline
def _guess(metric: Metric, points: Points, queries: Points, batch: Batch, rank: int) -> None:
    """Lower each bound to the distance of the row whose score has this rank."""
    pending, slots, rows = batch.pending, len(batch.chosen), batch.ranked_rows
    for slot in range(slots):
        rows[slot] = _ranked_row(pending, slot, rank)
        prefetch_row(points, rows[slot])
    for slot in range(slots):
        if pending.counts[slot] >= rank:
            guess = _distance(metric, points, rows[slot], queries, batch.chosen[slot], rows[min(slot + 2, slots - 1)])
            lower_bound(batch.found, slot, abs(guess) * (1 + 1e-6))
            _take(pending, slot, -np.inf, _set_limit(metric, batch, slot))


@inline
def _empty_list(metric: Metric, points: Points, queries: Points, batch: Batch, slot: int) -> None:
    pending, found, query, count = batch.pending, batch.found, batch.chosen[slot], batch.pending.counts[slot]
    rows, ahead = pending.rows[-1], 4 + AHEAD_BYTES // (points.values.strides[0] + 128)
    # The k best scores nearly settle the bound, which then rules out most of the rest unmeasured.
    limit = _set_limit(metric, batch, slot)
    cut = cut_off(pending.scores[slot], count, found.k) if count > found.k > found.counts[slot] else limit
    while pending.counts[slot]:
        taken, wasted = _take(pending, slot, min(cut, limit), limit), 0
        for i in range(min(ahead, taken)):
            prefetch_row(points, np.int64(rows[i]))
        for i in range(taken):
            row, coming = np.int64(rows[i]), np.int64(rows[min(i + ahead, taken - 1)])
            distance = _distance(metric, points, row, queries, query, coming)
            wasted += distance > found.bounds[slot] * MARGIN
            offer(found, slot, distance, row)
        batch.wasted[slot] += wasted
        narrow(found, slot)
        cut = limit = _set_limit(metric, batch, slot)


@kernel
def recheck(
    metric: Metric, points: Points, queries: Points, batch: Batch, task: int, rank: int, result: Neighbours
) -> None:
    """Do one of these for each query, and update its limit.

    BEGIN: set up. GUESS: guess the bound from the score of this `rank`.
    MAKE_ROOM: empty the list if it is half full. END: empty the list, and deliver the result.
    """
    pending, slots = batch.pending, len(batch.chosen)
    if task == GUESS:
        _guess(metric, points, queries, batch, rank)
        return
    for slot in range(slots):
        if task == BEGIN:
            start(batch.found, slot, batch.radii[batch.chosen[slot]])
            _set_limit(metric, batch, slot)
        elif task == END or 2 * pending.counts[slot] > pending.rows.shape[1] - HEADROOM:
            following = min(slot + 1, slots - 1)
            for row in pending.rows[following, : min(pending.counts[following], SHORT_LIST)]:
                prefetch_ends(points, np.int64(row))
            _empty_list(metric, points, queries, batch, slot)
            if task == END:
                deliver(batch.found, slot, result, batch.chosen[slot])
            elif batch.wasted[slot] > batch.allowance:
                batch.wasted[slot], pending.limits[slot] = GAVE_UP, -np.inf
