"""What the training rows covered, to tell when a query lies outside it."""

import re
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.categories import match_keys
from nearkin.tables.spelling import name_words
from nearkin.tables.table import Column, Table
from nearkin.tabular.dates.day_counts import YEAR

MARGIN = 0.1  # of the range, by which a value may pass either end
DAYS_SINCE = re.compile(r"(?=.*\bdays\b).*\b(?:recency|tenure|since|ago|age)\b")  # a heading, as words

# The lowest and highest of a number or date, the keys of a category, or None for text, which has no limit.
Limit: TypeAlias = FloatArray | pl.Series | None


@dataclass(frozen=True)
class Ranges:
    """The limit of each feature, by its name."""

    limits: dict[str, Limit]

    @classmethod
    def fit(cls, table: Table) -> Self:
        return cls({column.type.name: _limit(column) for column in table.features})

    def exceeded(self, table: Table) -> dict[str, BoolArray]:
        """For each feature, which rows are clearly beyond its limit. A blank never is."""
        return {name: _is_beyond(table.columns[name], limit) for name, limit in self.limits.items()}


def _limit(column: Column) -> Limit:
    if column.type.kind == "text":
        return None
    known = column.values[~column.missing]
    if column.type.kind == "category":
        return column.distinct_keys.gather(np.unique(known))
    return np.array([known.min(initial=np.inf), known.max(initial=-np.inf)])


def _is_beyond(column: Column, limit: Limit) -> BoolArray:
    if limit is None:
        return np.zeros(len(column.values), bool)
    if isinstance(limit, pl.Series):
        is_unseen = match_keys(column.distinct_keys, limit).is_null().to_numpy()
        return np.append(is_unseen, False)[column.values]  # a blank's value is -1
    low, high = _widened(column, *limit.tolist())
    return (column.values < low) | (column.values > high)


def _widened(column: Column, low: float, high: float) -> tuple[float, float]:
    """The limits with room for what any later file holds: slightly new extremes, and ages that have grown."""
    if low > high:  # every training row was blank
        return low, high
    below, above = (_margin(end, high - low) for end in (low, high))
    if column.type.kind == "date":  # which counts from the as-of date, so the oldest is the lowest
        below = min(YEAR, max(below, -low))
    elif DAYS_SINCE.match(name_words(column.type.name)):
        above = max(above, min(YEAR, high))
    return low - below, high + above


def _margin(end: float, span: float) -> float:
    """A long tail at the other end must not hide a change of sign or of unit. A count from 1 may still fall to 0."""
    return min(MARGIN * span, abs(end) if abs(end) <= 1 else abs(end) / 2)
