"""Search by a cheap filter and an exact re-check. `grid` proves that the filter loses no neighbour.

Rows are swept in a scattered order, so the rows seen so far are a fair sample. From their scores each query guesses
its k-th distance and filters by that. If k rows then turn up within the guess, they are the true k; if not, the query
is swept again without guessing. A query that has to measure too many rows moves on to a finer grid.
"""

import math
import threading

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime.processor import REGISTER_BITS
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import Found, Neighbours
from nearkin.search.grid import Grid, grids_for, placement
from nearkin.search.recheck import BEGIN, END, GUESS, MAKE_ROOM, SCORES, Batch, recheck
from nearkin.search.scan import seconds_per_pair
from nearkin.search.sweep import TEAM, TILE, Panels, Pending, sweep

TRIAL_QUERIES = 4 * TEAM
BATCH_BYTES = 1 << 24


def _scattered(count: int) -> np.ndarray:
    """0 to count - 1, in golden-ratio steps: every prefix is spread evenly."""
    step = round(count * 0.6180339887)
    while math.gcd(step, count) != 1:
        step += 1
    return np.arange(count) * step % count


def _checkpoints(tiles: int, k: int) -> list[tuple[int, int]]:
    """Pairs (tile, rank): by that tile, it is unlikely that `rank` of the k nearest have been seen."""
    stops, tile = [], tiles // 3
    while tile:
        share = tile / tiles
        rank = min(k, math.ceil(k * share + 3 * math.sqrt(k * share * (1 - share)) + 1.3))
        if tile * TILE >= 2 * rank:
            stops.append((tile, rank))
        tile //= 5
    return stops[::-1]


def sweep_seconds(grid: Grid, rows: int) -> float:
    """Roughly what one query's sweep takes."""
    return rows * (grid.words + 2) * 1e-11 * 512 / REGISTER_BITS


class Layer:
    """The training rows on one grid."""

    def __init__(self, grid: Grid, space: Metric, points: Points, n_jobs: int | None) -> None:
        self.grid, self.place = grid, placement(grid, space, points)
        rows = len(points.values)
        tiles = -(-rows // TILE)
        self.panels = Panels(
            np.empty((tiles, grid.words, TILE), np.int32), np.empty(tiles * TILE, grid.score_type), _scattered(rows)
        )

        def pack(span: slice) -> float:
            chosen = self.panels.order[span]
            rounded = grid.round(points, np.concatenate([chosen, chosen[:1].repeat(-len(chosen) % TILE)]), self.place)
            levels, starts = grid.for_rows(rounded)
            by_tile = levels.view(np.int32).reshape(-1, TILE, grid.words).transpose(0, 2, 1)
            self.panels.words[span.start // TILE :][: len(by_tile)] = by_tile
            self.panels.starts[span.start :][: len(starts)] = starts
            return rounded.errors.max()

        most = max(TILE, (1 << 17) // grid.words)
        self.error = max(run_spans(pack, rows, 1e-8 + grid.columns * 4e-10, n_jobs, most, TILE))


class Filter:
    def __init__(self, metric: Metric, points: Points, embedded: Points, blur: float) -> None:
        self.metric, self.points, self.embedded, self.blur = metric, points, embedded, blur
        self.grids = grids_for(metric.space())
        self.layers: dict[type, Layer] = {}
        self.lock = threading.Lock()

    def _layer(self, grid: Grid, n_jobs: int | None) -> Layer:
        with self.lock:
            if type(grid) not in self.layers:
                self.layers[type(grid)] = Layer(grid, self.metric.space(), self.embedded, n_jobs)
            return self.layers[type(grid)]

    def search(self, queries: Points, radii: np.ndarray, result: Neighbours, n_jobs: int | None) -> np.ndarray:
        """Fill in `result`, and return the queries that no grid could serve."""
        embedded, blur = self.metric.embed(queries)
        waiting = np.arange(len(radii))
        grids = self.grids
        for grid in grids:
            if len(waiting) < (1 if grid is grids[0] or type(grid) in self.layers else TEAM):
                break
            job = _Job(self, self._layer(grid, n_jobs), queries, embedded, blur, radii, result, n_jobs)
            if grid is grids[-1]:
                return job.run(waiting)
            trial = waiting[:: max(1, len(waiting) // TRIAL_QUERIES)][:TRIAL_QUERIES]
            if len(waiting) >= 8 * TRIAL_QUERIES and len(job.run(trial)) > TRIAL_QUERIES // 2:
                unserved = waiting
            else:
                unserved = job.run(waiting)
            if len(unserved) > max(TRIAL_QUERIES, len(waiting) // 2):
                with self.lock:  # too coarse for these data: do not keep it or try it again
                    self.grids = [other for other in self.grids if other is not grid]
                    self.layers.pop(type(grid), None)
            waiting = unserved
        return waiting


class _Job:
    """One set of queries on one layer."""

    def __init__(
        self,
        owner: Filter,
        layer: Layer,
        queries: Points,
        embedded: Points,
        blur: float,
        radii: np.ndarray,
        result: Neighbours,
        n_jobs: int | None,
    ) -> None:
        self.metric, self.points, self.layer, self.n_jobs = owner.metric, owner.points, layer, n_jobs
        self.queries, self.embedded, self.radii, self.result = queries, embedded, radii, result
        self.slack = layer.error + (owner.blur + blur) * layer.place.scale + layer.grid.rounding_slack
        rows, self.k = len(self.points.values), result.rows.shape[1]
        self.room = min(4 * self.k + 1024, rows) + 2 * TILE + SCORES
        self.seconds_each = sweep_seconds(layer.grid, rows) + 1e-6 + self.k * (4e-8 + seconds_per_pair(self.metric))
        # Measuring may cost as much as the sweep, by when the next grid would have been as quick.
        affordable = sweep_seconds(layer.grid, rows) / (1e-8 + 2 * seconds_per_pair(self.metric))
        self.allowance = rows if layer.grid is owner.grids[-1] else int(affordable)

    def run(self, chosen: np.ndarray) -> np.ndarray:
        """Return the queries that gave up."""
        gave_up, misled = self._in_batches(chosen, guessing=True)
        if len(misled):
            return np.concatenate([gave_up, self._in_batches(misled, guessing=False)[0]])
        return gave_up

    def _in_batches(self, chosen: np.ndarray, guessing: bool) -> tuple[np.ndarray, np.ndarray]:
        most = max(TEAM, min(BATCH_BYTES // (16 * self.room), 60_000 // self.layer.grid.words, 768))
        outcomes = run_spans(
            lambda span: self._batch(chosen[span], guessing), len(chosen), self.seconds_each, self.n_jobs, most, TEAM
        )
        gave_up, misled = zip(*outcomes, strict=True)
        return np.concatenate(gave_up), np.concatenate(misled)

    def _batch(self, chosen: np.ndarray, guessing: bool) -> tuple[np.ndarray, np.ndarray]:
        grid, panels, count = self.layer.grid, self.layer.panels, len(chosen)
        slots = count + -count % TEAM
        rounded = grid.round(self.embedded, np.resize(chosen, slots), self.layer.place)
        words = rounded.levels.view(np.int32)
        pending = Pending(
            np.empty((slots + 1, self.room), np.float32),
            np.empty((slots + 1, self.room), np.int64),
            np.zeros(slots, np.int64),
            np.full(slots, -np.inf),
            np.zeros(slots // TEAM, np.int64),
        )
        limits = grid.for_queries(rounded, self.layer.place.scale, np.full(slots, self.slack))
        batch = Batch(chosen, self.radii, limits, pending, Found.empty(count, self.k), np.full(count, self.allowance))
        typed_limits = np.empty(slots, grid.score_type)

        tiles = len(panels.words)
        stops = [(tile, GUESS, rank) for tile, rank in _checkpoints(tiles, self.k) if guessing] + [(tiles, END, 0)]
        recheck(self.metric, self.points, self.queries, batch, BEGIN, 0, self.result)
        for tile, task, rank in stops:
            while not sweep(grid, panels, words, typed_limits, pending, tile):
                recheck(self.metric, self.points, self.queries, batch, MAKE_ROOM, 0, self.result)
            recheck(self.metric, self.points, self.queries, batch, task, rank, self.result)

        gave_up = batch.allowance < 0
        misled = (batch.found.counts < self.k) & (batch.found.bounds < self.radii[chosen])
        return chosen[gave_up], chosen[misled & ~gave_up]
