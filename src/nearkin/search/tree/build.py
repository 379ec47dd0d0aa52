"""Building the tree that KD-tree and ball-tree searches share: midpoint splits over column-major rows."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import load, maximum, minimum, prefix_mask, reduce_max, reduce_min, where
from nearkin.metrics.blocks import BLOCK_ROWS
from nearkin.runtime.threads import parallel_map, parallel_slices, thread_count

MOST_DEPTH = 512  # each side of a split has a sixteenth of the rows or more, so this is deep enough for 10¹⁴ rows
SWAPS = 256
START, STOP, CHILDREN = range(3)


class Tree(NamedTuple):
    """Node 0 is the root. A node's children are `nodes[node, CHILDREN]` and the next, or 0 in a leaf."""

    columns: np.ndarray  # [column, position], padded so that ROWS positions can always be loaded
    order: np.ndarray  # the training row at each position
    nodes: np.ndarray
    boxes: np.ndarray  # [node, low or high, column]
    leaf_size: int  # the most rows in a leaf


@inline
def _smallest_side(leaf_size: int) -> int:
    return leaf_size // 4


@inline
def _open_node(tree: Tree, node: int, start: int, stop: int) -> None:
    tree.nodes[node, START], tree.nodes[node, STOP], tree.nodes[node, CHILDREN] = start, stop, 0
    for column in range(len(tree.columns)):
        values = tree.columns[column]
        head = where(prefix_mask(stop - start, BLOCK_ROWS), load(values, start, BLOCK_ROWS), values[start])
        low = high = head
        for at in range(stop - BLOCK_ROWS, start, -BLOCK_ROWS):
            some = load(values, at, BLOCK_ROWS)
            low, high = minimum(low, some), maximum(high, some)
        tree.boxes[node, 0, column], tree.boxes[node, 1, column] = reduce_min(low), reduce_max(high)


@subroutine
def _partition(tree: Tree, axis: int, pivot: float, start: int, stop: int, swaps: np.ndarray) -> int:
    """Move the rows below `pivot` to the front. Misplaced rows are listed without branching, then swapped in pairs."""
    values, lefts, rights = tree.columns[axis], swaps[0], swaps[1]
    middle = start
    for value in values[start:stop]:
        middle += value < pivot
    left, right = unsigned(start), unsigned(middle)
    one = unsigned(1)
    while left < middle and right < stop:
        on_left = on_right = unsigned(0)
        while on_left < SWAPS and left < middle:
            lefts[on_left] = left
            on_left, left = on_left + unsigned(values[left] >= pivot), left + one
        while on_right < on_left:
            rights[on_right] = right
            on_right, right = on_right + unsigned(values[right] < pivot), right + one
        for column in range(len(tree.columns)):
            _swap(tree.columns[column], lefts, rights, on_left)
        _swap(tree.order, lefts, rights, on_left)
    return middle


@inline
def _swap(values: np.ndarray, lefts: np.ndarray, rights: np.ndarray, count: int) -> None:
    for i in range(count):
        left, right = lefts[i], rights[i]
        values[left], values[right] = values[right], values[left]


@inline
def _rough_median(values: np.ndarray, start: int, stop: int) -> float:
    """The median of nine evenly spaced values, or the next above if that is also their least."""
    step, best, best_miss = (stop - start) // 9, values[start], 9
    for candidate in range(9):
        below = 0
        for other in range(9):
            below += values[start + other * step] < values[start + candidate * step]
        if below and abs(below - 4) < best_miss:
            best, best_miss = values[start + candidate * step], abs(below - 4)
    return best if best_miss < 9 else np.nan


@kernel
def _grow(tree: Tree, root: int, down_to: int, stack: np.ndarray, swaps: np.ndarray) -> int:
    """Split `root` until no part has over `down_to` rows, and return its first child."""
    if root == 0:
        _open_node(tree, 0, 0, len(tree.order))
    stack[0], depth = root, 1
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop = signed(tree.nodes[node, START]), signed(tree.nodes[node, STOP])
        if stop - start <= down_to:
            continue
        axis, low, high = 0, tree.boxes[node, 0], tree.boxes[node, 1]
        for column in range(1, len(low)):
            axis = column if high[column] - low[column] > high[axis] - low[axis] else axis
        least = max(_smallest_side(tree.leaf_size), (stop - start) // 16)
        middle = _partition(tree, axis, low[axis] / 2 + high[axis] / 2, start, stop, swaps)
        if min(middle - start, stop - middle) < least:
            pivot = _rough_median(tree.columns[axis], start, stop)
            if pivot == pivot:
                middle = _partition(tree, axis, pivot, start, stop, swaps)
        # Searches rely on the boxes alone, so the cut may move off the pivot to keep the tree shallow.
        middle = min(max(middle, start + least), stop - least)
        child = 2 * (middle // _smallest_side(tree.leaf_size))  # cuts lie that far apart, so threads never collide
        tree.nodes[node, CHILDREN] = child
        _open_node(tree, child, start, middle)
        _open_node(tree, child + 1, middle, stop)
        stack[depth], stack[depth + 1] = child + 1, child
        depth += 2
    return tree.nodes[root, CHILDREN]


def build_seconds(rows: int, columns: int) -> float:
    return 2e-5 + rows * math.log2(rows / 16 + 2) * (1e-9 + columns * 2.5e-10)


def build_tree(values: np.ndarray, leaf_size: int, n_jobs: int | None) -> Tree:
    rows, width = values.shape
    leaf_size = min(
        max(2 * leaf_size, BLOCK_ROWS), max(rows, BLOCK_ROWS)
    )  # as in scikit-learn, a leaf has up to twice the size
    slots = 2 * (rows // _smallest_side(leaf_size) + 1)
    columns = np.empty((width, rows + BLOCK_ROWS), values.dtype)
    columns[:, rows:] = 0
    parallel_slices(
        lambda span: np.copyto(columns[:, span], values[span].T), rows, width * 1e-9, n_jobs, (1 << 16) // width + 1
    )
    order, nodes = np.arange(rows, dtype=np.uint32), np.zeros((slots, 3), np.uint32)
    tree = Tree(columns, order, nodes, np.empty((slots, 2, width), values.dtype), leaf_size)

    # Large nodes are split one level at a time, so that every thread has work and Ctrl-C is heard.
    shared = build_seconds(rows, width) > 1e-3 and thread_count(n_jobs) > 1
    whole_job = min(rows // (4 * thread_count(n_jobs)) if shared else rows, 1_000_000 // width)

    def grow(node: int) -> list[int]:
        size = rows if node == 0 else int(nodes[node, STOP] - nodes[node, START])
        down_to = max(leaf_size, size - 1 if size > whole_job else 0)
        child = _grow(tree, node, down_to, np.empty(MOST_DEPTH, np.int64), np.empty((2, SWAPS), np.uint64))
        return [child, child + 1] if down_to > leaf_size else []

    level = [0]
    while level:
        level = [child for children in parallel_map(grow, level, n_jobs if shared else 1) for child in children]
    return tree
