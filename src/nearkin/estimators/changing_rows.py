"""Adding rows to `NearestNeighbors`, removing them, and searching only some."""

from __future__ import annotations

import threading
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from nearkin.estimators.mixins import QUERY_DOCS, KNeighborsMixin, RadiusNeighborsMixin, checked_k
from nearkin.estimators.parameter_docs import DOCS
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix, MatrixLike, ObjectArray
from nearkin.search.growing import GrowingIndex
from nearkin.search.index import Index
from nearkin.search.queries import k_nearest, within_radius

_changing = threading.RLock()  # so that a query, which may compact the rows, cannot undo a change


class ChangingRows(KNeighborsMixin, RadiusNeighborsMixin):
    """An estimator whose rows can change after `fit`. Once they have, `_index` is that of the first segment."""

    _growing: GrowingIndex | None = None
    _stored_attributes = ("_index", "_growing")

    def _set_index(self, index: Index) -> None:
        super()._set_index(index)
        self.__dict__.pop("_growing", None)

    def _set_growing(self, growing: GrowingIndex) -> None:
        with _changing:
            self._growing, self._index, self.n_samples_fit_ = growing, growing.segments[0].rows, growing.n_numbers

    def _as_growing(self) -> GrowingIndex:
        if (growing := self._growing) is None:
            with _changing:
                growing = self._growing = self._growing or GrowingIndex.of(self._fitted_index())
        return growing

    def _compacted(self) -> GrowingIndex:
        """Kept for later calls, unless another thread has changed the rows meanwhile."""
        growing = self._as_growing()
        compacted = growing.compacted(self.n_jobs)
        with _changing:
            if self._growing is growing:
                self._set_growing(compacted)
        return compacted

    def _fitted_index(self) -> Index:
        """Of the rows that remain."""
        return super()._fitted_index() if self._growing is None else self._compacted().segments[0].rows

    def _growing_and_queries(self, X: MatrixLike | None) -> tuple[GrowingIndex, Matrix | None]:
        if X is None:
            return self._compacted(), None
        growing = self._as_growing()
        return growing, self._checked_queries(growing.segments[0].rows, X)

    @shared_docs(DOCS)
    def partial_fit(self, X: MatrixLike, y: ArrayLike | None = None) -> Self:
        """Add training rows, which are numbered on from `n_samples_fit_`. The earlier ones are not indexed again.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to add, which are copied.
        {ignored_y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(n_neighbors=1).fit([[0], [10]]).partial_fit([[4]])
        >>> model.kneighbors([[5]])
        (array([[1.]]), array([[2]]))
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        require(X is not None, "X", "the rows to add", X)
        growing, rows = self._growing_and_queries(X)
        assert rows is not None
        self._set_growing(growing.with_added(rows, self.n_jobs))
        return self

    @shared_docs(DOCS)
    def remove(self, rows: ArrayLike) -> Self:
        """Remove training rows. The others keep their numbers, so `n_samples_fit_` stays as it is.

        With `X=None`, later queries are those of the rows that remain, in order.

        Parameters
        ----------
        rows : int, array-like of int, or boolean array of shape (n_samples_fit_,)
            Their numbers, or a mask. At least one row must remain.

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> model = NearestNeighbors(n_neighbors=1).fit([[0], [4], [10]]).remove([1])
        >>> model.kneighbors([[6]])
        (array([[4.]]), array([[2]]))
        """
        growing, given = self._as_growing(), np.asarray(rows)
        if given.dtype == bool:
            given = np.flatnonzero(_checked_mask("rows", given, growing))
        elif given.shape == (growing.n_numbers,) and given.size > 2 and np.isin(given, (0, 1)).all():
            raise InputError("`rows` looks like a mask, but holds 0 and 1. Give True and False, or row numbers.")
        require(given.dtype.kind in "iu" or not given.size, "rows", "whole row numbers, or a mask", rows)
        self._set_growing(growing.without(np.unique(given).astype(np.int64), self.n_jobs))
        return self

    @overload
    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: Literal[True] = True,
        *,
        where: ArrayLike | None = None,
    ) -> tuple[FloatArray, IntArray]: ...
    @overload
    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        *,
        return_distance: Literal[False],
        where: ArrayLike | None = None,
    ) -> IntArray: ...
    @overload
    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        where: ArrayLike | None = None,
    ) -> tuple[FloatArray, IntArray] | IntArray: ...

    @shared_docs(DOCS, QUERY_DOCS)
    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        *,
        where: ArrayLike | None = None,
    ) -> tuple[FloatArray, IntArray] | IntArray:
        """Find the nearest training rows of each query, ordered by distance and then by row number.

        Parameters
        ----------
        {queries}
        {n_neighbors}
        {return_distance}
        where : boolean array of shape (n_samples_fit_,), default=None
            The rows that may be returned. By default, all.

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
        >>> model.kneighbors([[6, 8]], where=[True, False, True])
        (array([[ 0., 10.]]), array([[2, 0]]))
        """
        k = checked_k(self, n_neighbors)
        if where is None and (index := self._plain_index()):
            distances, rows = k_nearest(index, self._checked_queries(index, X), k, self.n_jobs)
        else:
            growing, queries = self._growing_and_queries(X)
            mask = None if where is None else _checked_mask("where", where, growing)
            distances, rows = growing.k_nearest(queries, k, mask, self.n_jobs)
        return (distances, rows) if return_distance else rows

    def _plain_index(self) -> Index | None:
        """The index, if it holds just the rows that remain, under their own numbers."""
        index = vars(self).get("_index")  # before `_growing`, which another thread's change sets first
        if (growing := self._growing) is None:
            return index or super()._fitted_index()
        first = growing.segments[0].rows
        return first if growing.n_numbers == growing.n_live == first.n_rows else None

    def _within_radius(
        self, X: MatrixLike | None, radius: ArrayLike, by_distance: bool
    ) -> tuple[ObjectArray, ObjectArray]:
        if index := self._plain_index():
            return within_radius(index, self._checked_queries(index, X), radius, by_distance, self.n_jobs)
        growing, queries = self._growing_and_queries(X)
        return growing.within_radius(queries, radius, by_distance, self.n_jobs)


def _checked_mask(name: str, given: ArrayLike, growing: GrowingIndex) -> BoolArray:
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (growing.n_numbers,):
        raise InputError(
            f"`{name}` must hold True or False for each of the {growing.n_numbers} rows, removed ones included, "
            f"but it has shape {mask.shape} and type {mask.dtype}."
        )
    return mask
