"""Finding a table's as-of date, in training and when scoring."""

from datetime import date, datetime

import numpy as np
import pytest
from scipy.stats import hypergeom

from nearkin.runtime.errors import InputError
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tabular.dates.as_of import day_counts, read_day, table_day, with_ages
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.comparison import _chance
from nearkin.tabular.dates.day_counts import DayCounts
from nearkin.tabular.dates.scoring_date import DateFinder

DAY = read_day("2025-09-01")
NEVER = read_day("9999-12-31")
N = 6000
RECENCIES = {
    "falling": lambda rng, n: rng.exponential(150, n),
    "even": lambda rng, n: rng.uniform(0, 730, n),
    "humped": lambda rng, n: rng.gamma(2, 40, n),
    "monthly": lambda rng, n: 30 * rng.integers(0, 24, n),
}


def table(**columns):
    typed = {name: Column(ColumnType(name, "date"), np.asarray(days, float)) for name, days in columns.items()}
    return Table(typed, len(next(iter(columns.values()))))


def dates(seed, day=DAY, n=N, recency="falling"):
    rng = np.random.default_rng(seed)
    last = day - np.floor(RECENCIES[recency](rng, n))
    last[0] = day
    return {"last": last, "joined": last - rng.integers(0, 1500, n), "born": day - rng.integers(7000, 30_000, n)}


def found(trained, scored, training_date=None, **options):
    calendar = Calendar.fit(with_ages(trained, training_date))
    return DateFinder(calendar, dict.fromkeys(trained.columns, 1.0)).find(day_counts(scored), **options)


def where(rows, is_kept):
    return rows.take(np.flatnonzero(is_kept))


@pytest.mark.parametrize(
    "as_of",
    [
        "2025-09-01",
        " 1 Sep 2025",
        "2025-09-01T23:30",
        "20250901",
        date(2025, 9, 1),
        datetime(2025, 9, 1, 23, 30),
        np.datetime64("2025-09-01T12:00:00.000000000"),
    ],
)
def test_a_date_may_be_given_in_any_usual_form(as_of):
    assert read_day(as_of) == 20_332


@pytest.mark.parametrize("as_of", ["soon", "", "2025-02-30", 2025, True, np.datetime64("NaT"), "01/09/2025", "13/9/25"])
def test_an_unreadable_date_is_refused(as_of):
    with pytest.raises(InputError, match=r"(is not a date|more than one way)\. Write as_of as year-month-day"):
        read_day(as_of)


FUTURES = {
    "within a year": lambda last, rng: DAY + rng.integers(1, 365, N),
    "years ahead": lambda last, rng: DAY + rng.integers(400, 2000, N),
    "some overdue": lambda last, rng: DAY + rng.integers(-300, 500, N),
    "after a term": lambda last, rng: last + 365,
    "in a few days": lambda last, rng: last + rng.integers(2, 6, N),
}


@pytest.mark.parametrize("future", FUTURES)
@pytest.mark.parametrize("names", ["abcd", ("LastOrder", "Signup", "DOB", "Renewal"), ("order", "b", "c", "delivery")])
def test_births_and_future_dates_do_not_mislead(names, future):
    columns = dates(0)
    ahead = FUTURES[future](columns["last"], np.random.default_rng(1))
    trained = table(**dict(zip(names, [*columns.values(), ahead], strict=True)))
    roles = {column.type.name: column.role for column in Calendar.fit(with_ages(trained, None)).columns}
    assert [roles[name] for name in names] == ["event", "event", "birth", "future"]
    assert table_day(with_ages(trained, None)) == table_day(with_ages(trained, "2025-09-01")) == DAY


def test_later_orders_of_one_cohort_are_not_future_dates(rng):
    first = DAY - rng.integers(270, 360, N)
    last = np.where(rng.random(N) < 0.5, first, rng.integers(first, DAY + 1))
    assert table_day(with_ages(table(a=first, b=last), None)) == DAY


@pytest.mark.parametrize("recency", RECENCIES)
@pytest.mark.parametrize("strays", [[40, 90, 365, 13_000], [NEVER - DAY] * 2000, [1583] * 900 + [-DAY] * 900])
def test_typos_and_placeholders_do_not_mislead(recency, strays):
    def spoiled(seed, day):
        last = dates(seed, day, recency=recency)["last"]
        return table(last=np.append(last, day + np.array(strays)))

    assert table_day(with_ages(spoiled(0, DAY), None)) == DAY
    assert found(spoiled(0, DAY), spoiled(1, DAY + 90)) == DAY + 90


@pytest.mark.parametrize("recency", RECENCIES)
@pytest.mark.parametrize("days", [0, 7, 91, 3650])
def test_a_later_file_shows_its_date(recency, days):
    trained, scored = table(**dates(0, recency=recency)), table(**dates(1, DAY + days, 2000, recency))
    assert found(trained, scored) == DAY + days


def test_a_later_file_keeps_the_lag_that_training_had():
    assert found(table(**dates(0)), table(**dates(1, DAY + 90)), "2025-09-15") == DAY + 14 + 90


def test_the_same_customers_show_the_date_as_they_age(rng):
    columns = dates(0)
    ordered_since = np.where(rng.random(N) < 0.4, DAY + 90 - np.floor(90 * rng.random(N) ** 1.3), columns["last"])
    assert found(table(**columns), table(**columns | {"last": ordered_since})) == DAY + 90


@pytest.mark.parametrize("recency", RECENCIES)
@pytest.mark.parametrize("n", [50, 300, 3000])
def test_a_held_out_part_has_the_training_date(recency, n):
    rows = table(**dates(2, n=n, recency=recency))
    for fold in range(5):
        is_held_out = np.arange(n) % 5 == fold
        trained = where(rows, ~is_held_out)
        assert found(trained, where(rows, is_held_out)) == table_day(with_ages(trained, None))


@pytest.mark.parametrize("by", ["last", "joined"])
def test_the_folds_of_a_table_sorted_by_date_are_not_refused(by):
    columns = dates(3, n=1000)
    fifths = columns[by].argsort().argsort() // 200
    for fold in range(5):
        parts = where(table(**columns), fifths != fold), where(table(**columns), fifths == fold)
        assert found(*parts, may_be_fold=True) == found(*parts, "2025-09-01", usual=DAY, may_be_fold=True) == DAY


@pytest.mark.parametrize("recency", ["falling", "even", "humped"])
@pytest.mark.parametrize(("days", "lapse"), [(0, 60), (0, 180), (91, 91), (365, 120)])
def test_lapsed_customers_are_asked_for_their_date(recency, days, lapse):
    columns = dates(1, DAY + days, 3 * N, recency)
    lapsed = where(table(**columns), columns["last"] <= DAY + days - lapse)
    with pytest.raises(InputError, match=r"such as lapsed ones.*Set as_of"):
        found(table(**dates(0, recency=recency)), lapsed)


@pytest.mark.parametrize(
    ("recency", "days", "lapse"), [("even", 30, 30), ("even", 365, 30), ("even", 730, 365), ("monthly", 730, 180)]
)
def test_lapsed_customers_are_asked_even_if_they_have_one_column_of_dates(recency, days, lapse):
    last = dates(1, DAY + days, recency=recency)["last"]
    with pytest.raises(InputError, match="such as lapsed ones"):
        found(table(last=dates(0, recency=recency)["last"]), table(last=last[last <= DAY + days - lapse]))


@pytest.mark.parametrize("days", [0, 365])
@pytest.mark.parametrize("n", [1, 5, 12])
def test_a_handful_of_rows_are_asked_for_their_date(n, days):
    with pytest.raises(InputError, match="too few dates"):
        found(table(**dates(0)), table(**dates(1, DAY + days, n)))


def test_births_alone_show_no_date():
    trained, scored = (table(born=dates(seed)["born"]) for seed in (0, 1))
    assert table_day(with_ages(trained, None)) is None
    assert found(trained, scored) is None
    assert found(trained, scored, "2025-09-01", usual=DAY) == DAY
    with pytest.raises(InputError, match="no dates of past events"):
        found(trained, scored, "2025-09-01")
    with pytest.raises(InputError, match="Train with as_of"):
        found(trained, scored, given=DAY)


def test_future_dates_that_have_moved_on_are_not_of_the_training_date(rng):
    trained, scored = (table(expires=DAY + days + rng.integers(0, 365, 500)) for days in (0, 90))
    for options in {}, {"training_date": "2025-09-01", "usual": DAY}:
        with pytest.raises(InputError):
            found(trained, scored, **options)


def test_a_date_before_the_past_events_is_refused():
    message = "as-of date is 2025-06-01, but column '(last|joined)' holds past events up to 2025-0[89]"
    with pytest.raises(InputError, match=message):
        with_ages(table(**dates(0)), "2025-06-01")
    with pytest.raises(InputError, match=message):
        found(table(**dates(0)), table(**dates(1)), given=read_day("2025-06-01"))


def test_fishers_test_is_scipys(rng):
    for sizes in (10 ** rng.uniform(0, 4, (50, 2))).astype(int):
        first, second = rng.binomial(sizes, rng.random() ** 3)
        groups = [DayCounts(np.array([0]), np.array([size])) for size in sizes]
        expected = hypergeom.sf(first - 1, sizes.sum(), first + second, sizes[0])
        assert _chance(first, groups[0], second, groups[1]) == pytest.approx(expected, rel=1e-8)
