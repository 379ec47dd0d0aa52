"""Holding training rows out of the vote, to see how each setting predicts them."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tabular.kriging import PLACES
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.training_set import TrainingSet
from nearkin.voting.count import ParamGrid

QUERY_COUNT_RANGE = (200, 4000)
MAX_STATS = 1 << 23  # over all queries and settings


class CrossFitted(NamedTuple):
    """A training set, and what is needed to predict its rows as if they were new."""

    training: TrainingSet
    sample: TrainingSample
    fold_scores: np.ndarray | None  # [fold, outcome, training row], for an adjusted vote
    information: float = np.inf  # what the score model knows of a held-out row's outcome, in nats

    def without_fold(self, fold: int) -> TrainingSet:
        """All the rows, scored by the model that did not see this fold.

        The neighbours need that as much as the query does, or its outcome would show in what is expected of them.
        """
        return self.training if self.fold_scores is None else self.training.rescored(self.fold_scores[fold])


class HeldOut(NamedTuple):
    """Training rows, and what their neighbours said without seeing them."""

    rows: IntArray
    weights: FloatArray
    scores: np.ndarray | None  # [outcome, query], for an adjusted vote
    stats: np.ndarray  # from `TrainingSet.neighbor_stats`


class Queries(NamedTuple):
    """Rows of one fold to hold out."""

    fold: int
    rows: IntArray
    weights: FloatArray
    excluded: BoolArray | None  # where customers repeat, every row of these customers


def choose_queries(sample: TrainingSample, stats_per_query: int) -> list[Queries]:
    """As many of the sample's rows as time and memory allow, by fold."""
    n_queries = int(np.clip(MAX_STATS // stats_per_query, *QUERY_COUNT_RANGE))
    positions, weights = sample.subsample(np.arange(len(sample.rows)), n_queries)
    queries = []
    for fold in np.unique(sample.folds[positions]).tolist():
        in_fold = sample.folds[positions] == fold
        rows = sample.rows[positions[in_fold]]
        excluded = None if sample.groups is None else np.isin(sample.groups, sample.groups[rows])
        queries.append(Queries(fold, rows, weights[in_fold], excluded))
    return queries


def weight_left(training: TrainingSet, queries: list[Queries]) -> float:
    """The least total weight of the rows that can vote on any of these queries."""
    weights = training.sample_weight
    lost = (weights.max() if part.excluded is None else weights @ part.excluded for part in queries)
    return float(weights.sum() - max(lost))


def can_krige(training: TrainingSet, grid: ParamGrid) -> bool:
    return training.adjustment is not None and grid.ks[-1] >= PLACES


def hold_out(fitted: CrossFitted, queries: list[Queries], grid: ParamGrid, n_jobs: int | None) -> HeldOut:
    """Leave each row out alone, or with the rest of its group."""
    stats = []
    scores = []
    for fold, rows, _, excluded in queries:
        training = fitted.without_fold(fold)
        points = training.points(rows)
        leave_out = rows if excluded is None else None
        with_kriging = can_krige(training, grid)
        stats.append(
            training.neighbor_stats(
                points.coordinates, grid, with_kriging, n_jobs, leave_out=leave_out, excluded=excluded
            )
        )
        if points.scores is not None:
            scores.append(points.scores)
    return HeldOut(
        rows=np.concatenate([part.rows for part in queries]),
        weights=np.concatenate([part.weights for part in queries]),
        scores=np.hstack(scores) if scores else None,
        stats=np.concatenate(stats),
    )
