"""Running the vote on a batch of neighbours, with named or callable weights."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError, require, require_one_of
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.voting.rule import DISTANCE, SUPPLIED, TIE, UNIFORM, WEIGHTINGS, Rule, VoteBatch, Walk, vote
from nearkin.voting.weighted_targets import NOBODY, IndexTargets

NO_FACTORS = np.empty((0, 0))


class ParamGrid(NamedTuple):
    """Every k in `ks`, which ascend, with every one of `weights`."""

    ks: tuple[float, ...]
    weights: tuple[Any, ...]
    ties: str = "share"

    def check(self) -> None:
        require_one_of("ties", self.ties, ("share", "first"))
        for weights in self.weights:
            if not (isinstance(weights, str) and weights in WEIGHTINGS):
                require(weights is None or callable(weights), "weights", f"a callable or in {WEIGHTINGS}", weights)


@functools.lru_cache(maxsize=64)
def _rule(ks: tuple[float, ...], weightings: tuple[int, ...], ties: str) -> Rule:
    return Rule(np.array(ks, np.float64), np.array(weightings, np.int64), ties == "first")


def _weighting(weights: Any) -> int:
    return WEIGHTINGS.index(weights) if isinstance(weights, str) else UNIFORM


def count_votes(
    electorate: IndexTargets,
    nearest: Sequence[Any],
    complete: bool,
    settings: ParamGrid,
    own_rows: np.ndarray = NOBODY,
    n_jobs: int | None = None,
    with_factors: bool = False,
) -> VoteBatch:
    """The outcome for `nearest`, which holds distances, voters and counts. `with_factors` is for a single setting."""
    distances, voters, counts = nearest[:3]
    width = voters.shape[1]

    def hold(ks: tuple[float, ...], weightings: tuple[int, ...], factors: np.ndarray) -> VoteBatch:
        rule = _rule(ks, weightings, settings.ties)
        tallies = np.zeros((len(counts), len(ks), len(weightings), electorate.width))
        nearest, reach = np.empty(len(counts)), np.empty(len(counts))
        poll = VoteBatch(
            distances, voters, counts, complete, own_rows, factors, tallies, nearest, reach, np.empty(len(counts), bool)
        )
        passes = len(weightings) * (len(ks) / 2 + 1 if max(weightings) > DISTANCE else 1)
        parallel_slices(
            lambda span: vote(
                electorate,
                rule,
                poll,
                span.start,
                span.stop,
                scratch(48 * width + 8 * electorate.width, Walk.empty, width, electorate.width),
            ),
            len(counts),
            width * (passes + 1) * 3e-9 + tallies.size / len(counts) * 2e-9,
            n_jobs,
        )
        return poll

    poll = hold(
        settings.ks, tuple(map(_weighting, settings.weights)), np.zeros(voters.shape) if with_factors else NO_FACTORS
    )
    for w, weights in enumerate(settings.weights):
        for s, k in enumerate(settings.ks) if callable(weights) else ():
            plain = hold((k,), (UNIFORM,), np.zeros(voters.shape))
            supplied = hold((k,), (SUPPLIED,), _supplied_kernels(weights, plain, electorate, k))
            poll.tallies[:, s, w], poll = supplied.tallies[:, 0, 0], poll._replace(factors=supplied.factors)
    return poll


def _supplied_kernels(function: Callable, plain: VoteBatch, electorate: IndexTargets, k: float) -> np.ndarray:
    """Call the user's function on one column for each place, so that neither row order nor merging shows in it.

    Voters at one distance take their columns together and share the mean of them. Fractions of a place round up.
    """
    queries, sources = np.nonzero((plain.factors > 0) & ~plain.unfinished[:, None])
    kernels = np.zeros(plain.factors.shape)
    if not len(queries):
        return kernels
    distances, voters = plain.distances[queries, sources], plain.voters[queries, sources]
    places = electorate.voters.places[voters]
    if len(plain.own_rows):
        own = plain.own_rows[queries]
        own_voters = electorate.voter_of_row[own] if len(electorate.members) else own
        places = places - electorate.rows.places[own] * (voters == own_voters)
    opens_query = np.diff(queries, prepend=-1) > 0
    opens_run = opens_query | (distances > np.roll(distances, 1) * (1 + TIE))
    run_of = np.cumsum(opens_run) - 1
    widths = np.ceil(np.bincount(run_of, places * plain.factors[queries, sources]) - 1e-9).clip(1).astype(np.int64)

    columns_each = np.add.reduceat(widths, np.flatnonzero(opens_query[opens_run]))
    used = np.arange(columns_each.max()) < columns_each[:, None]
    table = np.zeros(used.shape)
    table[used] = distances[opens_run].repeat(widths)
    table = np.maximum.accumulate(table, axis=1)  # short rows are padded with their last distance
    weights = checked_weights(function(table), table.shape)
    kernels[queries, sources] = (np.add.reduceat(weights[used], np.cumsum(widths) - widths) / widths)[run_of]
    return kernels


def checked_weights(returned: Any, shape: tuple[int, ...]) -> np.ndarray:
    """What a user's function returned. Where it gives infinite weights, as 1/0 does, those alone vote."""
    weights = np.asarray(returned, dtype=np.float64)
    if weights.shape != shape or np.isnan(weights).any():
        raise InputError("The weights function must return one number, not NaN, for each distance that it is given.")
    infinite = weights == np.inf
    return np.where(infinite.any(axis=-1, keepdims=True), infinite, weights)
