"""The inner product, as a distance that can be negative."""

from nearkin.jit.simd import Vector
from nearkin.metrics.base import Metric, Total
from nearkin.metrics.points import ColumnSpan


class InnerProduct(Metric):
    """-Σ a·b, so that the largest product is the nearest. A row need not be its own nearest."""

    relative_cost = 1.0
    max_value = 1e140

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> Vector:
        return a * b

    def sums_to_rdist(self, totals: Total) -> Total:
        return 0.0 - totals

    def is_signed(self) -> bool:
        return True
