"""Selecting the nearest rows from distances that are already known."""

import math

import numpy as np

from nearkin.jit.decorators import small_kernel
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.dataset import Dataset, PrecomputedDataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.topk import Neighbors, TopK, push, push_steps, reset, write_result


class PrecomputedEngine(BaselineEngine):
    """For `metric="precomputed"`. A query is its row of distances. In a sparse graph, only stored entries count."""

    name = "precomputed"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, PrecomputedDataset)

    def __init__(self, dataset: PrecomputedDataset) -> None:
        self.dataset = dataset

    def estimate_cost(self, job: Job, to_beat: float = math.inf) -> float:
        entries_per_query = job.queries.size / len(job.radii)
        return entries_per_query * costs.PRECOMPUTED_ENTRY + job.k * costs.PRECOMPUTED_NEIGHBOR

    def search(self, job: Job, result: Neighbors) -> IntArray:
        def select_span(span: slice) -> None:
            select_nearest(job.queries[span], job.radii[span], result.view(span))

        parallel_slices(select_span, len(job.radii), self.estimate_cost(job), job.n_jobs)
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        return queries


def select_nearest(table: Matrix, radii: FloatArray, result: Neighbors) -> None:
    """Fill in `result` from a dense or CSR table of distances, with one row for each query."""
    topk = TopK.empty(1, result.rows.shape[1])
    if isinstance(table, np.ndarray):
        distances = np.require(table, np.float64, ["C", "W"]).reshape(-1)
        offsets = np.arange(len(table) + 1) * table.shape[1]
        _select(distances, offsets, None, radii, topk, result)
    else:
        _select(table.data, table.indptr.astype(np.int64), table.indices.astype(np.int64), radii, topk, result)


@small_kernel(
    lambda distances, offsets, rows, radii, topk, _: len(distances) + len(radii) * 4 * topk.k * push_steps(topk.k)
)
def _select(
    distances: FloatArray, offsets: IntArray, rows: IntArray | None, radii: FloatArray, topk: TopK, result: Neighbors
) -> None:
    """Fill in `result`, where query q has `distances[offsets[q]:offsets[q + 1]]`.

    `rows` holds the training row of each distance. None means that each query lists every row in order.
    The caller ensures that there is one more offset than radii, and that `topk` and `result` have the same k.
    """
    for query in range(len(radii)):
        reset(topk, 0, radii[query])
        for i in range(offsets[query], offsets[query + 1]):
            push(topk, 0, distances[i], i - offsets[query] if rows is None else rows[i])
        write_result(topk, 0, result, query)
