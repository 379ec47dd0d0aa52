"""Condensing a training set: keeping fewer rows, each weighted by how many it stands for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.tree.build import build_tree
from nearkin.tables.hashing import float_words, splitmix64
from nearkin.tabular.calibration import calibrate, widest
from nearkin.tabular.held_out import CrossFitted, HeldOut, can_krige
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import FixedParams, Tuned, choose_params
from nearkin.tabular.vote import Prediction

Method: TypeAlias = Literal["representatives", "random"]

MAX_TEST_ROWS = 8000
ENOUGH_CALIBRATION_ROWS = 4000
MIN_ROWS_PER_CLASS = 2


class Condensed(NamedTuple):
    """What condensing did. The fields are the keys of an estimator's `condensed_`."""

    method: Method
    rows_before: int
    rows: int
    score_before: float  # on held-out rows: AUC for two classes, accuracy for more, or R²
    score: float
    score_of_random: float


class CondenseResult(NamedTuple):
    """A smaller training set, with the hyperparameters that suit it."""

    rows: IntArray  # those kept, ascending
    training: TrainingSet
    tuned: Tuned
    summary: Condensed


class _Selection(NamedTuple):
    """Some training rows, ascending, and how many each stands for."""

    rows: IntArray
    weights: FloatArray


class _Split(NamedTuple):
    """Rows of the whole table to train on and to test on. No group has rows in both."""

    training: TrainingSet  # every row, scored by a model that did not see the test rows
    train_rows: IntArray
    test_rows: IntArray
    test_weights: FloatArray


def _select_representatives(training: TrainingSet, rows: IntArray, max_rows: int, n_jobs: int | None) -> _Selection:
    """Put the rows in the order of a search tree's leaves, cut them into runs, and keep one row from each run.

    For classes a run holds one class, rare classes get shorter runs, and the middle row is kept. For numbers it is a
    row next to its run's mean, in what the score model leaves unexplained.
    """
    values, weights = training.voted_target.values, training.sample_weight
    ordered = rows[build_tree(training.coordinates[rows], 1, n_jobs).order]
    if training.target.task == "regression":
        starts, lengths = _cut_into_runs(np.array([len(rows)]), np.ones(1), max_rows)
        residuals = values[ordered] - training.expected(training.points(ordered))[:, 0]
        positions = _next_to_run_means(residuals, weights[ordered], starts, lengths)
    else:
        ordered = ordered[np.argsort(values[ordered], kind="stable")]
        _, class_sizes = np.unique(values[rows], return_counts=True)
        starts, lengths = _cut_into_runs(class_sizes, np.sqrt(class_sizes), max_rows)
        positions = starts + lengths // 2
    kept = ordered[positions]
    ascending = np.argsort(kept)
    return _Selection(kept[ascending], np.add.reduceat(weights[ordered], starts)[ascending])


def _cut_into_runs(sizes: IntArray, shares: FloatArray, max_runs: int) -> tuple[IntArray, IntArray]:
    """Cut consecutive sections of these `sizes` into runs, and return the start and the length of each run.

    Every section gets one run. The rest are dealt in proportion to `shares`.
    """
    extra_runs = ((max_runs - len(sizes)) * shares / shares.sum()).astype(int)
    runs_per_section = np.minimum(sizes, 1 + extra_runs)
    sections = zip(sizes.cumsum() - sizes, sizes, runs_per_section, strict=True)
    starts = np.concatenate([start + np.arange(n_runs) * size // n_runs for start, size, n_runs in sections])
    return starts, np.diff(starts, append=sizes.sum())


def _next_to_run_means(values: np.ndarray, weights: FloatArray, starts: IntArray, lengths: IntArray) -> IntArray:
    """For each run of `values`, the position of the one just below its mean or just above.

    The nearer would nearly always be 0 where most amounts are. So the one above takes its turn often enough to keep
    the mean of neighbouring runs right.
    """
    means = np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)
    ascending = np.lexsort((values, np.arange(len(starts)).repeat(lengths)))
    n_below = np.add.reduceat(values < means.repeat(lengths), starts)
    below = ascending[starts + (n_below - 1).clip(min=0)]
    above = ascending[starts + n_below.clip(max=lengths - 1)]
    gaps = values[above] - values[below]
    shares_above = np.divide(means - values[below], gaps, out=np.zeros(len(gaps)), where=gaps > 0)
    is_turn_above = np.diff(shares_above.cumsum().round(), prepend=0) > 0
    return np.where(is_turn_above, above, below)


def _select_at_random(training: TrainingSet, rows: IntArray, max_rows: int, n_jobs: int | None) -> _Selection:
    """From each class in proportion, and at least one row of it."""
    is_regression = training.target.task == "regression"
    classes = np.zeros(len(rows)) if is_regression else training.target.values[rows]
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), classes))
    _, class_sizes = np.unique(classes, return_counts=True)
    starts, _ = _cut_into_runs(class_sizes, class_sizes.astype(np.float64), max_rows)
    kept = rows[order[starts]]
    ascending = np.argsort(kept)
    return _Selection(kept[ascending], np.add.reduceat(training.sample_weight[rows[order]], starts)[ascending])


# Each selects at most a given number from some rows of a training set. The first wins a tie.
METHODS: dict[Method, Callable[[TrainingSet, IntArray, int, int | None], _Selection]] = {
    "representatives": _select_representatives,
    "random": _select_at_random,
}


def condense(fitted: CrossFitted, fixed: FixedParams, max_rows: int, n_jobs: int | None) -> CondenseResult:
    """Try each method with a fold held out, and use the best on all the rows."""
    training = fitted.training
    target = training.target
    min_rows = MIN_ROWS_PER_CLASS * (1 if target.task == "regression" else len(target.classes))
    if max_rows < min_rows:
        raise InputError(f"{option('max_rows', max_rows)} is too few to hold every class. Use {min_rows} or more.")
    order = _content_order(training)
    split = _hold_out_a_fold(fitted, 0)
    queries = split.training.points(split.test_rows)
    grid = fixed.grid(fitted, training.sample_weight[split.train_rows].sum())

    def tune_on_test_rows(subset: TrainingSet) -> Tuned:
        stats = subset.neighbor_stats(queries.coordinates, grid, can_krige(subset, grid), n_jobs)
        held_out = HeldOut(split.test_rows, split.test_weights, queries.scores, stats)
        return choose_params(subset, fitted, held_out, grid, fixed)

    def trial(method: Method, split: _Split) -> TrainingSet:
        n_rows = len(split.train_rows)
        n_kept = min(n_rows, max(min_rows, max_rows * n_rows // training.n_rows))
        return split.training.subset(
            *METHODS[method](split.training, order[np.isin(order, split.train_rows)], n_kept, n_jobs)
        )

    trials = {method: tune_on_test_rows(trial(method, split)) for method in METHODS}
    best = max(trials, key=lambda method: trials[method].score)
    rows, weights = METHODS[best](training, order, max_rows, n_jobs)
    summary = Condensed(
        method=best,
        rows_before=training.n_rows,
        rows=len(rows),
        score_before=tune_on_test_rows(split.training.subset(split.train_rows)).score,
        score=trials[best].score,
        score_of_random=trials["random"].score,
    )
    kept = training.subset(rows, weights)
    tuned = trials[best]
    if target.task == "regression":
        tuned = _recalibrated(tuned, fitted, kept, lambda split: trial(best, split), n_jobs)
    return CondenseResult(rows, kept, tuned, summary)


def _content_order(training: TrainingSet) -> IntArray:
    """The rows, sorted by a hash of what they hold, so that those kept do not depend on the order of the table."""
    hashes = np.zeros(training.n_rows, np.uint64)
    for values in *training.coordinates.T, training.target.values, training.sample_weight:
        hashes = splitmix64(hashes + float_words(values.astype(np.float64)))
    return np.argsort(hashes, kind="stable")


def keep_rows(
    fitted: CrossFitted, tuned: Tuned, rows: IntArray, weights: FloatArray, n_jobs: int | None
) -> tuple[TrainingSet, Tuned]:
    """A vote on amounts among only these rows, which were chosen otherwise, with intervals that hold for them."""
    kept = _with_mean_residual_of(fitted.training, fitted.training.subset(rows, weights))

    def trial(split: _Split) -> TrainingSet:
        is_train = np.isin(rows, split.train_rows) | (not np.isin(rows, split.train_rows).any())
        subset = split.training.subset(rows[is_train], weights[is_train] * weights.sum() / weights[is_train].sum())
        return _with_mean_residual_of(split.training, subset)

    tuned = tuned._replace(params=tuned.params._replace(k=min(tuned.params.k, max(1, int(weights.sum())))))
    return kept, _recalibrated(tuned, fitted, kept, trial, n_jobs)


def _with_mean_residual_of(whole: TrainingSet, part: TrainingSet) -> TrainingSet:
    """A few rows beat or miss expectations by luck. Expect that much more or less of each, to keep totals right."""
    if part.adjustment is None:
        return part
    of_whole, of_part = (
        np.average(
            each.voted_target.values - each.expected(each.points(np.arange(each.n_rows)))[:, 0], weights=each.weights
        )
        for each in (whole, part)
    )
    return part.rescored(part.adjustment.scores + np.float32((of_part - of_whole) / part.adjustment.scale))


def _recalibrated(
    tuned: Tuned, fitted: CrossFitted, kept: TrainingSet, trial: Callable[[_Split], TrainingSet], n_jobs: int | None
) -> Tuned:
    """With prediction intervals that hold both for the `kept` rows, and for a `trial` that condenses the other folds.

    Neither is enough alone. The kept rows have seen the outcomes, and a trial keeps other rows, so it errs otherwise.
    """
    splits = []
    by_trials = []
    by_kept = []
    for fold in np.unique(fitted.sample.folds).tolist():
        split = _hold_out_a_fold(fitted, fold)
        queries = split.training.points(split.test_rows)
        splits.append(split)
        by_trials.append(trial(split).predict(queries, tuned.params, n_jobs))
        by_kept.append(kept.predict(queries, tuned.params, n_jobs))
        if sum(len(split.test_rows) for split in splits) >= ENOUGH_CALIBRATION_ROWS:
            break
    rows = np.concatenate([split.test_rows for split in splits])
    weights = np.concatenate([split.test_weights for split in splits])
    groups = None if fitted.sample.groups is None else fitted.sample.groups[rows]

    def residuals(predictions: list[Prediction]) -> FloatArray:
        predicted = np.concatenate([prediction.values[:, 0] for prediction in predictions])
        units = tuned.validation.units(predicted, np.concatenate([prediction.std for prediction in predictions]))
        return calibrate(fitted.training.target.values[rows], predicted, units, groups, weights)

    scaled_residuals = widest(residuals(by_trials), residuals(by_kept))
    return Tuned(tuned.params, replace(tuned.validation, scaled_residuals=scaled_residuals))


def _hold_out_a_fold(fitted: CrossFitted, fold: int) -> _Split:
    sample = fitted.sample
    positions, weights = sample.subsample(np.flatnonzero(sample.folds == fold), MAX_TEST_ROWS)
    test_rows = sample.rows[positions]
    groups = np.arange(fitted.training.n_rows) if sample.groups is None else sample.groups
    return _Split(fitted.without_fold(fold), np.flatnonzero(~np.isin(groups, groups[test_rows])), test_rows, weights)
