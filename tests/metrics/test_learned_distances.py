"""Distances that learn from the rows, on redundant columns; and coordinates that cannot be radians."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearkin import BallTree, NearestNeighbors, pairwise_distances

RNG = np.random.default_rng(4)
A = RNG.integers(0, 500, (120, 2)).astype(float)
REAL = RNG.normal(size=(120, 2)) * [1, 1e-6] + [1e4, 0]
ONE_HOT = np.eye(4)[RNG.integers(4, size=120)]
REDUNDANT = {
    "a total": (A, np.c_[A, A.sum(axis=1)]),
    "a copy in other units": (REAL, np.c_[REAL[:, 0] * 0.3048 + 7, REAL]),
    "one-hot": (np.c_[A, ONE_HOT[:, 1:]], np.c_[A, ONE_HOT]),
    "a constant": (A, np.c_[A, np.full(120, 0.1)]),
    "float32": ((A / 7).astype("f4"), np.c_[A / 7, A.sum(axis=1) / 7].astype("f4")),
    "more columns than rows": (A[:3], np.c_[A, A * 2, A[:, ::-1] - A][:3]),
}


@pytest.mark.parametrize("case", REDUNDANT)
def test_mahalanobis_leaves_out_redundant_columns(case):
    needed, everything = REDUNDANT[case]
    expected = pairwise_distances(needed, metric="mahalanobis", VI=np.linalg.inv(np.cov(needed, rowvar=False)))
    assert_allclose(pairwise_distances(everything, metric="mahalanobis"), expected, atol=1e-5)
    nearest = NearestNeighbors(n_neighbors=3, metric="mahalanobis").fit(everything).kneighbors(everything)[0]
    assert_allclose(nearest, np.sort(expected)[:, :3], atol=1e-5)


def test_a_given_covariance_may_have_no_inverse():
    needed, everything = REDUNDANT["one-hot"]
    found = pairwise_distances(everything, metric="mahalanobis", V=np.cov(everything, rowvar=False))
    assert_allclose(found, pairwise_distances(needed, metric="mahalanobis"), atol=1e-6)


def test_a_small_but_real_direction_counts():
    faint = np.c_[A, A.sum(axis=1) + 1e-5 * ONE_HOT[:, 0]]
    expected = pairwise_distances(np.c_[A, ONE_HOT[:, 0]], metric="mahalanobis")
    assert_allclose(pairwise_distances(faint, metric="mahalanobis"), expected, atol=1e-5)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
@pytest.mark.parametrize(
    ("rows", "cause"), [([[1, 2], [np.nan, 3], [0, 0]], "X contains NaN"), ([[1, 2]], "two or more")]
)
def test_errors_blame_the_rows_and_not_a_parameter_never_given(metric, rows, cause):
    with pytest.raises(ValueError, match=cause):
        NearestNeighbors(metric=metric).fit(rows)


def test_haversine_warns_of_degrees():
    cities = np.array([[48.86, 2.35], [50.85, 4.35]])
    with warnings.catch_warnings(action="error"):
        tree = BallTree(np.radians([*cities, [-90, 180], [90, 359]]).astype(np.float32), metric="haversine")
    for call in tree.query, lambda rows: BallTree(rows, metric="haversine"), lambda rows: tree.query([[0.3, 32.6]]):
        with pytest.warns(UserWarning, match="radians"):
            call(cities)


@pytest.mark.parametrize("constant", [0.0, 0.1])
def test_a_constant_column_adds_nothing_to_seuclidean(constant, rng):
    rows = rng.normal(size=(30, 2))
    padded = np.column_stack([rows, np.full(30, constant)])
    assert_allclose(pairwise_distances(padded, metric="seuclidean"), pairwise_distances(rows, metric="seuclidean"))
