"""Cross-validation from one graph gives the scores of a search for each split, and is not used where it could not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from nearkin import KNeighborsClassifierCV, KNeighborsRegressorCV
from nearkin.estimators import cv_graph

FOLDS = KFold(5, shuffle=True, random_state=0)


def used_graph(model, X, y, monkeypatch):
    """Checks the scores either way."""
    expected = model.fit(X, y).cv_results_
    monkeypatch.setattr(cv_graph, "MIN_COLUMNS", 1)
    monkeypatch.setattr(cv_graph, "MIN_ROWS", 1)
    found = model.fit(X, y).cv_results_
    for key in expected:
        if key.startswith("split"):
            assert_allclose(found[key], expected[key], rtol=1e-12)
    return not found["mean_fit_time"].any()


@pytest.mark.parametrize("ties", ["share", "first"])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss", "f1", "r2", "neg_mean_absolute_error"])
def test_the_scores_are_those_of_each_split(scoring, ties, rng, monkeypatch):
    X = rng.integers(4, size=(600, 8))  # with many ties
    amounts = X[:, 0] + rng.normal(size=600)
    is_amount = scoring in ("r2", "neg_mean_absolute_error")
    kind, y = (KNeighborsRegressorCV, amounts) if is_amount else (KNeighborsClassifierCV, 1 * (amounts > 1.5))
    model = kind([1, 4, 30], weights=["uniform", "distance", "gaussian"], cv=FOLDS, scoring=scoring, ties=ties)
    assert used_graph(model, X, y, monkeypatch)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": ShuffleSplit(5, test_size=0.2, random_state=0)},
        {"cv": TimeSeriesSplit(5)},
        {"cv": RepeatedKFold(n_splits=5, n_repeats=2, random_state=0)},
        {"cv": KFold(5)},  # of sorted rows
        {"metric": "seuclidean"},
        {"scoring": "f1_macro"},
    ],
    ids=str,
)
def test_other_splits_distances_and_scorers_get_a_search_each(options, rng, monkeypatch):
    X = rng.normal(size=(400, 3)) + np.arange(400)[:, None] / 20
    model = KNeighborsClassifierCV([1, 5], **{"cv": FOLDS} | options)
    assert not used_graph(model, X, rng.integers(2, size=400), monkeypatch)


def test_class_weights_and_several_scorers(rng, monkeypatch):
    options = {"class_weight": "balanced", "scoring": ["f1", "neg_log_loss"], "refit": "f1", "p": [1, 2]}
    model = KNeighborsClassifierCV([1, 5], cv=FOLDS, **options)
    assert used_graph(model, rng.normal(size=(400, 3)), 1 * (rng.random(400) < 0.2), monkeypatch)


def test_a_class_that_one_split_never_sees(rng, monkeypatch):
    y = np.append(rng.integers(2, size=399), 2)
    assert not used_graph(KNeighborsClassifierCV([1, 5], cv=FOLDS), rng.normal(size=(400, 3)), y, monkeypatch)
