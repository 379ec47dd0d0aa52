"""A fitted table model, and the questions that it answers about new rows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_count, require_equal, require_non_negative, require_one_of
from nearkin.runtime.forks import refuse_if_forked
from nearkin.runtime.threads import slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.search.queries import k_nearest
from nearkin.tables.categories import match_keys
from nearkin.tables.compact import without_unused_labels
from nearkin.tables.hashing import row_hashes
from nearkin.tables.raw import ColumnKind
from nearkin.tables.table import ColumnType, Table
from nearkin.tabular.condense import Condensed
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.scoring_date import DateFinder
from nearkin.tabular.distance import SCORE_NAME, LearnedDistance, spread
from nearkin.tabular.encoders import Encoder
from nearkin.tabular.kriging import N_COVARIANCES
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.sizes import RESPONDED, SizeModel, interval, times_size
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import ValidationResult
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.vote import Prediction, VoteParams
from nearkin.voting.rule import WEIGHTINGS, winners
from nearkin.voting.targets import BinaryTarget, Target

MAX_PREDICTED_VALUES = 1 << 21  # rows × classes, at a time


@dataclass(frozen=True)
class TableModel:
    """All that a fitted table estimator knows, and all that its file holds.

    A `table` of queries must have the `required_columns`, read as those types and then passed through
    `calendar.prepare`. Only `predict_in_parts` does that itself.
    """

    types: list[ColumnType]  # of every column seen
    rows: Table  # the training rows: the columns in use, and the ID
    row_numbers: IntArray | None  # their positions in the table as given; None if they are just 0, 1, 2, ...
    distance: LearnedDistance
    ranges: Ranges
    training: TrainingSet  # the same rows, as coordinates
    params: VoteParams
    validation: ValidationResult
    condensed: Condensed | None = None
    calendar: Calendar = field(default_factory=Calendar)
    sizes: SizeModel | None = None  # for an amount that is often 0; `training` then votes on whether it is not

    @property
    def distances(self) -> list[LearnedDistance]:
        return [self.distance] if self.sizes is None else [self.distance, self.sizes.distance]

    @property
    def encoders(self) -> list[Encoder]:
        """One for each column in use."""
        by_name = {encoder.name: encoder for distance in self.distances[::-1] for encoder in distance.encoders}
        return list(by_name.values())

    @cached_property
    def required_columns(self) -> list[ColumnType]:
        """Those of the file, so a derived column's sources stand in its place."""
        types = {column.name: column for column in self.types}
        types |= {name: column.trained_type for name, column in self.rows.columns.items()}
        names = (name for encoder in self.encoders for name in self.calendar.sources(encoder.name))
        return [types[name] for name in dict.fromkeys(names)]

    @cached_property
    def date_finder(self) -> DateFinder:
        shares = self._block_shares
        total = sum(share for name, share in shares.items() if name != SCORE_NAME) or 1
        dates = [column.name for column in self.required_columns if column.kind == "date"]
        return DateFinder(self.calendar, {name: shares.get(name, 0) / total for name in dates})

    @property
    def informative_columns(self) -> set[str]:
        """The columns of the file that held-out rows showed to help."""
        return {
            source
            for distance in self.distances
            if distance.informative is not None
            for encoder in itertools.compress(distance.encoders, distance.informative)
            for source in self.calendar.sources(encoder.name)
        }

    def on_day(self, day: int | None) -> "TableModel":
        """The model for rows with this as-of date, from `date_finder`."""
        return self if day is None else replace(self, calendar=replace(self.calendar, day=day))

    @property
    def target(self) -> Target:
        return self.training.target if self.sizes is None else self.sizes.amounts

    @property
    def predicts_amounts(self) -> bool:
        """Whether its scores are amounts or changes in them, and not probabilities or changes in those."""
        target = self.target
        return (target.outcomes if isinstance(target, UpliftTarget) else target).task == "regression"

    @property
    def prior(self) -> FloatArray:
        """The share of each class, or the mean amount."""
        if self.sizes is None:
            return self.training.prior
        return self.training.prior[RESPONDED] * self.sizes.training.prior

    @property
    def column_types(self) -> dict[str, ColumnKind]:
        return {column.name: column.kind for column in self.types}

    @property
    def column_shares(self) -> dict[str, float]:
        """Each feature's share of the distance, largest first."""
        shares = {column.name: 0.0 for column in self.types if column.kind != "ignored"}
        shares |= self.calendar.by_source(self._block_shares.items())
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    @property
    def _block_shares(self) -> dict[str, float]:
        """Of each column that the encoders see. With two distances, the mean of both."""
        shares: dict[str, float] = {}
        for distance in self.distances:
            for name, share in zip(distance.names, distance.shares.tolist(), strict=True):
                shares[name] = shares.get(name, 0) + share / len(self.distances)
        return shares

    def original_row_numbers(self, rows: IntArray) -> IntArray:
        """The positions of these training rows in the table as the user gave it."""
        return rows if self.row_numbers is None else self.row_numbers[rows]

    def keeping(self, rows: IntArray) -> "TableModel":
        """With the cells of only these rows, and no ID or text of any other. The caller replaces the voters."""
        kept = without_unused_labels(self.rows.take(rows))
        return replace(self, rows=kept, row_numbers=self.original_row_numbers(rows))

    def check(self) -> None:
        """Fail now, not inside a kernel, if the parts of a loaded model do not fit together."""
        refuse_if_forked()
        column_lengths = [len(column.values) for column in self.rows.columns.values()]
        require_equal("the rows", self.rows.n_rows, self.training.n_rows, len(self.target.values), *column_lengths)
        if self.row_numbers is not None:
            require_equal("the rows", self.rows.n_rows, len(self.row_numbers))
        first_and_last = self.rows.take(np.array([0, -1]))
        self.ranges.exceeded(first_and_last)
        _check_vote(self.distance, self.training, self.params, first_and_last)
        if self.sizes is not None:
            _check_vote(self.sizes.distance, self.sizes.training, self.sizes.params, first_and_last)

    def predict(self, table: Table, n_jobs: int | None = None) -> Prediction:
        prediction = self.training.predict(self.distance.locate(table, n_jobs), self.params, n_jobs)
        return prediction if self.sizes is None else times_size(prediction, self.sizes.predict(table, n_jobs))

    def predict_in_parts(self, table: Table, n_jobs: int | None) -> Iterator[tuple[Table, Prediction]]:
        """`predict` for some rows at a time, in memory that does not grow with the number of classes."""
        for rows in slices(table.n_rows, 1 + MAX_PREDICTED_VALUES // (2 * len(self.training.prior))):
            part = self.calendar.prepare(table.span(rows))
            yield part, self.predict(part, n_jobs)

    def predict_leave_one_out(
        self, table: Table, outcomes: np.ndarray, weights: FloatArray, n_jobs: int | None
    ) -> Prediction:
        """For new rows with these target values: each one's neighbours are the training rows and the other new rows.

        Only the training rows vote on a size.
        """
        queries = self.distance.locate(table, n_jobs)
        voters = self.training.extended(queries, outcomes if self.sizes is None else 1 * (outcomes != 0), weights)
        new_rows = self.training.n_rows + np.arange(table.n_rows)
        prediction = voters.predict(queries, self.params, n_jobs, leave_out=new_rows)
        return prediction if self.sizes is None else times_size(prediction, self.sizes.predict(table, n_jobs))

    def predict_interval(self, table: Table, coverage: float, n_jobs: int | None) -> FloatArray:
        """For regression: [row, low or high], by conformal prediction from the scaled residuals of held-out rows."""
        residuals = (self.sizes or self).validation.scaled_residuals
        n_held_out = len(residuals) / (1 if self.sizes is None else self.training.prior[RESPONDED])
        tail_rank = int((n_held_out + 1) * (1 - coverage) / 2 + 1e-9)  # from each end, counted from 1
        if not tail_rank:
            raise InputError(
                f"{n_held_out:.0f} held-out rows are too few to vouch for a coverage of {coverage}. Ask for less."
            )
        prediction = self.predict(table, n_jobs)
        if self.sizes is not None:
            return interval(prediction, self.sizes, coverage)
        units = self.validation.units(prediction.values[:, 0], prediction.std)
        bounds = prediction.values + units[:, None] * residuals[[tail_rank - 1, -tail_rank]]
        is_never_negative = self.training.adjustment is not None and self.target.values.min() >= 0
        return bounds.clip(min=0) if is_never_negative else bounds

    def kneighbors(self, table: Table, k: int, n_jobs: int | None) -> tuple[FloatArray, IntArray]:
        """The distances to the nearest training rows, and their `original_row_numbers`."""
        distances, rows = k_nearest(self.training.index, self.distance.locate(table, n_jobs).coordinates, k, n_jobs)
        return distances, self.original_row_numbers(rows)

    def labels(self, prediction: Prediction) -> np.ndarray:
        """Each row's predicted number, or the label of its likeliest class."""
        if self.target.task == "regression":
            return prediction.values[:, 0]
        return self.target.classes[winners(prediction.values)]

    def reported_columns(self, values: FloatArray) -> IntArray:
        """For each row of `Prediction.values`, the column to report: the number, or the positive or likeliest class."""
        if self.target.task == "regression":
            return np.zeros(len(values), np.int64)
        if isinstance(self.target, BinaryTarget):
            return np.full(len(values), self.target.positive)
        return winners(values)

    def out_of_range(self, table: Table, prediction: Prediction, n_jobs: int | None = None) -> pl.Series:
        """For each row, the columns in which it is unlike the training rows, joined by "; ". Empty text if none.

        They are the columns whose range it exceeds. If there are none, and yet it is far from every training row, they
        are those that make it far. A row blank in every column in use gets them all, unless a training row is too.
        """
        flags = self.ranges.exceeded(table)
        is_blank = np.all([table.columns[name].missing for name in flags], axis=0)
        blank_rows = self._new_rows(table, np.flatnonzero(is_blank))
        for flagged in flags.values():
            flagged[blank_rows] = True
        is_within_ranges = ~np.any(list(flags.values()), axis=0)
        far_rows = np.flatnonzero(is_within_ranges & (prediction.nearest_distance > self._far_distance))
        # Training rows have cross-fitted coordinates, so even a copy of one lies at some distance from it.
        far_rows = self._new_rows(table, far_rows)
        if len(far_rows):
            for name, is_distant in self._distant_columns(table.take(far_rows), n_jobs).items():
                flags[name][far_rows] = is_distant
        names = [pl.when(pl.Series(flagged)).then(pl.lit(name)) for name, flagged in flags.items() if flagged.any()]
        listed = pl.concat_str(names, separator="; ", ignore_nulls=True) if names else pl.repeat("", table.n_rows)
        return pl.select(listed).to_series().alias("out_of_range")

    @cached_property
    def _far_distance(self) -> float:
        """At least a typical row's distance from the centre. Dense rows lie so close that any shift would be far."""
        return max(self.validation.far_distance, spread(self.training.coordinates))

    def _new_rows(self, table: Table, rows: IntArray) -> IntArray:
        """Those of these rows that equal no training row in the columns in use."""
        if not len(rows):
            return rows
        is_new = np.zeros(len(rows), bool)
        columns = {}
        for trained in self.rows.features:
            query = table.columns[trained.type.name].take(rows)
            values = query.values
            if trained.keys is not None:
                codes = match_keys(query.distinct_keys, trained.keys).fill_null(-1).to_numpy()
                values = np.append(codes, -1)[values]  # a blank's value is -1
                is_new |= (values < 0) & ~query.missing
            columns[trained.type.name] = replace(trained, values=values)
        return rows[is_new | ~np.isin(row_hashes(Table(columns, len(rows))), self._distinct_row_hashes)]

    @cached_property
    def _distinct_row_hashes(self) -> np.ndarray:
        return np.unique(row_hashes(self.rows))

    def _distant_columns(self, table: Table, n_jobs: int | None) -> dict[str, BoolArray]:
        """For each column, the rows whose squared gap to the nearest training row is at least half their largest."""
        distance = self.distance
        weighted = distance.weighted_coordinates(table)
        _, nearest_rows = k_nearest(self.training.index, distance.project(weighted), 1, n_jobs)
        nearest = distance.weighted_coordinates(self.rows.take(nearest_rows[:, 0]))
        squared_gaps = distance.sum_by_block((weighted - nearest) ** 2)[:, :-1]  # without the score's
        is_distant = squared_gaps >= squared_gaps.max(axis=1, keepdims=True) / 2
        return {encoder.name: is_distant[:, position] for position, encoder in enumerate(distance.encoders)}


def _check_vote(distance: LearnedDistance, training: TrainingSet, params: VoteParams, some_rows: Table) -> None:
    require_count("k", params.k)
    require_one_of("kernel", params.kernel, WEIGHTINGS)
    require_non_negative("smoothing", params.smoothing)
    require_equal("the vote", True, bool(np.isfinite([*params.kriging, training.sample_weight.sum()]).all()))
    if distance.informative is not None:
        require_equal("the distance", len(distance.encoders), len(distance.informative))
    by_block = distance.weights, distance.widths, distance.shares
    require_equal("the distance", len(distance.names), *map(len, by_block))
    points, of_training = distance.locate(some_rows, n_jobs=1), training.points(np.array([0, -1]))
    require_equal("the coordinates", points.coordinates.shape, of_training.coordinates.shape)
    require_equal("the scores", *(None if scores is None else scores.shape for _, scores in (points, of_training)))
    if params.kriging:
        require_equal("the vote", (True, 2 * N_COVARIANCES), (points.scores is not None, len(params.kriging)))
