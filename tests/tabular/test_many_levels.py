"""A category with dozens of levels, whose encoding has seen the outcomes, does not pass chance off as skill."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from nearkin import TableClassifier, TableUplift


def shoppers(rng, n_rows, store_effects):
    orders, stores = rng.poisson(3, n_rows), rng.integers(len(store_effects), size=n_rows)
    bought = rng.random(n_rows) < expit(0.45 * orders - 3.5 + store_effects[stores])
    return pl.DataFrame(
        {"orders": orders, "age": rng.integers(18, 85, n_rows), "store": [f"S{s}" for s in stores]}
    ), bought


@pytest.mark.parametrize("n_stores", [20, 50, 100])
def test_stores_that_differ_only_by_chance_have_no_importance(n_stores, rng):
    model = TableClassifier().fit(*shoppers(rng, 3000, np.zeros(n_stores)))
    assert model.column_importances_.get("store", 0) < 0.05


@pytest.mark.parametrize("spread", [0, 0.8])
def test_the_held_out_score_is_near_that_on_new_rows(spread, rng):
    effects = spread * rng.normal(size=50)
    model = TableClassifier().fit(*shoppers(rng, 4000, effects))
    table, bought = shoppers(rng, 10_000, effects)
    on_new_rows = roc_auc_score(bought, model.predict_proba(table)[:, 1])
    assert model._model.validation.scores[-1] == pytest.approx(on_new_rows, abs=0.04)
    assert (model.column_importances_.get("store", 0) > 0.2) == (spread > 0)


@pytest.mark.parametrize("n_stores", [20, 50])
def test_a_coin_flip_looks_randomised(n_stores, rng, caplog):
    table, bought = shoppers(rng, 4000, np.zeros(n_stores))
    with caplog.at_level("INFO", "nearkin"):
        TableUplift().fit(table, bought, rng.random(4000) < 0.5)
        assert "randomised" not in caplog.text
        TableUplift().fit(table, bought, rng.random(4000) < np.where(table["age"] < 40, 0.7, 0.4))
        assert "randomised" in caplog.text
