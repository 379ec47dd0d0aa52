"""Merging identical rows, so that a million copies cost the search no more than one."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin.jit.decorators import inline, kernel, signed, unsigned
from nearkin.jit.simd import prefetch
from nearkin.search.topk import Neighbors, TopK, insert, start, write_result

FEWEST_ROWS = 256  # with fewer, even all of them tied cost little
SAMPLED_FROM = 20_000  # values; fewer are grouped sooner than sampled
GLANCE_COLUMNS = 8  # most wide rows already differ in these
MIX = unsigned(0x9E3779B97F4A7C15)


class DuplicateGroups(NamedTuple):
    """Identical rows, numbered by first appearance. Group g is `members[offsets[g]:offsets[g + 1]]`, ascending."""

    of_row: np.ndarray
    offsets: np.ndarray
    members: np.ndarray

    @classmethod
    def from_numbers(cls, of_row: np.ndarray) -> "DuplicateGroups":
        offsets = np.concatenate([[0], np.cumsum(np.bincount(of_row))])
        members = np.empty(len(of_row), np.int64)
        _list_members(of_row, offsets[:-1].copy(), members)
        return cls(of_row, offsets, members)

    @property
    def firsts(self) -> np.ndarray:
        return self.members[self.offsets[:-1]]

    def membership(self) -> Any:
        """A sparse [group, row] matrix of ones."""
        return sparse.csr_array((np.ones(len(self.members)), self.members, self.offsets))


@kernel
def _list_members(of_row: np.ndarray, cursors: np.ndarray, members: np.ndarray) -> None:
    for row, group in enumerate(of_row):
        members[cursors[group]] = row
        cursors[group] += 1


@inline
def _same(words: np.ndarray, offsets: np.ndarray, row: int, other: int) -> bool:
    a, b = words[offsets[row] : offsets[row + 1]], words[offsets[other] : offsets[other + 1]]
    differences = len(a) ^ len(b)
    for i in range(min(len(a), len(b))):
        differences |= a[i] ^ b[i]
    return differences == 0


@kernel
def _number_groups(
    words: np.ndarray, offsets: np.ndarray, hashes: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    """Give each row, `words[offsets[row]:offsets[row + 1]]`, its group. `table` is a zeroed hash table of rows + 1."""
    groups, mask = 0, len(table) - 1
    for row in range(len(out)):
        own, total = words[offsets[row] : offsets[row + 1]], unsigned(0)
        for i in range(len(own)):
            mixed = (unsigned(own[i]) + (unsigned(i + 1) << unsigned(32))) * MIX
            total += (mixed ^ (mixed >> unsigned(29))) * MIX
        hashes[row] = signed(((total ^ (total >> unsigned(32))) * MIX) >> unsigned(24))
    for row in range(len(out)):
        prefetch(table, hashes[min(row + 16, len(out) - 1)] & mask)
        at = hashes[row] & mask
        while table[at]:
            twin = table[at] - 1
            if hashes[twin] == hashes[row] and _same(words, offsets, twin, row):
                out[row] = out[twin]
                break
            at = (at + 1) & mask
        else:
            table[at], out[row] = row + 1, groups
            groups += 1


def group_numbers(rows: Any) -> np.ndarray:
    """For each row of a C-ordered array or a CSR matrix, the number of its group of identical rows."""
    count = rows.shape[0]
    if isinstance(rows, np.ndarray):
        words = rows.reshape(-1).view(np.uint32)
        offsets = np.arange(count + 1) * (len(words) // count)
    else:
        words = np.column_stack([rows.indices, rows.data]).reshape(-1).view(np.uint32)
        offsets = rows.indptr.astype(np.int64) * 4
    out = np.empty(count, np.int64)
    _number_groups(words, offsets, np.empty_like(out), np.zeros(1 << (count * 3 // 2).bit_length(), np.int64), out)
    return out


def _has_many_twins(numbers: np.ndarray, count: int) -> bool:
    """From the group numbers of a sample of `count` rows."""
    sizes = np.bincount(numbers)
    return int(sizes @ sizes - len(numbers)) / len(numbers) ** 2 * count > 0.25  # for each row


def find_groups(rows: Any) -> DuplicateGroups | None:
    """The groups of identical rows, or None if there are too few to be worth merging."""
    count = rows.shape[0]
    if count < FEWEST_ROWS:
        return None
    if rows.size > SAMPLED_FROM:
        sample = np.random.default_rng(0).choice(count, int(8 * count**0.5), replace=False)
        wide = isinstance(rows, np.ndarray) and rows.shape[1] > 2 * GLANCE_COLUMNS
        if wide and not _has_many_twins(group_numbers(np.ascontiguousarray(rows[sample, :GLANCE_COLUMNS])), count):
            return None
        if not _has_many_twins(group_numbers(rows[sample]), count):
            return None
    numbers = group_numbers(rows)
    return DuplicateGroups.from_numbers(numbers) if _has_many_twins(numbers, count) else None


@kernel
def expand(nearest: Neighbors, groups: DuplicateGroups, first: int, last: int, found: TopK, result: Neighbors) -> None:
    """From the k nearest groups to the k nearest rows, which they must contain."""
    for query in range(first, last):
        start(found, 0, np.inf)
        nearer = tied = 0
        for place in range(nearest.counts[query]):
            distance, group = nearest.distances[query, place], nearest.rows[query, place]
            if place and distance > nearest.distances[query, place - 1]:
                nearer, tied = nearer + tied, 0
            size = min(groups.offsets[group + 1] - groups.offsets[group], found.k - nearer)
            if size <= 0:
                break
            tied += size
            for member in groups.members[groups.offsets[group] : groups.offsets[group] + size]:
                insert(found, 0, distance, member)
        write_result(found, 0, result, query)
