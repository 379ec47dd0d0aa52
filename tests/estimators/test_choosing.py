import numpy as np
import pytest
import sklearn
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, log_loss, make_scorer, matthews_corrcoef
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut, LeaveOneOut

import nearkin
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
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
        if "_test_" in key and not key.startswith("rank"):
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


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["accuracy", "roc_auc", "f1_macro"], "roc_auc"),
        ({"loss": "neg_log_loss", "mcc": make_scorer(matthews_corrcoef)}, "mcc"),
    ],
)
def test_several_distances_and_scorers_are_those_of_grid_search(scoring, refit, data, monkeypatch):
    X, y = data[0], data[1] > 0
    grid, options = (
        GRID | {"metric": ["cosine", "minkowski"], "p": [2, 1]},
        {"cv": 3, "scoring": scoring, "refit": refit},
    )
    searches, search = [], Index.search
    monkeypatch.setattr(
        Index, "search", lambda index, *rest: (searches.append(index.metric_spec), search(index, *rest))
    )
    ours = nearkin.KNeighborsClassifierCV(**grid, **options).fit(X, y)
    assert searches == ["cosine"] * 3 + ["euclidean"] * 3 + ["manhattan"] * 3
    theirs = GridSearchCV(sklearn.neighbors.KNeighborsClassifier(), grid, **options).fit(X, y)
    assert_same_search(ours, theirs)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    assert all(
        ours.cv_results_[f"param_{name}"].tolist() == theirs.cv_results_[f"param_{name}"].tolist() for name in grid
    )
    assert (ours.multimetric_, list(ours.scorer_)) == (True, list(theirs.scorer_))
    assert_allclose((ours.best_score_, ours.score(X + 1, y)), (theirs.best_score_, theirs.score(X + 1, y)))


@pytest.mark.parametrize("scoring", ["r2", ["r2", "explained_variance"]])
@pytest.mark.parametrize("refit", [False, lambda results: 4])
def test_refit_sets_what_grid_search_does(scoring, refit, data):
    ours = nearkin.KNeighborsRegressorCV(**GRID, cv=2).fit(*data).set_params(scoring=scoring, refit=refit).fit(*data)
    theirs = GridSearchCV(sklearn.neighbors.KNeighborsRegressor(), GRID, cv=2, scoring=scoring, refit=refit).fit(*data)
    for name in "best_index_", "best_params_", "best_score_":
        assert getattr(ours, name, None) == pytest.approx(getattr(theirs, name, None))
    if refit:
        assert_allclose(ours.predict(data[0]), theirs.predict(data[0]))
    else:
        with pytest.raises(NotFittedError, match="refit=False"):
            ours.predict(data[0])


def test_every_distance_meets_the_same_shuffled_splits(data):
    model = nearkin.KNeighborsRegressorCV(3, weights="uniform", metric=["l2", "euclidean"], cv=KFold(3, shuffle=True))
    assert model.fit(*data).cv_results_["rank_test_score"].tolist() == [1, 1]


@pytest.mark.parametrize("scoring", [["accuracy", "neg_log_loss"], ["accuracy", "f1", "roc_auc", "average_precision"]])
def test_several_scorers_under_leave_one_out_equal_each_alone(scoring, data):
    X, y = data[0][:40], 1 * (data[1][:40] > 0)
    together = nearkin.KNeighborsClassifierCV(**GRID, cv="loo", scoring=scoring, refit=False).fit(X, y)
    assert together.n_splits_ == (1 if "f1" in scoring else 40)
    for name in scoring:
        alone = nearkin.KNeighborsClassifierCV(**GRID, cv="loo", scoring=name).fit(X, y)
        assert_allclose(together.cv_results_[f"mean_test_{name}"], alone.cv_results_["mean_test_score"])


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 3}])
@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
def test_class_weight_is_worked_out_within_each_training_set(class_weight, scoring, data):
    X, y, groups = data[0][:30], 1 * (data[1][:30] > 0.7), np.arange(30) % 5
    options = {"class_weight": class_weight}
    scorer = make_scorer(log_loss, response_method="predict_proba", greater_is_better=False, labels=[0, 1])
    for ours, theirs, given in (3, 3, None), ("loo", LeaveOneOut(), None), ("loo", LeaveOneGroupOut(), groups):
        found = nearkin.KNeighborsClassifierCV(**GRID, **options, cv=ours, scoring=scoring).fit(X, y, groups=given)
        expected = GridSearchCV(
            nearkin.KNeighborsClassifier(**options), GRID, cv=theirs, scoring=scorer if "loss" in scoring else scoring
        ).fit(X, y, groups=given)
        assert_allclose(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
        assert found.best_estimator_.class_weight == class_weight


def test_the_default_score_counts_rows_by_their_class_weight(data):
    X, y = data[0], np.where(data[1] > 1.2, "yes", "no")
    default, named = (
        nearkin.KNeighborsClassifierCV(**GRID, cv="loo", class_weight="balanced", scoring=scoring).fit(X, y)
        for scoring in (None, "balanced_accuracy")
    )
    assert_same_search(default, named)
    assert_allclose(default.score(X + 0.1, y), named.score(X + 0.1, y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": ["r2", "explained_variance"]}, "refit.*one of"),
        ({"scoring": ["r2"], "refit": "r"}, "refit.*one of"),
        ({"scoring": [make_scorer(f1_score)]}, "dict that names"),
        ({"scoring": {}}, "scoring"),
        ({"scoring": lambda *_: {"a": 1}}, "one number"),
        ({"refit": lambda results: 99}, "position"),
        ({"metric": []}, "metric.*at least one"),
        ({"metric": ["cosine", "precomputed"]}, "alone"),
        ({"p": [1, -1]}, "above 0"),
        ({"p": iter([1, 2])}, "not an iterator"),
    ],
)
def test_bad_searches_are_refused(options, message, data):
    with pytest.raises(InputError, match=message):
        nearkin.KNeighborsRegressorCV([1], cv=2, **options).fit(*data)
