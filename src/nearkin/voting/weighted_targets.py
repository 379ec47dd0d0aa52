"""What each training row brings to a vote."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

NOBODY = np.empty(0, np.int64)


class WeightedTargets(NamedTuple):
    """Voter v fills `places[v]`, and adds `amounts[offsets[v]:offsets[v + 1]]` to those `columns` of the tally."""

    places: np.ndarray
    offsets: np.ndarray
    columns: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of_rows(cls, weights: np.ndarray, columns: np.ndarray, amounts: np.ndarray) -> "WeightedTargets":
        """From arrays with the same number of entries for each row."""
        offsets = np.arange(0, amounts.size + 1, amounts.shape[1])
        return cls(weights, offsets, np.ascontiguousarray(columns, np.int64).reshape(-1), amounts.reshape(-1))

    @classmethod
    def of_matrix(cls, places: np.ndarray, matrix: Any) -> "WeightedTargets":
        return cls(places, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)

    def matrix(self, width: int) -> Any:
        return sparse.csr_array((self.amounts, self.columns, self.offsets), shape=(len(self.places), width))


def for_classes(columns: np.ndarray, weights: np.ndarray) -> WeightedTargets:
    """`columns[row, output]` is the tally column of the row's class."""
    return WeightedTargets.of_rows(weights, columns, weights[:, None].repeat(columns.shape[1], axis=1))


def for_numbers(targets: np.ndarray, weights: np.ndarray) -> WeightedTargets:
    """The tally holds the weighted sum of each output, then the sum of the weights."""
    amounts = np.empty((len(targets), targets.shape[1] + 1))
    amounts[:, :-1], amounts[:, -1] = targets * weights[:, None], weights
    return WeightedTargets.of_rows(weights, np.arange(amounts.shape[1])[None].repeat(len(targets), axis=0), amounts)


class IndexTargets(NamedTuple):
    """The ballots of the training rows, and of the voters that a search returns: groups of identical rows."""

    rows: WeightedTargets
    voters: WeightedTargets
    voter_of_row: np.ndarray  # this and the next two are empty where each row is its own voter
    member_offsets: np.ndarray
    members: np.ndarray
    width: int  # of the tally
    total: float  # of the places

    @classmethod
    def of(cls, rows: WeightedTargets, width: int, groups: Any = None) -> "IndexTargets":
        total = float(rows.places.sum())
        if groups is None:
            return cls(rows, rows, NOBODY, NOBODY, NOBODY, width, total)
        membership = groups.membership()
        voters = WeightedTargets.of_matrix(membership @ rows.places, membership @ rows.matrix(width))
        return cls(rows, voters, groups.of_row, groups.offsets, groups.members, width, total)
