"""Spreading short, serial jobs over the cores.

The calling thread works too, so nested and concurrent calls cannot deadlock, and Ctrl-C is seen between jobs.
"""

import contextvars
import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TypeVar

from nearkin.runtime import costs

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

# Several jobs for each thread even out their loads, as long as each job is still well worth handing over.
MAX_JOBS_PER_THREAD = 4
MIN_BALANCING_JOB = 4 * costs.MIN_JOB
MIN_POOL_THREADS = 4
REUSED_BYTES = 30 << 20


class _ThreadState(threading.local):
    single_threaded = False


_this_thread = _ThreadState()


@functools.cache
def _n_cores() -> int:
    import joblib

    return joblib.cpu_count()  # honours affinity and container limits


@functools.cache
def _pool() -> ThreadPoolExecutor:
    # Threads queue for fresh pages. Once glibc has freed a block this large, it reuses smaller ones instead of
    # returning them to the system: see M_MMAP_THRESHOLD in mallopt(3). The block itself is never touched.
    bytes(REUSED_BYTES)
    return ThreadPoolExecutor(max(_n_cores(), MIN_POOL_THREADS), thread_name_prefix="nearkin")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


@contextmanager
def single_threaded() -> Iterator[None]:
    """Within this block, keep work on this thread whatever `n_jobs` says, because the other cores are busy."""
    before = _this_thread.single_threaded
    _this_thread.single_threaded = True
    try:
        yield
    finally:
        _this_thread.single_threaded = before


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` stands for, here and now.

    As in joblib, -1 is every core and -2 all but one. None is every core too, unless the caller has set a limit with
    `joblib.parallel_config`, `threadpoolctl.threadpool_limits` or OMP_NUM_THREADS, or is one of joblib's workers.
    """
    if _this_thread.single_threaded:
        return 1
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _n_cores() + 1 + n_jobs)
    from joblib.parallel import get_active_backend

    backend, configured = get_active_backend()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:  # joblib sets this in its worker processes
        available = min(int(limit), _n_cores())
    else:
        available = 1 if backend.nesting_level else _n_cores()
    if configured and not backend.nesting_level:  # inside a worker, it is the number of workers
        available = min(available, thread_count(configured))
    if "sklearn" not in sys.modules:  # so its OpenMP is not loaded, and cannot have been limited
        return available
    # `threadpool_limits` lowers OpenMP's count, which is what scikit-learn's own search goes by.
    openmp = [library.num_threads for library in _thread_pools("openmp").lib_controllers]
    return min(available, max(openmp, default=available))


def parallel_map(work: Callable[[Job], Result], jobs: Sequence[Job], n_jobs: int | None = None) -> list[Result]:
    """Return `work(job)` for each job, in order. Each thread takes the next job as it finishes the last."""
    n_threads = min(len(jobs), thread_count(n_jobs)) if len(jobs) > 1 else 1
    if n_threads == 1:
        return [work(job) for job in jobs]
    results: dict[int, Result] = {}
    # A stack of job numbers, above a None for each thread to stop at. `list.pop` is atomic, so it needs no lock.
    waiting: list[int | None] = [None] * n_threads
    waiting.extend(reversed(range(len(jobs))))

    def take_jobs() -> None:
        try:
            with single_threaded():
                while (number := waiting.pop()) is not None:
                    results[number] = work(jobs[number])
        finally:
            del waiting[n_threads:]  # after an error or Ctrl-C, the other threads stop too

    futures = [_pool().submit(contextvars.copy_context().run, take_jobs) for _ in range(n_threads - 1)]
    try:
        take_jobs()
    except Exception:  # the caller may try another way, and the others must not go on writing then
        wait([future for future in futures if not future.cancel()])
        raise
    for future in wait([future for future in futures if not future.cancel()]).done:  # the rest had nothing left to do
        future.result()
    return [results[number] for number in range(len(jobs))]


def slices(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of this size. The last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def _job_count(seconds: float, n_threads: int, min_jobs: int) -> int:
    """Into how many equal jobs to cut work that would take one thread this long."""
    jobs_per_thread = 1
    if n_threads > 1:
        jobs_per_thread = min(MAX_JOBS_PER_THREAD, max(1, int(seconds / (n_threads * MIN_BALANCING_JOB))))
    for_speed = min(n_threads * jobs_per_thread, int(seconds / costs.MIN_JOB))
    for_ctrl_c = int(seconds / costs.MAX_JOB)
    count = max(for_speed, for_ctrl_c, min_jobs, 1)
    if count > n_threads:
        count = _divide_up(count, n_threads) * n_threads  # as many for each thread
    return count


def parallel_slices(
    work: Callable[[slice], Result],
    count: int,
    seconds_each: float,
    n_jobs: int | None = None,
    max_size: int = 1 << 30,
    step: int = 1,
) -> list[Result]:
    """Cut `count` items into slices that keep every thread busy, and return `work(slice)` for each, in order.

    `seconds_each` estimates the time for one item. A slice has at most `max_size` items, rounded up to a multiple
    of `step`, and starts at such a multiple.
    """
    seconds = count * seconds_each
    if seconds < 2 * costs.MIN_JOB and count <= max_size:
        return [work(slice(0, count))]
    n_slices = _job_count(seconds, thread_count(n_jobs), min_jobs=_divide_up(count, max_size))
    size = _divide_up(count, n_slices * step) * step
    return parallel_map(work, slices(count, size), n_jobs)


@functools.cache
def _thread_pools(api: Literal["blas", "openmp"]) -> "ThreadpoolController":
    from threadpoolctl import ThreadpoolController

    # Each loads a library of its own for that interface, which must be there to be found.
    importlib.import_module("scipy.linalg" if api == "blas" else "sklearn")
    return ThreadpoolController().select(user_api=api)


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside, so that results do not depend on the number of cores.

    The limit applies to the whole process, so the first caller in sets it and the last one out lifts it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_callers = 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_callers:
                self.limiter = _thread_pools("blas").limit(limits=1)
            self.n_callers += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.n_callers -= 1
            if not self.n_callers:
                self.limiter.restore_original_limits()


serial_blas = _SerialBlas()  # use as `with serial_blas:`
