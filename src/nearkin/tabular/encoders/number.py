"""Numbers and dates: one scaled coordinate, and a second that marks blanks if the training rows had any."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.tables.table import Column
from nearkin.tabular.encoders.base import Encoded, FittedColumn
from nearkin.tabular.encoders.ranks import Ranks, known_values

Scaling: TypeAlias = Literal["rank", "standard", "minmax", "robust"]
SCALINGS: tuple[Scaling, ...] = get_args(Scaling)

MAX_COORDINATE = 1e6  # further out, float32 could not tell the training rows apart


@dataclass(frozen=True)
class NumberEncoder:
    """The coordinate is the number's rank, or `(number - center) / scale`. The bins always go by rank."""

    name: str
    ranks: Ranks
    center: float | None  # None for scaling by rank
    scale: float
    missing_coordinate: float  # that of the mean
    marks_missing: bool

    @classmethod
    def fit(cls, column: Column, scaling: Scaling) -> FittedColumn:
        center: float | None = None
        scale = 1.0
        missing_coordinate = 0.0
        if scaling != "rank":
            known = known_values(column.values)
            center, scale = _center_and_scale(known, scaling)
            missing_coordinate = float(known.mean() - center) / scale
        marks_missing = bool(column.missing.any())
        encoder = cls(column.type.name, Ranks.fit(column.values), center, scale, missing_coordinate, marks_missing)
        return FittedColumn(encoder, encoder.encode(column))

    def encode(self, column: Column) -> Encoded:
        scaled, bins = self.ranks.transform(column.values)
        if self.center is not None:
            scaled = np.nan_to_num((column.values - self.center) / self.scale, nan=self.missing_coordinate)
            scaled = scaled.clip(-MAX_COORDINATE, MAX_COORDINATE)
        if self.marks_missing:
            return Encoded(np.column_stack([scaled, column.missing]), [bins], ordered=[True])
        # Nothing was learned about blanks, so they count as the median.
        median_bin = np.uint8(np.abs(self.ranks.ranks).argmin() + 1)
        return Encoded(scaled[:, None], [np.where(bins, bins, median_bin)], ordered=[True])


def _center_and_scale(values: FloatArray, scaling: Scaling) -> tuple[float, float]:
    """As scikit-learn's `MinMaxScaler`, `RobustScaler` or `StandardScaler` would find them. The scale is never 0."""
    if scaling == "minmax":
        center = values.min()
        scale = np.ptp(values)
    elif scaling == "robust":
        low, center, high = np.quantile(values, [0.25, 0.5, 0.75])
        scale = (high - low) or values.std()
    else:
        center = values.mean()
        scale = values.std()
    return float(center), float(scale) or 1.0
