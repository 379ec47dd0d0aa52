"""Measuring every pair: the search that suits any distance, and the quickest for small jobs."""

import numpy as np

from nearkin.metrics.base import Metric, key_limit
from nearkin.metrics.points import Points
from nearkin.runtime.jit import kernel
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import Found, Neighbours, deliver, offer, start

QUERIES_AT_ONCE = 32
CACHED_VALUES = 4096  # this many training values stay in the first-level cache while the queries pass over them


def seconds_per_pair(metric: Metric) -> float:
    return 2e-9 + metric.columns * metric.seconds_per_column


@kernel
def _scan(
    metric: Metric,
    points: Points,
    queries: Points,
    chosen: np.ndarray,
    radii: np.ndarray,
    found: Found,
    result: Neighbours,
) -> None:
    rows, columns = points.values.shape
    block = max(8, CACHED_VALUES // columns)
    for first in range(0, len(chosen), len(found.counts)):
        slots = min(len(found.counts), len(chosen) - first)
        for slot in range(slots):
            start(found, slot, radii[chosen[first + slot]])
        for top in range(0, rows, block):
            for slot in range(slots):
                query, limit = chosen[first + slot], key_limit(metric, found.bounds[slot])
                for row in range(top, min(top + block, rows)):
                    key = metric.measure(points, row, queries, query)
                    if not key > limit:
                        offer(found, slot, metric.distance(key, points, row, queries, query), row)
                        limit = key_limit(metric, found.bounds[slot])
        for slot in range(slots):
            deliver(found, slot, result, chosen[first + slot])


def scan(
    metric: Metric,
    points: Points,
    queries: Points,
    chosen: np.ndarray,
    radii: np.ndarray,
    result: Neighbours,
    n_jobs: int | None,
) -> None:
    """Fill in `result` for the `chosen` queries."""

    def work(span: slice) -> None:
        found = Found.empty(min(span.stop - span.start, QUERIES_AT_ONCE), result.rows.shape[1])
        _scan(metric, points, queries, chosen[span], radii, found, result)

    run_spans(work, len(chosen), len(points.values) * seconds_per_pair(metric), n_jobs)


@kernel
def _fill(metric: Metric, points: Points, queries: Points, first: int, last: int, out: np.ndarray) -> None:
    rows, columns = points.values.shape
    block = max(8, CACHED_VALUES // columns)
    for top in range(0, rows, block):
        for query in range(first, last):
            for row in range(top, min(top + block, rows)):
                key = metric.measure(points, row, queries, query)
                out[query, row] = metric.distance(key, points, row, queries, query)


def all_distances(metric: Metric, points: Points, queries: Points, n_jobs: int | None) -> np.ndarray:
    out = np.empty((len(queries.values), len(points.values)))
    seconds_each = len(points.values) * seconds_per_pair(metric)
    run_spans(lambda span: _fill(metric, points, queries, span.start, span.stop, out), len(out), seconds_each, n_jobs)
    return out
