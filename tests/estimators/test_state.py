"""A failed call leaves an estimator as it was, and parameters mean the same before and after saving."""

import datetime
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin.estimators import unchanged
from nearkin.names import NameClassifier
from nearkin.search.index import Index
from nearkin.search.queries import k_nearest

X = np.random.default_rng(0).normal(size=(60, 3))
Y = (X[:, 0] > 0).astype(int)
ESTIMATORS = [
    name for name in nearkin.__all__ if hasattr(getattr(nearkin, name), "fit") and name not in unchanged.__all__
]


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("fault", ["infinity", "target", "parameter"])
def test_a_refused_refit_keeps_the_old_fit(name, fault):
    more = [np.arange(60) % 2] if "Uplift" in name else []
    model = getattr(nearkin, name)().fit(X, Y, *more)
    if fault == "target" and not hasattr(model, "predict"):
        pytest.skip("it has no target")
    wider = pd.DataFrame(np.full((60, 9), np.inf if fault == "infinity" else 1.0) + np.arange(60)[:, None]).add_prefix(
        "c"
    )
    if fault == "parameter":
        model.set_params(**{"max_rows": 1} if "Table" in name else {"metric": "haversin"})
    before = vars(model).copy()
    with pytest.raises(ValueError):
        model.fit(wider, Y[: 7 if fault == "target" else None], *more)
    assert vars(model).keys() == before.keys() and all(vars(model)[name] is before[name] for name in before)


def test_a_scorer_gets_a_real_estimator_that_it_may_change():
    def at_k_9(estimator, queries, truth):
        assert isinstance(estimator, nearkin.KNeighborsClassifier)
        return estimator.set_params(n_neighbors=9).score(queries, truth)

    scores = nearkin.KNeighborsClassifierCV([1, 3], weights="uniform", scoring=at_k_9).fit(X, Y).cv_results_
    expected = nearkin.KNeighborsClassifierCV([9], weights="uniform").fit(X, Y).best_score_
    assert scores["mean_test_score"].tolist() == pytest.approx([expected] * 2)


def test_radius_options_in_unusual_forms():
    model = nearkin.RadiusNeighborsClassifier(
        outlier_label=np.array([255], np.uint8), weights=lambda distances: (1 / (each + 1) for each in distances)
    )
    with pytest.warns(UserWarning, match="Outlier label"):
        assert model.fit(X, Y.astype(np.uint8)).predict([X[0], X[0] + 99])[1] == 255


def test_a_refused_first_fit_leaves_it_unfitted():
    model = nearkin.KNeighborsClassifier(class_weight="unbalanced")
    with pytest.raises(ValueError, match="class_weight"):
        model.fit(X, Y)
    assert vars(model) == vars(nearkin.KNeighborsClassifier(class_weight="unbalanced"))


def test_a_refused_refit_of_names_keeps_the_old_fit():
    model = NameClassifier().fit(["Anna", "Tom"], ["f", "m"])
    with pytest.raises(ValueError):
        model.fit(["Eva", "Ian"], ["x", "y"], counts=[1, -1])
    assert model.predict(["Anna"]).tolist() == ["f"]


def test_a_batch_that_could_not_be_indexed_is_refused_at_once():
    model = nearkin.KNeighborsClassifier().fit(sparse.csr_array(X), Y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="overflow"):
        model.partial_fit(sparse.csr_array(X[:1] * 1e200), [7])
    assert model.classes_.tolist() == [0, 1] and model.n_samples_fit_ == 60
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("rows", [X, sparse.csr_array(X)])
@pytest.mark.parametrize("width", [2, 50])
def test_the_index_checks_the_width_itself(rows, width):
    queries = np.ones((4, width)) if isinstance(rows, np.ndarray) else sparse.csr_array(np.ones((4, width)))
    index = Index(rows)
    for call in index.check_queries, index.distances, lambda queries, n_jobs: k_nearest(index, queries, 1, n_jobs):
        with pytest.raises(ValueError, match=f"have {width} columns"):
            call(queries, None)


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model, **options):
        nearkin.save(model, tmp_path / "model")
        return nearkin.load(tmp_path / "model", **options)

    return save_and_load


@pytest.mark.parametrize(("before", "after"), [(None, {1: 9}), ("balanced", None)])
def test_class_weight_set_after_fit(before, after, reloaded):
    model = nearkin.KNeighborsClassifier(9, class_weight=before).fit(X[:45], Y[:45]).set_params(class_weight=after)
    expected = nearkin.KNeighborsClassifier(9, class_weight=after).fit(X[:45], Y[:45]).predict_proba(X)
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(reloaded(model).predict_proba(X), expected)


def test_other_parameters_set_after_fit(reloaded):
    radius = nearkin.RadiusNeighborsClassifier(0.01, outlier_label=0).fit(X, Y).set_params(outlier_label=1, p=1)
    assert_array_equal(reloaded(radius).predict(X + 1), radius.predict(X + 1))
    tuned = nearkin.KNeighborsClassifierCV([9], cv=2).fit(X, Y).set_params(scoring="neg_log_loss")
    assert reloaded(tuned).score(X, Y) == tuned.score(X, Y) < 0


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["2024-01-31T12:00", "1999-12-31"], "datetime64[ns]"),
        np.array(["2024-01-31", "1500-12-31"], "datetime64[D]"),
        np.array([3, 90], "timedelta64[m]"),
        np.array([datetime.date(2024, 1, 31), datetime.date(1999, 1, 1)]),
    ],
)
def test_dates_as_labels_load_as_they_were(labels, reloaded):
    for model in nearkin.KNeighborsClassifier(), nearkin.RadiusNeighborsClassifier(outlier_label="most_frequent"):
        model.fit(X, labels[Y])
        assert_array_equal(reloaded(model).predict(X * 3), model.predict(X * 3), strict=True)


@pytest.mark.parametrize("kind", [nearkin.KNeighborsRegressor, nearkin.TableRegressor])
@pytest.mark.parametrize("n_rows", [60, 20])
def test_a_loaded_model_does_not_depend_on_its_file(kind, n_rows, reloaded, tmp_path):
    model = reloaded(kind(3).fit(X, X[:, 0]))
    expected = model.predict(X)
    nearkin.save(kind(3).fit(-X[:n_rows], X[:n_rows, 1]), tmp_path / "other")
    shutil.copyfile(tmp_path / "other", tmp_path / "model")
    assert_array_equal(model.predict(X), expected)


def test_a_mapped_model_outlives_saving_over_its_file(reloaded, tmp_path):
    model = reloaded(nearkin.KNeighborsRegressor().fit(X, X[:, 0]), mmap=True)
    expected, base = model.predict(X), model._index.rows
    while not isinstance(base, np.memmap):
        base = base.obj if isinstance(base, memoryview) else base.base
    nearkin.save(nearkin.KNeighborsRegressor().fit(X[:9], X[:9, 1]), tmp_path / "model")
    assert_array_equal(model.predict(X), expected)


def test_a_dense_model_takes_a_sparse_batch_under_any_distance():
    model = nearkin.KNeighborsRegressor(1, metric="chebyshev").fit([[0, 0]], [1])
    assert model.partial_fit(sparse.csr_array([[0, 5]]), [2]).predict([[0, 4]]).tolist() == [2]
