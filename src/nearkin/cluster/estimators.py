"""The ordinary estimators, with each block of rows as a shard.

Shards are persisted with the graph that made them, so Dask builds one again from its source if its worker dies.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import dask
import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from nearkin.cluster.blocks import blocks_like, like, row_blocks, spread
from nearkin.cluster.shard import Answer, Shard, merge
from nearkin.estimators import knn, unsupervised
from nearkin.estimators.base import KNeighborsMixin
from nearkin.estimators.inputs import validated_rows, validated_target, validated_weights
from nearkin.estimators.targets import Classes
from nearkin.metrics.registry import LEARNED_FROM_ROWS
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import slices
from nearkin.search.queries import check_enough_rows
from nearkin.search.widening import Widening
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.driver import check_enough_weight, finished_part, first_width

FAN_IN = 8  # answers merged by one task
BATCH_ENTRIES = 1 << 20  # of the queries and neighbours in one message


def _task(function: Callable, *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def _sealed(value: Any) -> Any:
    """An argument that Dask sends once, without looking inside."""
    return dask.delayed(value, traverse=False, pure=False)


class Sharded(KNeighborsMixin):
    def _shard(self, X: Any, targets: Callable[[tuple[int, ...]], list] | None = None) -> None:
        metric, parameters = self._checked_metric()
        if metric == "precomputed":
            raise InputError("A precomputed matrix cannot be sharded. Use the estimators of `nearkin` itself.")
        if (needed := LEARNED_FROM_ROWS.get(metric)) and not needed & set(parameters):
            raise InputError(f"Every shard must measure alike: give {metric!r} its {min(needed)!r} in metric_params.")
        blocks, sizes, columns = row_blocks(X)
        search = _sealed(
            {"metric": metric, "parameters": parameters, "algorithm": self.algorithm, "leaf_size": self.leaf_size}
        )
        parts = zip(
            blocks,
            np.cumsum([0, *sizes[:-1]]).tolist(),
            targets(sizes) if targets else [None] * len(sizes),
            strict=True,
        )
        shards = spread([_task(Shard, block, first, search, target) for block, first, target in parts], sizes)
        self._voters = sum(dask.compute(*(_task(_distinct_rows, shard) for shard in shards)))
        self._shards, self.n_samples_fit_, self.n_features_in_ = shards, sum(sizes), columns
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in getattr(X, "columns", [None])):
            self.feature_names_in_ = np.array(X.columns, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_shards" in vars(self)

    def _fitted_index(self) -> Any:
        raise InputError("The rows of a sharded estimator stay on the cluster. Fit on the Dask array itself.")

    def _query_blocks(self, X: Any) -> Iterator[tuple[Any, np.ndarray | None]]:
        """One block at a time on this machine; for `X=None`, the training rows with their numbers."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        if X is None:
            first = 0
            for shard in self._shards:
                rows = _task(Shard.training_rows, shard).compute()
                yield rows, first + np.arange(rows.shape[0])
                first += rows.shape[0]
            return
        if not dask.is_dask_collection(X):
            blocks = iter([X])
        elif hasattr(X, "to_dask_array"):
            blocks = (part.compute() for part in X.partitions)
        else:
            blocks = (block.compute() for block in row_blocks(X)[0])
        for block in blocks:
            if np.shape(block)[0] or block is X:
                rows = validated_rows(self, block, reset=False)
                yield rows.tocsr() if hasattr(rows, "tocsr") else rows, None

    def _nearest(self, queries: Any, k: int, own_rows: np.ndarray | None, merged: bool, with_ballots: bool) -> Answer:
        sent, wanted = _sealed(queries), k + (own_rows is not None)
        answers = [_task(Shard.nearest, shard, sent, wanted, merged, with_ballots) for shard in self._shards]
        while len(answers) > FAN_IN:
            answers = [_task(merge, wanted, None, *answers[span]) for span in slices(len(answers), FAN_IN)]
        return merge(k, own_rows, *dask.compute(*answers))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """As on one machine, bit for bit. The results are Dask arrays if X is a Dask collection."""
        k, parts = self._k(n_neighbors), []
        for queries, own in self._query_blocks(X):
            check_enough_rows(k, self.n_samples_fit_, queries if own is None else None)
            for span in slices(queries.shape[0], 1 + BATCH_ENTRIES // (k + self.n_features_in_)):
                answer = self._nearest(
                    queries[span], k, None if own is None else own[span], merged=False, with_ballots=False
                )
                parts.append((answer.nearest.distances, answer.rows[answer.nearest.rows]))
        distances, rows = (like(X, np.vstack(own)) for own in zip(*parts, strict=True))
        return (distances, rows) if return_distance else rows


def _distinct_rows(shard: Shard) -> int:
    return shard.index.n_unique


class NearestNeighbors(Sharded, unsupervised.NearestNeighbors):
    """`nearkin.NearestNeighbors` on a Dask array or frame."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._shard(X)
        return self

    def _within(self, X: Any, radius: Any, by_distance: bool) -> Any:
        radius, found, first = self.radius if radius is None else radius, [], 0
        for queries, own in self._query_blocks(X):
            sent, radii = _sealed(queries), radius[first : first + queries.shape[0]] if np.ndim(radius) else radius
            by_shard = zip(
                *dask.compute(*(_task(Shard.within, shard, sent, radii) for shard in self._shards)), strict=True
            )
            for query, (distances, rows) in enumerate(
                zip(*(map(np.concatenate, zip(*part, strict=True)) for part in by_shard), strict=True)
            ):
                order = np.argsort(distances, kind="stable") if by_distance else np.arange(len(rows))
                order = order if own is None else order[rows[order] != own[query]]
                found.append((distances[order], rows[order]))
            first += queries.shape[0]
        return tuple(np.fromiter(part, object, len(found)) for part in zip(*found, strict=True))


def _encoded(estimator: Any, y: Any, weights: Any, known: Any = None) -> Any:
    y = estimator._checked_target(validated_target(estimator, np.asarray(y), len(y)))
    # One shard may well have no weight at all.
    weights = np.zeros(len(y)) if weights is not None and not np.any(weights) else validated_weights(weights, len(y))
    return estimator._encode(y, weights, known)


def _summary(target: Any) -> tuple:
    """One label of each class of each output, the weight of each class, and the total and the largest weight."""
    places = target.ballots.places
    return (
        target.values()[:1],
        getattr(target, "classes", None),
        getattr(target, "totals", None),
        places.sum(),
        places.max(),
    )


class ShardedVoter(Sharded, knn.KNeighborsVoter):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """y and `sample_weight` may be Dask collections, or anything that fits on this machine."""
        self._shard(X, functools.partial(self._targets, y, sample_weight))
        return self

    def _targets(self, y: Any, sample_weight: Any, sizes: tuple[int, ...]) -> list:
        """Each shard's target, coded with the classes of all."""
        blank = clone(self)
        vars(blank).pop("class_weight", None)  # it is applied here, to the merged votes
        weights = [None] * len(sizes) if sample_weight is None else blocks_like(sample_weight, sizes, "sample_weight")
        encode, blocks = functools.partial(_encoded, blank), list(zip(blocks_like(y, sizes, "y"), weights, strict=True))
        examples, classes, totals, sums, heaviest = zip(
            *dask.compute(*(_task(_summary, _task(encode, *own)) for own in blocks)), strict=True
        )
        self._total, self._heaviest, known = sum(sums), max(heaviest), None
        if classes[0] is not None:
            known = [np.concatenate(own) for own in zip(*classes, strict=True)]
        self._target = target = blank._encode(examples[0], np.ones(1), known)
        if isinstance(target, Classes):
            target.totals, known = np.zeros(target.width), target.classes
            for own, amounts in zip(classes, totals, strict=True):
                parts = zip(target.classes, own, target.blocks, strict=True)
                target.totals[
                    np.concatenate([np.searchsorted(every, some) + block.start for every, some, block in parts])
                ] += amounts
            target.weigh(self.class_weight)
            self._name_classes(target)
        return [_task(encode, *own, _sealed(known)) for own in blocks]

    def _add(self, X: Any, y: Any, sample_weight: Any) -> Any:
        raise InputError("A sharded estimator has no partial_fit. Fit it on the joined Dask arrays.")

    def _vote(self, X: Any, outcome: Callable[[Any, np.ndarray], np.ndarray]) -> np.ndarray:
        return like(X, np.concatenate([self._vote_on(*block, outcome) for block in self._query_blocks(X)]))

    def _vote_on(self, queries: Any, own: np.ndarray | None, outcome: Callable) -> np.ndarray:
        settings = ParamGrid((self._k(),), (self.weights,), self.ties)
        settings.check()
        if self._total == self.n_samples_fit_:
            check_enough_rows(self._k(), self.n_samples_fit_, queries if own is None else None)
        check_enough_weight(self._k(), self._total - (0 if own is None else self._heaviest))
        merged = self.ties == "share" and own is None  # otherwise the vote needs the rows' own numbers
        voters, parts = self._voters if merged else self.n_samples_fit_ - (own is not None), []

        def attempt(chosen: np.ndarray, _: Any, k: int) -> np.ndarray:
            answer = self._nearest(queries[chosen], k, None if own is None else own[chosen], merged, with_ballots=True)
            votes = count_votes(answer.electorate(), answer.nearest, k == voters, settings)
            parts.append((chosen[~votes.unfinished], outcome(self._target, finished_part(votes).tallies[:, 0, 0])))
            return chosen[votes.unfinished]

        width = first_width(self._k(), self._total / voters)
        entries_each = self.n_features_in_ + self._target.width
        Widening(attempt, width, voters, entries_each, BATCH_ENTRIES).search(queries.shape[0])
        numbers, results = map(np.concatenate, zip(*parts, strict=True))
        return results[np.argsort(numbers)]


class KNeighborsClassifier(ShardedVoter, knn.KNeighborsClassifier):
    """`nearkin.KNeighborsClassifier` on a Dask array or frame."""


class KNeighborsRegressor(ShardedVoter, knn.KNeighborsRegressor):
    """`nearkin.KNeighborsRegressor` on a Dask array or frame."""
