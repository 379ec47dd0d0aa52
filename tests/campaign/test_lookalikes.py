"""Ranking prospects from buyers alone."""

import io
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from samples import make_customers
from sklearn.metrics import roc_auc_score

from nearkin import lookalikes
from nearkin.campaign.lookalike import prospects as sampling
from nearkin.tables.io import delimited
from nearkin.tables.io.workbook import read_sheet


@pytest.fixture(scope="module")
def buyers():
    rows = make_customers(700, seed=2).filter(bought="yes").drop("bought")
    return rows.with_columns(customer_id="B" + pl.col("customer_id"))


@pytest.fixture(scope="module")
def market():
    return make_customers(800, seed=3)


@pytest.fixture(scope="module")
def people(market):
    return market.drop("bought")


@pytest.fixture(scope="module")
def plain(buyers, people):
    return scores(lookalikes(buyers, people))


def scores(listed):
    return listed.select(pl.col("customer_id").cast(int), "resemblance").sort("customer_id")


def numbered(table, name="customer_id"):
    return table.drop("customer_id").with_columns(pl.int_range(1, len(table) + 1).alias(name))


def test_hidden_buyers_come_first(plain, market):
    assert roc_auc_score(market.sort("customer_id")["bought"] == "yes", plain["resemblance"]) > 0.75
    assert 0.7 < plain["resemblance"].mean() < 1.4


def test_the_command_cuts_and_cleans_and_promises_nothing(cli, buyers, people):
    buyers.with_columns(spent=pl.lit("junk")).write_csv("b.csv")
    people.write_csv("p.csv")
    options = "--budget", 100, "--cost", 2, "--skip", "region=South", "--reasons", "--drop", "Joined"
    code, out, err = cli("lookalike", "b.csv", "p.csv", *options)
    listed = pl.read_csv(io.StringIO(out))
    assert code == 0 and listed.columns == [*people.columns, "resemblance", "reasons", "rank"] and len(listed) == 50
    assert "South" not in listed["region"] and "income is" in listed["reasons"][0] and "point" not in out
    assert "by: income, region, children." in err and "Expect" not in err and "recorded" not in err
    for options in ("--cost", 1, "--gain", 9), ("--cost", 1):
        assert "no break-even" in cli("lookalike", "b.csv", "p.csv", *options)[2]
    assert cli("lookalike", "b.csv", "p.csv", "-o", "b.csv")[0] == 1


def test_neither_order_nor_batches_matter_to_the_sample(buyers, people, monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "MAX_SAMPLE_ROWS", 300)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    people.reverse().select(people.columns[::-1]).write_csv(tmp_path / "p.csv")
    assert_frame_equal(scores(lookalikes(buyers.reverse(), tmp_path / "p.csv")), scores(lookalikes(buyers, people)))


def test_being_sampled_does_not_change_a_score(rng, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_SAMPLE_ROWS", 1500)
    drawn, draw = [], sampling.sample_rows
    monkeypatch.setattr(sampling, "sample_rows", lambda hashes: drawn.append(draw(hashes)) or drawn[-1])
    buyers, people = (pl.DataFrame(rng.normal(mean, size=(n, 5)), list("abcde")) for mean, n in [(0.3, 800), (0, 4000)])
    listed = scores(lookalikes(buyers, people.with_row_index("customer_id")))
    assert roc_auc_score(np.isin(listed["customer_id"], drawn[0]), listed["resemblance"]) == pytest.approx(
        0.5, abs=0.02
    )


def test_a_few_kinds_of_people_get_their_true_ratios_and_none_is_taken_for_a_buyer(caplog):
    listed = lookalikes({"kind": list("aaaaaabbbc") * 30}, {"kind": list("aabbbccccc") * 100})
    ratios = dict(listed["kind", "resemblance"].unique().rows())
    assert len(listed) == 1000 and ratios == pytest.approx({"a": 3, "b": 1, "c": 0.2}, rel=0.25)
    assert "too few columns" in caplog.text


def test_each_file_has_its_own_day_conventions_and_spellings(buyers, people, plain, tmp_path):
    buyers.with_columns(
        (pl.col("joined") - timedelta(500)).dt.to_string("%d/%m/%Y"),
        pl.col("region").str.to_uppercase().str.replace("Ü", "U"),
    ).rename(str.upper).write_csv(tmp_path / "b.csv", separator=";", decimal_comma=True)
    people.with_columns(pl.col("joined").dt.to_string("%m/%d/%Y")).write_csv(tmp_path / "p.csv")
    day = people["joined"].max()
    listed = lookalikes(tmp_path / "b.csv", tmp_path / "p.csv", buyers_as_of=day - timedelta(500))
    assert_frame_equal(scores(listed), plain)
    inferred = scores(lookalikes(tmp_path / "b.csv", tmp_path / "p.csv"))
    assert np.corrcoef(inferred["resemblance"].rank(), plain["resemblance"].rank())[0, 1] > 0.9


def test_dates_that_may_be_of_old_customers_get_a_question(buyers, people):
    with pytest.raises(ValueError, match="exported on different days"):
        lookalikes(buyers.filter(pl.col("joined").dt.year() == 2020), people)


def test_buyers_are_left_out_as_if_they_were_not_there(buyers, people, plain, caplog):
    both = pl.concat([buyers[:20], people, buyers[20:40]])
    assert_frame_equal(scores(lookalikes(buyers, both)), plain)
    assert "40 are already buyers (by customer_id)" in caplog.text
    assert_frame_equal(scores(lookalikes(buyers.drop("customer_id"), both)), plain)
    assert "40 are already buyers (as identical rows)" in caplog.text


def test_an_e_mail_address_finds_all_of_a_buyers_rows(buyers, people):
    buyers = buyers.with_columns(mail=pl.col("customer_id") + "@example.com").drop("customer_id")
    people = pl.concat([people, people[:1]]).with_columns(Email=pl.format("p{}@example.com", pl.int_range(pl.len())))
    people[0, "Email"] = buyers["mail"][0].upper()
    assert set(people["customer_id"]) - set(lookalikes(buyers, people)["customer_id"]) == {people["customer_id"][0]}


@pytest.mark.parametrize("name", ["id", "customer_id"])
def test_row_numbers_are_not_people(buyers, people, name):
    assert len(lookalikes(numbered(buyers.sort("region"), name), numbered(people.sort("region"), name))) == len(people)
    everyone = numbered(pl.concat([buyers, people]), name)
    later = everyone[: len(buyers)].with_columns(pl.col("income") + 1)
    assert lookalikes(later, everyone)[name].sort().equals(everyone[name][len(buyers) :])


@pytest.mark.parametrize(
    ("name", "cells", "in_buyers"),
    [
        ("income", pl.col("income") / 1000, True),
        ("income", pl.col("income") * 12, False),
        ("income", pl.lit(None, float), True),
        ("income", pl.lit(None, float), False),
        ("income", pl.when(pl.col("income") > 2e4).then(pl.lit("high")).otherwise(pl.lit("low")), False),
        ("children", pl.lit(0), True),
        ("children", pl.lit(0), False),
        ("region", pl.col("region").str.head(1), True),
        ("region", pl.col("region").replace("Zürich", "ZH"), False),
    ],
)
def test_a_column_that_is_recorded_differently_is_named_and_left_out(buyers, people, caplog, name, cells, in_buyers):
    expected = scores(lookalikes(buyers, people, drop=name))
    change = {name: cells}
    tables = (buyers.with_columns(**change), people) if in_buyers else (buyers, people.with_columns(**change))
    assert_frame_equal(scores(lookalikes(*tables)), expected)
    assert f"Column {name!r}" in caplog.text and "left out" in caplog.text


def test_repeated_rows_do_not_look_like_codes(buyers, people, caplog):
    assert len(lookalikes(pl.concat([buyers] * 3), pl.concat([people] * 2))) == len(people)
    assert f"{len(buyers)} buyers with the prospects by: income, region, children, joined." in caplog.text


def test_a_real_difference_can_be_kept(buyers, people):
    assert set(lookalikes(buyers.filter(region="South"), people, keep="region", top=50)["region"]) == {"South"}


def test_a_value_that_no_buyer_has_gets_a_question(buyers, people):
    tables = buyers.remove(region="South"), people
    with pytest.raises(ValueError, match=r"3\d% of the prospects have 'South', but no buyer does. Is that a new code"):
        lookalikes(*tables)
    assert "South" not in lookalikes(*tables, keep="region", top=100)["region"]
    assert "South" in lookalikes(*tables, drop="region", top=100)["region"]


def test_several_small_new_codes_get_the_question_but_rare_values_do_not():
    buyers, usual = {"channel": list("aab") * 200}, list("ab") * 450
    with pytest.raises(ValueError, match="10% of the prospects have 'w' or 'x' or 'y' or 'z'"):
        lookalikes(buyers, {"channel": usual + list("wxyz") * 25})
    assert len(lookalikes(buyers, {"channel": usual + [f"rare {number}" for number in range(50)] * 2})) == 1000


@pytest.mark.parametrize("stray", ["North.", "\uff2e\uff4f\uff52\uff54\uff48", "Nörth"])
@pytest.mark.parametrize("in_buyers", [False, True])
def test_a_stray_spelling_is_no_category_of_its_own(buyers, people, plain, stray, in_buyers):
    is_stray = (pl.col("region") == "North") & (pl.int_range(pl.len()) % 3 == 0)
    region = pl.when(is_stray).then(pl.lit(stray)).otherwise("region")
    tables = buyers.with_columns(region=region) if in_buyers else buyers, people.with_columns(region=region)
    if in_buyers and stray == "Nörth":  # a spelling that both files use is a value
        tables = tables[0], people
    assert_frame_equal(scores(lookalikes(*tables)), plain)


def test_reasons_say_how_far_each_column_raises_the_resemblance():
    listed = lookalikes({"kind": list("aaaaaabbbc") * 30}, {"kind": list("aabbbccccc") * 100}, reasons=True)
    sizes = listed.filter(kind="a")["reasons"].str.extract(r"^kind is a \(\+(\d+)%\)$").cast(int)
    typical = np.exp(np.average(np.log([3, 1, 0.2]), weights=[280, 240, 280]))  # of a model's 800 rows
    assert sizes.to_numpy() == pytest.approx(100 * (3 / typical - 1), rel=0.3)
    assert set(listed.filter(kind="c")["reasons"]) == {""}


def test_reasons_come_from_the_model_that_scored_the_row(buyers, people):
    listed = lookalikes(buyers, people, reasons=True)
    sizes = listed.filter(region="Zürich")["reasons"].str.extract(r"region is Zürich \(\+(\d+)%\)")
    assert sizes.is_null().mean() < 0.05
    assert sizes.value_counts(normalize=True)["proportion"].max() < 0.7  # each model has its own estimate


@pytest.mark.parametrize("factor", [2.2, 1 / 2.54])
def test_another_unit_is_left_out_if_it_is_sure_and_else_named(rng, caplog, factor):
    def table(rows, weights):
        return {"age": rng.integers(20, 80, rows), "weight": weights}

    lookalikes(table(300, factor * rng.uniform(20, 120, 300)), table(900, rng.uniform(20, 120, 900)))
    assert "Column 'weight' seems to be in other units" in caplog.text
    caplog.clear()
    lookalikes(table(300, factor * rng.lognormal(3, 0.8, 300)), table(900, rng.lognormal(3, 0.8, 900)))
    assert "times the values of the others" in caplog.text and "left out" not in caplog.text
    caplog.clear()
    lookalikes(table(300, rng.uniform(100, 120, 300)), table(900, rng.lognormal(3.9, 0.8, 900)))
    assert "units" not in caplog.text


def test_the_buyers_bad_cells_can_be_blanks_too(buyers, people, caplog):
    is_bad = pl.int_range(pl.len()) % 50 == 0
    bad, blank = (
        buyers.with_columns(income=pl.when(is_bad).then(pl.lit(cell)).otherwise(pl.col("income").cast(str)))
        for cell in ("lots", "")
    )
    with pytest.raises(ValueError, match=r"(?s)In the buyers: 5 cells cannot be read.*blank_bad_cells=True"):
        lookalikes(bad, people)
    assert_frame_equal(lookalikes(bad, people, blank_bad_cells=True), lookalikes(blank, people))
    assert "In the buyers: 5 cells could not be read" in caplog.text


def test_a_workbooks_cells_stay_with_their_rows(cli, buyers, people):
    table = pl.concat([buyers[:7], people[:99]]).drop("joined")
    with xlsxwriter.Workbook("p.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["box", *table.columns])
        for box, cells in enumerate(table.rows()):
            sheet.write_row(box + 1, 0, [box if box % 2 else str(box), *cells])
    buyers.write_parquet("b.parquet")
    assert cli("lookalike", "b.parquet", "p.xlsx", "-o", "out.xlsx")[0] == 0
    written = read_sheet(Path("out.xlsx"), None)
    boxes = zip(written.frame["box"].cast(int), written.find_text_cells()[:, 0], strict=True)
    assert sorted(boxes) == [(box, box % 2 == 0) for box in range(7, 106)]


def test_blanks_that_only_prospects_have_do_not_count_against_them(buyers, people):
    listed = lookalikes(buyers, people.with_columns(children=pl.when(pl.int_range(pl.len()) % 3 > 0).then("children")))
    assert roc_auc_score(listed["children"].is_null(), listed["resemblance"]) > 0.42


def test_bad_input_names_its_cause(cli, buyers, people):
    buyers.write_csv("b.csv")
    table = pl.concat([buyers[:5], people]).cast({"income": str})
    table[9, "income"] = "lots"
    table.write_csv("p.csv")
    code, _, err = cli("lookalike", "b.csv", "p.csv", "-o", "out.csv")
    assert code == 1 and "line 11" in err and not Path("out.csv").exists()
    assert cli("lookalike", "b.csv", "p.csv", "--blank-bad-cells")[0] == 0
    for tables, message in [
        ((buyers[:5], people), "10 buyers or more"),
        ((buyers, buyers), "not buyers already"),
        ((buyers, people["customer_id"].to_frame()), "share no column"),
        ((table, people), "In the buyers: 1 cell cannot be read"),
    ]:
        with pytest.raises(ValueError, match=message):
            lookalikes(*tables)
