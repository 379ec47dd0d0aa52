"""Searching a batch at a time, and again with a larger k for the queries that turn out to need more rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.runtime.threads import spans

PILOT_QUERIES = 128


def widen(
    attempt: Callable[[np.ndarray, Any, int], np.ndarray],
    count: int,
    k: int,
    most: int,
    entries_each: int,
    batch_entries: int,
    tolerated: float = 0.25,
) -> None:
    """Call `attempt(query numbers, an index that selects them, k)`, which returns those that need more, up to `most`.

    A batch holds about `batch_entries` values: k and `entries_each` for each query. When more than the `tolerated`
    share of a batch needs more, later batches start with more. With `tolerated` at 1, none is expected to.
    """
    k, done, stragglers = min(k, most), 0, []

    def see_through(waiting: np.ndarray, size: int) -> None:
        nonlocal k
        wider, growth = k, 2 if tolerated > 0.1 else 4  # ties mostly end soon
        while len(waiting):
            common = len(waiting) > size * tolerated and size >= PILOT_QUERIES
            wider = growth * wider + 8 if 2 * growth * wider < most else most
            k = wider if common and growth <= 4 else k
            parts = spans(len(waiting), 1 + batch_entries // (wider + entries_each))
            before, waiting = waiting, np.concatenate([attempt(waiting[part], waiting[part], wider) for part in parts])
            if tolerated > 0.1:  # if they do not, they may run very wide
                growth = 64 if growth > 2 and len(waiting) == len(before) else 8

    while done < count:
        # A small first batch shows what k is usually needed, so that the rest are not searched twice.
        pilot = tolerated < 1 and done == 0 and count > 8 * PILOT_QUERIES
        stop = min(count, done + (PILOT_QUERIES if pilot else 1 + batch_entries // (k + entries_each)))
        waiting = attempt(np.arange(done, stop), slice(done, stop), k)
        if len(waiting) > (stop - done) * tolerated:
            see_through(waiting, stop - done)
        elif len(waiting):
            stragglers.append(waiting)  # together they keep the threads busy
        done = stop
    if stragglers:
        see_through(np.concatenate(stragglers), count)
