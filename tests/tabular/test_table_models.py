import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler

from nearkin import TableClassifier, TableRegressor
from nearkin.tabular import sample
from nearkin.tabular.score_model.trees import BoostedTrees


def test_types_and_shares(classifier):
    kinds = {"customer_id": "ignored", "income": "number", "region": "category", "children": "number", "joined": "date"}
    shares = classifier.column_shares_
    assert (classifier.column_types_, classifier.positive_) == (kinds, "yes")
    assert sum(shares.values()) == pytest.approx(1, abs=1e-3)
    assert shares["income"] > 5 * shares["children"] and shares["(score)"] == 0


def test_same_result_from_pandas_and_in_any_order(classifier, customers, prospects):
    shuffled = (
        customers.sample(fraction=1, shuffle=True, seed=1).to_pandas().iloc[:, ::-1].astype({"region": "category"})
    )
    model = TableClassifier().fit(shuffled.drop(columns="bought"), shuffled["bought"])
    respelled = prospects.with_columns(pl.col("region").str.to_uppercase() + " ").rename(str.upper)
    assert_allclose(model.predict_proba(respelled.to_pandas()), classifier.predict_proba(prospects), atol=1e-12)
    assert_array_equal(
        pickle.loads(pickle.dumps(classifier)).predict_proba(prospects), classifier.predict_proba(prospects)
    )
    assert_array_equal(classifier.predict_proba(prospects[7:8])[0], classifier.predict_proba(prospects)[7])


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_cross_val_score(customers, convert):
    X, y = convert(customers.drop("bought")), customers["bought"].to_numpy()
    assert cross_val_score(TableClassifier(), X, y, cv=3, scoring="roc_auc").mean() > 0.75


@pytest.mark.parametrize(
    ("scaling", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler), ("robust", RobustScaler)]
)
def test_textbook_options_give_the_textbook_model(customers, prospects, scaling, scaler):
    X, Q = (frame.select("income", "children", "region").to_pandas() for frame in (customers, prospects))
    ours = TableClassifier(5, weights="uniform", smoothing=0, scaling=scaling, learn=False, score_coordinate=False)
    theirs = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["region"]), remainder=scaler()), KNeighborsClassifier()
    )
    assert_allclose(*(model.fit(X, customers["bought"].to_numpy()).predict_proba(Q) for model in (ours, theirs)))


def test_pca_and_no_score(customers, prospects):
    model = TableClassifier(pca=2, score_coordinate=False).fit(customers.drop("bought"), customers["bought"])
    assert model._model.training.coordinates.shape[1] == 2 and model.column_shares_["(score)"] == 0
    assert model.explain(prospects[:1])[0].score == pytest.approx(model.predict_proba(prospects[:1])[0, 1])


def test_blanks_unseen_levels_and_rows_without_a_target(customers, rng, caplog):
    holed = customers.select(
        pl.when(pl.Series(rng.random(600)) > 0.1).then(pl.col(name)).alias(name) for name in customers.columns
    )
    model = TableClassifier().fit(holed.drop("bought").with_columns(same=1), holed["bought"])
    assert model.n_samples_fit_ == holed["bought"].count()
    assert "no target" in caplog.text and "'same' is ignored: it is constant" in caplog.text
    odd = pd.DataFrame(
        {"income": [None, 1e9], "region": ["Mars", None], "children": [None, None], "joined": [None, None]}
    )
    assert_allclose(model.predict_proba(odd).sum(axis=1), 1)
    assert model.out_of_range(odd).tolist() == ["region", "income"]
    assert not holed["bought"].gather(model.kneighbors(odd, 50)[1].ravel()).null_count()


def test_pandas_own_types(rng):
    x = rng.normal(size=200)
    X = pd.DataFrame({"band": pd.cut(x, 4), "month": pd.period_range("2000", periods=200, freq="M")})
    model = TableRegressor().fit(X, x)
    assert model.column_types_ == {"band": "category", "month": "date"} and model.score(X, x) > 0.7


def test_thousands_of_levels(rng):
    effects, shop = rng.normal(size=2000), rng.integers(2000, size=12_000)
    X = pl.DataFrame({"shop": [f"s{number}" for number in shop], "x": rng.random(12_000)})
    y = effects[shop] + rng.normal(size=12_000) / 2
    model = TableRegressor().fit(X[:10_000], y[:10_000])
    assert model.score(X[10_000:], y[10_000:]) > 0.68
    assert model._model.training.coordinates.shape[1] < 25


@pytest.mark.parametrize("classes", [4, 40])
def test_many_classes(classes, rng):
    y = rng.integers(classes, size=2000)
    X = np.column_stack(
        [y % 7 + rng.normal(size=2000) / 8, y // 7 + rng.normal(size=2000) / 8, rng.normal(size=(2000, 6))]
    )
    assert TableClassifier().fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.95


@pytest.fixture(scope="module")
def surface():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (6000, 14))
    y = np.sin(3 * X[:, 0]) * X[:, 1] * 3 + rng.normal(size=6000) * (0.1 + 0.3 * (X[:, 0] > 0))
    return TableRegressor().fit(X[:3000], y[:3000]), X, y


def test_noise_columns_are_removed(surface):
    model, X, y = surface
    assert model.score(X[3000:], y[3000:]) > 0.9
    assert sum(model.column_shares_[f"x{column}"] for column in range(2, 14)) < 0.02


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_promise(surface, coverage):
    model, X, y = surface
    low, high = model.predict_interval(X[3000:], coverage).T
    assert ((low <= y[3000:]) & (y[3000:] <= high)).mean() == pytest.approx(coverage, abs=0.035)
    assert np.median((high - low)[X[3000:, 0] > 0]) > np.median((high - low)[X[3000:, 0] < 0])


def test_a_row_within_every_range_but_far_from_all_rows(rng):
    x = rng.random(500)
    model = TableRegressor(learn=False).fit(pl.DataFrame({"a": x, "b": x + rng.normal(size=500) / 100}), x)
    assert [bool(flag) for flag in model.out_of_range({"a": [0.5, 0.1], "b": [0.5, 0.9]})] == [False, True]


def test_repeated_rows_do_not_mislead_the_choice_of_k(customers):
    tripled = pl.concat([customers] * 3).drop("customer_id")
    assert TableClassifier().fit(tripled.drop("bought"), tripled["bought"]).n_neighbors_ >= 30


def test_learning_from_a_sample_still_keeps_every_row(customers, prospects, monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 300)
    model = TableClassifier().fit(customers.drop("bought"), customers["bought"])
    assert model.n_samples_fit_ == 600
    assert roc_auc_score(customers["bought"], model.predict_proba(customers)[:, 1]) > 0.75


def test_condensing(surface):
    whole, X, y = surface
    model = TableRegressor(max_rows=300).fit(X[:3000], y[:3000])
    assert model.n_samples_fit_ <= 300 and model._model.training.weights.sum() == pytest.approx(3000)
    assert model.condensed_["score"] >= model.condensed_["score_of_random"]
    assert model.score(X[3000:], y[3000:]) > whole.score(X[3000:], y[3000:]) - 0.03
    assert all(y[neighbor["row"] - 1] == neighbor["outcome"] for neighbor in model.explain(X[:1])[0].neighbours)


def test_text(rng):
    filler, y = np.array([f"word{number}" for number in range(300)]), rng.integers(2, size=500)
    texts = [" ".join([*rng.choice(filler, 8), ("refund", "thanks")[label]]) for label in y]
    X = pl.DataFrame(
        {"note": [None if number % 10 == 0 else text for number, text in enumerate(texts)], "x": rng.random(500)}
    )
    model, written = TableClassifier().fit(X[:400], y[:400]), X[400:]["note"].is_not_null().to_numpy()
    assert model.column_types_["note"] == "text"
    assert_array_equal(model.predict(X[400:])[written], y[400:][written])
    explanation = model.explain({"note": ["a REFUND now please"], "x": [0.5]})[0]
    assert explanation.columns[0]["neighbours"].startswith("refund")
    assert "refund" in explanation.neighbours[0]["values"]["note"]


@pytest.mark.parametrize("rows", [2, 5, 13, 30])
def test_tiny_tables(customers, rows):
    X, y = customers[:rows].drop("bought"), np.arange(rows) % 2
    assert_allclose(TableClassifier().fit(X, y).predict_proba(customers).sum(axis=1), 1)
    assert np.isfinite(TableRegressor().fit(X, y).predict(customers)).all()


@pytest.mark.parametrize("regression", [False, True])
def test_explanations_add_up(classifier, customers, prospects, regression):
    model = TableRegressor().fit(customers.drop("income"), customers["income"]) if regression else classifier
    queries = prospects.with_columns(bought=pl.lit("no"))[:20]
    scores = model.predict(queries) if regression else model.predict_proba(queries)[:, 1]
    for explanation, score in zip(model.explain(queries), scores, strict=True):
        assert explanation.score == score
        from_votes = sum(neighbor["contribution"] for neighbor in explanation.neighbours)
        assert explanation.smoothing + from_votes == pytest.approx(score, rel=1e-12)
        nearest = explanation.neighbours[0]
        assert customers["customer_id"][nearest["row"] - 1] == nearest["id"] and nearest["id"] in str(explanation)


def test_boosted_trees_against_a_plain_walk(rng):
    trees = BoostedTrees(
        rng.integers(5, size=(7, 3)), rng.integers(128, size=(7, 3), dtype="u1"), rng.random((7, 2, 8), dtype="f4")
    )
    bins, scores = rng.integers(128, size=(5, 3000), dtype="u1"), np.zeros((2, 3000), "f4")
    trees.add_to(scores, bins)
    leaves = np.einsum("tlr,l->tr", bins[trees.features] > trees.thresholds[..., None], [4, 2, 1])
    assert_allclose(scores, sum(values[:, leaf] for values, leaf in zip(trees.leaves, leaves, strict=True)), rtol=1e-6)
