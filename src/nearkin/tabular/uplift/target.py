"""What an uplift model votes on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import BoolArray, FloatArray, RowSelector
from nearkin.voting.targets import BinaryTarget, RegressionTarget, Target


@dataclass(frozen=True)
class UpliftTarget(RegressionTarget):
    """Its `values` are transformed outcomes."""

    outcomes: Target  # what the customers really did: two classes, or amounts
    treated: BoolArray
    treatment: str  # the column that says so
    control: str  # its value for the controls

    def __post_init__(self) -> None:
        require_equal("the target", self.values.shape, self.outcomes.values.shape, self.treated.shape)

    def take(self, rows: RowSelector) -> Self:
        return replace(self, values=self.values[rows], outcomes=self.outcomes.take(rows), treated=self.treated[rows])

    def labels(self) -> np.ndarray:
        return self.outcomes.labels()

    def group_means(self, weights: FloatArray) -> tuple[float | None, float | None]:
        """The mean outcome of the treated rows and of the controls. None for a group with no row."""
        numbers = outcome_numbers(self.outcomes)
        of_treated, of_controls = (
            float(np.average(numbers[group], weights=weights[group])) if group.any() else None
            for group in (self.treated, ~self.treated)
        )
        return of_treated, of_controls


def outcome_numbers(outcomes: Target) -> FloatArray:
    """The amounts, or 1 for the positive class and 0 for the other."""
    values = outcomes.values == outcomes.positive if isinstance(outcomes, BinaryTarget) else outcomes.values
    return values.astype(np.float64)
