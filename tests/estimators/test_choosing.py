import numpy as np
import pytest
import sklearn
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, make_scorer, matthews_corrcoef
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut

import nearkin
from nearkin.voting.rule import WEIGHTINGS
from nearkin.voting.scorers import BY_NAME

GRID = {"n_neighbors": [9, 1, 4], "weights": ["uniform", "distance"]}


@pytest.fixture
def data(rng):
    X = rng.normal(size=(150, 3))
    return X, X[:, 0] + rng.normal(size=150)


def assert_same_search(ours, theirs):
    assert set(ours.cv_results_) == set(theirs.cv_results_)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in ours.cv_results_:
        if key.endswith("test_score") and not key.startswith("rank"):
            assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-12)
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize("scoring", [*BY_NAME, "average_precision", "f1_macro", make_scorer(matthews_corrcoef)])
def test_scores_are_those_of_grid_search(scoring, data):
    X, y = data
    name = "KNeighborsRegressor" if BY_NAME.get(scoring, [""])[0] == "numbers" else "KNeighborsClassifier"
    y = y if name.endswith("Regressor") else (y > 0).astype(int)
    ours = getattr(nearkin, name + "CV")(**GRID, cv=3, scoring=scoring).fit(X, y)
    theirs = GridSearchCV(getattr(sklearn.neighbors, name)(), GRID, cv=3, scoring=scoring).fit(X, y)
    assert_same_search(ours, theirs)
    assert_allclose(ours.score(X, y), theirs.score(X, y))


@pytest.mark.skipif(sklearn.__version__.startswith("1.6."), reason="its GridSearchCV does not weight the scores")
@pytest.mark.parametrize("ties", ["share", "first"])
def test_all_k_at_once_equals_one_at_a_time_on_ties(ties, rng):
    X, y, weights = rng.integers(4, size=(400, 3)), rng.normal(size=400), rng.integers(4, size=400)
    grid = {"n_neighbors": [1, 2, 7, 30], "weights": [*WEIGHTINGS, lambda d: 1 / (1 + d)]}
    options = {"cv": GroupKFold(3), "scoring": "neg_mean_squared_error"}
    fit = {"sample_weight": weights, "groups": np.arange(400) % 20}
    theirs = GridSearchCV(nearkin.KNeighborsRegressor(ties=ties), grid, **options).fit(X, y, **fit)
    assert_same_search(nearkin.KNeighborsRegressorCV(**grid, **options, ties=ties).fit(X, y, **fit), theirs)


def test_leave_one_out(data):
    X, y = data[0][:40], data[1][:40] > 0
    theirs = GridSearchCV(sklearn.neighbors.KNeighborsClassifier(), GRID, cv=LeaveOneOut()).fit(X, y)
    assert_same_search(nearkin.KNeighborsClassifierCV(**GRID, cv=LeaveOneOut()).fit(X, y), theirs)
    pooled = nearkin.KNeighborsClassifierCV(**GRID, cv="loo", scoring="f1").fit(X, y)
    assert_allclose(pooled.best_score_, f1_score(y, pooled.predict(None)))


def test_two_classes_default_to_odd_k(data):
    ks = nearkin.KNeighborsClassifierCV(weights="uniform").fit(data[0], data[1] > 0).cv_results_["param_n_neighbors"]
    assert_array_equal(ks, range(1, 50, 2))
