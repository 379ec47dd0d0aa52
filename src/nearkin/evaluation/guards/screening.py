"""How well each column predicts the target by itself: a cheap first look for leaks, which fits no k-NN model."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.distance import DistanceOptions, fit_encoder
from nearkin.tabular.encoders import target_encoding
from nearkin.tabular.sample import TrainingSample, draw_sample
from nearkin.voting.scores import roc_auc

ENCODING = DistanceOptions(scaling="rank", learn=True, score_coordinate=True, pca=None)

# Numbers and dates are cut into a bin for every so many rows, within limits.
ROWS_PER_BIN = 20
MIN_BINS = 8
MAX_BINS = 64

MIN_PURE_BIN_ROWS = 5  # a smaller bin may hold only responders by chance
MIN_PURE_ROWS = 100  # in all the pure bins of a column


class ColumnScreen(NamedTuple):
    scores: dict[str, float]  # each column's held-out score by itself: AUC for two classes, else R²
    pure_columns: list[str]  # those with common values that always mean a response


def screen_columns(data: Dataset, groups: IntArray | None, seed: int) -> ColumnScreen:
    """Predict a sample of the rows from each column but the text ones, by the mean outcome in each of its bins."""
    sample = draw_sample(data.table, data.target, groups, seed)
    screen = ColumnScreen(scores={}, pure_columns=[])
    for column in sample.table.features:
        if column.type.kind == "text":
            continue
        bins = _bins(column, sample)
        screen.scores[column.type.name] = _held_out_score(bins, sample)
        if sample.binary and _count_pure_rows(bins, sample.outcomes[:, 0]) >= MIN_PURE_ROWS:
            screen.pure_columns.append(column.type.name)
    return screen


def _bins(column: Column, sample: TrainingSample) -> IntArray:
    """The bin of each row: its category, or a range of numbers or dates."""
    _, encoded = fit_encoder(column, sample, ENCODING)
    bins = encoded.bins[-1].astype(np.int64)
    n_bins = max(MIN_BINS, min(MAX_BINS, len(bins) // ROWS_PER_BIN))
    if encoded.ordered[-1] and bins.max() > n_bins:
        return -(-bins * n_bins // bins.max())  # rounded up, so that nothing joins the blanks in bin 0
    return bins


def _held_out_score(bins: IntArray, sample: TrainingSample) -> float:
    predicted = np.empty(sample.outcomes.shape)
    for train, test in sample.splits():
        bin_means = target_encoding(bins[train], sample.outcomes[train], bins.max() + 1)
        predicted[test] = bin_means[bins[test]]
    if sample.binary:
        return float(roc_auc(sample.outcomes[:, 0] > 0, predicted)[0])
    return 1 - ((sample.outcomes - predicted) ** 2).sum(axis=1).mean()  # R², as the outcomes have variance 1


def _count_pure_rows(bins: IntArray, responded: FloatArray) -> int:
    """The rows in bins of a fair size that hold only responders."""
    sizes = np.bincount(bins)
    is_pure = (np.bincount(bins, responded) == sizes) & (sizes >= MIN_PURE_BIN_ROWS)
    return int(sizes[is_pure].sum())
