"""Intervals and paired tests that allow for training sets that overlap. Each test returns a two-sided p-value."""

import numpy as np
from scipy import special

from nearkin.runtime.types import BoolArray, FloatArray, IntArray

CONFIDENCE = 0.95
TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
Z = special.ndtri(TAILS[1])  # standard errors in half an interval
# Each row is scored and also trained on, so two rows' errors move together: if one misleads the model about the other,
# the other misleads it in turn. That can double the variance that independent rows would give.
OVERLAP = 2
EXTRAPOLATION = 10
MIN_GAMMA_SHAPE = 1.0  # that of a single loss
ROUNDING_ERROR = 1e-15  # a smaller difference between scores counts as none


def corrected_standard_error(scores: FloatArray, test_to_train_ratio: float) -> float:
    """The standard error of the mean score over splits, with Nadeau and Bengio's correction for their overlap."""
    return float(np.sqrt((1 / len(scores) + test_to_train_ratio) * scores.var(ddof=1)))


def corrected_interval(scores: FloatArray, test_to_train_ratio: float) -> tuple[float, float]:
    """A t interval for the mean score over splits."""
    t_quantile = special.stdtrit(len(scores) - 1, TAILS[1])
    margin = t_quantile * corrected_standard_error(scores, test_to_train_ratio)
    return scores.mean() - margin, scores.mean() + margin


def bootstrap_interval(score: float, bootstrap_scores: FloatArray) -> tuple[float, float]:
    """The percentile interval, stretched for the overlap."""
    low, high = score + np.sqrt(OVERLAP) * (np.quantile(bootstrap_scores, TAILS) - score)
    return low, high


def wilson_interval(shares: FloatArray, n_trials: np.ndarray, overlap: float = OVERLAP) -> FloatArray:
    """[low or high, share]: Wilson's interval, widened for the overlap. It stays open at a share of 0 or 1."""
    n = n_trials / overlap
    z = special.ndtri(TAILS)[:, None]
    return (n * shares + z**2 / 2 + z * np.sqrt(n * shares * (1 - shares) + z**2 / 4)) / (n + z**2)


def margin_of_sum(pulls: FloatArray) -> float:
    """Half the width of an interval for a sum of terms with mean 0, widened for the overlap."""
    return float(Z * np.sqrt(OVERLAP * (pulls**2).sum()))


def mean_loss_interval(
    losses: FloatArray, groups: IntArray, unseen: float = 0, weights: FloatArray | float = 1
) -> tuple[float, float]:
    """For the mean of losses that are never negative, and independent only between groups.

    Where a few large losses make up the mean, a sample more often has too few of them than too many. So the bounds
    come from a gamma distribution, and the upper is that for an unknown scale, like the usual one for a variance.
    It allows for one more loss as large as the largest, as Fay and Feuer's interval does, or for losses that
    would add `unseen` to the mean, if that is more. `weights` have a mean of 1.
    """
    mean = (weights * losses).mean()
    if mean == 0:
        return 0.0, 0.0
    pulls = np.bincount(groups, weights * (losses / mean - 1)) / len(losses)
    shape = 1 / max(OVERLAP * (pulls**2).sum(), ROUNDING_ERROR)
    low = special.gammaincinv(shape, TAILS[0]) / shape
    shape = max(shape, MIN_GAMMA_SHAPE)
    unseen = max(unseen, (weights * losses).max() / len(losses))
    return mean * low, (mean + unseen) * shape / special.gammaincinv(shape, TAILS[0])


def extrapolated_loss(losses: FloatArray) -> float:
    """The largest loss to expect of `EXTRAPOLATION` times as many rows, by Hill's estimate of how heavy the tail is."""
    tail = np.sort(losses)[-1 - int(np.sqrt(len(losses))) :]
    tail_index = np.log(tail[1:] / tail[0]).mean() if tail[0] > 0 else 1
    return float(tail[-1] * EXTRAPOLATION ** min(tail_index, 1))  # beyond 1, the mean would be infinite


def _t_test(difference: float, standard_error: float, degrees_of_freedom: int) -> float:
    if standard_error < ROUNDING_ERROR:
        return 1.0 if abs(difference) < ROUNDING_ERROR else 0.0
    return float(2 * special.stdtr(degrees_of_freedom, -abs(difference) / standard_error))


def z_test(difference: float, standard_error: float) -> float:
    return float(2 * special.ndtr(-abs(difference) / standard_error))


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
