"""Drift: where the outcome changes with time, shuffled splits promise more than the future will give.

Without a time column, the order of the rows stands for time.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.ablation import Ablation
from nearkin.evaluation.scoring import compute_scores
from nearkin.evaluation.splits import time_splits
from nearkin.evaluation.table_candidate import TUNED
from nearkin.report.schema import DriftFinding, Note
from nearkin.report.wording import SCORE_NAMES
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.tabular.dataset import Dataset
from nearkin.voting.targets import BinaryTarget, Target

N_PERIODS = 10
MIN_ROWS = 10 * N_PERIODS
MIN_VARIANCE_EXPLAINED = 0.01  # by the period, for drift to matter
MAX_P_VALUE = 1e-5
MIN_SWING_RATIO = 1.5  # of the means' range to their change from first to last, for the range to be worth telling
FORWARD_TRAIN_SHARE = 0.75


class _Series(NamedTuple):
    """One number for each row, in time order, whose mean is watched for drift."""

    values: np.ndarray
    mean_name: str
    mean_format: str


def find_drift(data: Dataset, cv: CVResult, ablation: Ablation) -> list[DriftFinding | Note]:
    """A finding if the outcome changes by more than chance and by enough to matter, or if that cannot be checked."""
    if data.table.n_rows < MIN_ROWS or cv.scheme == "time":
        return []
    times = np.arange(data.table.n_rows) if data.times is None else data.times
    target = data.target.take(np.argsort(times, kind="stable"))
    if _is_sorted(target.values):
        return [Note(kind="sorted", message="The rows are sorted by the target, so drift over time cannot be checked.")]
    series = _watched_series(target)
    period_means = np.array([period.mean() for period in np.array_split(series.values, N_PERIODS)])
    if not _differ(period_means, series.values):
        return []
    description = _describe(series, period_means, has_times=data.times is not None)
    return [_scored_finding(description, period_means, times, cv, ablation)]


def _is_sorted(values: np.ndarray) -> bool:
    """Whether the values rise throughout, fall throughout, or each come in a single run."""
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all() or np.count_nonzero(steps) < len(np.unique(values)))


def _watched_series(target: Target) -> _Series:
    if target.task == "regression":
        return _Series(target.values, f"mean of {target.name!r}", ",.4g")
    if isinstance(target, BinaryTarget):
        return _Series(target.values == target.positive, "response rate", ".0%")
    return _Series(target.values == target.class_totals().argmax(), "share of the largest class", ".0%")


def _differ(period_means: FloatArray, values: np.ndarray) -> bool:
    """Whether the periods explain enough of the variance, and more than chance would by a chi-squared test."""
    explained = period_means.var() / values.var()
    p_value = special.chdtrc(N_PERIODS - 1, len(values) * explained)
    return not (explained < MIN_VARIANCE_EXPLAINED or p_value > MAX_P_VALUE)


def _describe(series: _Series, period_means: FloatArray, has_times: bool) -> str:
    first, last, lowest, highest = (
        format(mean, series.mean_format)
        for mean in (period_means[0], period_means[-1], period_means.min(), period_means.max())
    )
    direction = "over time" if has_times else "down the file"
    sentence = f"The {series.mean_name} drifts {direction}: {first} in the first tenth, {last} in the last"
    if np.ptp(period_means) > MIN_SWING_RATIO * abs(period_means[-1] - period_means[0]):
        sentence += f", and from {lowest} to {highest} on the way"
    return sentence + "."


def _scored_finding(
    description: str, period_means: FloatArray, times: np.ndarray, cv: CVResult, ablation: Ablation
) -> DriftFinding:
    """The finding, with the tuned model's score forward in time beside its score on shuffled splits."""
    score = ablation.score_name
    try:
        (forward,) = ablation.scores(time_splits(times, 1, cv.groups, cv.seed, FORWARD_TRAIN_SHARE))
    except InputError as error:
        message = f"{description} It cannot be scored forward in time: {error}"
        return DriftFinding(kind="drift", score=score, by_period=period_means.tolist(), message=message)
    shuffled = compute_scores(cv.target, *cv.out_of_fold(TUNED))[score]
    message = (
        f"{description} Trained on the first {FORWARD_TRAIN_SHARE:.0%} and tested on the rest, "
        f"{SCORE_NAMES[score]} is {forward:.3f}, against {shuffled:.3f} shuffled. "
        "If the rows are in time order, expect the former; see --cv time."
    )
    return DriftFinding(
        kind="drift", score=score, by_period=period_means.tolist(), forward=forward, shuffled=shuffled, message=message
    )
