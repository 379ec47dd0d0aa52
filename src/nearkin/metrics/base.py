"""`Metric`, the class that every distance subclasses, with the one loop that measures a pair of rows.

As in scikit-learn, an *rdist* (reduced distance) is a number that rises with the distance but is cheaper to compute,
such as the square of a Euclidean distance. Searches compare rdists, and convert only those of the rows that they keep.
"""

from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, subroutine
from nearkin.jit.records import Record
from nearkin.jit.simd import Vector, add_vectors, prefetch, reduce_add_ordered
from nearkin.metrics.points import WIDTH, ColumnSpan, Points, load_row, load_row_partial, per_column, prefetch_ends
from nearkin.runtime.types import FloatArray

TINY = 1e-280  # a sum below this may have underflowed
HUGE = 1e280  # a sum above this may have overflowed
MIN_SQUARABLE = 1e-135  # the square of a smaller difference is close to TINY, or below it
EPSILON = 2.0**-52  # the spacing of float64 at 1
MARGIN = 1 + 1e-9  # covers the rounding of a float64 sum of a million terms, in any order
UNDERFLOW = -1.0  # in place of a distance too small to compute; it sorts first, so the search sees it and refuses

# What `sums_to_rdist` works on: the total for one pair, or for a pair in each lane.
Total = TypeVar("Total", float, Vector)


@hooked
@dataclass_transform(kw_only_default=True)
class Metric(Record):
    """A distance between rows, and its parameters.

    A pair of rows is measured in these steps. Each is a hook: a method that is compiled into the kernels, and that a
    subclass may override. Many distances need only the first.

        terms           what each column adds to a sum, or to several sums
        fold            adds those terms up, in WIDTH lanes side by side
        fold_lanes      adds the lanes up, to one total for each sum
        sums_to_rdist   combines the totals, as in a ratio
        rdist_to_dist   takes a last step, such as a root, on a float
        dist_to_rdist   undoes that step. It may give more, such as infinity, but never less

    Only a subclass knows how many sums it keeps, so it narrows the types that are left open here.

    A subclass declares a parameter as an annotated attribute, such as `p: float`, and is given it by keyword. Hooks can
    read these fields. The class attributes, and the methods that are not hooks, are for Python alone. Where a class
    attribute depends on a field, override it with a `@derived` method.
    """

    n_columns: int  # how many each row has
    weights: FloatArray | None = None  # one for each column

    # What an engine may rely on. A false claim loses neighbours, so tests/metric_claims.py checks each.
    by_column = True  # `rdist` is not overridden, so `terms` can measure many rows at once
    box_bound = False  # moving a row away from the query along one column never brings it nearer
    ball_bound = False  # the triangle inequality holds
    norm: ClassVar[float | None] = None  # the rdist is the weighted Lp sum (or maximum) for this p, so it quantizes
    sparse = False  # columns in which both rows are 0 can be skipped
    relative_cost = 1.5  # the time for one column, where the Euclidean distance takes 1

    # What the input checks let through.
    allows_nan = False
    allows_negative = True
    max_value = 1e300
    may_be_infinite = False  # an infinite distance is an answer, not an overflow
    refuses_extremes = False  # a distance may be UNDERFLOW or overflow, even from values within `max_value`

    @hook
    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Any:
        """What the values `a` of a row and `b` of a query add: a vector, or a tuple of vectors for several sums.

        Vectors are padded with zeros, so a lane in which both are 0 must add 0. Pass `columns` to `per_column` for the
        weights, or other numbers, that go with the lanes.
        """
        raise NotImplementedError

    @hook
    def fold(self, sums: Any, terms: Any) -> Any:
        """Add `terms` to the running `sums`, lane by lane. Both have the form that the `terms` hook returns."""
        return add_vectors(sums, terms)

    @hook
    def fold_lanes(self, sums: Any) -> Any:
        """Do as `fold` does across the lanes, from first to last, to give a float for each vector."""
        return reduce_add_ordered(sums)

    @hook
    def sums_to_rdist(self, totals: Any) -> Any:
        """The rdist for the total of each sum. Totals are floats for one pair, or vectors with a pair in each lane."""
        return totals

    @hook
    def rdist_to_dist(self, rdist: float) -> float:
        return rdist

    @hook
    def dist_to_rdist(self, distance: float) -> float:
        return distance

    @hook
    def rdist(self, points: Points, row: int, queries: Points, query: int, next_row: int) -> float:
        """The rdist between `points[row]` and `queries[query]`. Meanwhile, `points[next_row]` is fetched from memory.

        The caller ensures that both sets of rows come from `prepare` and are equally wide.
        """
        n_columns = points.values.shape[1]
        prefetch_ends(points, next_row)
        sums = self.terms(load_row_partial(points, row, 0), load_row_partial(queries, query, 0), (0, n_columns))
        at = WIDTH
        while at + WIDTH <= n_columns:
            prefetch(points.values, next_row * n_columns + at)  # one by one is twice as fast as all at once
            a = load_row(points, row, at)
            b = load_row(queries, query, at)
            sums = self.fold(sums, self.terms(a, b, (at, WIDTH)))
            at += WIDTH
        if at < n_columns:
            a = load_row_partial(points, row, at)
            b = load_row_partial(queries, query, at)
            sums = self.fold(sums, self.terms(a, b, (at, n_columns - at)))
        return self.sums_to_rdist(self.fold_lanes(sums))

    @hook
    def distance(self, rdist: float, points: Points, row: int, queries: Points, query: int) -> float:
        """The distance to report for a pair with this rdist. Overrides reread the rows if that has lost digits."""
        return self.rdist_to_dist(rdist)

    @hook
    def is_signed(self) -> bool:
        """Whether a distance can be negative. If not, a negative one is UNDERFLOW."""
        return False

    def check_usable(self) -> None:
        """Raise `InputError` if the rows do not suit. Runs before each search, which is when scikit-learn raises."""

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        """Checked rows, as the hooks are to read them."""
        return Points(values)

    def bounding_metric(self) -> "Metric":
        """The distance by which engines rule rows out. Its rdist, between `embed`ded rows, never exceeds this one's."""
        return self

    def embed(self, points: Points) -> tuple[Points, float]:
        """Rows in the coordinates of `bounding_metric`, and the most that rounding can have moved any of them."""
        return points, 0.0


class SumOfSquares(Metric):
    """A distance whose rdist is a sum of squares that it cannot rescale, and so refuses at the ends of float64."""

    max_value = 1e140
    refuses_extremes = True

    def rdist_to_dist(self, rdist: float) -> float:
        return np.sqrt(rdist)

    def dist_to_rdist(self, distance: float) -> float:
        return distance * distance

    def distance(self, rdist: float, points: Points, row: int, queries: Points, query: int) -> float:
        if rdist < TINY and 0 < max_difference(self, points, row, queries, query) < MIN_SQUARABLE:
            return UNDERFLOW
        return self.rdist_to_dist(rdist)


@inline
def rdist_limit(metric: Metric, bound: float) -> float:
    """An rdist that no pair within distance `bound` exceeds, however its sum was ordered."""
    if metric.is_signed():
        return bound + abs(bound) * (MARGIN - 1) + TINY
    return metric.dist_to_rdist(bound * MARGIN) * MARGIN + TINY


@subroutine
def max_difference(metric: Metric, points: Points, row: int, queries: Points, query: int) -> float:
    """The largest absolute difference between the stored values of a pair, over the columns whose weight is not 0."""
    largest = 0.0
    for column in range(points.values.shape[1]):
        difference = abs(points.values[row, column] - queries.values[query, column])
        if difference > largest and per_column(metric.weights, column) > 0:
            largest = difference
    return largest
