"""The local outlier factor of Breunig and others (2000), over neighbourhoods in which tied rows share the last place.

A row's *k-distance* is that of its k-th neighbour. Its *reach* to a neighbour is their distance, or the neighbour's
k-distance if that is more. Its *density* is one over its mean reach, and its factor is its neighbours' mean density
over its own.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, IntArray, Matrix
from nearkin.search.index import Index
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import LabeledIndex, search_and_vote
from nearkin.voting.rule import VoteBatch
from nearkin.voting.targets import RegressionTarget

MIN_REACH = 1e-10  # added as in scikit-learn, so that more than k identical rows have a finite density
KEPT_PER_PLACE = 4  # a fit keeps the graph if ties make it at most this many times larger,
KEPT_AT_LEAST = 1 << 22  # or if it has at most this many entries


class Neighborhoods(NamedTuple):
    """The neighbours of some queries, with an entry for each pair, query by query and nearest first."""

    starts: IntArray  # each query's first entry
    rows: IntArray  # the first of any identical ones
    distances: FloatArray
    shares: FloatArray  # of the k places

    def mean(self, values: FloatArray) -> FloatArray:
        """For each query, from a value for each entry."""
        return np.add.reduceat(self.shares * values, self.starts)

    def k_distances(self) -> FloatArray:
        return np.maximum.reduceat(self.distances, self.starts)

    def densities(self, k_distances: FloatArray) -> FloatArray:
        return 1 / (self.mean(np.maximum(self.distances, k_distances[self.rows])) + MIN_REACH)


class NeighborhoodSearch:
    """Finds neighbourhoods by the voting rule, which settles who fills the k places."""

    def __init__(self, index: Index, k: int) -> None:
        self.k = k
        self.n_rows = index.n_rows
        self._source = LabeledIndex.build(index, RegressionTarget("", np.zeros(index.n_rows)), np.ones(index.n_rows))
        self._groups = index.groups

    def map(
        self, queries: Matrix | None, summarize: Callable[[Neighborhoods, IntArray], FloatArray], n_jobs: int | None
    ) -> FloatArray:
        """A number for each query, by `summarize(batch, own_rows)`. There are `own_rows` only if `queries` is None."""
        return search_and_vote(
            self._source,
            queries,
            ParamGrid((self.k,), ("uniform",)),
            lambda votes: summarize(self._neighborhoods(votes), votes.leave_out),
            n_jobs,
            with_vote_weights=True,
        )

    def _neighborhoods(self, votes: VoteBatch) -> Neighborhoods:
        is_member = votes.vote_weights > 0
        sizes = np.count_nonzero(is_member, axis=1)
        rows, distances, places = votes.neighbors[is_member], votes.distances[is_member], votes.vote_weights[is_member]
        if not 0 <= distances.min() <= distances.max() < np.inf:
            raise InputError(
                "A local density needs finite distances of 0 or more, but those to some row's nearest neighbours are "
                "not. Drop rows that share no known column with others, or choose another metric."
            )
        if (groups := self._groups) is not None:
            copies = groups.offsets[rows + 1] - groups.offsets[rows]
            if len(votes.leave_out):
                copies -= rows == groups.group_of_row[votes.leave_out].repeat(sizes)
            rows, places = groups.members[groups.offsets[rows]], places * copies
        return Neighborhoods(sizes.cumsum() - sizes, rows, distances, places / self.k)


class LocalDensities(NamedTuple):
    """What scoring needs to know about each training row."""

    k_distances: FloatArray
    densities: FloatArray

    @classmethod
    def fit(cls, search: NeighborhoodSearch, n_jobs: int | None) -> tuple[Self, FloatArray]:
        """These, and the factor of each training row among the others."""
        kept: list[tuple[Neighborhoods, IntArray]] = []
        room = max(KEPT_AT_LEAST, KEPT_PER_PLACE * search.k * search.n_rows)

        def keep(batch: Neighborhoods, own_rows: IntArray) -> FloatArray:
            nonlocal room
            room -= len(batch.rows)
            if room >= 0:
                kept.append((batch, own_rows))
            return batch.k_distances()

        def for_each_row(summarize: Callable[[Neighborhoods], FloatArray]) -> FloatArray:
            if room < 0:  # ties run so wide that the graph might not fit in memory
                return search.map(None, lambda batch, _: summarize(batch), n_jobs)
            values = np.empty(search.n_rows)
            for batch, own_rows in kept:
                values[own_rows] = summarize(batch)
            return values

        k_distances = search.map(None, keep, n_jobs)
        densities = for_each_row(lambda batch: batch.densities(k_distances))
        return cls(k_distances, densities), for_each_row(lambda batch: batch.mean(densities[batch.rows])) / densities

    def factors(self, search: NeighborhoodSearch, queries: Matrix, n_jobs: int | None) -> FloatArray:
        """The factor of each query among the training rows."""

        def factors_of(batch: Neighborhoods, _: IntArray) -> FloatArray:
            return batch.mean(self.densities[batch.rows]) / batch.densities(self.k_distances)

        return search.map(queries, factors_of, n_jobs)
