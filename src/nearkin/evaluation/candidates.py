"""What cross-validation needs of a model, and the no-skill baseline.

A candidate model holds the whole data set, so it is told only the numbers of the rows to fit or predict. The other
candidates are in `table_candidate` and `estimator_candidate`.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from nearkin.evaluation.scoring import Predictions, weights_of
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import Target


class Tuning(NamedTuple):
    """What a table model chose and learned on one training set."""

    k: int
    kernel: Weighting
    column_shares: dict[str, float]
    score_by_k: dict[int, float]  # on rows held out inside the training set


class FittedModel(Protocol):
    """A candidate model that has been fitted on one training set."""

    @property
    def tuning(self) -> Tuning | None:
        """None unless it is a table model."""

    def predict(self, rows: IntArray) -> Predictions:
        """Predict these rows from the training set."""

    def predict_leave_one_out(self, rows: IntArray) -> Predictions:
        """Predict each held-out row from all the other rows, as nearly as the model can without seeing its group."""


class CandidateModel(Protocol):
    """A model to cross-validate. Several threads may use it at once, and it is pickled to reach a Dask cluster."""

    def fit(self, train: IntArray) -> FittedModel:
        """A new model, which has learned from these rows alone."""


@dataclass(frozen=True)
class Baseline:
    """Predicts the class shares, or the mean, like scikit-learn's dummy estimators."""

    target: Target
    weights: FloatArray | None = None

    def fit(self, train: IntArray) -> FittedModel:
        return _FittedBaseline(self.target, _prior(self.target.take(train), weights_of(self.weights, train)))


@dataclass(frozen=True)
class _FittedBaseline:
    target: Target
    prior: FloatArray
    tuning: None = None

    def predict(self, rows: IntArray) -> Predictions:
        return Predictions.from_values(self.target, np.tile(self.prior, (len(rows), 1)))

    def predict_leave_one_out(self, rows: IntArray) -> Predictions:
        # Among classes of equal size, the largest without a row is never the row's own. So the fold's shares stand.
        return self.predict(rows)


def _prior(target: Target, weights: FloatArray | None) -> FloatArray:
    if target.task == "regression":
        return np.array([np.average(target.values, weights=weights)])
    return target.class_totals(weights) / len(target.values)
