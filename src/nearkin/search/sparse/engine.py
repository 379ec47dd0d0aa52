"""The engine for sparse rows: it builds the inverted index, and looks queries up in it."""

import math

import numpy as np

from nearkin.metrics.base import HUGE, TINY
from nearkin.metrics.cosine import Cosine
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import CsrMatrix, FloatArray, IntArray, Matrix, SparseMatrix
from nearkin.search.dataset import Dataset, SparseDataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.sparse.distance import Compressed, fill_table
from nearkin.search.sparse.inverted_index import (
    ABSENT,
    LANES,
    N_SLOTS,
    SHRINK,
    InvertedIndex,
    SparseQueries,
    add_shrunk_norms,
    search_inverted_index,
)
from nearkin.search.topk import Neighbors, TopK

DENSE_LIST_RATIO = 4  # a posting list with over a quarter of the rows is also kept with its zeros
MAX_COLUMNS_PER_VALUE = 4  # with more columns than this for each stored value, the empty ones get no posting list
MIN_NORM = 1e40 * TINY


class SparseEngine(BaselineEngine):
    """The baseline for sparse rows."""

    name = "sparse"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, SparseDataset)

    def __init__(self, dataset: SparseDataset) -> None:
        self.metric = dataset.metric
        self.bounding_metric = dataset.metric.bounding_metric()
        self.n_rows = dataset.rows.shape[0]
        if not self.metric.sparse:
            raise InputError("Metric 'chebyshev' not valid for sparse input. Use a finite p.")
        rows, norms = self._prepare(dataset.rows)
        columns, postings = _invert(dataset.rows, rows.values)
        self.index = InvertedIndex(rows, Compressed.from_scipy(postings), *_dense_postings(postings), norms)
        self._list_columns = np.append(columns, ABSENT)  # the column of each posting list, and a sentinel
        # A query like the training rows reads each list with a chance in proportion to its length.
        self._postings_per_query = (np.diff(postings.indptr) ** 2.0).sum() / self.n_rows

    def _prepare(self, matrix: CsrMatrix) -> tuple[Compressed, FloatArray]:
        """Rows or queries as kernels read them, and their shrunk norms."""
        rows = Compressed.from_scipy(matrix)
        norms = np.zeros(matrix.shape[0] + LANES)
        if isinstance(self.metric, Cosine):
            norms[:] = SHRINK  # also for an empty row, which is at a right angle to everything
            return _unit_rows(rows), norms
        add_shrunk_norms(self.bounding_metric, rows, norms)
        # A stray tiny value among ordinary ones is harmless; a whole row of them could be nearest by a lost margin.
        is_tiny = (norms[:-LANES] < MIN_NORM) & (np.diff(rows.indptr) > 0)
        if (self.bounding_metric.weights is None and is_tiny.any()) or norms.max() > HUGE:
            raise InputError("Distances between these sparse rows would overflow or underflow float64. Rescale them.")
        return rows, norms

    def _list_ids(self, columns: np.ndarray) -> IntArray:
        """The posting list of each of these columns, or ABSENT."""
        list_ids = np.searchsorted(self._list_columns[:-1], columns)
        list_ids[self._list_columns[list_ids] != columns] = ABSENT
        return list_ids

    def estimate_cost(self, job: Job, to_beat: float = math.inf) -> float:
        scoring = self.n_rows * costs.SPARSE_ROW + self._postings_per_query * costs.SPARSE_POSTING
        return costs.SPARSE_QUERY + scoring + job.k * costs.SPARSE_NEIGHBOR

    def search(self, job: Job, result: Neighbors) -> IntArray:
        matrix: CsrMatrix = job.queries
        rows, norms = self._prepare(matrix)
        queries = SparseQueries(rows, self._list_ids(matrix.indices), norms, job.radii)

        def search_span(span: slice) -> None:
            scores = np.empty(self.n_rows + LANES)
            topk = TopK.empty(N_SLOTS, job.k)
            search_inverted_index(
                self.metric, self.bounding_metric, self.index, queries, span.start, span.stop, scores, topk, result
            )

        parallel_slices(search_span, len(job.radii), self.estimate_cost(job), job.n_jobs)
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        prepared, _ = self._prepare(queries)
        table = np.empty((queries.shape[0], self.n_rows))

        def fill_span(span: slice) -> None:
            fill_table(self.metric, self.index.rows, prepared, span.start, span.stop, table)

        parallel_slices(fill_span, len(table), len(self.index.rows.values) * costs.SPARSE_TABLE_VALUE, n_jobs)
        return table


def _unit_rows(rows: Compressed) -> Compressed:
    """Rows scaled to length 1. Each is first divided by its largest value, so that no square overflows."""
    sizes = np.diff(rows.indptr)
    starts = rows.indptr[:-1][sizes > 0]
    sizes = sizes[sizes > 0]
    values = rows.values / np.maximum.reduceat(np.abs(rows.values), starts).repeat(sizes)
    lengths = np.sqrt(np.add.reduceat(values * values, starts))
    return rows._replace(values=values / lengths.repeat(sizes))


def _invert(matrix: CsrMatrix, values: FloatArray) -> tuple[IntArray, SparseMatrix]:
    """The columns that get a posting list, and those lists as a CSC matrix, with `values` in place of the matrix's."""
    n_rows, n_columns = matrix.shape
    if n_columns <= MAX_COLUMNS_PER_VALUE * matrix.nnz:
        columns = np.arange(n_columns)
        list_ids = matrix.indices
    else:
        columns, list_ids = np.unique(matrix.indices, return_inverse=True)
    return columns, type(matrix)((values, list_ids, matrix.indptr), shape=(n_rows, len(columns))).tocsc()


def _dense_postings(postings: SparseMatrix) -> tuple[FloatArray, IntArray]:
    """The `dense_postings` and `dense_list_ids` of an `InvertedIndex`."""
    n_rows = postings.shape[0]
    is_long = np.diff(postings.indptr) > n_rows // DENSE_LIST_RATIO + LANES
    dense = np.zeros((is_long.sum(), n_rows + LANES))
    dense[:, :n_rows] = postings[:, is_long].T.toarray()
    return dense, np.where(is_long, is_long.cumsum() - 1, ABSENT)
