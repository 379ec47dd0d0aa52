"""Running the vote kernel on a batch of neighbours, with named or callable weights."""

import functools
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.errors import require, require_one_of
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.topk import Neighbors
from nearkin.voting.callable_weights import WeightFunction, distance_weights
from nearkin.voting.rule import DISTANCE, SUPPLIED, UNIFORM, WEIGHTINGS, Rule, VoteBatch, Weighting, Workspace, vote
from nearkin.voting.weighted_targets import NO_ROWS, IndexTargets

Ties: TypeAlias = Literal["share", "first"]
Weights: TypeAlias = Weighting | WeightFunction | None  # None is "uniform"

TIES = get_args(Ties)
NO_VOTE_WEIGHTS = np.empty((0, 0))


class ParamGrid(NamedTuple):
    """Every k in `ks`, which ascend, with every one of `weights`."""

    ks: tuple[float, ...]
    weights: tuple[Weights, ...]
    ties: Ties = "share"

    def check(self) -> None:
        """Refuse `weights` or `ties` that a user may have got wrong."""
        require_one_of("ties", self.ties, TIES)
        for weights in self.weights:
            if not (isinstance(weights, str) and weights in WEIGHTINGS):
                require(weights is None or callable(weights), "weights", f"a callable or in {WEIGHTINGS}", weights)


def count_votes(
    targets: IndexTargets,
    neighbors: Neighbors,
    complete: bool,
    grid: ParamGrid,
    leave_out: IntArray = NO_ROWS,
    n_jobs: int | None = None,
    with_vote_weights: bool = False,
) -> VoteBatch:
    """Hold each vote of the grid among the neighbours given. `VoteBatch` explains the arguments and the result.

    `with_vote_weights` is for a grid of one k and one weighting.
    """
    run = functools.partial(_run_rule, targets, neighbors, complete, leave_out, n_jobs)
    vote_weights = np.zeros(neighbors.rows.shape) if with_vote_weights else NO_VOTE_WEIGHTS
    batch = run(_rule(grid.ks, tuple(map(_weighting_code, grid.weights)), grid.ties), vote_weights)

    # A user's function sees the distances of those who vote, so each k takes one vote to find them and one to count.
    for weighting_index, function in enumerate(grid.weights):
        if not callable(function):
            continue
        for k_index, k in enumerate(grid.ks):
            uniform = run(_rule((k,), (UNIFORM,), grid.ties), np.zeros(neighbors.rows.shape))
            weighted = run(_rule((k,), (SUPPLIED,), grid.ties), distance_weights(function, uniform, targets))
            batch.tallies[:, k_index, weighting_index] = weighted.tallies[:, 0, 0]
            batch = batch._replace(vote_weights=weighted.vote_weights)
    return batch


def _weighting_code(weights: Weights) -> int:
    return WEIGHTINGS.index(weights) if isinstance(weights, str) else UNIFORM


@functools.lru_cache(maxsize=64)
def _rule(ks: tuple[float, ...], weightings: tuple[int, ...], ties: Ties) -> Rule:
    return Rule(np.array(ks, np.float64), np.array(weightings, np.int64), ties == "first")


def _run_rule(
    targets: IndexTargets,
    neighbors: Neighbors,
    complete: bool,
    leave_out: IntArray,
    n_jobs: int | None,
    rule: Rule,
    vote_weights: FloatArray,
) -> VoteBatch:
    """Make room for the results, and spread the kernel over the threads."""
    n_queries, n_neighbors = neighbors.rows.shape
    n_ks, n_weightings, tally_width = len(rule.ks), len(rule.weightings), targets.tally_width
    batch = VoteBatch(
        neighbors.distances,
        neighbors.rows,
        neighbors.counts,
        complete,
        leave_out,
        vote_weights,
        tallies=np.zeros((n_queries, n_ks, n_weightings, tally_width)),
        nearest_distance=np.empty(n_queries),
        max_distance=np.empty(n_queries),
        unfinished=np.empty(n_queries, bool),
    )

    recounts_for_each_k = n_ks > 1 and max(rule.weightings.tolist()) > DISTANCE
    as_vectors = n_ks > 1 or len(targets.dense) > 0  # making vectors from sparse targets pays only if they are reused

    def vote_on(queries: slice) -> None:
        n_bytes = 112 * n_neighbors + 8 * tally_width
        work = scratch(n_bytes, Workspace.empty, n_neighbors, tally_width, as_vectors)
        vote(targets, rule, batch, queries.start, queries.stop, work)

    passes = 1 + n_weightings * (n_ks / 2 + 1 if recounts_for_each_k else 1)
    seconds_each = (
        n_neighbors * passes * costs.VOTE_NEIGHBOR + n_ks * n_weightings * tally_width * costs.VOTE_TALLY_ENTRY
    )
    parallel_slices(vote_on, n_queries, seconds_each, n_jobs)
    return batch
