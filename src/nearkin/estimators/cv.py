"""Choosing k and the weighting by cross-validation, with one search for each split."""

import copy
import functools
import itertools
import time
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights
from nearkin.estimators.knn import KNeighborsClassifier, KNeighborsRegressor, KNeighborsVoter
from nearkin.runtime.errors import InputError, require, require_count
from nearkin.runtime.threads import parallel_map, slices, thread_count
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import search_and_vote
from nearkin.voting.rule import winners
from nearkin.voting.scores import BY_NAME

LARGEST_DEFAULT_K = 50
TALLY_ENTRIES = 1 << 25  # held at once; beyond this, the values of k are taken in several searches
SMALL_SPLIT = 1e9  # rows × queries × columns, under which whole splits, not their queries, are spread over the cores


def _as_list(values: Any) -> list:
    return [values] if isinstance(values, str) or not np.iterable(values) else list(values)


class KNeighborsCV:
    _kind: type[KNeighborsVoter]
    _default_scoring: str
    get_params: Any

    def __init__(
        self,
        n_neighbors: Any = None,
        *,
        weights: Any = ("uniform", "distance"),
        cv: Any = None,
        scoring: Any = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "share",
    ) -> None:
        self.n_neighbors, self.weights, self.cv, self.scoring = n_neighbors, weights, cv, scoring
        self.algorithm, self.leaf_size, self.n_jobs, self.ties = algorithm, leaf_size, n_jobs, ties
        self.p, self.metric, self.metric_params = p, metric, metric_params

    def _estimator(self) -> Any:
        searched = ("n_neighbors", "weights", "cv", "scoring")
        return self._kind(
            **{name: value for name, value in self.get_params(deep=False).items() if name not in searched}
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every setting on each split, then fit the best on all rows. `groups` goes to the splitter."""
        X = validated_rows(self, X, reset=True)
        X = X.tocsr() if sparse.issparse(X) else X
        best = self._estimator()
        y = best._checked_target(validated_target(self, y, X.shape[0]))
        sample_weight = None if sample_weight is None else validated_weights(sample_weight, len(y))
        best.fit(X, y, sample_weight)
        require(
            self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring),
            "scoring",
            "one scorer",
            self.scoring,
        )
        self.scorer_ = check_scoring(best, self.scoring)

        if isinstance(self.cv, LeaveOneOut) or (isinstance(self.cv, str) and self.cv == "loo"):
            splits: list = [None]
        else:
            splits = list(check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups))
        ks, weights = self._ks(best, splits), _as_list(self.weights)
        require(splits and weights, "cv", "a source of at least one split, with at least one of `weights`", self.cv)
        settings = ParamGrid(tuple(sorted(set(ks))), tuple(weights), self.ties)
        settings.check()

        by_split = (
            X.shape[0] ** 2 * X.shape[1] / len(splits) < SMALL_SPLIT * 4 or len(splits) % thread_count(self.n_jobs) == 0
        )
        score_split = functools.partial(self._score_split, best, X, y, sample_weight, settings)
        outcomes = parallel_map(score_split, splits, self.n_jobs if by_split else 1)
        scores, fit_seconds, score_seconds = zip(*outcomes, strict=True)
        in_given_order = np.searchsorted(settings.ks, ks)
        self._record(ks, weights, np.concatenate(scores)[:, in_given_order], fit_seconds, score_seconds)
        self.best_estimator_ = best.set_params(**self.best_params_)
        return self

    def _ks(self, fitted: Any, splits: list) -> list[int]:
        if self.n_neighbors is not None:
            ks = _as_list(self.n_neighbors)
            require(ks, "n_neighbors", "a list with at least one value", self.n_neighbors)
            for k in ks:
                require_count("n_neighbors", k)
            return [int(k) for k in ks]
        places = fitted._target.ballots.places
        most = min(places.sum() - places.max() if split is None else places[split[0]].sum() for split in splits)
        two_classes = is_classifier(self) and fitted._target.width == 2  # an even k could tie
        return list(range(1, max(1, int(min(most, LARGEST_DEFAULT_K))) + 1, 2 if two_classes else 1))

    def _score_split(self, whole: Any, X: Any, y: np.ndarray, weights: Any, settings: ParamGrid, split: Any) -> tuple:
        """Scores as [split, k, weighting]. Leave-one-out is one split here, but returns one for each row if it can."""
        began = time.perf_counter()
        if split is None:
            model, queries, test = whole, None, slice(None)
        else:
            train, test = split
            rows, queries = (X[part][:, train] if self.metric == "precomputed" else X[part] for part in split)
            model = self._estimator().fit(rows, y[train], None if weights is None else weights[train])
        fitted, truth, weights = time.perf_counter(), y[test], None if weights is None else weights[test]
        index, checked = model._queries(queries)

        parts, entries_each = [], len(truth) * len(settings.weights) * model._target.width
        for span in slices(len(settings.ks), max(1, TALLY_ENTRIES // entries_each)):
            some = settings._replace(ks=settings.ks[span])
            tallies = search_and_vote(index, model._electorate, checked, some, lambda votes: votes.tallies, self.n_jobs)
            tallies = tallies.reshape(len(truth), -1, tallies.shape[-1])
            scores = self._scores_at_once(model._target, truth, tallies, weights)
            if scores is None:
                scores = self._scores_one_by_one(model, queries, truth, tallies, some, weights)
            if scores.ndim == 2 and (split is not None or weights is not None):
                scores = np.average(scores, axis=0, weights=weights)
            parts.append(scores.reshape(-1, len(some.ks), len(some.weights)))
        return np.concatenate(parts, axis=1, dtype=np.float64), fitted - began, time.perf_counter() - fitted

    def _scores_at_once(self, target: Any, truth: np.ndarray, tallies: np.ndarray, weights: Any) -> np.ndarray | None:
        """None where only scikit-learn's scorer knows the answer."""
        name = self._default_scoring if self.scoring is None else self.scoring
        if not isinstance(name, str) or name not in BY_NAME or target.several:
            return None
        reads, score = BY_NAME[name]
        if (reads == "numbers") == is_classifier(self):
            return None
        if reads == "numbers":
            scores = score(truth, target.predictions(tallies))
        else:
            classes = target.classes[0]
            codes = np.searchsorted(classes, truth).clip(max=len(classes) - 1)
            unsuited = {"zero or one": classes.tolist() != [0, 1], "two probabilities": len(classes) != 2}
            if unsuited.get(reads) or (classes[codes] != truth).any():
                return None
            by_share = reads.endswith("probabilities")
            scores = score(codes, target.probabilities(tallies) if by_share else winners(tallies))
        return None if weights is not None and scores.ndim == 1 else scores

    def _scores_one_by_one(
        self, model: Any, queries: Any, truth: np.ndarray, tallies: np.ndarray, settings: ParamGrid, weights: Any
    ) -> np.ndarray:
        scores, lent = [], copy.copy(model)
        for number, (lent.n_neighbors, lent.weights) in enumerate(itertools.product(settings.ks, settings.weights)):
            lent._known_tallies = queries, tallies[:, number]
            scores.append(self.scorer_(lent, queries, truth, **({} if weights is None else {"sample_weight": weights})))
        return np.array(scores)

    def _record(self, ks: list, weights: list, scores: np.ndarray, fit_seconds: Any, score_seconds: Any) -> None:
        params = [{"n_neighbors": k, "weights": weighting} for k in ks for weighting in weights]
        scores = scores.reshape(len(scores), len(params))
        means = scores.mean(axis=0)
        if np.isnan(means).all():
            raise InputError(
                "The score is undefined on some split, as AUC is with one class. Use fewer, stratified folds."
            )
        results: dict[str, Any] = {}
        for name, seconds in ("fit", fit_seconds), ("score", score_seconds):  # the settings share one search
            results[f"mean_{name}_time"] = np.full(len(params), np.mean(seconds) / len(params))
            results[f"std_{name}_time"] = np.full(len(params), np.std(seconds) / len(params))
        for name, kind in ("n_neighbors", int), ("weights", object):
            results[f"param_{name}"] = np.ma.array([setting[name] for setting in params], mask=False, dtype=kind)
        results["params"] = params
        results |= {f"split{number}_test_score": row for number, row in enumerate(scores)}
        ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min").astype(np.int32)
        self.cv_results_ = results | {
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
            "rank_test_score": ranks,
        }
        self.n_splits_, self.best_index_ = len(scores), int(ranks.argmin())
        self.best_params_, self.best_score_ = params[self.best_index_], float(means[self.best_index_])

    def _ask(self, method: str, X: Any, *options: Any) -> Any:
        check_is_fitted(self, "best_estimator_")
        return getattr(self.best_estimator_, method)(
            None if X is None else validated_rows(self, X, reset=False), *options
        )

    def predict(self, X: Any) -> np.ndarray:
        return self._ask("predict", X)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        return self._ask("kneighbors", X, n_neighbors, return_distance)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score named by `scoring`, as in `GridSearchCV`."""
        check_is_fitted(self, "best_estimator_")
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.scorer_(self.best_estimator_, validated_rows(self, X, reset=False), y, **options)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._estimator())


class KNeighborsClassifierCV(KNeighborsCV, ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier` with k and the weighting chosen by cross-validation.

    Parameters
    ----------
    n_neighbors : list of int, optional
        By default 1 to 50, as far as the rows allow; odd values only for two classes.
    weights : list
        Any that `KNeighborsClassifier` takes.
    cv : int, splitter, list of splits or "loo"
        As in `GridSearchCV`. Leave-one-out takes a single search, and scores the rows together, so AUC works too.
    scoring : str or callable, optional
        Any scikit-learn scorer; by default accuracy.

    The other parameters go to the classifier. `best_params_`, `best_score_`, `best_index_`, `best_estimator_` and
    `cv_results_` are as in `GridSearchCV`.
    """

    _kind, _default_scoring = KNeighborsClassifier, "accuracy"

    @property
    def classes_(self) -> Any:
        return self.best_estimator_.classes_

    def predict_proba(self, X: Any) -> Any:
        return self._ask("predict_proba", X)


class KNeighborsRegressorCV(KNeighborsCV, RegressorMixin, BaseEstimator):
    """`KNeighborsRegressor` with k and the weighting chosen by cross-validation, by default for R².

    Parameters and attributes are those of `KNeighborsClassifierCV`.
    """

    _kind, _default_scoring = KNeighborsRegressor, "r2"
