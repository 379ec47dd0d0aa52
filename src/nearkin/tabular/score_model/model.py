"""The score model, a blend of the additive model and the boosted trees, and its fitting.

It is cross-fitted: a training row's score comes from models that never saw it, so that it lies where a new row like it
would.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.additive import additive_scores, fit_additive
from nearkin.tabular.score_model.boosting import fit_boosted_trees
from nearkin.tabular.score_model.loss import row_losses, sigmoid
from nearkin.tabular.score_model.trees import BoostedTrees, concat_trees

TREE_SHARES = np.linspace(0, 1, 11)  # the blends to try
MIN_PROBABILITY = 1e-3  # in a Newton step, which divides by it


@dataclass(frozen=True)
class ScoreModel:
    """The sum of an additive model and some trees, each already multiplied by its share of the blend."""

    tables: np.ndarray  # [feature, outcome, bin], of the additive model
    trees: BoostedTrees

    def scores(self, bins: np.ndarray) -> np.ndarray:
        """[outcome, row], from `bins[feature, row]`."""
        scores = additive_scores(self.tables, bins)
        self.trees.add_to(scores, bins)
        return scores


class ScoreFit(NamedTuple):
    """A cross-fitted score model."""

    model: ScoreModel  # for new rows: the mean of `fold_models`
    fold_models: list[ScoreModel]
    held_out: np.ndarray  # [outcome, row]: each row's scores from the model of the fold that held it out
    loss: float  # the mean loss of those


def fit_score_model(bins: np.ndarray, ordered: list[bool], sample: TrainingSample, n_jobs: int | None) -> ScoreFit:
    """Fit both kinds of model in each fold, and blend them in the proportion that has the least held-out loss."""
    outcomes = sample.outcomes.T
    base_scores = _base_scores(outcomes, sample.binary)
    trees_by_fold, from_trees = fit_boosted_trees(bins, sample, base_scores, n_jobs)
    responses, weights = _least_squares_problem(outcomes, from_trees, sample.binary)
    tables_by_fold, from_tables = fit_additive(bins, ordered, responses, weights, sample.splits())

    def blended(tree_share: float) -> np.ndarray:
        return tree_share * from_trees + (1 - tree_share) * from_tables

    losses = [row_losses(blended(share), outcomes, sample.binary).mean() for share in TREE_SHARES]
    tree_share = float(TREE_SHARES[np.argmin(losses)])
    fold_models = [
        _blend(tables, trees, base_scores, tree_share)
        for tables, trees in zip(tables_by_fold, trees_by_fold, strict=True)
    ]
    return ScoreFit(_mean_model(fold_models), fold_models, blended(tree_share), min(losses))


def _base_scores(outcomes: FloatArray, binary: bool) -> FloatArray:
    """The best constant score for each outcome."""
    if not binary:
        return np.zeros(len(outcomes))  # they are centred
    base_rate = (outcomes.sum(axis=1) + 0.5) / (outcomes.shape[1] + 1)  # never 0 or 1
    return np.log(base_rate / (1 - base_rate))


def _least_squares_problem(outcomes: FloatArray, scores: np.ndarray, binary: bool) -> tuple[FloatArray, FloatArray]:
    """The responses and row weights for the additive model.

    For two classes, one Newton step from the trees' `scores` stands in for a logistic fit.
    """
    if not binary:
        return outcomes, np.ones(outcomes.shape[1])
    probabilities = sigmoid(scores.astype(np.float64)).clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    weights = (probabilities * (1 - probabilities))[0]
    return scores + (outcomes - probabilities) / weights, weights


def _blend(tables: np.ndarray, trees: BoostedTrees, base_scores: FloatArray, tree_share: float) -> ScoreModel:
    """One model from the two. The trees lack their base scores, so the first feature's table takes those in."""
    offset = np.zeros(tables.shape, np.float32)
    offset[0] = tree_share * base_scores[:, None]
    return ScoreModel((1 - tree_share) * tables + offset, concat_trees([trees], tree_share))


def _mean_model(models: list[ScoreModel]) -> ScoreModel:
    return ScoreModel(
        np.mean([model.tables for model in models], axis=0),
        concat_trees([model.trees for model in models], 1 / len(models)),
    )


def average_fits(full: ScoreFit, reduced: ScoreFit, features: IntArray) -> ScoreFit:
    """The mean of a fit on all the features and one on only these. Its `fold_models` and `loss` are those of `full`."""
    tables = full.model.tables.copy()
    tables[features] += reduced.model.tables
    renumbered = replace(reduced.model.trees, features=features[reduced.model.trees.features])
    model = ScoreModel(tables / 2, concat_trees([full.model.trees, renumbered], 0.5))
    return full._replace(model=model, held_out=(full.held_out + reduced.held_out) / 2)
