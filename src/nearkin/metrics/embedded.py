"""Distances that are Euclidean in other coordinates, and so use the Euclidean filter and trees.

Each key is the squared Euclidean distance in those coordinates, but computed in a form that does not cancel.
"""

from typing import Any

import numpy as np

from nearkin.jit.simd import Vector, broadcast, load_partial, reduce_add_ordered, sqrt, where
from nearkin.metrics.base import Metric, Squared
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import WIDTH, Points, load_row_partial, normalised, prefetch_ends
from nearkin.runtime.errors import InputError

EPSILON = 2.0**-52


class Embedded(Metric):
    __slots__ = ()

    def bounding_metric(self) -> Metric:
        return Euclidean(self.columns)


class Cosine(Embedded):
    """`p` is the rounding floor: parallel rows come out below it, and are at distance 0."""

    __slots__ = ()
    sparse = True

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalised(values, centre=False, squares=True, n_jobs=n_jobs)

    def terms(self, a: Vector, b: Vector, columns: Any) -> Any:
        return (a - b) * (a - b), a * b

    def sums_to_rdist(self, totals: Any) -> Any:
        squared_gap, cosine = totals
        # The gap keeps the digits of small angles; the product is exact for right angles and rows of zeros.
        return where(cosine > 0.5, squared_gap, where(cosine > -1.0, 2.0 - 2.0 * cosine, 4.0))

    def rdist_to_dist(self, key: float) -> float:
        return key / 2 if key > 2 * self.p else 0.0

    def dist_to_rdist(self, distance: float) -> float:
        return 2 * max(distance, self.p)


class Correlation(Cosine):
    __slots__ = ()
    sparse = False

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalised(values, centre=True, squares=True, n_jobs=n_jobs)


class Hellinger(Embedded):
    __slots__ = ()
    allows_negative = False
    relative_cost = 25.0

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        return normalised(values, centre=False, squares=False, n_jobs=n_jobs)

    def embed(self, points: Points) -> tuple[Points, float]:
        return Points(np.sqrt(points.normalized())), 2 * EPSILON

    def terms(self, a: Vector, b: Vector, columns: Any) -> Vector:
        gap_of_roots = where(a != b, (a - b) / (sqrt(a) + sqrt(b)), 0.0)
        return gap_of_roots * gap_of_roots

    def rdist_to_dist(self, key: float) -> float:
        return np.sqrt(key / 2)

    def dist_to_rdist(self, distance: float) -> float:
        return 2 * distance * distance


class Mahalanobis(Squared):
    """`table` holds F, where FᵀF is the inverse covariance, then one more row: a point near the data."""

    __slots__ = ()
    by_column = False

    bounding_metric = Embedded.bounding_metric

    @property
    def relative_cost(self) -> float:  # type: ignore[override]
        return Metric.relative_cost * (self.columns + 16)

    def embed(self, points: Points) -> tuple[Points, float]:
        factor, centred = self.table[:-1], points.values - self.table[-1]
        longest = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
        # The rounding of these products, and of those in `measure`.
        return Points(centred @ factor.T), 2 * (self.columns + 2) * EPSILON * longest * np.linalg.norm(factor)

    def rdist(self, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
        prefetch_ends(points, coming)
        key = 0.0
        for axis in range(self.columns):
            along = broadcast(0.0, WIDTH)
            for at in range(0, self.columns, WIDTH):
                factors = load_partial(self.table, axis * self.columns + at, self.columns - at, WIDTH)
                along += factors * (load_row_partial(points, row, at) - load_row_partial(queries, query, at))
            key += reduce_add_ordered(along) ** 2
        return key


class Haversine(Squared):
    """Latitude and longitude in radians. The key is the squared chord."""

    __slots__ = ()
    by_column = False
    relative_cost = 500.0
    largest_value = 1e6  # beyond this, an angle has lost the digits that place it on the sphere

    def check_usable(self) -> None:
        if self.columns != 2:
            raise InputError("Haversine distance only valid in 2 dimensions: latitude and longitude, in radians.")

    def bounding_metric(self) -> Metric:
        return Euclidean(3)

    def embed(self, points: Points) -> tuple[Points, float]:
        latitude, longitude = points.values.astype(np.float64).T
        ring = np.cos(latitude)
        on_sphere = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        # Past the poles the two terms of `measure` have opposite signs, and cancel.
        return Points(on_sphere), 16 * EPSILON * (1 + np.abs(longitude).max()) if ring.min() >= 0 else 1e-6

    def rdist(self, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
        latitude, other = np.float64(points.values[row, 0]), queries.values[query, 0]
        north = np.sin((latitude - other) / 2)
        east = np.sin((points.values[row, 1] - queries.values[query, 1]) / 2)
        return 4 * max(north * north + np.cos(latitude) * np.cos(other) * east * east, 0.0)

    def rdist_to_dist(self, key: float) -> float:
        return 2 * np.arcsin(min(np.sqrt(key) / 2, 1.0))

    def dist_to_rdist(self, distance: float) -> float:
        return (2 * np.sin(distance / 2)) ** 2 if distance < np.pi else np.inf
