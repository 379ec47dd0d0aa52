"""The voting rule, for any number of values of k and of weightings in one walk outwards from each query.

There are k places to fill. Each neighbour, nearest first, fills as many as its sample weight. Neighbours tied for the
last place split what is left in proportion, or by lowest row number. A neighbour's vote is the places that it fills,
times the weighting of its distance. docs/exactness.md states the rule for users.
"""

import math
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np

from nearkin.jit.decorators import inline, small_kernel, subroutine, unsigned
from nearkin.jit.simd import broadcast, load, load_partial, store
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.voting.weighted_targets import DENSE_WIDTH, IndexTargets, WeightedTargets

TIE = 1e-12  # relative: distances, weights and votes this close are equal

Weighting: TypeAlias = Literal["uniform", "distance", "triangular", "epanechnikov", "gaussian", "inverse_square"]
WEIGHTINGS: tuple[Weighting, ...] = get_args(Weighting)
# Their codes in kernels. SUPPLIED stands for a user's function, whose results wait in `VoteBatch.vote_weights`.
UNIFORM, DISTANCE, TRIANGULAR, EPANECHNIKOV, GAUSSIAN, INVERSE_SQUARE, SUPPLIED = range(7)

NO_ROW = -1
NO_VOTES = (  # scikit-learn's words, for programs that look for them
    "All neighbors of some sample is getting zero weights. Please modify 'weights' to avoid this case if you are "
    "using a user-defined function. Otherwise, raise the class_weight of 0."
)


class Rule(NamedTuple):
    """The votes to hold: every k with every weighting."""

    ks: FloatArray  # ascending; infinity lets every neighbour given vote
    weightings: IntArray  # their codes
    first_takes_ties: bool


class VoteBatch(NamedTuple):
    """A batch of queries: their neighbours, and room for the results of the vote."""

    # Input. Query q has `counts[q]` neighbours, nearest first.
    distances: FloatArray  # [query, neighbour]
    neighbors: IntArray  # [query, neighbour]: unique rows
    counts: IntArray
    complete: bool  # a search with a larger k would find no more
    leave_out: IntArray  # for each query, a training row to ignore; empty if there are none
    # Output
    vote_weights: FloatArray  # [query, neighbour]: its vote per unit of sample weight; empty if not wanted
    tallies: FloatArray  # [query, k, weighting, tally column], zeroed
    nearest_distance: FloatArray  # of the nearest neighbour that has any weight
    max_distance: FloatArray  # no row beyond this distance can change the vote
    unfinished: BoolArray  # the vote needs more neighbours than were given

    def finished(self) -> "VoteBatch":
        """Without the unfinished queries."""
        done = ~self.unfinished
        return VoteBatch._make(part[done] if isinstance(part, np.ndarray) and len(part) else part for part in self)


class Workspace(NamedTuple):
    """One query's neighbours that have any weight, nearest first, and running sums over them."""

    distances: FloatArray
    weight_before: FloatArray  # the places filled before each neighbour, and after the last
    neighbors: IntArray
    positions: IntArray  # of each in the batch
    members_taken: IntArray  # for `ties="first"`: how many of its identical rows have had their turn
    tied_weights: FloatArray  # for `ties="first"`: the weighting of its distance
    nearer_tally: FloatArray  # of the neighbours nearer than the last place; at least DENSE_WIDTH long
    dense_targets: FloatArray  # [neighbour, tally column], where they are added up as vectors; else empty

    @classmethod
    def empty(cls, n_neighbors: int, tally_width: int, as_vectors: bool = False) -> Self:
        distances, weight_before, tied_weights = np.empty((3, n_neighbors + 1))
        neighbors, positions, members_taken = np.empty((3, n_neighbors), np.int64)
        nearer_tally = np.empty(max(tally_width, DENSE_WIDTH))
        dense_targets = np.empty((n_neighbors if as_vectors and tally_width <= DENSE_WIDTH else 0, DENSE_WIDTH))
        return cls(
            distances, weight_before, neighbors, positions, members_taken, tied_weights, nearer_tally, dense_targets
        )


class Query(NamedTuple):
    """The query whose neighbours are in the workspace."""

    number: int  # in the batch
    n_neighbors: int
    left_out_row: int  # or NO_ROW
    left_out_unique_row: int  # the unique row that holds it, or NO_ROW


@inline
def load_query(targets: IndexTargets, batch: VoteBatch, number: int, work: Workspace) -> Query:
    """Copy a query's neighbours to the workspace, less those that have no weight once its row is left out."""
    left_out_row = batch.leave_out[number] if len(batch.leave_out) else NO_ROW
    left_out_unique_row = left_out_row
    if left_out_row != NO_ROW and len(targets.members):
        left_out_unique_row = targets.unique_of_row[left_out_row]
    count = 0
    work.weight_before[0] = total_weight = 0.0
    for position in range(batch.counts[number]):
        neighbor = batch.neighbors[number, position]
        weight = targets.by_unique_row.sample_weight[neighbor]
        if neighbor == left_out_unique_row:
            weight -= targets.by_row.sample_weight[left_out_row]
        # Branch-free: write the next entry, and keep it only if it has weight.
        work.distances[count] = batch.distances[number, position]
        work.neighbors[count] = neighbor
        work.positions[count] = position
        total_weight += max(weight, 0.0)
        work.weight_before[count + 1] = total_weight
        count += weight > 0
    return Query(number, count, left_out_row, left_out_unique_row)


@inline
def find_last_place(work: Workspace, count: int, k: float, last: int, low: int, high: int) -> tuple[int, int, int]:
    """The neighbour that fills the k-th place, and the range `low:high` of those tied with it.

    The search goes on from the three values given: those of a smaller k, or zeros.
    """
    distances = work.distances
    while last < count - 1 and work.weight_before[last + 1] < k * (1 - TIE):
        last += 1
    while low < last and distances[low] < distances[last] * (1 - TIE):
        low += 1
    while high < count and distances[high] <= distances[last] * (1 + TIE):
        high += 1
    return last, low, high


@inline
def _has_bandwidth(weighting: int) -> bool:
    """Whether the weighting depends on the bandwidth: the first distance beyond the last place, which moves with k."""
    return TRIANGULAR <= weighting <= INVERSE_SQUARE


@inline
def _distance_weight(
    batch: VoteBatch, query: Query, work: Workspace, i: int, weighting: int, bandwidth: float
) -> float:
    """The weighting of neighbour i's distance."""
    distance, nearest = work.distances[i], work.distances[0]
    if weighting == SUPPLIED:
        return batch.vote_weights[query.number, work.positions[i]]
    if weighting == DISTANCE:  # in units of the nearest, so that nothing overflows and exact matches take all
        return 1.0 if distance == nearest else nearest / distance
    if weighting == UNIFORM or bandwidth == np.inf:
        return 1.0
    u = distance / bandwidth
    if weighting == TRIANGULAR:
        return 1 - u
    if weighting == EPANECHNIKOV:
        return 1 - u * u
    if weighting == GAUSSIAN:
        return math.exp(-2 * u * u)
    return 1 / ((u + 0.05) * (u + 0.05))


@inline
def _add_target(targets: WeightedTargets, row: int, factor: float, tally: FloatArray) -> None:
    """Add a row's weighted target, times `factor`, to a tally."""
    for entry in range(unsigned(targets.offsets[row]), unsigned(targets.offsets[row + 1])):
        tally[unsigned(targets.columns[entry])] += factor * targets.values[entry]


@inline
def _add_identical_rows(targets: IndexTargets, query: Query, neighbor: int, factor: float, tally: FloatArray) -> None:
    """Add the targets of all the rows that a neighbour stands for, except one that is left out."""
    _add_target(targets.by_unique_row, neighbor, factor, tally)
    if neighbor == query.left_out_unique_row:
        _add_target(targets.by_row, query.left_out_row, -factor, tally)


@inline
def _record_vote(batch: VoteBatch, query: Query, work: Workspace, i: int, factor: float) -> None:
    if len(batch.vote_weights):
        batch.vote_weights[query.number, work.positions[i]] = factor


@inline
def add_neighbor(
    targets: IndexTargets, batch: VoteBatch, query: Query, work: Workspace, i: int, factor: float, tally: FloatArray
) -> None:
    """Add neighbour i to the tally, and record its vote."""
    _add_identical_rows(targets, query, work.neighbors[i], factor, tally)
    _record_vote(batch, query, work, i, factor)


@inline
def _load_dense_targets(targets: IndexTargets, query: Query, work: Workspace) -> None:
    """Fill in `work.dense_targets`, unless it is empty."""
    width = targets.tally_width
    for i in range(min(query.n_neighbors, len(work.dense_targets))):
        neighbor = work.neighbors[i]
        if len(targets.dense) and neighbor != query.left_out_unique_row:
            store(
                work.dense_targets, i * DENSE_WIDTH, load_partial(targets.dense, neighbor * width, width, DENSE_WIDTH)
            )
        else:
            store(work.dense_targets, i * DENSE_WIDTH, broadcast(0.0, DENSE_WIDTH))
            _add_identical_rows(targets, query, neighbor, 1.0, work.dense_targets[i])


@inline
def _add_in_full(
    targets: IndexTargets,
    batch: VoteBatch,
    query: Query,
    work: Workspace,
    neighbors: range,
    weighting: int,
    bandwidth: float,
) -> None:
    """Add the votes of these neighbours to `work.nearer_tally`."""
    if len(work.dense_targets):
        tally = load(work.nearer_tally, 0, DENSE_WIDTH)
        for i in neighbors:
            factor = _distance_weight(batch, query, work, i, weighting, bandwidth)
            tally = tally + factor * load(work.dense_targets, i * DENSE_WIDTH, DENSE_WIDTH)
            _record_vote(batch, query, work, i, factor)
        store(work.nearer_tally, 0, tally)
        return
    for i in neighbors:
        factor = _distance_weight(batch, query, work, i, weighting, bandwidth)
        add_neighbor(targets, batch, query, work, i, factor, work.nearer_tally)


@subroutine
def _take_lowest_row(targets: IndexTargets, work: Workspace, low: int, high: int) -> tuple[int, int]:
    """The lowest training row not yet taken among neighbours `low:high`, and its neighbour. NO_ROW if none is left."""
    lowest = owner = NO_ROW
    for i in range(low, high):
        neighbor, taken = work.neighbors[i], work.members_taken[i]
        row = NO_ROW
        if not len(targets.members):
            row = NO_ROW if taken else neighbor
        elif targets.member_offsets[neighbor] + taken < targets.member_offsets[neighbor + 1]:
            row = targets.members[targets.member_offsets[neighbor] + taken]
        if row != NO_ROW and (lowest == NO_ROW or row < lowest):
            lowest, owner = row, i
    if lowest != NO_ROW:
        work.members_taken[owner] += 1
    return lowest, owner


@inline
def _add_lowest_rows(
    targets: IndexTargets,
    batch: VoteBatch,
    query: Query,
    work: Workspace,
    tied: tuple[int, int],
    k: float,
    weighting: int,
    bandwidth: float,
    tally: FloatArray,
) -> None:
    """For `ties="first"`: give the places that remain to the lowest training rows of the `tied` neighbours."""
    low, high = tied
    for i in range(low, high):
        work.members_taken[i] = 0
        work.tied_weights[i] = _distance_weight(batch, query, work, i, weighting, bandwidth)
        _record_vote(batch, query, work, i, 0.0)
    remaining = k - work.weight_before[low]
    while remaining > k * TIE:
        row, i = _take_lowest_row(targets, work, low, high)
        if row == NO_ROW:
            break
        row_weight = targets.by_row.sample_weight[row]
        if row == query.left_out_row or row_weight == 0:
            continue
        places = min(remaining, row_weight)
        remaining -= places
        votes = work.tied_weights[i] * places
        _add_target(targets.by_row, row, votes / row_weight, tally)
        if len(batch.vote_weights):
            neighbor_weight = work.weight_before[i + 1] - work.weight_before[i]
            batch.vote_weights[query.number, work.positions[i]] += votes / neighbor_weight


@inline
def _record_needs(
    batch: VoteBatch, query: Query, work: Workspace, k: float, weighting: int, last: int, high: int
) -> None:
    """Note whether this vote needs a wider search, and how far out such a search would have to look."""
    number, count = query.number, query.n_neighbors
    list_is_full = batch.counts[number] == batch.neighbors.shape[1]
    if high == count and list_is_full and not batch.complete:  # the tie, or the places, may run past the list
        batch.unfinished[number] = True
    places_filled = count > 0 and work.weight_before[count] >= k * (1 - TIE)
    needed = work.distances[last] * (1 + TIE) if places_filled and not _has_bandwidth(weighting) else np.inf
    batch.max_distance[number] = max(batch.max_distance[number], needed)


@inline
def _vote_for_each_k(
    targets: IndexTargets, rule: Rule, batch: VoteBatch, query: Query, weighting_index: int, work: Workspace
) -> None:
    """Fill in one query's tallies under one weighting. Each k goes on from the one before, where it can."""
    weighting, nearer_tally = rule.weightings[weighting_index], work.nearer_tally
    last = low = high = n_nearer = 0
    for k_index, k in enumerate(rule.ks):
        last, low, high = find_last_place(work, query.n_neighbors, k, last, low, high)
        bandwidth = work.distances[high] if high < query.n_neighbors else np.inf

        # Neighbours nearer than the last place vote in full.
        if k_index == 0 or _has_bandwidth(weighting):
            n_nearer = 0
            for column in range(len(nearer_tally)):
                nearer_tally[column] = 0.0
        _add_in_full(targets, batch, query, work, range(n_nearer, low), weighting, bandwidth)
        n_nearer = low
        tally = batch.tallies[query.number, k_index, weighting_index]
        for column in range(len(tally)):
            tally[column] = nearer_tally[column]

        # Those tied for it get the places that remain.
        share = min(1.0, (k - work.weight_before[low]) / (work.weight_before[high] - work.weight_before[low]))
        if rule.first_takes_ties and share < 1 - TIE:
            _add_lowest_rows(targets, batch, query, work, (low, high), k, weighting, bandwidth, tally)
            continue
        for i in range(low, high):
            factor = _distance_weight(batch, query, work, i, weighting, bandwidth) * share
            add_neighbor(targets, batch, query, work, i, factor, tally)
    _record_needs(batch, query, work, rule.ks[-1], weighting, last, high)  # the largest k needs most


@small_kernel(lambda targets, rule, batch, *_: 5 * batch.neighbors.size * len(rule.ks) * len(rule.weightings))
def vote(targets: IndexTargets, rule: Rule, batch: VoteBatch, begin: int, end: int, work: Workspace) -> None:
    """Fill in the outputs of `batch` for queries `begin:end`.

    The caller ensures that the neighbours and left-out rows are rows of `targets`, that `work` was made for the
    batch's number of neighbours and tally width, and that `vote_weights` is empty unless the rule has one k and one
    weighting. Bounds are not checked.
    """
    for number in range(begin, end):
        query = load_query(targets, batch, number, work)
        batch.nearest_distance[number] = work.distances[0]
        batch.max_distance[number] = 0.0
        batch.unfinished[number] = False
        _load_dense_targets(targets, query, work)
        for weighting_index in range(len(rule.weightings)):
            _vote_for_each_k(targets, rule, batch, query, weighting_index, work)


@small_kernel(lambda tallies, out: tallies.size)
def _pick_winners(tallies: FloatArray, out: IntArray) -> bool:
    """Set `out[row]` to the first column of `tallies[row]` that has the most votes, give or take rounding.

    Returns False, and stops, if a row has no votes. The caller ensures that `out` has an entry for each row.
    """
    for row in range(len(tallies)):
        most = 0.0
        for votes in tallies[row]:
            most = max(most, votes)
        if most == 0:
            return False
        winner = 0
        for column in range(tallies.shape[1] - 1, -1, -1):  # backwards, so that no branch has to end the loop
            winner = column if tallies[row, column] >= most * (1 - TIE) else winner
        out[row] = winner
    return True


def winners(tallies: FloatArray) -> IntArray:
    """The position of the class with most votes in `tallies[..., class]`. A tie goes to the first."""
    out = np.empty(tallies.shape[:-1], np.int64)
    if not _pick_winners(np.ascontiguousarray(tallies).reshape(-1, tallies.shape[-1]), out.reshape(-1)):
        raise InputError(NO_VOTES)
    return out


def vote_shares(tallies: FloatArray, totals: FloatArray) -> FloatArray:
    """`tallies / totals`, or an error where nobody voted."""
    if not totals.all():
        raise InputError(NO_VOTES)
    return tallies / totals
