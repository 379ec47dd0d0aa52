"""Distances between histograms or probability distributions, whose values are never negative."""

import numpy as np

from nearkin.jit.simd import Vector, absolute, maximum, sqrt, where
from nearkin.metrics.base import EPSILON, Metric
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.normalization import normalize_rows
from nearkin.metrics.points import ColumnSpan, Points
from nearkin.metrics.vector_math import LN2, log2, polynomial

SMALLEST_FLOAT = 5e-324
# (1+x)ln(1+x) + (1-x)ln(1-x) = Σ x²ⁿ / (n(2n-1)). These are its coefficients, highest first.
ENTROPY_SERIES = tuple(1 / (n * (2 * n - 1)) for n in range(11, 0, -1))
MAX_SERIES_SKEW = 0.17  # for |x| up to this, they are enough for float64


class ChiSquared(Metric):
    """Σ (a - b)² / (a + b)."""

    box_bound = True
    allows_negative = False
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return where(a != b, (a - b) * ((a - b) / (a + b)), 0.0)


class Hellinger(Metric):
    """√(½ Σ (√a - √b)²), between rows scaled to sum 1. The rdist is the squared Euclidean distance of their roots."""

    allows_negative = False
    relative_cost = 25.0

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalize_rows(values, center=False, squares=False, n_jobs=n_jobs)

    def bounding_metric(self) -> Metric:
        return Euclidean(self.n_columns)

    def embed(self, points: Points) -> tuple[Points, float]:
        return Points(np.sqrt(points.normalized())), 2 * EPSILON

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        root_difference = where(a != b, (a - b) / (sqrt(a) + sqrt(b)), 0.0)  # √a - √b, in a form that does not cancel
        return root_difference * root_difference

    def rdist_to_dist(self, rdist: float) -> float:
        return np.sqrt(rdist / 2)

    def dist_to_rdist(self, distance: float) -> float:
        return 2 * distance * distance


class JensenShannon(Hellinger):
    """The root of the Jensen-Shannon divergence of rows scaled to sum 1. The rdist is twice the divergence in bits.

    Column by column, the divergence is at least ln 2 times half of Hellinger's rdist, so the same embedding bounds it.
    """

    relative_cost = 75.0

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        total = maximum(a + b, SMALLEST_FLOAT)
        skew = (a - b) / total
        # Where a and b are close, the two logarithms cancel, and the series does not.
        series = total * skew * skew * polynomial(ENTROPY_SERIES, skew * skew) * (0.5 / LN2)
        direct = where(a > 0.0, a * log2(2.0 * a / total), 0.0) + where(b > 0.0, b * log2(2.0 * b / total), 0.0)
        return where(absolute(skew) < MAX_SERIES_SKEW, series, direct)

    def rdist_to_dist(self, rdist: float) -> float:
        return np.sqrt(rdist * (LN2 / 2))

    def dist_to_rdist(self, distance: float) -> float:
        return distance * distance * (2 / LN2)
