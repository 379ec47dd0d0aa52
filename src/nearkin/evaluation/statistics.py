"""Intervals and paired tests that allow for training sets that overlap."""

import numpy as np
from scipy import special

LEVEL = 0.95


def corrected_error(values: np.ndarray, test_over_train: float) -> float:
    """The standard error of the mean over splits, after Nadeau and Bengio."""
    return float(np.sqrt((1 / len(values) + test_over_train) * values.var(ddof=1)))


def corrected_interval(values: np.ndarray, test_over_train: float) -> tuple[float, float]:
    reach = special.stdtrit(len(values) - 1, (1 + LEVEL) / 2) * corrected_error(values, test_over_train)
    return values.mean() - reach, values.mean() + reach


def _two_sided(difference: float, error: float, freedom: int) -> float:
    if error < 1e-15:
        return float(abs(difference) < 1e-15)
    return float(2 * special.stdtr(freedom, -abs(difference) / error))


def corrected_t_test(differences: np.ndarray, test_over_train: float) -> float:
    return _two_sided(differences.mean(), corrected_error(differences, test_over_train), len(differences) - 1)


def five_by_two_test(differences: np.ndarray) -> float:
    """Dietterich's, on the ten differences in order of repeat."""
    pairs = differences.reshape(5, 2)
    return _two_sided(pairs[0, 0], np.sqrt(((pairs - pairs.mean(axis=1, keepdims=True)) ** 2).sum() / 5), 5)


def mcnemar_test(right: np.ndarray, other_right: np.ndarray) -> float:
    """Exact, on the rows where just one of the two is right."""
    wins, losses = int((right & ~other_right).sum()), int((~right & other_right).sum())
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0


def bootstrap_test(difference: float, resampled: np.ndarray) -> float:
    return _two_sided(difference, resampled.std(ddof=1), len(resampled) - 1)
