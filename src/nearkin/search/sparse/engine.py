"""The baseline engine for sparse rows: it builds the inverted index, and looks queries up in it."""

import functools

import numpy as np

from nearkin.metrics.boolean import Boolean
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix, SparseMatrix
from nearkin.search.dataset import Dataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.sparse.distance import Compressed, fill_table
from nearkin.search.sparse.inverted_index import N_SLOTS, InvertedIndex, search_inverted_index
from nearkin.search.sparse.rows import ABSENT, LANES, SparseDataset
from nearkin.search.topk import Neighbors, TopK

DENSE_LIST_RATIO = 4  # a posting list with over a quarter of the rows is also kept with its zeros


class SparseEngine(BaselineEngine):
    """The baseline for sparse rows."""

    name = "sparse"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, SparseDataset) and not isinstance(dataset.metric, Boolean)

    def __init__(self, dataset: SparseDataset) -> None:
        self.dataset = dataset
        self.metric = dataset.metric
        self.n_rows = dataset.n_rows

    @functools.cached_property
    def index(self) -> InvertedIndex:
        dataset, postings = self.dataset, self.dataset.postings()
        return InvertedIndex(dataset.rows, Compressed.from_scipy(postings), *_dense_postings(postings), dataset.norms)

    def _query_seconds(self, job: Job) -> float:
        return self.dataset.scoring_seconds + job.typical_k * costs.SPARSE_NEIGHBOR

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        building = 0 if "index" in vars(self) else len(self.dataset.rows.values) * costs.SPARSE_INVERT_VALUE
        return building / job.workload + self._query_seconds(job)

    def search(self, job: Job, result: Neighbors) -> IntArray:
        index, bounding_metric = self.index, self.dataset.bounding_metric
        queries = self.dataset.prepare_queries(job.queries, job.radii)

        def search_span(span: slice) -> None:
            scores = np.empty(self.n_rows + LANES)
            topk = TopK.empty(N_SLOTS, job.k)
            search_inverted_index(
                self.metric, bounding_metric, index, queries, span.start, span.stop, scores, topk, result
            )

        parallel_slices(search_span, len(job.radii), self._query_seconds(job), job.n_jobs)
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        prepared, _ = self.dataset.prepare(queries)
        table = np.empty((queries.shape[0], self.n_rows))

        def fill_span(span: slice) -> None:
            fill_table(self.metric, self.dataset.rows, prepared, span.start, span.stop, table)

        parallel_slices(fill_span, len(table), len(self.dataset.rows.values) * costs.SPARSE_TABLE_VALUE, n_jobs)
        return table


def _dense_postings(postings: SparseMatrix) -> tuple[FloatArray, IntArray]:
    """The `dense_postings` and `dense_list_ids` of an `InvertedIndex`."""
    n_rows = postings.shape[0]
    is_long = np.diff(postings.indptr) > n_rows // DENSE_LIST_RATIO + LANES
    dense = np.zeros((is_long.sum(), n_rows + LANES))
    dense[:, :n_rows] = postings[:, is_long].T.toarray()
    return dense, np.where(is_long, is_long.cumsum() - 1, ABSENT)
