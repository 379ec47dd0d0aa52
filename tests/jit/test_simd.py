"""Vector operations do what their docstrings say, at the edges that the searches seldom reach."""

import numpy as np
from numpy.testing import assert_array_equal

from nearkin.jit import simd
from nearkin.jit.compress import REGISTER_LANES, compress
from nearkin.jit.decorators import kernel


@kernel
def fill_examples(values, out):
    vector = simd.load(values, 0, width=4)
    simd.store(out[0], 0, simd.load_partial(values, 2, 2, 4))
    simd.store(out[1], 0, simd.maximum(vector, 0))
    simd.store(out[2], 0, simd.minimum(0, vector))
    simd.store(out[3], 0, simd.where(vector != vector, 9.0, 1 - vector))
    simd.store(out[4], 0, simd.shift_in(vector, simd.rint(vector)))
    simd.store(out[5], 0, simd.where(simd.prefix_mask(1 << 32, 4), simd.iota(4), -1))
    return simd.movemask(vector > 0)


def test_padding_nan_rounding_and_large_counts():
    out = np.empty((6, 4))
    assert fill_examples(np.array([2.5, np.nan, -1.5, 3.0]), out) == 0b1001
    expected = [
        [-1.5, 3, 0, 0],
        [2.5, 0, 0, 3],
        [0, np.nan, -1.5, 0],
        [-1.5, 9, 2.5, -2],
        [3, 2, np.nan, -2],
        [0, 1, 2, 3],
    ]
    assert_array_equal(out, expected)


@kernel
def compress_each(patterns, values, out):
    for i, bits in enumerate(patterns):
        simd.store(out[i], 0, compress(bits, simd.load(values, 0, REGISTER_LANES)))


def test_compress_keeps_the_chosen_lanes_in_order(rng):
    patterns = np.append(np.arange(256), rng.integers(-(2**62), 2**62, 300))
    values = rng.random(REGISTER_LANES, np.float32)
    out = np.empty((len(patterns), REGISTER_LANES), np.float32)
    compress_each(patterns, values, out)
    for bits, found in zip(patterns, out, strict=True):
        chosen = values[bits >> np.arange(REGISTER_LANES) & 1 == 1]
        assert_array_equal(found[: len(chosen)], chosen)
