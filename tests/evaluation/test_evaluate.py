import dataclasses
import json
from typing import get_type_hints

import numpy as np
import polars as pl
import pytest
from samples import make_customers
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.svm import LinearSVC

from nearkin import KNeighborsClassifier, compare, evaluate
from nearkin.evaluation import splits
from nearkin.evaluation.evaluate import TunedOptions
from nearkin.tabular.fit import TableOptions

QUICK = {"cv": "kfold", "folds": 4}


def score(summary, name="roc_auc", model="tuned", scheme=None):
    results = [result for result in summary["results"] if scheme in (None, result["scheme"])]
    return next(result["scores"][name] for result in results if result["model"] == model)


def findings(summary, kind):
    return [finding for finding in summary["findings"] if finding["kind"] == kind]


def test_default_run(customers):
    result = evaluate(customers, " BOUGHT", cost=1, gain=4)
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (summary["task"], summary["rows"], summary["positive"]) == ("classification", 600, "yes")
    assert summary["columns"]["joined"] == "date"
    models = [(scheme, model, 10) for scheme in ("kfold", "subsample") for model in ("baseline", "plain", "tuned")]
    assert [(entry["scheme"], entry["model"], entry["splits"]) for entry in summary["results"]] == models
    assert score(summary, model="baseline")["mean"] == 0.5 and score(summary)["low"] > 0.7
    assert np.sum(summary["results"][2]["confusion"]) == 600
    assert not findings(summary, "drift") and not findings(summary, "repeats")
    assert "really better than the no-skill baseline" in str(result) and "break-even" in str(result)


def test_a_rerun_gives_the_same_scores_whatever_the_threads(customers):
    variants = {}, {"n_jobs": 1}, {"seed": 1}
    runs = [score(evaluate(customers, "bought", **QUICK, **options).to_dict()) for options in variants]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
def test_random_labels_show_no_skill(scheme, rng):
    table = pl.DataFrame(rng.normal(size=(1000, 12))).with_columns(
        shop=rng.integers(150, size=1000).astype(str), y=rng.random(1000) < 0.3
    )
    summary = evaluate(table, "y", cv=scheme, types={"shop": "category"}).to_dict()
    assert score(summary)["low"] <= 0.5 <= score(summary)["high"]
    assert score(summary, model="baseline")["mean"] == 0.5


def test_other_schemes_and_regression(customers):
    summary = evaluate(customers, "income", cv=["5x2", "time", "loo"], time="joined", folds=3).to_dict()
    assert summary["task"] == "regression" and score(summary, "r2")["mean"] > 0.1
    assert {comparison["scheme"]: comparison["test"] for comparison in summary["comparisons"]} == {
        "5x2": "5x2 t",
        "time": "corrected t",
        "loo": "bootstrap",
    }


@pytest.mark.parametrize("noise", [0, 0.45])
def test_a_leak_is_named_with_the_score_without_it(customers, noise, rng):
    leaky = customers.with_columns(minutes=(pl.col("bought") == "yes") + noise * pl.Series(rng.normal(size=600)))
    (leak,) = findings(evaluate(leaky, "bought", **QUICK).to_dict(), "leak")
    assert leak["column"] == "minutes" and leak["without"] < 0.85 < leak["with"]


@pytest.mark.parametrize("repeats", ["rows", "IDs", "by hand"])
def test_repeated_customers_do_not_inflate_the_score(repeats):
    customers = make_customers(1500)
    copies = [customers.with_columns(pl.col("income") + (repeats != "rows") * copy) for copy in range(3)]
    table = pl.concat(copies).rename({"customer_id": "who"}) if repeats == "by hand" else pl.concat(copies)
    options = {"rows": {"drop": ["customer_id"]}, "IDs": {}, "by hand": {"group": "who"}}[repeats]
    summary = evaluate(table, "bought", **QUICK, **options).to_dict()
    once = evaluate(customers, "bought", **QUICK).to_dict()
    assert findings(summary, "repeats")
    for model in "plain", "tuned":
        assert score(summary, model=model)["mean"] < score(once, model=model)["mean"] + 0.02


def test_a_few_yes_no_columns_are_not_repeated_customers(rng):
    table = pl.DataFrame(rng.random((400, 3)) < 0.5).with_columns(
        y=pl.col("column_0") ^ pl.Series(rng.random(400) < 0.1)
    )
    assert score(evaluate(table, "y", **QUICK).to_dict())["mean"] > 0.8


def test_drift(customers, rng):
    table = customers.with_columns(bought=pl.Series(rng.random(600) < np.linspace(0.05, 0.7, 600)))
    (drift,) = findings(evaluate(table, "bought", **QUICK).to_dict(), "drift")
    assert f"{drift['forward']:.3f}, against {drift['shuffled']:.3f} shuffled" in drift["message"]


def test_large_folds_are_sampled_and_say_so(customers, monkeypatch):
    monkeypatch.setattr(splits, "MAX_TEST_ROWS", 50)
    summary = evaluate(customers, "bought", **QUICK).to_dict()
    assert findings(summary, "sampled") and summary["results"][0]["rows_scored"] == 200


@pytest.mark.parametrize(
    ("labels", "options", "positive"),
    [
        (["YES", "no"], {}, "YES"),
        ([True, False], {}, True),
        ([1, 0], {}, 1),
        (["stay", "go"], {}, "go"),
        ([1, 0], {"positive": "0"}, 0),
    ],
)
def test_the_positive_class(customers, labels, options, positive):
    table = customers[:90].with_columns(bought=pl.Series(np.array(labels)[(np.arange(90) % 3 == 0).astype(int)]))
    assert evaluate(table, "bought", cv="kfold", folds=2, **options).to_dict()["positive"] == positive


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda table: table.rename({"bought": "bougt"}), {}, "Did you mean 'bougt'"),
        (lambda table: table.with_columns(bought=pl.lit("no")), {}, "single class"),
        (lambda table: table[:18], {}, "too few for 10 folds"),
        (lambda table: table, {"k": 1000}, "too few for k"),
        (lambda table: table, {"cost": 1}, "together"),
        (lambda table: table, {"positive": "maybe"}, "not a class"),
        (lambda table: table, {"cv": "bootstrap"}, "kfold"),
        (lambda table: table.select("customer_id", "bought"), {}, "No column is left"),
    ],
)
def test_bad_requests_name_their_cause(customers, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(change(customers), "bought", **options)


def test_every_option_of_the_tuned_model_is_typed_and_documented():
    fields = {name: kind for name, kind in get_type_hints(TableOptions).items() if name != "as_of"}
    assert get_type_hints(TunedOptions) == fields
    for field in dataclasses.fields(TableOptions):
        assert f"{field.name} : " in evaluate.__doc__


def test_compare_agrees_with_scikit_learn(rng):
    X = rng.normal(size=(60, 3))
    y = np.where(X[:, 0] + rng.normal(size=60) > 0, "a", "b")
    models = {"linear": LogisticRegression(), "svm": LinearSVC(), "knn": KNeighborsClassifier()}
    summary = compare(models, X, y, cv=["kfold", "loo"], folds=5).to_dict()
    for name, model in models.items():
        expected = cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), scoring="roc_auc")
        assert score(summary, model=name)["values"] == pytest.approx(expected)
    assert score(summary, "accuracy", "knn", "loo")["mean"] == pytest.approx(
        cross_val_score(models["knn"], X, y, cv=LeaveOneOut()).mean()
    )
    assert "RMSE" in compare({"line": LinearRegression()}, X[:, 1:], X[:, 0]).to_html()
