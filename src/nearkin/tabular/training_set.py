"""A table model's training rows, as coordinates with a target, and their vote on a query."""

import functools
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, ObjectArray
from nearkin.search.index import Index
from nearkin.search.queries import csr_parts
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import LabeledIndex, search_and_vote
from nearkin.voting.rule import VoteBatch, Weighting
from nearkin.voting.targets import RegressionTarget, Target

# The last axis of `TrainingSet.neighbor_stats`. `Prediction` describes them, except that the means are not smoothed.
MEANS = slice(0, -2)
STD = -2
NEAREST_DISTANCE = -1


class VoteParams(NamedTuple):
    """The hyperparameters of the vote."""

    k: int
    kernel: Weighting
    smoothing: float  # the prior counts as this many neighbours

    @property
    def grid(self) -> ParamGrid:
        """A grid of only this k and kernel."""
        return ParamGrid(ks=(self.k,), weights=(self.kernel,))


class Prediction(NamedTuple):
    """What the neighbours say about each query."""

    values: FloatArray  # [query, class] of probabilities, or [query, 1] of numbers
    std: FloatArray  # the standard deviation of the neighbours' numbers; 0 for classes
    nearest_distance: FloatArray  # to the nearest training row


def prior_share(k: int | IntArray, smoothing: float) -> float | FloatArray:
    """The part of a prediction that comes from the prior. The rest comes from the k neighbours."""
    return smoothing / (k + smoothing)


def smoothed(means: FloatArray, prior: FloatArray, k: int | IntArray, smoothing: float) -> FloatArray:
    """Additive smoothing: the means of k neighbours, as if `smoothing` more had voted for the prior."""
    return means + prior_share(k, smoothing) * (prior - means)


@dataclass(frozen=True)
class TrainingSet:
    """The rows that vote. Their search index is built when first needed, and is never saved or pickled."""

    coordinates: np.ndarray  # [row, dimension]
    target: Target
    weights: FloatArray | None  # how many rows each stands for; None is 1 for all
    prior: FloatArray  # the share of each class, or the mean alone: the prediction if nothing were known

    @classmethod
    def build(cls, coordinates: np.ndarray, target: Target, weights: FloatArray | None = None) -> Self:
        """With the prior of these same rows."""
        sample_weight = np.ones(len(coordinates)) if weights is None else weights
        if target.task == "regression":
            totals = np.array([target.values @ sample_weight])
        else:
            totals = target.class_totals(sample_weight)
        return cls(coordinates, target, weights, totals / sample_weight.sum())

    def __post_init__(self) -> None:
        """Kernels trust these, and they may come from a file."""
        target = self.target
        n_rows, _ = self.coordinates.shape
        require_equal("the rows", (n_rows,), target.values.shape, self.sample_weight.shape)
        require_equal("the target", True, (self.sample_weight > 0).all())
        if target.task == "regression":
            require_equal("the target", self.prior.shape, (1,))
        else:
            values = target.values
            n_classes = len(target.classes)
            require_equal("the target", self.prior.shape, (n_classes,))
            require_equal(
                "the target", True, values.dtype == np.int64 and 0 <= values.min() <= values.max() < n_classes
            )

    def __getstate__(self) -> dict[str, np.ndarray | Target | None]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def n_rows(self) -> int:
        return len(self.coordinates)

    @property
    def n_stats(self) -> int:
        """The length of the last axis of `neighbor_stats`."""
        return len(self.prior) + 2

    @functools.cached_property
    def sample_weight(self) -> FloatArray:
        """`weights`, always as an array."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @functools.cached_property
    def index(self) -> Index:
        return Index(
            self.coordinates, n_jobs=1, copy=False
        )  # it only reads the rows once; searches bring their threads

    def outcomes(self, column: int) -> FloatArray:
        """For each row, what this column of `Prediction.values` averages: its number, or 1 if it has that class."""
        if self.target.task == "regression":
            return self.target.values
        return (self.target.values == column).astype(np.float64)

    def subset(self, rows: IntArray, weights: FloatArray | None = None) -> Self:
        """Only these rows, with new weights and a prior of their own."""
        return self.build(self.coordinates[rows], self.target.take(rows), weights)

    def extended(self, coordinates: np.ndarray, target_values: np.ndarray) -> "TrainingSet":
        """With more rows at the end, each of weight 1. The prior stays as it is."""
        values = np.append(self.target.values, target_values)
        target = self.target
        return TrainingSet(
            np.vstack([self.coordinates, coordinates]),
            RegressionTarget(target.name, values) if target.task == "regression" else replace(target, values=values),
            np.append(self.sample_weight, np.ones(len(coordinates))),
            self.prior,
        )

    def predict(
        self, queries: np.ndarray, params: VoteParams, n_jobs: int | None, leave_out: IntArray | None = None
    ) -> Prediction:
        """Smoothed neighbour means for each query. Query i ignores training row `leave_out[i]`."""
        stats = self.neighbor_stats(queries, params.grid, n_jobs, leave_out=leave_out)[:, 0, 0]  # the only k and kernel
        return Prediction(
            values=smoothed(stats[:, MEANS], self.prior, params.k, params.smoothing),
            std=stats[:, STD],
            nearest_distance=stats[:, NEAREST_DISTANCE],
        )

    def neighbor_stats(
        self,
        queries: np.ndarray,
        grid: ParamGrid,
        n_jobs: int | None,
        *,
        leave_out: IntArray | None = None,
        excluded: BoolArray | None = None,
    ) -> FloatArray:
        """[query, k, kernel, statistic]: MEANS, STD and NEAREST_DISTANCE for a whole grid, from one search.

        Query i ignores training row `leave_out[i]`. Every query ignores the rows that are `excluded`.
        """
        source = self._labeled_index if excluded is None else self._label_index(self.sample_weight * ~excluded)
        return search_and_vote(source, queries, grid, self._stats_from_tallies, n_jobs, leave_out=leave_out)

    def votes(self, queries: np.ndarray, params: VoteParams, n_jobs: int | None = None) -> sparse.csr_array:
        """[query, training row]: each row's share of the vote, before smoothing. A query's shares add up to 1."""
        by_query = search_and_vote(
            self._labeled_index, queries, params.grid, _voting_neighbors, n_jobs, with_vote_weights=True
        )
        neighbors = [query_neighbors for query_neighbors, _ in by_query]
        vote_weights = [query_weights for _, query_weights in by_query]
        n_unique = self.index.n_unique
        votes = sparse.csr_array(csr_parts(vote_weights, neighbors, n_unique), shape=(len(queries), n_unique))
        if self.index.groups is not None:  # identical rows were searched as one
            votes = votes @ self.index.groups.membership()
        votes.data *= self.sample_weight[votes.indices]
        votes.data /= votes.sum(axis=1).repeat(np.diff(votes.indptr))
        return votes

    @functools.cached_property
    def _labeled_index(self) -> LabeledIndex:
        return self._label_index(self.sample_weight)

    def _label_index(self, sample_weight: FloatArray) -> LabeledIndex:
        """Numbers are tallied with their squares, for the variance, and centred first so that it does not cancel."""
        target = self.target
        if target.task == "regression":
            centered = target.values - self.prior
            target = RegressionTarget(target.name, np.column_stack([centered, centered**2]))
        return LabeledIndex.build(self.index, target, sample_weight)

    def _stats_from_tallies(self, batch: VoteBatch) -> FloatArray:
        stats = np.zeros((*batch.tallies.shape[:-1], self.n_stats))
        if self.target.task == "regression":
            total, total_of_squares, weight = np.moveaxis(batch.tallies, -1, 0)
            centered_mean = total / weight
            stats[..., MEANS] = centered_mean[..., None] + self.prior
            stats[..., STD] = np.sqrt((total_of_squares / weight - centered_mean**2).clip(0))
        else:
            stats[..., MEANS] = self.target.probabilities(batch.tallies)
        stats[..., NEAREST_DISTANCE] = batch.nearest_distance[:, None, None]
        return stats


def _voting_neighbors(batch: VoteBatch) -> ObjectArray:
    """For each query, a pair of arrays: the unique rows that have a vote, and their vote weights."""
    has_vote = batch.vote_weights > 0
    ends = has_vote.sum(axis=1).cumsum()[:-1]
    neighbors = np.split(batch.neighbors[has_vote], ends)
    vote_weights = np.split(batch.vote_weights[has_vote], ends)
    return np.fromiter(zip(neighbors, vote_weights, strict=True), object, len(has_vote))
