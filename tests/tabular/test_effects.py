import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from nearkin import TableClassifier, TableRegressor, contact_list
from nearkin.tabular.score_model.model import ScoreModel
from nearkin.tabular.score_model.parts import split_by_column
from nearkin.tabular.score_model.trees import BoostedTrees

NOTES = ["wants the new catalogue", "complained about the delivery", "left the usual message"]


def known_drivers(rng, n_rows):
    table = {
        "orders": rng.integers(1, 12, n_rows),
        "age": rng.integers(20, 80, n_rows),
        "region": rng.choice(["North", "South", "East"], n_rows),
        "note": [f"{rng.choice(NOTES)} on day{rng.integers(30)}" for _ in range(n_rows)],
        **{f"noise{number}": rng.random(n_rows) for number in range(3)},
        "colour": rng.choice(list("abcdef"), n_rows),
    }
    by_note = np.array([("wants" in note) - ("complained" in note) for note in table["note"]])
    by_region = 1.0 * (table["region"] == "North") - (table["region"] == "South")
    level = 0.3 * table["orders"] - ((table["age"] - 50) / 18) ** 2 + by_region + by_note
    return pl.DataFrame(table), level


@pytest.fixture(scope="module", params=[True, False], ids=["adjusted", "plain"])
def model(request):
    rng = np.random.default_rng(0)
    table, level = known_drivers(rng, 3000)
    bought = rng.random(3000) < 1 / (1 + np.exp(2 - level))
    return TableClassifier(score_coordinate=request.param, types={"note": "text"}).fit(table, bought)


def test_reasons_are_drivers_that_raised_the_score(model, rng):
    table, _ = known_drivers(rng, 300)
    scored = contact_list(model, table, reasons=True, positive=model.positive_)
    reasons = [reason for text in scored["reasons"] if text for reason in text.split("; ")]
    assert all(re.fullmatch(r"(orders|age|region|note) .* \(\+[\d.]+ points?\)", reason) for reason in reasons)
    assert not any(re.search("South|complained|orders is [12] |age is (2[0-5]|7[5-9])", reason) for reason in reasons)
    assert all(
        re.search("note mentions (wants|new|catalogue)", text)
        for text in scored.filter(pl.col("note").str.contains("wants"))["reasons"].head(20)
        if "note" in text
    )


def test_importance_and_direction(model):
    directions = model.column_directions_
    assert directions.keys() == model.column_importances_.keys() == {"orders", "age", "region", "note"}
    assert sum(model.column_importances_.values()) == pytest.approx(1)
    assert directions["orders"] == "rises with it"
    assert directions["region"] == "highest for North, lowest for South"
    assert re.match(r"highest around [45]\d, lowest around [27]\d", directions["age"])
    assert re.match(r"higher with (wants|new|catalogue).*; lower with (complained|about|delivery)", directions["note"])


def test_explain_shows_what_raised_and_lowered_it_before_the_neighbours(model, rng):
    row = known_drivers(rng, 1)[0].with_columns(orders=11, region=pl.lit("South"))
    text = str(model.explain(row)[0])
    assert re.search(r"What raised it.*orders is 11 \(\+.*What lowered it.*region is South \(-.*closest", text, re.S)
    assert "(score)" not in text


def test_effects_on_an_amount_are_its_true_parts(rng):
    X = pl.DataFrame({"a": rng.integers(10, size=2000), "b": rng.integers(2, size=2000)})
    model = TableRegressor().fit(X, 100 + 3 * X["a"] - 20 * X["b"] + rng.normal(size=2000))
    effects = {entry["column"]: entry["effect"] for entry in model.explain({"a": [8], "b": [1]})[0].effects}
    assert effects == pytest.approx({"a": 3 * (8 - X["a"].mean()), "b": -20 * (1 - X["b"].mean())}, abs=0.5)


def test_each_of_many_classes_has_its_own_reasons(rng):
    X = pl.DataFrame({"a": rng.random(900), "b": rng.random(900)})
    model = TableClassifier().fit(X, np.where(X["a"] > 0.7, "A", np.where(X["b"] > 0.7, "B", "neither")))
    first, second = model.explain({"a": [0.9, 0.5], "b": [0.5, 0.9]})
    assert [(each.label, each.effects[0]["column"]) for each in (first, second)] == [("A", "a"), ("B", "b")]
    assert model.column_directions_["a"] in ("A: rises with it", "neither: falls with it")


def test_the_parts_of_a_score_model_add_up(rng):
    trees = BoostedTrees(
        rng.integers(4, size=(9, 3)), rng.integers(8, size=(9, 3), dtype="u1"), rng.random((9, 2, 8), dtype="f4")
    )
    model, bins = ScoreModel(rng.random((4, 2, 128), dtype="f4"), trees), rng.integers(8, size=(4, 200), dtype="u1")
    features = [np.array([0, 1]), np.array([2]), np.array([], int), np.array([3])]
    parts = split_by_column(model, features, bins[:, :100].copy(), rng.random(100))
    assert_allclose(parts.scores(bins).sum(axis=0) + parts.mean_score, model.scores(bins), rtol=1e-5)
    assert not parts.scores(bins)[2].any()


def test_the_printed_explanation_adds_up(model, rng):
    for explanation in model.explain(known_drivers(rng, 5)[0]):
        text = str(explanation)
        steps = re.findall(r"  ([-+]?[\d.]+)(?:%| points)$", text.split("How that adds up")[1].split("\n\n")[0], re.M)
        average, to_typical, by_values, by_rest, score = map(float, steps)
        assert average + to_typical + by_values + by_rest == pytest.approx(score)
        assert (average, score) == pytest.approx((100 * explanation.base_rate, 100 * explanation.score), abs=0.051)
        assert by_values == pytest.approx(100 * sum(entry["effect"] for entry in explanation.effects), abs=0.11)
        assert ("adjusted for how" in text) == model.score_coordinate
