import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import KNeighborsClassifier, NearestNeighbors, pairwise_distances


@pytest.fixture
def rows(rng):
    return rng.normal(size=(330, 40)) * (rng.random((330, 40)) < 0.06)


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [("euclidean", {}), ("cosine", {}), ("manhattan", {}), ("sqeuclidean", {}), ("minkowski", {"p": 3})],
)
@pytest.mark.parametrize("k", [1, 7, 100])
def test_sparse_search(rows, metric, parameters, k):
    X, Q = sparse.csr_array(rows[:300]), sparse.csr_array(rows[300:])
    table = pairwise_distances(Q, X, metric, **parameters)
    assert_allclose(
        table, np.nan_to_num(naive.distances(rows[300:], rows[:300], metric, **parameters), nan=1), atol=1e-14
    )
    model = NearestNeighbors(metric=metric, **parameters).fit(X)
    distances, members = naive.nearest(table, k)
    assert_array_equal(model.kneighbors(Q, k), (distances, members))
    for query, found in enumerate(model.radius_neighbors(Q, distances[:, -1])[1]):
        assert_array_equal(found, np.flatnonzero(table[query] <= distances[query, -1]))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_format_and_mixture(rows, form):
    X = sparse.csr_matrix(rows).asformat(form)
    expected = NearestNeighbors().fit(rows).kneighbors(rows)[0]
    for training, queries in (X, X), (X, rows), (rows, X):
        assert_allclose(NearestNeighbors().fit(training).kneighbors(queries)[0], expected)


def test_large_offsets_do_not_cancel():
    X = sparse.csr_array(1.7e9 + np.array([[0.0], [3.0]]))
    assert_array_equal(NearestNeighbors().fit(X).kneighbors([[1.7e9 + 2]], 1), ([[1]], [[1]]))


def test_a_billion_columns():
    X = sparse.csr_array(([1.0, 2.0, 1.0], [5, 10**9 - 1, 7], [0, 2, 3]), shape=(2, 10**9))
    assert_array_equal(KNeighborsClassifier(1, metric="cosine").fit(X, ["a", "b"]).predict(X), ["a", "b"])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("damage", [10**6, -3])
def test_malformed_matrices_are_refused(rows, form, damage):
    X = sparse.csr_array(rows).asformat(form)
    (X.col if form == "coo" else X.indices)[3] = damage
    for training, queries in (X, rows), (rows, X):
        with pytest.raises(ValueError, match="malformed"):
            NearestNeighbors().fit(training).kneighbors(queries)


def test_precomputed_graph_with_too_few_neighbours(rows):
    graph = NearestNeighbors().fit(rows).kneighbors_graph(rows, 3, mode="distance")
    model = KNeighborsClassifier(4, metric="precomputed").fit(graph, np.arange(330) % 2)
    for method in model.predict, model.kneighbors:
        with pytest.raises(ValueError, match="4 neighbors per samples are required"):
            method(graph)
