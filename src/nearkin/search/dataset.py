"""The four kinds of thing that can be searched: training rows, together with the way to measure them."""

import threading
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime.types import Matrix
from nearkin.search.sparse.rows import SparseDataset

DistanceFunction: TypeAlias = Callable[..., float | np.floating]  # of a query, a row, and keyword arguments


class DenseDataset:
    """An array of rows under a compiled metric. It holds what the engines for such rows share."""

    def __init__(self, metric: Metric, rows: np.ndarray, leaf_size: int, n_jobs: int | None) -> None:
        self.metric = metric
        self.bounding_metric = metric.bounding_metric()
        self.points = metric.prepare(rows, n_jobs)
        self.n_rows = len(rows)
        self.leaf_size = leaf_size
        self._embedding: tuple[Points, float] | None = None
        self._lock = threading.Lock()

    def embedding(self) -> tuple[Points, float]:
        """The rows in the bounding metric's coordinates, and their embedding error. Computed on first use."""
        with self._lock:
            if self._embedding is None:
                self._embedding = self.metric.embed(self.points)
            return self._embedding

    def prepare_queries(self, queries: np.ndarray, n_jobs: int | None) -> Points:
        """Queries as kernels take them. They are always normalized float64, so that each kernel compiles once."""
        self.metric.check_usable()
        values = np.array(queries, dtype=np.float64, order="C")
        return Points(self.metric.prepare(values, n_jobs).normalized())


class CallableDataset(NamedTuple):
    """Dense or sparse rows under a Python function."""

    function: DistanceFunction
    rows: Matrix


class PrecomputedDataset(NamedTuple):
    """Rows known only by number: each query brings its distances to them."""

    n_rows: int


Dataset: TypeAlias = DenseDataset | SparseDataset | CallableDataset | PrecomputedDataset
