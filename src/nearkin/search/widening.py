"""Searching a batch at a time, and again with a larger k for the queries that turn out to need more rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nearkin.runtime.threads import parallel_map, slices, thread_count

PILOT_QUERIES = 128
WIDE = 512  # from this k on, the lists of a radius search are mostly empty room
SMALL_SHARE = 8  # a batch that one thread takes whole is this many times smaller

# `attempt(query numbers, an index that selects them, k)` returns the queries that need more rows.
Attempt = Callable[[np.ndarray, Any, int], np.ndarray]


@dataclass
class Widening:
    """A search that starts at k and may go up to `most`, as ties and light weights call for."""

    attempt: Attempt
    k: int
    most: int
    entries_each: int  # the values that a query takes, beside its k
    batch_entries: int
    widest: int = field(default=0, init=False)  # the largest k that it has had to go up to

    tolerated = 0.25  # when a larger share of a batch needs more, later batches start with more
    first_growth = 2  # ties mostly end soon

    def search(self, count: int, with_pilot: bool = True) -> None:
        self.k, done, stragglers = min(self.k, self.most), 0, []
        while done < count:
            # A small first batch shows what k is usually needed, so that the rest are not searched twice.
            pilot = with_pilot and done == 0 and count > 8 * PILOT_QUERIES
            stop = min(count, done + (PILOT_QUERIES if pilot else self._queries_at_once(count)))
            waiting = self._attempt_all(np.arange(done, stop), slice(done, stop), self.k)
            if len(waiting) > (stop - done) * self.tolerated:
                self._see_through(waiting, stop - done)
            elif len(waiting):
                stragglers.append(waiting)  # together they keep the threads busy
            done = stop
        if stragglers:
            self._see_through(np.concatenate(stragglers), count)

    def _batch_size(self, k: int) -> int:
        return 1 + self.batch_entries // (k + self.entries_each)

    def _queries_at_once(self, count: int) -> int:
        return self._batch_size(self.k)

    def _attempt_all(self, chosen: np.ndarray, selector: Any, k: int) -> np.ndarray:
        if len(chosen) <= (size := self._batch_size(k)):
            return self.attempt(chosen, selector, k)
        return np.concatenate([self.attempt(chosen[part], chosen[part], k) for part in slices(len(chosen), size)])

    def _next_growth(self, growth: int, stuck: bool) -> int:
        return 64 if stuck and growth > self.first_growth else 8  # ties that do not end soon may run very wide

    def _see_through(self, waiting: np.ndarray, among: int) -> None:
        wider, growth = self.k, self.first_growth
        while len(waiting):
            wider = growth * wider + 8 if 2 * growth * wider < self.most else self.most
            if len(waiting) > among * self.tolerated and among >= PILOT_QUERIES and growth == self.first_growth:
                self.k = wider
            self.widest = max(self.widest, wider)
            before, waiting = waiting, self._attempt_all(waiting, waiting, wider)
            growth = self._next_growth(growth, len(waiting) == len(before))


@dataclass
class RadiusWidening(Widening):
    """Spare room costs a radius search no time, but it does take memory. So when k is wide, each thread takes small
    batches of its own, which stay in its cache. `attempt` must allow that.
    """

    n_jobs: int | None

    tolerated = 0.02
    first_growth = 4

    def _queries_at_once(self, count: int) -> int:
        return count if self.k >= WIDE else self._batch_size(self.k)

    def _next_growth(self, growth: int, stuck: bool) -> int:
        return growth

    def _attempt_all(self, chosen: np.ndarray, selector: Any, k: int) -> np.ndarray:
        threads = thread_count(self.n_jobs)
        size = 1 + self._batch_size(k) // max(SMALL_SHARE, threads // 2)
        if k < WIDE or len(chosen) < 2 * threads * size:
            return super()._attempt_all(chosen, selector, k)
        parts = [chosen[part] for part in slices(len(chosen), size)]
        return np.concatenate(parallel_map(lambda part: self.attempt(part, part, k), parts, threads))
