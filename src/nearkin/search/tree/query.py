"""Collecting each query's neighbours from the leaves that `traverse` visits. There are two ways.

With a shortlist
    The quick way for small k. Keep only the tagged rdists of the nearest rows, in a sorted list that takes an insertion
    without branching, and compute exact distances at the end. Tagged rdists are approximate, so a final check
    proves that no neighbour was missed.
With the top-k buffer
    Compute the exact distance of every row within the limit, and insert it. This serves large k, results in row order,
    and the rare query that fails the shortlist's check.

`Traversal.shortlist` holds the sorted list, in whole vectors and longer than k, and then an unsorted overflow of
MAX_TIES places, for rows that drop off its end while still within the limit.
"""

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import (
    broadcast,
    first_lane,
    last_lane,
    load,
    maximum,
    minimum,
    movemask,
    prefetch,
    prefix_mask,
    reduce_min,
    shift_in,
    store,
    trailing_zeros,
    where,
)
from nearkin.metrics.base import MARGIN, Metric, rdist_limit
from nearkin.metrics.blocks import BLOCK_ROWS, block_rdists
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.sorting import insert_in_order
from nearkin.search.topk import MAX_SMALL_K, Neighbors, TopK, insert, reset, write_result
from nearkin.search.tree.traverse import (
    Traversal,
    id_of,
    next_leaf,
    rows_within_limit,
    start_at_root,
    tag,
    tagged_limit,
)

MAX_TIES = 512
PREFETCH_QUERIES = 4
VALUES_PER_CACHE_LINE = 8
MAX_GUESS_DIMENSIONS = 8

# The shortlist's limit is (k-th tagged rdist) × SHORTLIST_MARGIN + (embedding error)² × ERROR_FACTOR. Any limit is
# safe, given the final check. To pass that, this one allows for the tags' precision and for the embedding error e,
# since (√rdist + e)² ≤ rdist·(1 + 1e-6) + e²·(1 + 1e6).
SHORTLIST_MARGIN = 1 + 1e-5
ERROR_FACTOR = 2e6


def shortlist_length(k: int, by_row: bool) -> int:
    """The length of `Traversal.shortlist` for such a search. A place beyond the k-th shows whether ties run on."""
    if by_row or k > MAX_SMALL_K:
        return 0
    return BLOCK_ROWS * (k // BLOCK_ROWS + 1) + MAX_TIES


@kernel
def query_tree(
    metric: Metric,
    bounding_metric: Metric,
    traversal: Traversal,
    query_ids: IntArray,
    radii: FloatArray,
    topk: TopK,
    result: Neighbors,
) -> int:
    """Fill in `result` for these queries, and return how many rows they visited in all.

    It is quickest if consecutive queries lie near each other. `topk` needs one slot.
    """
    total_visited = 0
    guess = np.inf  # of the next query's k-th distance
    for i, query in enumerate(query_ids):
        # Sorted by location, queries lie all over memory.
        upcoming = query_ids[min(i + PREFETCH_QUERIES, len(query_ids) - 1)]
        prefetch(traversal.embedded_queries, upcoming * traversal.embedded_queries.shape[1])
        prefetch(radii, upcoming)
        prefetch(result.counts, upcoming)
        for rank in 0, min(topk.k - 1, VALUES_PER_CACHE_LINE):
            prefetch(result.distances, upcoming * topk.k + rank)
            prefetch(result.rows, upcoming * topk.k + rank)

        bound = radii[query]
        if len(traversal.shortlist):
            limit, n_listed, n_visited = _fill_shortlist(metric, bounding_metric, traversal, query, bound, topk.k)
            total_visited += n_visited
            bound = _measure_shortlist(metric, bounding_metric, traversal, query, bound, limit, n_listed, result)
            # Unless the ties overflowed, every row within the limit was measured. Is that all that the bound asks for?
            if (
                n_listed < len(traversal.shortlist)
                and _embedded_limit(metric, bound, traversal.embedding_error) < limit
            ):
                continue

        total_visited += _fill_topk(metric, bounding_metric, traversal, query, min(bound, guess), topk)
        if guess < bound and topk.counts[0] < topk.k:  # the guess was too low
            total_visited += _fill_topk(metric, bounding_metric, traversal, query, bound, topk)
        write_result(topk, 0, result, query)

        if topk.k > MAX_SMALL_K and bound == np.inf and not result.by_row:
            # The next query is nearby, so a ball of somewhat more volume should hold its k rows.
            volume_ratio = 1.1 + 4 / np.sqrt(topk.k)
            n_dimensions = min(bounding_metric.n_columns, MAX_GUESS_DIMENSIONS)
            guess = result.distances[query, topk.k - 1] * volume_ratio ** (1 / n_dimensions)
    return total_visited


@inline
def _embedded_limit(metric: Metric, bound: float, embedding_error: float) -> float:
    """An rdist in the tree's coordinates that no row within distance `bound` exceeds."""
    limit = rdist_limit(metric, bound)
    return (np.sqrt(limit) + embedding_error) ** 2 * MARGIN if embedding_error else limit


@inline
def _exact_distance(metric: Metric, traversal: Traversal, tree_rdist: float, row: int, query: int) -> float:
    """The distance of a pair whose untagged rdist in the tree's coordinates is known."""
    if traversal.rdists_are_exact:
        rdist = tree_rdist
    else:
        rdist = metric.rdist(traversal.points, row, traversal.queries, query, row)
    return metric.distance(rdist, traversal.points, row, traversal.queries, query)


@inline
def _fill_shortlist(
    metric: Metric, bounding_metric: Metric, traversal: Traversal, query: int, radius: float, k: int
) -> tuple[float, int, int]:
    """Traverse the tree, and list the rows within a limit that falls to just above the k-th rdist.

    Returns the final limit, how much of `traversal.shortlist` is in use, and how many rows were visited. If all of
    it is in use, rows within the limit may have been lost.
    """
    n_listed = len(traversal.shortlist) - MAX_TIES
    sorted_list = traversal.shortlist[:n_listed]
    lanes = traversal.lanes
    for at in range(0, n_listed, BLOCK_ROWS):
        store(sorted_list, at, broadcast(np.inf, BLOCK_ROWS))
    error_allowance = ERROR_FACTOR * _embedded_limit(metric, 0.0, traversal.embedding_error)
    limit = _embedded_limit(metric, radius, traversal.embedding_error) * SHORTLIST_MARGIN
    n_visited = 0
    depth = start_at_root(traversal)
    while depth:
        start, stop, depth = next_leaf(bounding_metric, traversal, query, depth, limit)
        n_visited += stop - start
        if k == 1 and limit == np.inf:  # this saves listing the rest of the first leaf
            limit = _min_rdist(bounding_metric, traversal, query, start, stop) * SHORTLIST_MARGIN + error_allowance
        for position in range(start, stop, BLOCK_ROWS):
            hits = rows_within_limit(bounding_metric, traversal, query, position, stop, limit)
            if not hits:
                continue
            store(lanes, 0, tag(load(lanes, 0, BLOCK_ROWS), position))
            _insert_sorted(sorted_list, lanes, hits)
            limit = min(limit, sorted_list[k - 1] * SHORTLIST_MARGIN + error_allowance)
            if sorted_list[-1] <= tagged_limit(limit):  # ties run past the list, so keep those that dropped off it
                hits &= movemask(load(lanes, 0, BLOCK_ROWS) <= tagged_limit(limit))
                while hits and n_listed < len(traversal.shortlist):
                    traversal.shortlist[n_listed] = lanes[trailing_zeros(hits)]
                    n_listed += 1
                    hits &= hits - 1  # clears the lowest bit
    return limit, n_listed, n_visited


@inline
def _min_rdist(bounding_metric: Metric, traversal: Traversal, query: int, start: int, stop: int) -> float:
    """The least rdist from the query to the rows at these positions."""
    least = broadcast(np.inf, BLOCK_ROWS)
    for position in range(start, stop, BLOCK_ROWS):
        rdists = block_rdists(bounding_metric, traversal.tree.rows, position, traversal.embedded_queries, query)
        least = where(prefix_mask(stop - position, BLOCK_ROWS), minimum(rdists, least), least)
    return reduce_min(least)


@inline
def _insert_sorted(sorted_list: FloatArray, values: FloatArray, lane_bits: int) -> None:
    """Insert into the list each of the positive `values` whose bit is set, and replace it by what drops off the end.

    The list is taken a vector at a time, and what drops off one vector is inserted into the next.
    """
    for at in range(0, len(sorted_list), BLOCK_ROWS):
        entries = load(sorted_list, at, BLOCK_ROWS)
        remaining = lane_bits
        while remaining:
            lane = unsigned(trailing_zeros(remaining))
            remaining &= remaining - 1
            value = values[lane]
            values[lane] = max(value, last_lane(entries))
            # Each entry becomes the median of itself, the value, and the entry on its left:
            # inserting 4 into [1, 3, 5, 7] gives max([1, 3, 4, 4], [0, 1, 3, 5]) = [1, 3, 4, 5].
            entries = maximum(minimum(entries, value), shift_in(broadcast(0.0, BLOCK_ROWS), entries))
        store(sorted_list, at, entries)


@inline
def _measure_shortlist(
    metric: Metric,
    bounding_metric: Metric,
    traversal: Traversal,
    query: int,
    radius: float,
    limit: float,
    n_listed: int,
    result: Neighbors,
) -> float:
    """Write to `result` the nearest of the listed rows that are within the limit and the radius, by exact distance.

    Returns the query's new bound: the k-th distance, or the radius if there are fewer than k.
    """
    k = result.rows.shape[1]
    has_overflow = n_listed != len(traversal.shortlist) - MAX_TIES
    n_found = 0
    for tagged in traversal.shortlist[:n_listed]:
        if tagged > tagged_limit(limit):
            if not has_overflow:  # then the list is sorted to its end
                break
            continue
        position = id_of(tagged)
        row = signed(traversal.tree.order[position])
        rdists = block_rdists(bounding_metric, traversal.tree.rows, position, traversal.embedded_queries, query)
        distance = _exact_distance(metric, traversal, first_lane(rdists), row, query)
        if distance <= radius:
            insert_in_order(result.distances[query], result.rows[query], n_found, distance, row, False)
            n_found = min(n_found + 1, k)
    bound = result.distances[query, k - 1] if n_found == k else radius
    result.counts[query] = n_found
    return bound


@subroutine
def _fill_topk(
    metric: Metric, bounding_metric: Metric, traversal: Traversal, query: int, radius: float, topk: TopK
) -> int:
    """Traverse the tree, leave the nearest rows within the radius in slot 0, and return how many were visited."""
    reset(topk, 0, radius)
    limit = _embedded_limit(metric, radius, traversal.embedding_error)
    n_visited = 0
    depth = start_at_root(traversal)
    while depth:
        start, stop, depth = next_leaf(bounding_metric, traversal, query, depth, limit)
        n_visited += stop - start
        for position in range(start, stop, BLOCK_ROWS):
            hits = rows_within_limit(bounding_metric, traversal, query, position, stop, limit)
            while hits:
                lane = unsigned(trailing_zeros(hits))
                hits &= hits - 1
                row = signed(traversal.tree.order[unsigned(position) + lane])
                distance = _exact_distance(metric, traversal, traversal.lanes[lane], row, query)
                if distance <= radius:
                    insert(topk, 0, distance, row)
        if topk.bounds[0] < radius:
            limit = _embedded_limit(metric, topk.bounds[0], traversal.embedding_error)
    return n_visited
