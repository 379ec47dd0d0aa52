"""Distances that skip the columns in which either row is NaN. Rows that share no known column are infinitely far."""

import numpy as np

from nearkin.jit.simd import Vector, absolute, minimum, where
from nearkin.metrics.base import Metric, SumOfSquares, Total
from nearkin.metrics.points import ColumnSpan, per_column
from nearkin.runtime.types import FloatArray

MAX_GOWER_TERM = 1e300  # finite, so that a weight of 0 makes it 0


class NanEuclidean(SumOfSquares):
    """The Euclidean distance over the known columns, scaled up as if the missing ones differed as much."""

    allows_nan = may_be_infinite = True

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> tuple[Vector, Vector]:
        difference = a - b
        known = difference == difference  # false for NaN
        return where(known, difference * difference, 0.0), where(known, 0.0, 1.0)

    def sums_to_rdist(self, totals: tuple[Total, Total]) -> Total:
        squares, n_missing = totals
        return where(n_missing < self.n_columns, squares * (self.n_columns / (self.n_columns - n_missing)), np.inf)


class Gower(Metric):
    """The weighted mean, over the known columns, of |a - b| / range for a number and of a ≠ b for a category.

    `weights` must be given, even if all are equal: they are what keeps the lanes of padding out of the mean.
    """

    ranges: FloatArray  # one for each column; 0 marks a category

    allows_nan = may_be_infinite = True
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> tuple[Vector, Vector]:
        difference = absolute(a - b)
        ranges = per_column(self.ranges, columns)
        if_unequal = where(ranges > 0.0, minimum(difference / ranges, MAX_GOWER_TERM), 1.0)
        dissimilarity = where(difference > 0.0, if_unequal, 0.0)
        known = difference == difference  # false for NaN
        weights = where(known, per_column(self.weights, columns), 0.0)
        return weights * dissimilarity, weights

    def sums_to_rdist(self, totals: tuple[Total, Total]) -> Total:
        dissimilarity, known_weight = totals
        return where(known_weight > 0.0, dissimilarity / known_weight, np.inf)
