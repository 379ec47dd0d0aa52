"""Splitting the rows into clusters, packing each cluster's codes together, and recording what bounds it.

Any split is correct, since `bounds` rests only on what is measured here. A good one is fast.
"""

import math
import threading
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import inline, kernel, signed
from nearkin.jit.simd import load, minimum, movemask, reduce_min, store, trailing_zeros
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.batches import filter_seconds
from nearkin.search.quantized.codes import Codes, QuantizationParams, quantize_rows
from nearkin.search.quantized.microkernel import QUERY_BLOCK, TILE_ROWS, Tiles, score_all
from nearkin.search.quantized.packing import PackedCodes, packing_seconds
from nearkin.search.quantized.quantizers import Quantizer, fit_params

LANES = min(16, TILE_ROWS)  # so that a tile holds a whole number of such vectors
ROWS_PER_CLUSTER = 256
MAX_CLUSTERS = 2048
SAMPLE_ROWS_PER_CLUSTER = 16
N_ITERATIONS = 2
CHUNK_ROWS = 4 * QUERY_BLOCK  # are quantized, scored and assigned together, while they are in the cache


def cluster_count(n_rows: int) -> int:
    """Clusters grow with the rows, since scoring every centre for every row must stay cheap."""
    return max(1, min(n_rows // ROWS_PER_CLUSTER, round(1.25 * math.sqrt(n_rows)), MAX_CLUSTERS))


def partition_seconds(quantizer: Quantizer, n_rows: int) -> float:
    """The time to make `ClusteredCodes` on one core."""
    n_clusters = cluster_count(n_rows)
    n_assigned = n_rows + N_ITERATIONS * SAMPLE_ROWS_PER_CLUSTER * n_clusters
    return (
        costs.PARTITION_CALL + packing_seconds(quantizer, n_rows) + n_assigned * assign_seconds(quantizer, n_clusters)
    )


def assign_seconds(quantizer: Quantizer, n_clusters: int) -> float:
    """The time to quantize one row and find its nearest centre."""
    quantizing = costs.PACK_ROW + quantizer.n_columns * costs.PACK_VALUE
    return quantizing + filter_seconds(quantizer, n_clusters) + n_clusters * costs.ASSIGN_CENTER


class Clusters(NamedTuple):
    """What `bounds` needs to know of each cluster. Arrays over clusters are padded to whole tiles of centres.

    Lengths are between codes, and divided by √2, so that a score is the square of one plus an offset.
    """

    centers: Tiles
    first_tiles: IntArray  # where each one's rows are packed, and then the number of tiles
    sizes: IntArray
    radii: FloatArray  # no row is further from its centre
    margins: np.ndarray  # [other, cluster]: the least by which any of its rows scores the other's centre above its own
    inverse_gaps: np.ndarray  # [other, cluster], in float32: at most 1 / (2 × the length between their centres)
    max_squared_norm: float  # of the codes of rows and centres


class Extents(NamedTuple):
    """For the rows that one thread has assigned: `Clusters.margins` transposed, and the like."""

    margins: np.ndarray
    squared_radii: FloatArray
    max_squared_norm: FloatArray  # one number


class Centers:
    """Quantized centres, to which rows can be assigned."""

    def __init__(self, quantizer: Quantizer, params: QuantizationParams, values: FloatArray) -> None:
        self.quantizer, self.params = quantizer, params
        self.n_clusters = len(values)
        self.n_padded = self.n_clusters + -self.n_clusters % TILE_ROWS
        order = np.arange(self.n_padded).clip(max=self.n_clusters - 1)
        self.packed = PackedCodes.in_order(quantizer, params, Points(values), order, n_jobs=1)

    def assign(self, points: Points, n_jobs: int | None, with_extents: bool = False) -> tuple[IntArray, list[Extents]]:
        """Each row's nearest centre, and the `Extents` of parts of the rows, which have margins only if asked for."""
        quantizer = self.quantizer
        homes = np.empty(len(points.values), np.int64)
        highest = np.inf if quantizer.score_type is np.float32 else np.iinfo(np.int32).max
        extents_by_thread: dict[int, Extents] = {}

        def assign_span(span: slice) -> None:
            if (thread := threading.get_ident()) not in extents_by_thread:
                margins = np.full((self.n_clusters * with_extents, self.n_padded), highest, quantizer.score_type)
                extents_by_thread[thread] = Extents(margins, np.zeros(self.n_padded), np.zeros(1))
            work = _Workspace.empty(self, CHUNK_ROWS)
            _assign_rows(
                quantizer,
                self.params,
                self.packed.tiles,
                points,
                span.start,
                homes[span],
                extents_by_thread[thread],
                work,
            )

        parallel_slices(assign_span, len(homes), assign_seconds(quantizer, self.n_clusters), n_jobs)
        return homes, list(extents_by_thread.values())


class _Workspace(NamedTuple):
    """For a chunk of rows, in whole query blocks."""

    rows: IntArray
    codes: Codes
    scores: np.ndarray  # [row, centre]

    @classmethod
    def empty(cls, centers: Centers, n_rows: int) -> "_Workspace":
        codes = centers.quantizer.empty_codes(n_rows)
        scores = aligned_empty((n_rows, centers.n_padded), centers.quantizer.score_type)
        return cls(np.empty(n_rows, np.int64), codes, scores)


@inline
def nearest_center(scores: np.ndarray) -> int:
    """The first position of the least of one row's scores, which are padded to whole vectors."""
    least = load(scores, 0, LANES)
    for at in range(LANES, len(scores), LANES):
        least = minimum(least, load(scores, at, LANES))
    score = reduce_min(least)
    at = 0
    while not movemask(load(scores, at, LANES) == score):
        at += LANES
    return at + trailing_zeros(movemask(load(scores, at, LANES) == score))


@kernel
def _assign_rows(
    quantizer: Quantizer,
    params: QuantizationParams,
    centers: Tiles,
    points: Points,
    first_row: int,
    homes: IntArray,
    extents: Extents,
    work: _Workspace,
) -> None:
    """Set `homes[i]` to the nearest centre of row `first_row` + i, and widen the `extents` if they have margins."""
    codes = work.codes
    for start in range(0, len(homes), len(work.rows)):
        for i in range(len(work.rows)):
            work.rows[i] = first_row + min(start + i, len(homes) - 1)
        quantize_rows(points, work.rows, params, codes)
        score_all(quantizer, centers, work.codes, signed(0), work.scores)
        for i in range(min(len(work.rows), len(homes) - start)):
            scores = work.scores[i]
            home = homes[start + i] = nearest_center(scores)
            if len(extents.margins):
                margins = extents.margins[home]
                for at in range(0, len(scores), LANES):
                    store(margins, at, minimum(load(margins, at, LANES), load(scores, at, LANES) - scores[home]))
                squared_radius = scores[home] - quantizer.limit_offset(codes.squared_norms[i], codes.sums[i])
                extents.squared_radii[home] = max(extents.squared_radii[home], squared_radius)
                extents.max_squared_norm[0] = max(extents.max_squared_norm[0], codes.squared_norms[i])


def _find_centers(quantizer: Quantizer, params: QuantizationParams, points: Points, n_jobs: int | None) -> FloatArray:
    """A few steps of Lloyd's k-means on a sample, from centres at random rows."""
    n_rows = len(points.values)
    n_clusters = cluster_count(n_rows)
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS_PER_CLUSTER * n_clusters), replace=False)
    sample = points.take(rows).normalized().astype(np.float64)
    centers = sample[:n_clusters].copy()
    for _ in range(N_ITERATIONS):
        homes, _ = Centers(quantizer, params, centers).assign(Points(sample), n_jobs)
        sizes = np.bincount(homes, minlength=n_clusters)
        shares = sparse.csc_array((1 / sizes[homes], homes, np.arange(len(homes) + 1)), (n_clusters, len(homes)))
        centers = np.where(sizes[:, None] > 0, shares @ sample, centers)
    return centers


class ClusteredCodes(NamedTuple):
    """The rows' codes, packed cluster by cluster."""

    packed: PackedCodes
    centers: Centers
    clusters: Clusters

    @classmethod
    def build(
        cls, quantizer: Quantizer, bounding_metric: Metric, points: Points, n_jobs: int | None
    ) -> "ClusteredCodes":
        params = fit_params(quantizer, bounding_metric, points)
        center_values = _find_centers(quantizer, params, points, n_jobs)
        centers = Centers(quantizer, params, center_values)
        homes, extents = centers.assign(points, n_jobs, with_extents=True)
        sizes = np.bincount(homes, minlength=centers.n_clusters)
        first_tiles, order = _tile_layout(homes, sizes)

        between, codes = centers.packed.scores(Points(center_values), np.arange(len(sizes)))
        max_squared_norm = max(codes.squared_norms.max(), *(part.max_squared_norm[0] for part in extents))
        error = quantizer.score_error(max_squared_norm)
        offsets = quantizer.offsets(codes)[: len(sizes), None]
        gaps = np.sqrt((between[: len(sizes)] - offsets).clip(0) + error)
        margins = np.zeros(gaps.shape, quantizer.score_type)
        margins[:, : len(sizes)] = np.min([part.margins for part in extents], axis=0)[:, : len(sizes)].T
        clusters = Clusters(
            centers=centers.packed.tiles,
            first_tiles=first_tiles,
            sizes=sizes,
            radii=np.sqrt(np.max([part.squared_radii for part in extents], axis=0) + error),
            margins=margins,
            inverse_gaps=(0.4999 / gaps).astype(np.float32),
            max_squared_norm=float(max_squared_norm),
        )
        return cls(PackedCodes.in_order(quantizer, params, points, order, n_jobs), centers, clusters)


def _tile_layout(homes: IntArray, sizes: IntArray) -> tuple[IntArray, IntArray]:
    """The first tile of each cluster, and the row at each position. A cluster's last row pads its last tile."""
    padding = -sizes % TILE_ROWS
    copies = np.ones(len(homes), np.int64)
    copies[sizes.cumsum()[sizes > 0] - 1] += padding[sizes > 0]
    first_tiles = np.append(0, ((sizes + padding) // TILE_ROWS).cumsum())
    return first_tiles, np.argsort(homes.astype(np.uint16), kind="stable").repeat(copies)
