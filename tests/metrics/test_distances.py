"""Each distance against SciPy or its textbook form, its declared bounds, and its search by each engine."""

import naive
import numpy as np
import pytest
from metric_claims import check_claims
from numpy.testing import assert_allclose, assert_array_equal
from search_problems import DENSE_ENGINES
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import VALID_METRICS

from nearkin import KDTree, NearestNeighbors, pairwise_distances
from nearkin.metrics.registry import METRICS
from nearkin.search.planner import force_engine

# Other names of a case, and the inner product, which has tests of its own.
TESTED_OTHERWISE = {"minkowski", "p", "l1", "l2", "cityblock", "infinity", "inner_product"}
CASES = [name for name in METRICS if name not in TESTED_OTHERWISE]
CASES += ["p=0.5", "p=1.5", "p=3", "weighted p=2", "weighted p=2.5"]


def problem(case, columns, rng, rows=220):
    """Rows that suit the distance, its name and its parameters."""
    columns = 2 if case == "haversine" else columns
    X, parameters = rng.normal(size=(rows, columns)), {}
    if "p=" in case:
        parameters = {"p": float(case.split("=")[1])}
        if "weighted" in case:
            parameters["w"] = rng.random(columns) * (np.arange(columns) != 1)
        return X, "minkowski", parameters
    if case in naive.BOOLEAN:
        X = 1.0 * (rng.random((rows, columns * 4)) < 0.4) + (np.arange(columns * 4) == 0)
    elif case in ("chi2", "hellinger", "jensenshannon"):
        X = np.abs(X) * ((X > -1) | (np.arange(columns) == 0))
    elif case == "hamming":
        X = X.round()
    elif case == "haversine":
        X = rng.uniform(-1, 1, (rows, 2)) * [np.pi / 2, np.pi]
    elif case in ("nan_euclidean", "gower"):
        X[:, 0] = X[:, 0].round()
        X[rng.random(X.shape) < 0.2] = np.nan
        parameters = {"ranges": 1 + rng.random(columns), "categorical": [0]} if case == "gower" else {}
    elif case == "seuclidean":
        parameters = {"V": 0.1 + rng.random(columns)}
    elif case == "mahalanobis":
        parameters = {"VI": np.linalg.inv(np.cov(X @ rng.normal(size=(columns, columns)), rowvar=False))}
    return X, case, parameters


@pytest.mark.filterwarnings("ignore:Mind that")
@pytest.mark.parametrize("case", CASES)
def test_distance_on_every_engine(case, rng):
    """One test for each distance, so that parallel test runs compile its kernels only once."""
    check_claims(*problem(case, 4, rng, rows=30))
    for columns in 3, 8, 21:
        X, metric, parameters = problem(case, columns, rng)
        X, Q = X[:200], X[195:]
        table = pairwise_distances(Q, X, metric, **parameters)
        assert_allclose(table, naive.distances(Q, X, metric, **parameters), rtol=1e-9, atol=1e-14)
        expected = naive.nearest(table, 6)
        for engine in DENSE_ENGINES:
            model = NearestNeighbors(algorithm="brute", leaf_size=4, metric=metric, p=None, metric_params=parameters)
            with force_engine(engine):
                assert_array_equal(model.fit(X).kneighbors(Q, 6), expected, f"Under the engine {engine}.")
                if engine == "symmetric":
                    assert_array_equal(
                        model.kneighbors(X, 6), naive.nearest(pairwise_distances(X, X, metric, **parameters), 6)
                    )
            planner = model._index.planner
            assert planner.last_engine == (engine if engine in planner.engines else "brute")


@pytest.mark.parametrize("shift", [0, 1, 4])
def test_bray_curtis_in_a_tree_below_and_above_one(shift, rng):
    X, Q = np.split(rng.normal(size=(2050, 3)) + shift, [2000])
    model = NearestNeighbors(algorithm="kd_tree", metric="braycurtis").fit(X)
    for k in 5, 1500:
        assert_array_equal(model.kneighbors(Q, k), naive.nearest(pairwise_distances(Q, X, "braycurtis"), k))


def test_every_name_that_scikit_learn_accepts():
    assert {name for names in VALID_METRICS.values() for name in names} - set(METRICS) == {"precomputed", "pyfunc"}


@pytest.mark.parametrize("case", ["euclidean", "p=3", "weighted p=2.5", "seuclidean", "mahalanobis", "jaccard"])
def test_distance_metric_objects(case, rng):
    X, name, parameters = problem(case, 3, rng)
    metric = DistanceMetric.get_metric(name, **parameters)
    assert_allclose(pairwise_distances(X, metric=metric), metric.pairwise(X), atol=1e-13)


def test_python_functions(rng):
    X = rng.normal(size=(20, 3))

    def scaled(a, b, by):
        return by * np.abs(a - b).sum()

    expected = naive.nearest(2 * naive.distances(X, X, "manhattan"), 3)
    assert_allclose(KDTree(X, metric="pyfunc", func=scaled, by=2).query(X, 3), expected)
    assert_allclose(KDTree(X, metric=DistanceMetric.get_metric(scaled, by=2)).query(X, 3), expected)


def test_nearby_distributions_keep_their_digits():
    P, gap = np.array([[0.5, 0.5]]), 2.0**-40
    assert_allclose(pairwise_distances(P + np.array([gap, -gap]), P, "jensenshannon"), gap / 2**0.5, rtol=1e-9)
    assert_allclose(pairwise_distances(P + np.array([gap, -gap]), P, "hellinger"), gap / 2**0.5, rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_cosine_at_the_ends_of_float64(unit, rng):
    X = rng.normal(size=(10, 5))
    assert_allclose(pairwise_distances(X * unit, metric="cosine"), pairwise_distances(X, metric="cosine"), atol=1e-15)


def test_a_light_weight_brings_a_vast_power_back(algorithm):
    X = np.array([[0, 1190], *([9000 + j, 0] for j in range(300)), [1250, 0]], float)
    model = NearestNeighbors(algorithm=algorithm, p=100, metric_params={"w": [1e-3, 1]}).fit(X)
    distances, rows = model.kneighbors([[0, 0]], 1)
    assert (distances.item(), rows.item()) == (pytest.approx(1250 * 1e-3**0.01, rel=1e-13), 301)
    assert model.radius_neighbors([[0, 0]], 1180)[1][0].tolist() == [301]


@pytest.mark.parametrize(("unit", "weight"), [(1e299, 5e8), (1e-300, 1e-23), (1.0, 1e308)])
@pytest.mark.parametrize("metric", ["braycurtis", "hamming", "gower"])
def test_a_ratio_ignores_the_scale_of_its_weights(metric, unit, weight, rng):
    X, w = rng.integers(1, 5, size=(20, 3)) * unit, np.array([1, 0.5, 1])
    assert_allclose(pairwise_distances(X, metric=metric, w=w * weight), pairwise_distances(X, metric=metric, w=w))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_variance_below_float64_is_refused(metric, rng):
    with pytest.raises(ValueError, match="variance would underflow"):
        pairwise_distances(rng.normal(size=(20, 3)) * [1, 1e-170, 1], metric=metric)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_weights_that_push_a_distance_below_float64_are_refused(p):
    assert pairwise_distances([[0]], [[1e-320]], "minkowski", p=p, w=[1]).item() == 1e-320
    with pytest.raises(ValueError, match="underflow"):
        pairwise_distances([[0]], [[1e-300]], "minkowski", p=p, w=[1e-90])


@pytest.mark.parametrize(
    ("metric", "parameters", "cause"),
    [
        ("nonsense", {}, "not valid"),
        ("cosine", {"w": [1, 1]}, "no parameter 'w'"),
        ("minkowski", {"w": [1, -1]}, "non-negative"),
        ("minkowski", {"w": [1]}, "one for each column"),
        ("mahalanobis", {"VI": [[1, 0], [0, -1]]}, "semi-definite"),
        ("seuclidean", {"V": [1, 0]}, "no variance"),
        ("chi2", {}, "Negative"),
    ],
)
def test_unusable_distances_name_their_cause(metric, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        pairwise_distances([[1, -1], [1, 2]], metric=metric, **parameters)
