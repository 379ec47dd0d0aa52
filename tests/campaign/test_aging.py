import numpy as np
import polars as pl
import pytest

from nearkin import TableRegressor, contact_list, customer_table
from nearkin.campaign.drift import DriftMeter

COLUMNS = {"customer": "id", "date": "day", "amount": "paid"}


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    n_repeats = rng.choice([0, 12], 400, p=[0.7, 0.3])
    customers = np.append(np.arange(400), np.repeat(np.arange(400), n_repeats))
    days = np.append(rng.integers(30, size=400), rng.integers(400, size=n_repeats.sum()))
    amounts = rng.uniform(20, 30, len(days)).round(2)
    return pl.DataFrame({"id": customers + 1000, "day": np.datetime64("2024-01-01") + days, "paid": amounts})


@pytest.fixture(autouse=True)
def every_column_matters(monkeypatch):
    """The columns are near copies of each other, so chance would decide which ones a model leans on."""
    monkeypatch.setattr(DriftMeter, "_leaned_on", lambda meter: list(meter._references))


def young_table(log):
    return customer_table(log, **COLUMNS, as_of="2024-03-01", horizon=90)


def model_of(table):
    return TableRegressor().fit(table.drop("spent"), table["spent"])


def test_a_customer_table_may_age(log, caplog):
    assert len(contact_list(model_of(young_table(log)), customer_table(log, **COLUMNS), top=50)) == 50
    assert "have drifted" in caplog.text


def test_it_may_not_change_its_unit_as_it_ages(log):
    in_cents = customer_table(log.with_columns(pl.col("paid") * 100), **COLUMNS)
    with pytest.raises(ValueError, match="as if its unit or codes had changed"):
        contact_list(model_of(young_table(log)), in_cents)


@pytest.mark.parametrize("unused", ["tenure_days", "trend", "value", "orders_365d", "average_order"])
def test_it_may_age_though_the_model_does_not_use_a_column(log, unused):
    assert len(contact_list(model_of(young_table(log).drop(unused)), customer_table(log, **COLUMNS), top=50)) == 50


@pytest.mark.parametrize("later_price", [9.99, 10.49])
def test_it_may_age_with_one_price_that_may_rise(log, later_price):
    log = log.with_columns(paid=pl.when(pl.col("day") > pl.date(2024, 6, 1)).then(later_price).otherwise(9.99))
    assert len(contact_list(model_of(young_table(log)), customer_table(log, **COLUMNS), top=50)) == 50


def test_it_may_age_when_most_customers_had_only_a_free_order(log):
    log = log.with_columns(paid=pl.when(pl.int_range(pl.len()) < 400).then(0).otherwise("paid"))
    assert len(contact_list(model_of(young_table(log)), customer_table(log, **COLUMNS), top=50)) == 50


@pytest.mark.parametrize("first_amount", [25, 6000])
def test_a_log_in_cents_is_refused_even_if_one_huge_order_widens_the_range(log, first_amount):
    log = log.with_columns(log["paid"].clone().scatter(0, first_amount))
    young = young_table(log).with_columns(pl.col("value_90d").clip(upper_bound=200))
    with pytest.raises(ValueError, match="'value_90d' is out of range"):
        contact_list(model_of(young), young_table(log.with_columns(pl.col("paid") * 100)))


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_new_unit_is_refused_though_it_is_in_range_and_no_column_matters_alone(log, factor, monkeypatch):
    monkeypatch.setattr(DriftMeter, "_leaned_on", lambda meter: [])
    log = log.with_columns(log["paid"].clone().scatter([0, 1, 2, 3, 4, 5], [30_000, 0, 30_000, 0, 30_000, 0]))
    model, later = model_of(young_table(log)), customer_table(log.with_columns(pl.col("paid") * factor), **COLUMNS)
    with pytest.raises(ValueError, match="'average_order' is far from its usual size"):
        contact_list(model, later)
    assert len(contact_list(model, later, top=50, keep="average_order")) == 50


def test_the_trade_customers_alone_are_not_taken_for_a_new_unit(log):
    table = young_table(log.with_columns(pl.col("paid") * pl.when(pl.col("id") < 1025).then(12).otherwise(1)))
    assert len(contact_list(model_of(table), table.filter(pl.col("id") < 1025), top=10)) == 10


@pytest.mark.parametrize(
    "column", ["recency_days", "tenure_days", "orders_per_year", "value_per_year", "orders_90d", "value_365d", "trend"]
)
def test_one_column_may_not_change_its_unit(log, column):
    young = young_table(log)
    with pytest.raises(ValueError, match=f"'{column}' is out of range"):
        contact_list(model_of(young), young.with_columns(pl.col(column) * 100))


@pytest.mark.parametrize("factor", [24, -1])
def test_a_table_that_only_shares_some_headings_is_not_taken_to_have_aged(log, factor):
    own = young_table(log).select("recency_days", "average_order", "spent")
    with pytest.raises(ValueError, match="'recency_days' is out of range"):
        contact_list(model_of(own), own.with_columns(pl.col("recency_days") * factor))
