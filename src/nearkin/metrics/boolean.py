"""Distances between rows of yes and no, packed 64 to a word. Any value but 0 is yes."""

import numpy as np

from nearkin.jit.decorators import hook, inline
from nearkin.jit.simd import bit_count
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points


class Boolean(Metric):
    """A function of how many columns are yes in both rows, and in only one or the other."""

    __slots__ = ()
    by_column = False
    relative_cost = 0.125

    def prepare(self, values: np.ndarray, n_jobs: int | None = None) -> Points:
        words = np.zeros((len(values), -(-self.columns // 64) * 8), np.uint8)
        words[:, : -(-self.columns // 8)] = np.packbits(values != 0, axis=1)
        return Points(words.view(np.int64))

    @hook
    def from_counts(self, both: int, left: int, right: int) -> float:
        raise NotImplementedError

    def rdist(self, points: Points, row: int, queries: Points, query: int, coming: int) -> float:
        both = in_row = in_query = 0
        for word in range(points.values.shape[1]):
            a, b = points.values[row, word], queries.values[query, word]
            both, in_row, in_query = both + bit_count(a & b), in_row + bit_count(a), in_query + bit_count(b)
        return self.from_counts(both, in_row - both, in_query - both)


@inline
def _share(part: float, rest: float) -> float:
    return part / max(part + rest, 1.0)


class Jaccard(Boolean):
    """`p` is the weight of a disagreement: 1 for Jaccard, ½ for Dice and 2 for Sokal-Sneath."""

    __slots__ = ()

    def from_counts(self, both: int, left: int, right: int) -> float:
        return _share(2 * self.p * (left + right), 2 * both)


class RogersTanimoto(Boolean):
    __slots__ = ()

    def from_counts(self, both: int, left: int, right: int) -> float:
        return _share(2 * (left + right), self.columns - left - right)


class RussellRao(Boolean):
    __slots__ = ()

    def from_counts(self, both: int, left: int, right: int) -> float:
        return (self.columns - both) / self.columns


class Yule(Boolean):
    __slots__ = ()

    def from_counts(self, both: int, left: int, right: int) -> float:
        return 2 * _share(left * right, both * (self.columns - both - left - right))
