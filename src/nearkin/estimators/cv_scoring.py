"""Scoring every setting of a grid on one split, from a single search."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.estimators.cv_candidates import NamedScorer, Scorer
from nearkin.estimators.knn import KNeighborsClassifier, KNeighborsPredictor, KNeighborsRegressor, checked_grid
from nearkin.estimators.leave_pair_out import Ranking, Rounds, pair_scores
from nearkin.estimators.supervised import AnyTarget
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix, MatrixLike
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import NeighborSource, search_and_vote
from nearkin.voting.groups import OtherGroups
from nearkin.voting.rule import winners
from nearkin.voting.scorers import BY_NAME
from nearkin.voting.targets import BinaryTarget, ClassifierTarget, ClassTarget, RegressionTarget

MAX_TALLY_ENTRIES = 1 << 25  # held at once; beyond this, the values of k are taken in several searches


class TestSet(NamedTuple):
    """The rows to score. With `queries` None they are the training rows, each left out in turn."""

    queries: Matrix | None
    y: np.ndarray
    sample_weight: FloatArray | None
    groups: IntArray | None = None  # with `queries` None, each row's whole group is left out


def score_grid(model: KNeighborsPredictor, test: TestSet, grid: ParamGrid, scorers: list[NamedScorer]) -> FloatArray:
    """The scores of a fitted model under each setting, as [scorer, split, k, weighting].

    There is one split, except in unweighted leave-one-out with scores that are all means over rows: there, as in
    `GridSearchCV`, each row is a split.
    """
    target = model._voting_target()
    rankings = {
        number: ranking
        for number, scorer in enumerate(scorers)
        if test.queries is None and (ranking := Ranking.of(scorer.function, target))
    }
    parts: list[list[FloatArray]] = [[] for _ in scorers]  # for each, [split, setting] for each subgrid
    if rankings:
        for number, scores in zip(rankings, _score_by_pairs(model, test, grid, [*rankings.values()]), strict=True):
            parts[number].append(scores[None])
    others = [number for number in range(len(scorers)) if number not in rankings]
    for subgrid in _subgrids(grid, len(test.y) * target.tally_width) if others else ():
        tallies = count_tallies(model, test, subgrid, model._sample_weight)
        for number in others:
            scores = vectorized_scores(target, scorers[number].name, test, tallies)
            if scores is None:
                scores = _scores_from_scorer(model, scorers[number].function, test, subgrid, tallies)
            is_per_row = scores.ndim == 2
            if is_per_row and (test.queries is not None or test.sample_weight is not None):
                scores = np.average(scores, axis=0, weights=test.sample_weight)
            parts[number].append(np.atleast_2d(scores))
    by_scorer = [np.concatenate(of_scorer, axis=1, dtype=np.float64) for of_scorer in parts]
    if min(map(len, by_scorer)) == 1:
        by_scorer = [scores.mean(axis=0, keepdims=True) for scores in by_scorer]
    return np.reshape(by_scorer, (len(scorers), -1, len(grid.ks), len(grid.weights)))


def _subgrids(grid: ParamGrid, entries_per_setting: int) -> list[ParamGrid]:
    n_ks = max(1, MAX_TALLY_ENTRIES // (entries_per_setting * len(grid.weights)))
    return [grid._replace(ks=grid.ks[ks]) for ks in slices(len(grid.ks), n_ks)]


def count_tallies(model: KNeighborsPredictor, test: TestSet, grid: ParamGrid, voter_weights: FloatArray) -> FloatArray:
    """[query, setting, tally column]. Where groups are left out, the training rows have these weights."""
    index, queries = model._index_and_queries(test.queries)
    source: NeighborSource = model._labeled_index
    if test.groups is not None:
        source = OtherGroups(index, model._target, voter_weights, test.groups, model.n_jobs)
    tallies = search_and_vote(source, queries, grid, lambda votes: votes.tallies, model.n_jobs)
    tallies = tallies.reshape(len(test.y), -1, tallies.shape[-1])
    if test.queries is None and isinstance(model, KNeighborsClassifier) and model.class_weight is not None:
        groups = np.arange(len(test.y)) if test.groups is None else test.groups
        tallies *= _rebalancing(model, voter_weights, groups)[:, None]
    return tallies


def _rebalancing(model: KNeighborsClassifier, voter_weights: FloatArray, groups: IntArray) -> FloatArray:
    """[row, tally column]: what turns class weights balanced on all the rows into those balanced without its group."""
    outputs, rules = model._target.outputs, model.class_weight
    factors = []
    for number, output in enumerate(outputs):
        left_out = np.zeros((groups.max() + 1, output.tally_width))
        np.add.at(left_out, (groups, output.values), voter_weights)
        left = left_out.sum(axis=0) - left_out
        is_balanced = (rules[number] if isinstance(rules, list | tuple) else rules) == "balanced"
        totals = output.class_totals(model._sample_weight)
        factors.append(np.divide(totals, left, out=np.ones_like(left), where=is_balanced & (left > 0)))
    return np.hstack(factors)[groups]


def _score_by_pairs(model: KNeighborsPredictor, test: TestSet, grid: ParamGrid, rankings: list[Ranking]) -> FloatArray:
    """[ranking, setting]"""
    weights, width = model._sample_weight, model._target.tally_width
    groups = np.arange(len(weights)) if test.groups is None else test.groups
    rounds = Rounds.draw(groups)
    if np.count_nonzero(np.bincount(rounds.blocks, weights)) < 3:
        raise InputError("cv='loo' scores a ranking by leaving out two rows or groups, so it needs at least three.")
    by_block = test._replace(groups=rounds.blocks)
    places = weights.sum() - np.bincount(groups, weights).max()
    scores = []
    for subgrid in _subgrids(grid, rounds.rival_blocks.size * width):
        tallies = np.empty((len(subgrid.ks) * len(subgrid.weights), *rounds.rival_blocks.shape, width))
        for number, left_out in enumerate(rounds.left_out_by_all()):
            kept = weights * ~left_out
            # A k that only leave-one-out can fill takes all that are left. One larger still is refused by the vote.
            places_left = kept.sum() - np.bincount(rounds.blocks, kept).max()
            ks = tuple(min(k, places_left) if k <= places else k for k in subgrid.ks)
            tallies[:, number] = count_tallies(model, by_block, subgrid._replace(ks=ks), kept).swapaxes(0, 1)
        scores.append([pair_scores(ranking, model._voting_target(), tallies, rounds, weights) for ranking in rankings])
    return np.concatenate(scores, axis=1)


def vectorized_scores(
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
        if needs.endswith("probabilities"):
            scores = function(truth, target.probabilities(tallies))
        else:
            scores = function(truth, winners(tallies if target.class_weight is None else target.probabilities(tallies)))
    else:
        return None
    can_be_weighted = scores.ndim == 2
    return scores if can_be_weighted or test.sample_weight is None else None


def _scores_from_scorer(
    model: KNeighborsPredictor, scorer: Scorer, test: TestSet, grid: ParamGrid, tallies: FloatArray
) -> FloatArray:
    keywords = {} if test.sample_weight is None else {"sample_weight": test.sample_weight}
    kind = CountedRegressor if model._target.task == "regression" else CountedClassifier
    scores = []
    for setting, (k, weights) in enumerate(itertools.product(grid.ks, grid.weights)):
        candidate = kind()
        candidate.__dict__.update(vars(model), n_neighbors=int(k), weights=weights)
        candidate.counted = CountedVotes(test.queries, checked_grid(candidate), tallies[:, setting])
        scores.append(scorer(candidate, test.queries, test.y, **keywords))
    if isinstance(scores[0], dict):
        raise InputError("A scorer must return one number. For several, give `scoring` a dict with a scorer for each.")
    return np.array(scores)


class CountedVotes(NamedTuple):
    queries: Matrix | None
    grid: ParamGrid
    tallies: FloatArray


class Counted(KNeighborsPredictor[AnyTarget]):
    """The estimator that a scorer gets. It is the ordinary one, but need not search for votes already `counted`."""

    counted: CountedVotes | None = None

    def _vote(self, X: MatrixLike | None, read: Callable[[AnyTarget, FloatArray], np.ndarray]) -> np.ndarray:
        if self.counted is not None and X is self.counted.queries and checked_grid(self) == self.counted.grid:
            return read(self._voting_target(), self.counted.tallies)
        return super()._vote(X, read)


class CountedClassifier(Counted[ClassifierTarget], KNeighborsClassifier):
    """`Counted`, for classes."""


class CountedRegressor(Counted[RegressionTarget], KNeighborsRegressor):
    """`Counted`, for numbers."""
