"""Gradient boosting (Friedman, 2001) of oblivious trees, which add the interactions that an additive model lacks.

Each fold grows its own trees, and all stop together where the held-out loss is least.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.threads import parallel_map
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.encoders import N_BINS
from nearkin.tabular.sample import Fold, TrainingSample
from nearkin.tabular.score_model.loss import derivatives, row_losses, sigmoid
from nearkin.tabular.score_model.tree_splits import split_level
from nearkin.tabular.score_model.trees import BoostedTrees, concat_trees

LEARNING_RATE = 0.15
L2_PENALTY = 8.0  # rows' worth, added to each leaf
ROWS_PER_LEAF = 40
DEPTH_RANGE = (3, 6)
MIN_FEATURES_TRIED = 3  # at each level
MAX_FEATURES_TRIED = 40
N_SHUFFLES = 3  # of a fold's training rows; each gives two halves

MAX_TREES = 400  # fewer where there are many outcomes
TREES_PER_ROUND = 10  # between looks at the held-out loss
PATIENCE = 2  # rounds without improvement before stopping
MIN_IMPROVEMENT = 5e-4  # as a share of the loss
MAX_SERIAL_ROWS = 5000  # with more, the folds grow side by side


class _Subsample(NamedTuple):
    """The rows that one tree learns from, with contiguous copies of their data."""

    rows: IntArray
    bins: np.ndarray
    outcomes: np.ndarray


class _FoldBooster:
    """One fold's trees as they grow. Each learns from half of the training rows, and tries half of the features."""

    def __init__(self, bins: np.ndarray, sample: TrainingSample, fold: Fold, base_scores: FloatArray) -> None:
        n_rows = bins.shape[1]
        self.bins = bins
        self.bins_per_feature = bins.max(axis=1).astype(np.int64) + 1
        self.binary = sample.binary
        self.test_rows = fold.test
        self.depth = int(np.clip(np.log2(n_rows / ROWS_PER_LEAF), *DEPTH_RANGE))
        self.l2_penalty = _l2_penalty(base_scores, sample.binary)
        self.rng = np.random.default_rng([sample.seed, fold.test[0]])
        self.subsamples = self._draw_halves(fold.train, sample.outcomes.T.astype(np.float32))
        self.histograms = np.empty(N_BINS << self.depth, np.float32)
        self.gains = np.empty(N_BINS, np.float32)

        self.trees: list[BoostedTrees] = []
        self.scores = base_scores.astype(np.float32)[:, None].repeat(n_rows, axis=1)  # of held-out rows too

    def _draw_halves(self, train_rows: IntArray, outcomes: np.ndarray) -> list[_Subsample]:
        """A few random halves of the rows. The trees take them in turn, which saves copying rows for each tree."""
        halves = []
        for _ in range(N_SHUFFLES):
            halves += [np.sort(half) for half in np.array_split(self.rng.permutation(train_rows), 2) if len(half)]
        return [_Subsample(rows, self.bins.take(rows, axis=1), outcomes.take(rows, axis=1)) for rows in halves]

    def grow_round(self) -> np.ndarray:
        """Add a round of trees, and return the scores of the held-out rows."""
        for _ in range(TREES_PER_ROUND):
            tree = self._fit_tree(self.subsamples[len(self.trees) % len(self.subsamples)])
            tree.add_to(self.scores, self.bins)
            self.trees.append(tree)
        return self.scores.take(self.test_rows, axis=1)

    def _fit_tree(self, subsample: _Subsample) -> BoostedTrees:
        pairs = derivatives(self.scores.take(subsample.rows, axis=1), subsample.outcomes, self.binary)
        paths = np.zeros(len(subsample.rows), np.uint8)
        features = np.empty(self.depth, np.int64)
        thresholds = np.empty(self.depth, np.uint8)
        for level, candidates in enumerate(self._draw_candidates()):
            features[level], thresholds[level] = split_level(
                subsample.bins,
                self.bins_per_feature,
                candidates,
                pairs,
                paths,
                1 << level,
                self.l2_penalty,
                self.histograms,
                self.gains,
            )
        return BoostedTrees(features[None], thresholds[None], self._leaf_values(paths, pairs)[None])

    def _draw_candidates(self) -> IntArray:
        """[level, candidate]: the features to try."""
        n_features = len(self.bins)
        n_tried = max(MIN_FEATURES_TRIED, min(n_features // 2 + 1, MAX_FEATURES_TRIED))
        return self.rng.random((self.depth, n_features)).argsort()[:, :n_tried]

    def _leaf_values(self, paths: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """[outcome, leaf]: a damped Newton step for the rows of each leaf."""
        leaf_of_row = paths.astype(np.intp)
        n_leaves = 1 << self.depth
        gradients = np.array([np.bincount(leaf_of_row, by_row, n_leaves) for by_row in pairs[..., 0]])
        hessians = np.bincount(leaf_of_row, pairs[0, :, 1], n_leaves)  # the same for every outcome
        return (LEARNING_RATE * gradients / (hessians + self.l2_penalty)).astype(np.float32)


def _l2_penalty(base_scores: FloatArray, binary: bool) -> float:
    """L2_PENALTY in units of the Hessian. For two classes, a row is worth less the rarer one class is."""
    if not binary:
        return L2_PENALTY
    base_rate = sigmoid(base_scores)[0]
    return float(L2_PENALTY * (2 * base_rate * (1 - base_rate) + 0.05))


def fit_boosted_trees(
    bins: np.ndarray, sample: TrainingSample, base_scores: FloatArray, n_jobs: int | None
) -> tuple[list[BoostedTrees], np.ndarray]:
    """The trees of each fold, and each row's scores from the trees that did not see it.

    Boosting starts from `base_scores[outcome]`. The scores returned include them, but the trees do not.
    """
    n_rows = bins.shape[1]
    n_outcomes = len(base_scores)
    max_trees = MAX_TREES // (1 + n_outcomes // 4)
    boosters = [_FoldBooster(bins, sample, fold, base_scores) for fold in sample.splits()]

    best_scores = np.empty((0, 0), np.float32)
    best_loss = np.inf
    best_n_trees = 0
    for n_trees in range(TREES_PER_ROUND, max_trees + 1, TREES_PER_ROUND):
        by_fold = parallel_map(_FoldBooster.grow_round, boosters, n_jobs if n_rows > MAX_SERIAL_ROWS else 1)
        scores = np.empty((n_outcomes, n_rows), np.float32)
        for booster, fold_scores in zip(boosters, by_fold, strict=True):
            scores[:, booster.test_rows] = fold_scores
        loss = row_losses(scores, sample.outcomes.T, sample.binary).mean()
        if loss < best_loss * (1 - MIN_IMPROVEMENT):
            best_scores = scores
            best_loss = loss
            best_n_trees = n_trees
        elif n_trees >= best_n_trees + PATIENCE * TREES_PER_ROUND:
            break
    return [concat_trees(booster.trees[:best_n_trees]) for booster in boosters], best_scores
