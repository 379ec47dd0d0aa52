"""Kernels give the same bits as plain Python, under NUMBA_DISABLE_JIT=1, as when they are compiled."""

import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse

import nearkin
from nearkin.search.planner import FORCEABLE_ENGINES, force_engine
from nearkin.voting.rule import WEIGHTINGS

METRICS = [
    "euclidean",
    "manhattan",
    "chebyshev",
    "cosine",
    "correlation",
    "canberra",
    "braycurtis",
    "hamming",
    "jaccard",
]
METRICS += ["haversine", "nan_euclidean", "chi2", "jensenshannon", "minkowski", "mahalanobis", "gower", "inner_product"]


def distances(rng):
    for metric in METRICS:
        X = rng.random((99, 2 if metric == "haversine" else 11)) * (rng.random((99, 1)) < 0.95) + 1e-3
        X = X > 0.5 if metric == "jaccard" else X
        yield nearkin.pairwise_distances(X[:30], X, metric, **({"p": 1.5} if metric == "minkowski" else {}))


def engines(rng):
    X = rng.normal(size=(150, 13))
    for engine in FORCEABLE_ENGINES:
        rows = sparse.csr_array(X * (X > 0)) if engine.startswith("sparse") else X
        model = nearkin.NearestNeighbors(metric="inner_product" if engine == "inner_product" else "euclidean").fit(rows)
        with force_engine(engine):
            yield model.kneighbors(rows if engine == "symmetric" else rows[:3], 3)
            yield model.kneighbors(rows[:1], 60)


def votes(rng):
    X, y = rng.integers(6, size=(300, 3)).astype(np.float32) / 3, rng.random(300)
    for weights in WEIGHTINGS:
        yield nearkin.KNeighborsRegressor(weights=weights).fit(X, y).predict(X[:3] + 0.1)
    yield nearkin.KNeighborsClassifier(ties="first").fit(X, y > 0.5).predict(X[:5])
    model = nearkin.NearestNeighbors().fit(X)
    yield model.kneighbors(X[:3])
    yield [part.tolist() for part in model.radius_neighbors(X[:3], 0.7)]
    yield nearkin.NearestNeighbors(metric="precomputed").fit(rng.random((9, 9))).kneighbors()


def answers(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return list(globals()[kind](np.random.default_rng(0)))


@pytest.mark.parametrize("kind", ["distances", "engines", "votes"])
def test_same_bits(kind):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, __file__, kind], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert_equal(pickle.loads(done.stdout), answers(kind))


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(answers(sys.argv[1])))
