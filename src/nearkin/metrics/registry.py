"""From a distance's name and parameters, as scikit-learn and SciPy spell them, to a `Metric`.

METRICS holds a *factory* for each name: a function of the training rows `X` and of the user's `metric_params`, as
keywords. It checks them, learns from `X` what they leave out, and returns the `Metric`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nearkin.metrics.base import TINY, Metric
from nearkin.metrics.boolean import Jaccard, RogersTanimoto, RussellRao, Yule
from nearkin.metrics.cosine import Correlation, Cosine
from nearkin.metrics.distributions import ChiSquared, Hellinger, JensenShannon
from nearkin.metrics.haversine import Haversine
from nearkin.metrics.inner_product import InnerProduct
from nearkin.metrics.mahalanobis import Mahalanobis
from nearkin.metrics.minkowski import Chebyshev, Euclidean, Manhattan, Minkowski, SquaredEuclidean
from nearkin.metrics.missing_values import Gower, NanEuclidean
from nearkin.metrics.ratios import BrayCurtis, Canberra, Hamming
from nearkin.metrics.whitening import factor_from_covariance, factor_from_inverse, factor_from_rows
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import FloatArray, Matrix

Factory: TypeAlias = Callable[..., Metric]
# The keys of METRICS, for type checkers.
MetricName = Literal[
    "braycurtis",
    "canberra",
    "chebyshev",
    "chi2",
    "cityblock",
    "correlation",
    "cosine",
    "dice",
    "euclidean",
    "gower",
    "hamming",
    "haversine",
    "hellinger",
    "infinity",
    "inner_product",
    "jaccard",
    "jensenshannon",
    "l1",
    "l2",
    "mahalanobis",
    "manhattan",
    "minkowski",
    "nan_euclidean",
    "p",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalmichener",
    "sokalsneath",
    "sqeuclidean",
    "yule",
]

MIN_VARIANCE = 1e-300  # its reciprocal must be finite


def _column_numbers(X: Matrix, name: str, given: ArrayLike) -> FloatArray:
    """A checked copy of the parameter `name`, which has a number for each column."""
    numbers = np.array(given, dtype=np.float64)
    valid = numbers.shape == X.shape[1:] and np.isfinite(numbers).all() and numbers.min() >= 0
    require(valid, name, f"{X.shape[1]} finite, non-negative numbers, one for each column", given)
    return numbers


def _weights(X: Matrix, w: ArrayLike | None) -> FloatArray | None:
    return None if w is None else _column_numbers(X, "w", w)


def _ratio_weights(X: Matrix, w: ArrayLike | None) -> FloatArray | None:
    """Weights for a ratio, scaled to at most 1 so that its sums cannot overflow. A power of two does that exactly."""
    weights = _weights(X, w)
    if weights is None:
        return None
    _, exponent = np.frexp(weights.max())
    return np.ldexp(weights, -exponent)


def _plain(metric_class: type[Metric]) -> Factory:
    """The factory for a distance that takes no parameter."""
    return lambda X: metric_class(X.shape[1])


def _weighted(metric_class: type[Metric]) -> Factory:
    """The factory for a distance whose only parameter is the column weights, `w`."""
    return lambda X, w=None: metric_class(X.shape[1], _weights(X, w))


def _minkowski(X: Matrix, p: float = 2, w: ArrayLike | None = None) -> Metric:
    """The powers 1, 2 and infinity have quicker classes of their own."""
    require(isinstance(p, int | float | np.number) and p > 0, "p", "a number above 0", p)
    n_columns = X.shape[1]
    weights = _weights(X, w)
    if p == 1:
        return Manhattan(n_columns, weights)
    if p == 2:
        return Euclidean(n_columns, weights)
    if p == np.inf:
        return Chebyshev(n_columns, None if weights is None else np.sign(weights))
    if p > 1 and weights is not None:
        return Minkowski(n_columns, np.sign(weights), p=float(p), weight_roots=weights ** (1 / p))
    return Minkowski(n_columns, weights, p=float(p))


def _variances(X: np.ndarray, name: str) -> FloatArray:
    """That of each column, for the distance called `name`, or an error that blames the rows."""
    if len(X) < 2:
        raise InputError(f"Metric {name!r} learns from the spread of the rows, so it needs two or more. Or give 'V'.")
    variances = np.var(X, axis=0, ddof=1, dtype=np.float64)
    if not np.isfinite(variances).all():
        raise InputError("Input X contains NaN, infinity or values too large to square. Fill, drop or rescale them.")
    if (X.min(axis=0) < X.max(axis=0))[variances < TINY].any():
        raise InputError("A column varies so little that its variance would underflow float64. Rescale X.")
    return variances


def _standardized_euclidean(X: np.ndarray, V: ArrayLike | None = None) -> Metric:
    """`V` holds the variance of each column."""
    if V is None:  # a constant column cannot tell rows apart, so it gets no weight
        variances = _variances(X, "seuclidean")
        variances[X.min(axis=0) == X.max(axis=0)] = np.inf
    else:
        variances = _column_numbers(X, "V", V)
    if (is_tiny := variances < MIN_VARIANCE).any():
        raise InputError(f"Column {is_tiny.argmax()} has no variance, which 'seuclidean' divides by. Drop it.")
    return Euclidean(X.shape[1], 1 / variances)


def _mahalanobis(X: np.ndarray, VI: ArrayLike | None = None, V: ArrayLike | None = None) -> Metric:
    """`V` is the covariance matrix, and `VI`, which takes precedence, is its inverse."""
    n_columns = X.shape[1]
    if VI is not None:
        factor = factor_from_inverse(VI, n_columns)
    elif V is not None:
        factor = factor_from_covariance(V, n_columns)
    else:
        _variances(X, "mahalanobis")
        factor = factor_from_rows(X)
    return Mahalanobis(n_columns, factor=np.ascontiguousarray(factor), origin=X[:1].astype(np.float64))


def _hamming(X: np.ndarray, w: ArrayLike | None = None) -> Metric:
    weights = _ratio_weights(X, w)
    require(weights is None or weights.any(), "w", "above 0 for some column", w)
    total_weight = X.shape[1] if weights is None else weights.sum()
    return Hamming(X.shape[1], weights, total_weight=float(total_weight))


def _gower(
    X: np.ndarray,
    categorical: Sequence[int] | np.ndarray = (),
    ranges: ArrayLike | None = None,
    w: ArrayLike | None = None,
) -> Metric:
    """`categorical` is a list of column numbers or a mask, and `ranges` holds each column's largest less its least."""
    if ranges is None:
        ranges = np.nan_to_num(np.fmax.reduce(X, axis=0).astype(np.float64) - np.fmin.reduce(X, axis=0))
    checked_ranges = _column_numbers(X, "ranges", ranges)
    try:
        if len(categorical):
            checked_ranges[np.asarray(categorical)] = 0
    except (IndexError, TypeError):
        require(False, "categorical", "a list of column numbers, or a mask", categorical)
    weights = _ratio_weights(X, np.ones(X.shape[1]) if w is None else w)
    return Gower(X.shape[1], weights, ranges=checked_ranges)


METRICS: dict[str, Factory] = {
    **dict.fromkeys(["minkowski", "p"], _minkowski),
    **dict.fromkeys(["euclidean", "l2"], _weighted(Euclidean)),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], _weighted(Manhattan)),
    **dict.fromkeys(["chebyshev", "infinity"], lambda X, w=None: _minkowski(X, np.inf, w)),
    **dict.fromkeys(["rogerstanimoto", "sokalmichener"], _plain(RogersTanimoto)),
    "sqeuclidean": _weighted(SquaredEuclidean),
    "seuclidean": _standardized_euclidean,
    "mahalanobis": _mahalanobis,
    "cosine": _plain(Cosine),
    "correlation": _plain(Correlation),
    "inner_product": _plain(InnerProduct),
    "haversine": _plain(Haversine),
    "canberra": _weighted(Canberra),
    "braycurtis": lambda X, w=None: BrayCurtis(X.shape[1], _ratio_weights(X, w)),
    "hamming": _hamming,
    "jaccard": _plain(Jaccard),
    "dice": lambda X: Jaccard(X.shape[1], mismatch_weight=0.5),
    "sokalsneath": lambda X: Jaccard(X.shape[1], mismatch_weight=2.0),
    "russellrao": _plain(RussellRao),
    "yule": _plain(Yule),
    "nan_euclidean": _plain(NanEuclidean),
    "gower": _gower,
    "chi2": _plain(ChiSquared),
    "hellinger": _plain(Hellinger),
    "jensenshannon": _plain(JensenShannon),
}
# The names that accept sparse rows, and those that accept NaN.
SPARSE_METRICS = (
    *("cityblock", "cosine", "euclidean", "l1", "l2", "manhattan", "minkowski", "p", "sqeuclidean"),
    *("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath", "yule"),
)
NAN_METRICS = ("nan_euclidean", "gower")
# The distances that learn from the training rows, unless they are given one of these parameters.
LEARNED_FROM_ROWS = {"seuclidean": {"V"}, "mahalanobis": {"V", "VI"}, "gower": {"ranges"}}


def make_metric(name: str, parameters: Mapping[str, object], X: Matrix) -> Metric:
    """The distance called `name`, for rows like `X`, from which it learns what `parameters` leave out."""
    if name not in METRICS:
        raise InputError(f"Metric {name!r} not valid. Use a callable, or one of: {', '.join(sorted(METRICS))}.")
    if not isinstance(X, np.ndarray) and name not in SPARSE_METRICS:
        raise InputError(f"Metric {name!r} not valid for sparse input. Use one of: {', '.join(SPARSE_METRICS)}.")
    factory = METRICS[name]
    if parameters:
        _, *accepted = inspect.signature(factory).parameters  # the first is X
        if unknown := set(parameters) - set(accepted):
            raise InputError(f"Metric {name!r} has no parameter {min(unknown)!r}. Remove it from metric_params.")
    return factory(X, **parameters)


def learns_from_rows(metric: object, parameters: Mapping[str, object]) -> bool:
    """Whether this distance, with these parameters, depends on the training rows."""
    given = LEARNED_FROM_ROWS.get(metric) if isinstance(metric, str) else None
    return given is not None and all(parameters.get(name) is None for name in given)
