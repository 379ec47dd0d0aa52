"""Sparse rows and queries, as both sparse engines read them."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.jit.decorators import kernel
from nearkin.jit.simd import first_lane
from nearkin.metrics.base import HUGE, TINY, Metric
from nearkin.metrics.boolean import Boolean
from nearkin.metrics.cosine import Cosine
from nearkin.runtime import costs
from nearkin.runtime.compat import index_dtype
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import CsrMatrix, FloatArray, IntArray, SparseMatrix
from nearkin.search.sparse.distance import Compressed, column_term

SHRINK = 1 - 1e-8  # see `inverted_index`
LANES = 16  # arrays with an entry for each row are padded by this many
ABSENT = -1
MAX_COLUMNS_PER_VALUE = 4  # with more columns than this for each stored value, the empty ones get no ID
MIN_NORM = 1e40 * TINY


class SparseQueries(NamedTuple):
    """Queries, looked up among the columns of a `SparseDataset`."""

    rows: Compressed
    column_ids: IntArray  # for each stored value, or ABSENT
    norms: FloatArray  # shrunk
    radii: FloatArray


class SparseDataset:
    """Rows from `validation.sparse_rows`, under a compiled metric.

    Attributes
    ----------
    rows : Compressed
        As the metric reads them.
    norms : ndarray
        Each row's rdist from the origin under the bounding metric, times SHRINK.
    n_column_ids : int
        Columns are numbered again, so that a billion empty ones cost nothing.
    column_ids : ndarray
        That number, for each stored value.
    """

    def __init__(self, metric: Metric, matrix: CsrMatrix) -> None:
        if not metric.sparse:
            raise InputError("Metric 'chebyshev' not valid for sparse input. Use a finite p.")
        self.metric = metric
        self.bounding_metric = metric.bounding_metric()
        self.n_rows, self.n_column_ids = matrix.shape
        self.rows, self.norms = self.prepare(matrix)
        self.column_ids = matrix.indices
        self._used_columns: IntArray | None = None
        if self.n_column_ids > MAX_COLUMNS_PER_VALUE * matrix.nnz:
            self._used_columns, self.column_ids = np.unique(matrix.indices, return_inverse=True)
            self.n_column_ids = len(self._used_columns)

    def prepare(self, matrix: CsrMatrix) -> tuple[Compressed, FloatArray]:
        """Rows or queries as kernels read them, and their shrunk norms."""
        rows = Compressed.from_scipy(matrix)
        norms = np.zeros(matrix.shape[0] + LANES)
        if isinstance(self.metric, Boolean):  # only which values are stored counts
            return rows, norms
        if isinstance(self.metric, Cosine):
            norms[:] = SHRINK  # also for an empty row, which is at a right angle to everything
            return _unit_rows(rows), norms
        _add_shrunk_norms(self.bounding_metric, rows, norms)
        # A stray tiny value among ordinary ones is harmless; a whole row of them could be nearest by a lost margin.
        is_tiny = (norms[:-LANES] < MIN_NORM) & (np.diff(rows.indptr) > 0)
        if (self.bounding_metric.weights is None and is_tiny.any()) or norms.max() > HUGE:
            raise InputError("Distances between these sparse rows would overflow or underflow float64. Rescale them.")
        return rows, norms

    def prepare_queries(self, matrix: CsrMatrix, radii: FloatArray) -> SparseQueries:
        rows, norms = self.prepare(matrix)
        return SparseQueries(rows, self.column_ids_of(matrix), norms, radii)

    def column_ids_of(self, matrix: CsrMatrix) -> IntArray:
        """For each stored value of some queries, the ID of its column, or ABSENT."""
        column_ids = matrix.indices.astype(np.int64)
        if self._used_columns is not None:
            column_ids = np.searchsorted(self._used_columns, matrix.indices)
            is_used = column_ids < self.n_column_ids
            is_used[is_used] = self._used_columns[column_ids[is_used]] == matrix.indices[is_used]
            column_ids[~is_used] = ABSENT
        return column_ids

    def postings(self) -> SparseMatrix:
        """The rows by column ID, as a new CSC matrix."""
        indptr = self.rows.indptr.astype(index_dtype(len(self.rows.values)))
        shape = self.n_rows, self.n_column_ids
        return sparse.csr_array((self.rows.values, self.column_ids, indptr), shape=shape).tocsc()

    @functools.cached_property
    def scoring_seconds(self) -> float:
        """To score every row for one query by its postings. It reads each list with a chance set by its length."""
        n_postings = (np.bincount(self.column_ids) ** 2.0).sum() / self.n_rows
        return costs.SPARSE_QUERY + self.n_rows * costs.SPARSE_ROW + n_postings * costs.SPARSE_POSTING


def _unit_rows(rows: Compressed) -> Compressed:
    """Rows scaled to length 1. Each is first divided by its largest value, so that no square overflows."""
    sizes = np.diff(rows.indptr)
    starts = rows.indptr[:-1][sizes > 0]
    sizes = sizes[sizes > 0]
    values = np.abs(rows.values)
    np.divide(rows.values, np.maximum.reduceat(values, starts).repeat(sizes), out=values)
    values /= np.sqrt(np.add.reduceat(values * values, starts)).repeat(sizes)
    return rows._replace(values=values)


@kernel
def _add_shrunk_norms(bounding_metric: Metric, rows: Compressed, norms: FloatArray) -> None:
    """Add each row's rdist from the origin, times SHRINK, to `norms`.

    The caller ensures that `norms` has an entry for each row, and that the metric's weights cover every column.
    """
    for row in range(len(rows.indptr) - 1):
        for i in range(rows.indptr[row], rows.indptr[row + 1]):
            norms[row] += first_lane(column_term(bounding_metric, rows.values[i], 0.0, rows.indices[i])) * SHRINK
