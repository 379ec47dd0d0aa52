"""Ranks, without `scipy.stats`, which is slow to import."""

import numpy as np

from nearkin.runtime.types import FloatArray


def average_ranks(values: np.ndarray) -> FloatArray:
    """The rank of each value, from 1. Equal values share the mean of their ranks.

    >>> average_ranks(np.array([30, 10, 30, 20])).tolist()
    [3.5, 1.0, 3.5, 2.0]
    """
    return weight_below(values) + 0.5


def weight_below(values: np.ndarray, weights: FloatArray | None = None) -> FloatArray:
    """For each value, the weight of the lower ones and half that of the equal ones, itself included."""
    _, positions = np.unique(values, return_inverse=True)
    totals = np.bincount(positions, weights)
    return (totals.cumsum() - totals / 2)[positions]
