"""Measuring the rows that pass the filter, best score first, and setting the filter's limits from the results."""

from typing import NamedTuple

import numpy as np

from nearkin.metrics.base import MARGIN, Metric, key_limit
from nearkin.metrics.points import Points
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
    prefetch,
    smallest,
    spread,
    where,
)
from nearkin.search.collect import Found, Neighbours, deliver, lower_bound, narrow, offer, start
from nearkin.search.grid import Limits
from nearkin.search.sweep import HEADROOM, Pending

SCORES = 16  # at a time
AHEAD = 32  # cache lines fetched ahead of the row being measured
BEGIN, GUESS, MAKE_ROOM, END = range(4)
GAVE_UP = 1 << 40


class Batch(NamedTuple):
    """The queries that sweep together. Slot i works on query `chosen[i]`."""

    chosen: np.ndarray
    radii: np.ndarray
    limits: Limits
    pending: Pending
    found: Found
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


@kernel
def recheck(
    metric: Metric, points: Points, queries: Points, batch: Batch, task: int, rank: int, result: Neighbours
) -> None:
    """Do one of these for each query, and update its limit.

    BEGIN: set up. GUESS: lower the bound to the distance of the row whose score has this `rank`.
    MAKE_ROOM: empty the list if it is half full. END: empty the list, and deliver the result.
    """
    pending, found, columns = batch.pending, batch.found, points.values.shape[1]
    taken_rows, per_line = pending.rows[-1], 64 // points.values.itemsize
    ahead = 1 + AHEAD // (columns // per_line + 2)
    for slot in range(len(batch.chosen)):
        query, count = batch.chosen[slot], pending.counts[slot]
        if task == BEGIN:
            start(found, slot, batch.radii[query])
        limit = _set_limit(metric, batch, slot)
        if task == GUESS and count >= rank:
            cut, at = cut_off(pending.scores[slot], count, rank), 0
            while not bits(load(pending.scores[slot], at, SCORES) == cut):
                at += SCORES
            row = np.int64(pending.rows[slot, at + lowest_bit(bits(load(pending.scores[slot], at, SCORES) == cut))])
            guess = metric.distance(metric.measure(points, row, queries, query), points, row, queries, query)
            lower_bound(found, slot, abs(guess) * (1 + 1e-6))
            _take(pending, slot, -np.inf, _set_limit(metric, batch, slot))
        elif task == END or (task == MAKE_ROOM and 2 * count > pending.rows.shape[1] - HEADROOM):
            # The k best scores nearly settle the bound, which then rules out most of the rest unmeasured.
            cut = cut_off(pending.scores[slot], count, found.k) if count > found.k > found.counts[slot] else limit
            while pending.counts[slot]:
                taken = _take(pending, slot, min(cut, limit), limit)
                for i in range(-ahead, taken):
                    if i + ahead < taken:
                        for column in range(0, min(columns, 1024) + per_line - 1, per_line):
                            prefetch(points.values, taken_rows[i + ahead] * columns + column)
                    if i >= 0:
                        row = np.int64(taken_rows[i])
                        key = metric.measure(points, row, queries, query)
                        distance = metric.distance(key, points, row, queries, query)
                        batch.wasted[slot] += distance > found.bounds[slot] * MARGIN
                        offer(found, slot, distance, row)
                narrow(found, slot)
                cut = limit = _set_limit(metric, batch, slot)
            if task == MAKE_ROOM and batch.wasted[slot] > batch.allowance:
                batch.wasted[slot], pending.limits[slot] = GAVE_UP, -np.inf
        if task == END:
            deliver(found, slot, result, query)
