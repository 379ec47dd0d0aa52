"""Sample weights that are not counts, metadata routing, and groups in the classes that choose k."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import accuracy_score, make_scorer, pairwise_distances, roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict, cross_val_score

import nearkin
from nearkin import KNeighborsClassifier, KNeighborsClassifierCV, KNeighborsRegressor, KNeighborsRegressorCV

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = (X[:, 0] + RNG.normal(size=300) > 0).astype(int)
UNEVEN = RNG.random(300) * (RNG.random(300) < 0.8)


@pytest.mark.parametrize("weight", [0.01, 1 / 300, 1e-200])
def test_equal_light_weights_change_nothing(weight):
    weighted = KNeighborsRegressor().fit(X, Y, np.full(300, weight))
    assert_allclose(weighted.predict(X + 0.1), KNeighborsRegressor().fit(X, Y).predict(X + 0.1), atol=1e-12)


def test_shares_are_scaled_to_a_mean_of_one_over_the_rows_that_have_any():
    expected = KNeighborsClassifier().fit(X, Y, UNEVEN / UNEVEN[UNEVEN > 0].mean()).predict_proba(X)
    assert_allclose(KNeighborsClassifier().fit(X, Y, UNEVEN / UNEVEN.sum()).predict_proba(X), expected, atol=1e-12)


def test_counts_still_mean_copies_even_where_most_are_zero():
    counts = RNG.poisson(0.4, 300)
    copied = KNeighborsRegressor().fit(X.repeat(counts, axis=0), Y.repeat(counts))
    assert_allclose(KNeighborsRegressor().fit(X, Y, counts).predict(X), copied.predict(X))


def test_light_weights_in_batches_and_across_saving(tmp_path):
    weights = np.where(np.arange(300) < 100, 0.001, 0.004)
    nearkin.save(KNeighborsRegressor().partial_fit(X[:100], Y[:100], weights[:100]), tmp_path / "model")
    model = nearkin.load(tmp_path / "model").partial_fit(X[100:], Y[100:], weights[100:])
    assert_allclose(model.predict(X), KNeighborsRegressor().fit(X, Y, weights).predict(X), atol=1e-12)


def test_meta_estimators_that_pass_on_shares():
    shares = np.full(300, 1 / 300)
    calibrated = CalibratedClassifierCV(KNeighborsClassifier()).fit(X, Y, sample_weight=shares)
    assert roc_auc_score(Y, calibrated.predict_proba(X)[:, 1]) > 0.8
    assert AdaBoostClassifier(KNeighborsClassifier(), n_estimators=3, random_state=0).fit(X, Y).score(X, Y) > 0.7
    assert_allclose(
        KNeighborsClassifierCV().fit(X, Y, shares).best_score_, KNeighborsClassifierCV().fit(X, Y).best_score_
    )


@pytest.mark.parametrize("name", ["KNeighborsClassifier", "KNeighborsRegressor"])
def test_routed_weights_reach_fit_only_when_asked_for(name):
    def scores(model):
        scorer = make_scorer(sklearn.metrics.mean_squared_error).set_score_request(sample_weight=True)
        return cross_val_score(model, X, Y, scoring=scorer, params={"sample_weight": UNEVEN})

    with sklearn.config_context(enable_metadata_routing=True):
        expected = scores(getattr(sklearn.neighbors, name)())
        assert_allclose(scores(getattr(nearkin, name)()), expected)
        assert not np.allclose(scores(getattr(nearkin, name)().set_fit_request(sample_weight=True)), expected)


def repeated_customers(noise):
    groups = RNG.integers(90, size=400)
    return (
        RNG.integers(4, size=(90, 3))[groups] + noise * RNG.normal(size=(400, 3)),
        RNG.integers(2, size=90)[groups],
        groups,
    )


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("ties", ["share", "first"])
def test_leave_one_out_leaves_each_group_out_whole(noise, ties):
    rows, y, groups = repeated_customers(noise)
    tuned = KNeighborsClassifierCV([1, 4, 30], weights=["uniform", "gaussian"], cv="loo", ties=ties)
    results = tuned.fit(rows, y, groups=[f"c{group}" for group in groups]).cv_results_
    for setting, score in zip(results["params"], results["mean_test_score"], strict=True):
        model = KNeighborsClassifier(ties=ties, **setting)
        slow = cross_val_predict(model, rows, y, groups=groups, cv=LeaveOneGroupOut())
        assert score == pytest.approx(accuracy_score(y, slow))


def test_groups_with_a_precomputed_matrix_and_weights():
    rows, y, groups = repeated_customers(0.01)
    weights, options = 1 + RNG.integers(3, size=400), {"n_neighbors": [2, 9], "cv": LeaveOneOut()}
    direct = KNeighborsRegressorCV(**options).fit(rows, y, weights, groups)
    given = KNeighborsRegressorCV(**options, metric="precomputed").fit(pairwise_distances(rows), y, weights, groups)
    assert_allclose(given.cv_results_["mean_test_score"], direct.cv_results_["mean_test_score"], atol=1e-6)
    assert direct.best_score_ < 0.2


@pytest.mark.parametrize("cv", [None, 3, "loo"])
@pytest.mark.parametrize("kind", [KNeighborsClassifierCV, KNeighborsRegressorCV])
def test_coin_flips_for_each_customer_cannot_be_learned(kind, cv):
    groups = np.arange(600) % 200
    rows, y = RNG.normal(size=(200, 4))[groups] + RNG.normal(0, 0.01, (600, 4)), RNG.integers(2, size=200)[groups]
    assert kind(cv=cv).fit(rows, y).best_score_ > 0.8
    assert kind(cv=cv).fit(rows, y, groups=groups).best_score_ < (0.68 if kind is KNeighborsClassifierCV else 0.15)
