"""Choosing the centre and the scale of a quantizer from a sample whose columns are sorted. Any choice is safe."""

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.search.quantized.codes import QuantizationParams

ROWS_PER_OUTLIER = 200  # at each end of a column, one value in this many may be an outlier
MIN_WHOLE_SCALE = 4  # rounding a smaller one down would lose too much of it
MIN_WHOLE_SHARE = 0.5


def fit_box(sample: FloatArray, weights: FloatArray, half_width: float) -> tuple[FloatArray, float]:
    """A centre and a scale that fit the sorted sample, less any far outliers, into ±half_width."""
    n_trimmed = len(sample) // ROWS_PER_OUTLIER
    inner_low = sample[n_trimmed]
    inner_high = sample[-1 - n_trimmed]
    # A value is far out if it lies beyond its column's inner range by over half the widest such range.
    widest = np.max((inner_high - inner_low) * weights) or np.inf
    margin = widest / 2 / np.maximum(weights, 1e-300)
    low = np.maximum(sample[0], inner_low - margin)
    high = np.minimum(sample[-1], inner_high + margin)
    return low / 2 + high / 2, usable_scale(2 * half_width / np.max((high - low) * weights))


def usable_scale(scale: float) -> float:
    """The scale, or 1 if constant or extreme data have made it absurd."""
    return float(scale) if 1e-100 < scale < 1e100 else 1.0


def aligned(params: QuantizationParams, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
    """Nudged so that common values need no rounding, which tightens the bound.

    Those are each column's median, such as the 0 of a one-hot column, and if most columns hold them, whole numbers.
    """
    is_whole = (sample * weights == np.rint(sample * weights)).all(axis=0)
    scale = params.scale
    if is_whole.mean() >= MIN_WHOLE_SHARE and scale >= MIN_WHOLE_SCALE:
        scale = float(np.floor(scale))
    column_scales = weights * scale
    medians = sample[len(sample) // 2]
    center = medians + np.ceil((params.center - medians) * column_scales - 0.5 + 1e-6) / column_scales
    center = np.where(np.isfinite(center), center, params.center)
    return params._replace(center=center, column_scales=column_scales, scale=scale)
