"""What runs on the workers: one block of rows under the ordinary index, and the exact merge of the shards' answers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nearkin.estimators.inputs import as_rows
from nearkin.estimators.metric_options import MetricParams
from nearkin.runtime.types import FloatArray, IntArray, Matrix, MatrixLike, ObjectArray
from nearkin.search.dataset import DistanceFunction
from nearkin.search.index import Algorithm, Index
from nearkin.search.precomputed import select_nearest
from nearkin.search.queries import within_radius
from nearkin.search.topk import Neighbors
from nearkin.voting.targets import ClassifierTarget, RegressionTarget
from nearkin.voting.weighted_targets import IndexTargets, WeightedTargets

N_JOBS = 1  # Dask runs a task on each of a worker's threads


class IndexOptions(NamedTuple):
    """The arguments of every shard's `Index`."""

    metric: str | DistanceFunction
    parameters: MetricParams
    algorithm: Algorithm
    leaf_size: int


class ShardTarget(NamedTuple):
    target: ClassifierTarget | RegressionTarget
    sample_weight: FloatArray


class ListedTargets(NamedTuple):
    """The targets of the rows that an `ShardResult` lists."""

    sample_weight: FloatArray
    matrix: sparse.csr_array  # [listed row, tally column]

    def for_vote(self) -> IndexTargets:
        return IndexTargets.build(WeightedTargets.from_csr(self.sample_weight, self.matrix), self.matrix.shape[1])


class ShardResult(NamedTuple):
    """Each query's neighbours, as positions in a list of rows. The list is in row order, so ties sort as usual."""

    neighbors: Neighbors
    rows: IntArray  # the list: row numbers in the whole training set; for a group of identical rows, its first
    targets: ListedTargets | None

    def trimmed(self) -> "ShardResult":
        """With only the rows that are some query's neighbour, so that little is sent."""
        is_used = np.zeros(len(self.rows), bool)
        is_used[self.neighbors.rows[self.neighbors.filled()]] = True
        new_positions = (is_used.cumsum() - 1).take(self.neighbors.rows, mode="clip")  # unfilled places hold anything
        used, targets = np.flatnonzero(is_used), self.targets
        if targets is not None:
            targets = ListedTargets(targets.sample_weight[used], targets.matrix[used])
        return ShardResult(self.neighbors._replace(rows=new_positions), self.rows[used], targets)


class Shard:
    """Consecutive training rows, from `first_row` on, with their index and any targets."""

    def __init__(self, block: MatrixLike, first_row: int, options: IndexOptions, target: ShardTarget | None) -> None:
        self.index = Index(as_rows(block), *options, N_JOBS)
        self.first_row = first_row
        self.targets = None
        if target is not None:
            by_row = target.target.weighted(target.sample_weight)
            self.targets = IndexTargets.build(by_row, target.target.tally_width, self.index.groups)

    def __sizeof__(self) -> int:
        """So that Dask brings queries to the shard, not the shard to the queries."""
        rows = self.index.rows
        return 2 * (rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes) + 40 * self.index.n_rows

    def n_unique(self) -> int:
        return self.index.n_unique

    def training_rows(self) -> Matrix:
        return self.index.training_rows()

    def nearest(self, queries: Matrix, k: int, unique: bool, with_targets: bool) -> ShardResult:
        """The k nearest rows or, with `unique`, the k nearest groups of identical rows."""
        index, n_queries = self.index, queries.shape[0]
        n_found = min(k, index.n_unique if unique else index.n_rows)
        neighbors = Neighbors.empty(n_queries, n_found)

        def keep(chosen: IntArray, batch: Neighbors, _: bool) -> None:
            batch = batch if unique else index.expand_duplicates(batch, n_found, N_JOBS)
            neighbors.distances[chosen] = batch.distances
            neighbors.rows[chosen] = batch.rows
            neighbors.counts[chosen] = batch.counts

        index.search(index.check_queries(queries, N_JOBS), k, keep, np.full(n_queries, np.inf), N_JOBS, may_widen=False)
        rows = index.groups.first_rows if unique and index.groups is not None else np.arange(index.n_rows)
        listed = None
        if with_targets and self.targets is not None:
            weighted = self.targets.by_unique_row if unique else self.targets.by_row
            listed = ListedTargets(weighted.sample_weight, weighted.to_csr(self.targets.tally_width))
        return ShardResult(neighbors, self.first_row + rows, listed).trimmed()

    def within_radius(self, queries: Matrix, radius: ArrayLike) -> tuple[ObjectArray, ObjectArray]:
        """For each query, the distances and row numbers within the radius, by row."""
        distances, rows = within_radius(self.index, self.index.check_queries(queries, N_JOBS), radius, False, N_JOBS)
        return distances, rows + self.first_row


def merge(k: int, leave_out: IntArray | None, *answers: ShardResult) -> ShardResult:
    """The k nearest in several answers, which are in row order. Query i ignores row `leave_out[i]`."""
    rows = np.concatenate([answer.rows for answer in answers])
    starts = np.cumsum([0, *(len(answer.rows) for answer in answers[:-1])])
    positions = np.hstack([answer.neighbors.rows + start for answer, start in zip(answers, starts, strict=True)])
    distances = np.hstack([answer.neighbors.distances for answer in answers])
    is_candidate = np.hstack([answer.neighbors.filled() for answer in answers])
    if leave_out is not None:
        is_candidate &= rows.take(positions, mode="clip") != leave_out[:, None]

    # The candidates form a precomputed graph, from which the ordinary search selects.
    n_queries, offsets = len(positions), np.append(0, is_candidate.sum(axis=1).cumsum())
    graph = sparse.csr_array((distances[is_candidate], positions[is_candidate], offsets), shape=(n_queries, len(rows)))
    neighbors = Neighbors.empty(n_queries, k)
    select_nearest(graph, np.full(n_queries, np.inf), neighbors)

    targets = None
    if parts := [answer.targets for answer in answers if answer.targets is not None]:
        weights = np.concatenate([part.sample_weight for part in parts])
        targets = ListedTargets(weights, sparse.vstack([part.matrix for part in parts], format="csr"))
    return ShardResult(neighbors, rows, targets).trimmed()
