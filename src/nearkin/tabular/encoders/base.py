"""What every encoder does, and what it returns."""

from typing import NamedTuple, Protocol

import numpy as np

from nearkin.tables.table import Column

N_BINS = 128  # bin 0 stands for a missing or rare value


class Encoded(NamedTuple):
    """The rows of one column, as numbers. To the score model, each array of `bins` is one *feature*."""

    coordinates: np.ndarray  # [row, dimension], before the column is weighted
    bins: list[np.ndarray]  # [feature][row]: uint8, below N_BINS
    ordered: list[bool]  # for each feature, whether neighbouring bins are alike


class Encoder(Protocol):
    """A fitted mapping from one column's cells to numbers."""

    @property
    def name(self) -> str:
        """The name of the column."""

    def encode(self, column: Column) -> Encoded:
        """Encode any rows, with blanks and unseen values too. A row's result depends on no other row given."""


class FittedColumn(NamedTuple):
    """What fitting an encoder gives.

    An encoder that learns from the outcomes *cross-fits* its training rows: each is encoded by what the other folds
    taught, so that it lies where a new row like it would. So `encoded` may differ from what `encode` gives for them.
    """

    encoder: Encoder
    encoded: Encoded


def stack_bins(columns: list[Encoded]) -> np.ndarray:
    """The input of the score model: [feature, row]."""
    return np.stack([feature_bins for column in columns for feature_bins in column.bins])
