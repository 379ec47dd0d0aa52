"""Cleaning and cutting a list."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import contact_list
from nearkin.tables.io import delimited


@pytest.fixture
def people(prospects):
    ids = [f"{number:06}" for number in range(len(prospects))]
    return prospects.with_columns(
        pl.Series("customer_id", ids), pl.Series("email", [f"p{own}@example.com" for own in ids]), opted_out=pl.lit("N")
    )


@pytest.fixture
def predict(cli, classifier, monkeypatch):
    """The list and the messages from a table that is read in several batches."""
    nearkin.save(classifier, "model")
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)

    def run(table, *arguments, code=0):
        table.write_csv("people.csv")
        ending, out, err = cli("predict", "model", "people.csv", *arguments)
        assert ending == code and bool(out) != bool(code), err
        return pl.read_csv(io.StringIO(out), infer_schema=False) if out else None, err

    return run


def ids(table):
    return table["customer_id"].to_list()


def test_a_list_is_cleaned_before_it_is_cut_and_its_counts_add_up(predict, classifier, people):
    best = ids(contact_list(classifier, people))
    again = people.filter(pl.col("customer_id").is_in(best[:30])).with_columns(
        income=100.0,
        opted_out=pl.when(pl.col("customer_id").is_in(best[5:8])).then(pl.lit("TRUE")).otherwise("opted_out"),
    )
    Path("gone.csv").write_text("\n".join(["CUSTOMER ID", *best[:5]]))
    table = pl.concat([people, again])
    listed, err = predict(table, "--top", 100, "--exclude", "gone.csv", "--skip", "opted_out=yes")
    assert ids(listed) == best[8:108] and listed["rank"].cast(int).to_list() == list(range(1, 101))
    assert "230 rows read: 10 excluded, 6 skipped, 22 repeats of a customer (by customer_id), 92 below the cut" in err
    assert "response rate of" in err and "would have bought anyway" in err and "prediction is not 'yes'" in err
    in_python = contact_list("model", table.reverse(), top=100, exclude="gone.csv", skip={"opted_out": True})
    assert ids(in_python) == ids(listed)
    assert len(predict(table)[0]) == len(table)


@pytest.mark.parametrize(
    "text",
    [
        "Customer_ID,reason\n000007,moved\n000012,died\n",
        "id;CustNo;when\n1;7.0;2024-01-01\n2; 12 ;2024-01-02\n",
        "suppress\n7\n12\n",
        "7\n12\n",
        "7,\n12,\n",
        "ID,reason\n7,moved\n12,died\n",
        "'000007\n'000012\n",
        "P000007@Example.com\np000012@example.com \n",
        "name,E-mail\nAnn,Ann <p000007@example.com>\nBo,mailto:p000012@example.com\n",
        "customer_id,email\n7,\n,p000012@example.com\n",
    ],
)
def test_exclusions_match_however_they_are_written(predict, people, text):
    Path("gone.csv").write_text(text)
    assert set(ids(people)) - set(ids(predict(people, "--exclude", "gone.csv")[0])) == {"000007", "000012"}


def test_exclusions_in_memory(classifier, people):
    for exclude in [7, 12], {"7", "12"}, pd.Series([7.0, None, 12.0]), [people[7], people[12].to_pandas()]:
        assert set(ids(people)) - set(ids(contact_list(classifier, people, exclude=exclude))) == {"000007", "000012"}


def test_exclusions_that_match_nobody(predict, people):
    for text, code, message in [
        ("customer_id\n", 0, "Nobody was excluded"),
        ("customer_id\n5000\n", 0, "Nobody was excluded"),
        ("name,town\nAnn,Bern\nBo,Sion\n", 1, "no ID column"),
        ("id,name\n1,Ann\n2,Bo\n3,Cy\n", 1, "no ID column"),
        ("name\nAnn Lee\nBo Yu\n", 1, "no ID column"),
        ("customer_id\n1.23457E+11\n", 1, "rounded"),
    ]:
        Path("gone.csv").write_text(text)
        assert message in predict(people, "--exclude", "gone.csv", code=code)[1]
    assert "No row has 'Nord'" in predict(people, "--skip", "region=Nord")[1]
    predict(people, "--exclude", "gone.csv", "-o", "gone.csv", code=1)


def test_a_file_of_one_id_has_no_heading(predict, people):
    Path("gone.csv").write_text("c000007\n")
    listed, _ = predict(people.with_columns(customer_id="C" + pl.col("customer_id")), "--exclude", "gone.csv")
    assert len(listed) == 199 and "C000007" not in ids(listed)


@pytest.mark.parametrize(
    ("cells", "value", "n_left"),
    [(["Y", "yes", "TRUE", "n"], "true", 50), (["N", "S", "F", "0"], "n", 150), (["7.5", "7.50", "", "1"], 7.5, 100),
     (["", "a", "n/a", "b"], None, 100), ([True, False] * 2, "Y", 100), ([1, 0] * 2, "no", 100)],
)  # fmt: skip
def test_skipped_values(classifier, people, cells, value, n_left):
    table = people.with_columns(pl.Series("status", cells * 50))
    assert len(contact_list(classifier, table, skip={"Status": value})) == n_left


def test_who_counts_as_one_customer(classifier, people):
    def n_listed(table):
        return len(contact_list(classifier, table))

    poorer = people.with_columns(income=pl.col("income") / 2)
    for dropped in [], ["customer_id"]:
        assert n_listed(pl.concat([people, poorer]).drop(dropped)) == 200
    assert n_listed(pl.concat([people, people, poorer]).drop("customer_id", "email")) == 400
    for placeholder in None, "", "0", "-1", "unknown", "GUEST", "99999999", "1.2E+11":
        column = pl.Series("customer_id", [placeholder] * 9 + ids(people)[9:], pl.String)
        assert n_listed(people.with_columns(column)) == 200
    shared = people.drop("customer_id", "email").with_columns(
        store_id=pl.int_range(200) // 2, index=pl.int_range(200) % 99
    )
    assert n_listed(shared) == 200
    cased = [f"x{number // 2}a{'Bc' if number % 2 else 'BC'}" for number in range(200)]
    assert n_listed(people.with_columns(pl.Series("customer_id", cased))) == 200


def test_customers_who_merely_look_alike_are_all_listed():
    table = {"age": [30, 40, 50, 60] * 50}
    model = nearkin.TableClassifier().fit(table, [0, 0, 0, 1] * 50)
    listed = contact_list(model, table, holdout=0.5)
    assert len(listed) == 200 and 10 < listed["control"][:50].sum() < 40


def test_a_control_group_goes_by_id_and_costs_nothing(classifier, people, caplog):
    listed = contact_list(classifier, people, holdout=0.25)
    controls = set(ids(listed.filter("control")))
    assert 30 < len(controls) < 70
    fewer = contact_list(classifier, people.reverse()[:150], holdout=0.25, cost=2, budget=100)
    assert set(ids(fewer.filter("control"))) == controls & set(ids(fewer))
    contacted = fewer.filter(~pl.col("control"))
    assert len(contacted) == 50 and f"{contacted['probability'].sum():.0f} responses, a cost of 100" in caplog.text
    with pytest.raises(ValueError, match="holdout"):
        contact_list(classifier, people, holdout=10)


def test_columns_and_renamed_headings(predict, people):
    changed = people.rename({"income": "Annual income", "joined": "since"}).with_columns(rank=pl.lit("major"))
    assert "--rename 'Annual income=income'" in predict(changed, code=1)[1]
    mended = "--rename", "annual income=income", "--rename", "since=joined"
    listed, _ = predict(changed, *mended, "--top", 9, "--columns", "rank, Customer_ID")
    assert listed.columns == ["rank (input)", "customer_id", "prediction", "probability", "out_of_range", "rank"]
    assert ids(listed) == ids(predict(people, "--top", 9)[0])


def test_bad_cells_are_told_at_once_or_scored_as_blanks(predict, people):
    text = people.cast(pl.String)
    bad = text.with_columns(text["income"].scatter([3, 20, 150, 199], "ask"), text["joined"].scatter(190, "soon"))
    _, err = predict(bad, code=1)
    assert re.search(r"5 cells.*'income' has 4: line 5 \('ask'\), line 22.*'joined' has 1: line 192", err, re.DOTALL)
    scored, err = predict(bad, "--blank-bad-cells")
    blank = bad.with_columns(pl.col("income", "joined").replace(["ask", "soon"], [None, None]))
    assert "5 cells" in err and scored[bad.columns].equals(bad)
    assert scored["probability"].equals(predict(blank)[0]["probability"])


def test_a_column_that_the_model_leans_on_must_vary(predict, people):
    for name, cell in ("income", None), ("income", 0), ("region", "North"):
        _, err = predict(people.with_columns(pl.lit(cell).alias(name)), "-o", "out.csv", code=1)
        assert name in err and "--keep" in err and not Path("out.csv").exists()
    one_region = people.with_columns(region=pl.lit("North"))
    assert "drifted from the training rows: region." in predict(one_region, "--keep", "Region")[1]
    predict(one_region[:8], "--as-of", "2022-09-26")
    predict(people.with_columns(children=0))
    assert "unlike in training: income" in predict(people[:2].with_columns(income=None), "--as-of", "2022-09-26")[1]


def test_drift_is_named_and_chance_is_not(classifier, people, caplog):
    from samples import make_customers

    for seed, n_rows in enumerate([30, 30, 60, 100, 300, 1000, 20_000], 2):
        contact_list(classifier, make_customers(n_rows, seed), top=1, as_of="2022-09-26")
    assert "drifted" not in caplog.text
    contact_list(classifier, people.with_columns(pl.col("income") * 2))
    assert "drifted from the training rows: income." in caplog.text


def outcomes(rng, labels):
    """The higher the warmth, the later the label. The coldest are the surest."""
    warmth = rng.normal(size=600)
    return pl.DataFrame(
        {"warmth": warmth, "gift": np.array(labels)[np.digitize(warmth + rng.normal(0, 0.7, 600), [0.4, 0.9, 1.4])]}
    )


def test_several_outcomes_are_ranked_by_the_one_named(cli, rng):
    table = outcomes(rng, ["none", "bronze", "silver", "gold"])
    table.write_csv("past.csv")
    model = nearkin.TableClassifier().fit(table.drop("gift"), table["gift"])
    with pytest.raises(ValueError, match=r"bronze, gold, none and silver.*positive"):
        contact_list(model, table, top=50)
    named = nearkin.TableClassifier(positive="gold").fit(table.drop("gift"), table["gift"])
    nearkin.save(named, "named")
    assert named.positive_ == "gold" and len(named.classes_) == 4
    assert cli("train", "past.csv", "--target", "gift", "--positive", "GOLD", "-o", "trained")[0] == 0
    for own, positive in (model, "gold"), ("named", None), ("trained", None):
        assert contact_list(own, table, top=50, positive=positive, reasons=True)["warmth"].min() > 0.8


def test_gifts_are_ranked_by_expected_amount(cli, rng):
    table = outcomes(rng, [0, 10, 25, 50])
    table.write_csv("past.csv")
    assert cli("train", "past.csv", "--target", "gift", "-o", "trained")[0] == 0
    assert isinstance(nearkin.load("trained"), nearkin.TableRegressor)
    classifier = nearkin.TableClassifier().fit(table.drop("gift"), table["gift"])
    for model in "trained", classifier:
        assert contact_list(model, table, top=50, cost=1, gain=1)["warmth"].min() > 0.8
    listed = contact_list(classifier, table)
    np.testing.assert_allclose(listed["expected_amount"], classifier.predict_proba(listed) @ classifier.classes_)
    ratings = nearkin.TableClassifier().fit(table.drop("gift"), table["gift"].rank("dense"))
    with pytest.raises(ValueError, match="Which class"):
        contact_list(ratings, table)


def test_chosen_columns_of_a_workbook_keep_their_types(cli, classifier, people):
    nearkin.save(classifier, "model")
    people.write_excel("people.xlsx")
    people.select("customer_id")[:10].write_excel("gone.xlsx")
    options = "--exclude", "gone.xlsx", "--columns", "income,customer_id", "--holdout", 0.1
    assert cli("predict", "model", "people.xlsx", *options, "-o", "list.xlsx")[0] == 0
    listed = pl.read_excel("list.xlsx")
    assert listed["income"].dtype == pl.Float64 and sorted(ids(listed)) == ids(people[10:])
    assert contact_list("model", "people.xlsx", columns="email").columns[0::4] == ["email", "rank"]
