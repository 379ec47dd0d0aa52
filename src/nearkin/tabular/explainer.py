"""Building explanations: tracing a table model's score to the training rows behind it."""

import functools
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Table
from nearkin.tabular.column_summaries import WeightedCells, plain_cells, summarize
from nearkin.tabular.distance import SCORE_NAME
from nearkin.tabular.explanation import ColumnComparison, Explanation, NeighborVote
from nearkin.tabular.model import TableModel
from nearkin.tabular.reasons import ReasonFinder
from nearkin.tabular.training_set import prior_share

MAX_BACKGROUND_ROWS = 20_000


class _Neighborhood(NamedTuple):
    """The training rows that vote on one query, nearest first."""

    rows: IntArray
    distances: FloatArray
    votes: FloatArray  # they add up to 1


class Explainer:
    """Explains one model's predictions. It keeps what it learns of the training rows, so reuse it for many tables."""

    def __init__(self, model: TableModel) -> None:
        self.model = model
        n_rows = model.rows.n_rows
        self._background_rows = np.arange(0, n_rows, 1 + n_rows // MAX_BACKGROUND_ROWS)  # they stand for everyone
        self._reason_finder = ReasonFinder(model)

    def reasons(self, table: Table, values: FloatArray, n_jobs: int | None = None) -> pl.Series:
        """A short text for each row, given its `Prediction.values`. `reasons.py` says how it is chosen."""
        return self._reason_finder.reasons(table, values, n_jobs)

    def explain(self, table: Table, n_jobs: int | None = None) -> list[Explanation]:
        """A full explanation for each row."""
        model = self.model
        training = model.training
        weighted = model.distance.weighted_coordinates(table)
        queries = model.distance.project(weighted)
        prediction = training.predict(queries, model.params, n_jobs)
        votes = training.votes(queries, model.params, n_jobs)
        labels = model.labels(prediction).tolist()
        out_of_range = model.out_of_range(table, prediction, n_jobs)
        share_of_prior = float(prior_share(model.params.k, model.params.smoothing))

        explanations = []
        for row, reported in enumerate(model.reported_columns(prediction.values)):
            neighbors = self._neighborhood(votes, row, queries[row])
            comparisons = self._compare_columns(table.span(slice(row, row + 1)), weighted[row], neighbors)
            contributions = (1 - share_of_prior) * neighbors.votes * training.outcomes(reported)[neighbors.rows]
            base_rate = float(training.prior[reported])
            explanation = Explanation(
                prediction=labels[row],
                label=None if model.target.task == "regression" else model.target.classes.tolist()[reported],
                score=float(prediction.values[row, reported]),
                base_rate=base_rate,
                smoothing=share_of_prior * base_rate,
                out_of_range=out_of_range[row],
                columns=comparisons,
                neighbours=self._list_neighbors(neighbors, contributions, comparisons),
            )
            explanations.append(explanation)
        return explanations

    def _neighborhood(self, votes: sparse.csr_array, row: int, query: np.ndarray) -> _Neighborhood:
        """From one row of `TrainingSet.votes`, and that query's coordinates."""
        entries = slice(votes.indptr[row], votes.indptr[row + 1])
        rows = votes.indices[entries]
        distances = np.linalg.norm(self.model.training.coordinates[rows] - query.astype(np.float64), axis=1)
        order = np.lexsort((rows, distances))
        return _Neighborhood(rows[order], distances[order], votes.data[entries][order])

    def _compare_columns(
        self, query: Table, weighted_query: np.ndarray, neighbors: _Neighborhood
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
                neighbors=WeightedCells(training_column.take(neighbors.rows), neighbors.votes),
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
        if distance.score_model is not None:
            comparison = ColumnComparison(
                column=SCORE_NAME, value="all columns together", neighbours="", everyone="", nearness=score_nearness
            )
            comparisons.append(comparison)
        return comparisons

    def _nearness(self, weighted_query: np.ndarray, neighbors: _Neighborhood) -> FloatArray:
        """Each block's share of how much nearer the neighbours are than everyone, in mean squared distance."""
        mean, variance = self._background_moments
        to_everyone = variance + (mean - weighted_query) ** 2
        to_neighbors = neighbors.votes @ (self._weighted_coordinates(neighbors.rows) - weighted_query) ** 2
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

    def _list_neighbors(
        self, neighbors: _Neighborhood, contributions: FloatArray, comparisons: list[ColumnComparison]
    ) -> list[NeighborVote]:
        """`Explanation.neighbours`, with their cells in the order of the comparisons."""
        table = self.model.rows.take(neighbors.rows)
        names = [comparison["column"] for comparison in comparisons]
        cells = {name: plain_cells(table.columns[name]) for name in names if name in table.columns}  # not the score
        ids = plain_cells(table.identifiers[0]) if table.identifiers else [None] * table.n_rows
        row_numbers = self.model.original_row_numbers(neighbors.rows)
        outcomes = self.model.target.take(neighbors.rows).labels().tolist()
        return [
            NeighborVote(
                row=int(row_numbers[i]) + 1,
                id=ids[i],
                distance=float(neighbors.distances[i]),
                outcome=outcomes[i],
                vote=float(neighbors.votes[i]),
                contribution=float(contributions[i]),
                values={name: column[i] for name, column in cells.items()},
            )
            for i in range(table.n_rows)
        ]
