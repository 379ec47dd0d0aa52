"""A column's *effect* on a row's score: how far its value moves the score from that of a typical training row.

Effects are in the units of the score, so a probability or an amount. Those of an adjusted vote come from its score
model. A plain vote has none, so an additive model of the training outcomes stands in for one.
"""

import functools
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.hashing import row_hashes
from nearkin.tables.table import Table
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.distance import LearnedDistance
from nearkin.tabular.encoders import Encoded
from nearkin.tabular.model import TableModel
from nearkin.tabular.sample import N_FOLDS, Fold
from nearkin.tabular.score_model.additive import additive_scores, fit_additive
from nearkin.tabular.score_model.parts import ScoreParts, split_by_column
from nearkin.tabular.sizes import RESPONDED
from nearkin.tabular.training_set import TrainingSet

MAX_BACKGROUND_ROWS = 5000
N_PATH_STEPS = 8  # from a typical row's logits to the row's own
MAX_CACHED_CLASSES = 4
MIN_Z = 3.0  # for an additive model's column to count as more than luck


class Background(NamedTuple):
    """Some training rows that stand for them all."""

    rows: IntArray
    table: Table
    weights: FloatArray

    @classmethod
    def draw(cls, table: Table, weights: FloatArray) -> "Background":
        """By their content, so that the order of the training table does not matter."""
        rows = np.argsort(row_hashes(table), kind="stable")[:MAX_BACKGROUND_ROWS]
        return cls(rows, table.take(rows), weights[rows])


class Effects(NamedTuple):
    """For some rows, by the name of each column that is known to carry something."""

    by_column: dict[str, FloatArray]
    typical: FloatArray  # the score that they start from
    total: FloatArray  # and the one that they lead to, with the columns that are left out


def _stacked_bins(columns: list[Encoded]) -> tuple[np.ndarray, list[IntArray]]:
    """[feature, row], and the features of each column. Text that was not learned from has none."""
    bins = [feature_bins for column in columns for feature_bins in column.bins]
    ends = np.cumsum([len(column.bins) for column in columns])
    n_rows = len(columns[0].coordinates)
    return np.array(bins, np.uint8).reshape(len(bins), n_rows), np.split(np.arange(len(bins)), ends[:-1])


class _VoteEffects:
    """The effects on one vote. What they need is worked out at first use, and kept."""

    def __init__(self, distance: LearnedDistance, training: TrainingSet, background: Background) -> None:
        self.distance, self.training, self.background = distance, training, background
        self._background_columns = distance.encode(background.table)
        self._additive_tables = functools.lru_cache(MAX_CACHED_CLASSES)(self._fit_additive)

    def of(self, table: Table, reported: IntArray) -> Effects:
        """On this column of `Prediction.values`, for each row."""
        bins, features = _stacked_bins(self.distance.encode(table))
        if self.training.adjustment is None:
            effects, typical = self._by_additive_model(bins, features, reported), self.training.prior[reported]
        else:
            effects, typical = self._by_score_model(bins, reported, self.training.adjustment)
        informative = self.distance.informative
        by_column = {
            encoder.name: effects[position]
            for position, encoder in enumerate(self.distance.encoders)
            if informative is None or informative[position]
        }
        return Effects(by_column, typical, typical + effects.sum(axis=0))

    @functools.cached_property
    def _parts(self) -> ScoreParts:
        assert self.distance.score_model is not None
        bins, features = _stacked_bins(self._background_columns)
        return split_by_column(self.distance.score_model, features, bins, self.background.weights)

    def _by_score_model(
        self, bins: np.ndarray, reported: IntArray, adjustment: Adjustment
    ) -> tuple[FloatArray, FloatArray]:
        """[column, row], and the typical score.

        Parts of the logits become parts of a probability by integrated gradients (Sundararajan et al., 2017).
        """
        origin = adjustment.levels(np.zeros_like(self._parts.mean_score))
        moves = np.array(
            [adjustment.levels(part) - origin for part in self._parts.scores(bins)]
        )  # [column, row, class]
        start = adjustment.levels(self._parts.mean_score)
        typical = adjustment.values(start)[0, reported]
        if adjustment.link == "identity":
            return moves[..., 0], typical
        is_reported = reported[:, None] == np.arange(start.shape[1])
        slopes = np.zeros(is_reported.shape)
        for fraction in (np.arange(N_PATH_STEPS) + 0.5) / N_PATH_STEPS:
            probabilities = adjustment.values(start + fraction * moves.sum(axis=0))
            slopes += probabilities[is_reported][:, None] * (is_reported - probabilities) / N_PATH_STEPS
        return (moves * slopes).sum(axis=2), typical

    def _by_additive_model(self, bins: np.ndarray, features: list[IntArray], reported: IntArray) -> FloatArray:
        effects = np.zeros((len(features), len(reported)))
        for column in np.unique(reported).tolist() if len(bins) else ():
            rows = np.flatnonzero(reported == column)
            tables = self._additive_tables(column)
            effects[:, rows] = [additive_scores(tables[own], bins[own][:, rows])[0] for own in features]
        return effects

    def _fit_additive(self, column: int) -> np.ndarray:
        """[feature, 1, bin], centred, and 0 for a column that the model does not use or that may owe all to luck."""
        rows, _, weights = self.background
        bins, features = _stacked_bins(self._background_columns)
        outcomes = self.training.outcomes(column, rows) - self.training.prior[column]
        fold_of_row = np.arange(len(rows)) % N_FOLDS
        folds = [Fold(np.flatnonzero(fold_of_row != f), np.flatnonzero(fold_of_row == f)) for f in set(fold_of_row)]
        ordered = [is_ordered for encoded in self._background_columns for is_ordered in encoded.ordered]
        tables_by_fold, _ = fit_additive(bins, ordered, outcomes[None], weights, folds)
        tables = np.mean(tables_by_fold, axis=0)
        for position, own in enumerate(features):
            held_out = np.zeros(len(rows))
            for fold_tables, fold in zip(tables_by_fold, folds, strict=True):
                held_out[fold.test] = additive_scores(fold_tables[own], bins[own][:, fold.test])[0]
            agreement = weights * (held_out - np.average(held_out, weights=weights)) * outcomes
            is_used = self.distance.weights[position] > 0 or self.distance.score_model is not None
            if not (is_used and agreement.sum() > MIN_Z * np.sqrt(len(rows)) * agreement.std()):
                tables[own] = 0
            for feature in own:
                tables[feature] -= float(np.average(tables[feature, 0, bins[feature]], weights=weights))
        return tables


class EffectFinder:
    """Gives the effects on one model's scores. It keeps what it learns of the training rows, so reuse it."""

    def __init__(self, model: TableModel) -> None:
        self.model = model
        self.background = Background.draw(model.rows, model.training.sample_weight)
        self.on_vote = _VoteEffects(model.distance, model.training, self.background)
        self._on_size = None
        if (sizes := model.sizes) is not None:
            responders = Background.draw(model.rows.take(sizes.rows), sizes.training.sample_weight)
            self._on_size = _VoteEffects(sizes.distance, sizes.training, responders)

    def typical(self, table: Table, reported: IntArray) -> FloatArray:
        """For each row, the score that its effects start from."""
        if self._on_size is None:
            return self.on_vote.of(table, reported).typical
        chance = self.on_vote.of(table, np.full(table.n_rows, RESPONDED))
        return chance.typical * self._on_size.of(table, reported).typical

    def of(self, table: Table, reported: IntArray) -> dict[str, FloatArray]:
        """For each column that is known to carry something, its effect on each row's `TableModel.reported_columns`."""
        if self._on_size is None:
            return self.on_vote.of(table, reported).by_column
        chance = self.on_vote.of(table, np.full(table.n_rows, RESPONDED))
        size = self._on_size.of(table, reported)
        effects: dict[str, FloatArray] = {}
        for one, other in (chance, size), (size, chance):  # a product changes by each factor's change times the other
            for name, effect in one.by_column.items():
                effects[name] = effects.get(name, 0) + effect * (other.typical + other.total) / 2
        return effects
