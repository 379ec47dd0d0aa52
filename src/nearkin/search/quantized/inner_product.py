"""The quantized engine for inner products, on the Euclidean quantizers' codes without their squared norms.

A row x is centred and scaled, y = s·(x - c), and a query only scaled, u = t·q. Clipping would not be safe here, so s is
chosen for all the rows, and t for each query, such that nothing is clipped. Rounding gives x̂ and q̂, which are within
e(x) of y and e(q) of u. With Y the largest |y|,

    q̂·x̂  =  u·y + (q̂ - u)·y + q̂·(x̂ - y)  ≥  u·y - e(q)·Y - |q̂|·e(x).

The score is -q̂·x̂, and u·y = -s·t·distance - s·u·c. So a row within distance D of the query has

    score ≤ s·t·D + s·u·c + e(q)·Y + |q̂|·e(x).

With d columns, float32 codes and sums err by under 1.1(d + 8)·2⁻²⁴·|q̂|·Y, which counts as part of e(x). All the
float64 rounding, that of the distance itself included, is under 4(d + 8)·2⁻⁵²·|u|·(s·|c| + Y).
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.metrics.base import EPSILON
from nearkin.metrics.inner_product import InnerProduct
from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import WIDTH, Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import Job
from nearkin.search.quantized.batches import FilterPass, Operands
from nearkin.search.quantized.codes import QuantizationParams
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.quantized.packing import PackedCodes
from nearkin.search.quantized.quantizers import MAX_SAMPLE_ROWS, Quantizer, quantizers_for
from nearkin.search.quantized.rerank import GAIN, OFFSET
from nearkin.search.topk import Neighbors

MAX_CODE = 2.0**22  # whole numbers up to this are exact in float32
MIN_EXTENT = 1e-100  # smaller rows are scaled as if they were this large, so that no scale overflows
CHUNK_VALUES = 1 << 17

Result = TypeVar("Result")


class _Codes(NamedTuple):
    rows: PackedCodes
    query_params: QuantizationParams  # which leave whole numbers as they are
    longest: float  # Y
    row_error: float  # e(x)
    magnitude: float  # s·|c| + Y


def _in_chunks(work: Callable[[slice], Result], rows: np.ndarray, n_jobs: int | None) -> list[Result]:
    n_rows, n_columns = rows.shape
    return parallel_slices(work, n_rows, n_columns * costs.EXTENT_VALUE, n_jobs, 1 + CHUNK_VALUES // n_columns)


def _lengths(rows: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("rc,rc->r", rows, rows))


def _extents(rows: FloatArray, params: QuantizationParams) -> FloatArray:
    """For each row, 1 over the largest scale at which its code is neither clipped nor pulled into a ball."""
    extents = np.maximum(np.abs(rows).max(axis=1), MIN_EXTENT) / min(-params.low, params.high, MAX_CODE)
    if params.radius == np.inf:
        return extents
    n_columns = min(rows.shape[1], params.run_columns)
    radius = params.radius - math.sqrt(n_columns) / 2 - 1  # with room for rounding
    for start in range(0, rows.shape[1], n_columns):
        extents = np.maximum(extents, _lengths(rows[:, start : start + n_columns]) / radius)
    return extents


class InnerProductEngine(QuantizedEngine):
    """Filters by quantized inner products and re-ranks exactly."""

    name = "inner_product"

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        is_product = isinstance(dataset, DenseDataset) and isinstance(dataset.metric, InnerProduct)
        return is_product and bool(quantizers_for(Euclidean(dataset.metric.n_columns)))  # type: ignore[union-attr]

    def __init__(self, dataset: DenseDataset) -> None:
        super().__init__(dataset)
        self.quantizers = quantizers_for(Euclidean(dataset.metric.n_columns))

    @functools.cached_property
    def _center(self) -> FloatArray:
        return self.dataset.points.values[:: 1 + self.dataset.n_rows // MAX_SAMPLE_ROWS].mean(axis=0, dtype=np.float64)

    def _pack(self, quantizer: Quantizer, n_jobs: int | None) -> _Codes:
        points, n_columns, center = self.dataset.points, quantizer.n_columns, self._center
        with np.errstate(all="ignore"):
            limits = quantizer.fit(np.zeros((1, n_columns)), np.ones(n_columns))

        def measure(span: slice) -> tuple[float, float]:
            centered = points.values[span] - center
            return _extents(centered, limits).max(), _lengths(centered).max()

        extent, length = np.max(_in_chunks(measure, points.values, n_jobs), axis=0)
        scale = 1 / extent
        ones = np.pad(np.ones(n_columns), (0, WIDTH))
        params = limits._replace(center=np.pad(center, (0, WIDTH)), column_scales=ones * scale, scale=scale)
        packed = PackedCodes.scattered(quantizer, params, points, n_jobs)
        packed.tiles.initial_scores[:] = 0

        longest = scale * max(length, MIN_EXTENT)
        row_error = packed.max_error + 1e-6 if params.rounds_to_integers else 1.1 * (n_columns + 8) * 2.0**-24 * longest
        query_params = params._replace(center=0 * ones, column_scales=ones)
        return _Codes(packed, query_params, longest, row_error, scale * np.abs(center).sum() + longest)

    def _new_pass(self, quantizer: Quantizer, operands: Operands, job: Job, result: Neighbors) -> FilterPass:
        codes = self._codes(quantizer, job.n_jobs)
        assert isinstance(codes, _Codes)
        queries, row_scale = operands.queries.values, codes.rows.params.scale
        float64_error = 4 * (quantizer.n_columns + 8) * EPSILON * codes.magnitude
        rounded, terms = np.empty_like(queries), np.empty((2, len(queries)))

        def round_queries(span: slice) -> None:
            scales = 1 / _extents(queries[span], codes.query_params)
            scaled = queries[span] * scales[:, None]
            errors = _lengths(np.rint(scaled, out=rounded[span]) - scaled)
            max_lengths = _lengths(rounded[span]) + errors + 1  # of u and of q̂; the 1 covers underflow
            slack = errors * codes.longest + max_lengths * (codes.row_error + float64_error) + 1
            terms[OFFSET, span] = row_scale * np.einsum("qc,c->q", scaled, self._center) + slack
            terms[GAIN, span] = row_scale * scales

        _in_chunks(round_queries, queries, job.n_jobs)
        operands = operands._replace(embedded_queries=Points(rounded), linear_limits=terms)
        return FilterPass(self.dataset.metric, codes.rows, operands, job, result, codes.query_params)
