"""The methods that return neighbours and neighbour graphs."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args, overload

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from scipy import sparse

from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.inputs import check_sorting
from nearkin.estimators.parameter_docs import DOCS
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import ParameterError, require_count, require_non_negative
from nearkin.runtime.types import CsrMatrix, FloatArray, IntArray, MatrixLike, ObjectArray
from nearkin.search.queries import csr_parts, k_nearest, within_radius

GraphMode: TypeAlias = Literal["connectivity", "distance"]

QUERY_DOCS = entries("""
    n_neighbors : int, default=None
        How many neighbours each query gets. By default, the estimator's `n_neighbors`.
    radius : float or array-like of shape (n_queries,), default=None
        The greatest distance, which is included; it may differ by query. By default, the estimator's `radius`.
    return_distance : bool, default=True
        Whether to return the distances too.
    sort_results : bool, default=False
        Order each query's neighbours by (distance, row number), instead of by row number. It needs `return_distance`.
    """)


def check_mode(mode: GraphMode) -> None:
    if mode not in get_args(GraphMode):
        raise ParameterError(f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead')


def checked_k(estimator: KNeighborsMixin, n_neighbors: int | None = None) -> int:
    """The number of neighbours for a call: the one given, or else the estimator's."""
    k = estimator.n_neighbors if n_neighbors is None else n_neighbors
    require_count("n_neighbors", k)
    return int(k)


def _graph(distances: np.ndarray | None, rows: np.ndarray, offsets: np.ndarray, n_columns: int) -> CsrMatrix:
    """A CSR matrix of the distances, or of ones, in the class that scikit-learn is configured to return."""
    kind = sparse.csr_array if sklearn.get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
    values = np.ones(len(rows)) if distances is None else distances
    return kind((values, rows, offsets), shape=(len(offsets) - 1, n_columns))


class KNeighborsMixin(NeighborsBase):
    """Queries for the k nearest training rows."""

    n_neighbors: int

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_neighbors is not None:  # as in scikit-learn, each call may give its own instead
            require_count("n_neighbors", self.n_neighbors)

    @overload
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> tuple[FloatArray, IntArray]: ...
    @overload
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, *, return_distance: Literal[False]
    ) -> IntArray: ...
    @overload
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[FloatArray, IntArray] | IntArray: ...

    @shared_docs(DOCS, QUERY_DOCS)
    def kneighbors(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[FloatArray, IntArray] | IntArray:
        """Find the nearest training rows of each query.

        They are ordered by distance, and equal distances by row number. Sample weights play no part.

        Parameters
        ----------
        {queries}
        {n_neighbors}
        {return_distance}

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Exact, in float64. Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            The neighbours' row numbers in the training data.

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
        >>> model.kneighbors([[6, 8]])
        (array([[0., 5.]]), array([[2, 1]]))

        With no queries, each training row gets its nearest others:

        >>> model.kneighbors(n_neighbors=1, return_distance=False).tolist()
        [[1], [0], [1]]
        """
        index, queries = self._index_and_queries(X)
        distances, rows = k_nearest(index, queries, checked_k(self, n_neighbors), self.n_jobs)
        return (distances, rows) if return_distance else rows

    @shared_docs(DOCS, QUERY_DOCS)
    def kneighbors_graph(
        self, X: MatrixLike | None = None, n_neighbors: int | None = None, mode: GraphMode = "connectivity"
    ) -> CsrMatrix:
        """Return `kneighbors` as a sparse graph from the queries to the training rows.

        Parameters
        ----------
        {queries}
        {n_neighbors}
        {mode}

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(n_neighbors=2).fit([[0], [3], [4]])
        >>> model.kneighbors_graph([[1]], mode="distance").toarray()
        array([[1., 2., 0.]])
        """
        check_mode(mode)
        distances, rows = map(np.asarray, self.kneighbors(X, n_neighbors))  # a sharded estimator gives Dask arrays
        offsets = np.arange(0, rows.size + 1, rows.shape[1])
        return _graph(distances.ravel() if mode == "distance" else None, rows.ravel(), offsets, self.n_samples_fit_)


class RadiusNeighborsMixin(NeighborsBase):
    """Queries for the training rows within a radius."""

    radius: float

    def _check_parameters(self) -> None:
        super()._check_parameters()
        # As in scikit-learn, each call may give its own instead.
        if self.radius is not None and self.metric != "inner_product":
            require_non_negative("radius", self.radius)

    @overload
    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: Literal[True] = True,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray]: ...
    @overload
    def radius_neighbors(
        self, X: MatrixLike | None = None, radius: ArrayLike | None = None, *, return_distance: Literal[False]
    ) -> ObjectArray: ...
    @overload
    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray] | ObjectArray: ...

    @shared_docs(DOCS, QUERY_DOCS)
    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[ObjectArray, ObjectArray] | ObjectArray:
        """Find the training rows within a radius of each query.

        Parameters
        ----------
        {queries}
        {radius}
        {return_distance}
        {sort_results}

        Returns
        -------
        distances : object ndarray of shape (n_queries,)
            For each query, a float64 array of its neighbours' distances. Only with `return_distance`.
        rows : object ndarray of shape (n_queries,)
            For each query, an array of their row numbers in the training data.

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(radius=2).fit([[0], [3], [7]])
        >>> distances, rows = model.radius_neighbors([[2], [20]], sort_results=True)
        >>> distances[0].tolist(), rows[0].tolist(), rows[1].tolist()
        ([1.0, 2.0], [1, 0], [])
        """
        check_sorting(sort_results, return_distance)
        distances, rows = self._within_radius(X, self.radius if radius is None else radius, sort_results)
        return (distances, rows) if return_distance else rows

    def _within_radius(
        self, X: MatrixLike | None, radius: ArrayLike, by_distance: bool
    ) -> tuple[ObjectArray, ObjectArray]:
        return within_radius(*self._index_and_queries(X), radius, by_distance, self.n_jobs)

    @shared_docs(DOCS, QUERY_DOCS)
    def radius_neighbors_graph(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        mode: GraphMode = "connectivity",
        sort_results: bool = False,
    ) -> CsrMatrix:
        """Return `radius_neighbors` as a sparse graph from the queries to the training rows.

        Parameters
        ----------
        {queries}
        {radius}
        {mode}
        {sort_results}

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(radius=2).fit([[0], [3], [7]])
        >>> model.radius_neighbors_graph([[2], [6]]).toarray()
        array([[1., 1., 0.],
               [0., 0., 1.]])
        """
        check_mode(mode)
        distances, rows = self.radius_neighbors(X, radius, sort_results=sort_results)
        values, columns, offsets = csr_parts(distances if mode == "distance" else None, rows, self.n_samples_fit_)
        return _graph(values, columns, offsets, self.n_samples_fit_)
