"""Mistakes that would leave the wrong people on a list, or teach a model nearkin's own output."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import contact_list
from nearkin.tables.result_columns import result_columns


@pytest.fixture
def people(prospects):
    n = len(prospects)
    return prospects.with_columns(
        customer_id=pl.Series([f"{number:06}" for number in range(n)]),
        email=pl.Series([f"p{number}@example.com" for number in range(n)]),
        opted_out=pl.Series(np.resize(["N", "N", "Y"], n)),
        status=pl.Series(np.resize(["subscribed", "bounced", "tier a"], n)),
    )


def test_a_named_pandas_index_is_a_column(classifier, people):
    frame = pd.DataFrame(people.to_dict(as_series=False)).set_index("customer_id")
    gone = frame[:20]
    for exclude in gone[["region"]], gone[["income"]], gone["income"], gone[[]], gone.index, list(gone.index):
        listed = contact_list(classifier, frame, exclude=exclude)
        assert sorted(listed["customer_id"]) == list(frame.index[20:])
    assert len(contact_list(classifier, frame, exclude=list(gone["email"]))) == len(frame) - 20


@pytest.mark.parametrize("name", ["region", "income", "status"])
def test_a_lone_column_that_is_no_id_is_refused(classifier, people, name):
    for exclude in people[:20].select(name), people[:20][name]:
        with pytest.raises(ValueError, match=r"has no ID column.*use skip"):
            contact_list(classifier, people, exclude=exclude)


def test_ids_and_files_are_not_confused(classifier, people):
    with pytest.raises(ValueError, match=r"no file gone\.csv"):
        contact_list(classifier, people, exclude=["gone.csv"])
    with pytest.raises(ValueError, match="as a set of their own"):
        contact_list(classifier, people, exclude=["000007", "gone.csv"])


@pytest.mark.parametrize(("theirs", "ours"), [("C-", ""), ("", "C-"), ("CU", "C")])
def test_ids_of_another_form_are_refused_but_absent_ones_pass(classifier, people, theirs, ours):
    people = people.with_columns(customer_id=ours + pl.col("customer_id"))
    with pytest.raises(ValueError, match=f"written like '{theirs}000007'"):
        contact_list(classifier, people, exclude={"customer_id": [f"{theirs}000007", f"{theirs}000012"]})
    for absent in {"customer_id": [f"{ours}900007"]}, {"email": ["nobody@example.org"]}:
        assert len(contact_list(classifier, people, exclude=absent)) == len(people)


@pytest.mark.parametrize("value", ["bounced,tier a", "Gone; Bounced", "gone/bounced", "bounced or gone", "['bounced']"])
def test_several_values_to_skip_in_one_are_asked_about(classifier, people, value):
    with pytest.raises(ValueError, match=r"but some have 'bounced'.*To skip several"):
        contact_list(classifier, people, skip={"status": value})


def test_a_value_to_skip_may_have_a_separator(classifier, people):
    people = people.with_columns(place=pl.Series(["Leeds, UK", "Leeds"] * 100))
    assert len(contact_list(classifier, people, skip={"place": "Leeds, UK", "opted_out": "N/A"})) == 100


def test_a_mistyped_value_to_skip_is_refused_but_an_absent_one_passes(classifier, people):
    for skip in {"opted_out": "x"}, {"opted_out": "yse"}, {"status": "bonuced"}, {"status": "bounce"}:
        with pytest.raises(ValueError, match="looks like a slip"):
            contact_list(classifier, people, skip=skip)
    absent = {"opted_out": ["unknown", None], "status": ["unsubscribed", "tier b"], "customer_id": "900007"}
    assert len(contact_list(classifier, people, skip=absent)) == len(people)


@pytest.mark.parametrize(
    ("value", "other", "doubtful"),
    [("yes", "No", "YES (2025)"), ("ja", "", "x"), ("no", "Y", "withdrawn"), ("1", "0", "✓"), ("x", "", "Yes"),
     ("bounced", "active", "Bounced - twice")],
)  # fmt: skip
def test_a_value_that_may_mean_the_one_to_skip_is_asked_about(classifier, people, value, other, doubtful):
    people = people.with_columns(flag=pl.Series([value, doubtful, other, ""] * 50))
    with pytest.raises(ValueError, match=f"also has {re.escape(repr(doubtful))}\\. Should"):
        contact_list(classifier, people, skip={"flag": value})
    assert len(contact_list(classifier, people, skip={"flag": [value, doubtful]})) == 100
    assert len(contact_list(classifier, people, skip={"flag": value}, keep="Flag")) == 150


@pytest.mark.parametrize("values", ["NO SE DK FI", "0 1 2 many", "N S E W", "X M F U", "North North-East East West"])
def test_codes_and_counts_are_no_answers(classifier, people, values):
    people = people.with_columns(code=pl.Series(values.split() * 50))
    assert len(contact_list(classifier, people, skip={"code": values.split()[0]})) == 150


def test_lookalikes_settle_a_doubtful_value_in_the_same_way(people):
    buyers = {"income": people["income"][:40] + 1}
    people = people.with_columns(flag=pl.Series(["yes", "x", "no", ""] * 50))
    assert len(nearkin.lookalikes(buyers, people, skip={"flag": "yes"}, keep="flag")) == 150


def test_an_unused_opt_out_column_is_pointed_out(classifier, people, caplog):
    contact_list(classifier, people, skip={"opted_out": True})
    contact_list(classifier, people.with_columns(opted_out=pl.lit("N"), consent=True))
    assert "must not be contacted" not in caplog.text
    contact_list(classifier, people)
    assert "Column 'opted_out' may say who must not be contacted" in caplog.text


def test_a_column_in_another_unit_is_refused(classifier, people):
    in_cents = people.with_columns(pl.col("income") * 100)
    with pytest.raises(ValueError, match=r"'income' is out of range in \d+ of 200 rows"):
        contact_list(classifier, in_cents)
    assert len(contact_list(classifier, in_cents, keep="income")) == 200
    assert len(contact_list(classifier, pl.concat([in_cents[:50], people[50:]]))) == 200


def test_a_model_of_a_lists_results_scores_new_prospects(cli, classifier, customers, prospects):
    listed = contact_list(classifier, customers, top=400, holdout=0.3, reasons=True)
    listed.write_csv("results.csv")
    for more in (), ("--treatment", "control", "--control", "true"):
        code, _, err = cli("train", "results.csv", "--target", "bought", "-o", "again", *more)
        assert code == 0 and "prediction, probability, out_of_range, reasons, rank" in err
        assert len(contact_list("again", prospects, top=5, as_of=classifier.as_of_)) == 5
    model = nearkin.TableClassifier(types={"probability": "number"}).fit(listed.drop("bought"), listed["bought"])
    assert (model.column_types_["probability"], model.column_types_["control"]) == ("number", "ignored")


def test_a_size_is_nearkins_only_where_it_writes_one():
    scores = {"prediction": [4.0, 1.0], "probability": [0.8, 0.5]}
    assert "size" in result_columns(pl.DataFrame({**scores, "size": [5, 2], "out_of_range": ["", ""]}))
    assert "size" not in result_columns(pl.DataFrame({"size": [5, 2], **scores, "out_of_range": ["", ""]}))


def test_an_absent_id_with_a_space_like_the_others_means_nobody_else(classifier, people):
    people = people.with_columns(customer_id="AB " + pl.col("customer_id"))
    assert len(contact_list(classifier, people, exclude={"customer_id": ["AB 000007", "CD 000012"]})) == 199
    with pytest.raises(ValueError, match="seems to mean the customer_id 'AB 000012'"):
        contact_list(classifier, people, exclude={"customer_id": ["AB 000007", "AB 000012 (moved)"]})


@pytest.mark.parametrize("heading", ["V1", "Q3 opt-outs"])
def test_a_digit_in_an_exclusions_heading_is_no_id(classifier, people, heading):
    assert len(contact_list(classifier, people, exclude={heading: ["000007", "000012"]})) == 198


def test_a_star_skips_any_ending_or_any_mark(classifier, people):
    cells = ["2024-03-01", "Not interested", "bounced (hard)", "not unsubscribed", "no", *[None] * 195]
    people = people.with_columns(unsubscribed=pl.Series(cells))
    assert len(contact_list(classifier, people, skip={"unsubscribed": "*"})) == 197
    assert len(contact_list(classifier, people, skip={"unsubscribed": "Bounce*"})) == 199
    with pytest.raises(ValueError, match="only at the end of a value"):
        contact_list(classifier, people, skip={"unsubscribed": "bounce*,2024*"})


@pytest.mark.parametrize("cell", ["0", "N", "no", "-", None])
def test_a_star_that_matches_nothing_is_no_slip(classifier, people, cell):
    people = people.with_columns(unsubscribed=pl.lit(cell, pl.String))
    assert len(contact_list(classifier, people, skip={"unsubscribed": ["*", "y*"]})) == 200


def test_a_star_among_the_cells_does_not_let_other_marks_through(classifier, people):
    people = people.with_columns(unsub=pl.Series(["*", "2024-01-01", "x", "no", *[None] * 196]))
    with pytest.raises(ValueError, match=r"also has '2024-01-01', 'x'\. Should"):
        contact_list(classifier, people, skip={"unsub": "*"})
    assert len(contact_list(classifier, people, skip={"unsub": "*"}, keep="unsub")) == 199
