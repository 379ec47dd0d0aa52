"""The symmetric engine, which scores each pair of training rows once."""

import naive
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal
from search_problems import EUCLIDEAN_QUANTIZERS, KINDS, problems

from nearkin import KNeighborsClassifier, KNeighborsTransformer, NearestNeighbors, pairwise_distances
from nearkin.metrics.registry import make_metric
from nearkin.search import index
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job, OwnRows
from nearkin.search.planner import force_engine
from nearkin.search.quantized.quantizers import L1Quantizer, LInfQuantizer
from nearkin.search.symmetric import engine as symmetric
from nearkin.search.topk import Neighbors

METRICS = dict.fromkeys(EUCLIDEAN_QUANTIZERS, "euclidean") | {L1Quantizer: "manhattan", LInfQuantizer: "chebyshev"}


def settled_share(quantizer_class, X, k, max_pairs=10**7):
    """Checks the rows that the engine does not hand back."""
    metric = METRICS[quantizer_class]
    engine = symmetric.SymmetricEngine(DenseDataset(make_metric(metric, {}, X), X, leaf_size=30, n_jobs=None))
    engine.quantizers, engine._max_pairs = [quantizer_class(X.shape[1])], max_pairs
    rows, result = np.arange(len(X)), Neighbors.empty(len(X), k)
    job = Job.create(X, np.full(len(X), np.inf), k, len(X), None)._replace(own_rows=OwnRows(rows, {}))
    settled = np.delete(rows, engine.search(job, result))
    checked = settled[:: 1 + len(settled) // 300]
    if len(checked):
        expected = naive.nearest(pairwise_distances(X[checked], X, metric), k)
        assert_array_equal((result.distances[checked], result.rows[checked]), expected)
    return len(settled) / len(X)


@pytest.mark.parametrize("quantizer_class", METRICS)
@given(problem=problems())
def test_each_quantizer_alone_settles_only_right_lists(quantizer_class, problem):
    X, _, k = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(symmetric, "MAX_SLACK_RATIO", np.inf)  # however coarse
        settled_share(quantizer_class, X[:1000], k)


@pytest.mark.parametrize("quantizer_class", METRICS)
@pytest.mark.parametrize("k", [1, 16, 100])
def test_nearly_every_guess_reaches_far_enough(quantizer_class, k, rng):
    assert settled_share(quantizer_class, rng.normal(size=(5000, 20)), k) > 0.95


def test_too_many_pairs_hand_every_row_back(rng):
    X = rng.normal(size=(3000, 20))
    assert settled_share(EUCLIDEAN_QUANTIZERS[0], X, 5, max_pairs=1000) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_graphs_and_votes_in_several_batches_give_the_bits_of_brute_force(kind, rng, monkeypatch):
    monkeypatch.setattr(index, "BATCH_ENTRIES", 20_000)
    X = KINDS[kind](rng, (2000, 9))[rng.integers(2000, size=2500)]  # with repeated rows
    y = rng.integers(3, size=len(X))
    answers = []
    for engine in "brute", "symmetric":
        with force_engine(engine):
            graph = KNeighborsTransformer(n_neighbors=7).fit_transform(X)
            votes = KNeighborsClassifier().fit(X, y).predict_proba(None)
            answers.append([*NearestNeighbors().fit(X).kneighbors(None, 60), graph.data, graph.indices, votes])
    for pair in zip(*answers, strict=True):
        assert_array_equal(*pair)


def test_the_planner_takes_it_only_for_the_training_rows(rng):
    X = rng.normal(size=(16_000, 256)).astype(np.float32)
    changed = X.copy()
    changed[-1, -1] += 1
    for queries, is_graph in (None, True), (X.astype(np.float64), True), (changed, False):
        model = NearestNeighbors().fit(X)
        model.kneighbors(queries)
        assert (model._index.planner.last_engine == "symmetric") == is_graph


def test_only_the_rows_of_a_clump_are_handed_back(rng):
    X = rng.normal(size=(12_000, 20))
    X[:1500] = 1e-4 * X[:1500] + 3
    assert 0.8 < settled_share(EUCLIDEAN_QUANTIZERS[0], X, 5, max_pairs=2 * 10**6) < 0.88


def test_rows_of_zeros_do_not_shorten_every_reach_by_angle(rng):
    X = rng.normal(size=(5000, 64)) * (np.arange(5000) >= 30)[:, None]
    with force_engine("symmetric"):
        model = NearestNeighbors(metric="cosine").fit(X)
        model.kneighbors()
    assert max(model._index.planner._shares_handed_back.values()) < 0.05
