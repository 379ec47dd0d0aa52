"""Search by a cheap filter and an exact re-check. `grid` proves that the filter loses no neighbour.

A query that has to measure too many rows moves on to a finer grid.
"""

import threading

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.search.collect import Neighbours
from nearkin.search.grid import Grid, grids_for
from nearkin.search.layer import Layer, packing_seconds
from nearkin.search.passes import Pass, Request, measuring_seconds, sweep_seconds
from nearkin.search.recheck import GAVE_UP
from nearkin.search.sweep import TEAM

TRIAL_QUERIES = 6 * TEAM
FEWEST_FOR_A_GRID = 10  # queries; fewer are scanned sooner than the rows are rounded again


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
        embedded, blur = self.metric.embed(queries)
        request = Request(self.points, queries, embedded, self.blur + blur, radii)
        waiting, grids, rows = np.arange(len(radii)), self.grids, len(self.points.values)
        for grid, finer in zip(grids, [*grids[1:], None], strict=True):
            if not (len(waiting) >= FEWEST_FOR_A_GRID or grid is grids[0] or type(grid) in self.layers):
                break
            job = Pass(self.metric, self._layer(grid, n_jobs), request, result, n_jobs)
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
            if not len(unserved):
                return unserved
            if len(unserved) > max(TRIAL_QUERIES, len(waiting) // 2):
                self._abandon(grid)
            waiting = unserved
        return waiting

    def _abandon(self, grid: Grid) -> None:
        """It is too coarse for these data, so neither keep it nor try it again."""
        with self.lock:
            self.grids = [other for other in self.grids if other is not grid]
            self.layers.pop(type(grid), None)
