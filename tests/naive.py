"""Slow, obvious versions of everything that has a fast path."""

import math

import numpy as np
from scipy.spatial import distance

SCIPY_NAMES = {"manhattan": "cityblock", "sokalmichener": "rogerstanimoto"}
BOOLEAN = ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule"]


def haversine(a, b):
    h = math.sin((a[0] - b[0]) / 2) ** 2 + math.cos(a[0]) * math.cos(b[0]) * math.sin((a[1] - b[1]) / 2) ** 2
    return 2 * math.asin(math.sqrt(h))


def nan_euclidean(a, b):
    gaps = [(x - y) ** 2 for x, y in zip(a, b, strict=True) if not math.isnan(x - y)]
    return math.sqrt(sum(gaps) * len(a) / len(gaps)) if gaps else math.inf


def gower(a, b, ranges, categorical=()):
    known = [c for c in range(len(a)) if not math.isnan(a[c] - b[c])]
    parts = [a[c] != b[c] if c in categorical else abs(a[c] - b[c]) / ranges[c] for c in known]
    return np.mean(parts) if known else math.inf


def chi2(a, b):
    return sum((x - y) ** 2 / (x + y) for x, y in zip(a, b, strict=True) if x + y)


def hellinger(a, b):
    return math.dist(np.sqrt(a / a.sum()), np.sqrt(b / b.sum())) / math.sqrt(2)


def distances(Q, X, metric="euclidean", **parameters):
    Q, X = np.asarray(Q, dtype=float), np.asarray(X, dtype=float)
    if metric in BOOLEAN:
        Q, X = Q != 0, X != 0
    if metric in globals():  # SciPy lacks it, so it is written out above
        return np.array([[globals()[metric](q, x, **parameters) for x in X] for q in Q])
    return distance.cdist(Q, X, SCIPY_NAMES.get(metric, metric), **parameters)


def nearest(table, k):
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, axis=1), rows


KERNELS = {
    "uniform": lambda u: np.ones_like(u),
    "triangular": lambda u: 1 - u,
    "epanechnikov": lambda u: 1 - u**2,
    "gaussian": lambda u: np.exp(-2 * u**2),
    "inverse_square": lambda u: 1 / (u + 0.05) ** 2,
}


def votes(d, k, weights="uniform", ties="share", sample_weight=None):
    """Each training row's vote for one query, given its distances."""
    w = np.ones(len(d)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    order = [row for row in np.argsort(d, kind="stable") if w[row] > 0]
    last = d[order[np.searchsorted(np.cumsum(w[order]), k * (1 - 1e-12))]]
    tied = (w > 0) & (np.abs(d - last) <= 1e-12 * last)
    places = np.where((d < last) & ~tied, w, 0.0)
    left = k - places.sum()
    if ties == "share":
        places[tied] = w[tied] * left / w[tied].sum()
    else:
        for row in np.flatnonzero(tied):
            places[row] = min(w[row], max(left, 0))
            left -= places[row]
    if weights == "distance":
        exact = (d == 0) & (places > 0)
        return places * exact if exact.any() else places / np.where(places > 0, d, 1)
    beyond = d[(w > 0) & (d > last) & ~tied]
    return places * KERNELS[weights](d / beyond.min()) if len(beyond) else places


def probabilities(table, y, k, **rule):
    tallies = np.array([np.bincount(y, votes(d, k, **rule)) for d in table])
    return tallies / tallies.sum(axis=1, keepdims=True)


def means(table, y, k, **rule):
    return np.array([np.average(y, axis=0, weights=votes(d, k, **rule)) for d in table])


def outlier_factors(table, k, query_table=None):
    """Of the training rows, given the distances among them; or of queries, given theirs to the training rows too."""
    shares = np.array([votes(d, k, sample_weight=np.arange(len(d)) != row) / k for row, d in enumerate(table)])
    k_distances = np.where(shares > 0, table, 0).max(axis=1)
    densities = 1 / ((shares * np.maximum(table, k_distances)).sum(axis=1) + 1e-10)
    if query_table is not None:
        table, shares = query_table, np.array([votes(d, k) / k for d in query_table])
    return (shares @ densities) * ((shares * np.maximum(table, k_distances)).sum(axis=1) + 1e-10)


def imputed(Q, X, k, weights="uniform"):
    """Q with each NaN filled from the rows of X that have its column."""
    filled, table = Q.copy(), distances(Q, X, "nan_euclidean")
    for query, column in np.argwhere(np.isnan(Q)):
        donors = ~np.isnan(X[:, column]) & (table[query] < np.inf)
        if donors.any():
            shares = votes(table[query, donors], min(k, donors.sum()), weights)
            filled[query, column] = np.average(X[donors, column], weights=shares)
        else:
            filled[query, column] = np.nanmean(X[:, column])
    return filled
