"""Dense rows: choosing between the scan, the filter and the trees, which all give the same bits.

The best choice depends on k and on how many queries come, so each structure is built when it first pays.
"""

import functools
import threading

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.search.collect import Neighbours, typical_count
from nearkin.search.filtered import Filter, measuring_seconds, sweep_seconds
from nearkin.search.grid import grids_for
from nearkin.search.layer import packing_seconds
from nearkin.search.scan import all_distances, scan, scan_seconds, seconds_per_pair
from nearkin.search.sweep import TEAM
from nearkin.search.tree_build import build_seconds
from nearkin.search.tree_search import TreeSearch

FILTER_CALL_SECONDS = 8e-5
PROBE_QUERIES = 16
PROBE_SHARE = 16  # the trial tree holds one row in this many


class DenseSearch:
    def __init__(self, metric: Metric, rows: np.ndarray, algorithm: str, leaf_size: int, n_jobs: int | None) -> None:
        self.metric, self.space, self.leaf_size, self.n_jobs = metric, metric.space(), leaf_size, n_jobs
        self.points, self.size = metric.prepare(rows, n_jobs), len(rows)
        # A tree whose bound does not hold for this distance would lose neighbours, so the scan stands in for it.
        holds = {"auto": self.space.box_bound, "kd_tree": self.space.box_bound, "ball_tree": self.space.ball_bound}
        self.algorithm = algorithm if holds.get(algorithm) else "brute"
        self.queries_seen = 0
        self.rows_looked_at: dict[int, float] = {}  # by the tree, for each power of two of k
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

    @property
    def tree(self) -> TreeSearch:
        with self.lock:
            balls = self.algorithm == "ball_tree"
            self._tree = self._tree or TreeSearch(
                self.metric, self.points, *self.embedded, balls, self.leaf_size, self.n_jobs
            )
            return self._tree

    def _prepare(self, queries: np.ndarray) -> Points:
        self.metric.check_usable()
        return Points(self.metric.prepare(np.array(queries, dtype=np.float64, order="C"), self.n_jobs).framed())

    def distances(self, queries: np.ndarray) -> np.ndarray:
        return all_distances(self.metric, self.points, self._prepare(queries), self.n_jobs)

    def nearest(self, queries: np.ndarray, radii: np.ndarray, result: Neighbours, workload: int) -> None:
        """Fill in `result`. `workload` is the size of the whole job, of which these queries may be a part."""
        (count, k), prepared = result.rows.shape, self._prepare(queries)
        k = typical_count(k, radii)
        self.queries_seen += count
        workload = max(workload, self.queries_seen)
        scanning = scan_seconds(self.metric, self.size, k)
        if self.algorithm in ("auto", "brute") and workload * scanning < FILTER_CALL_SECONDS:
            waiting = np.arange(count)
        else:
            filter_seconds = self._filter_seconds(count, k, workload)
            tree_seconds = self._tree_seconds(queries, k, radii, workload, min(scanning, filter_seconds))
            if tree_seconds is not None:
                looked_at = self.tree.search(prepared, radii, result, tree_seconds, self.n_jobs)
                if count >= PROBE_QUERIES:
                    self.rows_looked_at[k.bit_length()] = looked_at
                return
            filtered = filter_seconds < scanning
            waiting = self.filter.search(prepared, radii, result, self.n_jobs) if filtered else np.arange(count)
        if len(waiting):
            scan(self.metric, self.points, prepared, waiting, radii, result, self.n_jobs)

    def _filter_seconds(self, count: int, k: int, workload: int) -> float:
        """For each query."""
        grids = self._filter.grids if self._filter else grids_for(self.space)
        if not grids:
            return np.inf
        packing = 0 if self._filter else packing_seconds(grids[0], self.size)
        sweeping = sweep_seconds(grids[0], self.size) * max(count, TEAM) / count
        measuring = 1.5e-6 + k * measuring_seconds(self.metric)
        return packing / workload + FILTER_CALL_SECONDS / count + sweeping + measuring

    def _walk_seconds(self, rows_looked_at: float, k: int) -> float:
        each_row = 8e-10 + self.space.columns * (1e-10 + self.space.seconds_per_column)
        return 2e-7 + rows_looked_at * each_row + k * (3e-8 + 2 * seconds_per_pair(self.metric))

    def _tree_seconds(
        self, queries: np.ndarray, k: int, radii: np.ndarray, workload: int, rival: float
    ) -> float | None:
        """What the tree takes for each query, or None if it is not wanted or would not beat `rival` seconds."""
        if self.algorithm == "brute":
            return None
        looked_at = self.rows_looked_at.get(k.bit_length())
        if self.algorithm != "auto":
            return self._walk_seconds(looked_at or self.size / 4, k)
        building = 0 if self._tree else build_seconds(self.size, self.space.columns) / workload
        if looked_at is None:
            looked_at = min(self.size, (40 + 2 * k) * 1.6 ** min(self.space.columns, 3))  # the least to hope for
            most_gained = (rival - building - self._walk_seconds(looked_at, k)) * workload
            if self.space.columns > 3 and most_gained > 0:
                if most_gained < 20 * build_seconds(self.size // PROBE_SHARE + 2048, self.space.columns):
                    return None
                looked_at = self.rows_looked_at[k.bit_length()] = self._probe(queries, k, radii)
        seconds = self._walk_seconds(looked_at, k)
        return seconds if building + seconds < rival else None

    def _probe(self, queries: np.ndarray, k: int, radii: np.ndarray) -> float:
        """How many rows the tree would look at, from a trial. This reflects the dimensions that really matter."""
        step = max(1, len(queries) // PROBE_QUERIES)
        share = 1 if self._tree else max(1, min(PROBE_SHARE, self.size // max(2048, 16 * k)))
        if share == 1:
            trial = self.tree
        else:
            sample = self.points.every(share)
            trial = TreeSearch(self.metric, sample, *self.metric.embed(sample), False, self.leaf_size, self.n_jobs)
        radii = radii[::step].copy()
        looked_at = trial.search(self._prepare(queries[::step]), radii, Neighbours.empty(len(radii), k), 0, 1)
        # A walk that already covers most of the sample grows with the rows; one that covers little hardly grows.
        return looked_at * share ** ((looked_at * share / self.size) ** 0.4)
