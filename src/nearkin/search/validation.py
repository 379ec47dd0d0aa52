"""Checking and copying rows, so that kernels can trust them and the caller's arrays stay the caller's."""

from typing import Any

import numpy as np
from scipy import sparse

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import kernel
from nearkin.jit.simd import load, load_partial, maximum, minimum, movemask, reduce_max, reduce_min, store
from nearkin.metrics.base import Metric
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices

CACHED_VALUES = 1 << 17
LANES = 16
FLOATS = np.dtype(np.float64), np.dtype(np.float32)


@kernel
def _extent(values: np.ndarray, copy: np.ndarray | None) -> tuple[float, float, bool]:
    """The least and greatest of the values and 0, and whether any is NaN. Makes the `copy` in the same pass."""
    whole = len(values) - len(values) % LANES
    some = load_partial(values, whole, len(values) - whole, LANES)
    low, high, missing = minimum(some, 0.0), maximum(some, 0.0), some != some
    for at in range(0, whole, LANES):
        some = load(values, at, LANES)
        low, high, missing = minimum(some, low), maximum(some, high), missing | (some != some)
        if copy is not None:
            store(copy, at, some)
    if copy is not None:
        for at in range(whole, len(values)):
            copy[at] = values[at]
    return reduce_min(low), reduce_max(high), movemask(missing) != 0


def is_plain_floats(X: np.ndarray) -> bool:
    """Whether kernels can read it as it is."""
    return X.dtype in FLOATS and X.flags.carray


def dense_rows(X: np.ndarray, metric: Metric | None, copy: bool, n_jobs: int | None) -> np.ndarray:
    """Check X. With `copy`, return it C-ordered, in float32 if that holds it exactly and otherwise float64."""
    rows = aligned_empty(X.shape, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64) if copy else X

    def work(span: slice) -> None:
        if copy and is_plain_floats(X):
            _check_extent(*_extent(X[span].ravel(), rows[span].ravel()), metric)
            return
        if copy:
            rows[span] = X[span]
        check_values(rows[span], metric)

    if X.size <= CACHED_VALUES:
        work(slice(None))
    else:
        parallel_slices(work, len(X), X.shape[1] * 6e-10, n_jobs, 1 + CACHED_VALUES // X.shape[1])
    return rows


def check_values(values: np.ndarray, metric: Metric | None) -> None:
    values = values if is_plain_floats(values) else np.array(values, np.float64, order="C")
    _check_extent(*_extent(values.ravel(), None), metric)


def _check_extent(low: float, high: float, missing: bool, metric: Metric | None) -> None:
    metric = metric or Metric(0)
    if missing and not metric.allows_nan:
        raise InputError("Input X contains NaN. Fill or drop those rows, or use metric='nan_euclidean' or 'gower'.")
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
        dense_rows(X, None, False, None)
    elif X.format in ("csr", "csc", "coo", "lil"):
        X = sparse_rows(X, None, keep_zeros=True)
    else:
        raise TypeError(f"Sparse matrix in {X.format!r} format is not supported due to its handling of explicit zeros")
    if (X.data if sparse.issparse(X) else X).min(initial=0) < 0:
        raise InputError("Negative values in data passed to precomputed distance matrix. Distances start at 0.")
    return X
