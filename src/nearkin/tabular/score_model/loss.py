"""What scores mean, and how they are judged: log-odds by log loss for two classes, otherwise by squared error."""

import numpy as np

MAX_LOG_ODDS = 30  # so that nothing overflows


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))


def row_losses(scores: np.ndarray, outcomes: np.ndarray, binary: bool) -> np.ndarray:
    """The loss of each row, from arrays of [outcome, row]."""
    if binary:
        losses = np.log1p(np.exp(scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))) - outcomes * scores
    else:
        losses = (scores - outcomes) ** 2
    return losses.sum(axis=0)


def derivatives(scores: np.ndarray, outcomes: np.ndarray, binary: bool) -> np.ndarray:
    """[outcome, row, 2]: the negative gradient and the Hessian of the log loss, or of half the squared error."""
    pairs = np.empty((*scores.shape, 2), np.float32)
    if binary:
        probabilities = sigmoid(scores)
        pairs[..., 0] = outcomes - probabilities
        pairs[..., 1] = probabilities * (1 - probabilities)
    else:
        pairs[..., 0] = outcomes - scores
        pairs[..., 1] = 1
    return pairs
