"""`save` and `load`."""

from __future__ import annotations

from typing import Any

from nearkin.runtime.types import FilePath
from nearkin.storage.estimators import Saveable, from_stored, to_stored
from nearkin.storage.files import read_stored, write_stored


def save(model: Saveable, path: FilePath) -> None:
    """Write a fitted model to a file, which every later release of nearkin can open.

    The file is written whole or not at all. It holds the training rows, so only its owner may read it: share it as
    you would the data.

    Parameters
    ----------
    model : estimator, KDTree or BallTree
        Any fitted model of nearkin's, other than `NameFeatures`, those of `nearkin.cluster`, and scikit-learn's own,
        such as `KernelDensity`. One that holds a Python callable, such as a custom distance, is refused, because
        loading it would run code.
    path : str or path-like
        The file to write or replace. By convention its name ends in ".nearkin".

    See Also
    --------
    load : Reads the file back.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.save(nearkin.KNeighborsRegressor(2).fit([[0], [1]], [10, 20]), "model.nearkin")
    """
    write_stored(to_stored(model), path)


def load(path: FilePath, *, mmap: bool = False) -> Any:
    """Read a model that `save` or `nearkin train` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The model file, from this release of nearkin or any earlier one.
    mmap : bool, default=False
        Map the training rows from the file instead of reading them, so that processes share one copy in memory. The
        file must then not be written to while the model is in use: replace it by renaming another over it, as `save`
        does.

    Returns
    -------
    model : estimator, KDTree or BallTree
        Of the class that was saved, fitted.

    Raises
    ------
    ValueError
        If the file is missing, damaged, not a nearkin model, or from a newer release.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.save(nearkin.KNeighborsRegressor(2).fit([[0], [1]], [10, 20]), "model.nearkin")
    >>> nearkin.load("model.nearkin").predict([[0]])
    array([15.])
    """
    return read_stored(path, from_stored, mmap)
