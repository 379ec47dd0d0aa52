"""What a model predicts. A target knows its task, what its rows add to a tally, and how to read a tally back."""

import functools
import itertools
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray, RowSelector
from nearkin.voting.rule import vote_shares, winners
from nearkin.voting.weighted_targets import WeightedTargets

Task: TypeAlias = Literal["classification", "regression"]
HeadlineScore: TypeAlias = Literal["r2", "accuracy", "roc_auc"]
Label: TypeAlias = str | int | float | bool


@dataclass(frozen=True)
class RegressionTarget:
    """Numbers. Its tally holds the weighted sum of each output, then the sum of the weights."""

    task: ClassVar[Literal["regression"]] = "regression"
    headline: ClassVar[HeadlineScore] = "r2"  # the score that models of it are judged by

    name: str
    values: FloatArray  # [row], or [row, output] for several outputs

    @property
    def tally_width(self) -> int:
        return self.values[0].size + 1

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of one row's prediction."""
        return self.values.shape[1:]

    def take(self, rows: RowSelector) -> Self:
        return replace(self, values=self.values[rows])

    def labels(self) -> FloatArray:
        """The target as the user gave it."""
        return self.values

    def weighted(self, sample_weight: FloatArray) -> WeightedTargets:
        """What each row adds to a tally."""
        n_rows, width = len(self.values), self.tally_width
        values = np.empty((n_rows, width))
        values[:, :-1] = self.values.reshape(n_rows, -1) * sample_weight[:, None]
        values[:, -1] = sample_weight
        return WeightedTargets.from_dense(sample_weight, np.arange(width)[None].repeat(n_rows, axis=0), values)

    def predict(self, tallies: FloatArray) -> FloatArray:
        """The weighted means, from `tallies[..., column]`."""
        means = vote_shares(tallies[..., :-1], tallies[..., -1:])
        return means if self.values.ndim == 2 else means[..., 0]


@dataclass(frozen=True)
class ClassTarget:
    """Classes. Its tally holds the votes for each. With two classes it is always a `BinaryTarget`."""

    task: ClassVar[Literal["classification"]] = "classification"
    headline: ClassVar[HeadlineScore] = "accuracy"
    output_shape: ClassVar[tuple[int, ...]] = ()

    name: str
    values: IntArray  # positions in `classes`
    classes: np.ndarray  # sorted
    class_weight: FloatArray | None = field(default=None, kw_only=True)  # multiplies the votes for each class

    @property
    def tally_width(self) -> int:
        return len(self.classes)

    @property
    def outputs(self) -> tuple["ClassTarget", ...]:
        """So that code for a `MultiOutputTarget` serves one output too."""
        return (self,)

    def take(self, rows: RowSelector) -> Self:
        return replace(self, values=self.values[rows])

    def labels(self) -> np.ndarray:
        """The target as the user gave it."""
        return self.classes[self.values]

    def class_totals(self, sample_weight: FloatArray | None = None) -> np.ndarray:
        """The number, or total weight, of the rows of each class."""
        return np.bincount(self.values, sample_weight, len(self.classes))

    def weighted(self, sample_weight: FloatArray) -> WeightedTargets:
        """What each row adds to a tally."""
        return WeightedTargets.from_dense(sample_weight, self.values, sample_weight[:, None])

    def _votes(self, tallies: FloatArray) -> FloatArray:
        return tallies if self.class_weight is None else tallies * self.class_weight

    def probabilities(self, tallies: FloatArray) -> FloatArray:
        """Each class's share of the votes, from `tallies[..., class]`."""
        votes = self._votes(tallies)
        return vote_shares(votes, np.einsum("...c->...", votes)[..., None])  # quicker than `sum` on a short axis

    def predict(self, tallies: FloatArray) -> np.ndarray:
        """The label with most votes, from `tallies[..., class]`."""
        return self.classes[winners(self._votes(tallies))]


@dataclass(frozen=True)
class BinaryTarget(ClassTarget):
    """Two classes, of which one is the class of interest."""

    headline: ClassVar[HeadlineScore] = "roc_auc"

    positive: int  # its position in `classes`

    @property
    def positive_label(self) -> Label:
        return self.classes.tolist()[self.positive]


@dataclass(frozen=True)
class MultiOutputTarget:
    """Several class targets for the same rows. Their tallies lie side by side."""

    task: ClassVar[Literal["classification"]] = "classification"

    outputs: tuple[ClassTarget, ...]

    @functools.cached_property
    def blocks(self) -> list[slice]:
        """The tally columns of each output."""
        ends = itertools.accumulate((output.tally_width for output in self.outputs), initial=0)
        return [slice(start, stop) for start, stop in itertools.pairwise(ends)]

    @property
    def tally_width(self) -> int:
        return self.blocks[-1].stop

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (len(self.outputs),)

    def labels(self) -> np.ndarray:
        """The target as the user gave it: [row, output]."""
        return np.stack([output.labels() for output in self.outputs], axis=-1)

    def weighted(self, sample_weight: FloatArray) -> WeightedTargets:
        """What each row adds to a tally."""
        columns = [output.values + block.start for output, block in zip(self.outputs, self.blocks, strict=True)]
        values = sample_weight[:, None].repeat(len(columns), axis=1)
        return WeightedTargets.from_dense(sample_weight, np.column_stack(columns), values)

    def split(self, side_by_side: FloatArray) -> list[FloatArray]:
        """Tallies or probabilities, as one array for each output."""
        return [side_by_side[..., block] for block in self.blocks]

    def probabilities(self, tallies: FloatArray) -> FloatArray:
        """Those of each output, side by side."""
        parts = zip(self.outputs, self.split(tallies), strict=True)
        return np.concatenate([output.probabilities(part) for output, part in parts], axis=-1)

    def predict(self, tallies: FloatArray) -> np.ndarray:
        """The labels with most votes: [..., output]."""
        parts = zip(self.outputs, self.split(tallies), strict=True)
        return np.stack([output.predict(part) for output, part in parts], axis=-1)


Target: TypeAlias = ClassTarget | RegressionTarget  # one column, as table models and evaluations have
ClassifierTarget: TypeAlias = ClassTarget | MultiOutputTarget


def make_class_target(name: str, values: IntArray, classes: np.ndarray, positive: int = 1) -> ClassTarget:
    """The right kind of target for this many classes. `positive` counts only where there are two."""
    return BinaryTarget(name, values, classes, positive) if len(classes) == 2 else ClassTarget(name, values, classes)
