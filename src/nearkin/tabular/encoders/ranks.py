"""A quantile transform, from numbers to standardised ranks and to bins."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import FloatArray
from nearkin.tabular.encoders.base import N_BINS

MAX_KNOTS = N_BINS - 1


class Ranked(NamedTuple):
    """For each of some numbers, its rank and its bin. Both are 0 where it is missing."""

    ranks: FloatArray
    bins: np.ndarray  # 1 + the position of the nearest knot


@dataclass(frozen=True)
class Ranks:
    """Some quantiles of the training numbers, and the rank of each. Numbers between them are interpolated.

    >>> ranked = Ranks.fit(np.array([1.0, 10.0, 1000.0])).transform(np.array([1, 505, 1e9, np.nan]))
    >>> ranked.ranks.round(2).tolist(), ranked.bins.tolist()
    ([-1.22, 0.61, 1.22, 0.0], [1, 3, 3, 0])
    """

    knots: FloatArray  # distinct and ascending
    ranks: FloatArray  # with a mean of about 0 and a variance of 1 over the training numbers

    def __post_init__(self) -> None:
        require_equal("a number's encoder", self.knots.shape, self.ranks.shape, (min(self.knots.size, MAX_KNOTS),))

    @classmethod
    def fit(cls, values: FloatArray) -> Self:
        ascending = np.sort(known_values(values))
        knots = ascending[np.append(True, ascending[1:] > ascending[:-1])]
        if len(knots) > MAX_KNOTS:
            knots = np.unique(ascending[np.linspace(0, len(ascending) - 1, MAX_KNOTS).astype(int)])
        mid_ranks = (np.searchsorted(ascending, knots) + np.searchsorted(ascending, knots, "right")) / 2
        std = np.interp(ascending, knots, mid_ranks).std() or 1.0
        return cls(knots, (mid_ranks - len(ascending) / 2) / std)

    def transform(self, values: FloatArray) -> Ranked:
        missing = np.isnan(values)
        position = np.interp(values, self.knots, np.arange(len(self.knots)))
        position[missing] = 0
        knot_below = position.astype(np.intp)
        ranks = self.ranks[knot_below] + (position - knot_below) * self._rise_to_next[knot_below]
        ranks[missing] = 0
        return Ranked(ranks, (position + 1.5).astype(np.uint8) * ~missing)

    @cached_property
    def _rise_to_next(self) -> FloatArray:
        return np.append(np.diff(self.ranks), 0)


def known_values(values: FloatArray) -> FloatArray:
    """The numbers that are not missing, or a single 0 if all are, so that they always have a mean and a range."""
    known = values[~np.isnan(values)]
    return known if len(known) else np.zeros(1)


def fit_ranks_by_outcome(predictions: FloatArray) -> list[Ranks]:
    """A transform for each column of `predictions[row, outcome]`."""
    return [Ranks.fit(column) for column in predictions.T]


def rank_by_outcome(transforms: list[Ranks], predictions: FloatArray) -> list[Ranked]:
    """Apply the result of `fit_ranks_by_outcome`."""
    return [ranks.transform(column) for ranks, column in zip(transforms, predictions.T, strict=True)]
