import pickle
import threading

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin

TWINS = [
    name
    for name in nearkin.__all__
    if hasattr(theirs := getattr(sklearn.neighbors, name, None), "fit") and getattr(nearkin, name) is not theirs
]


@parametrize_with_checks(
    [getattr(nearkin, name)() for name in TWINS]
    + [nearkin.KNeighborsClassifierCV(cv=2), nearkin.KNeighborsRegressorCV(cv=2)]
    + [nearkin.KNNImputer()]
)
def test_scikit_learn_checks(estimator, check):
    if check.func.__name__ == "check_class_weight_classifiers" and hasattr(estimator, "cv"):
        estimator = type(estimator)()  # the default folds: half of its 50 rows are too few to choose k from
    check(estimator)


@pytest.fixture
def data(rng):
    X = rng.normal(size=(300, 4))
    return X, np.where(X[:, 0] + rng.normal(size=300) > 0, "yes", "no")


@pytest.mark.parametrize("name", TWINS)
def test_defaults_and_attributes_match(name, data):
    ours, theirs = (getattr(home, name)().fit(data[0], data[1] == "yes") for home in (nearkin, sklearn.neighbors))
    assert theirs.get_params().items() <= ours.get_params().items()
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_") and not attribute.startswith("_"):
            same = np.allclose if attribute == "negative_outlier_factor_" else np.array_equal
            assert same(getattr(ours, attribute), value), attribute


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {"n_neighbors": [1, 9]}, n_jobs=-1),
        lambda model: CalibratedClassifierCV(model),
    ],
)
def test_meta_estimators_give_scikit_learns_results(wrap, data):
    ours, theirs = (wrap(home.KNeighborsClassifier()).fit(*data) for home in (nearkin, sklearn.neighbors))
    assert_allclose(ours.predict_proba(data[0]), theirs.predict_proba(data[0]))


def test_bagging(data):
    assert BaggingClassifier(nearkin.KNeighborsClassifier(), random_state=0, n_jobs=2).fit(*data).score(*data) > 0.75


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_column_names(frame, data):
    table = frame(dict(zip("abcd", data[0].T, strict=True)))
    model = nearkin.KNeighborsClassifier().fit(table, data[1])
    assert model.feature_names_in_.tolist() == list("abcd")
    assert_array_equal(model.predict(table), nearkin.KNeighborsClassifier().fit(*data).predict(data[0]))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[list("dcba")])


@pytest.mark.parametrize("labels", [["b", "a"], [True, False], [2.0, -1.0], np.array([10**30, 3], dtype=object)])
def test_any_label_type(labels):
    assert nearkin.KNeighborsClassifier(1).fit([[0], [1]], labels).predict([[0], [1]]).tolist() == list(labels)


@pytest.mark.parametrize("kind", [nearkin.KNeighborsClassifier, nearkin.KNeighborsRegressor])
def test_partial_fit_equals_fit(kind, rng):
    X, y, weights = rng.integers(4, size=(600, 3)), np.arange(600) // 200, rng.integers(1, 3, size=600)
    model = kind()
    for part in np.split(np.arange(600), [2, 300, 400]):
        model.partial_fit(X[part], y[part], sample_weight=weights[part])
        with pytest.raises(ValueError, match="NaN"):
            model.partial_fit([[np.nan] * 3], [0])
    model, whole = pickle.loads(pickle.dumps(model)), kind().fit(X, y, weights)
    assert_allclose(model.predict(X), whole.predict(X))
    assert_array_equal(model.kneighbors(X), whole.kneighbors(X))


def test_partial_fit_takes_classes_early():
    model = nearkin.KNeighborsClassifier(1).partial_fit([[0]], ["b"], classes=["a", "b", "c"])
    assert_array_equal(model.predict_proba([[0]]), [[0, 1, 0]])
    assert_array_equal(model.partial_fit([[5]], ["c"]).predict_proba([[4]]), [[0, 0, 1]])


@pytest.mark.parametrize("home", [nearkin, sklearn.neighbors])
@pytest.mark.parametrize("name", ["KDTree", "BallTree"])
def test_trees(home, name, data):
    X = data[0]
    tree, theirs = getattr(home, name)(X, metric="manhattan"), sklearn.neighbors.KDTree(X, metric="manhattan")
    expected = naive.nearest(naive.distances(X, X, "manhattan"), 5)
    assert_allclose(tree.query(X, 5), expected)
    assert_allclose(nearkin.NearestNeighbors().fit(tree).kneighbors(X), expected)
    assert_array_equal(tree.query_radius(X, 2, count_only=True), theirs.query_radius(X, 2, count_only=True))
    for ours, wanted in zip(*(t.query_radius(X, 2, True, sort_results=True) for t in (tree, theirs)), strict=True):
        assert_allclose(np.concatenate(ours), np.concatenate(wanted))


def test_one_model_serves_many_threads(rng):
    X, Q = rng.normal(size=(20_000, 20)), rng.normal(size=(600, 20))
    expected, model, results = nearkin.NearestNeighbors().fit(X).kneighbors(Q), nearkin.NearestNeighbors().fit(X), []
    threads = [threading.Thread(target=lambda: results.append(model.kneighbors(Q))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(results, [expected] * 8)
