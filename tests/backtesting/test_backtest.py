"""Holding a model against real outcomes, beside slow and obvious references."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import make_customers
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import nearkin
from nearkin import backtest, contact_list
from nearkin.backtesting.measures import Campaign
from nearkin.tables.io import delimited

approx = pytest.approx


@pytest.fixture(scope="module")
def later():
    return make_customers(1000, seed=5)


@pytest.fixture(scope="module")
def chances(classifier, later):
    return classifier.predict_proba(later.drop("bought"))[:, 1]


def figures(*arguments, **options):
    return backtest(*arguments, **options).to_dict()


def kinds(summary):
    return [finding["kind"] for finding in summary["findings"]]


def bought(table):
    return (table["bought"] == "yes").to_numpy()


def with_amounts(table, seed=0):
    sizes = np.random.default_rng(seed).lognormal(3, 0.6, len(table)).round(2)
    return table.with_columns(spent=sizes * bought(table)).drop("bought")


@pytest.fixture(scope="module")
def regressor(customers):
    table = with_amounts(customers)
    return nearkin.TableRegressor().fit(table.drop("spent"), table["spent"])


def experiment(rows, seed):
    """Contact works only on the young."""
    rng = np.random.default_rng(seed)
    age, mailed = rng.uniform(20, 80, rows).round(2), rng.random(rows) < 0.6
    responded = rng.random(rows) < 0.1 + 0.5 * mailed * (age < 45)
    return pl.DataFrame({"age": age, "arm": np.where(mailed, "A", "B"), "bought": np.where(responded, "yes", "no")})


def test_totals_deciles_and_auc_are_those_of_the_rows(classifier, later, chances):
    summary, actual = figures(classifier, later, cost=4, gain=10), bought(later)
    assert summary["overall"]["promised"] == approx(chances.sum())
    wilson = binomtest(int(actual.sum()), len(actual)).proportion_ci(method="wilson")
    assert summary["overall"]["actual"] == approx(
        {"value": actual.sum(), "low": 1000 * wilson.low, "high": 1000 * wilson.high}
    )
    assert summary["auc"]["low"] < summary["auc"]["value"] == approx(roc_auc_score(actual, chances))
    shared = np.array([actual[chances == chance].mean() for chance in chances])  # among equal scores
    for decile, rows in zip(summary["deciles"], np.split(np.argsort(-chances), 10), strict=True):
        assert (decile["contacts"], decile["promised"]) == approx((100, chances[rows].sum()))
        assert decile["profit"]["actual"]["value"] == approx(10 * shared[rows].sum() - 400)
    assert summary["top_tenth_share"] == approx(summary["deciles"][0]["actual"]["value"] / actual.sum())
    assert not summary["findings"] and "would have bought anyway" in " ".join(summary["verdict"])


@pytest.mark.parametrize("cut", [{"top": 70}, {"cost": 4, "gain": 10}, {"cost": 2, "gain": 90, "budget": 101}])
def test_the_list_is_the_one_that_predict_makes(classifier, later, cut):
    table = pl.concat([later, later.head(200)])
    listed, summary = contact_list(classifier, table, **cut), figures(classifier, table, **cut)
    selected = summary["selected"]
    assert (selected["contacts"], selected["actual"]["value"]) == approx((len(listed), bought(listed).sum()))
    assert selected["promised"] == approx(listed["probability"].sum())
    assert summary["repeats"] == 200 and summary["overall"]["contacts"] == 1000


def test_a_list_is_judged_against_its_own_controls_who_cost_nothing(classifier, later):
    cut = {"cost": 2, "gain": 10, "budget": 300}
    listed = contact_list(classifier, later, holdout=0.3, **cut)
    contacts, controls = listed.filter(~pl.col("control")), listed.filter("control")
    summary = figures(classifier, listed.reverse(), **cut)
    extra, selected = 150 * (bought(contacts).mean() - bought(controls).mean()), summary["selected"]
    assert (selected["contacts"], selected["controls"]) == (150, len(controls))
    assert selected["promised"] == approx(contacts["probability"].sum())
    assert selected["profit"]["incremental"]["value"] == approx(10 * extra - 300)
    assert selected["incremental"]["low"] < 0 < selected["incremental"]["high"]
    assert sum(decile["profit"]["cost"] for decile in summary["deciles"]) == approx(300)
    assert kinds(summary) == ["selection"] and "only a control group" not in " ".join(summary["verdict"])
    assert "contact lost money" in figures(classifier, listed, cost=4, gain=10)["verdict"][0]
    assert figures(classifier, contacts)["control_group"] is None
    halved = figures(classifier, listed.with_columns(pl.col("probability") / 2))
    assert "other_scores" in kinds(halved) and halved["overall"]["promised"] == approx(selected["promised"] / 2)


def test_a_list_with_dates_keeps_its_promise_without_its_date(rng):
    ages = rng.integers(0, 700, 400)
    rows = pl.DataFrame({"last_order": np.datetime64("2026-06-30") - ages, "bought": rng.random(400) > ages / 500})
    model = nearkin.TableClassifier(learn=False).fit(rows.drop("bought"), rows["bought"])
    listed = contact_list(model, rows.with_columns(id=pl.int_range(400)), top=15)
    for as_of, kind in (None, ["own_scores"]), (model.as_of_, []), ("2026-12-31", ["other_scores"]):
        summary = figures(model, listed, as_of=as_of)
        assert summary["overall"]["promised"] == approx(listed["probability"].sum())
        assert [found for found in kinds(summary) if found.endswith("scores")] == kind
    with pytest.raises(ValueError, match="the date that was printed"):
        backtest(model, listed.drop("probability"))


def test_a_mailed_list_is_judged_whole_at_its_real_cost(classifier, later):
    listed = contact_list(classifier, later, cost=2, gain=10)
    for table in listed, listed.drop("probability"):
        result = backtest(classifier, table, cost=6, gain=10)
        profit = result.to_dict()["selected"]["profit"]
        assert profit["actual"]["value"] == approx(10 * bought(listed).sum() - 6 * len(listed))
        assert "Everyone" not in str(result)
    assert figures(classifier, listed, cost=9, gain=10, top=300)["selected"]["contacts"] == 300
    assert figures(classifier, listed, cost=9, gain=10, budget=900)["selected"]["contacts"] == 100
    assert figures(classifier, later.with_columns(rank=1), cost=6, gain=10)["selected"]["contacts"] < len(listed)


def test_a_list_without_the_models_columns_is_judged_on_its_own_scores(classifier, later, tmp_path):
    whole = contact_list(classifier, later, top=300, holdout=0.2)
    short = contact_list(classifier, later, top=300, holdout=0.2, columns=["customer_id", "bought"])
    short.write_csv(tmp_path / "short.csv")
    result = backtest(classifier, tmp_path / "short.csv", cost=1, gain=5)
    assert result.to_dict()["selected"] == figures(classifier, whole, cost=1, gain=5)["selected"]
    assert kinds(result.to_dict()) == ["own_scores"] and "No drift" not in str(result)
    assert "incremental profit" in result.to_dict()["verdict"][0]
    with pytest.raises(ValueError, match="no score of this model's"):
        backtest(classifier, short.with_columns(pl.col("probability") * 100))


def test_a_low_deciles_interval_is_on_its_own_scale_and_not_negative(rng):
    sizes, misses = np.geomspace(1000, 1, 2000), []
    for _ in range(100):
        outcomes = (rng.random(2000) < 0.2) * sizes * rng.lognormal(-0.5, 1, 2000)
        campaign = Campaign(0.2 * sizes, outcomes, np.ones(2000, bool), True, False, None)
        deciles = [campaign.results(part) for part in campaign.deciles()]
        assert all(decile["actual"]["low"] >= 0 for decile in deciles)
        assert deciles[-1]["actual"]["high"] < 10 * deciles[-1]["promised"]
        misses += [decile["beyond_chance"] for decile in deciles]
    assert np.mean(misses) < 0.07
    outcomes[0], outcomes[-300] = -5, 5000  # a refund, and a large order from a poor prospect
    campaign = Campaign(0.2 * sizes, outcomes, np.ones(2000, bool), True, False, None)
    assert all(campaign.results(part)["actual"]["low"] > -30 for part in campaign.deciles())


def test_the_tables_have_whole_contacts_and_even_decimals(classifier, later):
    result = backtest(classifier, later.head(474), cost=1, gain=6)
    assert {decile["profit"]["cost"] for decile in result.to_dict()["deciles"]} <= {47, 48}
    assert "." not in str(result).partition("\nProfit\n")[2]


def test_a_list_may_be_constant_in_a_column_but_the_whole_file_may_not(classifier, later):
    one_region = later.filter(region="Zürich")
    assert figures(classifier, contact_list(classifier, one_region, top=50, keep="region"))["rows"] == 50
    with pytest.raises(ValueError, match="'region' has one value"):
        backtest(classifier, one_region)


def test_controls_that_were_not_drawn_at_random_are_named(classifier, later, chances):
    assert "not_randomised" in kinds(figures(classifier, later.with_columns(mailed=chances > 0.3), treatment="mailed"))


def test_a_broken_promise_and_its_drifted_column_are_named(classifier, later):
    summary = figures(classifier, later.with_columns(pl.col("income") * 2))
    assert summary["overall"]["beyond_chance"] and summary["verdict"][0].startswith("The model promised too much")
    assert [column["column"] for column in summary["drift"]] == ["income"]


def test_equal_scores_make_the_order_of_rows_immaterial(customers, later):
    model = nearkin.TableClassifier().fit(customers.select("region"), customers["bought"])
    one, other = (figures(model, later.sort("bought", descending=way))["deciles"] for way in (True, False))
    assert [own["actual"]["value"] for own in one] == approx([own["actual"]["value"] for own in other])


@pytest.mark.parametrize("cut", [{"top": 100}, {"cost": 1, "budget": 100}])
def test_equal_scores_at_the_cut_go_by_id_as_in_a_list_or_else_share_their_places(customers, later, cut):
    model = nearkin.TableClassifier().fit(customers.select("region"), customers["bought"])
    selected = figures(model, later.sort("bought"), **cut)["selected"]
    assert selected["actual"]["value"] == approx(bought(contact_list(model, later, **cut)).sum())
    later = later.select("region", "bought")
    best = later.filter(region="Zürich")
    for way in True, False:
        selected = figures(model, later.sort("bought", descending=way), **cut)["selected"]
        assert (selected["contacts"], selected["actual"]["value"]) == approx((100, 100 * bought(best).mean()))
    mailed = later.with_columns(mailed=pl.int_range(pl.len()) % 4 > 0)
    one, other = (
        figures(model, mailed.sort("mailed", descending=way), treatment="mailed", **cut)["selected"]
        for way in (True, False)
    )
    assert (one["contacts"], one["controls"]) == approx((other["contacts"], other["controls"]))
    assert one["controls"] / one["contacts"] == approx(1 / 3, abs=0.1)


def test_a_repeated_customer_responded_or_was_contacted_if_any_row_says_so(classifier, later):
    real = later.with_columns(mailed=pl.int_range(pl.len()) % 4 > 0, shop=pl.lit("A"))
    table = pl.concat([real.with_columns(bought=pl.lit("no"), mailed=False, shop=pl.lit("B")), real])
    expected = figures(classifier, real, treatment="mailed", by="shop")
    for rows in table, table.reverse():
        summary = figures(classifier, rows, treatment="mailed", by="shop")
        assert summary["overall"]["actual"] == approx(expected["overall"]["actual"])
        assert summary["overall"]["controls"] == 250
        assert [(group["value"], group["customers"]) for group in summary["by"]["shop"]] == [("A", 1000)]
        assert f"count as responders: {bought(later).sum()}." in summary["findings"][-1]["message"]


def test_a_repeated_customer_has_one_amount_or_is_refused(regressor, later):
    real = with_amounts(later).with_columns(pl.col("spent").replace(0, -5))  # refunds
    table = pl.concat([real.with_columns(spent=0.0), real, real.with_columns(spent=None), real])
    for rows in table, table.reverse():
        assert figures(regressor, rows, blank_target="skip")["overall"]["actual"]["value"] == approx(
            real["spent"].sum()
        )
    with pytest.raises(ValueError, match=r"'spent'.* another row of the same customer.* such rows: 3\."):
        backtest(regressor, pl.concat([real, real.head(3).with_columns(pl.col("spent") + 1)]))


@pytest.mark.parametrize("cut", [{"cost": 50, "gain": 10}, {"cost": 1, "gain": 10, "budget": 0}])
@pytest.mark.parametrize("treatment", [None, "mailed"])
def test_a_cut_that_selects_nobody_earns_nothing(classifier, later, cut, treatment):
    table = later.with_columns(mailed=pl.int_range(pl.len()) % 4 > 0)
    summary = figures(classifier, table, treatment=treatment, **cut)
    assert summary["selected"]["contacts"] == 0 and "earns nothing" in summary["verdict"][0]
    assert not any(word in " ".join(summary["verdict"]) for word in ("profit", "money"))


def test_a_list_with_controls_is_told_to_back_test_against_them(classifier, regressor, later, caplog):
    caplog.set_level("INFO", "nearkin")
    for model in classifier, regressor:
        for holdout in 0.2, None:
            caplog.clear()
            contact_list(model, later.with_columns(control=True), top=50, holdout=holdout)
            assert ("back-test it" in caplog.text) == (holdout is not None) != ("only a control group" in caplog.text)


@pytest.mark.parametrize(("yes", "no"), [("Y", "n"), (1, 0), (True, False), (" YES", "No "), (1.0, 0.0)])
def test_any_spelling_of_the_outcome_will_do(classifier, later, yes, no):
    table = later.with_columns(Responded=pl.Series([yes if own else no for own in bought(later)])).drop("bought")
    for mend in {"target": "responded"}, {"rename": {"Responded": "Bought"}}:
        assert figures(classifier, table, **mend)["overall"]["actual"]["value"] == approx(bought(later).sum())


def test_the_positive_class_may_be_the_other_or_one_of_many(classifier, customers, later):
    assert figures(classifier, later, positive="no")["overall"]["actual"]["value"] == approx((~bought(later)).sum())
    for labels in customers["region"], customers["region"].replace({"North": "not Zürich", "South": "not Zürich"}):
        model = nearkin.TableClassifier().fit(customers.select("income"), labels)
        actual = figures(model, later, positive="Zürich")["overall"]["actual"]["value"]
        assert actual == approx((later["region"] == "Zürich").sum())


def test_blank_outcomes_are_left_out_after_the_cut(classifier, later):
    table = later.with_columns(pl.when(pl.int_range(pl.len()) % 4 > 0).then("bought").alias("bought"))
    with pytest.raises(ValueError, match="blank in 250 of 1,000 rows"):
        backtest(classifier, table)
    summary = figures(classifier, table, top=100, blank_target="skip")
    assert (summary["blank_outcomes"], summary["overall"]["contacts"]) == (250, 750)
    assert summary["selected"]["contacts"] == contact_list(classifier, table, top=100)["bought"].count()
    only_yes = later.with_columns(pl.col("bought").replace("no", None))
    with pytest.raises(ValueError, match="If a blank means no"):
        backtest(classifier, only_yes)
    assert figures(classifier, only_yes, blank_target="zero")["overall"] == figures(classifier, later)["overall"]


@pytest.mark.parametrize("are_controls", [True, False])
def test_blanks_that_are_common_in_one_group_are_asked_about(classifier, later, are_controls):
    is_few = pl.int_range(pl.len()) < 60
    outcome = pl.when(~is_few | (pl.col("bought") == "yes")).then("bought")
    table = later.with_columns(bought=outcome, control=is_few == are_controls)
    with pytest.raises(ValueError, match="of 60 rows where 'control' is"):
        backtest(classifier, table)


def test_amounts_and_their_blanks(regressor, later):
    table = with_amounts(later, seed=1)
    summary = figures(regressor, table, cost=1, gain=0.2)
    is_listed = regressor.predict(table) >= 5
    earned = 0.2 * table["spent"].filter(is_listed).sum() - is_listed.sum()
    assert summary["selected"]["profit"]["actual"]["value"] == approx(earned)
    assert summary["auc"] is None and summary["top_tenth_share"] > 0.15
    blanks = table.with_columns(pl.col("spent").replace(0, None))
    with pytest.raises(ValueError, match="is never 0"):
        backtest(regressor, blanks)
    assert figures(regressor, blanks, cost=1, gain=0.2, blank_target="zero") == summary
    assert figures(regressor, blanks, blank_target="skip")["overall"]["contacts"] == bought(later).sum()


def test_other_columns_show_how_to_read_the_outcome(regressor, later):
    table = later.head(2).with_columns(income=pl.Series(["21.000,50", "9.800,25"]), spent=pl.Series(["1.200", "0"]))
    assert figures(regressor, table)["overall"]["actual"]["value"] == 1200


def test_an_uplift_model_is_judged_by_the_change_that_contact_makes():
    past, table = experiment(1500, 0), experiment(2000, 1)
    model = nearkin.TableUplift(control="B").fit(past.select("age"), past["bought"], past["arm"])
    summary = figures(model, table, cost=1, gain=5)

    def extra(rows):
        treated, controls = rows.filter(arm="A"), rows.filter(arm="B")
        return len(treated) * (bought(treated).mean() - bought(controls).mean())

    listed = table.with_columns(uplift=model.predict(table)).filter(pl.col("uplift") >= 0.2)
    assert summary["selected"]["promised"] == approx(listed.filter(arm="A")["uplift"].sum())
    assert summary["selected"]["profit"]["actual"]["value"] == approx(5 * extra(listed) - len(listed.filter(arm="A")))
    assert summary["curve"]["actual"][-1] == approx(extra(table))
    assert summary["deciles"][0]["actual_rate"] > 0.3 > summary["deciles"][-1]["actual_rate"]
    assert "Qini curve" in backtest(model, table)._repr_html_()
    with pytest.raises(ValueError, match="only against a control group"):
        backtest(model, table.drop("arm"))


@pytest.mark.parametrize("are_amounts", [False, True])
@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_intervals_hold_their_coverage(rng, are_amounts, rate):
    chances = np.sort(rng.uniform(0, 2 * rate, 500))[::-1]
    scores, is_contact = chances * (np.exp(3.5) if are_amounts else 1), np.arange(500) % 4 > 0
    alarms = []
    for _ in range(400):
        outcomes = (rng.random(500) < chances) * (rng.lognormal(3, 1, 500) if are_amounts else 1.0)
        results = Campaign(scores, outcomes, is_contact, are_amounts, False, None).results(np.ones(500))
        alarms.append(
            [results["beyond_chance"], not results["incremental"]["low"] <= 0 <= results["incremental"]["high"]]
        )
    assert (np.mean(alarms, axis=0) < 0.09).all()


def test_rates_by_any_column_give_no_customer_away(classifier, later, chances, rng):
    sex = rng.choice(["F", "f ", "M", ""], 1000).astype(object)
    sex[:3] = "Secret"
    table = later.with_columns(sex=pl.Series(sex.tolist()), age=rng.integers(18, 90, 1000))
    result = backtest(classifier, table, cost=4, gain=10, by=["SEX", "age", "joined", "customer_id"])
    by = result.to_dict()["by"]
    women, is_woman = by["sex"][0], np.isin(sex, ["F", "f "])
    assert [group["value"].upper() for group in by["sex"]] == ["F", "M", "(BLANK)", "(OTHER)"]
    assert (women["customers"], women["selection_rate"]) == approx((is_woman.sum(), (chances[is_woman] >= 0.4).mean()))
    assert women["results"]["promised_rate"] == approx(chances[is_woman].mean())
    assert women["results"]["actual_rate"] == approx(bought(later)[is_woman].mean())
    assert by["sex"][-1]["results"] is None and [group["value"] for group in by["customer_id"]] == ["(other)"]
    youngest = by["age"][0]
    assert youngest["customers"] == (table["age"] < int(youngest["value"].removeprefix("under "))).sum()
    assert len(by["joined"]) == 5 and by["joined"][0]["value"].endswith("-01")
    assert "Secret" not in str(result) + json.dumps(by) + result.to_html()


def test_dates_to_group_by_are_read_in_the_order_of_training(customers, later):
    past = customers.with_columns(pl.col("joined").dt.strftime("%d/%m/%Y"))
    model = nearkin.TableClassifier().fit(past.drop("bought"), past["bought"])
    table = later.with_columns(joined=pl.Series(["01/02/2021", "03/04/2021"] * 500))
    groups = figures(model, table, by="joined", as_of="2022-09-30")["by"]["joined"]
    assert [group["value"] for group in groups] == ["2021-02-01", "2021-04-03"]


def test_training_rows_are_told_from_the_same_customers_in_another_campaign(classifier, regressor, customers, later):
    for table in customers, customers.drop("customer_id").reverse(), pl.concat([later, customers.head(50)]):
        assert "own training rows" in figures(classifier, table)["verdict"][0]
    assert "training_rows" in kinds(figures(regressor, with_amounts(customers)))
    assert not kinds(figures(classifier, customers.with_columns(pl.col("bought").shuffle(0))))
    few_columns = nearkin.TableClassifier().fit(customers.select("region", "children"), customers["bought"])
    assert not kinds(figures(few_columns, later))


@pytest.fixture
def command(cli, classifier, later, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    nearkin.save(classifier, "model")
    later.with_columns(arm=pl.Series(["A", "B"] * 500)).write_csv("later.csv")
    return lambda *arguments: cli("backtest", "model", "later.csv", *arguments)


def test_the_command_gives_what_the_function_does(command, classifier, later):
    code, out, _ = command("--cost", 4, "--gain", 10, "--json")
    expected = figures(classifier, later, cost=4, gain=10) | {"source": "later.csv", "model": "model"}
    assert code == 0 and json.loads(out) == expected
    assert command("--treatment", "arm", "--control", "b", "--by", "region")[1].startswith("Verdict\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rename", "bought=done"], "no column 'bought' with the real outcomes. Add it, or name"),
        (["--target", "arm"], "Column 'arm', line 2: 'A' is none of the model's outcomes"),
        (["--target", "income"], "cannot be the outcome too"),
        (["--treatment", "arm", "--control", "C"], "has no value 'C'. Give --control one of its values: 'A', 'B'"),
        (["--treatment", "arm"], "does not say which rows are the controls"),
        (["--control", "B"], "--control needs --treatment"),
        (["--by", "regoin"], "Did you mean 'region'?"),
        (["--cost", "1"], "Give --cost and --gain together"),
        (["--report", "later.csv"], "would overwrite"),
        (["--report", "model"], "would overwrite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, arguments, message):
    before = Path("later.csv").read_bytes()
    code, out, err = command(*arguments)
    assert code and not out and message in err and Path("later.csv").read_bytes() == before


def test_a_bad_outcome_is_located_in_a_later_batch(command, later):
    later.with_columns(later["bought"].clone().scatter(900, "maybe")).write_csv("later.csv")
    assert "line 902: 'maybe'" in command()[2]


def test_the_page_names_its_source_and_escapes_the_table(command, later):
    later.with_columns(shop=pl.lit("<b>Bern</b>")).write_csv("later.csv")
    assert command("--by", "shop", "--report", "page.html")[0] == 0
    page = Path("page.html").read_text("utf-8")
    assert "later.csv" in page and "&lt;b&gt;Bern" in page and "<b>Bern" not in page


@pytest.mark.parametrize(
    "options", [{}, {"cost": 50, "gain": 10}, {"cost": 1, "budget": 0}, {"treatment": "mailed", "top": 1}]
)
def test_a_tiny_table_with_no_response_still_gets_a_report(classifier, regressor, later, options):
    table = later.head(3).with_columns(bought=pl.lit("no"), spent=0, mailed=pl.Series([1, 0, 1]))
    for model in classifier, regressor:
        result = backtest(model, table, by="income", **options)
        assert "nan" not in str(result) and json.dumps(result.to_dict(), allow_nan=False) and result.to_html()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_model_whose_file_name_is_not_unicode_gets_its_report(classifier, later, tmp_path):
    path = tmp_path / os.fsdecode(b"mod\xe8le.nearkin")
    nearkin.save(classifier, path)
    assert "mod?le.nearkin" in backtest(path, later.head(60)).to_html(tmp_path / "report.html")


@pytest.mark.parametrize("name", ["Probability", "rank"])
def test_a_model_may_learn_from_a_column_headed_like_a_result(customers, later, name):
    trained, table = (rows.select(pl.col("income").alias(name), "bought") for rows in (customers[:300], later[:300]))
    model = nearkin.TableClassifier().fit(trained.drop("bought"), trained["bought"])
    listed = contact_list(model, table)
    assert contact_list(model, listed)["probability"].equals(listed["probability"])
    assert model.predict_proba(listed)[:, 1] == approx(listed["probability"].to_numpy())
    assert model.predict_proba(listed.row(0, named=True))[0, 1] == approx(listed["probability"][0])
    for scored in listed, listed.drop("rank"):
        summary = figures(model, scored)
        assert summary["overall"]["promised"] == approx(listed["probability"].sum())
        assert "other_scores" not in kinds(summary)
    assert "training_rows" in kinds(figures(model, contact_list(model, trained)))


def test_the_customers_own_rank_and_probability_make_no_list(customers, later):
    trained, table = (
        rows.select("income", "bought", rank=pl.int_range(300) % 5, probability=pl.int_range(300) % 7 / 10)
        for rows in (customers[:300], later[:300])
    )
    model = nearkin.TableClassifier().fit(trained.drop("bought"), trained["bought"])
    assert figures(model, table)["overall"]["promised"] == approx(model.predict_proba(table)[:, 1].sum())
