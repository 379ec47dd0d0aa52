"""Measuring a query against BLOCK_ROWS rows at once, one in each lane, with the same bits as `Metric.rdist`.

The rows are stored transposed, so that one load gives the same column of each. A row's *position* is its place there.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, unsigned
from nearkin.jit.simd import Vector, broadcast, load, maximum, minimum, store, to_float64, transpose, zeros_like
from nearkin.metrics.base import Metric
from nearkin.metrics.points import WIDTH, Points, load_row_partial

BLOCK_ROWS = 16


@hooked
class Columns(NamedTuple):
    """Rows, transposed."""

    values: np.ndarray  # [column, position], padded so that BLOCK_ROWS can be loaded from any position

    @hook
    def load_block(self, column: int, position: int, query_value: Vector) -> Vector:
        """What the query's value in this column is compared with, for BLOCK_ROWS rows from this position on."""
        return to_float64(load(self.values, column * self.values.shape[1] + position, BLOCK_ROWS))


@hooked
class Boxes(NamedTuple):
    """Bounding boxes, which can be measured in place of rows: each stands for its point nearest to the query."""

    lows: Columns
    highs: Columns

    def load_block(self, column: int, position: int, query_value: Vector) -> Vector:
        low = self.lows.load_block(column, position, query_value)
        high = self.highs.load_block(column, position, query_value)
        return minimum(maximum(query_value, low), high)


@inline
def transpose_rows(points: Points, rows: range, block: np.ndarray) -> None:
    """Copy some rows, normalised, into `block[column, position]`, in squares of WIDTH by WIDTH.

    The caller ensures that `block` has room for `len(rows)` positions, rounded up to a multiple of WIDTH. The spare
    positions repeat the last row.
    """
    step = rows.step
    last_row = rows.start + (len(rows) - 1) * step
    for position in range(0, len(rows), WIDTH):
        row = rows.start + position * step
        for first_column in range(0, len(block), WIDTH):
            by_row = (  # written out, because Numba cannot build a tuple in a loop
                load_row_partial(points, row, first_column),
                load_row_partial(points, min(row + step, last_row), first_column),
                load_row_partial(points, min(row + 2 * step, last_row), first_column),
                load_row_partial(points, min(row + 3 * step, last_row), first_column),
                load_row_partial(points, min(row + 4 * step, last_row), first_column),
                load_row_partial(points, min(row + 5 * step, last_row), first_column),
                load_row_partial(points, min(row + 6 * step, last_row), first_column),
                load_row_partial(points, min(row + 7 * step, last_row), first_column),
            )
            by_column = transpose(by_row)
            for i in range(WIDTH):
                if first_column + i < len(block):
                    store(block, (first_column + i) * block.shape[1] + position, by_column[i])


@inline
def _column_terms(
    metric: Metric, rows: Columns | Boxes, position: int, queries: np.ndarray, query: int, column: int
) -> Any:
    """`metric.terms` of one column, for the rows that `block_rdists` measures."""
    query_value = broadcast(queries[unsigned(query), unsigned(column)], BLOCK_ROWS)
    return metric.terms(rows.load_block(column, position, query_value), query_value, column)


@inline
def block_rdists(metric: Metric, rows: Columns | Boxes, position: int, queries: np.ndarray, query: int) -> Vector:
    """The rdists between `queries[query]` and the BLOCK_ROWS rows or boxes from this position on.

    The caller ensures that `metric.by_column` holds and that `queries` are normalised, and ignores lanes of padding.
    """
    n_columns = queries.shape[1]
    totals = zeros = zeros_like(_column_terms(metric, rows, position, queries, query, 0))
    if n_columns <= WIDTH:
        for column in range(n_columns):
            totals = metric.fold(totals, _column_terms(metric, rows, position, queries, query, column))
        return metric.sums_to_rdist(totals)
    # Add in the order of `Metric.rdist`: the columns that share one of its lanes, then those sums from first to last.
    for lane in range(WIDTH):
        sums = zeros
        column = lane
        while column < n_columns:
            sums = metric.fold(sums, _column_terms(metric, rows, position, queries, query, column))
            column += WIDTH
        totals = metric.fold(totals, sums)
    return metric.sums_to_rdist(totals)
