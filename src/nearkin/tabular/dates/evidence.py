"""What the dates of some rows show of their as-of date, beside the ages that the same columns had in training.

The latest past event is the as-of date only if the rows reach up to it as the training rows did. Those of lapsed
customers end early, and a handful end anywhere.
"""

from collections.abc import Sequence

from nearkin.tabular.dates.comparison import FEWEST_ROWS, Comparison
from nearkin.tabular.dates.day_counts import WEEK

NEW_DATE_SIGNIFICANCE = 0.005  # laxer than the others, since a question costs less than a wrong list


def days_moved(columns: Sequence[Comparison], may_be_fold: bool) -> int | None:
    """How many days after the training table's as-of date these rows have theirs, or None if they do not show it.

    Dates that adjoin those of training are a fold of the same table or, unless they `may_be_fold`, lapsed customers.
    """
    events = [column for column in columns if column.role == "event"]
    if not events:
        are_unmoved = [column.is_copy and column.found.latest == column.trained.latest for column in columns]
        return 0 if are_unmoved and all(are_unmoved) else None
    reference = _reference_column(events)
    days = reference.found.latest - reference.trained.latest
    if reference.is_copy and (days == 0 or len(reference.trained.days) >= FEWEST_ROWS):
        return days

    end_of_training = max(column.trained.latest for column in events)
    if any(column.runs_beyond(end_of_training) for column in events):
        is_shown = _show_new_date(reference, events, days)
    else:
        days, is_shown = 0, _show_same_date(reference, events)
    if may_be_fold and not is_shown and any(column.is_slice for column in events):
        days, is_shown = max(0, *(column.found.latest for column in events)), True
    # Lapsed customers can pass for all the customers of an earlier day, on which they would be too young.
    are_too_young = any(column.moved_back(days).has_moved_on for column in columns if column.role == "birth")
    return days if is_shown and days >= 0 and not are_too_young else None


def _reference_column(events: Sequence[Comparison]) -> Comparison:
    """Of the columns that reach the latest event, the one that in training came thickest up to the as-of date."""
    end = max(column.found.latest for column in events)
    at_end = [column for column in events if column.found.latest + column.found.slack >= end]
    return min(at_end, key=lambda column: (column.trained.slack - column.trained.latest, -column.trained.quantile(0.9)))


def _show_same_date(reference: Comparison, events: Sequence[Comparison]) -> bool:
    """Rows that lack the old dates in every column may as well be the lapsed customers of a later day."""
    lack_recent = reference.ends_early or reference.thins_out()
    return reference.can_show_same_date and not lack_recent and not all(column.starts_late for column in events)


def _show_new_date(reference: Comparison, events: Sequence[Comparison], days: int) -> bool:
    """The ages must be like those of training, or greater because the same history has grown longer."""
    moved = reference.moved_back(days)
    keep_history = any(
        abs(column.found.earliest - column.trained.earliest) <= max(WEEK, days / 10) for column in events
    )
    are_too_old = moved.thins_out(NEW_DATE_SIGNIFICANCE) or (moved.is_earlier and not keep_history)
    return reference.can_show_new_date and not (are_too_old or moved.is_later or moved.starts_late)
