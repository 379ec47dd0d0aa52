"""The two questions that users ask of an index: the k nearest rows, and the rows within a radius."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.jit import kernel
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import SORTED_UP_TO, Found, Neighbours, sort_pairs
from nearkin.search.index import Index

FIRST_RADIUS_GUESS = 32  # rows


def check_enough_rows(k: int, size: int, queries: Any) -> None:
    if k > size - (queries is None):
        raise InputError(
            f"Expected n_neighbors {'<' if queries is None else '<='} n_samples_fit, but n_neighbors = {k}, "
            f"n_samples_fit = {size}, n_samples = {size if queries is None else queries.shape[0]}. "
            "Lower n_neighbors, or fit on more rows."
        )


def too_few_in_graph(k: float, fewest: int) -> InputError:
    return InputError(
        f"{k:g} neighbors per samples are required, but some samples have only {fewest} neighbors in the precomputed "
        "graph. Lower n_neighbors, or compute the graph with more."
    )


def k_nearest(index: Index, queries: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances and rows, by (distance, row). With `queries` None, those of each training row, itself left out."""
    check_enough_rows(k, index.size, queries)
    count, wanted = index.size if queries is None else queries.shape[0], k + (queries is None)
    whole = Neighbours.empty(count, k)

    def keep(chosen: np.ndarray, nearest: Neighbours, _: bool) -> None:
        nonlocal whole
        distances, rows, counts = nearest = index.expanded(nearest, wanted)
        if queries is None:
            others = (rows != chosen[:, None]) & nearest.filled()
            counts = others.sum(axis=1)
            others[counts == wanted, -1] = False
        if counts.min() < k:
            raise too_few_in_graph(k, counts.min())
        if queries is None:
            distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        if len(chosen) == count:
            whole = Neighbours(distances, rows, counts)
        else:
            whole.distances[chosen[0] : chosen[-1] + 1], whole.rows[chosen[0] : chosen[-1] + 1] = distances, rows

    index.search(queries, wanted, keep, pilot=False)
    return whole.distances, whole.rows


class Ragged(NamedTuple):
    """Query i has `distances[offsets[i]:offsets[i + 1]]`, and likewise `rows`."""

    distances: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray

    def split(self, values: np.ndarray) -> np.ndarray:
        """An object array with one array for each query."""
        offsets = self.offsets.tolist()
        parts = (values[start:stop] for start, stop in zip(offsets, offsets[1:], strict=False))
        return np.fromiter(parts, object, len(offsets) - 1)


@kernel
def _sort_by_row(ragged: Ragged, begin: int, end: int, keys: np.ndarray, patterns: np.ndarray, found: Found) -> None:
    """`patterns` is `ragged.distances` seen as integers, so that the usual sort can carry it along."""
    for query in range(begin, end):
        rows = ragged.rows[ragged.offsets[query] : ragged.offsets[query + 1]]
        for i in range(len(rows)):
            keys[i] = rows[i]
        sort_pairs(keys, patterns[ragged.offsets[query] :], len(rows), found)
        for i in range(len(rows)):
            rows[i] = keys[i]


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges from each start, joined."""
    return np.arange(sizes.sum()) + (starts - (np.cumsum(sizes) - sizes)).repeat(sizes)


def checked_radius(radius: Any, index: Index, queries: Any) -> Any:
    radii, count = np.asarray(radius), index.size if queries is None else queries.shape[0]
    valid = radii.dtype.kind in "fiu" and radii.shape in ((), (1,), (count,)) and (radii >= 0).all()
    require(valid, "radius", "a number of 0 or more, or one for each query", radius)
    return radii


def _cut_short(nearest: Neighbours, final: bool) -> np.ndarray:
    """Which queries may have more rows within their radius. Their counts are set to 0."""
    unfinished = (nearest.counts == nearest.rows.shape[1]) & (not final)
    nearest.counts[unfinished] = 0
    return unfinished


def count_within(index: Index, queries: Any, radius: Any) -> np.ndarray:
    counts = np.empty(queries.shape[0], np.int64)
    sizes = None if index.groups is None else np.diff(index.groups.offsets)

    def keep(chosen: np.ndarray, nearest: Neighbours, final: bool) -> np.ndarray:
        unfinished = _cut_short(nearest, final)
        copies = None if sizes is None else sizes.take(nearest.rows, mode="clip").sum(axis=1, where=nearest.filled())
        counts[chosen] = nearest.counts if copies is None else copies
        return unfinished

    index.search(queries, FIRST_RADIUS_GUESS, keep, checked_radius(radius, index, queries))
    return counts


def within_radius(index: Index, queries: Any, radius: Any, by_distance: bool) -> Ragged:
    """Rows at most `radius` away, by (distance, row) or by row. With `queries` None, a row is not its own neighbour."""
    pieces: list[tuple[np.ndarray, ...]] = []

    def keep(chosen: np.ndarray, nearest: Neighbours, final: bool) -> np.ndarray:
        unfinished, filled = _cut_short(nearest, final), nearest.filled()
        distances, rows, counts = nearest.distances[filled], nearest.rows[filled], nearest.counts
        if index.groups is not None:
            sizes, owners = index.groups.offsets[rows + 1] - index.groups.offsets[rows], np.nonzero(filled)[0]
            counts = np.bincount(owners, sizes, len(chosen)).astype(np.int64)
            distances, rows = distances.repeat(sizes), index.groups.members[_ranges(index.groups.offsets[rows], sizes)]
            if by_distance:
                order = np.lexsort((rows, distances, owners.repeat(sizes)))
                distances, rows = distances[order], rows[order]
        if queries is None:
            others = rows != chosen.repeat(counts)
            distances, rows, counts = distances[others], rows[others], counts - np.isin(chosen, rows[~others])
        pieces.append((chosen, counts, distances, rows))
        return unfinished

    index.search(queries, FIRST_RADIUS_GUESS, keep, checked_radius(radius, index, queries))
    offsets = np.zeros((index.size if queries is None else queries.shape[0]) + 1, np.int64)
    for chosen, counts, _, _ in pieces:
        offsets[chosen + 1] += counts
    most = max(int(offsets.max()), SORTED_UP_TO + 1)
    offsets = offsets.cumsum()
    ragged = Ragged(np.empty(offsets[-1]), np.empty(offsets[-1], np.int64), offsets)
    while pieces:
        chosen, counts, distances, rows = pieces.pop()
        places = _ranges(offsets[chosen], counts)
        ragged.distances[places], ragged.rows[places] = distances, rows

    def sort(span: slice) -> None:
        _sort_by_row(
            ragged, span.start, span.stop, np.empty(most), ragged.distances.view(np.int64), Found.empty(0, most)
        )

    if not by_distance:
        run_spans(sort, len(offsets) - 1, 1e-8 * offsets[-1] / len(offsets), index.n_jobs)
    return ragged
