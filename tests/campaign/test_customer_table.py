"""`customer_table` and `nearkin customers`, against a loop over each customer's lines."""

import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import customer_table, read_table
from nearkin.tables.infer import infer_table
from nearkin.tables.io import delimited
from nearkin.tables.raw import RawBatch, ReadOptions

START = date(2023, 1, 1)
NAMES = {"customer": "id", "date": "day", "amount": "total"}


def random_lines(seed, n_lines=600):
    rng = np.random.default_rng(seed)
    days = np.append(rng.integers(0, 250, n_lines - 1) * 2, 500)
    cents = rng.integers(0, 300_000, n_lines) * rng.choice([1, -1, 0], n_lines, p=[0.8, 0.17, 0.03])
    return [
        (f"c{rng.geometric(0.04):03}", START + timedelta(int(day)), Decimal(int(amount)) / 100)
        for day, amount in zip(days, cents, strict=True)
    ]


def frame_of(lines):
    return pl.DataFrame([(who, day, float(total)) for who, day, total in lines], list(NAMES.values()), orient="row")


def slow_row(own, horizon):
    """From one customer's lines, each as days before the as-of date and an amount."""
    ages = {age for age, total in own if age >= 0 and total >= 0}
    if not ages:
        return None

    def net(youngest, oldest):
        return sum(total for age, total in own if youngest <= age <= oldest)

    value, years = float(net(0, 9999)), max(*ages, 90) / 365
    return {
        "recency_days": min(ages),
        "tenure_days": max(ages),
        "orders": len(ages),
        "value": value,
        "average_order": value / len(ages),
        "orders_per_year": len(ages) / years,
        "value_per_year": value / years,
        "orders_90d": sum(age < 90 for age in ages),
        "value_90d": float(net(0, 89)),
        "orders_365d": sum(age < 365 for age in ages),
        "value_365d": float(net(0, 364)),
        "trend": float(net(0, 89) - net(90, 179)),
        "spent": float(net(-horizon, -1)),
    }


def small_table(ids=None, days=None, totals=None, **options):
    n_lines = len(ids or days or totals)
    log = {"id": ids or ["a"] * n_lines, "day": days or ["2024-01-31"] * n_lines, "total": totals or [1] * n_lines}
    return customer_table(log, **NAMES | options)


@pytest.mark.parametrize("seed", range(12))
def test_each_column_is_that_of_a_loop_and_nothing_later_leaks_in(seed):
    lines, as_of, horizon = random_lines(seed), START + timedelta(20 + 37 * seed), 30 + seed
    table = customer_table(frame_of(lines), **NAMES, as_of=as_of, horizon=horizon)
    expected = []
    for who in sorted({line[0] for line in lines}):
        if row := slow_row([((as_of - day).days, total) for other, day, total in lines if other == who], horizon):
            expected.append({"id": who} | row)
    assert_frame_equal(table, pl.DataFrame(expected), rel_tol=0, abs_tol=1e-4)
    assert table.select("value", "spent").rows() == [(row["value"], row["spent"]) for row in expected]
    past = frame_of([line for line in lines if line[1] <= as_of])
    assert customer_table(past, **NAMES, as_of=as_of).equals(table.drop("spent"))


SPELLINGS = {
    "plain": lambda who, day, total: f"{who},{day},{total}",
    "american": lambda who, day, total: f'{who},{day:%m/%d/%y} 11:30 PM,"{"(${:,})" if total < 0 else "${:,}"}"'.format(
        abs(total)
    ),
    "german": lambda who, day, total: f"{who};{day:%d.%m.%Y};" + f"{total:,}".translate({44: 46, 46: 44}),
    "zones": lambda who, day, total: f" {who} ,{day}T{'23:30:00-08:00' if total > 900 else '00:10:00+0900'},{total}",
    "compact": lambda who, day, total: f'{who},{day:%Y%m%d},"{total:,}"',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_bit_depends_on_spelling_order_or_batches(spelling, tmp_path, monkeypatch):
    lines = random_lines(0)
    expected = customer_table(frame_of(lines), **NAMES, horizon=60)
    lines.sort(key=lambda line: line[1].day)  # so that the first batches do not show the order of day and month
    header = "id;day;total" if spelling == "german" else "id,day,total"
    (tmp_path / "log.csv").write_text("\n".join([header, *(SPELLINGS[spelling](*line) for line in lines)]))
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    assert customer_table(tmp_path / "log.csv", **NAMES, horizon=60).equals(expected)


def test_typed_columns_give_the_same_table(tmp_path):
    log = frame_of(random_lines(1))
    expected = customer_table(log, **NAMES)
    evening = (pl.col("day").cast(pl.Datetime) + timedelta(hours=23)).dt.replace_time_zone("America/Los_Angeles")
    typed = log.with_columns(pl.col("id").cast(pl.Categorical), evening, pl.col("total").cast(pl.Float32))
    typed.write_parquet(tmp_path / "log.parquet")
    decimals = log.with_columns(pl.col("total").cast(pl.String).cast(pl.Decimal(12, 2)))
    for source in tmp_path / "log.parquet", typed.to_pandas(), typed.lazy(), decimals:
        assert customer_table(source, **NAMES).equals(expected)


def test_another_column_may_show_the_order_of_day_and_month():
    log = {"id": ["a", "a"], "day": ["01/02/2024", "01/03/2024"], "total": [1, 2]}
    assert customer_table(log | {"sent": ["13/02/2024", ""]}, **NAMES)["tenure_days"][0] == 29
    with pytest.raises(ValueError, match=r"row 1.*day or the month"):
        customer_table(log, **NAMES)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["ab1", " AB1", "AB1\xa0", "b2"], ["AB1", "b2"]),
        (["007", "7", "010", "7.0"], ["007", "7", "010"]),
        (["a", "", None, "Guest", "N/A", "-", "(blank)", "walk-in", "0", "ANONYMOUS", "Cash Sale"], ["a"]),
        (["Al@x.org", "al@x.org", "noemail@x.org", "guest7@x.org"], ["Al@x.org", "guest7@x.org"]),
        ([0, 1, 2, 10], [0, 1, 2, 10]),
        ([0] * 9 + [1, 2], [1, 2]),
        ([0, -1, 5001, 5002, 999999], [5001, 5002]),
        ([9998, 9999], [9998, 9999]),
        (["003a0Bx", "003a0BX", "003c7Qk"], ["003a0BX", "003a0Bx", "003c7Qk"]),
        (["CustID1", "custid1", "CustID1", "CustID2"], ["CustID1", "CustID2"]),
        ([2**62, 2**62 + 1], [2**62, 2**62 + 1]),
    ],
)
def test_who_is_a_customer(ids, expected):
    assert small_table(ids)["id"].to_list() == expected


def test_what_is_left_out_is_counted(caplog):
    log = pd.DataFrame(
        {
            "id": [1, None, None, 1, 1, 2],
            "day": [20240101, 20240101, 20240102, None, 20240103, 20240103],
            "total": [5, 6, 7, 8, None, -9],
        }
    )
    assert customer_table(log, **NAMES).select("id", "orders", "value").rows() == [(1, 2, 5.0)]
    for words in "2 lines (the first is row 2) of guests", "(row 4) with no date", "(row 5) with no amount", "refunds":
        assert words in caplog.text
    assert "as of 2024-01-03" in caplog.text


@pytest.mark.parametrize("n_lines", [8, 600])
@pytest.mark.parametrize("typos", [[date(2042, 5, 1)], [date(9999, 12, 31)], [date(2029, 9, 1), date(2204, 1, 1)]])
def test_mistyped_dates_do_not_move_the_end(n_lines, typos):
    lines = random_lines(2, n_lines)
    log = frame_of(lines + [("c001", day, 0) for day in typos])
    assert customer_table(log, **NAMES, horizon=30).equals(customer_table(frame_of(lines), **NAMES, horizon=30))
    with pytest.raises(ValueError, match="past the log's end, on 2024-05-15"):
        customer_table(log, **NAMES, as_of="2024-04-16", horizon=30)


def test_a_thin_tail_and_a_new_season_are_no_typos():
    thin = [*range(100)] * 50 + [*range(100, 200, 9)]
    seasons = [*range(30), *range(365, 395)] * 20 + [730]
    for days in thin, seasons:
        assert small_table(days=[START + timedelta(day) for day in days])["tenure_days"][0] == days[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"days": ["soon", "later"]}, "holds no dates"),
        ({"days": ["", None]}, "holds no dates"),
        ({"days": [12.5, 3.0]}, "holds no dates"),
        ({"days": ["2024-01-31", "2024-02-31"]}, "row 2: '2024-02-31' is no date"),
        ({"days": ["2024-01-31", "", ""]}, "no date in 2 lines"),
        ({"totals": ["red", "blue"]}, "holds no amounts"),
        ({"totals": [None, None]}, "holds no amounts"),
        ({"totals": [datetime(2024, 1, 1)]}, "holds no amounts"),
        ({"totals": ["1.5", "2.5", "free"]}, "row 3: 'free' is no amount"),
        ({"totals": ["1,5", "2.5"], "decimal": ","}, "row 2: '2.5'"),
        ({"totals": [1.0, float("inf")]}, "row 2: the amount is too large"),
        ({"totals": [-1, -2]}, "count as refunds"),
        ({"ids": ["", "guest"]}, "holds no customer IDs"),
        ({"ids": ["123456", "1.23457E+11"]}, "row 2.*lost its last digits"),
        ({"ids": ["a"], "amount": "DAY"}, "date and amount both name 'day'"),
        ({"ids": ["a"], "date": "when"}, "no date column 'when'"),
        ({"ids": ["a"], "as_of": "2024-01-30"}, "before the first order, on 2024-01-31"),
        ({"ids": ["a"], "horizon": 1}, "longer than the log"),
        ({"ids": ["a"], "horizon": 0}, "horizon"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        small_table(**arguments)


def test_the_command_writes_the_table_and_overwrites_nothing_on_an_error(tmp_path):
    log, output = tmp_path / "log.csv", tmp_path / "out.csv"
    frame_of(random_lines(3)).write_csv(log)

    def run(*arguments):
        line = ["customers", log, "--customer", "id", "--date", "day", "--amount", "total", *arguments]
        return subprocess.run([sys.executable, "-m", "nearkin", *line], capture_output=True, text=True, check=False)

    assert "as of 2024-04-15" in run("--horizon", "30", "-o", output).stderr
    assert "--as-of 2024-04-15" in run("--horizon", "30", "--as-of", "2024-05-01", "-o", output).stderr
    assert "overwrite" in run("-o", log).stderr
    assert_frame_equal(read_table(output), customer_table(log, **NAMES, horizon=30), check_dtypes=False)


@pytest.mark.parametrize("spell", [lambda who: int(who[1:]) * 7, lambda who: f"Acme Trading Co {who}"])
def test_the_customer_column_is_an_id_under_any_name(spell):
    log = frame_of([(spell(who), day, total) for who, day, total in random_lines(4)]).rename({"id": "Kundennummer"})
    table = customer_table(log, **NAMES | {"customer": "Kundennummer"})
    assert [column.type.name for column in infer_table(RawBatch(table), ReadOptions()).identifiers] == ["Kundennummer"]
