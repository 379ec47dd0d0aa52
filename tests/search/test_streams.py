"""Calls that share state: many small ones on one model, and batches that threads take side by side."""

from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNeighborsRegressor, NearestNeighbors, RadiusNeighborsRegressor, pairwise_distances
from nearkin.search import index


def test_single_rows_from_many_threads_and_models(algorithm, rng):
    """Working space is kept between such calls, and must carry nothing over."""
    X, Q = np.split(rng.normal(size=(1560, 6)), [1500])
    metrics = "euclidean", "manhattan", "chebyshev"
    models = {name: NearestNeighbors(algorithm=algorithm, metric=name).fit(X) for name in metrics}
    expected = {name: naive.nearest(pairwise_distances(Q, X, name), 60) for name in metrics}

    def ask(call):
        name, query, k = metrics[call % 3], call % 59, (1, 5, 16, 60)[call % 4]
        assert_array_equal(models[name].kneighbors(Q[[query]], k), [part[[query], :k] for part in expected[name]])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(600)))


def test_single_rows_move_on_from_a_quantizer_that_is_too_coarse(rng):
    X = rng.normal(size=(20_000, 24)) * 1e-2 + 10 * rng.integers(2, size=(20_000, 1))
    model = NearestNeighbors(algorithm="brute").fit(X)
    engine = model._index.planner.engines["quantized"]
    fastest = engine.quantizers[0]
    found = np.vstack([model.kneighbors(row[None])[1] for row in X[:300]])
    assert_array_equal(found, naive.nearest(pairwise_distances(X[:300], X), 5)[1])
    assert fastest.code_type != np.int8 or engine.quantizers[0] is not fastest


@pytest.mark.parametrize("repeats", [1, 2])
def test_radius_searches_with_hundreds_in_range(algorithm, repeats, rng, monkeypatch):
    monkeypatch.setattr(index, "BATCH_ENTRIES", 1 << 18)
    X = rng.normal(size=(2400 // repeats, 3)).repeat(repeats, axis=0)
    y, table = rng.normal(size=len(X)), pairwise_distances(X)
    np.fill_diagonal(table, np.inf)
    model = RadiusNeighborsRegressor(2.5, algorithm=algorithm, n_jobs=3).fit(X, y)
    for within, distances, rows in zip(table, *model.radius_neighbors(), strict=True):
        assert_array_equal(rows, np.flatnonzero(within <= 2.5))
        assert_array_equal(distances, within[rows])
    assert_allclose(model.predict(None), (table <= 2.5) @ y / (table <= 2.5).sum(axis=1), atol=1e-12)


def test_single_predictions_among_ties_equal_the_batch(rng):
    """Later calls start as wide as earlier ones ended."""
    X, y = rng.integers(2, size=(3040, 14)), rng.normal(size=3000)
    model = KNeighborsRegressor(weights="triangular").fit(X[:3000], y)
    assert_array_equal([model.predict(row[None])[0] for row in X[3000:]], model.predict(X[3000:]))
    assert model._index.widths_needed


def test_single_rows_correct_what_the_tree_is_thought_to_cost(rng):
    X = rng.normal(size=(5000, 14))
    model = NearestNeighbors(n_neighbors=1, algorithm="kd_tree").fit(X)
    estimates = model._index.planner.engines["kd_tree"].measured_visits.values()
    for row in X[:50]:  # each finds itself at once
        model.kneighbors(row[None])
    assert max(estimates) < 200
    for row in rng.normal(size=(50, 1, 14)):
        model.kneighbors(row)
    assert max(estimates) > 2000
