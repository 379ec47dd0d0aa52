"""Every engine gives the same bits as measuring every pair, on data chosen to break a quantizer or a tree."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from search_problems import EUCLIDEAN_QUANTIZERS, KINDS, problems

from nearkin import NearestNeighbors, pairwise_distances
from nearkin.metrics.registry import make_metric
from nearkin.search import index
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job
from nearkin.search.planner import force_engine
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.topk import Neighbors


@given(problem=problems())
def test_brute_force_is_the_textbook_distance(problem):
    X, Q, _ = problem
    unit = 2.0 ** np.frexp(np.abs(X).max())[1]
    assert_allclose(pairwise_distances(Q, X), naive.distances(Q / unit, X.astype(float) / unit) * unit, rtol=1e-13)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@given(problem=problems(), leaf_size=st.sampled_from([1, 30, 1000]), n_jobs=st.sampled_from([1, 3]))
def test_same_bits_on_every_engine(algorithm, metric, problem, leaf_size, n_jobs):
    X, Q, k = problem
    X = X if metric == "euclidean" else X.astype(float)
    table = pairwise_distances(Q, X, metric)
    model = NearestNeighbors(algorithm=algorithm, metric=metric, leaf_size=leaf_size, n_jobs=n_jobs).fit(X)
    distances, rows = naive.nearest(table, k)
    assert_array_equal(model.kneighbors(Q, k), (distances, rows))
    assert_array_equal(model.kneighbors(Q[:1], k), (distances[:1], rows[:1]))
    for query, (found, members) in enumerate(zip(*model.radius_neighbors(Q, distances[:, -1]), strict=True)):
        assert_array_equal(members, np.flatnonzero(table[query] <= distances[query, -1]))
        assert_array_equal(found, table[query, members])


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@given(problem=problems())
def test_each_quantizer_alone_loses_no_neighbor(quantizer_class, problem):
    X, Q, k = problem
    engine = QuantizedEngine(DenseDataset(make_metric("euclidean", {}, X), X, leaf_size=30, n_jobs=None))
    engine.quantizers = [quantizer_class(X.shape[1])]
    result = Neighbors.empty(len(Q), k)
    unserved = engine.search(Job.create(Q, np.full(len(Q), np.inf), k, workload=len(Q), n_jobs=None), result)
    assert not len(unserved)
    assert_array_equal(result[:2], naive.nearest(pairwise_distances(Q, X), k))


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "tight clusters", "few values"])
@pytest.mark.parametrize(("columns", "k"), [(3, 10), (24, 10), (24, 300)])
def test_auto_on_jobs_large_enough_for_threads_and_batches(kind, columns, k, rng, monkeypatch):
    X, Q = np.split(KINDS[kind](rng, (22_500, columns)), [20_000])
    expected = naive.nearest(pairwise_distances(Q[::25], X), k)
    whole = NearestNeighbors().fit(X).kneighbors(Q, k)
    assert_array_equal([part[::25] for part in whole], expected)
    monkeypatch.setattr(index, "BATCH_ENTRIES", 30_000)
    assert_array_equal(NearestNeighbors(n_jobs=1).fit(X).kneighbors(Q, k), whole)


def test_auto_follows_the_dimensions_that_matter(rng):
    flat = rng.normal(size=(60_000, 2)) @ rng.normal(size=(2, 20))
    clumps = rng.normal(size=(1500, 20))[rng.integers(1500, size=60_000)] + 1e-3 * rng.normal(size=flat.shape)
    for X, tree_wins in (flat, True), (clumps, True), (rng.normal(size=flat.shape), False):
        model = NearestNeighbors().fit(X)
        model.kneighbors(X[:30_000])
        planner = model._index.planner
        assert planner.last_engine == ("kd_tree" if tree_wins else "quantized")
        assert (planner.engines["kd_tree"].tree is not None) == tree_wins


def test_training_rows_as_queries(algorithm, rng):
    X = rng.integers(4, size=(400, 3)).astype(float)
    table = naive.distances(X, X)
    np.fill_diagonal(table, np.inf)
    model = NearestNeighbors(algorithm=algorithm).fit(X)
    for k in 1, 9, 399:
        assert_array_equal(model.kneighbors(None, k), naive.nearest(table, k))
    for row, found in enumerate(model.radius_neighbors(None, 1.5, sort_results=True)[1]):
        assert_array_equal(found, naive.nearest(table, 399)[1][row, : (table[row] <= 1.5).sum()])


@pytest.mark.parametrize("kind", ["normal", "lattice", "skewed"])
@pytest.mark.parametrize("tree", ["kd_tree", "ball_tree"])
def test_trees_at_each_length_of_list_with_queries_sorted_by_leaf(kind, tree, rng):
    shape = 41_100, 3
    X, Q = np.split(rng.integers(40, size=shape) * 1.0 if kind == "lattice" else KINDS[kind](rng, shape), [40_000])
    model = NearestNeighbors(algorithm=tree).fit(X)
    expected = naive.nearest(pairwise_distances(Q[::20], X), 120)
    for k in 15, 16, 31, 32, 48, 120:
        assert_array_equal([part[::20] for part in model.kneighbors(Q, k)], [part[:, :k] for part in expected])


@pytest.mark.parametrize("tied", [10, 40, 528, 529, 530, 2000])
def test_trees_with_any_number_of_ties_for_the_last_place(tied, rng):
    """Rows on a diamond around the query, inside rows further off."""
    across = rng.permutation(4096)[:tied] / 4096
    X = rng.permutation(np.vstack([np.column_stack([across, 1 - across]), 2 + rng.random((500, 2))]))
    model = NearestNeighbors(algorithm="kd_tree", metric="manhattan").fit(X)
    assert_array_equal(model.kneighbors([[0, 0]], 5), naive.nearest(X.sum(axis=1)[None], 5))


@pytest.mark.parametrize("rows", [63, 64, 65, 128, 1000])
def test_the_packed_codes_hold_every_row_once(rows, rng):
    X = rng.normal(size=(rows, 5))
    with force_engine("quantized"):
        found = NearestNeighbors().fit(X).kneighbors(X[:1], rows)
    assert_array_equal(found, naive.nearest(pairwise_distances(X[:1], X), rows))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_a_bad_value_is_found_wherever_it_lies(dtype, value, cause):
    model = NearestNeighbors(n_neighbors=1).fit(np.ones((2, 7)))
    for place in range(35):
        X = np.where(np.arange(35) == place, value, 1).astype(dtype).reshape(5, 7)
        for call in NearestNeighbors().fit, model.kneighbors:
            with pytest.raises(ValueError, match=cause):
                call(X)
