"""What a search engine must provide.

To add one, implement `Engine` and list the class in `planner.ACCELERATED_ENGINES`. The planner then runs it wherever
it is cheapest, and the tests compare it with brute force.
"""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.dataset import Dataset
from nearkin.search.topk import Neighbors

if TYPE_CHECKING:
    from nearkin.search.index import Algorithm

ALL_SERVED: IntArray = np.empty(0, np.int64)  # what `Engine.search` returns when it hands back no query
RADIUS_FILL_RATIO = 8  # within a radius, k is room for the fullest query, and a typical one finds this many times fewer

# Jobs of one kind visit about equally many rows. It says whether they have a radius, and the bit length of their k.
JobKind: TypeAlias = tuple[bool, int]


def has_radius(radii: FloatArray) -> bool:
    """Whether this is a radius search. Judged by the first query, which is enough for choosing how to search."""
    return bool(radii[0] < np.inf)


class OwnRows(NamedTuple):
    """Says that a job's queries are training rows, in a search that asks for every one of them."""

    rows: IntArray  # the row that each query is
    shared: dict[int, Any]  # by k, what an engine keeps for the later jobs of that search


class Job(NamedTuple):
    """One batch of queries, each of which wants its k nearest rows within its radius."""

    queries: Matrix  # checked, and not empty
    radii: FloatArray  # one for each query; infinite for plain k-NN
    k: int
    workload: int  # how many queries share the cost of a build: these, and others before or after them
    n_jobs: int | None
    has_radius: bool
    typical_k: int  # how many rows a query is likely to find
    is_repeat: bool  # the index has answered a call of about this size, so a wait for the compiler would be a surprise
    own_rows: OwnRows | None = None

    @classmethod
    def create(
        cls, queries: Matrix, radii: FloatArray, k: int, workload: int, n_jobs: int | None, is_repeat: bool = False
    ) -> "Job":
        """Work out `has_radius` and `typical_k` from the others."""
        if has_radius(radii):
            return cls(queries, radii, k, workload, n_jobs, True, k // RADIUS_FILL_RATIO + 1, is_repeat)
        return cls(queries, radii, k, workload, n_jobs, False, k, is_repeat)

    @property
    def kind(self) -> JobKind:
        return self.has_radius, self.typical_k.bit_length()

    def subset(self, query_ids: IntArray) -> "Job":
        """A job of just these queries."""
        queries, radii = self.queries[query_ids], self.radii[query_ids]
        return self._replace(queries=queries, radii=radii, workload=len(radii), own_rows=None)


class Engine(Protocol):
    """One way to search one dataset. Several threads may use it at once.

    Every engine must give the same bits: the first k rows by (distance, row), with distances from the metric's own
    hooks. Cheaper arithmetic may only discard rows that a proven bound rules out.
    """

    name: ClassVar[str]
    algorithms: ClassVar[tuple["Algorithm", ...]]  # the values of the user's `algorithm` that allow this engine
    fallback: ClassVar[str | None] = None  # an engine for the queries that it hands back, beside the baseline

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        """Whether it is exact for these rows and this metric."""

    def __init__(self, dataset: Dataset) -> None:
        """Take a dataset that it supports. Unless it is the baseline, it builds and compiles nothing until needed."""

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        """Seconds for each query on one core, with any build still to be done spread over `job.workload`.

        `to_beat` is the lowest estimate of the engines asked so far. It tells whether a trial on a sample could pay.
        """

    def search(self, job: Job, result: Neighbors) -> IntArray:
        """Fill in `result`, and return the positions in the job of any queries that it hands back."""


class BaselineEngine(Engine, Protocol):
    """An engine that serves every query and can measure every pair. Each kind of dataset has exactly one."""

    def distances(self, queries: Matrix, n_jobs: int | None) -> FloatArray:
        """The table of distances, as [query, row]."""
