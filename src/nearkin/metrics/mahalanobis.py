"""The Mahalanobis distance, which is Euclidean once the rows are whitened."""

import numpy as np

from nearkin.jit.records import derived
from nearkin.jit.simd import broadcast, load_partial, reduce_add_ordered
from nearkin.metrics.base import EPSILON, Metric, SumOfSquares
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import WIDTH, Points, load_row_partial, prefetch_ends
from nearkin.runtime.types import FloatArray


class Mahalanobis(SumOfSquares):
    """|F(a - b)|. The difference is taken first, because F·a - F·b would cancel."""

    factor: FloatArray  # F, square and C-contiguous, where FᵀF is the inverse covariance
    origin: FloatArray  # one row near the data; `embed` subtracts it, to keep its rounding small

    by_column = False

    @derived
    def relative_cost(self) -> float:
        return Metric.relative_cost * (self.n_columns + 16)

    def bounding_metric(self) -> Metric:
        return Euclidean(self.n_columns)

    def embed(self, points: Points) -> tuple[Points, float]:
        centered = points.values - self.origin
        max_length = np.sqrt(np.einsum("ij,ij->i", centered, centered).max())
        # The rounding of these products, and of those in `rdist`.
        error = 2 * (self.n_columns + 2) * EPSILON * max_length * np.linalg.norm(self.factor)
        return Points(centered @ self.factor.T), error

    def rdist(self, points: Points, row: int, queries: Points, query: int, next_row: int) -> float:
        prefetch_ends(points, next_row)
        total = 0.0
        for axis in range(self.n_columns):
            products = broadcast(0.0, WIDTH)
            for at in range(0, self.n_columns, WIDTH):
                factors = load_partial(self.factor, axis * self.n_columns + at, self.n_columns - at, WIDTH)
                products += factors * (load_row_partial(points, row, at) - load_row_partial(queries, query, at))
            projected = reduce_add_ordered(products)
            total += projected * projected
        return total
