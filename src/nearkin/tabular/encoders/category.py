"""Categories: one-hot for the common levels and, where there are many levels, target encoding for all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from nearkin.runtime.errors import require_equal
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.categories import KeyMatcher
from nearkin.tables.table import Column
from nearkin.tabular.encoders.base import N_BINS, Encoded, FittedColumn
from nearkin.tabular.encoders.ranks import Ranks, fit_ranks_by_outcome, rank_by_outcome
from nearkin.tabular.sample import TrainingSample

MAX_ONE_HOT = 16
MAX_UNSUPERVISED_ONE_HOT = 100  # more, since there is no target encoding to tell the other levels apart
NO_DIMENSION = -1
MAX_BINNED_LEVELS = 48
MIN_ROWS_FOR_BIN = 30  # where there are many levels
MAX_ENCODED_OUTCOMES = 3
MAX_P_VALUE = 0.005  # of taking levels that differ only by chance to differ
SHRINKAGE_RANGE = (0.5, 200)  # in rows


@dataclass(frozen=True)
class CategoryEncoder:
    """Its arrays have an entry for each *level*: each of `keys`, then a blank, then any value never seen."""

    name: str
    keys: pl.Series
    one_hot_dimensions: IntArray  # NO_DIMENSION for a rare level
    bins: np.ndarray
    target_encodings: FloatArray  # [level, outcome]; with no outcomes if target encoding is not used
    encoding_ranks: list[Ranks]  # for each of those outcomes

    def __post_init__(self) -> None:
        """Kernels trust these, and they may come from a file."""
        lengths = len(self.one_hot_dimensions), len(self.bins), len(self.target_encodings)
        require_equal("a category's encoder", len(self.keys) + 2, *lengths)
        in_range = self.one_hot_dimensions.max() < MAX_UNSUPERVISED_ONE_HOT and self.bins.max() < N_BINS
        require_equal("a category's encoder", True, in_range)

    @classmethod
    def fit(cls, column: Column, sample: TrainingSample, supervised: bool) -> FittedColumn:
        """`column` holds the sample's rows. Unless `supervised`, the coordinates owe nothing to the outcomes."""
        keys, levels = levels_in_use(column)
        n_levels = len(keys) + 2
        counts = np.bincount(levels, minlength=n_levels)
        commonest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        encodings = target_encoding(levels, sample.outcomes, n_levels, sample.weights)

        one_hot_levels = commonest_first[: MAX_ONE_HOT if supervised else MAX_UNSUPERVISED_ONE_HOT]
        one_hot_dimensions = np.full(n_levels, NO_DIMENSION)
        one_hot_dimensions[np.sort(one_hot_levels)] = np.arange(len(one_hot_levels))

        binned_levels = commonest_first[:MAX_BINNED_LEVELS]
        has_many_levels = supervised and len(commonest_first) > MAX_ONE_HOT
        if has_many_levels:  # the order of rare levels would give their outcomes away
            binned_levels = binned_levels[counts[binned_levels] >= MIN_ROWS_FOR_BIN]

        # Bins go in order of mean outcome, so that one split of a tree parts the high levels from the low. That order
        # has seen the held-out rows, so it would make mere chance look like a pattern.
        bins = np.zeros(n_levels, np.uint8)
        lowest_first = binned_levels
        held_out = np.zeros((len(levels), 0))
        if _levels_differ(levels, sample):
            lowest_first = binned_levels[np.argsort(encodings[binned_levels, 0], kind="stable")]
            if has_many_levels:
                held_out = _cross_fitted_encodings(levels, n_levels, sample)
        bins[lowest_first] = 1 + np.arange(len(lowest_first))

        kept_encodings = encodings[:, : held_out.shape[1]].copy()
        # A model that knows a row's level could read its fold's outcomes from how its encoding differs from others'.
        held_out = np.where(bins[levels, None] > 0, kept_encodings[levels], held_out)
        encoder = cls(column.type.name, keys, one_hot_dimensions, bins, kept_encodings, fit_ranks_by_outcome(held_out))
        return FittedColumn(encoder, encoder.encode_levels(levels, held_out))

    def encode(self, column: Column) -> Encoded:
        levels = self.levels(column)
        return self.encode_levels(levels, self.target_encodings[levels])

    def levels(self, column: Column) -> IntArray:
        """The level of each row of a column, whose own keys may differ from those of training."""
        blank = len(self.keys)
        unseen = blank + 1
        keys, codes = column.distinct_keys, column.values
        if len(keys) > len(codes):  # a few rows of a long table, which keep all its keys
            keys, codes = levels_in_use(column)
        level_of_key = self._matcher.positions(keys, unseen)
        return np.append(level_of_key, blank)[codes]  # either way, a blank's code gives the last

    @cached_property
    def _matcher(self) -> KeyMatcher:
        return KeyMatcher(self.keys)

    def encode_levels(self, levels: IntArray, encodings: FloatArray) -> Encoded:
        """From each row's level and its target encodings, which the score model treats as numbers."""
        one_hot = self.one_hot_dimensions[levels][:, None] == np.arange(self.one_hot_dimensions.max() + 1)
        by_outcome = rank_by_outcome(self.encoding_ranks, encodings)
        return Encoded(
            coordinates=np.column_stack([one_hot, *(ranked.ranks / 2 for ranked in by_outcome)]),
            bins=[self.bins[levels], *(ranked.bins for ranked in by_outcome)],
            ordered=[False] + [True] * len(by_outcome),
        )


def levels_in_use(column: Column) -> tuple[pl.Series, IntArray]:
    """The keys that occur in the column's rows, and each row's position in them. Blanks come after the last."""
    blank = len(column.distinct_keys)
    codes = np.where(column.missing, blank, column.values)
    is_used = np.bincount(codes, minlength=blank) > 0
    return column.distinct_keys.gather(np.flatnonzero(is_used[:blank])), (is_used.cumsum() - 1)[codes]


def _levels_differ(levels: IntArray, sample: TrainingSample) -> bool:
    """Whether the levels' mean outcomes differ by more than chance, by a chi-squared test."""
    weights = sample.weights
    centered = sample.outcomes - sample.mean(sample.outcomes.T)
    variances = np.bincount(levels, weights**2)
    in_use = variances > 0
    squares = sum(np.bincount(levels, weights * outcome)[in_use] ** 2 for outcome in centered.T)
    variance = sample.mean(centered.T**2).mean()
    if variance < 1e-12:
        return False
    degrees = (in_use.sum() - 1) * centered.shape[1]
    return bool(special.chdtrc(degrees, (squares / variances[in_use]).sum() / variance) < MAX_P_VALUE)


def _cross_fitted_encodings(levels: IntArray, n_levels: int, sample: TrainingSample) -> FloatArray:
    """[row, outcome]: the target encoding of each row's level, from the other folds."""
    outcomes = sample.outcomes[:, :MAX_ENCODED_OUTCOMES]
    held_out = np.zeros(outcomes.shape)
    for train, test in sample.splits():
        held_out[test] = target_encoding(levels[train], outcomes[train], n_levels, sample.weights[train])[levels[test]]
    return held_out


def target_encoding(
    levels: IntArray, outcomes: FloatArray, n_levels: int, weights: FloatArray | None = None
) -> FloatArray:
    """[level, outcome]: each level's mean outcome less the overall mean, shrunk towards 0.

    This is the empirical Bayes encoding of Micci-Barreca (2001). The more that the levels seem to differ only by
    chance, the more rows at the overall mean are added to each.
    """
    weights = np.ones(len(levels)) if weights is None else weights
    weights = weights * weights.sum() / (weights**2).sum()  # so that they add up to the rows that they are worth
    counts = np.bincount(levels, weights, n_levels)[:, None]
    centered = outcomes - np.average(outcomes, axis=0, weights=weights)
    sums = np.column_stack([np.bincount(levels, outcome * weights, n_levels) for outcome in centered.T])
    variance = np.average(centered**2, axis=0, weights=weights).sum() or 1.0
    explained_squares = (sums**2 / counts.clip(1)).sum()
    variance_between = (explained_squares - variance * np.count_nonzero(counts)) / weights.sum()  # beyond chance
    shrinkage = np.clip(variance / max(variance_between, 1e-9) - 1, *SHRINKAGE_RANGE)
    return sums / (counts + shrinkage)
