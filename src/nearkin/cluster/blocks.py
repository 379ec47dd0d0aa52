"""Dask arrays and frames as blocks of whole rows, and placing work on the cluster."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import dask
import dask.array as da
import distributed
import numpy as np
from dask.delayed import Delayed

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import MatrixLike

Rows: TypeAlias = Any  # a Dask array or frame, which have no common type, or anything that fits on this machine


def task(function: Callable[..., object], *arguments: object) -> Delayed:
    """A call to run on the cluster. It is marked impure, so that Dask does not hash its large arguments."""
    return dask.delayed(function, pure=False)(*arguments)


def constant(value: object) -> Delayed:
    """An argument that Dask sends once, without looking inside."""
    return dask.delayed(value, traverse=False, pure=False)


def computed_together(*arguments: Rows | None) -> tuple[Rows, ...]:
    """The arguments, with their Dask collections persisted from one computation.

    A shuffle or a merge may order its rows differently each time that it runs. Features and a target that come from
    it would no longer line up if each were computed by itself.
    """
    if sum(map(dask.is_dask_collection, arguments)) < 2:
        return arguments
    return dask.persist(*arguments, traverse=False)


def as_dask_array(values: Rows) -> da.Array:
    """A Dask array whose chunks have known sizes."""
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    if not isinstance(values, da.Array):
        return da.from_array(values if hasattr(values, "tocsr") else np.array(values), chunks={0: "auto"})
    if np.isnan(values.shape).any():
        return values[:].compute_chunk_sizes()  # on a view, since this changes the array
    return values


def row_blocks(X: Rows) -> tuple[list[Delayed], tuple[int, ...], int]:
    """The blocks that have rows, their numbers of rows, and the number of columns."""
    array = as_dask_array(X)
    require(array.ndim == 2 and array.size, "X", "2-D and not empty", array.shape)
    sizes = tuple(size for size in array.chunks[0] if size)
    return blocks_of_sizes(array, sizes, "X"), sizes, array.shape[1]


def blocks_of_sizes(values: Rows, sizes: tuple[int, ...], name: str) -> list[Delayed]:
    """The argument called `name`, cut into blocks with these numbers of rows."""
    array = as_dask_array(values)
    if array.shape[:1] != (sum(sizes),):
        raise InputError(
            f"Found inconsistent numbers of samples: X has {sum(sizes)} rows, {name} has shape {array.shape}."
        )
    return list(array.rechunk((sizes, *array.shape[1:])).to_delayed().ravel())


def fetch_blocks(X: Rows) -> Iterator[MatrixLike]:
    """The blocks of X that have rows, brought to this machine one at a time."""
    if not dask.is_dask_collection(X):
        yield X
        return
    for block in X.partitions if hasattr(X, "to_dask_array") else row_blocks(X)[0]:
        rows = block.compute()
        if np.shape(rows)[0]:
            yield rows


def persist_evenly(tasks: list[Delayed], sizes: tuple[int, ...]) -> list[Delayed]:
    """Persist the tasks with an even share of rows for each worker thread, which the scheduler alone does not give."""
    try:
        client = distributed.get_client()
    except ValueError:  # no cluster: Dask's local threads
        return list(dask.persist(*tasks))
    threads = client.nthreads()
    if not threads:
        return client.persist(tasks)
    rows_held, persisted = dict.fromkeys(threads, 0), list(tasks)
    for largest in np.argsort(sizes, kind="stable")[::-1]:
        worker = min(threads, key=lambda address: rows_held[address] / threads[address])
        persisted[largest] = client.persist(tasks[largest], workers=[worker], allow_other_workers=True)
        rows_held[worker] += sizes[largest]
    return persisted


def like_queries(X: Rows, result: np.ndarray) -> np.ndarray | da.Array:
    """A Dask array for Dask queries, else NumPy."""
    return da.from_array(result, chunks=-1, name=False) if dask.is_dask_collection(X) else result
