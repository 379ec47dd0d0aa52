"""The filter's inner loops, laid out like those of a matrix product.

The micro-kernel scores one *tile* of rows against one *query block*. All those scores stay in registers, and are
compared there with each query's limit. Nearly always none passes, and nothing is written to memory.

    for each chunk of tiles                 small enough to stay in the cache
        for each query block
            for each tile of the chunk      `_microkernel`
                for each word of the codes
                    score TILE_ROWS rows against QUERY_BLOCK queries

A row whose score is within a query's limit is a *hit*. Hits go to a `HitLog`, and from there to the `Candidates`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.jit.compress import REGISTER_LANES, compress
from nearkin.jit.cpu import N_REGISTERS, aligned_empty
from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import (
    Vector,
    bit_count,
    broadcast,
    convert,
    load,
    minimum,
    movemask,
    prefetch,
    prefix_mask,
    reduce_min_to,
    store,
)
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.codes import Codes
from nearkin.search.quantized.quantizers import WORD_BYTES, Quantizer

QUERY_BLOCK = 6  # queries; `_microkernel` is written out for this many
Slots: TypeAlias = tuple[int, int, int, int, int, int]  # the queries of one block
TILE_ROWS = REGISTER_LANES * N_REGISTERS // 8  # their scores for a query block fill three quarters of the registers

CACHE_LINE_WORDS = 16
L1_CHUNK_BYTES = 16_000
L2_CHUNK_BYTES = 200_000
MIN_L1_CHUNK_TILES = 4  # where fewer fit in the first-level cache, chunks are sized for the second

LOG_HITS = 128  # the log is flushed once it has this many
HEADROOM = LOG_HITS + TILE_ROWS + 16  # the most that one flush writes to one query's candidates, in whole vectors
# The fields of a log entry.
HIT_BITS = 0  # one for each row of the tile
SLOT = 1
FIRST_POSITION = 2  # of the tile


class Tiles(NamedTuple):
    """The codes of the training rows. The row at *position* p is in tile p // TILE_ROWS. The last tile is padded."""

    words: np.ndarray  # [tile, word, row in tile]
    initial_scores: np.ndarray  # by position
    order: np.ndarray  # the training row at each position
    n_positions: int  # without any padding after the last row


class Candidates(NamedTuple):
    """For each query's slot, the rows that have passed the filter but are not yet measured."""

    scores: np.ndarray  # [slot, candidate], in float32
    rows: np.ndarray  # [slot, candidate], and one more list for `rerank`
    counts: IntArray
    limits: FloatArray  # a row passes if its score is at most this
    next_tiles: IntArray  # for each query block, the first tile that it has not scored

    @classmethod
    def empty(cls, n_slots: int, capacity: int) -> "Candidates":
        return cls(
            scores=np.empty((n_slots, capacity), np.float32),
            rows=np.empty((n_slots + 1, capacity), np.uint32),
            counts=np.empty(n_slots, np.int64),
            limits=np.empty(n_slots),
            next_tiles=np.empty(n_slots // QUERY_BLOCK, np.int64),
        )


class HitLog(NamedTuple):
    """An entry for each tile and query with a hit. Logging takes no branch, so it is cheaper than acting at once."""

    scores: np.ndarray  # [entry, row in tile]
    entries: IntArray  # [entry, field]
    limits: np.ndarray  # `Candidates.limits`, in the type of the scores

    @classmethod
    def empty(cls, n_slots: int, score_type: type[np.number]) -> "HitLog":
        max_entries = LOG_HITS + QUERY_BLOCK + 1
        return cls(
            scores=aligned_empty((max_entries, TILE_ROWS), score_type),
            entries=np.empty((max_entries, 3), np.int64),
            limits=np.empty(n_slots, score_type),
        )


@subroutine
def filter_tiles(
    quantizer: Quantizer, tiles: Tiles, queries: Codes, candidates: Candidates, log: HitLog, stop_tile: int
) -> bool:
    """Advance every query block to `stop_tile`, adding its hits to the candidates.

    `queries` holds the codes by slot, in whole query blocks. Returns False if some block halted early, because
    one of its lists was nearly full. The caller then re-ranks those candidates and calls again.
    """
    tile_words = queries.words.shape[1] * TILE_ROWS
    tile_bytes = tile_words * WORD_BYTES
    chunk_bytes = L1_CHUNK_BYTES if MIN_L1_CHUNK_TILES * tile_bytes <= L1_CHUNK_BYTES else L2_CHUNK_BYTES
    chunk_tiles = max(1, chunk_bytes // tile_bytes)
    for slot in range(len(log.limits)):
        log.limits[slot] = quantizer.castable_limit(candidates.limits[slot])
    first_tile = stop_tile
    for tile in candidates.next_tiles:
        first_tile = min(first_tile, tile)

    finished = True
    for chunk_start in range(first_tile, stop_tile, chunk_tiles):
        chunk_stop = min(chunk_start + chunk_tiles, stop_tile)
        # The next chunk comes from memory a line at a time while this one is worked on.
        prefetch_at = chunk_stop * tile_words
        prefetch_stop = (chunk_stop + chunk_tiles) * tile_words
        for block in range(len(candidates.next_tiles)):
            first = block * QUERY_BLOCK
            slots = first, first + 1, first + 2, first + 3, first + 4, first + 5
            stop_position = min(chunk_stop * TILE_ROWS, tiles.n_positions)
            tile = candidates.next_tiles[block]
            tile, prefetch_at = filter_block(
                quantizer, tiles, queries, candidates, log, slots, tile, stop_position, prefetch_at, prefetch_stop
            )
            candidates.next_tiles[block] = tile
            finished &= tile >= chunk_stop
    return finished


@inline
def filter_block(
    quantizer: Quantizer,
    tiles: Tiles,
    queries: Codes,
    candidates: Candidates,
    log: HitLog,
    slots: Slots,
    tile: int,
    stop_position: int,
    prefetch_at: int,
    prefetch_stop: int,
) -> tuple[int, int]:
    """Add to the candidates of one query block its hits from this tile on, among the positions before `stop_position`.

    It halts early if one of their lists is nearly full. Returns the next tile, and the next word to prefetch.
    """
    while tile * TILE_ROWS < stop_position:
        longest = 0
        for slot in slots:
            longest = max(longest, candidates.counts[unsigned(slot)])
        if longest > candidates.rows.shape[1] - HEADROOM:
            break
        tile, n_entries, prefetch_at = _microkernel(
            quantizer, tiles, queries, log, slots, tile, stop_position, prefetch_at, prefetch_stop
        )
        _flush_log(log, n_entries, tiles.order, candidates)
    return tile, prefetch_at


@inline
def _score_tile(
    quantizer: Quantizer, tiles: Tiles, tile: int, queries: Codes, slots: Slots, prefetch_at: int
) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector]:
    """The scores of one tile against each of six queries. Each word of the tile is loaded once, and used six times.

    Each query has its own variables, since an array would put their scores in memory.
    """
    words, starts = queries.words, queries.run_starts
    n_words = words.shape[1]
    q0, q1, q2 = words[unsigned(slots[0])], words[unsigned(slots[1])], words[unsigned(slots[2])]
    q3, q4, q5 = words[unsigned(slots[3])], words[unsigned(slots[4])], words[unsigned(slots[5])]
    s0 = s1 = s2 = s3 = s4 = s5 = load(tiles.initial_scores, tile * TILE_ROWS, TILE_ROWS)
    start = run = 0
    while True:
        stop = min(start + quantizer.run_words(n_words), n_words)
        r0, r1 = quantizer.start_run(s0, starts, slots[0], run), quantizer.start_run(s1, starts, slots[1], run)
        r2, r3 = quantizer.start_run(s2, starts, slots[2], run), quantizer.start_run(s3, starts, slots[3], run)
        r4, r5 = quantizer.start_run(s4, starts, slots[4], run), quantizer.start_run(s5, starts, slots[5], run)
        for word in range(start, stop):
            rows = load(tiles.words, (tile * n_words + word) * TILE_ROWS, TILE_ROWS)
            prefetch(tiles.words, prefetch_at + word * CACHE_LINE_WORDS)
            at = unsigned(word)
            r0 = quantizer.score_word(r0, rows, broadcast(q0[at], TILE_ROWS))
            r1 = quantizer.score_word(r1, rows, broadcast(q1[at], TILE_ROWS))
            r2 = quantizer.score_word(r2, rows, broadcast(q2[at], TILE_ROWS))
            r3 = quantizer.score_word(r3, rows, broadcast(q3[at], TILE_ROWS))
            r4 = quantizer.score_word(r4, rows, broadcast(q4[at], TILE_ROWS))
            r5 = quantizer.score_word(r5, rows, broadcast(q5[at], TILE_ROWS))
        s0, s1, s2 = quantizer.finish_run(s0, r0), quantizer.finish_run(s1, r1), quantizer.finish_run(s2, r2)
        s3, s4, s5 = quantizer.finish_run(s3, r3), quantizer.finish_run(s4, r4), quantizer.finish_run(s5, r5)
        if stop == n_words:
            break
        start, run = stop, run + 1
    return s0, s1, s2, s3, s4, s5


@kernel
def score_all(quantizer: Quantizer, tiles: Tiles, queries: Codes, first_slot: int, scores: np.ndarray) -> None:
    """Fill in `scores[i, position]` for the query in slot `first_slot` + i. It must hold whole blocks and tiles.

    If it has fewer columns than there are positions, they wrap round, and each column keeps its least score.
    """
    stride = scores.shape[1]
    for tile in range(len(tiles.words)):
        has_wrapped = tile * TILE_ROWS >= stride
        column = tile * TILE_ROWS % stride
        for i in range(0, len(scores), QUERY_BLOCK):
            first = first_slot + i
            slots = first, first + 1, first + 2, first + 3, first + 4, first + 5
            s0, s1, s2, s3, s4, s5 = _score_tile(quantizer, tiles, tile, queries, slots, signed(0))
            at = i * stride + column
            _store_least(scores, at, s0, has_wrapped)
            _store_least(scores, at + stride, s1, has_wrapped)
            _store_least(scores, at + 2 * stride, s2, has_wrapped)
            _store_least(scores, at + 3 * stride, s3, has_wrapped)
            _store_least(scores, at + 4 * stride, s4, has_wrapped)
            _store_least(scores, at + 5 * stride, s5, has_wrapped)


@inline
def _store_least(scores: np.ndarray, at: int, new: Vector, has_old: bool) -> None:
    store(scores, at, minimum(new, load(scores, at, TILE_ROWS)) if has_old else new)


@inline
def _microkernel(
    quantizer: Quantizer,
    tiles: Tiles,
    queries: Codes,
    log: HitLog,
    slots: Slots,
    tile: int,
    stop_position: int,
    prefetch_at: int,
    prefetch_stop: int,
) -> tuple[int, int, int]:
    """Score tiles against a query block, until `stop_position` or until the log is full.

    Returns the next tile, the number of entries logged, and the next word to prefetch.
    """
    n_words = queries.words.shape[1]
    limits = log.limits
    q0, q1, q2, q3, q4, q5 = slots
    limit0, limit1, limit2 = limits[unsigned(q0)], limits[unsigned(q1)], limits[unsigned(q2)]
    limit3, limit4, limit5 = limits[unsigned(q3)], limits[unsigned(q4)], limits[unsigned(q5)]
    n_entries = n_hits = 0
    while tile * TILE_ROWS < stop_position and n_hits < LOG_HITS:
        first_position = tile * TILE_ROWS

        # 1. Score.
        s0, s1, s2, s3, s4, s5 = _score_tile(quantizer, tiles, tile, queries, slots, prefetch_at)

        # 2. Compare. Each query's scores are folded into one register, and one branch serves all six.
        any_hit = (reduce_min_to(s0, REGISTER_LANES) <= limit0) | (reduce_min_to(s1, REGISTER_LANES) <= limit1)
        any_hit |= (reduce_min_to(s2, REGISTER_LANES) <= limit2) | (reduce_min_to(s3, REGISTER_LANES) <= limit3)
        any_hit |= (reduce_min_to(s4, REGISTER_LANES) <= limit4) | (reduce_min_to(s5, REGISTER_LANES) <= limit5)

        # 3. Log the hits, which is seldom needed.
        if movemask(any_hit):
            real_rows = movemask(prefix_mask(stop_position - first_position, TILE_ROWS))  # not the padding
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s0, q0, first_position, real_rows)
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s1, q1, first_position, real_rows)
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s2, q2, first_position, real_rows)
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s3, q3, first_position, real_rows)
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s4, q4, first_position, real_rows)
            n_entries, n_hits = _log_hits(log, n_entries, n_hits, s5, q5, first_position, real_rows)
        tile += 1
        prefetch_at = min(prefetch_at + n_words * CACHE_LINE_WORDS, prefetch_stop)
    return tile, n_entries, prefetch_at


@inline
def _log_hits(
    log: HitLog, n_entries: int, n_hits: int, scores: Vector, slot: int, first_position: int, real_rows: int
) -> tuple[int, int]:
    """Log one query's hits among the `real_rows` of one tile, and return the new numbers of entries and of hits.

    Branch-free: the entry is always written, but counted only if it has a hit.
    """
    hit_bits = movemask(scores <= log.limits[unsigned(slot)]) & real_rows
    entry = unsigned(n_entries)
    store(log.scores, n_entries * TILE_ROWS, scores)
    log.entries[entry, HIT_BITS] = hit_bits
    log.entries[entry, SLOT] = slot
    log.entries[entry, FIRST_POSITION] = first_position
    return n_entries + (hit_bits != 0), n_hits + bit_count(hit_bits)


@inline
def _flush_log(log: HitLog, n_entries: int, order: np.ndarray, candidates: Candidates) -> None:
    """Append each logged hit to its query's candidates. The caller ensures that those lists have HEADROOM."""
    capacity = candidates.rows.shape[1]
    for entry in range(n_entries):
        hit_bits, first_position = log.entries[entry, HIT_BITS], log.entries[entry, FIRST_POSITION]
        slot = log.entries[entry, SLOT]
        at = slot * capacity + candidates.counts[unsigned(slot)]
        candidates.counts[unsigned(slot)] += bit_count(hit_bits)
        for lane in range(0, TILE_ROWS, REGISTER_LANES):
            scores = convert(load(log.scores, entry * TILE_ROWS + lane, REGISTER_LANES), np.float32)
            rows = load(order, first_position + lane, REGISTER_LANES)
            at = append_candidates(candidates, at, hit_bits >> lane, scores, rows)


@inline
def append_candidates(candidates: Candidates, at: int, bits: int, scores: Vector, rows: Vector) -> int:
    """Write the lanes whose bits are set at this flat index, and return the next. It overwrites a whole vector."""
    store(candidates.scores, at, compress(bits, scores))
    store(candidates.rows, at, compress(bits, rows))
    return at + bit_count(bits & ((1 << REGISTER_LANES) - 1))
