"""Where the splits are run: in turn, on threads, or on a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from nearkin.evaluation.splits import Split
from nearkin.runtime.dask import map_on_cluster
from nearkin.runtime.progress import start_task
from nearkin.runtime.threads import parallel_map, serial_blas
from nearkin.tables.table import Table

Result = TypeVar("Result")

MAX_CELLS_SIDE_BY_SIDE = 10_000_000  # the splits of a larger table take turns and share the cores, to save memory


class SplitRunner(Protocol):
    def map(self, work: Callable[[Split], Result], splits: list[Split], description: str) -> list[Result]:
        """Return `work(split)` for each split, in order, showing progress under this description."""


class SerialRunner:
    """One split at a time, leaving an estimator free to use threads of its own."""

    def map(self, work: Callable[[Split], Result], splits: list[Split], description: str) -> list[Result]:
        advance = start_task(description, len(splits))
        results = []
        for split in splits:
            results.append(work(split))
            advance(1)
        return results


@dataclass(frozen=True)
class ThreadRunner:
    """Up to `n_jobs` splits at a time."""

    n_jobs: int | None

    def map(self, work: Callable[[Split], Result], splits: list[Split], description: str) -> list[Result]:
        advance = start_task(description, len(splits))

        def work_and_advance(split: Split) -> Result:
            result = work(split)
            advance(1)
            return result

        with serial_blas:
            return parallel_map(work_and_advance, splits, self.n_jobs)


@dataclass(frozen=True)
class DaskRunner:
    """Each split as a task on a cluster."""

    scheduler: str  # its address

    def map(self, work: Callable[[Split], Result], splits: list[Split], description: str) -> list[Result]:
        return map_on_cluster(work, splits, self.scheduler, start_task(description, len(splits)))


def runner_for(table: Table, n_jobs: int | None, scheduler: str | None) -> SplitRunner:
    """The runner for table models of this table."""
    if scheduler is not None:
        return DaskRunner(scheduler)
    is_small = table.n_rows * len(table.columns) < MAX_CELLS_SIDE_BY_SIDE
    return ThreadRunner(n_jobs if is_small else 1)
