"""Finding the best split for one level of an oblivious tree, from histograms of the gradients.

A *pair* is a gradient and a Hessian, side by side in float32, so that one vector instruction adds both.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, subroutine
from nearkin.jit.simd import load, store
from nearkin.runtime.types import IntArray

PAIR = 2


class SplitSpace(NamedTuple):
    """Scratch space, in float32."""

    histograms: np.ndarray  # a pair for each node and bin
    gains: np.ndarray  # for each bin


@inline
def _fill_histograms(
    histograms: np.ndarray,
    n_nodes: int,
    n_bins: int,
    rows: np.ndarray,
    paths: np.ndarray,
    feature_bins: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Add up the rows' `pairs` by node and bin. `histograms` is flat, and laid out as [node, bin, pair]."""
    for i in range(PAIR * n_nodes * n_bins):
        histograms[i] = 0
    for i in range(len(rows)):
        at = PAIR * (paths[i] * n_bins + feature_bins[rows[i]])
        store(histograms, at, load(histograms, at, PAIR) + load(pairs, PAIR * i, PAIR))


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
    for feature in candidates:
        n_bins = bins_per_feature[feature]
        for threshold in range(n_bins):
            gains[threshold] = 0
        for outcome in range(len(pairs)):
            _fill_histograms(histograms, n_nodes, n_bins, rows, paths, bins[feature], pairs[outcome])
            for node in range(n_nodes):
                histogram = histograms[PAIR * node * n_bins : PAIR * (node + 1) * n_bins]
                _add_gains(gains, histogram, n_bins, l2_penalty)
        for threshold in range(n_bins - 1):  # no row is above the last bin
            if gains[threshold] > best_gain:
                best_gain = gains[threshold]
                best_feature = feature
                best_threshold = threshold
    return best_feature, best_threshold
