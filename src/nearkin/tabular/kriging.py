"""Local kriging: weights under which near neighbours that repeat each other share one vote.

They are those of a Gaussian process (Rasmussen and Williams, 2006, section 2.2) on the rows that fill the first PLACES
places. A row behind another, as seen from the query, gets little weight, or less than none. Two covariances are used:
a short one trusts the very nearest rows, and a long one acts like a plane through them all.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from nearkin.jit.decorators import inline, kernel
from nearkin.jit.simd import load, reduce_add, store
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray
from nearkin.voting.rule import Query, VoteBatch, Workspace, add_neighbor, find_last_place, load_query
from nearkin.voting.weighted_targets import IndexTargets

PLACES = 25  # the last sets the unit of distance, and gets no weight itself
MAX_ROWS = 64  # light rows fill less than a place each
LANES = 4  # fixed, so that a sum has the same order on every processor
ROW_LANES = 8  # rows of the Cholesky factor that are computed together
STRIDE = MAX_ROWS + ROW_LANES  # so that a vector can start at any row

# Two rows' covariance is 1 / (1 + (distance / length)²). The nugget is the variance of a row's own noise.
LENGTHS = (0.25, 1.2)
NUGGETS = (0.1, 0.03)
N_COVARIANCES = len(LENGTHS)


class _Space(NamedTuple):
    """Scratch space for one query."""

    points: FloatArray  # [neighbour, dimension], padded with zeros to a multiple of LANES
    squared_gaps: FloatArray  # [neighbour, later neighbour or the query], in the unit of distance
    factor: FloatArray  # the Cholesky factor of their covariances, laid out likewise
    weights: FloatArray

    @classmethod
    def empty(cls, n_dimensions: int) -> Self:
        squared_gaps, factor = np.zeros((2, MAX_ROWS, STRIDE))
        return cls(np.zeros((MAX_ROWS, n_dimensions + -n_dimensions % LANES)), squared_gaps, factor, np.empty(MAX_ROWS))


@inline
def _measure_gaps(coordinates: np.ndarray, work: Workspace, count: int, unit: float, space: _Space) -> None:
    """Fill in `squared_gaps` for the first `count` neighbours."""
    points = space.points
    for i in range(count):
        space.squared_gaps[i, count] = (work.distances[i] / unit) ** 2
        for dimension, value in enumerate(coordinates[work.neighbors[i]]):
            points[i, dimension] = value
        for j in range(i):
            gap = load(points[i], 0, LANES) - load(points[j], 0, LANES)
            squares = gap * gap
            for start in range(LANES, points.shape[1], LANES):
                gap = load(points[i], start, LANES) - load(points[j], start, LANES)
                squares += gap * gap
            space.squared_gaps[j, i] = reduce_add(squares) / (unit * unit)


@inline
def _row_weight(work: Workspace, i: int) -> float:
    """The sample weight of neighbour i. Never 0, though a very light row is lost in the running sum."""
    return max(work.weight_before[i + 1] - work.weight_before[i], 1e-12)


@inline
def _solve_weights(work: Workspace, count: int, length: float, nugget: float, space: _Space) -> None:
    """Solve (covariances + noise) · weights = the covariances with the query. A heavier row has less noise.

    The query is factored as one more row, which does the forward substitution. Lanes past it hold nothing of use.
    """
    factor, weights = space.factor, space.weights
    for j in range(count):
        variance = 1 + nugget / _row_weight(work, j)
        for earlier in range(j):
            variance -= factor[earlier, j] * factor[earlier, j]
        factor[j, j] = reciprocal = 1 / math.sqrt(max(variance, 1e-12))  # the diagonal holds reciprocals
        for i in range(j + 1, count + 1, ROW_LANES):
            covariances = 1.0 / (1.0 + load(space.squared_gaps, j * STRIDE + i, ROW_LANES) / (length * length))
            for earlier in range(j):
                covariances -= load(factor, earlier * STRIDE + i, ROW_LANES) * factor[earlier, j]
            store(factor, j * STRIDE + i, covariances * reciprocal)
    for j in range(count - 1, -1, -1):
        weight = factor[j, count]
        for i in range(count - 1, j, -1):
            weight -= factor[j, i] * weights[i]
        weights[j] = weight * factor[j, j]


@inline
def _count_rows(work: Workspace, query: Query) -> tuple[int, float]:
    """How many neighbours are nearer than the last place, and its distance. Tied rows are all in, or all out."""
    last, low, _ = find_last_place(work, min(query.n_neighbors, MAX_ROWS), PLACES, 0, 0, 0)
    return low, work.distances[last]


@kernel
def _krige(
    targets: IndexTargets,
    coordinates: np.ndarray,
    batch: VoteBatch,
    covariance_weights: FloatArray,
    begin: int,
    end: int,
    work: Workspace,
    space: _Space,
) -> None:
    """For queries `begin:end`, add the neighbours' targets under each covariance to `batch.tallies[query, it, 0]`.

    Unless it is empty, `covariance_weights[query, covariance, neighbour]` gets their weights per unit of sample weight.
    The caller ensures all that `vote` asks, and that `coordinates` are those of the unique rows.
    """
    for number in range(begin, end):
        query = load_query(targets, batch, number, work)
        count, unit = _count_rows(work, query)
        _measure_gaps(coordinates, work, count, unit, space)
        for covariance in range(N_COVARIANCES):
            _solve_weights(work, count, LENGTHS[covariance], NUGGETS[covariance], space)
            for i in range(count):
                factor = space.weights[i] / _row_weight(work, i)
                add_neighbor(targets, batch, query, work, i, factor, batch.tallies[number, covariance, 0])
                if len(covariance_weights):
                    covariance_weights[number, covariance, work.positions[i]] = factor


def krige(
    targets: IndexTargets, coordinates: np.ndarray, batch: VoteBatch, n_jobs: int | None
) -> tuple[FloatArray, FloatArray]:
    """For a finished vote of PLACES or more: tallies, as [query, covariance, tally column], and the weights in them.

    The weights are [query, covariance, neighbour], and are empty unless the batch has its `vote_weights`.
    """
    n_queries, n_neighbors = batch.neighbors.shape
    tallies = np.zeros((n_queries, N_COVARIANCES, 1, targets.tally_width))
    weights = np.zeros((len(batch.vote_weights), N_COVARIANCES, n_neighbors))
    batch = batch._replace(tallies=tallies, vote_weights=np.empty((0, 0)))

    def krige_some(queries: slice) -> None:
        work, space = Workspace.empty(n_neighbors, targets.tally_width), _Space.empty(coordinates.shape[1])
        _krige(targets, coordinates, batch, weights, queries.start, queries.stop, work, space)

    parallel_slices(krige_some, n_queries, costs.KRIGE_QUERY, n_jobs)
    return tallies[:, :, 0], weights
