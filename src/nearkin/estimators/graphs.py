"""The neighbour graph of a set of rows, in one call."""

from __future__ import annotations

from typing import Literal

from nearkin.estimators.base import NeighborsBase, TrainingRows
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import GraphMode, KNeighborsMixin, RadiusNeighborsMixin
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.unsupervised import NearestNeighbors
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import CsrMatrix, Matrix

GRAPH_DOCS = entries("""
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows. It may also be a tree, or an estimator that was fitted with the same distance.
    include_self : bool or "auto", default=False
        Whether a row may be its own neighbour. "auto" means so in a connectivity graph, and not in one of distances.
    graph : sparse matrix of shape (n_samples, n_samples)
        In CSR format. Entry [i, j] is stored if row j is a neighbour of row i.
    """)


@shared_docs(DOCS, GRAPH_DOCS)
def kneighbors_graph(
    X: TrainingRows,
    n_neighbors: int,
    *,
    mode: GraphMode = "connectivity",
    metric: MetricLike = "minkowski",
    p: float = 2,
    metric_params: MetricParams | None = None,
    include_self: bool | Literal["auto"] = False,
    n_jobs: int | None = None,
) -> CsrMatrix:
    """Return the graph from each row to its nearest rows, as `sklearn.neighbors.kneighbors_graph` does.

    Parameters
    ----------
    {X}
    n_neighbors : int
        Number of neighbours of each row.
    {mode}
    {metric}
    {p}
    {metric_params}
    {include_self}
    {n_jobs}

    Returns
    -------
    {graph}

    Examples
    --------
    >>> from nearkin import kneighbors_graph
    >>> kneighbors_graph([[0], [3], [1]], 1, mode="distance").toarray()
    array([[0., 0., 1.],
           [0., 0., 2.],
           [1., 0., 0.]])
    """
    model = X if isinstance(X, KNeighborsMixin) else _fit(X, metric, p, metric_params, n_jobs)
    _check_same_distance(model, metric, p, metric_params)
    return model.kneighbors_graph(_queries(model, mode, include_self), n_neighbors, mode)


@shared_docs(DOCS, GRAPH_DOCS)
def radius_neighbors_graph(
    X: TrainingRows,
    radius: float,
    *,
    mode: GraphMode = "connectivity",
    metric: MetricLike = "minkowski",
    p: float = 2,
    metric_params: MetricParams | None = None,
    include_self: bool | Literal["auto"] = False,
    n_jobs: int | None = None,
) -> CsrMatrix:
    """Return the graph from each row to the rows within a radius, as `sklearn.neighbors.radius_neighbors_graph` does.

    Parameters
    ----------
    {X}
    radius : float
        Rows at most this far apart are neighbours.
    {mode}
    {metric}
    {p}
    {metric_params}
    {include_self}
    {n_jobs}

    Returns
    -------
    {graph}

    Examples
    --------
    >>> from nearkin import radius_neighbors_graph
    >>> radius_neighbors_graph([[0], [3], [1]], 1.5, include_self=True).toarray()
    array([[1., 0., 1.],
           [0., 1., 0.],
           [1., 0., 1.]])
    """
    model = X if isinstance(X, RadiusNeighborsMixin) else _fit(X, metric, p, metric_params, n_jobs)
    _check_same_distance(model, metric, p, metric_params)
    return model.radius_neighbors_graph(_queries(model, mode, include_self), radius, mode)


def _fit(
    X: TrainingRows, metric: MetricLike, p: float, metric_params: MetricParams | None, n_jobs: int | None
) -> NearestNeighbors:
    return NearestNeighbors(metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs).fit(X)


def _check_same_distance(
    model: NeighborsBase, metric: MetricLike, p: float, metric_params: MetricParams | None
) -> None:
    for name, given in ("metric", metric), ("p", p), ("metric_params", metric_params):
        fitted = getattr(model, name)
        if given is not fitted and given != fitted:
            raise InputError(f"Got {given} for {name}, while the estimator has {fitted} for the same parameter.")


def _queries(model: NeighborsBase, mode: GraphMode, include_self: bool | Literal["auto"]) -> Matrix | None:
    """The training rows, where each may find itself. Otherwise None, which stands for each without itself."""
    require(include_self in (True, False, "auto"), "include_self", "True, False or 'auto'", include_self)
    if include_self == "auto":
        include_self = mode == "connectivity"
    return model._fitted_index().training_rows() if include_self else None
