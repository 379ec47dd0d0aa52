"""An index whose rows are spread over a cluster, as seen from the calling machine.

Shards are persisted with the graph that made them, so Dask builds one again from its source if its worker dies.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from distributed import futures_of
from numpy.typing import ArrayLike

from nearkin.cluster.blocks import constant, persist_evenly, task
from nearkin.cluster.shard import IndexOptions, Shard, ShardResult, merge
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import slices
from nearkin.runtime.types import FloatArray, IntArray, Matrix, RowSelector
from nearkin.search.queries import check_enough_rows
from nearkin.search.widening import Widening
from nearkin.voting.driver import OnBatch, VoteJob, neighbors_to_fill
from nearkin.voting.weighted_targets import NO_ROWS

FAN_IN = 8  # answers merged by one task
BATCH_ENTRIES = 1 << 20  # of the queries and neighbours in one message


class QueryBlock(NamedTuple):
    """Queries on this machine."""

    rows: Matrix
    leave_out: IntArray | None = None  # where they are training rows, their numbers

    def take(self, chosen: RowSelector) -> "QueryBlock":
        return QueryBlock(self.rows[chosen], None if self.leave_out is None else self.leave_out[chosen])


class ShardedIndex:
    """A `Shard` for each block of rows."""

    def __init__(
        self,
        blocks: list[Delayed],
        sizes: tuple[int, ...],
        n_columns: int,
        options: IndexOptions,
        targets: list[Delayed] | None,
    ) -> None:
        self.n_rows = sum(sizes)
        self.n_columns = n_columns
        self.first_rows = list(itertools.accumulate(sizes[:-1], initial=0))
        sent = constant(options)
        parts = zip(blocks, self.first_rows, targets or [None] * len(blocks), strict=True)
        self.shards = persist_evenly([task(Shard, block, first, sent, target) for block, first, target in parts], sizes)
        self.n_unique = sum(dask.compute(*(task(Shard.n_unique, shard) for shard in self.shards)))

    def __getstate__(self) -> dict[str, object]:
        if futures_of(self.shards):
            raise InputError("A sharded estimator cannot be stored, since its rows are on the cluster. Fit it again.")
        return vars(self)

    def __deepcopy__(self, memo: object) -> "ShardedIndex":
        return self  # it never changes

    def training_blocks(self) -> Iterator[QueryBlock]:
        """The training rows as queries, a shard at a time."""
        for shard, first_row in zip(self.shards, self.first_rows, strict=True):
            rows = task(Shard.training_rows, shard).compute()
            yield QueryBlock(rows, first_row + np.arange(rows.shape[0]))

    def nearest(self, queries: QueryBlock, k: int, unique: bool = False, with_targets: bool = False) -> ShardResult:
        """Ask every shard (see `Shard.nearest`), and merge their answers a few at a time."""
        sent = constant(queries.rows)
        wanted = k if queries.leave_out is None else k + 1
        answers = [task(Shard.nearest, shard, sent, wanted, unique, with_targets) for shard in self.shards]
        while len(answers) > FAN_IN:
            answers = [task(merge, wanted, None, *answers[group]) for group in slices(len(answers), FAN_IN)]
        return merge(k, queries.leave_out, *dask.compute(*answers))

    def k_nearest(self, queries: QueryBlock, k: int) -> Iterator[tuple[FloatArray, IntArray]]:
        """Distances and row numbers, for a batch of the queries at a time."""
        check_enough_rows(k, self.n_rows, queries.rows if queries.leave_out is None else None)
        for batch in slices(queries.rows.shape[0], 1 + BATCH_ENTRIES // (k + self.n_columns)):
            answer = self.nearest(queries.take(batch), k)
            yield answer.neighbors.distances, answer.rows[answer.neighbors.rows]

    def within_radius(
        self, queries: QueryBlock, radius: ArrayLike, by_distance: bool
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        """Distances and row numbers, for one query at a time."""
        sent = constant(queries.rows)
        by_shard = dask.compute(*(task(Shard.within_radius, shard, sent, radius) for shard in self.shards))
        for query in range(queries.rows.shape[0]):
            distances = np.concatenate([of_shard[query] for of_shard, _ in by_shard])
            rows = np.concatenate([of_shard[query] for _, of_shard in by_shard])
            order = np.argsort(distances, kind="stable") if by_distance else np.arange(len(rows))
            if queries.leave_out is not None:
                order = order[rows[order] != queries.leave_out[query]]
            yield distances[order], rows[order]


@dataclass(frozen=True)
class LabeledShards:
    """Shards that have targets, as a `NeighborSource` for the vote."""

    index: ShardedIndex
    tally_width: int
    total_weight: float
    max_weight: float

    @property
    def n_rows(self) -> int:
        return self.index.n_rows

    def search(self, job: VoteJob, on_batch: OnBatch) -> None:
        blocks = self.index.training_blocks() if job.queries is None else [QueryBlock(job.queries, job.leave_out)]
        first_query = 0
        for block in blocks:
            self._search_block(block, first_query, job, on_batch)
            first_query += block.rows.shape[0]

    def _search_block(self, block: QueryBlock, first_query: int, job: VoteJob, on_batch: OnBatch) -> None:
        # Identical rows can travel as one, unless the vote has to tell them apart.
        unique = job.grid.ties == "share" and block.leave_out is None
        n_candidates = self.index.n_unique if unique else self.n_rows - (block.leave_out is not None)

        def attempt(chosen: IntArray, selector: RowSelector, k: int) -> IntArray:
            answer = self.index.nearest(block.take(selector), k, unique, with_targets=True)
            assert answer.targets is not None
            complete = k == n_candidates
            unfinished = on_batch(first_query + chosen, answer.neighbors, complete, answer.targets.for_vote(), NO_ROWS)
            return chosen[:0] if unfinished is None else chosen[unfinished]

        k = neighbors_to_fill(job.grid.ks[-1], self.total_weight / n_candidates)
        entries_each = self.index.n_columns + job.entries_each
        Widening(attempt, k, n_candidates, entries_each, BATCH_ENTRIES).search(block.rows.shape[0])
