"""Search speed beside the peers: `python benchmarks/search.py [SUITE...]`. Each time is fit plus query."""

import argparse
import itertools
import os
import subprocess
import sys
import tracemalloc
import warnings

from harness import AVX2_FEATURES, AVX2_ONLY, LIMIT, Table, machine, race, seconds

# isort: split
import numba
import numpy as np
import sklearn.metrics
import sklearn.neighbors
from peers import against_own_engines, against_scikit_learn, check, peers, search
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize

import nearkin
from nearkin.jit.cpu import HAS_INT8_DOT, add_products
from nearkin.jit.simd import broadcast, load, reduce_min, reinterpret
from nearkin.search.quantized.microkernel import TILE_ROWS


def one_hot(rng, shape):
    return np.eye(8)[rng.integers(8, size=(shape[0], shape[1] // 8))].reshape(shape)


KINDS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "clustered": lambda rng, shape: (
        4 * rng.normal(size=(100, shape[1]))[rng.integers(100, size=shape[0])] + rng.normal(size=shape)
    ),
    "sorted": lambda rng, shape: (
        rng.normal(size=shape) + np.linspace(0, 20, shape[0])[:, None] * (np.arange(shape[1]) == 0)
    ),
    "clumps of 40 in": lambda rng, shape: (
        rng.normal(size=(shape[0] // 40, shape[1]))[rng.integers(shape[0] // 40, size=shape[0])]
        + 0.02 * rng.normal(size=shape)
    ),
    "one-hot": one_hot,
    "five values": lambda rng, shape: rng.integers(5, size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Student t(2)": lambda rng, shape: rng.standard_t(2, size=shape),
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(0, 3, shape[1]),
    "yes or no": lambda rng, shape: rng.random(shape) < 0.3,
    "a plane in": lambda rng, shape: rng.normal(size=(shape[0], 2)) @ rng.normal(size=(2, shape[1])),
}


def make(kind, rows, queries, columns, dtype="float32"):
    rng = np.random.default_rng(0)
    both = KINDS[kind](rng, (rows + queries, columns)).astype(dtype)
    asked = np.zeros(len(both), bool)
    asked[rng.choice(len(both), queries, replace=False)] = True
    return both[~asked], rng.permutation(both[asked])


def against_all(title, cases):
    table = Table(title)
    for kind, rows, queries, columns, k, dtype, metric in cases:
        X, Q = make(kind, rows, queries, columns, dtype)
        check(X, Q, k, metric)
        trees = columns <= 8 or (
            metric != "cosine" and columns <= 32 and kind in ("clustered", "mixed scales", "a plane in")
        )
        name = f"{kind} {rows:,} × {columns} {dtype}, {queries:,} queries, k={k}" + f", {metric}" * (
            metric != "euclidean"
        )
        table.add(name, *race(lambda: search(nearkin, X, Q, k, metric=metric), peers(X, Q, k, metric, trees)))
    table.close()


def euclidean():
    shapes = [("normal", 100_000, 5000, 16), ("normal", 100_000, 5000, 50), ("normal", 100_000, 2000, 128)]
    shapes += [("normal", 60_000, 1000, 784), ("clustered", 100_000, 5000, 32), ("clustered", 50_000, 2000, 256)]
    shapes += [("one-hot", 100_000, 5000, 64), ("five values", 100_000, 5000, 20), ("sorted", 100_000, 5000, 40)]
    shapes += [("uniform", 20_000, 5000, 100), ("uniform", 1_000_000, 1000, 24)]
    cases = [(*shape, (10, 5, 32)[i % 3], ("float32", "float64")[i % 2], "euclidean") for i, shape in enumerate(shapes)]
    against_all("Euclidean, 16 to 784 columns", cases)


def shapeless():
    shapes = [("normal", 100_000, 5000, 23), ("uniform", 100_000, 5000, 64), ("normal", 100_000, 3000, 128)]
    shapes += [("uniform", 50_000, 3000, 256), ("normal", 50_000, 3000, 512)]
    against_all(f"No structure, 23 to 512 columns{LIMIT}", [(*shape, 10, "float32", "euclidean") for shape in shapes])


def cosine():
    shapes = [("normal", 100_000, 5000, 16), ("clustered", 100_000, 2000, 128), ("normal", 50_000, 3000, 384)]
    against_all(f"Cosine{LIMIT}", [(*shape, 10, "float32", "cosine") for shape in shapes])


def tails():
    shapes = [("log-normal", 100_000, 5000, 16), ("log-normal", 100_000, 2000, 128), ("log-normal", 60_000, 1000, 784)]
    shapes += [("Student t(2)", 100_000, 5000, 50), ("mixed scales", 100_000, 5000, 32)]
    against_all("Where 8 bits help little", [(*shape, 10, "float32", "euclidean") for shape in shapes])


def large_k():
    shapes = [
        ("normal", 100_000, 5000, 50, 100),
        ("normal", 100_000, 5000, 50, 500),
        ("clustered", 40_000, 5000, 16, 500),
    ]
    shapes += [("one-hot", 40_000, 5000, 48, 300), ("normal", 60_000, 1000, 784, 200)]
    against_all("k of 100 to 500", [(*shape, "float32", "euclidean") for shape in shapes])


def low():
    shapes = [
        ("uniform", 1_000_000, 100_000, 2, 1),
        ("normal", 1_000_000, 100_000, 3, 10),
        ("normal", 10_000, 100_000, 3, 5),
    ]
    shapes += [
        ("clustered", 200_000, 50_000, 4, 10),
        ("log-normal", 200_000, 20_000, 5, 10),
        ("normal", 1_000_000, 1000, 3, 10),
    ]
    shapes += [
        ("normal", 200_000, 20_000, 8, 10),
        ("clustered", 1_000_000, 20_000, 8, 10),
        ("normal", 100_000, 10_000, 3, 200),
        ("five values", 50_000, 20_000, 7, 10),
        ("uniform", 3000, 300_000, 2, 1),
        ("uniform", 5000, 1000, 3, 5),
    ]
    against_all(
        "2 to 8 columns", [(*shape, ("float64", "float32")[i % 2], "euclidean") for i, shape in enumerate(shapes)]
    )


def gaps():
    shapes = [("normal", 100_000, 20_000, 3), ("normal", 100_000, 1000, 16), ("log-normal", 50_000, 1000, 128)]
    against_all("Manhattan and Chebyshev", [(*s, 10, "float32", m) for m in ("manhattan", "chebyshev") for s in shapes])


def odd():
    table, rng = Table("Unusual jobs: fit and predict with k=5 unless said"), np.random.default_rng(0)

    def classify(name, X, Q, y=None, **options):
        y = np.arange(X.shape[0]) % 2 if y is None else y
        job = lambda home, **jobs: home.KNeighborsClassifier(**options, **jobs).fit(X, y).predict(Q)  # noqa: E731
        against_scikit_learn(table, name, job, rounds=1)

    classify("1,000 classes, 20,000 × 20", *make("normal", 20_000, 10_000, 20), rng.integers(1000, size=20_000))
    classify("A million queries, 500 × 4", *make("normal", 500, 10**6, 4))
    classify("One query, 20,000 × 20", *make("normal", 20_000, 1, 20))
    classify("Mostly duplicates, 100,000 × 4", *make("five values", 100_000, 5000, 4, "int64"))
    classify("Very wide, 2,000 × 10,000", *make("normal", 2000, 300, 10_000))
    levels = np.hstack([np.eye(200)[rng.integers(200, size=22_000)] for _ in range(2)])
    classify("Two one-hot columns of 200 levels: hundreds of ties each", levels[2000:], levels[:2000])
    words = sparse.random(20_000, 20_000, density=2e-4, format="csr", rng=rng)
    classify("Sparse cosine where many queries tie with every row", words, words[:1000], metric="cosine")
    classify(
        "A Python function as the distance, 1,000 × 3",
        *make("normal", 1000, 100, 3),
        metric=lambda a, b: abs(a - b).sum(),
    )
    for columns in 10, 784:
        X, Q = make("normal", 2000, 2000, columns, "float64")
        peer = {"scikit-learn": lambda: sklearn.metrics.pairwise_distances(Q, X)}
        table.add(
            f"`pairwise_distances`, 2,000 × 2,000 × {columns}", *race(lambda: nearkin.pairwise_distances(Q, X), peer)
        )
    table.close()


def distances():
    table = Table("Other distances, 10,000 rows, 1,000 queries, k=10")
    cases = [
        (name, "uniform", columns, {}) for name in ("canberra", "braycurtis", "correlation") for columns in (4, 32)
    ]
    cases += [("minkowski", "normal", 32, {"p": p}) for p in (3, 1.5)] + [("minkowski", "normal", 4, {"p": 1.5})]
    cases += [
        ("seuclidean", "normal", 32, {"V": np.arange(1.0, 33)}),
        ("mahalanobis", "normal", 16, {"VI": np.eye(16) + 0.1}),
    ]
    cases += [("hamming", "five values", 32, {}), ("jaccard", "yes or no", 128, {}), ("yule", "yes or no", 32, {})]
    cases += [("haversine", "uniform", 2, {}), ("nan_euclidean", "normal", 32, {}), ("sqeuclidean", "normal", 32, {})]
    for metric, kind, columns, parameters in cases:
        X, Q = make(kind, 10_000, 1000, columns, bool if kind == "yes or no" else "float64")
        if metric not in ("haversine", "nan_euclidean"):
            check(X, Q, 10, metric, **parameters)
        options = {"metric": metric, "p": None, "metric_params": parameters}
        name = f"{metric}, {columns} columns" + (f", p={parameters['p']}" if "p" in parameters else "")
        against_scikit_learn(table, name, lambda home, **jobs: search(home, X, Q, 10, **options, **jobs))
    table.close()


def radius():
    table = Table("Radius search, 100,000 rows, 5,000 queries")
    for columns, typical in (3, 20), (3, 500), (32, 20), (32, 500):
        X, Q = make("normal", 100_000, 5000, columns, "float64")
        reach = np.median(search(nearkin, X, Q[:100], typical)[0][:, -1])

        def job(home, X=X, Q=Q, reach=reach, **jobs):
            return home.NearestNeighbors(radius=reach, **jobs).fit(X).radius_neighbors(Q)

        assert list(map(len, job(nearkin)[1])) == list(map(len, job(sklearn.neighbors)[1]))
        against_scikit_learn(table, f"{columns} columns, about {typical} in range", job)
    table.close()


def sparse_rows():
    table, rng = (
        Table("Sparse rows: 20,000 texts of about 60 Zipf-distributed words, 1,000 queries"),
        np.random.default_rng(0),
    )
    words = rng.zipf(1.2, (21_000, 100)) % 50_000
    counts = sparse.csr_matrix((np.ones(words.size), (np.arange(21_000).repeat(100), words.ravel())))
    X = normalize(counts.multiply(np.log(21_001 / (1 + counts.getnnz(axis=0))) + 1).tocsr())
    X, Q = X[1000:], X[:1000]
    for metric in "cosine", "euclidean", "manhattan":

        def job(home, metric=metric, **jobs):
            return search(home, X, Q, 10, metric=metric, **jobs)

        np.testing.assert_allclose(job(nearkin)[0], job(sklearn.neighbors)[0], atol=1e-7)
        against_scikit_learn(table, metric, job)
    table.close()


def small():
    table = Table("One row, a different one each time")
    for rows, columns in (150, 4), (5000, 8), (4000, 21), (100_000, 3), (100_000, 50):
        X, Q = make("normal", rows, 200, columns, "float64")
        ours, theirs = (home.KNeighborsClassifier().fit(X, X[:, 0] > 0) for home in (nearkin, sklearn.neighbors))
        stream = itertools.cycle(Q[:, None])
        peer = {"scikit-learn": lambda: theirs.predict(next(stream))}
        times = race(lambda: ours.predict(next(stream)), peer, repeats=500)
        table.add(f"`predict`, {rows:,} × {columns}", *times)
    table.close()
    table = Table("Small inputs")
    for rows, columns in (150, 4), (1000, 2), (1000, 20), (1797, 64), (5000, 8), (5000, 300):
        X, Q = make("normal", rows, rows // 4, columns, "float64")

        def fit(home, X=X, **jobs):
            return home.KNeighborsClassifier(**jobs).fit(X, X[:, 0] > 0)

        against_scikit_learn(table, f"`fit`, {rows:,} × {columns}", fit, repeats=20)
        job = lambda home, **jobs: fit(home, **jobs).predict(Q)  # noqa: E731
        against_scikit_learn(table, f"`fit` and `predict`, {rows:,} × {columns}", job, repeats=10)
    table.close()


def auto():
    table = Table("`auto` against our own best forced engine (1× is a perfect choice)")
    shapes = [("normal", 200_000, 20_000, d, 10) for d in (2, 4, 6, 8, 12)] + [("normal", 1_000_000, 100, 3, 10)]
    shapes += [
        ("a plane in", 200_000, 20_000, 20, 10),
        ("clustered", 200_000, 20_000, 10, 10),
        ("normal", 5000, 5000, 4, 5),
    ]
    shapes += [("normal", 50_000, 5000, 4, 300), ("mixed scales", 200_000, 20_000, 16, 10), ("normal", 2000, 500, 3, 5)]
    shapes += [("clumps of 40 in", 200_000, 20_000, 20, 5), ("clumps of 40 in", 100_000, 4000, 32, 10)]
    for kind, rows, queries, columns, k in shapes:
        X, Q = make(kind, rows, queries, columns)
        times = against_own_engines(X, Q, k, ["quantized", "clustered", "kd_tree"], repeats=1 + 20_000 // rows)
        table.add(f"{kind} {rows:,} × {columns}, {queries:,} queries, k={k}", *times)
    table.close()


def changing():
    X, Q = make("normal", 100_000, 4000, 64)
    stream, rng = itertools.cycle(Q[:, None]), np.random.default_rng(0)
    fixed, growing, shrinking = (nearkin.NearestNeighbors(n_neighbors=10).fit(X) for _ in range(3))
    doomed, half, few = iter(rng.permutation(len(X))), rng.random(len(X)) < 0.5, rng.random(len(X)) < 0.01
    jobs = {
        "The query alone": lambda: fixed.kneighbors(next(stream)),
        "After adding a row": lambda: growing.partial_fit(next(stream)).kneighbors(next(stream)),
        "After removing a row": lambda: shrinking.remove(next(doomed)).kneighbors(next(stream)),
        "Among half of the rows": lambda: fixed.kneighbors(next(stream), where=half),
        "Among a hundredth": lambda: fixed.kneighbors(next(stream), where=few),
    }
    medians = np.median([[seconds(job, repeats=500) for job in jobs.values()] for _ in range(6)][1:], axis=0)
    print("\n### One query on 100,000 × 64, as rows change\n\n| Case | Time, with the change |\n|---|---:|")
    for name, median in zip(jobs, medians, strict=True):
        print(f"| {name} | {median * 1e6:.0f} µs |")


def choosing():
    table, (X, _) = Table("Choosing k"), make("normal", 20_000, 1, 30, "float64")
    y = X[:, :5].sum(axis=1) + np.random.default_rng(1).normal(size=len(X)) > 0
    grid = {"n_neighbors": list(range(1, 51)), "weights": ["uniform", "distance"]}
    ours, theirs = (
        nearkin.KNeighborsClassifierCV(**grid, cv=10),
        GridSearchCV(sklearn.neighbors.KNeighborsClassifier(), grid, cv=10, n_jobs=-1),
    )
    times = race(lambda: ours.fit(X, y), {"`GridSearchCV`": lambda: theirs.fit(X, y)})
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-12)
    table.add("50 values of k × 2 weightings × 10 folds, 20,000 × 30", *times)


def scaling():
    print("\n### Ten times the rows\n\n| Clustered rows × 32 | Each of 20,000 queries, once built |\n|---:|---:|")
    for rows in 100_000, 1_000_000:
        X, Q = make("clustered", rows, 20_000, 32)
        model = nearkin.NearestNeighbors(n_neighbors=10).fit(X)
        model.kneighbors(Q)
        print(f"| {rows:,} | {1e6 * min(seconds(lambda: model.kneighbors(Q)) for _ in range(3)) / len(Q):.1f} µs |")


def memory():
    print("\n### Memory\n\n| Case | Peak beyond the result | Bound: 2.5 × training array + 300 MB |\n|---|---:|---:|")
    for kind, rows, queries, columns, k in (
        ("normal", 10**6, 20_000, 128, 10),
        ("Student t(2)", 10**6, 2000, 128, 10),
        ("normal", 10**7, 10**6, 3, 10),
        ("normal", 10**5, 10**5, 50, 500),
        ("clustered", 10**6, 50_000, 64, 10),
        ("a plane in", 300_000, 50_000, 512, 10),
        ("normal", 200_000, 0, 128, 15),
    ):
        X, Q = make(kind, rows, queries, columns)
        search(nearkin, X[:50_000], Q[:20_000] if queries else None, k)
        Q, asked = (Q, f"{queries:,} queries") if queries else (None, "its graph")
        tracemalloc.start()
        result = sum(part.nbytes for part in search(nearkin, X, Q, k))
        peak = tracemalloc.get_traced_memory()[1] - result
        tracemalloc.stop()
        print(
            f"| {kind} {rows:,} × {columns}, {asked}, k={k} | {peak / 1e6:.0f} MB | {X.nbytes * 2.5e-6 + 300:.0f} MB |"
        )


def avx2():
    """In a process of its own, with nearkin and the peers all held to AVX2."""
    if not AVX2_ONLY:
        subprocess.run([sys.executable, __file__, "avx2"], env=os.environ | AVX2_FEATURES, check=True)
        return
    shapeless()
    cosine()


@numba.njit
def multiply_in_registers(words, steps):
    rows, query = reinterpret(load(words, 0, TILE_ROWS), np.uint8), reinterpret(broadcast(words[1], TILE_ROWS), np.int8)
    a, b, c, d = (
        load(words, 1, TILE_ROWS),
        load(words, 2, TILE_ROWS),
        load(words, 3, TILE_ROWS),
        load(words, 4, TILE_ROWS),
    )
    for _ in range(steps):
        a, b = add_products(a, rows, query), add_products(b, rows, query)
        c, d = add_products(c, rows, query), add_products(d, rows, query)
    return reduce_min(a + b + c + d)


def peak():
    if not HAS_INT8_DOT:
        return
    words, steps, shares = np.arange(2 * TILE_ROWS, dtype=np.int32), 30_000_000, []
    for columns in 16, 128, 784:
        X, Q = make("normal", 60_000, 3000, columns)
        model = nearkin.NearestNeighbors(n_neighbors=10, n_jobs=1).fit(X)
        ours, bare, _ = race(lambda: model.kneighbors(Q), {"peak": lambda: multiply_in_registers(words, steps)})
        shares.append(f"{X.size * len(Q) / ours / (steps * 16 * TILE_ROWS / bare):.0%} at {columns} columns")
    print(
        f"\nOne core does {steps * 16 * TILE_ROWS / bare / 1e9:.0f} billion 8-bit products a second from its registers."
    )
    print(f"A whole query, selection and re-check included, runs at this share of that: {', '.join(shares)}.")


SUITES = [
    shapeless,
    euclidean,
    cosine,
    tails,
    large_k,
    low,
    gaps,
    distances,
    radius,
    sparse_rows,
    small,
    odd,
    auto,
    changing,
    choosing,
    scaling,
    memory,
    avx2,
    peak,
]

if __name__ == "__main__":
    by_name = {suite.__name__: suite for suite in SUITES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(by_name)}; by default all")
    warnings.simplefilter("ignore")
    print(f"Measured on {machine()}.", file=sys.stderr)
    for name in parser.parse_args().suites or by_name:
        by_name[name]()
