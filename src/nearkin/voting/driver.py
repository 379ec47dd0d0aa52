"""Search and vote together, a batch at a time, widening the search where ties or light weights call for it."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.search.queries import FIRST_RADIUS_GUESS, check_enough_rows, too_few_in_graph
from nearkin.search.topk import Neighbors
from nearkin.voting.count import ParamGrid, count_votes
from nearkin.voting.rule import TIE, VoteBatch
from nearkin.voting.weighted_targets import NOBODY, IndexTargets

_allocating = threading.Lock()


def check_enough_weight(k: float, total: float) -> None:
    if total < k * (1 - TIE):
        raise InputError(
            f"The sample weights add up to {total:g}, too little to fill n_neighbors = {k:g} places. "
            "A weight of 1 stands for one row: rescale the weights, or lower n_neighbors."
        )


def first_width(k: float, places_each: float) -> int:
    """How many voters usually fill k places, with one to spare that shows where the ties end."""
    return int(k) + 1 if 1 <= places_each < 1.4 else math.ceil(1.3 * k / places_each) + 2


def search_and_vote(
    index: Index,
    electorate: IndexTargets,
    queries: Any,
    settings: ParamGrid,
    outcome: Callable[[VoteBatch], np.ndarray],
    n_jobs: int | None,
    radius: float | np.ndarray = np.inf,
    with_factors: bool = False,
    own_rows: np.ndarray | None = None,
) -> np.ndarray:
    """Stack `outcome` of the finished votes, one row for each query.

    Queries that are training rows leave out their `own_rows`. `queries` None stands for all of those.
    """
    count = index.size if queries is None else queries.shape[0]
    own_rows = np.arange(count) if queries is None else own_rows
    k, leave_out = settings.ks[-1], own_rows is not None
    if k < np.inf:
        available = electorate.total - (electorate.rows.places.max() if leave_out else 0)
        if available < k and electorate.total == index.size:
            check_enough_rows(int(k), index.size, queries)
        check_enough_weight(k, available)
    results: Any = None
    radii = np.full(count, radius, np.float64)

    def use(chosen: np.ndarray, nearest: Neighbors, final: bool) -> np.ndarray | None:
        nonlocal results
        own = NOBODY if own_rows is None else own_rows[chosen]
        if index.name == "precomputed" and k < np.inf:
            _check_graph(nearest, final, electorate, own if leave_out else None, k)
        votes = count_votes(electorate, nearest, final, settings, own, n_jobs, with_factors)
        unfinished = votes.unfinished if np.count_nonzero(votes.unfinished) else None
        if unfinished is not None:
            # A wider search need not measure the next rows out, of which there may be thousands, all tied.
            radii[chosen] = np.minimum(radii[chosen], votes.reach)
            chosen, votes = chosen[~unfinished], finished_part(votes)
        if len(chosen) == count:
            results = outcome(votes)
        elif len(chosen):
            part = outcome(votes)
            with _allocating:
                results = np.empty((count, *part.shape[1:]), part.dtype) if results is None else results
            results[chosen] = part
        return unfinished

    width = (
        FIRST_RADIUS_GUESS
        if k == np.inf
        else first_width(k, electorate.total / len(electorate.voters.places)) + leave_out
    )
    index.search(queries, width, use, radii, n_jobs, len(settings.ks) * len(settings.weights) * electorate.width)
    return results


def finished_part(votes: VoteBatch) -> VoteBatch:
    done = ~votes.unfinished
    return VoteBatch(*(part[done] if isinstance(part, np.ndarray) and len(part) else part for part in votes))  # type: ignore[arg-type]


def _check_graph(nearest: Neighbors, final: bool, electorate: IndexTargets, own: np.ndarray | None, k: float) -> None:
    """A sparse graph may hold too few neighbours of a query, however many training rows there are."""
    counted = nearest.filled() if own is None else nearest.filled() & (nearest.rows != own[:, None])
    places = (electorate.voters.places[np.where(counted, nearest.rows, 0)] * counted).sum(axis=1)
    short = (places < k * (1 - TIE)) & (final | (nearest.counts < nearest.rows.shape[1]))
    if short.any():
        raise too_few_in_graph(k, counted[short].sum(axis=1).min())
