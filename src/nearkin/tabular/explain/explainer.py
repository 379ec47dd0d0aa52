"""Building explanations: tracing a table model's score to the training rows behind it."""

import functools

import numpy as np
import polars as pl

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Table
from nearkin.tabular.distance import SCORE_NAME
from nearkin.tabular.explain.column_summaries import WeightedCells, plain_cells, summarize
from nearkin.tabular.explain.contributions import Neighborhood, neighborhoods
from nearkin.tabular.explain.effects import EffectFinder
from nearkin.tabular.explain.explanation import ColumnComparison, ColumnEffect, Explanation, NeighborVote
from nearkin.tabular.explain.importance import Driver, find_drivers
from nearkin.tabular.explain.reasons import ReasonFinder
from nearkin.tabular.model import TableModel
from nearkin.tabular.sizes import RESPONDED
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.voting.targets import BinaryTarget, Label


class Explainer:
    """Explains one model's predictions. It keeps what it learns of the training rows, so reuse it for many tables."""

    def __init__(self, model: TableModel) -> None:
        self.model = model
        self._effects = EffectFinder(model)
        self._reasons = ReasonFinder(self._effects)
        self._background_rows = self._effects.background.rows  # they stand for everyone

    def reasons(self, table: Table, values: FloatArray) -> pl.Series:
        """A short text for each row, given its `Prediction.values`."""
        return self._reasons.reasons(table, values)

    @functools.cached_property
    def drivers(self) -> list[Driver]:
        """The importance and direction of each column."""
        return find_drivers(self._reasons)

    def explain(self, table: Table, n_jobs: int | None = None) -> list[Explanation]:
        """A full explanation for each row."""
        model = self.model
        prediction = model.predict(table, n_jobs)
        reported = model.reported_columns(prediction.values)
        labels = model.labels(prediction).tolist()
        out_of_range = model.out_of_range(table, prediction, n_jobs)
        effects = self._list_effects(table, reported)
        typical = self._effects.typical(table, reported)
        weighted = model.distance.weighted_coordinates(table)
        voted = reported if model.sizes is None else np.full(table.n_rows, RESPONDED)
        by_row = neighborhoods(model.training, model.params, model.distance.locate(table, n_jobs), voted, n_jobs)

        explanations = []
        for row, (column, neighbors) in enumerate(zip(reported.tolist(), by_row, strict=True)):
            size = None if prediction.size is None else float(prediction.size[row])
            comparisons = self._compare_columns(table.span(slice(row, row + 1)), weighted[row], neighbors)
            neighbors = neighbors if size is None else neighbors.times(size)
            treated_mean = control_mean = None
            if isinstance(model.target, UpliftTarget):
                treated_mean, control_mean = model.target.take(neighbors.rows).group_means(neighbors.shares)
            explanation = Explanation(
                prediction=labels[row],
                label=self._label(column),
                score=float(prediction.values[row, column]),
                base_rate=float(model.prior[column]),
                typical=float(typical[row]),
                smoothing=float(neighbors.smoothing),
                out_of_range=out_of_range[row],
                columns=comparisons,
                neighbours=self._list_neighbors(neighbors, comparisons),
                effects=effects[row],
                chance=None if prediction.chance is None else float(prediction.chance[row]),
                size=size,
                treated_mean=treated_mean,
                control_mean=control_mean,
            )
            explanations.append(explanation)
        return explanations

    def _label(self, reported: int) -> Label | None:
        target = self.model.target
        if isinstance(target, UpliftTarget):
            return target.outcomes.positive_label if isinstance(target.outcomes, BinaryTarget) else None
        return None if target.task == "regression" else target.classes.tolist()[reported]

    def _list_effects(self, table: Table, reported: IntArray) -> list[list[ColumnEffect]]:
        """`Explanation.effects` for each row."""
        by_row: list[list[ColumnEffect]] = [[] for _ in range(table.n_rows)]
        for name, effects in self._effects.of(table, reported).items():
            phrases = self._reasons.phrases(table, name, reported, effects)
            cells = plain_cells(table.columns[name])
            for listed, value, reason, effect in zip(by_row, cells, phrases, effects.tolist(), strict=True):
                if effect:
                    listed.append(ColumnEffect(column=name, value=value, reason=reason, effect=effect))
        return [sorted(listed, key=lambda entry: -entry["effect"]) for listed in by_row]

    def _compare_columns(
        self, query: Table, weighted_query: np.ndarray, neighbors: Neighborhood
    ) -> list[ColumnComparison]:
        """`Explanation.columns`, for a table of one row with these weighted coordinates."""
        distance = self.model.distance
        background_weights = self.model.training.sample_weight[self._background_rows]
        *column_nearness, score_nearness = self._nearness(weighted_query, neighbors).tolist()
        comparisons = []
        for encoder, nearness in zip(distance.encoders, column_nearness, strict=True):
            query_column = query.columns[encoder.name]
            training_column = self.model.rows.columns[encoder.name]
            of_neighbors, of_everyone = summarize(
                encoder,
                query_column,
                neighbors=WeightedCells(training_column.take(neighbors.rows), neighbors.shares),
                everyone=WeightedCells(training_column.take(self._background_rows), background_weights),
            )
            comparison = ColumnComparison(
                column=encoder.name,
                value=plain_cells(query_column)[0],
                neighbours=of_neighbors,
                everyone=of_everyone,
                nearness=nearness,
            )
            comparisons.append(comparison)
        comparisons.sort(key=lambda comparison: -comparison["nearness"])
        if distance.widths[-1]:
            comparison = ColumnComparison(
                column=SCORE_NAME, value="all columns together", neighbours="", everyone="", nearness=score_nearness
            )
            comparisons.append(comparison)
        return comparisons

    def _nearness(self, weighted_query: np.ndarray, neighbors: Neighborhood) -> FloatArray:
        """Each block's share of how much nearer the neighbours are than everyone, in mean squared distance."""
        mean, variance = self._background_moments
        to_everyone = variance + (mean - weighted_query) ** 2
        to_neighbors = neighbors.shares @ (self._weighted_coordinates(neighbors.rows) - weighted_query) ** 2
        nearer_by = self.model.distance.sum_by_block(to_everyone - to_neighbors).clip(0)
        return nearer_by / (nearer_by.sum() or 1)

    @functools.cached_property
    def _background_moments(self) -> tuple[FloatArray, FloatArray]:
        """The mean and the variance of each weighted dimension."""
        weighted = self._weighted_coordinates(self._background_rows)
        return weighted.mean(axis=0, dtype=np.float64), weighted.var(axis=0, dtype=np.float64)

    def _weighted_coordinates(self, rows: IntArray) -> np.ndarray:
        """Of these training rows. Where the stored ones are projected, they have to be encoded again."""
        if self.model.distance.projection is None:
            return self.model.training.coordinates[rows]
        return self.model.distance.weighted_coordinates(self.model.rows.take(rows))

    def _list_neighbors(self, neighbors: Neighborhood, comparisons: list[ColumnComparison]) -> list[NeighborVote]:
        """`Explanation.neighbours`, with their cells in the order of the comparisons."""
        table = self.model.rows.take(neighbors.rows)
        names = [comparison["column"] for comparison in comparisons]
        cells = {name: plain_cells(table.columns[name]) for name in names if name in table.columns}  # not the score
        ids = plain_cells(table.identifiers[0]) if table.identifiers else [None] * table.n_rows
        row_numbers = self.model.original_row_numbers(neighbors.rows)
        target = self.model.target.take(neighbors.rows)
        outcomes = target.labels().tolist()
        treated = target.treated.tolist() if isinstance(target, UpliftTarget) else [None] * table.n_rows
        return [
            NeighborVote(
                row=int(row_numbers[i]) + 1,
                id=ids[i],
                distance=float(neighbors.distances[i]),
                outcome=outcomes[i],
                treated=treated[i],
                vote=float(neighbors.votes[i]),
                adjusted=float(neighbors.adjusted[i]),
                contribution=float(neighbors.contributions[i]),
                values={name: column[i] for name, column in cells.items()},
            )
            for i in range(table.n_rows)
        ]
