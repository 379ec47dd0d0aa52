"""What the training rows covered, to tell when a query lies outside it."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.categories import match_keys
from nearkin.tables.table import Column, Table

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
        """For each feature, which rows are beyond its limit. A blank never is."""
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
    return (column.values < limit[0]) | (column.values > limit[1])
