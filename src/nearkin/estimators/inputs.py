"""Accepting what scikit-learn's neighbour classes accept, with a short cut for plain arrays."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import DistanceMetric
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from nearkin.runtime.errors import InputError, require

# Values are checked by the index, in parallel and in the same pass that copies them.
ARRAY_CHECKS: dict[str, Any] = {"accept_sparse": True, "ensure_all_finite": False}


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def as_rows(X: Any) -> Any:
    return X if _is_plain(X) else _numeric(check_array(X, **ARRAY_CHECKS))


def _numeric(X: Any) -> Any:
    if X.dtype.kind in "mM":
        raise InputError(
            "X holds dates or durations. Convert them to numbers, or use TableClassifier or TableRegressor."
        )
    return X.astype(np.float64) if X.dtype.kind == "O" else X


def validated_rows(estimator: Any, X: Any, reset: bool) -> Any:
    """`validate_data`, which takes longer than a small search, only where it has something to do."""
    if _is_plain(X) and "feature_names_in_" not in vars(estimator):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    return _numeric(validate_data(estimator, X, reset=reset, **ARRAY_CHECKS))


def validated_target(estimator: Any, y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError(
            f"This {type(estimator).__name__} estimator requires y to be passed, but the target y is None."
        )
    if sparse.issparse(y):
        y = y.toarray()
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU"):
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=estimator)
    if len(y) != rows:
        raise InputError(f"Found input variables with inconsistent numbers of samples: X has {rows}, y has {len(y)}.")
    return y


def validated_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(sample_weight, dtype=np.float64) if np.isscalar(sample_weight) else None
    if weights is None:
        weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {rows} rows.")
    if not (weights.min() >= 0 and weights.sum() < 1e300):
        raise InputError(
            "Negative values in data passed to `sample_weight`, or vast ones. A weight counts copies of a row."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero, which leaves no rows. Rescale them: 1 stands for one row.")
    return np.full(rows, weights) if weights.ndim == 0 else np.ascontiguousarray(weights)


def effective_metric(metric: Any, p: Any, metric_params: Any) -> tuple[Any, dict[str, Any]]:
    """The name and parameters that scikit-learn would report."""
    known = isinstance(metric, str | DistanceMetric) or callable(metric) or hasattr(metric, "pairwise")
    require(known, "metric", "a name, a callable or a DistanceMetric", metric)
    require(metric_params is None or isinstance(metric_params, dict), "metric_params", "a dict or None", metric_params)
    require(p is None or (isinstance(p, int | float | np.number) and p > 0), "p", "a number above 0", p)
    parameters = dict(metric_params or {})
    if "p" in parameters and p is not None:
        warnings.warn("Parameter p is found in metric_params, so the estimator's own p is ignored.", SyntaxWarning, 4)
    if metric in ("minkowski", "p"):
        parameters = {"p": 2 if p is None else p, "w": None} | parameters
        named = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(parameters["p"])
        if named and parameters["w"] is None:
            return named, {name: value for name, value in parameters.items() if name not in ("p", "w")}
    return metric, parameters


def searchable_metric(metric: Any, parameters: dict[str, Any]) -> tuple[str | Callable, dict[str, Any]]:
    """Translate scikit-learn's `DistanceMetric` objects and `"pyfunc"` to a name or a function."""
    if metric == "pyfunc":
        require("func" in parameters, "metric_params", "a dict with 'func' for metric='pyfunc'", parameters)
        return parameters["func"], {name: value for name, value in parameters.items() if name != "func"}
    if isinstance(metric, str) or callable(metric):
        return metric, parameters
    name = re.sub(r"Distance\d*$", "", type(metric).__name__).lower()
    p, vector, matrix, *function = metric.__getstate__()  # its pickled form is the only view of its parameters
    if function:
        return function[0], function[1] or {}
    own = {
        "minkowski": {"p": p, "w": vector if len(vector) else None},
        "seuclidean": {"V": vector},
        "mahalanobis": {"VI": matrix},
    }
    return name, own.get(name, {})
