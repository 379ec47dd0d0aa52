"""What the dates of some rows show of their as-of date, beside the ages that the same columns had in training.

The latest past event is the as-of date only if the rows reach up to it as the training rows did. Those of lapsed
customers end early, and a handful end anywhere.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from nearkin.tabular.dates.day_counts import WEEK, DayCounts
from nearkin.tabular.dates.roles import Role

SIGNIFICANCE = 1e-4
MIN_ROWS_FOR_NEW_DATE = 50
MIN_ROWS_FOR_SAME_DATE = 20  # or a tenth of the training rows, as a fold of a small table has
FEWEST_ROWS = 3
NEGLIGIBLE_SHARE = 0.02  # of the training rows
RECENT_SHARE = 0.15
MAX_OLDER_SHARE = 0.1  # of the training rows, that are older than every row to score
MAX_OLDER_SHARE_ELSEWHERE = 0.06  # in a column that vouches for another


class Comparison(NamedTuple):
    """One column's dates in training and in the rows to score, both counted from the as-of date of training."""

    role: Role
    trained: DayCounts
    found: DayCounts

    def moved_back(self, days: int) -> "Comparison":
        return self._replace(found=self.found.since(days))

    @property
    def has_enough_rows(self) -> bool:
        return self.found.n_rows >= max(FEWEST_ROWS, min(MIN_ROWS_FOR_SAME_DATE, self.trained.n_rows / 10))

    @property
    def is_copy(self) -> bool:
        """Whether they are the very dates of training, all moved by the same number of days."""
        trained, found = self.trained, self.found
        return np.array_equal(trained.counts, found.counts) and np.ptp(found.days - trained.days) == 0

    def runs_beyond(self, day: int) -> bool:
        """Whether more rows lie after this day than chance would put there, or one of a few lies far beyond it."""
        if self.found.latest <= day:
            return False
        is_far = self.found.n_rows < MIN_ROWS_FOR_NEW_DATE and self.found.latest > day + self.trained.slack
        return is_far or _is_more(self.found.n_after(day), self.found, self.trained.n_after(day), self.trained)

    @property
    def ends_early(self) -> bool:
        n_later = self.trained.n_between(self.found.latest + 1, self.trained.latest)
        return n_later > NEGLIGIBLE_SHARE * self.trained.n_rows and _is_more(n_later, self.trained, 0, self.found)

    def starts_late(self, max_share: float) -> bool:
        """Whether over this share of the training rows are older than any of these, and not by chance."""
        n_older = self.trained.n_between(self.trained.earliest, self.found.earliest - 1)
        return n_older > max_share * self.trained.n_rows and _is_more(n_older, self.trained, 0, self.found)

    @property
    def thins_out(self) -> bool:
        """Whether recent dates are clearly under half as common as in training."""
        recent = self.trained.quantile(1 - RECENT_SHARE) - 1
        n_recent = self.found.n_after(recent)
        n_expected = self.found.n_rows * self.trained.n_after(recent) / self.trained.n_rows
        return bool(n_recent + np.sqrt(n_recent) + 1 < n_expected / 2)

    @property
    def has_moved_on(self) -> bool:
        """Whether both ends are later than in training, and by much the same."""
        moves = self.found.earliest - self.trained.earliest, self.found.latest - self.trained.latest
        return WEEK < max(moves) < 3 * min(moves) and self.runs_beyond(self.trained.latest)

    @property
    def is_slice(self) -> bool:
        """Whether they fill a gap in the training dates or adjoin them, as a fold of a table sorted by date does."""
        trained, found = self.trained, self.found
        reach = max(trained.slack, (trained.latest - trained.earliest) // 10)
        adjoins = trained.earliest - reach <= found.latest and found.earliest <= trained.latest + trained.slack
        first, last = found.quantile(0.05) + 1, found.quantile(0.95) - 1
        is_gap = first <= last and trained.n_between(first, last) <= NEGLIGIBLE_SHARE * found.n_rows
        return self.has_enough_rows and found.n_rows <= trained.n_rows + FEWEST_ROWS and adjoins and is_gap


def _is_more(n_rows: int, among: DayCounts, n_others: int, among_others: DayCounts) -> bool:
    """Fisher's exact test of whether the first share is the larger."""
    chance = hypergeom.sf(n_rows - 1, among.n_rows + among_others.n_rows, n_rows + n_others, among.n_rows)
    return bool(chance < SIGNIFICANCE)


def days_moved(columns: Sequence[Comparison]) -> int | None:
    """How many days after the training table's as-of date these rows have theirs, or None if they do not show it."""
    events = [column for column in columns if column.role == "event"]
    if not events:
        are_unmoved = [column.is_copy and column.found.latest == column.trained.latest for column in columns]
        return 0 if are_unmoved and all(are_unmoved) else None
    witness = _witness(events)
    days = witness.found.latest - witness.trained.latest
    if witness.is_copy and len(witness.trained.days) >= FEWEST_ROWS:
        return days

    is_slice = any(column.is_slice for column in events)
    if not have_later_events(events):
        days = 0
        is_shown = is_slice or (witness.has_enough_rows and not witness.ends_early and not _lack_old(witness, events))
    else:
        moved = witness.moved_back(days)
        has_rows = witness.found.n_rows >= MIN_ROWS_FOR_NEW_DATE
        lack_old = _lack_old(moved, [column.moved_back(days) for column in events])
        is_shown = days >= 0 and (is_slice or (has_rows and not moved.thins_out and not lack_old))
    # Lapsed customers can pass for all the customers of an earlier day, on which they would be too young.
    are_too_young = any(column.moved_back(days).has_moved_on for column in columns if column.role == "birth")
    return days if is_shown and not are_too_young else None


def have_later_events(columns: Sequence[Comparison]) -> bool:
    """Whether some events are too late to be of the training table's date."""
    events = [column for column in columns if column.role == "event"]
    end = max((column.trained.latest for column in events), default=0)
    return any(column.runs_beyond(end) for column in events)


def _witness(events: Sequence[Comparison]) -> Comparison:
    """Of the columns that reach the latest event, the one that in training came thickest up to the as-of date."""
    end = max(column.found.latest for column in events)
    at_end = [column for column in events if column.found.latest + column.found.slack >= end]
    return min(at_end, key=lambda column: (column.trained.slack - column.trained.latest, -column.trained.quantile(0.9)))


def _lack_old(witness: Comparison, events: Sequence[Comparison]) -> bool:
    """Whether the old dates of training are missing, as they are if the latest event is not recent at all."""
    return witness.starts_late(MAX_OLDER_SHARE) and all(
        column.starts_late(MAX_OLDER_SHARE_ELSEWHERE) for column in events
    )
