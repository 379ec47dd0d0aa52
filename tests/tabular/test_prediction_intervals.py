import numpy as np
import pytest

from nearkin import TableRegressor


def coverage(model, X, y):
    low, high = model.predict_interval(X, 0.9).T
    return ((low <= y) & (y <= high)).mean()


@pytest.mark.parametrize("max_rows", [None, 40, 300])
@pytest.mark.parametrize("usual", [0, 9.99])
@pytest.mark.parametrize("tied_rows", [False, True])
def test_amounts_that_are_mostly_one_value(max_rows, usual, tied_rows, rng):
    X = rng.integers(2, size=(3000, 2)) if tied_rows else rng.normal(size=(3000, 2))
    y = usual + (rng.random(3000) < 0.015) * rng.lognormal(4, 1, 3000)
    model = TableRegressor(max_rows=max_rows).fit(X[:1000], y[:1000])
    assert coverage(model, X[1000:], y[1000:]) >= 0.88


def test_few_customers_with_many_rows_each(rng):
    groups = np.arange(160) // 4
    covered = []
    for _ in range(12):
        X = rng.normal(size=(540, 2))
        y = X[:, 0] + rng.normal(size=540)
        model = TableRegressor(max_rows=50).fit(X[groups], y[groups] + rng.normal(size=160) / 10, groups=groups)
        covered.append(coverage(model, X[40:], y[40:]))
    assert 0.86 < np.mean(covered) < 0.97


@pytest.mark.parametrize("score_coordinate", [True, False])
def test_condensing_keeps_the_mean_of_amounts_that_are_often_zero(rng, score_coordinate):
    X = rng.normal(size=(3000, 3))
    y = (rng.random(3000) < 0.3) * rng.lognormal(3 + X[:, 0] / 2, 1)
    model = TableRegressor(max_rows=300, score_coordinate=score_coordinate).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)


@pytest.mark.parametrize("spread", [0.5, 1.5])
def test_intervals_of_spend_hold_for_the_best_customers_too(rng, spread):
    X = rng.normal(size=(7000, 3))
    y = rng.lognormal(3 + X[:, 0] / 2, spread)
    low, high = TableRegressor().fit(X[:3000], y[:3000]).predict_interval(X[3000:]).T
    is_held = (low <= y[3000:]) & (y[3000:] <= high)
    assert is_held[X[3000:, 0] > 1.2].mean() > 0.82 and low.min() >= 0
