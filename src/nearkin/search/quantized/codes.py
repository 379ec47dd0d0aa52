"""Turning rows into codes: the three steps that `quantizers` describes, for training rows and queries alike."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import add_products
from nearkin.jit.decorators import inline, kernel, signed
from nearkin.jit.simd import Vector, broadcast, iota, load, maximum, minimum, prefetch, reduce_add, rint, store, where
from nearkin.metrics.points import WIDTH, Points, load_row_partial
from nearkin.runtime.types import FloatArray, IntArray

PREFETCH_VALUES = 1024  # about this far ahead


class QuantizationParams(NamedTuple):
    """A row's code is (row - center) × column_scales, clipped to [low, high], pulled into a ball, and rounded.

    There is a ball for each *run* of columns. Most quantizers have only one run.
    """

    center: FloatArray
    column_scales: FloatArray  # `scale` times each column's weight
    scale: float  # what distances are multiplied by
    low: float
    high: float
    radius: float = np.inf  # of the ball
    rounds_to_integers: bool = True
    run_columns: int = 1 << 30  # a multiple of WIDTH


class Codes(NamedTuple):
    """Quantized rows, and for each the sums that its scores and limits need."""

    values: np.ndarray  # [row, column], in whole 32-bit words, with spare rows at the end
    words: np.ndarray  # the same memory, as [row, 32-bit word]
    run_starts: np.ndarray  # [row, run]: two int16 in a word, for `PairedInt8Quantizer`; otherwise it has no runs
    squared_norms: FloatArray
    sums: FloatArray
    errors: FloatArray  # how far rounding moved the row


@kernel
def quantize_rows(points: Points, rows: IntArray, params: QuantizationParams, codes: Codes) -> None:
    """Write the code of `points[rows[i]]` to entry i of `codes`.

    The caller ensures that `codes` comes from `Quantizer.empty_codes`, and `params` from `fit_params`, which pad them.
    """
    n_columns = points.values.shape[1]
    rows_ahead = 1 + PREFETCH_VALUES // (n_columns + 16)
    for i in range(len(rows)):
        upcoming_row = rows[min(i + rows_ahead, len(rows) - 1)]
        squared_norm = code_sum = squared_error = 0.0
        start = run = 0
        while start < n_columns:
            stop = min(start + params.run_columns, n_columns)
            squares, sums, error = _quantize_run(points, rows[i], upcoming_row, start, stop, params, codes, i)
            squared_norm += squares
            code_sum += reduce_add(sums)
            squared_error += error * error
            if codes.run_starts.shape[1]:
                codes.run_starts[i, run] = _paired_start(sums, params.high)
            start, run = stop, run + 1
        codes.squared_norms[i] = squared_norm
        codes.sums[i] = code_sum
        codes.errors[i] = np.sqrt(squared_error)


@inline
def _quantize_run(
    points: Points, row: int, upcoming_row: int, start: int, stop: int, params: QuantizationParams, codes: Codes, i: int
) -> tuple[float, Vector, float]:
    """Write columns `start:stop` of entry i. Returns their squared norm, their sums by lane, and their error."""
    shrink = 1.0
    first_error = 0.0
    while True:  # a run that lands outside the ball is done again, shrunk to its surface
        squares = sums = squared_errors = broadcast(0.0, WIDTH)
        for column in range(start, stop, WIDTH):
            prefetch(points.values, upcoming_row * points.values.shape[1] + column)
            centered = load_row_partial(points, row, column) - load(params.center, column, WIDTH)
            scaled = centered * load(params.column_scales, column, WIDTH)
            value = minimum(maximum(scaled, params.low), params.high) * shrink
            code = rint(value) if params.rounds_to_integers else value
            # Lanes past the row's end are 0, and spill into the next row or a spare one.
            store(codes.values, i * codes.values.shape[1] + column, code)
            squares = add_products(squares, code, code)
            sums = sums + code
            squared_errors = add_products(squared_errors, value - code, value - code)
        squared_norm = reduce_add(squares)
        error = np.sqrt(reduce_add(squared_errors))
        if shrink < 1 or squared_norm <= params.radius**2:
            # The rounded length stood in for the true one, so a shrunk run lands up to its error from the projection.
            return squared_norm, sums, error + first_error * shrink
        shrink = params.radius / np.sqrt(squared_norm)
        first_error = error


@inline
def _paired_start(sums: Vector, bias: float) -> int:
    """-bias times the sum of a run's codes, modulo 2¹⁶: of each word's first two bytes, and above that its last two."""
    last_two = reduce_add(where((iota(WIDTH) & 2) == 2, sums, 0.0))
    first_two = reduce_add(sums) - last_two
    return (signed(-bias * first_two) & 0xFFFF) | (signed(-bias * last_two) << 48 >> 32)  # within int32
