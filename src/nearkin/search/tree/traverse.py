"""One traversal of the tree, nearest child first, with either boxes or balls ruling nodes out.

Nodes and rows travel as marks: a key whose low 32 bits are replaced by a number. The least mark is then the least key,
give or take a millionth, and tells whose it is.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import (
    Vector,
    broadcast,
    first_lane,
    iota,
    last_lane,
    load,
    maximum,
    minimum,
    movemask,
    prefetch,
    prefix_mask,
    reduce_min,
    reinterpret,
    shift_in,
    store,
    trailing_zeros,
    where,
)
from nearkin.metrics.base import HUGE, MARGIN, Metric, rdist_limit
from nearkin.metrics.blocks import BLOCK_ROWS, block_rdists
from nearkin.metrics.points import Points
from nearkin.search.sorting import LARGEST, insert_in_order
from nearkin.search.topk import SORTED_UP_TO, Neighbors, TopK, insert, start, write_result
from nearkin.search.tree.build import START, STOP
from nearkin.search.tree.nodes import CHILD_COUNT, FIRST_CHILD, Nodes

MOST_TIES = 512
NUMBER_BITS = (1 << 32) - 1
MARK_MARGIN = 1 + 2.0**-19  # a mark is within this factor of its key


class Walk(NamedTuple):
    """What a job reads, and its working space."""

    nodes: Nodes
    bounds: Any
    points: Points
    queries: Points
    embedded: np.ndarray  # the queries, in the tree's coordinates
    blur: float  # how far embedding may have moved a row and a query apart
    keys_are_final: bool  # the tree's coordinates are the distance's own
    stack: np.ndarray  # for each level, the marks of the children not yet visited
    lanes: np.ndarray  # room for one vector
    marks: np.ndarray  # the least of rows, ascending, in whole vectors, then MOST_TIES more; empty if k is too large


@inline
def _marks(keys: Vector, first_number: int) -> Vector:
    normal = minimum(maximum(keys, 1e-300), HUGE)
    return reinterpret((reinterpret(normal, np.int64) & ~NUMBER_BITS) | (iota(BLOCK_ROWS) + first_number), np.float64)


@inline
def _number(mark: float) -> int:
    return first_lane(reinterpret(broadcast(mark, 1), np.int64)) & NUMBER_BITS


@inline
def _last_mark(limit: float) -> float:
    """No key within the limit has a higher mark. Infinity, which stands for nothing, is higher."""
    return min(limit * MARK_MARGIN, LARGEST)


@inline
def _limit(metric: Metric, bound: float, blur: float) -> float:
    limit = rdist_limit(metric, bound)
    return (np.sqrt(limit) + blur) ** 2 * MARGIN if blur else limit


@inline
def _children(space: Metric, walk: Walk, node: int, query: int) -> Vector:
    child, count = signed(walk.nodes.links[node, FIRST_CHILD]), walk.nodes.links[node, CHILD_COUNT]
    keys = walk.bounds.least_keys(space, child, walk.embedded, query, walk.lanes)
    return where(prefix_mask(count, BLOCK_ROWS), _marks(keys, child), np.inf)


@inline
def _next_leaf(space: Metric, walk: Walk, query: int, depth: int, limit: float) -> tuple[int, int, int]:
    """The positions of the next leaf that may hold a key within the limit, and the new depth: 0 at the end."""
    marks, limit = load(walk.stack, depth * BLOCK_ROWS, BLOCK_ROWS), _last_mark(limit)
    while depth:
        nearest = reduce_min(marks)
        if nearest > limit:
            depth -= 1
            marks = load(walk.stack, depth * BLOCK_ROWS, BLOCK_ROWS)
            continue
        store(walk.stack, depth * BLOCK_ROWS, where(marks > nearest, marks, np.inf))
        node = unsigned(_number(nearest))
        if not walk.nodes.links[node, CHILD_COUNT]:
            return signed(walk.nodes.links[node, START]), signed(walk.nodes.links[node, STOP]), depth
        marks, depth = _children(space, walk, node, query), depth + 1
    return 0, 0, 0


@inline
def _from_root(walk: Walk) -> int:
    store(walk.stack, BLOCK_ROWS, where(prefix_mask(1, BLOCK_ROWS), _marks(broadcast(0.0, BLOCK_ROWS), 0), np.inf))
    return 1


@inline
def _near_rows(space: Metric, walk: Walk, query: int, position: int, stop: int, limit: float) -> int:
    """A mask of the next ROWS rows that are within the limit. Their keys go to `walk.lanes`."""
    keys = block_rdists(space, walk.nodes.rows, position, walk.embedded, query)
    store(walk.lanes, 0, keys)
    return movemask((keys <= limit) & prefix_mask(stop - position, BLOCK_ROWS))


@inline
def _distance(metric: Metric, walk: Walk, key: float, row: int, query: int) -> float:
    key = key if walk.keys_are_final else metric.rdist(walk.points, row, walk.queries, query, row)
    return metric.distance(key, walk.points, row, walk.queries, query)


@inline
def _shortlist(shortlist: np.ndarray, marks: np.ndarray, near: int) -> None:
    """Insert the `marks` in these lanes. They are left holding what dropped off the end of the list."""
    for at in range(0, len(shortlist), BLOCK_ROWS):
        least, lanes = load(shortlist, at, BLOCK_ROWS), near
        while lanes:
            lane, lanes = unsigned(trailing_zeros(lanes)), lanes & (lanes - 1)
            mark = marks[lane]
            marks[lane] = max(mark, last_lane(least))
            least = maximum(minimum(least, mark), shift_in(broadcast(0.0, BLOCK_ROWS), least))
        store(shortlist, at, least)


@inline
def _least_key(space: Metric, walk: Walk, query: int, begin: int, stop: int) -> float:
    least = broadcast(np.inf, BLOCK_ROWS)
    for position in range(begin, stop, BLOCK_ROWS):
        keys = block_rdists(space, walk.nodes.rows, position, walk.embedded, query)
        least = where(prefix_mask(stop - position, BLOCK_ROWS), minimum(keys, least), least)
    return reduce_min(least)


@inline
def _by_shortlist(
    metric: Metric, space: Metric, walk: Walk, query: int, radius: float, result: Neighbors
) -> tuple[bool, float, int]:
    """Keep marks alone, and measure at the end. Returns whether that settled it, a bound, and the rows looked at."""
    k, listed = result.rows.shape[1], len(walk.marks) - MOST_TIES
    shortlist, lanes = walk.marks[:listed], walk.lanes
    for at in range(0, listed, BLOCK_ROWS):
        store(shortlist, at, broadcast(np.inf, BLOCK_ROWS))
    # Any limit is safe, given the check at the end. To pass it, this one allows for the marks' precision and for the
    # blur b, since (√key + b)² ≤ key·(1 + 1e-6) + b²·(1 + 1e6).
    spare, floor = 1 + 1e-5, 2e6 * _limit(metric, 0.0, walk.blur)
    limit, looked_at, depth = _limit(metric, radius, walk.blur) * spare, 0, _from_root(walk)
    while depth:
        begin, stop, depth = _next_leaf(space, walk, query, depth, limit)
        looked_at += stop - begin
        if k == 1 and limit == np.inf:  # this saves listing the rest of the first leaf
            limit = _least_key(space, walk, query, begin, stop) * spare + floor
        for position in range(begin, stop, BLOCK_ROWS):
            near = _near_rows(space, walk, query, position, stop, limit)
            if not near:
                continue
            store(lanes, 0, _marks(load(lanes, 0, BLOCK_ROWS), position))
            _shortlist(shortlist, lanes, near)
            limit = min(limit, shortlist[k - 1] * spare + floor)
            if shortlist[-1] <= _last_mark(limit):  # ties run past the list
                near &= movemask(load(lanes, 0, BLOCK_ROWS) <= _last_mark(limit))
                while near and listed < len(walk.marks):
                    walk.marks[listed], listed, near = lanes[trailing_zeros(near)], listed + 1, near & (near - 1)

    count = 0
    for mark in walk.marks[:listed]:
        if mark > _last_mark(limit):
            if listed == len(shortlist):
                break
            continue
        row = signed(walk.nodes.order[_number(mark)])
        key = first_lane(block_rdists(space, walk.nodes.rows, _number(mark), walk.embedded, query))
        distance = _distance(metric, walk, key, row, query)
        if distance <= radius:
            insert_in_order(result.distances[query], result.rows[query], count, distance, row, False)
            count = min(count + 1, k)
    result.counts[query], bound = count, result.distances[query, k - 1] if count == k else radius
    # Unless the ties overflowed, every row with a key within the limit was measured.
    return listed < len(walk.marks) and _limit(metric, bound, walk.blur) < limit, bound, looked_at


@subroutine
def _by_collector(metric: Metric, space: Metric, walk: Walk, query: int, radius: float, found: TopK) -> int:
    """Measure rows as they come. Returns how many were looked at."""
    start(found, 0, radius)
    limit, looked_at, depth = _limit(metric, radius, walk.blur), 0, _from_root(walk)
    while depth:
        begin, stop, depth = _next_leaf(space, walk, query, depth, limit)
        looked_at += stop - begin
        for position in range(begin, stop, BLOCK_ROWS):
            near = _near_rows(space, walk, query, position, stop, limit)
            while near:
                lane, near = unsigned(trailing_zeros(near)), near & (near - 1)
                row = signed(walk.nodes.order[unsigned(position) + lane])
                distance = _distance(metric, walk, walk.lanes[lane], row, query)
                if distance <= radius:
                    insert(found, 0, distance, row)
        if found.bounds[0] < radius:
            limit = _limit(metric, found.bounds[0], walk.blur)
    return looked_at


@kernel
def walk_tree(
    metric: Metric, space: Metric, walk: Walk, chosen: np.ndarray, radii: np.ndarray, found: TopK, result: Neighbors
) -> int:
    """Search for each chosen query, and return the number of rows looked at."""
    looked_at, guess = 0, np.inf
    for number, query in enumerate(chosen):
        coming = chosen[min(number + 4, len(chosen) - 1)]  # sorted by leaf, queries lie all over memory
        prefetch(walk.embedded, coming * walk.embedded.shape[1])
        prefetch(radii, coming)
        prefetch(result.counts, coming)
        for place in 0, min(found.k - 1, 8):
            prefetch(result.distances, coming * found.k + place)
            prefetch(result.rows, coming * found.k + place)
        bound = radii[query]
        if len(walk.marks):
            settled, bound, some = _by_shortlist(metric, space, walk, query, bound, result)
            looked_at += some
            if settled:
                continue
        looked_at += _by_collector(metric, space, walk, query, min(bound, guess), found)
        if guess < bound and found.counts[0] < found.k:
            looked_at += _by_collector(metric, space, walk, query, bound, found)
        write_result(found, 0, result, query)
        if found.k > SORTED_UP_TO and bound == np.inf and not result.by_row:
            # The next query is nearby, so a ball of somewhat more volume should hold its k rows.
            more_volume = 1.1 + 4 / np.sqrt(found.k)
            guess = result.distances[query, found.k - 1] * more_volume ** (1 / min(space.columns, 8))
    return looked_at


@kernel
def find_homes(space: Metric, walk: Walk, begin: int, end: int, enough: int, homes: np.ndarray) -> None:
    """For each query, roughly where in the tree it falls: down to a node of `enough` rows, on a scale of 16 bits."""
    links = walk.nodes.links
    for query in range(begin, end):
        node = 0
        while links[node, CHILD_COUNT] and links[node, STOP] - links[node, START] > enough:
            node = _number(reduce_min(_children(space, walk, node, query)))
        homes[query] = links[node, START] * (65535 / len(walk.nodes.order))
