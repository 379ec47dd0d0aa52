"""Packing the training rows for the sweep, so that any run of first tiles is a fair sample of them.

Tile by tile the rows look scattered, yet packing reads them in long runs: with T whole tiles, the tile at offset s
holds rows s, s + T, s + 2T and so on, and it is the offsets that come in a scattered order. Leftover rows come last.
"""

import math

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import kernel
from nearkin.metrics.base import Metric
from nearkin.metrics.blocks import transpose_rows
from nearkin.metrics.points import Points
from nearkin.runtime.threads import parallel_slices
from nearkin.search.quantized.microkernel import TILE_ROWS, Panels
from nearkin.search.quantized.quantizers import Grid, placement, round_rows

CACHED_WORDS = 1 << 17


def packing_seconds(grid: Grid, rows: int) -> float:
    return 2e-4 + rows * (1e-8 + grid.columns * 2e-10 + grid.words * 2e-10)


def _scattered(count: int) -> np.ndarray:
    """The place of each of 0 to count - 1 in an order of golden-ratio steps, whose every prefix is spread evenly."""
    step = round(count * 0.6180339887)
    while math.gcd(step, count) != 1:
        step += 1
    return np.arange(count) * pow(step, -1, count or 1) % count


@kernel
def _fill_tiles(words: Points, starts: np.ndarray, rows: np.ndarray, tiles: np.ndarray, panels: Panels) -> None:
    """From arrays in which lane l of the i-th of the `tiles` is item l × len(tiles) + i."""
    for i, tile in enumerate(tiles):
        items = range(i, len(rows), len(tiles))
        transpose_rows(words, items, panels.words[tile])
        for position, item in enumerate(items, tile * TILE_ROWS):
            panels.starts[position] = starts[item]
            if position < len(panels.order):
                panels.order[position] = rows[item]


class Layer:
    """The training rows on one grid."""

    def __init__(self, grid: Grid, space: Metric, points: Points, n_jobs: int | None) -> None:
        self.grid, self.place, count = grid, placement(grid, space, points), len(points.values)
        whole, tiles = count // TILE_ROWS, -(-count // TILE_ROWS)
        words, starts = (
            aligned_empty((tiles, grid.words, TILE_ROWS), np.int32),
            aligned_empty((tiles * TILE_ROWS,), grid.score_type),
        )
        self.panels, places = Panels(words, starts, np.empty(count, np.uint32)), _scattered(whole)

        def pack(rows: np.ndarray, into: np.ndarray) -> float:
            rounded = grid.room_for(len(rows))
            round_rows(points, rows, self.place, rounded)
            levels, scores = grid.for_rows(rounded)
            _fill_tiles(Points(levels.view(np.int32)), scores, rows, into, self.panels)
            return rounded.errors.max()

        def pack_whole(span: slice) -> float:
            return pack(
                np.add.outer(np.arange(TILE_ROWS) * whole, np.arange(span.start, span.stop)).ravel(), places[span]
            )

        seconds_each, most = packing_seconds(grid, count) / tiles, 1 + CACHED_WORDS // (TILE_ROWS * (grid.words + 8))
        errors = parallel_slices(pack_whole, whole, seconds_each, n_jobs, most) if whole else []
        if tiles > whole:
            errors.append(pack(np.arange(whole * TILE_ROWS, tiles * TILE_ROWS).clip(max=count - 1), np.array([whole])))
        self.error = max(errors)
