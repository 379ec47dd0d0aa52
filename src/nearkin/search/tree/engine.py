"""A KD-tree or ball tree over the training rows, searched by every thread."""

from typing import Any

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.metrics.base import Metric
from nearkin.metrics.blocks import BLOCK_ROWS
from nearkin.metrics.points import Points
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.search.topk import SORTED_UP_TO, Neighbors, TopK
from nearkin.search.tree.build import MOST_DEPTH, build_tree
from nearkin.search.tree.nodes import BoxBounds, balls_around, widened_nodes
from nearkin.search.tree.traverse import MOST_TIES, Walk, find_homes, walk_tree

CACHED_ROWS = 4096  # a part of the tree this large stays in the cache


def _walking_room(listed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return aligned_empty((MOST_DEPTH * BLOCK_ROWS,)), aligned_empty((BLOCK_ROWS,)), aligned_empty((listed,))


class TreeSearch:
    def __init__(
        self,
        metric: Metric,
        points: Points,
        embedded: Points,
        blur: float,
        balls: bool,
        leaf_size: int,
        n_jobs: int | None,
    ) -> None:
        self.metric, self.space, self.points, self.blur = metric, metric.bounding_metric(), points, blur
        self.nodes, boxes = widened_nodes(build_tree(embedded.normalized(), leaf_size, n_jobs))
        self.bounds: Any = balls_around(self.space, self.nodes, boxes, n_jobs) if balls else BoxBounds(boxes)

    def search(
        self, queries: Points, radii: np.ndarray, result: Neighbors, seconds_each: float, n_jobs: int | None
    ) -> float:
        """Fill in `result`, and return how many rows a query looked at, on average."""
        (embedded, blur), (count, k) = self.metric.embed(queries), result.rows.shape
        job = self.nodes, self.bounds, self.points, queries, embedded.normalized(), self.blur + blur
        # A place beyond the k-th shows whether ties run past the list.
        listed = 0 if result.by_row or k > SORTED_UP_TO else BLOCK_ROWS * (k // BLOCK_ROWS + 1) + MOST_TIES

        def new_walk() -> Walk:
            return Walk(*job, self.space is self.metric, *scratch(0, _walking_room, listed))

        order = np.arange(count)
        # Queries that are near each other follow one another: their nodes are cached, and their guesses good.
        cells = min(count // 8, len(self.nodes.order) // (CACHED_ROWS if listed else k))
        if count >= 1024 and cells >= 8:
            homes, enough = np.empty(count, np.uint16), len(self.nodes.order) // cells
            parallel_slices(
                lambda span: find_homes(self.space, new_walk(), span.start, span.stop, enough, homes),
                count,
                5e-8,
                n_jobs,
            )
            order = np.argsort(homes, kind="stable")  # a radix sort

        def work(span: slice) -> int:
            return walk_tree(self.metric, self.space, new_walk(), order[span], radii, TopK.for_one_call(1, k), result)

        return sum(parallel_slices(work, count, seconds_each, n_jobs)) / count
