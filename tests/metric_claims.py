"""Checks of what a `Metric` claims about itself, on rows that are made to break a false claim."""

import naive
import numpy as np
from numpy.testing import assert_allclose

from nearkin import pairwise_distances
from nearkin.metrics.registry import make_metric
from nearkin.runtime.errors import InputError


def check_claims(X, name, parameters):
    """`X` holds some tens of rows of values near 1, which suit the distance."""
    metric = make_metric(name, parameters, X)
    check_zeros(X, name, parameters)
    check_extremes(X, name, parameters)
    variants = [X] if name == "haversine" else [X, 100 * X, X / 100]
    if metric.allows_negative and name != "haversine":
        variants.append(np.vstack([np.abs(X[::2]), -np.abs(X[1::2])]))
    for rows in variants:
        check_bounds(rows, name, parameters)


def check_zeros(X, name, parameters):
    X = X * (np.arange(X.size).reshape(X.shape) % 3 > 0)
    X[0] = 0
    try:
        table = pairwise_distances(X, metric=name, **parameters)
    except InputError as error:
        assert "overflow" not in str(error), "Zeros give NaN or infinity. Guard each division with `where`."
        return
    with np.errstate(all="ignore"):
        expected = naive.distances(X[1:], X[1:], name, **parameters)
    is_defined = np.isfinite(expected)
    assert_allclose(table[1:, 1:][is_defined], expected[is_defined], rtol=1e-9, atol=1e-14)


def check_extremes(X, name, parameters):
    """Rows that differ stay apart however small or large they are, or else they are refused."""
    are_apart = pairwise_distances(X, metric=name, **parameters) > 1e-9
    for unit in 1e-20, 1e-90, 1e-110, 1e-200, 1e100, 1e200:
        try:
            table = pairwise_distances(X * unit, metric=name, **parameters)
        except InputError:
            continue
        assert (table[are_apart] > 0).all(), f"Rows of size {unit} differ, but their distance is rounded to 0."


def check_bounds(X, name, parameters):
    metric, table = make_metric(name, parameters, X), naive.distances(X, X, name, **parameters)
    to_rdist = np.vectorize(metric.dist_to_rdist, otypes=[float])
    for rdist in 0.01, 0.9, 3.0:
        assert to_rdist(metric.rdist_to_dist(rdist)) >= rdist * (1 - 1e-12), "dist_to_rdist must undo rdist_to_dist."
    if metric.ball_bound:
        by_way_of_a_third = (table[:, :, None] + table[None]).min(axis=1)
        assert (table <= by_way_of_a_third * (1 + 1e-12)).all(), "ball_bound: the triangle inequality does not hold."
    if metric.box_bound:
        for inside in np.split(np.arange(len(X)), len(X) // 5):
            clipped = X.clip(X[inside].min(axis=0), X[inside].max(axis=0))
            to_box = naive.distances(X, clipped, name, **parameters).diagonal()
            is_bounded = to_rdist(to_box) <= to_rdist(table[:, inside].min(axis=1)) * (1 + 1e-12)
            assert is_bounded.all(), "box_bound: a row in a box is nearer than the query clipped to that box."
    if metric.norm is not None:
        weights = {} if metric.weights is None else {"w": metric.weights}
        by_norm = naive.distances(X, X, "minkowski", p=metric.norm, **weights)
        assert_allclose(table, by_norm, rtol=1e-9, err_msg="norm, which may be inherited: it is not that Lp distance.")
    if metric.bounding_metric() is not metric:
        embedded = metric.embed(metric.prepare(X))[0].normalized()
        is_bounded = naive.distances(embedded, embedded, "sqeuclidean") <= to_rdist(table) * (1 + 1e-9) + 1e-14
        assert is_bounded.all(), "bounding_metric: between embedded rows, it exceeds the real rdist."
