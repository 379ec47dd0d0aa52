"""What every distance provides, and the one loop that measures a pair of rows."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, subroutine
from nearkin.jit.simd import Vector, add_vectors, prefetch, reduce_add_ordered
from nearkin.metrics.points import WIDTH, Points, load_row, load_row_partial, per_column, prefetch_ends

TINY, HUGE = 1e-280, 1e280  # a sum outside these may have underflowed or overflowed
MARGIN = 1 + 1e-9  # covers the rounding of a float64 sum of a million terms, in any order
UNDERFLOW = -1.0  # in place of a distance too small to compute; it sorts first, so the search sees it and refuses


class Parameters(NamedTuple):
    columns: int
    weights: Any = None  # one for each column
    p: float = 2.0
    table: Any = None  # any other array that the distance needs


@hooked
class Metric(Parameters):
    """A distance: `terms` for each column, folded into sums, then into a `key` that `finish` turns into the distance.

    Keys rise with the distance and are cheaper, so searches compare keys. Hooks are compiled into the kernels.
    The other methods and the attributes below are for Python.
    """

    __slots__ = ()

    by_column = True  # `measure` is as below, so many rows can be measured at once
    box_bound = False  # if a point of a box is within the `reach` of a distance, so is the query clipped to the box
    ball_bound = False  # the triangle inequality holds
    norm: float | None = None  # the key is the weighted Lp sum (or maximum) for this p, which a filter can bound
    sparse = False  # columns in which both rows are 0 can be skipped
    allows_nan = False
    allows_negative = True
    may_be_infinite = False
    largest_value = 1e300
    refuses_extremes = False  # a distance may come out as UNDERFLOW or overflow, even from values within that
    relative_cost = 1.5  # the time for one column, where the Euclidean distance takes 1

    @hook
    def terms(self, a: Vector, b: Vector, columns: Any) -> Any:
        """What these columns add: lanes, or a tuple of lanes for several sums. Where a and b are 0, it must be 0."""
        raise NotImplementedError

    @hook
    def fold(self, sums: Any, terms: Any) -> Any:
        return add_vectors(sums, terms)

    @hook
    def fold_lanes(self, sums: Any) -> Any:
        """`fold`, from the first lane to the last."""
        return reduce_add_ordered(sums)

    @hook
    def sums_to_rdist(self, totals: Any) -> Any:
        """From the totals of one pair, or of a pair in each lane."""
        return totals

    @hook
    def rdist_to_dist(self, key: float) -> float:
        return key

    @hook
    def dist_to_rdist(self, distance: float) -> float:
        """The inverse of `finish`."""
        return distance

    @hook
    def rdist(self, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
        """The key of a pair. Meanwhile, the `coming` row is fetched from memory."""
        columns = points.values.shape[1]
        prefetch_ends(points, coming)
        sums = self.terms(load_row_partial(points, row, 0), load_row_partial(queries, query, 0), (0, columns))
        at = WIDTH
        while at + WIDTH <= columns:
            prefetch(points.values, coming * columns + at)  # one by one is twice as fast as all at once
            sums = self.fold(sums, self.terms(load_row(points, row, at), load_row(queries, query, at), (at, WIDTH)))
            at += WIDTH
        if at < columns:
            rest = self.terms(
                load_row_partial(points, row, at), load_row_partial(queries, query, at), (at, columns - at)
            )
            sums = self.fold(sums, rest)
        return self.sums_to_rdist(self.fold_lanes(sums))

    @hook
    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        """The distance of a pair whose key is known."""
        return self.rdist_to_dist(key)

    def check_usable(self) -> None:
        """Runs before each search, which is when scikit-learn raises such errors."""

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return Points(values)

    def bounding_metric(self) -> "Metric":
        """The distance that trees and filters use. Its key, between `embed`ded rows, never exceeds this one's."""
        return self

    def embed(self, points: Points) -> tuple[Points, float]:
        """Rows in the coordinates of `space`, and the most that rounding can have moved any of them."""
        return points, 0.0


class Squared(Metric):
    """A distance whose key is a sum of squares that it cannot rescale, and so refuses at the ends of float64."""

    __slots__ = ()
    largest_value = 1e140
    refuses_extremes = True

    def rdist_to_dist(self, key: float) -> float:
        return np.sqrt(key)

    def dist_to_rdist(self, distance: float) -> float:
        return distance * distance

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        if key < TINY and 0 < max_difference(self, points, row, queries, query) < 1e-135:
            return UNDERFLOW
        return self.rdist_to_dist(key)


@inline
def rdist_limit(metric: Metric, bound: float) -> float:
    """A key that no pair within distance `bound` exceeds, however its sum was ordered."""
    return metric.dist_to_rdist(bound * MARGIN) * MARGIN + TINY


@subroutine
def max_difference(metric: Metric, points: Points, row: int, queries: Points, query: int) -> float:
    widest = 0.0
    for column in range(points.values.shape[1]):
        gap = abs(points.values[row, column] - queries.values[query, column])
        if gap > widest and per_column(metric.weights, column) > 0:
            widest = gap
    return widest
