"""Cheap copies of the rows, in 8 bits, 16 bits or float32, and the proof that they lose no neighbour.

A row x becomes x̂ in three steps.

1. Centre it and scale it by s (and by the column weights). Distances are multiplied by s.
2. Clip it to a box, and in 16 bits pull it into a ball. Projecting onto a convex set never moves two points apart,
   so outliers and far queries cost speed at most.
3. Round it, which moves it by at most e(x), measured row by row.

So by the triangle inequality |x̂ - q̂| ≤ s·|x - q| + e(x) + e(q), and a row within r of q has |x̂ - q̂| ≤ R, where
R = s·r + slack and the slack is e(q) plus the largest e(x). In integers the sweep computes, without error,

    score = ⌊|x̂|²/2⌋ - q̂·x̂,   and such a row has   score ≤ R²/2 - |q̂|²/2.

In float32, with u = 2⁻²⁴ and d columns, rounding the coordinates changes that score by under 3u(|x|² + |q|²), and
summing it by under (d + 2)u(|x|² + |q|²). So there e = 0, and both halves shrink to ½ - m, with m = 1.1(d + 8)u.

Manhattan and Chebyshev use 16 bits and the box alone, where each coordinate moves by at most ½.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.cpu import HAS_INT8_DOT, HAS_INT16_DOT, add_products
from nearkin.jit.decorators import hook, hooked, inline, kernel
from nearkin.jit.simd import (
    Vector,
    broadcast,
    load,
    maximum,
    minimum,
    prefetch,
    reduce_add,
    reinterpret,
    rint,
    store,
)
from nearkin.metrics.base import Metric
from nearkin.metrics.points import WIDTH, Points, load_row_partial

SAMPLE_ROWS, SAMPLE_VALUES = 512, 200_000
BALL_RADIUS = 32000.0  # in 16 bits; scores then stay under 1.5 × radius² < 2³¹
FLOAT_BOX = 1e15  # squares stay within float32
MOST_SUMMED = 40_000  # columns; beyond this, scores on a grid with no ball could overflow
MOST_COLUMNS = 500_000  # up to this, 1.1 covers the higher-order terms of float32's error
TWO_MINUS_TWOS = int(np.full(2, -2, np.int16).view(np.int32)[0])


class Placement(NamedTuple):
    centre: np.ndarray
    gains: np.ndarray
    scale: float
    low: float
    high: float
    radius: float = np.inf
    whole: bool = True  # values are rounded to whole numbers


class Rounded(NamedTuple):
    levels: np.ndarray
    squares: np.ndarray
    sums: np.ndarray
    errors: np.ndarray


@kernel
def round_rows(points: Points, rows: np.ndarray, place: Placement, out: Rounded) -> None:
    columns = points.values.shape[1]
    for i in range(len(rows)):
        coming, shrink = rows[min(i + 1 + 1024 // (columns + 16), len(rows) - 1)] * columns, 1.0
        for _ in range(2):
            squares = sums = errors = broadcast(0.0, WIDTH)
            for column in range(0, columns, WIDTH):
                prefetch(points.values, coming + column)
                centred = load_row_partial(points, rows[i], column) - load(place.centre, column, WIDTH)
                scaled = centred * load(place.gains, column, WIDTH)
                value = minimum(maximum(scaled, place.low), place.high) * shrink
                level = rint(value) if place.whole else value
                # Lanes past the row's end are 0, and spill into the next row or the spare one.
                store(out.levels, i * out.levels.shape[1] + column, level)
                squares, sums = add_products(squares, level, level), sums + level
                errors = add_products(errors, value - level, value - level)
            out.squares[i], out.sums[i], out.errors[i] = (
                reduce_add(squares),
                reduce_add(sums),
                np.sqrt(reduce_add(errors)),
            )
            if shrink < 1 or out.squares[i] <= place.radius**2:
                break
            # The rounded length stood in for the true one, so the row lands up to its error from the projection.
            shrink, first_error = place.radius / np.sqrt(out.squares[i]), out.errors[i]
        if shrink < 1:
            out.errors[i] += first_error * shrink


class _Fields(NamedTuple):
    columns: int


@hooked
class Grid(_Fields):
    """One cheap form. The sweep starts from each row's `starts` and takes a `step` for each 32-bit word."""

    __slots__ = ()
    level_type: np.dtype = np.dtype(np.int16)
    score_type: Any = np.int32
    rounding_slack = 1e-6  # of a step, for the float64 rounding in steps 1 and 2

    @hook
    def step(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.int16), reinterpret(query, np.int16))

    @hook
    def close(self, scores: Vector) -> Vector:
        return scores

    @hook
    def typed(self, limit: float) -> float:
        """A limit that is safe to convert to the type of the scores."""
        return min(max(np.floor(limit), -(2.0**31)), 2.0**31 - 1)

    @property
    def words(self) -> int:
        return -(-self.columns * self.level_type.itemsize // 4)

    def room_for(self, rows: int) -> Rounded:
        """With spare rows of levels, for the last one to spill into."""
        width = self.words * 4 // self.level_type.itemsize
        return Rounded(np.empty((rows + WIDTH, width), self.level_type), *np.empty((3, rows)))

    def place(self, sample: np.ndarray, weights: np.ndarray) -> Placement:
        """Where to put rows like the `sample`, whose columns are sorted. Any answer is safe; a good one is fast."""
        raise NotImplementedError

    def for_rows(self, rows: Rounded) -> tuple[np.ndarray, np.ndarray]:
        """The words and starting scores of training rows."""
        return -rows.levels, np.floor(rows.squares / 2)

    @hook
    def offset(self, square: float, total: float) -> float:
        """For a query with these sums. A row within key K of it scores at most offset + (gain·√K + slack)²."""
        return -square / 2

    @hook
    def gain_and_slack(self, scale: float, errors: float) -> tuple[float, float]:
        return scale * 0.5**0.5, errors * 0.5**0.5


def _box(sample: np.ndarray, weights: np.ndarray, levels: float, room: float) -> tuple[np.ndarray, float]:
    """A centre and a scale that fit the sample, less any far outliers, into ±levels with `room` to spare."""
    trim = len(sample) // 200
    inner_low, inner_high = sample[trim], sample[-1 - trim]
    widest = np.max((inner_high - inner_low) * weights) or np.inf
    margin = widest / 2 / np.maximum(weights, 1e-300)
    low, high = np.maximum(sample[0], inner_low - margin), np.minimum(sample[-1], inner_high + margin)
    return low / 2 + high / 2, _usable(2 * levels / room / np.max((high - low) * weights))


def _usable(scale: float) -> float:
    return float(scale) if 1e-100 < scale < 1e100 else 1.0


class Bytes(Grid):
    __slots__ = ()
    level_type = np.dtype(np.int8)

    def step(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.uint8), reinterpret(query, np.int8))

    def place(self, sample: np.ndarray, weights: np.ndarray) -> Placement:
        centre, scale = _box(sample, weights, 127.5, 1.0)
        if scale >= 1 and (sample == np.rint(sample)).all():  # whole numbers, such as pixels, need no rounding
            centre, scale = np.ceil(centre), max(1.0, 255 // (255 / scale + 1))
        return Placement(centre, weights * scale, scale, -128.0, 127.0)

    def for_rows(self, rows: Rounded) -> tuple[np.ndarray, np.ndarray]:
        unsigned_levels = np.uint8(127) - rows.levels.view(np.uint8)  # as the instruction needs them
        return unsigned_levels, np.floor(rows.squares / 2)

    def offset(self, square: float, total: float) -> float:
        return 127 * total - square / 2


class Shorts(Grid):
    __slots__ = ()

    def place(self, sample: np.ndarray, weights: np.ndarray) -> Placement:
        centre = sample[len(sample) // 2]
        gaps = (sample - centre) * weights
        # Sorting has parted each row's values, so take the longest likely row from the columns' spread and extremes.
        scale = _usable(BALL_RADIUS / 2 / np.hypot(np.sqrt((gaps**2).mean(axis=0).sum()), np.abs(gaps).max()))
        return Placement(centre, weights * scale, scale, -BALL_RADIUS, BALL_RADIUS, BALL_RADIUS)


@inline
def _nearly_half(columns: int) -> float:
    return 0.5 - 1.1 * (columns + 8) * 2.0**-24


class Floats(Grid):
    __slots__ = ()
    level_type, score_type = np.dtype(np.float32), np.float32
    rounding_slack = 0.0  # it is within m

    def step(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.float32), reinterpret(query, np.float32))

    def typed(self, limit: float) -> float:
        return limit

    def place(self, sample: np.ndarray, weights: np.ndarray) -> Placement:
        scale = _box(sample, weights, 1.0, 1.0)[1]
        return Placement(sample[len(sample) // 2], weights * scale, scale, -FLOAT_BOX, FLOAT_BOX, whole=False)

    def for_rows(self, rows: Rounded) -> tuple[np.ndarray, np.ndarray]:
        return -rows.levels, rows.squares * _nearly_half(self.columns)

    def offset(self, square: float, total: float) -> float:
        return 1e-30 - square * _nearly_half(self.columns)  # 1e-30 covers underflow


class SumOfGaps(Grid):
    """Σ|x - q| = Σx + Σq - 2Σmin(x, q)."""

    __slots__ = ()

    def step(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        smaller = minimum(reinterpret(rows, np.int16), reinterpret(query, np.int16))
        return add_products(scores, smaller, reinterpret((scores & 0) + TWO_MINUS_TWOS, np.int16))

    def place(self, sample: np.ndarray, weights: np.ndarray) -> Placement:
        centre, scale = _box(sample, weights, 16383.0, 4.0)
        return Placement(centre, weights * scale, scale, -16383.0, 16383.0)

    def for_rows(self, rows: Rounded) -> tuple[np.ndarray, np.ndarray]:
        return rows.levels, rows.sums

    def offset(self, square: float, total: float) -> float:
        return self.columns + 1 - total

    def gain_and_slack(self, scale: float, errors: float) -> tuple[float, float]:
        return np.sqrt(scale), 0.0


class WidestGap(SumOfGaps):
    __slots__ = ()

    def step(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        gaps = reinterpret(rows, np.int16) - reinterpret(query, np.int16)
        return reinterpret(maximum(reinterpret(scores, np.int16), maximum(gaps, 0 - gaps)), np.int32)

    def close(self, scores: Vector) -> Vector:
        return maximum(scores >> 16, scores & 0xFFFF)

    def for_rows(self, rows: Rounded) -> tuple[np.ndarray, np.ndarray]:
        return rows.levels, 0 * rows.sums

    def offset(self, square: float, total: float) -> float:
        return 2.0


def grids_for(space: Metric) -> list[Grid]:
    """The forms that can bound this distance, fastest first."""
    kinds: list[type[Grid]] = []
    if space.norm == 2 and space.columns <= MOST_COLUMNS:
        kinds = [Bytes] * (HAS_INT8_DOT and space.columns <= MOST_SUMMED) + [Shorts] * HAS_INT16_DOT + [Floats]
    elif space.norm is not None and space.columns <= MOST_SUMMED:
        kinds = [SumOfGaps if space.norm == 1 else WidestGap]
    return [kind(space.columns) for kind in kinds]


def placement(grid: Grid, space: Metric, points: Points) -> Placement:
    rows = min(SAMPLE_ROWS, 16 + SAMPLE_VALUES // space.columns)
    sample = points.subsample(len(points.values) // rows | 1).normalized()
    weights = np.ones(space.columns) if space.weights is None else space.weights ** (0.5 if space.norm == 2 else 1)
    with np.errstate(all="ignore"):
        place = grid.place(np.sort(sample, axis=0).astype(np.float64), weights)
    return place._replace(centre=np.pad(place.centre, (0, WIDTH)), gains=np.pad(place.gains, (0, WIDTH)))
