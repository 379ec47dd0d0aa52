"""The rows that a distance is learned from: a bounded sample, in an order and in folds that depend on content alone."""

from dataclasses import dataclass

import numpy as np

from nearkin.tables.groups import find_repeats, group_numbers
from nearkin.tables.hashing import float_words, row_hashes, splitmix64
from nearkin.tables.table import Table
from nearkin.voting.targets import Target

FOLDS = 4
MOST_ROWS, MOST_CELLS = 100_000, 4_000_000
MOST_OUTCOMES = 15


@dataclass(frozen=True)
class TrainingSample:
    rows: np.ndarray  # in the whole table
    table: Table
    outcomes: np.ndarray  # [row, outcome]: 0 or 1 for two classes, else standardised
    binary: bool
    groups: np.ndarray | None  # for the whole table, numbered in the lesson's order
    folds: np.ndarray
    seed: int

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)) for fold in np.unique(self.folds)
        ]


def draw_sample(table: Table, target: Target, groups: np.ndarray | None, seed: int) -> TrainingSample:
    features = row_hashes(table)
    if groups is None:
        groups = find_repeats(table, FOLDS, features).groups
    keys = splitmix64(features + splitmix64(float_words(target.values.astype(np.float64)) + np.uint64(seed)))
    if groups is not None:  # a group goes where its least row would, so that the sample takes whole groups
        least = np.full(groups.max() + 1, keys.max())
        np.minimum.at(least, groups, keys)
        groups = group_numbers(least[groups])
    order = np.argsort(keys) if groups is None else np.lexsort((keys, groups))
    rows = order[: min(MOST_ROWS, max(5000, MOST_CELLS // len(table.features)))].copy()
    if groups is not None and groups[rows[-1]] < FOLDS - 1:
        groups = None
    folds = np.empty(len(rows), np.int64)
    if groups is not None:
        folds[:] = groups[rows] % FOLDS
    else:  # dealt out in order of the target, which balances them
        folds[np.argsort(target.values[rows], kind="stable")] = np.arange(len(rows)) % FOLDS
    return TrainingSample(
        rows, table.take(rows), _outcomes(target.take(rows), seed), target.positive is not None, groups, folds, seed
    )


def _outcomes(target: Target, seed: int) -> np.ndarray:
    if target.positive is not None:
        return (target.values == target.positive)[:, None].astype(np.float64)
    if target.classes is None:
        outcomes = target.values[:, None]
    elif len(target.classes) <= MOST_OUTCOMES:
        outcomes = np.eye(len(target.classes))[target.values]
    else:  # random points keep many classes apart in few dimensions
        outcomes = np.random.default_rng(seed).normal(size=(len(target.classes), MOST_OUTCOMES))[target.values]
    centred = outcomes - outcomes.mean(axis=0)
    return centred / (np.sqrt(centred.var(axis=0).sum()) or 1)
