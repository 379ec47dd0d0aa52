"""The ordinary estimators on Dask arrays and frames, with each block of training rows as a shard."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self

import dask
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from nearkin.cluster.blocks import Rows, computed_together, fetch_blocks, like_queries, row_blocks
from nearkin.cluster.index import LabeledShards, QueryBlock, ShardedIndex
from nearkin.cluster.shard import IndexOptions
from nearkin.cluster.targets import shard_target
from nearkin.estimators import knn, unsupervised
from nearkin.estimators.base import check_fitted, start_fit
from nearkin.estimators.inputs import check_sorting, validated_rows
from nearkin.estimators.mixins import QUERY_DOCS, KNeighborsMixin, checked_k
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.rollback import rolls_back
from nearkin.estimators.supervised import per_output, set_classes
from nearkin.metrics.registry import LEARNED_FROM_ROWS, learns_from_rows
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.voting.class_weight import with_class_weight
from nearkin.voting.driver import search_and_vote
from nearkin.voting.targets import ClassifierTarget, RegressionTarget

CLUSTER_DOCS = entries("""
    X : Dask array or frame of shape (n_samples, n_features)
        The training rows. Each block becomes a shard, which stays on a worker.
    metric : str, callable or DistanceMetric, default="minkowski"
        The distance: docs/reference.md lists the names. It cannot be "precomputed". One that would learn from the rows
        needs its `V`, `VI` or `ranges` in `metric_params`, so that every shard measures alike.
    n_jobs : int, default=None
        Threads on the calling machine. A worker searches one shard on each of its own threads.
    """) | {
    "queries": """\
X : Dask array or frame, or array-like, of shape (n_queries, n_features), or None
    The queries, which pass through this machine a block at a time. None stands for the training rows, each without
    itself as a neighbour.""",
}


class Sharded(KNeighborsMixin):
    """An estimator whose training rows stay on the cluster."""

    _sharded_index: ShardedIndex

    def _index_options(self) -> IndexOptions:
        metric, parameters = start_fit(self)
        if metric == "precomputed":
            raise InputError("A precomputed matrix cannot be sharded. Use the estimators of `nearkin` itself.")
        if learns_from_rows(metric, parameters):
            needed = LEARNED_FROM_ROWS[str(metric)]
            raise InputError(f"Every shard must measure alike: give {metric!r} its {min(needed)!r} in metric_params.")
        return IndexOptions(metric, parameters, self.algorithm, self.leaf_size)

    def _set_sharded_index(self, index: ShardedIndex, X: Rows) -> None:
        self._sharded_index = index
        self.n_samples_fit_ = index.n_rows
        self.n_features_in_ = index.n_columns
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(X.columns, dtype=object)

    def partial_fit(self, *arguments: object, **keywords: object) -> NoReturn:
        """Not available on a cluster: call `fit` on the joined Dask arrays."""
        raise InputError("A sharded estimator has no partial_fit. Fit it on the joined Dask arrays.")

    def _query_blocks(self, X: Rows | None) -> Iterator[QueryBlock]:
        check_fitted(self)
        if X is None:
            yield from self._sharded_index.training_blocks()
            return
        for block in fetch_blocks(X):
            rows = validated_rows(self, block, reset=False)
            yield QueryBlock(rows if isinstance(rows, np.ndarray) else rows.tocsr())

    @shared_docs(CLUSTER_DOCS, QUERY_DOCS)
    def kneighbors(self, X: Rows | None = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the nearest training rows of each query: those that one machine would find, bit for bit.

        Parameters
        ----------
        {queries}
        {n_neighbors}
        {return_distance}

        Returns
        -------
        distances, rows : arrays of shape (n_queries, n_neighbors)
            The distances, only with `return_distance`, and the row numbers, ordered by (distance, row number).
            They are Dask arrays if X is a Dask collection, and otherwise NumPy arrays.

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import NearestNeighbors
        >>> NearestNeighbors(n_neighbors=2).fit(da.arange(100, chunks=25)[:, None]).kneighbors([[49.75]])
        (array([[0.25, 0.75]]), array([[50, 49]]))
        """
        k = checked_k(self, n_neighbors)
        batches = [batch for block in self._query_blocks(X) for batch in self._sharded_index.k_nearest(block, k)]
        distances = like_queries(X, np.vstack([distances for distances, _ in batches]))
        rows = like_queries(X, np.vstack([rows for _, rows in batches]))
        return (distances, rows) if return_distance else rows


@shared_docs(DOCS, CLUSTER_DOCS)
class NearestNeighbors(Sharded, unsupervised.NearestNeighbors):  # type: ignore[misc]  # it has no `where`
    """`nearkin.NearestNeighbors` for training rows that are spread over a Dask cluster.

    It runs on the current `distributed.Client`, or without one on local threads.

    Parameters
    ----------
    {n_neighbors}
    {radius}
    {algorithm}
    {leaf_size}
    {metric}
    {p}
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> import dask.array as da
    >>> from nearkin.cluster import NearestNeighbors
    >>> X = da.arange(100, chunks=25)[:, None]
    >>> NearestNeighbors(n_neighbors=2).fit(X).kneighbors(X[:2], return_distance=False).compute().tolist()
    [[0, 1], [1, 0]]
    """

    @shared_docs(DOCS, CLUSTER_DOCS)
    @rolls_back
    def fit(self, X: Rows, y: ArrayLike | None = None) -> Self:
        """Build an index for each block of rows, on the workers.

        Parameters
        ----------
        {X}
        {ignored_y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import NearestNeighbors
        >>> NearestNeighbors().fit(da.ones((100, 3), chunks=(25, 3))).n_samples_fit_
        100
        """
        options = self._index_options()
        blocks, sizes, n_columns = row_blocks(X)
        self._set_sharded_index(ShardedIndex(blocks, sizes, n_columns, options, targets=None), X)
        return self

    def remove(self, rows: ArrayLike) -> NoReturn:
        """Not available on a cluster: call `fit` on the rows that remain."""
        raise InputError("A sharded estimator cannot remove rows. Fit it on those that remain.")

    @shared_docs(CLUSTER_DOCS, QUERY_DOCS)
    def radius_neighbors(
        self,
        X: Rows | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the training rows within a radius of each query.

        Parameters
        ----------
        {queries}
        {radius}
        {return_distance}
        {sort_results}

        Returns
        -------
        distances, rows : object ndarrays of shape (n_queries,)
            For each query, an array of distances, only with `return_distance`, and an array of row numbers.

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import NearestNeighbors
        >>> model = NearestNeighbors(radius=1).fit(da.arange(100, chunks=25)[:, None])
        >>> model.radius_neighbors([[25]], return_distance=False)[0].tolist()
        [24, 25, 26]
        """
        check_sorting(sort_results, return_distance)
        radii = np.asarray(self.radius if radius is None else radius)
        found: list[tuple[np.ndarray, np.ndarray]] = []
        for block in self._query_blocks(X):
            of_block = radii[len(found) : len(found) + block.rows.shape[0]] if radii.ndim else radii
            found += self._sharded_index.within_radius(block, of_block, sort_results)
        distances = np.fromiter((distances for distances, _ in found), object, len(found))
        rows = np.fromiter((rows for _, rows in found), object, len(found))
        return (distances, rows) if return_distance else rows


class ShardedPredictor(Sharded, knn.KNeighborsPredictor):
    """A sharded estimator that predicts by a vote of the k nearest rows."""

    @shared_docs(DOCS, CLUSTER_DOCS)
    @rolls_back
    def fit(self, X: Rows, y: Rows, sample_weight: Rows | None = None) -> Self:
        """Build an index for each block of rows, with its targets, on the workers.

        Parameters
        ----------
        {X}
        {y}
            It may be a Dask collection, or anything that fits on this machine. So may `sample_weight`.
        {sample_weight}

        Returns
        -------
        {self}

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import KNeighborsClassifier
        >>> x = da.arange(100, chunks=25)
        >>> KNeighborsClassifier().fit(x[:, None], x // 40).classes_.tolist()
        [0, 1, 2]
        """
        options = self._index_options()
        X, y, sample_weight = computed_together(X, y, sample_weight)
        blocks, sizes, n_columns = row_blocks(X)
        target = shard_target(self, y, sample_weight, sizes)
        index = ShardedIndex(blocks, sizes, n_columns, options, target.blocks)
        self._labeled_shards = LabeledShards(index, target.decoder.tally_width, target.total_weight, target.max_weight)
        self._decoder = target.decoder
        self._shard_class_totals = target.class_totals
        self.sample_weight_scale_ = target.weight_scale
        if isinstance(self, KNeighborsClassifier):
            set_classes(self, self._weighted_decoder())
        self._set_sharded_index(index, X)
        return self

    @shared_docs(CLUSTER_DOCS)
    def predict(self, X: Rows | None) -> Any:
        """Predict the target of each query: the class with most votes, or the weighted mean.

        Parameters
        ----------
        {queries}

        Returns
        -------
        y_pred : array of shape (n_queries,) or (n_queries, n_outputs)
            A Dask array if X is a Dask collection, and otherwise a NumPy array.

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import KNeighborsRegressor
        >>> x = da.arange(100, chunks=25)
        >>> KNeighborsRegressor(2).fit(x[:, None], 2 * x).predict([[49.5]])
        array([99.])
        """
        return self._vote_on_shards(X, lambda tallies: self._weighted_decoder().predict(tallies))

    @shared_docs(DOCS, CLUSTER_DOCS)
    def score(self, X: Rows | None, y: Rows, sample_weight: Rows | None = None) -> float:
        """Return the accuracy of a classifier's predictions, or the R² of a regressor's.

        Parameters
        ----------
        {queries}
        y : Dask collection or array-like of shape (n_queries,) or (n_queries, n_outputs)
            The true target of each query.
        sample_weight : Dask collection or array-like of shape (n_queries,), default=None
            How much each query counts in the score.

        Returns
        -------
        score : float
            1 is the best.

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import KNeighborsClassifier
        >>> x = da.arange(100, chunks=25)
        >>> KNeighborsClassifier(1).fit(x[:, None], x // 40).score(x[:, None], x // 40)
        1.0
        """
        X, y, sample_weight = computed_together(X, y, sample_weight)
        predicted, y, sample_weight = dask.compute(self.predict(X), y, sample_weight, traverse=False)
        return (accuracy_score if is_classifier(self) else r2_score)(y, predicted, sample_weight=sample_weight)

    def _weighted_decoder(self) -> ClassifierTarget | RegressionTarget:
        """The target that reads merged tallies, with any `class_weight` as it is now."""
        return self._decoder

    def _vote_on_shards(self, X: Rows | None, read: Callable[[FloatArray], np.ndarray]) -> np.ndarray:
        """`read(tallies)` for each query."""
        check_fitted(self)
        grid = knn.checked_grid(self)
        blocks = [None] if X is None else (block.rows for block in self._query_blocks(X))
        parts = [
            search_and_vote(self._labeled_shards, rows, grid, lambda votes: read(votes.tallies[:, 0, 0]), self.n_jobs)
            for rows in blocks
        ]
        return like_queries(X, np.concatenate(parts))


@shared_docs(DOCS, knn.VOTE_DOCS, CLUSTER_DOCS)
class KNeighborsClassifier(ShardedPredictor, knn.KNeighborsClassifier):
    """`nearkin.KNeighborsClassifier` for training rows that are spread over a Dask cluster.

    It runs on the current `distributed.Client`, or without one on local threads. Ties are shared across shards, so
    predictions are those of one machine.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}
    {class_weight}

    Attributes
    ----------
    {classes_}
    {outputs_2d_}
    {sample_weight_scale_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> import dask.array as da
    >>> from nearkin.cluster import KNeighborsClassifier
    >>> X = da.arange(100, chunks=25)[:, None]
    >>> KNeighborsClassifier().fit(X, X[:, 0] >= 50).predict(X[48:52]).compute().tolist()
    [False, False, True, True]
    """

    _decoder: ClassifierTarget

    def _weighted_decoder(self) -> ClassifierTarget:
        return with_class_weight(self._decoder, self.class_weight, self._shard_class_totals)

    @shared_docs(CLUSTER_DOCS)
    def predict_proba(self, X: Rows | None) -> Any:
        """Return each class's share of the votes.

        Parameters
        ----------
        {queries}

        Returns
        -------
        probabilities : array of shape (n_queries, n_classes)
            In the order of `classes_`; a list of such arrays for several outputs. They are Dask arrays if X is a
            Dask collection.

        Examples
        --------
        >>> import dask.array as da
        >>> from nearkin.cluster import KNeighborsClassifier
        >>> X = da.arange(100, chunks=25)[:, None]
        >>> KNeighborsClassifier().fit(X, X[:, 0] >= 50).predict_proba([[49]])
        array([[0.6, 0.4]])
        """
        probabilities = self._vote_on_shards(X, lambda tallies: self._weighted_decoder().probabilities(tallies))
        return per_output(self._decoder, probabilities)


@shared_docs(DOCS, knn.VOTE_DOCS, CLUSTER_DOCS)
class KNeighborsRegressor(ShardedPredictor, knn.KNeighborsRegressor):
    """`nearkin.KNeighborsRegressor` for training rows that are spread over a Dask cluster.

    It runs on the current `distributed.Client`, or without one on local threads. Ties are shared across shards, so
    predictions are those of one machine.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {algorithm}
    {leaf_size}
    {p}
    {metric}
    {metric_params}
    {n_jobs}
    {ties}

    Attributes
    ----------
    {sample_weight_scale_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> import dask.array as da
    >>> from nearkin.cluster import KNeighborsRegressor
    >>> X = da.arange(100, chunks=25)[:, None]
    >>> KNeighborsRegressor(3).fit(X, 10 * X[:, 0]).predict(X[24:26]).compute()
    array([240., 250.])
    """
