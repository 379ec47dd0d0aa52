"""Weights in an evaluation, what the neighbours add, the drivers, and dropped columns."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from nearkin import evaluate
from nearkin.campaign.economics import Economics
from nearkin.campaign.ranking import Audience, Ranking, summarize_rankings
from nearkin.evaluation.model_summary import summarize_regression_fit
from nearkin.evaluation.scoring import Predictions, compute_scores
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.tabular.explain import importance
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.train import fit_table_model
from nearkin.voting.targets import BinaryTarget, RegressionTarget


def prospects(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n_rows))
    return pl.DataFrame({"x": x, "z": z, "y": rng.random(n_rows) < 1 / (1 + np.exp(3.7 - 1.4 * x))})


def test_weights_score_as_repeated_rows_do():
    rng = np.random.default_rng(0)
    counts, y, chances = rng.integers(1, 6, 200), rng.integers(2, size=200), rng.random(200).round(1)
    rows, weights = np.arange(200).repeat(counts), counts / counts.mean()
    amounts, classes = RegressionTarget("y", 1.0 * y), BinaryTarget("y", y, np.array([0, 1]), 1)
    for target, values in (amounts, chances[:, None]), (classes, np.column_stack([1 - chances, chances])):
        predictions = Predictions.from_values(target, values)
        scores = compute_scores(target, y, predictions, weights)
        assert scores == pytest.approx(compute_scores(target, y[rows], predictions.take(rows)))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, chances, sample_weight=counts))

    audience = Audience(len(rows), y[rows].sum(), 200)
    weighted, repeated = (
        summarize_rankings([ranking], audience, Economics(1, 3))
        for ranking in (Ranking(y == 1, chances, weights), Ranking(y[rows] == 1, chances[rows]))
    )
    assert weighted["profit"] == repeated["profit"]
    for part in "deciles", "thresholds":
        assert weighted[part] == [pytest.approx(entry) for entry in repeated[part]]
    fit = summarize_regression_fit(1.0 * y[:40], chances[:40], 1.0 * counts[:40], customers_per_row=1)
    assert fit["actual"] == pytest.approx([y[:40].repeat(counts[:40]).mean()])
    assert sum(fit["residual_counts"]) == counts[:40].sum()


def test_an_even_sample_promises_the_profit_of_the_whole_table():
    whole = prospects(12_000)
    n_responders = whole["y"].sum()
    sample = whole.filter(pl.col("y") | ((~pl.col("y")).cum_sum() <= n_responders)).sample(
        fraction=1, shuffle=True, seed=0
    )
    options = {"cv": "kfold", "folds": 3, "cost": 1, "gain": 20}
    expected = evaluate(whole, "y", **options).to_dict()["campaign"]["profit"]["break_even"]["profit"] / len(whole)
    result = evaluate(sample, "y", base_rate=whole["y"].mean(), **options)
    summary = result.to_dict()
    assert summary["campaign"]["profit"]["break_even"]["profit"] / len(sample) == pytest.approx(expected, rel=0.15)
    assert summary["results"][0]["scores"]["accuracy"]["mean"] == pytest.approx(1 - whole["y"].mean(), abs=1e-3)
    assert "imbalance" in [finding["kind"] for finding in summary["findings"]]
    assert summary["drivers"][0]["column"] == "x" and "(score)" not in summary["column_shares"]
    assert summary["neighbours"]["headline"]["with_vote"] == summary["results"][2]["scores"]["roc_auc"]["mean"]
    for shown in str(result), result.to_html():
        assert "weighted to a response rate of" in shown and "rises with it" in shown and "neighbours" in shown


@pytest.mark.parametrize(("weights", "n_customers"), [((10, 30), 8000), ((0.1, 0.3), 400), ((5, 5), 2000)])
def test_counts_are_for_the_population_if_the_weights_can_be_one(weights, n_customers):
    table = prospects(400).with_columns(w=np.tile(weights, 200))
    summary = evaluate(table, "y", weight="w", cv="loo", folds=3, cost=1, gain=20, score_coordinate=False).to_dict()
    assert summary["weighting"]["customers"] == summary["campaign"]["profit"]["everyone"]["contacts"] == n_customers
    assert np.sum(summary["results"][2]["confusion"]) == pytest.approx(n_customers, abs=2)
    assert "neighbours" not in summary


def test_a_direction_quotes_only_shared_values(monkeypatch):
    rng = np.random.default_rng(0)
    x, shop, word = rng.normal(size=600), rng.choice(["North", "South"], 600), rng.choice(["happy", "angry"], 600)
    notes = [f"the caller was {mood} about order {row}" for row, mood in enumerate(word)]
    table = {"x": x, "shop": shop, "note": notes, "y": x**2 + 2 * (shop == "North") + 2 * (word == "happy")}

    def directions():
        found = evaluate(table, "y", cv="kfold", folds=2).to_dict()["drivers"]
        return " ".join(driver["direction"] for driver in found)

    shown = directions()
    assert "highest for North" in shown and "happy" in shown and "around" not in shown
    monkeypatch.setattr(importance, "MIN_SHARING", 1000)
    shown = directions()
    assert "North" not in shown and "happy" not in shown


def test_training_sees_a_dropped_key_and_does_not_keep_it():
    table = prospects(300).select(pl.all().gather(np.arange(300).repeat(3)))
    table = table.with_columns(
        customer_id=np.arange(300).repeat(3),
        z=np.random.default_rng(0).normal(size=900),
        junk=pl.Series(["1e999", "31/02/2020", "1,2.3"] * 300),
        nested=pl.Series([[1]] * 900),
    )
    data = read_dataset(table, "y", ReadOptions(), DatasetOptions(drop=["customer_id", "junk", "nested"]))
    assert data.repeats.groups.max() == 299
    assert list(fit_table_model(data, TableOptions()).column_types) == ["x", "z"]
