"""Functions that the oldest supported NumPy and SciPy lack, written so that every version runs the same code."""

import numpy as np
from numpy.typing import ArrayLike

from nearkin.runtime.types import FloatArray


def trapezoid(y: np.ndarray, x: np.ndarray) -> float:
    """The area under the straight lines that join the points.

    >>> trapezoid(np.array([0, 2, 2]), np.array([0, 1, 3]))
    5.0
    """
    return float((np.diff(x) * (y[1:] + y[:-1]) / 2).sum())


def weighted_quantiles(values: np.ndarray, shares: ArrayLike, weights: FloatArray) -> np.ndarray:
    """For each share, which is above 0, the least value that has so much of the weight at or below it.

    This is NumPy's method "inverted_cdf". No value may be NaN.

    >>> weighted_quantiles(np.array([30, 10, 20]), [0.25, 0.5, 0.75], np.array([2.0, 1.0, 1.0])).tolist()
    [10, 20, 30]
    """
    order = np.argsort(values, kind="stable")
    cumulative = np.cumsum(weights[order], dtype=np.float64)
    return values[order[np.searchsorted(cumulative / cumulative[-1], shares)]]


def index_dtype(largest: int) -> type[np.int32 | np.int64]:
    """The type in which SciPy keeps a sparse matrix's indices, given the largest of its sizes and counts.

    >>> index_dtype(2**31 - 1).__name__, index_dtype(2**31).__name__
    ('int32', 'int64')
    """
    return np.int32 if largest <= np.iinfo(np.int32).max else np.int64
