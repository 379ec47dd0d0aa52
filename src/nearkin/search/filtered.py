"""Search by a cheap filter and an exact re-check. `grid` proves that the filter loses no neighbour.

The rows swept so far are always a fair sample (see `layer`). From their scores each query guesses
its k-th distance and filters by that. If k rows then turn up within the guess, they are the true k; if not, the query
is swept again without guessing. A query that has to measure too many rows moves on to a finer grid.
"""

import functools
import math
import threading
from typing import NamedTuple

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime.processor import REGISTER_BITS
from nearkin.runtime.threads import run_spans
from nearkin.search.collect import Found, Neighbours, typical_count
from nearkin.search.grid import Grid, grids_for
from nearkin.search.layer import Layer, packing_seconds
from nearkin.search.recheck import BEGIN, END, GAVE_UP, GUESS, MAKE_ROOM, SCORES, Batch, recheck
from nearkin.search.scan import seconds_per_pair
from nearkin.search.sweep import HEADROOM, TEAM, TILE, Log, Pending, sweep

TRIAL_QUERIES = 6 * TEAM
FEWEST_FOR_A_GRID = 10  # queries; fewer are scanned sooner than the rows are rounded again
BATCH_BYTES = 1 << 23


@functools.lru_cache(maxsize=64)
def _checkpoints(tiles: int, k: int) -> list[tuple[int, int]]:
    """Pairs (tile, rank): by that tile, it is unlikely that `rank` of the k nearest have been seen."""
    stops, tile = [], tiles // 3
    while tile:
        share = tile / tiles
        rank = min(k, math.ceil(k * share + 3 * math.sqrt(k * share * (1 - share)) + 1.3))
        if tile * TILE >= 2 * rank:
            stops.append((tile, rank))
        tile = tile // 5 or int(tile > 1)
    return stops[::-1]


def sweep_seconds(grid: Grid, rows: int) -> float:
    """Roughly what one query's sweep takes."""
    return rows * (grid.words + 2) * 1e-11 * 512 / REGISTER_BITS


def measuring_seconds(metric: Metric) -> float:
    """For one row that passed, fetched from wherever it lies."""
    return 2e-8 + metric.columns * 3e-10 + seconds_per_pair(metric)  # rows lie all over memory


class Request(NamedTuple):
    queries: Points
    embedded: Points
    blur: float
    radii: np.ndarray
    result: Neighbours
    n_jobs: int | None


class Filter:
    def __init__(self, metric: Metric, points: Points, embedded: Points, blur: float) -> None:
        self.metric, self.points, self.embedded, self.blur = metric, points, embedded, blur
        self.grids = grids_for(metric.space())
        self.layers: dict[type, Layer] = {}
        self.passed_trials: set[tuple[type, int]] = set()  # grids and values of k
        self.lock = threading.Lock()

    def _layer(self, grid: Grid, n_jobs: int | None) -> Layer:
        with self.lock:
            if type(grid) not in self.layers:
                self.layers[type(grid)] = Layer(grid, self.metric.space(), self.embedded, n_jobs)
            return self.layers[type(grid)]

    def search(self, queries: Points, radii: np.ndarray, result: Neighbours, n_jobs: int | None) -> np.ndarray:
        """Fill in `result`, and return the queries that no grid could serve."""
        request = Request(queries, *self.metric.embed(queries), radii, result, n_jobs)
        waiting, grids, rows = np.arange(len(radii)), self.grids, len(self.points.values)
        for grid, finer in zip(grids, [*grids[1:], None], strict=True):
            if len(waiting) < (1 if grid is grids[0] or type(grid) in self.layers else FEWEST_FOR_A_GRID):
                break
            job = _Job(self, self._layer(grid, n_jobs), request)
            if finer is None:
                job.run(waiting, allowance=rows)
                return waiting[:0]
            # Measuring is worth it until it costs more than the finer grid would add.
            added = sweep_seconds(finer, rows) - sweep_seconds(grid, rows)
            added += 0 if type(finer) in self.layers else packing_seconds(finer, rows) / len(waiting)
            worth = int(added / measuring_seconds(self.metric))
            if len(waiting) >= 6 * TRIAL_QUERIES and (type(grid), job.k) not in self.passed_trials:
                trial = np.arange(TRIAL_QUERIES) * (len(waiting) // TRIAL_QUERIES)
                wasted = job.run(waiting[trial], 8 * worth)
                waiting = np.delete(waiting, trial[wasted != GAVE_UP])
                if wasted.clip(max=12 * worth).mean() > worth:
                    self._abandon(grid)
                    continue
                self.passed_trials.add((type(grid), job.k))
            unserved = waiting[job.run(waiting, 12 * worth) == GAVE_UP]
            if len(unserved) > max(TRIAL_QUERIES, len(waiting) // 2):
                self._abandon(grid)
            waiting = unserved
        return waiting

    def _abandon(self, grid: Grid) -> None:
        """It is too coarse for these data, so neither keep it nor try it again."""
        with self.lock:
            self.grids = [other for other in self.grids if other is not grid]
            self.layers.pop(type(grid), None)


class _Job:
    """One request on one layer."""

    def __init__(self, owner: Filter, layer: Layer, request: Request) -> None:
        self.metric, self.points, self.layer, self.request = owner.metric, owner.points, layer, request
        self.slack = layer.error + (owner.blur + request.blur) * layer.place.scale + layer.grid.rounding_slack
        self.rows, self.k = len(self.points.values), request.result.rows.shape[1]
        self.typical = typical_count(self.k, request.radii)
        self.room = min(4 * self.typical + 1024, self.rows) + HEADROOM + SCORES

    def run(self, chosen: np.ndarray, allowance: int) -> np.ndarray:
        """Return how many rows each query measured in vain, or GAVE_UP."""
        wasted, misled = self._in_batches(chosen, allowance, guessing=self.typical == self.k)
        if misled.any():
            self._in_batches(chosen[misled], self.rows, guessing=False)
        return wasted

    def _in_batches(self, chosen: np.ndarray, allowance: int, guessing: bool) -> tuple[np.ndarray, ...]:
        grid, n_jobs = self.layer.grid, self.request.n_jobs
        seconds_each = sweep_seconds(grid, self.rows) + 1e-6 + 2 * self.typical * measuring_seconds(self.metric)
        most = max(TEAM, min(BATCH_BYTES // (8 * self.room + 16 * self.k), 60_000 // grid.words))
        outcomes = run_spans(
            lambda span: self._batch(chosen[span], allowance, guessing), len(chosen), seconds_each, n_jobs, most, TEAM
        )
        return tuple(map(np.concatenate, zip(*outcomes, strict=True)))

    def _batch(self, chosen: np.ndarray, allowance: int, guessing: bool) -> tuple[np.ndarray, np.ndarray]:
        grid, panels, request, count = self.layer.grid, self.layer.panels, self.request, len(chosen)
        slots = count + -count % TEAM
        padded = np.zeros(slots, np.int64)
        padded[:count] = chosen
        rounded = grid.round(request.embedded, padded, self.layer.place)
        words, log = rounded.levels.view(np.int32), Log.empty(slots, grid.score_type)
        pending, found = Pending.empty(slots, self.room), Found.empty(count, self.k)
        limits = grid.for_queries(rounded, self.layer.place.scale, self.slack)
        batch = Batch(chosen, request.radii, limits, pending, found, *np.zeros((2, count), np.int64), allowance)

        def settle(task: int, rank: int = 0) -> None:
            recheck(self.metric, self.points, request.queries, batch, task, rank, request.result)

        tiles = len(panels.words)
        guesses = [(tile, GUESS, rank) for tile, rank in _checkpoints(tiles, self.k) if guessing]
        settle(BEGIN)
        for tile, task, rank in [*guesses, (tiles, END, 0)]:
            while not sweep(grid, panels, words, pending, log, tile):
                settle(MAKE_ROOM)
            settle(task, rank)
        # Rows beyond the final bound were not looked for, so it must hold k rows, or be the radius itself.
        enough = found.counts >= self.k
        if not request.result.by_row:
            enough &= request.result.distances[chosen, -1] <= found.bounds
        return batch.wasted, ~enough & (found.bounds < request.radii[chosen]) & (batch.wasted != GAVE_UP)
