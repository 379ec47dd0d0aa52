"""The rows that a distance is learned from: a bounded sample, in an order and in folds that depend on content alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.groups import equal_row_groups, group_numbers
from nearkin.tables.hashing import float_words, row_hashes, splitmix64
from nearkin.tables.table import Table
from nearkin.tabular.score_model.loss import Link
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.voting.targets import BinaryTarget, ClassTarget, RegressionTarget, Target

N_FOLDS = 4
MAX_ROWS = 100_000
MAX_CELLS = 4_000_000
MIN_ROWS_OF_WIDE_TABLE = 5000  # even if they hold more than MAX_CELLS
MIN_RARE_SHARE = 0.1  # of a sample, if the table has that many rows of the rarer class
MAX_OUTCOMES = 15
MAX_SOFTMAX_CLASSES = 64  # with more, a score for each would cost too much
MAX_SOFTMAX_SCORES = 50_000_000  # rows × classes


class Fold(NamedTuple):
    """One split of the sample, as positions in it."""

    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class TrainingSample:
    """Rows in a scattered order, so that any run of them is a fair sample too.

    Its *outcomes* are the target as the learners see it. Two classes are one column, which is 1 for the positive class.
    Numbers are one column and more classes are several, centred and scaled to a total variance of 1.
    """

    rows: IntArray  # their numbers in the whole table
    table: Table
    target: Target
    outcomes: FloatArray  # [row, outcome]
    weights: FloatArray  # with a mean of 1
    link: Link  # of the score model
    groups: IntArray | None  # for each row of the whole table, numbered in the order of the sample
    folds: IntArray  # the fold in which each row is held out
    seed: int

    @property
    def binary(self) -> bool:
        return self.link == "logit"

    @cached_property
    def responses(self) -> np.ndarray:
        """[outcome, row], in float32, for the score model: the `outcomes`, or for softmax 0 or 1 for each class."""
        if isinstance(self.target, ClassTarget) and self.link == "softmax":
            return (np.arange(len(self.target.classes))[:, None] == self.target.values).astype(np.float32)
        return self.outcomes.T.astype(np.float32, order="C")

    def with_amounts(self, amounts: FloatArray) -> "TrainingSample":
        """The same rows and folds, with other amounts to predict."""
        target = RegressionTarget(self.target.name, amounts)
        return replace(self, target=target, outcomes=_outcomes(target, self.weights, self.seed))

    def mean(self, values: np.ndarray) -> FloatArray:
        """The weighted mean of `values[..., row]`."""
        return values @ self.weights / len(self.weights)

    def splits(self) -> list[Fold]:
        return [
            Fold(train=np.flatnonzero(self.folds != fold), test=np.flatnonzero(self.folds == fold))
            for fold in np.unique(self.folds)
        ]

    def subsample(self, positions: IntArray, max_rows: int) -> tuple[IntArray, FloatArray]:
        """Some of these positions that keep a rare response, and weights with a mean of 1 that make them fair."""
        chosen, multiples = _take_first(_has_rarer_class(self.target)[positions], max_rows)
        weights = self.weights[positions[chosen]] * multiples
        return positions[chosen], weights / multiples.mean()


def content_hashes(feature_hashes: np.ndarray, target: Target, seed: int) -> np.ndarray:
    """A hash of each row's features and outcome, to sort the rows by."""
    if isinstance(target, UpliftTarget):  # whose values are computed, so that their last bits vary with the libraries
        return content_hashes(feature_hashes + target.treated, target.outcomes, seed)
    return splitmix64(feature_hashes + splitmix64(float_words(target.values.astype(np.float64)) + np.uint64(seed)))


def draw_sample(
    table: Table,
    target: Target,
    groups: IntArray | None,
    seed: int,
    feature_hashes: np.ndarray | None = None,
    weights: FloatArray | None = None,
    n_folds: int = N_FOLDS,
) -> TrainingSample:
    """Sort the rows by a hash of their content, and take the first, or more than their share of a rare response.

    The rows of a group stay together, in one fold. Without `groups`, rows that are equal in every feature form a group.
    `feature_hashes` are the table's `row_hashes`, if already known.
    """
    if feature_hashes is None:
        feature_hashes = row_hashes(table)
    if groups is None:
        groups = equal_row_groups(feature_hashes, N_FOLDS)
    if weights is None:
        weights = np.ones(table.n_rows)
    hashes = content_hashes(feature_hashes, target, seed)
    if groups is None:
        order = np.lexsort((weights, hashes))
    else:
        groups = _numbered_by_lowest_hash(groups, hashes)
        order = np.lexsort((weights, hashes, groups))

    link = _link(target)
    n_values = max(
        len(table.features), len(target.classes) if isinstance(target, ClassTarget) and link == "softmax" else 0
    )
    max_rows = min(MAX_ROWS, max(MIN_ROWS_OF_WIDE_TABLE, MAX_CELLS // n_values))
    positions, multiples = _take_first(_has_rarer_class(target)[order], max_rows)
    rows = order[positions]
    if groups is not None:
        n_groups = len(np.unique(groups[rows]))
        n_folds = min(n_folds, max(n_groups, N_FOLDS))
        if n_groups < N_FOLDS:  # too few to give each fold one
            groups = None
    sampled_target = target.take(rows)
    sampled_weights = weights[rows] * multiples
    return TrainingSample(
        rows=rows,
        table=table.take(rows),
        target=sampled_target,
        outcomes=_outcomes(sampled_target, sampled_weights, seed),
        weights=sampled_weights / sampled_weights.mean(),
        link=link,
        groups=groups,
        folds=_stratified_folds(sampled_target, n_folds) if groups is None else group_numbers(groups[rows]) % n_folds,
        seed=seed,
    )


def _link(target: Target) -> Link:
    if isinstance(target, BinaryTarget):
        return "logit"
    if target.task == "regression":
        return "identity"
    is_affordable = len(target.classes) <= min(MAX_SOFTMAX_CLASSES, MAX_SOFTMAX_SCORES // len(target.values))
    return "softmax" if is_affordable else "identity"


def _has_rarer_class(target: Target) -> BoolArray:
    """For two classes, the rows of the rarer. Otherwise none."""
    if not isinstance(target, BinaryTarget):
        return np.zeros(len(target.values), bool)
    return target.values == target.class_totals().argmin()


def _take_first(is_rare: BoolArray, max_rows: int) -> tuple[IntArray, FloatArray]:
    """The positions of at most `max_rows` rows, and how many rows each stands for, up to a common factor.

    They are the first, unless those would hold under MIN_RARE_SHARE of rare rows. Then later rare rows are taken in
    place of common ones, and are spread among the others.
    """
    n_rare = min(is_rare.sum(), int(MIN_RARE_SHARE * max_rows))
    if is_rare[:max_rows].sum() >= n_rare:
        return np.arange(min(len(is_rare), max_rows)), np.ones(min(len(is_rare), max_rows))
    counts = {True: n_rare, False: max_rows - n_rare}
    positions = np.concatenate([np.flatnonzero(is_rare == kind)[:count] for kind, count in counts.items()])
    multiples = np.concatenate([np.full(count, (is_rare == kind).sum() / count) for kind, count in counts.items()])
    spread = np.concatenate([np.linspace(0, 1, count) for count in counts.values()]).argsort(kind="stable")
    return positions[spread], multiples[spread]


def _numbered_by_lowest_hash(groups: IntArray, hashes: np.ndarray) -> IntArray:
    """Renumber the groups so that each sorts where its first row would, and the sample takes whole groups."""
    lowest = np.full(groups.max() + 1, hashes.max())
    np.minimum.at(lowest, groups, hashes)
    return group_numbers(lowest[groups])


def _stratified_folds(target: Target, n_folds: int) -> IntArray:
    """Deal the rows out in order of the target, which balances the folds."""
    folds = np.empty(len(target.values), np.int64)
    folds[np.argsort(target.values, kind="stable")] = np.arange(len(folds)) % n_folds
    return folds


def _outcomes(target: Target, weights: FloatArray, seed: int) -> FloatArray:
    if isinstance(target, BinaryTarget):
        return (target.values == target.positive)[:, None].astype(np.float64)
    if target.task == "regression":
        outcomes = target.values[:, None]
    elif len(target.classes) <= MAX_OUTCOMES:
        outcomes = np.eye(len(target.classes))[target.values]
    else:  # random points keep many classes apart in few dimensions
        class_points = np.random.default_rng(seed).normal(size=(len(target.classes), MAX_OUTCOMES))
        outcomes = class_points[target.values]
    mean, std = weighted_moments(outcomes, weights)
    return (outcomes - mean) / std


def weighted_moments(values: FloatArray, weights: FloatArray) -> tuple[FloatArray, float]:
    """The mean of `values[row, column]`, and the root of their total variance, or 1 in place of 0."""
    mean = np.average(values, axis=0, weights=weights)
    return mean, float(np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights).sum())) or 1.0
