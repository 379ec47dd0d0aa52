"""Condensing a training set: keeping fewer rows, each weighted by how many it stands for."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.tree.build import build_tree
from nearkin.tabular.calibration import calibrate, widest
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.training_set import Prediction, TrainingSet
from nearkin.tabular.tuning import FixedParams, HeldOut, Tuned, choose_params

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


def _select_representatives(training: TrainingSet, rows: IntArray, max_rows: int, n_jobs: int | None) -> _Selection:
    """Put the rows in the order of a search tree's leaves, cut them into runs, and keep one row from each run.

    For classes a run holds one class, rare classes get shorter runs, and the middle row is kept. For numbers it is a
    row next to its run's mean outcome.
    """
    values = training.target.values
    ordered = rows[build_tree(training.coordinates[rows], 1, n_jobs).order]
    if training.target.task == "regression":
        starts, lengths = _cut_into_runs(np.array([len(rows)]), np.ones(1), max_rows)
        positions = _next_to_run_means(values[ordered], starts, lengths)
    else:
        ordered = ordered[np.argsort(values[ordered], kind="stable")]
        _, class_sizes = np.unique(values[rows], return_counts=True)
        starts, lengths = _cut_into_runs(class_sizes, np.sqrt(class_sizes), max_rows)
        positions = starts + lengths // 2
    kept = ordered[positions]
    ascending = np.argsort(kept)
    return _Selection(kept[ascending], lengths[ascending].astype(np.float64))


def _cut_into_runs(sizes: IntArray, shares: FloatArray, max_runs: int) -> tuple[IntArray, IntArray]:
    """Cut consecutive sections of these `sizes` into runs, and return the start and the length of each run.

    Every section gets one run. The rest are dealt in proportion to `shares`.
    """
    extra_runs = ((max_runs - len(sizes)) * shares / shares.sum()).astype(int)
    runs_per_section = np.minimum(sizes, 1 + extra_runs)
    sections = zip(sizes.cumsum() - sizes, sizes, runs_per_section, strict=True)
    starts = np.concatenate([start + np.arange(n_runs) * size // n_runs for start, size, n_runs in sections])
    return starts, np.diff(starts, append=sizes.sum())


def _next_to_run_means(values: np.ndarray, starts: IntArray, lengths: IntArray) -> IntArray:
    """For each run of `values`, the position of the one just below its mean or just above.

    The nearer would nearly always be 0 where most amounts are. So the one above takes its turn often enough to keep
    the mean of neighbouring runs right.
    """
    means = np.add.reduceat(values, starts) / lengths
    ascending = np.lexsort((values, np.arange(len(starts)).repeat(lengths)))
    n_below = np.add.reduceat(values < means.repeat(lengths), starts)
    below = ascending[starts + (n_below - 1).clip(min=0)]
    above = ascending[starts + n_below.clip(max=lengths - 1)]
    gaps = values[above] - values[below]
    shares_above = np.divide(means - values[below], gaps, out=np.zeros(len(gaps)), where=gaps > 0)
    is_turn_above = np.diff(shares_above.cumsum().round(), prepend=0) > 0
    return np.where(is_turn_above, above, below)


def _select_at_random(training: TrainingSet, rows: IntArray, max_rows: int, n_jobs: int | None) -> _Selection:
    kept = np.random.default_rng(0).choice(rows, max_rows, replace=False)
    return _Selection(np.sort(kept), np.full(max_rows, len(rows) / max_rows))


# Each selects at most a given number from some rows of a training set. The first wins a tie.
METHODS: dict[Method, Callable[[TrainingSet, IntArray, int, int | None], _Selection]] = {
    "representatives": _select_representatives,
    "random": _select_at_random,
}


def condense(
    training: TrainingSet, sample: TrainingSample, fixed: FixedParams, max_rows: int, n_jobs: int | None
) -> CondenseResult:
    """Try each method with a fold held out, and use the best on all the rows."""
    target = training.target
    min_rows = MIN_ROWS_PER_CLASS * (1 if target.task == "regression" else len(target.classes))
    if max_rows < min_rows:
        raise InputError(f"max_rows = {max_rows} is too few to hold every class. Use {min_rows} or more.")
    train_rows, test_rows = _hold_out_a_fold(sample, training.n_rows, 0)
    grid = fixed.grid(len(train_rows))

    def tune_on_test_rows(subset: TrainingSet) -> Tuned:
        stats = subset.neighbor_stats(training.coordinates[test_rows], grid, n_jobs)
        return choose_params(subset, HeldOut(target.values[test_rows], stats), grid, fixed)

    def trial(method: Method, rows: IntArray) -> TrainingSet:
        in_proportion = max_rows * len(rows) // training.n_rows
        return training.subset(*METHODS[method](training, rows, min(len(rows), max(min_rows, in_proportion)), n_jobs))

    trials = {method: tune_on_test_rows(trial(method, train_rows)) for method in METHODS}
    best = max(trials, key=lambda method: trials[method].score)
    rows, weights = METHODS[best](training, np.arange(training.n_rows), max_rows, n_jobs)
    summary = Condensed(
        method=best,
        rows_before=training.n_rows,
        rows=len(rows),
        score_before=tune_on_test_rows(training.subset(train_rows)).score,
        score=trials[best].score,
        score_of_random=trials["random"].score,
    )
    kept = training.subset(rows, weights)
    tuned = trials[best]
    if target.task == "regression":
        tuned = _recalibrated(tuned, training, sample, kept, lambda rows: trial(best, rows), n_jobs)
    return CondenseResult(rows, kept, tuned, summary)


def _recalibrated(
    tuned: Tuned,
    training: TrainingSet,
    sample: TrainingSample,
    kept: TrainingSet,
    trial: Callable[[IntArray], TrainingSet],
    n_jobs: int | None,
) -> Tuned:
    """With prediction intervals that hold both for the `kept` rows, and for a `trial` that condenses the other folds.

    Neither is enough alone. The kept rows have seen the outcomes, and a trial keeps other rows, so it errs otherwise.
    """
    tested = []
    by_trials = []
    for fold in np.unique(sample.folds):
        train_rows, test_rows = _hold_out_a_fold(sample, training.n_rows, fold)
        tested.append(test_rows)
        by_trials.append(trial(train_rows).predict(training.coordinates[test_rows], tuned.params, n_jobs))
        if sum(map(len, tested)) >= ENOUGH_CALIBRATION_ROWS:
            break
    rows = np.concatenate(tested)
    groups = None if sample.groups is None else sample.groups[rows]

    def residuals(predictions: list[Prediction]) -> FloatArray:
        predicted = np.concatenate([prediction.values[:, 0] for prediction in predictions])
        stds = np.concatenate([prediction.std for prediction in predictions])
        return calibrate(training.target.values[rows], predicted, stds + tuned.validation.std_offset, groups)

    by_kept = kept.predict(training.coordinates[rows], tuned.params, n_jobs)
    scaled_residuals = widest(residuals(by_trials), residuals([by_kept]))
    return Tuned(tuned.params, replace(tuned.validation, scaled_residuals=scaled_residuals))


def _hold_out_a_fold(sample: TrainingSample, n_rows: int, fold: int) -> tuple[IntArray, IntArray]:
    """Rows of the whole table to train on and to test on. No group has rows in both."""
    test_rows = sample.rows[sample.folds == fold][:MAX_TEST_ROWS]
    groups = np.arange(n_rows) if sample.groups is None else sample.groups
    return np.flatnonzero(~np.isin(groups, groups[test_rows])), test_rows
