"""The table models as scikit-learn estimators: its checks, arrays, seeds, many classes and many columns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin
from nearkin import TableClassifier, TableRegressor
from nearkin.tabular.sample import Fold
from nearkin.tabular.score_model import additive

X = np.random.default_rng(0).normal(size=(80, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


DIFFERENCES = {
    "check_sample_weight_equivalence_on_dense_data": "k counts rows, and only the weights' ratios matter",
    "check_sample_weight_equivalence_on_sparse_data": "scikit-learn 1.6.0 runs it though the tags refuse sparse input",
}


@parametrize_with_checks([TableClassifier(), TableRegressor()], expected_failed_checks=lambda _: DIFFERENCES)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "fitted_on", [X, FRAME, pd.DataFrame(X), X.tolist()], ids=["array", "frame", "numbered", "list"]
)
def test_columns_without_names_are_matched_by_position(fitted_on):
    model = TableRegressor().fit(fitted_on, X[:, 1])
    assert_array_equal(model.predict(X), model.predict(fitted_on))
    for other_width in np.column_stack([np.arange(80), X]), X[:, :2]:
        with pytest.raises(ValueError, match="expecting 3 features"):
            model.predict(other_width)


def test_a_frame_after_an_array():
    model = TableRegressor().fit(X, X[:, 1])
    assert_array_equal(model.predict(FRAME), model.predict(X))
    assert_array_equal(model.predict(pd.DataFrame(X)[[2, 0, 1]]), model.predict(X))
    assert_array_equal(model.predict({"x2": X[:, 2], "x1": X[:, 1], "x0": X[:, 0]}), model.predict(X))


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0), np.int64(3)])
def test_any_random_state(seed):
    assert TableRegressor(random_state=seed).fit(X, X[:, 1]).score(X, X[:, 1]) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        TableClassifier(5, weights="uniform", smoothing=1, learn=False, score_coordinate=False),
        nearkin.KNeighborsClassifier(),
        nearkin.RadiusNeighborsClassifier(0.002, outlier_label=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_predict_never_holds_a_value_for_each_row_and_class(model, rng):
    rows, queries = rng.random((6000, 1)), rng.random((40_000, 1))
    model.fit(rows, (rows[:, 0] * 3000).astype(int)).predict(queries[:2000])
    tracemalloc.start()
    labels = model.predict(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.median(np.abs(labels - queries[:, 0] * 3000)) < 6
    assert peak < 40_000 * 3000 * 8 / 4


@pytest.mark.parametrize(("n_rows", "n_outcomes"), [(200, 1), (900, 3)])
def test_the_additive_model_for_wide_tables_matches_the_exact_one(n_rows, n_outcomes, rng, monkeypatch):
    bins = rng.integers(1, 100, size=(520, n_rows), dtype=np.uint8)
    responses = bins[:n_outcomes] / 20 + rng.normal(size=(n_outcomes, n_rows))
    folds = [Fold(np.flatnonzero(np.arange(n_rows) % 4 != fold), np.arange(fold, n_rows, 4)) for fold in range(4)]
    problem = bins, [True] * 520, responses, 0.5 + rng.random(n_rows), folds
    _, quick = additive.fit_additive(*problem)
    monkeypatch.setattr(additive, "_ridge_paths_in_subspaces", additive._ridge_paths)
    assert_allclose(quick, additive.fit_additive(*problem)[1], atol=1e-3)


def test_names_in_another_case_are_still_names():
    model = TableRegressor().fit(X, X[:, 0])
    assert_array_equal(model.predict({"X2": X[:, 2], "X1": X[:, 1], "X0": X[:, 0]}), model.predict(X))


def test_numbered_columns_keep_their_names():
    model = TableRegressor(types={"1": "category"}).fit(pd.DataFrame(X.round()), X[:, 0])
    assert model.column_types_ == {"0": "number", "1": "category", "2": "number"}
