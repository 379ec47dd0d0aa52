"""Choosing an engine for each batch of queries: ask each what it would cost, and run the cheapest.

The best choice depends on k and on how many queries come. So it is made when they arrive, and an engine builds its
structures only once that pays. The choice affects speed, never results.
"""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nearkin.jit import background
from nearkin.jit.first_call import history
from nearkin.runtime import costs
from nearkin.runtime.errors import require_one_of
from nearkin.search.brute import BruteEngine
from nearkin.search.callable_metric import CallableEngine
from nearkin.search.clustered.engine import ClusteredEngine
from nearkin.search.compiling import NOT_COMPILED, CompilePolicy
from nearkin.search.dataset import Dataset
from nearkin.search.engine import BaselineEngine, Engine, Job, JobKind
from nearkin.search.precomputed import PrecomputedEngine
from nearkin.search.projected.engine import ProjectedEngine
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.quantized.inner_product import InnerProductEngine
from nearkin.search.sparse.blocks import SparseBlockEngine
from nearkin.search.sparse.boolean import SparseBooleanEngine
from nearkin.search.sparse.engine import SparseEngine
from nearkin.search.symmetric.engine import SymmetricEngine
from nearkin.search.topk import Neighbors
from nearkin.search.tree.engine import BallTreeEngine, KDTreeEngine

if TYPE_CHECKING:
    from nearkin.search.index import Algorithm

BASELINE_ENGINES: tuple[type[BaselineEngine], ...] = (
    BruteEngine,
    SparseEngine,
    SparseBooleanEngine,
    PrecomputedEngine,
    CallableEngine,
)
# These are asked in order, after the baseline. Put those that run a trial last, so that they know what to beat.
ACCELERATED_ENGINES: tuple[type[Engine], ...] = (
    QuantizedEngine,
    InnerProductEngine,
    SymmetricEngine,
    ClusteredEngine,
    ProjectedEngine,
    SparseBlockEngine,
    KDTreeEngine,
    BallTreeEngine,
)
# The names that `force_engine` takes. The other baselines have no rival.
FORCEABLE_ENGINES = (BruteEngine.name, SparseEngine.name, *(engine.name for engine in ACCELERATED_ENGINES))

MIN_QUERIES_TO_REPLAN = 16  # with fewer, choosing takes as long as searching
QUERIES_TO_POLL = 64  # between plans, while an engine is being compiled in the background
MIN_QUERIES_TO_JUDGE = 100  # an engine by how many it hands back

_forced_engine: str | None = None


@contextmanager
def force_engine(name: str) -> Iterator[None]:
    """For tests and benchmarks: use this engine on every dataset that it supports, whatever its cost or `algorithm`.

    It holds for every index and every thread of the process.
    """
    global _forced_engine
    require_one_of("name", name, FORCEABLE_ENGINES)
    previous = _forced_engine
    _forced_engine = name
    try:
        yield
    finally:
        _forced_engine = previous


class Plan(NamedTuple):
    """The last choice, which small calls of the same shape reuse."""

    engine: Engine
    shape: tuple[int, int]  # the number of queries, and their typical k
    expires_after: int  # this many queries in all; by then a build may have come to pay


class Planner:
    """The engines for one dataset, and the choice among them.

    Attributes
    ----------
    baseline : BaselineEngine
        The engine that takes small jobs, tables of distances, and queries that another engine hands back.
    last_engine : str or None
        The name of the engine that was given the latest batch.
    """

    def __init__(self, dataset: Dataset, algorithm: "Algorithm", compiles_sparingly: bool = False) -> None:
        self.dataset = dataset
        self.algorithm = algorithm
        self.baseline = next(engine(dataset) for engine in BASELINE_ENGINES if engine.supports(dataset))
        self.last_engine: str | None = None
        self._compiling = CompilePolicy(compiles_sparingly)
        self._n_queries_seen = 0
        self._shares_handed_back: dict[tuple[str, JobKind], float] = {}  # by each engine, on its latest large job
        self._plan = Plan(self.baseline, shape=(0, 0), expires_after=0)

    @functools.cached_property
    def engines(self) -> dict[str, Engine]:
        """Every engine that supports the dataset, by name. The baseline comes first."""
        engines: list[Engine] = [self.baseline]
        engines += [engine(self.dataset) for engine in ACCELERATED_ENGINES if engine.supports(self.dataset)]
        return {engine.name: engine for engine in engines}

    def search(self, job: Job, result: Neighbors) -> None:
        """Fill in `result` for every query of the job."""
        if _forced_engine and _forced_engine in self.engines:
            self.last_engine = _forced_engine
            self._search_by(self.engines[_forced_engine], job, result)
            return
        self._n_queries_seen += len(job.radii)
        while not self._search_as_planned(job, result):
            self._plan = self._plan._replace(expires_after=0)

    def _search_as_planned(self, job: Job, result: Neighbors) -> bool:
        """False if the engine turned out not to be compiled. The next plan then does without it."""
        engine, may_wait = self._planned_engine(job)
        self.last_engine = engine.name
        if engine is self.baseline:
            engine.search(job, result)
            return True
        compiled_before = history.compile_seconds
        if self._compiling.attempt(engine, may_wait, self._search_by, engine, job, result) == NOT_COMPILED:
            return False
        if may_wait and history.compile_seconds > compiled_before:  # later calls may have to fall back on it
            self.baseline.search(job.subset(np.arange(1)), Neighbors.empty(1, job.k, result.by_row))
        return True

    def _planned_engine(self, job: Job) -> tuple[Engine, bool]:
        """The cheapest engine or, for a small call like the last, the same one; and whether to wait for it."""
        n_queries, n_seen = len(job.radii), self._n_queries_seen
        shape = (n_queries, job.typical_k)
        plan = self._plan
        if n_queries < MIN_QUERIES_TO_REPLAN and shape == plan.shape and n_seen <= plan.expires_after:
            return plan.engine, False
        engine, may_wait = self._cheapest_engine(job)
        self._plan = Plan(engine, shape, expires_after=n_seen + (QUERIES_TO_POLL if background.is_busy() else n_seen))
        return engine, may_wait

    def _cheapest_engine(self, call: Job) -> tuple[Engine, bool]:
        # Past queries count towards a build, so that a long stream of small calls earns one in the end.
        job = call._replace(workload=max(call.workload, self._n_queries_seen))
        best: Engine = self.baseline
        best_cost, best_may_wait = best.estimate_cost(job, to_beat=math.inf), True
        if self.algorithm in best.algorithms and best_cost * job.workload < costs.SMALL_JOB:
            return best, True
        # A tree whose bound does not hold for this metric would lose neighbours, so brute force stands in for it.
        allowed = self._allowed_by(self.algorithm) or self._allowed_by("brute")
        for engine in allowed:
            may_wait = self._compiling.may_wait(engine, call, best_cost)
            if engine is self.baseline or not (
                may_wait or self._compiling.is_available(engine, best_cost * job.workload)
            ):
                continue
            if len(allowed) == 1:
                return engine, may_wait
            cost = self._compiling.attempt(engine, may_wait, engine.estimate_cost, job, best_cost)
            cost += self._shares_handed_back.get((engine.name, job.kind), 0.0) * best_cost
            if cost < best_cost:
                best, best_cost, best_may_wait = engine, cost, may_wait
        return best, best_may_wait

    def _allowed_by(self, algorithm: "Algorithm") -> list[Engine]:
        return [engine for engine in self.engines.values() if algorithm in engine.algorithms]

    def _search_by(self, engine: Engine, job: Job, result: Neighbors) -> None:
        """Run the engine, and then another on the queries that it hands back."""
        query_ids = engine.search(job, result)
        if len(job.radii) >= MIN_QUERIES_TO_JUDGE:
            self._shares_handed_back[engine.name, job.kind] = len(query_ids) / len(job.radii)
        if not len(query_ids):
            return
        rest, part = job.subset(query_ids), Neighbors.empty(len(query_ids), job.k, result.by_row)
        others = [self.baseline, self.engines[engine.fallback]] if engine.fallback else [self.baseline]
        self._search_by(min(others, key=lambda other: other.estimate_cost(rest, math.inf)), rest, part)
        result.distances[query_ids] = part.distances
        result.rows[query_ids] = part.rows
        result.counts[query_ids] = part.counts
