"""Oblivious decision trees on binned features, as in CatBoost (Prokhorenkova et al., 2018).

An oblivious tree asks the same question of every node at a level. So it is a few arrays, saved as plain data and
applied with vector instructions. A row's *path* has a bit for each answer so far, the root's highest: it is the number
of the row's node within its level, and in the end that of its leaf.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.jit.decorators import inline, kernel
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import IntArray

PATH_BITS = 8  # a path is one byte
BLOCK_ROWS = 2048  # go through all the trees together, while they are in the cache


@dataclass(frozen=True)
class BoostedTrees:
    """Trees of one depth, whose outputs add up. Each level asks whether a feature's bin is above a threshold."""

    features: IntArray  # [tree, level]
    thresholds: np.ndarray  # [tree, level]
    leaves: np.ndarray  # [tree, outcome, leaf]

    def add_to(self, scores: np.ndarray, bins: np.ndarray) -> None:
        """Add the trees' output for `bins[feature, row]` to `scores[outcome, row]`."""
        self._check(n_features=len(bins), n_outcomes=len(scores))
        _add_trees(self.features, self.thresholds, self.leaves, bins, scores, np.empty(BLOCK_ROWS, np.uint8))

    def _check(self, n_features: int, n_outcomes: int) -> None:
        """The kernel trusts these, and the trees may come from a file."""
        n_trees, depth = self.features.shape
        if not (
            depth <= PATH_BITS
            and self.thresholds.shape == (n_trees, depth)
            and self.leaves.shape == (n_trees, n_outcomes, 1 << depth)
            and ((self.features >= 0) & (self.features < n_features)).all()
        ):
            raise InputError("The model's trees do not match its columns. Train it again.")


def concat_trees(parts: list[BoostedTrees], factor: float = 1.0) -> BoostedTrees:
    """Trees whose output is the sum of the parts' outputs, times `factor`."""
    return BoostedTrees(
        features=np.concatenate([part.features for part in parts]),
        thresholds=np.concatenate([part.thresholds for part in parts]),
        leaves=np.concatenate([part.leaves for part in parts]) * np.float32(factor),
    )


@inline
def descend(paths: np.ndarray, feature_bins: np.ndarray, threshold: int, n_rows: int) -> None:
    """Move the first `n_rows` rows one level down, by appending a bit to each path. Both arrays must be that long."""
    for row in range(n_rows):
        paths[row] += paths[row] + np.uint8(feature_bins[row] > threshold)


@kernel
def _add_trees(
    features: IntArray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    bins: np.ndarray,
    scores: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Add the value of each row's leaf in each tree to `scores`. `paths` is scratch space of BLOCK_ROWS bytes.

    The caller ensures that the trees pass `BoostedTrees._check`, and that `scores` has as many rows as `bins`.
    """
    for start in range(0, bins.shape[1], BLOCK_ROWS):
        n_rows = min(BLOCK_ROWS, bins.shape[1] - start)
        for tree in range(len(features)):
            for row in range(n_rows):
                paths[row] = 0
            for level in range(features.shape[1]):
                descend(paths, bins[features[tree, level], start:], thresholds[tree, level], n_rows)
            for outcome in range(len(scores)):
                block_scores = scores[outcome, start:]
                leaf_values = leaves[tree, outcome]
                for row in range(n_rows):
                    block_scores[row] += leaf_values[paths[row]]
