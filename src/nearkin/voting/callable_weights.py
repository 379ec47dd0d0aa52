"""Calling a user's `weights` function so that neither the order of rows nor the merging of duplicates shows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.voting.rule import TIE, VoteBatch
from nearkin.voting.weighted_targets import IndexTargets

WeightFunction: TypeAlias = Callable[[np.ndarray], ArrayLike]


def distance_weights(function: WeightFunction, uniform: VoteBatch, targets: IndexTargets) -> FloatArray:
    """The function's weight for each [query, neighbour] that has a vote in the `uniform` batch.

    The function gets a table with a row for each query and a column for each of the k places. Neighbours at one
    distance form a *run*: they take their columns together, and share the mean of the weights that come back.
    """
    queries, positions = np.nonzero((uniform.vote_weights > 0) & ~uniform.unfinished[:, None])
    result = np.zeros(uniform.vote_weights.shape)
    if not len(queries):
        return result
    distances = uniform.distances[queries, positions]
    places = _sample_weights(uniform, targets, queries, positions) * uniform.vote_weights[queries, positions]

    starts_query = np.diff(queries, prepend=-1) > 0
    starts_run = starts_query | (distances > np.roll(distances, 1) * (1 + TIE))
    run_of_neighbor = np.cumsum(starts_run) - 1
    run_widths = np.ceil(np.bincount(run_of_neighbor, places) - 1e-9).clip(1).astype(np.int64)  # fractions round up
    query_widths = np.add.reduceat(run_widths, np.flatnonzero(starts_query[starts_run]))

    used = np.arange(query_widths.max()) < query_widths[:, None]
    table = np.zeros(used.shape)
    table[used] = distances[starts_run].repeat(run_widths)
    table = np.maximum.accumulate(table, axis=1)  # pads short rows with their last distance
    weights = checked_weights(function(table), table.shape)[used]

    run_means = np.add.reduceat(weights, np.cumsum(run_widths) - run_widths) / run_widths
    result[queries, positions] = run_means[run_of_neighbor]
    return result


def _sample_weights(batch: VoteBatch, targets: IndexTargets, queries: np.ndarray, positions: np.ndarray) -> FloatArray:
    """Those of the neighbours at these places in the batch, less that of any row left out."""
    neighbors = batch.neighbors[queries, positions]
    weights = targets.by_unique_row.sample_weight[neighbors]
    if not len(batch.leave_out):
        return weights
    left_out = batch.leave_out[queries]
    left_out_unique = targets.unique_of_row[left_out] if len(targets.members) else left_out
    return weights - targets.by_row.sample_weight[left_out] * (neighbors == left_out_unique)


def checked_weights(returned: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    """What a user's function returned. Where it gives infinite weights, as 1/0 does, those alone vote."""
    weights = np.asarray(returned, dtype=np.float64)
    if weights.shape != shape or np.isnan(weights).any():
        raise InputError("The weights function must return one number, not NaN, for each distance that it is given.")
    infinite = weights == np.inf
    return np.where(infinite.any(axis=-1, keepdims=True), infinite, weights)
