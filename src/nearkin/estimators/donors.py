"""Filling missing cells by a vote of the nearest *donors*: the training rows in which that column is known.

A query's distance to a row is the same whichever column is being filled. So one search, a little wider than k, serves
all of a query's missing cells, and each cell's vote passes over the neighbours that lack its column. Where donors are
scarce that search would have to be very wide, and it is quicker to search among them alone. Both ways give the same
bits.
"""

import functools
import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from nearkin.estimators.cell_votes import CellSearch
from nearkin.runtime import costs
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.brute import pair_seconds
from nearkin.search.dataset import DistanceFunction
from nearkin.search.index import Index
from nearkin.voting.count import ParamGrid

SPARE_DEVIATIONS = 3.5  # of the number of donors in a list, since a query that falls short is searched again
MIN_SHARED_DONORS = 0.6  # the share that makes two columns alike
MAX_POOL = 0.9  # the share of the rows, over which a search among fewer gains too little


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
        self.index = _index_of(rows)
        self.rows: np.ndarray = self.index.rows
        self.copies = copies.astype(np.int64)
        self._has_been_called = False
        self.n_known = len(rows) - np.count_nonzero(np.isnan(rows), axis=0)  # unique rows, for each column
        self.has_missing = self.n_known < len(rows)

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
        is_first_call, self._has_been_called = not self._has_been_called, True
        if not len(receivers):
            if is_first_call and function is None:  # fill a made-up row, so that no later call stalls to compile
                made_up = np.zeros_like(X[:1])
                made_up[0, self.n_known.argmax()] = np.nan
                self.fill(made_up, ParamGrid((1,), ("uniform",)))
            return
        queries, wanted = self.index.check_queries(X[receivers], None), wanted[receivers]
        filled = queries.copy()
        if function is None:
            self._fill_by_search(queries, wanted, grid, self.means, filled)
        else:  # each call is slow, so every pair is measured just once
            index = _index_by_number(function, queries, self.rows)
            search = CellSearch(index, self.rows, self.copies, self.means, grid)
            search.fill(np.arange(len(queries), dtype=np.float64)[:, None], wanted, filled, len(self.rows))
        X[receivers] = filled

    def _fill_by_search(
        self, queries: np.ndarray, wanted: BoolArray, grid: ParamGrid, means: FloatArray, filled: np.ndarray
    ) -> None:
        """Write the `wanted` cells of `filled`: by one search where that pays, and the rest among fewer rows."""
        k = int(grid.ks[-1])
        columns, width = self._plan_shared_search(wanted, k)
        if len(columns):
            cells = np.zeros_like(wanted)
            cells[:, columns] = wanted[:, columns]
            # Beyond this, a wider list costs a cell more than measuring every row again would.
            max_width = len(self.rows) * self._pair_seconds / costs.IMPUTE_WIDEN_NEIGHBOR
            search = CellSearch(self.index, self.rows, self.copies, means, grid)
            wanted = (wanted & ~cells) | search.fill(queries, cells, filled, width, max_width)
        for in_group, in_pool in self._pools(np.flatnonzero(wanted.any(axis=0))):
            rows, copies, cells = self.rows[in_pool], self.copies[in_pool], wanted & in_group
            if (self.n_known[in_group] == len(rows)).all():
                CellSearch(_index_of(rows), rows, copies, means, grid).fill(queries, cells, filled, k + 1)
            else:
                receivers = np.flatnonzero(cells.any(axis=1))
                part = filled[receivers]
                Donors(rows, copies)._fill_by_search(queries[receivers], cells[receivers], grid, means, part)
                filled[receivers] = part

    def _pools(self, columns: IntArray) -> Iterator[tuple[BoolArray, BoolArray]]:
        """These columns in groups that have much the same donors, as where tables were stacked, with those donors.

        Both come as masks. Either a group's columns have the very same donors, or its pool is well short of all rows.
        """
        known = ~np.isnan(self.rows.T[columns])
        while len(columns):
            n_shared, n_known = np.count_nonzero(known & known[0], axis=1), self.n_known[columns]
            n_larger = np.maximum(n_known, n_known[0])
            is_alike = n_shared >= MIN_SHARED_DONORS * n_larger
            if known[is_alike].any(axis=0).mean() > MAX_POOL:
                is_alike = n_shared == n_larger
            yield np.isin(np.arange(len(self.n_known)), columns[is_alike]), known[is_alike].any(axis=0)
            columns, known = columns[~is_alike], known[~is_alike]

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

        # Entry i is for a search that serves the columns from the i-th on. One donor more than k shows where ties end.
        shares = n_donors / n_rows
        widths = np.minimum((k + 2 + SPARE_DEVIATIONS * np.sqrt((k + 1) * (1 - shares))) / shares, n_rows)
        n_queries = np.bincount(wanted[:, columns[::-1]].argmax(axis=1), minlength=len(columns)).cumsum()[::-1]
        voting = (n_cells * np.minimum((k + 1) / shares, n_rows))[::-1].cumsum()[::-1] * costs.IMPUTE_NEIGHBOR
        shared = costs.IMPUTE_SEARCH + n_queries * search_seconds(n_rows, widths) + voting
        n_alone = int((np.append(0, alone.cumsum()) + np.append(shared, 0)).argmin())
        return columns[n_alone:], math.ceil(np.append(widths, 0)[n_alone])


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
