"""What all the neighbour estimators share: checking the search parameters, and fitting an index."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import ClassVar, TypeAlias

import numpy as np
import sklearn.neighbors
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from nearkin.estimators.inputs import validated_rows
from nearkin.estimators.metric_options import (
    MetricLike,
    MetricParams,
    effective_metric,
    searchable_metric,
)
from nearkin.estimators.public import PublicEstimator
from nearkin.estimators.trees import BinaryTree
from nearkin.jit.first_call import compile_if_it_pays
from nearkin.metrics.registry import NAN_METRICS
from nearkin.runtime.errors import InputError, require, require_count, require_one_of
from nearkin.runtime.types import Matrix, MatrixLike
from nearkin.search.dataset import DistanceFunction
from nearkin.search.index import ALGORITHMS, Algorithm, Index

TrainingRows: TypeAlias = "MatrixLike | NeighborsBase | BinaryTree"  # scikit-learn's trees are accepted too


class NeighborsBase(PublicEstimator, MultiOutputMixin, BaseEstimator):
    """An estimator that holds an `Index` of its training rows."""

    algorithm: Algorithm
    leaf_size: int
    metric: MetricLike
    p: float | None
    metric_params: MetricParams | None
    n_jobs: int | None

    n_samples_fit_: int
    n_features_in_: int
    feature_names_in_: np.ndarray
    effective_metric_: MetricLike
    effective_metric_params_: MetricParams
    _index: Index
    _stored_attributes: ClassVar[tuple[str, ...]] = ("_index",)
    _takes_inner_product = False  # votes, densities and graphs need distances that start at 0

    def _set_search_parameters(
        self,
        algorithm: Algorithm,
        leaf_size: int,
        metric: MetricLike,
        p: float | None,
        metric_params: MetricParams | None,
        n_jobs: int | None,
    ) -> None:
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        """Subclasses add the checks of their own parameters."""
        require_one_of("algorithm", self.algorithm, ALGORITHMS)
        require_count("leaf_size", self.leaf_size)
        valid_jobs = self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0)
        require(valid_jobs, "n_jobs", "None or an integer, not 0", self.n_jobs)

    def _build_index(self, X: TrainingRows) -> Index:
        metric, parameters = start_fit(self)
        # As in scikit-learn, an estimator lends its rows, and a tree its distance too.
        if isinstance(X, NeighborsBase):
            X = X._fitted_index().training_rows()
        elif isinstance(X, BinaryTree):
            metric, parameters = X._index.metric_spec, X._index.parameters
            _check_inner_product(self, metric)
            X = X.data
        elif isinstance(X, sklearn.neighbors.KDTree | sklearn.neighbors.BallTree):
            metric_object = next(part for part in X.__getstate__() if hasattr(part, "pairwise"))
            metric, parameters = searchable_metric(metric_object, {})
            X = np.asarray(X.data)
        rows = validated_rows(self, X, reset=True)
        if metric == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise InputError(f"Precomputed matrix must be square. Input is a {rows.shape[0]}x{rows.shape[1]} matrix.")
        if metric == "minkowski" and parameters.get("p", 2) < 1:
            _warn_of_small_p(self.algorithm)
        return Index(rows, metric, parameters, self.algorithm, self.leaf_size, self.n_jobs)

    def _set_index(self, index: Index) -> None:
        self._index = index
        self.n_samples_fit_ = index.n_rows

    def _fitted_index(self) -> Index:
        if "_index" not in vars(self):
            check_fitted(self)
            raise InputError(
                "This estimator does not hold its training rows on this machine. Pass the rows themselves."
            )
        return self._index

    def _index_and_queries(self, X: MatrixLike | None) -> tuple[Index, Matrix | None]:
        index = self._fitted_index()
        return index, self._checked_queries(index, X)

    def _checked_queries(self, index: Index, X: MatrixLike | None) -> Matrix | None:
        return None if X is None else index.check_queries(validated_rows(self, X, reset=False), self.n_jobs)

    # scikit-learn's estimators and graph functions take ours for one of their own, and borrow its rows by these names.
    _fit_method = "brute"
    _tree = None

    @property
    def _fit_X(self) -> Matrix:
        if "_index" not in vars(self):
            raise NotFittedError("This estimator holds no training rows on this machine. Pass the rows themselves.")
        return self._fitted_index().training_rows()

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_fit_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = isinstance(self.metric, str) and self.metric in NAN_METRICS
        return tags


def start_fit(estimator: NeighborsBase) -> tuple[str | DistanceFunction, MetricParams]:
    """Check the estimator's parameters, set its `effective_metric_`, and return that as an index takes it."""
    estimator._check_parameters()
    compile_if_it_pays()
    metric, parameters = effective_metric(estimator.metric, estimator.p, estimator.metric_params)
    estimator.effective_metric_, estimator.effective_metric_params_ = metric, parameters
    _check_inner_product(estimator, metric)
    return searchable_metric(metric, parameters)


def _check_inner_product(estimator: NeighborsBase, metric: object) -> None:
    if metric == "inner_product" and not estimator._takes_inner_product:
        raise InputError(f"{type(estimator).__name__} does not take metric='inner_product'. Use metric='cosine'.")


def check_fitted(estimator: BaseEstimator) -> None:
    """As scikit-learn's `check_is_fitted`, which builds all the estimator's tags and so is slower."""
    if not estimator.__sklearn_is_fitted__():
        raise NotFittedError(f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' first.")


def _warn_of_small_p(algorithm: Algorithm) -> None:
    """scikit-learn's error and warning, word for word, for programs that catch them."""
    if algorithm.endswith("tree"):
        raise InputError(
            f'algorithm="{algorithm}" does not support 0 < p < 1 for the Minkowski metric. '
            'To resolve this problem either set p >= 1 or algorithm="brute".'
        )
    warnings.warn(
        "Mind that for 0 < p < 1, Minkowski metrics are not distance metrics. "
        "Continuing the execution with `algorithm='brute'`.",
        stacklevel=5,
    )
