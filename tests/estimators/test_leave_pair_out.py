import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import get_scorer, get_scorer_names

from nearkin import KNeighborsClassifier, KNeighborsClassifierCV
from nearkin.estimators import leave_pair_out


def scores(X, y, ks, scoring="roc_auc", weights="uniform", **fit):
    model = KNeighborsClassifierCV(ks, weights=weights, cv="loo", scoring=scoring, n_jobs=1)
    return model.fit(X, y, **fit).cv_results_["mean_test_score"]


@pytest.mark.parametrize("weights", ["uniform", "distance", "gaussian"])
@pytest.mark.parametrize("grouped", [False, True])
def test_auc_is_that_of_refitting_without_each_pair(rng, weights, grouped):
    X, y, counts = rng.integers(4, size=(20, 2)), np.arange(20) % 3 == 0, rng.integers(1, 4, 20)
    groups = np.arange(20) // (1 + grouped)
    wins = []
    pairs = list(itertools.product(np.flatnonzero(y), np.flatnonzero(~y)))
    for pair in map(list, pairs):
        kept = ~np.isin(groups, groups[pair])
        model = KNeighborsClassifier(5, weights=weights).fit(X[kept], y[kept], counts[kept])
        first, second = model.predict_proba(X[pair])[:, 1].round(9)
        wins.append((first > second) + (first == second) / 2)
    found = scores(X, y, [5], weights=weights, sample_weight=counts, groups=groups if grouped else None)
    assert_allclose(found, np.average(wins, weights=counts[pairs].prod(axis=1)))


@pytest.mark.parametrize("limits", [[], ["MAX_VOTES"], ["MAX_VOTES", "MAX_GROUPS_FOR_ROUNDS"]])
def test_noise_scores_a_half_at_every_k(rng, monkeypatch, limits):
    for limit in limits:
        monkeypatch.setattr(leave_pair_out, limit, 0)
    found = [scores(rng.normal(size=(40, 3)), np.arange(40) < 20, [10, 30, 39]) for _ in range(60)]
    assert_allclose(np.mean(found, axis=0), 0.5, atol=0.04)


@pytest.mark.parametrize(
    "name", [name for name in get_scorer_names() if name.startswith(("roc_auc", "average_precision"))]
)
@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [0, 1, 2]])
def test_votes_that_no_block_changes_score_as_in_scikit_learn(rng, name, labels):
    X, y, weights = rng.normal(size=(60, 2)), rng.choice(labels, 60), rng.integers(3, size=60) * 1.0
    if "ovo" in name:  # which takes no weights there
        weights = None
    model = KNeighborsClassifier(5).fit(X, y)
    ranking = leave_pair_out.Ranking.of(get_scorer(name), model._target)
    if ranking is None:
        with pytest.raises(ValueError, match=r"multi_class"):
            scores(X, y, [5], name)
        return
    tallies = np.tile(model.predict_proba(X), (1, 60, 1, 1))
    row_weights = np.ones(60) if weights is None else weights
    found = leave_pair_out.pair_scores(
        ranking, model._target, tallies, leave_pair_out.Rounds.draw(np.arange(60)), row_weights
    )
    assert_allclose(found, get_scorer(name)(model, X, y, sample_weight=weights))


def test_several_outputs_give_their_mean(rng):
    X, Y = rng.normal(size=(30, 2)), rng.integers(2, size=(30, 2))
    assert_allclose(scores(X, Y, [3, 9]), np.mean([scores(X, y, [3, 9]) for y in Y.T], axis=0))


def test_too_few_rows_or_groups(rng):
    X, y = rng.normal(size=(12, 2)), np.arange(12) % 2
    with pytest.raises(ValueError, match="at least three"):
        scores(X, y, [1], groups=np.arange(12) // 6)
    with pytest.raises(ValueError, match="n_neighbors"):
        scores(X, y, [12])
