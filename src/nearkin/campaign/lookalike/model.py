"""The model of what buyers are like.

A model that has learned a prospect as no buyer scores that prospect too low. So there are two, each with all the buyers
and half of the sample, and a hash of a row's features sends it to the one that has not learned from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from nearkin.campaign.lookalike.stacking import respelled
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.hashing import row_hashes
from nearkin.tables.result_columns import OUT_OF_RANGE
from nearkin.tables.table import ColumnType, Table
from nearkin.tabular.fit import TableOptions, fit_grouped_rows
from nearkin.tabular.model import TableModel
from nearkin.tabular.vote import Prediction
from nearkin.voting.targets import BinaryTarget

BUYER = 1  # the class
TABLE_OPTIONS = TableOptions(weights="epanechnikov")


def fit_one(table: Table, is_buyer: BoolArray) -> TableModel:
    target = BinaryTarget("buyer", is_buyer.astype(np.int64), np.array([False, True]), BUYER)
    return fit_grouped_rows(table, target, TABLE_OPTIONS, None, row_hashes(table))


def held_out_auc(model: TableModel) -> float:
    return float(model.validation.scores[np.abs(model.validation.ks - model.params.k).argmin()])


@dataclass(frozen=True, kw_only=True)
class LookalikeModel(TableModel):
    """The first of the two models. It predicts as if buyers were half of all rows."""

    second: TableModel
    spellings: Table  # no rows, but every category that either model has seen

    @classmethod
    def fit(cls, table: Table, is_buyer: BoolArray) -> "LookalikeModel":
        learners = np.full(table.n_rows, -1)
        learners[~is_buyer] = _learners(_hashes(table)[~is_buyer])
        halves = (np.flatnonzero(is_buyer | (learners == half)) for half in (0, 1))
        first, second = (fit_one(table.take(rows), is_buyer[rows]) for rows in halves)
        parts = {field.name: getattr(first, field.name) for field in fields(first)}
        return cls(**parts, second=second, spellings=table.span(slice(0, 0)))

    @property
    def required_columns(self) -> list[ColumnType]:
        return self.types

    @property
    def halves(self) -> tuple[TableModel, TableModel]:
        return self, self.second

    def shared_out(self, table: Table) -> Iterator[tuple[int, IntArray, Table]]:
        """For each of the `halves` that has rows to score: its position, those rows, and their table for it."""
        table = respelled(table, self.spellings)
        scorers = _hashes(table) % 2
        for half, model in enumerate(self.halves):
            if len(rows := np.flatnonzero(scorers == half)):
                yield half, rows, model.calendar.prepare(table.take(rows))

    def predict(self, table: Table, n_jobs: int | None = None) -> Prediction:
        values = np.empty((table.n_rows, 2))
        for half, rows, part in self.shared_out(table):
            model = self.halves[half]
            values[rows] = TableModel.predict(model, part, n_jobs).values / model.prior
        values /= values.sum(axis=1, keepdims=True)
        return Prediction(values, values, np.zeros(table.n_rows), np.zeros(table.n_rows))

    def out_of_range(self, table: Table, prediction: Prediction, n_jobs: int | None = None) -> pl.Series:
        """None is, since the rows to score are those that were sampled."""
        return pl.repeat("", table.n_rows, eager=True).alias(OUT_OF_RANGE)


def _hashes(table: Table) -> np.ndarray:
    """With dates as whole days, as they were learned."""
    dates = {
        name: replace(column, values=np.floor(column.values))
        for name, column in table.columns.items()
        if column.type.kind == "date"
    }
    return row_hashes(Table(table.columns | dates, table.n_rows))


def _learners(hashes: np.ndarray) -> IntArray:
    """Which model learns from each prospect. Equal rows take turns, so that each model sees how common they are."""
    order = np.argsort(hashes, kind="stable")
    ordered = hashes[order]
    learners = np.empty(len(hashes), np.int64)
    learners[order] = (1 + (ordered % 2).astype(np.int64) + np.arange(len(hashes)) - ordered.searchsorted(ordered)) % 2
    return learners
