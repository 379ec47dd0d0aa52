import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from nearkin import compare, evaluate
from nearkin.evaluation import splits
from nearkin.evaluation.candidates import Baseline
from nearkin.evaluation.cross_validation import CrossValidator
from nearkin.evaluation.intervals import score_intervals
from nearkin.evaluation.runners import SerialRunner
from nearkin.evaluation.scoring import Predictions
from nearkin.evaluation.significance import compare_pairs
from nearkin.voting.targets import make_class_target


def scores(summary, model):
    return next(result["scores"] for result in summary["results"] if result["model"] == model)


@pytest.fixture
def big_spenders(rng):
    age = rng.integers(18, 85, 2000).astype(float)
    spent = 10 * age + rng.normal(0, 50, 2000)
    spent[[305, 900, 1500]] = 30_000, 45_000, 60_000
    return age[:, None], spent


@pytest.fixture
def buyers(rng):
    X = rng.normal(size=(300, 2))
    return X, (X[:, 0] + rng.normal(size=300) > 0.8).astype(int)


def test_three_big_spenders_count_in_the_headline(big_spenders, rng):
    X, y = big_spenders
    table = pl.DataFrame({"age": X[:, 0], "height": rng.random(2000), "spent": y})
    assert abs(scores(evaluate(table, "spent", cv="kfold").to_dict(), "tuned")["r2"]["mean"]) < 0.05


def test_r2_and_rmse_are_those_of_all_rows_together(big_spenders):
    X, y = big_spenders
    summary = compare({"line": LinearRegression()}, X, y, cv="kfold").to_dict()
    for name, model in ("line", LinearRegression()), ("baseline", DummyRegressor()):
        predicted = cross_val_predict(model, X, y, cv=KFold(10, shuffle=True, random_state=0))
        assert scores(summary, name)["r2"]["mean"] == pytest.approx(r2_score(y, predicted))
        assert scores(summary, name)["rmse"]["mean"] == pytest.approx(root_mean_squared_error(y, predicted))


@pytest.mark.parametrize("scheme", ["subsample", "5x2", "time"])
def test_big_spenders_count_under_every_scheme(big_spenders, scheme):
    summary = compare({"line": LinearRegression()}, *big_spenders, cv=scheme, repeats=3).to_dict()
    assert scores(summary, "line")["r2"]["mean"] < 0.05 and scores(summary, "line")["rmse"]["mean"] > 1000


def test_leave_one_out_does_not_rank_backwards(buyers):
    X, y = (part[:100] for part in buyers)
    models = {"prior": DummyClassifier(), "weak": LogisticRegression(C=1e-4)}
    loo, kfold = (compare(models, X, y, cv=scheme).to_dict() for scheme in ("loo", "kfold"))
    assert scores(loo, "prior")["roc_auc"]["mean"] == 0.5 and scores(loo, "weak")["roc_auc"]["mean"] > 0.7
    for name in "roc_auc", "average_precision", "lift":
        assert scores(loo, "weak")[name]["mean"] == scores(kfold, "weak")[name]["mean"]
    assert loo["campaign"] == kfold["campaign"] and "by k-fold" in loo["verdict"][1]


def test_leave_one_out_on_even_classes_does_not_condemn_a_weak_model(rng):
    summary = compare({"prior": DummyClassifier()}, rng.random((60, 1)), np.arange(60) % 2, cv="loo").to_dict()
    assert scores(summary, "prior")["accuracy"]["high"] > 0.5
    assert all(comparison["p_value"] > 0.05 for comparison in summary["comparisons"])


def test_leave_one_out_leaves_out_whole_groups(rng):
    X, y, groups = rng.normal(size=(60, 2)), rng.normal(size=60), rng.permutation(60) % 20
    summary = compare({"line": LinearRegression()}, X, y, groups=groups, cv="loo").to_dict()
    predicted = cross_val_predict(LinearRegression(), X, y, groups=groups, cv=LeaveOneGroupOut())
    assert scores(summary, "line")["r2"]["mean"] == pytest.approx(r2_score(y, predicted))


@pytest.mark.parametrize("scheme", ["kfold", "time"])
def test_a_model_that_ignores_the_row_gains_nothing(scheme, rng):
    y = rng.random(1100) < np.linspace(0.02, 0.6, 1100)
    options = {"groups": np.arange(1100) // 10, "cv": scheme}
    curve = compare({"prior": DummyClassifier()}, rng.random((1100, 1)), y, **options).to_dict()["campaign"]["curve"]
    assert curve["gain"] == pytest.approx(curve["depth"])


@pytest.mark.parametrize(("scheme", "max_test_rows"), [("subsample", 1000), ("time", 1000), ("kfold", 20)])
def test_profit_is_for_the_whole_table(buyers, scheme, max_test_rows, monkeypatch):
    X, y = buyers
    options = {"cost": 1, "gain": 4}
    whole = compare({"bayes": GaussianNB()}, X, y, cv="kfold", **options).to_dict()["campaign"]["profit"]
    monkeypatch.setattr(splits, "MAX_TEST_ROWS", max_test_rows)
    summary = compare({"bayes": GaussianNB()}, X, y, cv=scheme, **options).to_dict()
    campaign = summary["campaign"]
    profit = campaign["profit"]
    assert profit["everyone"] == {"depth": 1, "contacts": 300, "responses": y.sum(), "profit": 4 * y.sum() - 300}
    assert campaign["curve"]["profit"][-1] == pytest.approx(profit["everyone"]["profit"])
    assert profit["break_even"]["contacts"] == pytest.approx(whole["break_even"]["contacts"], rel=0.15)
    assert profit["best"]["profit"] >= profit["break_even"]["profit"]
    assert f"all 300 rows, scaled up from the {campaign['rows']} that were scored" in " ".join(summary["verdict"])


class NearestFive:
    """5-NN from a table of distances, which is quick enough for many runs."""

    tuning = None

    def __init__(self, distances, target, train=None):
        self.distances, self.target, self.train = distances, target, train

    def fit(self, train):
        return NearestFive(self.distances, self.target, train)

    def predict(self, rows):
        nearest = self.train[self.distances[np.ix_(rows, self.train)].argsort(axis=1)[:, :5]]
        return Predictions((self.target.values[nearest].mean(axis=1) > 0.5).astype(int))

    def predict_leave_one_out(self, rows):
        return self.fit(np.arange(len(self.distances))).predict(rows)


def test_leave_one_out_intervals_hold_on_noise(rng):
    misses = []
    for seed in range(60):
        x = rng.random(100)
        target = make_class_target("y", rng.integers(2, size=100), np.arange(2))
        model = NearestFive(np.abs(x - x[:, None]) + np.eye(100), target)
        folds = splits.make_splits("loo", splits.CVOptions.validated("loo", 10, 1, seed), target, None)
        cv = CrossValidator({"knn": model}, target, None, seed, SerialRunner()).run("loo", folds)
        low, high = score_intervals(cv, "knn")["accuracy"]
        misses.append(not low <= 0.5 <= high)
        assert high - low < 0.45
    assert np.mean(misses) <= 0.05


def test_folds_that_agree_leave_the_interval_open():
    target = make_class_target("y", (np.arange(200) < 20).astype(int), np.arange(2))
    folds = splits.make_splits("kfold", splits.CVOptions.validated("kfold", 10, 1, 0), target, None)
    cv = CrossValidator({"prior": Baseline(target)}, target, None, 0, SerialRunner()).run("kfold", folds)
    intervals = score_intervals(cv, "prior")
    assert intervals["accuracy"][0] < 0.86 and intervals["accuracy"][1] > 0.93
    assert intervals["roc_auc"] == (0.5, 0.5)


def test_profit_is_about_the_best_model_with_probabilities(buyers):
    models = {"svm": LinearSVC(), "knn": KNeighborsClassifier(1)}
    assert compare(models, *buyers, cv="kfold").to_dict()["featured"] == "svm"
    summary = compare(models, *buyers, cv="kfold", cost=1, gain=4).to_dict()
    assert summary["featured"] == "knn" and "profit" in summary["campaign"]


@pytest.mark.parametrize(
    ("models", "n_classes", "options", "cause"),
    [
        ({"bayes": GaussianNB()}, 3, {"cost": 1, "gain": 4}, "two classes"),
        ({"line": LinearRegression()}, 2, {"cost": 1, "gain": 4}, "two classes"),
        ({"svm": LinearSVC()}, 2, {"cost": 1, "gain": 4}, "predict_proba"),
        ({"line": LinearRegression()}, 2, {"positive": 1}, "regressors"),
        ({"baseline": LinearSVC(), "bayes": GaussianNB()}, 2, {}, "another name"),
    ],
)
def test_compare_refuses_what_it_cannot_honor(buyers, models, n_classes, options, cause):
    with pytest.raises(ValueError, match=cause):
        compare(models, buyers[0], np.arange(300) % n_classes, **options)


def test_no_responder_among_the_rows_scored(rng):
    X, y = rng.random((110, 1)), np.arange(110) < 5
    summary = compare({"bayes": GaussianNB()}, X, y, cv="time").to_dict()
    assert scores(summary, "bayes")["roc_auc"]["mean"] is None and "campaign" not in summary
    with pytest.raises(ValueError, match="one outcome"):
        compare({"bayes": GaussianNB()}, X, y, cv="time", cost=1, gain=4)


@pytest.mark.parametrize("scheme", ["subsample", "5x2"])
def test_splits_that_share_their_luck_do_not_cry_wolf(scheme, rng):
    p_values = []
    for seed in range(100):
        target = make_class_target("y", rng.integers(2, size=100), np.arange(2))
        models = {
            name: NearestFive(np.abs(x - x[:, None]), target)
            for name, x in zip("ab", rng.random((2, 100)), strict=True)
        }
        folds = splits.make_splits(scheme, splits.CVOptions.validated(scheme, 10, 1, seed), target, None)
        cv = CrossValidator(models, target, None, seed, SerialRunner()).run(scheme, folds)
        p_values.append(compare_pairs(cv)[0]["p_value"])
    assert np.mean(np.array(p_values) < 0.05) <= 0.06
