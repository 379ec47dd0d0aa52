"""Guessing, for each training row, a gap within which its k nearest rows lie. Any guess is safe."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.metrics.points import Points
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.quantized.batches import filter_seconds
from nearkin.search.quantized.codes import QuantizationParams
from nearkin.search.quantized.microkernel import QUERY_BLOCK, TILE_ROWS
from nearkin.search.quantized.packing import PackedCodes
from nearkin.search.quantized.quantizers import Quantizer

SAMPLE_SHARE = 1 / 10
GROUPS_PER_RANK = 16  # only the least score of each group of rows counts, and with this many few of the best share one
CHUNK_ROWS = 40 * QUERY_BLOCK


class Reaches(NamedTuple):
    """For each of some rows."""

    gaps: FloatArray
    list_lengths: FloatArray  # about how many rows are within that gap


def guess_rank(k: int) -> int:
    """A number of a row's k nearest that the sample seldom holds: two standard deviations above the mean."""
    return math.ceil(k * SAMPLE_SHARE + 2 * math.sqrt(k * SAMPLE_SHARE) + 0.5)


class Sample:
    """A random share of the rows, packed."""

    def __init__(
        self, quantizer: Quantizer, params: QuantizationParams, points: Points, k: int, n_jobs: int | None
    ) -> None:
        n_rows = len(points.values)
        self.points = points
        self.n_groups = TILE_ROWS * math.ceil(GROUPS_PER_RANK * guess_rank(k) / TILE_ROWS)
        size = self.n_groups * math.ceil(n_rows * SAMPLE_SHARE / self.n_groups)
        rows = np.resize(np.random.default_rng(0).permutation(n_rows), size)
        if points.normalization is not None and (has_values := points.values[rows].any(axis=1)).any():
            rows = np.resize(rows[has_values], size)  # by angle, a row of zeros is further away than it is embedded
        self.packed = PackedCodes.in_order(quantizer, params, points, rows, n_jobs)
        self.share = size / n_rows
        self.rank = min(self.n_groups, math.ceil(guess_rank(k) * self.share / SAMPLE_SHARE - 0.5))

    def reaches(self, rows: IntArray, embedding_error: float, n_jobs: int | None) -> Reaches:
        packed, quantizer = self.packed, self.packed.quantizer
        _, slack = pair_gain_and_slack(packed, embedding_error)
        found = Reaches(np.empty(len(rows)), np.empty(len(rows)))

        def guess_span(span: slice) -> None:
            scores, codes = packed.scores(self.points, rows[span], self.n_groups)
            least = (scores - quantizer.offsets(codes)[:, None])[: span.stop - span.start]
            guesses = np.partition(least, self.rank - 1, axis=1)[:, self.rank - 1]
            found.gaps[span] = gaps = (np.sqrt(guesses.clip(0)) + slack) ** 2
            # With m rows within the gap, a group has none of them with a chance of exp(-m / n_groups).
            share_empty = (least > gaps[:, None]).mean(axis=1).clip(1e-9)
            found.list_lengths[span] = -np.log(share_empty) * self.n_groups / self.share

        seconds = filter_seconds(quantizer, packed.tiles.n_positions)
        parallel_slices(guess_span, len(rows), seconds, n_jobs, CHUNK_ROWS, QUERY_BLOCK)
        return found


def pair_gain_and_slack(packed: PackedCodes, embedding_error: float) -> tuple[float, float]:
    """The terms of the bound for any two of the packed rows."""
    quantizer, scale = packed.quantizer, packed.params.scale
    return quantizer.gain_and_slack(scale, 2 * (packed.max_error + embedding_error * scale) + quantizer.rounding_slack)
