"""The classifier and regressor that take every neighbour within a radius."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse

from nearkin.estimators.base import RadiusNeighborsMixin
from nearkin.estimators.supervised import Classifier, Regressor, Supervised
from nearkin.runtime.errors import InputError, require
from nearkin.search.queries import checked_radius, csr_parts
from nearkin.voting.count import ParamGrid, checked_weights
from nearkin.voting.driver import search_and_vote


class _RadiusVoter(RadiusNeighborsMixin, Supervised):
    weights: Any

    def _check_parameters(self) -> None:
        super()._check_parameters()
        valid = callable(self.weights) or self.weights in (None, "uniform", "distance")
        require(valid, "weights", "'uniform', 'distance' or a callable", self.weights)

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of the rows."""
        self._fit(X, y)
        return self

    def _tallies(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The tallies, with a stand-in vote for each query that has no neighbour, and a mask of those queries."""
        index, electorate = self._fitted_index(), self._electorate
        if callable(self.weights):  # as in scikit-learn, it gets an object array with the distances of each query
            distances, rows = self._within(X, None, by_distance=False)
            weights: Any = list(map(checked_weights, self.weights(distances), map(np.shape, rows)))
            votes = sparse.csr_array(csr_parts(weights, rows, index.size), shape=(len(rows), index.size))
            tallies, lonely = (votes @ electorate.rows.matrix(electorate.width)).toarray(), np.diff(votes.indptr) == 0
        else:
            queries, settings = self._queries(X)[1], ParamGrid((np.inf,), (self.weights,))
            radius = checked_radius(self.radius, index, queries)
            tallies = search_and_vote(
                index, electorate, queries, settings, lambda votes: votes.tallies[:, 0, 0], self.n_jobs, radius
            )
            lonely = ~tallies.any(axis=1)
        tallies[lonely] = 1
        return tallies, lonely


class RadiusNeighborsClassifier(_RadiusVoter, Classifier):
    """A vote of the rows within a radius, as `sklearn.neighbors.RadiusNeighborsClassifier`."""

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights, self.outlier_label = radius, weights, outlier_label
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def _enrol(self, index: Any, target: Any) -> None:
        self.outlier_label_ = None if self.outlier_label is None else self._outlier_labels(target)
        super()._enrol(index, target)

    def _outlier_labels(self, target: Any) -> list:
        given = self.outlier_label
        if isinstance(given, str) and given == "most_frequent":
            return [
                own[target.totals[block].argmax()] for own, block in zip(target.classes, target.blocks, strict=True)
            ]
        labels = list(given) if np.ndim(np.asarray(given, dtype=object)) else [given] * len(target.classes)
        if len(labels) != len(target.classes):
            raise InputError(
                f"The length of outlier_label: {given} is inconsistent with the outputs: {len(target.classes)}"
            )
        for label, classes in zip(labels, target.classes, strict=True):
            require(np.ndim(label) == 0, "outlier_label", "one label for each output", given)
            same_kind = np.append(classes, label).dtype.kind == classes.dtype.kind
            same_kind &= isinstance(label, str) == isinstance(classes[0], str)
            require(same_kind, "outlier_label", f"of the same dtype as the classes {classes}", label)
        return labels

    def _tallies(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        tallies, lonely = super()._tallies(X)
        if lonely.any() and self.outlier_label_ is None:
            raise InputError(
                f"No neighbors found for test samples {np.flatnonzero(lonely)!r}. "
                "Use a larger radius, give an outlier_label, or remove them."
            )
        for label, classes in zip(self.outlier_label_ or (), self._target.classes, strict=False):
            if lonely.any() and label not in classes:
                message = f"Outlier label {label} is not in training classes. Outliers get probability 0 for each."
                warnings.warn(message, stacklevel=3)
        return tallies, lonely

    def predict(self, X: Any) -> np.ndarray:
        """The class with most votes, or `outlier_label` where no row is within the radius."""
        tallies, lonely = self._tallies(X)
        labels = self._target.predictions(tallies)
        if lonely.any():
            outlier = np.array(self.outlier_label_, dtype=object if labels.dtype.kind == "O" else None)
            labels = labels.astype(np.result_type(labels, outlier))
            labels[lonely] = outlier
        return labels

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the votes; for several outputs, a list of such arrays."""
        tallies, lonely = self._tallies(X)
        probabilities = self._target.probabilities(tallies)
        if lonely.any():
            for label, classes, block in zip(
                self.outlier_label_ or (), self._target.classes, self._target.blocks, strict=True
            ):
                probabilities[lonely, block] = classes == label
        return self._target.by_output(probabilities)


class RadiusNeighborsRegressor(_RadiusVoter, Regressor):
    """The mean of the rows within a radius, as `sklearn.neighbors.RadiusNeighborsRegressor`."""

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights = radius, weights
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """The mean of the neighbours, or NaN with a warning where no row is within the radius."""
        tallies, lonely = self._tallies(X)
        means = self._target.predictions(tallies)
        if lonely.any():
            means[lonely] = np.nan
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.", stacklevel=2
            )
        return means
