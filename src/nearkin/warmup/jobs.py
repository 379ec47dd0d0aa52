"""Small made-up jobs that between them call every kernel. Run as a program, with a distance and a type, or "tables"."""

import os
import sys
import warnings
from contextlib import nullcontext

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.estimators.imputer import KNNImputer
from nearkin.estimators.knn import KNeighborsClassifier
from nearkin.estimators.table import TableClassifier
from nearkin.metrics.registry import SPARSE_METRICS
from nearkin.runtime.types import Matrix
from nearkin.search.index import Index
from nearkin.search.planner import FORCEABLE_ENGINES, force_engine
from nearkin.search.queries import k_nearest, within_radius

MANY_ROWS = 70_000  # with these, and many queries, a tree sorts its queries
MANY_QUERIES = 1200
ENOUGH_COLUMNS = 16  # for every quantizer


def _search_by_every_engine(rows: Matrix, metric: str) -> None:
    parameters = {"p": 3} if metric == "minkowski" else {}
    index = Index(rows, metric, parameters)
    index.distances(index.check_queries(rows[:2], None), None)
    for name, engine in index.planner.engines.items():
        for quantizer in getattr(engine, "quantizers", [None]):
            is_tree = name.endswith("tree")
            index = Index(rows if is_tree else rows[:MANY_QUERIES], metric, parameters)
            if quantizer is not None:
                vars(index.planner.engines[name])["quantizers"] = [quantizer]
            with force_engine(name) if name in FORCEABLE_ENGINES else nullcontext():
                k_nearest(index, index.training_rows(slice(MANY_QUERIES)), 3, None)


def compile_search(metric: str, dtype: str) -> None:
    rng = np.random.default_rng(0)
    rows = rng.random((MANY_ROWS, 2 if metric == "haversine" else ENOUGH_COLUMNS)).astype(dtype)
    rows[:, 3:] = rows[:, 3:] > 0.8
    _search_by_every_engine(rows, metric)
    Index(rows, metric, copy=False)  # as large queries are checked
    if metric == "nan_euclidean":
        KNNImputer().fit_transform(np.array([[0, 1], [1, np.nan]], dtype))
    if metric in SPARSE_METRICS and dtype == "float64":
        _search_by_every_engine(sparse.csr_array(rows), metric)


def compile_tables() -> None:
    """Table models and names, and what any search may need: votes, identical rows, radii and precomputed distances."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = X[:, 0] + rng.normal(size=len(X)) > 0
    TableClassifier().fit(pl.DataFrame(X), y).predict(pl.DataFrame(X))
    for rows in X, X.round():
        KNeighborsClassifier(algorithm="brute").fit(rows, y).predict(rows[:1])
        index = Index(rows, algorithm="brute")
        k_nearest(index, rows[:1], 1, None)
        within_radius(index, rows[:1], 1.0, True, None)
    for table in np.ones((2, 2)), sparse.csr_array(np.ones((2, 2))):
        k_nearest(Index(table, "precomputed"), None, 1, None)
    for metric in "cosine", "euclidean":
        _search_by_every_engine(sparse.csr_array(rng.random((MANY_QUERIES, 20))), metric)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.umask(0o022)  # other users are to read the cache
    if sys.argv[1:] == ["tables"]:
        compile_tables()
    else:
        compile_search(*sys.argv[1:])
