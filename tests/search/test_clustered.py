"""The clustered engine, with clusters so small that even tiny problems skip some."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from search_problems import EUCLIDEAN_QUANTIZERS, KINDS, problems

from nearkin import NearestNeighbors, pairwise_distances
from nearkin.metrics.registry import make_metric
from nearkin.search.clustered import partition
from nearkin.search.clustered.engine import ClusteredEngine
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job
from nearkin.search.planner import force_engine
from nearkin.search.topk import Neighbors


def search_with(quantizer_class, X, Q, k):
    engine = ClusteredEngine(DenseDataset(make_metric("euclidean", {}, X), X, leaf_size=30, n_jobs=None))
    engine.quantizers = [quantizer_class(X.shape[1])]
    result = Neighbors.empty(len(Q), k)
    assert not len(engine.search(Job.create(Q, np.full(len(Q), np.inf), k, workload=len(Q), n_jobs=None), result))
    return result[:2], engine


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@given(problem=problems(), rows_per_cluster=st.sampled_from([1, 3, 20]))
def test_each_quantizer_alone_skips_no_neighbor(quantizer_class, problem, rows_per_cluster):
    X, Q, k = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "ROWS_PER_CLUSTER", rows_per_cluster)
        found, _ = search_with(quantizer_class, X, Q, k)
    assert_array_equal(found, naive.nearest(pairwise_distances(Q, X), k))


@pytest.mark.parametrize("quantizer_class", EUCLIDEAN_QUANTIZERS)
@pytest.mark.parametrize("k", [1, 7, 60])
@pytest.mark.parametrize("n_columns", [1, 2])
def test_neighbors_exactly_on_a_bound(quantizer_class, k, n_columns, rng, monkeypatch):
    """On a line or a grid, the bounds are tight and the k-th place is tied across clusters."""
    monkeypatch.setattr(partition, "ROWS_PER_CLUSTER", 64)
    side = round(6400 ** (1 / n_columns))
    X = rng.permutation(np.indices([side] * n_columns).reshape(n_columns, -1).T.astype(float))
    Q = rng.integers(-4, 2 * side + 4, (300, n_columns)) / 2
    found, engine = search_with(quantizer_class, X, Q, k)
    assert_array_equal(found, naive.nearest(pairwise_distances(Q, X), k))
    assert max(engine.shares.values()) < 0.6


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("metric", "k"), [("euclidean", 5), ("euclidean", 400), ("cosine", 20)])
def test_large_jobs_give_the_bits_of_brute_force(kind, metric, k, rng):
    X, Q = np.split(KINDS[kind](rng, (6700, 6)), [6000])
    answers = []
    for engine in "brute", "clustered":
        with force_engine(engine):
            model = NearestNeighbors(metric=metric).fit(X)
            distances, rows = model.kneighbors(Q, k)
            within = model.radius_neighbors(Q[:100], float(np.median(distances[:, -1])))
            answers.append([distances, rows, *map(np.concatenate, within)])
    for pair in zip(*answers, strict=True):
        assert_array_equal(*pair)


def test_the_planner_builds_clusters_only_where_they_pay(rng):
    shapeless = rng.normal(size=(50_000, 64)).astype(np.float32)
    clumped = shapeless + 5 * rng.normal(size=(30, 64)).astype(np.float32)[rng.integers(30, size=50_000)]
    for X, n_queries, pays in (clumped, 8000, True), (clumped, 50, False), (shapeless, 8000, False):
        model = NearestNeighbors().fit(X[8000:])
        model.kneighbors(X[:n_queries])
        planner = model._index.planner
        assert (planner.last_engine == "clustered") == bool(planner.engines["clustered"]._packed) == pays


def test_a_radius_search_that_needs_no_cluster_leaves_the_planner_working(rng):
    X = (rng.normal(size=(6000, 8)) + 9 * rng.normal(size=(30, 8))[rng.integers(30, size=6000)]).astype(np.float32)
    model = NearestNeighbors(radius=1.0).fit(X)
    with force_engine("clustered"):
        assert not any(map(len, model.radius_neighbors(X[:500] + 1000)[1]))
    assert all(row in found for row, found in enumerate(model.radius_neighbors(X[:500])[1]))
