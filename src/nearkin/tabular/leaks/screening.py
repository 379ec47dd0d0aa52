"""How well columns predict the target, by the mean outcome in each of their bins. No k-NN model is fitted."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl
from scipy import sparse, special

from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import first_rows, group_numbers
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders import TextEncoder, target_encoding
from nearkin.tabular.sample import Fold, TrainingSample, draw_sample
from nearkin.voting.scorers import roc_auc
from nearkin.voting.targets import BinaryTarget, Target

MAX_ROWS = 12_000
MIN_ROWS_KEPT_OF_CLASS = 200
MIN_CUSTOMERS = 100  # with fewer, every row of each is kept
MAX_CLASSES_SCORED = 12  # the largest
MIN_SHARE_OF_USUAL_AMOUNT = 0.1  # for one amount, such as 0, to stand for no response
MAX_STACKED_COLUMNS = 30

MAX_HONEST_AUC = 0.91
MAX_HONEST_R2 = 0.89
STANDARD_ERRORS = 2  # by which a score must pass those

# Numbers and dates are cut into a bin for every so many rows, within limits.
ROWS_PER_BIN = 20
MIN_BINS = 8
MAX_BINS = 64


@dataclass(frozen=True)
class Screen:
    """A sample of a table that keeps its rare classes. Its *score* is R² for amounts, and else the classes' mean AUC.

    Amounts have classes too: 1 for a response, and 0 for the usual amount, if there is one.
    """

    sample: TrainingSample  # whose outcomes are the amount, or 0 or 1 for each class that is scored
    is_amount: bool
    amounts: FloatArray  # the target's values, unscaled
    classes: IntArray  # of each row. Of two, 1 is the positive class
    class_shares: FloatArray  # in the whole table

    @classmethod
    def draw(cls, table: Table, target: Target, groups: IntArray | None, seed: int) -> "Screen":
        classes = _classes(target)
        groups = np.arange(table.n_rows) if groups is None else groups
        rows = _choose_rows(classes, groups, seed)
        sample = draw_sample(table.take(rows), target.take(rows), group_numbers(groups[rows]), seed)
        sampled_classes = classes[rows[sample.rows]]
        shares = np.bincount(classes) / len(classes)
        if len(shares) > 2:
            largest = np.argsort(-shares, kind="stable")[:MAX_CLASSES_SCORED]
            sample = replace(sample, outcomes=(sampled_classes[:, None] == largest).astype(np.float64))
        amounts = target.values[rows[sample.rows]].astype(np.float64)
        return cls(sample, target.task == "regression", amounts, sampled_classes, shares)

    @property
    def outcomes(self) -> FloatArray:
        return self.sample.outcomes

    @property
    def honest_limit(self) -> float:
        """The best score that one column is taken to reach honestly."""
        return MAX_HONEST_R2 if self.is_amount else MAX_HONEST_AUC

    @functools.cached_property
    def _folds(self) -> list[Fold]:
        return self.sample.splits()

    def predict(self, column: Column) -> FloatArray:
        """[row, outcome], from this column and the rows of the other folds."""
        if column.type.kind == "text":
            _, encoded = TextEncoder.fit(column, self.sample, supervised=True)
            by_outcome = [self.predict_from_bins(number_bins(ranks.astype(np.float64))) for ranks in encoded.bins]
            return np.column_stack([predicted[:, outcome] for outcome, predicted in enumerate(by_outcome)])
        return self.predict_from_bins(number_bins(column.values) if column.labels is None else value_codes(column))

    def words(self, column: Column) -> sparse.csr_array:
        """[row, word]: 1 where a text column has the word."""
        encoder, _ = TextEncoder.fit(column, self.sample, supervised=False)
        return cast(TextEncoder, encoder).tf_idf(column).sign()

    def predict_from_bins(self, bins: IntArray) -> FloatArray:
        """[row, outcome]: the mean in each row's bin, over the rows of the other folds."""
        predicted = np.empty(self.outcomes.shape)
        for train, test in self._folds:
            predicted[test] = target_encoding(bins[train], self.outcomes[train], bins.max() + 1)[bins[test]]
        return predicted + self.outcomes.mean(axis=0)

    def score(self, predicted: FloatArray) -> float:
        if self.is_amount:
            return float(1 - ((self.outcomes - predicted) ** 2).mean())  # the outcomes have variance 1
        pairs = zip(self.outcomes.T, predicted.T, strict=True)
        return float(np.mean([roc_auc(outcome > 0, scores[:, None])[0] for outcome, scores in pairs]))

    def straight_score(self, column: Column) -> float:
        """The score of a column's numbers as they stand, which in a small table is finer than that of their bins."""
        if column.labels is not None or column.missing.any() or not (self.is_amount or self.sample.binary):
            return 0.0
        if self.sample.binary:
            return 0.5 + abs(self.score(column.values[:, None]) - 0.5)
        by_ranks = rank_r2(column.values, self.amounts)  # which one shared outlier cannot raise
        return min(by_ranks, float(np.corrcoef(column.values, self.amounts)[0, 1] ** 2)) if by_ranks else 0.0

    def joint_score(self, predictions: Iterable[FloatArray]) -> float:
        """The score of the best weighted sum of the first of these predictions. Classes add their log odds."""
        chosen = list(predictions)[:MAX_STACKED_COLUMNS]
        stacked = np.stack([np.ones(self.outcomes.shape), *chosen], axis=-1)
        if not self.is_amount:
            stacked = special.logit(stacked.clip(0.01, 0.99))
        combined = np.empty(self.outcomes.shape)
        for outcome, values in enumerate(self.outcomes.T):
            terms = stacked[:, outcome]
            weights = np.linalg.lstsq(terms.T @ terms, terms.T @ values, rcond=None)[0]
            combined[:, outcome] = terms @ weights
        return self.score(combined)

    def is_surely_high(self, score: float) -> bool:
        """Whether a score passes `honest_limit` by more than chance."""
        if self.is_amount:
            variance = 4 * score * (1 - score) ** 2 / len(self.outcomes)
        else:  # as for normal scores, whose placements vary about a third as much as a coin of that bias
            in_class = self.outcomes.sum(axis=0)
            inverse_sizes = 1 / in_class.clip(1) + 1 / (len(self.outcomes) - in_class).clip(1)
            variance = score * (1 - score) / 3.5 * inverse_sizes.mean() / len(in_class)
        return bool(score - STANDARD_ERRORS * np.sqrt(max(variance, 0)) > self.honest_limit)


def value_codes(column: Column) -> IntArray:
    """A number from 0 for each distinct value. The blanks share one."""
    return np.unique(column.values, return_inverse=True)[1]


def number_bins(values: FloatArray) -> IntArray:
    """Ranges of about equal size, with 0 for the blanks. A value that would fill a range has one to itself."""
    n_bins = max(MIN_BINS, min(MAX_BINS, len(values) // ROWS_PER_BIN))
    known = np.isfinite(values)
    bins = np.zeros(len(values), np.int64)
    _, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranges = (counts.cumsum() - counts) * n_bins // max(1, len(codes))
    bins[known] = (1 + 2 * ranges + (counts * n_bins >= len(codes)))[codes]
    return bins


def rank_r2(first: FloatArray, second: FloatArray) -> float:
    """The square of Spearman's correlation, or 0 if either is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(np.corrcoef(average_ranks(first), average_ranks(second))[0, 1] ** 2)


def _classes(target: Target) -> IntArray:
    if isinstance(target, BinaryTarget):
        return (target.values == target.positive).astype(np.int64)
    if target.task == "classification":
        return target.values.astype(np.int64)
    amounts, counts = np.unique(target.values, return_counts=True)
    is_usual_at_an_end = counts.argmax() in (0, len(counts) - 1) or amounts[counts.argmax()] == 0
    if is_usual_at_an_end and counts.max() >= MIN_SHARE_OF_USUAL_AMOUNT * len(target.values):
        return (target.values != amounts[counts.argmax()]).astype(np.int64)
    return np.zeros(len(target.values), np.int64)


def _choose_rows(classes: IntArray, groups: IntArray, seed: int) -> IntArray:
    """Random rows, up to a quota for each class. A customer's rows of one class are no more evidence than one."""
    rows = np.random.default_rng(seed).permutation(len(classes))
    n_classes = classes.max() + 1
    if groups.max() >= MIN_CUSTOMERS:
        rows = rows[np.sort(first_rows((groups * n_classes + classes)[rows]))]
    if len(rows) <= MAX_ROWS:
        return rows
    place_in_class = (pl.Series(classes[rows]).rank("ordinal") - pl.Series(classes[rows]).rank("min")).to_numpy()
    quota = max(MAX_ROWS // n_classes, MIN_ROWS_KEPT_OF_CLASS)
    return rows[place_in_class < quota][: 2 * MAX_ROWS]
