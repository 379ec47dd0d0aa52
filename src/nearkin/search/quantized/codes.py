"""Turning rows into codes: the three steps that `quantizers` describes, for training rows and queries alike."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import add_products
from nearkin.jit.decorators import kernel
from nearkin.jit.simd import broadcast, load, maximum, minimum, prefetch, reduce_add, rint, store
from nearkin.metrics.points import WIDTH, Points, load_row_partial
from nearkin.runtime.types import FloatArray, IntArray

PREFETCH_VALUES = 1024  # about this far ahead


class QuantizationParams(NamedTuple):
    """A row's code is (row - center) × column_scales, clipped to [low, high], pulled into a ball, and rounded."""

    center: FloatArray
    column_scales: FloatArray  # `scale` times each column's weight
    scale: float  # what distances are multiplied by
    low: float
    high: float
    radius: float = np.inf  # of the ball
    rounds_to_integers: bool = True


class Codes(NamedTuple):
    """Quantized rows, and for each the sums that its scores and limits need."""

    values: np.ndarray  # [row, column], in whole 32-bit words, with spare rows at the end
    squared_norms: FloatArray
    sums: FloatArray
    errors: FloatArray  # how far rounding moved the row


@kernel
def quantize_rows(points: Points, rows: IntArray, params: QuantizationParams, codes: Codes) -> None:
    """Write the code of `points[rows[i]]` to entry i of `codes`.

    The caller ensures that `codes` comes from `Quantizer.empty_codes`, and `params` from `fit_params`, which pad them.
    """
    n_columns = points.values.shape[1]
    for i in range(len(rows)):
        rows_ahead = 1 + PREFETCH_VALUES // (n_columns + 16)
        prefetch_at = rows[min(i + rows_ahead, len(rows) - 1)] * n_columns
        shrink = 1.0
        for _ in range(2):  # a row that lands outside the ball is done again, shrunk to its surface
            squares = sums = squared_errors = broadcast(0.0, WIDTH)
            for column in range(0, n_columns, WIDTH):
                prefetch(points.values, prefetch_at + column)
                centered = load_row_partial(points, rows[i], column) - load(params.center, column, WIDTH)
                scaled = centered * load(params.column_scales, column, WIDTH)
                value = minimum(maximum(scaled, params.low), params.high) * shrink
                code = rint(value) if params.rounds_to_integers else value
                # Lanes past the row's end are 0, and spill into the next row or a spare one.
                store(codes.values, i * codes.values.shape[1] + column, code)
                squares = add_products(squares, code, code)
                sums = sums + code
                squared_errors = add_products(squared_errors, value - code, value - code)
            codes.squared_norms[i] = reduce_add(squares)
            codes.sums[i] = reduce_add(sums)
            codes.errors[i] = np.sqrt(reduce_add(squared_errors))
            if shrink < 1 or codes.squared_norms[i] <= params.radius**2:
                break
            shrink = params.radius / np.sqrt(codes.squared_norms[i])
            first_error = codes.errors[i]
        if shrink < 1:
            # The rounded length stood in for the true one, so the row lands up to its error from the projection.
            codes.errors[i] += first_error * shrink
