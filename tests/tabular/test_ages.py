"""Table models count dates as ages, and derive columns from them where those help."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

import nearkin
from nearkin.estimators.state import get_table_model
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tabular.dataset import read_dataset
from nearkin.tabular.dates.scoring_date import DateFinder
from nearkin.tabular.dates.selection import helpful_columns
from nearkin.tabular.sample import draw_sample

TODAY = date(2025, 9, 1)


def days_ago(ages, today=TODAY):
    return pl.Series(np.datetime64(today) - np.asarray(ages).astype("timedelta64[D]"))


def customers(seed, days_later=0, n=800):
    rng = np.random.default_rng(seed)
    today = TODAY + timedelta(days_later)
    recency = np.append(0, rng.exponential(100, n - 1).astype(int))
    columns = {
        "last order": days_ago(recency, today),
        "born": days_ago(rng.integers(7000, 30_000, n), today),
        "renewal": days_ago(-rng.integers(1, 365, n), today),
        "orders": rng.poisson(3, n),
    }
    return pl.DataFrame(columns), rng.random(n) < 0.05 + 0.8 * np.exp(-recency / 40)


@pytest.fixture(scope="module")
def model():
    return nearkin.TableClassifier().fit(*customers(0))


@pytest.mark.parametrize("days", [30, 91, 365, 5000])
def test_moving_the_calendar_on_changes_no_score(model, days):
    expected = model.predict_proba(customers(1)[0])
    assert_array_equal(model.predict_proba(customers(1, days)[0]), expected)
    later = nearkin.TableClassifier().fit(*customers(0, days))
    assert (model.as_of_, later.as_of_) == (TODAY, TODAY + timedelta(days))
    assert_array_equal(later.predict_proba(customers(1, days)[0]), expected)


def test_given_the_date_a_row_is_scored_alone(model, tmp_path):
    rows, as_of = customers(1, 91)[0], TODAY + timedelta(91)
    nearkin.save(model, tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    expected = model.predict_proba(rows)[7:8]
    with pytest.raises(ValueError, match=r"too few dates.*Set as_of"):
        loaded.predict(rows[7])
    assert_array_equal(loaded.predict_proba(rows[7], as_of=as_of), expected)
    assert_array_equal(loaded.set_params(as_of=str(as_of)).predict_proba(rows[7]), expected)
    assert loaded.as_of_ == TODAY
    (explanation,) = loaded.explain(rows[7])
    last_order = next(column for column in explanation.columns if column["column"] == "last order")
    assert last_order["value"] == str(rows["last order"][7]) and last_order["everyone"].endswith("days ago")
    assert max(voter["values"]["last order"] for voter in explanation.neighbours) <= str(TODAY)


def test_the_constructors_date_serves_rows_that_show_no_other(model):
    dated = nearkin.TableClassifier(as_of=datetime(2025, 9, 1, 12)).fit(*customers(0))
    rows, later = customers(1)[0], customers(1, 365)[0]
    assert_array_equal(dated.predict_proba(rows[7]), model.predict_proba(rows)[7:8])
    assert_array_equal(dated.predict_proba(later), model.predict_proba(rows))
    with pytest.raises(ValueError, match="Set as_of"):
        dated.predict(later[0])


def test_dates_that_carry_nothing_are_not_asked_for():
    rows, _ = customers(0)
    assert nearkin.TableClassifier().fit(rows, rows["orders"] > 3).predict(customers(1, 365)[0][0]).shape == (1,)


def test_a_column_that_the_model_does_not_need_may_show_the_date(model):
    finder, later = DateFinder(get_table_model(model).calendar, {"born": 1.0}), customers(1, 365)[0]
    assert finder.find_for(RawBatch(later), None, None) == finder.calendar.day + 365
    for unreadable in later.select("born"), later.with_columns(pl.lit("soon").alias("last order")):
        with pytest.raises(ValueError, match="no dates of past events"):
            finder.find_for(RawBatch(unreadable), None, None)


def test_never_stays_never():
    def with_never(seed, days_later=0):
        rows, y = customers(seed, days_later)
        never = pl.when(pl.col("orders") > 3).then(date(9999, 12, 31)).otherwise("renewal")
        return rows.with_columns(renewal=never).drop("orders"), y | (rows["orders"] > 3).to_numpy()

    model, later = nearkin.TableClassifier().fit(*with_never(0)), with_never(1, 365)[0]
    assert_array_equal(model.predict_proba(later), model.predict_proba(with_never(1)[0]))
    assert "9999-12-31" in str(model.explain(later.sort("renewal")[-1], as_of="2026-09-01")[0])


@pytest.mark.parametrize("columns", [["last order", "born"], ["born"], ["renewal"]])
def test_cross_validation_needs_no_date(columns):
    rows, y = customers(0, n=200)
    cross_val_score(nearkin.TableClassifier(learn=False), rows.select(columns), y, cv=3, error_score="raise")


def test_the_date_does_not_depend_on_batches_or_order(model, monkeypatch):
    finder, rows = get_table_model(model).date_finder, customers(1, 91)[0].sort("last order")
    for size in 97, 800:
        monkeypatch.setattr(TableSource, "_batches", lambda _, size=size: map(RawBatch, rows.iter_slices(size)))
        assert finder.find_for(RawBatch(rows), None, None) == finder.calendar.day + 91


def test_the_commands_print_and_ask_for_the_date(cli):
    rows, y = customers(0)
    rows.with_columns(y=y).write_csv("past.csv")
    customers(1, 91)[0].write_csv("later.csv")
    customers(1, 91)[0][:3].write_csv("few.csv")
    assert "as of 2025-09-01" in cli("train", "past.csv", "--target", "y", "-o", "model")[1]
    assert "as of 2025-09-01" in cli("info", "model")[1]
    _, scored, notes = cli("predict", "model", "later.csv")
    assert "as of 2025-12-01" in notes
    code, _, notes = cli("predict", "model", "few.csv")
    assert code == 1 and "Set --as-of" in notes
    assert scored.startswith(cli("predict", "model", "few.csv", "--as-of", "2025-12-01")[1])
    _, explained, notes = cli("explain", "model", "later.csv", "--row", 2, "--json")
    assert json.loads(explained)["score"] == pl.read_csv(scored.encode())["probability"][1]
    assert "as of 2025-12-01" in notes
    assert "Write --as-of as" in cli("predict", "model", "later.csv", "--as-of", "soon")[2]

    options = "--target", "y", "--folds", 2, "--cv", "time", "--time", "last order", "--report", "report.html"
    assert "as of 2025-09-03" in cli("evaluate", "past.csv", *options, "--as-of", "2025-09-03")[1]
    rows.select("born", y=pl.col("born") > date(1980, 1, 1)).write_csv("births.csv")
    assert "Train with --as-of" in cli("train", "births.csv", "--target", "y", "-o", "model")[2]


def trips(rng, n=3000, days=1200):
    booked = np.datetime64("2025-09-01T00:00") - rng.integers(0, days * 1440, n).astype("timedelta64[m]")
    travel = booked + rng.exponential(3 * 1440, n).astype("timedelta64[m]")
    return pl.DataFrame({"booked": booked.astype("datetime64[us]"), "travel": travel.astype("datetime64[us]")})


AGE = (pl.col("booked").max() - pl.col("booked")).dt.total_days()


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (pl.col("booked").dt.weekday() == 5, ["booked (weekday)"]),
        (pl.col("travel").dt.hour() < 6, ["travel (hour)"]),
        (pl.col("booked").dt.month() == 12, ["booked (month)"]),
        (pl.col("travel") - pl.col("booked") < timedelta(1), ["booked to travel"]),
        (pl.lit(0), []),
        (5 * (AGE < 30), []),
        (20 * (AGE < 3), []),
        (AGE / 100, []),
    ],
)
def test_a_derived_column_is_used_only_if_it_helps(rng, effect, expected):
    rows = trips(rng).with_columns(y=effect.cast(pl.Float64) + pl.Series(rng.normal(size=3000)))
    data = read_dataset(rows, "y", ReadOptions())
    assert [column.name for column in helpful_columns(draw_sample(data.table, data.target, None, 0))] == expected


def test_one_year_shows_no_season(rng):
    rows = trips(rng, days=365).with_columns(y=(pl.col("booked").dt.month() == 12) + pl.Series(rng.normal(size=3000)))
    data = read_dataset(rows, "y", ReadOptions())
    assert helpful_columns(draw_sample(data.table, data.target, None, 0)) == []


def test_a_model_with_derived_columns_needs_only_the_files(rng, tmp_path):
    rows = trips(rng, 1000)
    y = (rows["booked"].dt.weekday() == 5) | (rows["travel"] - rows["booked"] < timedelta(1))
    nearkin.save(nearkin.TableClassifier().fit(rows[:800], y[:800]), tmp_path / "model")
    model = nearkin.load(tmp_path / "model")
    assert model.score(rows[800:], y[800:]) > 0.95
    assert set(model.column_shares_) - {"(score)"} == set(model.column_types_) == {"booked", "travel"}
    row = {"booked": ["2025-08-29 10:00"], "travel": ["2025-09-01 10:00"]}
    values = {column["column"]: column["value"] for column in model.explain(row, as_of="2025-09-01")[0].columns}
    assert (values["booked (weekday)"], values["booked to travel"]) == ("Friday", "3 days")


def edited(table, days_later):
    ages = np.random.default_rng(5).integers(0, 300, len(table))
    return table.with_columns(last_modified=days_ago(ages, TODAY + timedelta(days_later)))


def test_a_late_bookkeeping_date_changes_no_score(model):
    table, bought = customers(0)
    with_edits = nearkin.TableClassifier().fit(edited(table, 60), bought)
    assert with_edits.as_of_ == TODAY and with_edits.column_types_["last_modified"] == "ignored"
    later = customers(1, 90)[0]
    assert_array_equal(with_edits.predict_proba(edited(later, 90)), model.predict_proba(later))
    assert_array_equal(with_edits.predict_proba(later), model.predict_proba(later))


@pytest.mark.parametrize(("in_training", "in_scoring"), [(60, 90), (0, 150)])
def test_a_bookkeeping_date_at_odds_with_the_main_one_raises_a_question(in_training, in_scoring):
    table, bought = customers(0)
    as_of = TODAY + timedelta(in_training)
    fitted = nearkin.TableClassifier(as_of=as_of).fit(edited(table, in_training), bought)
    assert fitted.as_of_ == as_of
    with pytest.raises(ValueError, match="'last order' has moved on by 90 days, but other dates by"):
        fitted.predict(edited(customers(1, 90)[0], in_scoring))


def test_the_question_names_the_date_that_was_updated_in_bulk():
    table, bought = customers(0)
    fitted = nearkin.TableClassifier().fit(table.with_columns(edited=days_ago(np.arange(len(table)) % 30)), bought)
    with pytest.raises(ValueError, match=r"'edited' ends on 2025-11-30.*in bulk"):
        fitted.predict(customers(1, 90)[0].with_columns(edited=TODAY + timedelta(90)))


def test_evaluate_sets_a_late_bookkeeping_date_aside_too():
    table, bought = customers(0)
    table = edited(table, 60).with_columns(bought=bought)
    inferred = nearkin.evaluate(table, "bought", cv="kfold", folds=2).to_dict()
    assert (inferred["as_of"], inferred["columns"]["last_modified"]) == ("2025-09-01", "ignored")
    given = nearkin.evaluate(table, "bought", cv="kfold", folds=2, as_of="2025-10-31").to_dict()
    assert (given["as_of"], given["columns"]["last_modified"]) == ("2025-10-31", "date")


def test_a_fold_of_a_table_sorted_by_a_bookkeeping_date_is_of_the_same_day():
    table, bought = customers(0)
    table = edited(table, 60).with_columns(bought=bought).sort("last_modified")
    train, test = table[:600], table[600:]
    fitted = nearkin.TableClassifier().fit(train.drop("bought"), train["bought"])
    finder = get_table_model(fitted).date_finder
    assert finder.find_for(RawBatch(test), None, None) == finder.calendar.day
