"""The Minkowski family: Manhattan, Euclidean, Chebyshev and any other power, with optional column weights w."""

import numpy as np

from nearkin.jit.decorators import inline, subroutine
from nearkin.jit.records import derived
from nearkin.jit.simd import Vector, absolute, broadcast, first_lane, maximum, reduce_max
from nearkin.metrics.base import HUGE, TINY, UNDERFLOW, Metric, SumOfSquares, max_difference
from nearkin.metrics.points import ColumnSpan, Points, per_column
from nearkin.metrics.vector_math import power
from nearkin.runtime.types import FloatArray

MIN_PRECISE = 1e-305  # below this, a product has lost digits


@inline
def _check_underflow(distance: float, largest_difference: float) -> float:
    """The distance, or UNDERFLOW if weights have pushed it so low that it has lost digits.

    Without weights, a distance is at least the largest difference in any column, which is exact however small.
    """
    return UNDERFLOW if distance < min(largest_difference, MIN_PRECISE) else distance


class Manhattan(Metric):
    """Σ w·|a - b|."""

    box_bound = ball_bound = sparse = True
    norm = 1.0
    relative_cost = 1.0

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return per_column(self.weights, columns) * absolute(a - b)

    def distance(self, rdist: float, points: Points, row: int, queries: Points, query: int) -> float:
        if rdist > MIN_PRECISE:
            return rdist
        return _check_underflow(rdist, max_difference(self, points, row, queries, query))


class Chebyshev(Manhattan):
    """The largest |a - b|. Each weight is 0 or 1."""

    sparse = False
    norm = np.inf

    def fold(self, sums: Vector, terms: Vector) -> Vector:
        return maximum(sums, terms)

    def fold_lanes(self, sums: Vector) -> float:
        return reduce_max(sums)


class SumOfPowers(Metric):
    """A root of a sum of powers. Where that sum nears the ends of float64, the pair is measured again, rescaled."""

    box_bound = sparse = True

    def distance(self, rdist: float, points: Points, row: int, queries: Points, query: int) -> float:
        if TINY < rdist < HUGE:
            return self.rdist_to_dist(rdist)
        return _rescaled_distance(self, points, row, queries, query)


@subroutine
def _rescaled_distance(metric: SumOfPowers, points: Points, row: int, queries: Points, query: int) -> float:
    """Measure a pair in units of its largest difference, in which powers cannot leave float64's range."""
    unit = max_difference(metric, points, row, queries, query)
    if unit == 0:
        return 0.0
    rdist = 0.0
    for column in range(points.values.shape[1]):
        # Only a column of weight 0 can exceed 1, and its power must not overflow.
        difference = min(abs(points.values[row, column] - queries.values[query, column]) / unit, 1.0)
        rdist += first_lane(metric.terms(broadcast(difference, 1), broadcast(0.0, 1), column))
    return _check_underflow(unit * metric.rdist_to_dist(rdist), unit)


class Minkowski(SumOfPowers):
    """(Σ w·|a - b|ᵖ)^(1/p), for any finite p above 0.

    For p > 1, a power could leave float64's range before its weight brought it back. So the weights go inside the
    power, as `weight_roots`, and `weights` holds only their signs.
    """

    p: float
    weight_roots: FloatArray | None = None  # w^(1/p)

    relative_cost = 25.0

    @derived
    def ball_bound(self) -> bool:
        return self.p >= 1

    @derived
    def refuses_extremes(self) -> bool:
        return self.p < 1

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        difference = per_column(self.weight_roots, columns) * absolute(a - b)
        return per_column(self.weights, columns) * power(difference, self.p)

    def rdist_to_dist(self, rdist: float) -> float:
        return rdist ** (1 / self.p)

    def dist_to_rdist(self, distance: float) -> float:
        return distance**self.p


class Euclidean(SumOfPowers):
    """√(Σ w·(a - b)²)."""

    ball_bound = True
    norm = 2.0
    relative_cost = 1.0

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return per_column(self.weights, columns) * (a - b) * (a - b)

    rdist_to_dist = SumOfSquares.rdist_to_dist
    dist_to_rdist = SumOfSquares.dist_to_rdist


class SquaredEuclidean(SumOfSquares):
    """Σ w·(a - b)², which is its own rdist."""

    sparse = True

    terms = Euclidean.terms
    rdist_to_dist = Metric.rdist_to_dist
    dist_to_rdist = Metric.dist_to_rdist

    def bounding_metric(self) -> Metric:
        return Euclidean(self.n_columns, self.weights)
