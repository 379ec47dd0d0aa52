"""A table as ranks, in which pairs of rows are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.table import CONTACT_DETAIL, Column, Table
from nearkin.voting.targets import Target

MAX_COLUMNS = 40  # of a wider table, those with the most distinct values are compared
MAX_PAIRS = 3000  # to measure anything by
MIN_UNEXPLAINED_GAP = 0.5  # of the gap between random rows. A column with less in control pairs is derived


class Pairs(NamedTuple):
    """Pairs of rows, by their numbers."""

    first: IntArray
    second: IntArray

    def take(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen])


@dataclass(frozen=True)
class Cells:
    """The features, contact details and outcome of rows that are in a scattered order."""

    names: list[str]
    ranks: np.ndarray  # [column, row], from 0 to 1, and NaN for a blank
    is_ordered: BoolArray  # for each column: numbers and dates are, and labels are not
    n_values: FloatArray  # for each column, 1 over the chance that two of its cells are equal
    outcomes: np.ndarray  # classes, or the ranks of numbers
    has_classes: bool

    @classmethod
    def of(cls, table: Table, target: Target) -> Self:
        contact_details = [column for column in table.columns.values() if column.type.reason == CONTACT_DETAIL]
        ranked = [(column, *_ranks(column.values, column.missing)) for column in table.features + contact_details]
        ranked.sort(key=lambda entry: (-entry[2], entry[0].type.name))
        columns: tuple[Column, ...]
        columns, ranks, n_values = zip(*ranked[:MAX_COLUMNS], strict=True)
        has_classes = target.task == "classification"
        return cls(
            names=[column.type.name for column in columns],
            ranks=np.array(ranks),
            is_ordered=np.array([column.type.kind in ("number", "date") for column in columns]),
            n_values=np.array(n_values),
            outcomes=target.values if has_classes else _ranks(target.values, np.isnan(target.values))[0],
            has_classes=has_classes,
        )

    @property
    def n_rows(self) -> int:
        return len(self.outcomes)

    def take(self, rows: IntArray) -> Self:
        return replace(self, ranks=self.ranks.take(rows, axis=1), outcomes=self.outcomes[rows])

    def only(self, columns: IntArray) -> Self:
        return replace(
            self,
            names=[self.names[column] for column in columns],
            ranks=self.ranks[columns],
            is_ordered=self.is_ordered[columns],
            n_values=self.n_values[columns],
        )

    def gaps(self, pairs: Pairs) -> np.ndarray:
        """[column, pair]: the difference in rank, 1 for labels that differ, and NaN where either cell is blank."""
        gaps = np.abs(self.ranks.take(pairs.first, axis=1) - self.ranks.take(pairs.second, axis=1))
        gaps[~self.is_ordered] = np.ceil(gaps[~self.is_ordered])
        return gaps

    def outcome_gaps(self, pairs: Pairs) -> FloatArray:
        """For each pair, 1 if the classes differ, or the squared difference in rank."""
        first, second = self.outcomes[pairs.first], self.outcomes[pairs.second]
        return (first != second if self.has_classes else (first - second) ** 2).astype(np.float64)

    @cached_property
    def random_pairs(self) -> Pairs:
        first, steps = np.random.default_rng(0).integers([[0], [1]], self.n_rows, (2, MAX_PAIRS))
        return Pairs(first, (first + steps) % self.n_rows)

    @cached_property
    def random_gaps(self) -> np.ndarray:
        return self.gaps(self.random_pairs)

    @cached_property
    def usual_gaps(self) -> FloatArray:
        """Each column's mean gap between random rows."""
        return mean_gaps(self.random_gaps)

    def are_unexplained(self, control_gaps: np.ndarray) -> BoolArray:
        """For each column, whether control pairs differ in it too freely for it to follow from what they share."""
        return mean_gaps(control_gaps) > MIN_UNEXPLAINED_GAP * self.usual_gaps


def mean_gaps(gaps: np.ndarray) -> FloatArray:
    """The mean of each column's gaps that are known, or NaN if none is."""
    is_known = ~np.isnan(gaps)
    with np.errstate(invalid="ignore"):
        return np.fmax(gaps, 0).sum(axis=1) / is_known.sum(axis=1)


def _ranks(values: np.ndarray, missing: BoolArray) -> tuple[np.ndarray, float]:
    """Each cell's middle rank, and 1 over the chance that two cells are equal."""
    _, codes, counts = np.unique(values[~missing], return_inverse=True, return_counts=True)
    shares = counts / max(len(codes), 1)
    ranks = np.full(len(values), np.nan, np.float32)
    ranks[~missing] = (shares.cumsum() - shares / 2)[codes]
    return ranks, 1 / ((shares**2).sum() or 1)
