"""Intervals and paired tests that allow for training sets that overlap. Each test returns a two-sided p-value."""

import numpy as np
from scipy import special

from nearkin.runtime.types import BoolArray, FloatArray

CONFIDENCE = 0.95
ROUNDING_ERROR = 1e-15  # a smaller difference between scores counts as none


def corrected_standard_error(scores: FloatArray, test_to_train_ratio: float) -> float:
    """The standard error of the mean score over splits, with Nadeau and Bengio's correction for their overlap."""
    return float(np.sqrt((1 / len(scores) + test_to_train_ratio) * scores.var(ddof=1)))


def corrected_interval(scores: FloatArray, test_to_train_ratio: float) -> tuple[float, float]:
    """A t interval for the mean score over splits."""
    t_quantile = special.stdtrit(len(scores) - 1, (1 + CONFIDENCE) / 2)
    margin = t_quantile * corrected_standard_error(scores, test_to_train_ratio)
    return scores.mean() - margin, scores.mean() + margin


def percentile_interval(bootstrap_scores: FloatArray) -> tuple[float, float]:
    low, high = np.quantile(bootstrap_scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return low, high


def _t_test(difference: float, standard_error: float, degrees_of_freedom: int) -> float:
    if standard_error < ROUNDING_ERROR:
        return 1.0 if abs(difference) < ROUNDING_ERROR else 0.0
    return float(2 * special.stdtr(degrees_of_freedom, -abs(difference) / standard_error))


def corrected_t_test(differences: FloatArray, test_to_train_ratio: float) -> float:
    """Nadeau and Bengio's corrected resampled t-test, on the difference between two models on each split."""
    standard_error = corrected_standard_error(differences, test_to_train_ratio)
    return _t_test(differences.mean(), standard_error, len(differences) - 1)


def five_by_two_test(differences: FloatArray) -> float:
    """Dietterich's 5×2cv paired t-test, on the ten differences in order of repeat."""
    by_repeat = differences.reshape(5, 2)
    deviations = by_repeat - by_repeat.mean(axis=1, keepdims=True)
    return _t_test(by_repeat[0, 0], np.sqrt((deviations**2).sum() / 5), 5)


def mcnemar_test(a_is_right: BoolArray, b_is_right: BoolArray) -> float:
    """McNemar's exact test, on the rows where just one of two models is right."""
    n_wins = int((a_is_right & ~b_is_right).sum())
    n_losses = int((~a_is_right & b_is_right).sum())
    if n_wins + n_losses == 0:
        return 1.0
    return min(1.0, 2 * float(special.bdtr(min(n_wins, n_losses), n_wins + n_losses, 0.5)))


def bootstrap_test(difference: float, bootstrap_differences: FloatArray) -> float:
    """A t-test whose standard error is the spread of the difference over bootstrap samples."""
    return _t_test(difference, bootstrap_differences.std(ddof=1), len(bootstrap_differences) - 1)
