"""The rows that a distance is learned from: a bounded sample, in an order and in folds that depend on content alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import equal_row_groups, group_numbers
from nearkin.tables.hashing import float_words, row_hashes, splitmix64
from nearkin.tables.table import Table
from nearkin.voting.targets import BinaryTarget, Target

N_FOLDS = 4
MAX_ROWS = 100_000
MAX_CELLS = 4_000_000
MIN_ROWS_OF_WIDE_TABLE = 5000  # even if they hold more than MAX_CELLS
MAX_OUTCOMES = 15


class Fold(NamedTuple):
    """One split of the sample, as positions in it."""

    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class TrainingSample:
    """Rows in a scattered order, so that any run of them is a fair sample too.

    Its *outcomes* are the target as the learners see it. Two classes are one column of 0 or 1. Numbers are one column
    and more classes are several, centred and scaled to a total variance of 1.
    """

    rows: IntArray  # their numbers in the whole table
    table: Table
    outcomes: FloatArray  # [row, outcome]
    binary: bool
    groups: IntArray | None  # for each row of the whole table, numbered in the order of the sample
    folds: IntArray  # the fold in which each row is held out
    seed: int

    def splits(self) -> list[Fold]:
        return [
            Fold(train=np.flatnonzero(self.folds != fold), test=np.flatnonzero(self.folds == fold))
            for fold in np.unique(self.folds)
        ]


def content_hashes(feature_hashes: np.ndarray, target: Target, seed: int) -> np.ndarray:
    """A hash of each row's features and outcome, to sort the rows by."""
    return splitmix64(feature_hashes + splitmix64(float_words(target.values.astype(np.float64)) + np.uint64(seed)))


def draw_sample(
    table: Table, target: Target, groups: IntArray | None, seed: int, feature_hashes: np.ndarray | None = None
) -> TrainingSample:
    """Sort the rows by a hash of their content, and take the first.

    The rows of a group stay together, in one fold. Without `groups`, rows that are equal in every feature form a group.
    `feature_hashes` are the table's `row_hashes`, if already known.
    """
    if feature_hashes is None:
        feature_hashes = row_hashes(table)
    if groups is None:
        groups = equal_row_groups(feature_hashes, N_FOLDS)
    hashes = content_hashes(feature_hashes, target, seed)
    if groups is None:
        order = np.argsort(hashes)
    else:
        groups = _numbered_by_lowest_hash(groups, hashes)
        order = np.lexsort((hashes, groups))

    max_rows = min(MAX_ROWS, max(MIN_ROWS_OF_WIDE_TABLE, MAX_CELLS // len(table.features)))
    rows = order[:max_rows].copy()
    if groups is not None and groups[rows[-1]] < N_FOLDS - 1:  # too few groups to give each fold one
        groups = None
    sampled_target = target.take(rows)
    return TrainingSample(
        rows=rows,
        table=table.take(rows),
        outcomes=_outcomes(sampled_target, seed),
        binary=isinstance(target, BinaryTarget),
        groups=groups,
        folds=_stratified_folds(sampled_target) if groups is None else groups[rows] % N_FOLDS,
        seed=seed,
    )


def _numbered_by_lowest_hash(groups: IntArray, hashes: np.ndarray) -> IntArray:
    """Renumber the groups so that each sorts where its first row would, and the sample takes whole groups."""
    lowest = np.full(groups.max() + 1, hashes.max())
    np.minimum.at(lowest, groups, hashes)
    return group_numbers(lowest[groups])


def _stratified_folds(target: Target) -> IntArray:
    """Deal the rows out in order of the target, which balances the folds."""
    folds = np.empty(len(target.values), np.int64)
    folds[np.argsort(target.values, kind="stable")] = np.arange(len(folds)) % N_FOLDS
    return folds


def _outcomes(target: Target, seed: int) -> FloatArray:
    if isinstance(target, BinaryTarget):
        return (target.values == target.positive)[:, None].astype(np.float64)
    if target.task == "regression":
        outcomes = target.values[:, None]
    elif len(target.classes) <= MAX_OUTCOMES:
        outcomes = np.eye(len(target.classes))[target.values]
    else:  # random points keep many classes apart in few dimensions
        class_points = np.random.default_rng(seed).normal(size=(len(target.classes), MAX_OUTCOMES))
        outcomes = class_points[target.values]
    centered = outcomes - outcomes.mean(axis=0)
    return centered / (np.sqrt(centered.var(axis=0).sum()) or 1)
