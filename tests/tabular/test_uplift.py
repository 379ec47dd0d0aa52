import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin import TableUplift


def campaign(rng, n_rows, treated_share=0.5):
    """The loyal buy anyway. Contact wins the young, and puts off the old."""
    table = pl.DataFrame({"loyalty": rng.random(n_rows), "age": rng.integers(20, 80, n_rows), "x": rng.random(n_rows)})
    uplift = np.select([table["age"] < 40, table["age"] > 65], [0.25, -0.1], 0)
    treated = rng.random(n_rows) < (treated_share(table) if callable(treated_share) else treated_share)
    bought = rng.random(n_rows) < 0.12 + 0.6 * table["loyalty"].to_numpy() + uplift * treated
    return table, bought, treated, uplift


@pytest.fixture(scope="module")
def model():
    table, bought, treated, _ = campaign(np.random.default_rng(0), 8000)
    return TableUplift().fit(table, np.where(bought, "yes", "no"), treated)


def test_it_finds_the_persuadable_and_not_the_loyal(model, rng):
    table, *_, uplift = campaign(rng, 1000)
    predicted = model.predict(table)
    assert np.abs(predicted - uplift).mean() < 0.05
    assert abs(np.corrcoef(predicted, table["loyalty"])[0, 1]) < 0.15
    assert model.positive_ == "yes" and next(iter(model.column_importances_)) == "age"
    assert model.column_directions_["age"] == "falls with it"


def test_a_pandas_series_named_control_marks_those_who_were_not_contacted(rng):
    table, bought, treated, _ = campaign(rng, 600)
    frame = pd.DataFrame(table.to_dict(as_series=False)).assign(control=~treated)
    model = TableUplift().fit(frame, bought.astype(int), frame["control"])
    assert_array_equal(model.predict(table), TableUplift().fit(table, bought, treated).predict(table))
    text = str(model.explain(table[:1])[0])
    assert "the chance of a response (outcome 1)" in text and "votes for a change, not for its outcome" in text
    with pytest.raises(ValueError, match="does not say which rows are the controls"):
        TableUplift().fit(table, bought, pd.Series(treated, name="test_or_control"))


def test_explain_compares_similar_treated_customers_with_similar_controls(model):
    (explanation,) = model.explain({"loyalty": [0.5], "age": [25], "x": [0.5]})
    assert explanation.treated_mean - explanation.control_mean == pytest.approx(0.25, abs=0.08)
    total = explanation.smoothing + sum(voter["contribution"] for voter in explanation.neighbours)
    assert total == pytest.approx(explanation.score)
    assert {(voter["treated"], voter["outcome"]) for voter in explanation.neighbours} == {
        (treated, outcome) for treated in (True, False) for outcome in ("yes", "no")
    }
    assert f"Contact changes the chance of 'yes' by +{100 * explanation.score:.0f} points" in str(explanation)
    assert "age is 25 (+" in str(explanation)


def test_it_is_saved_whole(model, rng, tmp_path):
    table, *_ = campaign(rng, 50)
    nearkin.save(model, tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    assert isinstance(loaded, TableUplift) and loaded.explain(table[:1]) == model.explain(table[:1])
    assert_array_equal(loaded.predict(table), model.predict(table))


def test_a_small_control_group(rng, caplog):
    table, bought, treated, uplift = campaign(rng, 12_000, 0.85)
    assert np.abs(TableUplift().fit(table, bought, treated).predict(table[:500]) - uplift[:500]).mean() < 0.07
    assert "randomised" not in caplog.text


def test_groups_that_were_not_randomised_are_named_and_allowed_for(rng, caplog):
    table, bought, treated, uplift = campaign(rng, 8000, lambda table: 0.15 + 0.7 * table["loyalty"].to_numpy())
    predicted = TableUplift().fit(table, bought, treated).predict(table[:1000])
    assert "do not look randomised" in caplog.text
    assert bought[treated].mean() - bought[~treated].mean() > uplift.mean() + 0.1
    assert predicted.mean() == pytest.approx(uplift.mean(), abs=0.035)


def test_amounts_with_a_few_huge_ones(rng):
    table, bought, treated, uplift = campaign(rng, 8000)
    spent = bought * rng.uniform(30, 50, 8000)
    spent[np.flatnonzero(~treated)[:2]] = 1e6
    predicted = TableUplift().fit(table, spent, treated).predict(table[:500])
    assert np.abs(predicted - 40 * uplift[:500]).mean() < 3


@pytest.mark.parametrize(
    ("name", "contacted", "kept_back", "control"),
    [
        ("mailed", "Y", "N", None),
        ("mailed", 1, 0, None),
        ("mailed", "Y", "N", False),
        ("household_mailed", 1, 0, None),
        ("IsHoldout", "N", "Y", None),
        ("control", False, True, None),
        ("group", "Letter", "Control", None),
        ("group", "A", "B", "b"),
        ("offer", "10% off", None, ""),
    ],
)
def test_ways_to_name_the_controls(name, contacted, kept_back, control):
    treated = np.arange(60) % 2 == 0
    column = pl.Series(name, [contacted if each else kept_back for each in treated])
    table = pl.DataFrame({"x": np.arange(60) % 7}).with_columns(column)
    model = TableUplift(control=control).fit(table, treated, column)
    assert model.predict({"x": [3]}) > 0.7 and name not in model.column_types_


@pytest.mark.parametrize(
    ("y", "treatment", "control", "message"),
    [
        ([0, 1] * 20, ["A"] * 20 + ["B"] * 20, None, "does not say which.*'A', 'B'"),
        ([0, 1] * 20, ["A"] * 20 + ["B"] * 20, "C", "no value 'C'.*'A', 'B'"),
        ([0, 1] * 20, ["A"] * 40, "A", "Every row"),
        ([0, 1] * 20, [1] * 37 + [0] * 3, None, "3 are controls"),
        ([0, 1] * 20, [1] * 20 + [0] * 19 + [None], None, "is blank"),
        ([0, 1] * 20, [1, 0], None, "treatment has 2"),
        (list("abcd") * 10, [1] * 20 + [0] * 20, None, "4 classes"),
    ],
)
def test_bad_experiments_are_refused(y, treatment, control, message):
    with pytest.raises(ValueError, match=message):
        TableUplift(control=control).fit({"x": np.arange(40) % 7}, y, treatment)


@pytest.mark.parametrize("name", ["treatment_vs_control", "not_mailed"])
def test_a_name_that_may_mean_either_group_is_asked_about(name):
    with pytest.raises(ValueError, match="does not say which"):
        TableUplift().fit({"x": np.arange(40) % 7}, [0, 1] * 20, pl.Series(name, [1] * 20 + [0] * 20))


def test_blanks_that_are_common_among_the_controls_alone_are_asked_about(rng):
    table, bought, treated, _ = campaign(rng, 1000, treated_share=0.9)
    y = np.where(bought, "yes", np.where(treated, "no", None))
    with pytest.raises(ValueError, match="rows where 'treatment' is 'false'"):
        TableUplift().fit(table, y, treated)


def test_a_stray_outcome_is_named_without_offering_more_classes(rng):
    table, bought, treated, _ = campaign(rng, 1000)
    y = ["maybe", *np.where(bought, "yes", "no")[1:]]
    with pytest.raises(ValueError, match=r"apart from 'maybe'.*is not known\.$"):
        TableUplift().fit(table, y, treated)
