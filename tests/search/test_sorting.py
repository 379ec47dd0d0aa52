"""The sort against NumPy's, on distances chosen so that many share a sort key."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nearkin.jit.decorators import kernel
from nearkin.search.sorting import sort_pairs, sort_workspace

SPREADS = [
    lambda rng, count: rng.random(count),
    lambda rng, count: np.zeros(count),
    lambda rng, count: rng.integers(3, size=count) * 1.0,
    lambda rng, count: 2.0 ** rng.integers(-1074, 1023, size=count),
    lambda rng, count: 1 + rng.integers(40, size=count) * 2.0**-52 + (rng.random(count) < 0.1),
    lambda rng, count: np.where(rng.random(count) < 0.5, np.inf, rng.random(count)),
    lambda rng, count: np.where(rng.random(count) < 0.5, np.inf, 1.0),
]


@kernel
def sort(distances, rows, workspace, by_row):
    sort_pairs(distances, rows, len(rows), workspace, by_row)


@given(
    seed=st.integers(0, 999),
    count=st.sampled_from([0, 1, 12, 13, 64, 700, 5000]),
    last_row=st.sampled_from([5000, 100_000, 2**32 - 1]),
)
def test_same_order_as_numpy(seed, count, last_row):
    rng = np.random.default_rng(seed)
    for spread in SPREADS:
        distances, rows = spread(rng, count), rng.choice(last_row, count, replace=False)
        for by_row, order in (False, np.lexsort((rows, distances))), (True, np.argsort(rows)):
            pairs = distances.copy(), rows.copy()
            sort(*pairs, sort_workspace(count + 1), by_row)
            assert_array_equal(pairs, (distances[order], rows[order]))
