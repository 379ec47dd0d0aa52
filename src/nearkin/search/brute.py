"""Measuring every pair: the search that suits any distance, and the quickest for small jobs."""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import inline, kernel
from nearkin.jit.simd import load, movemask, prefix_mask, store, trailing_zeros
from nearkin.metrics.base import Metric, rdist_limit
from nearkin.metrics.blocks import BLOCK_ROWS, Columns, block_rdists, transpose_rows
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.search.topk import Neighbors, TopK, push, start, write_result

QUERIES_AT_ONCE = 32
CACHED_VALUES = 3072  # this many training values stay in the first-level cache while the queries pass over them


def seconds_per_pair(metric: Metric) -> float:
    return (1e-10 if metric.by_column else 2e-9) + metric.columns * metric.relative_cost * costs.COLUMN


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
        rows = BLOCK_ROWS * max(1, CACHED_VALUES // ((width + 1) * BLOCK_ROWS))
        room = aligned_empty((1 + width * by_column, rows))
        return cls(room[0], Columns(room[1:]) if by_column else None)


def _block(metric: Metric) -> Block:
    return scratch(8 * BLOCK_ROWS * metric.columns, Block.empty, metric.columns, metric.by_column)


@inline
def _fetch(points: Points, top: int, count: int, columns: Any) -> None:
    if columns is not None:
        transpose_rows(points, range(top, top + count), columns.values)


@inline
def _measure(
    metric: Metric, points: Points, top: int, count: int, queries: Points, query: int, keys: np.ndarray, columns: Any
) -> None:
    if columns is None:
        for position in range(count):
            keys[position] = metric.rdist(points, top + position, queries, query, top)
    else:
        for position in range(0, count, BLOCK_ROWS):
            store(keys, position, block_rdists(metric, columns, position, queries.values, query))


@kernel
def _scan(
    metric: Metric,
    points: Points,
    queries: Points,
    chosen: np.ndarray,
    radii: np.ndarray,
    block: Block,
    found: TopK,
    result: Neighbors,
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
                query, limit = chosen[first + slot], rdist_limit(metric, found.bounds[slot])
                _measure(metric, points, top, count, queries, query, keys, block.columns)
                for position in range(0, count, BLOCK_ROWS):
                    near = movemask(load(keys, position, BLOCK_ROWS) <= limit)
                    if not near:
                        continue
                    near &= movemask(prefix_mask(count - position, BLOCK_ROWS))
                    while near:
                        at, near = position + trailing_zeros(near), near & (near - 1)
                        push(found, slot, metric.distance(keys[at], points, top + at, queries, query), top + at)
                    limit = rdist_limit(metric, found.bounds[slot])
        for slot in range(slots):
            write_result(found, slot, result, chosen[first + slot])


def scan(
    metric: Metric,
    points: Points,
    queries: Points,
    chosen: np.ndarray,
    radii: np.ndarray,
    result: Neighbors,
    n_jobs: int | None,
) -> None:
    """Fill in `result` for the `chosen` queries."""

    def work(span: slice) -> None:
        found = TopK.for_one_call(min(span.stop - span.start, QUERIES_AT_ONCE), result.rows.shape[1])
        _scan(metric, points, queries, chosen[span], radii, _block(metric), found, result)

    parallel_slices(
        work, len(chosen), scan_seconds(metric, len(points.values), len(chosen), result.rows.shape[1]), n_jobs
    )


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
    parallel_slices(
        lambda span: _fill(metric, points, queries, span.start, span.stop, _block(metric), out),
        len(out),
        len(points.values) * (2e-9 + seconds_per_pair(metric)),
        n_jobs,
    )
    return out
