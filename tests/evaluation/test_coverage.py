import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from nearkin import compare
from nearkin.evaluation import statistics


def on_column(column, **options):
    return make_pipeline(FunctionTransformer(lambda X: X[:, [column]]), LogisticRegression(**options))


def recall_p_value(models, X, y):
    comparisons = compare(models, X, y, cv="kfold").to_dict()["comparisons"]
    return next(found["p_value"] for found in comparisons if found["score"] == "recall" and found["b"] == "a")


def test_equally_useless_models_seldom_differ_in_recall(rng):
    models = {"a": on_column(0), "b": on_column(1)}
    p_values = [recall_p_value(models, rng.normal(size=(600, 2)), rng.integers(2, size=600)) for _ in range(20)]
    assert (np.array(p_values) < 0.05).sum() <= 1


def test_another_cut_of_the_same_ranking_differs_in_recall(rng):
    X = rng.normal(size=(600, 1))
    y = (X[:, 0] + rng.logistic(size=600) > 0).astype(int)
    assert recall_p_value({"a": on_column(0), "b": on_column(0, class_weight={0: 1, 1: 2})}, X, y) < 0.01


def test_recall_forward_in_time_allows_for_a_cut_that_luck_decides(rng):
    summary = compare({"a": on_column(0)}, rng.normal(size=(600, 1)), np.arange(600) % 2, cv="time").to_dict()
    recall = summary["results"][1]["scores"]["recall"]
    assert recall["high"] - recall["low"] > 0.8


def test_the_mean_of_heavy_tailed_losses_is_covered_and_light_ones_pay_little(rng):
    def upper(losses):
        unseen = statistics.extrapolated_loss(losses) / len(losses)
        return statistics.mean_loss_interval(losses, np.arange(len(losses)), unseen)[1]

    assert np.mean([upper(losses) < np.exp(2) for losses in rng.lognormal(0, 2, (1000, 100))]) < 0.025
    assert upper(rng.normal(size=1000) ** 2) < 1.4
    assert upper(np.zeros(10)) == 0 and upper(np.eye(10)[0]) > 0.1
