"""A fitted table model."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError, require_count, require_equal, require_one_of
from nearkin.search.queries import k_nearest
from nearkin.tables.table import ColumnType, Table
from nearkin.tabular.condense import Condensed
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.tuning import Prediction, TrainingSet, ValidationResult, VoteParams
from nearkin.voting.rule import WEIGHTINGS, winners
from nearkin.voting.targets import Target


@dataclass(frozen=True)
class TableModel:
    """All that a fitted table estimator knows, and all that its file holds."""

    types: list[ColumnType]  # of every column seen
    rows: Table  # the training rows: the columns in use, and the ID
    row_numbers: np.ndarray | None  # in the table as given, where some rows are not here
    distance: LearnedDistance
    ranges: Ranges
    training: TrainingSet
    params: VoteParams
    validation: ValidationResult
    condensed: Condensed | None = None

    @property
    def required_columns(self) -> list[ColumnType]:
        return [self.rows.columns[code.name].type for code in self.distance.codes]

    @property
    def target(self) -> Target:
        return self.training.target

    @property
    def column_types(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.types}

    @property
    def column_shares(self) -> dict[str, float]:
        """Each feature's share of the distance, and the score coordinate's, largest first."""
        shares = {column.name: 0.0 for column in self.types if column.kind != "ignored"}
        shares.update(zip(self.distance.names, self.distance.shares.tolist(), strict=True))
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def check(self) -> None:
        """Fail now, not inside a kernel, if the parts of a loaded model do not fit together."""
        require_count("k", self.params.k)
        require_one_of("kernel", self.params.kernel, WEIGHTINGS)
        distance, voters, ends = self.distance, self.training, np.array([0, -1])
        require_equal(
            "the distance", len(distance.names), *map(len, (distance.weights, distance.widths, distance.shares))
        )
        require_equal(
            "the rows",
            self.rows.rows,
            len(voters.coordinates),
            *(len(own.values) for own in self.rows.columns.values()),
        )
        require_equal("the rows", self.rows.rows, self.rows.rows if self.row_numbers is None else len(self.row_numbers))
        require_equal(
            "the coordinates", distance.coordinates(self.rows.take(ends), 1).shape[1], voters.coordinates.shape[1]
        )
        self.ranges.exceeded(self.rows.take(ends))

    def predict(self, table: Table, n_jobs: int | None = None) -> Prediction:
        return self.training.predict(self.distance.coordinates(table, n_jobs), self.params, n_jobs)

    def predict_leave_one_out(self, table: Table, outcomes: np.ndarray, n_jobs: int | None) -> Prediction:
        """For new rows with these target values: each one's neighbours are the training rows and the other new rows."""
        queries, old = self.distance.coordinates(table, n_jobs), self.training
        target = replace(self.target, values=np.append(old.target.values, outcomes))
        both = TrainingSet(
            np.vstack([old.coordinates, queries]), target, np.append(old.places, np.ones(table.rows)), old.prior
        )
        return both.predict(queries, self.params, n_jobs, len(old.coordinates) + np.arange(table.rows))

    def predict_interval(self, table: Table, coverage: float, n_jobs: int | None) -> np.ndarray:
        """For regression: [row, low or high]."""
        prediction, errors = self.predict(table, n_jobs), self.validation.errors
        outside = int((len(errors) + 1) * (1 - coverage) / 2 + 1e-9)
        if not outside:
            raise InputError(
                f"{len(errors)} held-out rows are too few to vouch for a coverage of {coverage}. Ask for less."
            )
        return (
            prediction.values
            + (prediction.std + self.validation.least_spread)[:, None] * errors[[outside - 1, -outside]]
        )

    def kneighbors(self, table: Table, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The distances to the nearest training rows, and their numbers in the table as first given."""
        distances, rows = k_nearest(self.training.index, self.distance.coordinates(table, n_jobs), k, n_jobs)
        return distances, rows if self.row_numbers is None else self.row_numbers[rows]

    def labels(self, opinion: Prediction) -> np.ndarray:
        classes = self.target.classes
        return opinion.values[:, 0] if classes is None else classes[winners(opinion.values)]

    def out_of_range(self, table: Table, opinion: Prediction) -> pl.Series:
        """For each row, the columns in which it is unlike the training rows; empty if none."""
        flags = self.ranges.exceeded(table)
        far = np.flatnonzero((opinion.nearest_distance > self.validation.far) & ~np.any(list(flags.values()), axis=0))
        if len(far):
            weighted = self.distance.weighted(table.take(far))
            nearest = k_nearest(self.training.index, self.distance.projected(weighted), 1, None)[1][:, 0]
            gaps = self.distance.by_column((weighted - self.distance.weighted(self.rows.take(nearest))) ** 2)[:, :-1]
            for code, blamed in zip(self.distance.codes, (gaps >= gaps.max(axis=1, keepdims=True) / 2).T, strict=True):
                flags[code.name][far] = blamed
        names = [pl.when(pl.Series(flag)).then(pl.lit(name)) for name, flag in flags.items() if flag.any()]
        listed = pl.concat_str(names, separator="; ", ignore_nulls=True) if names else pl.repeat("", table.rows)
        return pl.select(listed).to_series().alias("out_of_range")
