"""The great-circle distance, which rises with the Euclidean distance through the sphere."""

import math
import warnings

import numpy as np

from nearkin.metrics.base import EPSILON, Metric, SumOfSquares
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import Points
from nearkin.runtime.errors import InputError

LATITUDE, LONGITUDE = range(2)
MAX_RADIANS = np.array([np.pi / 2, 2 * np.pi]) * (1 + 1e-6)  # with room for float32's rounding
ERROR_PAST_THE_POLES = 1e-6  # there the two terms of `rdist` have opposite signs, and cancel


class Haversine(SumOfSquares):
    """The angle between two points, given as latitude and longitude in radians. The rdist is the squared chord."""

    by_column = False
    relative_cost = 500.0
    max_value = 1e6  # beyond this, an angle has lost the digits that place it on the sphere

    def check_usable(self) -> None:
        if self.n_columns != 2:
            raise InputError("Haversine distance only valid in 2 dimensions: latitude and longitude, in radians.")

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        if self.n_columns == 2 and (np.abs(values).max(axis=0) > MAX_RADIANS).any():
            warnings.warn(
                "The haversine distance takes latitude and then longitude, in radians, but some of these values are "
                "out of range. If they are degrees, convert them with numpy.radians.",
                stacklevel=2,
            )
        return Points(values)

    def bounding_metric(self) -> Metric:
        return Euclidean(3)

    def embed(self, points: Points) -> tuple[Points, float]:
        latitude, longitude = points.values.astype(np.float64).T
        from_axis = np.cos(latitude)
        on_sphere = np.column_stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), np.sin(latitude)])
        error = 16 * EPSILON * (1 + np.abs(longitude).max()) if from_axis.min() >= 0 else ERROR_PAST_THE_POLES
        return Points(on_sphere), error

    def rdist(self, points: Points, row: int, queries: Points, query: int, next_row: int) -> float:
        row_latitude = np.float64(points.values[row, LATITUDE])
        query_latitude = queries.values[query, LATITUDE]
        north = math.sin((row_latitude - query_latitude) / 2)
        east = math.sin((points.values[row, LONGITUDE] - queries.values[query, LONGITUDE]) / 2)
        return 4 * max(north * north + math.cos(row_latitude) * math.cos(query_latitude) * east * east, 0.0)

    def rdist_to_dist(self, rdist: float) -> float:
        return 2 * math.asin(min(np.sqrt(rdist) / 2, 1.0))

    def dist_to_rdist(self, distance: float) -> float:
        return (2 * math.sin(distance / 2)) ** 2 if distance < np.pi else np.inf
