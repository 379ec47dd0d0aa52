"""The voting rule, for any number of values of k and of weightings in one walk outwards from each query.

Each voter fills as many of the k places as its weight. Voters tied for the last place split what is left in
proportion, or by lowest row number. A vote is the places filled, times the kernel of the distance.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, subroutine, unsigned
from nearkin.runtime.errors import InputError
from nearkin.voting.weighted_targets import IndexTargets, WeightedTargets

TIE = 1e-12  # relative: distances, places and votes this close are equal
WEIGHTINGS = ("uniform", "distance", "triangular", "epanechnikov", "gaussian", "inverse_square")
UNIFORM, DISTANCE, TRIANGULAR, EPANECHNIKOV, GAUSSIAN, INVERSE_SQUARE, SUPPLIED = range(7)
NO_VOTES = (  # scikit-learn's words, for programs that look for them
    "All neighbors of some sample is getting zero weights. Please modify 'weights' to avoid this case if you are "
    "using a user-defined function. Otherwise, raise the class_weight of 0."
)


class Rule(NamedTuple):
    ks: np.ndarray  # ascending floats; infinity lets every neighbour given vote
    weightings: np.ndarray
    first_takes_ties: bool


class VoteBatch(NamedTuple):
    """A batch of queries: their nearest voters, and room for the outcome."""

    distances: np.ndarray
    voters: np.ndarray
    counts: np.ndarray
    complete: bool  # there are no voters beyond these
    own_rows: np.ndarray  # for leave-one-out, the training row that each query is; otherwise empty
    factors: np.ndarray  # if not empty, receives each voter's vote per unit of weight; SUPPLIED first reads its kernel
    tallies: np.ndarray  # [query, k, weighting, column]
    nearest: np.ndarray  # the distance of the nearest voter that has weight
    reach: np.ndarray  # no voter beyond this distance can matter
    unfinished: np.ndarray  # the vote needs more neighbours than were given


class Walk(NamedTuple):
    """One query's neighbours, less those with no weight."""

    distances: np.ndarray
    filled: np.ndarray  # the places filled before each, and after the last
    shares: np.ndarray
    voters: np.ndarray
    sources: np.ndarray  # where each stands in the poll
    cursors: np.ndarray
    inside: np.ndarray  # the tally of those nearer than the last place

    @classmethod
    def empty(cls, neighbours: int, width: int) -> "Walk":
        floats, integers = np.empty((3, neighbours + 1)), np.empty((3, neighbours), np.int64)
        return cls(floats[0], floats[1], floats[2], integers[0], integers[1], integers[2], np.empty(width))


@inline
def _kernel(weighting: int, distance: float, nearest: float, beyond: float) -> float:
    if weighting == DISTANCE:  # in units of the nearest, so that nothing overflows and exact matches take all
        return 1.0 if distance == nearest else nearest / distance
    if weighting == UNIFORM or beyond == np.inf:
        return 1.0
    u = distance / beyond
    if weighting == TRIANGULAR:
        return 1 - u
    if weighting == EPANECHNIKOV:
        return 1 - u * u
    return np.exp(-2 * u * u) if weighting == GAUSSIAN else 1 / ((u + 0.05) * (u + 0.05))


@inline
def _cast(ballots: WeightedTargets, voter: int, factor: float, tally: np.ndarray) -> None:
    for entry in range(unsigned(ballots.offsets[voter]), unsigned(ballots.offsets[voter + 1])):
        tally[unsigned(ballots.columns[entry])] += factor * ballots.amounts[entry]


@subroutine
def _next_lowest_row(electorate: IndexTargets, walk: Walk, low: int, high: int) -> tuple[int, int]:
    """Among the tied voters, the lowest row not yet taken and where its voter stands; -1 when none is left."""
    lowest = place = -1
    for i in range(low, high):
        voter, row = walk.voters[i], -1
        if not len(electorate.members):
            row = -1 if walk.cursors[i] else voter
        elif electorate.member_offsets[voter] + walk.cursors[i] < electorate.member_offsets[voter + 1]:
            row = electorate.members[electorate.member_offsets[voter] + walk.cursors[i]]
        if row >= 0 and (lowest < 0 or row < lowest):
            lowest, place = row, i
    if place >= 0:
        walk.cursors[place] += 1
    return lowest, place


@kernel
def vote(electorate: IndexTargets, rule: Rule, poll: VoteBatch, begin: int, end: int, walk: Walk) -> None:
    distances, filled, inside = walk.distances, walk.filled, walk.inside
    for query in range(begin, end):
        own_row = own_voter = poll.own_rows[query] if len(poll.own_rows) else -1
        if own_row >= 0 and len(electorate.members):
            own_voter = electorate.voter_of_row[own_row]
        count, filled[0] = 0, 0.0
        for source in range(poll.counts[query]):
            voter = poll.voters[query, source]
            places = electorate.voters.places[voter] - (electorate.rows.places[own_row] if voter == own_voter else 0.0)
            distances[count], walk.voters[count], walk.sources[count] = poll.distances[query, source], voter, source
            filled[count + 1] = filled[count] + places
            count += places > 0

        poll.unfinished[query], poll.nearest[query], poll.reach[query] = False, distances[0], 0.0
        for w, weighting in enumerate(rule.weightings):
            last = low = high = tallied = 0
            for s, k in enumerate(rule.ks):
                # Voters `low` to `high` are tied with the one that fills the last place.
                while last < count - 1 and filled[last + 1] < k * (1 - TIE):
                    last += 1
                while low < last and distances[low] < distances[last] * (1 - TIE):
                    low += 1
                while high < count and distances[high] <= distances[last] * (1 + TIE):
                    high += 1
                if high == count and not poll.complete and poll.counts[query] == poll.voters.shape[1]:
                    poll.unfinished[query] = True
                settled = (
                    count > 0 and filled[count] >= k * (1 - TIE) and (weighting <= DISTANCE or weighting == SUPPLIED)
                )
                poll.reach[query] = max(poll.reach[query], distances[last] * (1 + TIE) if settled else np.inf)
                beyond = distances[high] if high < count else np.inf
                left = k - filled[low]
                share = min(1.0, left / (filled[high] - filled[low]))
                by_row = rule.first_takes_ties and share < 1 - TIE

                if s == 0 or weighting > DISTANCE:  # otherwise the nearer votes stand as they were for the last k
                    tallied = 0
                    for column in range(len(inside)):
                        inside[column] = 0.0
                tally = poll.tallies[query, s, w]
                for i in range(tallied, high):
                    if i == low:
                        for column in range(len(inside)):
                            tally[column] = inside[column]
                    if weighting == SUPPLIED:
                        factor = poll.factors[query, walk.sources[i]]
                    else:
                        factor = _kernel(weighting, distances[i], distances[0], beyond)
                    if by_row and i >= low:
                        walk.shares[i], walk.cursors[i], factor = factor, 0, 0.0
                    factor, target = (factor, inside) if i < low else (factor * share, tally)
                    _cast(electorate.voters, walk.voters[i], factor, target)
                    if walk.voters[i] == own_voter:
                        _cast(electorate.rows, own_row, -factor, target)
                    if len(poll.factors):
                        poll.factors[query, walk.sources[i]] = factor
                tallied = low

                while by_row and left > k * TIE:
                    row, i = _next_lowest_row(electorate, walk, low, high)
                    if row < 0:
                        break
                    taken = 0.0 if row == own_row else min(left, electorate.rows.places[row])
                    if taken > 0:
                        _cast(electorate.rows, row, walk.shares[i] * taken / electorate.rows.places[row], tally)
                        left -= taken
                        if len(poll.factors):
                            poll.factors[query, walk.sources[i]] += walk.shares[i] * taken / (filled[i + 1] - filled[i])


@kernel
def _pick_winners(tallies: np.ndarray, out: np.ndarray) -> bool:
    """For each row, the first column whose votes equal the most, give or take rounding. False if a row has none."""
    for row in range(len(tallies)):
        most, winner = 0.0, 0
        for votes in tallies[row]:
            most = max(most, votes)
        for column in range(tallies.shape[1] - 1, -1, -1):
            winner = column if tallies[row, column] >= most * (1 - TIE) else winner
        out[row] = winner
        if most == 0:
            return False
    return True


def winners(tallies: np.ndarray) -> np.ndarray:
    out = np.empty(tallies.shape[:-1], np.int64)
    if not _pick_winners(np.ascontiguousarray(tallies).reshape(-1, tallies.shape[-1]), out.reshape(-1)):
        raise InputError(NO_VOTES)
    return out


def shares(tallies: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if not totals.all():
        raise InputError(NO_VOTES)
    return tallies / totals
