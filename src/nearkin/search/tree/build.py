"""Building a binary tree: each node is split at the midpoint of its widest column.

The rows are copied in column-major order, and permuted so that every node is one run of *positions*.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import load, maximum, minimum, prefix_mask, reduce_max, reduce_min, where
from nearkin.metrics.blocks import BLOCK_ROWS
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_map, parallel_slices, thread_count
from nearkin.runtime.types import IntArray

MAX_IMBALANCE = 16  # each side of a split has a sixteenth of the rows or more
MAX_DEPTH = 512  # which makes this deep enough for 10¹⁴ rows
MAX_SWAPS = 256  # listed at one time
MEDIAN_SAMPLES = 9
TRANSPOSE_VALUES = 1 << 16  # at one time, so that they stay in the cache
MAX_SUBTREE_VALUES = 1_000_000  # in a subtree that one call of the kernel builds whole
SUBTREES_PER_THREAD = 4

# The fields of a node: its run of positions, and its left child. The right child is the next node.
START = 0
STOP = 1
LEFT_CHILD = 2  # 0 in a leaf
# The corners of a box.
LOW = 0
HIGH = 1


class BinaryTree(NamedTuple):
    """Node 0 is the root. Node numbers have gaps, and an unused node is all zeros."""

    columns: np.ndarray  # [column, position], padded so that BLOCK_ROWS can be loaded from any position
    order: np.ndarray  # the training row at each position
    nodes: np.ndarray  # [node, field]
    boxes: np.ndarray  # [node, corner, column]
    max_leaf_rows: int


def build_seconds(n_rows: int, n_columns: int) -> float:
    """The time for `build_tree` on one core."""
    n_levels = math.log2(n_rows / BLOCK_ROWS + 2)
    return costs.TREE_BUILD_CALL + n_rows * n_levels * (costs.TREE_BUILD_ROW + n_columns * costs.TREE_BUILD_VALUE)


def build_tree(values: np.ndarray, leaf_size: int, n_jobs: int | None) -> BinaryTree:
    """A tree of the rows of `values`. As in scikit-learn, a leaf holds up to twice `leaf_size`."""
    n_rows, n_columns = values.shape
    tree = _unsplit_tree(values, max(min(2 * leaf_size, n_rows), BLOCK_ROWS), n_jobs)

    # Large nodes are split one level at a time, so that every thread has work and Ctrl-C is heard.
    is_parallel = build_seconds(n_rows, n_columns) > costs.TREE_SERIAL_BUILD and thread_count(n_jobs) > 1
    n_subtrees = SUBTREES_PER_THREAD * thread_count(n_jobs) if is_parallel else 1
    max_subtree_rows = min(n_rows // n_subtrees, MAX_SUBTREE_VALUES // n_columns)

    def split(node: int) -> list[int]:
        """Split a large node once, and a small one all the way. Return the nodes left to split."""
        size = n_rows if node == 0 else int(tree.nodes[node, STOP] - tree.nodes[node, START])
        max_rows = max(tree.max_leaf_rows, size - 1 if size > max_subtree_rows else 0)
        stack = np.empty(MAX_DEPTH, np.int64)
        swaps = np.empty((2, MAX_SWAPS), np.uint64)
        child = _split_down_to(tree, node, max_rows, stack, swaps)
        return [child, child + 1] if max_rows > tree.max_leaf_rows else []

    level = [0]
    while level:
        level = [child for children in parallel_map(split, level, n_jobs if is_parallel else 1) for child in children]
    return tree


def _unsplit_tree(values: np.ndarray, max_leaf_rows: int, n_jobs: int | None) -> BinaryTree:
    """The rows in their given order, and room for every node."""
    n_rows, n_columns = values.shape
    columns = np.empty((n_columns, n_rows + BLOCK_ROWS), values.dtype)
    columns[:, n_rows:] = 0

    def transpose_span(span: slice) -> None:
        np.copyto(columns[:, span], values[span].T)

    row_seconds = n_columns * costs.TREE_TRANSPOSE_VALUE
    parallel_slices(transpose_span, n_rows, row_seconds, n_jobs, TRANSPOSE_VALUES // n_columns + 1)
    max_nodes = 2 * (n_rows // _min_node_rows(max_leaf_rows) + 1)
    return BinaryTree(
        columns=columns,
        order=np.arange(n_rows, dtype=np.uint32),
        nodes=np.zeros((max_nodes, 3), np.uint32),
        boxes=np.empty((max_nodes, 2, n_columns), values.dtype),
        max_leaf_rows=max_leaf_rows,
    )


@inline
def _min_node_rows(max_leaf_rows: int) -> int:
    return max_leaf_rows // 4


@kernel
def _split_down_to(tree: BinaryTree, root: int, max_rows: int, stack: IntArray, swaps: np.ndarray) -> int:
    """Split `root` until no part has over `max_rows` rows, and return its left child.

    `stack` and `swaps` are working space. Threads may split separate subtrees at once.
    """
    if root == 0:
        _make_leaf(tree, 0, 0, len(tree.order))
    stack[0] = root
    height = 1
    while height:
        height -= 1
        node = stack[height]
        start = signed(tree.nodes[node, START])
        stop = signed(tree.nodes[node, STOP])
        if stop - start <= max_rows:
            continue

        low = tree.boxes[node, LOW]
        high = tree.boxes[node, HIGH]
        widest = 0
        for column in range(1, len(low)):
            widest = column if high[column] - low[column] > high[widest] - low[widest] else widest

        min_side = max(_min_node_rows(tree.max_leaf_rows), (stop - start) // MAX_IMBALANCE)
        cut = _partition(tree, widest, low[widest] / 2 + high[widest] / 2, start, stop, swaps)
        if min(cut - start, stop - cut) < min_side:
            median = _rough_median(tree.columns[widest], start, stop)
            if not np.isnan(median):
                cut = _partition(tree, widest, median, start, stop, swaps)
        # Searches rely on the boxes alone, so the cut may move off the pivot to keep the tree shallow.
        cut = min(max(cut, start + min_side), stop - min_side)

        # Cuts lie at least a smallest node apart, so numbering children by their cut keeps threads from colliding.
        child = 2 * (cut // _min_node_rows(tree.max_leaf_rows))
        tree.nodes[node, LEFT_CHILD] = child
        _make_leaf(tree, child, start, cut)
        _make_leaf(tree, child + 1, cut, stop)
        stack[height] = child + 1
        stack[height + 1] = child
        height += 2
    return tree.nodes[root, LEFT_CHILD]


@inline
def _make_leaf(tree: BinaryTree, node: int, start: int, stop: int) -> None:
    """Give the node these positions, of which there must be at least one, and the tightest box around them."""
    tree.nodes[node, START] = start
    tree.nodes[node, STOP] = stop
    tree.nodes[node, LEFT_CHILD] = 0
    for column in range(len(tree.columns)):
        values = tree.columns[column]
        # Only the first block needs a mask. The others are counted back from the end, and may overlap it.
        first_block = where(prefix_mask(stop - start, BLOCK_ROWS), load(values, start, BLOCK_ROWS), values[start])
        low = high = first_block
        for position in range(stop - BLOCK_ROWS, start, -BLOCK_ROWS):
            block = load(values, position, BLOCK_ROWS)
            low = minimum(low, block)
            high = maximum(high, block)
        tree.boxes[node, LOW, column] = reduce_min(low)
        tree.boxes[node, HIGH, column] = reduce_max(high)


@subroutine
def _partition(tree: BinaryTree, split_column: int, pivot: float, start: int, stop: int, swaps: np.ndarray) -> int:
    """Among positions `start` to `stop`, move the rows below `pivot` to the front, and return where the rest begin.

    Rows on the wrong side of that cut are listed in `swaps` without branching, then exchanged in pairs.
    """
    values = tree.columns[split_column]
    misplaced_left = swaps[0]
    misplaced_right = swaps[1]
    cut = start
    for value in values[start:stop]:
        cut += value < pivot
    left = unsigned(start)
    right = unsigned(cut)
    one = unsigned(1)
    while left < cut and right < stop:
        # Write down every position, but advance past it only if its row is misplaced.
        n_left = n_right = unsigned(0)
        while n_left < MAX_SWAPS and left < cut:
            misplaced_left[n_left] = left
            n_left += unsigned(values[left] >= pivot)
            left += one
        while n_right < n_left:  # both sides have equally many, so this ends before `stop`
            misplaced_right[n_right] = right
            n_right += unsigned(values[right] < pivot)
            right += one
        for column in range(len(tree.columns)):
            _swap_pairs(tree.columns[column], misplaced_left, misplaced_right, n_left)
        _swap_pairs(tree.order, misplaced_left, misplaced_right, n_left)
    return cut


@inline
def _swap_pairs(values: np.ndarray, lefts: np.ndarray, rights: np.ndarray, n_pairs: int) -> None:
    for i in range(n_pairs):
        left, right = lefts[i], rights[i]
        values[left], values[right] = values[right], values[left]


@inline
def _rough_median(values: np.ndarray, start: int, stop: int) -> float:
    """The median of a few evenly spaced values, or the next above if that is also their least. NaN if all are equal."""
    step = (stop - start) // MEDIAN_SAMPLES
    best = values[start]
    best_miss = MEDIAN_SAMPLES  # how far its rank is from the middle
    for candidate in range(MEDIAN_SAMPLES):
        n_below = 0
        for other in range(MEDIAN_SAMPLES):
            n_below += values[start + other * step] < values[start + candidate * step]
        miss = abs(n_below - MEDIAN_SAMPLES // 2)
        if n_below and miss < best_miss:
            best = values[start + candidate * step]
            best_miss = miss
    return best if best_miss < MEDIAN_SAMPLES else np.nan
