"""Sorting pairs of a distance and a row, mostly without the branches that make comparison sorts slow."""

import numpy as np

from nearkin.runtime.jit import inline, routine, signed, unsigned
from nearkin.runtime.lanes import bit_length, first_lanes, largest, load_some, maximum, minimum, smallest, spread, where

CROWDED = 12  # up to this many pairs, insertion is quicker
LARGEST = float(np.finfo(np.float64).max)
LANES = 8
BUCKETS, CROWDS, OLD_DISTANCES, OLD_ROWS = range(2, 6)  # the lists of a `sorting_room`, after two of entries
ONE, HALF, LOW_HALF = unsigned(1), unsigned(32), unsigned((1 << 32) - 1)


def sorting_room(pairs: int) -> np.ndarray:
    return np.empty((6, 2 * pairs), np.uint64)


@inline
def _extent(distances: np.ndarray) -> tuple[float, float]:
    low, high = spread(LARGEST, LANES), spread(-LARGEST, LANES)
    for at in range(0, len(distances), LANES):
        some = where(
            first_lanes(len(distances) - at, LANES), load_some(distances, at, len(distances) - at, LANES), np.nan
        )
        low, high = minimum(some, low), maximum(some, high)
    return smallest(low), largest(high)


@inline
def _radix_sort(room: np.ndarray, count: int, code_bits: int) -> int:
    """Sort the entries of list 0 by the code in their high half, and return the list in which they end."""
    passes = -(-code_bits // min(bit_length(count), 11))  # about as many buckets as entries
    digit_bits = -(-code_bits // max(passes, 1))
    buckets, mask = room[BUCKETS, : 1 << digit_bits], unsigned((1 << digit_bits) - 1)
    for digit in range(passes):
        entries, spare = room[digit & 1, :count], room[1 - (digit & 1)]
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
    return passes & 1


@inline
def _sort_roughly(distances: np.ndarray, rows: np.ndarray, room: np.ndarray, by_row: bool) -> int:
    """Sort by a code for the distance, and return the list of sorted codes. If all are tied, by row, and return -1."""
    count = len(rows)
    low, high = (0.0, 0.0) if by_row else _extent(distances)
    entries, old_distances, old_rows = room[0], room[OLD_DISTANCES].view(np.float64), room[OLD_ROWS]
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
    return -1 if tied else ending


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


@routine
def sort_pairs(distances: np.ndarray, rows: np.ndarray, count: int, room: np.ndarray, by_row: bool) -> None:
    """By (distance, row), or by row. Crowds that share a code are sorted again, and insertion finishes the rest."""
    crowds = room[CROWDS].view(np.int64)
    crowds[0], crowds[1], waiting = 0, count, 2 * (count > CROWDED)
    while waiting:
        waiting -= 2
        begin, end = crowds[waiting], crowds[waiting + 1]
        ending = _sort_roughly(distances[begin:end], rows[begin:end], room, by_row)
        codes, at = room[ending, : 0 if ending < 0 else end - begin], 0
        while at + CROWDED < len(codes):
            stop = at + 1
            if codes[at] >> HALF == codes[at + CROWDED] >> HALF:
                while stop < len(codes) and codes[stop] >> HALF == codes[at] >> HALF:
                    stop += 1
                if stop - at < len(codes):
                    crowds[waiting], crowds[waiting + 1], waiting = begin + at, begin + stop, waiting + 2
            at = stop
    for i in range(1, 0 if by_row and count > CROWDED else count):
        insert_in_order(distances, rows, i, distances[i], rows[i], by_row)
