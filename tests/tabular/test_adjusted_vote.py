"""The adjusted vote and kriging against plain NumPy, and what they are for."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import log_loss, roc_auc_score

from nearkin import TableClassifier, TableRegressor
from nearkin.tabular import kriging, sample
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.distance import Points
from nearkin.tabular.explain.contributions import neighborhoods
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.vote import VoteParams
from nearkin.voting.targets import RegressionTarget, make_class_target

COEFFICIENTS = (0.7, -0.2, 0.3, 0.1)


def random_training_set(rng, n_classes, n_rows=300, levels=None, weighted=False):
    """With `levels`, the coordinates lie on a grid, so that rows repeat and distances tie."""
    X = (rng.normal(size=(n_rows, 5)) if levels is None else rng.integers(levels, size=(n_rows, 3))).astype("f4")
    if n_classes:
        target = make_class_target("y", np.arange(n_rows) % n_classes, np.arange(n_classes))
    else:
        target = RegressionTarget("y", 50 + 10 * rng.normal(size=n_rows))
    link = {0: "identity", 2: "logit"}.get(n_classes, "softmax")
    scores = rng.normal(size=(n_classes if link == "softmax" else 1, n_rows)).astype("f4")
    adjustment = Adjustment(link, 0.0 if n_classes else 50.0, -1.0 if n_classes == 2 else 2.0, scores)
    return TrainingSet.build(X, target, rng.uniform(0.5, 2, n_rows) if weighted else None, adjustment)


def slow_vote(training, query, score, params):
    """A uniform vote, one row at a time."""
    adjustment, weights = training.adjustment, training.sample_weight
    is_amount = training.target.task == "regression"
    observed = training.target.values[:, None] if is_amount else np.eye(len(training.prior))[training.target.values]
    expected, of_query = adjustment.expected(adjustment.scores), adjustment.expected(score[:, None])[0]
    X = training.coordinates.astype(float)
    distances = cdist([query], X)[0]

    def last_place(k):
        return min(d for d in distances if weights[distances <= d + 1e-9].sum() >= k - 1e-9)

    nearer, tied = distances < last_place(params.k) - 1e-9, abs(distances - last_place(params.k)) <= 1e-9
    places = weights * (nearer + tied * (params.k - weights[nearer].sum()) / weights[tied].sum())
    if is_amount:
        levels = of_query + places @ (observed - expected) / (params.k + params.smoothing)
    else:
        levels = np.log(of_query * (places @ observed + params.smoothing) / (places @ expected + params.smoothing))

    unit = last_place(kriging.PLACES)
    near = np.flatnonzero(distances < unit - 1e-9)
    for number, (length, nugget) in enumerate(zip(kriging.LENGTHS, kriging.NUGGETS, strict=True)):
        between = 1 / (1 + (cdist(X[near], X[near]) / unit / length) ** 2) + np.diag(nugget / weights[near])
        kriged = np.zeros(len(X))
        kriged[near] = np.linalg.solve(between, 1 / (1 + (distances[near] / unit / length) ** 2))
        votes = kriged + (1 - kriged.sum()) * places / params.k
        levels = levels + params.kriging[number] * (votes - places / params.k) @ (observed - expected)
        levels = levels + params.kriging[2 + number] * (votes @ expected - of_query)
    return levels if is_amount else np.exp(levels) / np.exp(levels).sum()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("levels", [None, 5])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_vote_is_the_slow_one_and_adds_up(rng, n_classes, levels, weighted):
    training = random_training_set(rng, n_classes, levels=levels, weighted=weighted)
    queries = random_training_set(rng, n_classes, 8, levels).points(np.arange(8))
    params = VoteParams(40, "uniform", 0.5, COEFFICIENTS)
    values = training.predict(queries, params, None).values
    slow = [slow_vote(training, *query, params) for query in zip(queries.coordinates, queries.scores.T, strict=True)]
    assert_allclose(values, slow, rtol=1e-9)
    for neighbors, value in zip(neighborhoods(training, params, queries, np.zeros(8, int), None), values, strict=True):
        assert neighbors.votes.sum() == pytest.approx(1)
        assert neighbors.smoothing + neighbors.contributions.sum() == pytest.approx(value[0])


@pytest.mark.parametrize("levels", [None, 5])
def test_a_row_left_out_is_as_if_it_were_not_there(rng, levels):
    training = random_training_set(rng, 3, levels=levels, weighted=True)
    params = VoteParams(30, "epanechnikov", 1.0, COEFFICIENTS)
    rows = np.arange(5)
    together = training.predict(training.points(rows), params, None, leave_out=rows).values
    for row in rows:
        others = training.subset(np.delete(np.arange(training.n_rows), row))
        assert_allclose(others.predict(training.points(rows[[row]]), params, None).values[0], together[row])


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_where_the_same_is_expected_of_everyone_it_is_the_plain_vote(rng, n_classes):
    training = random_training_set(rng, n_classes)
    training = training.rescored(training.adjustment.scores[:, :1].repeat(training.n_rows, axis=1))
    queries, params = training.points(np.arange(20)), VoteParams(9, "gaussian", 0.0)
    plain = replace(training, adjustment=None).predict(Points(queries.coordinates, None), params, None)
    assert_allclose(training.predict(queries, params, None).values, plain.values, atol=1e-12)


def test_neighbours_find_what_the_score_model_cannot(rng):
    X = rng.uniform(-1, 1, (3000, 3))
    y = np.sin(5 * X.sum(axis=1)) + rng.normal(size=3000) / 20
    model = TableRegressor().fit(X[:2000], y[:2000])
    prediction = model._model.predict(model._typed_table(X[2000:], None))
    with_them, without = (np.std(values[:, 0] - y[2000:]) for values in (prediction.values, prediction.expected))
    assert with_them < 0.75 * without
    assert model.smoothing_ <= 1 and model.column_shares_["(score)"] == 0


def test_adjusting_beats_the_plain_vote_where_many_columns_add_up(rng):
    X = rng.normal(size=(2500, 12))
    y = rng.random(2500) < 1 / (1 + np.exp(-X.sum(axis=1)))
    adjusted, plain = (TableClassifier(score_coordinate=on).fit(X[:1500], y[:1500]) for on in (True, False))
    losses = [log_loss(y[1500:], model.predict_proba(X[1500:])) for model in (adjusted, plain)]
    assert losses[0] < 0.85 * losses[1]
    voters = plain.explain(X[:1])[0].neighbours
    assert all(voter["adjusted"] == voter["outcome"] for voter in voters)
    assert_array_equal(adjusted.predict_proba(X[:40])[7], adjusted.predict_proba(X[7:8])[0])


def rare_responses(rng, n_rows, rate):
    X = rng.normal(size=(n_rows, 4))
    chances = np.exp(0.9 * X[:, 0] - 0.6 * X[:, 1])
    return X, rng.random(n_rows) < chances * rate / chances.mean(), chances


@pytest.mark.parametrize("score_coordinate", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_fifty_responders_are_enough_to_rank(seed, score_coordinate):
    rng = np.random.default_rng(seed)
    X, y, _ = rare_responses(rng, 6000, 50 / 6000)
    fresh, _, chances = rare_responses(rng, 500, 0.01)
    model = TableClassifier(score_coordinate=score_coordinate).fit(X, y)
    assert roc_auc_score(chances > np.median(chances), model.predict_proba(fresh)[:, 1]) > 0.8


def test_a_sample_keeps_the_rare_rows_and_their_true_rate(rng, monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 1500)
    X, y, chances = rare_responses(rng, 30_000, 0.005)
    model = TableClassifier().fit(X, y)
    predicted = model.predict_proba(X[:600])[:, 1]
    assert model.n_neighbors_ >= 2000
    assert np.corrcoef(np.log(predicted), np.log(chances[:600]))[0, 1] > 0.85
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.2)


def test_a_rare_class_that_stands_apart_is_found_by_a_plain_vote_too(rng):
    X = rng.uniform(size=(4000, 2))
    y = (abs(X - 0.5) < 0.06).all(axis=1)
    assert TableClassifier(score_coordinate=False).fit(X, y).predict([[0.5, 0.5], [0.2, 0.5]]).tolist() == [True, False]


def test_more_classes_than_can_be_scored_get_the_plain_vote(rng):
    y = np.arange(1400) % 70
    X = pl.DataFrame({"a": y % 7 + rng.normal(size=1400) / 9, "b": y // 7 + rng.normal(size=1400) / 9})
    model = TableClassifier(scaling="standard").fit(X[:1100], y[:1100])
    assert model._model.training.adjustment is None and model.score(X[1100:], y[1100:]) > 0.95
