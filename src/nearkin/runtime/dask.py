"""Reaching Dask, which is an optional extra."""

import collections
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import Advance
from nearkin.runtime.threads import single_threaded

MISSING = (
    'This needs Dask, an optional extra. In nearkin\'s folder, run: pip install ".[dask]" (the extra is nearkin[dask]).'
)
CONNECT_SECONDS = WORKER_SECONDS = 20


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InputError(MISSING) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        yield client


def _call(work: Callable, job: Any) -> Any:
    with single_threaded():  # Dask runs a task on each of a worker's threads
        return work(job)


def results_in_order(work: Callable, jobs: Sequence, address: str) -> Iterator[Any]:
    """`work(job)` for each job, a few ahead of the reader. `work` is sent once, and again if its holder dies."""
    with connected(address) as client:
        ahead = 2 * sum(client.nthreads().values())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data could not be rebuilt
            shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        running: collections.deque = collections.deque()
        for job in jobs:
            running.append(client.submit(_call, shared, job, pure=False))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_on_cluster(work: Callable, jobs: Sequence, address: str, advance: Advance) -> list:
    results = []
    for result in results_in_order(work, jobs, address):
        results.append(result)
        advance(1)
    return results
