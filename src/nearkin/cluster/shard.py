"""What runs on the workers: one block of rows under the ordinary index, and the exact merge of their answers."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin.estimators.inputs import as_rows
from nearkin.runtime.threads import single_threaded
from nearkin.search.index import Index
from nearkin.search.precomputed import select_nearest
from nearkin.search.queries import within_radius
from nearkin.search.topk import Neighbors
from nearkin.voting.weighted_targets import IndexTargets, WeightedTargets


class Answer(NamedTuple):
    """The nearest voters, as positions in a list of just those. The list is in row order, so ties sort as usual."""

    nearest: Neighbors
    rows: np.ndarray  # the first training row of each voter
    places: np.ndarray | None
    tallies: Any  # sparse: what each voter adds

    def trimmed(self) -> "Answer":
        """Without the voters that no query lists."""
        filled = self.nearest.filled()
        used = np.zeros(len(self.rows), bool)
        used[self.nearest.rows[filled]] = True
        nearest, kept = (
            self.nearest._replace(rows=(used.cumsum() - 1).take(self.nearest.rows, mode="clip")),
            np.flatnonzero(used),
        )
        return Answer(
            nearest,
            self.rows[kept],
            *((None, None) if self.places is None else (self.places[kept], self.tallies[kept])),
        )

    def electorate(self) -> IndexTargets:
        return IndexTargets.of(WeightedTargets.of_matrix(self.places, self.tallies), self.tallies.shape[1])  # type: ignore[arg-type]


class Shard:
    def __init__(self, block: Any, first_row: int, search: dict[str, Any], target: Any = None) -> None:
        with single_threaded():  # Dask runs a task on each of a worker's threads
            self.index, self.first_row = Index(as_rows(block), **search), first_row
        self.electorate = None if target is None else IndexTargets.of(target.ballots, target.width, self.index.groups)

    def __sizeof__(self) -> int:
        """So that Dask brings queries to the shard, not the shard to the queries."""
        rows = self.index.rows
        return 2 * (rows.data.nbytes if sparse.issparse(rows) else rows.nbytes) + 40 * self.index.size

    def training_rows(self) -> Any:
        return self.index.training_rows()

    def nearest(self, queries: Any, k: int, merged: bool, with_ballots: bool) -> Answer:
        """The k nearest rows or, with `merged`, groups of identical rows."""
        index, groups = self.index, self.index.groups if merged else None
        nearest = Neighbors.empty(queries.shape[0], min(k, index.n_unique if merged else index.size))

        def keep(chosen: np.ndarray, some: Neighbors, _: bool) -> None:
            some = some if merged else index.expanded(some, nearest.rows.shape[1], 1)
            nearest.distances[chosen], nearest.rows[chosen], nearest.counts[chosen] = some[:3]

        with single_threaded():
            index.search(index.checked(queries, 1), k, keep, np.full(len(nearest.counts), np.inf), 1, may_widen=False)
        rows = self.first_row + (np.arange(index.size) if groups is None else groups.firsts)
        if not with_ballots or self.electorate is None:
            return Answer(nearest, rows, None, None).trimmed()
        ballots = self.electorate.voters if merged else self.electorate.rows
        return Answer(nearest, rows, ballots.places, ballots.matrix(self.electorate.width)).trimmed()

    def within(self, queries: Any, radius: Any) -> tuple[np.ndarray, np.ndarray]:
        with single_threaded():
            distances, rows = within_radius(
                self.index, self.index.checked(queries, 1), radius, by_distance=False, n_jobs=1
            )
        return distances, rows + self.first_row


def merge(k: int, own_rows: np.ndarray | None, *answers: Answer) -> Answer:
    """The k nearest of several shards' answers, given in row order, less each query's own row."""
    starts = np.cumsum([0, *(len(answer.rows) for answer in answers)])
    rows = np.concatenate([answer.rows for answer in answers])
    voters = np.hstack([answer.nearest.rows + start for answer, start in zip(answers, starts, strict=False)])
    listed = np.hstack([answer.nearest.filled() for answer in answers])
    if own_rows is not None:
        listed &= rows.take(voters, mode="clip") != own_rows[:, None]
    distances = np.hstack([answer.nearest.distances for answer in answers])[listed]
    graph = sparse.csr_array(
        (distances, voters[listed], np.append(0, listed.sum(axis=1).cumsum())), shape=(len(voters), len(rows))
    )
    nearest = Neighbors.empty(len(voters), k)
    select_nearest(graph, np.full(len(voters), np.inf), nearest)
    if answers[0].places is None:
        return Answer(nearest, rows, None, None).trimmed()
    places, tallies = (
        np.concatenate([own.places for own in answers]),
        sparse.vstack([own.tallies for own in answers], format="csr"),
    )
    return Answer(nearest, rows, places, tallies).trimmed()
