"""Adjusted outcomes: each neighbour votes its outcome, corrected for how it differs from the query.

A valuer does the same with comparable sales. The correction is the gap between what the score model *expects* of the
query and of the neighbour. For an amount it is added: a neighbour that spent 10 more than expected of it votes for 10
more than is expected of the query. For a class it is a ratio: if the neighbours hold twice the expected number of
responders, the query's odds are doubled. Where the same is expected of everyone, either is the plain vote.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.runtime.errors import require_one_of
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.sample import TrainingSample, weighted_moments
from nearkin.tabular.score_model.loss import LINKS, Link, expected
from nearkin.tabular.tails import Cap
from nearkin.voting.targets import BinaryTarget


@dataclass(frozen=True)
class Adjustment:
    """What the score model's output means, and what it gave for the training rows."""

    link: Link
    center: float  # an amount, or the log-odds of the second class of two, is center + scale × the score
    scale: float
    scores: np.ndarray  # [outcome, training row]
    cap: Cap | None = None  # on the amounts that the neighbours vote

    def __post_init__(self) -> None:
        require_one_of("link", self.link, LINKS)

    @classmethod
    def fit(cls, sample: TrainingSample, scores: np.ndarray, cap: Cap | None) -> Self:
        """For a score model that was fitted on this sample."""
        target = sample.target
        if target.task == "regression":
            (mean,), std = weighted_moments(target.values[:, None], sample.weights)
            return cls(sample.link, float(mean), std, scores, cap)
        is_reversed = isinstance(target, BinaryTarget) and target.positive == 0
        return cls(sample.link, 0.0, -1.0 if is_reversed else 1.0, scores)

    def take(self, rows: IntArray) -> Self:
        return replace(self, scores=self.scores[:, rows])

    def levels(self, scores: np.ndarray) -> FloatArray:
        """[row, column]: the amount, or a logit for each class, from `scores[outcome, row]`."""
        levels = self.center + self.scale * scores.T.astype(np.float64)
        return np.column_stack([np.zeros(len(levels)), levels]) if self.link == "logit" else levels

    def values(self, levels: FloatArray) -> FloatArray:
        """The amounts or the probabilities that these `levels` stand for."""
        return levels if self.link == "identity" else expected(levels.T, "softmax").T

    def expected(self, scores: np.ndarray) -> FloatArray:
        """[row, column]: the amount, or each class's probability, that the score model alone gives."""
        return self.values(self.levels(scores))

    def shift(self, observed: FloatArray, expected: FloatArray, k: float, smoothing: float) -> FloatArray:
        """How far k neighbours move a query's `levels`, from their mean outcome and the mean expected of them.

        The `smoothing` counts as that many more neighbours who did just as expected, or for a class as that many more
        members, both observed and expected.
        """
        if self.link == "identity":
            return (observed - expected) * k / (k + smoothing)
        padding = smoothing / k + 1e-300
        return np.log((observed.clip(0) + padding) / (expected.clip(0) + padding))
