"""The score model, a blend of the additive model and the boosted trees, and its fitting.

A model is fitted for each fold, and judged on the rows that it held out. New rows get the mean of those models.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.additive import additive_scores, fit_additive
from nearkin.tabular.score_model.boosting import fit_boosted_trees
from nearkin.tabular.score_model.loss import constant_scores, expected, row_losses
from nearkin.tabular.score_model.trees import BoostedTrees, concat_trees

TREE_SHARES = np.linspace(0, 1, 11)  # the blends to try
MIN_CURVATURE = 1e-3  # in a Newton step, which divides by it


@dataclass(frozen=True)
class ScoreModel:
    """The sum of an additive model and some trees, each already multiplied by its share of the blend."""

    tables: np.ndarray  # [feature, outcome, bin], of the additive model
    trees: BoostedTrees

    def scores(self, bins: np.ndarray, features: IntArray | slice = slice(None)) -> np.ndarray:
        """[outcome, row], from `bins[feature, row]`. The `tables` are those of these `features`."""
        scores = additive_scores(self.tables, bins[features])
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
    base_scores = _base_scores(sample)
    trees_by_fold, from_trees = fit_boosted_trees(bins, sample, base_scores, n_jobs)
    responses, weights = _least_squares_problem(sample, from_trees)
    tables_by_fold, from_tables = fit_additive(bins, ordered, responses, weights, sample.splits())

    def blended(tree_share: float) -> np.ndarray:
        return tree_share * from_trees + (1 - tree_share) * from_tables

    losses = [sample.mean(row_losses(blended(float(share)), sample.responses, sample.link)) for share in TREE_SHARES]
    tree_share = float(TREE_SHARES[np.argmin(losses)])
    fold_models = [
        _blend(tables, trees, base_scores, tree_share)
        for tables, trees in zip(tables_by_fold, trees_by_fold, strict=True)
    ]
    return ScoreFit(_mean_model(fold_models), fold_models, blended(tree_share), float(min(losses)))


def information(fit: ScoreFit, sample: TrainingSample) -> float:
    """The held-out log-likelihood of a row, less that under the best constant. Amounts are taken to be Gaussian."""
    constant = np.broadcast_to(_base_scores(sample)[:, None], sample.responses.shape)
    baseline = float(sample.mean(row_losses(constant, sample.responses, sample.link)))
    return (
        float(np.log((baseline + 1e-12) / (fit.loss + 1e-12))) / 2 if sample.link == "identity" else baseline - fit.loss
    )


def _base_scores(sample: TrainingSample) -> FloatArray:
    """The best constant score for each outcome."""
    means = sample.mean(sample.responses)
    if sample.link == "identity":
        return means
    n_rows = len(sample.rows)
    return constant_scores((n_rows * means + 0.5) / (n_rows + 1), sample.link)  # never 0 or 1


def _least_squares_problem(sample: TrainingSample, scores: np.ndarray) -> tuple[FloatArray, FloatArray]:
    """The responses and row weights for the additive model.

    For classes, one Newton step from the trees' `scores` stands in for a logistic fit. All the classes of a row share
    its largest curvature.
    """
    if sample.link == "identity":
        return sample.responses, sample.weights
    probabilities = expected(scores.astype(np.float64), sample.link)
    curvatures = (probabilities * (1 - probabilities)).max(axis=0).clip(MIN_CURVATURE)
    return scores + (sample.responses - probabilities) / curvatures, curvatures * sample.weights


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
    """The mean of a fit on all the features and one on only these. Its `loss` is that of `full`."""
    fold_models = []
    for on_all, on_some in zip(full.fold_models, reduced.fold_models, strict=True):
        tables = np.zeros_like(on_all.tables)
        tables[features] = on_some.tables
        renumbered = replace(on_some.trees, features=features[on_some.trees.features])
        fold_models.append(_mean_model([on_all, ScoreModel(tables, renumbered)]))
    return ScoreFit(_mean_model(fold_models), fold_models, (full.held_out + reduced.held_out) / 2, full.loss)
