"""Bookkeeping dates, such as when a row was last edited: they tell nothing, and may run on after the others."""

from collections.abc import Collection
from dataclasses import replace

from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.tables.table import DROPPED, Column, Table
from nearkin.tabular.dates.as_of import counted_from, to_date
from nearkin.tabular.dates.scoring_date import DateFinder


def without_late_bookkeeping(table: Table, finder: DateFinder, useful: Collection[str]) -> Table | None:
    """The training table as of the last of its `main_events`, ignoring the other past events that run on beyond them.

    Those would make every age too great, by a time that the rows to score do not share. None if there are none, or if
    one is `useful`.
    """
    calendar, main = finder.calendar, finder.main_events
    if calendar.day is None or not main:
        return None
    end = max(dates.latest for dates in main.values())
    reach = min(dates.latest + dates.slack for dates in main.values() if dates.latest + dates.slack >= end)
    events = {column.type.name: column.dates for column in calendar.columns if column.role == "event"}
    late = [name for name, dates in events.items() if dates.latest > reach]
    if not late or any(name in useful for name in late):
        return None
    for name in late:
        note(
            f"Column {name!r} is ignored: it tells next to nothing, and runs on after the dates that matter, which end "
            f"on {to_date(calendar.day + end)}. If the table is of a later day, give it with {option('as_of')}."
        )
    columns = {name: _uncounted(column, name in late) for name, column in table.columns.items()}
    day = calendar.day + max(dates.latest for name, dates in events.items() if name not in late)
    return counted_from(Table(columns, table.n_rows), day)


def _uncounted(column: Column, is_ignored: bool) -> Column:
    """With any dates as days since 1970 again."""
    column_type = replace(column.type, kind="ignored", reason=DROPPED) if is_ignored else column.type
    return replace(column, type=column_type, values=column.days, origin=None)
