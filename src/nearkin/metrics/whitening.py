"""The factor F of the Mahalanobis distance |F(a - b)|, from rows, their covariance, or its inverse.

A column may be constant, or follow from others, as a total or the last of a set of one-hot columns does. The covariance
then has no inverse. Such directions are left out, which gives the distances of the rows without the redundant columns.
"""

import numpy as np
from numpy.typing import ArrayLike

from nearkin.runtime.errors import require
from nearkin.runtime.types import FloatArray

EIGENVALUE_TOLERANCE = 1e-9  # a negative eigenvalue within this share of the largest is put down to rounding
WELL_CONDITIONED = 1e-8  # the least eigenvalue of a correlation matrix that is safe to invert as it is
NULL_EIGENVALUE = 1e-13  # of a correlation matrix, over its largest: below this, it is only rounding
NULL_SINGULAR_VALUE = 1e-12  # the same for standardised rows


def _square_matrix(name: str, given: ArrayLike, n_columns: int) -> FloatArray:
    matrix = np.atleast_2d(np.asarray(given, dtype=np.float64))
    valid = matrix.shape == (n_columns, n_columns) and np.isfinite(matrix).all()
    require(valid, name, f"a finite {n_columns} by {n_columns} matrix", given)
    return matrix


def _scaled_eigen(name: str, matrix: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The roots of its diagonal, and the eigenvalues and eigenvectors of the matrix with those divided out.

    Otherwise columns of small scale would drown in rounding.
    """
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1
    eigenvalues, eigenvectors = np.linalg.eigh((matrix + matrix.T) / 2 / scales / scales[:, None])
    require(eigenvalues[0] >= -EIGENVALUE_TOLERANCE * eigenvalues[-1], name, "positive semi-definite", matrix)
    return scales, eigenvalues.clip(0), eigenvectors


def factor_from_inverse(VI: ArrayLike, n_columns: int) -> FloatArray:
    scales, eigenvalues, eigenvectors = _scaled_eigen("VI", _square_matrix("VI", VI, n_columns))
    return (eigenvectors * np.sqrt(eigenvalues)).T * scales


def factor_from_covariance(V: ArrayLike, n_columns: int) -> FloatArray:
    covariance = _square_matrix("V", V, n_columns)
    scales, eigenvalues, eigenvectors = _scaled_eigen("V", covariance)
    if eigenvalues[0] > WELL_CONDITIONED:
        return factor_from_inverse(np.linalg.inv(covariance), n_columns)
    is_real = eigenvalues > NULL_EIGENVALUE * eigenvalues[-1]
    return eigenvectors.T / np.where(is_real, np.sqrt(eigenvalues), np.inf)[:, None] / scales


def factor_from_rows(X: np.ndarray) -> FloatArray:
    """The caller ensures that there are two rows or more, and that their covariance is finite."""
    n_rows, n_columns = X.shape
    covariance = np.atleast_2d(np.cov(X, rowvar=False))
    varies = X.min(axis=0) < X.max(axis=0)
    if varies.all() and _scaled_eigen("X", covariance)[1][0] > WELL_CONDITIONED:
        return factor_from_covariance(covariance, n_columns)

    # Forming the covariance has squared the rounding's share, so tell real directions from it on the rows themselves.
    scales = np.where(varies, np.sqrt(covariance.diagonal()), np.inf)
    centered = X - X[0].astype(np.float64)  # in two steps, so that the mean of large values leaves no residue
    centered -= centered.mean(axis=0)
    _, spreads, directions = np.linalg.svd(centered / (scales * np.sqrt(n_rows - 1)), full_matrices=False)
    precision = np.finfo(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64).eps
    rounding = np.linalg.norm(directions * (precision * np.abs(X.astype(np.float64)).max(axis=0) / scales), axis=1)
    is_real = spreads > np.maximum(rounding, NULL_SINGULAR_VALUE)
    factor = np.zeros((n_columns, n_columns))
    factor[: len(spreads)] = directions / np.where(is_real, spreads, np.inf)[:, None] / scales
    return factor
