"""A built KD-tree or ball tree, and its search on several threads."""

from collections.abc import Callable

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.metrics.base import Metric
from nearkin.metrics.blocks import BLOCK_ROWS
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.topk import Neighbors, TopK
from nearkin.search.tree.build import MAX_DEPTH, build_tree
from nearkin.search.tree.nodes import BoxBounds, NodeBounds, collapse, enclosing_balls
from nearkin.search.tree.query import query_tree, shortlist_length
from nearkin.search.tree.traverse import Traversal, locate_queries

# Sorting queries by location, where a cell is a part of the tree whose queries count as being in one place.
MIN_QUERIES_TO_SORT = 1024
MIN_CELLS = 8
MIN_QUERIES_PER_CELL = 8
CACHED_ROWS = 4096  # a cell this large stays in the cache


def _traversal_workspace(n_shortlisted: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The `stack`, `lanes` and `shortlist` of a `Traversal`."""
    return aligned_empty((MAX_DEPTH * BLOCK_ROWS,)), aligned_empty((BLOCK_ROWS,)), aligned_empty((n_shortlisted,))


class SearchTree:
    """A tree of `points`, built in the coordinates of `embedding`, which is what `metric.embed(points)` returns."""

    def __init__(
        self,
        metric: Metric,
        points: Points,
        embedding: tuple[Points, float],
        leaf_size: int,
        n_jobs: int | None,
        uses_balls: bool = False,
    ) -> None:
        self.metric = metric
        self.bounding_metric = metric.bounding_metric()
        self.points = points
        embedded, self.embedding_error = embedding
        self.tree, boxes = collapse(build_tree(embedded.normalized(), leaf_size, n_jobs))
        self.bounds: NodeBounds = BoxBounds(boxes)
        if uses_balls:
            self.bounds = enclosing_balls(self.bounding_metric, self.tree, boxes, n_jobs)

    def search(
        self, queries: Points, radii: FloatArray, result: Neighbors, query_seconds: float = 0.0, n_jobs: int | None = 1
    ) -> float:
        """Fill in `result`, and return how many rows a query visited, on average.

        `query_seconds` is the expected time for each query, by which the work is shared among threads.
        """
        n_queries, k = result.rows.shape
        embedded, query_error = self.metric.embed(queries)
        embedded_queries = embedded.normalized()
        n_shortlisted = shortlist_length(k, result.by_row)

        def new_traversal() -> Traversal:
            """With the calling thread's working space."""
            return Traversal(
                self.tree,
                self.bounds,
                self.points,
                queries,
                embedded_queries,
                self.embedding_error + query_error,
                self.bounding_metric is self.metric,
                *scratch(0, _traversal_workspace, n_shortlisted),
            )

        if n_queries >= MIN_QUERIES_TO_SORT:
            order = self._sort_by_location(new_traversal, n_queries, CACHED_ROWS if n_shortlisted else k, n_jobs)
        else:
            order = np.arange(n_queries)

        def search_span(span: slice) -> int:
            topk = TopK.for_one_call(1, k)
            return query_tree(self.metric, self.bounding_metric, new_traversal(), order[span], radii, topk, result)

        return sum(parallel_slices(search_span, n_queries, query_seconds, n_jobs)) / n_queries

    def _sort_by_location(
        self, new_traversal: Callable[[], Traversal], n_queries: int, min_cell_rows: int, n_jobs: int | None
    ) -> IntArray:
        """An order in which nearby queries follow one another, so that their nodes are cached and guesses good."""
        n_rows = len(self.tree.order)
        n_cells = min(n_queries // MIN_QUERIES_PER_CELL, n_rows // min_cell_rows)
        if n_cells < MIN_CELLS:
            return np.arange(n_queries)
        locations = np.empty(n_queries, np.uint16)

        def locate_span(span: slice) -> None:
            locate_queries(self.bounding_metric, new_traversal(), span.start, span.stop, n_rows // n_cells, locations)

        parallel_slices(locate_span, n_queries, costs.TREE_LOCATE_QUERY, n_jobs)
        return np.argsort(locations, kind="stable")  # a radix sort, for 16 bits
