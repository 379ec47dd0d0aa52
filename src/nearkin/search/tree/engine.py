"""The KD-tree and ball-tree engines: what a tree would cost, and building it when it is first needed.

The cost follows from how many rows a query visits. That is measured by every search, and until then it is guessed or,
where enough is at stake, found by a trial.
"""

import threading
from typing import ClassVar

from nearkin.runtime import costs
from nearkin.runtime.threads import thread_count
from nearkin.runtime.types import IntArray
from nearkin.search.brute import pair_seconds
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import ALL_SERVED, Engine, Job, JobKind
from nearkin.search.topk import MAX_SMALL_K, Neighbors
from nearkin.search.tree.build import build_seconds
from nearkin.search.tree.estimate import (
    LOW_DIMENSIONS,
    distances_concentrate,
    sample_trial_seconds,
    visits_for_gaussian_data,
    visits_from_sample,
)
from nearkin.search.tree.search_tree import SearchTree

TRIAL_QUERIES = 16  # this many give a fair measurement
MIN_TRIAL_PAYOFF = 2.5  # a trial must have the chance to gain this many times its cost
# Rows take longer to visit once they outgrow the cache.
CACHED_VALUES = 100_000
SLOWDOWN_EXPONENT = 0.15
MAX_SLOWDOWN = 2.0


class TreeEngine(Engine):
    """What the two trees share.

    Attributes
    ----------
    tree : SearchTree or None
        None until a search or a trial needs it.
    measured_visits : dict
        For each kind of job so far, a running mean of the rows that a query visits.
    """

    uses_balls: ClassVar[bool]

    def __init__(self, dataset: DenseDataset) -> None:
        self.dataset = dataset
        self.tree: SearchTree | None = None
        self.measured_visits: dict[JobKind, float] = {}
        self._guessed_visits = dataset.n_rows / 4  # shares out a search among threads, until one has been measured
        self._lock = threading.Lock()

        bounding_metric = dataset.bounding_metric
        self._n_columns = bounding_metric.n_columns
        value_seconds = costs.TREE_VISIT_VALUE + bounding_metric.relative_cost * costs.COLUMN
        slowdown = max(1.0, dataset.n_rows * self._n_columns / CACHED_VALUES) ** SLOWDOWN_EXPONENT
        self._visit_seconds = (costs.TREE_VISIT_ROW + self._n_columns * value_seconds) * min(slowdown, MAX_SLOWDOWN)
        self._pair_seconds = pair_seconds(dataset.metric)

    def _build_tree(self, n_jobs: int | None) -> SearchTree:
        """Build the tree, unless another thread has done so meanwhile."""
        with self._lock:
            if self.tree is None:
                dataset = self.dataset
                self.tree = SearchTree(
                    dataset.metric, dataset.points, dataset.embedding(), dataset.leaf_size, n_jobs, self.uses_balls
                )
            return self.tree

    def search(self, job: Job, result: Neighbors) -> IntArray:
        queries = self.dataset.prepare_queries(job.queries, job.n_jobs)
        n_queries = len(job.radii)
        kind = job.kind
        query_seconds = 0.0
        if n_queries > 1:  # a single query cannot be shared among threads
            query_seconds = self._query_seconds(self.measured_visits.get(kind) or self._guessed_visits, job.typical_k)
        tree = self.tree or self._build_tree(job.n_jobs)
        visits = tree.search(queries, job.radii, result, query_seconds, job.n_jobs)
        # A small call moves the mean only part of the way.
        mean = self.measured_visits.get(kind, visits)
        self.measured_visits[kind] = mean + (visits - mean) * min(1, n_queries / TRIAL_QUERIES)
        return ALL_SERVED

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        visits = self.measured_visits.get(job.kind)
        if visits is None:
            visits = self._estimate_visits(job, to_beat)  # which may build the tree
        return self._query_seconds(visits, job.typical_k) + self._build_seconds() / job.workload

    def _query_seconds(self, visits: float, k: int) -> float:
        """The time for one query that visits this many rows and finds k."""
        keeping = costs.TREE_NEIGHBOR_SMALL_K if k <= MAX_SMALL_K else costs.TREE_NEIGHBOR_LARGE_K
        return costs.TREE_QUERY + visits * self._visit_seconds + k * (keeping + 2 * self._pair_seconds)

    def _build_seconds(self) -> float:
        """The time for any build still to be done."""
        return build_seconds(self.dataset.n_rows, self._n_columns) if self.tree is None else 0.0

    def _estimate_visits(self, job: Job, to_beat: float) -> float:
        """For a kind of job that has not been measured: by a trial if that could pay, and otherwise by a guess."""
        n_rows = self.dataset.n_rows
        k = job.typical_k
        for_smaller_k = max(self.measured_visits.get((job.has_radius, bits), 0) for bits in range(k.bit_length()))
        if self._n_columns > LOW_DIMENSIONS:
            at_best = max(for_smaller_k, visits_for_gaussian_data(n_rows, LOW_DIMENSIONS, k))
            if self._trial_could_pay(job, gain_per_query=to_beat - self._query_seconds(at_best, k)):
                visits = self.measured_visits[job.kind] = self._run_trial(job, to_beat)
                return visits
        visits = self._guessed_visits = max(for_smaller_k, visits_for_gaussian_data(n_rows, self._n_columns, k))
        return visits

    def _trial_could_pay(self, job: Job, gain_per_query: float) -> bool:
        """Whether a trial is worth its time, if the tree can gain at most this many seconds on each query."""
        building = self._build_seconds()
        max_gain = gain_per_query * job.workload - building
        trial_seconds = costs.TREE_TRIAL + min(building, sample_trial_seconds(self.dataset.n_rows, self._n_columns))
        # The gain would be spread over threads, while a trial has only one.
        n_threads = min(thread_count(job.n_jobs), 1 + max_gain / costs.MIN_JOB / 2)
        return max_gain >= MIN_TRIAL_PAYOFF * trial_seconds * max(n_threads, 1)

    def _run_trial(self, job: Job, to_beat: float) -> float:
        """The rows visited by a few of the job's queries. Two cheaper tests may spare building the tree."""
        dataset = self.dataset
        k = job.typical_k
        step = max(1, len(job.radii) // TRIAL_QUERIES)
        queries = dataset.prepare_queries(job.queries[::step], job.n_jobs)
        radii = job.radii[::step].copy()
        if self.tree is None and distances_concentrate(dataset, queries.subsample(2)):
            return dataset.n_rows
        building = self._build_seconds()
        if sample_trial_seconds(dataset.n_rows, self._n_columns) < building:
            visits = visits_from_sample(dataset, queries.subsample(2), k, radii[::2])
            if self._query_seconds(visits, k) > to_beat - building / job.workload:
                return visits
        tree = self.tree or self._build_tree(job.n_jobs)
        return tree.search(queries, radii, Neighbors.empty(len(radii), k))


class KDTreeEngine(TreeEngine):
    """Rules out nodes by their bounding boxes."""

    name = "kd_tree"
    algorithms = ("auto", "kd_tree")
    uses_balls = False

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, DenseDataset) and dataset.bounding_metric.box_bound


class BallTreeEngine(TreeEngine):
    """Rules out nodes by their bounding balls. It runs only when asked for by name."""

    name = "ball_tree"
    algorithms = ("ball_tree",)
    uses_balls = True

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, DenseDataset) and dataset.bounding_metric.ball_bound
