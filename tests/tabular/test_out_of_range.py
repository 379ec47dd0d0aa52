"""Which rows a table model calls unlike its training rows."""

import numpy as np
import polars as pl
import pytest

from nearkin import TableClassifier, TableRegressor, customer_table


@pytest.mark.parametrize("estimator", [TableClassifier, TableRegressor])
@pytest.mark.parametrize("values", [["Y", "N"], ["Bern", "Basel", "Chur", None], [1, 2, 3]])
def test_no_training_row_is_out_of_range(rng, estimator, values):
    codes = rng.integers(len(values), size=600)
    X = pl.DataFrame({"kind": [values[code] for code in codes]})
    y = (rng.random(600) < np.where(codes == 0, 0.6, 0.1)).astype(int)
    model = estimator().fit(X, y)
    assert set(model.out_of_range(X)) == {""}
    if "Y" in values:
        assert model.out_of_range({"kind": ["yes", "no", "maybe"]}).tolist() == ["", "", "kind"]


@pytest.mark.parametrize("other", [[1, 2, 3], ["Bern", "Basel", "Chur"]])
def test_a_row_of_blanks_is_out_of_range(rng, other):
    X = pl.DataFrame({"age": rng.integers(18, 80, 300), "other": other * 100})
    model = TableClassifier(learn=False).fit(X, rng.random(300) < X["age"].to_numpy() / 100)
    queries = {"age": [X["age"][0], None], "other": [other[0], None]}
    assert model.out_of_range(queries).tolist() == ["", "age; other"]


@pytest.mark.parametrize(
    ("name", "low", "high", "inside", "outside"),
    [
        ("age", 20, 70, [18, 72], [10, 90]),
        ("year", 2000, 2020, [2021], [1970, 2030]),
        ("income", 1e4, 5e6, [9000, 5.2e6], [-1, 35, 1e7]),
        ("orders", 1, 40, [0, 42], [-1, 80]),
        ("children", 0, 30, [], [-1]),
        ("tenure_days", 281, 364, [371, 545], [100, 3000]),
        ("Days since login", 0, 30, [50], [300]),
        ("delivery_days", 0, 30, [], [50]),
    ],
)
def test_only_values_clearly_outside_the_range_are_flagged(name, low, high, inside, outside):
    values = np.linspace(low, high, 200)
    model = TableRegressor(learn=False).fit({name: values}, np.arange(200) % 7 + 0.5)
    assert model.out_of_range({name: inside + outside}).tolist() == [""] * len(inside) + [name] * len(outside)


def test_dates_may_age_by_a_year():
    joined = np.datetime64("2024-01-01") + np.arange(200)
    model = TableRegressor(learn=False, as_of="2025-01-01").fit({"joined": joined}, np.arange(200) % 7 + 0.5)
    assert set(model.out_of_range({"joined": joined}, as_of="2025-10-01")) == {""}
    assert set(model.out_of_range({"joined": joined}, as_of="2027-01-01")) == {"joined"}


def test_a_later_table_of_the_same_customers_flags_only_the_unusual(rng):
    first_orders = np.datetime64("2024-01-01") + rng.integers(80, size=500)
    repeaters = rng.integers(250, size=1200)
    orders = {
        "id": np.append(np.arange(500), repeaters) + 1000,
        "date": np.append(first_orders, first_orders[repeaters] + rng.integers(400, size=1200)),
        "amount": rng.lognormal(3, 0.5, 1700).round(2),
    }
    names = {"customer": "id", "date": "date", "amount": "amount"}
    past = customer_table(orders, **names, as_of="2024-12-31", horizon=90)
    model = TableRegressor(learn=False).fit(past.drop("spent"), past["spent"])
    later = customer_table(orders, **names, as_of="2025-03-31")
    later[0, "value"] = 1e5
    flags = model.out_of_range(later)
    assert flags[0] == "value" and (flags != "").mean() < 0.05


def test_columns_that_were_equal_in_training_may_part_a_little(rng):
    orders = rng.random(2000)
    model = TableRegressor(learn=False).fit({"all": orders, "recent": orders}, rng.normal(orders))
    assert model.out_of_range({"all": [0.5, 0.95], "recent": [0.3, 0.05]}).tolist() == ["", "all; recent"]
