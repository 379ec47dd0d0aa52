"""Packing the training rows' codes into tiles, so that any run of first tiles is a fair sample of the rows.

Tile by tile the rows look scattered, yet packing reads them in long runs: with T full tiles, the tile for offset s
holds rows s, s + T, s + 2T and so on, and it is the offsets that come in a scattered order. Leftover rows come last.
"""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import kernel
from nearkin.metrics.blocks import transpose_rows
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.codes import Codes, QuantizationParams, quantize_rows
from nearkin.search.quantized.microkernel import QUERY_BLOCK, TILE_ROWS, Tiles, score_all
from nearkin.search.quantized.quantizers import Quantizer

CHUNK_WORDS = 1 << 17  # this many stay in the cache between being quantized and being packed
EXTRA_WORDS_PER_ROW = 8  # for a row's number and sums
INVERSE_GOLDEN_RATIO = 0.6180339887


def packing_seconds(quantizer: Quantizer, n_rows: int) -> float:
    """The time to make `PackedCodes` on one core."""
    row_seconds = costs.PACK_ROW + quantizer.n_columns * costs.PACK_VALUE + quantizer.n_words * costs.PACK_WORD
    return costs.PACK_CALL + n_rows * row_seconds


class PackedCodes:
    """The embedded training rows under one quantizer, ready for the micro-kernel.

    Attributes
    ----------
    params : QuantizationParams
        Fitted to these rows. Queries must be quantized by the same.
    tiles : Tiles
        The codes.
    max_error : float
        The farthest that rounding moved any row.
    """

    def __init__(self, quantizer: Quantizer, params: QuantizationParams, n_positions: int) -> None:
        """Room for this many rows. `scattered` and `in_order` fill it."""
        n_tiles = math.ceil(n_positions / TILE_ROWS)
        self.quantizer = quantizer
        self.params = params
        self.max_error = 0.0
        self.tiles = Tiles(
            words=aligned_empty((n_tiles, quantizer.n_words, TILE_ROWS), np.int32),
            initial_scores=aligned_empty((n_tiles * TILE_ROWS,), quantizer.score_type),
            order=aligned_empty((n_tiles * TILE_ROWS,), np.uint32),
            n_positions=n_positions,
        )

    @classmethod
    def scattered(cls, quantizer: Quantizer, params: QuantizationParams, points: Points, n_jobs: int | None) -> Self:
        """In the order that opens this file."""
        n_rows = len(points.values)
        n_full_tiles = n_rows // TILE_ROWS
        packed = cls(quantizer, params, n_rows)
        tile_of_offset = _scattered_order(n_full_tiles)

        def pack_full_tiles(offsets: slice) -> float:
            rows = np.add.outer(np.arange(TILE_ROWS) * n_full_tiles, np.arange(offsets.start, offsets.stop))
            return packed._pack(points, rows.ravel(), tile_of_offset[offsets])

        packed._pack_in_chunks(pack_full_tiles, n_full_tiles, n_jobs)
        if n_rows % TILE_ROWS:  # the last row is repeated as padding
            leftover_rows = (n_full_tiles * TILE_ROWS + np.arange(TILE_ROWS)).clip(max=n_rows - 1)
            packed.max_error = max(packed.max_error, packed._pack(points, leftover_rows, np.array([n_full_tiles])))
        return packed

    @classmethod
    def in_order(
        cls, quantizer: Quantizer, params: QuantizationParams, points: Points, order: IntArray, n_jobs: int | None
    ) -> Self:
        """With row `order[p]` at position p. That must fill whole tiles."""
        packed = cls(quantizer, params, len(order))
        by_tile = order.reshape(-1, TILE_ROWS)

        def pack_tiles(tiles: slice) -> float:
            return packed._pack(points, by_tile[tiles].T.ravel(), np.arange(tiles.start, tiles.stop))

        packed._pack_in_chunks(pack_tiles, len(by_tile), n_jobs)
        return packed

    def scores(self, points: Points, rows: IntArray, n_groups: int | None = None) -> tuple[np.ndarray, Codes]:
        """[row, position] for a few of these points, and their codes. Both are padded to whole query blocks.

        With `n_groups`, a multiple of TILE_ROWS, it is the least score among the positions that are equal modulo that.
        """
        rows = np.append(rows, rows[-1:].repeat(-len(rows) % QUERY_BLOCK))
        codes = self.quantizer.empty_codes(len(rows))
        scores = aligned_empty((len(rows), n_groups or len(self.tiles.order)), self.quantizer.score_type)
        quantize_rows(points, rows, self.params, codes)
        score_all(self.quantizer, self.tiles, codes, 0, scores)
        return scores, codes

    def _pack_in_chunks(self, pack: Callable[[slice], float], n_tiles: int, n_jobs: int | None) -> None:
        if n_tiles:
            tile_seconds = packing_seconds(self.quantizer, n_tiles * TILE_ROWS) / n_tiles
            chunk_tiles = 1 + CHUNK_WORDS // (TILE_ROWS * (self.quantizer.n_words + EXTRA_WORDS_PER_ROW))
            self.max_error = max(parallel_slices(pack, n_tiles, tile_seconds, n_jobs, chunk_tiles))

    def _pack(self, points: Points, rows: IntArray, tile_ids: IntArray) -> float:
        """Quantize these rows, deal them out to these tiles like cards, and return their largest rounding error."""
        codes = self.quantizer.empty_codes(len(rows))
        quantize_rows(points, rows, self.params, codes)
        stored, initial_scores = self.quantizer.stored_form(codes)
        _fill_tiles(Points(stored.view(np.int32)), initial_scores, rows, tile_ids, self.tiles)
        return codes.errors.max()


def _scattered_order(count: int) -> IntArray:
    """The place of each of 0 to count - 1 in an order of golden-ratio steps, whose every prefix is spread evenly."""
    step = round(count * INVERSE_GOLDEN_RATIO)
    while math.gcd(step, count) != 1:
        step += 1
    inverse_step = pow(step, -1, count or 1)
    return np.arange(count) * inverse_step % count


@kernel
def _fill_tiles(words: Points, initial_scores: FloatArray, rows: IntArray, tile_ids: IntArray, tiles: Tiles) -> None:
    """Copy codes into the tiles named. `words`, `initial_scores` and `rows` have TILE_ROWS items for each tile.

    Lane l of tile `tile_ids[i]` takes item l × len(tile_ids) + i.
    """
    for i, tile in enumerate(tile_ids):
        items = range(i, len(rows), len(tile_ids))
        transpose_rows(words, items, tiles.words[tile])
        for position, item in enumerate(items, tile * TILE_ROWS):
            tiles.initial_scores[position] = initial_scores[item]
            tiles.order[position] = rows[item]
