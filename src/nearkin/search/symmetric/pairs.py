"""Listing, for each training row, the rows within its reach. Each pair is scored once."""

import threading
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, unsigned
from nearkin.metrics.points import Points
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.batches import MAX_BATCH_WORDS, SPARE_CANDIDATES, filter_seconds
from nearkin.search.quantized.codes import quantize_rows
from nearkin.search.quantized.microkernel import QUERY_BLOCK, TILE_ROWS, Tiles, filter_tiles
from nearkin.search.quantized.packing import PackedCodes
from nearkin.search.quantized.quantizers import Quantizer
from nearkin.search.quantized.rerank import Batch

MAX_BATCH_ROWS = 100 * QUERY_BLOCK
FLOAT32_ROUNDING = 2.0**-23  # over twice what storing a number in float32 can change it by, as a share of it


class Pairs(NamedTuple):
    """Pairs of training rows, each within the reach of its first."""

    first_rows: np.ndarray
    second_rows: np.ndarray
    gaps: np.ndarray  # in float32, and never above the true gap

    @classmethod
    def empty(cls, size: int) -> "Pairs":
        return cls(np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.float32))


class CandidateLists(NamedTuple):
    """Row r has `rows[starts[r]:starts[r + 1]]`: all those within its reach, with itself."""

    starts: IntArray
    rows: np.ndarray
    gaps: np.ndarray
    reaches: FloatArray


def list_candidates(
    packed: PackedCodes, points: Points, reaches: FloatArray, max_pairs: int, n_jobs: int | None
) -> CandidateLists | None:
    """The lists, or None if there are too many pairs. The rows must be packed by falling reach."""
    parts = _find_pairs(packed, points, reaches, max_pairs, n_jobs)
    if parts is None:
        return None
    counts = np.zeros(len(reaches) + 1, np.int64)
    _, no_rows, no_gaps = Pairs.empty(0)
    for pairs in parts:
        _deal_pairs(pairs, reaches, counts[1:], no_rows, no_gaps)
    starts = counts.cumsum()
    lists = CandidateLists(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32), reaches)
    ends = starts[:-1].copy()
    while parts:
        _deal_pairs(parts.pop(), reaches, ends, lists.rows, lists.gaps)
    return lists


def _find_pairs(
    packed: PackedCodes, points: Points, reaches: FloatArray, max_pairs: int, n_jobs: int | None
) -> list[Pairs] | None:
    quantizer, n_rows = packed.quantizer, len(reaches)
    order = packed.tiles.order[:n_rows].astype(np.int64)
    all_positions = np.arange(len(packed.tiles.order), dtype=np.uint32)
    by_position = packed.tiles._replace(order=all_positions, n_positions=n_rows)  # so that hits are positions
    parts: list[Pairs] = []
    n_pairs = 0
    lock = threading.Lock()

    def find_span(span: slice) -> None:
        nonlocal n_pairs
        n_queries = span.stop - span.start
        batch = Batch.empty(quantizer, n_queries, 1, SPARE_CANDIDATES)
        candidates, codes = batch.candidates, batch.codes
        positions = np.arange(span.start, span.start + len(batch.query_ids))
        rows = order[positions.clip(max=span.stop - 1)]
        quantize_rows(points, rows, packed.params, codes)
        offsets = quantizer.offsets(codes)
        candidates.limits[:] = np.where(positions < span.stop, offsets + reaches[rows], -np.inf)
        candidates.next_tiles[:] = positions[::QUERY_BLOCK] // TILE_ROWS
        room = Pairs.empty(candidates.scores.size)
        finished = False
        while not finished and n_pairs <= max_pairs:
            finished, count = _filter_later_rows(quantizer, by_position, order, span.start, offsets, batch, room)
            with lock:
                parts.append(Pairs(*(array[:count].copy() for array in room)))
                n_pairs += count

    max_rows = max(QUERY_BLOCK, min(MAX_BATCH_ROWS, MAX_BATCH_WORDS // quantizer.n_words))
    parallel_slices(find_span, n_rows, filter_seconds(quantizer, n_rows / 2), n_jobs, max_rows, QUERY_BLOCK)
    return parts if n_pairs <= max_pairs else None


@kernel
def _filter_later_rows(
    quantizer: Quantizer,
    tiles: Tiles,
    order: IntArray,
    first_position: int,
    offsets: FloatArray,
    batch: Batch,
    pairs: Pairs,
) -> tuple[bool, int]:
    """Go on filtering for the rows from `first_position` on, and write the pairs that they make with later rows.

    Returns whether it reached the last tile, and how many pairs it wrote. The caller ensures that the batch has its
    codes, limits and next tiles, and that `pairs` has room for all its candidates.
    """
    candidates = batch.candidates
    for slot in range(len(offsets)):
        candidates.counts[slot] = 0
    finished = filter_tiles(quantizer, tiles, batch.codes, candidates, batch.log, len(tiles.words))
    count = 0
    for slot in range(len(offsets)):
        for i in range(candidates.counts[slot]):
            position = signed(candidates.rows[slot, i])
            if position >= first_position + slot:  # its own tile holds earlier rows too
                score = np.float64(candidates.scores[slot, i])
                gap = score - offsets[slot]
                pairs.first_rows[count] = order[first_position + slot]
                pairs.second_rows[count] = order[position]
                pairs.gaps[count] = gap - (abs(score) + abs(gap)) * FLOAT32_ROUNDING
                count += 1
    return finished, count


@kernel
def _deal_pairs(pairs: Pairs, reaches: FloatArray, ends: IntArray, rows: np.ndarray, gaps: np.ndarray) -> None:
    """Add each pair to the list of its first row and, if it is within reach, to that of its second.

    `ends` has the next place in each row's list. If `rows` is empty, it only counts. Otherwise the caller ensures room.
    """
    for i, gap in enumerate(pairs.gaps):
        row, other = pairs.first_rows[i], pairs.second_rows[i]
        _append(row, other, gap, ends, rows, gaps)
        if other != row and gap <= reaches[other]:
            _append(other, row, gap, ends, rows, gaps)


@inline
def _append(row: int, other: int, gap: float, ends: IntArray, rows: np.ndarray, gaps: np.ndarray) -> None:
    if len(rows):
        rows[unsigned(ends[row])] = other
        gaps[unsigned(ends[row])] = gap
    ends[row] += 1
