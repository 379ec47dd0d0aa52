"""Training targets in the form that the vote kernel reads.

A query's *tally* is a row of running sums: one for each class, or the weighted sum of each output and then the sum of
the weights. Each training row adds fixed values to a few of its columns, so one kernel serves every kind of target.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from nearkin.runtime.types import CsrMatrix, FloatArray, IntArray
from nearkin.search.duplicates import DuplicateGroups

NO_ROWS: IntArray = np.empty(0, np.int64)  # kernels take an empty array where Python would take None
DENSE_WIDTH = 8  # a tally up to this wide can be added up in one vector


class WeightedTargets(NamedTuple):
    """What each row adds to a tally, laid out as a CSR matrix.

    Row r counts as `sample_weight[r]` neighbours, and adds `values[offsets[r]:offsets[r + 1]]`, which include that
    weight, to the same slice of `columns`.
    """

    sample_weight: FloatArray
    offsets: IntArray
    columns: IntArray
    values: FloatArray

    @classmethod
    def from_dense(cls, sample_weight: FloatArray, columns: np.ndarray, values: FloatArray) -> Self:
        """From `columns[row, entry]` and `values[row, entry]`, with the same number of entries for each row."""
        offsets = np.arange(0, values.size + 1, values.shape[1])
        return cls(sample_weight, offsets, np.ascontiguousarray(columns, np.int64).reshape(-1), values.reshape(-1))

    @classmethod
    def from_csr(cls, sample_weight: FloatArray, matrix: CsrMatrix) -> Self:
        """From a matrix of [row, tally column]."""
        return cls(sample_weight, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)

    def to_csr(self, tally_width: int) -> sparse.csr_array:
        return sparse.csr_array((self.values, self.columns, self.offsets), shape=(len(self.sample_weight), tally_width))


class IndexTargets(NamedTuple):
    """The targets of an index's rows. An index merges identical rows, so its neighbours are *unique rows*.

    The three arrays are those of `DuplicateGroups`. They are empty where nothing was merged.
    """

    by_row: WeightedTargets
    by_unique_row: WeightedTargets  # the sums over each group of identical rows
    unique_of_row: IntArray
    member_offsets: IntArray
    members: IntArray
    tally_width: int
    total_weight: float
    dense: FloatArray = np.empty((0, 0))  # `by_unique_row` as [unique row, tally column], or empty

    def with_dense(self) -> Self:
        """For votes of hundreds of neighbours, which then fetch one cache line for each and not three."""
        if self.tally_width > DENSE_WIDTH:
            return self
        return self._replace(dense=self.by_unique_row.to_csr(self.tally_width).toarray())

    @classmethod
    def build(cls, by_row: WeightedTargets, tally_width: int, groups: DuplicateGroups | None = None) -> Self:
        total_weight = float(by_row.sample_weight.sum())
        if groups is None:
            return cls(by_row, by_row, NO_ROWS, NO_ROWS, NO_ROWS, tally_width, total_weight)
        membership = groups.membership()
        summed = WeightedTargets.from_csr(membership @ by_row.sample_weight, membership @ by_row.to_csr(tally_width))
        return cls(by_row, summed, groups.group_of_row, groups.offsets, groups.members, tally_width, total_weight)
