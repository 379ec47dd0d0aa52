"""Distances between rows of yes and no, packed 64 to a word. Any value but 0 is yes."""

import math

import numpy as np

from nearkin.jit.decorators import hook, inline
from nearkin.jit.simd import bit_count
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points


class Boolean(Metric):
    """A distance that depends only on how many columns are yes in both rows, and in one but not the other."""

    by_column = False
    sparse = True
    relative_cost = 0.125

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        n_words = math.ceil(self.n_columns / 64)
        n_bytes = math.ceil(self.n_columns / 8)
        packed = np.zeros((len(values), 8 * n_words), np.uint8)
        packed[:, :n_bytes] = np.packbits(values != 0, axis=1)
        return Points(packed.view(np.int64))

    @hook
    def from_counts(self, n_both: int, n_row_only: int, n_query_only: int) -> float:
        """The distance, from the numbers of columns that are yes in both, in the row alone and in the query alone."""
        raise NotImplementedError

    def rdist(self, points: Points, row: int, queries: Points, query: int, next_row: int) -> float:
        n_both = n_row = n_query = 0
        for word in range(points.values.shape[1]):
            a = points.values[row, word]
            b = queries.values[query, word]
            n_both += bit_count(a & b)
            n_row += bit_count(a)
            n_query += bit_count(b)
        return self.from_counts(n_both, n_row - n_both, n_query - n_both)


@inline
def _share(part: float, rest: float) -> float:
    """part / (part + rest), or 0 if both are 0. The caller ensures that both are whole numbers."""
    return part / max(part + rest, 1.0)


class Jaccard(Boolean):
    """The share of mismatches among the columns that are yes in either row."""

    mismatch_weight: float = 1.0  # ½ gives the Dice distance, and 2 the Sokal-Sneath

    def from_counts(self, n_both: int, n_row_only: int, n_query_only: int) -> float:
        return _share(2 * self.mismatch_weight * (n_row_only + n_query_only), 2 * n_both)  # doubled, to stay whole


class RogersTanimoto(Boolean):
    """The share of mismatches among all columns, where a mismatch counts twice."""

    def from_counts(self, n_both: int, n_row_only: int, n_query_only: int) -> float:
        return _share(2 * (n_row_only + n_query_only), self.n_columns - n_row_only - n_query_only)


class RussellRao(Boolean):
    """The share of columns that are not yes in both rows."""

    def from_counts(self, n_both: int, n_row_only: int, n_query_only: int) -> float:
        return (self.n_columns - n_both) / self.n_columns


class Yule(Boolean):
    """One minus Yule's coefficient of association, Q."""

    def from_counts(self, n_both: int, n_row_only: int, n_query_only: int) -> float:
        n_neither = self.n_columns - n_both - n_row_only - n_query_only
        return 2 * _share(n_row_only * n_query_only, n_both * n_neither)
