"""`save` and `load`."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import TooLarge
from nearkin.runtime.types import FilePath
from nearkin.storage import container, schema
from nearkin.storage.codec import decode, encode
from nearkin.storage.estimators import Saveable, from_stored, to_stored
from nearkin.storage.migrations import migrate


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
    arrays: list[np.ndarray] = []
    description = encode(to_stored(model), arrays)
    container.write(path, container.Contents(description, arrays), schema.VERSION)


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
    try:
        return rebuild(*container.read(path, schema.VERSION, mmap))[0]
    except (OSError, MemoryError, container.UnreadableFile, TooLarge):
        raise
    except Exception as error:  # the checksum holds, so something other than nearkin wrote it
        raise InputError(f"{path} is not a valid nearkin model ({error!r}). Train it again.") from None


def rebuild(contents: container.Contents, version: int) -> tuple[Saveable, schema.StoredModel]:
    """The model that contents of this version describe, and the parts that it was made from."""
    with warnings.catch_warnings():
        # It was shown when the model was fitted. No wider filter, since other threads share it and may even keep it.
        warnings.filterwarnings("ignore", "The haversine distance takes")
        stored = decode(*migrate(contents, version))
        return from_stored(stored), stored
