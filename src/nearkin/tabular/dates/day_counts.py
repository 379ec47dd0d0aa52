"""How many of a column's dates fall on each day. That is all that an as-of date is inferred from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.dates import NEVER
from nearkin.tables.table import Column

YEAR = 365
WEEK = 7
STRAY_SPARSITY = 20  # dates that lie this many times as thinly as a column's others are typos or placeholders
MAX_STRAY_SHARE = 0.05
MIN_PLACEHOLDER_GAP = 180  # days to any other date
LONG_WEEKEND = 3  # a date so close to the rest is no stray, however few rows have it
EDGE_ROWS = 10


@dataclass(frozen=True)
class DayCounts:
    """A histogram of dates. Those of a file's batches add up to the file's, in any order.

    >>> dates = DayCounts.of_days(np.array([*range(100), 4000.0, np.nan]))
    >>> dates.n_rows, dates.earliest, dates.latest
    (101, 0, 99)
    """

    days: IntArray  # distinct, ascending
    counts: IntArray

    @classmethod
    def of_days(cls, days: FloatArray) -> Self:
        return cls(*np.unique(np.floor(days[~np.isnan(days)]).astype(np.int64), return_counts=True))

    @classmethod
    def of(cls, column: Column) -> Self:
        """In days since 1970."""
        return cls.of_days(column.days)

    def __add__(self, other: "DayCounts") -> "DayCounts":
        days, positions = np.unique(np.append(self.days, other.days), return_inverse=True)
        return DayCounts(days, np.bincount(positions, np.append(self.counts, other.counts)).astype(np.int64))

    def since(self, day: int) -> "DayCounts":
        """The same dates, counted from this day."""
        return DayCounts(self.days - day, self.counts)

    def without_placeholders(self) -> "DayCounts":
        """Less the days since 1970 that stand for never or for unknown, however many rows have them."""
        real = self._only(self.days < NEVER)
        if len(real.days) < 4:
            return real
        gaps = np.diff(real.days)
        is_wide = gaps > max(MIN_PLACEHOLDER_GAP, STRAY_SPARSITY * float(np.median(gaps)))
        return real._only(~(np.append(True, is_wide) & np.append(is_wide, True)))

    def _only(self, is_kept: BoolArray) -> "DayCounts":
        return DayCounts(self.days[is_kept], self.counts[is_kept])

    @cached_property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    def n_between(self, first: float, last: float) -> int:
        """How many rows lie from `first` to `last`, both included."""
        return int(self.counts[(self.days >= first) & (self.days <= last)].sum())

    def n_after(self, day: int) -> int:
        return self.n_between(day + 1, np.inf)

    def shares_up_to(self, days: IntArray) -> FloatArray:
        """For each of these days, the share of the rows that lie on or before it."""
        return np.append(0, self.counts.cumsum())[np.searchsorted(self.days, days, side="right")] / self.n_rows

    def quantile(self, share: float) -> int:
        return int(self.days[np.searchsorted(self.counts.cumsum(), share * self.n_rows)])

    @cached_property
    def latest(self) -> int:
        """The last day, strays aside: that beyond which the rows are too few for the days that they cover."""
        rows_per_day = 0.45 * self.n_rows / max(1, self.quantile(0.95) - self.quantile(0.5))
        rows_so_far = self.counts.cumsum()
        support = rows_so_far - self.days * rows_per_day / STRAY_SPARSITY
        support[rows_so_far < (1 - MAX_STRAY_SHARE) * self.n_rows] = -np.inf
        return int(self.days[self.days <= self.days[support.argmax()] + LONG_WEEKEND][-1])

    @cached_property
    def earliest(self) -> int:
        """The first day, strays aside."""
        return -DayCounts(-self.days[::-1], self.counts[::-1]).latest

    @property
    def sampling_error(self) -> int:
        """By how many days `latest` may differ in another sample of the same rows."""
        below_edge = self.quantile(max(0, 1 - (self.n_after(self.latest) + EDGE_ROWS) / self.n_rows))
        return 2 * (self.latest - below_edge)

    @property
    def slack(self) -> int:
        """By how many days `latest` may fall short of the as-of date, if these events go on up to it."""
        return max(WEEK, self.sampling_error)
