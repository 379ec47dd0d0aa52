"""Rows and queries chosen to break a quantizer, a tree or a cluster's bound."""

import numpy as np
from hypothesis import strategies as st

from nearkin.jit.cpu import HAS_INT16_DOT
from nearkin.metrics.registry import make_metric
from nearkin.search.planner import FORCEABLE_ENGINES
from nearkin.search.quantized.quantizers import PairedInt8Quantizer, quantizers_for

DENSE_ENGINES = [name for name in FORCEABLE_ENGINES if name not in ("sparse", "sparse_blocks", "inner_product")]
# All that this processor can run, though it may have better.
EUCLIDEAN_QUANTIZERS = [type(quantizer) for quantizer in quantizers_for(make_metric("euclidean", {}, np.ones((1, 1))))]
EUCLIDEAN_QUANTIZERS += [PairedInt8Quantizer] * HAS_INT16_DOT


def with_outliers(rng, shape):
    return rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.01, 1e12, 1)


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: 1.7e9 + rng.normal(size=shape),
    "outliers": with_outliers,
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-8, 8, shape[1]),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "tight clusters": lambda rng, shape: rng.integers(3, size=(shape[0], 1)) + 1e-7 * rng.normal(size=shape),
    "few values": lambda rng, shape: rng.integers(3, size=shape) / 10,
    "pixels": lambda rng, shape: rng.integers(256, size=shape) * 1.0,
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "skewed": lambda rng, shape: 2.0 ** rng.integers(-60, 60, size=shape),
    "vast": lambda rng, shape: rng.normal(size=shape) * 1e170,
    "minute": lambda rng, shape: rng.normal(size=shape) * 1e-170,
}


@st.composite
def problems(draw):
    rng, kind = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from(list(KINDS)))
    rows, columns = draw(st.sampled_from([1, 7, 65, 700, 3000])), draw(st.sampled_from([1, 2, 3, 8, 9, 17, 70]))
    both = KINDS[kind](rng, (rows + 20, columns))
    X, Q = both[:rows], np.vstack([both[rows:], both[:3], both[rows : rows + 3] * -1e4])
    if kind not in ("vast", "minute") and draw(st.booleans()):
        X = X.astype(np.float32)
    return X, Q, min(rows, draw(st.sampled_from([1, 5, 8, 48, 49, 500])))
