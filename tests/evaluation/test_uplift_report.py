import numpy as np
import pytest

from nearkin import evaluate
from nearkin.campaign.qini import Experiment, qini_coefficients


def campaign(n_rows=3000, randomised=True, effect=0.4):
    """The loyal buy anyway, and contact moves only the young."""
    rng = np.random.default_rng(0)
    loyal, young = rng.random((2, n_rows)) < 0.5
    treated = rng.random(n_rows) < (0.5 if randomised else 0.2 + 0.6 * loyal)
    return {
        "loyalty": loyal + rng.random(n_rows),
        "age": np.where(young, 20, 50) + rng.integers(30, size=n_rows),
        "sent": np.where(treated, "letter", "nothing"),
        "bought": (rng.random(n_rows) < 0.05 + 0.5 * loyal + effect * young * treated).astype(int),
    }


def run(table, **options):
    return evaluate(table, "bought", treatment="sent", control="nothing", folds=3, **options)


def test_the_coefficient_is_that_of_scikit_uplift():
    i = np.arange(200)
    experiment = Experiment((i * 7 % 11 < 4) * 1.0, i % 3 > 0, np.ones(200), np.full(200, 2 / 3), i)
    values, _ = qini_coefficients(experiment, [i * 7 % 11 % 5 + i % 3, np.zeros(200)], seed=0)
    assert values == pytest.approx([0.17720359071155783, 0])


def test_the_list_is_cut_by_what_contact_adds():
    table = campaign()
    result = run(table, cost=1, gain=5)
    summary = result.to_dict()
    random, response, uplift = (own["scores"]["qini"] for own in summary["results"])
    assert random["mean"] == 0 and uplift["low"] > max(0, response["mean"])
    treated = table["sent"] == "letter"
    lift = table["bought"][treated].mean() - table["bought"][~treated].mean()
    assert summary["uplift"]["overall"]["uplift"] == pytest.approx(lift)
    profit = summary["uplift"]["profit"]
    assert profit["break_even"]["depth"] == pytest.approx(0.5, abs=0.05)
    assert profit["low"] < 1500 * (5 * 0.4 - 1) < profit["high"] < profit["counting_all_responses"]
    assert summary["verdict"][0].startswith("Contact the top") and "ranking by response" in summary["verdict"][-1]
    assert set(result.figures()) == {"comparison", "column_weights", "qini", "uplift", "profit"}
    assert "only what contact adds" in result.to_html() and summary["drivers"][0]["column"] == "age"


def test_groups_that_were_not_randomised_are_allowed_for():
    summary = run(campaign(randomised=False, effect=0)).to_dict()
    assert summary["findings"][0]["kind"] == "not_randomised" and "randomised" in summary["verdict"][0]
    overall = summary["uplift"]["overall"]
    assert overall["low"] < 0 < overall["high"] < 0.1  # the raw difference is 0.3


@pytest.mark.parametrize("cv", ["kfold", "loo", "time"])
def test_a_small_experiment_with_amounts(cv):
    table = campaign(80)
    table["bought"] = table["bought"] * table["age"] * 1.5
    result = run(table, cv=cv, cost=1, gain=0.2)
    assert "mean 'bought'" in str(result) and "Qini curve" in result.to_html()


def test_a_split_with_one_group_is_refused():
    table = campaign(200)
    table["sent"].sort()
    with pytest.raises(ValueError, match="a split has only one group"):
        run(table, cv="time")
