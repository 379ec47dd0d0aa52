"""The filter's inner loop: score a tile of rows against six queries, and compare while all is still in registers."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.jit import inline, kernel
from nearkin.runtime.lanes import Lanes, bits, first_lanes, load, load_some, lowest_bit, smallest_to, spread, store
from nearkin.runtime.processor import REGISTER_BITS, REGISTERS
from nearkin.search.grid import Grid

LANES = REGISTER_BITS // 32
TILE = LANES * REGISTERS // 8  # rows; their scores for six queries fill three quarters of the registers
TEAM = 6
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


@inline
def _note_passes(scores: Lanes, limit: float, pending: Pending, query: int, order: np.ndarray, first: int) -> None:
    passed = bits(scores <= limit) & bits(first_lanes(len(order) - first, TILE))  # the last tile is padded
    if passed:
        spare, count = len(pending.counts), np.uint64(pending.counts[query])
        store(pending.scores, spare * pending.scores.shape[1], scores)
        while passed:
            lane = np.uint64(lowest_bit(passed))
            passed &= passed - 1
            pending.scores[query, count] = pending.scores[spare, lane]
            pending.rows[query, count] = order[np.uint64(first) + lane]
            count += np.uint64(1)
        pending.counts[query] = count


@kernel
def sweep(grid: Grid, panels: Panels, queries: np.ndarray, limits: np.ndarray, pending: Pending, stop: int) -> bool:
    """Advance every team to tile `stop`. Return False if some had to halt because their lists were full.

    `queries` holds their words, and `limits` is room for `pending.limits` in the type of the scores.
    """
    depth, full = queries.shape[1], pending.rows.shape[1] - TILE
    block = max(
        1, (FIRST_LEVEL_BYTES if depth * TILE * 4 <= FIRST_LEVEL_BYTES else SECOND_LEVEL_BYTES) // (depth * TILE * 4)
    )
    for query in range(len(limits)):
        limits[query] = grid.typed(pending.limits[query])
    begin, finished = stop, True
    for team in range(len(pending.tiles_done)):
        begin = min(begin, pending.tiles_done[team])
    for top in range(begin, stop, block):
        for team in range(len(pending.tiles_done)):
            tile, q0 = pending.tiles_done[team], team * TEAM
            q1, q2, q3, q4, q5 = q0 + 1, q0 + 2, q0 + 3, q0 + 4, q0 + 5
            l0, l1, l2, l3, l4, l5 = limits[q0], limits[q1], limits[q2], limits[q3], limits[q4], limits[q5]
            while top <= tile < min(top + block, stop):
                s0 = s1 = s2 = s3 = s4 = s5 = load(panels.starts, tile * TILE, TILE)
                for word in range(depth):
                    rows = load(panels.words, (tile * depth + word) * TILE, TILE)
                    s0 = grid.step(s0, rows, spread(queries[q0, word], TILE))
                    s1 = grid.step(s1, rows, spread(queries[q1, word], TILE))
                    s2 = grid.step(s2, rows, spread(queries[q2, word], TILE))
                    s3 = grid.step(s3, rows, spread(queries[q3, word], TILE))
                    s4 = grid.step(s4, rows, spread(queries[q4, word], TILE))
                    s5 = grid.step(s5, rows, spread(queries[q5, word], TILE))
                s0, s1, s2 = grid.close(s0), grid.close(s1), grid.close(s2)
                s3, s4, s5 = grid.close(s3), grid.close(s4), grid.close(s5)
                passes = (smallest_to(s0, LANES) <= l0) | (smallest_to(s1, LANES) <= l1)
                passes |= (smallest_to(s2, LANES) <= l2) | (smallest_to(s3, LANES) <= l3)
                passes |= (smallest_to(s4, LANES) <= l4) | (smallest_to(s5, LANES) <= l5)
                first = tile * TILE
                tile += 1
                if bits(passes):
                    _note_passes(s0, l0, pending, q0, panels.order, first)
                    _note_passes(s1, l1, pending, q1, panels.order, first)
                    _note_passes(s2, l2, pending, q2, panels.order, first)
                    _note_passes(s3, l3, pending, q3, panels.order, first)
                    _note_passes(s4, l4, pending, q4, panels.order, first)
                    _note_passes(s5, l5, pending, q5, panels.order, first)
                    if bits(load_some(pending.counts, q0, TEAM, 8) > full):
                        finished, tile = False, -tile  # negative until this call ends, so that no later block runs
            pending.tiles_done[team] = tile
    for team in range(len(pending.tiles_done)):
        pending.tiles_done[team] = abs(pending.tiles_done[team])
    return finished
