"""The tree as searches read it: each node has up to BLOCK_ROWS children, whose boxes or balls are tested at once."""

from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.jit.decorators import hook, hooked, inline, kernel, signed
from nearkin.jit.simd import Vector, broadcast, load, maximum, prefix_mask, reduce_max, store, where
from nearkin.metrics.base import HUGE, MARGIN, TINY, Metric
from nearkin.metrics.blocks import BLOCK_ROWS, Boxes, Columns, block_rdists
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.tree.build import LEFT_CHILD, START, STOP, BinaryTree

# The fields of a wide node, after START and STOP.
FIRST_CHILD = 2
N_CHILDREN = 3  # 0 in a leaf

SIZE_RATIO = 10  # a node this many times the size of its largest child has about BLOCK_ROWS children
TYPICAL_DEPTH = 4  # so many nodes hold each row


class WideTree(NamedTuple):
    """Node 0 is the root, and a node's children are numbered consecutively."""

    rows: Columns  # the embedded rows, by position
    order: np.ndarray  # the training row at each position
    nodes: np.ndarray  # [node, field]


def collapse(binary: BinaryTree) -> tuple[WideTree, Boxes]:
    """The wide tree that skips most levels of a binary one, and the box of each of its nodes."""
    max_nodes = np.count_nonzero(binary.nodes[:, STOP])
    binary_ids = np.zeros(max_nodes + BLOCK_ROWS, np.int64)
    nodes = np.empty((max_nodes, 4), np.uint32)
    n_nodes = _collapse_levels(binary, binary_ids, nodes)
    padded_boxes = binary.boxes.take(binary_ids[: n_nodes + BLOCK_ROWS], axis=0)
    lows, highs = padded_boxes.transpose(1, 2, 0).copy()  # each as [column, node]
    return WideTree(Columns(binary.columns), binary.order, nodes[:n_nodes]), Boxes(Columns(lows), Columns(highs))


@kernel
def _collapse_levels(binary: BinaryTree, binary_ids: IntArray, nodes: np.ndarray) -> int:
    """Fill in the wide `nodes` breadth first, and the binary node that each stands for. Return how many there are.

    A node starts with its two halves as children. Then its largest child is replaced by that child's halves, until all
    are small enough or there are BLOCK_ROWS. Both arrays must have room for every binary node.
    """
    binary_ids[0] = 0
    nodes[0, START] = 0
    nodes[0, STOP] = len(binary.order)
    node = 0
    n_nodes = 1
    while node < n_nodes:
        first_child = n_nodes
        max_child_rows = binary.max_leaf_rows
        while max_child_rows * SIZE_RATIO < _n_rows(nodes, node):
            max_child_rows *= SIZE_RATIO
        if _n_rows(nodes, node) > max_child_rows:
            _assign_halves(binary, binary_ids, nodes, node, first_child, first_child + 1)
            n_nodes += 2
        while first_child < n_nodes < first_child + BLOCK_ROWS:
            largest = first_child
            for child in range(first_child + 1, n_nodes):
                largest = child if _n_rows(nodes, child) > _n_rows(nodes, largest) else largest
            if _n_rows(nodes, largest) <= max_child_rows:
                break
            _assign_halves(binary, binary_ids, nodes, largest, largest, n_nodes)
            n_nodes += 1
        nodes[node, FIRST_CHILD] = first_child
        nodes[node, N_CHILDREN] = n_nodes - first_child
        node += 1
    return n_nodes


@inline
def _n_rows(nodes: np.ndarray, node: int) -> int:
    return signed(nodes[node, STOP]) - signed(nodes[node, START])


@inline
def _assign_halves(
    binary: BinaryTree, binary_ids: IntArray, nodes: np.ndarray, parent: int, left: int, right: int
) -> None:
    """Make wide nodes `left` and `right` stand for the halves of `parent`, which may itself be one of them."""
    left_half = signed(binary.nodes[binary_ids[parent], LEFT_CHILD])
    for node, half in (left, left_half), (right, left_half + 1):
        binary_ids[node] = half
        nodes[node, START] = binary.nodes[half, START]
        nodes[node, STOP] = binary.nodes[half, STOP]


@hooked
class BoxBounds(NamedTuple):
    """What makes a KD-tree: an axis-aligned box around each node."""

    boxes: Boxes

    @hook
    def min_rdists(self, metric: Metric, first_node: int, queries: FloatArray, query: int, lanes: FloatArray) -> Vector:
        """For BLOCK_ROWS nodes from the first on, a lower bound on the rdist from the query to any of their rows.

        `metric` is the bounding metric, `queries` are embedded, and `lanes` is working space for one vector.
        """
        return block_rdists(metric, self.boxes, first_node, queries, query)


@hooked
class BallBounds(NamedTuple):
    """What makes a ball tree: a ball around each node."""

    centers: Columns
    radii: FloatArray

    def min_rdists(self, metric: Metric, first_node: int, queries: FloatArray, query: int, lanes: FloatArray) -> Vector:
        """As for boxes, by the triangle inequality."""
        store(lanes, 0, block_rdists(metric, self.centers, first_node, queries, query))
        for lane in range(BLOCK_ROWS):
            to_center = metric.rdist_to_dist(min(lanes[lane], HUGE)) / MARGIN
            radius = self.radii[first_node + lane]
            # Balls that hold the query get bounds of next to 0, which still put the most central first.
            lanes[lane] = metric.dist_to_rdist(to_center - radius) if to_center > radius else TINY * to_center / radius
        return load(lanes, 0, BLOCK_ROWS)


NodeBounds: TypeAlias = BoxBounds | BallBounds


def enclosing_balls(metric: Metric, tree: WideTree, boxes: Boxes, n_jobs: int | None) -> BallBounds:
    """For each node, the smallest ball about the centre of its box that holds its rows."""
    centers = boxes.lows.values.astype(np.float64) / 2 + boxes.highs.values / 2  # [column, node]
    centers_by_node = centers.T.copy()
    radii = np.ones(centers.shape[1])

    def measure_span(span: slice) -> None:
        _measure_radii(metric, tree, centers_by_node, span.start, span.stop, radii)

    n_nodes = len(tree.nodes)
    rows_per_node = TYPICAL_DEPTH * len(tree.order) / n_nodes
    parallel_slices(
        measure_span, n_nodes, rows_per_node * metric.n_columns * metric.relative_cost * costs.COLUMN, n_jobs
    )
    return BallBounds(Columns(centers), radii)


@kernel
def _measure_radii(
    metric: Metric, tree: WideTree, centers: FloatArray, begin: int, end: int, radii: FloatArray
) -> None:
    """For nodes `begin` to `end`, write the distance from `centers[node]` to the node's farthest row. It is never 0.

    The caller ensures that `centers`, as [node, column], and `radii` have an entry for each of those nodes.
    """
    for node in range(begin, end):
        farthest = broadcast(0.0, BLOCK_ROWS)
        stop = tree.nodes[node, STOP]
        for position in range(tree.nodes[node, START], stop, BLOCK_ROWS):
            rdists = block_rdists(metric, tree.rows, position, centers, node)
            farthest = maximum(farthest, where(prefix_mask(stop - position, BLOCK_ROWS), rdists, 0.0))
        radii[node] = max(metric.rdist_to_dist(reduce_max(farthest) + TINY), TINY)
