"""Measuring many rows at once, one in each lane, with the same bits as `Metric.measure`."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, unsigned
from nearkin.jit.simd import Vector, broadcast, load, maximum, minimum, store, to_float64, transpose, zeros_like
from nearkin.metrics.base import Metric
from nearkin.metrics.points import WIDTH, Points, load_row_partial

BLOCK_ROWS = 16  # at a time


@hooked
class Columns(NamedTuple):
    """Rows as `values[column, position]`, padded so that ROWS can be loaded from any position."""

    values: np.ndarray

    @hook
    def facing(self, column: int, position: int, query: Vector) -> Vector:
        """The values that the query's is compared with."""
        return to_float64(load(self.values, column * self.values.shape[1] + position, BLOCK_ROWS))


@inline
def transpose_rows(points: Points, rows: range, block: np.ndarray) -> None:
    """Copy some rows into `block[column, position]`, which has a multiple of WIDTH positions."""
    step, last = rows.step, rows.start + (len(rows) - 1) * rows.step
    for position in range(0, len(rows), WIDTH):
        row = rows.start + position * step
        for at in range(0, len(block), WIDTH):
            a, b = load_row_partial(points, row, at), load_row_partial(points, min(row + step, last), at)
            c, d = (
                load_row_partial(points, min(row + 2 * step, last), at),
                load_row_partial(points, min(row + 3 * step, last), at),
            )
            e, f = (
                load_row_partial(points, min(row + 4 * step, last), at),
                load_row_partial(points, min(row + 5 * step, last), at),
            )
            g, h = (
                load_row_partial(points, min(row + 6 * step, last), at),
                load_row_partial(points, min(row + 7 * step, last), at),
            )
            square = transpose((a, b, c, d, e, f, g, h))
            for column in range(WIDTH):
                if at + column < len(block):
                    store(block, (at + column) * block.shape[1] + position, square[column])


@hooked
class Boxes(NamedTuple):
    """Each stands for its point that is nearest to the query."""

    lows: Columns
    highs: Columns

    def facing(self, column: int, position: int, query: Vector) -> Vector:
        low, high = self.lows.facing(column, position, query), self.highs.facing(column, position, query)
        return minimum(maximum(query, low), high)


@inline
def _terms(metric: Metric, rows: Any, position: int, queries: np.ndarray, query: int, column: int) -> Any:
    value = broadcast(queries[unsigned(query), unsigned(column)], BLOCK_ROWS)
    return metric.terms(rows.facing(column, position, value), value, column)


@inline
def block_rdists(metric: Metric, rows: Any, position: int, queries: np.ndarray, query: int) -> Vector:
    """The keys between a query and the ROWS `Columns` or `Boxes` from this position on."""
    columns = queries.shape[1]
    totals = nothing = zeros_like(_terms(metric, rows, position, queries, query, 0))
    if columns <= WIDTH:
        for column in range(columns):
            totals = metric.fold(totals, _terms(metric, rows, position, queries, query, column))
        return metric.sums_to_rdist(totals)
    for lane in range(WIDTH):
        sums, column = nothing, lane
        while column < columns:
            sums = metric.fold(sums, _terms(metric, rows, position, queries, query, column))
            column += WIDTH
        totals = metric.fold(totals, sums)
    return metric.sums_to_rdist(totals)
