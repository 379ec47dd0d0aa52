import numpy as np
import polars as pl
import pytest
from samples import make_customers
from sklearn.datasets import load_breast_cancer, load_wine

from nearkin import LeakWarning, TableClassifier, evaluate
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import read_dataset
from nearkin.tabular.leaks import screening
from nearkin.tabular.leaks.find import leaking_columns

ROWS = 600
WORDS = ["called", "spoke", "left", "message", "about", "account", "offer", "asked", "price", "morning"]


def named(table, target="bought"):
    data = read_dataset(table, target, ReadOptions())
    return leaking_columns(data.table, data.target, None, seed=0)


def leak_findings(table):
    summary = evaluate(table, "bought", cv="kfold", folds=3).to_dict()
    return [finding for finding in summary["findings"] if finding["kind"] == "leak"]


def notes(rng, endings):
    return pl.Series([" ".join([*rng.choice(WORDS, 4), ending]) for ending in endings])


def only(rows, values):
    return pl.Series(values).scatter(np.flatnonzero(~rows), None)


@pytest.fixture
def bought(customers):
    return (customers["bought"] == "yes").to_numpy()


def test_notes_that_give_the_outcome_away(customers, bought, rng):
    table = customers.with_columns(notes=notes(rng, np.where(bought, "signed the contract", "not interested now")))
    (leak,) = leak_findings(table)
    assert leak["column"] == "notes" and leak["without"] < 0.85 and leak["with"] > 0.99


def test_leaks_do_not_hide_each_other(customers, bought, rng):
    paid = bought & (rng.random(ROWS) < 0.9)
    table = customers.with_columns(amount=paid * rng.lognormal(4, 1, ROWS), items=paid * rng.integers(1, 6, ROWS))
    amount, items = leak_findings(table)
    assert (amount["column"], items["column"]) == ("amount", "items")
    assert amount["without"] == items["without"] < 0.85


def test_an_id_that_only_buyers_have_is_named_but_changes_no_score(customers, bought):
    (leak,) = leak_findings(customers.with_columns(order_id=only(bought, [f"A{row}" for row in range(ROWS)])))
    assert leak["column"] == "order_id" and leak["with"] == leak["without"]


def test_a_y_with_a_columns_name_is_not_mistaken_for_that_column(customers):
    X, y = customers.drop("bought"), customers["income"] > 25_000
    with pytest.warns(LeakWarning, match=r"'income' looks like a leak: it gives y away.* made from that column"):
        TableClassifier().fit(X, y)
    with pytest.warns(LeakWarning, match=r"'income' looks like a leak: it gives y away[^.]*\.\n"):
        TableClassifier().fit(X, y.alias("Children"))


def test_a_table_of_nothing_but_leaks(customers, bought):
    leaks = leak_findings(customers.select("bought", paid=pl.Series(bought), items=pl.Series(2 * bought)))
    assert [(leak["column"], leak["without"]) for leak in leaks] == [("paid", 0.5), ("items", 0.5)]


@pytest.mark.parametrize("outcome", ["yes or no", "classes", "amount"])
def test_cells_that_only_some_buyers_have(customers, bought, outcome, rng):
    targets = {
        "yes or no": bought,
        "classes": np.where(bought, "won", rng.choice(["lost", "open", "asleep"], ROWS)),
        "amount": bought * rng.lognormal(4, 1, ROWS),
    }
    some = bought & (rng.random((6, ROWS)) < 0.6)
    leaks = {
        "notes": only(some[0], notes(rng, rng.choice(WORDS, ROWS))),
        "log": notes(rng, np.where(some[1], "signed", "phoned")),
        "delivered": only(some[2], np.datetime64("2024-01-01") + rng.integers(90, size=ROWS)),
        "paid_by": only(some[3], rng.choice(["card", "cash"], ROWS)),
        "rating": only(some[4], rng.normal(size=ROWS)),
        "status": np.where(some[5], rng.choice(["paid", "sent"], ROWS), rng.choice(["new", "cold"], ROWS)),
    }
    assert named(customers.with_columns(bought=targets[outcome], **leaks)) == list(leaks)


def test_a_rare_class_survives_sampling(rng, monkeypatch):
    monkeypatch.setattr(screening, "MAX_ROWS", 500)
    bought = np.arange(10_000) % 400 == 0
    paid = bought * (rng.random(10_000) < 0.7) * rng.random(10_000)
    assert named(make_customers(10_000).with_columns(bought=bought, paid=paid)) == ["paid"]


def test_columns_that_tell_only_together(customers, bought, rng):
    before = rng.lognormal(9, 1, ROWS)
    after = before - bought * rng.lognormal(3, 1, ROWS)
    assert named(customers.with_columns(before=before, after=after)) == ["before", "after"]

    coin = rng.random(ROWS) < 0.5
    assert named(customers.with_columns(first=coin, second=coin ^ bought)) == ["first", "second"]

    price, quantity, discount = rng.lognormal(3, 0.5, ROWS), rng.integers(1, 9, ROWS), rng.choice([0, 0.1, 0.3], ROWS)
    orders = customers.with_columns(price=price, quantity=quantity, discount=discount)
    assert named(orders.with_columns(total=price * quantity), "total") == ["price", "quantity"]
    discounted = orders.with_columns(total=price * quantity * (1 - discount))
    assert named(discounted, "total") == ["price", "quantity", "discount"]


def test_a_difference_that_tells_for_some_buyers(customers, bought, rng):
    before = rng.normal(1000, 500, ROWS)
    after = before + rng.normal(0, 5, ROWS) - 50 * (bought & (rng.random(ROWS) < 0.7))
    assert named(customers.with_columns(before=before, after=after)) == ["before", "after"]


def test_columns_made_from_an_amount(customers, rng):
    income = customers["income"].to_numpy()
    leaks = {
        "band": np.where(income > 25_000, "high", "low"),
        "invited": only(income > 30_000, rng.random(ROWS)),
        "tax": income / 5 * (rng.random(ROWS) < 0.5),
    }
    assert named(customers.with_columns(**leaks), "income") == list(leaks)


def test_a_tally_and_its_copy(rng):
    table = make_customers(3000)
    seconds = rng.gamma(np.where(table["bought"] == "yes", 3.5, 1.3), 150).round()
    assert named(table.with_columns(seconds=seconds, minutes=seconds / 60)) == ["seconds", "minutes"]


@pytest.mark.parametrize("rows", [200, 600, 5000])
def test_a_good_predictor_is_no_leak(rows):
    for seed in range(5):
        assert named(make_customers(rows, seed)) == named(make_customers(rows, seed), "income") == []


def test_giving_the_same_round_sum_again_is_no_leak(customers, rng):
    last, other = 5 * rng.integers(1, 30, (2, ROWS))
    assert named(customers.with_columns(last=last, gift=np.where(rng.random(ROWS) < 0.6, last, other)), "gift") == []


def test_a_leaking_id_is_named_but_casts_no_doubt_on_the_scores():
    table = make_customers(300).with_columns(order_id=pl.when(pl.col("bought") == "yes").then(pl.int_range(300)))
    summary = evaluate(table, "bought", cv="kfold", folds=3).to_dict()
    (finding,) = (finding for finding in summary["findings"] if finding["kind"] == "leak")
    assert finding["column"] == "order_id" and "does not raise the scores" in finding["message"]
    assert "order_id" not in " ".join(summary["verdict"])


@pytest.fixture
def campaign(rng):
    """Age tells a little."""
    bought = rng.random(3000) < 0.3
    return pl.DataFrame({"bought": bought, "age": rng.normal(40 + 7 * bought, 10), "noise": rng.normal(size=3000)})


def test_a_strong_amount_or_small_count_is_no_leak(campaign, rng):
    bought = campaign["bought"].to_numpy()
    spend = rng.lognormal(3 + 1.7 * bought)
    for values in spend.round(2), np.ceil(spend), rng.poisson(rng.gamma(1.3 + 2.7 * bought)):
        assert named(campaign.with_columns(x=values)) == named(campaign.drop("age").with_columns(x=values)) == []


@pytest.mark.parametrize(
    ("heading", "beside_age", "alone"),
    [
        ("CallLength", True, True),
        ("Gesprächsdauer", True, True),
        ("x", True, False),
        ("past_points", False, False),
        ("avg_call_seconds", False, False),
    ],
)
def test_a_heading_settles_what_a_tallys_figures_cannot(campaign, rng, heading, beside_age, alone):
    table = campaign.with_columns(pl.Series(heading, rng.gamma(1.3 + 2.7 * campaign["bought"].to_numpy(), 150).round()))
    assert named(table) == [heading] * beside_age
    assert named(table.drop("age")) == [heading] * alone


def test_a_heading_alone_names_nothing(campaign, rng):
    assert named(campaign.with_columns(duration=rng.gamma(1.3 + 0.5 * campaign["bought"].to_numpy(), 150))) == []


def test_a_headed_tally_of_any_shape_is_named_with_its_copy(campaign, rng):
    minutes = rng.lognormal(1 + 1.5 * campaign["bought"].to_numpy())
    assert named(campaign.with_columns(minutes=minutes, cost=0.3 * minutes)) == ["minutes", "cost"]


def test_a_tally_casts_no_suspicion_on_a_strong_neighbour(campaign, rng):
    bought = campaign["bought"].to_numpy()
    table = campaign.with_columns(score=rng.normal(1.35 * bought), seconds=rng.gamma(1.3 + 2.4 * bought, 150))
    assert named(table) == ["seconds"]


def test_an_income_below_which_nobody_responds_is_no_leak(campaign, rng):
    income = rng.lognormal(10, 0.5, 3000)
    assert named(campaign.with_columns(income=income, bought=campaign["bought"] & pl.Series(income > 23_000))) == []


def test_a_range_that_only_responders_reach_is_a_leak(campaign, rng):
    balance = rng.normal(size=3000) + 10 * (campaign["bought"].to_numpy() & (rng.random(3000) < 0.5))
    assert named(campaign.with_columns(balance=balance)) == ["balance"]


def test_a_quote_that_everyone_has_is_no_leak_unless_only_buyers_have_it(customers, bought, rng):
    quote, seats = rng.lognormal(3, 0.6, ROWS), rng.integers(1, 9, ROWS)
    table = customers.with_columns(quote=quote, seats=seats, bought=bought * quote)
    assert named(table) == named(table.with_columns(bought=bought * quote * seats)) == []
    assert named(table.with_columns(quote=np.where(bought, quote, rng.random(ROWS)))) == ["quote"]


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_an_outcome_that_many_measurements_tell_is_no_leak(load):
    X, y = load(return_X_y=True)
    table = pl.DataFrame(X).with_columns(bought=y)
    assert named(table) == []
    assert named(table.with_columns(treated=y == 1)) == ["treated"]
