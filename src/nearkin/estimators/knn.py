"""The k-nearest-neighbours classifier and regressor."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nearkin.estimators.base import TrainingRows
from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights, weight_scale
from nearkin.estimators.labels import distinct_labels, output_columns
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import KNeighborsMixin, checked_k
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.rollback import rolls_back
from nearkin.estimators.supervised import AnyTarget, ArrayPerOutput, Classifier, Regressor, Supervised, per_output
from nearkin.metrics.registry import learns_from_rows
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, Matrix, MatrixLike
from nearkin.search.index import Algorithm, Index
from nearkin.voting.class_weight import ClassWeight
from nearkin.voting.count import ParamGrid, Ties, Weights
from nearkin.voting.driver import search_and_vote
from nearkin.voting.targets import ClassifierTarget, RegressionTarget

VOTE_DOCS = entries("""
    n_neighbors : int, default=5
        Number of neighbours that vote. A row with `sample_weight=3` counts as three.
    weights : str or callable, default="uniform"
        How a vote falls with distance: "uniform", "distance" (1/d), or one of the kernels "triangular",
        "epanechnikov", "gaussian" and "inverse_square". A callable maps a 2-D array of distances to weights of the
        same shape.
    class_weight : dict, list of dict or "balanced", default=None
        Multiplies each class's votes. "balanced" gives every class the same total. A list has a dict for each output.
    """)

_merging = threading.Lock()


class TrainingBatch(NamedTuple):
    """Checked rows from one call of `partial_fit`."""

    rows: Matrix
    y: np.ndarray
    sample_weight: FloatArray


class KNeighborsPredictor(KNeighborsMixin, Supervised[AnyTarget]):
    """Predicts by a vote of the k nearest rows."""

    weights: Weights
    ties: Ties
    sample_weight_scale_ = 1.0  # also for a model file that does not record it
    _pending: tuple[TrainingBatch, ...] = ()  # from `partial_fit`; they are indexed together when first needed

    # scikit-learn's classes take no sample weights. So under metadata routing, ours take none unless asked to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": False}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        ParamGrid((), (self.weights,), self.ties).check()

    @shared_docs(DOCS)
    @rolls_back
    def fit(self, X: TrainingRows, y: MatrixLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep a copy of the training rows and their targets.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        The first row stands for two, so it fills two of the three places:

        >>> from nearkin import KNeighborsRegressor
        >>> model = KNeighborsRegressor(3).fit([[0], [1], [2]], [30, 0, 99], sample_weight=[2, 1, 1])
        >>> model.predict([[0]])
        array([20.])
        """
        index, checked_y = self._checked_training_set(X, y)
        self._set_fitted(index, checked_y, self._scaled(validated_weights(sample_weight, index.n_rows)))
        self._voting_target()  # checks `class_weight`
        self.__dict__.pop("_pending", None)
        return self

    @shared_docs(DOCS)
    def predict(self, X: MatrixLike | None) -> np.ndarray:
        """Predict the target of each query: the class with most votes, or the weighted mean.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {y_pred}

        Examples
        --------
        >>> from nearkin import KNeighborsClassifier
        >>> model = KNeighborsClassifier(1).fit([[0], [1], [5]], ["a", "a", "b"])
        >>> model.predict([[4]]).tolist()
        ['b']

        With None, each training row is predicted from the others, which is leave-one-out in one search:

        >>> model.predict(None).tolist()
        ['a', 'a', 'a']
        """
        return self._vote(X, lambda target, tallies: target.predict(tallies))

    def _vote(self, X: MatrixLike | None, read: Callable[[AnyTarget, FloatArray], np.ndarray]) -> np.ndarray:
        """`read(target, tallies)` for each query."""
        _, queries = self._index_and_queries(X)
        target = self._voting_target()
        return search_and_vote(
            self._labeled_index,
            queries,
            checked_grid(self),
            lambda votes: read(target, votes.tallies[:, 0, 0]),
            self.n_jobs,
        )

    def _scaled(self, sample_weight: FloatArray) -> FloatArray:
        """The weights given for all the training rows, as the vote counts them."""
        self.sample_weight_scale_ = weight_scale(float(sample_weight.sum()), int(np.count_nonzero(sample_weight)))
        return sample_weight * self.sample_weight_scale_

    def _checked_batch(self, X: MatrixLike, y: MatrixLike, sample_weight: ArrayLike | None) -> TrainingBatch:
        old = self._index
        rows = old.stacked([old.check_queries(validated_rows(self, X, reset=False), self.n_jobs)])
        if not learns_from_rows(old.metric_spec, old.parameters):  # refuse now a row that would fail the later merge
            Index(rows, old.metric_spec, old.parameters, n_jobs=self.n_jobs, merge=False, copy=False)
        checked_y = self._checked_y(validated_target(self, y, rows.shape[0])).copy()
        if checked_y.shape[1:] != self._target.output_shape:
            raise InputError(f"y has shape {checked_y.shape}, which does not match the outputs of the earlier batches.")
        return TrainingBatch(rows, checked_y, validated_weights(sample_weight, len(checked_y)))

    def _add_batch(self, batch: TrainingBatch) -> None:
        self._pending += (batch,)
        self.n_samples_fit_ += len(batch.y)

    def _check_can_grow(self) -> None:
        if (self._index.metric_spec if self.__sklearn_is_fitted__() else self.metric) == "precomputed":
            raise InputError("partial_fit cannot extend a precomputed matrix. Call fit with the whole of it.")

    def _known_classes(self) -> list[np.ndarray] | None:
        """For each output, the classes seen or declared so far."""
        return None

    def _fitted_index(self) -> Index:
        if self._pending:
            with _merging:
                if self._pending:  # another thread may have merged them meanwhile
                    self._merge_pending()
        return super()._fitted_index()

    @rolls_back
    def _merge_pending(self) -> None:
        old = self._index
        given_weights = self._sample_weight / self.sample_weight_scale_
        batches = [TrainingBatch(old.training_rows(), self._target.labels(), given_weights), *self._pending]
        rows = old.stacked([batch.rows for batch in batches])
        self._set_fitted(
            Index(rows, old.metric_spec, old.parameters, old.algorithm, old.leaf_size, self.n_jobs),
            np.concatenate([batch.y for batch in batches]),
            self._scaled(np.concatenate([batch.sample_weight for batch in batches])),
            self._known_classes(),
        )
        del self._pending


def checked_grid(estimator: KNeighborsPredictor) -> ParamGrid:
    """The estimator's one vote. Its parameters are checked again, since they may be set after `fit`."""
    grid = ParamGrid((checked_k(estimator),), (estimator.weights,), estimator.ties)
    grid.check()
    return grid


@shared_docs(DOCS, VOTE_DOCS)
class KNeighborsClassifier(KNeighborsPredictor[ClassifierTarget], Classifier):
    """Classify each query by a vote of its k nearest training rows.

    A drop-in replacement for `sklearn.neighbors.KNeighborsClassifier`. Distances are exact in float64, and rows tied
    for the k-th place share it, so predictions do not depend on the order of the training data.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}
    {class_weight}

    Attributes
    ----------
    {classes_}
    {outputs_2d_}
    {sample_weight_scale_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    See Also
    --------
    KNeighborsClassifierCV : Chooses `n_neighbors` and `weights` by cross-validation.
    TableClassifier : Learns the distance from a raw data frame.

    Examples
    --------
    Three rows tie for the single place, so each casts a third of the vote:

    >>> from nearkin import KNeighborsClassifier
    >>> X, y = [[0.0], [0.0], [0.0]], ["no", "yes", "yes"]
    >>> KNeighborsClassifier(n_neighbors=1).fit(X, y).predict_proba([[0.0]]).round(2)
    array([[0.33, 0.67]])
    >>> KNeighborsClassifier(n_neighbors=1, ties="first").fit(X, y).predict([[0.0]]).tolist()
    ['no']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: MetricLike = "minkowski",
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
        ties: Ties = "share",
        class_weight: ClassWeight = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.ties = ties
        self.class_weight = class_weight
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @shared_docs(DOCS)
    def predict_proba(self, X: MatrixLike | None) -> ArrayPerOutput:
        """Return each class's share of the votes.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {probabilities}

        Examples
        --------
        >>> from nearkin import KNeighborsClassifier
        >>> model = KNeighborsClassifier(2, weights="distance").fit([[0], [4]], ["no", "yes"])
        >>> model.predict_proba([[1]])
        array([[0.75, 0.25]])
        """
        probabilities = self._vote(X, lambda target, tallies: target.probabilities(tallies))
        return per_output(self._target, probabilities)

    @shared_docs(DOCS)
    @rolls_back
    def partial_fit(
        self, X: MatrixLike, y: MatrixLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add training rows, as if they had been given to `fit`. They are indexed at the next query.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to add, which are copied.
        {y}
        classes : array-like of shape (n_classes,), default=None
            Classes to list in `classes_` before any row has them; for several outputs, an array for each.
            It is never needed: a new class may come in any batch.
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import KNeighborsClassifier
        >>> model = KNeighborsClassifier(1).partial_fit([[0]], ["a"]).partial_fit([[5]], ["b"])
        >>> model.predict([[4]]).tolist()
        ['b']
        """
        self._check_can_grow()
        if not self.__sklearn_is_fitted__():
            labels = self.fit(X, y, sample_weight)._target.labels()
            self._set_fitted(self._index, labels, self._sample_weight, self._all_classes(labels, classes))
            return self
        batch = self._checked_batch(X, y, sample_weight)
        if isinstance(batch.y.flat[0], str) != isinstance(self._known_classes()[0][0], str):
            raise InputError("This batch mixes text and numeric labels with the earlier ones. Use one kind throughout.")
        all_classes = self._all_classes(batch.y, classes)
        self._add_batch(batch)
        self.classes_ = all_classes if self.outputs_2d_ else all_classes[0]
        return self

    def _known_classes(self) -> list[np.ndarray]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def _all_classes(self, y: np.ndarray, declared: ArrayPerOutput | None) -> list[np.ndarray]:
        """For each output: the classes known so far, those in y, and those declared."""
        sources = [self._known_classes(), output_columns(y)]
        if declared is not None:
            sources.append(list(declared) if self.outputs_2d_ else [declared])
        return [distinct_labels(np.concatenate(of_output))[0] for of_output in zip(*sources, strict=True)]


@shared_docs(DOCS, VOTE_DOCS)
class KNeighborsRegressor(KNeighborsPredictor[RegressionTarget], Regressor):
    """Predict the mean target of each query's k nearest training rows.

    A drop-in replacement for `sklearn.neighbors.KNeighborsRegressor`. Distances are exact in float64, and rows tied
    for the k-th place share it, so predictions do not depend on the order of the training data.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}

    Attributes
    ----------
    {sample_weight_scale_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    See Also
    --------
    KNeighborsRegressorCV : Chooses `n_neighbors` and `weights` by cross-validation.
    TableRegressor : Learns the distance from a raw data frame.

    Examples
    --------
    >>> from nearkin import KNeighborsRegressor
    >>> KNeighborsRegressor(n_neighbors=2).fit([[0], [1], [2], [3]], [0, 0, 10, 10]).predict([[1.5], [3]])
    array([ 5., 10.])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Weights = "uniform",
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: MetricLike = "minkowski",
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
        ties: Ties = "share",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.ties = ties
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @shared_docs(DOCS)
    @rolls_back
    def partial_fit(self, X: MatrixLike, y: MatrixLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add training rows, as if they had been given to `fit`. They are indexed at the next query.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to add, which are copied.
        {y}
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import KNeighborsRegressor
        >>> KNeighborsRegressor(2).partial_fit([[0]], [10]).partial_fit([[5]], [20]).predict([[4]])
        array([15.])
        """
        self._check_can_grow()
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        self._add_batch(self._checked_batch(X, y, sample_weight))
        return self
