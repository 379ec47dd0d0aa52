"""Accepting the rows, targets and weights that scikit-learn accepts, with a short cut for plain arrays."""

from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, Matrix, MatrixLike

# Values are checked by the index, in parallel and in the same pass that copies them.
ARRAY_CHECKS = {"accept_sparse": True, "ensure_all_finite": False}
ALL_WEIGHTS_ZERO = "Every sample weight is zero, which leaves no rows. Give some of them a weight."


def _is_plain(X: MatrixLike) -> TypeGuard[np.ndarray]:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def _numeric(X: Matrix) -> Matrix:
    if X.dtype.kind in "mM":
        raise InputError(
            "X holds dates or durations. Convert them to numbers, or use TableClassifier or TableRegressor."
        )
    return X.astype(np.float64) if X.dtype.kind == "O" else X


def as_rows(X: MatrixLike) -> Matrix:
    """X as a numeric 2-D array or sparse matrix."""
    return X if _is_plain(X) else _numeric(check_array(X, **ARRAY_CHECKS))


def validated_rows(estimator: BaseEstimator, X: MatrixLike, reset: bool) -> Matrix:
    """As `as_rows`, and records (with `reset`) or checks the number and names of the columns.

    scikit-learn's `validate_data` takes longer than a small search, so it runs only where it has something to do.
    """
    if _is_plain(X) and "feature_names_in_" not in vars(estimator):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    return _numeric(validate_data(estimator, X, reset=reset, **ARRAY_CHECKS))


def validated_target(estimator: BaseEstimator, y: MatrixLike | None, n_rows: int) -> np.ndarray:
    """y as a dense array of any type, with an entry for each row."""
    if y is None:
        raise InputError(
            f"This {type(estimator).__name__} estimator requires y to be passed, but the target y is None."
        )
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU":
        target = y
    else:
        dense = sparse.csr_array(y).toarray() if sparse.issparse(y) else y
        target = check_array(dense, ensure_2d=False, dtype=None, input_name="y", estimator=estimator)
    if len(target) != n_rows:
        raise InputError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows}, y has {len(target)}."
        )
    return target


def validated_weights(sample_weight: ArrayLike | None, n_rows: int) -> FloatArray:
    """A new array with a weight for each row, from None, one number or one for each."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        weights = np.full(n_rows, sample_weight, np.float64)
    else:
        weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {n_rows} rows.")
    if not (weights.min() >= 0 and weights.sum() < 1e300):
        raise InputError(
            "Negative values in data passed to `sample_weight`, or vast ones. A weight counts copies of a row."
        )
    if not weights.any():
        raise InputError(ALL_WEIGHTS_ZERO)
    return np.ascontiguousarray(weights)


def weight_scale(total_weight: float, n_positive: int) -> float:
    """The factor that brings positive sample weights to a mean of at least 1.

    A weight counts copies of a row. Shares that add up to 1, or weights of 0.01 each, mean no such thing: as counts,
    they would make k neighbours stand for far more rows.
    """
    return max(1.0, n_positive / total_weight)


def check_sorting(sort_results: bool, return_distance: bool) -> None:
    """As in scikit-learn, the results of a radius search are sorted only together with their distances."""
    if sort_results and not return_distance:
        raise InputError("return_distance must be True if sort_results is True.")
