"""Drift: where the outcome changes with time, shuffled splits promise more than the future will give.

Without a time column, the order of the rows stands for time.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.ablation import Ablation
from nearkin.evaluation.guards.rare_drift import drifting_rare_class
from nearkin.evaluation.splits import time_splits
from nearkin.evaluation.table_candidate import TUNED
from nearkin.report.schema import DriftFinding, Note
from nearkin.report.wording import SCORE_NAMES
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.tables.result_columns import RANK, SCORES, result_columns
from nearkin.tables.spelling import name_key
from nearkin.tabular.dataset import Dataset
from nearkin.voting.targets import BinaryTarget, ClassTarget, Target

N_PERIODS = 10
BLOCKS_PER_PERIOD = 5  # how blocks differ within a period shows what chance does, even if neighbouring rows are alike
N_BLOCKS = N_PERIODS * BLOCKS_PER_PERIOD
MIN_ROWS = 10 * N_PERIODS
MIN_VARIANCE_EXPLAINED = 0.01  # by the period, for drift to matter
MIN_RATE_VARIATION = 0.25  # or, for a rare class, its rate's standard deviation over its mean
MAX_P_VALUE = 0.01
RUN_ALLOWANCE = 4  # set by simulation, to hold that level with five customers a period
MIN_SWING_RATIO = 1.5  # of the means' range to their change from first to last, for the range to be worth telling
FORWARD_TRAIN_SHARE = 0.75


class Drift(NamedTuple):
    period_means: FloatArray
    description: str


class _Series(NamedTuple):
    """One number for each row, in time order, whose mean is watched for drift."""

    values: np.ndarray
    mean_name: str
    mean_format: str


def find_drift(data: Dataset, cv: CVResult, ablation: Ablation) -> list[DriftFinding | Note]:
    """A finding if the outcome drifts, with what that costs the tuned model, or if drift cannot be checked."""
    if data.table.n_rows < MIN_ROWS or cv.scheme == "time" or is_ranked_list(data):
        return []
    if data.times is None and is_sorted(data.target):
        return [Note(kind="sorted", message="The rows are sorted by the target, so drift over time cannot be checked.")]
    drift = detect_drift(data.target, data.times, cv.groups, data.weights)
    if drift is None:
        return []
    times = np.arange(data.table.n_rows) if data.times is None else data.times
    return [_scored_finding(drift.description, drift.period_means, times, cv, ablation)]


def is_ranked_list(data: Dataset) -> bool:
    """Whether the rows are a list that nearkin ranked, still in its order. The response is meant to fall down it."""
    columns = {name_key(name): column for name, column in (data.table.columns | data.dropped_columns).items()}
    if data.times is not None or RANK not in columns:
        return False
    cells = pl.DataFrame(
        {name: columns[name_key(name)].series() for name in (RANK, *SCORES) if name_key(name) in columns}
    )
    return RANK in result_columns(cells) and cells[RANK].cast(pl.Float64, strict=False).drop_nulls().is_sorted()


def is_sorted(target: Target) -> bool:
    """Whether amounts never fall or never rise, or each class comes in a single run."""
    steps = np.diff(target.values.astype(np.float64))
    if target.task == "regression":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) < np.count_nonzero(target.class_totals()))


def detect_drift(
    target: Target, times: FloatArray | None, groups: IntArray | None, weights: FloatArray | None = None
) -> Drift | None:
    """How the outcome changes, if by more than chance and by enough to matter. It fits no model."""
    n_rows = len(target.values)
    if n_rows < MIN_ROWS or (times is None and is_sorted(target)):
        return None
    weights = np.ones(n_rows) if weights is None else weights
    if times is not None:  # rows of one moment are shuffled, since their order in the file says nothing of time
        order = np.lexsort((np.random.default_rng(0).random(n_rows), times))
        target, groups = target.take(order), None if groups is None else groups[order]
        weights = weights[order]
    blocks = np.arange(n_rows) * N_BLOCKS // n_rows
    periods = blocks // BLOCKS_PER_PERIOD
    series = _watched_series(target, periods)
    if target.task == "regression":  # ranks show a drift that a few huge amounts would drown
        tested, n_tests = [series.values, average_ranks(series.values)], 2
    else:
        tested, n_tests = [series.values], 1 if isinstance(target, BinaryTarget) else len(target.classes)
    for values in tested:
        pulls = weights * (values - np.average(values, weights=weights))  # of each row, on the weighted mean
        if _matters(values, periods, weights) and n_tests * _p_value(pulls, blocks, groups) < MAX_P_VALUE:
            return _drift(series, periods, weights, has_times=times is not None)
    if target.task == "classification" and (label := drifting_rare_class(target.values, groups)) is not None:
        return _drift(_class_series(target, label), periods, weights, has_times=times is not None)
    return None


def _watched_series(target: Target, periods: IntArray) -> _Series:
    """The amount, the response, or the class whose share changes most against what chance would do."""
    if target.task == "regression":
        return _Series(target.values, f"mean of {target.name!r}", ",.4g")
    counts = np.zeros((N_PERIODS, len(target.classes)))
    np.add.at(counts, (periods, target.values), 1)
    expected = counts.mean(axis=0)
    dispersions = counts.var(axis=0) / (expected * (1 - expected / expected.sum())).clip(1e-9)
    return _class_series(target, int(dispersions.argmax()))


def _class_series(target: ClassTarget, label: int) -> _Series:
    """Of two classes, the positive one stands for both."""
    if isinstance(target, BinaryTarget):
        label, name = target.positive, "response rate"
    else:
        name = f"share of {target.classes.tolist()[label]!r}"
    in_class = target.values == label
    return _Series(in_class, name, ".1%" if in_class.mean() < 0.05 else ".0%")


def _means(values: np.ndarray, parts: IntArray, weights: FloatArray | None = None) -> FloatArray:
    return np.bincount(parts, values if weights is None else values * weights) / np.bincount(parts, weights)


def _matters(values: np.ndarray, periods: IntArray, weights: FloatArray) -> bool:
    variance, mean = _means(values, periods, weights).var(), np.average(values, weights=weights)
    if values.dtype == bool and np.sqrt(variance) > MIN_RATE_VARIATION * min(mean, 1 - mean):
        return True
    return bool(variance > MIN_VARIANCE_EXPLAINED * np.average((values - mean) ** 2, weights=weights))


def _p_value(values: np.ndarray, blocks: IntArray, groups: IntArray | None) -> float:
    """The least of three F tests, allowing for their number: for any difference between periods, a trend, or a step."""
    periods = blocks // BLOCKS_PER_PERIOD
    means = _means(values, periods)
    residuals = values - means[periods]
    n_rows, freedom = len(values), N_BLOCKS - N_PERIODS
    variances = [residuals.var(), (np.bincount(blocks, residuals) ** 2).sum() / n_rows * N_BLOCKS / freedom]
    likeness = residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1)  # of each row to the next
    variances.append(residuals.var() * (1 + likeness) / (1 - likeness))
    if groups is not None:  # a customer's rows in one period rise and fall together
        variances.append((np.bincount(group_numbers(groups * N_PERIODS + periods), residuals) ** 2).sum() / n_rows)
    variance = max(*variances, 1e-12 * values.var())
    # Where a period holds only a few runs of alike rows, its mean takes up much of their spread.
    run_length = variance / (residuals.var() or variance)
    variance *= 1 + min(RUN_ALLOWANCE * (run_length - 1) * N_PERIODS / n_rows, 1)
    scaled = (means - means.mean()) / np.sqrt(variance * N_PERIODS / n_rows)

    slope = np.arange(N_PERIODS) - (N_PERIODS - 1) / 2
    n_before = np.arange(1, N_PERIODS)
    steps = scaled.cumsum()[:-1] ** 2 * N_PERIODS / (n_before * (N_PERIODS - n_before))
    p_values = (
        special.fdtrc(N_PERIODS - 1, freedom, scaled @ scaled / (N_PERIODS - 1)),
        special.fdtrc(1, freedom, (scaled @ slope) ** 2 / (slope @ slope)),
        special.fdtrc(1, freedom, steps.max()) * len(steps),
    )
    return float(len(p_values) * min(p_values))


def _drift(series: _Series, periods: IntArray, weights: FloatArray, has_times: bool) -> Drift:
    period_means = _means(series.values, periods, weights)
    first, last, lowest, highest = (
        format(mean, series.mean_format)
        for mean in (period_means[0], period_means[-1], period_means.min(), period_means.max())
    )
    direction = "over time" if has_times else "down the file"
    sentence = f"The {series.mean_name} drifts {direction}: {first} in the first tenth, {last} in the last"
    if np.ptp(period_means) > MIN_SWING_RATIO * abs(period_means[-1] - period_means[0]):
        sentence += f", and from {lowest} to {highest} on the way"
    return Drift(period_means, sentence + ".")


def _scored_finding(
    description: str, period_means: FloatArray, times: np.ndarray, cv: CVResult, ablation: Ablation
) -> DriftFinding:
    """The finding, with the tuned model's score forward in time beside its score on shuffled splits."""
    score = ablation.score_name
    try:
        (forward,) = ablation.scores(time_splits(times, 1, cv.groups, cv.seed, FORWARD_TRAIN_SHARE))
        if np.isnan(forward):
            raise InputError("the latest rows all have the same outcome.")
    except InputError as error:
        message = f"{description} It cannot be scored forward in time: {error}"
        return DriftFinding(kind="drift", score=score, by_period=period_means.tolist(), message=message)
    shuffled = cv.estimates[TUNED][score].value
    message = (
        f"{description} Trained on the first {FORWARD_TRAIN_SHARE:.0%} and tested on the rest, "
        f"{SCORE_NAMES[score]} is {forward:.3f}, against {shuffled:.3f} shuffled. "
        f"If the rows are in time order, expect the former; see {option('cv', 'time')}."
    )
    return DriftFinding(
        kind="drift", score=score, by_period=period_means.tolist(), forward=forward, shuffled=shuffled, message=message
    )
