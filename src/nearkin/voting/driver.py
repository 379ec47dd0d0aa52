"""Searching and voting together, a batch at a time.

A vote may need more than k neighbours: ties can run past the k-th, and light sample weights fill less than a place
each. So the vote marks such queries as unfinished, and the search is run again for them with a larger k.
"""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix
from nearkin.search.index import Index
from nearkin.search.queries import INITIAL_RADIUS_K, check_enough_rows, too_few_in_graph_error
from nearkin.search.topk import Neighbors
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import TIE, VoteBatch
from nearkin.voting.targets import MultiOutputTarget, Target
from nearkin.voting.weighted_targets import NO_ROWS, IndexTargets

# `on_batch(query numbers, their neighbours, complete, the targets that those refer to, rows still to leave out)`
# returns a mask of the queries that need more neighbours, or None. Several threads may call it at once.
OnBatch: TypeAlias = Callable[[IntArray, Neighbors, bool, IndexTargets, IntArray], BoolArray | None]

_allocating = threading.Lock()


class VoteJob(NamedTuple):
    """The neighbours that a vote asks its source for."""

    queries: Matrix | None  # None stands for the training rows
    grid: ParamGrid
    radii: FloatArray  # for each query; the vote lowers them as it learns more
    leave_out: IntArray | None  # for each query, a training row to ignore
    entries_each: int  # the size of one query's tallies
    n_jobs: int | None


class NeighborSource(Protocol):
    """Training rows with their targets: a `LabeledIndex` on one machine, or shards on a cluster."""

    @property
    def n_rows(self) -> int:
        """The number of training rows."""

    @property
    def tally_width(self) -> int: ...

    @property
    def total_weight(self) -> float:
        """The sum of the sample weights."""

    @property
    def max_weight(self) -> float: ...

    def search(self, job: VoteJob, on_batch: OnBatch) -> None:
        """Pass neighbours to `on_batch`, and again with a larger k for those it asks for, until all are finished."""


class LabeledIndex(NamedTuple):
    """An index on this machine, with the targets of its rows."""

    search_index: Index
    targets: IndexTargets

    @classmethod
    def build(cls, index: Index, target: Target | MultiOutputTarget, sample_weight: FloatArray) -> Self:
        return cls(index, IndexTargets.build(target.weighted(sample_weight), target.tally_width, index.groups))

    @property
    def n_rows(self) -> int:
        return self.search_index.n_rows

    @property
    def tally_width(self) -> int:
        return self.targets.tally_width

    @property
    def total_weight(self) -> float:
        return self.targets.total_weight

    @property
    def max_weight(self) -> float:
        return self.targets.by_row.sample_weight.max()

    def search(self, job: VoteJob, on_batch: OnBatch) -> None:
        index, targets = self
        k, leave_out = job.grid.ks[-1], job.leave_out

        def use(chosen: IntArray, neighbors: Neighbors, complete: bool) -> BoolArray | None:
            left_out = NO_ROWS if leave_out is None else leave_out[chosen]
            if index.metric_spec == "precomputed" and k < np.inf:
                _check_graph(neighbors, complete, targets, left_out, k)
            return on_batch(chosen, neighbors, complete, targets, left_out)

        if k == np.inf:
            n_neighbors = INITIAL_RADIUS_K
        else:
            n_neighbors = neighbors_to_fill(k, targets.total_weight / index.n_unique) + (leave_out is not None)
        index.search(job.queries, n_neighbors, use, job.radii, job.n_jobs, job.entries_each)


def neighbors_to_fill(k: float, mean_weight: float) -> int:
    """How many neighbours of this mean weight usually fill k places, with some to spare that show where ties end."""
    if 0.79 <= mean_weight < 1.4:  # most likely weights of 1, with some rows merged or left out
        return math.ceil((int(k) + 1 + int(k) // 64) / min(mean_weight, 1) ** 2)
    return math.ceil(1.3 * k / mean_weight) + 2


def search_and_vote(
    source: NeighborSource,
    queries: Matrix | None,
    grid: ParamGrid,
    summarize: Callable[[VoteBatch], np.ndarray],
    n_jobs: int | None,
    *,
    radius: float | FloatArray = np.inf,
    leave_out: IntArray | None = None,
    with_vote_weights: bool = False,
) -> np.ndarray:
    """Hold the grid's votes for each query, and return `summarize` of them, stacked in the order of the queries.

    `summarize` gets a batch of finished votes and returns a row for each, so that all tallies are never held at once.
    Query i ignores training row `leave_out[i]`. With `queries` None, each training row is a query and ignores itself.
    """
    n_queries = source.n_rows if queries is None else queries.shape[0]
    if queries is None:
        leave_out = np.arange(n_queries)
    _check_enough_weight(source, queries, grid.ks[-1], leave_out is not None)
    radii = np.full(n_queries, radius, np.float64)
    results = None

    def on_batch(
        chosen: IntArray, neighbors: Neighbors, complete: bool, targets: IndexTargets, left_out: IntArray
    ) -> BoolArray | None:
        nonlocal results
        votes = count_votes(targets, neighbors, complete, grid, left_out, n_jobs, with_vote_weights)
        unfinished = votes.unfinished if np.count_nonzero(votes.unfinished) else None
        if unfinished is not None:
            # A wider search need not measure the next rows out, of which there may be thousands, all tied.
            radii[chosen] = np.minimum(radii[chosen], votes.max_distance)
            chosen, votes = chosen[~unfinished], votes.finished()
        if len(chosen) == n_queries:
            results = summarize(votes)
        elif len(chosen):
            part = summarize(votes)
            with _allocating:
                if results is None:
                    results = np.empty((n_queries, *part.shape[1:]), part.dtype)
            results[chosen] = part
        return unfinished

    entries_each = len(grid.ks) * len(grid.weights) * source.tally_width
    source.search(VoteJob(queries, grid, radii, leave_out, entries_each, n_jobs), on_batch)
    assert results is not None  # there is at least one query, and each finishes
    return results


def _check_enough_weight(source: NeighborSource, queries: Matrix | None, k: float, leaves_out: bool) -> None:
    """Refuse a k that the training rows cannot fill."""
    available = source.total_weight - (source.max_weight if leaves_out else 0)
    if k == np.inf or available >= k * (1 - TIE):
        return
    if source.total_weight == source.n_rows:  # unweighted, so speak of rows as scikit-learn does
        check_enough_rows(int(k), source.n_rows, queries)
    raise InputError(
        f"The sample weights add up to {available:g}, too little to fill n_neighbors = {k:g} places. "
        "A weight of 1 stands for one row: give more rows a weight, or lower n_neighbors."
    )


def _check_graph(neighbors: Neighbors, complete: bool, targets: IndexTargets, left_out: IntArray, k: float) -> None:
    """A sparse precomputed graph may hold too few neighbours of a query, however many training rows there are."""
    counted = neighbors.filled()
    if len(left_out):
        counted &= neighbors.rows != left_out[:, None]
    weights = targets.by_unique_row.sample_weight[np.where(counted, neighbors.rows, 0)] * counted
    exhausted = complete | (neighbors.counts < neighbors.rows.shape[1])
    short = exhausted & (weights.sum(axis=1) < k * (1 - TIE))
    if short.any():
        raise too_few_in_graph_error(k, counted[short].sum(axis=1).min())
