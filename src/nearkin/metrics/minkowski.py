"""The Minkowski family, with optional column weights."""

from typing import Any

import numpy as np

from nearkin.metrics.base import HUGE, TINY, UNDERFLOW, Metric, Squared, widest_gap
from nearkin.metrics.elementary import power
from nearkin.metrics.points import Points, per_column
from nearkin.runtime.jit import inline, routine
from nearkin.runtime.lanes import Lanes, absolute, first, largest, maximum, spread

LEAST_PRECISE = 1e-305  # below this, a product has lost digits


@inline
def _unless_lost(distance: float, widest: float) -> float:
    """Without weights, a distance is at least the widest gap, which is exact however small."""
    return UNDERFLOW if distance < min(widest, LEAST_PRECISE) else distance


class Manhattan(Metric):
    __slots__ = ()
    box_bound = ball_bound = sparse = True
    norm = 1.0
    seconds_per_column = 4e-11

    def terms(self, a: Lanes, b: Lanes, columns: Any) -> Lanes:
        return per_column(self.weights, columns) * absolute(a - b)

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        return key if key > LEAST_PRECISE else _unless_lost(key, widest_gap(self, points, row, queries, query))


class Chebyshev(Manhattan):
    __slots__ = ()
    sparse = False
    norm = np.inf

    def fold(self, sums: Lanes, terms: Lanes) -> Lanes:
        return maximum(sums, terms)

    def fold_lanes(self, sums: Lanes) -> float:
        return largest(sums)


class Minkowski(Metric):
    """For p > 1, `table` holds the p-th roots of the weights, and `weights` only their signs.

    A power could leave float64's range before its weight brought it back.
    """

    __slots__ = ()
    box_bound = sparse = True
    seconds_per_column = 1e-9

    @property
    def ball_bound(self) -> bool:  # type: ignore[override]
        return self.p >= 1

    @property
    def refuses_extremes(self) -> bool:  # type: ignore[override]
        return self.p < 1

    def terms(self, a: Lanes, b: Lanes, columns: Any) -> Lanes:
        return per_column(self.weights, columns) * power(per_column(self.table, columns) * absolute(a - b), self.p)

    def finish(self, key: float) -> float:
        return key ** (1 / self.p)

    def reach(self, distance: float) -> float:
        return distance**self.p

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        return self.finish(key) if TINY < key < HUGE else _rescaled(self, points, row, queries, query)


@routine
def _rescaled(metric: Metric, points: Points, row: int, queries: Points, query: int) -> float:
    """The distance in units of the widest gap, where the powers cannot leave float64's range."""
    unit, key = widest_gap(metric, points, row, queries, query), 0.0
    if unit == 0:
        return 0.0
    for column in range(points.values.shape[1]):
        gap = min(abs(points.values[row, column] - queries.values[query, column]) / unit, 1.0)
        key += first(metric.terms(spread(gap, 1), spread(0.0, 1), column))
    return _unless_lost(unit * metric.finish(key), unit)


class Euclidean(Minkowski):
    __slots__ = ()
    norm = 2.0
    seconds_per_column = Manhattan.seconds_per_column
    finish, reach = Squared.finish, Squared.reach

    def terms(self, a: Lanes, b: Lanes, columns: Any) -> Lanes:
        return per_column(self.weights, columns) * (a - b) * (a - b)


class SquaredEuclidean(Squared):
    __slots__ = ()
    sparse = True
    terms, finish, reach = Euclidean.terms, Metric.finish, Metric.reach

    def space(self) -> Metric:
        return Euclidean(self.columns, self.weights)
