"""The methods of `KDTree` and `BallTree` that sum over rows instead of listing them."""

from __future__ import annotations

import weakref
from typing import Literal, TypeAlias

import numpy as np
import sklearn.neighbors
from numpy.typing import ArrayLike

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.threads import parallel_map, slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix, MatrixLike
from nearkin.search.index import Index
from nearkin.search.queries import INITIAL_RADIUS_K
from nearkin.search.topk import Neighbors

DensityKernel: TypeAlias = Literal["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]
DensityTree: TypeAlias = sklearn.neighbors.KDTree | sklearn.neighbors.BallTree

N_SAMPLED_QUERIES = 4
MANY_PAIRS = 0.05  # as a share of all
PAIRS_AT_ONCE = 1 << 20

# Kept beside the trees and not in them, so that they are never stored.
_density_trees: weakref.WeakKeyDictionary[Index, DensityTree] = weakref.WeakKeyDictionary()


class TreeStatistics:
    """Density estimates and pair counts, for a class that holds an `Index`."""

    _index: Index
    sample_weight: ArrayLike | None

    def _flat_queries(self, X: MatrixLike) -> tuple[Matrix, tuple[int, ...]]:
        """The queries as a 2-D array, and the leading dimensions that they came in."""
        raise NotImplementedError

    def kernel_density(
        self,
        X: MatrixLike,
        h: float,
        kernel: DensityKernel = "gaussian",
        atol: float = 0,
        rtol: float = 1e-8,
        breadth_first: bool = True,
        return_log: bool = False,
    ) -> FloatArray:
        """Estimate the density of the rows at each query, with any `sample_weight`.

        This is no search for neighbours, so scikit-learn's own tree computes it, for the distances that it knows.

        Parameters
        ----------
        X : array-like of shape (..., n_features)
            The queries.
        h : float
            The bandwidth of the kernel.
        kernel : {"gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"}, default="gaussian"
            Its shape.
        atol, rtol : float, default=0 and 1e-8
            The result may be off by `atol` plus `rtol` times itself. Larger values are quicker.
        breadth_first : bool, default=True
            The order in which the tree is walked.
        return_log : bool, default=False
            Return the logarithm, which does not underflow.

        Returns
        -------
        density : ndarray of shape (...)
            The sum of the kernel over the rows.

        Examples
        --------
        >>> from nearkin import KDTree
        >>> KDTree([[0], [1], [7]]).kernel_density([[0.5], [4]], h=1, kernel="tophat")
        array([1., 0.])
        """
        if self._index not in _density_trees:
            _density_trees[self._index] = _density_tree(self._index, self.sample_weight)
        queries, shape = self._flat_queries(X)
        tree = _density_trees[self._index]
        return tree.kernel_density(queries, h, kernel, atol, rtol, breadth_first, return_log).reshape(shape)

    def two_point_correlation(self, X: MatrixLike, r: ArrayLike, dualtree: bool = False) -> IntArray:
        """Count the pairs of a query and a row that are within each distance.

        Parameters
        ----------
        X : array-like of shape (..., n_features)
            The queries.
        r : float or array-like of shape (n_distances,)
            The distances, which are included.
        dualtree : bool, default=False
            Accepted as in scikit-learn. It changes nothing.

        Returns
        -------
        counts : ndarray of shape (n_distances,)
            The number of pairs within each.

        Examples
        --------
        >>> from nearkin import KDTree
        >>> KDTree([[0], [3], [7]]).two_point_correlation([[0], [3]], r=[0, 3, 5]).tolist()
        [2, 4, 5]
        """
        radii = np.atleast_1d(np.asarray(r, np.float64))
        require(radii.ndim == 1 and not np.isnan(radii).any(), "r", "a number, or a 1-D array of numbers", r)
        if not len(radii):
            return np.zeros(0, np.int64)
        index, (queries, _) = self._index, self._flat_queries(X)
        edges = np.sort(radii)
        sample = queries[:: 1 + queries.shape[0] // N_SAMPLED_QUERIES]
        are_many = index.metric is not None and (index.distances(sample, None) <= edges[-1]).mean() > MANY_PAIRS
        counts = (_count_all_pairs if are_many else _count_near_pairs)(index, queries, edges)
        return np.sum(counts, axis=0, dtype=np.int64).cumsum()[np.searchsorted(edges, radii)]


def _count_near_pairs(index: Index, queries: Matrix, edges: FloatArray) -> list[np.ndarray]:
    """For each batch of a radius search, its pairs counted by the first of the ascending `edges` that holds them."""
    counts = []  # several threads may append

    def count(query_ids: IntArray, nearest: Neighbors, final: bool) -> BoolArray:
        unfinished = (nearest.counts == nearest.rows.shape[1]) & (not final)
        found = nearest.filled() & ~unfinished[:, None]
        copies = None if index.groups is None else np.diff(index.groups.offsets)[nearest.rows[found]]
        counts.append(np.bincount(np.searchsorted(edges, nearest.distances[found]), copies, len(edges)))
        return unfinished

    index.search(queries, INITIAL_RADIUS_K, count, np.full(queries.shape[0], edges[-1]), None, by_row=True)
    return counts


def _count_all_pairs(index: Index, queries: Matrix, edges: FloatArray) -> list[np.ndarray]:
    """The same from tables of every distance, which is quicker than listing the near pairs where they are many."""

    def count(span: slice) -> np.ndarray:
        distances = index.distances(queries[span], n_jobs=1).ravel()
        near = distances.compress(distances <= edges[-1])
        return np.bincount(np.searchsorted(edges, near), minlength=len(edges))

    return parallel_map(count, slices(queries.shape[0], 1 + PAIRS_AT_ONCE // index.n_rows))


def _density_tree(index: Index, sample_weight: ArrayLike | None) -> DensityTree:
    metric, parameters = index.metric_spec, index.parameters
    has_boxes = metric in sklearn.neighbors.KDTree.valid_metrics and parameters.get("w") is None
    kind = sklearn.neighbors.KDTree if has_boxes else sklearn.neighbors.BallTree
    try:
        return kind(index.training_rows(), index.leaf_size, metric, sample_weight, **parameters)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"kernel_density uses scikit-learn's tree, which refuses these rows or this distance: {error}. "
            "Use dense rows, with a metric and arguments that sklearn.neighbors.BallTree takes."
        ) from None
