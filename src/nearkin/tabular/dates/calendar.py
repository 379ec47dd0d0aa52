"""What a model knows of time: its as-of date, its columns of dates, and the columns derived from them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple, Self

from nearkin.tables.table import ColumnType, Table
from nearkin.tabular.dates.as_of import MAX_DAYS_BEYOND, counted_from, day_counts, real_dates, table_day, to_date
from nearkin.tabular.dates.day_counts import DayCounts
from nearkin.tabular.dates.derived import DerivedColumn, with_derived
from nearkin.tabular.dates.roles import Role, find_roles


class DateColumn(NamedTuple):
    """What training showed of one column of dates."""

    type: ColumnType
    role: Role
    dates: DayCounts  # from the as-of date


@dataclass(frozen=True)
class Calendar:
    """With no `columns`, it leaves a table as it is."""

    day: int | None = None  # the as-of date; None if the training table neither had nor showed one
    columns: list[DateColumn] = field(default_factory=list)  # even those that the model does not learn from
    derived: list[DerivedColumn] = field(default_factory=list)

    @classmethod
    def fit(cls, table: Table, derived: Iterable[DerivedColumn] = ()) -> Self:
        """For a table that comes from `with_ages`."""
        day = table_day(table)
        dates = real_dates(day_counts(table))
        columns = []
        for name, role in sorted(find_roles(dates).items()):
            ages = dates[name].since(day or 0)
            is_ahead = role == "event" and day is not None and ages.latest > MAX_DAYS_BEYOND
            columns.append(DateColumn(table.columns[name].type, "future" if is_ahead else role, ages))
        return cls(day, columns, list(derived))

    @property
    def as_of(self) -> date | None:
        return None if self.day is None else to_date(self.day)

    def sources(self, name: str) -> list[str]:
        """The columns of the file that a column comes from: two for a gap, and itself if it is not derived."""
        return next((column.sources for column in self.derived if column.name == name), [name])

    def by_source(self, amounts: Iterable[tuple[str, float]]) -> dict[str, float]:
        """Amounts by the file's columns. That of a derived column is divided among its sources."""
        totals: dict[str, float] = {}
        for name, amount in amounts:
            sources = self.sources(name)
            for source in sources:
                totals[source] = totals.get(source, 0.0) + amount / len(sources)
        return totals

    def deriving_only(self, names: Iterable[str]) -> Self:
        kept = set(names)
        return replace(self, derived=[column for column in self.derived if column.name in kept])

    def prepare(self, table: Table, day: int | None = None) -> Table:
        """The table that the encoders see: with ages on `day`, by default the calendar's, and the derived columns.

        A table that is prepared already stays as it is.
        """
        if self.day is not None:
            table = counted_from(table, self.day if day is None else day)
        return with_derived(table, self.derived)
