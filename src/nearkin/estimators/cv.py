"""Choosing k, the weighting and the distance by cross-validation, with one search for each distance and split."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.cv_candidates import (
    ONLY_SCORER,
    Candidates,
    Distance,
    Refit,
    Scorer,
    Scoring,
    as_list,
    chosen_by,
    deciding_key,
    has_several,
    named_scorers,
)
from nearkin.estimators.cv_results import best_by, cv_results
from nearkin.estimators.cv_splits import CV, SplitData
from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights
from nearkin.estimators.knn import VOTE_DOCS, KNeighborsClassifier, KNeighborsPredictor, KNeighborsRegressor
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import QUERY_DOCS
from nearkin.estimators.parameter_docs import CV_DOCS, DOCS
from nearkin.estimators.public import PublicEstimator
from nearkin.estimators.rollback import rolls_back
from nearkin.estimators.supervised import ArrayPerOutput
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import require, require_count
from nearkin.runtime.types import FloatArray, IntArray, Matrix, MatrixLike
from nearkin.search.index import Algorithm
from nearkin.voting.class_weight import ClassWeight
from nearkin.voting.count import ParamGrid, Ties, Weights

# The others go to the estimator as they are.
SEARCH_ONLY_PARAMETERS = {"n_neighbors", "weights", "metric", "p", "cv", "scoring", "refit"}


class KNeighborsCV(PublicEstimator):
    """What the classifier and the regressor with built-in cross-validation share."""

    _estimator_class: ClassVar[type[KNeighborsPredictor]]
    _stored_attributes = ("best_estimator_",)
    get_params: Callable[..., dict[str, Any]]  # from `BaseEstimator`, which scikit-learn wants last among the bases

    def __init__(
        self,
        n_neighbors: int | Iterable[int] | None = None,
        *,
        weights: Weights | Iterable[Weights] = ("uniform", "distance"),
        cv: CV = None,
        scoring: Scoring = None,
        refit: Refit = True,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | Collection[float] | None = 2,
        metric: MetricLike | Collection[MetricLike] = "minkowski",
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
        ties: Ties = "share",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties

    @property
    def scorer_(self) -> Scorer | dict[str, Scorer]:
        """The scorer that `scoring` stands for, or a dict of them."""
        scorers = {key: scorer.function for key, scorer in named_scorers(self._new_estimator(), self.scoring).items()}
        return scorers if self.multimetric_ else scorers[ONLY_SCORER]

    @property
    def multimetric_(self) -> bool:
        """Whether `scoring` is a list or dict."""
        check_is_fitted(self, "cv_results_")
        return has_several(self.scoring)

    def _new_estimator(self, distance: Distance | None = None) -> KNeighborsPredictor:
        """By default, under the first distance."""
        for name, values in ("metric", self.metric), ("p", self.p):  # each is read several times
            require(not isinstance(values, Iterator), name, "one value or a list, not an iterator", values)
        metric, p = distance or (as_list("metric", self.metric)[0], as_list("p", self.p)[0])
        given = self.get_params(deep=False)
        return self._estimator_class(
            metric=metric, p=p, **{name: given[name] for name in given.keys() - SEARCH_ONLY_PARAMETERS}
        )

    @shared_docs(DOCS)
    @rolls_back
    def fit(
        self, X: MatrixLike, y: MatrixLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Score every setting on each split, then fit the best on all the rows.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
            The weights count in the scores too.
        groups : array-like of shape (n_samples,), default=None
            A label for each row, such as its customer. Each group then stays on one side of every split, and
            leave-one-out leaves it out whole. A splitter given as `cv` gets the labels, and may ignore them.

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import KNeighborsRegressorCV
        >>> X, y = [[x] for x in range(20)], [x * x for x in range(20)]
        >>> KNeighborsRegressorCV([2, 10], weights="uniform", cv="loo").fit(X, y).best_params_
        {'n_neighbors': 2, 'weights': 'uniform'}
        """
        rows = validated_rows(self, X, reset=True)
        rows = rows if isinstance(rows, np.ndarray) else rows.tocsr()
        model = self._new_estimator()
        scorers = named_scorers(model, self.scoring)
        key = deciding_key(self.scoring, self.refit, list(scorers))
        target = model._checked_y(validated_target(self, y, rows.shape[0]))
        row_weights = None if sample_weight is None else validated_weights(sample_weight, len(target))
        model.fit(rows, target, row_weights)

        def fitted_on_all(distance: Distance) -> KNeighborsPredictor:
            """Only the latest is kept, since each holds a copy of the rows."""
            nonlocal model
            if distance != (model.metric, model.p):
                model = self._new_estimator(distance).fit(rows, target, row_weights)
            return model

        data = SplitData.draw(self.cv, rows, target, row_weights, groups, stratify=is_classifier(self))
        ks = data.default_ks(model) if self.n_neighbors is None else self._given_ks()
        weightings = as_list("weights", self.weights)
        grid = ParamGrid(tuple(sorted(set(ks))), tuple(weightings), self.ties)
        grid.check()
        settings, distances, positions = Candidates.of(self.metric, ks, self.p, weightings)
        results = [data.score(fitted_on_all(distance), grid, list(scorers.values())) for distance in distances]
        self.cv_results_ = cv_results(settings, positions, results, list(scorers))
        self.n_splits_ = sum(split.scores.shape[1] for split in results[0])

        for name in "best_index_", "best_params_", "best_score_", "best_estimator_":  # of an earlier fit
            vars(self).pop(name, None)
        if key is not None:
            self.best_index_ = best_by(key, self.cv_results_)
            self.best_score_ = float(self.cv_results_[f"mean_test_{key}"][self.best_index_])
        elif callable(self.refit):
            self.best_index_ = chosen_by(self.refit, self.cv_results_)
        else:
            return self
        self.best_params_ = settings[self.best_index_]
        if self.refit:
            best = fitted_on_all(distances[positions[self.best_index_][0]])
            self.best_estimator_: KNeighborsPredictor = best.set_params(**self.best_params_)
        return self

    def _given_ks(self) -> list[int]:
        ks = as_list("n_neighbors", self.n_neighbors)
        for k in ks:
            require_count("n_neighbors", k)
        return [int(k) for k in ks]

    def _checked_queries(self, X: MatrixLike | None) -> Matrix | None:
        check_is_fitted(self, "cv_results_")
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError(
                "With refit=False the settings are scored, but none is fitted. Set refit, and fit again."
            )
        return None if X is None else validated_rows(self, X, reset=False)

    @shared_docs(DOCS)
    def predict(self, X: MatrixLike | None) -> np.ndarray:
        """Predict with the best setting.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {y_pred}

        Examples
        --------
        >>> from nearkin import KNeighborsClassifierCV
        >>> KNeighborsClassifierCV(cv="loo").fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
        ['b']
        """
        queries = self._checked_queries(X)
        return self.best_estimator_.predict(queries)

    @overload
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> tuple[FloatArray, IntArray]: ...
    @overload
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[FloatArray, IntArray] | IntArray: ...

    @shared_docs(DOCS, QUERY_DOCS)
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[FloatArray, IntArray] | IntArray:
        """Find the nearest training rows of each query, ordered by (distance, row number).

        Parameters
        ----------
        {queries}
        n_neighbors : int, default=None
            How many neighbours each query gets. By default, the best k.
        {return_distance}

        Returns
        -------
        distances, rows : ndarrays of shape (n_queries, n_neighbors)
            The distances, only with `return_distance`, and the neighbours' row numbers.

        Examples
        --------
        >>> from nearkin import KNeighborsClassifierCV
        >>> KNeighborsClassifierCV(cv="loo").fit([[0], [1], [8], [9]], list("aabb")).kneighbors([[7]])
        (array([[1.]]), array([[2]]))
        """
        queries = self._checked_queries(X)
        return self.best_estimator_.kneighbors(queries, n_neighbors, return_distance)

    @shared_docs(DOCS)
    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the best setting on test rows by `scoring`, or by the scorer that `refit` names.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The test rows.
        {y}
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the score.

        Returns
        -------
        score : float
            Higher is better.

        Examples
        --------
        >>> from nearkin import KNeighborsClassifierCV
        >>> model = KNeighborsClassifierCV(cv="loo").fit([[0], [1], [8], [9]], list("aabb"))
        >>> model.score([[2], [7]], ["a", "a"])
        0.5
        """
        queries = self._checked_queries(X)
        keywords = {} if sample_weight is None else {"sample_weight": sample_weight}
        scorer = self.scorer_
        if isinstance(scorer, dict):
            require(self.refit in scorer, "refit", "the name of the scorer to use, if there are several", self.refit)
            scorer = scorer[str(self.refit)]
        return scorer(self.best_estimator_, queries, y, **keywords)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._new_estimator())


@shared_docs(DOCS, VOTE_DOCS, CV_DOCS)
class KNeighborsClassifierCV(KNeighborsCV, ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier` with k, the weighting and the distance chosen by cross-validation.

    It gives the results of `GridSearchCV`, but scores every setting from one search for each distance and split.

    Parameters
    ----------
    n_neighbors : int or list of int, default=None
        The values of k to try. By default 1 to 50, as far as the rows allow; odd values only for two classes.
    {weights}
    {cv}
    {scoring}
        By default, accuracy, in which each row counts by any `class_weight` of its class.
    {refit}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}
    {class_weight}
        One value serves every setting. "balanced" is worked out within each training set.

    Attributes
    ----------
    {best_params_}
    {best_score_}
    {best_index_}
    {best_estimator_}
    {cv_results_}
    {n_splits_}
    {scorer_}
    {multimetric_}
    {classes_}
    {n_features_in_}
    {feature_names_in_}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import KNeighborsClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = KNeighborsClassifierCV([1, 15, 99], weights="uniform", cv="loo").fit(X, y)
    >>> model.best_params_
    {'n_neighbors': 15, 'weights': 'uniform'}

    Two distances and two scorers take two searches for each split:

    >>> options = {"metric": ["euclidean", "cosine"], "scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"}
    >>> model = KNeighborsClassifierCV([1, 15], weights="uniform", **options).fit(X, y)
    >>> model.cv_results_["mean_test_f1_macro"].shape
    (4,)
    """

    _estimator_class = KNeighborsClassifier
    best_estimator_: KNeighborsClassifier

    def __init__(
        self,
        n_neighbors: int | Iterable[int] | None = None,
        *,
        weights: Weights | Iterable[Weights] = ("uniform", "distance"),
        cv: CV = None,
        scoring: Scoring = None,
        refit: Refit = True,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        p: float | Collection[float] | None = 2,
        metric: MetricLike | Collection[MetricLike] = "minkowski",
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
        ties: Ties = "share",
        class_weight: ClassWeight = None,
    ) -> None:
        super().__init__(
            n_neighbors,
            weights=weights,
            cv=cv,
            scoring=scoring,
            refit=refit,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            metric_params=metric_params,
            n_jobs=n_jobs,
            ties=ties,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> ArrayPerOutput:
        """Sorted labels, in the order of the columns of `predict_proba`."""
        return self.best_estimator_.classes_

    @shared_docs(DOCS)
    def predict_proba(self, X: MatrixLike | None) -> ArrayPerOutput:
        """Return each class's share of the votes, under the best setting.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {probabilities}

        Examples
        --------
        >>> from nearkin import KNeighborsClassifierCV
        >>> KNeighborsClassifierCV(cv="loo").fit([[0], [1], [8], [9]], list("aabb")).predict_proba([[7]])
        array([[0., 1.]])
        """
        queries = self._checked_queries(X)
        return self.best_estimator_.predict_proba(queries)


@shared_docs(DOCS, CV_DOCS)
class KNeighborsRegressorCV(KNeighborsCV, RegressorMixin, BaseEstimator):
    """`KNeighborsRegressor` with k, the weighting and the distance chosen by cross-validation.

    It gives the results of `GridSearchCV`, but scores every setting from one search for each distance and split.

    Parameters
    ----------
    n_neighbors : int or list of int, default=None
        The values of k to try. By default 1 to 50, as far as the rows allow.
    {weights}
    {cv}
    {scoring}
        By default, R².
    {refit}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}

    Attributes
    ----------
    {best_params_}
    {best_score_}
    {best_index_}
    {best_estimator_}
    {cv_results_}
    {n_splits_}
    {scorer_}
    {multimetric_}
    {n_features_in_}
    {feature_names_in_}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from nearkin import KNeighborsRegressorCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = KNeighborsRegressorCV([1, 15, 200], weights="uniform", cv=5).fit(X, y)
    >>> model.best_params_["n_neighbors"], model.cv_results_["rank_test_score"].tolist()
    (15, [3, 1, 2])
    """

    _estimator_class = KNeighborsRegressor
    best_estimator_: KNeighborsRegressor
