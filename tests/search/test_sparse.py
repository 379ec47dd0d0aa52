import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from search_problems import problems

from nearkin import KNeighborsClassifier, NearestNeighbors, pairwise_distances
from nearkin.search.planner import force_engine
from nearkin.search.validation import sparse_rows


@pytest.fixture(params=["sparse", "sparse_blocks"])
def sparse_engine(request):
    with force_engine(request.param):
        yield


@pytest.fixture
def rows(rng):
    return rng.normal(size=(330, 40)) * (rng.random((330, 40)) < 0.06)


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [("euclidean", {}), ("cosine", {}), ("manhattan", {}), ("sqeuclidean", {}), ("minkowski", {"p": 3})],
)
@pytest.mark.parametrize("k", [1, 7, 100])
@pytest.mark.usefixtures("sparse_engine")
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


@pytest.mark.parametrize("metric", ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"])
def test_boolean_distances_have_the_bits_of_dense_rows(rows, metric):
    rows[::7] *= 1e-200  # any value but 0 is yes
    X, Q = sparse.csr_array(rows[:300]), sparse.csr_array(rows[300:])
    X.data[::9] = 0  # stored, and still no
    table = pairwise_distances(Q.toarray(), X.toarray(), metric)
    assert_array_equal(pairwise_distances(Q, X, metric), table)
    model = NearestNeighbors(metric=metric).fit(X)
    for k in 1, 7, 100, 300:
        assert_array_equal(model.kneighbors(Q, k), naive.nearest(table, k))
    assert_array_equal(model.kneighbors(Q.toarray()), naive.nearest(table, 5))
    for query, found in enumerate(model.radius_neighbors(Q, table[:, 0])[1]):
        assert_array_equal(found, np.flatnonzero(table[query] <= table[query, 0]))


def test_boolean_rows_stay_sparse():
    X = sparse.csr_array(([True] * 4, [5, 10**12 - 1, 5, 7], [0, 2, 4, 4]), shape=(3, 10**12))
    query = sparse.csr_array(([True] * 3, [5, 6, 7], [0, 3]), shape=(1, 10**12))
    found = NearestNeighbors(metric="jaccard").fit(X).kneighbors(query, 3)
    assert_array_equal(found, ([[1 / 3, 3 / 4, 1]], [[1, 0, 2]]))
    assert_array_equal(pairwise_distances(query, X[2:], "jaccard"), [[1]])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_every_format_and_mixture(rows, form):
    X = sparse.csr_matrix(rows).asformat(form)
    expected = NearestNeighbors().fit(rows).kneighbors(rows)[0]
    for training, queries in (X, X), (X, rows), (rows, X):
        assert_allclose(NearestNeighbors().fit(training).kneighbors(queries)[0], expected)


@pytest.mark.usefixtures("sparse_engine")
def test_large_offsets_do_not_cancel():
    X = sparse.csr_array(1.7e9 + np.array([[0.0], [3.0]]))
    assert_array_equal(NearestNeighbors().fit(X).kneighbors([[1.7e9 + 2]], 1), ([[1]], [[1]]))


@pytest.mark.usefixtures("sparse_engine")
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


@given(problem=problems(), density=st.sampled_from([0.1, 0.5, 1]), metric=st.sampled_from(["euclidean", "cosine"]))
def test_blocks_of_queries_lose_no_neighbor(problem, density, metric):
    X, Q, k = problem
    rng = np.random.default_rng(0)
    largest = float(np.abs(X).max()) or 1
    unit = 1 if 1e-100 < largest < 1e100 else largest  # sparse rows refuse these
    X, Q = (sparse.csr_array(each / unit * (rng.random(each.shape) < density)) for each in (X, np.tile(Q, (3, 1))))
    with force_engine("sparse_blocks"):
        found = NearestNeighbors(metric=metric).fit(X).kneighbors(Q, k)
    assert_array_equal(found, naive.nearest(pairwise_distances(Q, X, metric), k))


@pytest.mark.usefixtures("sparse_engine")
@pytest.mark.parametrize("size", [1e-60, 1e-25, 1e9, 1e15, 1e60])
def test_queries_of_quite_another_size(rows, size):
    X, Q = sparse.csr_array(rows[:300]), sparse.csr_array(rows[300:] * size)
    assert_array_equal(NearestNeighbors().fit(X).kneighbors(Q), naive.nearest(pairwise_distances(Q, X), 5))


def test_the_planner_takes_blocks_for_many_long_texts(rng):
    X = sparse.csr_array(rng.random((2000, 500)) * (rng.random((2000, 500)) < 20 / np.arange(1, 501)))
    model = NearestNeighbors(metric="cosine").fit(X)
    model.kneighbors(X[:500])
    planner = model._index.planner
    assert planner.last_engine == "sparse_blocks"
    assert max(planner._shares_handed_back.values()) < 0.05
    for row in range(200):
        model.kneighbors(X[row : row + 1])
    assert planner.last_engine == "sparse"


def test_large_matrices_with_unsorted_and_repeated_columns(rng):
    lengths = rng.integers(0, 400, 1000)
    parts = rng.random(lengths.sum()), rng.integers(3000, size=lengths.sum()), np.append(0, lengths.cumsum())
    X = sparse.csr_array(parts, shape=(1000, 3000))
    rows = sparse_rows(X, None, n_jobs=2)
    assert_array_equal(X.indices, parts[1])
    assert_array_equal(sparse_rows(X[:50], None).data, rows[:50].data)
    X.sum_duplicates()
    assert_allclose((rows.indices, rows.data), (X.indices, X.data))
