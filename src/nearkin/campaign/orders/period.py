"""Where a log ends, and the day as of which its customers are described."""

import numpy as np

from nearkin.campaign.orders.cells import NO_DAY
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import IntArray
from nearkin.tabular.dates.as_of import to_date
from nearkin.tabular.dates.day_counts import MAX_STRAY_SHARE, WEEK, YEAR

# A few lines are strays if the pause before them is far longer than any in the body of the log.
PAUSE_RATIO = 3
MIN_PAUSE = 2 * WEEK
FEW_DAYS = 10  # so few say little about the usual pause, and only one of a year counts
MAX_STRAY_DAYS = 2  # that may hold up to a third of a short log


def settle_day(days: np.ndarray, first_order: int, as_of: int | None, horizon: int | None) -> int:
    """The as-of date, given or implied, for lines on these `days`. One that the log cannot serve is refused."""
    distinct, counts = np.unique(days[days != NO_DAY], return_counts=True)
    end = last_day(distinct, counts)
    if end < distinct[-1]:
        note(
            f"The log is taken to end on {to_date(end)}. Lines dated long after the rest, up to "
            f"{to_date(int(distinct[-1]))}, seem mistyped: there are {counts[distinct > end].sum():,}."
        )
    if as_of is not None and as_of < first_order:
        raise InputError(
            f"The as-of date, {to_date(as_of)}, is before the first order, on {to_date(first_order)}. "
            f"Give a later {option('as_of')}."
        )
    if horizon is None:
        if as_of is not None and as_of > end + WEEK:
            note(f"The log ends on {to_date(end)}, so nobody has an order in the last {as_of - end:,} days.")
        return end if as_of is None else as_of
    latest = end - horizon
    if latest < first_order:
        raise InputError(
            f"A horizon of {horizon:,} days is longer than the log, which runs from {to_date(first_order)} to "
            f"{to_date(end)}. Give a shorter {option('horizon')}."
        )
    if as_of is not None and as_of > latest:
        raise InputError(
            f"A horizon of {horizon:,} days from {to_date(as_of)} runs past the log's end, on {to_date(end)}. "
            f"Give a shorter {option('horizon')}, or {option('as_of', str(to_date(latest)))} or earlier."
        )
    return latest if as_of is None else as_of


def last_day(days: IntArray, counts: IntArray) -> int:
    """The last of these ascending days, which have `counts` lines, but for strays.

    Unlike `DayCounts.latest`, it keeps a thin tail, whose orders would otherwise be lost.

    >>> last_day(np.array([0, 3, 4, 9, 3660]), np.ones(5, int)), last_day(np.array([0, 3, 4, 90]), np.ones(4, int))
    (9, 90)
    """
    pauses = np.diff(days)
    share_before = counts.cumsum()[:-1] / counts.sum()
    days_before = np.arange(1, len(days))
    is_late = _are_few(1 - share_before, days_before[::-1])
    is_body = ~is_late & ~_are_few(share_before, days_before)
    shortest = np.clip(YEAR * FEW_DAYS / len(days), MIN_PAUSE, YEAR)
    is_break = is_late & (pauses > max(shortest, PAUSE_RATIO * pauses[is_body].max(initial=0)))
    return int(days[is_break.argmax() if is_break.any() else -1])


def _are_few(share_of_lines: np.ndarray, n_days: IntArray) -> np.ndarray:
    return (share_of_lines <= MAX_STRAY_SHARE) | ((n_days <= MAX_STRAY_DAYS) & (share_of_lines < 0.34))
