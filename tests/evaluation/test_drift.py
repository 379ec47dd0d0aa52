import numpy as np
import polars as pl
import pytest

from nearkin import evaluate
from nearkin.evaluation.guards.drift import detect_drift, is_sorted
from nearkin.evaluation.guards.training import check_before_training
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.voting.targets import RegressionTarget, make_class_target


def classes(values):
    labels, codes = np.unique(values, return_inverse=True)
    return make_class_target("y", codes, labels)


def kinds(table, target, **options):
    summary = evaluate(table, target, cv="kfold", folds=3, **options).to_dict()
    return {finding["kind"] for finding in summary["findings"]} & {"drift", "sorted"}


def test_an_amount_with_no_repeated_value_is_not_sorted(customers, rng):
    assert kinds(customers.with_columns(spend=np.arange(600) / 90 + rng.normal(size=600)), "spend") == {"drift"}
    assert kinds(customers, "income") == set()


def test_sorted_rows_are_drift_only_if_times_say_so(customers):
    table = customers.sort("income", descending=True)
    assert kinds(table, "income") == {"sorted"}
    assert kinds(table.with_columns(day=np.arange(600) // 7), "income", time="day") == {"drift"}


def test_what_counts_as_sorted(rng):
    tied = np.sort(rng.integers(30, size=300)).astype(float)
    assert is_sorted(RegressionTarget("y", tied)) and is_sorted(RegressionTarget("y", tied[::-1]))
    assert is_sorted(classes(np.repeat(["b", "c", "a"], 100)))
    assert not is_sorted(RegressionTarget("y", rng.random(100).repeat(3)))


def test_a_small_class_that_drifts_is_named(rng):
    labels = np.where(rng.random(4000) < np.linspace(0, 0.04, 4000), "new", rng.choice(list("aaabcd"), 4000))
    assert "'new'" in detect_drift(classes(labels), None, None).description


def test_a_step(rng):
    assert detect_drift(classes(rng.random(600) < np.repeat([0.15, 0.4], 300)), None, None)


@pytest.mark.parametrize("is_grouped", [True, False])
def test_a_customers_adjacent_rows_are_no_drift(is_grouped, rng):
    groups = np.arange(150).repeat(12)
    for _ in range(10):
        target = classes((rng.random(150) < 0.3)[groups])
        assert detect_drift(target, None, groups if is_grouped else None) is None


def test_the_order_within_one_moment_is_no_drift(rng):
    assert detect_drift(classes(np.arange(900) > 600), rng.integers(3, size=900).astype(float), None) is None


@pytest.mark.parametrize("rows", [slice(600, None), slice(300, 700)], ids=["late", "midway"])
def test_drift_in_a_class_of_fifteen_rows(rng, rows):
    is_rare = np.isin(np.arange(1000), rng.choice(np.arange(1000)[rows], 15, replace=False))
    assert detect_drift(classes(is_rare), None, None) and detect_drift(classes(~is_rare), None, None)
    labels = np.where(is_rare, "new", rng.choice(list("abc"), 1000))
    assert "'new'" in detect_drift(classes(labels), None, None).description


@pytest.mark.parametrize(("rows_each", "is_grouped"), [(1, False), (4, False), (4, True)])
def test_a_steady_rare_class_is_seldom_drift(rng, rows_each, is_grouped):
    groups = np.arange(400) // rows_each
    targets = [classes((rng.permutation(400 // rows_each) < 10)[groups]) for _ in range(200)]
    assert sum(detect_drift(target, None, groups if is_grouped else None) is not None for target in targets) <= 14


def test_only_a_list_that_nearkin_ranked_is_spared_the_check(rng):
    def drifts(table, types=None, **options):
        data = read_dataset(table, "y", ReadOptions(types=types or {}), DatasetOptions(**options))
        return any("drifts" in message for message in check_before_training(data, seed=0))

    chances = np.linspace(0.6, 0.1, 400)
    ranked = pl.DataFrame(
        {"x": rng.random(400), "probability": chances, "rank": np.arange(1, 401), "y": rng.random(400) < chances}
    )
    assert not drifts(ranked)
    assert not drifts(ranked.rename({"rank": "Rank"}))
    assert not drifts(ranked, drop=["rank", "probability"])
    assert drifts(ranked.drop("probability"), types={"rank": "ignored"})
    sorted_by_day = ranked.with_columns(pl.col("probability", "rank").gather(rng.permutation(400)))
    assert drifts(sorted_by_day)
