"""Which engine is chosen, and what the planner promises to any engine."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from search_problems import DENSE_ENGINES

from nearkin.search import planner
from nearkin.search.brute import BruteEngine
from nearkin.search.index import Index
from nearkin.search.planner import force_engine
from nearkin.search.queries import k_nearest, within_radius


def engine_used(index, queries):
    k_nearest(index, index.check_queries(queries, None), 3, None)
    return index.planner.last_engine


@pytest.fixture
def X(rng):
    return rng.random((20, 20))


@pytest.mark.parametrize(
    ("algorithm", "metric", "engine"),
    [
        ("auto", "euclidean", "brute"),
        ("kd_tree", "euclidean", "kd_tree"),
        ("ball_tree", "euclidean", "ball_tree"),
        ("kd_tree", "nan_euclidean", "brute"),
        ("ball_tree", "nan_euclidean", "brute"),
        ("auto", "precomputed", "precomputed"),
        ("ball_tree", lambda a, b: abs(a - b).sum(), "callable"),
    ],
)
def test_the_engine_for_a_small_job(algorithm, metric, engine, X):
    assert engine_used(Index(X, metric, algorithm=algorithm), X) == engine


@pytest.mark.parametrize("engine", DENSE_ENGINES)
def test_forcing_holds_on_other_threads_and_then_ends(engine, X):
    index = Index(X)
    assert engine_used(index, X[:1]) == "brute"
    with force_engine(engine), ThreadPoolExecutor(1) as pool:
        assert pool.submit(engine_used, index, X[:1]).result() == engine
    assert engine_used(index, X[:1]) == "brute"


def test_forcing_leaves_alone_what_the_engine_does_not_support(X):
    with force_engine("kd_tree"):
        assert engine_used(Index(sparse.csr_array(X), "manhattan"), X) == "sparse"


def test_forcing_an_unknown_engine_is_refused():
    with pytest.raises(ValueError, match="'quantized'"), force_engine("quantised"):
        pass


def test_a_stream_of_single_rows_earns_a_tree(rng):
    X = rng.normal(size=(20_000, 2))
    index = Index(X)
    assert engine_used(index, X[:1]) == "brute"
    assert index.planner.engines["kd_tree"].tree is None
    assert [engine_used(index, row[None]) for row in X[:1000]][-1] == "kd_tree"


def test_an_unpickled_index_makes_its_engines_again(X):
    index = Index(X, algorithm="kd_tree")
    engine_used(index, X)
    restored = pickle.loads(pickle.dumps(index))
    assert restored.planner.last_engine is None
    assert engine_used(restored, X) == "kd_tree"


class EvenQueriesEngine(BruteEngine):
    """Costs nothing, and hands back every other query."""

    name = "even"

    def estimate_cost(self, job, to_beat):
        return 0.0

    def search(self, job, result):
        super().search(job, result)
        unserved = np.arange(1, len(job.radii), 2)
        for part in result.distances, result.rows, result.counts:
            part[unserved] = 0
        return unserved


def test_a_new_engine_is_chosen_by_cost_and_may_hand_queries_back(rng, monkeypatch):
    monkeypatch.setattr(planner, "ACCELERATED_ENGINES", (EvenQueriesEngine,))
    X, Q = np.split(rng.normal(size=(2500, 4)), [2000])
    index = Index(X)
    table = index.distances(Q, None)
    assert_array_equal(k_nearest(index, Q, 5, None), naive.nearest(table, 5))
    assert index.planner.last_engine == "even"
    radii = rng.random(len(Q))
    _, found = within_radius(index, Q, radii, by_distance=False, n_jobs=None)
    for query, rows in enumerate(found):
        assert_array_equal(rows, np.flatnonzero(table[query] <= radii[query]))
