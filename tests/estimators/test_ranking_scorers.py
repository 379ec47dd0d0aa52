"""Under leave-one-out, a scorer object leaves out pairs as its name does."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, get_scorer, make_scorer, roc_auc_score

from nearkin import KNeighborsClassifierCV


def from_shares(metric, **options):
    return make_scorer(metric, response_method="predict_proba", **options)


def scores(scoring, labels):
    X, y = np.random.default_rng(0).normal(size=(36, 2)), np.resize(labels, 36)
    return KNeighborsClassifierCV([3, 25], cv="loo", scoring=scoring).fit(X, y).cv_results_["mean_test_score"]


@pytest.mark.parametrize(
    ("name", "scorer", "labels"),
    [
        ("roc_auc", get_scorer("roc_auc"), [0, 1]),
        ("roc_auc", from_shares(roc_auc_score, average="micro"), [0, 1]),
        ("roc_auc_ovo_weighted", from_shares(roc_auc_score, multi_class="ovo", average="weighted"), [0, 1, 2, 2]),
        ("average_precision", from_shares(average_precision_score), [0, 1, 2]),
    ],
)
def test_a_scorer_gives_what_its_name_gives(name, scorer, labels):
    np.testing.assert_array_equal(scores(scorer, labels), scores(name, labels))


def test_the_positive_label_and_the_sign_are_kept():
    scorer = from_shares(average_precision_score, pos_label="buyer", greater_is_better=False)
    np.testing.assert_allclose(scores(scorer, ["buyer", "other", "other"]), -scores("average_precision", [1, 0, 0]))
