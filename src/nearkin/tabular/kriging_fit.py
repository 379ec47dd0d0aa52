"""Fitting the coefficients of the kriging terms on held-out rows, by least squares or as a logistic regression."""

import numpy as np
from scipy.special import log_softmax

from nearkin.runtime.types import FloatArray, IntArray

AMOUNT_PENALTY = 3.0  # on the squared coefficients, in rows' worth of squared error
CLASS_PENALTY = 0.3  # the same, in log loss
MAX_STEPS = 12
MIN_GAIN = 0.05  # in total log loss, for another step


def fit_to_amounts(levels: FloatArray, terms: FloatArray, amounts: FloatArray, weights: FloatArray) -> FloatArray:
    """Ridge regression, for `levels[query, 1]` plus a sum of `terms[term, query, 1]`."""
    design, residuals = terms[..., 0], amounts - levels[:, 0]
    penalty = AMOUNT_PENALTY * np.average(residuals**2, weights=weights) * np.eye(len(terms))
    return np.linalg.pinv((design * weights) @ design.T + penalty) @ (design * weights) @ residuals


def fit_to_classes(levels: FloatArray, terms: FloatArray, classes: IntArray, weights: FloatArray) -> FloatArray:
    """Newton's method with step halving, for the logits `levels[query, class]` plus a sum of `terms`."""
    queries = np.arange(len(classes))

    def loss_and_probabilities(coefficients: FloatArray) -> tuple[float, FloatArray]:
        logs = log_softmax(levels + np.tensordot(coefficients, terms, 1), axis=1)
        return CLASS_PENALTY / 2 * coefficients @ coefficients - weights @ logs[queries, classes], np.exp(logs)

    coefficients = np.zeros(len(terms))
    loss, probabilities = loss_and_probabilities(coefficients)
    step_size = 1.0
    for _ in range(MAX_STEPS):
        centered = terms - (terms * probabilities).sum(axis=2, keepdims=True)
        gradient = CLASS_PENALTY * coefficients - centered[:, queries, classes] @ weights
        weighted = (centered * probabilities * weights[:, None]).reshape(len(terms), -1)
        hessian = weighted @ centered.reshape(len(terms), -1).T + CLASS_PENALTY * np.eye(len(terms))
        trial = coefficients - step_size * np.linalg.solve(hessian, gradient)
        trial_loss, trial_probabilities = loss_and_probabilities(trial)
        gain = loss - trial_loss
        if abs(gain) < MIN_GAIN:
            break
        if gain > 0:
            coefficients, loss, probabilities = trial, trial_loss, trial_probabilities
        step_size = 1.0 if gain > 0 else step_size / 2
    return coefficients
