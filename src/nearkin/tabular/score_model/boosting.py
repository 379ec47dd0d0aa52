"""Gradient boosting (Friedman, 2001) of oblivious trees, which add the interactions that an additive model lacks.

Each fold grows its own trees, and all stop together where the held-out loss is least.
"""

import numpy as np

from nearkin.runtime.threads import parallel_map
from nearkin.runtime.types import FloatArray
from nearkin.tabular.encoders import N_BINS
from nearkin.tabular.sample import Fold, TrainingSample
from nearkin.tabular.score_model.growth import Draws, Problem, Workspace, grow_trees
from nearkin.tabular.score_model.loss import LINKS, row_losses
from nearkin.tabular.score_model.tree_splits import PAIR, SplitSpace
from nearkin.tabular.score_model.trees import BoostedTrees, concat_trees

LEARNING_RATES = {"identity": 0.1, "logit": 0.1, "softmax": 0.2}
L2_PENALTIES = {"identity": 1.5, "logit": 0.5, "softmax": 0.25}  # added to each leaf's Hessian
LARGE_TABLE_ROWS = 12_000  # with more, longer steps lose nothing and save trees
MAX_STEP_FACTOR = 1.6
ROWS_PER_LEAF = 40
DEPTH_RANGE = (3, 6)
MIN_FEATURES_TRIED = 3  # at each level
MAX_FEATURES_TRIED = 40
MAX_SPLIT_OUTCOMES = 3  # more are mixed into this many

MAX_TREES = 1000  # fewer where there are many outcomes
TREES_PER_ROUND = 10  # between looks at the held-out loss
PATIENCE = 3  # rounds without improvement before stopping
MIN_IMPROVEMENT = 5e-4  # as a share of the loss
MIN_SHARE_OF_GAIN = 0.005  # or, if that is less, of what the trees have gained so far
MAX_SERIAL_ROWS = 500  # with more, the folds grow side by side


class _FoldBooster:
    """One fold's trees as they grow. Each learns from half of the training rows, and tries half of the features."""

    def __init__(self, problem: Problem, fold: Fold, base_scores: FloatArray, seed: int) -> None:
        n_outcomes, n_rows = problem.outcomes.shape
        n_train = len(fold.train)
        self.problem = problem._replace(train_rows=fold.train.astype(np.uint32))
        self.test_rows = fold.test
        self.depth = int(np.clip(np.log2(n_rows / ROWS_PER_LEAF), *DEPTH_RANGE))
        self.rng = np.random.default_rng([seed, fold.test[0]])
        self.n_directions = MAX_SPLIT_OUTCOMES if n_outcomes > MAX_SPLIT_OUTCOMES else 0
        self.work = Workspace(
            rows=np.empty(n_train, np.uint32),
            pairs=np.empty((n_outcomes, n_train, PAIR), np.float32),
            sketched_pairs=np.empty((self.n_directions, n_train, PAIR), np.float32),
            paths=np.empty(n_rows, np.uint8),
            drawn_paths=np.empty(n_rows, np.uint8),
            split=SplitSpace.empty(N_BINS, self.depth),
        )
        self.rounds: list[BoostedTrees] = []
        self.scores = base_scores.astype(np.float32)[:, None].repeat(n_rows, axis=1)  # of held-out rows too

    def grow_round(self) -> np.ndarray:
        """Add a round of trees, and return the scores of the held-out rows."""
        features = np.empty((TREES_PER_ROUND, self.depth), np.int64)
        thresholds = np.empty((TREES_PER_ROUND, self.depth), np.uint8)
        leaves = np.empty((TREES_PER_ROUND, len(self.scores), 1 << self.depth), np.float32)
        grow_trees(self.problem, self._draws(), self.scores, features, thresholds, leaves, self.work)
        self.rounds.append(BoostedTrees(features, thresholds, leaves))
        return self.scores.take(self.test_rows, axis=1)

    def _draws(self) -> Draws:
        n_features, n_outcomes = len(self.problem.bins), len(self.scores)
        n_tried = max(MIN_FEATURES_TRIED, min(n_features // 2 + 1, MAX_FEATURES_TRIED))
        candidates = self.rng.random((TREES_PER_ROUND, self.depth, n_features)).argsort()[..., :n_tried]
        sketches = self.rng.normal(0, n_outcomes**-0.5, (TREES_PER_ROUND, self.n_directions, n_outcomes))
        uses_row = self.rng.integers(2, size=(TREES_PER_ROUND, len(self.problem.train_rows)), dtype=bool)
        return Draws(uses_row, candidates.copy(), sketches.astype(np.float32))


def fit_boosted_trees(
    bins: np.ndarray, sample: TrainingSample, base_scores: FloatArray, n_jobs: int | None
) -> tuple[list[BoostedTrees], np.ndarray]:
    """The trees of each fold, and each row's scores from the trees that did not see it.

    Boosting starts from `base_scores[outcome]`. The scores returned include them, but the trees do not.
    """
    n_outcomes, n_rows = sample.responses.shape
    problem = Problem(
        bins=bins,
        bins_per_feature=bins.max(axis=1).astype(np.int64) + 1,
        outcomes=sample.responses,
        weights=sample.weights.astype(np.float32),
        train_rows=np.empty(0, np.uint32),
        link=LINKS.index(sample.link),
        l2_penalty=L2_PENALTIES[sample.link],
        learning_rate=LEARNING_RATES[sample.link] * min(MAX_STEP_FACTOR, max(1.0, n_rows / LARGE_TABLE_ROWS)),
    )
    boosters = [_FoldBooster(problem, fold, base_scores, sample.seed) for fold in sample.splits()]

    best_scores = np.empty((0, 0), np.float32)
    first_loss = float(sample.mean(row_losses(boosters[0].scores, sample.responses, sample.link)))
    best_loss = first_loss
    best_n_rounds = 0
    for n_rounds in range(1, 1 + MAX_TREES // TREES_PER_ROUND // (1 + n_outcomes // 8)):
        by_fold = parallel_map(_FoldBooster.grow_round, boosters, n_jobs if n_rows > MAX_SERIAL_ROWS else 1)
        scores = np.empty((n_outcomes, n_rows), np.float32)
        for booster, fold_scores in zip(boosters, by_fold, strict=True):
            scores[:, booster.test_rows] = fold_scores
        loss = float(sample.mean(row_losses(scores, sample.responses, sample.link)))
        min_improvement = min(MIN_IMPROVEMENT * best_loss, MIN_SHARE_OF_GAIN * max(0, first_loss - best_loss))
        if n_rounds == 1 or loss < best_loss - min_improvement:
            best_scores = scores
            best_loss = loss
            best_n_rounds = n_rounds
        elif n_rounds >= best_n_rounds + PATIENCE:
            break
    return [concat_trees(booster.rounds[:best_n_rounds]) for booster in boosters], best_scores
