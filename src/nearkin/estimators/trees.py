"""`KDTree`, `BallTree` and `pairwise_distances`: the index without an estimator around it."""

from typing import Any, ClassVar

import numpy as np

from nearkin.estimators.inputs import as_rows, searchable_metric
from nearkin.metrics.registry import METRICS
from nearkin.runtime.errors import InputError, require_count
from nearkin.search.index import Index
from nearkin.search.queries import count_within, k_nearest, within_radius


def _queries(index: Index, X: Any, n_jobs: int | None = None) -> Any:
    X = as_rows(X)
    if X.shape[1] != index.columns:
        raise InputError(f"The queries have {X.shape[1]} columns, but the rows to search have {index.columns}.")
    return index.checked(X, n_jobs)


def pairwise_distances(
    X: Any, Y: Any = None, metric: Any = "euclidean", *, n_jobs: int | None = None, **parameters: Any
) -> np.ndarray:
    """The float64 distance from each row of X to each row of Y (by default X): the bits that a search reports.

    Where a distance takes variances or ranges and none are given, they come from Y.
    """
    if metric == "precomputed":
        return as_rows(X)
    index = Index(as_rows(X if Y is None else Y), *searchable_metric(metric, parameters), n_jobs=n_jobs, merge=False)
    return index.distances(_queries(index, X, n_jobs), n_jobs)


class BinaryTree:
    valid_metrics: ClassVar[list[str]] = [*sorted(METRICS), "pyfunc"]

    def __init__(
        self, X: Any, leaf_size: int = 40, metric: Any = "minkowski", sample_weight: Any = None, **parameters: Any
    ) -> None:
        require_count("leaf_size", leaf_size)
        self.sample_weight = sample_weight
        self._index = Index(as_rows(X), *searchable_metric(metric, parameters), leaf_size=leaf_size)

    @property
    def data(self) -> np.ndarray:
        return self._index.training_rows().astype(np.float64)

    def _flat(self, X: Any) -> tuple[Any, tuple[int, ...]]:
        shape = np.shape(X)
        return _queries(self._index, np.reshape(X, (-1, shape[-1])) if len(shape) > 2 else X), shape[:-1]

    def query(
        self,
        X: Any,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """Distances and row numbers of the k nearest, always sorted. The traversal options change nothing."""
        require_count("k", k)
        queries, shape = self._flat(X)
        distances, rows = (part.reshape(*shape, k) for part in k_nearest(self._index, queries, int(k), None))
        return (distances, rows) if return_distance else rows

    def query_radius(
        self, X: Any, r: Any, return_distance: bool = False, count_only: bool = False, sort_results: bool = False
    ) -> Any:
        """Row numbers within `r` of each query, then their distances if asked for; or only how many there are."""
        if count_only and return_distance:
            raise InputError("count_only and return_distance cannot both be true")
        if sort_results and not return_distance:
            raise InputError("return_distance must be True if sort_results is True")
        queries, shape = self._flat(X)
        radius = np.ravel(r) if np.ndim(r) else r
        if count_only:
            return count_within(self._index, queries, radius, None).reshape(shape)
        distances, rows = (
            part.reshape(shape) for part in within_radius(self._index, queries, radius, sort_results, None)
        )
        return (rows, distances) if return_distance else rows


class KDTree(BinaryTree):
    """scikit-learn's `KDTree`. Every algorithm gives the same bits, so it uses whichever is fastest for the data."""


class BallTree(BinaryTree):
    """scikit-learn's `BallTree`. Every algorithm gives the same bits, so it uses whichever is fastest for the data."""
