"""Inner products against NumPy, and their quantized search against brute force."""

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from numpy.testing import assert_allclose, assert_array_equal
from search_problems import EUCLIDEAN_QUANTIZERS, problems

from nearkin import KNeighborsClassifier, KNeighborsTransformer, NearestNeighbors, pairwise_distances
from nearkin.search.planner import force_engine


def test_the_distance_is_the_negative_product(rng):
    X, Q = np.split(rng.normal(size=(60, 21)), [50])
    assert_allclose(pairwise_distances(Q, X, "inner_product"), -Q @ X.T, atol=1e-13)


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@given(problem=problems())
def test_each_quantizer_alone_loses_no_neighbor(quantizer_class, problem):
    X, Q, k = problem
    assume(np.abs(Q).max() < 1e140)
    X, Q = X.astype(float), np.vstack([Q, 0 * Q[:1], 1e-200 * Q[:1]])
    table = pairwise_distances(Q, X, "inner_product")
    distances, rows = naive.nearest(table, k)
    model = NearestNeighbors(metric="inner_product").fit(X)
    model._index.planner.engines["inner_product"].quantizers = [quantizer_class(X.shape[1])]
    for engine in "inner_product", "brute":
        with force_engine(engine):
            assert_array_equal(model.kneighbors(Q, k), (distances, rows))
            for query, found in enumerate(model.radius_neighbors(Q, distances[:, -1], return_distance=False)):
                assert_array_equal(found, np.flatnonzero(table[query] <= distances[query, -1]))


def test_a_large_job_with_uneven_lengths_stays_on_the_fastest_quantizer(rng):
    X, Q = np.split(rng.normal(size=(21_000, 32)) * rng.uniform(0.5, 1.5, (21_000, 1)), [20_000])
    model = NearestNeighbors(metric="inner_product").fit(X)
    engine = model._index.planner.engines["inner_product"]
    quantizers = list(map(type, engine.quantizers))
    assert_array_equal(model.kneighbors(Q)[1][::20], naive.nearest(-Q[::20] @ X.T, 5)[1])
    assert (model._index.planner.last_engine, list(map(type, engine.quantizers))) == ("inner_product", quantizers)


def test_a_row_is_left_out_of_its_own_answer_though_it_is_not_its_nearest():
    model = NearestNeighbors(n_neighbors=1, radius=-3, metric="inner_product").fit([[1.0], [2.0], [3.0]])
    assert model.kneighbors()[1].tolist() == [[2], [2], [1]]
    assert model.radius_neighbors([[1.5]])[1][0].tolist() == [1, 2]


@pytest.mark.parametrize("estimator", [KNeighborsClassifier, KNeighborsTransformer])
def test_votes_and_graphs_refuse_it(estimator):
    with pytest.raises(ValueError, match="does not take"):
        estimator(metric="inner_product").fit([[1.0], [2.0]], [0, 1])
