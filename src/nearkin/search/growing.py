"""An index to which rows can be added, and from which they can be removed, without building it again each time.

The rows lie in a few *segments*, each with an `Index` of its own, whose answers are merged. New rows form a new
segment, and one that grows near the size of the segment before it is merged with that, as in a log-structured merge
tree. A removed row is only marked, until its segment is merged or many of its rows are marked.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nearkin.metrics.registry import learns_from_rows
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix, ObjectArray
from nearkin.search.index import Index
from nearkin.search.queries import check_enough_rows, k_nearest, within_radius, without_own_rows
from nearkin.search.subsets import k_nearest_among

SIZE_RATIO = 8  # each segment is over this many times the size of the next
SMALL_SEGMENT = 6  # times the square root of all the rows: copying it costs less than searching one more
MAX_REMOVED_SHARE = 0.25


class Segment(NamedTuple):
    """Some of the rows."""

    rows: Index
    numbers: IntArray  # of its rows, ascending
    is_live: BoolArray | None = None  # None if no row is removed

    def live_numbers(self) -> IntArray:
        return self.numbers if self.is_live is None else self.numbers[self.is_live]

    def live_rows(self) -> Matrix:
        return self.rows.training_rows() if self.is_live is None else self.rows.training_rows(self.is_live)

    def allowed(self, where: BoolArray | None) -> BoolArray | None:
        """A mask of the rows to search, or None for all."""
        if where is None:
            return self.is_live
        first, last = self.numbers[0], self.numbers[-1]
        chosen = where[first : last + 1] if last - first + 1 == len(self.numbers) else where[self.numbers]
        return chosen if self.is_live is None else chosen & self.is_live


class GrowingIndex(NamedTuple):
    """Rows that keep their numbers. A change gives a new one, so searches that are under way are not disturbed."""

    segments: tuple[Segment, ...]  # in the order of their rows' numbers
    n_numbers: int  # how many rows have ever been given
    n_live: int  # never 0

    @classmethod
    def of(cls, index: Index, numbers: IntArray | None = None, n_numbers: int | None = None) -> Self:
        if index.metric_spec == "precomputed":
            raise InputError("Rows cannot be added to a precomputed matrix, removed or masked. Fit on those wanted.")
        segment = Segment(index, np.arange(index.n_rows) if numbers is None else numbers)
        return cls((segment,), n_numbers or index.n_rows, index.n_rows)

    @property
    def _learns_distance(self) -> bool:
        """Whether the distance depends on the rows, so that every change must build all again."""
        index = self.segments[0].rows
        return learns_from_rows(index.metric_spec, index.parameters)

    def _merged(self, segments: Sequence[Segment], added: Matrix | None, n_jobs: int | None) -> Segment:
        """One segment of the live rows of these, and any that are `added`."""
        parts = [segment.live_rows() for segment in segments]
        numbers = [segment.live_numbers() for segment in segments]
        if added is not None:
            parts.append(added)
            numbers.append(np.arange(self.n_numbers, self.n_numbers + added.shape[0]))
        first = self.segments[0].rows
        return Segment(first.with_rows(first.stacked(parts), n_jobs, self._learns_distance), np.concatenate(numbers))

    def with_added(self, rows: Matrix, n_jobs: int | None) -> "GrowingIndex":
        """With these rows, from `Index.check_queries`, at the end."""
        size, n_kept = rows.shape[0], 0 if self._learns_distance else len(self.segments)
        small = SMALL_SEGMENT * math.sqrt(self.n_live)
        while n_kept and len(self.segments[n_kept - 1].numbers) <= max(small, SIZE_RATIO * size):
            n_kept -= 1
            size += len(self.segments[n_kept].numbers)
        segments = (*self.segments[:n_kept], self._merged(self.segments[n_kept:], rows, n_jobs))
        return GrowingIndex(segments, self.n_numbers + rows.shape[0], self.n_live + rows.shape[0])

    def without(self, numbers: IntArray, n_jobs: int | None) -> "GrowingIndex":
        """With these rows removed. Their numbers are distinct and ascend."""
        segments, is_found = [], np.zeros(len(numbers), bool)
        for segment in self.segments:
            positions = segment.numbers.searchsorted(numbers).clip(max=len(segment.numbers) - 1)
            is_here = segment.numbers[positions] == numbers
            if is_here.any():
                is_live = np.ones(len(segment.numbers), bool) if segment.is_live is None else segment.is_live.copy()
                is_found |= is_here & is_live[positions]
                is_live[positions[is_here]] = False
                segment = segment._replace(is_live=is_live)
            segments.append(segment)
        if not is_found.all():
            raise InputError(
                f"There is no row {numbers[is_found.argmin()]}: it was never added, or is already removed."
            )
        if len(numbers) == self.n_live:
            raise InputError("That would remove every row. Add the new rows first, or call fit to start again.")
        changed = self._replace(segments=tuple(segments), n_live=self.n_live - len(numbers))
        return changed.compacted(n_jobs) if self._learns_distance else changed._tidied(n_jobs)

    def _tidied(self, n_jobs: int | None) -> "GrowingIndex":
        """Without the removed rows of each segment that has many."""
        segments = []
        for segment in self.segments:
            n_live = len(segment.numbers) if segment.is_live is None else np.count_nonzero(segment.is_live)
            if n_live >= (1 - MAX_REMOVED_SHARE) * len(segment.numbers):
                segments.append(segment)
            elif n_live:
                segments.append(self._merged([segment], None, n_jobs))
        return self._replace(segments=tuple(segments))

    def compacted(self, n_jobs: int | None) -> "GrowingIndex":
        """The same rows as one segment, which holds no removed row."""
        if len(self.segments) == 1 and self.segments[0].is_live is None:
            return self
        return self._replace(segments=(self._merged(self.segments, None, n_jobs),))

    def k_nearest(
        self, queries: Matrix | None, k: int, where: BoolArray | None, n_jobs: int | None
    ) -> tuple[FloatArray, IntArray]:
        """As `queries.k_nearest`, among the rows that are true in `where`. With no queries, compact it first."""
        check_enough_rows(k, self.n_live, queries)
        if queries is not None:
            return self._k_nearest(queries, k, where, n_jobs)
        ((index, numbers, _),) = self.segments
        if where is None:
            distances, rows = k_nearest(index, None, k, n_jobs)
            return distances, numbers[rows]
        return without_own_rows(*self._k_nearest(index.training_rows(), k + 1, where, n_jobs), numbers)

    def _k_nearest(
        self, queries: Matrix, k: int, where: BoolArray | None, n_jobs: int | None
    ) -> tuple[FloatArray, IntArray]:
        all_distances, all_rows = [], []
        for segment in self.segments:
            allowed = segment.allowed(where)
            if allowed is None:
                distances, rows = k_nearest(segment.rows, queries, min(k, len(segment.numbers)), n_jobs)
            else:
                distances, rows = k_nearest_among(segment.rows, allowed, queries, k, n_jobs)
            all_distances.append(distances)
            all_rows.append(segment.numbers[rows])
        distances, rows = np.concatenate(all_distances, axis=1), np.concatenate(all_rows, axis=1)
        if rows.shape[1] < k:
            raise InputError(
                f"`where` allows only {rows.shape[1]} rows, but this search needs {k}. "
                "Lower n_neighbors, or allow more rows."
            )
        # A stable sort leaves equal distances in the order of their rows.
        nearest = np.arange(len(rows))[:, None], distances.argsort(axis=1, kind="stable")[:, :k]
        return distances[nearest], rows[nearest]

    def within_radius(
        self, queries: Matrix | None, radius: ArrayLike, by_distance: bool, n_jobs: int | None
    ) -> tuple[ObjectArray, ObjectArray]:
        """As `queries.within_radius`. With no queries, compact it first."""
        found = [within_radius(segment.rows, queries, radius, by_distance, n_jobs) for segment in self.segments]
        all_distances, all_rows = np.empty((2, len(found[0][0])), object)
        for query in range(len(all_rows)):
            distance_parts, row_parts = [], []
            for (_, numbers, is_live), (distances, rows) in zip(self.segments, found, strict=True):
                kept = slice(None) if is_live is None else is_live[rows[query]]
                distance_parts.append(distances[query][kept])
                row_parts.append(numbers[rows[query][kept]])
            distances, rows = np.concatenate(distance_parts), np.concatenate(row_parts)
            order = distances.argsort(kind="stable") if by_distance else slice(None)
            all_distances[query], all_rows[query] = distances[order], rows[order]
        return all_distances, all_rows
