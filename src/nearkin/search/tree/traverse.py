"""Visiting the leaves of a wide tree: depth first, nearest child first, skipping nodes that are beyond a limit.

A kernel drives it like this, and may lower `limit` as it goes:

    depth = start_at_root(traversal)
    while depth:
        start, stop, depth = next_leaf(bounding_metric, traversal, query, depth, limit)
        for position in range(start, stop, BLOCK_ROWS):
            hits = rows_within_limit(bounding_metric, traversal, query, position, stop, limit)

Nodes and rows travel as *tagged rdists*: a float64 rdist whose low 32 bits are replaced by an id, namely a node's
number or a row's position. That changes it by about a millionth at most. In return, one vector minimum finds the
nearest of BLOCK_ROWS and says which it is, and no two are equal. Infinity stands for an empty lane.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, unsigned
from nearkin.jit.simd import (
    Vector,
    broadcast,
    first_lane,
    iota,
    load,
    maximum,
    minimum,
    movemask,
    prefix_mask,
    reduce_min,
    reinterpret,
    store,
    where,
)
from nearkin.metrics.base import HUGE, Metric
from nearkin.metrics.blocks import BLOCK_ROWS, block_rdists
from nearkin.metrics.points import Points
from nearkin.runtime.types import FloatArray
from nearkin.search.sorting import MAX_FLOAT
from nearkin.search.tree.build import START, STOP
from nearkin.search.tree.nodes import FIRST_CHILD, N_CHILDREN, NodeBounds, WideTree

ID_MASK = (1 << 32) - 1
TAG_MARGIN = 1 + 2.0**-19  # tagging changes an rdist by less than this factor
MIN_TAGGED = 1e-300  # tagging 0 would give a subnormal number
MAX_LOCATION = 65535


class Traversal(NamedTuple):
    """What the tree's kernels read, and one thread's working space."""

    tree: WideTree
    bounds: NodeBounds
    points: Points  # the training rows, as the real metric reads them
    queries: Points  # likewise
    embedded_queries: FloatArray  # in the tree's coordinates
    embedding_error: float  # how far embedding may have moved a row and a query apart
    rdists_are_exact: bool  # the bounding metric is the real one
    stack: FloatArray  # for each depth from 1, a vector: the tagged lower bounds of the nodes still to visit there
    lanes: FloatArray  # room for one vector
    shortlist: FloatArray  # see `query`; empty if the search uses none


@inline
def tag(rdists: Vector, first_id: int) -> Vector:
    """Tag BLOCK_ROWS rdists with consecutive ids."""
    clipped = minimum(maximum(rdists, MIN_TAGGED), HUGE)
    high_bits = reinterpret(clipped, np.int64) & ~ID_MASK
    return reinterpret(high_bits | (iota(BLOCK_ROWS) + first_id), np.float64)


@inline
def id_of(tagged: float) -> int:
    return first_lane(reinterpret(broadcast(tagged, 1), np.int64)) & ID_MASK


@inline
def tagged_limit(limit: float) -> float:
    """No rdist within the limit exceeds this once it is tagged. It is finite, so that empty lanes do."""
    return min(limit * TAG_MARGIN, MAX_FLOAT)


@inline
def start_at_root(traversal: Traversal) -> int:
    """Put the root alone on the stack, and return its depth."""
    root = where(prefix_mask(1, BLOCK_ROWS), tag(broadcast(0.0, BLOCK_ROWS), 0), np.inf)
    store(traversal.stack, BLOCK_ROWS, root)
    return 1


@inline
def next_leaf(
    bounding_metric: Metric, traversal: Traversal, query: int, depth: int, limit: float
) -> tuple[int, int, int]:
    """Go on to the next leaf that may hold an rdist within the limit.

    Returns the start and stop of its positions, and the depth to pass next time. All are 0 when no leaf is left.
    """
    nodes = traversal.tree.nodes
    unvisited = load(traversal.stack, depth * BLOCK_ROWS, BLOCK_ROWS)
    max_tagged = tagged_limit(limit)
    while depth:
        nearest = reduce_min(unvisited)
        if nearest > max_tagged:  # so are all its siblings: go back up
            depth -= 1
            unvisited = load(traversal.stack, depth * BLOCK_ROWS, BLOCK_ROWS)
            continue
        store(traversal.stack, depth * BLOCK_ROWS, where(unvisited > nearest, unvisited, np.inf))  # crosses it off
        node = unsigned(id_of(nearest))
        if not nodes[node, N_CHILDREN]:
            return signed(nodes[node, START]), signed(nodes[node, STOP]), depth
        unvisited = _tagged_children(bounding_metric, traversal, node, query)
        depth += 1
    return 0, 0, 0


@inline
def _tagged_children(bounding_metric: Metric, traversal: Traversal, node: int, query: int) -> Vector:
    """For each child of the node, the lower bound on its rdists from the query, tagged with the child's number."""
    first_child = signed(traversal.tree.nodes[node, FIRST_CHILD])
    n_children = traversal.tree.nodes[node, N_CHILDREN]
    rdists = traversal.bounds.min_rdists(
        bounding_metric, first_child, traversal.embedded_queries, query, traversal.lanes
    )
    return where(prefix_mask(n_children, BLOCK_ROWS), tag(rdists, first_child), np.inf)


@inline
def rows_within_limit(
    bounding_metric: Metric, traversal: Traversal, query: int, position: int, stop: int, limit: float
) -> int:
    """A bit for each of the BLOCK_ROWS rows from `position` on, set if it is before `stop` and within the limit.

    Their rdists are left in `traversal.lanes`.
    """
    rdists = block_rdists(bounding_metric, traversal.tree.rows, position, traversal.embedded_queries, query)
    store(traversal.lanes, 0, rdists)
    return movemask((rdists <= limit) & prefix_mask(stop - position, BLOCK_ROWS))


@kernel
def locate_queries(
    bounding_metric: Metric, traversal: Traversal, begin: int, end: int, max_rows: int, locations: np.ndarray
) -> None:
    """For queries `begin` to `end`, write roughly where in the tree each falls, from 0 to MAX_LOCATION.

    Each follows its nearest child down to a node of at most `max_rows` rows, and takes that node's first position.
    """
    nodes = traversal.tree.nodes
    for query in range(begin, end):
        node = 0
        while nodes[node, N_CHILDREN] and nodes[node, STOP] - nodes[node, START] > max_rows:
            node = id_of(reduce_min(_tagged_children(bounding_metric, traversal, node, query)))
        locations[query] = nodes[node, START] * (MAX_LOCATION / len(traversal.tree.order))
