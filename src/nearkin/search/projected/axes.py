"""Finding axes that hold most of the rows' spread, and projecting onto them with a proven error.

A row is first centred, scaled and clipped as for its 8-bit code, but not rounded, to give z. Its projection is z·A,
where no eigenvalue of AᵀA exceeds 1. Neither step moves two rows apart, other than by the scale.

In float32, with u = 2⁻²⁴, d columns and w axes, storing z moves it by at most u|z|. Each of the w sums is within
1.1·d·u|z| of its exact value, in any order. So the projection is within 1.1(d + 1)·√w·u|z| of the exact one.
"""

import numpy as np
from scipy import fft, linalg

from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices, serial_blas
from nearkin.runtime.types import IntArray
from nearkin.search.quantized.codes import QuantizationParams, quantize_rows
from nearkin.search.quantized.quantizers import Float32Quantizer


def scaled_rows(points: Points, rows: IntArray, params: QuantizationParams) -> tuple[np.ndarray, float]:
    """The z of each of these rows, in float32, and the length of the longest."""
    codes = Float32Quantizer(points.values.shape[1]).empty_codes(len(rows))
    quantize_rows(points, rows, params._replace(rounds_to_integers=False), codes)
    return codes.values[: len(rows)], float(np.sqrt(codes.squared_norms.max()))


def principal_axes(sample: np.ndarray, width: int) -> np.ndarray:
    """[column, axis]: roughly the leading ones in order, by one step of subspace iteration. More steps gain little."""
    centered = sample - sample.mean(axis=0)
    axes = (centered.T @ (centered @ np.resize(centered, (width, sample.shape[1])).T)).astype(np.float64)
    # Orthonormalise by Cholesky, which is several times as quick as QR. Noise keeps the axes independent.
    axes += np.random.default_rng(0).random(axes.shape) * (1e-4 * np.sqrt(np.mean(axes**2)) or 1)
    products = axes.T @ axes
    factor = np.linalg.cholesky(products + 1e-13 * products.trace() * np.eye(width))
    return linalg.solve_triangular(factor, axes.T, lower=True, check_finite=False).T.astype(np.float32)


def projecting_seconds(n_columns: int, width: int) -> float:
    """The time to project one row."""
    return n_columns * (costs.PACK_VALUE + width * costs.FLOAT32_PRODUCT)


class Projection:
    """Onto the space that some axes span. Lengths come out multiplied by `params.scale`."""

    def __init__(self, params: QuantizationParams, axes: np.ndarray) -> None:
        self.params = params
        # Codes share one scale, so turn the axes within their space until each has a like share of the spread.
        turned = fft.dct(axes.astype(np.float64), type=4, norm="ortho", axis=1)
        with serial_blas:
            greatest_eigenvalue = np.abs(turned.T @ turned).sum(axis=1).max()  # at most, by Gershgorin's theorem
        # Rounding to float32 stretches no row by more than u√w, which is well within this margin.
        self.axes = (turned / np.sqrt(greatest_eigenvalue) * (1 - 1e-4)).astype(np.float32)

    def apply(self, points: Points, n_jobs: int | None) -> tuple[Points, float]:
        """The projected rows, and the most that rounding has moved any, in the units of the rows themselves."""
        n_rows, (n_columns, width) = len(points.values), self.axes.shape
        projected = np.empty((n_rows, width), np.float32)

        def project_span(span: slice) -> float:
            scaled, longest = scaled_rows(points, np.arange(span.start, span.stop), self.params)
            np.matmul(scaled, self.axes, out=projected[span])
            return longest

        with serial_blas:
            seconds, max_rows = projecting_seconds(n_columns, width), 1 + costs.CACHED_VALUES // n_columns
            longest = max(parallel_slices(project_span, n_rows, seconds, n_jobs, max_rows))
        error = 1.1 * (n_columns + 1) * np.sqrt(width) * 2.0**-24 * longest + 1e-6  # the last term covers underflow
        return Points(projected), error / self.params.scale
