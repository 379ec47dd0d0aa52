"""Spreading short, serial jobs over the cores.

The calling thread works too, so nested and concurrent calls cannot deadlock, and Ctrl-C is seen between jobs.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

SHORTEST_JOB = 400e-6  # seconds; handing over less than this costs more than it saves
LONGEST_JOB = 0.05  # seconds; estimates can be ten times too low and Ctrl-C still works
_local = threading.local()


@functools.cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()  # honours affinity and container limits


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_cores(), 4), thread_name_prefix="nearkin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep work on this thread, because the other cores have their own."""
    before, _local.busy = getattr(_local, "busy", False), True
    try:
        yield
    finally:
        _local.busy = before


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for, here and now."""
    if getattr(_local, "busy", False):
        return 1
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if n_jobs is not None:
        return max(1, _cores() + 1 + n_jobs)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:  # joblib sets this in its worker processes
        return min(int(limit), _cores())
    from joblib.parallel import get_active_backend

    return 1 if get_active_backend()[0].nesting_level else _cores()


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], n_jobs: int | None = None) -> list[Result]:
    """Return `work(job)` for each job, in order."""
    threads = min(len(jobs), thread_count(n_jobs)) if len(jobs) > 1 else 1
    if threads == 1:
        return [work(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    waiting: list[Any] = [None] * threads + list(reversed(range(len(jobs))))

    def drain() -> None:
        try:
            with single_threaded():
                for number in iter(waiting.pop, None):
                    results[number] = work(jobs[number])
        finally:
            waiting[threads:] = []  # after an error or Ctrl-C, the other threads stop too

    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads its own BLAS, which must be there to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside, so that results do not depend on the number of cores."""

    def __init__(self) -> None:
        self.lock, self.callers = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limit = _blas().limit(limits=1)
            self.callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.limit.restore_original_limits()


serial_blas = _SerialBlas()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def parallel_slices(
    work: Callable[[slice], Result],
    count: int,
    seconds_each: float,
    n_jobs: int | None = None,
    most: int = 1 << 30,
    step: int = 1,
) -> list[Result]:
    """Cut `count` items into spans (of at most `most`, in multiples of `step`) that keep every thread busy."""
    seconds = count * seconds_each
    if seconds < 2 * SHORTEST_JOB and count <= most:
        return [work(slice(0, count))]
    threads = thread_count(n_jobs)
    rounds = min(4, max(1, int(seconds / (threads * 4 * SHORTEST_JOB)))) if threads > 1 else 1
    pieces = max(min(threads * rounds, int(seconds / SHORTEST_JOB)), int(seconds / LONGEST_JOB), -(-count // most), 1)
    if pieces > threads:
        pieces += -pieces % threads
    return parallel_map(work, slices(count, -(-count // (pieces * step)) * step), n_jobs)
