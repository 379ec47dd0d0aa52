"""Merging identical rows, so that a million copies cost the search no more than one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.jit.decorators import inline, signed, small_kernel, unsigned
from nearkin.jit.simd import prefetch
from nearkin.runtime.types import IntArray, Matrix
from nearkin.search.topk import Neighbors, TopK, insert, push_steps, reset, write_result

MIN_ROWS = 256  # with fewer, even all of them tied cost little
MIN_COPIES_PER_ROW = 0.25  # merging pays if the average row has more other rows identical to it than this
MAX_UNSAMPLED_VALUES = 20_000  # so few are grouped sooner than sampled
LEADING_COLUMNS = 8  # most wide rows already differ in these
HASH_MULTIPLIER = unsigned(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
PREFETCH_ROWS = 16
WORDS_PER_SPARSE_VALUE = 4  # its column and its value, each as a float64


class DuplicateGroups(NamedTuple):
    """Identical rows, numbered by first appearance. Group g is `members[offsets[g]:offsets[g + 1]]`, ascending."""

    group_of_row: IntArray  # the group of each training row
    offsets: IntArray
    members: IntArray

    @classmethod
    def from_group_ids(cls, group_of_row: IntArray) -> "DuplicateGroups":
        offsets = np.concatenate([[0], np.cumsum(np.bincount(group_of_row))])
        members = np.empty(len(group_of_row), np.int64)
        _list_members(group_of_row, offsets[:-1].copy(), members)
        return cls(group_of_row, offsets, members)

    @property
    def first_rows(self) -> IntArray:
        """The first row of each group."""
        return self.members[self.offsets[:-1]]

    def membership(self) -> sparse.csr_array:
        """A sparse [group, row] matrix of ones."""
        return sparse.csr_array((np.ones(len(self.members)), self.members, self.offsets))


def find_groups(rows: Matrix) -> DuplicateGroups | None:
    """The groups of identical rows, or None if there are too few duplicates to be worth merging."""
    n_rows = rows.shape[0]
    if n_rows < MIN_ROWS:
        return None
    if rows.size > MAX_UNSAMPLED_VALUES and not _sample_has_many_duplicates(rows):
        return None
    group_of_row = _group_ids(rows)
    return DuplicateGroups.from_group_ids(group_of_row) if _has_many_duplicates(group_of_row, n_rows) else None


def _sample_has_many_duplicates(rows: Matrix) -> bool:
    """A quick test. As with birthdays, a few times √n rows are enough to show identical pairs."""
    n_rows = rows.shape[0]
    sample = np.random.default_rng(0).choice(n_rows, int(8 * n_rows**0.5), replace=False)
    if isinstance(rows, np.ndarray) and rows.shape[1] > 2 * LEADING_COLUMNS:
        leading = np.ascontiguousarray(rows[sample, :LEADING_COLUMNS])
        if not _has_many_duplicates(_group_ids(leading), n_rows):
            return False
    return _has_many_duplicates(_group_ids(rows[sample]), n_rows)


def _has_many_duplicates(sample_groups: IntArray, n_rows: int) -> bool:
    """Whether merging `n_rows` rows would pay, judged from the groups of a sample of them."""
    sizes = np.bincount(sample_groups)
    n_identical_pairs = int(sizes @ sizes - len(sample_groups))
    return n_identical_pairs / len(sample_groups) ** 2 * n_rows > MIN_COPIES_PER_ROW


def _group_ids(rows: Matrix) -> IntArray:
    """For each row of a C-ordered array or a CSR matrix, the number of its group of identical rows."""
    n_rows = rows.shape[0]
    if isinstance(rows, np.ndarray):
        words = rows.reshape(-1).view(np.uint32)
        offsets = np.arange(n_rows + 1) * (len(words) // n_rows)
    else:
        words = np.column_stack([rows.indices, rows.data]).reshape(-1).view(np.uint32)
        offsets = rows.indptr.astype(np.int64) * WORDS_PER_SPARSE_VALUE
    group_of_row = np.empty(n_rows, np.int64)
    hash_table = np.zeros(1 << (n_rows * 3 // 2).bit_length(), np.int64)
    _assign_groups(words, offsets, np.empty_like(group_of_row), hash_table, group_of_row)
    return group_of_row


@small_kernel(lambda words, offsets, *_: 2 * len(words) + 6 * len(offsets))
def _assign_groups(
    words: np.ndarray, offsets: IntArray, hashes: IntArray, hash_table: IntArray, group_of_row: IntArray
) -> None:
    """Write each row's group to `group_of_row`. A row is the 32-bit `words[offsets[row]:offsets[row + 1]]`.

    `hashes` is working space, one for each row. `hash_table` is all zeros, and its length is a power of two above the
    number of rows. It comes to hold each group's first row plus 1, with linear probing.
    """
    n_groups = 0
    bucket_mask = len(hash_table) - 1
    for row in range(len(group_of_row)):
        # Each word is mixed with its position and the results are added, so that the loop can be vectorised.
        row_words = words[offsets[row] : offsets[row + 1]]
        total = unsigned(0)
        for i in range(len(row_words)):
            mixed = (unsigned(row_words[i]) + (unsigned(i + 1) << unsigned(32))) * HASH_MULTIPLIER
            total += (mixed ^ (mixed >> unsigned(29))) * HASH_MULTIPLIER
        hashes[row] = signed(((total ^ (total >> unsigned(32))) * HASH_MULTIPLIER) >> unsigned(24))
    for row in range(len(group_of_row)):
        prefetch(hash_table, hashes[min(row + PREFETCH_ROWS, len(group_of_row) - 1)] & bucket_mask)
        bucket = hashes[row] & bucket_mask
        while hash_table[bucket]:
            earlier_row = hash_table[bucket] - 1
            if hashes[earlier_row] == hashes[row] and _rows_equal(words, offsets, earlier_row, row):
                group_of_row[row] = group_of_row[earlier_row]
                break
            bucket = (bucket + 1) & bucket_mask
        else:
            hash_table[bucket] = row + 1
            group_of_row[row] = n_groups
            n_groups += 1


@inline
def _rows_equal(words: np.ndarray, offsets: IntArray, row: int, other_row: int) -> bool:
    """Whether two rows, laid out as for `_assign_groups`, have the same bits."""
    a = words[offsets[row] : offsets[row + 1]]
    b = words[offsets[other_row] : offsets[other_row + 1]]
    differing_bits = len(a) ^ len(b)
    for i in range(min(len(a), len(b))):
        differing_bits |= a[i] ^ b[i]
    return differing_bits == 0


@small_kernel(lambda group_of_row, *_: len(group_of_row))
def _list_members(group_of_row: IntArray, cursors: IntArray, members: IntArray) -> None:
    """Counting-sort the rows by group into `members`. `cursors` starts as each group's offset, and is used up.

    The caller ensures that those offsets come from the counts of `group_of_row`, and that `members` is as long as it.
    """
    for row, group in enumerate(group_of_row):
        members[cursors[group]] = row
        cursors[group] += 1


@small_kernel(lambda nearest, groups, begin, end, topk, _: (end - begin) * topk.k * push_steps(topk.k))
def expand_groups(
    nearest: Neighbors, groups: DuplicateGroups, begin: int, end: int, topk: TopK, result: Neighbors
) -> None:
    """For queries `begin` to `end`, write to `result` the k nearest rows, given the k `nearest` groups, nearest first.

    Groups at the same distance compete by row number, so each of them offers as many rows as there are places left.
    """
    for query in range(begin, end):
        reset(topk, 0, np.inf)
        n_nearer = n_tied = 0  # rows inserted at a smaller distance than the group at hand, and at the same one
        for rank in range(nearest.counts[query]):
            distance = nearest.distances[query, rank]
            group = nearest.rows[query, rank]
            if rank and distance > nearest.distances[query, rank - 1]:
                n_nearer += n_tied
                n_tied = 0
            n_offered = min(groups.offsets[group + 1] - groups.offsets[group], topk.k - n_nearer)
            if n_offered <= 0:
                break
            n_tied += n_offered
            for row in groups.members[groups.offsets[group] : groups.offsets[group] + n_offered]:
                insert(topk, 0, distance, row)
        write_result(topk, 0, result, query)
