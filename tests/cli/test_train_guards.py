"""Ordinary campaign files that would give a confident, wrong list: each gets a right model or a short question."""

import shlex
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.evaluation.guards.even_split import find_even_split
from nearkin.evaluation.guards.training import check_before_training
from nearkin.tables.raw import ReadOptions
from nearkin.tabular import dataset
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.tabular.leaks import verdict

ROWS = 600
TRAIN = "train", "donors.csv", "-o", "model.nearkin"


@pytest.fixture
def donors(rng):
    age = rng.integers(20, 80, ROWS)
    gave = rng.random(ROWS) < age / 200
    amount = gave * rng.uniform(5, 60, ROWS).round(2)
    return pl.DataFrame({"age": age, "income": rng.normal(50, 9, ROWS), "gave": gave.astype(int), "gift size": amount})


def read(outcomes, **options):
    table = {"x": np.random.default_rng(0).random(len(outcomes)), "y": outcomes}
    return read_dataset(table, "y", ReadOptions(), DatasetOptions(**options))


def test_leaks_stop_train_until_either_remedy_is_typed(cli, donors):
    donors.with_columns(thanked=pl.when(pl.col("gave") == 1).then(pl.lit("card"))).write_csv("donors.csv")
    Path("model.nearkin").write_text("an earlier model")
    code, _, message = cli(*TRAIN, "--target", "gave")
    assert code == 1 and Path("model.nearkin").read_text() == "an earlier model"
    drop, keep = (shlex.split(line.partition(", add ")[2]) for line in message.splitlines()[-2:])
    assert drop == ["--drop", "gift size", "--drop", "thanked"]
    assert cli(*TRAIN, "--target", "gave", *drop[:2])[0] == cli(*TRAIN, "--target", "gave", *keep[:2])[0] == 1
    assert cli(*TRAIN, "--target", "gave", *drop)[0] == 0
    assert list(nearkin.load("model.nearkin").column_types_) == ["age", "income"]
    code, _, notes = cli(*TRAIN, "--target", "gave", *keep)
    assert code == 0 and notes.count("kept as asked") == 2
    assert "both --drop and --keep" in cli(*TRAIN, "--target", "gave", *keep, *drop)[2]


def test_an_uplift_model_is_checked_against_the_outcome(cli, donors, rng):
    donors.with_columns(mailed=rng.integers(0, 2, ROWS)).write_csv("donors.csv")
    code, _, message = cli(*TRAIN, "--target", "gave", "--treatment", "mailed")
    assert code == 1 and "--drop 'gift size'\n" in message
    with pytest.warns(nearkin.LeakWarning, match="gift size"):
        nearkin.TableUplift().fit(donors.drop("gave"), donors["gave"], rng.integers(0, 2, ROWS))


def test_a_leaking_id_is_only_noted(cli, donors):
    receipts = [f"R{row:06}" if gave else None for row, gave in enumerate(donors["gave"])]
    donors.drop("gift size").with_columns(receipt_id=pl.Series(receipts)).write_csv("donors.csv")
    code, _, notes = cli(*TRAIN, "--target", "gave")
    assert code == 0 and "'receipt_id' seems to be filled in after" in notes


def test_train_tells_of_drift_repeats_and_imbalance_and_seeks_repeats_once(cli, rng, monkeypatch):
    customers = pl.DataFrame({"customer_id": [f"C{row:05}" for row in range(ROWS)], "x": rng.random(ROWS)})
    table = customers.with_columns(y=rng.random(ROWS) < np.linspace(0, 0.4, ROWS), same=1)
    pl.concat([table, table.tail(30)]).write_csv("donors.csv")
    searches, find = [], dataset.find_repeats
    monkeypatch.setattr(dataset, "find_repeats", lambda *arguments: searches.append(1) or find(*arguments))
    code, _, notes = cli(*TRAIN, "--target", "y")
    assert code == 0 and len(searches) == 1
    assert all(words in notes for words in ("drifts", "30 rows repeat", "accuracy misleads", "'same' is ignored"))


def test_fit_warns_at_the_callers_line_unless_the_column_is_kept(donors, tmp_path):
    X, y = donors.drop("gave"), donors["gave"]
    with pytest.warns(nearkin.LeakWarning, match=r"keep=\['gift size'\]") as caught:
        nearkin.TableClassifier().fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error", nearkin.LeakWarning)
        nearkin.TableClassifier().fit(X.drop("gift size"), y)
        nearkin.save(nearkin.TableClassifier(keep=["Gift Size"]).fit(X, y), tmp_path / "model")
    assert nearkin.load(tmp_path / "model").keep == ["Gift Size"]


def test_evaluate_screens_once_and_says_what_was_kept(donors, monkeypatch):
    screenings, screen = [], verdict.leaking_columns
    monkeypatch.setattr(verdict, "leaking_columns", lambda *arguments: screenings.append(1) or screen(*arguments))
    findings = nearkin.evaluate(donors, "gave", keep=["gift size"], cv="kfold", folds=2).to_dict()["findings"]
    kinds = [finding["kind"] for finding in findings]
    assert "kept" in kinds and "leak" not in kinds and len(screenings) == 1


def test_blank_amounts_are_asked_about_and_zero_gives_the_clean_files_model(cli, donors):
    clean = donors.drop("gave")
    blanked = clean.with_columns(pl.col("gift size").replace(0, None))
    blanked.write_csv("donors.csv")
    for command in TRAIN, ("evaluate", "donors.csv"):
        code, _, message = cli(*command, "--target", "gift size")
        assert code == 1 and "--blank-target zero" in message and "--blank-target skip" in message
    X = clean.drop("gift size")
    with pytest.raises(ValueError, match='blank_target="zero"'):
        nearkin.TableRegressor().fit(X, blanked["gift size"])
    expected = nearkin.TableRegressor().fit(X, clean["gift size"]).predict(X)
    assert (nearkin.TableRegressor(blank_target="zero").fit(X, blanked["gift size"]).predict(X) == expected).all()
    assert cli(*TRAIN, "--target", "gift size", "--blank-target", "zero")[0] == 0
    assert nearkin.load("model.nearkin").predict(X) == pytest.approx(expected)
    assert cli(*TRAIN, "--target", "gift size", "--blank-target", "skip")[0] == 0
    assert nearkin.load("model.nearkin").n_samples_fit_ == donors["gave"].sum()


@pytest.mark.parametrize(
    "cells",
    [
        [10, 25, 50, None],
        [10.0, 25.0, 50.0, np.nan],
        ["$10.00", "$25.00", "$50.00", ""],
        ["10,00 €", "25,00 €", "50,00 €", " "],
        ["10", "25", "50", "NA"],
    ],
)
def test_blank_amounts_in_any_form(cells):
    with pytest.raises(ValueError, match="never 0"):
        read(cells * 20)
    assert read(cells * 20, blank_target="zero").target.values.tolist() == [10, 25, 50, 0] * 20


@pytest.mark.parametrize("yes", ["Y", "yes", "x", "bought", "1", 1, 1.0, True, "TRUE"])
def test_one_class_and_blanks(yes):
    cells = [yes, yes, None] * 20
    with pytest.raises(ValueError, match="If a blank means no"):
        read(cells)
    target = read(cells, blank_target="zero").target
    assert (target.values == target.positive).tolist() == [True, True, False] * 20
    X = {"x": range(60)}
    with pytest.raises(ValueError, match="If a blank means no"):
        nearkin.TableClassifier().fit(X, cells)
    model = nearkin.TableClassifier(blank_target="zero").fit(X, cells)
    assert model.positive_ == yes and model.n_samples_fit_ == 60


@pytest.mark.parametrize("classes", [("Y", "N"), ("won", "lost"), (1, -1), (True, False), ("gold", "silver", "no")])
def test_blanks_join_the_class_that_says_no(classes):
    cells = [*classes, None] * 20
    assert read(cells, blank_target="skip").rows_without_target == 20
    values = read(cells, blank_target="zero").target.values
    assert len(set(values)) == len(classes) and values[-1] == values[-2]


@pytest.mark.parametrize("classes", [("yes", "no"), (1, 0), (True, False), ("won", "lost"), ("Y", "N", "pending")])
def test_many_blanks_beside_yes_and_no_are_asked_about(classes):
    cells = [*classes, None] * 20
    with pytest.raises(ValueError, match=r"blank in 20 of .* means no, add .*zero.*skip"):
        read(cells)
    with pytest.raises(ValueError, match="If a blank means no"):
        nearkin.TableClassifier().fit({"x": range(len(cells))}, cells)


@pytest.mark.parametrize(
    ("spellings", "n_classes"),
    [
        (["Yes", "Y", "1", "TRUE", "No", "N", "0", "maybe"], 3),
        (["yes", "no", "0", "1", "2"], 5),
        (["Y", "N", "T", "yes"], 3),
        (["N", "S", "E", "W", "no"], 5),
        (["Y", "N", "1", "0", "U"], 3),
        (list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 26),
    ],
)
def test_spellings_of_yes_and_no_merge_beside_other_values(spellings, n_classes):
    assert len(read(spellings * 20).target.classes) == n_classes


@pytest.mark.parametrize("positive", ["Yes", "Y", "1"])
def test_the_positive_class_has_all_its_spellings(positive):
    target = read(["Yes", "Y", "1", "No", "N", "0", "maybe"] * 20, positive=positive).target
    assert (target.values == target.positive).tolist() == [True, True, True, False, False, False, False] * 20


@pytest.mark.parametrize(
    ("classes", "stray"), [(["Y", "N"], "pending"), (["won", "lost"], "open"), ([1, 0], 11), (["no", "yes"], "yes!")]
)
def test_stray_outcomes_are_asked_about(classes, stray):
    cells = [None, *classes * 50, stray, stray]
    with pytest.raises(ValueError, match=rf"apart from {stray!r} \(row 102 and 1 more\)"):
        read(cells)
    assert len(read(cells, task="classification").target.classes) == 3


def test_merged_classes_are_named_as_a_pair():
    target = read(["Yes", "Yes", "Y", "No", "N", "0", "0", "maybe"] * 20).target
    assert target.classes.tolist() == ["No", "Yes", "maybe"]


def test_a_rare_class_is_no_stray():
    assert len(read([0] * 200 + [1, 2, 3]).target.classes) == 4
    assert len(read(["none", "basic"] * 100 + ["premium"] * 6).target.classes) == 3
    assert len(read(["red", "blue"] * 100 + ["green"]).target.classes) == 3


def test_a_few_zeros_do_not_explain_many_blank_amounts():
    with pytest.raises(ValueError, match=r"60 of 121 rows\. If a blank means that the amount was 0"):
        read([10, 25, None, None] * 30 + [0])


def test_blanks_that_are_common_in_one_group_are_asked_about():
    table = pl.DataFrame({"x": range(220), "mailed": ["Y"] * 200 + ["N"] * 20, "y": [1, 0] * 100 + [1, None] * 10})
    with pytest.raises(ValueError, match="blank in 10 of 20 rows where 'mailed' is 'N'"):
        nearkin.evaluate(table, "y", treatment="mailed")


def test_blanks_that_raise_no_question():
    assert read(["yes", "no"] * 100 + [None] * 15).rows_without_target == 15
    assert read([*range(1, 200), None, None]).rows_without_target == 2
    assert read([0, 10, 25] * 70 + [None] * 20).rows_without_target == 20
    assert read(["F", "M", None] * 20).rows_without_target == 20
    with pytest.raises(ValueError, match="no in every row"):
        read(["N", None] * 20, blank_target="zero")
    with pytest.raises(ValueError, match="blank_target"):
        read([1, 0] * 20, blank_target="none")


@pytest.mark.parametrize(
    ("outcomes", "options", "is_even"),
    [
        (["yes", "no"] * 500, {}, True),
        ([1, 0] * 500 + [0] * 5, {}, True),
        ([0, 0, 0, 10, 25, 50] * 100, {}, True),
        (["donor", "lapsed"] * 500, {"positive": "donor"}, True),
        ([1, 0] * 500 + [0] * 40, {}, False),
        ([1, 0] * 20, {}, False),
        ([1, 0] * 500, {"base_rate": 0.05}, False),
        ([1, 0] * 500, {"weight": "x"}, False),
        (["F", "M"] * 500, {}, False),
        (["setosa", "versicolor", "virginica"] * 50, {}, False),
    ],
)
def test_an_even_split_asks_for_the_base_rate(outcomes, options, is_even):
    assert bool(find_even_split(read(outcomes, **options))) == is_even


def test_train_and_evaluate_both_tell_of_an_even_split(rng):
    outcomes = rng.permutation([1, 0] * 100)
    assert any("base_rate" in message for message in check_before_training(read(outcomes), seed=0))
    findings = nearkin.evaluate({"x": rng.random(200), "y": outcomes}, "y", cv="kfold", folds=2).to_dict()["findings"]
    assert "even_split" in [finding["kind"] for finding in findings]
