import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from nearkin.evaluation import statistics
from nearkin.evaluation.scoring import Predictions, compute_scores
from nearkin.evaluation.splits import SCHEMES, CVOptions, make_splits
from nearkin.voting.targets import make_class_target


def test_corrected_t_on_a_worked_example():
    # Mean 0.03, variance 0.00025; (1/5 + 1/4) × 0.00025 = 0.0001125; t = 0.03 / 0.0106066 = 2.828427 on 4 degrees.
    differences = np.array([0.01, 0.02, 0.03, 0.04, 0.05])
    assert statistics.corrected_t_test(differences, 1 / 4) == pytest.approx(0.047421, abs=1e-6)
    assert statistics.corrected_interval(differences, 1 / 4) == pytest.approx(
        (0.03 - 0.029449, 0.03 + 0.029449), abs=1e-6
    )


def test_five_by_two_and_mcnemar_on_worked_examples():
    # Each pair has s² = 0.0002, so t = 0.04 / √0.0002.
    assert statistics.five_by_two_test(np.tile([0.04, 0.02], 5)) == pytest.approx(2 * stats.t.sf(0.04 / 0.0002**0.5, 5))
    right = np.array([True] * 9 + [False] + [True] * 5)
    assert statistics.mcnemar_test(right, ~right | (np.arange(15) >= 10)) == pytest.approx(22 / 1024)


def test_false_alarm_rate(rng):
    """Two equally good models, each on its own column: the plain t-test cries wolf, and the corrected one does not."""
    p_values = []
    for _ in range(400):
        y = rng.integers(2, size=200)
        X = y[:, None] + rng.normal(size=(200, 2))
        differences = []
        for _ in range(20):
            test, train = np.split(rng.permutation(200), [40])
            right = (X[test] > X[train].mean(axis=0)) == y[test, None]
            differences.append(right[:, 0].mean() - right[:, 1].mean())
        p_values.append(
            [statistics.corrected_t_test(np.array(differences), 1 / 4), stats.ttest_1samp(differences, 0).pvalue]
        )
    corrected, plain = (np.array(p_values) < 0.05).mean(axis=0)
    assert 0.01 < corrected < 0.08 and plain > 0.3


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_are_scikit_learns(classes, rng):
    y_true = rng.integers(classes, size=300)
    shares = rng.multinomial(5, np.ones(classes) / classes, size=300) / 5
    y_pred = shares.argmax(axis=1)
    binary = classes == 2
    target = make_class_target("y", y_true, np.arange(classes))
    ours = compute_scores(target, y_true, Predictions(y_pred, shares, shares))
    ranked = (y_true, shares[:, 1]) if binary else (np.eye(classes)[y_true], shares)
    expected = {name: getattr(metrics, f"{name}_score")(y_true, y_pred) for name in ("accuracy", "balanced_accuracy")}
    expected |= {name: getattr(metrics, f"{name}_score")(*ranked) for name in ("roc_auc", "average_precision")}
    for name in "precision", "recall", "f1":
        expected[name] = getattr(metrics, f"{name}_score")(y_true, y_pred, average="binary" if binary else "macro")
    assert {name: ours[name] for name in expected} == pytest.approx(expected)
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y_true, shares))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_groups_never_cross_a_split(scheme, rng):
    _, groups = np.unique(rng.integers(300, size=500), return_inverse=True)
    target = make_class_target("y", rng.integers(2, size=500), np.arange(2))
    options = CVOptions.validated(scheme, folds=5, repeats=2, seed=0)
    for split in make_splits(scheme, options, target, groups):
        assert len(split.test) and not set(groups[split.train]) & set(groups[split.test])
        assert scheme != "time" or split.train.max() < split.test.min()
