"""Telling columns of past events, which run up to a table's as-of date, from births and future dates."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Literal, TypeAlias

from nearkin.tables.date_columns import BIRTH_NAME, FUTURE_NAME, PAST_NAME
from nearkin.tables.dates import EPOCH
from nearkin.tables.spelling import name_words
from nearkin.tabular.dates.day_counts import WEEK, YEAR, DayCounts

Role: TypeAlias = Literal["event", "birth", "future"]

# Matched against a column's `name_words`.
LATEST_NAME = re.compile(r"\b(?:last|latest|recent|prev|letzt|derni|[uú]ltim|laatst)")
DONE_NAME = re.compile(r"\b(?:first|(?!expired|fixed)\w{3,}ed|sent|paid|bought|sold|seen)\b")
EVENT_NAME = re.compile(r"\b(?:order|purchase|transaction|visit|log ?in|gift|donation|registration|activity)")
PLANNED_NAME = re.compile(
    r"\b(?:plan(?:ned)?|schedul\w*|expected|estimated|promised|requested|projected|target|upcoming|future|eta"
    r"|ends?|f[aä]llig\w*|[eé]ch[eé]ance|vencimiento|scadenza)\b"
)

MIN_AGE = 10 * YEAR  # of the youngest, in a column of births that its name does not give away
MIN_SPREAD_OF_BIRTHS = 20 * YEAR
MAX_YEARS_TO_FUTURE = 3  # from the last event to the first of the future dates


def find_roles(columns: Mapping[str, DayCounts]) -> dict[str, Role]:
    """The role of each column, given its days since 1970.

    >>> import numpy as np
    >>> days = np.arange(19_000.0, 20_000)
    >>> columns = {"a": days, "b": days + 365, "c": days * 15 - 290_000, "renewal": days}
    >>> find_roles({name: DayCounts.of_days(days) for name, days in columns.items()})
    {'a': 'event', 'b': 'future', 'c': 'birth', 'renewal': 'future'}
    """
    last_median = max((dates.quantile(0.5) for dates in columns.values()), default=0)
    roles = {
        name: _role_by_name(name) or ("birth" if _look_like_births(dates, last_median) else "event")
        for name, dates in columns.items()
    }
    events: dict[str, DayCounts] = {}
    for name in sorted(columns, key=lambda name: (columns[name].latest, name)):
        if roles[name] != "event":
            continue
        if _role_by_name(name) is None and _lie_ahead(name, columns[name], events):
            roles[name] = "future"
        else:
            events[name] = columns[name]
    return roles


def is_surely_past(name: str, dates: DayCounts) -> bool:
    """Whether a column of events could not just as well hold future dates."""
    return _role_by_name(name) == "event" or EVENT_NAME.search(name_words(name)) is not None or _pile_up(dates)


def _role_by_name(name: str) -> Role | None:
    words = name_words(name)
    if BIRTH_NAME.search(words):
        return "birth"
    if PLANNED_NAME.search(words):
        return "future"
    if LATEST_NAME.search(words) or DONE_NAME.search(words):  # even "last renewal" and "renewed"
        return "event"
    if FUTURE_NAME.search(words):
        return "future"
    return "event" if PAST_NAME.search(words) else None


def _look_like_births(dates: DayCounts, last_median: int) -> bool:
    """Whether they ended long ago, and either span a lifetime or end long before another column's dates."""
    youngest = dates.quantile(0.99)
    is_wide = dates.quantile(0.95) - dates.quantile(0.05) >= MIN_SPREAD_OF_BIRTHS
    return youngest + MIN_AGE <= (date.today() - EPOCH).days and (is_wide or youngest + MIN_AGE <= last_median)


def _lie_ahead(name: str, dates: DayCounts, events: Mapping[str, DayCounts]) -> bool:
    """Whether these dates run past the end of the `events`, and that end is the table's date.

    It need not be: the first orders of one year's new customers end long before their other orders.
    """
    if not events:
        return False
    end = max(other.latest for other in events.values())
    at_end = {other_name: other for other_name, other in events.items() if other.latest + other.slack >= end}
    if dates.latest <= end + min(other.sampling_error for other in at_end.values()):
        return False
    if end - WEEK <= dates.quantile(0.1) <= end + MAX_YEARS_TO_FUTURE * YEAR:
        return True
    if any(_follow_by_a_term(dates, other) for other in events.values()):
        return True
    return not EVENT_NAME.search(name_words(name)) and (
        sum(other.latest + WEEK >= end for other in at_end.values()) > 1
        or (dates.quantile(0.95) <= end and any(map(_role_by_name, at_end)))
        or any(LATEST_NAME.search(name_words(other_name)) or _pile_up(other) for other_name, other in at_end.items())
    )


def _pile_up(dates: DayCounts) -> bool:
    """Whether they crowd against their last day, as the latest events of customers do."""
    last_tenth = dates.latest - (dates.latest - dates.earliest) / 10
    return dates.n_rows >= 50 and dates.n_between(last_tenth, dates.latest) > dates.n_rows / 4


def _follow_by_a_term(dates: DayCounts, events: DayCounts) -> bool:
    """Whether they are spread like the `events` but later, as the ends of contracts follow their starts."""
    terms = [dates.quantile(share) - events.quantile(share) for share in (0.1, 0.5, 0.9)]
    return min(terms) > 0 and max(terms) <= 1.5 * min(terms) + 2
