"""The k-NN table model as a candidate for cross-validation."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.evaluation.candidates import FittedModel, Tuning
from nearkin.evaluation.runners import SplitRunner
from nearkin.evaluation.scoring import Predictions, weights_of
from nearkin.evaluation.splits import Split
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.tables.hashing import row_hashes
from nearkin.tables.raw import ColumnKind
from nearkin.tables.table import Table
from nearkin.tabular.distance import SCORE_NAME
from nearkin.tabular.explain.effects import EffectFinder
from nearkin.tabular.explain.importance import Driver, find_drivers
from nearkin.tabular.explain.reasons import ReasonFinder
from nearkin.tabular.fit import TableOptions, fit_grouped_rows
from nearkin.tabular.model import TableModel
from nearkin.tabular.train import fit_whole_table
from nearkin.tabular.uplift.outcomes import Rows, find_assignment, uplift_target
from nearkin.tabular.uplift.treatment import Treatment
from nearkin.tabular.vote import Prediction
from nearkin.voting.targets import Target

# The names of the two table models in a report.
PLAIN = "plain"  # textbook k-NN
TUNED = "tuned"  # the model that `TableClassifier` or `TableRegressor` would fit

MAX_DRIVERS = 10


def textbook_options(k: int, n_jobs: int | None) -> TableOptions:
    """Equal votes from the k nearest rows by standardised columns, with nothing learned."""
    return TableOptions(
        n_neighbors=k,
        weights="uniform",
        smoothing=0.0,
        scaling="standard",
        learn=False,
        score_coordinate=False,
        n_jobs=n_jobs,
    )


class Overview(NamedTuple):
    """What the report shows of the model itself. No score depends on it."""

    drivers: list[Driver]
    column_types: dict[str, ColumnKind]
    as_of: date | None


@dataclass(frozen=True)
class TableCandidate:
    """A table model whose encoders, distance and vote are all learned afresh from each training set."""

    table: Table
    target: Target
    groups: IntArray | None
    options: TableOptions
    weights: FloatArray | None = None
    treatment: Treatment | None = None  # makes it an uplift model

    @cached_property
    def _hashes(self) -> np.ndarray:
        return row_hashes(self.table)

    def rows(self, rows: IntArray) -> Rows:
        groups = None if self.groups is None else group_numbers(self.groups[rows])
        weights, options = weights_of(self.weights, rows), self.options
        return Rows(self.table.take(rows), groups, self._hashes[rows], weights, options.random_state, options.n_jobs)

    def fit(self, train: IntArray) -> FittedModel:
        rows, target = self._training_data(train)
        model = fit_grouped_rows(rows.table, target, self.options, rows.groups, rows.hashes, weights=rows.weights)
        return _FittedTableModel(self, model, train)

    def overview(self, runner: SplitRunner) -> Overview:
        """From a model of all the rows, as `train` makes it. A fold has too few to show the weaker drivers."""
        everyone = np.ones(self.table.n_rows, bool)
        split = Split.from_masks(everyone, ~everyone, seed=0)
        return runner.map(self._overview_on, [split], "Finding the columns that matter")[0]

    def _overview_on(self, split: Split) -> Overview:
        rows, target = self._training_data(split.train)
        model = fit_whole_table(rows.table, target, self.options, rows.groups, rows.hashes, weights=rows.weights)
        kept = split.train[model.original_row_numbers(np.arange(model.rows.n_rows))]
        customers = kept if self.groups is None else self.groups[kept]
        drivers = find_drivers(ReasonFinder(EffectFinder(model)), customers)[:MAX_DRIVERS]
        return Overview(drivers, model.column_types, model.calendar.as_of)

    def _training_data(self, train: IntArray) -> tuple[Rows, Target]:
        rows, target = self.rows(train), self.target.take(train)
        if self.treatment is not None:
            treatment = self.treatment.take(train)
            target = uplift_target(rows, target, treatment, find_assignment(rows, treatment).propensities)
        return rows, target


@dataclass(frozen=True)
class _FittedTableModel:
    candidate: TableCandidate
    model: TableModel
    train: IntArray

    @property
    def tuning(self) -> Tuning:
        model = self.model
        score_by_k = dict(zip(model.validation.ks.tolist(), model.validation.scores.tolist(), strict=True))
        shares = {name: share for name, share in model.column_shares.items() if name != SCORE_NAME}
        return Tuning(model.params.k, model.params.kernel, shares, score_by_k)

    def _predictions(self, prediction: Prediction) -> Predictions:
        predictions = Predictions.from_values(self.model.target, prediction.values)
        if self.model.training.adjustment is None:
            return predictions
        return predictions._replace(without_vote=Predictions.from_values(self.model.target, prediction.expected))

    def _queries(self, rows: IntArray) -> Table:
        return self.model.calendar.prepare(self.candidate.table.take(rows))

    def predict(self, rows: IntArray) -> Predictions:
        candidate = self.candidate
        prediction = self.model.predict(self._queries(rows), candidate.options.n_jobs)
        return self._predictions(prediction)

    def predict_leave_one_out(self, rows: IntArray) -> Predictions:
        """The distance and k never saw these rows. Each row's neighbours are all the others, these included."""
        candidate = self.candidate
        if candidate.groups is not None:  # the rest of a row's group is among `rows`, so none of them may vote
            return self.predict(rows)
        y_true, given = candidate.target.values[rows], candidate.weights
        weights = np.ones(len(rows)) if given is None else given[rows] / given[self.train].mean()
        prediction = self.model.predict_leave_one_out(self._queries(rows), y_true, weights, candidate.options.n_jobs)
        return self._predictions(prediction)
