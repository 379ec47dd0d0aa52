"""What a table model's neighbours add to a query's tally, and how the tally is read back."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.voting.targets import Task
from nearkin.voting.weighted_targets import WeightedTargets


class TallyLayout(NamedTuple):
    """A tally holds weighted sums: of the outcomes, of any expectations, and for amounts of two more things.

    Those are the squared residuals and the weights. Amounts are counted from the prior, so that squares do not cancel.
    """

    task: Task
    prior: FloatArray
    n_expected: int  # as many as the prior has entries, or 0 for a plain vote

    @property
    def width(self) -> int:
        return len(self.prior) + self.n_expected + (2 if self.task == "regression" else 0)

    def entries(self, outcomes: np.ndarray, expected: FloatArray, sample_weight: FloatArray) -> WeightedTargets:
        """From each row's amount or class, and `expected[row, column]`."""
        ones = np.ones(len(outcomes))
        if self.task == "regression":
            amounts, expected = outcomes - self.prior, expected - self.prior
            values = np.column_stack([amounts, expected, (amounts - expected.sum(axis=1)) ** 2, ones])
            columns = np.broadcast_to(np.arange(self.width), values.shape)
        else:
            values = np.column_stack([ones, expected])
            of_expected = np.broadcast_to(np.arange(len(self.prior), self.width), expected.shape)
            columns = np.column_stack([outcomes, of_expected])
        return WeightedTargets.from_dense(sample_weight, columns, values * sample_weight[:, None])

    def _split(self, tallies: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The sums of the outcomes and of the expectations as they are held, and of the weights."""
        n_columns = len(self.prior)
        observed, expected = tallies[..., :n_columns], tallies[..., n_columns : n_columns + self.n_expected]
        return observed, expected, tallies[..., -1] if self.task == "regression" else np.einsum("...c->...", observed)

    def sums(self, tallies: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """From `tallies[..., column]`: the sums of the outcomes, of the expectations and of the weights."""
        observed, expected, weight = self._split(tallies)
        origin = weight[..., None] * self.prior if self.task == "regression" else 0
        return observed + origin, expected + origin, weight

    def means(self, tallies: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray | float]:
        """The mean outcome, the mean expectation, and for amounts the standard deviation of the residuals."""
        observed, expected, weight = self._split(tallies)
        observed, expected = observed / weight[..., None], expected / weight[..., None]
        if self.task != "regression":
            return observed, expected, 0.0
        variance = tallies[..., -2] / weight - (observed[..., 0] - expected.sum(axis=-1)) ** 2
        return observed + self.prior, expected + self.prior, np.sqrt(variance.clip(0))
