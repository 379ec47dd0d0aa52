"""`pairwise_distances`: the distances on their own."""

from __future__ import annotations

from typing import Any

from nearkin.estimators.inputs import as_rows
from nearkin.estimators.metric_options import MetricLike, searchable_metric
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.trees import TREE_DOCS
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.types import FloatArray, MatrixLike
from nearkin.search.index import Index


@shared_docs(DOCS, TREE_DOCS)
def pairwise_distances(
    X: MatrixLike,
    Y: MatrixLike | None = None,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    **parameters: Any,
) -> FloatArray:
    """Return the distance from each row of X to each row of Y: the same bits that a search reports.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples_X, n_features)
        The first set of rows.
    Y : array-like or sparse matrix of shape (n_samples_Y, n_features), default=None
        The second set; by default X. Where a distance needs variances or ranges and none are given, they are Y's.
    metric : str, callable or DistanceMetric, default="euclidean"
        The distance: docs/reference.md lists the names. With "precomputed", X is returned.
    {n_jobs}
    {parameters}

    Returns
    -------
    distances : ndarray of shape (n_samples_X, n_samples_Y)
        In float64, from a formula that does not lose digits when rows are close.

    Examples
    --------
    >>> from nearkin import pairwise_distances
    >>> pairwise_distances([[0, 0]], [[3, 4], [1, 1]], "minkowski", p=1)
    array([[7., 2.]])
    """
    if metric == "precomputed":
        return as_rows(X)
    index = Index(as_rows(X if Y is None else Y), *searchable_metric(metric, parameters), n_jobs=n_jobs, merge=False)
    return index.distances(index.check_queries(as_rows(X), n_jobs), n_jobs)
