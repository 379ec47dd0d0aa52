"""Scoring every setting of a grid on one split, from a single search."""

import copy
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nearkin.estimators.knn import KNeighborsPredictor
from nearkin.estimators.supervised import ArrayPerOutput, per_output
from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray, Matrix, MatrixLike
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import search_and_vote
from nearkin.voting.rule import winners
from nearkin.voting.scores import BY_NAME
from nearkin.voting.targets import BinaryTarget, ClassifierTarget, ClassTarget, RegressionTarget

MAX_TALLY_ENTRIES = 1 << 25  # held at once; beyond this, the values of k are taken in several searches

Scorer: TypeAlias = Callable[..., float]  # `scorer(estimator, X, y)`, as scikit-learn defines it


class TestSet(NamedTuple):
    """The rows to score. With `queries` None they are the training rows, each left out in turn."""

    queries: Matrix | None
    y: np.ndarray
    sample_weight: FloatArray | None


def score_grid(
    model: KNeighborsPredictor, test: TestSet, grid: ParamGrid, name: str | None, scorer: Scorer
) -> FloatArray:
    """The scores of a fitted model under each setting, as [split, k, weighting]. `name` is the scorer's, if it has one.

    There is one split, except in unweighted leave-one-out with a score that is a mean over rows: there, as in
    `GridSearchCV`, each row is a split.
    """
    _, queries = model._index_and_queries(test.queries)
    entries_per_k = len(test.y) * len(grid.weights) * model._target.tally_width
    parts = []
    for ks in slices(len(grid.ks), max(1, MAX_TALLY_ENTRIES // entries_per_k)):
        subgrid = grid._replace(ks=grid.ks[ks])
        tallies = search_and_vote(model._labeled_index, queries, subgrid, lambda votes: votes.tallies, model.n_jobs)
        tallies = tallies.reshape(len(test.y), -1, tallies.shape[-1])  # [query, setting, tally column]
        scores = _vectorized_scores(model._target, name, test, tallies)
        if scores is None:
            scores = _scores_from_scorer(model, scorer, test, subgrid, tallies)
        is_per_row = scores.ndim == 2
        if is_per_row and (test.queries is not None or test.sample_weight is not None):
            scores = np.average(scores, axis=0, weights=test.sample_weight)
        parts.append(scores.reshape(-1, len(subgrid.ks), len(subgrid.weights)))
    return np.concatenate(parts, axis=1, dtype=np.float64)


def _vectorized_scores(
    target: ClassifierTarget | RegressionTarget, name: str | None, test: TestSet, tallies: FloatArray
) -> np.ndarray | None:
    """All settings at once, as [setting] or [query, setting]. None where only scikit-learn's scorer knows how."""
    if name not in BY_NAME or target.output_shape:
        return None
    needs, function = BY_NAME[name]
    if isinstance(target, RegressionTarget) and needs == "numbers":
        scores = function(test.y, target.predict(tallies))
    elif isinstance(target, ClassTarget) and needs != "numbers":
        classes = target.classes
        truth = np.searchsorted(classes, test.y).clip(max=len(classes) - 1)
        has_unseen_class = (classes[truth] != test.y).any()
        if (
            has_unseen_class
            or (needs == "classes 0 and 1" and classes.tolist() != [0, 1])
            or (needs == "two probabilities" and not isinstance(target, BinaryTarget))
        ):
            return None
        scores = function(truth, target.probabilities(tallies) if needs.endswith("probabilities") else winners(tallies))
    else:
        return None
    can_be_weighted = scores.ndim == 2
    return scores if can_be_weighted or test.sample_weight is None else None


def _scores_from_scorer(
    model: KNeighborsPredictor, scorer: Scorer, test: TestSet, grid: ParamGrid, tallies: FloatArray
) -> FloatArray:
    keywords = {} if test.sample_weight is None else {"sample_weight": test.sample_weight}
    stand_in = CachedPredictor if model._target.task == "regression" else CachedClassifier
    scores = []
    for setting, (k, weights) in enumerate(itertools.product(grid.ks, grid.weights)):
        candidate = copy.copy(model)
        candidate.n_neighbors, candidate.weights = int(k), weights
        scores.append(scorer(stand_in(candidate, test.queries, tallies[:, setting]), test.queries, test.y, **keywords))
    return np.array(scores)


class CachedPredictor:
    """Stands in for a fitted estimator while a scorer runs, and answers `queries` from tallies already counted.

    Other queries, and all other attributes, are the estimator's.
    """

    def __init__(self, estimator: KNeighborsPredictor, queries: Matrix | None, tallies: FloatArray) -> None:
        self.estimator = estimator
        self.queries = queries
        self.tallies = tallies

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "estimator"), name)  # no recursion while being unpickled

    def predict(self, X: MatrixLike | None) -> np.ndarray:
        return self.estimator._target.predict(self.tallies) if X is self.queries else self.estimator.predict(X)

    def score(self, X: MatrixLike | None, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        return type(self.estimator).score(self, X, y, sample_weight)  # so that it calls this `predict`


class CachedClassifier(CachedPredictor):
    """The same for a classifier."""

    def predict_proba(self, X: MatrixLike | None) -> ArrayPerOutput:
        if X is not self.queries:
            return self.estimator.predict_proba(X)
        target = self.estimator._target
        return per_output(target, target.probabilities(self.tallies))
