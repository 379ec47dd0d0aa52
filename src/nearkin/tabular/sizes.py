"""Amounts that are often 0, as a chance times a size: a two-part or hurdle model (Cragg, 1971).

The table model's own vote gives the chance that the amount is not 0. A second vote, with its own distance and among
only the rows that responded, gives its size.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Table
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import ValidationResult
from nearkin.tabular.vote import Prediction, VoteParams
from nearkin.voting.targets import BinaryTarget, RegressionTarget, Target

MIN_SHARE_OF_ZEROS = 1 / 3
MIN_ROWS_OF_EACH = 20  # with 0, and with another amount
RESPONDED = 1  # the class of the rows whose amount is not 0


def is_often_zero(target: Target) -> bool:
    n_zeros = int(np.count_nonzero(target.values == 0))
    n_rows = len(target.values)
    has_enough = min(n_zeros, n_rows - n_zeros) >= MIN_ROWS_OF_EACH
    return target.task == "regression" and has_enough and n_zeros >= MIN_SHARE_OF_ZEROS * n_rows


def response_target(amounts: Target) -> BinaryTarget:
    """Whether each amount is other than 0."""
    return BinaryTarget(amounts.name, (amounts.values != 0).astype(np.int64), np.array([False, True]), RESPONDED)


@dataclass(frozen=True)
class SizeModel:
    """The vote on the size. Its training rows are those of the table model whose `amounts` are not 0, in order."""

    amounts: RegressionTarget  # of all the table model's rows
    distance: LearnedDistance
    training: TrainingSet
    params: VoteParams
    validation: ValidationResult

    def __post_init__(self) -> None:
        require_equal("the amounts", np.count_nonzero(self.amounts.values), self.training.n_rows)

    @property
    def rows(self) -> IntArray:
        """The table model's number for each of its training rows."""
        return np.flatnonzero(self.amounts.values)

    def predict(self, table: Table, n_jobs: int | None) -> Prediction:
        return self.training.predict(self.distance.locate(table, n_jobs), self.params, n_jobs)


def times_size(chance: Prediction, size: Prediction) -> Prediction:
    """The expected amount. Its `std` is that of the size alone."""
    return Prediction(
        values=chance.values[:, [RESPONDED]] * size.values,
        expected=chance.expected[:, [RESPONDED]] * size.expected,
        std=size.std,
        nearest_distance=chance.nearest_distance,
        chance=chance.values[:, RESPONDED],
        size=size.values[:, 0],
    )


def interval(prediction: Prediction, model: SizeModel, coverage: float) -> FloatArray:
    """[row, low or high]: bounds for amounts that are 0, or else spread about their size as held-out ones were.

    Where 0 is likely, it is within the bounds, and all that may be missed is other amounts.
    """
    chance, size, validation = prediction.chance, prediction.size, model.validation
    assert chance is not None and size is not None
    residuals = validation.scaled_residuals
    miss = 1 - coverage
    holds_zero = 1 - chance > miss / 2
    tail = np.where(holds_zero, miss / chance, (miss - (1 - chance)) / chance / 2)  # of the sizes, beyond each bound
    lowest, highest = model.training.target.values.min(), model.training.target.values.max()
    if lowest < 0 < highest:
        tail = np.where(holds_zero, tail / 2, tail)
    ranks = ((len(residuals) + 1) * tail).astype(np.intp).clip(1, len(residuals))  # from each end, counted from 1
    units = validation.units(size, prediction.std)
    low, high = size + units * residuals[ranks - 1], size + units * residuals[-ranks]
    low = np.where(holds_zero, low.clip(max=0) * (lowest < 0), low)
    high = np.where(holds_zero, high.clip(min=0) * (highest > 0), high)
    return np.column_stack([low, high]) * (chance > miss)[:, None]
