"""The projected engine, which filters on a few principal axes."""

import naive
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist
from search_problems import EUCLIDEAN_QUANTIZERS, problems

from nearkin import NearestNeighbors, pairwise_distances
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import Points
from nearkin.search.planner import force_engine
from nearkin.search.projected import engine as projected
from nearkin.search.projected.axes import Projection
from nearkin.search.quantized.quantizers import SignedInt8Quantizer, fit_params


def flat_rows(rng, n_rows, n_columns, n_axes=6, noise=0.0):
    return rng.normal(size=(n_rows, n_axes)) @ rng.normal(size=(n_axes, n_columns)) + noise * rng.normal(
        size=(n_rows, n_columns)
    )


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@given(problem=problems())
def test_each_quantizer_alone_loses_no_neighbor(quantizer_class, problem):
    X, Q, k = problem
    with pytest.MonkeyPatch.context() as patch, force_engine("projected"):
        patch.setattr(projected, "_quantizer", quantizer_class)
        found = NearestNeighbors(algorithm="brute", metric="euclidean").fit(X).kneighbors(Q, k)
    assert_array_equal(found, naive.nearest(pairwise_distances(Q, X), k))


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@pytest.mark.parametrize("n_columns", [130, 192, 301])
def test_ties_where_the_axes_hold_all_of_the_distance(quantizer_class, n_columns, rng, monkeypatch):
    """Then the projection's bound is tight, and only its margin for rounding keeps the tied rows."""
    monkeypatch.setattr(projected, "_quantizer", quantizer_class)
    grid = np.indices([14] * 3).reshape(3, -1).T
    X = rng.permutation(grid) @ np.linalg.qr(rng.normal(size=(n_columns, 3)))[0].T + 100
    with force_engine("projected"):
        model = NearestNeighbors(radius=2.0).fit(X)
        found, within = model.kneighbors(X[:200], 12), model.radius_neighbors(X[:200])[1]
    table = pairwise_distances(X[:200], X)
    assert_array_equal(found, naive.nearest(table, 12))
    assert_array_equal(np.concatenate(within), np.nonzero(table <= 2)[1])


@pytest.mark.parametrize("width", [1, 20, 200])
def test_a_projection_moves_no_pair_further_apart_than_its_error(width, rng):
    X = flat_rows(rng, 300, 200, n_axes=width)
    params = fit_params(SignedInt8Quantizer(200), Euclidean(200), Points(X))
    axes = 3 * np.linalg.svd(X - X.mean(axis=0))[2][:width].T  # not of length 1
    rows, error = Projection(params, axes).apply(Points(X), None)
    ratios = (pdist(rows.values) / params.scale - 2 * error) / pdist(X)
    assert 0.99 < ratios.max() <= 1


def test_queries_far_from_the_axes_are_handed_back(rng):
    X = flat_rows(rng, 5000, 256, noise=0.01)
    Q = np.vstack([X[:50] + 0.1, 30 * rng.normal(size=(50, 256))])
    with force_engine("projected"):
        found = NearestNeighbors().fit(X).kneighbors(Q, 3)
    assert_array_equal(found, naive.nearest(pairwise_distances(Q, X), 3))


def test_the_planner_projects_only_where_it_pays(rng):
    flat = flat_rows(rng, 30_000, 512, n_axes=24, noise=0.1).astype(np.float32)
    shapeless = rng.standard_normal((30_000, 512), np.float32)
    for X, n_queries, pays in (flat, 8000, True), (flat, 50, False), (shapeless, 8000, False):
        model = NearestNeighbors().fit(X[8000:])
        model.kneighbors(X[:n_queries])
        planner = model._index.planner
        assert (planner.last_engine == "projected") == (planner.engines["projected"]._tried is not None) == pays
