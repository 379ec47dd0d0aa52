"""Calibrating prediction intervals: from held-out errors to the sorted residuals whose quantiles are the bounds."""

import numpy as np

from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import FloatArray, IntArray

RELATIVE_SLOPES = (0, 1, 4, 30)  # what the prediction adds to a typical unit, as a multiple of it
TAILS = np.array([0.05, 0.95])
ROUNDING_SLACK = 1e-9  # of an amount: more than rounding can move a bound that is meant to equal it


def std_offset_for(residuals: FloatArray, stds: FloatArray) -> float:
    """What to add to the neighbours' standard deviation, so that an interval stays open where they happen to agree."""
    return float(0.3 * np.median(stds) + 0.1 * np.abs(residuals).mean()) or 1.0


def level_slope_for(residuals: FloatArray, predicted: FloatArray, units: FloatArray, weights: FloatArray) -> float:
    """How much of the prediction to add to the unit of error. Amounts such as spend err in proportion to their size.

    It is the one whose 90% bounds have the least pinball loss.
    """
    if not predicted.any():
        return 0.0
    slopes = np.array(RELATIVE_SLOPES) * units.mean() / np.abs(predicted).mean()
    losses = []
    for slope in slopes:
        tried = units + slope * np.abs(predicted)
        misses = residuals - np.quantile(residuals / tried, TAILS)[:, None] * tried
        losses.append((misses * (TAILS[:, None] - (misses < 0))).sum(axis=0) @ weights)
    return float(slopes[np.argmin(losses)])


def calibrate(
    truth: np.ndarray, predicted: FloatArray, units: FloatArray, groups: IntArray | None, weights: FloatArray
) -> FloatArray:
    """The sorted residuals in these units, with each half moved outwards as far as is needed to serve as bounds.

    Where many outcomes are equal, as amounts of 0 are, a bound that just misses one misses them all. So a bound has
    room for rounding, and keeps to its own side of the prediction. Where a customer's rows err alike, they are worth
    fewer rows, and a bound moves out by that many places.
    """
    residuals = (truth - predicted) / units
    slack = ROUNDING_SLACK * (np.abs(truth) + np.abs(predicted)) / units
    shift = 0 if groups is None else round(_design_effect(residuals, groups)) - 1
    lower = _evenly_weighted(residuals - slack, weights)
    upper = _evenly_weighted(residuals + slack, weights)
    places = np.arange(len(lower))
    lower, upper = lower.take(places - shift, mode="clip"), upper.take(places + shift, mode="clip")
    return _lower_then_upper(lower.clip(max=0), upper.clip(min=0))


def _evenly_weighted(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Sorted values of equal weight and the same distribution, as many as the weighted ones are worth."""
    n_values = round(weights.sum() ** 2 / (weights**2).sum())
    order = np.argsort(values)
    middles = (np.arange(n_values) + 0.5) * weights.sum() / n_values
    return values[order[np.searchsorted(weights[order].cumsum(), middles)]]


def widest(first: FloatArray, second: FloatArray) -> FloatArray:
    """From two calibrations on the same rows, one whose every interval holds both of theirs."""
    return _lower_then_upper(np.minimum(first, second), np.maximum(first, second))


def _design_effect(residuals: FloatArray, groups: IntArray) -> float:
    """How many of these rows are worth one independent row."""
    ranks = average_ranks(residuals) - (len(residuals) + 1) / 2
    return max(1.0, float((np.bincount(groups, ranks) ** 2).sum() / ((ranks**2).sum() or 1)))


def _lower_then_upper(lower: FloatArray, upper: FloatArray) -> FloatArray:
    half = len(lower) // 2
    return np.concatenate([lower[:half], upper[half:]])
