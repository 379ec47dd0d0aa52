"""How much recall and F1 owe to the luck of a model's training rows.

A training set gives the share of a class only to within a standard error, and all of a model's probabilities move with
that share. Where many lie that near 0.5, as a weak model's do on even classes, another sample gives another recall.
The spread between splits hides this, since they train on nearly the same rows.
"""

import numpy as np

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.scoring import shares_of
from nearkin.report.schema import ScoreName
from nearkin.voting.targets import BinaryTarget


def threshold_errors(cv: CVResult, model: str) -> dict[ScoreName, float]:
    """Each score's standard error from that cause: half its change as the threshold moves one either way."""
    y_true, predictions = cv.pooled(model)
    if not isinstance(cv.target, BinaryTarget) or predictions.probabilities is None:
        return {}
    positive = cv.target.positive
    errors = np.repeat([0.5 / np.sqrt(split.n_train) for split in cv.splits], [len(split.test) for split in cv.splits])
    errors *= np.sqrt(cv.design_effect)
    margins = np.abs(predictions.probabilities[:, positive] - 0.5)
    is_near = (margins < errors) & (margins > 0)  # a tied vote is settled by a rule, and not by luck
    predicted = predictions.y_pred == positive
    extremes = np.column_stack([predicted & ~is_near, predicted | is_near])
    weights, responded = cv.test_weights, y_true == positive
    hits, actual = (weights * responded) @ extremes, np.full(2, weights @ responded)
    return {
        "recall": np.ptp(shares_of(hits, actual)) / 2,
        "f1": np.ptp(shares_of(2 * hits, actual + weights @ extremes)) / 2,
    }
