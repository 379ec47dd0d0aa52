import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearkin
from nearkin import TableClassifier, TableRegressor
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.voting import scorers


def responses(rng, n_rows):
    X = rng.normal(size=(n_rows, 3))
    chances = 1 / (1 + np.exp(3.2 - X[:, 0]))
    return X, rng.random(n_rows) < chances, chances


@pytest.mark.parametrize("options", [{}, {"score_coordinate": False}, {"max_rows": 500}])
def test_a_base_rate_undoes_an_even_sample(rng, options):
    X, y, _ = responses(rng, 20_000)
    rows = np.r_[np.flatnonzero(y), np.flatnonzero(~y)[: y.sum()]]
    fresh, _, chances = responses(rng, 1500)
    model = TableClassifier(base_rate=y.mean(), **options).fit(X[rows], y[rows])
    predicted = model.predict_proba(fresh)[:, 1]
    assert predicted.mean() == pytest.approx(chances.mean(), rel=0.15)
    assert np.corrcoef(predicted, chances)[0, 1] > 0.85
    assert model.explain(fresh[:1])[0].base_rate == pytest.approx(y.mean())


@pytest.mark.parametrize("estimator", [TableClassifier, TableRegressor])
def test_heavy_rows_decide_what_is_learned(rng, estimator):
    X = rng.normal(size=(1200, 2))
    is_heavy = np.arange(1200) < 400
    y = 1 + (np.where(is_heavy, X[:, 0], X[:, 1]) > 0)
    model = estimator().fit(X, y, sample_weight=np.where(is_heavy, 50, 1))
    assert model.predict([[1, -1], [-1, 1]]).round().tolist() == [2, 1]
    assert next(iter(model.column_importances_)) == next(iter(model.column_shares_)) == "x0"


def test_only_the_ratios_of_weights_matter_and_zero_leaves_a_row_out(rng):
    X, y, _ = responses(rng, 900)
    weights = rng.integers(3, size=900)
    model = TableClassifier().fit(X, y, sample_weight=weights)
    kept = weights > 0
    same = TableClassifier().fit(X[kept], y[kept], sample_weight=weights[kept] / 1024)
    assert_array_equal(model.predict_proba(X), same.predict_proba(X))
    assert kept[model.kneighbors(X[:9])[1]].all()
    equal = TableClassifier().fit(X, y, sample_weight=np.full(900, 0.01))
    assert_array_equal(equal.predict_proba(X), TableClassifier().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("parameters", "y", "weights", "message"),
    [
        ({}, [0, 1] * 10, [-1] + [1] * 19, "Negative"),
        ({}, [0, 1] * 10, [0, 1] * 10, "one class"),
        ({}, [0, 1] * 10, [1] * 19, "one weight for each"),
        ({"base_rate": 5}, [0, 1] * 10, None, "between 0 and 1"),
        ({"base_rate": 0.0}, [0, 1] * 10, None, "between 0 and 1"),
        ({"base_rate": 0.1}, [0, 1, 2, 3] * 5, None, "4 classes"),
        ({"base_rate": 0.1}, ["A", "B"] * 10, None, "Which class"),
    ],
)
def test_bad_weights_are_refused(parameters, y, weights, message):
    with pytest.raises(ValueError, match=message):
        TableClassifier(**parameters).fit({"x": range(20)}, y, sample_weight=weights)


def test_weighted_scores_are_those_of_repeated_rows(rng):
    truth, scores, counts = rng.random(60) < 0.4, rng.integers(6, size=(60, 2)), rng.integers(1, 4, 60)
    for score in scorers.roc_auc, scorers.r2:
        assert_allclose(score(truth, scores, 1.0 * counts), score(truth.repeat(counts), scores.repeat(counts, axis=0)))


def gifts(rng, n_rows):
    X = rng.normal(size=(n_rows, 3))
    chances, sizes = 1 / (1 + np.exp(1.5 - 1.5 * X[:, 0])), np.exp(3 + X[:, 1] / 2)
    return X, (rng.random(n_rows) < chances) * sizes * rng.gamma(8, 1 / 8, n_rows), chances, sizes


def test_an_amount_that_is_mostly_zero_is_a_chance_times_a_size(rng, tmp_path):
    X, y, *_ = gifts(rng, 3000)
    fresh, truth, chances, sizes = gifts(rng, 2000)
    nearkin.save(TableRegressor().fit(X, y), tmp_path / "model")
    model = nearkin.load(tmp_path / "model")
    chance, size = model.predict_chance_and_size(fresh)
    assert_array_equal(chance * size, model.predict(fresh))
    assert np.corrcoef(chance, chances)[0, 1] > 0.97 and np.corrcoef(size, sizes)[0, 1] > 0.93
    assert list(model.column_importances_)[:2] == ["x0", "x1"]
    low, high = model.predict_interval(fresh, 0.9).T
    assert 0.88 < ((low <= truth) & (truth <= high)).mean() < 0.95 and low.min() == 0

    (explanation,) = model.explain(fresh[:1])
    assert (explanation.chance, explanation.size) == (chance[0], size[0])
    contributions = sum(voter["contribution"] for voter in explanation.neighbours)
    assert contributions + explanation.smoothing == pytest.approx(explanation.score)
    assert all(voter["outcome"] == y[voter["row"] - 1] for voter in explanation.neighbours)
    assert explanation.base_rate == pytest.approx(y.mean())


def test_other_amounts_have_one_part(rng):
    with pytest.raises(ValueError, match="one part"):
        TableRegressor().fit({"x": range(60)}, rng.random(60)).predict_chance_and_size({"x": [1]})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("zeros", [0, 0.6])
def test_a_few_huge_amounts_do_not_wreck_the_fit(rng, sign, zeros):
    X = rng.normal(size=(3000, 3))
    means = 100 + 30 * X[:, 0].clip(-3, 3)
    y = (means + rng.normal(size=3000)) * (rng.random(3000) >= zeros)
    y[:3] = sign * 1e6
    predicted = TableRegressor().fit(X[:2000], y[:2000]).predict(X[2000:])
    assert np.abs(predicted - (1 - zeros) * means[2000:]).mean() < 5


def test_a_tail_that_the_columns_explain_is_not_capped(rng):
    x = rng.normal(size=3000)
    model = TableRegressor().fit({"x": x}, np.exp(1.5 * x) * rng.lognormal(0, 0.05, 3000))
    assert model.predict({"x": [2.5]})[0] == pytest.approx(np.exp(3.75), rel=0.25)


def test_a_capped_tail_keeps_its_total(rng):
    X = rng.normal(size=(6000, 2))
    y = rng.lognormal(X[:, 0] / 2, 1.5)
    model = TableRegressor().fit(X, y)
    assert model._model.training.adjustment.cap is not None
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.08)


def test_train_takes_a_weight_column_and_a_base_rate():

    frame = pl.DataFrame({"x": [1, 5, 2, 8], "n": ["1", "3", "0", "4"], "bought": ["no", "no", "yes", "yes"]})
    data = read_dataset(frame, "bought", ReadOptions(), DatasetOptions(weight="N", base_rate=0.2))
    assert data.row_numbers.tolist() == [0, 1, 3] and [column.type.name for column in data.table.features] == ["x"]
    assert_allclose(data.weights, [0.6, 1.8, 0.6])
    for bad in "-1", "":
        with pytest.raises(ValueError, match=r"'n'.*weight of 0 or more"):
            read_dataset(
                frame.with_columns(n=pl.Series(["1", bad, "1", "1"])),
                "bought",
                ReadOptions(),
                DatasetOptions(weight="n"),
            )


def test_a_refund_does_not_change_the_total(rng):
    X = rng.normal(size=(3000, 2))
    y = rng.lognormal(3 + X[:, 0] / 2, 1.7)
    means = [TableRegressor().fit(X, amounts).predict(X[:500]).mean() for amounts in (y, np.append(y[:-1], -5))]
    assert means[1] == pytest.approx(means[0], rel=0.05)


def test_weights_of_very_different_sizes(rng):
    X = rng.uniform(-1, 1, (1500, 2))
    weights = 0.5 ** (rng.uniform(0, 1500, 1500) / 21)
    model = TableRegressor().fit(X, X.sum(axis=1), sample_weight=weights)
    assert model.score(X, X.sum(axis=1)) > 0.8


@pytest.mark.parametrize("max_rows", [100, 500])
def test_intervals_of_two_parts_hold_when_condensed(rng, max_rows):
    X = rng.normal(size=(4000, 3))
    sizes = 10 + np.sin(3 * X[:, 0] * X[:, 1]) + rng.normal(size=4000) / 20
    y = (rng.random(4000) < 1 / (1 + np.exp(-2 * X[:, 0]))) * sizes
    low, high = TableRegressor(max_rows=max_rows).fit(X[:2000], y[:2000]).predict_interval(X[2000:]).T
    assert ((low <= y[2000:]) & (y[2000:] <= high)).mean() > 0.87


@pytest.mark.parametrize("estimator", [TableClassifier, TableRegressor])
def test_condensing_ignores_the_order_of_rows_and_keeps_no_other_id(rng, estimator, tmp_path):
    table = pl.DataFrame({"customer_id": [f"CUST{row:04}" for row in range(400)], "x": rng.random(400)})
    y, order = (3 * table["x"].to_numpy() + rng.random(400)).astype(int) + 1, rng.permutation(400)
    first, second = estimator(max_rows=40).fit(table, y), estimator(max_rows=40).fit(table[order], y[order])
    assert_allclose(first.predict(table), second.predict(table))
    nearkin.save(first, tmp_path / "model")
    assert (tmp_path / "model").read_bytes().count(b"CUST") <= 2 * 40  # as a label, and as a key


def test_each_part_has_its_own_postcode_areas(rng):
    zips = rng.choice([10101, 10901, 20101], 1500)
    y = (
        (rng.random(1500) < np.where(zips > 20000, 0.2, 0.5))
        * np.where(zips == 10901, 60, 20)
        * rng.uniform(1, 1.1, 1500)
    )
    model = TableRegressor().fit({"zip": zips}, y)
    first, second = (each.effects[0] for each in model.explain({"zip": [10101, 10901]}))
    assert first["reason"] != second["reason"] and first["effect"] < 0 < second["effect"]
