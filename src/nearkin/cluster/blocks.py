"""Dask arrays and frames as lists of delayed blocks of whole rows."""

from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np

from nearkin.runtime.errors import InputError, require


def as_array(values: Any) -> Any:
    """A Dask array whose chunks have known sizes."""
    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    if not isinstance(values, da.Array):
        return da.from_array(values if hasattr(values, "tocsr") else np.array(values), chunks={0: "auto"})
    return values[:].compute_chunk_sizes() if np.isnan(values.shape).any() else values


def row_blocks(X: Any) -> tuple[list, tuple[int, ...], int]:
    """The blocks, their sizes and the number of columns."""
    array = as_array(X)
    require(array.ndim == 2 and array.size, "X", "2-D and not empty", array.shape)
    sizes = tuple(size for size in array.chunks[0] if size)
    return blocks_like(array, sizes, "X"), sizes, array.shape[1]


def blocks_like(values: Any, sizes: tuple[int, ...], name: str) -> list:
    array = as_array(values)
    if array.shape[:1] != (sum(sizes),):
        raise InputError(
            f"Found inconsistent numbers of samples: X has {sum(sizes)} rows, {name} has shape {array.shape}."
        )
    return list(array.rechunk((sizes, *array.shape[1:])).to_delayed().ravel())


def spread(tasks: list, sizes: tuple[int, ...]) -> list:
    """Persist the tasks with an even share of rows for each worker thread, which the scheduler alone does not give."""
    try:
        client = distributed.get_client()
    except ValueError:  # no cluster: Dask's local threads
        return list(dask.persist(*tasks))
    threads, placed = client.nthreads(), list(tasks)
    rows = dict.fromkeys(threads, 0)
    for number in np.argsort(sizes, kind="stable")[::-1]:
        worker = min(rows, key=lambda own: rows[own] / threads[own], default=None)
        preference = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
        placed[number] = client.persist(tasks[number], **preference)
        rows.update({} if worker is None else {worker: rows[worker] + sizes[number]})
    return placed


def like(X: Any, result: np.ndarray) -> Any:
    """A Dask array for Dask queries, else NumPy."""
    return da.from_array(result, chunks=-1, name=False) if dask.is_dask_collection(X) else result
