"""Search by a cheap filter and an exact re-check. `grid` proves that the filter loses no neighbour.

A query that has to measure too many rows moves on to a finer grid.
"""

import threading

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.search.quantized.batches import Pass, Request, measuring_seconds, sweep_seconds
from nearkin.search.quantized.microkernel import TEAM
from nearkin.search.quantized.packing import Layer, packing_seconds
from nearkin.search.quantized.quantizers import Grid, grids_for
from nearkin.search.quantized.rerank import GAVE_UP
from nearkin.search.topk import Neighbors

TRIAL_QUERIES = 6 * TEAM
PATIENCE = 1000  # queries' worth of loss, so that a few odd ones do not cost a good grid its place
FEWEST_FOR_A_GRID = 10  # queries; fewer are scanned sooner than the rows are rounded again


class Filter:
    def __init__(self, metric: Metric, points: Points, embedded: Points, blur: float) -> None:
        self.metric, self.points, self.embedded, self.blur = metric, points, embedded, blur
        self.grids = grids_for(metric.bounding_metric())
        self.layers: dict[type, Layer] = {}
        self.passed_trials: set[tuple[type, int]] = set()  # grids and values of k
        self.regret = 0.0  # how many more rows have lately been measured in vain than finer grids would have cost
        self.lock = threading.Lock()

    def _layer(self, grid: Grid, n_jobs: int | None) -> Layer:
        with self.lock:
            if type(grid) not in self.layers:
                self.layers[type(grid)] = Layer(grid, self.metric.bounding_metric(), self.embedded, n_jobs)
            return self.layers[type(grid)]

    def search(self, queries: Points, radii: np.ndarray, result: Neighbors, n_jobs: int | None) -> np.ndarray:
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
            waiting = self._try(job, finer, waiting)
            if not len(waiting):
                break
            del job  # so that an abandoned layer is freed before the next is packed
        return waiting

    def _try(self, job: Pass, finer: Grid, waiting: np.ndarray) -> np.ndarray:
        """Return the queries that this grid is too coarse for, and drop it if a finer one would be quicker."""
        grid, per_row = job.layer.grid, measuring_seconds(self.metric)
        # What the finer grid would add to each query, and cost once, in rows that could be measured meanwhile.
        added = (sweep_seconds(finer, job.rows) - sweep_seconds(grid, job.rows)) / per_row
        packing = 0 if type(finer) in self.layers else packing_seconds(finer, job.rows) / per_row
        worth = int(added + packing / len(waiting))
        if len(waiting) >= 6 * TRIAL_QUERIES and (type(grid), job.k) not in self.passed_trials:
            trial = np.arange(TRIAL_QUERIES) * (len(waiting) // TRIAL_QUERIES)
            wasted = job.run(waiting[trial], 8 * worth)
            waiting = np.delete(waiting, trial[wasted != GAVE_UP])
            if wasted.clip(max=12 * worth).mean() > worth:
                self._abandon(grid)
                return waiting
            self.passed_trials.add((type(grid), job.k))
        wasted = job.run(waiting, 12 * worth)
        total, unserved = int(np.add.reduce(wasted)), waiting[:0]
        if total >= GAVE_UP:
            total, unserved = wasted.clip(max=12 * worth).sum(), waiting[wasted == GAVE_UP]
        # Small calls get no trial, and none alone pays for a finer grid. Together they may.
        self.regret = max(0.0, self.regret + total - added * len(waiting))
        if self.regret > 2 * packing + PATIENCE * added:
            self._abandon(grid)
        return unserved

    def _abandon(self, grid: Grid) -> None:
        """It is too coarse for these data, so neither keep it nor try it again."""
        with self.lock:
            self.grids = [other for other in self.grids if other is not grid]
            self.layers.pop(type(grid), None)
            self.regret = 0.0
