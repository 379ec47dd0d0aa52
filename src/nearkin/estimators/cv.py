"""Choosing k and the weighting by cross-validation, with at most one search for each split."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, ClassVar, Literal, Protocol, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, LeaveOneOut, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.cv_graph import score_from_graph
from nearkin.estimators.cv_results import Setting, SplitResult, cv_results
from nearkin.estimators.cv_scoring import Scorer, TestSet, score_grid
from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights
from nearkin.estimators.knn import KNeighborsClassifier, KNeighborsPredictor, KNeighborsRegressor
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import QUERY_DOCS
from nearkin.estimators.parameter_docs import CV_DOCS, DOCS
from nearkin.estimators.public import PublicEstimator
from nearkin.estimators.rollback import rolls_back
from nearkin.estimators.supervised import ArrayPerOutput
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import require, require_count
from nearkin.runtime.threads import parallel_map, thread_count
from nearkin.runtime.types import FloatArray, IntArray, Matrix, MatrixLike
from nearkin.search.index import Algorithm
from nearkin.tables.groups import validated_groups
from nearkin.voting.count import ParamGrid, Ties, Weights

MAX_DEFAULT_K = 50
SMALL_SPLIT = 4e9  # rows × queries × columns, under which whole splits, not their queries, are spread over the cores
SEARCH_ONLY_PARAMETERS = {"n_neighbors", "weights", "cv", "scoring"}  # the others go to the estimator as they are

Split: TypeAlias = tuple[np.ndarray, np.ndarray]  # the training rows and the test rows
LEAVE_ONE_OUT = None  # in place of a split: every row is tested against all the others


class Splitter(Protocol):
    """One of scikit-learn's, such as `KFold`."""

    def split(self, X: Matrix, y: np.ndarray, groups: ArrayLike | None) -> Iterable[Split]: ...


def _as_list(values: Any) -> list[Any]:
    return [values] if isinstance(values, str) or not np.iterable(values) else list(values)


class KNeighborsCV(PublicEstimator):
    """What the classifier and the regressor with built-in cross-validation share."""

    _estimator_class: ClassVar[type[KNeighborsPredictor]]
    _default_scoring: ClassVar[str]
    _stored_attributes = ("best_estimator_",)
    get_params: Callable[..., dict[str, Any]]  # from `BaseEstimator`, which scikit-learn wants last among the bases

    def __init__(
        self,
        n_neighbors: int | Iterable[int] | None = None,
        *,
        weights: Weights | Iterable[Weights] = ("uniform", "distance"),
        cv: int | Literal["loo"] | Splitter | Iterable[Split] | None = None,
        scoring: str | Scorer | None = None,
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
        self.cv = cv
        self.scoring = scoring
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.ties = ties

    @property
    def scorer_(self) -> Scorer:
        """The scorer that `scoring` stands for."""
        return check_scoring(self.best_estimator_, self.scoring)

    def _new_estimator(self) -> KNeighborsPredictor:
        parameters = self.get_params(deep=False)
        return self._estimator_class(**{name: parameters[name] for name in parameters.keys() - SEARCH_ONLY_PARAMETERS})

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
        best = self._new_estimator()
        target = best._checked_y(validated_target(self, y, rows.shape[0]))
        row_weights = None if sample_weight is None else validated_weights(sample_weight, len(target))
        best.fit(rows, target, row_weights)

        one_scorer = self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)
        require(one_scorer, "scoring", "one scorer", self.scoring)
        self.best_estimator_: KNeighborsPredictor = best
        group_numbers = None if groups is None else validated_groups(groups, len(target))
        splits = self._splits(rows, target, groups, group_numbers)
        ks, weightings = self._ks(best, splits, group_numbers), _as_list(self.weights)
        require(splits and weightings, "cv", "a source of at least one split, with at least one of `weights`", self.cv)
        grid = ParamGrid(tuple(sorted(set(ks))), tuple(weightings), self.ties)
        grid.check()

        folds = [split for split in splits if split is not None]
        results = score_from_graph(best, target, folds, grid, self._scorer_name) if row_weights is None else None
        if results is None:
            small = rows.shape[0] ** 2 * rows.shape[1] / len(splits) < SMALL_SPLIT
            splits_in_parallel = small or len(splits) % thread_count(self.n_jobs) == 0
            results = parallel_map(
                lambda split: self._score_split(best, rows, target, row_weights, group_numbers, grid, split),
                splits,
                self.n_jobs if splits_in_parallel else 1,
            )

        settings = [Setting(n_neighbors=k, weights=weights) for k in ks for weights in weightings]
        scores = np.concatenate([result.scores for result in results])[:, np.searchsorted(grid.ks, ks)]
        self.cv_results_ = cv_results(settings, scores.reshape(len(scores), len(settings)), results)
        self.n_splits_ = len(scores)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = settings[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        best.set_params(**self.best_params_)
        return self

    def _splits(
        self, X: Matrix, y: np.ndarray, groups: ArrayLike | None, group_numbers: IntArray | None
    ) -> list[Split | None]:
        """The splits that `cv` asks for. Unless it is a splitter or a list of its own, they keep each group whole."""
        if isinstance(self.cv, LeaveOneOut) or (isinstance(self.cv, str) and self.cv == "loo"):
            return [LEAVE_ONE_OUT]
        splitter = check_cv(self.cv, y, classifier=is_classifier(self))
        if groups is not None and isinstance(self.cv, Integral | None):
            grouped = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
            return list(grouped(splitter.n_splits).split(X, y, group_numbers))
        return list(splitter.split(X, y, groups))

    def _ks(self, fitted: KNeighborsPredictor, splits: list[Split | None], groups: IntArray | None) -> list[int]:
        """The values of k to try, in the order given. By default, as many as every training set can fill."""
        if self.n_neighbors is not None:
            ks = _as_list(self.n_neighbors)
            require(ks, "n_neighbors", "a list with at least one value", self.n_neighbors)
            for k in ks:
                require_count("n_neighbors", k)
            return [int(k) for k in ks]
        weights = fitted._sample_weight
        left_out = weights if groups is None else np.bincount(groups, weights)
        available = [weights.sum() - left_out.max() if split is None else weights[split[0]].sum() for split in splits]
        max_k = max(1, int(min(*available, MAX_DEFAULT_K)))
        two_classes = is_classifier(self) and fitted._target.tally_width == 2  # an even k could tie
        return list(range(1, max_k + 1, 2 if two_classes else 1))

    @property
    def _scorer_name(self) -> str | None:
        return None if callable(self.scoring) else self.scoring or self._default_scoring

    def _score_split(
        self,
        fitted_on_all: KNeighborsPredictor,
        X: Matrix,
        y: np.ndarray,
        sample_weight: FloatArray | None,
        groups: IntArray | None,
        grid: ParamGrid,
        split: Split | None,
    ) -> SplitResult:
        started = time.perf_counter()
        if split is None:
            model, test_set = fitted_on_all, TestSet(None, y, sample_weight, groups)
        else:
            train, test = split
            rows, queries = X[train], X[test]
            if self.metric == "precomputed":
                rows, queries = rows[:, train], queries[:, train]
            model = self._new_estimator().fit(rows, y[train], None if sample_weight is None else sample_weight[train])
            test_set = TestSet(queries, y[test], None if sample_weight is None else sample_weight[test])
        fitted = time.perf_counter()
        scores = score_grid(model, test_set, grid, self._scorer_name, self.scorer_)
        return SplitResult(scores, fitted - started, time.perf_counter() - fitted)

    def _checked_queries(self, X: MatrixLike | None) -> Matrix | None:
        check_is_fitted(self, "best_estimator_")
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
        """Score the best setting on test rows by `scoring`, as `GridSearchCV` does.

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
        return self.scorer_(self.best_estimator_, queries, y, **keywords)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._new_estimator())


@shared_docs(DOCS, CV_DOCS)
class KNeighborsClassifierCV(KNeighborsCV, ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier` with k and the weighting chosen by cross-validation.

    It gives the results of `GridSearchCV`, but scores all the settings from one search for each split.

    Parameters
    ----------
    n_neighbors : int or list of int, default=None
        The values of k to try. By default 1 to 50, as far as the rows allow; odd values only for two classes.
    {weights}
    {cv}
    scoring : str or callable, default=None
        Any scikit-learn scorer. By default, accuracy.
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
    """

    _estimator_class = KNeighborsClassifier
    _default_scoring = "accuracy"
    best_estimator_: KNeighborsClassifier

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
    """`KNeighborsRegressor` with k and the weighting chosen by cross-validation.

    It gives the results of `GridSearchCV`, but scores all the settings from one search for each split.

    Parameters
    ----------
    n_neighbors : int or list of int, default=None
        The values of k to try. By default 1 to 50, as far as the rows allow.
    {weights}
    {cv}
    scoring : str or callable, default=None
        Any scikit-learn scorer. By default, R².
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
    _default_scoring = "r2"
    best_estimator_: KNeighborsRegressor
