"""The training rows, as coordinates with a target, and their vote on a query."""

import functools
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, ObjectArray
from nearkin.search.index import Index
from nearkin.search.queries import csr_parts
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.distance import Points
from nearkin.tabular.kriging import N_COVARIANCES, krige
from nearkin.tabular.tallies import TallyLayout
from nearkin.tabular.vote import Prediction, VoteParams, kriging_terms, smoothed, stats_dtype
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import LabeledIndex, search_and_vote
from nearkin.voting.rule import VoteBatch
from nearkin.voting.targets import RegressionTarget, Target
from nearkin.voting.weighted_targets import IndexTargets

ONLY_SETTING = (0, 0)  # the k and the kernel of `VoteParams.grid`


@dataclass(frozen=True)
class TrainingSet:
    """The rows that vote. Their search index is built when first needed, and is never saved or pickled."""

    coordinates: np.ndarray  # [row, dimension]
    target: Target
    weights: FloatArray | None  # how many rows each stands for; None is 1 for all
    prior: FloatArray  # the share of each class, or the mean alone: the prediction if nothing were known
    adjustment: Adjustment | None = None  # None for the plain vote

    @classmethod
    def build(
        cls, coordinates: np.ndarray, target: Target, weights: FloatArray | None, adjustment: Adjustment | None
    ) -> Self:
        """With the prior of these same rows."""
        sample_weight = np.ones(len(coordinates)) if weights is None else weights
        if target.task == "regression":
            totals = np.array([target.values @ sample_weight])
        else:
            totals = target.class_totals(sample_weight)
        return cls(coordinates, target, weights, totals / sample_weight.sum(), adjustment)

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
        if (adjustment := self.adjustment) is not None:
            n_columns = adjustment.levels(adjustment.scores[:, :1]).shape[1]
            require_equal("the scores", (n_rows, len(self.prior)), (adjustment.scores.shape[1], n_columns))

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def n_rows(self) -> int:
        return len(self.coordinates)

    @functools.cached_property
    def sample_weight(self) -> FloatArray:
        """`weights`, always as an array."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @functools.cached_property
    def index(self) -> Index:
        # It only reads the rows once, and searches bring their own threads.
        return Index(self.coordinates, n_jobs=1, copy=False, compiles_sparingly=True)

    @functools.cached_property
    def voted_target(self) -> Target:
        """The target, with any cap on its amounts."""
        if self.adjustment is None or self.adjustment.cap is None:
            return self.target
        return RegressionTarget(self.target.name, self.adjustment.cap.apply(self.target.values))

    def outcomes(self, column: int, rows: IntArray) -> FloatArray:
        """What these rows vote for this column of `Prediction.values`, unadjusted: their number, or else 1 or 0."""
        values = self.voted_target.values[rows]
        return (values if self.target.task == "regression" else values == column).astype(np.float64)

    def points(self, rows: IntArray) -> Points:
        """These training rows, as queries."""
        return Points(self.coordinates[rows], None if self.adjustment is None else self.adjustment.scores[:, rows])

    def expected(self, points: Points) -> FloatArray:
        """`Prediction.expected`."""
        if self.adjustment is None or points.scores is None:
            return np.broadcast_to(self.prior, (len(points.coordinates), len(self.prior)))
        return self.adjustment.expected(points.scores)

    def subset(self, rows: IntArray, weights: FloatArray | None = None) -> Self:
        """Only these rows, with a prior of their own, and with new weights if any are given."""
        if weights is None and self.weights is not None:
            weights = self.weights[rows]
        adjustment = None if self.adjustment is None else self.adjustment.take(rows)
        return self.build(self.coordinates[rows], self.target.take(rows), weights, adjustment)

    def rescored(self, scores: np.ndarray) -> Self:
        """The same rows and index, with the scores of another score model."""
        assert self.adjustment is not None
        rescored = replace(self, adjustment=replace(self.adjustment, scores=scores))
        vars(rescored)["index"] = self.index
        return rescored

    def extended(self, points: Points, target_values: np.ndarray, weights: FloatArray) -> "TrainingSet":
        """With more rows at the end. The prior stays as it is."""
        values = np.append(self.target.values, target_values)
        target, adjustment = self.target, self.adjustment
        if adjustment is not None and points.scores is not None:
            adjustment = replace(adjustment, scores=np.hstack([adjustment.scores, points.scores]))
        return TrainingSet(
            np.vstack([self.coordinates, points.coordinates]),
            RegressionTarget(target.name, values) if target.task == "regression" else replace(target, values=values),
            np.append(self.sample_weight, weights),
            self.prior,
            adjustment,
        )

    def predict(
        self, queries: Points, params: VoteParams, n_jobs: int | None, leave_out: IntArray | None = None
    ) -> Prediction:
        """The vote on each query. Query i ignores training row `leave_out[i]`."""
        stats = self.neighbor_stats(queries.coordinates, params.grid, bool(params.kriging), n_jobs, leave_out=leave_out)
        return Prediction(
            values=self.vote(stats, ONLY_SETTING, queries.scores, params),
            expected=self.expected(queries),
            std=stats["std"][:, 0, 0],
            nearest_distance=stats["nearest_distance"],
        )

    def vote(self, stats: np.ndarray, at: tuple[int, int], scores: np.ndarray | None, params: VoteParams) -> FloatArray:
        """`Prediction.values` for queries with these `scores`, from their `stats` `at` the k and kernel of `params`."""
        if self.adjustment is None or scores is None:
            return smoothed(stats["observed"][:, at[0], at[1]], self.prior, params.k, params.smoothing)
        values = self.adjustment.values(self.levels(stats, at, scores, params))
        return values.clip(*self._amount_range) if self.target.task == "regression" else values

    def levels(self, stats: np.ndarray, at: tuple[int, int], scores: np.ndarray, params: VoteParams) -> FloatArray:
        """The adjusted `vote`, as `Adjustment.levels`."""
        adjustment = self.adjustment
        assert adjustment is not None
        observed, expected = (stats[name][:, at[0], at[1]] for name in ("observed", "expected"))
        levels = adjustment.levels(scores) + adjustment.shift(observed, expected, params.k, params.smoothing)
        if params.kriging:
            terms = kriging_terms(stats, at, adjustment.expected(scores))
            levels += sum(coefficient * term for coefficient, term in zip(params.kriging, terms, strict=True))
        return levels

    def neighbor_stats(
        self,
        queries: np.ndarray,
        grid: ParamGrid,
        with_kriging: bool,
        n_jobs: int | None,
        *,
        leave_out: IntArray | None = None,
        excluded: BoolArray | None = None,
    ) -> np.ndarray:
        """A record for each query, as `vote.py` describes, for a whole grid from one search.

        Query i ignores training row `leave_out[i]`. Every query ignores the rows that are `excluded`.
        """
        source = self._labeled_index if excluded is None else self._label_index(self.sample_weight * ~excluded)
        layout = self._layout
        dtype = stats_dtype(
            len(grid.ks), len(grid.weights), len(self.prior), layout.n_expected, with_kriging * N_COVARIANCES
        )

        def summarize(batch: VoteBatch) -> np.ndarray:
            stats = np.zeros(len(batch.tallies), dtype)
            stats["observed"], stats["expected"], stats["std"] = layout.means(batch.tallies)
            stats["nearest_distance"] = batch.nearest_distance
            if with_kriging:
                tallies, _ = self._krige(source.targets, batch, n_jobs)
                stats["kriged_observed"], stats["kriged_expected"], stats["kriged_weight"] = layout.sums(tallies)
            return stats

        return search_and_vote(source, queries, grid, summarize, n_jobs, leave_out=leave_out)

    def votes(
        self, queries: np.ndarray, params: VoteParams, n_jobs: int | None = None
    ) -> tuple[sparse.csr_array, list[sparse.csr_array]]:
        """As [query, training row]: each row's share of the vote, and its kriging weight under each covariance.

        A query's shares add up to 1.
        """
        source = self._labeled_index

        def summarize(batch: VoteBatch) -> ObjectArray:
            """For each query, the unique rows that have a vote, and their weights as [kind, neighbour]."""
            weights = batch.vote_weights[:, None]
            if params.kriging:
                weights = np.hstack([weights, self._krige(source.targets, batch, n_jobs)[1]])
            parts = zip(batch.neighbors, weights, batch.vote_weights > 0, strict=True)
            return np.fromiter(((rows[votes], own[:, votes]) for rows, own, votes in parts), object, len(weights))

        by_query = search_and_vote(source, queries, params.grid, summarize, n_jobs, with_vote_weights=True)
        neighbors = [rows for rows, _ in by_query]
        kinds = zip(*(weights for _, weights in by_query), strict=True)
        shares, *kriged = (self._by_training_row(list(weights), neighbors) for weights in kinds)
        shares.data /= shares.sum(axis=1).repeat(np.diff(shares.indptr))
        return shares, kriged

    def _by_training_row(self, weights: list[FloatArray], neighbors: list[IntArray]) -> sparse.csr_array:
        """From each query's unique rows, and their weights per unit of sample weight."""
        n_unique = self.index.n_unique
        matrix = sparse.csr_array(csr_parts(weights, neighbors, n_unique), shape=(len(weights), n_unique))
        if self.index.groups is not None:  # identical rows were searched as one
            matrix = matrix @ self.index.groups.membership()
        matrix.data *= self.sample_weight[matrix.indices]
        return matrix

    def _krige(self, targets: IndexTargets, batch: VoteBatch, n_jobs: int | None) -> tuple[FloatArray, FloatArray]:
        assert isinstance(self.index.rows, np.ndarray)
        return krige(targets, self.index.rows, batch, n_jobs)

    @functools.cached_property
    def _amount_range(self) -> tuple[float, float]:
        """No vote goes beyond the amounts seen, so that a spend is never negative."""
        return self.target.values.min(), self.target.values.max()

    @functools.cached_property
    def _layout(self) -> TallyLayout:
        return TallyLayout(self.target.task, self.prior, 0 if self.adjustment is None else len(self.prior))

    @functools.cached_property
    def _labeled_index(self) -> LabeledIndex:
        return self._label_index(self.sample_weight)

    def _label_index(self, sample_weight: FloatArray) -> LabeledIndex:
        adjustment, layout = self.adjustment, self._layout
        expected = np.empty((self.n_rows, 0)) if adjustment is None else adjustment.expected(adjustment.scores)
        by_row = layout.entries(self.voted_target.values, expected, sample_weight)
        return LabeledIndex(self.index, IndexTargets.build(by_row, layout.width, self.index.groups).with_dense())
