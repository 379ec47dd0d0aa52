"""The Minkowski family, with optional column weights."""

from typing import Any

import numpy as np

from nearkin.jit.decorators import inline, subroutine
from nearkin.jit.simd import Vector, absolute, broadcast, first_lane, maximum, reduce_max
from nearkin.metrics.base import HUGE, TINY, UNDERFLOW, Metric, Squared, max_difference
from nearkin.metrics.points import Points, per_column
from nearkin.metrics.vector_math import power

LEAST_PRECISE = 1e-305  # below this, a product has lost digits


@inline
def _unless_lost(distance: float, widest: float) -> float:
    """Without weights, a distance is at least the widest gap, which is exact however small."""
    return UNDERFLOW if distance < min(widest, LEAST_PRECISE) else distance


class Manhattan(Metric):
    __slots__ = ()
    box_bound = ball_bound = sparse = True
    norm = 1.0
    relative_cost = 1.0

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return per_column(self.weights, columns) * absolute(a - b)

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        return key if key > LEAST_PRECISE else _unless_lost(key, max_difference(self, points, row, queries, query))


class Chebyshev(Manhattan):
    __slots__ = ()
    sparse = False
    norm = np.inf

    def fold(self, sums: Vector, terms: Vector) -> Vector:
        return maximum(sums, terms)

    def fold_lanes(self, sums: Vector) -> float:
        return reduce_max(sums)


class Minkowski(Metric):
    """For p > 1, `table` holds the p-th roots of the weights, and `weights` only their signs.

    A power could leave float64's range before its weight brought it back.
    """

    __slots__ = ()
    box_bound = sparse = True
    relative_cost = 25.0

    @property
    def ball_bound(self) -> bool:  # type: ignore[override]
        return self.p >= 1

    @property
    def refuses_extremes(self) -> bool:  # type: ignore[override]
        return self.p < 1

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return per_column(self.weights, columns) * power(per_column(self.table, columns) * absolute(a - b), self.p)

    def rdist_to_dist(self, key: float) -> float:
        return key ** (1 / self.p)

    def dist_to_rdist(self, distance: float) -> float:
        return distance**self.p

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        return self.rdist_to_dist(key) if TINY < key < HUGE else _rescaled(self, points, row, queries, query)


@subroutine
def _rescaled(metric: Metric, points: Points, row: int, queries: Points, query: int) -> float:
    """The distance in units of the widest gap, where the powers cannot leave float64's range."""
    unit, key = max_difference(metric, points, row, queries, query), 0.0
    if unit == 0:
        return 0.0
    for column in range(points.values.shape[1]):
        gap = min(abs(points.values[row, column] - queries.values[query, column]) / unit, 1.0)
        key += first_lane(metric.terms(broadcast(gap, 1), broadcast(0.0, 1), column))
    return _unless_lost(unit * metric.rdist_to_dist(key), unit)


class Euclidean(Minkowski):
    __slots__ = ()
    norm = 2.0
    relative_cost = Manhattan.relative_cost
    rdist_to_dist, dist_to_rdist = Squared.rdist_to_dist, Squared.dist_to_rdist

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return per_column(self.weights, columns) * (a - b) * (a - b)


class SquaredEuclidean(Squared):
    __slots__ = ()
    sparse = True
    terms, rdist_to_dist, dist_to_rdist = Euclidean.terms, Metric.rdist_to_dist, Metric.dist_to_rdist

    def bounding_metric(self) -> Metric:
        return Euclidean(self.columns, self.weights)
