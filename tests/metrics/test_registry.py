"""The lists of names in the registry agree with the distances themselves."""

from typing import get_args

import numpy as np

from nearkin.metrics.registry import METRICS, NAN_METRICS, SPARSE_METRICS, MetricName, make_metric


def test_the_literal_lists_every_name():
    assert sorted(get_args(MetricName)) == sorted(METRICS)


def test_the_names_for_sparse_rows_and_for_nan(rng):
    metrics = {name: make_metric(name, {}, rng.random((10, 2))) for name in METRICS}
    assert all(metrics[name].sparse for name in SPARSE_METRICS)
    assert {name for name, metric in metrics.items() if metric.allows_nan} == set(NAN_METRICS)


def test_what_minkowski_promises_depends_on_its_power():
    low, high = (make_metric("minkowski", {"p": p}, np.zeros((1, 2))) for p in (0.5, 3))
    assert (low.ball_bound, low.refuses_extremes) == (False, True)
    assert (high.ball_bound, high.refuses_extremes) == (True, False)
