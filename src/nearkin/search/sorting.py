"""Sorting (distance, row) pairs, mostly without the unpredictable branches that make comparison sorts slow.

1. Map each distance linearly to a small integer, its *sort key*, and radix-sort by that. The pairs are then in order,
   except among those that share a key.
2. Treat each long run of one key in the same way. Its distances span a narrower range, so new keys tell them apart.
   If they are all equal, the row is the key.
3. Finish with an insertion sort, which has only the short runs left to put right.

The radix sort moves *entries*: 64-bit words with the sort key in the high half, and the pair's position in the low.
"""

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
from nearkin.runtime.types import FloatArray, IntArray

MAX_SHORT_RUN = 12  # up to this many pairs, insertion is quicker
MAX_DIGIT_BITS = 11  # for one pass of the radix sort
MAX_KEY_BITS = 2 * MAX_DIGIT_BITS  # for keys made from distances
MAX_FLOAT = float(np.finfo(np.float64).max)
LANES = 8

# The lists of a `sort_workspace`.
ENTRIES = 0
SPARE_ENTRIES = 1  # each pass of the radix sort moves the entries from one of these two to the other
BUCKETS = 2
RUN_STACK = 3
OLD_DISTANCES = 4
OLD_ROWS = 5
N_LISTS = 6

SORTED_BY_ROW = -1  # in place of the number of a list
KEY_SHIFT = 32
# Unsigned, since Numba gives a signed result if either side is signed, and checks signed indices for being negative.
UNSIGNED_KEY_SHIFT = unsigned(KEY_SHIFT)
POSITION_MASK = unsigned((1 << KEY_SHIFT) - 1)
ONE = unsigned(1)


def sort_workspace(n_pairs: int) -> np.ndarray:
    """Working space for sorting up to this many pairs."""
    return np.empty((N_LISTS, 2 * n_pairs), np.uint64)


@subroutine
def sort_pairs(distances: FloatArray, rows: IntArray, n_pairs: int, workspace: np.ndarray, by_row: bool) -> None:
    """Sort the first `n_pairs` in place, by (distance, row) or by row alone.

    The caller ensures that rows are under 2³², that no distance is NaN, and that the workspace is large enough.
    """
    stack = workspace[RUN_STACK].view(np.int64)  # the begin and the end of each run still to be sorted
    height = 0
    if n_pairs > MAX_SHORT_RUN:
        stack[0] = 0
        stack[1] = n_pairs
        height = 2
    while height:
        height -= 2
        begin = stack[height]
        end = stack[height + 1]
        sorted_list = _sort_by_key(distances[begin:end], rows[begin:end], workspace, by_row)
        if by_row:
            return
        if sorted_list == SORTED_BY_ROW:
            continue
        # Stack the long runs. One starts wherever the key is still the same MAX_SHORT_RUN entries later.
        entries = workspace[sorted_list, : end - begin]
        at = 0
        while at + MAX_SHORT_RUN < len(entries):
            if entries[at] >> UNSIGNED_KEY_SHIFT != entries[at + MAX_SHORT_RUN] >> UNSIGNED_KEY_SHIFT:
                at += 1
                continue
            run_end = _run_end(entries, at)
            if run_end - at < len(entries):  # otherwise the same keys would come out for ever
                stack[height] = begin + at
                stack[height + 1] = begin + run_end
                height += 2
            at = run_end
    for i in range(1, n_pairs):
        insert_in_order(distances, rows, i, distances[i], rows[i], by_row)


@inline
def _sort_by_key(distances: FloatArray, rows: IntArray, workspace: np.ndarray, by_row: bool) -> int:
    """Reorder the pairs by sort key, and return which list of the workspace holds their sorted entries.

    With `by_row`, or if all the distances are equal, the key is the row and the answer is SORTED_BY_ROW.
    """
    n_pairs = len(rows)
    low, high = (0.0, 0.0) if by_row else _min_and_max(distances)
    entries = workspace[ENTRIES]
    old_distances = workspace[OLD_DISTANCES].view(np.float64)
    old_rows = workspace[OLD_ROWS]
    row_is_key = min(high, MAX_FLOAT) <= low
    key_bits = min(2 * bit_length(n_pairs) - 2, MAX_KEY_BITS)  # about n² keys, so that few pairs share one
    max_key = (1 << key_bits) - 1.0

    all_row_bits = 0
    for i in range(n_pairs):
        distance, row = distances[i], rows[i]
        old_distances[i] = distance
        old_rows[i] = row
        all_row_bits |= row
    if row_is_key:
        for i in range(n_pairs):
            entries[i] = (rows[i] << KEY_SHIFT) | i
    else:
        for i in range(n_pairs):
            scaled = (distances[i] - low) / (high - low) * max_key
            key = signed(scaled if scaled < max_key else max_key)  # an infinite distance scales to NaN, and goes last
            entries[i] = (key << KEY_SHIFT) | i

    sorted_list = _radix_sort(workspace, n_pairs, bit_length(all_row_bits) if row_is_key else key_bits)
    entries = workspace[sorted_list]
    for i in range(n_pairs):
        old_position = entries[i] & POSITION_MASK
        distances[i], rows[i] = old_distances[old_position], old_rows[old_position]
    return SORTED_BY_ROW if row_is_key else sorted_list


@inline
def _min_and_max(distances: FloatArray) -> tuple[float, float]:
    """The least and the greatest distance. The least is finite even if none of them is."""
    low = broadcast(MAX_FLOAT, LANES)
    high = broadcast(-MAX_FLOAT, LANES)
    for at in range(0, len(distances), LANES):
        n_left = len(distances) - at
        values = where(prefix_mask(n_left, LANES), load_partial(distances, at, n_left, LANES), np.nan)
        low = minimum(values, low)  # these two skip NaN
        high = maximum(values, high)
    return reduce_min(low), reduce_max(high)


@inline
def _radix_sort(workspace: np.ndarray, n_entries: int, key_bits: int) -> int:
    """Sort the ENTRIES list by key, lowest digit first, and return the list in which they end up."""
    widest_digit = min(bit_length(n_entries), MAX_DIGIT_BITS)  # about as many buckets as entries
    n_passes = -(-key_bits // widest_digit)  # both divisions round up
    digit_bits = -(-key_bits // max(n_passes, 1))
    buckets = workspace[BUCKETS, : 1 << digit_bits]
    digit_mask = unsigned((1 << digit_bits) - 1)
    source_list = ENTRIES
    target_list = SPARE_ENTRIES
    for digit in range(n_passes):
        source = workspace[source_list, :n_entries]
        target = workspace[target_list]
        source_list, target_list = target_list, source_list
        shift = unsigned(KEY_SHIFT + digit * digit_bits)
        # Count the entries of each bucket.
        for bucket in range(len(buckets)):
            buckets[bucket] = 0
        for entry in source:
            buckets[(entry >> shift) & digit_mask] += ONE
        # Turn each count into the position at which its bucket starts.
        n_before = unsigned(0)
        for bucket in range(len(buckets)):
            count = buckets[bucket]
            buckets[bucket] = n_before
            n_before += count
        # Move each entry to the next free position of its bucket.
        for entry in source:
            position = buckets[(entry >> shift) & digit_mask]
            target[position] = entry
            buckets[(entry >> shift) & digit_mask] = position + ONE
    return source_list


@inline
def _run_end(entries: np.ndarray, at: int) -> int:
    """The position after the last of the sorted entries that share the key of `entries[at]`."""
    while at + 1 < len(entries) and entries[at + 1] >> UNSIGNED_KEY_SHIFT == entries[at] >> UNSIGNED_KEY_SHIFT:
        at += 1
    return at + 1


@inline
def insert_in_order(
    distances: FloatArray, rows: IntArray, n_sorted: int, distance: float, row: int, by_row: bool
) -> None:
    """Add a pair to the first `n_sorted`, which are in order. If the arrays are full, the last pair drops off."""
    position = unsigned(n_sorted)
    while position:
        left = position - ONE
        row_decides = by_row | (distances[left] == distance)
        left_is_after = rows[left] > row if row_decides else distances[left] > distance
        if not left_is_after:
            break
        if position < len(rows):
            distances[position], rows[position] = distances[left], rows[left]
        position = left
    if position < len(rows):
        distances[position] = distance
        rows[position] = row
