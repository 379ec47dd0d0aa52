"""k-fold cross-validation from one neighbour graph, which scores each pair of rows once for all the folds.

Each row hears only from the other folds. That needs a wider search than a fold's own, so it pays only for wide rows.
"""

import time

import numpy as np

from nearkin.estimators.cv_candidates import NamedScorer
from nearkin.estimators.cv_results import SplitResult
from nearkin.estimators.cv_scoring import MAX_TALLY_ENTRIES, TestSet, count_tallies, vectorized_scores
from nearkin.estimators.knn import KNeighborsPredictor
from nearkin.metrics.registry import learns_from_rows
from nearkin.runtime.types import IntArray
from nearkin.search.queries import k_nearest
from nearkin.voting.count import ParamGrid
from nearkin.voting.scorers import BY_NAME
from nearkin.voting.targets import ClassTarget

MIN_COLUMNS = 256
MIN_ROWS = 20_000
MIN_FOLDS = 5
TRIAL_QUERIES = 48
TRIAL_NEIGHBORS = 20
MAX_OWN_FOLD_RATIO = 1.3  # to what shuffled folds give


def score_from_graph(
    model: KNeighborsPredictor,
    y: np.ndarray,
    splits: list[tuple[IntArray, IntArray]],
    grid: ParamGrid,
    scorers: list[NamedScorer],
) -> list[SplitResult] | None:
    """What a search for each split would give, or None if this way cannot give it or would be slower.

    `model` is fitted on all the rows, without sample weights.
    """
    started = time.perf_counter()
    are_known = all(scorer.name in BY_NAME for scorer in scorers)
    folds = _fold_of_row(splits, len(y)) if are_known and _may_pay(model, grid, len(splits)) else None
    if folds is None or not _is_like_each_split(model, folds, grid) or _neighbors_share_folds(model, folds):
        return None
    tallies = count_tallies(model, TestSet(None, y, None, folds), grid, model._sample_weight)
    seconds = (time.perf_counter() - started) / len(splits)
    results = []
    for _, test in splits:
        by_scorer = []
        for scorer in scorers:
            scores = vectorized_scores(model._voting_target(), scorer.name, TestSet(None, y[test], None), tallies[test])
            if scores is None:
                return None
            by_scorer.append(scores.mean(axis=0) if scores.ndim == 2 else scores)
        results.append(SplitResult(np.reshape(by_scorer, (-1, 1, len(grid.ks), len(grid.weights))), 0.0, seconds))
    return results


def _may_pay(model: KNeighborsPredictor, grid: ParamGrid, n_splits: int) -> bool:
    index = model._fitted_index()
    n_entries = index.n_rows * len(grid.ks) * len(grid.weights) * model._target.tally_width
    return (
        isinstance(index.rows, np.ndarray)
        and index.metric is not None
        and index.metric.bounding_metric().norm is not None
        and index.groups is None
        and index.n_columns >= MIN_COLUMNS
        and index.n_rows >= MIN_ROWS
        and n_splits >= MIN_FOLDS
        and n_entries <= MAX_TALLY_ENTRIES
    )


def _fold_of_row(splits: list[tuple[IntArray, IntArray]], n_rows: int) -> IntArray | None:
    """The split that tests each row, if each is tested once and every split trains on all the others, in order."""
    folds = np.full(n_rows, -1)
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
    is_k_fold = folds.min() >= 0 and all(
        len(train) + len(test) == n_rows and np.array_equal(train, np.flatnonzero(folds != fold))
        for fold, (train, test) in enumerate(splits)
    )
    return folds if is_k_fold else None


def _is_like_each_split(model: KNeighborsPredictor, folds: IntArray, grid: ParamGrid) -> bool:
    """Whether every split's own model would have this one's distance and classes, and enough rows."""
    target = model._target
    index = model._fitted_index()
    if learns_from_rows(index.metric_spec, index.parameters) or target.output_shape:
        return False
    if isinstance(target, ClassTarget):
        classes_in_folds, _ = np.unique([target.values, folds], axis=1)
        if np.bincount(classes_in_folds).min() < 2:
            return False
    return grid.ks[-1] <= len(folds) - np.bincount(folds).max() and not any(map(callable, grid.weights))


def _neighbors_share_folds(model: KNeighborsPredictor, folds: IntArray) -> bool:
    """As in sorted rows or with groups. The graph would then have to be very wide."""
    index = model._fitted_index()
    tried = np.arange(0, index.n_rows, 1 + index.n_rows // TRIAL_QUERIES)
    _, rows = k_nearest(index, index.training_rows(tried), 1 + min(TRIAL_NEIGHBORS, index.n_rows - 1), model.n_jobs)
    return bool((folds[rows[:, 1:]] == folds[tried, None]).mean() * (1 + folds.max()) > MAX_OWN_FOLD_RATIO)
