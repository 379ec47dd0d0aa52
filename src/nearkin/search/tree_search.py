"""One traversal of the tree, with either boxes (a KD-tree) or balls (a ball tree) ruling nodes out."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.metrics.base import HUGE, MARGIN, TINY, Metric, key_limit
from nearkin.metrics.points import WIDTH, Points, read_some
from nearkin.runtime.jit import hook, hooked, inline, kernel
from nearkin.runtime.lanes import (
    Lanes,
    bits,
    first,
    first_lanes,
    largest,
    load,
    load_some,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    smallest,
    spread,
    store,
    where,
    widened,
)
from nearkin.runtime.processor import aligned
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import Found, Neighbours, deliver, insert, start
from nearkin.search.tree_build import AXIS, CHILDREN, MOST_DEPTH, ROWS, START, STOP, Tree, build_tree


@hooked
class Boxes(NamedTuple):
    boxes: np.ndarray

    @hook
    def excludes(self, space: Metric, node: int, queries: Points, query: int, limit: float) -> bool:
        """Whether every row of the node has a key above `limit`."""
        columns = self.boxes.shape[2]
        sums = spread(0.0, WIDTH)
        for at in range(0, columns, WIDTH):
            low = widened(load_some(self.boxes, 2 * node * columns + at, columns - at, WIDTH))
            high = widened(load_some(self.boxes, (2 * node + 1) * columns + at, columns - at, WIDTH))
            point = read_some(queries, query, at)
            sums = space.fold(sums, space.terms(minimum(maximum(point, low), high), point, (at, columns - at)))
        return space.key(sums) > limit

    @hook
    def axis_key(self, space: Metric, axis: int, value: float, edge: float) -> float:
        """A first, cheaper bound for a node that lies past `edge` on one axis."""
        return first(space.terms(spread(edge, 1), spread(value, 1), axis))


@hooked
class Balls(NamedTuple):
    centres: Points
    radii: np.ndarray

    def excludes(self, space: Metric, node: int, queries: Points, query: int, limit: float) -> bool:
        to_centre = space.finish(min(space.measure(self.centres, node, queries, query), HUGE))
        return to_centre > (self.radii[node] + space.finish(limit)) * MARGIN

    def axis_key(self, space: Metric, axis: int, value: float, edge: float) -> float:
        return 0.0


@inline
def _keys(space: Metric, tree: Tree, position: int, points: np.ndarray, point: int) -> Lanes:
    """The keys from one point to ROWS rows of the tree."""
    keys = spread(0.0, ROWS)
    for column in range(len(tree.columns)):
        values = widened(load(tree.columns, column * tree.columns.shape[1] + position, ROWS))
        keys = space.fold(keys, space.terms(values, spread(points[point, column], ROWS), column))
    return keys


@kernel
def _measure_radii(space: Metric, tree: Tree, balls: Balls, nodes: np.ndarray) -> None:
    for node in nodes:
        widest, stop = spread(0.0, ROWS), tree.nodes[node, STOP]
        for position in range(tree.nodes[node, START], stop, ROWS):
            keys = _keys(space, tree, position, balls.centres.values, node)
            widest = maximum(widest, where(first_lanes(stop - position, ROWS), keys, 0.0))
        balls.radii[node] = space.finish(largest(widest) + TINY)


@kernel
def _home_positions(tree: Tree, queries: np.ndarray, begin: int, end: int, homes: np.ndarray) -> None:
    """Roughly where in the tree each query falls. Sixteen go down at once, to overlap their waits for memory."""
    enough = len(tree.order) // min(len(queries) // 8, 1024)  # rows in a node whose queries need no further sorting
    for top in range(begin, end, 16):
        homes[top : min(top + 16, end)] = 0
        moving = True
        while moving:
            moving = False
            for query in range(top, min(top + 16, end)):
                node = homes[query]
                child, axis = tree.nodes[node, CHILDREN], tree.nodes[node, AXIS]
                if child and tree.nodes[node, STOP] - tree.nodes[node, START] > enough:
                    homes[query], moving = child + (queries[query, axis] > tree.boxes[child, 1, axis]), True
        for query in range(top, min(top + 16, end)):
            homes[query] = tree.nodes[homes[query], START] * 65535 // len(tree.order)


class Walk(NamedTuple):
    """A job's queries in the tree's coordinates, and its working space."""

    embedded: Points
    chosen: np.ndarray
    radii: np.ndarray
    blur: float  # how far embedding may have moved a row and a query apart
    keys_are_final: bool  # up to WIDTH columns, `_keys` adds in the same order as `Metric.measure`
    stack: np.ndarray
    stack_keys: np.ndarray
    leaf_keys: np.ndarray


@inline
def _limit(metric: Metric, bound: float, blur: float) -> float:
    limit = key_limit(metric, bound)
    return (np.sqrt(limit) + blur) ** 2 * MARGIN if blur else limit


@inline
def _first_limit(
    space: Metric, tree: Tree, leaf: int, points: np.ndarray, point: int, k: int, room: np.ndarray
) -> float:
    """A key that k rows of the leaf meet: the k-th of the lanes' minima. It saves inserting most of the first leaf."""
    least, stop = spread(np.inf, ROWS), tree.nodes[leaf, STOP]
    for position in range(tree.nodes[leaf, START], stop, ROWS):
        least = where(
            first_lanes(stop - position, ROWS), minimum(least, _keys(space, tree, position, points, point)), least
        )
    store(room, 0, least)
    ranks = spread(0, ROWS)
    for lane in range(ROWS):
        ranks = where(least >= room[lane], ranks + 1, ranks)
    return key_limit(space, space.finish(smallest(where(ranks >= k, least, np.inf)) + TINY))


@kernel
def _walk(
    metric: Metric,
    space: Metric,
    tree: Tree,
    bounds: Any,
    points: Points,
    queries: Points,
    walk: Walk,
    found: Found,
    result: Neighbours,
) -> int:
    """Search for each chosen query, and return the number of rows looked at."""
    looked_at, coordinates = 0, walk.embedded.values
    for number, query in enumerate(walk.chosen):
        coming = walk.chosen[min(number + 4, len(walk.chosen) - 1)]  # sorted by leaf, queries lie all over memory
        prefetch(coordinates, coming * coordinates.shape[1])
        prefetch(walk.radii, coming)
        prefetch(result.distances, coming * found.k)
        prefetch(result.rows, coming * found.k)
        radius = walk.radii[query]
        start(found, 0, radius)
        limit = _limit(metric, radius, walk.blur)
        walk.stack[0], walk.stack_keys[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node = walk.stack[depth]
            if walk.stack_keys[depth] > limit or bounds.excludes(space, node, walk.embedded, query, limit):
                continue
            while tree.nodes[node, CHILDREN]:
                child, axis = tree.nodes[node, CHILDREN], tree.nodes[node, AXIS]
                value = coordinates[query, axis]
                left_edge, right_edge = tree.boxes[child, 1, axis], tree.boxes[child + 1, 0, axis]
                go_right = value - left_edge > right_edge - value
                edge = min(left_edge, value) if go_right else max(right_edge, value)
                node, walk.stack[depth] = child + go_right, child + 1 - go_right
                walk.stack_keys[depth] = bounds.axis_key(space, axis, value, edge)
                depth += walk.stack_keys[depth] <= limit
            stop = tree.nodes[node, STOP]
            looked_at += stop - tree.nodes[node, START]
            if limit == np.inf and found.k < ROWS and walk.keys_are_final:
                limit = _first_limit(space, tree, node, coordinates, query, found.k, walk.leaf_keys)
            for position in range(tree.nodes[node, START], stop, ROWS):
                keys = _keys(space, tree, position, coordinates, query)
                near = bits((keys <= limit) & first_lanes(stop - position, ROWS))
                if not near:
                    continue
                store(walk.leaf_keys, 0, keys)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    row = tree.order[position + lane]
                    key = walk.leaf_keys[lane] if walk.keys_are_final else metric.measure(points, row, queries, query)
                    distance = metric.distance(key, points, row, queries, query)
                    if distance <= radius:
                        insert(found, 0, distance, row)
                bound = found.bounds[0]
                limit = (
                    min(limit, key_limit(metric, bound)) if walk.keys_are_final else _limit(metric, bound, walk.blur)
                )
        deliver(found, 0, result, query)
    return looked_at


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
        self.metric, self.space, self.points, self.blur = metric, metric.space(), points, blur
        self.tree = build_tree(embedded.framed(), leaf_size, n_jobs)
        self.bounds: Any = self._balls(n_jobs) if balls else Boxes(self.tree.boxes)

    def _balls(self, n_jobs: int | None) -> Balls:
        tree = self.tree
        nodes = np.flatnonzero(tree.nodes[:, STOP])
        balls = Balls(Points(np.empty(tree.boxes.shape[::2])), np.empty(len(tree.nodes)))
        balls.centres.values[nodes] = tree.boxes[nodes, 0] / 2 + tree.boxes[nodes, 1] / 2
        seconds_each = 16 * tree.leaf_size * self.space.columns * self.space.seconds_per_column
        run_spans(lambda span: _measure_radii(self.space, tree, balls, nodes[span]), len(nodes), seconds_each, n_jobs)
        return balls

    def search(
        self, queries: Points, radii: np.ndarray, result: Neighbours, seconds_each: float, n_jobs: int | None
    ) -> float:
        """Fill in `result`, and return how many rows a query looked at, on average."""
        embedded, blur = self.metric.embed(queries)
        embedded = Points(embedded.framed())
        order = self._by_leaf(embedded.values, n_jobs)
        final = self.space is self.metric and self.space.columns <= WIDTH

        def work(span: slice) -> int:
            stacks = np.empty(MOST_DEPTH, np.int64), np.empty(MOST_DEPTH), aligned((ROWS,))
            walk = Walk(embedded, order[span], radii, self.blur + blur, final, *stacks)
            found = Found.empty(1, result.rows.shape[1])
            return _walk(self.metric, self.space, self.tree, self.bounds, self.points, queries, walk, found, result)

        return sum(run_spans(work, len(order), seconds_each, n_jobs)) / len(order)

    def _by_leaf(self, queries: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """An order in which queries that are near each other follow one another, and find their nodes cached."""
        if len(queries) < 1024:
            return np.arange(len(queries))
        homes = np.empty(len(queries), np.int64)
        run_spans(
            lambda span: _home_positions(self.tree, queries, span.start, span.stop, homes), len(homes), 3e-8, n_jobs
        )
        return np.argsort(homes.astype(np.uint16), kind="stable")  # a radix sort
