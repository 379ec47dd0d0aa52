"""Common scores, for many candidate models at once.

`truth` has an entry for each query. Predictions are [query, candidate], and probabilities [query, candidate, class].
A function named in the plural returns a value for each query and candidate; the others, one for each candidate.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from nearkin.runtime.ranks import weight_below
from nearkin.runtime.types import BoolArray, FloatArray

EPSILON = np.finfo(np.float64).eps


def log_losses(truth: np.ndarray, probabilities: FloatArray) -> FloatArray:
    of_true_class = probabilities[np.arange(len(truth)), :, truth]
    return -np.log(of_true_class.clip(EPSILON, 1 - EPSILON))


def squared_errors(truth: np.ndarray, predicted: np.ndarray) -> FloatArray:
    return (predicted - truth[:, None]) ** 2


def roc_auc(positive: BoolArray, scores: np.ndarray, weights: FloatArray | None = None) -> FloatArray:
    """By the rank sum, in which tied scores count half. NaN where all the queries are of one class."""
    weights = np.ones(len(positive)) if weights is None else weights
    ranks = np.array([weight_below(values, weights) for values in np.ascontiguousarray(scores.T)])
    of_positives, of_others = weights[positive].sum(), weights[~positive].sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        areas = (ranks[:, positive] @ weights[positive] - of_positives**2 / 2) / (of_positives * of_others)
    return areas if of_others else np.full(len(areas), np.nan)


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> FloatArray:
    """The mean recall of the classes present."""
    class_sizes = np.bincount(truth)
    weights = 1 / (class_sizes[truth] * np.count_nonzero(class_sizes))
    return weights @ (predicted == truth[:, None])


def _ratio_or_zero(count: np.ndarray, total: np.ndarray | np.integer) -> FloatArray:
    return count / np.maximum(total, 1)


def precision(positive: BoolArray, predicted: BoolArray) -> FloatArray:
    return _ratio_or_zero(predicted[positive].sum(axis=0), predicted.sum(axis=0))


def recall(positive: BoolArray, predicted: BoolArray) -> FloatArray:
    return _ratio_or_zero(predicted[positive].sum(axis=0), positive.sum())


def f1(positive: BoolArray, predicted: BoolArray) -> FloatArray:
    return _ratio_or_zero(2 * predicted[positive].sum(axis=0), predicted.sum(axis=0) + positive.sum())


def r2(truth: np.ndarray, predicted: np.ndarray, weights: FloatArray | None = None) -> FloatArray:
    """For a constant truth it is 1 if the predictions are perfect and otherwise 0, as in scikit-learn."""
    error = np.average(squared_errors(truth, predicted), axis=0, weights=weights)
    variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    return 1 - error / variance if variance > 0 else 1.0 * (error == 0)


class NamedScore(NamedTuple):
    """One of scikit-learn's scorers. A result of `function` that has a row for each query is still to be averaged."""

    needs: Literal["numbers", "classes", "classes 0 and 1", "probabilities", "two probabilities"]
    function: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of the truth, with classes by position, and of those


BY_NAME = {
    "accuracy": NamedScore("classes", lambda truth, predicted: predicted == truth[:, None]),
    "balanced_accuracy": NamedScore("classes", balanced_accuracy),
    "precision": NamedScore("classes 0 and 1", lambda truth, predicted: precision(truth == 1, predicted == 1)),
    "recall": NamedScore("classes 0 and 1", lambda truth, predicted: recall(truth == 1, predicted == 1)),
    "f1": NamedScore("classes 0 and 1", lambda truth, predicted: f1(truth == 1, predicted == 1)),
    "roc_auc": NamedScore("two probabilities", lambda truth, shares: roc_auc(truth == 1, shares[..., 1])),
    "neg_brier_score": NamedScore("two probabilities", lambda truth, shares: -squared_errors(truth, shares[..., 1])),
    "neg_log_loss": NamedScore("probabilities", lambda truth, shares: -log_losses(truth, shares)),
    "r2": NamedScore("numbers", r2),
    "neg_mean_squared_error": NamedScore("numbers", lambda truth, predicted: -squared_errors(truth, predicted)),
    "neg_mean_absolute_error": NamedScore("numbers", lambda truth, predicted: -np.abs(predicted - truth[:, None])),
    "neg_root_mean_squared_error": NamedScore(
        "numbers", lambda truth, predicted: -np.sqrt(squared_errors(truth, predicted).mean(axis=0))
    ),
}
