"""Distances that are ratios, and so have no unit: Canberra, Bray-Curtis and Hamming. Each takes column weights."""

import numpy as np

from nearkin.jit.simd import Vector, absolute, where
from nearkin.metrics.base import Metric, Total
from nearkin.metrics.points import ColumnSpan, per_column


class Canberra(Metric):
    """Σ w·|a - b| / (|a| + |b|)."""

    box_bound = ball_bound = True
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return per_column(self.weights, columns) * where(a != b, absolute(a - b) / (absolute(a) + absolute(b)), 0.0)


class BrayCurtis(Metric):
    """Σ w·|a - b| / Σ w·|a + b|.

    A step away from the query adds itself to the numerator, and at most itself to the denominator, so a ratio under 1
    rises. Boxes therefore bound it up to 1, and from there on `dist_to_rdist` rules nothing out.
    """

    box_bound = may_be_infinite = True

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> tuple[Vector, Vector]:
        weights = per_column(self.weights, columns)
        return weights * absolute(a - b), weights * absolute(a + b)

    def sums_to_rdist(self, totals: tuple[Total, Total]) -> Total:
        numerator, denominator = totals
        return where(numerator > 0.0, numerator / denominator, 0.0)

    def dist_to_rdist(self, distance: float) -> float:
        return distance if distance < 1 else np.inf


class Hamming(Metric):
    """The weighted share of columns in which the rows differ. The rdist is the weight of those columns."""

    total_weight: float  # without `weights`, the number of columns

    box_bound = ball_bound = True

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return where(a != b, per_column(self.weights, columns), 0.0)

    def rdist_to_dist(self, rdist: float) -> float:
        return rdist / self.total_weight

    def dist_to_rdist(self, distance: float) -> float:
        return distance * self.total_weight
