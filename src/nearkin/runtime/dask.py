"""Running jobs on a Dask cluster. Dask is an optional extra, so it is imported only when it is needed."""

import collections
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import at_command_line, set_command_line
from nearkin.runtime.progress import Advance
from nearkin.runtime.threads import single_threaded

if TYPE_CHECKING:
    from distributed import Client, Future

Job = TypeVar("Job")
Result = TypeVar("Result")

DASK_MISSING_MESSAGE = (
    'This needs Dask, an optional extra. In nearkin\'s folder, run: pip install ".[dask]" (the extra is nearkin[dask]).'
)
CONNECT_SECONDS = 20  # how long to wait for the scheduler
WORKER_SECONDS = 20  # and then for its first worker
JOBS_PER_THREAD = 2  # submitted ahead, so that no worker waits for the reader


@contextmanager
def connected(address: str) -> Iterator["Client"]:
    """A client of the scheduler at `address`, once that has a worker."""
    try:
        import distributed
    except ImportError:
        raise InputError(DASK_MISSING_MESSAGE) from None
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


def _run_on_worker(work: Callable[[Job], Result], job: Job, for_command_line: bool) -> Result:
    set_command_line(for_command_line)  # not restored, since the client's other jobs may still be running here
    with single_threaded():  # Dask runs a task on each of a worker's threads
        return work(job)


def results_in_order(work: Callable[[Job], Result], jobs: Iterable[Job], address: str) -> Iterator[Result]:
    """Yield `work(job)` for each job, computed on the cluster a few jobs ahead of the reader.

    `work` may be large. It is sent once, and again only if the worker that holds it dies.
    """
    with connected(address) as client:
        max_running = JOBS_PER_THREAD * sum(client.nthreads().values())
        with warnings.catch_warnings():
            # Dask would have us scatter it, but scattered data cannot be rebuilt when a worker dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            remote_work = client.submit(pickle.loads, pickle.dumps(work), pure=False)
        running: collections.deque[Future] = collections.deque()
        for job in jobs:
            running.append(client.submit(_run_on_worker, remote_work, job, at_command_line(), pure=False))
            if len(running) > max_running:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def map_on_cluster(work: Callable[[Job], Result], jobs: Iterable[Job], address: str, advance: Advance) -> list[Result]:
    """`results_in_order` as a list, calling `advance(1)` as each result arrives."""
    results = []
    for result in results_in_order(work, jobs, address):
        results.append(result)
        advance(1)
    return results
