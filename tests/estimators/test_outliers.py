import naive
import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import LocalOutlierFactor
from nearkin.estimators import local_density
from nearkin.runtime.errors import InputError
from nearkin.search.planner import force_engine


@pytest.mark.parametrize("levels", [3, 8, 10**6])  # identical rows, tied ones, and neither
@pytest.mark.parametrize("k", [1, 20])
def test_factors_are_those_of_the_slow_reference_in_any_order(levels, k, rng):
    X, Q = rng.integers(levels, size=(300, 3)), rng.integers(levels + 2, size=(30, 3))
    table = naive.distances(X, X)
    for order in np.arange(300), rng.permutation(300):
        model = LocalOutlierFactor(k, novelty=True).fit(X[order])
        assert_allclose(-model.negative_outlier_factor_, naive.outlier_factors(table, k)[order], rtol=1e-12)
        assert_allclose(-model.score_samples(Q), naive.outlier_factors(table, k, naive.distances(Q, X)), rtol=1e-12)
    assert_array_equal([model.score_samples(query[None])[0] for query in Q], model.score_samples(Q))


@pytest.mark.parametrize("contamination", [0.1, 0.2, 0.3, 0.4, 0.5])
def test_rows_that_lie_alike_get_the_same_label_in_any_order(contamination, rng):
    X = rng.permutation(np.indices((9, 9)).reshape(2, -1).T)
    labels = np.empty((9, 9))
    labels[tuple(X.T)] = LocalOutlierFactor(7, contamination=contamination).fit_predict(X)
    for mirrored in labels.T, labels[::-1], labels[:, ::-1]:
        assert_array_equal(mirrored, labels)


@pytest.mark.parametrize("contamination", ["auto", 0.1])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_results_without_ties_are_scikit_learns(contamination, form, rng):
    X, Q = form(rng.standard_t(3, size=(200, 4))), form(rng.standard_t(3, size=(50, 4)))
    ours, theirs = (
        kind(contamination=contamination) for kind in (LocalOutlierFactor, sklearn.neighbors.LocalOutlierFactor)
    )
    assert isinstance(ours, type(theirs))
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))
    assert not hasattr(ours, "score_samples")
    ours.novelty = theirs.novelty = True
    assert_allclose(ours.decision_function(Q), theirs.decision_function(Q))
    assert_array_equal(ours.predict(Q), theirs.predict(Q))


def test_fit_can_score_each_pair_once(rng):
    X = rng.normal(size=(1500, 20))
    with force_engine("brute"):
        expected = LocalOutlierFactor().fit(X).negative_outlier_factor_
    with force_engine("symmetric"):
        model = LocalOutlierFactor().fit(X)
    assert_array_equal(model.negative_outlier_factor_, expected)
    assert min(model._index.planner._shares_handed_back.values()) < 0.5


def test_a_graph_too_large_to_keep_is_searched_again(rng, monkeypatch):
    X = rng.integers(5, size=(300, 4))
    expected = LocalOutlierFactor().fit(X).negative_outlier_factor_
    monkeypatch.setattr(local_density, "KEPT_AT_LEAST", 0)
    monkeypatch.setattr(local_density, "KEPT_PER_PLACE", 0)
    assert_array_equal(LocalOutlierFactor().fit(X).negative_outlier_factor_, expected)


def test_a_row_that_cannot_be_compared_is_refused():
    with pytest.raises(InputError, match="share no known column"):
        LocalOutlierFactor(1, metric="nan_euclidean").fit([[0], [1], [np.nan]])


@pytest.mark.parametrize("options", [{"contamination": 0.6}, {"contamination": "some"}, {"novelty": "no"}], ids=str)
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LocalOutlierFactor(1, **options).fit([[0], [1]])
