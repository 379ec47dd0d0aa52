"""A fitted table model."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.runtime.errors import require_count, require_equal, require_one_of
from nearkin.search.queries import k_nearest
from nearkin.tables.table import ColumnType, Table
from nearkin.tabular.condense import Condensed
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.tuning import Prediction, TrainingSet, ValidationResult, VoteParams
from nearkin.voting.rule import WEIGHTINGS, winners


@dataclass(frozen=True)
class TableModel:
    """All that a fitted table estimator knows, and all that its file holds."""

    types: list[ColumnType]  # of every column seen
    rows: Table  # the training rows: the columns in use, and the ID
    row_numbers: np.ndarray | None  # in the table as given, where some rows are not here
    distance: LearnedDistance
    ranges: Ranges
    voters: TrainingSet
    choice: VoteParams
    trial: ValidationResult
    condensed: Condensed | None = None

    @property
    def needed(self) -> list[ColumnType]:
        return [self.rows.columns[code.name].type for code in self.distance.codes]

    def check(self) -> None:
        """Fail now, not inside a kernel, if the parts of a loaded model do not fit together."""
        require_count("k", self.choice.k)
        require_one_of("kernel", self.choice.kernel, WEIGHTINGS)
        distance, voters, ends = self.distance, self.voters, np.array([0, -1])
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
        return self.voters.predict(self.distance.coordinates(table, n_jobs), self.choice, n_jobs)

    def predictions(self, opinion: Prediction) -> np.ndarray:
        classes = self.voters.target.classes
        return opinion.values[:, 0] if classes is None else classes[winners(opinion.values)]

    def out_of_range(self, table: Table, opinion: Prediction) -> pl.Series:
        """For each row, the columns in which it is unlike the training rows; empty if none."""
        flags = self.ranges.exceeded(table)
        far = np.flatnonzero((opinion.nearest > self.trial.far) & ~np.any(list(flags.values()), axis=0))
        if len(far):
            weighted = self.distance.weighted(table.take(far))
            nearest = k_nearest(self.voters.index, self.distance.projected(weighted), 1, None)[1][:, 0]
            gaps = self.distance.by_column((weighted - self.distance.weighted(self.rows.take(nearest))) ** 2)[:, :-1]
            for code, blamed in zip(self.distance.codes, (gaps >= gaps.max(axis=1, keepdims=True) / 2).T, strict=True):
                flags[code.name][far] = blamed
        names = [pl.when(pl.Series(flag)).then(pl.lit(name)) for name, flag in flags.items() if flag.any()]
        listed = pl.concat_str(names, separator="; ", ignore_nulls=True) if names else pl.repeat("", table.rows)
        return pl.select(listed).to_series().alias("out_of_range")
