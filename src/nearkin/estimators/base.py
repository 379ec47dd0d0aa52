"""What all the neighbour estimators share: fitting an index, and asking it for neighbours and graphs."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import BallTree, KDTree

from nearkin.estimators.inputs import effective_metric, searchable_metric, validated_rows
from nearkin.estimators.trees import BinaryTree
from nearkin.metrics.registry import NAN_METRICS
from nearkin.runtime.errors import (
    InputError,
    ParameterError,
    require,
    require_count,
    require_non_negative,
    require_one_of,
)
from nearkin.search.index import ALGORITHMS, Index
from nearkin.search.queries import csr_parts, k_nearest, within_radius

MODES = ("connectivity", "distance")


class NeighborsBase(MultiOutputMixin, BaseEstimator):
    algorithm: str
    leaf_size: int
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def _set_search(self, algorithm: str, leaf_size: int, metric: Any, p: Any, metric_params: Any, n_jobs: Any) -> None:
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def _check_parameters(self) -> None:
        require_one_of("algorithm", self.algorithm, ALGORITHMS)
        require_count("leaf_size", self.leaf_size)
        n_jobs = self.n_jobs
        require(
            n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0),
            "n_jobs",
            "None or an integer, not 0",
            n_jobs,
        )
        if getattr(self, "n_neighbors", None) is not None:
            require_count("n_neighbors", self.n_neighbors)
        if getattr(self, "radius", None) is not None:
            require_non_negative("radius", self.radius)

    def _checked_metric(self) -> tuple[Any, dict[str, Any]]:
        self._check_parameters()
        self.effective_metric_, self.effective_metric_params_ = effective_metric(
            self.metric, self.p, self.metric_params
        )
        return searchable_metric(self.effective_metric_, self.effective_metric_params_)

    def _build_index(self, X: Any) -> Index:
        metric, parameters = self._checked_metric()
        if isinstance(X, NeighborsBase):
            X = X._fitted_index().training_rows()
        elif isinstance(X, BinaryTree):  # as in scikit-learn, a tree brings its own distance
            X, metric, parameters = X.data, X._index.name, X._index.parameters
        elif isinstance(X, KDTree | BallTree):
            own = next(part for part in X.__getstate__() if hasattr(part, "pairwise"))
            X, (metric, parameters) = np.asarray(X.data), searchable_metric(own, {})
        X = validated_rows(self, X, reset=True)
        if metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise InputError(f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix.")
        if metric == "minkowski" and parameters.get("p", 2) < 1:
            self._mind_small_p()
        return Index(X, metric, parameters, self.algorithm, self.leaf_size, self.n_jobs)

    def _mind_small_p(self) -> None:
        """scikit-learn's error and warning, word for word, for programs that catch them."""
        if self.algorithm.endswith("tree"):
            raise InputError(
                f'algorithm="{self.algorithm}" does not support 0 < p < 1 for the Minkowski metric. '
                'To resolve this problem either set p >= 1 or algorithm="brute".'
            )
        warnings.warn(
            "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. "
            "Continuing the execution with `algorithm='brute'`.",
            stacklevel=4,
        )

    def _adopt(self, index: Index) -> None:
        self._index, self.n_samples_fit_ = index, index.size

    def __sklearn_is_fitted__(self) -> bool:
        return "_index" in vars(self)

    def _fitted_index(self) -> Index:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._index

    def _queries(self, X: Any) -> tuple[Index, Any]:
        index = self._fitted_index()
        return index, None if X is None else index.checked(validated_rows(self, X, reset=False), self.n_jobs)

    def _graph(self, distances: np.ndarray | None, rows: np.ndarray, offsets: np.ndarray) -> Any:
        kind = sparse.csr_array if sklearn.get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        values = np.ones(len(rows)) if distances is None else distances
        return kind((values, rows, offsets), shape=(len(offsets) - 1, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = isinstance(self.metric, str) and self.metric in NAN_METRICS
        return tags


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise ParameterError(f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead')


class KNeighborsMixin(NeighborsBase):
    n_neighbors: Any

    def _k(self, n_neighbors: Any = None) -> int:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        require_count("n_neighbors", k)
        return int(k)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and row numbers of each query's nearest training rows, ordered by (distance, row number).

        With `X=None` the queries are the training rows, and none is its own neighbour.
        """
        distances, rows = k_nearest(*self._queries(X), self._k(n_neighbors), self.n_jobs)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """`kneighbors` as a CSR matrix of ones, or with `mode="distance"` of distances."""
        check_mode(mode)
        distances, rows = map(np.asarray, self.kneighbors(X, n_neighbors))
        offsets = np.arange(0, rows.size + 1, rows.shape[1])
        return self._graph(distances.ravel() if mode == "distance" else None, rows.ravel(), offsets)


class RadiusNeighborsMixin(NeighborsBase):
    radius: Any

    def _within(self, X: Any, radius: Any, by_distance: bool) -> Any:
        return within_radius(*self._queries(X), self.radius if radius is None else radius, by_distance, self.n_jobs)

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Object arrays of the distances and row numbers within `radius` (included) of each query.

        They are in row order, or with `sort_results` by (distance, row number). `radius` may give one for each query.
        """
        if sort_results and not return_distance:
            raise InputError("return_distance must be True if sort_results is True.")
        found = self._within(X, radius, sort_results)
        return found if return_distance else found[1]

    def radius_neighbors_graph(
        self, X: Any = None, radius: Any = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """`radius_neighbors` as a CSR matrix of ones, or with `mode="distance"` of distances."""
        check_mode(mode)
        distances, rows = self._within(X, radius, sort_results)
        return self._graph(*csr_parts(distances if mode == "distance" else None, rows, self.n_samples_fit_))
