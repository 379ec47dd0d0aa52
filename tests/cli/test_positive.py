import io

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import nearkin
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.tabular.target import class_target

PAIRS = [
    *["Y/N", "t/f", "Responder/Non-responder", "responded/nonresponse", "bought/not bought", "Bought/NotBought"],
    *["bought/didn't buy", "churned/no churn", "churn/no_churn", "ja/nein", "J/N", "oui/non", "Sí/No", "Sim/Não"],
    *["Käufer/Nichtkäufer", "active/inactive", "paid/unpaid", "Won/Lost", "1/-1", "1 - Yes/2 - No", "是/否"],
]


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("n_affirmative", [2, 8])
def test_the_affirmative_class_is_positive_however_common(pair, n_affirmative):
    yes, no = pair.split("/")
    labels = [yes] * n_affirmative + [no] * (10 - n_affirmative)
    assert class_target(pl.Series(labels))[0].positive_label == yes
    data = read_dataset({"x": range(10), "y": labels}, "y", ReadOptions())
    assert str(data.target.positive_label) == yes and data.chosen_positive is None


@pytest.mark.parametrize(("rare", "common"), [("F", "M"), ("M", "F"), ("north", "south"), ("notary", "nurse")])
def test_other_words_leave_it_to_the_rarer_class(rare, common):
    assert class_target(pl.Series([rare, common, common]))[0].positive_label == rare


def test_a_class_is_found_by_its_exact_spelling_first():
    assert class_target(pl.Series(["Yes", "yes"]), "yes")[0].positive_label == "yes"
    assert (
        read_dataset({"x": [1, 2], "y": ["A", "B"]}, "y", ReadOptions(), DatasetOptions(positive="b")).chosen_positive
        == "B"
    )


def save_model(old, young, n_old=50, **parameters):
    """Also write its 100 customers, of whom the oldest have one class, as prospects."""
    ages = pl.DataFrame({"age": np.arange(100) + 0.5})
    ages.write_csv("in.csv")
    estimator = nearkin.TableClassifier(5, learn=False, score_coordinate=False, **parameters)
    nearkin.save(estimator.fit(ages, [young] * (100 - n_old) + [old] * n_old), "model")


def scored(cli, *options):
    code, out, err = cli("predict", "model", "in.csv", *options)
    assert code == 0, err
    return pl.read_csv(io.StringIO(out))


@pytest.mark.parametrize("cut", ["--top 5", "--budget 5 --cost 1", "--cost 1 --gain 1.5"])
@pytest.mark.parametrize(("old", "young"), [("A", "B"), (2, 1)])
def test_ranking_asks_where_neither_words_nor_rarity_tell(cli, cut, old, young):
    save_model(old, young, n_old=45)
    code, out, err = cli("predict", "model", "in.csv", *cut.split())
    assert code == 1 and not out and "--positive" in err and f"{old!r} (45%" in err
    assert scored(cli, *cut.split(), "--positive", old)["age"].min() > 50
    assert scored(cli, *cut.split(), "--positive", young, "--reasons")["age"].max() < 60


@pytest.mark.parametrize(
    ("old", "young", "n_old", "positive"), [("Y", "N", 60, None), ("A", "B", 20, None), ("A", "B", 50, "A")]
)
def test_ranking_does_not_ask_otherwise(cli, old, young, n_old, positive):
    save_model(old, young, n_old, positive=positive)
    assert scored(cli, "--top", 5)["prediction"].to_list() == [old] * 5


def test_scoring_names_the_class_and_can_take_the_other(cli):
    save_model("A", "B")
    assert "that of 'B'" in cli("predict", "model", "in.csv")[2]
    assert_allclose(scored(cli, "--positive", "a")["probability"], 1 - scored(cli)["probability"], atol=1e-12)
    assert "Its classes are A and B" in cli("predict", "model", "in.csv", "--positive", "C")[2]
