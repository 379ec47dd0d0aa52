"""Neither a customer's size nor a word in the key's name switches grouping off."""

import numpy as np
import pytest

import nearkin


def tuned_score(table, name):
    results = nearkin.evaluate(table, "y", cv="kfold", folds=5).to_dict()["results"]
    return next(result for result in results if result["model"] == "tuned")["scores"][name]["mean"]


def test_large_accounts_are_no_placeholders(rng):
    customer = np.r_[np.arange(600), np.repeat(np.arange(600, 605), 60)]
    X = rng.normal(size=(605, 4))[customer] + rng.normal(size=(900, 4)) / 50
    amounts = np.r_[rng.normal(size=600), 3, -3, 2.5, -2.5, 2][customer] + rng.normal(size=900) / 10
    assert tuned_score({"customer_id": customer, **dict(zip("abcd", X.T, strict=True)), "y": amounts}, "r2") < 0.2


@pytest.mark.parametrize("name", ["branch_account_id", "storeVisitorID"])
def test_an_id_is_of_the_last_thing_that_it_names(name, rng):
    customer = np.repeat(np.arange(150), 4)
    X = rng.normal(size=(150, 6))[customer] + rng.normal(size=(600, 6)) * 0.35
    table = {name: customer, **dict(zip("abcdef", X.T, strict=True)), "y": rng.integers(2, size=150)[customer]}
    assert tuned_score(table, "roc_auc") < 0.65
