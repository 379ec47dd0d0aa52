"""What scores mean, and how they are judged. Arrays are [outcome, row]."""

from typing import Literal, TypeAlias, get_args

import numpy as np

# How scores become expected outcomes: as they are, as the log-odds of one class of two, or as the logits of several.
Link: TypeAlias = Literal["identity", "logit", "softmax"]
LINKS: tuple[Link, ...] = get_args(Link)

MAX_LOG_ODDS = 30  # so that nothing overflows


def expected(scores: np.ndarray, link: Link) -> np.ndarray:
    """The amounts or probabilities that the scores stand for. The outcomes are on the first axis."""
    if link == "identity":
        return scores
    if link == "logit":
        return 1 / (1 + np.exp(-scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))
    odds = np.exp((scores - scores.max(axis=0)).clip(-MAX_LOG_ODDS))
    return odds / sum(odds)  # the builtin adds in one order for any number of rows


def row_losses(scores: np.ndarray, outcomes: np.ndarray, link: Link) -> np.ndarray:
    """The squared error or the log loss of each row."""
    if link == "identity":
        return ((scores - outcomes) ** 2).sum(axis=0)
    if link == "logit":
        return (np.log1p(np.exp(scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))) - outcomes * scores)[0]
    return -np.log((expected(scores, link) * outcomes).sum(axis=0))


def constant_scores(means: np.ndarray, link: Link) -> np.ndarray:
    """The scores whose `expected` outcomes are these means, one for each outcome."""
    if link == "identity":
        return means
    return np.log(means / (1 - means)) if link == "logit" else np.log(means)
