"""Finding the shift and the scale that bring each row to length 1, or to sum 1."""

import numpy as np

from nearkin.jit.decorators import inline, small_kernel
from nearkin.jit.simd import absolute, broadcast, maximum, reduce_add_ordered, reduce_max
from nearkin.metrics.points import SCALE, SHIFT, WIDTH, Points, load_row_partial
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray

# The squares of a row whose largest value is outside these limits may leave float64's range.
MIN_PEAK = 1e-140
MAX_PEAK = 1e140
RESCALE = 2.0**600  # brings such a row back within them, exactly


@inline
def _sum_and_peak(points: Points, row: int, squares: bool) -> tuple[float, float]:
    """The sum of a row's absolute values, or of their `squares`, and the largest absolute value."""
    total = peak = broadcast(0.0, WIDTH)
    for column in range(0, points.values.shape[1], WIDTH):
        values = absolute(load_row_partial(points, row, column))
        total += values * values if squares else values
        peak = maximum(peak, values)
    return reduce_add_ordered(total), reduce_max(peak)


@small_kernel(lambda values, *_: 4 * values.size + 30 * len(values))
def _fill_normalization(
    values: np.ndarray, normalization: FloatArray, center: bool, squares: bool, start: int, stop: int
) -> None:
    """Write `normalization[start:stop]`, as `normalize_rows` says. It has a row for each row of `values`.

    Each pass over a row reads it through the shift and the scale that have been found so far.
    """
    points = Points(values, normalization)
    n_columns = values.shape[1]
    for row in range(start, stop):
        normalization[row, SHIFT] = 0.0
        normalization[row, SCALE] = 1.0
        if center:
            normalization[row, SHIFT] = values[row, 0]  # so that a constant row centres to exactly 0
            sums = broadcast(0.0, WIDTH)
            for column in range(0, n_columns, WIDTH):
                sums += load_row_partial(points, row, column)
            normalization[row, SHIFT] += reduce_add_ordered(sums) / n_columns
        total, peak = _sum_and_peak(points, row, squares)
        if peak and not MIN_PEAK < peak < MAX_PEAK:
            normalization[row, SCALE] = RESCALE if peak < 1 else 1 / RESCALE
            total, peak = _sum_and_peak(points, row, squares)
        if total > 0:
            normalization[row, SCALE] /= np.sqrt(total) if squares else total
        else:
            normalization[row, SCALE] = 0.0


def normalize_rows(values: np.ndarray, center: bool, squares: bool, n_jobs: int | None) -> Points:
    """Rows that read as having length 1 or, without `squares`, sum 1. A row of zeros stays so.

    With `center`, each row's mean is subtracted first.
    """
    normalization = np.empty((len(values), 2))

    def fill(rows: slice) -> None:
        _fill_normalization(values, normalization, center, squares, rows.start, rows.stop)

    parallel_slices(fill, len(values), costs.NORMALIZE_ROW + values.shape[1] * costs.NORMALIZE_VALUE, n_jobs)
    if np.isinf(normalization[:, SCALE].max()):
        raise InputError("A row's values are all under 1e-308, so its length would underflow float64. Rescale it.")
    return Points(values, normalization)
