"""What every distance provides, and the one loop that measures a pair of rows."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.metrics.points import WIDTH, Points, per_column, prefetch_ends, read, read_some
from nearkin.runtime.jit import hook, hooked, inline, routine
from nearkin.runtime.lanes import Lanes, add_each, prefetch, summed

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
    seconds_per_column = 6e-11  # rough, for choosing between algorithms

    @hook
    def terms(self, a: Lanes, b: Lanes, columns: Any) -> Any:
        """What these columns add: lanes, or a tuple of lanes for several sums. Where a and b are 0, it must be 0."""
        raise NotImplementedError

    @hook
    def fold(self, sums: Any, terms: Any) -> Any:
        return add_each(sums, terms)

    @hook
    def fold_lanes(self, sums: Any) -> Any:
        """`fold`, from the first lane to the last."""
        return summed(sums)

    @hook
    def key(self, totals: Any) -> Any:
        """From the totals of one pair, or of a pair in each lane."""
        return totals

    @hook
    def finish(self, key: float) -> float:
        return key

    @hook
    def reach(self, distance: float) -> float:
        """The inverse of `finish`."""
        return distance

    @hook
    def measure(self, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
        """The key of a pair. Meanwhile, the `coming` row is fetched from memory."""
        columns = points.values.shape[1]
        prefetch_ends(points, coming)
        sums = self.terms(read_some(points, row, 0), read_some(queries, query, 0), (0, columns))
        at = WIDTH
        while at + WIDTH <= columns:
            prefetch(points.values, coming * columns + at)  # one by one is twice as fast as all at once
            sums = self.fold(sums, self.terms(read(points, row, at), read(queries, query, at), (at, WIDTH)))
            at += WIDTH
        if at < columns:
            rest = self.terms(read_some(points, row, at), read_some(queries, query, at), (at, columns - at))
            sums = self.fold(sums, rest)
        return self.key(self.fold_lanes(sums))

    @hook
    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        """The distance of a pair whose key is known."""
        return self.finish(key)

    def check_usable(self) -> None:
        """Runs before each search, which is when scikit-learn raises such errors."""

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return Points(values)

    def space(self) -> "Metric":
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

    def finish(self, key: float) -> float:
        return np.sqrt(key)

    def reach(self, distance: float) -> float:
        return distance * distance

    def distance(self, key: float, points: Points, row: int, queries: Points, query: int) -> float:
        if key < TINY and 0 < widest_gap(self, points, row, queries, query) < 1e-135:
            return UNDERFLOW
        return self.finish(key)


@inline
def key_limit(metric: Metric, bound: float) -> float:
    """A key that no pair within distance `bound` exceeds, however its sum was ordered."""
    return metric.reach(bound * MARGIN) * MARGIN + TINY


@routine
def widest_gap(metric: Metric, points: Points, row: int, queries: Points, query: int) -> float:
    widest = 0.0
    for column in range(points.values.shape[1]):
        gap = abs(points.values[row, column] - queries.values[query, column])
        if gap > widest and per_column(metric.weights, column) > 0:
            widest = gap
    return widest
