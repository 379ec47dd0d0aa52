"""Type aliases that several packages share. The names of a package's own options are defined beside them."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]
ObjectArray: TypeAlias = NDArray[np.object_]

SparseMatrix: TypeAlias = sparse.sparray | sparse.spmatrix
CsrMatrix: TypeAlias = sparse.csr_array | sparse.csr_matrix
Matrix: TypeAlias = np.ndarray | CsrMatrix  # rows that have been checked
MatrixLike: TypeAlias = ArrayLike | SparseMatrix  # rows as a user gives them; data frames count as arrays
RowSelector: TypeAlias = slice | np.ndarray

FilePath: TypeAlias = str | os.PathLike[str]
