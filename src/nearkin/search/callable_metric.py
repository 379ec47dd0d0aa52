"""Searching by a distance that the user gives as a Python function."""

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.dataset import CallableDataset, Dataset
from nearkin.search.engine import ALL_SERVED, BaselineEngine, Job
from nearkin.search.precomputed import select_nearest
from nearkin.search.topk import Neighbors

TABLE_ENTRIES = 1 << 20  # distances held at one time


class CallableEngine(BaselineEngine):
    """Calls the function on every pair, since nothing is known about it, not even the triangle inequality."""

    name = "callable"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, CallableDataset)

    def __init__(self, dataset: CallableDataset) -> None:
        self.function = dataset.function
        self.rows = _split_rows(dataset.rows)

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        return len(self.rows) * costs.CALLABLE_PAIR

    def search(self, job: Job, result: Neighbors) -> IntArray:
        for span in slices(len(job.radii), 1 + TABLE_ENTRIES // len(self.rows)):
            table = self.distances(job.queries[span], job.n_jobs)
            select_nearest(table, job.radii[span], result.view(span))
        return ALL_SERVED

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        returned = (self.function(query, row) for query in _split_rows(queries) for row in self.rows)
        # A function may return an array of one element.
        numbers = (value if type(value) is float else np.asarray(value).item() for value in returned)
        table = np.fromiter(numbers, np.float64)
        if np.isnan(table).any():
            raise InputError("The metric function returned NaN. Return infinity for rows that cannot be compared.")
        return table.reshape(-1, len(self.rows))


def _split_rows(rows: Matrix) -> list[Matrix]:
    """Each row as the function takes it: a float64 vector, or a sparse matrix of one row."""
    if isinstance(rows, np.ndarray):
        return list(rows.astype(np.float64))
    return [rows[[row], :] for row in range(rows.shape[0])]
