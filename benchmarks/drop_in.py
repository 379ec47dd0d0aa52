"""The outlier factor, the imputer and sparse Boolean rows: `python benchmarks/drop_in.py [PART]...`."""

import argparse

from harness import Table, race

# isort: split
import numpy as np
import sklearn.impute
import sklearn.neighbors
from scipy import sparse

import nearkin

RNG = np.random.default_rng(0)


def outliers():
    table = Table("LocalOutlierFactor")
    kinds = nearkin.LocalOutlierFactor, sklearn.neighbors.LocalOutlierFactor
    for n_rows, n_columns in (30_000, 20), (100_000, 3), (10_000, 200):
        X = RNG.normal(size=(n_rows, n_columns))
        add(table, f"Fit {n_rows:,} × {n_columns}", lambda kind, X=X: kind(n_jobs=-1).fit_predict(X), kinds)
    models = [kind(novelty=True).fit(RNG.normal(size=(30_000, 20))) for kind in kinds]
    row = RNG.normal(size=(1, 20))
    add(table, "Score one row, 30,000 × 20", lambda model: model.score_samples(row), models, repeats=100)
    table.close()


def with_holes(X, share):
    return np.where(RNG.random(X.shape) < share, np.nan, X)


def tables_with_holes():
    yield "10,000 × 20, a tenth missing", with_holes(RNG.normal(size=(10_000, 20)), 0.1)
    yield "3,000 × 500, a tenth missing", with_holes(RNG.normal(size=(3000, 500)), 0.1)
    yield "5,000 × 20, 70% missing", with_holes(RNG.normal(size=(5000, 20)), 0.7)
    yield "10,000 × 20, and one column 99% missing", with_holes(RNG.normal(size=(10_000, 20)), [0.99] + [0.1] * 19)
    yield "1,000 × 500, 90% missing", with_holes(RNG.normal(size=(1000, 500)), 0.9)
    stacked = with_holes(RNG.normal(size=(3000, 100)) + 5 * (np.arange(3000) < 1500)[:, None], 0.05)
    stacked[:1500, 50:] = stacked[1500:, :30] = np.nan
    yield "3,000 × 100, from two sources that share 20 columns", stacked
    yield "5,000 × 20 of yes and no, 30% missing", with_holes(RNG.integers(2, size=(5000, 20)), 0.3)


def imputer():
    table = Table("KNNImputer")
    kinds = nearkin.KNNImputer, sklearn.impute.KNNImputer
    for case, X in tables_with_holes():
        add(table, case, lambda kind, X=X: kind().fit_transform(X), kinds)
    _, X = next(tables_with_holes())
    row = X[np.isnan(X).sum(axis=1) == 2][:1]
    add(
        table,
        "Fill one row, 10,000 × 20",
        lambda model: model.transform(row),
        [kind().fit(X) for kind in kinds],
        repeats=100,
    )
    table.close()


def boolean():
    table = Table("Jaccard on sparse rows, which scikit-learn takes only dense")
    X = RNG.random((10_000, 2048)) < 0.02
    cases = (nearkin, sparse.csr_array(X)), (sklearn.neighbors, X)

    def search(case):
        home, rows = case
        home.NearestNeighbors(metric="jaccard", n_jobs=-1).fit(rows).kneighbors(rows[:200])

    add(table, "200 queries, 10,000 × 2,048, 2% yes", search, cases)


def add(table, case, job, contestants, **timing):
    ours, theirs = contestants
    table.add(case, *race(lambda: job(ours), {"scikit-learn": lambda: job(theirs)}, **timing))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (outliers, imputer, boolean)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    for name in parser.parse_args().parts or parts:
        parts[name]()
