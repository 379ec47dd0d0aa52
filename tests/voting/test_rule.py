import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import search_and_vote
from nearkin.voting.rule import WEIGHTINGS


@st.composite
def elections(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([40, 600]))
    X = rng.integers(draw(st.sampled_from([2, 5, 1000])), size=(rows + 12, 3)) / 10
    weights = draw(st.sampled_from([None, rng.integers(4, size=rows), 3 * rng.random(rows) + 0.1]))  # mean above 1
    rule = {"weights": draw(st.sampled_from(WEIGHTINGS)), "ties": draw(st.sampled_from(["share", "first"]))}
    return X[:rows], X[rows:], np.arange(rows) % 3, weights, draw(st.integers(1, 15)), rule


@settings(max_examples=300)
@given(elections())
def test_votes_follow_the_rule(election):
    X, Q, y, weights, k, rule = election
    table, targets = naive.distances(Q, X), np.column_stack([np.sin(np.arange(len(y))), y])
    shares = KNeighborsClassifier(k, **rule).fit(X, y, weights).predict_proba(Q)
    assert_allclose(shares, naive.probabilities(table, y, k, sample_weight=weights, **rule), atol=1e-10)
    means = KNeighborsRegressor(k, **rule).fit(X, targets, weights).predict(Q)
    assert_allclose(means, naive.means(table, targets, k, sample_weight=weights, **rule), atol=1e-10)


@given(elections(), st.booleans())
def test_a_grid_gives_each_setting_its_own_vote(election, leaves_out):
    X, Q, y, weights, k, rule = election
    source = KNeighborsClassifier().fit(X, y, weights)._labeled_index

    def tallies(ks):
        grid = ParamGrid(ks, WEIGHTINGS, rule["ties"])
        return search_and_vote(source, None if leaves_out else Q, grid, lambda votes: votes.tallies, None)

    ks = (k, k + 1, k + 9)
    assert_allclose(tallies(ks), np.hstack([tallies((each,)) for each in ks]), atol=1e-10)


@settings(max_examples=150)
@given(elections())
def test_leave_one_out_removes_the_whole_row(election):
    X, _, y, weights, k, rule = election
    shares = KNeighborsClassifier(k, **rule).fit(X, y, weights).predict_proba(None)
    for row in range(0, len(X), len(X) // 8):
        without = (np.ones(len(X)) if weights is None else weights) * (np.arange(len(X)) != row)
        expected = naive.probabilities(naive.distances(X[[row]], X), y, k, sample_weight=without, **rule)
        assert_allclose(shares[row], expected[0], atol=1e-10)


@given(elections())
def test_a_callable_gets_the_same_rule(election):
    X, Q, y, weights, k, rule = election

    def inverse(distances):
        assert distances.ndim == 2 and distances.shape[1] >= k
        with np.errstate(divide="ignore"):
            return 1 / distances

    named, called = (
        KNeighborsClassifier(k, weights=w, ties=rule["ties"]).fit(X, y, weights) for w in ("distance", inverse)
    )
    for queries in Q, None:
        assert_allclose(called.predict_proba(queries), named.predict_proba(queries), atol=1e-10)


@pytest.mark.parametrize("weights", ["gaussian", lambda d: np.ones_like(d) / (1 + np.arange(d.shape[1]))])
def test_a_weight_of_three_is_three_copies(weights, rng):
    X, y, copies = rng.integers(5, size=(60, 2)), rng.integers(2, size=60), rng.integers(4, size=60)
    repeated = KNeighborsClassifier(7, weights=weights).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(
        KNeighborsClassifier(7, weights=weights).fit(X, y, copies).predict_proba(X), repeated.predict_proba(X)
    )


def test_class_weights_multiply_votes():
    X, y = [[0], [1], [2]], ["a", "a", "b"]
    assert_allclose(KNeighborsClassifier(3, class_weight={"b": 6}).fit(X, y).predict_proba([[0]]), [[0.25, 0.75]])
    assert_allclose(KNeighborsClassifier(3, class_weight="balanced").fit(X, y).predict_proba([[0]]), [[0.5, 0.5]])


def test_a_tied_vote_goes_to_the_first_class_despite_rounding():
    assert 0.1 + 0.2 > 0.3
    model = KNeighborsClassifier(1).fit([[0], [0], [0], [0]], [0, 1, 1, 2], [0.3 * 2, 0.1 * 2, 0.2 * 2, 0.1])
    assert_array_equal(model.predict([[0]]), [0])


def test_too_little_weight_is_refused():
    model = KNeighborsClassifier(2).fit([[0], [1], [2]], [0, 1, 1], [1, 0, 0])
    assert_array_equal(model.kneighbors([[0]])[1], [[0, 1]])
    with pytest.raises(ValueError, match="too little to fill"):
        model.predict([[0]])
