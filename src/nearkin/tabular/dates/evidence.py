"""What the dates of some rows show of their as-of date, beside the ages that the same columns had in training.

The latest past event is the as-of date only if the rows reach up to it as the training rows did. Those of lapsed
customers end early, and a handful end anywhere.
"""

from collections.abc import Sequence

from nearkin.tabular.dates.comparison import FEWEST_ROWS, Comparison
from nearkin.tabular.dates.day_counts import WEEK

DOUBT = 0.005  # the p-value at which a new date is asked for, since a question costs less than a wrong list


def days_moved(columns: Sequence[Comparison]) -> int | None:
    """How many days after the training table's as-of date these rows have theirs, or None if they do not show it."""
    events = [column for column in columns if column.role == "event"]
    if not events:
        are_unmoved = [column.is_copy and column.found.latest == column.trained.latest for column in columns]
        return 0 if are_unmoved and all(are_unmoved) else None
    witness = _witness(events)
    days = witness.found.latest - witness.trained.latest
    if witness.is_copy and (days == 0 or len(witness.trained.days) >= FEWEST_ROWS):
        return days

    end_of_training = max(column.trained.latest for column in events)
    if any(column.runs_beyond(end_of_training) for column in events):
        is_shown = _show_new_date(witness, events, days)
    else:
        days, is_shown = 0, _show_same_date(witness, events)
    if not is_shown and any(column.is_slice for column in events):
        days, is_shown = max(0, *(column.found.latest for column in events)), True
    # Lapsed customers can pass for all the customers of an earlier day, on which they would be too young.
    are_too_young = any(column.moved_back(days).has_moved_on for column in columns if column.role == "birth")
    return days if is_shown and days >= 0 and not are_too_young else None


def _witness(events: Sequence[Comparison]) -> Comparison:
    """Of the columns that reach the latest event, the one that in training came thickest up to the as-of date."""
    end = max(column.found.latest for column in events)
    at_end = [column for column in events if column.found.latest + column.found.slack >= end]
    return min(at_end, key=lambda column: (column.trained.slack - column.trained.latest, -column.trained.quantile(0.9)))


def _show_same_date(witness: Comparison, events: Sequence[Comparison]) -> bool:
    """Rows that lack the old dates in every column may as well be the lapsed customers of a later day."""
    lack_recent = witness.ends_early or witness.thins_out()
    return witness.can_show_same_date and not lack_recent and not all(column.starts_late for column in events)


def _show_new_date(witness: Comparison, events: Sequence[Comparison], days: int) -> bool:
    """The ages must be like those of training, or greater because the same history has grown longer."""
    moved = witness.moved_back(days)
    keep_history = any(
        abs(column.found.earliest - column.trained.earliest) <= max(WEEK, days / 10) for column in events
    )
    are_too_old = moved.thins_out(DOUBT) or (moved.is_earlier and not keep_history)
    return witness.can_show_new_date and not (are_too_old or moved.is_later or moved.starts_late)
