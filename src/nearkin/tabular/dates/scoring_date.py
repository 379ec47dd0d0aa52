"""The as-of date of the rows to score: given, shown by their dates, or asked for."""

from collections.abc import Mapping
from dataclasses import dataclass

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.tables.io.source import TableSource
from nearkin.tables.plain_rows import PlainRows
from nearkin.tables.raw import RawBatch
from nearkin.tabular.dates.as_of import MAX_DAYS_BEYOND, DateLike, read_day, real_dates, refuse_later_events, to_date
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.comparison import MIN_ROWS_FOR_NEW_DATE, Comparison
from nearkin.tabular.dates.counting import count_days
from nearkin.tabular.dates.day_counts import DayCounts
from nearkin.tabular.dates.evidence import days_moved

MIN_WEIGHT = 0.05  # of a model's ages together, for a wrong as-of date to matter
MIN_RELATIVE_WEIGHT = 0.25  # of the weightiest column of past events, for another to be a main one too


@dataclass(frozen=True)
class DateFinder:
    """Finds the as-of date of rows for one model."""

    calendar: Calendar
    weights: Mapping[str, float]  # for each column of dates that the model needs, the share of it that its ages have

    @property
    def date_matters(self) -> bool:
        return sum(self.weights.values()) >= MIN_WEIGHT

    @property
    def main_events(self) -> dict[str, DayCounts]:
        """The training dates of the columns of past events that the model leans on."""
        events = {column.type.name: column.dates for column in self.calendar.columns if column.role == "event"}
        weights = {name: self.weights.get(name, 0) for name in events}
        least = max(MIN_WEIGHT, MIN_RELATIVE_WEIGHT * max(weights.values(), default=0))
        return {name: dates for name, dates in events.items() if weights[name] >= least}

    def require_training_date(self) -> None:
        if self.calendar.columns and self.calendar.day is None and self.date_matters:
            raise InputError(
                "The training table does not show its as-of date: births and future dates do not tell it. "
                f"Train with {option('as_of')} set to the day on which that table was exported."
            )

    def find_for(self, rows: RawBatch | PlainRows, as_of: DateLike | None, parameter: DateLike | None) -> int | None:
        """`find_in` for the rows given to an estimator's method, which cross-validation may have called."""
        source = rows if isinstance(rows, PlainRows) else TableSource(rows)
        return self.find_in(source, as_of, parameter, may_be_fold=True)

    def find_in(
        self,
        source: TableSource | PlainRows,
        as_of: DateLike | None,
        parameter: DateLike | None,
        may_be_fold: bool = False,
    ) -> int | None:
        """`find`, after a pass over the rows, with the `as_of` of a call and that of its estimator."""
        given, usual = read_day(as_of), read_day(parameter)
        if given is None and usual != self.calendar.day:  # it was set after fitting
            given = usual
        columns = self.calendar.columns
        if given is not None and self.weights and not columns:
            note("The as-of date is not used, because this model learned dates and not ages. Train it again.")
        needed = [column.type for column in columns if column.type.name in self.weights]
        if not needed:
            return None
        optional = [column.type for column in columns if column.type not in needed and column.role != "future"]
        return self.find(count_days(source, needed, optional if given is None else []), given, usual, may_be_fold)

    def find(
        self,
        counts: Mapping[str, DayCounts],
        given: int | None = None,
        usual: int | None = None,
        may_be_fold: bool = False,
    ) -> int | None:
        """The day to score on, from the days since 1970 of all the rows. None leaves the dates as they are.

        It is the `given` day, or else the one that the rows show, or else the `usual` one if they may be of it.
        """
        if not counts:
            return None
        calendar = self.calendar
        found = real_dates(counts)
        present = [column for column in calendar.columns if column.type.name in found]
        columns = [
            Comparison(column.role, column.dates, found[column.type.name].since(calendar.day or 0))
            for column in present
        ]
        if calendar.day is None:
            if given is not None or not all(
                column.can_show_same_date and not column.has_moved_on for column in columns
            ):
                self.require_training_date()
            return None
        events = {column.type.name: found[column.type.name] for column in present if column.role == "event"}
        if given is not None:
            refuse_later_events(events, given)
            return given
        by_name = {column.type.name: comparison for column, comparison in zip(present, columns, strict=True)}
        if (days := days_moved(columns, may_be_fold)) is not None:
            main = {name: by_name[name] for name in self.main_events if name in by_name}
            if may_be_fold and _is_fold_by_other_date(list(main.values()), columns):
                return calendar.day
            _require_lined_up(main, days)
            return calendar.day + days
        if usual is not None and not any(map(_is_later, columns)):
            if self.date_matters:
                note(f"These rows show no as-of date, so {to_date(usual)} is used. If they are later, give as_of.")
            return usual
        if self.date_matters and found.keys() & self.weights.keys():
            remedy = f"Set {option('as_of')} to the day on which the rows were exported, written as year-month-day."
            cause = _why_not({name: by_name[name] for name in events}, calendar.day)
            raise InputError(f"These rows do not show their as-of date: {cause}. {remedy}")
        return max([calendar.day, *(dates.latest for dates in events.values())])


def _is_fold_by_other_date(main_events: list[Comparison], columns: list[Comparison]) -> bool:
    """Whether the dates that matter have not moved, and another adjoins its training dates, as when sorted by it."""
    is_sorted = any(column.role == "event" and column.is_slice for column in columns)
    return is_sorted and days_moved(main_events, may_be_fold=False) == 0


def _require_lined_up(main_events: Mapping[str, Comparison], days: int) -> None:
    """Ask, if one of these columns alone shows that more `days` have passed since training, or if all show fewer."""
    at_odds = {
        name: own
        for name, column in main_events.items()
        if (own := days_moved([column], may_be_fold=False)) is not None
        and abs(own - days) > column.trained.slack + column.found.slack
    }
    if not at_odds:
        return
    name = max(at_odds, key=at_odds.__getitem__)
    if at_odds[name] > days or len(at_odds) == len(main_events):
        raise InputError(
            f"These rows do not show their as-of date: since training, column {name!r} has moved on by "
            f"{at_odds[name]:,} days, but other dates by {days:,}. If those only say when a row was edited, train "
            f"again without them. Otherwise set {option('as_of')} to the day on which the rows were exported."
        )


def _is_later(column: Comparison) -> bool:
    """Whether the column is visibly of a later day than the training table."""
    return column.found.latest > MAX_DAYS_BEYOND if column.role == "event" else column.has_moved_on


def _why_not(events: Mapping[str, Comparison], training_day: int) -> str:
    if not events:
        return "they have no dates of past events, and births and future dates do not tell it"
    at_fault = [name for name, column in events.items() if days_moved([column], may_be_fold=False) is None]
    name = max(at_fault or events, key=lambda name: events[name].found.latest)
    found = events[name].found
    if found.n_rows < MIN_ROWS_FOR_NEW_DATE:
        return f"column {name!r} has too few dates to tell it"
    return (
        f"column {name!r} ends on {to_date(training_day + found.latest)}, but its ages are not spread as in training. "
        "It may have been updated in bulk, or these may be only some customers of a later day, such as lapsed ones. "
        f"The model was trained as of {to_date(training_day)}"
    )
