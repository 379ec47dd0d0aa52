"""How a column's dates in the rows to score differ from those that it had in training, by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from nearkin.tabular.dates.day_counts import WEEK, DayCounts
from nearkin.tabular.dates.roles import Role

SIGNIFICANCE = 1e-4
CRITICAL_KS = 2.15  # of the one-sided Kolmogorov-Smirnov test, at that significance

FEWEST_ROWS = 3
MIN_ROWS_FOR_SAME_DATE = 20  # or a tenth of the training rows, as a fold of a small table has
MIN_ROWS_FOR_NEW_DATE = 100  # or half as many, if training had no more

NEGLIGIBLE_SHARE = 0.02  # of a column's rows
NOTABLE_SHARE = 0.1
RECENT_SHARE = 0.15
MIN_RECENT_RATIO = 0.7


class Comparison(NamedTuple):
    """One column's dates in training and in the rows to score, both counted from the as-of date of training."""

    role: Role
    trained: DayCounts
    found: DayCounts

    def moved_back(self, days: int) -> "Comparison":
        return self._replace(found=self.found.since(days))

    @property
    def can_show_same_date(self) -> bool:
        return self.found.n_rows >= max(FEWEST_ROWS, min(MIN_ROWS_FOR_SAME_DATE, self.trained.n_rows // 10))

    @property
    def can_show_new_date(self) -> bool:
        return self.found.n_rows >= min(MIN_ROWS_FOR_NEW_DATE, max(MIN_ROWS_FOR_NEW_DATE, self.trained.n_rows) // 2)

    @property
    def is_copy(self) -> bool:
        """Whether they are the very dates of training, all moved by the same number of days."""
        trained, found = self.trained, self.found
        return np.array_equal(trained.counts, found.counts) and np.ptp(found.days - trained.days) == 0

    @property
    def is_slice(self) -> bool:
        """Whether they fill a gap in the training dates or adjoin them, as a fold of a table sorted by date does."""
        trained, found = self.trained, self.found
        first, last = found.quantile(0.05), found.quantile(0.95)
        reach = max(trained.slack, (last - first) // 8)
        adjoins = trained.quantile(0) - reach <= last and first <= trained.latest + reach
        is_gap = trained.n_between(first + 1, last - 1) <= NEGLIGIBLE_SHARE * found.n_rows
        is_fold = max(FEWEST_ROWS, NEGLIGIBLE_SHARE * trained.n_rows) <= found.n_rows <= trained.n_rows + FEWEST_ROWS
        return is_fold and self.can_show_same_date and adjoins and is_gap

    def runs_beyond(self, day: int) -> bool:
        """Whether too many rows lie after this day, or one of a few lies far beyond it."""
        if self.found.latest <= day:
            return False
        is_far = not self.can_show_new_date and self.found.latest > day + self.trained.slack
        return is_far or self._chance_after(day) < SIGNIFICANCE

    @property
    def ends_early(self) -> bool:
        return self._lacks(self.trained.n_between(self.found.latest + 1, self.trained.latest))

    @property
    def starts_late(self) -> bool:
        return self._lacks(self._n_older)

    @property
    def has_moved_on(self) -> bool:
        """Whether both ends are later than in training, and by much the same."""
        moves = self.found.earliest - self.trained.earliest, self.found.latest - self.trained.latest
        if not WEEK < max(moves) < 4 * min(moves):
            return False
        chance = self._chance_after(self.trained.latest) * _chance(self._n_older, self.trained, 0, self.found)
        return chance < SIGNIFICANCE / 10  # Fisher's method for two tests

    def thins_out(self, significance: float = SIGNIFICANCE) -> bool:
        """Whether recent dates are much rarer than in training."""
        trained, found = self.trained, self.found
        recent = trained.quantile(1 - RECENT_SHARE) - 1
        n_trained, n_found = trained.n_after(recent), found.n_after(recent)
        is_rarer = n_found / found.n_rows < MIN_RECENT_RATIO * n_trained / trained.n_rows
        return is_rarer and _chance(n_trained, trained, n_found, found) < significance

    @property
    def is_later(self) -> bool:
        """Whether the dates as a whole are notably later than in training."""
        days = np.union1d(self.trained.days, self.found.days)
        excess = (self.trained.shares_up_to(days) - self.found.shares_up_to(days)).max()
        noise = CRITICAL_KS * np.sqrt(1 / self.trained.n_rows + 1 / self.found.n_rows)
        return bool(excess > max(NOTABLE_SHARE, noise))

    @property
    def is_earlier(self) -> bool:
        return self._replace(trained=self.found, found=self.trained).is_later

    @property
    def _n_older(self) -> int:
        """How many training rows are older than any of these."""
        return self.trained.n_between(self.trained.earliest, self.found.earliest - 1)

    def _lacks(self, n_trained: int) -> bool:
        """Whether so many training rows, in days where none of these lies, are too many to neglect or to be chance."""
        is_notable = n_trained > NEGLIGIBLE_SHARE * self.trained.n_rows
        return is_notable and _chance(n_trained, self.trained, 0, self.found) < SIGNIFICANCE

    def _chance_after(self, day: int) -> float:
        return _chance(self.found.n_after(day), self.found, self.trained.n_after(day), self.trained)


def _chance(n_rows: int, among: DayCounts, n_others: int, among_others: DayCounts) -> float:
    """The p-value of Fisher's exact test that the first share is the larger."""
    n_both = n_rows + n_others
    splits = np.arange(n_rows, min(among.n_rows, n_both) + 1)  # as uneven as this one, or more
    ways = _log_choose(among.n_rows, splits) + _log_choose(among_others.n_rows, n_both - splits)
    return float(np.exp(ways - _log_choose(among.n_rows + among_others.n_rows, n_both)).sum())


def _log_choose(n: int, k: np.ndarray | int) -> np.ndarray:
    """Written out, since importing `scipy.stats` would add a third to the time of scoring a small file."""
    return -np.log1p(n) - betaln(n - k + 1, k + 1)
