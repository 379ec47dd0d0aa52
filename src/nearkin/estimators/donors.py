"""Filling missing cells by a vote of the nearest *donors*: the training rows in which that column is known.

A query's distance to a row is the same whichever column is being filled. So one search, a little wider than k, serves
all of a query's missing cells, and each cell's vote passes over the neighbours that lack its column. Where donors are
scarce that search would have to be very wide, and it is quicker to search among them alone. Both ways give the same
bits.
"""

import functools
import math
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.brute import pair_seconds
from nearkin.search.dataset import DistanceFunction
from nearkin.search.index import Index
from nearkin.search.topk import Neighbors
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import VoteBatch, vote_shares
from nearkin.voting.weighted_targets import IndexTargets, WeightedTargets

SPARE_DEVIATIONS = 3.5  # of the number of donors in a list, since a query that falls short is searched again
ENTRIES_AT_ONCE = 1 << 15  # cells × neighbours, whose vote then stays in the cache


class Donors:
    """The training rows, with NaN for what is missing.

    Attributes
    ----------
    rows : ndarray of shape (n_unique, n_columns)
        Each distinct row once, in an order that the order given does not affect. Nor, then, does it affect any sum.
    copies : ndarray of shape (n_unique,)
        How many training rows each stands for.
    """

    def __init__(self, rows: np.ndarray, copies: IntArray) -> None:
        self.rows = rows
        self.copies = copies
        self.index = _index_of(rows)
        self.n_known = len(rows) - np.count_nonzero(np.isnan(rows), axis=0)  # unique rows, for each column

    @classmethod
    def from_rows(cls, X: np.ndarray) -> Self:
        X = np.ascontiguousarray(np.where(np.isnan(X), X.dtype.type(np.nan), X + 0))  # one NaN and one zero, as bytes
        _, first, copies = np.unique(_as_bytes(X), return_index=True, return_counts=True)
        return cls(X[first], copies)

    @functools.cached_property
    def means(self) -> FloatArray:
        """Of each column. It fills a cell whose row shares no known column with any donor."""
        known = ~np.isnan(self.rows)
        totals = np.sum(self.rows * self.copies[:, None], axis=0, where=known, dtype=np.float64)
        return totals / np.maximum(self.copies @ known, 1)

    @functools.cached_property
    def _donor_sets(self) -> IntArray:
        """A number for each column, the same for those that are known in the same rows."""
        return np.unique(_as_bytes(np.packbits(np.isnan(self.rows), axis=0).T), return_inverse=True)[1]

    def fill(self, X: np.ndarray, grid: ParamGrid, function: DistanceFunction | None = None) -> None:
        """Replace each NaN of X, unless its column has no donor. The distance is `function`, or else nan_euclidean."""
        wanted = np.isnan(X) & (self.n_known > 0)
        receivers = np.flatnonzero(wanted.any(axis=1))
        if not len(receivers):
            return
        queries, wanted = self.index.check_queries(X[receivers], None), wanted[receivers]
        filled = queries.copy()
        if function is None:
            self._fill_by_search(queries, wanted, grid, filled)
        else:  # each call is slow, so every pair is measured just once
            index = _index_by_number(function, queries, self.rows)
            search = CellSearch(index, self.rows, self.copies, self.means, grid)
            search.fill(np.arange(len(queries), dtype=np.float64)[:, None], wanted, filled, len(self.rows))
        X[receivers] = filled

    def _fill_by_search(self, queries: np.ndarray, wanted: BoolArray, grid: ParamGrid, filled: np.ndarray) -> None:
        """Write the `wanted` cells of `filled`: by one search where that pays, and the rest among their own donors."""
        k = int(grid.ks[-1])
        columns, width = self._plan_shared_search(wanted, k)
        if len(columns):
            cells = np.zeros_like(wanted)
            cells[:, columns] = wanted[:, columns]
            # Beyond this, a wider list costs a cell more than measuring every row again would.
            max_width = len(self.rows) * self._pair_seconds / costs.IMPUTE_WIDEN_NEIGHBOR
            search = CellSearch(self.index, self.rows, self.copies, self.means, grid)
            wanted = (wanted & ~cells) | search.fill(queries, cells, filled, width, max_width)
        columns = np.flatnonzero(wanted.any(axis=0))
        for donor_set in np.unique(self._donor_sets[columns]) if len(columns) else ():
            in_set = self._donor_sets == donor_set
            is_donor = ~np.isnan(self.rows[:, in_set.argmax()])
            rows = self.rows[is_donor]
            search = CellSearch(_index_of(rows), rows, self.copies[is_donor], self.means, grid)
            search.fill(queries, wanted & in_set, filled, k + 1)

    @property
    def _pair_seconds(self) -> float:
        assert self.index.metric is not None
        return pair_seconds(self.index.metric)

    def _plan_shared_search(self, wanted: BoolArray, k: int) -> tuple[IntArray, int]:
        """The columns that are to share a search, and its width. The cheapest plan leaves out some of the scarcest."""
        n_rows, n_columns = self.rows.shape
        n_cells = np.count_nonzero(wanted, axis=0)
        columns = np.flatnonzero(n_cells)
        columns = columns[np.argsort(self.n_known[columns])]
        n_cells, n_donors = n_cells[columns], self.n_known[columns]

        def search_seconds(n_searched: IntArray | int, width: FloatArray | int) -> FloatArray:
            return n_searched * self._pair_seconds + width * np.log(2 + n_searched / width) * costs.BRUTE_PUSH

        _, sets, set_sizes = np.unique(self._donor_sets[columns], return_inverse=True, return_counts=True)
        indexing = (
            costs.IMPUTE_SEARCH + n_donors * n_columns * costs.IMPUTE_COPY_VALUE + wanted.size * costs.CHECK_VALUE
        )
        alone = (indexing + n_cells * search_seconds(n_donors, k + 1)) / set_sizes[sets]
        alone += n_cells * (k + 1) * costs.IMPUTE_NEIGHBOR

        # Entry i is for a search that serves the columns from the i-th on. One donor more than k shows where ties end.
        shares = n_donors / n_rows
        widths = np.minimum((k + 2 + SPARE_DEVIATIONS * np.sqrt((k + 1) * (1 - shares))) / shares, n_rows)
        n_queries = np.bincount(wanted[:, columns[::-1]].argmax(axis=1), minlength=len(columns)).cumsum()[::-1]
        voting = n_cells[::-1].cumsum()[::-1] * widths * costs.IMPUTE_NEIGHBOR
        shared = costs.IMPUTE_SEARCH + n_queries * search_seconds(n_rows, widths) + voting
        n_alone = int((np.append(0, alone.cumsum()) + np.append(shared, 0)).argmin())
        return columns[n_alone:], math.ceil(np.append(widths, 0)[n_alone])


class CellSearch(NamedTuple):
    """An index of some training rows, and what it takes to vote among them."""

    search_index: Index
    values: np.ndarray  # of its rows
    copies: IntArray
    means: FloatArray
    grid: ParamGrid

    def fill(
        self, queries: np.ndarray, wanted: BoolArray, filled: np.ndarray, width: int, max_width: float = math.inf
    ) -> BoolArray:
        """Write the `wanted` cells of `filled`, by a search for `width` neighbours that widens as needed.

        Returns a mask of the cells that it gave up, as they had too few donors among `max_width` neighbours.
        """
        receivers = np.flatnonzero(wanted.any(axis=1))
        pending, given_up = wanted[receivers], np.zeros_like(wanted)
        radii = np.full(len(receivers), np.inf)
        n_jobs = 1 if callable(self.grid.weights[0]) else None  # a user's function may not be thread-safe

        def consume(query_ids: IntArray, nearest: Neighbors, final: bool) -> BoolArray:
            positions, columns = np.nonzero(pending[query_ids])
            owners, n_neighbors = query_ids[positions], nearest.rows.shape[1]
            # A row that shares no known column is infinitely far, and no donor.
            is_near = nearest.filled() & (nearest.distances < np.inf)
            near = Neighbors(nearest.distances, np.where(is_near, nearest.rows, 0), np.count_nonzero(is_near, axis=1))
            unfinished, needed = np.empty(len(columns), bool), np.empty(len(columns))

            def vote_on(cells: slice) -> None:
                votes, results = self._vote(near, positions[cells], columns[cells], final)
                unfinished[cells], needed[cells] = votes.unfinished, votes.max_distance
                filled[receivers[owners[cells]], columns[cells]] = results  # any that are unfinished come again

            seconds = n_neighbors * costs.IMPUTE_NEIGHBOR
            parallel_slices(vote_on, len(columns), seconds, n_jobs, 1 + ENTRIES_AT_ONCE // n_neighbors)
            if n_neighbors > max_width:
                too_scarce = unfinished & (needed == np.inf)
                given_up[receivers[owners[too_scarce]], columns[too_scarce]] = True
                unfinished &= ~too_scarce
            pending[owners, columns] = unfinished
            radii[query_ids] = 0
            np.maximum.at(radii, owners[unfinished], needed[unfinished])  # the end of the longest tie, if known
            return np.count_nonzero(pending[query_ids], axis=1) > 0

        self.search_index.search(queries[receivers], width, consume, radii, None, 8 * wanted.shape[1])
        return given_up

    def _vote(
        self, nearest: Neighbors, queries: IntArray, columns: IntArray, final: bool
    ) -> tuple[VoteBatch, FloatArray]:
        """A vote for each cell, and the values of those that are finished."""
        rows = nearest.rows[queries]
        values = self.values.take(rows * self.values.shape[1] + columns[:, None])
        weights = np.multiply(self.copies.take(rows), values == values, dtype=np.float64)
        # Each neighbour of each cell gets a target of its own. The vote passes over those of no weight.
        sums = np.stack([values * weights, weights], axis=-1).reshape(-1, 2)
        targets = IndexTargets.build(WeightedTargets.from_dense(weights.ravel(), np.arange(sums.size) & 1, sums), 2)
        donors = Neighbors(
            nearest.distances[queries], np.arange(rows.size).reshape(rows.shape), nearest.counts[queries]
        )
        votes = count_votes(targets, donors, final, self.grid, n_jobs=1)

        first_donor = (weights > 0).argmax(axis=1)
        has_voted = ~votes.unfinished & (first_donor < donors.counts) & (weights[np.arange(len(rows)), first_donor] > 0)
        results = self.means[columns]
        results[has_voted] = vote_shares(*votes.tallies[has_voted, 0, 0].T)
        return votes, results


def _as_bytes(rows: np.ndarray) -> np.ndarray:
    """Each row as one value, which NumPy sorts far sooner than rows."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()


def _index_of(rows: np.ndarray) -> Index:
    return Index(rows, "nan_euclidean", merge=False, copy=False)


def _index_by_number(function: DistanceFunction, queries: np.ndarray, rows: np.ndarray) -> Index:
    """An index whose rows and queries are their numbers, since one under a function refuses NaN."""

    def distance(query: FloatArray, row: FloatArray) -> float | np.floating:
        return function(queries[int(query[0])], rows[int(row[0])])

    return Index(np.arange(len(rows), dtype=np.float64)[:, None], distance, merge=False)
