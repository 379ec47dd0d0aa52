"""Common scores for many settings at once: predictions have one row for each query and one column for each setting."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

EPSILON = np.finfo(np.float64).eps


def _of_true_class(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(truth)), :, truth]


def log_losses(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return -np.log(_of_true_class(truth, probabilities).clip(EPSILON, 1 - EPSILON))


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """By the rank sum, in which tied scores count half."""
    hits = int(positive.sum())
    ranks = rankdata(np.ascontiguousarray(scores.T), axis=1)[:, positive].sum(axis=1)
    with np.errstate(invalid="ignore"):
        return (ranks - hits * (hits + 1) / 2) / (hits * (len(positive) - hits))


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    sizes = np.bincount(truth)
    return 1 / (sizes[truth] * np.count_nonzero(sizes)) @ (predicted == truth[:, None])


def _ratio(hits: np.ndarray, total: np.ndarray) -> np.ndarray:
    return hits / np.maximum(total, 1)


def precision(positive: np.ndarray, called: np.ndarray) -> np.ndarray:
    return _ratio(called[positive].sum(axis=0), called.sum(axis=0))


def recall(positive: np.ndarray, called: np.ndarray) -> np.ndarray:
    return _ratio(called[positive].sum(axis=0), positive.sum())


def f1(positive: np.ndarray, called: np.ndarray) -> np.ndarray:
    return _ratio(2 * called[positive].sum(axis=0), called.sum(axis=0) + positive.sum())


def squared_errors(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (predicted - truth[:, None]) ** 2


def r2(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    error = squared_errors(truth, predicted).mean(axis=0)
    return 1 - error / truth.var() if truth.var() > 0 else 1.0 * (error == 0)


# By scikit-learn's name: what the score reads, and its function. A result with a row for each query is averaged.
BY_NAME: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = {
    "accuracy": ("classes", lambda truth, predicted: predicted == truth[:, None]),
    "balanced_accuracy": ("classes", balanced_accuracy),
    "precision": ("zero or one", lambda truth, predicted: precision(truth == 1, predicted == 1)),
    "recall": ("zero or one", lambda truth, predicted: recall(truth == 1, predicted == 1)),
    "f1": ("zero or one", lambda truth, predicted: f1(truth == 1, predicted == 1)),
    "roc_auc": ("two probabilities", lambda truth, shares: roc_auc(truth == 1, shares[..., 1])),
    "neg_brier_score": ("two probabilities", lambda truth, shares: -squared_errors(truth, shares[..., 1])),
    "neg_log_loss": ("probabilities", lambda truth, shares: -log_losses(truth, shares)),
    "r2": ("numbers", r2),
    "neg_mean_squared_error": ("numbers", lambda truth, predicted: -squared_errors(truth, predicted)),
    "neg_mean_absolute_error": ("numbers", lambda truth, predicted: -np.abs(predicted - truth[:, None])),
    "neg_root_mean_squared_error": ("numbers", lambda *pair: -np.sqrt(squared_errors(*pair).mean(axis=0))),
}
