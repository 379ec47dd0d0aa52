"""The exact distance between two sparse rows."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, subroutine
from nearkin.jit.simd import Vector, broadcast
from nearkin.metrics.base import Metric
from nearkin.runtime.types import FloatArray, IntArray, SparseMatrix


class Compressed(NamedTuple):
    """A CSR or CSC matrix as kernels read it. Row (or column) i has the entries from `indptr[i]` to `indptr[i + 1]`."""

    indptr: IntArray
    indices: np.ndarray  # ascending within a row; unsigned, so that Numba emits no check for negative indices
    values: FloatArray

    @classmethod
    def from_scipy(cls, matrix: SparseMatrix) -> "Compressed":
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint64), matrix.data)


@inline
def column_term(metric: Metric, a: float, b: float, column: int) -> Vector:
    """What one column with these two values adds to the metric's sums, in a vector of one lane."""
    return metric.terms(broadcast(a, 1), broadcast(b, 1), column)


@subroutine
def sparse_distance(metric: Metric, rows: Compressed, row: int, queries: Compressed, query: int) -> float:
    """The distance of one pair, by merging their sorted columns. The metric must be one that allows sparse rows."""
    i = rows.indptr[row]
    i_stop = rows.indptr[row + 1]
    j = queries.indptr[query]
    j_stop = queries.indptr[query + 1]
    sums = column_term(metric, 0.0, 0.0, 0)
    while i < i_stop and j < j_stop:
        # Branch-free: take the lower column. A side that lacks it gives 0 and does not advance.
        row_column = rows.indices[i]
        query_column = queries.indices[j]
        in_row = row_column <= query_column
        in_query = query_column <= row_column
        a = rows.values[i] * in_row
        b = queries.values[j] * in_query
        sums = metric.fold(sums, column_term(metric, a, b, min(row_column, query_column)))
        i += in_row
        j += in_query
    for rest in range(i, i_stop):
        sums = metric.fold(sums, column_term(metric, rows.values[rest], 0.0, rows.indices[rest]))
    for rest in range(j, j_stop):
        sums = metric.fold(sums, column_term(metric, 0.0, queries.values[rest], queries.indices[rest]))
    return metric.rdist_to_dist(metric.sums_to_rdist(metric.fold_lanes(sums)))


@kernel
def fill_table(metric: Metric, rows: Compressed, queries: Compressed, begin: int, end: int, table: FloatArray) -> None:
    """Write `table[query, row]` for queries `begin` to `end` and every training row.

    The caller ensures that column indices ascend within each row and query, and that `table` has a column for each row.
    """
    for query in range(begin, end):
        for row in range(table.shape[1]):
            table[query, row] = sparse_distance(metric, rows, row, queries, query)
