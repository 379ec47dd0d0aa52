"""Searching a batch at a time, and again with a larger k for the queries that turn out to need more rows.

A query may need more because ties run past its k-th row, because light sample weights leave places unfilled, or because
its radius holds more than k rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

import numpy as np

from nearkin.runtime.threads import parallel_map, slices, thread_count
from nearkin.runtime.types import IntArray, RowSelector

# `attempt(query_ids, selector, k)` searches for those queries, and returns the ids of the ones that need more rows.
# `selector` picks the same queries, and is a slice where it can be, which saves a copy.
Attempt: TypeAlias = Callable[[IntArray, RowSelector, int], IntArray]

PILOT_QUERIES = 128
MAX_QUERIES_WITHOUT_PILOT = 8 * PILOT_QUERIES
EXTRA_ROWS = 8  # added at each widening, so that a small k grows too
LATER_GROWTH = 8
STUCK_GROWTH = 64  # ties that do not end soon may run very wide
MIN_WIDE_K = 512  # from here on, the lists of a radius search are mostly empty
MIN_THREAD_BATCHES = 8  # one batch is cut into at least this many, when each thread takes its own


def pilot_size(n_queries: int, is_wanted: bool) -> int:
    """How many queries the pilot of a search has, or 0 if it has none."""
    return PILOT_QUERIES if is_wanted and n_queries > MAX_QUERIES_WITHOUT_PILOT else 0


@dataclass
class Widening:
    """One search, which starts at `k` and may go up to `max_k`."""

    attempt: Attempt
    k: int  # what the next batch starts with
    max_k: int
    entries_per_query: int  # the values that a query takes in memory, beside its k
    batch_entries: int  # the values that a batch may take
    widest_k: int = field(default=0, init=False)  # the largest that any query has been widened to

    max_retry_share: ClassVar[float] = 0.25  # when more of a batch than this needs more rows, later ones start wider
    first_growth: ClassVar[int] = 2  # ties mostly end soon

    def search(self, n_queries: int, with_pilot: bool = True) -> None:
        """Attempt queries 0 to `n_queries` until none needs more rows.

        A pilot is a small first batch that shows what k is usually needed, so that the rest are not searched twice.
        """
        self.k = min(self.k, self.max_k)
        if n_queries == 1:  # as below, but sooner
            self._widen_until_finished(self.attempt(np.arange(1), slice(0, 1), self.k), 1)
            return
        stragglers = []
        begin = 0
        while begin < n_queries:
            size = pilot_size(n_queries, with_pilot and begin == 0) or self._queries_at_once(n_queries)
            end = min(n_queries, begin + size)
            unfinished = self._attempt_in_batches(np.arange(begin, end), slice(begin, end), self.k)
            if len(unfinished) > (end - begin) * self.max_retry_share:
                self._widen_until_finished(unfinished, end - begin)
            elif len(unfinished):
                stragglers.append(unfinished)  # together they keep the threads busy
            begin = end
        if stragglers:
            self._widen_until_finished(np.concatenate(stragglers), n_queries)

    def _batch_size(self, k: int) -> int:
        return 1 + self.batch_entries // (k + self.entries_per_query)

    def _queries_at_once(self, n_queries: int) -> int:
        """How many queries to attempt before the starting k is reconsidered."""
        return self._batch_size(self.k)

    def _attempt_in_batches(self, query_ids: IntArray, selector: RowSelector, k: int) -> IntArray:
        """As `attempt`, for any number of queries."""
        size = self._batch_size(k)
        if len(query_ids) <= size:
            return self.attempt(query_ids, selector, k)
        batches = [query_ids[span] for span in slices(len(query_ids), size)]
        return np.concatenate([self.attempt(batch, batch, k) for batch in batches])

    def _next_growth(self, growth: int, none_finished: bool) -> int:
        return STUCK_GROWTH if none_finished and growth > self.first_growth else LATER_GROWTH

    def _widen_until_finished(self, unfinished: IntArray, n_attempted: int) -> None:
        """Multiply k until these queries, which are what is left of `n_attempted`, have all the rows they need."""
        k = self.k
        growth = self.first_growth
        while len(unfinished):
            k = growth * k + EXTRA_ROWS if 2 * growth * k < self.max_k else self.max_k
            is_common = len(unfinished) > n_attempted * self.max_retry_share and n_attempted >= PILOT_QUERIES
            if is_common and growth == self.first_growth:
                self.k = k
            self.widest_k = max(self.widest_k, k)
            n_before = len(unfinished)
            unfinished = self._attempt_in_batches(unfinished, unfinished, k)
            growth = self._next_growth(growth, none_finished=len(unfinished) == n_before)


@dataclass
class RadiusWidening(Widening):
    """Widening for a radius search, where a k that is too large costs memory but no time.

    So when k is wide, each thread takes small batches of its own, which stay in its cache. `attempt` must allow that.
    """

    n_jobs: int | None

    max_retry_share = 0.02
    first_growth = 4

    def _queries_at_once(self, n_queries: int) -> int:
        return n_queries if self.k >= MIN_WIDE_K else self._batch_size(self.k)

    def _next_growth(self, growth: int, none_finished: bool) -> int:
        return growth

    def _attempt_in_batches(self, query_ids: IntArray, selector: RowSelector, k: int) -> IntArray:
        n_threads = thread_count(self.n_jobs)
        size = 1 + self._batch_size(k) // max(MIN_THREAD_BATCHES, n_threads // 2)
        if k < MIN_WIDE_K or len(query_ids) < 2 * n_threads * size:
            return super()._attempt_in_batches(query_ids, selector, k)
        batches = [query_ids[span] for span in slices(len(query_ids), size)]
        return np.concatenate(parallel_map(lambda batch: self.attempt(batch, batch, k), batches, n_threads))
