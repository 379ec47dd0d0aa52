"""Rows as a distance reads them: WIDTH columns at a time, in float64, and normalised as they are loaded.

The compiled functions here take a row number and a column number that the caller ensures are within `points`.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload

from nearkin.jit.cpu import CACHE_LINE_BYTES
from nearkin.jit.decorators import INLINE_OPTIONS, inline
from nearkin.jit.simd import Vector, load, load_partial, prefetch, prefix_mask, to_float64, where
from nearkin.runtime.types import FloatArray

WIDTH = 8  # column c is summed in lane c % 8 on every processor, which fixes the bits of each distance
SHIFT, SCALE = range(2)  # the columns of `Points.normalization`
MAX_PREFETCHED_LINES = 16

# The columns that the lanes of a vector come from: one column for every lane, or (first, count) for one column each.
ColumnSpan: TypeAlias = int | tuple[int, int]


class Points(NamedTuple):
    """Rows to measure. With a `normalization`, each is read as (values - shift) * scale, which saves a float64 copy."""

    values: np.ndarray  # [row, column], C-contiguous: float32 or float64, or int64 for packed bits
    normalization: FloatArray | None = None  # [row, SHIFT or SCALE]

    def subsample(self, step: int) -> "Points":
        """A copy of every `step`-th row."""
        normalization = None if self.normalization is None else self.normalization[::step].copy()
        return Points(self.values[::step].copy(), normalization)

    def take(self, rows: np.ndarray) -> "Points":
        return Points(self.values[rows], None if self.normalization is None else self.normalization[rows])

    def normalized(self) -> np.ndarray:
        """The values as a distance reads them. Without a `normalization`, this is not a copy."""
        if self.normalization is None:
            return self.values
        rows = self.values - self.normalization[:, SHIFT, None]
        rows *= self.normalization[:, SCALE, None]
        return rows


@inline
def _normalize(values: Vector, normalization: FloatArray | None, row: int, count: int) -> Vector:
    """Shift and scale the first `count` lanes, which come from this row. The others are 0, and stay so."""
    if normalization is None:
        return values
    return where(prefix_mask(count, WIDTH), (values - normalization[row, SHIFT]) * normalization[row, SCALE], 0.0)


@inline
def load_row(points: Points, row: int, column: int) -> Vector:
    """WIDTH values of a row, from this column on. The caller ensures that the row has that many left."""
    values = load(points.values, row * points.values.shape[1] + column, WIDTH)
    return _normalize(to_float64(values), points.normalization, row, WIDTH)


@inline
def load_row_partial(points: Points, row: int, column: int) -> Vector:
    """As `load_row`, with 0 past the end of the row."""
    n_columns = points.values.shape[1]
    if column + WIDTH <= n_columns:  # processors fetch ahead of whole loads, but not of masked ones
        return load_row(points, row, column)
    values = load_partial(points.values, row * n_columns + column, n_columns - column, WIDTH)
    return _normalize(to_float64(values), points.normalization, row, n_columns - column)


@inline
def _prefetch_normalization(normalization: FloatArray | None, row: int) -> None:
    """A function of its own, because Numba drops a branch on None only if it tests an argument."""
    if normalization is not None:
        prefetch(normalization, 2 * row)


@inline
def prefetch_ends(points: Points, row: int) -> None:
    """Start to fetch the first and last values of a row from memory, with its shift and scale."""
    n_columns = points.values.shape[1]
    _prefetch_normalization(points.normalization, row)
    prefetch(points.values, row * n_columns)
    prefetch(points.values, row * n_columns + n_columns - 1)


@inline
def prefetch_row(points: Points, row: int) -> None:
    """As `prefetch_ends`, with up to a kilobyte in between."""
    n_columns = points.values.shape[1]
    per_line = CACHE_LINE_BYTES // points.values.itemsize
    prefetch_ends(points, row)
    for column in range(per_line, min(n_columns, MAX_PREFETCHED_LINES * per_line), per_line):
        prefetch(points.values, row * n_columns + column)


def per_column(numbers: FloatArray | None, columns: ColumnSpan) -> Vector | float:
    """From an array with a number for each column, such as the weights, those that go with the lanes of a vector.

    That is a plain number if every lane holds the same column. If `numbers` is None it is 1, which compiles to nothing.
    """
    if numbers is None:
        return 1.0
    return load_partial(numbers, *columns, WIDTH) if isinstance(columns, tuple) else numbers[columns]


@overload(per_column, strict=False, jit_options=INLINE_OPTIONS)
def _compile_per_column(numbers: types.Type, columns: types.Type) -> Callable[..., Vector | float]:
    """Numba needs a function for each kind of argument, since their results differ in type."""
    if numbers == types.none:
        return lambda numbers, columns: 1.0
    if isinstance(columns, types.Integer):
        return lambda numbers, columns: numbers[columns]
    return lambda numbers, columns: load_partial(numbers, columns[0], columns[1], WIDTH)
