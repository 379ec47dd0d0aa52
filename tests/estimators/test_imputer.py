import naive
import numpy as np
import pandas as pd
import pytest
import sklearn.impute
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNNImputer
from nearkin.estimators.donors import Donors
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index


def with_holes(X, share, rng):
    """The first row stays whole, so that no column is empty."""
    return np.where((rng.random(X.shape) < share) & (np.arange(len(X)) > 0)[:, None], np.nan, X)


@pytest.fixture
def searched(monkeypatch):
    """The number of rows in each index that is searched."""
    sizes, search = [], Index.search
    monkeypatch.setattr(Index, "search", lambda index, *rest: (sizes.append(index.n_rows), search(index, *rest)))
    return sizes


@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 120), st.integers(1, 10)),
    levels=st.sampled_from([2, 5, 10**6]),
    share=st.sampled_from([0.1, 0.5, 0.9]),
    k=st.sampled_from([1, 3, 60]),
    weights=st.sampled_from(["uniform", "distance", "triangular"]),
)
def test_values_are_those_of_the_slow_reference(seed, shape, levels, share, k, weights):
    rng = np.random.default_rng(seed)
    X, Q = (with_holes(rng.integers(levels, size=(n, shape[1])), share, rng) for n in (shape[0], 8))
    found = KNNImputer(n_neighbors=k, weights=weights).fit(X).transform(Q)
    assert_allclose(found, naive.imputed(Q, X, k, weights), rtol=1e-10)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: 1 / (1 + distances)])
def test_neither_row_order_nor_batch_nor_plan_changes_a_bit(weights, rng, monkeypatch):
    X = with_holes(rng.integers(4, size=(1200, 6)) / 7, [0.1, 0.2, 0.3, 0.3, 0.6, 0.98], rng)
    imputer = KNNImputer(weights=weights).fit(X)
    expected = imputer.transform(X)
    assert_array_equal(KNNImputer(weights=weights).fit(rng.permutation(X)).transform(X), expected)
    assert_array_equal(np.vstack([imputer.transform(row[None]) for row in X[:30]]), expected[:30])
    assert_allclose(KNNImputer(weights=weights).fit_transform(X[:, ::-1])[:, ::-1], expected, rtol=1e-12)
    for shared in np.arange(0), np.arange(6):
        monkeypatch.setattr(Donors, "_plan_shared_search", lambda *_, shared=shared: (shared, 6))
        assert_array_equal(imputer.transform(X), expected)


def test_one_search_serves_all_columns_but_a_nearly_empty_one(rng, searched):
    X = with_holes(rng.normal(size=(1500, 12)), 0.1, rng)
    KNNImputer().fit_transform(X)
    assert searched == [1500]
    X[8:, 3] = np.nan
    KNNImputer().fit_transform(X)
    assert searched[1:] == [1500, np.isfinite(X[:, 3]).sum()]


def test_a_cluster_that_lacks_some_columns_turns_to_their_donors(rng, searched, monkeypatch):
    monkeypatch.setattr(costs, "IMPUTE_COPY_VALUE", 1.0)  # so the shared search is tried first
    X = rng.normal(size=(400, 5))
    X[:100] += 50
    X[:100, :2] = np.nan
    assert_allclose(KNNImputer().fit(X).transform(X[:10]), naive.imputed(X[:10], X, 5))
    assert searched == [400, 300]


def test_columns_with_much_the_same_donors_share_a_search_among_them(rng, searched):
    X = with_holes(rng.normal(size=(600, 30)), 0.05, rng)
    X[300:, :10] += 50
    X[300:, 10:] = np.nan
    assert_allclose(KNNImputer().fit(X).transform(X[300:])[:5], naive.imputed(X[300:305], X, 5))
    assert searched[:2] == [600, 300]
    assert len(searched) < 5


def test_a_first_call_with_nothing_to_fill_readies_the_search(searched):
    imputer = KNNImputer().fit([[1, 10], [3, 20]])
    for _ in range(2):
        assert imputer.transform([[2, 5]]).tolist() == [[2, 5]]
    assert len(searched) == 1


def test_large_offsets_do_not_cancel():
    X = [[1.7e9, 10], [1.7e9 + 3, 20]]
    assert KNNImputer(n_neighbors=1).fit(X).transform([[1.7e9 + 2, np.nan]])[0, 1] == 20


@pytest.mark.parametrize("marker", [np.nan, 0, -1])
def test_frames_names_and_indicators_are_scikit_learns(marker, rng):
    X = with_holes(rng.normal(size=(60, 5)), [0, 0, 0.2, 0.2, 0], rng)
    X[:, 1] = np.nan
    frame = pd.DataFrame(X, columns=list("abcde"), index=range(100, 160)).fillna(marker)
    options = {"missing_values": marker, "add_indicator": True}
    ours, theirs = (kind(**options).set_output(transform="pandas") for kind in (KNNImputer, sklearn.impute.KNNImputer))
    pd.testing.assert_frame_equal(ours.fit_transform(frame), theirs.fit_transform(frame))
    assert_array_equal(
        ours.indicator_.transform(frame.to_numpy()),
        frame[list("bcd")].ne(pd.DataFrame(X[:, 1:4], frame.index, list("bcd"))),
    )
    assert isinstance(ours, sklearn.impute.KNNImputer)
    with_empty = ours.set_params(keep_empty_features=True).fit_transform(frame)  # where scikit-learn's fails
    assert list(with_empty)[:5] == list("abcde")
    assert not with_empty["b"].any()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("marker", [np.nan, -0.1])
def test_types_and_copies(dtype, marker):
    X = np.asfortranarray([[1, 10], [3, 20], [2, marker]], dtype)
    imputer = KNNImputer(missing_values=marker, copy=False).fit(X)
    assert imputer.transform(X) is X
    assert X[2, 1] == 15
    X[:] = 0
    assert imputer.transform([[2, marker]])[0, 1] == 15


def test_a_metric_function_gets_the_marker_and_each_pair_once():
    calls = []

    def first_column(a, b, missing_values):
        calls.append((*a, *b, missing_values))
        return np.nan if b[0] == 9 else abs(a[0] - b[0])

    imputer = KNNImputer(metric=first_column, missing_values=-1, n_neighbors=3).fit([[1, 10], [3, 20], [9, 90]])
    assert imputer.transform([[8, -1]]).tolist() == [[8, 15]]
    assert sorted(calls) == [(8, -1, 1, 10, -1), (8, -1, 3, 20, -1), (8, -1, 9, 90, -1)]


@pytest.mark.parametrize(
    "options",
    [{"n_neighbors": 0}, {"weights": "far"}, {"metric": "euclidean"}, {"missing_values": "?"}, {"add_indicator": "no"}],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        KNNImputer(**options).fit([[1.0]])
