"""Rows as a distance reads them."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from nearkin.jit.decorators import INLINE_OPTIONS, inline, kernel
from nearkin.jit.simd import (
    Vector,
    absolute,
    broadcast,
    load,
    load_partial,
    maximum,
    prefetch,
    prefix_mask,
    reduce_add_ordered,
    reduce_max,
    to_float64,
    where,
)
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices

WIDTH = 8  # column c is summed in lane c % 8 on every processor, which fixes the bits of each distance


class Points(NamedTuple):
    """`values`, read as (value - shift) * scale where there is a `frame` of (shift, scale) for each row."""

    values: np.ndarray
    frame: Any = None

    def subsample(self, step: int) -> "Points":
        return Points(self.values[::step].copy(), None if self.frame is None else self.frame[::step].copy())

    def normalized(self) -> np.ndarray:
        if self.frame is None:
            return self.values
        shifted = self.values - self.frame[:, :1]
        return np.multiply(shifted, self.frame[:, 1:], out=shifted)


def _in_frame(values: Vector, frame: Any, row: int, count: int) -> Vector:
    raise NotImplementedError


@overload(_in_frame, strict=False, jit_options=INLINE_OPTIONS)
def _compile_in_frame(values: Any, frame: Any, row: Any, count: Any) -> Any:
    if frame == types.none:
        return lambda values, frame, row, count: values
    return lambda values, frame, row, count: where(
        prefix_mask(count, WIDTH), (values - frame[row, 0]) * frame[row, 1], 0.0
    )


@inline
def load_row(points: Points, row: int, column: int) -> Vector:
    """WIDTH columns of a row."""
    values = load(points.values, row * points.values.shape[1] + column, WIDTH)
    return _in_frame(to_float64(values), points.frame, row, WIDTH)


@inline
def load_row_partial(points: Points, row: int, column: int) -> Vector:
    """As `load_row`, with 0 past the end of the row."""
    columns = points.values.shape[1]
    if column + WIDTH <= columns:  # processors fetch ahead of whole loads, but not of masked ones
        return load_row(points, row, column)
    values = load_partial(points.values, row * columns + column, columns - column, WIDTH)
    return _in_frame(to_float64(values), points.frame, row, columns - column)


@inline
def _sizes(points: Points, row: int, squares: bool) -> tuple[float, float]:
    """The sum of a row's absolute values or squares, and the largest of the values."""
    total = top = broadcast(0.0, WIDTH)
    for column in range(0, points.values.shape[1], WIDTH):
        values = absolute(load_row_partial(points, row, column))
        total += values * values if squares else values
        top = maximum(top, values)
    return reduce_add_ordered(total), reduce_max(top)


@kernel
def _measure_rows(points: Points, centre: bool, squares: bool, start: int, stop: int) -> None:
    """Fill in the frame, which each pass also reads through."""
    columns, frame = points.values.shape[1], points.frame
    for row in range(start, stop):
        frame[row, 0], frame[row, 1] = 0.0, 1.0
        if centre:
            frame[row, 0] = points.values[row, 0]  # so that a constant row centres to exactly 0
            total = broadcast(0.0, WIDTH)
            for column in range(0, columns, WIDTH):
                total += load_row_partial(points, row, column)
            frame[row, 0] += reduce_add_ordered(total) / columns
        size, peak = _sizes(points, row, squares)
        if peak and not 1e-140 < peak < 1e140:
            frame[row, 1] = 2.0**600 if peak < 1 else 2.0**-600  # the squares left float64's range: once more
            size, peak = _sizes(points, row, squares)
        frame[row, 1] = frame[row, 1] / (np.sqrt(size) if squares else size) if size > 0 else 0.0


def normalised(values: np.ndarray, centre: bool, squares: bool, n_jobs: int | None) -> Points:
    """Rows framed to length 1 (or, without `squares`, to sum 1). A row of zeros stays so."""
    points = Points(values, np.empty((len(values), 2)))
    seconds_each = costs.NORMALIZE_ROW + values.shape[1] * costs.NORMALIZE_VALUE
    parallel_slices(
        lambda rows: _measure_rows(points, centre, squares, rows.start, rows.stop), len(values), seconds_each, n_jobs
    )
    if np.isinf(points.frame[:, 1].max()):
        raise InputError("A row's values are all under 1e-308, so its length would underflow float64. Rescale it.")
    return points


@inline
def _prefetch_frame(frame: Any, row: int) -> None:
    if frame is not None:
        prefetch(frame, 2 * row)


@inline
def prefetch_ends(points: Points, row: int) -> None:
    """Start to fetch the first and last values of a row from memory."""
    columns = points.values.shape[1]
    _prefetch_frame(points.frame, row)
    prefetch(points.values, row * columns)
    prefetch(points.values, row * columns + columns - 1)


@inline
def prefetch_row(points: Points, row: int) -> None:
    """As `prefetch_ends`, with up to a kilobyte in between."""
    columns, per_line = points.values.shape[1], 64 // points.values.itemsize
    prefetch_ends(points, row)
    for column in range(per_line, min(columns, 16 * per_line), per_line):
        prefetch(points.values, row * columns + column)


def per_column(numbers: Any, columns: Any) -> Vector:
    """A distance's own numbers for the columns at hand: one column, or (first, count) for lanes. None stands for 1."""
    raise NotImplementedError


@overload(per_column, strict=False, jit_options=INLINE_OPTIONS)
def _compile_per_column(numbers: Any, columns: Any) -> Any:
    if numbers == types.none:
        return lambda numbers, columns: 1.0
    if isinstance(columns, types.Integer):
        return lambda numbers, columns: numbers[columns]
    return lambda numbers, columns: load_partial(numbers, columns[0], columns[1], WIDTH)
