"""One changed import is enough, whichever names of `sklearn.neighbors` a program uses."""

import pickle

import naive
import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import nearkin
from nearkin.runtime.errors import InputError


def test_every_name_is_exported():
    assert set(sklearn.neighbors.__all__) <= set(nearkin.__all__)
    unchanged = {
        name for name in sklearn.neighbors.__all__ if getattr(nearkin, name) is getattr(sklearn.neighbors, name)
    }
    assert unchanged == {
        "KernelDensity",
        "NearestCentroid",
        "NeighborhoodComponentsAnalysis",
        "sort_graph_by_row_values",
    }


@pytest.mark.parametrize("algorithm", sklearn.neighbors.VALID_METRICS)
@pytest.mark.parametrize(("listing", "form"), [("VALID_METRICS", np.array), ("VALID_METRICS_SPARSE", sparse.csr_array)])
def test_the_valid_metrics_are_those_that_fit(algorithm, listing, form):
    def fits(metric):
        parameters = {"func": np.vdot} if metric == "pyfunc" else None
        try:
            model = nearkin.NearestNeighbors(algorithm=algorithm, metric=metric, metric_params=parameters)
            return model.fit(form([[0.1, 0.5], [0.3, 0.2]])).n_samples_fit_ == 2
        except InputError:
            return False

    listed = getattr(nearkin, listing)[algorithm]
    assert listed == list(filter(fits, nearkin.VALID_METRICS["brute"]))
    assert set(listed) >= set(getattr(sklearn.neighbors, listing)[algorithm])


@pytest.mark.parametrize(
    ("name", "options"),
    [("KDTree", {}), ("KDTree", {"metric": "minkowski", "p": 1}), ("BallTree", {"metric": "canberra"})],
)
def test_kernel_density(name, options, rng):
    X, Q, weights = rng.random((80, 2)), rng.random((12, 2)), rng.random(80)
    ours, theirs = (getattr(home, name)(X, sample_weight=weights, **options) for home in (nearkin, sklearn.neighbors))
    assert_allclose(ours.kernel_density(Q, 0.3), theirs.kernel_density(Q, 0.3))
    ours = pickle.loads(pickle.dumps(ours))
    assert_allclose(*(tree.kernel_density(Q, 0.9, "linear", return_log=True) for tree in (ours, theirs)))


def test_kernel_density_names_the_distances_that_it_takes():
    with pytest.raises(InputError, match=r"sklearn\.neighbors\.BallTree takes"):
        nearkin.KDTree([[1, 2]], metric="cosine").kernel_density([[1, 2]], 1)


@pytest.mark.parametrize("many_pairs", [-1, 2], ids=["by tables", "by searches"])
@pytest.mark.parametrize("levels", [4, 1000])
def test_two_point_correlation(levels, many_pairs, rng, monkeypatch):
    monkeypatch.setattr("nearkin.estimators.tree_statistics.MANY_PAIRS", many_pairs)
    monkeypatch.setattr("nearkin.estimators.tree_statistics.PAIRS_AT_ONCE", 2000)
    X, Q = rng.integers(levels, size=(400, 2)), rng.integers(levels, size=(20, 2))
    table = naive.distances(Q, X)
    for radii in [table[0, 0], 0, levels / 2, 0, -1], [np.inf, 1], [-1], 1, []:
        expected = [(table <= radius).sum() for radius in np.atleast_1d(radii)]
        assert_array_equal(nearkin.KDTree(X).two_point_correlation(Q, radii), expected)
