"""Saying in a few words how one column of a query compares with its neighbours, and with everyone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.compat import weighted_quantiles
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.categories import match_keys
from nearkin.tables.table import Column
from nearkin.tabular.dates.wording import age_words, duration_words
from nearkin.tabular.encoders import Encoder, TextEncoder
from nearkin.tabular.explain.explanation import Cell, format_cell

MAX_WORDS = 5


class WeightedCells(NamedTuple):
    """One column of some training rows, and how much each row counts."""

    column: Column
    weights: FloatArray


def plain_cells(column: Column) -> list[Cell]:
    """The cells as values that JSON can hold."""
    series = column.series()
    if column.type.style.duration:
        return duration_words(series).to_list()
    return (series.cast(pl.String) if series.dtype.is_temporal() else series).to_list()


def summarize(encoder: Encoder, query: Column, neighbors: WeightedCells, everyone: WeightedCells) -> tuple[str, str]:
    """A phrase for the neighbours and one for everyone. `query` has a single row."""
    if isinstance(encoder, TextEncoder):
        return _summarize_words(encoder, query, neighbors, everyone)
    return _summarize_values(query, neighbors), _summarize_values(query, everyone)


def _summarize_values(query: Column, cells: WeightedCells) -> str:
    """How many share the query's blank or its category, or else the middle half of the numbers."""
    column, weights = cells
    if query.missing[0] or column.missing.all():
        return f"{np.average(column.missing, weights=weights):.0%} blank"
    if query.type.kind == "category":
        position = match_keys(query.distinct_keys, column.distinct_keys)[int(query.values[0])]
        is_same = np.zeros(len(weights), bool) if position is None else column.values == position
        return f"{np.average(is_same, weights=weights):.0%} the same"
    known = ~column.missing
    quartiles = weighted_quantiles(column.values[known], [0.25, 0.75], weights[known])
    middle = replace(column, values=quartiles)
    # Ages compare with the query's, which dates do not if it has another as-of date.
    low, high = map(format_cell, plain_cells(middle) if middle.origin is None else age_words(middle))
    return f"mostly {low}" if low == high else f"{low} to {high}"


def _summarize_words(
    encoder: TextEncoder, query: Column, neighbors: WeightedCells, everyone: WeightedCells
) -> tuple[str, str]:
    """The query's words that best set its neighbours apart, each with the share of the rows that use it."""
    tf_idf = encoder.tf_idf(query)
    terms = tf_idf.indices
    among_neighbors = _usage_shares(encoder, terms, neighbors)
    among_everyone = _usage_shares(encoder, terms, everyone)
    strengths = tf_idf.data * encoder.term_weights[terms] * (among_neighbors - among_everyone)
    strongest = [i for i in np.argsort(-strengths, kind="stable")[:MAX_WORDS] if strengths[i] > 0]

    def listed(shares: FloatArray) -> str:
        return ", ".join(f"{encoder.terms[int(terms[i])]} {shares[i]:.0%}" for i in strongest)

    return listed(among_neighbors), listed(among_everyone)


def _usage_shares(encoder: TextEncoder, terms: IntArray, cells: WeightedCells) -> FloatArray:
    """For each term, the weighted share of the texts that use it."""
    is_used = encoder.tf_idf(cells.column)[:, terms] > 0
    return cells.weights @ is_used / cells.weights.sum()
