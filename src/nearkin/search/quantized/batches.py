"""One pass of some queries over one layer of the filter.

The rows swept so far are always a fair sample (see `layer`). From their scores each query guesses its k-th distance,
and filters by that. If k rows then turn up within the guess, they are the true k; if not, the query is swept again
without guessing.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import REGISTER_BITS
from nearkin.jit.decorators import kernel, signed
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime.scratch import scratch
from nearkin.runtime.threads import parallel_slices
from nearkin.search.brute import seconds_per_pair
from nearkin.search.quantized.microkernel import HEADROOM, TEAM, TILE_ROWS, Panels, sweep
from nearkin.search.quantized.packing import Layer
from nearkin.search.quantized.quantizers import Grid, Placement, round_rows
from nearkin.search.quantized.rerank import GAVE_UP, Batch, empty_lists, guess_bounds, set_limit
from nearkin.search.topk import Neighbors, has_radius, start, typical_count, write_result

BATCH_BYTES = 1 << 23
MISLED = -1  # in place of the rows wasted by a query whose guess was too low


def sweep_seconds(grid: Grid, rows: int) -> float:
    """Roughly what one query's sweep takes."""
    return rows * (grid.words + 2) * 1e-11 * 512 / REGISTER_BITS


def measuring_seconds(metric: Metric) -> float:
    """For one row that passed, fetched from wherever it lies."""
    return 1.5e-8 + metric.columns * 2e-10 + seconds_per_pair(metric)


@functools.lru_cache(maxsize=64)
def _checkpoints(tiles: int, k: int, guessing: bool) -> np.ndarray:
    """Pairs (tile, rank): by that tile, it is unlikely that `rank` of the k nearest have been seen. Then the end."""
    stops, tile = [(tiles, 0)], tiles // 3
    while tile and guessing:
        share = tile / tiles
        rank = min(k, math.ceil(k * share + 3 * math.sqrt(k * share * (1 - share)) + 1.3))
        if tile * TILE_ROWS >= 2 * rank:
            stops.append((tile, rank))
        tile = tile // 5 or int(tile > 1)
    return np.array(stops[::-1], np.int64)


class Request(NamedTuple):
    points: Points
    queries: Points
    embedded: Points  # the queries, in the filter's coordinates
    blur: float  # how far embedding may have moved a row and a query apart
    radii: np.ndarray


@kernel
def _search_batch(
    metric: Metric,
    grid: Grid,
    panels: Panels,
    place: Placement,
    slack: float,
    request: Request,
    chosen: np.ndarray,
    checkpoints: np.ndarray,
    allowance: int,
    batch: Batch,
    result: Neighbors,
    wasted: np.ndarray,
) -> None:
    points, queries = request.points, request.queries
    pending, found, rounded = batch.pending, batch.found, batch.rounded
    for slot in range(len(batch.chosen)):
        batch.chosen[slot], batch.wasted[slot] = chosen[min(slot, len(chosen) - 1)], 0
        pending.counts[slot], pending.limits[slot], pending.tiles_done[slot // TEAM] = 0, -np.inf, 0
    round_rows(request.embedded, batch.chosen, place, rounded)
    for slot, query in enumerate(chosen):
        batch.scales[slot, 0] = grid.offset(rounded.squares[slot], rounded.sums[slot])
        batch.scales[slot, 1], batch.scales[slot, 2] = grid.gain_and_slack(place.scale, slack + rounded.errors[slot])
        start(found, slot, request.radii[query])
        set_limit(metric, batch, slot)

    half_full = (pending.rows.shape[1] - HEADROOM) // 2
    for stop in range(len(checkpoints)):
        while not sweep(grid, panels, batch.words, pending, batch.log, checkpoints[stop, 0]):
            empty_lists(metric, points, queries, batch, half_full, allowance)
        if checkpoints[stop, 1]:
            guess_bounds(metric, points, queries, batch, checkpoints[stop, 1])
    empty_lists(metric, points, queries, batch, signed(0), signed(GAVE_UP))

    for slot, query in enumerate(chosen):
        write_result(found, slot, result, query)
        # Rows beyond the final bound were not looked for, so it must hold k rows, or be the radius itself.
        bound = found.bounds[slot]
        full = found.counts[slot] >= found.k and (result.by_row or result.distances[query, found.k - 1] <= bound)
        settled = full or bound == request.radii[query] or batch.wasted[slot] == GAVE_UP
        wasted[slot] = batch.wasted[slot] if settled else MISLED


class Pass:
    def __init__(self, metric: Metric, layer: Layer, request: Request, result: Neighbors, n_jobs: int | None) -> None:
        self.metric, self.layer, self.request, self.result, self.n_jobs = metric, layer, request, result, n_jobs
        self.rows, self.k = len(request.points.values), result.rows.shape[1]
        self.typical = typical_count(self.k, request.radii)

    def run(self, chosen: np.ndarray, allowance: int) -> np.ndarray:
        """Return how many rows each query measured in vain, or GAVE_UP if that was over the allowance."""
        wasted = self._in_batches(chosen, allowance, guessing=not has_radius(self.request.radii))
        if np.count_nonzero(misled := wasted == MISLED):
            wasted[misled] = self._in_batches(chosen[misled], allowance, guessing=False)
        return wasted

    def _in_batches(self, chosen: np.ndarray, allowance: int, guessing: bool) -> np.ndarray:
        layer, grid, k = self.layer, self.layer.grid, self.k
        slack = layer.error + self.request.blur * layer.place.scale + grid.rounding_slack
        job = self.metric, grid, layer.panels, layer.place, slack, self.request
        checkpoints, wasted = _checkpoints(len(layer.panels.words), k, guessing), np.empty(len(chosen), np.int64)
        listed = min(4 * self.typical + 1024, self.rows)
        bytes_each = 8 * listed + 16 * k

        def work(span: slice) -> None:
            count = span.stop - span.start
            batch = scratch((count + 2 * TEAM) * (bytes_each + 4 * grid.columns), Batch.empty, grid, count, k, listed)
            _search_batch(*job, chosen[span], checkpoints, allowance, batch, self.result, wasted[span])

        seconds_each = sweep_seconds(grid, self.rows) + 1e-6 + 2 * self.typical * measuring_seconds(self.metric)
        most = max(TEAM, min(BATCH_BYTES // bytes_each, 60_000 // grid.words))
        parallel_slices(work, len(chosen), seconds_each, self.n_jobs, most, TEAM)
        return wasted
