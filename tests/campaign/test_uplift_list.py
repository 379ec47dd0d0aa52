"""A list from an uplift model goes by what contact adds."""

import io
import re

import numpy as np
import polars as pl
import pytest

import nearkin


def experiment(n_rows, seed):
    """The loyal buy anyway, the new if they are asked, and the lapsed are put off."""
    rng = np.random.default_rng(seed)
    kind, mailed = rng.integers(3, size=n_rows), rng.random(n_rows) < 0.5
    effect = np.array([0, 0.3, -0.1])[kind]
    bought = rng.random(n_rows) < np.array([0.7, 0.1, 0.2])[kind] + mailed * effect
    columns = {
        "customer_id": np.arange(n_rows),
        "kind": np.array(["loyal", "new", "lapsed"])[kind],
        "age": rng.uniform(20, 80, n_rows),
        "group": np.where(mailed, "mailed", "control"),
        "bought": np.where(bought, "yes", "no"),
    }
    return pl.DataFrame(columns), effect


def test_the_profit_promised_is_what_contact_adds(cli):
    past, (prospects, effect) = experiment(6000, 0)[0], experiment(900, 1)
    past.write_csv("past.csv")
    prospects.drop("group", "bought").write_csv("next.csv")
    assert cli("train", "past.csv", "--target", "bought", "--treatment", "group", "-o", "model")[0] == 0

    code, out, err = cli("predict", "model", "next.csv", "--cost", 1.5, "--gain", 10, "--holdout", 0.1, "--reasons")
    listed = pl.read_csv(io.StringIO(out))
    assert code == 0 and listed["uplift"].is_sorted(descending=True) and listed["uplift"].min() >= 0.15
    assert "prediction" not in listed.columns and listed["reasons"][0].startswith("kind is new (+")
    assert (listed["kind"] == "new").mean() > 0.98 and len(listed) > 0.95 * (effect > 0).sum()
    earned = (10 * effect[listed.filter(~pl.col("control"))["customer_id"]] - 1.5).sum()
    assert float(re.search(r"a profit of (\d+)", err)[1]) == pytest.approx(earned, rel=0.3)
    assert "extra responses" in err and "incremental" in err and "response rate of" in err and "anyway" not in err

    assert "may put them off" in cli("predict", "model", "next.csv", "--top", 900, "--positive", "yes")[2]
    code, _, err = cli("predict", "model", "next.csv", "--positive", "no")
    assert code == 1 and "train it again with --positive no" in err
    code, out, _ = cli("explain", "model", "next.csv", "--row", 1)
    assert code == 0 and "control" in out


def test_an_amount_is_promised_as_extra(caplog):
    past = experiment(3000, 0)[0]
    spent = (past["bought"] == "yes") * pl.Series(np.random.default_rng(0).uniform(20, 80, len(past)))
    model = nearkin.TableUplift().fit(past["kind", "age"], spent.alias("spent"), past["group"])
    assert set(nearkin.contact_list(model, past, top=50)["kind"]) == {"new"}
    assert "an extra spent of" in caplog.text and "a mean spent of" in caplog.text
    with pytest.raises(ValueError, match="no meaning in regression"):
        nearkin.contact_list(model, past, positive="yes")
