"""Distances that the user supplies: precomputed, or from a Python function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.jit.decorators import kernel
from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import parallel_slices, slices
from nearkin.search.topk import Neighbors, TopK, push, start, write_result


@kernel
def _select(
    distances: np.ndarray, offsets: np.ndarray, rows: Any, radii: np.ndarray, found: TopK, result: Neighbors
) -> None:
    for query in range(len(radii)):
        start(found, 0, radii[query])
        for i in range(offsets[query], offsets[query + 1]):
            push(found, 0, distances[i], i - offsets[query] if rows is None else rows[i])
        write_result(found, 0, result, query)


def select_nearest(table: Any, radii: np.ndarray, result: Neighbors) -> None:
    found = TopK.empty(1, result.rows.shape[1])
    if isinstance(table, np.ndarray):
        offsets = np.arange(len(table) + 1) * table.shape[1]
        _select(np.require(table, np.float64, ["C", "W"]).reshape(-1), offsets, None, radii, found, result)
    else:
        _select(table.data, table.indptr.astype(np.int64), table.indices.astype(np.int64), radii, found, result)


def _part(result: Neighbors, span: slice) -> Neighbors:
    return Neighbors(result.distances[span], result.rows[span], result.counts[span], result.by_row)


class PrecomputedSearch:
    """A query is its row of distances. In a sparse graph, only stored entries are neighbours."""

    def __init__(self, size: int) -> None:
        self.size = size

    def distances(self, queries: Any, n_jobs: int | None) -> Any:
        return queries

    def nearest(self, queries: Any, radii: np.ndarray, result: Neighbors, workload: int, n_jobs: int | None) -> None:
        seconds_each = queries.size / len(radii) * 1e-9 + result.rows.shape[1] * 1e-7
        parallel_slices(
            lambda span: select_nearest(queries[span], radii[span], _part(result, span)),
            len(radii),
            seconds_each,
            n_jobs,
        )


class FunctionSearch:
    """Nothing is known about the function, not even the triangle inequality, so it is called on every pair."""

    def __init__(self, function: Callable, rows: Any) -> None:
        self.function, self.size, self.rows = function, rows.shape[0], _one_by_one(rows)

    def distances(self, queries: Any, n_jobs: int | None) -> np.ndarray:
        pairs = (self.function(query, row) for query in _one_by_one(queries) for row in self.rows)
        table = np.fromiter((d if type(d) is float else np.asarray(d).item() for d in pairs), np.float64)
        if np.isnan(table).any():
            raise InputError("The metric function returned NaN. Return infinity for rows that cannot be compared.")
        return table.reshape(-1, self.size)

    def nearest(self, queries: Any, radii: np.ndarray, result: Neighbors, workload: int, n_jobs: int | None) -> None:
        for span in slices(len(radii), 1 + (1 << 20) // self.size):
            select_nearest(self.distances(queries[span], n_jobs), radii[span], _part(result, span))


def _one_by_one(rows: Any) -> list:
    if isinstance(rows, np.ndarray):
        return list(rows.astype(np.float64))
    return [rows[[row], :] for row in range(rows.shape[0])]
