"""The tree as searches read it: each node has up to ROWS children, whose boxes or balls are all tested at once."""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, kernel, signed
from nearkin.jit.simd import Vector, broadcast, load, maximum, prefix_mask, reduce_max, store, where
from nearkin.metrics.base import HUGE, MARGIN, TINY, Metric
from nearkin.metrics.blocks import BLOCK_ROWS, Boxes, Columns, block_rdists
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.search.tree.build import CHILDREN, START, STOP, Tree

FIRST_CHILD, CHILD_COUNT = 2, 3  # after START and STOP
GROWTH = 10  # a node this many times the largest size of its children has about ROWS of them


class Nodes(NamedTuple):
    """Node 0 is the root, and siblings are neighbours. A leaf has no children."""

    rows: Columns
    order: np.ndarray  # the training row at each position
    links: np.ndarray  # [node, START, STOP, FIRST_CHILD or CHILD_COUNT]


@inline
def _size(links: np.ndarray, node: int) -> int:
    return signed(links[node, STOP]) - signed(links[node, START])


@inline
def _split(tree: Tree, sources: np.ndarray, links: np.ndarray, parent: int, left: int, right: int) -> None:
    """Make two nodes stand for the halves of the `parent`, which may itself be one of them."""
    half = signed(tree.nodes[sources[parent], CHILDREN])
    for node, source in (left, half), (right, half + 1):
        sources[node] = source
        links[node, START], links[node, STOP] = tree.nodes[source, START], tree.nodes[source, STOP]


@kernel
def _adopt_descendants(tree: Tree, sources: np.ndarray, links: np.ndarray) -> int:
    """Fill in `links`, and the binary node that each node stands for. Returns how many there are."""
    sources[0], node, count = 0, 0, 1
    links[0, START], links[0, STOP] = 0, len(tree.order)
    while node < count:
        first, child_size = count, tree.leaf_size
        while child_size * GROWTH < _size(links, node):
            child_size *= GROWTH
        if _size(links, node) > child_size:
            _split(tree, sources, links, node, first, first + 1)
            count += 2
        while first < count < first + BLOCK_ROWS:
            fullest = first
            for child in range(first + 1, count):
                fullest = child if _size(links, child) > _size(links, fullest) else fullest
            if _size(links, fullest) <= child_size:
                break
            _split(tree, sources, links, fullest, fullest, count)
            count += 1
        links[node, FIRST_CHILD], links[node, CHILD_COUNT] = first, count - first
        node += 1
    return count


def widened_nodes(tree: Tree) -> tuple[Nodes, Boxes]:
    most = np.count_nonzero(tree.nodes[:, STOP])
    sources, links = np.zeros(most + BLOCK_ROWS, np.int64), np.empty((most, 4), np.uint32)
    count = _adopt_descendants(tree, sources, links)
    lows, highs = tree.boxes.take(sources[: count + BLOCK_ROWS], axis=0).transpose(1, 2, 0).copy()
    return Nodes(Columns(tree.columns), tree.order, links[:count]), Boxes(Columns(lows), Columns(highs))


@hooked
class BoxBounds(NamedTuple):
    boxes: Boxes

    @hook
    def least_keys(self, space: Metric, first: int, queries: np.ndarray, query: int, room: np.ndarray) -> Vector:
        """For ROWS nodes from the `first`, keys that none of their rows is below."""
        return block_rdists(space, self.boxes, first, queries, query)


@hooked
class BallBounds(NamedTuple):
    centres: Columns
    radii: np.ndarray

    def least_keys(self, space: Metric, first: int, queries: np.ndarray, query: int, room: np.ndarray) -> Vector:
        store(room, 0, block_rdists(space, self.centres, first, queries, query))
        for lane in range(BLOCK_ROWS):
            to_centre, radius = space.rdist_to_dist(min(room[lane], HUGE)) / MARGIN, self.radii[first + lane]
            # Balls that hold the query get keys of next to 0, which still put the most central first.
            room[lane] = space.dist_to_rdist(to_centre - radius) if to_centre > radius else TINY * to_centre / radius
        return load(room, 0, BLOCK_ROWS)


@kernel
def _measure_radii(space: Metric, nodes: Nodes, centres: np.ndarray, begin: int, end: int, radii: np.ndarray) -> None:
    for node in range(begin, end):
        widest, stop = broadcast(0.0, BLOCK_ROWS), nodes.links[node, STOP]
        for position in range(nodes.links[node, START], stop, BLOCK_ROWS):
            keys = block_rdists(space, nodes.rows, position, centres, node)
            widest = maximum(widest, where(prefix_mask(stop - position, BLOCK_ROWS), keys, 0.0))
        radii[node] = max(space.rdist_to_dist(reduce_max(widest) + TINY), TINY)


def balls_around(space: Metric, nodes: Nodes, boxes: Boxes, n_jobs: int | None) -> BallBounds:
    centres = boxes.lows.values.astype(np.float64) / 2 + boxes.highs.values / 2
    by_row, radii, count = centres.T.copy(), np.ones(centres.shape[1]), len(nodes.links)
    seconds_each = 4 * len(nodes.order) / count * space.columns * space.relative_cost * costs.COLUMN
    parallel_slices(
        lambda span: _measure_radii(space, nodes, by_row, span.start, span.stop, radii), count, seconds_each, n_jobs
    )
    return BallBounds(Columns(centres), radii)
