"""Boosted symmetric trees on binned columns, one sequence for each fold, all stopped where held-out loss is least.

They give the score coordinate what an additive model lacks: interactions. A symmetric tree asks the same question of
every node at a level, so it is a few arrays, saved without code and applied with vector instructions.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.jit.decorators import kernel
from nearkin.jit.simd import load, store
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_map
from nearkin.tabular.encoders import BINS
from nearkin.tabular.sample import TrainingSample

RATE = 0.15
MOST_TREES = 400
ROUND, PATIENCE = 10, 2  # trees between looks at the held-out loss, and looks without gain before stopping
SHRINKAGE = 8.0  # rows' worth, added to each leaf
ROWS_PER_LEAF = 40
DRAWS = 6
BLOCK = 2048


@dataclass(frozen=True)
class BoostedTrees:
    features: np.ndarray  # [tree, level]
    thresholds: np.ndarray
    leaves: np.ndarray  # [tree, outcome, leaf]

    def add_to(self, scores: np.ndarray, bins: np.ndarray) -> None:
        """`scores[outcome, row]`, from `bins[feature, row]`."""
        trees, depth = self.features.shape
        fits = self.thresholds.shape == (trees, depth) and self.leaves.shape == (trees, len(scores), 1 << depth)
        if not (fits and depth <= 8 and ((self.features >= 0) & (self.features < len(bins))).all()):
            raise InputError("The model's trees do not match its columns. Train it again.")
        _add_trees(self.features, self.thresholds, self.leaves, bins, scores, np.empty(BLOCK, np.uint8))


@kernel
def _add_trees(
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    bins: np.ndarray,
    scores: np.ndarray,
    paths: np.ndarray,
) -> None:
    for top in range(0, bins.shape[1], BLOCK):
        size = min(BLOCK, bins.shape[1] - top)
        for tree in range(len(features)):
            for i in range(size):
                paths[i] = 0
            for level in range(features.shape[1]):
                own, threshold = bins[features[tree, level], top:], thresholds[tree, level]
                for i in range(size):
                    paths[i] += paths[i] + np.uint8(own[i] > threshold)
            for outcome in range(len(scores)):
                totals, values = scores[outcome, top:], leaves[tree, outcome]
                for i in range(size):
                    totals[i] += values[paths[i]]


@kernel
def _best_split(
    bins: np.ndarray,
    candidates: np.ndarray,
    sizes: np.ndarray,
    pairs: np.ndarray,
    paths: np.ndarray,
    nodes: int,
    shrinkage: float,
    sums: np.ndarray,
    gains: np.ndarray,
) -> tuple[int, int]:
    """The feature and threshold that gain most over all `nodes`, and `paths` one level deeper.

    `pairs[outcome, row]` holds the gradient and the curvature.
    """
    best_gain, best_feature, best_threshold = -1.0, 0, 0
    for feature in candidates:
        own, size = bins[feature], sizes[feature]
        for threshold in range(size):
            gains[threshold] = 0
        for outcome in range(len(pairs)):
            for i in range(2 * nodes * size):
                sums[i] = 0
            values = pairs[outcome]
            for row in range(len(own)):
                at = 2 * (paths[row] * size + own[row])
                store(sums, at, load(sums, at, 2) + load(values, 2 * row, 2))
            for node in range(nodes):
                below = sums[2 * node * size : 2 * (node + 1) * size]
                running = load(below, 0, 2)
                for threshold in range(1, size):
                    running += load(below, 2 * threshold, 2)
                    store(below, 2 * threshold, running)
                gradient, curvature = below[-2], below[-1] + np.float32(2 * shrinkage)
                for threshold in range(size):
                    left, weight = below[2 * threshold], below[2 * threshold + 1] + np.float32(shrinkage)
                    gains[threshold] += left * left / weight + (gradient - left) * (gradient - left) / (
                        curvature - weight
                    )
        for threshold in range(size - 1):
            if gains[threshold] > best_gain:
                best_gain, best_feature, best_threshold = gains[threshold], feature, threshold
    own = bins[best_feature]
    for row in range(len(own)):
        paths[row] += paths[row] + np.uint8(own[row] > best_threshold)
    return best_feature, best_threshold


def expected(scores: np.ndarray, binary: bool) -> np.ndarray:
    return 1 / (1 + np.exp(-scores.clip(-30, 30))) if binary else scores


def losses(scores: np.ndarray, outcomes: np.ndarray, binary: bool) -> np.ndarray:
    """For each row, from arrays of [outcome, row]."""
    return (np.log1p(np.exp(scores.clip(-30, 30))) - outcomes * scores if binary else (scores - outcomes) ** 2).sum(
        axis=0
    )


class _Sequence:
    """One fold's trees as they grow. Each learns from half of the training rows, and tries half of the features."""

    def __init__(self, bins: np.ndarray, lesson: TrainingSample, split: tuple, start: np.ndarray, depth: int) -> None:
        (train, self.test), self.bins, self.binary, self.depth = split, bins, lesson.binary, depth
        self.rng = np.random.default_rng([lesson.seed, self.test[0]])
        self.outcomes = lesson.outcomes.T.astype(np.float32)
        self.scores = start.astype(np.float32)[:, None].repeat(bins.shape[1], axis=1)
        halves = [np.sort(half) for _ in range(DRAWS // 2) for half in np.array_split(self.rng.permutation(train), 2)]
        self.draws = [(rows, bins.take(rows, axis=1), self.outcomes.take(rows, axis=1)) for rows in halves if len(rows)]
        self.sizes = bins.max(axis=1).astype(np.int64) + 1
        rate = expected(start, True)[0]
        self.shrinkage = float(SHRINKAGE * (2 * rate * (1 - rate) + 0.05 if self.binary else 1))
        self.room = np.empty(BINS << depth, np.float32), np.empty(BINS, np.float32)
        self.trees: list[BoostedTrees] = []

    def grow(self) -> np.ndarray:
        """Add a round of trees, and return the held-out scores."""
        for _ in range(ROUND):
            rows, bins, outcomes = self.draws[len(self.trees) % len(self.draws)]
            predicted = expected(self.scores.take(rows, axis=1), self.binary)
            pairs = np.empty((*predicted.shape, 2), np.float32)
            pairs[..., 0], pairs[..., 1] = outcomes - predicted, predicted * (1 - predicted) if self.binary else 1
            paths, splits = np.zeros(len(rows), np.uint8), []
            orders = self.rng.random((self.depth, len(bins))).argsort()[:, : max(3, min(len(bins) // 2 + 1, 40))]
            for level, candidates in enumerate(orders.copy()):
                splits.append(
                    _best_split(bins, candidates, self.sizes, pairs, paths, 1 << level, self.shrinkage, *self.room)
                )
            leaf_of = paths.astype(np.intp)
            gradients = [np.bincount(leaf_of, own, 1 << self.depth) for own in pairs[..., 0]]
            leaves = (
                RATE * np.array(gradients) / (np.bincount(leaf_of, pairs[0, :, 1], 1 << self.depth) + self.shrinkage)
            )
            features, thresholds = zip(*splits, strict=True)
            self.trees.append(
                BoostedTrees(np.array([features]), np.array([thresholds], np.uint8), leaves[None].astype(np.float32))
            )
            self.trees[-1].add_to(self.scores, self.bins)
        return self.scores.take(self.test, axis=1)

    def forest(self, trees: int) -> BoostedTrees:
        return concat_trees(self.trees[:trees])


def concat_trees(forests: list[BoostedTrees], factor: float = 1.0) -> BoostedTrees:
    features, thresholds, leaves = map(np.concatenate, zip(*(vars(forest).values() for forest in forests), strict=True))
    return BoostedTrees(features, thresholds, leaves * np.float32(factor))


def boost(
    bins: np.ndarray, lesson: TrainingSample, start: np.ndarray, n_jobs: int | None
) -> tuple[list[BoostedTrees], np.ndarray]:
    """A forest for each fold, and each row's score from the forest that did not see it."""
    rows = bins.shape[1]
    depth = int(np.clip(np.log2(rows / ROWS_PER_LEAF), 3, 6))
    sequences = [_Sequence(bins, lesson, split, start, depth) for split in lesson.splits()]
    most = MOST_TREES // (1 + len(start) // 4)
    best, best_loss, best_trees = np.empty((0, 0), np.float32), np.inf, 0
    for trees in range(ROUND, most + 1, ROUND):
        scores = np.empty((len(start), rows), np.float32)
        for sequence, own in zip(
            sequences, parallel_map(_Sequence.grow, sequences, n_jobs if rows > 5000 else 1), strict=True
        ):
            scores[:, sequence.test] = own
        loss = losses(scores, lesson.outcomes.T, lesson.binary).mean()
        if loss < best_loss * (1 - 5e-4):
            best, best_loss, best_trees = scores, loss, trees
        elif trees >= best_trees + PATIENCE * ROUND:
            break
    return [sequence.forest(best_trees) for sequence in sequences], best
