"""The classifier and regressor that take every neighbour within a radius."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nearkin.estimators.base import TrainingRows
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import RadiusNeighborsMixin
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.rollback import rolls_back
from nearkin.estimators.supervised import AnyTarget, ArrayPerOutput, Classifier, Regressor, Supervised, per_output
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import BoolArray, FloatArray, MatrixLike
from nearkin.search.index import Algorithm
from nearkin.search.queries import checked_radius, csr_parts
from nearkin.voting.callable_weights import WeightFunction, checked_weights
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import search_and_vote
from nearkin.voting.targets import ClassifierTarget, Label, RegressionTarget

RadiusWeights: TypeAlias = Literal["uniform", "distance"] | WeightFunction | None
OutlierLabel: TypeAlias = Label | Sequence[Label] | np.ndarray | None

RADIUS_DOCS = entries("""
    weights : {"uniform", "distance"} or callable, default="uniform"
        Every neighbour counts alike, or by 1/distance. A callable gets an object array with an array of distances
        for each query, and returns weights in the same form.
    """)


class RadiusNeighborsPredictor(RadiusNeighborsMixin, Supervised[AnyTarget]):
    """Predicts by a vote of all the rows within a radius. A query that has none is an *outlier*."""

    weights: RadiusWeights

    def _check_parameters(self) -> None:
        super()._check_parameters()
        valid = callable(self.weights) or self.weights in (None, "uniform", "distance")
        require(valid, "weights", "'uniform', 'distance' or a callable", self.weights)

    @shared_docs(DOCS)
    @rolls_back
    def fit(self, X: TrainingRows, y: MatrixLike) -> Self:
        """Keep a copy of the training rows and their targets.

        Parameters
        ----------
        {X}
        {y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import RadiusNeighborsClassifier
        >>> RadiusNeighborsClassifier().fit([[0], [1], [5]], ["b", "b", "a"]).classes_.tolist()
        ['a', 'b']
        """
        index, checked_y = self._checked_training_set(X, y)
        self._set_fitted(index, checked_y, np.ones(index.n_rows))
        self._choose_outlier_labels()
        return self

    def _choose_outlier_labels(self) -> None:
        """Only a classifier has any."""

    def _vote(
        self, X: MatrixLike | None, read: Callable[[AnyTarget, FloatArray], np.ndarray]
    ) -> tuple[np.ndarray, BoolArray]:
        """`read(target, tallies)` for each query, and a mask of the outliers, for which that means nothing."""

        def summarize(tallies: FloatArray, is_outlier: BoolArray) -> np.ndarray:
            tallies[is_outlier] = 1  # so that they can be read like the rest
            values = read(self._target, tallies)
            records = np.empty(len(values), [("value", values.dtype, values.shape[1:]), ("is_outlier", bool)])
            records["value"], records["is_outlier"] = values, is_outlier
            return records

        if callable(self.weights):
            results = summarize(*self._tallies_by_function(X, self.weights))
        else:
            index, queries = self._index_and_queries(X)
            results = search_and_vote(
                self._labeled_index,
                queries,
                ParamGrid((np.inf,), (self.weights,)),
                lambda votes: summarize(votes.tallies[:, 0, 0], np.logical_not(votes.tallies[:, 0, 0].any(axis=1))),
                self.n_jobs,
                radius=checked_radius(self.radius, index, queries),
            )
        return results["value"].copy(), results["is_outlier"]

    def _tallies_by_function(self, X: MatrixLike | None, function: WeightFunction) -> tuple[FloatArray, BoolArray]:
        """As in scikit-learn, the function is called once, with the distances of all the queries."""
        distances, rows = self.radius_neighbors(X)
        returned = cast(Iterable[ArrayLike], function(distances))
        weights = [checked_weights(of_query, found.shape) for of_query, found in zip(returned, rows, strict=True)]
        votes = sparse.csr_array(csr_parts(weights, rows, self.n_samples_fit_), shape=(len(rows), self.n_samples_fit_))
        targets = self._labeled_index.targets
        return (votes @ targets.by_row.to_csr(targets.tally_width)).toarray(), np.diff(votes.indptr) == 0


@shared_docs(DOCS, RADIUS_DOCS)
class RadiusNeighborsClassifier(RadiusNeighborsPredictor[ClassifierTarget], Classifier):
    """Classify each query by a vote of the training rows within a radius.

    A drop-in replacement for `sklearn.neighbors.RadiusNeighborsClassifier`, with distances that are exact in float64.

    Parameters
    ----------
    {radius}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    outlier_label : label, list of labels or "most_frequent", default=None
        The prediction for a query with no row within the radius: a label of y's type, one for each output, or the
        commonest class. With None, such a query is an error.
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {classes_}
    {outputs_2d_}
    outlier_label_ : list or None
        The label that outliers get, for each output.
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> from nearkin import RadiusNeighborsClassifier
    >>> model = RadiusNeighborsClassifier(radius=2, outlier_label="most_frequent")
    >>> model.fit([[0], [1], [9]], ["low", "low", "high"]).predict([[8], [50]]).tolist()
    ['high', 'low']
    """

    outlier_label_: list[Label] | None

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: RadiusWeights = "uniform",
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: MetricLike = "minkowski",
        outlier_label: OutlierLabel = None,
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.outlier_label = outlier_label
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def _choose_outlier_labels(self) -> None:
        self.outlier_label_ = _outlier_labels(self.outlier_label, self._target)

    def _labels_for_outliers(self, is_outlier: BoolArray) -> list[Label]:
        """`outlier_label_`, or the error or warnings that scikit-learn gives."""
        if self.outlier_label_ is None:
            raise InputError(
                f"No neighbors found for test samples {np.flatnonzero(is_outlier)!r}. "
                "Use a larger radius, give an outlier_label, or remove them."
            )
        for label, output in zip(self.outlier_label_, self._target.outputs, strict=True):
            if label not in output.classes:
                message = f"Outlier label {label} is not in training classes. Outliers get probability 0 for each."
                warnings.warn(message, stacklevel=3)
        return self.outlier_label_

    @shared_docs(DOCS)
    def predict(self, X: MatrixLike | None) -> np.ndarray:
        """Return the class with most votes, or `outlier_label` where no row is within the radius.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {y_pred}

        Examples
        --------
        >>> from nearkin import RadiusNeighborsClassifier
        >>> RadiusNeighborsClassifier(2).fit([[0], [1], [3]], ["a", "b", "b"]).predict([[1]]).tolist()
        ['b']
        """
        labels, is_outlier = self._vote(X, lambda target, tallies: target.predict(tallies))
        if is_outlier.any():
            dtype = object if labels.dtype.kind == "O" else None
            outlier_labels = np.array(self._labels_for_outliers(is_outlier), dtype)
            labels = labels.astype(np.result_type(labels, outlier_labels))  # the text may be longer than any class
            labels[is_outlier] = outlier_labels
        return labels

    @shared_docs(DOCS)
    def predict_proba(self, X: MatrixLike | None) -> ArrayPerOutput:
        """Return each class's share of the votes. An outlier gets 1 for its `outlier_label`, if that is a class.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {probabilities}

        Examples
        --------
        >>> from nearkin import RadiusNeighborsClassifier
        >>> RadiusNeighborsClassifier(1).fit([[0], [1], [3]], ["a", "b", "b"]).predict_proba([[1]])
        array([[0.5, 0.5]])
        """
        probabilities, is_outlier = self._vote(X, lambda target, tallies: target.probabilities(tallies))
        if is_outlier.any():
            pairs = zip(self._labels_for_outliers(is_outlier), self._target.outputs, strict=True)
            probabilities[is_outlier] = np.concatenate([output.classes == label for label, output in pairs])
        return per_output(self._target, probabilities)


def _outlier_labels(given: OutlierLabel, target: ClassifierTarget) -> list[Label] | None:
    """One checked label for each output."""
    if given is None:
        return None
    if isinstance(given, str) and given == "most_frequent":
        return [output.classes[output.class_totals().argmax()] for output in target.outputs]
    n_outputs = len(target.outputs)
    is_one_label = np.ndim(np.asarray(given, dtype=object)) == 0
    labels = [cast(Label, given)] * n_outputs if is_one_label else list(cast(Iterable[Label], given))
    if len(labels) != n_outputs:
        raise InputError(f"The length of outlier_label: {given} is inconsistent with the outputs: {n_outputs}")
    for label, output in zip(labels, target.outputs, strict=True):
        require(np.ndim(label) == 0, "outlier_label", "one label for each output", given)
        classes = output.classes
        same_dtype = np.append(classes, label).dtype.kind == classes.dtype.kind
        both_or_neither_text = isinstance(label, str) == isinstance(classes[0], str)
        expected = f"of the same dtype as the classes {classes}"
        require(same_dtype and both_or_neither_text, "outlier_label", expected, label)
    return labels


@shared_docs(DOCS, RADIUS_DOCS)
class RadiusNeighborsRegressor(RadiusNeighborsPredictor[RegressionTarget], Regressor):
    """Predict the mean target of the training rows within a radius of each query.

    A drop-in replacement for `sklearn.neighbors.RadiusNeighborsRegressor`, with distances that are exact in float64.

    Parameters
    ----------
    {radius}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> from nearkin import RadiusNeighborsRegressor
    >>> RadiusNeighborsRegressor(radius=1).fit([[0], [1], [2], [3]], [0, 0, 10, 10]).predict([[1.5]])
    array([5.])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: RadiusWeights = "uniform",
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: MetricLike = "minkowski",
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.weights = weights
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @shared_docs(DOCS)
    def predict(self, X: MatrixLike | None) -> FloatArray:
        """Return the mean of the neighbours, or NaN with a warning where no row is within the radius.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {y_pred}

        Examples
        --------
        >>> from nearkin import RadiusNeighborsRegressor
        >>> RadiusNeighborsRegressor(4, weights="distance").fit([[0], [4]], [0, 8]).predict([[1]])
        array([2.])
        """
        means, is_outlier = self._vote(X, lambda target, tallies: target.predict(tallies))
        if is_outlier.any():
            means[is_outlier] = np.nan
            message = "One or more samples have no neighbors within specified radius; predicting NaN."
            warnings.warn(message, stacklevel=2)
        return means
