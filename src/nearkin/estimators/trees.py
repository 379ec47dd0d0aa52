"""`KDTree` and `BallTree`: the index without an estimator around it."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from nearkin.estimators.inputs import as_rows, check_sorting
from nearkin.estimators.metric_options import MetricLike, searchable_metric
from nearkin.estimators.public import PublicEstimator
from nearkin.estimators.tree_statistics import TreeStatistics
from nearkin.metrics.registry import METRICS
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.types import FloatArray, IntArray, Matrix, MatrixLike, ObjectArray
from nearkin.search.index import Index
from nearkin.search.queries import count_within, k_nearest, within_radius

TREE_DOCS = entries("""
    X : array-like of shape (n_samples, n_features)
        The rows to search, which are copied.
    leaf_size : int, default=40
        Where a tree is built, its leaves hold up to about twice this many rows. Affects only speed.
    metric : str, callable or DistanceMetric, default="minkowski"
        The distance: any of `valid_metrics`, or a function of two 1-D rows. The default is Euclidean.
    sample_weight : array-like of shape (n_samples,), default=None
        Accepted as in scikit-learn, where only kernel density estimates use it. Queries ignore it.
    data : ndarray of shape (n_samples, n_features)
        A float64 copy of the rows.
    valid_metrics : list of str
        The names that `metric` accepts.
    """) | {
    "parameters": "**parameters\n    Arguments of the metric, such as `p=1` or `w=column_weights`.",
    "queries": "X : array-like of shape (..., n_features)\n    The queries. The results keep its leading dimensions.",
}


class BinaryTree(TreeStatistics, PublicEstimator):
    """What `KDTree` and `BallTree` share, which is everything."""

    valid_metrics: ClassVar[list[str]] = [*sorted(METRICS), "pyfunc"]
    _stored_attributes = ("_index",)

    def __init__(
        self,
        X: MatrixLike,
        leaf_size: int = 40,
        metric: MetricLike = "minkowski",
        sample_weight: ArrayLike | None = None,
        **parameters: Any,
    ) -> None:
        require_count("leaf_size", leaf_size)
        self.sample_weight = sample_weight
        self._index = Index(as_rows(X), *searchable_metric(metric, parameters), leaf_size=leaf_size)

    @property
    def data(self) -> FloatArray:
        """A float64 copy of the rows."""
        return self._index.training_rows().astype(np.float64)

    def _flat_queries(self, X: MatrixLike) -> tuple[Matrix, tuple[int, ...]]:
        """The queries as a 2-D array, and the leading dimensions that they came in."""
        shape = np.shape(X)
        rows = np.reshape(X, (-1, shape[-1])) if len(shape) > 2 else X
        return self._index.check_queries(as_rows(rows), None), shape[:-1]

    @overload
    def query(
        self,
        X: MatrixLike,
        k: int = 1,
        return_distance: Literal[True] = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> tuple[FloatArray, IntArray]: ...
    @overload
    def query(self, X: MatrixLike, k: int = 1, *, return_distance: Literal[False]) -> IntArray: ...
    @overload
    def query(
        self,
        X: MatrixLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> tuple[FloatArray, IntArray] | IntArray: ...

    @shared_docs(TREE_DOCS)
    def query(
        self,
        X: MatrixLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> tuple[FloatArray, IntArray] | IntArray:
        """Find the k nearest rows of each query, ordered by (distance, row number).

        Parameters
        ----------
        {queries}
        k : int, default=1
            Number of neighbours.
        return_distance : bool, default=True
            Whether to return the distances too.
        dualtree, breadth_first, sort_results : bool
            Accepted as in scikit-learn. They change nothing: the results are always sorted.

        Returns
        -------
        distances : ndarray of shape (..., k)
            Exact, in float64. Only with `return_distance`.
        rows : ndarray of shape (..., k)
            The neighbours' row numbers.

        Examples
        --------
        >>> from nearkin import KDTree
        >>> KDTree([[0], [3], [7]]).query([[6]], k=2)
        (array([[1., 3.]]), array([[2, 1]]))
        """
        require_count("k", k)
        queries, shape = self._flat_queries(X)
        distances, rows = k_nearest(self._index, queries, int(k), None)
        distances, rows = distances.reshape(*shape, k), rows.reshape(*shape, k)
        return (distances, rows) if return_distance else rows

    @overload
    def query_radius(
        self, X: MatrixLike, r: ArrayLike, return_distance: Literal[False] = False, count_only: bool = False
    ) -> np.ndarray: ...
    @overload
    def query_radius(
        self,
        X: MatrixLike,
        r: ArrayLike,
        return_distance: Literal[True],
        count_only: bool = False,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray]: ...
    @overload
    def query_radius(
        self,
        X: MatrixLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray] | np.ndarray: ...

    @shared_docs(TREE_DOCS)
    def query_radius(
        self,
        X: MatrixLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray] | np.ndarray:
        """Find, or count, the rows within a radius of each query.

        Parameters
        ----------
        {queries}
        r : float or array-like of shape (...)
            The greatest distance, which is included. It may differ by query.
        return_distance : bool, default=False
            Whether to return the distances too.
        count_only : bool, default=False
            Return only how many rows are within the radius.
        sort_results : bool, default=False
            Order by (distance, row number), instead of by row number. It needs `return_distance`.

        Returns
        -------
        rows : object ndarray of shape (...)
            For each query, an array of row numbers. With `count_only`, an integer array of their counts instead.
        distances : object ndarray of shape (...)
            For each query, an array of distances. Only with `return_distance`. Unlike in `query`, they come second.

        Examples
        --------
        >>> from nearkin import BallTree
        >>> tree = BallTree([[0], [3], [7]])
        >>> tree.query_radius([[2]], r=2)[0].tolist()
        [0, 1]
        >>> tree.query_radius([[2], [20]], r=2, count_only=True).tolist()
        [2, 0]
        """
        if count_only and return_distance:
            raise InputError("count_only and return_distance cannot both be true")
        check_sorting(sort_results, return_distance)
        queries, shape = self._flat_queries(X)
        radius = np.ravel(r) if np.ndim(r) else r
        if count_only:
            return count_within(self._index, queries, radius, None).reshape(shape)
        distances, rows = within_radius(self._index, queries, radius, sort_results, None)
        return (rows.reshape(shape), distances.reshape(shape)) if return_distance else rows.reshape(shape)


@shared_docs(TREE_DOCS)
class KDTree(BinaryTree):
    """An index with the queries of `sklearn.neighbors.KDTree`.

    Every algorithm gives the same bits, so it uses whichever is fastest for the data, which need not be a KD-tree.

    Parameters
    ----------
    {X}
    {leaf_size}
    {metric}
    {sample_weight}
    {parameters}

    Attributes
    ----------
    {data}
    {valid_metrics}

    Examples
    --------
    >>> from nearkin import KDTree
    >>> KDTree([[0, 0], [1, 1], [4, 4]], metric="chebyshev").query([[3, 2]], k=2)
    (array([[2., 2.]]), array([[1, 2]]))
    """


@shared_docs(TREE_DOCS)
class BallTree(BinaryTree):
    """An index with the queries of `sklearn.neighbors.BallTree`.

    Every algorithm gives the same bits, so it uses whichever is fastest for the data, which need not be a ball tree.

    Parameters
    ----------
    {X}
    {leaf_size}
    {metric}
    {sample_weight}
    {parameters}

    Attributes
    ----------
    {data}
    {valid_metrics}

    Examples
    --------
    The kilometres from Brussels to the nearer of Paris and London:

    >>> import numpy as np
    >>> from nearkin import BallTree
    >>> tree = BallTree(np.radians([[48.86, 2.35], [51.51, -0.13]]), metric="haversine")
    >>> angles, rows = tree.query(np.radians([[50.85, 4.35]]))
    >>> round(6371 * angles.item()), rows.item()
    (264, 0)
    """
