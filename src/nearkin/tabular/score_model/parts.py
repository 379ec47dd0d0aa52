"""Splitting a score model into a part for each column, whose outputs add up to the score less its mean.

A column's part of the additive model is its own tables. Its part of a tree is what the tree's mean output changes by at
the levels that ask about it (Saabas, 2014), the means being those of some background rows.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.score_model.model import ScoreModel
from nearkin.tabular.score_model.trees import BoostedTrees

MAX_ROWS_FOR_NODE_MEANS = 1000
EMPTY_LEAF_WEIGHT = 1e-3  # so that every node has a mean


class ScoreParts(NamedTuple):
    """A score model, by column."""

    features: list[IntArray]  # for each column, its features
    models: list[ScoreModel]  # for each column: the tables of only those features, and trees that read them all
    means: np.ndarray  # [column, outcome, 1]: of those models, over the background
    mean_score: np.ndarray  # [outcome, 1]: of the whole model

    def scores(self, bins: np.ndarray) -> np.ndarray:
        """[column, outcome, row], from `bins[feature, row]`."""
        parts = zip(self.models, self.features, strict=True)
        return np.array([model.scores(bins, features) for model, features in parts]) - self.means


def split_by_column(
    model: ScoreModel, features: list[IntArray], background: np.ndarray, weights: FloatArray
) -> ScoreParts:
    """`features` has those of each column, and `background` the bins of rows with these `weights`."""
    trees = model.trees
    changes = _changes_by_level(trees, background[:, :MAX_ROWS_FOR_NODE_MEANS], weights[:MAX_ROWS_FOR_NODE_MEANS])
    models = []
    for own_features in features:
        is_asked = np.isin(trees.features, own_features)  # [tree, level]
        used = np.flatnonzero(is_asked.any(axis=1))
        leaves = np.zeros((len(used), *trees.leaves.shape[1:]), np.float32)
        for level, change in enumerate(changes):
            by_node = change[used] * is_asked[used, level, None, None]
            leaves += by_node.repeat(leaves.shape[-1] // by_node.shape[-1], axis=-1)
        own_trees = BoostedTrees(trees.features[used], trees.thresholds[used], leaves)
        models.append(ScoreModel(model.tables[own_features], own_trees))
    shares = (weights / weights.sum())[:, None]
    uncentered = ScoreParts(features, models, np.zeros(1), model.scores(background) @ shares)
    return uncentered._replace(means=uncentered.scores(background) @ shares)


def _changes_by_level(trees: BoostedTrees, bins: np.ndarray, weights: FloatArray) -> list[np.ndarray]:
    """For each level, [tree, outcome, node below it]: that node's mean output less its parent's."""
    n_trees, _, n_leaves = trees.leaves.shape
    paths = np.zeros((n_trees, bins.shape[1]), np.uint8)
    for features, thresholds in zip(trees.features.T, trees.thresholds.T, strict=True):
        paths += paths + (bins[features] > thresholds[:, None])
    cover = np.array([np.bincount(path, weights, n_leaves) for path in paths]).reshape(n_trees, 1, n_leaves)
    cover = cover.astype(np.float32) + EMPTY_LEAF_WEIGHT
    means = trees.leaves
    changes = []
    while means.shape[-1] > 1:
        totals = means * cover
        cover = cover[..., ::2] + cover[..., 1::2]
        parent_means = (totals[..., ::2] + totals[..., 1::2]) / cover
        changes.append(means - parent_means.repeat(2, axis=-1))
        means = parent_means
    return changes[::-1]
