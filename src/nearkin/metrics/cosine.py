"""The cosine and correlation distances. Rows are scaled to length 1, so that Euclidean engines can search them."""

import numpy as np

from nearkin.jit.simd import Vector, where
from nearkin.metrics.base import Metric, Total
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.normalization import normalize_rows
from nearkin.metrics.points import ColumnSpan, Points


class Cosine(Metric):
    """1 - cos θ. The rdist is twice that: the squared Euclidean distance between the scaled rows."""

    zero_below: float = 1e-29  # rounding leaves parallel rows up to this far apart, so such distances count as 0

    sparse = True

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalize_rows(values, center=False, squares=True, n_jobs=n_jobs)

    def bounding_metric(self) -> Metric:
        return Euclidean(self.n_columns)

    def terms(self, a: Vector, b: Vector, columns: ColumnSpan) -> tuple[Vector, Vector]:
        return (a - b) * (a - b), a * b

    def sums_to_rdist(self, totals: tuple[Total, Total]) -> Total:
        squared_distance, cosine = totals
        # The differences keep the digits of small angles; the products are exact for right angles and rows of zeros.
        return where(cosine > 0.5, squared_distance, where(cosine > -1.0, 2.0 - 2.0 * cosine, 4.0))

    def rdist_to_dist(self, rdist: float) -> float:
        return rdist / 2 if rdist > 2 * self.zero_below else 0.0

    def dist_to_rdist(self, distance: float) -> float:
        return 2 * max(distance, self.zero_below)


class Correlation(Cosine):
    """1 - Pearson's r, which is the cosine distance once each row's mean is subtracted."""

    zero_below: float = 1e-26

    sparse = False

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalize_rows(values, center=True, squares=True, n_jobs=n_jobs)
