"""From a distance's name and parameters, as scikit-learn and SciPy spell them, to its definition."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.boolean import Jaccard, RogersTanimoto, RussellRao, Yule
from nearkin.metrics.columnwise import BrayCurtis, Canberra, ChiSquared, Gower, Hamming, JensenShannon, NanEuclidean
from nearkin.metrics.embedded import Correlation, Cosine, Haversine, Hellinger, Mahalanobis
from nearkin.metrics.minkowski import Chebyshev, Euclidean, Manhattan, Minkowski, SquaredEuclidean
from nearkin.runtime.errors import InputError, require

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


def _numbers(X: Any, name: str, given: Any) -> Any:
    if given is None:
        return None
    numbers = np.array(given, dtype=np.float64)
    valid = numbers.shape == X.shape[1:] and np.isfinite(numbers).all() and numbers.min() >= 0
    require(valid, name, f"{X.shape[1]} finite, non-negative numbers, one for each column", given)
    return numbers


def _shares(X: Any, w: Any) -> Any:
    """Weights for a ratio, scaled exactly to at most 1, so that its sums cannot overflow."""
    weights = _numbers(X, "w", w)
    return None if weights is None else np.ldexp(weights, -np.frexp(weights.max())[1])


def _plain(kind: type[Metric], p: float = 2.0) -> Callable:
    return lambda X: kind(X.shape[1], p=p)


def _weighted(kind: type[Metric]) -> Callable:
    return lambda X, w=None: kind(X.shape[1], _numbers(X, "w", w))


def _minkowski(X: Any, p: Any = 2, w: Any = None) -> Metric:
    require(isinstance(p, int | float | np.number) and p > 0, "p", "a number above 0", p)
    weights = _numbers(X, "w", w)
    if p == np.inf and weights is not None:
        weights = np.sign(weights)
    kind = {1: Manhattan, 2: Euclidean, np.inf: Chebyshev}.get(p, Minkowski)
    if kind is Minkowski and p > 1 and weights is not None:
        return Minkowski(X.shape[1], np.sign(weights), float(p), table=weights ** (1 / p))
    return kind(X.shape[1], weights, float(p))


def _standardised(X: Any, V: Any = None) -> Metric:
    variances = _numbers(X, "V", np.var(X, axis=0, ddof=1, dtype=np.float64) if V is None else V)
    if variances.min() < 1e-300:
        raise InputError(f"Column {variances.argmin()} has no variance, which 'seuclidean' divides by. Drop it.")
    return Euclidean(X.shape[1], 1 / variances)


def _mahalanobis(X: Any, VI: Any = None, V: Any = None) -> Metric:
    if VI is None:
        try:
            VI = np.linalg.inv(np.atleast_2d(np.cov(X, rowvar=False) if V is None else V))
        except np.linalg.LinAlgError:
            raise InputError("The covariance has no inverse. Drop redundant columns, or pass 'VI'.") from None
    inverse, columns = np.asarray(VI, dtype=np.float64), X.shape[1]
    valid = inverse.shape == (columns, columns) and np.isfinite(inverse).all()
    require(valid, "VI", f"a finite {columns} by {columns} matrix", VI)
    units = np.sqrt(np.abs(inverse.diagonal()))  # without them, columns of small scale would drown in rounding
    units[units == 0] = 1
    strengths, axes = np.linalg.eigh((inverse + inverse.T) / 2 / units / units[:, None])
    require(strengths[0] >= -1e-9 * strengths[-1], "VI", "positive semi-definite", VI)
    return Mahalanobis(columns, table=np.vstack([(axes * np.sqrt(strengths.clip(0))).T * units, X[:1]]).copy("C"))


def _hamming(X: Any, w: Any = None) -> Metric:
    weights = _shares(X, w)
    require(weights is None or weights.any(), "w", "above 0 for some column", w)
    return Hamming(X.shape[1], weights, float(X.shape[1] if weights is None else weights.sum()))


def _gower(X: Any, categorical: Any = (), ranges: Any = None, w: Any = None) -> Metric:
    if ranges is None:
        ranges = np.nan_to_num(np.fmax.reduce(X, axis=0).astype(np.float64) - np.fmin.reduce(X, axis=0))
    ranges = _numbers(X, "ranges", ranges)
    try:
        ranges[np.asarray(categorical) if len(categorical) else []] = 0
    except (IndexError, TypeError):
        require(False, "categorical", "a list of column numbers, or a mask", categorical)
    return Gower(X.shape[1], _shares(X, np.ones(X.shape[1]) if w is None else w), table=ranges)


METRICS: dict[str, Callable[..., Metric]] = {
    **dict.fromkeys(["minkowski", "p"], _minkowski),
    **dict.fromkeys(["euclidean", "l2"], _weighted(Euclidean)),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], lambda X, w=None: _minkowski(X, 1, w)),
    **dict.fromkeys(["chebyshev", "infinity"], lambda X, w=None: _minkowski(X, np.inf, w)),
    **dict.fromkeys(["rogerstanimoto", "sokalmichener"], _plain(RogersTanimoto)),
    "sqeuclidean": _weighted(SquaredEuclidean),
    "seuclidean": _standardised,
    "mahalanobis": _mahalanobis,
    "cosine": _plain(Cosine, p=1e-29),
    "correlation": _plain(Correlation, p=1e-26),
    "haversine": _plain(Haversine),
    "canberra": _weighted(Canberra),
    "braycurtis": lambda X, w=None: BrayCurtis(X.shape[1], _shares(X, w)),
    "hamming": _hamming,
    "jaccard": _plain(Jaccard, p=1.0),
    "dice": _plain(Jaccard, p=0.5),
    "sokalsneath": _plain(Jaccard, p=2.0),
    "russellrao": _plain(RussellRao),
    "yule": _plain(Yule),
    "nan_euclidean": _plain(NanEuclidean),
    "gower": _gower,
    "chi2": _plain(ChiSquared),
    "hellinger": _plain(Hellinger),
    "jensenshannon": _plain(JensenShannon),
}
SPARSE_METRICS = ("cityblock", "cosine", "euclidean", "l1", "l2", "manhattan", "minkowski", "p", "sqeuclidean")
NAN_METRICS = ("nan_euclidean", "gower")
LEARNED_FROM_ROWS = {"seuclidean": {"V"}, "mahalanobis": {"V", "VI"}, "gower": {"ranges"}}


def make_metric(name: str, parameters: dict[str, Any], X: Any) -> Metric:
    """The distance called `name`, for rows like `X`, from which it learns what `parameters` leave out."""
    if name not in METRICS:
        raise InputError(f"Metric {name!r} not valid. Use a callable, or one of: {', '.join(sorted(METRICS))}.")
    if not isinstance(X, np.ndarray) and name not in SPARSE_METRICS:
        raise InputError(f"Metric {name!r} not valid for sparse input. Use one of: {', '.join(SPARSE_METRICS)}.")
    if parameters and (unknown := set(parameters) - set(list(inspect.signature(METRICS[name]).parameters)[1:])):
        raise InputError(f"Metric {name!r} has no parameter {sorted(unknown)[0]!r}. Remove it from metric_params.")
    return METRICS[name](X, **parameters)
