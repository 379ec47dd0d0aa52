"""Finding the best split for one level of an oblivious tree, from histograms of the gradients.

A *pair* is a gradient and a Hessian, side by side in float32, so that one vector instruction adds both.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, signed, subroutine
from nearkin.jit.simd import Vector, load, store
from nearkin.runtime.types import IntArray

PAIR = 2
GROUP = 4  # features whose histograms are filled together; `_fill_histograms` is written out for this many


class SplitSpace(NamedTuple):
    """Scratch space, in float32."""

    histograms: np.ndarray  # for each feature of a group, a pair for each node and bin
    gains: np.ndarray  # [feature of a group, bin]

    @classmethod
    def empty(cls, n_bins: int, depth: int) -> "SplitSpace":
        # The spare values keep the histograms from lying a power of two apart, where they would share cache sets.
        return cls(np.empty((GROUP, (n_bins << depth) + 80), np.float32), np.empty((GROUP, n_bins), np.float32))


@inline
def _add_pair(histograms: np.ndarray, at: int, pair: Vector) -> None:
    store(histograms, PAIR * at, load(histograms, PAIR * at, PAIR) + pair)


@inline
def _fill_histograms(
    histograms: np.ndarray,
    bins: np.ndarray,
    bins_per_feature: IntArray,
    features: tuple[int, int, int, int],
    n_nodes: int,
    rows: np.ndarray,
    paths: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Add up the rows' `pairs` by node and bin. `histograms[i]` is for `features[i]`, laid out as [node, bin, pair].

    One feature alone would wait at each row for the last sum to be stored, since rows often share a bin.
    """
    for i, feature in enumerate(features):
        for at in range(PAIR * n_nodes * bins_per_feature[feature]):
            histograms[i, at] = 0
    a, b, c, d = features
    bins_a, bins_b, bins_c, bins_d = bins[a], bins[b], bins[c], bins[d]
    n_a, n_b, n_c, n_d = bins_per_feature[a], bins_per_feature[b], bins_per_feature[c], bins_per_feature[d]
    sums_a, sums_b, sums_c, sums_d = histograms[0], histograms[1], histograms[2], histograms[3]
    for i in range(len(rows)):
        row, node, pair = rows[i], signed(paths[i]), load(pairs, PAIR * i, PAIR)
        _add_pair(sums_a, node * n_a + bins_a[row], pair)
        _add_pair(sums_b, node * n_b + bins_b[row], pair)
        _add_pair(sums_c, node * n_c + bins_c[row], pair)
        _add_pair(sums_d, node * n_d + bins_d[row], pair)


@inline
def _add_gains(gains: np.ndarray, histogram: np.ndarray, n_bins: int, l2_penalty: float) -> None:
    """Add to `gains[threshold]` what one node gains by that split: gradient² / (Hessian + penalty) for each side.

    `histogram` holds exactly the node's `n_bins` pairs, and is overwritten with their running sums.
    """
    running_sum = load(histogram, 0, PAIR)
    for threshold in range(1, n_bins):
        running_sum += load(histogram, PAIR * threshold, PAIR)
        store(histogram, PAIR * threshold, running_sum)
    total_gradient = histogram[-2]
    total_hessian = histogram[-1] + np.float32(2 * l2_penalty)
    for threshold in range(n_bins):
        left_gradient = histogram[PAIR * threshold]
        left_hessian = histogram[PAIR * threshold + 1] + np.float32(l2_penalty)
        right_gradient = total_gradient - left_gradient
        right_hessian = total_hessian - left_hessian
        gains[threshold] += (
            left_gradient * left_gradient / left_hessian + right_gradient * right_gradient / right_hessian
        )


@subroutine
def best_split(
    bins: np.ndarray,
    bins_per_feature: IntArray,
    candidates: IntArray,
    rows: np.ndarray,
    pairs: np.ndarray,
    paths: np.ndarray,
    n_nodes: int,
    l2_penalty: float,
    space: SplitSpace,
) -> tuple[int, int]:
    """The feature and threshold that gain most over all nodes and outcomes.

    bins        [feature, row]
    candidates  the features to try; the first wins a tie
    rows        those to learn from
    pairs       [outcome, position in `rows`, pair], contiguous
    paths       the node of each of `rows`

    The caller ensures that each feature's bins are below its `bins_per_feature`, and all paths below `n_nodes`.
    """
    histograms, gains = space
    best_gain = -1.0
    best_feature = best_threshold = 0
    last = len(candidates) - 1
    for first in range(0, len(candidates), GROUP):
        features = (
            candidates[first],
            candidates[min(first + 1, last)],
            candidates[min(first + 2, last)],
            candidates[min(first + 3, last)],
        )
        group = candidates[first : first + GROUP]  # without the repeats that fill the last
        for i, feature in enumerate(group):
            for threshold in range(bins_per_feature[feature]):
                gains[i, threshold] = 0
        for outcome in range(len(pairs)):
            _fill_histograms(histograms, bins, bins_per_feature, features, n_nodes, rows, paths, pairs[outcome])
            for i, feature in enumerate(group):
                n_bins = bins_per_feature[feature]
                for start in range(0, PAIR * n_nodes * n_bins, PAIR * n_bins):
                    _add_gains(gains[i], histograms[i, start : start + PAIR * n_bins], n_bins, l2_penalty)
        for i, feature in enumerate(group):
            for threshold in range(bins_per_feature[feature] - 1):  # no row is above the last bin
                if gains[i, threshold] > best_gain:
                    best_gain = gains[i, threshold]
                    best_feature = feature
                    best_threshold = threshold
    return best_feature, best_threshold
