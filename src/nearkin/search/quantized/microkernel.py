"""The filter's inner loop: score a tile of rows against six queries, and compare while all is still in registers."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import REGISTER_BITS, REGISTERS, aligned_empty
from nearkin.jit.decorators import inline, signed, subroutine, unsigned
from nearkin.jit.simd import (
    Vector,
    bit_count,
    broadcast,
    load,
    load_partial,
    movemask,
    prefetch,
    prefix_mask,
    reduce_min_to,
    store,
    trailing_zeros,
)
from nearkin.search.quantized.quantizers import Grid

LANES = REGISTER_BITS // 32
TILE_ROWS = LANES * REGISTERS // 8  # rows; their scores for six queries fill three quarters of the registers
TEAM = 6
LINE = 16  # words in a cache line
LOG_PASSES = 128
HEADROOM = LOG_PASSES + TILE_ROWS  # the most that one log adds to a list
FIRST_LEVEL_BYTES, SECOND_LEVEL_BYTES = 16_000, 200_000


class Panels(NamedTuple):
    """Rounded rows, as `words[tile, word, row in tile]`. Position p holds training row `order[p]`."""

    words: np.ndarray
    starts: np.ndarray
    order: np.ndarray


class Pending(NamedTuple):
    """For each query, the rows that have passed the filter but are not yet measured."""

    scores: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    limits: np.ndarray  # a row passes if its score is at most this
    tiles_done: np.ndarray  # for each team of queries

    @classmethod
    def empty(cls, queries: int, room: int) -> "Pending":
        lists = np.empty((queries, room), np.float32), np.empty((queries + 1, room), np.uint32)  # one list is spare
        return cls(*lists, np.empty(queries, np.int64), np.empty(queries), np.empty(queries // TEAM, np.int64))


class Log(NamedTuple):
    """Tiles in which a query had a pass. Listing them takes no branch, so it is cheaper than acting on each at once."""

    scores: np.ndarray
    entries: np.ndarray  # the mask of rows that passed, the query, and the first position of the tile
    limits: np.ndarray  # `Pending.limits` in the type of the scores

    @classmethod
    def empty(cls, queries: int, score_type: type) -> "Log":
        entries = LOG_PASSES + TEAM + 1
        return cls(
            aligned_empty((entries, TILE_ROWS), score_type),
            np.empty((entries, 3), np.int64),
            np.empty(queries, score_type),
        )


@inline
def _note(log: Log, size: tuple[int, int], scores: Vector, query: int, first: int, real: int) -> tuple[int, int]:
    """`size` counts the log's entries and passes."""
    entries, passes = size
    passed, at = movemask(scores <= log.limits[unsigned(query)]) & real, unsigned(entries)
    store(log.scores, entries * TILE_ROWS, scores)
    log.entries[at, 0], log.entries[at, 1], log.entries[at, 2] = passed, query, first
    return entries + (passed != 0), passes + bit_count(passed)


@inline
def _drain(log: Log, passes: int, order: np.ndarray, pending: Pending) -> None:
    at, passed = unsigned(0), log.entries[0, 0]
    for _ in range(passes):
        query, lane = unsigned(log.entries[at, 1]), unsigned(trailing_zeros(passed))
        count = unsigned(pending.counts[query])
        pending.scores[query, count] = log.scores[at, lane]
        pending.rows[query, count] = order[unsigned(log.entries[at, 2]) + lane]
        pending.counts[query] += 1
        passed &= passed - 1
        at += unsigned(passed == 0)
        passed |= log.entries[at, 0] & -signed(passed == 0)


@subroutine
def sweep(grid: Grid, panels: Panels, queries: np.ndarray, pending: Pending, log: Log, stop: int) -> bool:
    """Advance every team of `queries`, given as words, to tile `stop`. False if some halted, their lists full."""
    depth, full, limits = queries.shape[1], pending.rows.shape[1] - HEADROOM, log.limits
    tile_bytes = depth * TILE_ROWS * 4
    block = max(1, (FIRST_LEVEL_BYTES if 4 * tile_bytes <= FIRST_LEVEL_BYTES else SECOND_LEVEL_BYTES) // tile_bytes)
    for query in range(len(limits)):
        limits[query] = grid.typed(pending.limits[query])
    begin, finished = stop, True
    for tile in pending.tiles_done:
        begin = min(begin, tile)
    for top in range(begin, stop, block):
        end = min(top + block, stop)
        # The next block comes from memory a line at a time while this one is worked on.
        coming, last_coming = end * depth * TILE_ROWS, (end + block) * depth * TILE_ROWS
        for team in range(len(pending.tiles_done)):
            tile, q0 = pending.tiles_done[team], team * TEAM
            q1, q2, q3, q4, q5 = q0 + 1, q0 + 2, q0 + 3, q0 + 4, q0 + 5
            l0, l1, l2, l3, l4, l5 = limits[q0], limits[q1], limits[q2], limits[q3], limits[q4], limits[q5]
            while tile < end:
                if movemask(load_partial(pending.counts, q0, TEAM, 8) > full):
                    finished = False
                    break
                size = 0, 0
                while tile < end and size[1] < LOG_PASSES:
                    s0 = s1 = s2 = s3 = s4 = s5 = load(panels.starts, tile * TILE_ROWS, TILE_ROWS)
                    for word in range(depth):
                        rows = load(panels.words, (tile * depth + word) * TILE_ROWS, TILE_ROWS)
                        prefetch(panels.words, coming + word * LINE)
                        s0 = grid.step(s0, rows, broadcast(queries[q0, word], TILE_ROWS))
                        s1 = grid.step(s1, rows, broadcast(queries[q1, word], TILE_ROWS))
                        s2 = grid.step(s2, rows, broadcast(queries[q2, word], TILE_ROWS))
                        s3 = grid.step(s3, rows, broadcast(queries[q3, word], TILE_ROWS))
                        s4 = grid.step(s4, rows, broadcast(queries[q4, word], TILE_ROWS))
                        s5 = grid.step(s5, rows, broadcast(queries[q5, word], TILE_ROWS))
                    s0, s1, s2 = grid.close(s0), grid.close(s1), grid.close(s2)
                    s3, s4, s5 = grid.close(s3), grid.close(s4), grid.close(s5)
                    passes = (reduce_min_to(s0, LANES) <= l0) | (reduce_min_to(s1, LANES) <= l1)
                    passes |= (reduce_min_to(s2, LANES) <= l2) | (reduce_min_to(s3, LANES) <= l3)
                    passes |= (reduce_min_to(s4, LANES) <= l4) | (reduce_min_to(s5, LANES) <= l5)
                    if movemask(passes):
                        first = tile * TILE_ROWS
                        real = movemask(prefix_mask(len(panels.order) - first, TILE_ROWS))  # the last tile is padded
                        size = _note(log, size, s0, q0, first, real)
                        size = _note(log, size, s1, q1, first, real)
                        size = _note(log, size, s2, q2, first, real)
                        size = _note(log, size, s3, q3, first, real)
                        size = _note(log, size, s4, q4, first, real)
                        size = _note(log, size, s5, q5, first, real)
                    tile, coming = tile + 1, min(coming + depth * LINE, last_coming)
                _drain(log, size[1], panels.order, pending)
            pending.tiles_done[team] = tile
    return finished
