"""The kernel that grows boosted trees: draw rows, take the loss's derivatives, split each level, and fit the leaves."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import float32, inline, kernel, signed, unsigned
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tabular.score_model.loss import LINKS, MAX_LOG_ODDS
from nearkin.tabular.score_model.tree_splits import PAIR, SplitSpace, best_split
from nearkin.tabular.score_model.trees import descend

IDENTITY, LOGIT = LINKS.index("identity"), LINKS.index("logit")


class Problem(NamedTuple):
    """What one fold's trees learn from. Numbers are float32."""

    bins: np.ndarray  # [feature, row]
    bins_per_feature: IntArray
    outcomes: np.ndarray  # [outcome, row]
    weights: np.ndarray
    train_rows: np.ndarray  # uint32, ascending
    link: int  # its position in LINKS
    l2_penalty: float
    learning_rate: float


class Draws(NamedTuple):
    """The random choices of a round of trees."""

    uses_row: BoolArray  # [tree, training row]
    candidates: IntArray  # [tree, level, candidate]: the features to try
    sketches: np.ndarray  # [tree, direction, outcome]: mixes of the outcomes to find splits by; no directions if few


class Workspace(NamedTuple):
    """Scratch space. A *pair* is a row's negative gradient and its Hessian, both times its weight."""

    rows: np.ndarray  # uint32: those that the tree learns from
    pairs: np.ndarray  # [outcome, drawn row, pair]
    sketched_pairs: np.ndarray  # [direction, drawn row, pair]
    paths: np.ndarray  # uint8: the node of every row
    drawn_paths: np.ndarray  # the same, of the drawn rows
    split: SplitSpace


@inline
def _draw_rows(train_rows: np.ndarray, uses_row: BoolArray, rows: np.ndarray) -> int:
    """List the training rows that a tree uses, and count them."""
    n_drawn = unsigned(0)
    for i in range(len(train_rows)):
        rows[n_drawn] = train_rows[i]  # branch-free: it stays only if the count moves on
        n_drawn += unsigned(uses_row[i])
    return signed(n_drawn)


@inline
def _set_pairs(problem: Problem, scores: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> None:
    """The derivatives of half the squared error, or of the log loss."""
    n_outcomes = len(scores)
    one = float32(1)
    for i, row in enumerate(rows):
        total = one
        if problem.link == IDENTITY:
            for outcome in range(n_outcomes):
                pairs[outcome, i, 0] = scores[outcome, row]
        else:
            total = one if problem.link == LOGIT else float32(0)  # the other class of two has odds of 1
            for outcome in range(n_outcomes):
                odds = math.exp(min(max(scores[outcome, row], float32(-MAX_LOG_ODDS)), float32(MAX_LOG_ODDS)))
                pairs[outcome, i, 0] = odds
                total += odds
        weight = problem.weights[row]
        for outcome in range(n_outcomes):
            mean = pairs[outcome, i, 0] / total
            pairs[outcome, i, 0] = weight * (problem.outcomes[outcome, row] - mean)
            pairs[outcome, i, 1] = weight if problem.link == IDENTITY else weight * mean * (one - mean)


@inline
def _sketch_pairs(pairs: np.ndarray, n_drawn: int, sketch: np.ndarray, sketched: np.ndarray) -> None:
    """Mix many outcomes into a few, as SketchBoost does (Iosipoi and Vakhrushev, 2022). The Hessians are averaged."""
    share = float32(1 / len(pairs))
    for direction in range(len(sketch)):
        mixed = sketched[direction]
        for i in range(n_drawn):
            mixed[i, 0] = mixed[i, 1] = 0
        for outcome in range(len(pairs)):
            factor, outcome_pairs = sketch[direction, outcome], pairs[outcome]
            for i in range(n_drawn):
                mixed[i, 0] += factor * outcome_pairs[i, 0]
                mixed[i, 1] += share * outcome_pairs[i, 1]


@inline
def _fit_leaves(problem: Problem, pairs: np.ndarray, paths: np.ndarray, sums: np.ndarray, leaves: np.ndarray) -> None:
    """Set `leaves[leaf]` to a damped Newton step for one outcome of the drawn rows whose `paths` end there."""
    for i in range(PAIR * len(leaves)):
        sums[i] = 0
    for i, leaf in enumerate(paths):
        sums[PAIR * leaf] += pairs[i, 0]
        sums[PAIR * leaf + 1] += pairs[i, 1]
    for leaf in range(len(leaves)):
        leaves[leaf] = problem.learning_rate * sums[PAIR * leaf] / (sums[PAIR * leaf + 1] + problem.l2_penalty)


@kernel
def grow_trees(
    problem: Problem,
    draws: Draws,
    scores: np.ndarray,
    features: IntArray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    work: Workspace,
) -> None:
    """Fill in the arrays of a `BoostedTrees`, one tree after another, and add each to `scores[outcome, row]`.

    The caller ensures that each feature's bins are below its `bins_per_feature`, and that `work` has room for all the
    rows and for a tree of this depth. Bounds are not checked.
    """
    n_rows = problem.bins.shape[1]
    paths, drawn_paths = work.paths, work.drawn_paths
    for tree in range(len(features)):
        n_drawn = _draw_rows(problem.train_rows, draws.uses_row[tree], work.rows)
        rows = work.rows[:n_drawn]
        _set_pairs(problem, scores, rows, work.pairs)
        _sketch_pairs(work.pairs, n_drawn, draws.sketches[tree], work.sketched_pairs)
        split_pairs = work.sketched_pairs if len(work.sketched_pairs) else work.pairs

        for row in range(n_rows):
            paths[row] = drawn_paths[row] = 0
        for level in range(features.shape[1]):
            feature, threshold = best_split(
                problem.bins,
                problem.bins_per_feature,
                draws.candidates[tree, level],
                rows,
                split_pairs,
                drawn_paths,
                1 << level,
                problem.l2_penalty,
                work.split,
            )
            features[tree, level], thresholds[tree, level] = feature, threshold
            descend(paths, problem.bins[feature], threshold, n_rows)
            for i, row in enumerate(rows):
                drawn_paths[i] = paths[row]

        for outcome in range(len(scores)):
            leaf_values, outcome_scores = leaves[tree, outcome], scores[outcome]
            _fit_leaves(problem, work.pairs[outcome], drawn_paths[:n_drawn], work.split.histograms[0], leaf_values)
            for row in range(n_rows):
                outcome_scores[row] += leaf_values[paths[row]]
