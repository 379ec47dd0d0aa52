"""Dense rows: choosing between the scan, the filter and the trees, which all give the same bits.

The best choice depends on k and on how many queries come, so each structure is built when it first pays.
"""

import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import SHORTEST_JOB, thread_count
from nearkin.search.brute import all_distances, scan, scan_seconds, seconds_per_pair
from nearkin.search.quantized.batches import measuring_seconds, sweep_seconds
from nearkin.search.quantized.engine import Filter
from nearkin.search.quantized.microkernel import TEAM
from nearkin.search.quantized.packing import packing_seconds
from nearkin.search.quantized.quantizers import grids_for
from nearkin.search.topk import SORTED_UP_TO, Neighbors, has_radius, typical_count
from nearkin.search.tree.build import build_seconds
from nearkin.search.tree.engine import TreeSearch
from nearkin.search.tree.estimate import all_are_far, foresee, foreseeing_seconds, usual_rows

FILTER_CALL_SECONDS = 1.2e-5
SMALL_JOB = 10  # a scan shorter than this many calls is not worth building, or compiling, anything for
PROBE_QUERIES = 16
TRIAL_SECONDS = 4e-5
TRIAL_SHARE = 2.5  # a trial must have the chance to gain this many times its cost


def _kind(k: int, radii: np.ndarray) -> tuple[bool, int]:
    """Whether a job has a radius, and the power of two of its k."""
    return has_radius(radii), k.bit_length()


class Plan(NamedTuple):
    """The last choice. Calls with few queries keep it, since choosing takes as long as their search."""

    job: tuple[int, int] = (0, 0)  # the number of queries, and k
    until: int = 0  # this many queries have been seen
    tree_seconds: float | None = None  # for each query, if the tree won
    filtered: bool = False


class DenseSearch:
    def __init__(self, metric: Metric, rows: np.ndarray, algorithm: str, leaf_size: int, n_jobs: int | None) -> None:
        self.metric, self.space, self.leaf_size = metric, metric.bounding_metric(), leaf_size
        self.points, self.size = metric.prepare(rows, n_jobs), len(rows)
        # A tree whose bound does not hold for this distance would lose neighbours, so the scan stands in for it.
        holds = {"auto": self.space.box_bound, "kd_tree": self.space.box_bound, "ball_tree": self.space.ball_bound}
        self.algorithm = algorithm if holds.get(algorithm) else "brute"
        self.queries_seen, self.plan = 0, Plan()
        self.rows_looked_at: dict[tuple[bool, int], float] = {}  # by the tree, for each `_kind` of job
        self.lock = threading.RLock()
        self._filter: Filter | None = None
        self._tree: TreeSearch | None = None

    @functools.cached_property
    def embedded(self) -> tuple[Points, float]:
        return self.metric.embed(self.points)

    @property
    def filter(self) -> Filter:
        with self.lock:
            self._filter = self._filter or Filter(self.metric, self.points, *self.embedded)
            return self._filter

    def tree(self, n_jobs: int | None) -> TreeSearch:
        with self.lock:
            balls = self.algorithm == "ball_tree"
            self._tree = self._tree or TreeSearch(
                self.metric, self.points, *self.embedded, balls, self.leaf_size, n_jobs
            )
            return self._tree

    def _prepare(self, queries: np.ndarray, n_jobs: int | None) -> Points:
        self.metric.check_usable()
        return Points(self.metric.prepare(np.array(queries, dtype=np.float64, order="C"), n_jobs).normalized())

    def distances(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return all_distances(self.metric, self.points, self._prepare(queries, n_jobs), n_jobs)

    def nearest(
        self, queries: np.ndarray, radii: np.ndarray, result: Neighbors, workload: int, n_jobs: int | None
    ) -> None:
        """Fill in `result`. `workload` is the size of the whole job, of which these queries may be a part."""
        (count, k), prepared = result.rows.shape, self._prepare(queries, n_jobs)
        k = typical_count(k, radii)
        self.queries_seen += count
        plan = self.plan
        if count >= PROBE_QUERIES or (count, k) != plan.job or self.queries_seen > plan.until:
            choice = self._choose(queries, k, radii, max(workload, self.queries_seen), n_jobs)
            plan = self.plan = Plan((count, k), 2 * self.queries_seen, *choice)
        if plan.tree_seconds is not None:
            looked_at = self.tree(n_jobs).search(prepared, radii, result, plan.tree_seconds, n_jobs)
            before = self.rows_looked_at.get(kind := _kind(k, radii), looked_at)
            self.rows_looked_at[kind] = before + (looked_at - before) * min(1, count / PROBE_QUERIES)
            return
        waiting = self.filter.search(prepared, radii, result, n_jobs) if plan.filtered else np.arange(count)
        if len(waiting):
            scan(self.metric, self.points, prepared, waiting, radii, result, n_jobs)

    def _choose(
        self, queries: np.ndarray, k: int, radii: np.ndarray, workload: int, n_jobs: int | None
    ) -> tuple[float | None, bool]:
        scanning = scan_seconds(self.metric, self.size, len(queries), k)
        if self.algorithm in ("auto", "brute") and workload * scanning < SMALL_JOB * FILTER_CALL_SECONDS:
            return None, False
        filtering = self._filter_seconds(len(queries), k, workload)
        return self._tree_seconds(queries, k, radii, workload, min(scanning, filtering), n_jobs), filtering < scanning

    def _filter_seconds(self, count: int, k: int, workload: int) -> float:
        """For each query."""
        grids = self._filter.grids if self._filter else grids_for(self.space)
        if not grids:
            return np.inf
        packing = 0 if self._filter else packing_seconds(grids[0], self.size)
        sweeping = sweep_seconds(grids[0], self.size) * max(count, TEAM) / count
        measuring = 8e-7 + k * (5e-9 * math.log2(2 + self.size / k) + measuring_seconds(self.metric))
        return packing / workload + FILTER_CALL_SECONDS / count + sweeping + measuring

    def _walk_seconds(self, rows_looked_at: float, k: int) -> float:
        each_row = 7e-10 + self.space.columns * (5e-11 + self.space.relative_cost * costs.COLUMN)
        uncached = min(2.0, max(1.0, self.size * self.space.columns / 1e5) ** 0.15)
        each_found = (1.8e-8 if k <= SORTED_UP_TO else 3.5e-8) + 2 * seconds_per_pair(self.metric)
        return 1.5e-7 + rows_looked_at * each_row * uncached + k * each_found

    def _tree_seconds(
        self, queries: np.ndarray, k: int, radii: np.ndarray, workload: int, rival: float, n_jobs: int | None
    ) -> float | None:
        """What the tree takes for each query, or None if it is not wanted or would not beat `rival` seconds."""
        if self.algorithm == "brute":
            return None
        looked_at = self.rows_looked_at.get(kind := _kind(k, radii))
        if self.algorithm != "auto":
            return self._walk_seconds(looked_at or self.size / 4, k)
        building = 0 if self._tree else build_seconds(self.size, self.space.columns)
        if looked_at is None:
            for_fewer = max(self.rows_looked_at.get((kind[0], power), 0) for power in range(kind[1]))
            at_best = max(for_fewer, usual_rows(self.size, min(self.space.columns, 3), k))
            most_gained = (rival - self._walk_seconds(at_best, k)) * workload - building
            foreseeing = foreseeing_seconds(self.size, self.space.columns)
            cost = TRIAL_SECONDS + min(building, foreseeing)
            threads = min(thread_count(n_jobs), 1 + most_gained / SHORTEST_JOB / 2)  # a trial has only one
            if self.space.columns <= 3 or most_gained < TRIAL_SHARE * cost * max(threads, 1):
                looked_at = max(for_fewer, usual_rows(self.size, self.space.columns, k))
            else:
                to_beat = rival - building / workload if foreseeing < building else None
                looked_at = self.rows_looked_at[kind] = self._probe(queries, k, radii, to_beat, n_jobs)
        seconds = self._walk_seconds(looked_at, k)
        return seconds if seconds + (0 if self._tree else building / workload) < rival else None

    def _probe(
        self, queries: np.ndarray, k: int, radii: np.ndarray, to_beat: float | None, n_jobs: int | None
    ) -> float:
        """How many rows the tree looks at. With seconds `to_beat`, it is built only if a sample shows that it may."""
        step = max(1, len(queries) // PROBE_QUERIES)
        some, radii = self._prepare(queries[::step], n_jobs), radii[::step].copy()
        if self._tree is None and all_are_far(self.metric, self.points, some.subsample(2)):
            return self.size
        if to_beat is not None:
            foreseen = foresee(self.metric, self.points, some.subsample(2), k, radii[::2], self.leaf_size)
            if self._walk_seconds(foreseen, k) > to_beat:
                return foreseen
        return self.tree(n_jobs).search(some, radii, Neighbors.empty(len(radii), k), 0, 1)
