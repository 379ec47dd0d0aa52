"""`partial_fit`, `remove` and `where`, under random sequences of changes, against a table of all the distances."""

import pickle

import naive
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin
from nearkin import NearestNeighbors, pairwise_distances
from nearkin.runtime import costs


def check(model, X, is_live, metric, rng):
    live = np.flatnonzero(is_live)
    Q = rng.integers(5, size=(4, X.shape[1])) / 2
    table = np.full((len(Q), len(X)), np.inf)
    table[:, live] = pairwise_distances(Q, X[live], metric)
    k = min(len(live), rng.choice([1, 4, 60]))
    assert_array_equal(model.kneighbors(Q, k), naive.nearest(table, k))

    where = rng.random(len(X)) < rng.choice([0.05, 0.5, 0.95]) if rng.random() < 0.7 else X[:, 0] > 2
    if k := min(k, (where & is_live).sum()):
        assert_array_equal(model.kneighbors(Q, k, where=where), naive.nearest(np.where(where, table, np.inf), k))

    radius = np.median(table[:, live])
    by_row, by_distance = (model.radius_neighbors(Q, radius, sort_results=sort) for sort in (False, True))
    for query, distances in enumerate(table):
        rows = np.flatnonzero(distances <= radius)
        assert_array_equal([part[query] for part in by_row], [distances[rows], rows])
        assert_array_equal(by_distance[1][query], rows[distances[rows].argsort(kind="stable")])


@pytest.mark.parametrize("widens", [False, True])
@pytest.mark.parametrize("kind", ["euclidean", "sparse", "inner_product", "seuclidean"])
def test_random_changes(kind, widens, rng, monkeypatch, tmp_path):
    monkeypatch.setattr(costs, "SUBSET_CALL", 1 if widens else -1)
    metric = "euclidean" if kind == "sparse" else kind
    X = rng.integers(5, size=(1500, 4)) * 1.0
    model = NearestNeighbors(metric=metric).fit(sparse.csr_array(X) if kind == "sparse" else X)
    is_live, most_segments = np.ones(len(X), bool), 0
    for step in range(50):
        if rng.random() < 0.6:
            added = rng.integers(5, size=(rng.choice([1, 1, 20, 170]), 4)) * 1.0
            model.partial_fit(sparse.csr_array(added) if step % 3 == 0 else added)
            X, is_live = np.vstack([X, added]), np.append(is_live, [True] * len(added))
        else:
            live = np.flatnonzero(is_live)
            gone = rng.choice(live[-rng.choice([30, len(live)]) :], rng.choice([1, 25, len(live) // 5]))
            model.remove(gone)
            is_live[gone] = False
        most_segments = max(most_segments, len(model._growing.segments))
        if step % 17 == 16:
            nearkin.save(model, tmp_path / "model")
            model = pickle.loads(pickle.dumps(nearkin.load(tmp_path / "model")))
        assert model.n_samples_fit_ == len(X)
        check(model, X, is_live, metric, rng)
    assert most_segments > 1 or kind == "seuclidean"


def test_the_rows_that_remain_as_queries(rng):
    X = rng.integers(4, size=(60, 3)) * 1.0
    model = NearestNeighbors(n_neighbors=3).fit(X[:50]).partial_fit(X[50:]).remove([0, 7, 55])
    live, where = np.setdiff1d(np.arange(60), [0, 7, 55]), X[:, 0] > 0
    table = naive.distances(X, X) + np.diag(np.full(60, np.inf))
    table[:, [0, 7, 55]] = np.inf
    assert_array_equal(model.kneighbors(), naive.nearest(table[live], 3))
    assert_array_equal(model.kneighbors(where=where), naive.nearest(np.where(where, table, np.inf)[live], 3))
    assert_array_equal(model.radius_neighbors_graph(radius=1).toarray(), table[live] <= 1)
    assert model.kneighbors_graph().shape == (57, 60)


def test_a_small_change_keeps_the_index_of_the_earlier_rows(rng):
    model = NearestNeighbors().fit(rng.random((1000, 3)))
    index = model._index
    model.partial_fit([[0, 0, 0]]).remove(5).kneighbors([[0, 0, 0]])
    assert model._growing.segments[0].rows is index


def test_a_removal_during_a_query_does_not_renumber_its_answer(monkeypatch):
    model = NearestNeighbors(n_neighbors=1).fit([[0], [10], [20], [30]])
    plain_index = model._plain_index
    monkeypatch.setattr(model, "_plain_index", lambda: (plain_index(), model.remove(0)._fitted_index())[0])
    assert model.kneighbors([[30]]) == (0, 3)


def test_added_rows_widen_float32_only_if_they_must():
    model = NearestNeighbors(n_neighbors=1).fit(np.zeros((2, 1), np.float32)).partial_fit([[0.5], [3]])
    assert model._fitted_index().rows.dtype == np.float32
    assert model.partial_fit([[0.1]]).kneighbors([[0.1]]) == (0, 4)


def test_a_parameter_of_none_is_learned_again():
    model = NearestNeighbors(metric="seuclidean", metric_params={"V": None}).fit(np.arange(200.0)[:, None])
    expected = NearestNeighbors(metric="seuclidean").fit(np.append(np.arange(200.0), 9e3)[:, None]).kneighbors([[0.5]])
    assert_array_equal(model.partial_fit([[9e3]]).kneighbors([[0.5]]), expected)


def test_added_rows_are_copied_and_fit_starts_again():
    row = np.array([[4.0]])
    model = NearestNeighbors(n_neighbors=1).partial_fit([[0.0]]).partial_fit(row).remove([True, False])
    row[:] = 9
    assert model.kneighbors([[0]]) == (4, 1)
    assert model.fit([[1.0]]).kneighbors([[0]]) == (1, 0)


def test_a_saved_model_holds_no_removed_row(tmp_path, rng):
    X = np.append(rng.random((99, 1)), [[123.456]], axis=0)
    model = NearestNeighbors().fit(X).remove(99)
    nearkin.save(model, tmp_path / "model")
    assert X[99].tobytes() not in (tmp_path / "model").read_bytes() + pickle.dumps(model)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model.remove([1, 0]), "no row 0"),
        (lambda model: model.remove(-1), "no row -1"),
        (lambda model: model.remove(3), "no row 3"),
        (lambda model: model.remove([1, 2]), "every row"),
        (lambda model: model.remove([0, 1, 1]), "looks like a mask"),
        (lambda model: model.remove([1.0]), "whole row numbers"),
        (lambda model: model.partial_fit([[np.nan]]), "NaN"),
        (lambda model: model.partial_fit([[1, 2]]), "2 features"),
        (lambda model: model.kneighbors([[0]], 3), "n_neighbors <= n_samples_fit"),
        (lambda model: model.kneighbors([[0]], 2, where=[True, True, False]), "allows only 1"),
        (lambda model: model.kneighbors([[0]], 1, where=[1, 2]), "each of the 3 rows"),
    ],
)
def test_a_bad_call_changes_nothing(change, cause):
    model = NearestNeighbors().fit([[0], [1], [2]]).remove(0)
    with pytest.raises(ValueError, match=cause):
        change(model)
    assert model.kneighbors([[0]], 2)[1].tolist() == [[1, 2]]
