"""Permutation importance (Breiman, 2001): what happens to the score when one column is shuffled among held-out rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.additive import additive_scores
from nearkin.tabular.score_model.loss import row_losses
from nearkin.tabular.score_model.model import ScoreFit, ScoreModel

# How much is shuffled, over all folds
MIN_ROWS = 1000
MAX_ROWS = 10_000
MAX_CELLS = 500_000


class Importance(NamedTuple):
    """Two measures for each column."""

    effects: np.ndarray  # how far it moves the score: the standard deviation of its part, if that were additive
    t_values: FloatArray  # of the rise in loss without it: how sure it is that the column helps


def permutation_importance(
    fit: ScoreFit, bins: np.ndarray, column_of_feature: IntArray, n_columns: int, sample: TrainingSample
) -> Importance:
    """Test each fold's model on its held-out rows. All the features of a column are shuffled together."""
    rng = np.random.default_rng(sample.seed)
    max_rows = max(MIN_ROWS, min(MAX_ROWS, MAX_CELLS // n_columns)) // len(fit.fold_models)
    moves_by_fold = []
    rises_by_fold = []
    weights_by_fold = []
    for model, fold in zip(fit.fold_models, sample.splits(), strict=True):
        rows, weights = sample.subsample(fold.test, max_rows)
        weights_by_fold.append(weights)
        outcomes = sample.responses[:, rows]
        scores = fit.held_out[:, rows]
        losses = row_losses(scores, outcomes, sample.link)
        by_column = list(_shuffled_scores(model, bins.take(rows, axis=1), column_of_feature, n_columns, rng))
        moves_by_fold.append([((shuffled - scores) ** 2).sum(axis=0) for shuffled in by_column])
        rises_by_fold.append([row_losses(shuffled, outcomes, sample.link) - losses for shuffled in by_column])

    weights = np.concatenate(weights_by_fold)
    weights /= weights.mean()
    squared_moves = np.hstack(moves_by_fold) * weights  # [column, row]
    loss_rises = np.hstack(rises_by_fold) * weights
    standard_errors = loss_rises.std(axis=1) / np.sqrt(loss_rises.shape[1])
    return Importance(
        effects=np.sqrt(squared_moves.mean(axis=1) / 2),  # a difference of two draws has twice the variance of one
        t_values=loss_rises.mean(axis=1) / (standard_errors + 1e-12),
    )


def _shuffled_scores(
    model: ScoreModel, bins: np.ndarray, column_of_feature: IntArray, n_columns: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The model's scores with each column shuffled in turn. `bins` is changed in place, and put back."""
    additive = additive_scores(model.tables, bins)
    for column in range(n_columns):
        features = column_of_feature == column
        tables = model.tables[features]
        original = bins[features]
        bins[features] = original[:, rng.permutation(bins.shape[1])]
        # Only this column's terms change; adding them all up again would take time in the square of the columns.
        scores = additive + (additive_scores(tables, bins[features]) - additive_scores(tables, original))
        model.trees.add_to(scores, bins)
        bins[features] = original
        yield scores
