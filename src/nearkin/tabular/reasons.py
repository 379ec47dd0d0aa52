"""Short reasons for each row's score, such as "region is North; note mentions refund".

A value's *effect* is how far the training rows that have it differ from the average outcome. A column's *strength* for
a query is the mean effect of its neighbours' values, counted in the direction in which its score differs from the
average. The reasons give the query's own values in the strongest columns.
"""

import functools

import numpy as np
import polars as pl

from nearkin.runtime.types import FloatArray
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders import N_BINS, Encoder, TextEncoder
from nearkin.tabular.model import TableModel

MAX_REASONS = 3
MIN_RELATIVE_STRENGTH = 0.1  # of a reason, as a share of the strongest
EFFECT_SHRINKAGE = 10  # rows of average outcome, added to each bin
MAX_CACHED_CLASSES = 4


class ReasonFinder:
    """Gives reasons for one model's scores. The effects are worked out when first needed, and kept."""

    def __init__(self, model: TableModel) -> None:
        self.model = model
        self._effects = functools.lru_cache(MAX_CACHED_CLASSES)(self._compute_effects)

    def reasons(self, table: Table, values: FloatArray, n_jobs: int | None = None) -> pl.Series:
        """For each row, its reasons joined by "; ", strongest first. `values` are its `Prediction.values`."""
        strengths = self._strengths(table, values, n_jobs)
        min_strengths = MIN_RELATIVE_STRENGTH * strengths.max(axis=1).clip(0)
        strongest_first = np.argsort(-strengths, axis=1, kind="stable")
        # One long series, laid out as [column, row].
        phrases = pl.concat(
            [_phrases(table.columns[encoder.name], encoder) for encoder in self.model.distance.encoders]
        )
        rows = np.arange(table.n_rows)
        reasons = []
        for column_of_row in strongest_first.T[:MAX_REASONS]:
            is_strong = pl.Series(strengths[rows, column_of_row] > min_strengths)
            reasons.append(pl.when(is_strong).then(phrases.gather(column_of_row * table.n_rows + rows)))
        return pl.select(pl.concat_str(reasons, separator="; ", ignore_nulls=True)).to_series().alias("reasons")

    def _strengths(self, table: Table, values: FloatArray, n_jobs: int | None) -> FloatArray:
        """[row, column]. It is 0 for a column that only the score model uses."""
        model = self.model
        votes = model.training.votes(model.distance.coordinates(table, n_jobs), model.params, n_jobs)
        reported_columns = model.reported_columns(values)
        strengths = np.empty((table.n_rows, len(model.distance.encoders)))
        for reported in np.unique(reported_columns):
            rows = np.flatnonzero(reported_columns == reported)
            directions = np.sign(values[rows, reported] - model.training.prior[reported])
            strengths[rows] = (votes[rows] @ self._effects(reported)) * directions[:, None]
        return strengths * (model.distance.weights[:-1] > 0)

    @functools.cached_property
    def _training_bins(self) -> list[list[np.ndarray]]:
        """`Encoded.bins` for each column."""
        columns = self.model.rows.columns
        return [encoder.encode(columns[encoder.name]).bins for encoder in self.model.distance.encoders]

    def _compute_effects(self, reported: int) -> np.ndarray:
        """[training row, column]: the effect of the row's value on this column of `Prediction.values`."""
        training = self.model.training
        encoders = self.model.distance.encoders
        deviations = (training.outcomes(reported) - training.prior[reported]) * training.sample_weight
        effects = np.empty((training.n_rows, len(encoders)), np.float32)
        for column, (encoder, features) in enumerate(zip(encoders, self._training_bins, strict=True)):
            if not features:  # unsupervised text
                bins = np.zeros(training.n_rows, int)
            elif not isinstance(encoder, TextEncoder) or len(features) == 1:
                bins = features[0]
            elif len(features) == len(training.prior):  # a feature for each class
                bins = features[reported]
            else:
                bins = _bins_towards_class(features, deviations)
            bin_weights = np.bincount(bins, training.sample_weight, N_BINS)
            bin_effects = np.bincount(bins, deviations, N_BINS) / (bin_weights + EFFECT_SHRINKAGE)
            effects[:, column] = bin_effects[bins]
        return effects


def _bins_towards_class(features: list[np.ndarray], deviations: FloatArray) -> np.ndarray:
    """Bins along the direction in which one class lies, for a text whose features each mix many classes at random."""
    bins = np.array(features, np.float32)  # [feature, training row]
    positions = (bins @ deviations.astype(np.float32)) @ bins  # the deviations add up to 0, so no centring is needed
    return np.interp(positions, [positions.min(), positions.max()], [0, N_BINS - 1]).astype(np.intp)


def _phrases(column: Column, encoder: Encoder) -> pl.Series:
    """Each row's value as a reason: "age is 42", or for a text its most telling word, "note mentions refund"."""
    if not isinstance(encoder, TextEncoder):
        cells = column.series().cast(pl.String)
        if column.type.kind == "number":
            cells = cells.str.strip_suffix(".0")
        return f"{encoder.name} is " + cells.fill_null("blank")
    term_strengths = (encoder.tf_idf(column) * encoder.term_weights**2).tocsr()
    predicates = (
        pl.when(pl.Series(column.missing))
        .then(pl.lit("is blank"))
        .when(pl.Series(term_strengths.sum(axis=1) == 0))
        .then(pl.lit("has no known word"))
        .otherwise("mentions " + encoder.terms.gather(term_strengths.argmax(axis=1)))
    )
    return f"{encoder.name} " + pl.select(predicates).to_series()
