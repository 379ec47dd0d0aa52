"""One search for several missing cells of each query, with a vote for each cell among the neighbours that have it."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import small_kernel
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.index import Index
from nearkin.search.topk import Neighbors
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import TIE, vote_shares
from nearkin.voting.weighted_targets import IndexTargets, WeightedTargets

ENTRIES_AT_ONCE = 1 << 17  # cells × neighbours


class DonorLists(NamedTuple):
    """The nearest donors of some cells, end to end."""

    offsets: IntArray  # cell c has the entries from `offsets[c]` to `offsets[c + 1]`
    distances: FloatArray
    tallies: FloatArray  # [entry, 2]: its value times its copies, and its copies
    is_settled: BoolArray  # for each cell: no farther row can change its vote


class CellSearch(NamedTuple):
    """An index of some training rows, and what it takes to vote among them."""

    search_index: Index
    values: np.ndarray  # of its rows, C-ordered
    copies: IntArray  # how many training rows each stands for
    means: FloatArray  # for each column, the value of a cell without donors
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
            positions, columns = np.divmod(np.flatnonzero(pending[query_ids]), pending.shape[1])
            owners, n_neighbors = query_ids[positions], nearest.rows.shape[1]
            results, needed = np.empty((2, len(columns)))
            unfinished = np.empty(len(columns), bool)

            def vote_on(cells: slice) -> None:
                results[cells], needed[cells], unfinished[cells] = self._vote(
                    nearest, positions[cells], columns[cells], final
                )

            seconds = costs.IMPUTE_CELL + n_neighbors * costs.IMPUTE_NEIGHBOR
            parallel_slices(vote_on, len(columns), seconds, n_jobs, 1 + ENTRIES_AT_ONCE // n_neighbors)
            filled[receivers[owners], columns] = results  # any that are unfinished come again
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
    ) -> tuple[FloatArray, FloatArray, BoolArray]:
        """For each cell: its value, the distance beyond which no row matters, and whether it needs more neighbours."""
        n_cells, width = len(columns), nearest.rows.shape[1]
        room = 1 + n_cells * width
        lists = DonorLists(
            np.zeros(n_cells + 1, np.int64), np.empty(room), np.empty((room, 2)), np.empty(n_cells, bool)
        )
        _list_donors(nearest, self.values, self.copies, queries, columns, int(self.grid.ks[-1]), lists)
        unfinished = ~lists.is_settled & (nearest.counts[queries] == width) & (not final)
        results, counts = self.means[columns], np.diff(lists.offsets)
        if not counts.any():
            return results, np.full(n_cells, np.inf), unfinished

        # Each entry becomes a training row of the vote, with its own target.
        tallies = lists.tallies[: lists.offsets[-1]]
        targets = WeightedTargets.from_dense(tallies[:, 1].copy(), np.arange(tallies.size) & 1, tallies)
        entries = np.minimum(lists.offsets[:-1, None] + np.arange(counts.max()), len(tallies) - 1)
        donors = Neighbors(lists.distances[entries], entries, counts)
        votes = count_votes(IndexTargets.build(targets, 2), donors, True, self.grid, n_jobs=1)
        has_voted = ~unfinished & (counts > 0)
        results[has_voted] = vote_shares(*votes.tallies[has_voted, 0, 0].T)
        return results, votes.max_distance, unfinished


@small_kernel(lambda nearest, values, copies, queries, *_: len(queries) * nearest.rows.shape[1])
def _list_donors(
    nearest: Neighbors,
    values: np.ndarray,
    copies: IntArray,
    queries: IntArray,
    columns: IntArray,
    k: int,
    lists: DonorLists,
) -> None:
    """For each cell `(queries[c], columns[c])`, list the neighbours whose value is known, as far as a vote can need.

    That is up to the first beyond any tie for the k-th place. A row that shares no known column is infinitely far, and
    no donor. The caller ensures that `lists` has room for every neighbour of every cell, and for one more.
    """
    n_listed = 0
    for cell in range(len(columns)):
        query, column = queries[cell], columns[cell]
        n_places, limit, is_settled = 0, np.inf, False
        for rank in range(nearest.counts[query]):
            distance, row = nearest.distances[query, rank], nearest.rows[query, rank]
            if distance == np.inf:
                is_settled = True
                break
            value = values[row, column]
            # Branch-free: write the next entry, and keep it only if its value is known.
            is_known = value == value
            lists.distances[n_listed] = distance
            lists.tallies[n_listed, 0] = np.float64(value) * copies[row]
            lists.tallies[n_listed, 1] = copies[row]
            n_listed += is_known
            if n_places < k:
                n_places += is_known * copies[row]
                limit = distance * (1 + TIE)
            elif is_known & (distance > limit):
                is_settled = True
                break
        lists.offsets[cell + 1] = n_listed
        lists.is_settled[cell] = is_settled
