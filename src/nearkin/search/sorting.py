"""Sorting pairs of a distance and a row, mostly without the branches that make comparison sorts slow."""

import numpy as np

from nearkin.jit.decorators import inline, signed, subroutine, unsigned
from nearkin.jit.simd import (
    bit_length,
    broadcast,
    load_partial,
    maximum,
    minimum,
    prefix_mask,
    reduce_max,
    reduce_min,
    where,
)

CROWDED = 12  # up to this many pairs, insertion is quicker
LARGEST = float(np.finfo(np.float64).max)
LANES = 8
ENTRIES, SPARE, BUCKETS, CROWDS, OLD_DISTANCES, OLD_ROWS = range(6)  # the lists of a `sorting_room`
TIED = -1
ONE, HALF, LOW_HALF = unsigned(1), unsigned(32), unsigned((1 << 32) - 1)


def sorting_room(pairs: int) -> np.ndarray:
    return np.empty((6, 2 * pairs), np.uint64)


@inline
def _extent(distances: np.ndarray) -> tuple[float, float]:
    low, high = broadcast(LARGEST, LANES), broadcast(-LARGEST, LANES)
    for at in range(0, len(distances), LANES):
        rest = len(distances) - at
        some = where(prefix_mask(rest, LANES), load_partial(distances, at, rest, LANES), np.nan)
        low, high = minimum(some, low), maximum(some, high)
    return reduce_min(low), reduce_max(high)


@inline
def _radix_sort(room: np.ndarray, count: int, code_bits: int) -> int:
    """Sort the ENTRIES by the code in their high half, and return the list in which they end."""
    passes = -(-code_bits // min(bit_length(count), 11))  # about as many buckets as entries
    digit_bits = -(-code_bits // max(passes, 1))
    buckets, mask = room[BUCKETS, : 1 << digit_bits], unsigned((1 << digit_bits) - 1)
    source, target = ENTRIES, SPARE
    for digit in range(passes):
        entries, spare = room[source, :count], room[target]
        source, target = target, source
        shift, before = unsigned(32 + digit * digit_bits), unsigned(0)
        for bucket in range(len(buckets)):
            buckets[bucket] = 0
        for entry in entries:
            buckets[entry >> shift & mask] += ONE
        for bucket in range(len(buckets)):
            buckets[bucket], before = before, before + buckets[bucket]
        for entry in entries:
            place = buckets[entry >> shift & mask]
            spare[place], buckets[entry >> shift & mask] = entry, place + ONE
    return source


@inline
def _sort_roughly(distances: np.ndarray, rows: np.ndarray, room: np.ndarray, by_row: bool) -> int:
    """Sort by a code for the distance, and return the list that holds the codes. Or, if all are TIED, by row."""
    count = len(rows)
    low, high = (0.0, 0.0) if by_row else _extent(distances)
    entries, old_distances, old_rows = room[ENTRIES], room[OLD_DISTANCES].view(np.float64), room[OLD_ROWS]
    tied, last_row, code_bits = min(high, LARGEST) <= low, 0, min(2 * bit_length(count) - 2, 22)
    last_code = (1 << code_bits) - 1.0
    for i in range(count):
        old_distances[i], old_rows[i], last_row = distances[i], rows[i], last_row | rows[i]
    if tied:
        for i in range(count):
            entries[i] = rows[i] << 32 | i
    else:
        for i in range(count):
            position = (distances[i] - low) / (high - low) * last_code
            entries[i] = signed(position if position < last_code else last_code) << 32 | i  # infinity, as NaN, is last
    ending = _radix_sort(room, count, bit_length(last_row) if tied else code_bits)
    entries = room[ending]
    for i in range(count):
        distances[i], rows[i] = old_distances[entries[i] & LOW_HALF], old_rows[entries[i] & LOW_HALF]
    return TIED if tied else ending


@inline
def insert_in_order(
    distances: np.ndarray, rows: np.ndarray, count: int, distance: float, row: int, by_row: bool
) -> None:
    """Add a pair to the first `count`, which are in order. If there is no room for one more, the last drops off."""
    place = unsigned(count)
    while place:
        before = place - ONE
        if not (rows[before] > row if by_row | (distances[before] == distance) else distances[before] > distance):
            break
        if place < len(rows):
            distances[place], rows[place] = distances[before], rows[before]
        place = before
    if place < len(rows):
        distances[place], rows[place] = distance, row


@inline
def _crowd_end(codes: np.ndarray, at: int) -> int:
    while at + 1 < len(codes) and codes[at + 1] >> HALF == codes[at] >> HALF:
        at += 1
    return at + 1


@subroutine
def sort_pairs(distances: np.ndarray, rows: np.ndarray, count: int, room: np.ndarray, by_row: bool) -> None:
    """By (distance, row), or by row. Crowds that share a code are sorted again, and insertion finishes the rest."""
    crowds, waiting = room[CROWDS].view(np.int64), 0  # a stack of (begin, end)
    if count > CROWDED:
        crowds[0], crowds[1], waiting = 0, count, 2
    while waiting:
        waiting -= 2
        begin, end = crowds[waiting], crowds[waiting + 1]
        ending = _sort_roughly(distances[begin:end], rows[begin:end], room, by_row)
        if by_row:
            return
        if ending == TIED:
            continue
        codes, at = room[ending, : end - begin], 0
        while at + CROWDED < len(codes):
            if codes[at] >> HALF != codes[at + CROWDED] >> HALF:
                at += 1
                continue
            stop = _crowd_end(codes, at)
            if stop - at < len(codes):
                crowds[waiting], crowds[waiting + 1], waiting = begin + at, begin + stop, waiting + 2
            at = stop
    for i in range(1, count):
        insert_in_order(distances, rows, i, distances[i], rows[i], by_row)
