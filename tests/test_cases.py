"""Small inputs that other k-NN tools get wrong, on every engine."""

import itertools
import tracemalloc

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import KNeighborsClassifier, NearestNeighbors, RadiusNeighborsRegressor, pairwise_distances


def column(values, dtype=np.float64):
    return np.array(values, dtype=dtype)[:, None]


def search(X, Q, k, algorithm="auto", **options):
    return NearestNeighbors(n_neighbors=k, algorithm=algorithm, **options).fit(X).kneighbors(Q)


def test_large_offset(algorithm):
    distances, rows = search(1.7e9 + column([0, 3]), [[1.7e9 + 2]], 1, algorithm)
    assert (distances.item(), rows.item()) == (1, 1)


def test_float32_offset_in_a_large_batch(algorithm):
    distances, rows = search(column([20000, 20003], "f4"), column([20002] * 5000, "f4"), 1, algorithm)
    assert (distances == 1).all() and (rows == 1).all()


def test_rows_are_at_zero_from_themselves(algorithm, rng):
    X = rng.normal(100, size=(500, 20))
    distances, rows = search(X, X, 1, algorithm)
    assert not distances.any()
    assert_array_equal(rows[:, 0], np.arange(500))


@pytest.mark.parametrize("y", [[0, 1, 1], [1, 0, 1], [1, 1, 0]])
def test_identical_rows_share_the_place(algorithm, y):
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(column([0, 0, 0]), y)
    assert_allclose(model.predict_proba([[0]]), [[1 / 3, 2 / 3]])


@pytest.fixture
def grid(rng):
    return rng.integers(4, size=(2000, 3)).astype(float), rng.integers(3, size=2000), rng.integers(8, size=(500, 3)) / 2


def test_predictions_ignore_order_and_format(algorithm, grid, rng):
    X, y, Q = grid
    order = rng.permutation(len(X))
    expected = KNeighborsClassifier().fit(X, y).predict(Q)
    for rows, labels, queries in [
        (X[order], y[order], Q),
        (X[:, ::-1], y, Q[:, ::-1]),
        (sparse.csr_array(X), y, sparse.csr_array(Q)),
        (X.astype(int), y, Q),
    ]:
        assert_array_equal(KNeighborsClassifier(algorithm=algorithm).fit(rows, labels).predict(queries), expected)


def test_k_list_starts_the_next(algorithm, grid):
    X, _, Q = grid
    lists = [search(X, Q, k, algorithm)[1] for k in (5, 6, 70)]
    assert_array_equal(lists[0], lists[1][:, :5])
    assert_array_equal(lists[1], lists[2][:, :6])
    assert_array_equal(lists[2], naive.nearest(naive.distances(Q, X), 70)[1])


def test_leave_one_out_equals_refitting(algorithm, grid):
    X, y, _ = grid
    model = KNeighborsClassifier(algorithm=algorithm).fit(X, y)
    labels, shares = model.predict(None), model.predict_proba(None)
    for row in range(0, 2000, 50):
        refit = KNeighborsClassifier().fit(np.delete(X, row, axis=0), np.delete(y, row))
        assert refit.predict(X[[row]]) == labels[row]
        assert_allclose(refit.predict_proba(X[[row]])[0], shares[row], rtol=1e-12)


def test_rounding_does_not_split_a_tie(algorithm):
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(list(itertools.permutations([0.1, 0.6, 0.8])), range(6))
    assert_allclose(model.predict_proba([[0, 0, 0]]), [[1 / 6] * 6])
    assert model.predict([[0, 0, 0]]) == 0


def test_unsorted_sparse_row():
    X = sparse.csr_array(([2.0, 1.0], [1, 0], [0, 2]), shape=(1, 2))
    assert search(X, [[1, 2]], 1, metric="manhattan")[0] == 0
    assert search([[1, 2]], X, 1, metric="manhattan")[0] == 0
    assert (X.indices.tolist(), X.data.tolist()) == ([1, 0], [2, 1])


def test_an_exact_match_affects_only_its_own_query(algorithm):
    model = KNeighborsClassifier(2, weights="distance", algorithm=algorithm).fit(column([0, 10]), [0, 1])
    assert_array_equal(model.predict(column([9, 0])), [1, 0])


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_ends_of_float64(algorithm, unit):
    distances, rows = search(column([3, 1, 2]) * unit, [[0]], 2, algorithm)
    assert_array_equal(rows, [[1, 2]])
    assert_array_equal(distances, [[unit, 2 * unit]])


@pytest.mark.parametrize("unit", [1e200, 1e-200])
@pytest.mark.parametrize("metric", ["sqeuclidean", "nan_euclidean", "sparse"])
def test_ends_of_float64_are_refused_where_they_cannot_be_right(unit, metric):
    X = column([3, 1, 2]) * unit
    with pytest.raises(ValueError, match=r"overflow|underflow"):
        search(sparse.csr_array(X), [[0]], 2) if metric == "sparse" else search(X, [[0]], 2, metric=metric)


def test_large_p(algorithm):
    distances, rows = search(column([3000, 2000]), [[0]], 1, algorithm, p=100)
    assert (distances.item(), rows.item()) == (2000, 1)


def test_radius_includes_a_reported_distance(algorithm, rng):
    model = NearestNeighbors(n_neighbors=1, algorithm=algorithm).fit([[1, 1, 1]])
    Q = np.vstack([np.zeros(3), rng.normal(size=(200, 3))])
    assert all(len(rows) == 1 for rows in model.radius_neighbors(Q, model.kneighbors(Q)[0][:, 0])[1])


def test_radius_regression_with_nobody_in_range(algorithm):
    with pytest.warns(UserWarning, match="no neighbors"):
        assert np.isnan(RadiusNeighborsRegressor(algorithm=algorithm).fit([[0], [1]], [1, 2]).predict([[9]])).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_cosine_keeps_small_angles(algorithm, form):
    distances, rows = search(form(np.array([[1, 3e-9], [1, 1e-9]])), [[1, 0]], 1, algorithm, metric="cosine")
    assert rows == 1
    assert_allclose(distances, 5e-19)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_cosine_of_a_zero_vector(algorithm, form):
    X = form(np.array([[0.0, 0.0], [1, 2], [-3, 1]]))
    assert_array_equal(search(X, [[0, 0]], 3, algorithm, metric="cosine")[0], [[1, 1, 1]])
    assert_array_equal(pairwise_distances(X, metric="cosine")[:, 0], [1, 1, 1])


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_parallel_rows_tie(algorithm, metric, rng):
    q = rng.normal(size=(1, 40))
    model = KNeighborsClassifier(1, metric=metric, algorithm=algorithm).fit(np.vstack([q, 3 * q, 7 * q, -q]), range(4))
    assert_allclose(model.predict_proba(q), [[1 / 3, 1 / 3, 1 / 3, 0]])


def test_rows_with_no_column_in_common(algorithm):
    model = KNeighborsClassifier(2, weights="distance", metric="nan_euclidean", algorithm=algorithm)
    assert model.fit([[0, np.nan], [5, 5]], [0, 1]).predict([[np.nan, 4]]) == 1


@pytest.mark.parametrize("algorithm", ["auto", "ball_tree"])
def test_callable_without_the_triangle_inequality(algorithm, rng):
    X, Q = rng.normal(size=(200, 2)), rng.normal(size=(30, 2))
    rows = search(X, Q, 3, algorithm, metric=lambda a, b: ((a - b) ** 2).sum() ** 2)[1]
    assert_array_equal(rows, naive.nearest(naive.distances(Q, X), 3)[1])


def test_fit_keeps_its_own_copy(algorithm, rng):
    X, y, weights = rng.normal(size=(50, 3)), rng.integers(2, size=50), np.ones(50)
    Q, expected = X + 0.1, KNeighborsClassifier().fit(X.copy(), y.copy()).predict_proba(X + 0.1)
    model = KNeighborsClassifier(algorithm=algorithm).fit(X, y, weights)
    X[:], y[:], weights[:] = 0, 0, 0
    assert_array_equal(model.predict_proba(Q), expected)


def test_float32_query_of_float64_rows(algorithm):
    assert search(2**24 + column([0, 1, 0.25]), column([2**24 + 2], "f4"), 1, algorithm)[1] == 1


@pytest.mark.parametrize(("query", "k", "cause"), [(np.nan, 1, "NaN"), (np.inf, 1, "infinity"), (0, 3, "n_neighbors")])
def test_bad_queries_name_their_cause(algorithm, query, k, cause):
    model = KNeighborsClassifier(k, algorithm=algorithm).fit(column([0, 1]), [0, 1])
    for method in model.kneighbors, model.predict:
        with pytest.raises(ValueError, match=cause):
            method([[query]])


@pytest.mark.parametrize("ties", ["share", "first"])
def test_many_identical_rows(algorithm, ties, rng):
    X, y, Q = np.ones((300_000, 2)), np.arange(300_000) % 3 == 0, rng.normal(size=(10_000, 2))
    KNeighborsClassifier(algorithm=algorithm).fit(X[:300], y[:300]).kneighbors(Q)  # compile outside the measurement
    tracemalloc.start()
    model = KNeighborsClassifier(algorithm=algorithm, ties=ties).fit(X, y)
    shares, rows = model.predict_proba(Q), model.kneighbors(Q)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(shares[:, 1], 1 / 3 if ties == "share" else 2 / 5)
    assert (rows == np.arange(5)).all()
    assert peak < 100e6
    assert model._index.n_unique == 1  # so the work does not grow with the copies
