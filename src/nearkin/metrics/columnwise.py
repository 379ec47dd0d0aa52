"""Other distances that add up one term for each column."""

from typing import Any

import numpy as np

from nearkin.jit.simd import Vector, absolute, maximum, minimum, where
from nearkin.metrics.base import Metric, Squared
from nearkin.metrics.embedded import Hellinger
from nearkin.metrics.points import per_column
from nearkin.metrics.vector_math import LN2, log2, polynomial

# (1+x)ln(1+x) + (1-x)ln(1-x) = Σ x²ⁿ / (n(2n-1)), highest first
NEAR_EQUAL_ENTROPY = tuple(1 / (n * (2 * n - 1)) for n in range(11, 0, -1))


class Canberra(Metric):
    __slots__ = ()
    box_bound = ball_bound = True
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return per_column(self.weights, columns) * where(a != b, absolute(a - b) / (absolute(a) + absolute(b)), 0.0)


class BrayCurtis(Metric):
    """A step away from the query adds itself to the gaps, and at most itself to the sizes: a ratio under 1 rises."""

    __slots__ = ()
    box_bound = may_be_infinite = True

    def terms(self, a: Vector, b: Vector, columns: Any) -> Any:
        weights = per_column(self.weights, columns)
        return weights * absolute(a - b), weights * absolute(a + b)

    def sums_to_rdist(self, totals: Any) -> Any:
        gaps, sizes = totals
        return where(gaps > 0.0, gaps / sizes, 0.0)

    def dist_to_rdist(self, distance: float) -> float:
        return distance if distance < 1 else np.inf


class Hamming(Metric):
    """`p` is the total weight."""

    __slots__ = ()
    box_bound = ball_bound = True

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return where(a != b, per_column(self.weights, columns), 0.0)

    def rdist_to_dist(self, key: float) -> float:
        return key / self.p

    def dist_to_rdist(self, distance: float) -> float:
        return distance * self.p


class ChiSquared(Metric):
    __slots__ = ()
    box_bound = True
    allows_negative = False
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        return where(a != b, (a - b) * ((a - b) / (a + b)), 0.0)


class JensenShannon(Hellinger):
    """Column by column, the divergence is at least ln 2 times half of Hellinger's key, so it uses the same filter."""

    __slots__ = ()
    relative_cost = 75.0

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        total = maximum(a + b, 5e-324)
        skew = (a - b) / total
        series = total * skew * skew * polynomial(NEAR_EQUAL_ENTROPY, skew * skew) * (0.5 / LN2)
        direct = where(a > 0.0, a * log2(2.0 * a / total), 0.0) + where(b > 0.0, b * log2(2.0 * b / total), 0.0)
        return where(absolute(skew) < 0.17, series, direct)

    def rdist_to_dist(self, key: float) -> float:
        return np.sqrt(key * (LN2 / 2))

    def dist_to_rdist(self, distance: float) -> float:
        return distance * distance * (2 / LN2)


class NanEuclidean(Squared):
    """Rows that share no known column are infinitely far apart."""

    __slots__ = ()
    allows_nan = may_be_infinite = True

    def terms(self, a: Vector, b: Vector, columns: Any) -> Any:
        gaps = a - b
        return where(gaps == gaps, gaps * gaps, 0.0), where(gaps == gaps, 0.0, 1.0)

    def sums_to_rdist(self, totals: Any) -> Any:
        squares, missing = totals
        return where(missing < self.columns, squares * (self.columns / (self.columns - missing)), np.inf)


class Gower(Metric):
    """`table` holds each column's range, or 0 where it is a category. `weights` is always given."""

    __slots__ = ()
    allows_nan = may_be_infinite = True
    relative_cost = 3.75

    def terms(self, a: Vector, b: Vector, columns: Any) -> Any:
        gaps, ranges = absolute(a - b), per_column(self.table, columns)
        unlike = where(gaps > 0.0, where(ranges > 0.0, minimum(gaps / ranges, 1e300), 1.0), 0.0)
        weights = where(gaps == gaps, per_column(self.weights, columns), 0.0)
        return weights * unlike, weights

    def sums_to_rdist(self, totals: Any) -> Any:
        unlike, known = totals
        return where(known > 0.0, unlike / known, np.inf)
