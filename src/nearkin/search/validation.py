"""Checking and copying rows, so that kernels can trust them and the caller's arrays stay the caller's.

A `metric` of None stands for distances that the user supplies. Those get the default rules: finite values only.
"""

import numpy as np
from scipy import sparse

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import boolean, kernel, small_kernel
from nearkin.jit.simd import load, load_partial, maximum, minimum, movemask, reduce_max, reduce_min, store
from nearkin.metrics.base import Metric
from nearkin.runtime import costs
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import CsrMatrix, FloatArray, IntArray, Matrix, SparseMatrix
from nearkin.search.sorting import sort_pairs, sort_workspace

MIN_VALUES_TO_SORT = 20_000  # fewer are not worth compiling for
LANES = 16
FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
FORMATS_WITH_EXPLICIT_ZEROS = ("csr", "csc", "coo", "lil")


def is_plain_floats(X: np.ndarray) -> bool:
    """Whether kernels can read the array as it is."""
    return X.dtype in FLOAT_TYPES and X.flags.carray


def dense_rows(X: np.ndarray, metric: Metric | None, copy: bool, n_jobs: int | None) -> np.ndarray:
    """Check X and return it. With `copy`, return it C-ordered, in float32 if that holds it exactly or else float64."""
    if not copy and X.size <= costs.CACHED_VALUES:
        _check_values(X.astype(np.float64, copy=False), metric)  # so that a new type compiles nothing
        return X
    rows = X
    if copy:
        rows = aligned_empty(X.shape, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64)

    def check_span(span: slice) -> None:
        if copy and is_plain_floats(X):
            _check_range(*_value_range(X[span].ravel(), rows[span].ravel()), metric)
            return
        if copy:
            rows[span] = X[span]
        _check_values(rows[span], metric)

    if X.size <= costs.CACHED_VALUES:
        check_span(slice(None))
    else:
        n_columns = X.shape[1]
        parallel_slices(check_span, len(X), n_columns * costs.CHECK_VALUE, n_jobs, 1 + costs.CACHED_VALUES // n_columns)
    return rows


def sparse_rows(
    X: np.ndarray | SparseMatrix, metric: Metric | None, keep_zeros: bool = False, n_jobs: int | None = 1
) -> CsrMatrix:
    """A checked float64 CSR copy, with sorted indices and no duplicates."""
    try:
        rows: SparseMatrix = X.copy() if sparse.issparse(X) else sparse.csr_array(X.astype(np.float64))
        # SciPy's own routines trust the indices, and would write out of bounds.
        if hasattr(rows, "check_format"):
            rows.check_format(full_check=True)
            if (np.diff(rows.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
        rows = rows.tocsr().astype(np.float64, copy=False)
        rows.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"The sparse matrix is malformed: {error}. Build it again from its values.") from None
    rows.has_canonical_format = rows.has_sorted_indices = False  # the caller's flags may be stale
    _sort_columns(rows, n_jobs)
    rows.sum_duplicates()
    if not keep_zeros:
        rows.eliminate_zeros()
    _check_values(rows.data, metric)
    return rows


def _sort_columns(rows: CsrMatrix, n_jobs: int | None) -> None:
    """Sort each row's entries by column, in place. Text vectorizers leave them unsorted.

    Both sorts are stable, so a repeated entry has the same sum in a batch of any size.
    """
    rows.has_sorted_indices = True
    if rows.nnz < MIN_VALUES_TO_SORT or rows.shape[1] > 1 << 32:
        order = np.lexsort((rows.indices, np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))))
        rows.indices, rows.data = rows.indices[order], rows.data[order]
        return
    columns, longest = rows.indices.astype(np.int64), np.diff(rows.indptr).max()
    indptr = rows.indptr.astype(np.int64)

    def sort_span(span: slice) -> None:
        _sort_entries(indptr[span.start : span.stop + 1], columns, rows.data, sort_workspace(longest + 1))

    parallel_slices(sort_span, rows.shape[0], rows.nnz / rows.shape[0] * costs.SPARSE_SORT_VALUE, n_jobs)
    rows.indices[:] = columns


@kernel
def _sort_entries(indptr: IntArray, columns: IntArray, values: FloatArray, workspace: np.ndarray) -> None:
    """The caller ensures that the columns are under 2³², and that the workspace can sort the longest row."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        is_sorted = True
        for i in range(start + 1, stop):
            is_sorted &= columns[i - 1] <= columns[i]
        if not is_sorted:
            sort_pairs(values[start:], columns[start:], stop - start, workspace, boolean(True))


def precomputed_distances(X: np.ndarray | SparseMatrix) -> Matrix:
    """Check a table of distances. A sparse one is copied to CSR, and its stored zeros count as neighbours."""
    if isinstance(X, np.ndarray):
        table = dense_rows(X, None, False, None)
        values = table
    elif X.format in FORMATS_WITH_EXPLICIT_ZEROS:
        table = sparse_rows(X, None, keep_zeros=True)
        values = table.data
    else:
        raise TypeError(f"Sparse matrix in {X.format!r} format is not supported due to its handling of explicit zeros")
    if values.min(initial=0) < 0:
        raise InputError("Negative values in data passed to precomputed distance matrix. Distances start at 0.")
    return table


def _check_values(values: np.ndarray, metric: Metric | None) -> None:
    if not is_plain_floats(values):
        values = np.array(values, np.float64, order="C")
    _check_range(*_value_range(values.ravel(), None), metric)


def _check_range(low: float, high: float, has_nan: bool, metric: Metric | None) -> None:
    """Refuse values that the metric cannot take."""
    metric = metric or Metric(0)
    magnitude = float(max(-low, high))
    if has_nan and not metric.allows_nan:
        raise InputError("Input X contains NaN. Fill or drop those rows, or use metric='nan_euclidean' or 'gower'.")
    if magnitude == np.inf:
        raise InputError("Input X contains infinity. Replace it with a finite number, or drop those rows.")
    if magnitude > metric.max_value:
        raise InputError(f"Input X has values beyond {metric.max_value:g}, where this distance overflows. Rescale it.")
    if low < 0 and not metric.allows_negative:
        raise InputError("Negative values in data passed to a distance that needs counts or shares. Choose another.")


@small_kernel(lambda values, copy: len(values) // 2)
def _value_range(values: np.ndarray, copy: np.ndarray | None) -> tuple[float, float, bool]:
    """The least and the greatest of 0 and the flat `values`, and whether any is NaN.

    Given a `copy` of the same length, it fills that in the same pass.
    """
    tail_start = len(values) - len(values) % LANES
    vector = load_partial(values, tail_start, len(values) - tail_start, LANES)
    low = minimum(vector, 0.0)
    high = maximum(vector, 0.0)
    is_nan = vector != vector
    for at in range(0, tail_start, LANES):
        vector = load(values, at, LANES)
        low = minimum(vector, low)
        high = maximum(vector, high)
        is_nan = is_nan | (vector != vector)
        if copy is not None:
            store(copy, at, vector)
    if copy is not None:
        for at in range(tail_start, len(values)):
            copy[at] = values[at]
    return reduce_min(low), reduce_max(high), movemask(is_nan) != 0
