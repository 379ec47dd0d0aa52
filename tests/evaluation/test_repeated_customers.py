import numpy as np
import polars as pl
import pytest

from nearkin import TableClassifier, evaluate
from nearkin.evaluation.guards.repeats import group_repeated_customers
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import read_dataset

WHO = np.arange(1200) // 4


def orders(who=WHO):
    """The outcome is a coin flip for each customer, so fresh customers score an AUC of 0.5."""
    rng = np.random.default_rng(0)
    n = who.max() + 1
    people = {
        "age": rng.integers(18, 85, n),
        "income": rng.lognormal(10.5, 0.5, n).round(-1),
        "tenure": rng.integers(0, 200, n),
        "region": rng.choice(list("NSEW"), n),
        "y": rng.integers(0, 2, n),
    }
    return pl.DataFrame(people)[who].with_columns(amount=rng.lognormal(3, 1, len(who)))


def guard(frame):
    groups, findings = group_repeated_customers(read_dataset(frame, "y", ReadOptions()), 10)
    return groups, " ".join(finding["message"] for finding in findings)


def assert_groups_are(groups, who):
    n_customers = who.max() + 1
    assert len(set(zip(groups, who, strict=True))) <= 1.02 * n_customers
    assert groups.max() + 1 >= 0.95 * n_customers


@pytest.mark.parametrize("key", [{}, {"email_address": pl.Series([f"u{i}@example.com" for i in WHO])}])
def test_the_score_is_that_of_fresh_customers(key):
    summary = evaluate(orders().with_columns(**key), "y", cv="kfold", folds=3).to_dict()
    assert "repeats" in [finding["kind"] for finding in summary["findings"]]
    assert max(result["scores"]["roc_auc"]["mean"] for result in summary["results"]) < 0.6


def test_fit_does_not_tune_to_memorize():
    frame = orders()
    assert TableClassifier().fit(frame.drop("y"), frame["y"]).n_neighbors_ >= 15


@pytest.mark.parametrize(
    "change",
    [
        pl.Series("Holder", [f"Ann{i}" if row % 2 else f"ANN{i}" for row, i in enumerate(WHO)]),
        pl.Series("tel", 4_100_000_000 + WHO * 7919 % 10_007),
        pl.col("tenure") + pl.int_range(1200) % 4,
        pl.when(pl.int_range(1200) % 17 > 0).then("income"),
    ],
    ids=["name", "phone", "jitter", "blanks"],
)
def test_customers_are_found(change):
    assert_groups_are(guard(orders().with_columns(change))[0], WHO)


@pytest.mark.parametrize("placeholder", ["0", "-1", "guest"])
def test_only_the_placeholder_is_ungrouped(placeholder):
    who = np.concatenate([WHO, np.arange(300, 500)])
    ids = [str(i + 1) if i < 300 else placeholder for i in who]
    groups, message = guard(orders(who).with_columns(customer_id=pl.Series(ids)))
    assert_groups_are(groups, who)
    assert f"200 rows have the customer_id '{placeholder}'" in message


def test_groups_do_not_depend_on_the_order_of_rows_or_columns():
    frame = orders()
    assert guard(frame)[0].tolist() == guard(frame[::-1, ::-1])[0][::-1].tolist()


def test_postcodes_and_derived_columns_are_not_customers():
    frame = orders(np.arange(1200)).with_columns(
        postcode=pl.Series([f"P{i}" for i in WHO]), wealth=np.sin(WHO), tax=pl.col("income") * 0.2
    )
    assert guard(frame) == (None, "")


def repeats_found(frame, **options):
    summary = evaluate(frame, "y", cv="kfold", folds=3, **options).to_dict()
    return " ".join(finding["message"] for finding in summary["findings"] if finding["kind"] == "repeats")


@pytest.mark.parametrize(
    "key",
    [
        pl.Series("customer_id", WHO),
        pl.Series("Contact", [f"u{i}@example.com" for i in WHO]),
        pl.Series("tel", 4_100_000_000 + WHO * 7919 % 10_007),
    ],
    ids=lambda key: key.name,
)
def test_a_dropped_key_still_groups_the_rows(key):
    frame = orders().select("age", "region", "amount", "y").with_columns(key)
    assert f"900 rows repeat another, having the same {key.name}." in repeats_found(frame, drop=[key.name.upper()])


def test_a_dropped_leak_or_unreadable_column_is_no_key(rng):
    frame = orders(np.arange(600))
    reason = 2 * rng.integers(20, size=600) + frame["y"].to_numpy()
    dropped = {"code": reason, "reason": np.char.add("r", reason.astype(str)), "paid": ["1,5", "2.5", "?"] * 200}
    assert repeats_found(frame.hstack(pl.DataFrame(dropped)), drop=dropped) == ""
    with pytest.raises(ValueError, match="is the target"):
        repeats_found(frame, drop="Y")


def test_a_few_rows_with_a_blank_key_join_their_customer():
    who = WHO[:300]
    key = pl.Series("customer_id", [None if row % 41 == 0 else i for row, i in enumerate(who.tolist())])
    groups, _ = guard(orders(who).with_columns(key))
    assert groups.max() + 1 == len(set(zip(groups, who, strict=True))) == 75


def test_a_few_guests_are_not_one_customer():
    who = np.concatenate([WHO, np.arange(300, 304)])
    ids = [str(i + 1) if i < 300 else "Guest" for i in who]
    groups, message = guard(orders(who).with_columns(customer_id=pl.Series(ids)))
    assert_groups_are(groups, who)
    assert "4 rows have the customer_id 'Guest'" in message
