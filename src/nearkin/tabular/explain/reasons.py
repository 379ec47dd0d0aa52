"""Short reasons for each row's score, such as "region is North (+4.1 points); note mentions refund (+2 points)".

They are the columns whose effects (`effects.py`) raise it most, with the row's own values.
"""

import functools

import numpy as np
import polars as pl

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.wording import time_words
from nearkin.tabular.encoders import TextEncoder
from nearkin.tabular.encoders.postcode import with_areas
from nearkin.tabular.explain.effects import MAX_CACHED_CLASSES, EffectFinder
from nearkin.tabular.explain.explanation import effect_words

MAX_REASONS = 3
MIN_RELATIVE_EFFECT = 0.1  # of a reason, as a share of the row's largest effect in either direction
WORD_SHRINKAGE = 1.0  # rows of no effect, added to each word


class ReasonFinder:
    """Gives reasons for one model's scores."""

    def __init__(self, effects: EffectFinder) -> None:
        self.effects = effects
        self.model = effects.model
        self._encoders = {encoder.name: encoder for encoder in self.model.encoders}
        self._all_encoders = [encoder for distance in self.model.distances for encoder in distance.encoders]
        self.word_effects = functools.lru_cache(MAX_CACHED_CLASSES)(self._word_effects)

    def reasons(self, table: Table, values: FloatArray) -> pl.Series:
        """For each row, its reasons joined by "; ", strongest first. `values` are its `Prediction.values`."""
        reported = self.model.reported_columns(values)
        by_column = self.effects.of(table, reported)
        if not by_column:
            return pl.repeat("", table.n_rows, eager=True).alias("reasons")
        effects = np.column_stack(list(by_column.values()))
        min_effects = MIN_RELATIVE_EFFECT * np.abs(effects).max(axis=1)
        # One long series, laid out as [column, row].
        phrases = pl.concat([self.phrases(table, name, reported, effect) for name, effect in by_column.items()])
        rows = np.arange(table.n_rows)
        reasons = []
        for column_of_row in np.argsort(-effects, axis=1, kind="stable").T[:MAX_REASONS]:
            effect = effects[rows, column_of_row]
            reason = (
                phrases.gather(column_of_row * table.n_rows + rows)
                + " ("
                + effect_words(effect, self.model.predicts_amounts)
                + ")"
            )
            reasons.append(pl.when(pl.Series(effect > min_effects)).then(reason))
        return pl.select(pl.concat_str(reasons, separator="; ", ignore_nulls=True)).to_series().alias("reasons")

    def phrases(self, table: Table, name: str, reported: IntArray, effects: FloatArray) -> pl.Series:
        """Each row's value: "age is 42", or for a text the word that best explains its effect, "note mentions late"."""
        column, encoder = table.columns[name], self._encoders[name]
        if not isinstance(encoder, TextEncoder):
            words = cell_words(with_areas(Table({name: column}, table.n_rows), self._all_encoders).columns[name])
            return f"{name} is " + (("in " + words) if column.type.style.postcode else words).fill_null("blank")
        tf_idf = encoder.tf_idf(column)
        n_terms = np.diff(tf_idf.indptr)
        row_of_entry = np.arange(table.n_rows).repeat(n_terms)
        strengths = tf_idf.data * np.sign(effects[row_of_entry])
        for column_reported in np.unique(reported).tolist():
            entries = reported[row_of_entry] == column_reported
            strengths[entries] *= self.word_effects(column_reported)[name][tf_idf.indices[entries]]
        strongest = np.append(tf_idf.indices[np.lexsort((-strengths, row_of_entry))], 0)[tf_idf.indptr[:-1]]
        predicates = (
            pl.when(pl.Series(column.missing))
            .then(pl.lit("is blank"))
            .when(pl.Series(n_terms == 0))
            .then(pl.lit("has no known word"))
            .otherwise("mentions " + encoder.terms.gather(strongest))
        )
        return f"{name} " + pl.select(predicates).to_series()

    def _word_effects(self, reported: int) -> dict[str, FloatArray]:
        """For each column of text, the mean effect that it has among the rows that use each of its terms."""
        _, table, weights = self.effects.background
        word_effects = {}
        for name, effects in self.effects.of(table, np.full(table.n_rows, reported)).items():
            if isinstance(encoder := self._encoders[name], TextEncoder):
                tf_idf = encoder.tf_idf(table.columns[name])
                word_effects[name] = (weights * effects) @ tf_idf / (weights @ tf_idf + WORD_SHRINKAGE)
        return word_effects


def cell_words(column: Column) -> pl.Series:
    """The cells as text, dates with their ages, and null for a blank."""
    if (words := time_words(column)) is not None:
        return words
    cells = column.series().cast(pl.String)
    return cells.str.strip_suffix(".0") if column.type.kind == "number" else cells
