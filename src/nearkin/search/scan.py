"""Measuring every pair: the search that suits any distance, and the quickest for small jobs."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.metrics.base import Metric, key_limit
from nearkin.metrics.columns import ROWS, Columns, keys_from, lay_out
from nearkin.metrics.points import Points
from nearkin.runtime.jit import inline, kernel
from nearkin.runtime.lanes import bits, first_lanes, load, lowest_bit, store
from nearkin.runtime.processor import aligned
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import Found, Neighbours, deliver, offer, start

QUERIES_AT_ONCE = 32
CACHED_VALUES = 3072  # this many training values stay in the first-level cache while the queries pass over them


def seconds_per_pair(metric: Metric) -> float:
    return (1e-10 if metric.by_column else 2e-9) + metric.columns * metric.seconds_per_column


def scan_seconds(metric: Metric, rows: int, queries: int, k: int) -> float:
    """For each query."""
    fetching = (5e-10 + metric.columns * 1e-10) * metric.by_column / min(queries, QUERIES_AT_ONCE)
    return 1e-7 + rows * (seconds_per_pair(metric) + fetching) + k * math.log(2 + rows / k) * 2e-8


class Block(NamedTuple):
    """Working space for a few training rows."""

    keys: np.ndarray
    columns: Columns | None  # None if the distance measures one pair at a time

    @classmethod
    def empty(cls, width: int, by_column: bool) -> "Block":
        rows = ROWS * max(1, CACHED_VALUES // ((width + 1) * ROWS))
        room = aligned((1 + width * by_column, rows))
        return cls(room[0], Columns(room[1:]) if by_column else None)


def _block(metric: Metric) -> Block:
    return scratch(8 * ROWS * metric.columns, Block.empty, metric.columns, metric.by_column)


@inline
def _fetch(points: Points, top: int, count: int, columns: Any) -> None:
    if columns is not None:
        lay_out(points, range(top, top + count), columns.values)


@inline
def _measure(
    metric: Metric, points: Points, top: int, count: int, queries: Points, query: int, keys: np.ndarray, columns: Any
) -> None:
    if columns is None:
        for position in range(count):
            keys[position] = metric.measure(points, top + position, queries, query, top)
    else:
        for position in range(0, count, ROWS):
            store(keys, position, keys_from(metric, columns, position, queries.values, query))


@kernel
def _scan(
    metric: Metric,
    points: Points,
    queries: Points,
    chosen: np.ndarray,
    radii: np.ndarray,
    block: Block,
    found: Found,
    result: Neighbours,
) -> None:
    rows, keys = len(points.values), block.keys
    for first in range(0, len(chosen), len(found.counts)):
        slots = min(len(found.counts), len(chosen) - first)
        for slot in range(slots):
            start(found, slot, radii[chosen[first + slot]])
        for top in range(0, rows, len(keys)):
            count = min(len(keys), rows - top)
            _fetch(points, top, count, block.columns)
            for slot in range(slots):
                query, limit = chosen[first + slot], key_limit(metric, found.bounds[slot])
                _measure(metric, points, top, count, queries, query, keys, block.columns)
                for position in range(0, count, ROWS):
                    near = bits(load(keys, position, ROWS) <= limit)
                    if not near:
                        continue
                    near &= bits(first_lanes(count - position, ROWS))
                    while near:
                        at, near = position + lowest_bit(near), near & (near - 1)
                        offer(found, slot, metric.distance(keys[at], points, top + at, queries, query), top + at)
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
        found = Found.for_one_call(min(span.stop - span.start, QUERIES_AT_ONCE), result.rows.shape[1])
        _scan(metric, points, queries, chosen[span], radii, _block(metric), found, result)

    run_spans(work, len(chosen), scan_seconds(metric, len(points.values), len(chosen), result.rows.shape[1]), n_jobs)


@kernel
def _fill(metric: Metric, points: Points, queries: Points, begin: int, end: int, block: Block, out: np.ndarray) -> None:
    rows, keys = len(points.values), block.keys
    for top in range(0, rows, len(keys)):
        count = min(len(keys), rows - top)
        _fetch(points, top, count, block.columns)
        for query in range(begin, end):
            _measure(metric, points, top, count, queries, query, keys, block.columns)
            distances = out[query, top:]
            for at in range(count):
                distances[at] = metric.distance(keys[at], points, top + at, queries, query)


def all_distances(metric: Metric, points: Points, queries: Points, n_jobs: int | None) -> np.ndarray:
    out = np.empty((len(queries.values), len(points.values)))
    run_spans(
        lambda span: _fill(metric, points, queries, span.start, span.stop, _block(metric), out),
        len(out),
        len(points.values) * (2e-9 + seconds_per_pair(metric)),
        n_jobs,
    )
    return out
