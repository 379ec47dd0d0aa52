"""Checking and copying rows, so that kernels can trust them and the caller's arrays stay the caller's."""

from typing import Any

import numpy as np
from scipy import sparse

from nearkin.metrics.base import Metric
from nearkin.runtime.errors import InputError
from nearkin.runtime.processor import aligned
from nearkin.runtime.threads import run_spans

CACHED_VALUES = 1 << 17


def dense_rows(X: np.ndarray, metric: Metric | None, copy: bool, n_jobs: int | None) -> np.ndarray:
    """Check X. With `copy`, return it C-ordered, in float32 if that holds it exactly and otherwise float64."""
    rows = aligned(X.shape, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64) if copy else X

    def work(span: slice) -> None:
        if copy:
            rows[span] = X[span]
        check_values(rows[span], metric)

    if X.size <= CACHED_VALUES:
        work(slice(None))
    else:
        run_spans(work, len(X), X.shape[1] * 6e-10, n_jobs, 1 + CACHED_VALUES // X.shape[1])
    return rows


def check_values(values: np.ndarray, metric: Metric | None) -> None:
    metric = metric or Metric(0)
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if low != low:
        if not metric.allows_nan:
            raise InputError("Input X contains NaN. Fill or drop those rows, or use metric='nan_euclidean' or 'gower'.")
        low, high = float(np.nanmin(values, initial=0)), float(np.nanmax(values, initial=0))
    if max(-low, high) == np.inf:
        raise InputError("Input X contains infinity. Replace it with a finite number, or drop those rows.")
    if max(-low, high) > metric.largest_value:
        raise InputError(
            f"Input X has values beyond {metric.largest_value:g}, where this distance overflows. Rescale it."
        )
    if low < 0 and not metric.allows_negative:
        raise InputError("Negative values in data passed to a distance that needs counts or shares. Choose another.")


def sparse_rows(X: Any, metric: Metric | None, keep_zeros: bool = False) -> Any:
    """A checked float64 CSR copy, with sorted indices and no duplicates."""
    try:
        rows = X.copy() if sparse.issparse(X) else sparse.csr_array(X.astype(np.float64))
        # SciPy's own routines trust these, and would write out of bounds.
        if hasattr(rows, "check_format"):
            rows.check_format(full_check=True)
            if (np.diff(rows.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
        rows = rows.tocsr().astype(np.float64, copy=False)
        rows.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"The sparse matrix is malformed: {error}. Build it again from its values.") from None
    rows.has_canonical_format = rows.has_sorted_indices = False
    rows.sum_duplicates()
    if not keep_zeros:
        rows.eliminate_zeros()
    check_values(rows.data, metric)
    return rows


def given_distances(X: Any) -> Any:
    if not sparse.issparse(X):
        check_values(X, None)
    elif X.format in ("csr", "csc", "coo", "lil"):
        X = sparse_rows(X, None, keep_zeros=True)
    else:
        raise TypeError(f"Sparse matrix in {X.format!r} format is not supported due to its handling of explicit zeros")
    if (X.data if sparse.issparse(X) else X).min(initial=0) < 0:
        raise InputError("Negative values in data passed to precomputed distance matrix. Distances start at 0.")
    return X
