"""Putting buyers and prospects in one table, although each file has its own spellings and its own as-of date."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tables.categories import match_keys
from nearkin.tables.groups import first_rows
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.as_of import DateLike, day_counts, read_day, real_dates, refuse_later_events, to_date
from nearkin.tabular.dates.day_counts import YEAR, DayCounts
from nearkin.tabular.dates.roles import find_roles, is_surely_past


def respelled(table: Table, like: Table) -> Table:
    """The table in the columns of `like`, with each category spelled as it is there."""
    columns = {name: _respelled(table.columns[name], theirs) for name, theirs in like.columns.items()}
    return Table(columns, table.n_rows)


def _respelled(column: Column, theirs: Column) -> Column:
    if column.keys is None or column.type.kind != "category":
        return column
    known = theirs.distinct_keys.unique().sort()  # it may be respelled itself
    keys = known.gather(match_keys(column.keys, known))
    bare = _bare(known)
    is_clear = bare.is_unique() & bare.str.contains(r"^\pL+$")  # 1.5 is not 15
    by_letters = _bare(column.keys).replace_strict(bare.filter(is_clear), known.filter(is_clear), default=None)
    return replace(column, keys=keys.fill_null(by_letters.cast(pl.String)).fill_null(column.keys))


def _bare(keys: pl.Series) -> pl.Series:
    """Without accents, or what stands between words."""
    return keys.str.normalize("NFKD").str.replace_all(r"[\x{300}-\x{36f}\s_.'’]", "").str.replace_all(r"\b-\b", "")


def stacked(buyers: Table, prospects: Table) -> Table:
    """The buyers, then the prospects, whose types it has. A category has one spelling throughout."""
    buyers = respelled(buyers, prospects)
    prospects = respelled(prospects, buyers)  # for their stray spellings, such as "North." beside "North"
    columns = {name: _stacked(buyers.columns[name], theirs) for name, theirs in prospects.columns.items()}
    return Table(columns, buyers.n_rows + prospects.n_rows)


def _stacked(first: Column, second: Column) -> Column:
    if first.keys is None:
        values = np.append(first.values, second.values)
        # A time of day that only one file records would tell them apart.
        return replace(second, values=np.floor(values) if second.type.kind == "date" else values)
    keys = pl.concat([second.distinct_keys, first.keys])
    labels = pl.concat([second.distinct_labels, first.distinct_labels])
    codes = keys.rank("dense").to_numpy().astype(np.int32) - 1
    of_second, of_first = (np.append(part, np.int32(-1)) for part in np.split(codes, [len(second.distinct_keys)]))
    distinct = first_rows(codes)
    values = np.append(of_first[first.values], of_second[second.values])
    return Column(second.type, values, labels.gather(distinct), keys.gather(distinct))


def as_of_days(
    buyers: Table, prospects: Table, buyers_as_of: DateLike | None, as_of: DateLike | None
) -> tuple[int | None, int | None]:
    """The buyers' day and the prospects'. Each is given, or else that of the table's latest past event."""
    of_buyers, of_prospects = real_dates(day_counts(buyers)), real_dates(day_counts(prospects))
    events = [name for name, role in find_roles(of_prospects).items() if role == "event" and name in of_buyers]
    buyers_day, day = read_day(buyers_as_of), read_day(as_of)
    for given, columns in (buyers_day, of_buyers), (day, of_prospects):
        if given is not None:
            refuse_later_events({name: columns[name] for name in events if is_surely_past(name, columns[name])}, given)
    if not events:
        if day is None and buyers_day is not None and of_prospects:
            raise InputError(f"The prospects do not show their as-of date. Give it with {option('as_of')}.")
        return day if buyers_day is None else buyers_day, day
    ours = max((of_buyers[name] for name in events), key=attrgetter("latest"))
    theirs = max((of_prospects[name] for name in events), key=attrgetter("latest"))
    gap = theirs.latest - ours.latest
    if -theirs.slack <= gap <= ours.slack:  # few rows end some days early by chance
        gap = 0
    if day is None:
        day = theirs.latest if gap else max(theirs.latest, ours.latest)
    if buyers_day is None:
        _require_clear_gap(ours, theirs, gap)
        buyers_day = ours.latest if gap else day
    return buyers_day, day


def _require_clear_gap(buyers: DayCounts, prospects: DayCounts, gap: int) -> None:
    """Dates that start together and end years apart may be of two exports, or of old customers and new ones."""
    if abs(gap) > YEAR and abs(prospects.earliest - buyers.earliest) < abs(gap) / 2:
        raise InputError(
            f"The buyers' dates end on {to_date(buyers.latest)}, and the prospects' on {to_date(prospects.latest)}. "
            f"Were they exported on different days? Set {option('buyers_as_of')} to the day of the buyers' export and "
            f"{option('as_of')} to that of the prospects', as year-month-day."
        )
