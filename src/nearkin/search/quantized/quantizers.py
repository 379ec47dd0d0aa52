"""Quantizers: cheap codes for the rows, in int8, int16 or float32, and the proof that they lose no neighbour.

A row x becomes its code x̂ in three steps.

1. Centre it and scale it by s (and by the column weights). Distances are multiplied by s.
2. Clip it to a box, and for some quantizers pull it into a ball. Projecting onto a convex set never moves two
   points apart, so outliers and far queries cost speed at most.
3. Round it, which moves it by at most e(x), measured row by row.

So by the triangle inequality |x̂ - q̂| ≤ s·|x - q| + e(x) + e(q), and a row within r of q has |x̂ - q̂| ≤ R, where
R = s·r + slack and the slack is e(q) plus the largest e(x). In integers the micro-kernel computes, without error,

    score = ⌊|x̂|²/2⌋ - q̂·x̂,   and such a row has   score ≤ R²/2 - |q̂|²/2.

In float32, with u = 2⁻²⁴ and d columns, rounding the coordinates changes that score by under 3u(|x|² + |q|²), and
summing it by under (d + 2)u(|x|² + |q|²). So there e = 0, and both halves shrink to ½ - m, with m = 1.1(d + 8)u.

Manhattan (L1) and Chebyshev (L∞) use int16 and the box alone, where each coordinate moves by at most ½.

Every quantizer states its bound in one form: a row within rdist K of the query has

    score ≤ offset + (gain·√K + slack)².

To add one, subclass `Quantizer`, prove its bound here, and list it in `quantizers_for`.
"""

import math
from typing import ClassVar, NamedTuple, cast

import numpy as np

from nearkin.jit.cpu import HAS_INT8_DOT, HAS_INT16_DOT, HAS_SIGNED_INT8_DOT, add_products
from nearkin.jit.decorators import hook, hooked, inline, unsigned
from nearkin.jit.simd import Vector, maximum, minimum, reinterpret
from nearkin.metrics.base import Metric
from nearkin.metrics.points import WIDTH, Points
from nearkin.runtime.types import FloatArray
from nearkin.search.quantized.codes import Codes, QuantizationParams
from nearkin.search.quantized.scaling import aligned, fit_box, usable_scale

WORD_BYTES = 4
MAX_SAMPLE_ROWS = 512
MIN_SAMPLE_ROWS = 16
SAMPLE_VALUES = 200_000

INT16_RADIUS = 32000.0  # scores then stay under 1.5 × radius² < 2³¹
FLOAT32_BOX = 1e15  # squares stay within float32
L1_BOX = 16383.0  # differences stay within int16
MAX_BOX_COLUMNS = 40_000  # beyond this, integer scores could overflow where no ball bounds them
MAX_FLOAT32_COLUMNS = 500_000  # up to this, 1.1 covers the higher-order terms of float32's error
UNFUSED_COST = 1.2  # of a product and a separate sum
PAIRED_BOX = 90.0
PAIRED_RUN_COLUMNS = 64
PAIRED_RADIUS = 173.0
LONG_RUN = 1.3  # times the typical length; the few that are longer only let more rows pass
MIN_PAIRED_COLUMNS = 12  # with fewer, int16 is as quick
ONE_PAIR = 0x0001_0001  # 1 in both halves of a word
MINUS_TWO_PAIR = int(np.full(2, -2, np.int16).view(np.int32)[0])  # -2 in both halves of a word


class _QuantizerFields(NamedTuple):
    n_columns: int


@hooked
class Quantizer(_QuantizerFields):
    """One kind of code, and how to score it. The defaults are those of the Euclidean score in int16.

    The micro-kernel starts from each row's initial score, and calls `score_word` for each 32-bit word of the codes.
    Each run of words has `start_run` before it and `finish_run` after it. Hooks are compiled into the kernels.
    The other methods are for Python.
    """

    __slots__ = ()
    code_type: ClassVar[np.dtype] = np.dtype(np.int16)
    score_type: ClassVar[type[np.number]] = np.int32
    rounding_slack: ClassVar[float] = 1e-6  # in units of the code, for the float64 rounding in steps 1 and 2

    @property
    def n_words(self) -> int:
        """The length of one code, in 32-bit words."""
        return math.ceil(self.n_columns * self.code_type.itemsize / WORD_BYTES)

    @property
    def n_run_starts(self) -> int:
        """How many runs need `Codes.run_starts`."""
        return 0

    @property
    def word_cost(self) -> float:
        """The time to score a code, where one fused product of a word takes 1."""
        return self.n_words * (1 if HAS_INT8_DOT or self.score_type is np.float32 else UNFUSED_COST)

    def empty_codes(self, n_rows: int) -> Codes:
        """Room for `quantize_rows`, with spare rows for the last one to spill into."""
        width = self.n_words * WORD_BYTES // self.code_type.itemsize
        values = np.empty((n_rows + WIDTH, width), self.code_type)
        return Codes(
            values, values.view(np.int32), np.empty((n_rows, self.n_run_starts), np.int32), *np.empty((3, n_rows))
        )

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        """Parameters for rows like the `sample`, whose columns are sorted. Any answer is safe; a good one is fast."""
        raise NotImplementedError

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        """The codes of training rows as `score_word` takes them, and their initial scores."""
        return -codes.values, np.floor(codes.squared_norms / 2)

    def offsets(self, codes: Codes) -> FloatArray:
        """The `limit_offset` of each code, which NumPy works out for them all at once."""
        offsets = np.empty_like(codes.sums)
        offsets[:] = self.limit_offset(cast(float, codes.squared_norms), cast(float, codes.sums))
        return offsets

    @hook
    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        """Update the scores with one word. Each lane has that word of one row in `rows`, and the query's in `query`."""
        return add_products(scores, reinterpret(rows, np.int16), reinterpret(query, np.int16))

    @hook
    def run_words(self, n_words: int) -> int:
        """How many words a run has."""
        return n_words

    @hook
    def start_run(self, scores: Vector, run_starts: np.ndarray, slot: int, run: int) -> Vector:
        """The sums that `score_word` starts from, for the query in this slot."""
        return scores

    @hook
    def finish_run(self, scores: Vector, sums: Vector) -> Vector:
        """The scores after a run, from those before it and the sums that `score_word` left."""
        return sums

    @hook
    def castable_limit(self, limit: float) -> float:
        """A limit that passes the same scores, and is safe to convert to their type."""
        return min(max(np.floor(limit), -(2.0**31)), 2.0**31 - 1)

    @hook
    def limit_offset(self, squared_norm: float, code_sum: float) -> float:
        """The bound's offset, for a query whose code has this squared norm and sum."""
        return -squared_norm / 2

    @hook
    def score_error(self, squared_norm: float) -> float:
        """The most by which a Euclidean score less its offset differs from |x̂ - q̂|²/2, for codes up to this long."""
        return 1.0

    @hook
    def gain_and_slack(self, scale: float, errors: float) -> tuple[float, float]:
        """The bound's gain and slack, where `errors` is e(q) plus the largest e(x)."""
        return scale * 0.5**0.5, errors * 0.5**0.5


class Int8Quantizer(Quantizer):
    """The instruction multiplies unsigned by signed bytes. So rows are stored as 127 - x̂, which adds 127·Σq̂."""

    __slots__ = ()
    code_type = np.dtype(np.int8)

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center, scale = fit_box(sample, weights, half_width=127.5)
        if scale >= 1 and (sample == np.rint(sample)).all():  # whole numbers, such as pixels, need no rounding
            center = np.ceil(center)
            scale = max(1.0, 255 // (255 / scale + 1))
        return QuantizationParams(center, weights * scale, scale, -128.0, 127.0)

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        return np.uint8(127) - codes.values.view(np.uint8), np.floor(codes.squared_norms / 2)

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.uint8), reinterpret(query, np.int8))

    def limit_offset(self, squared_norm: float, code_sum: float) -> float:
        return 127 * code_sum - squared_norm / 2


class SignedInt8Quantizer(Quantizer):
    """For Arm, whose instruction multiplies signed by signed bytes. Codes stop at ±127, so that they can be negated."""

    __slots__ = ()
    code_type = np.dtype(np.int8)

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center, scale = fit_box(sample, weights, half_width=127.0)
        return QuantizationParams(center, weights * scale, scale, -127.0, 127.0)

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.int8), reinterpret(query, np.int8))


class PairedInt8Quantizer(Quantizer):
    """For x86 without 8-bit dot products, whose instruction adds *pairs* of unsigned by signed products into int16.

    Codes stay within ±90, and rows are stored as 90 - x̂. So a pair is at most 2 × 180 × 90 = 32,400 in size, and does
    not saturate. Each half of a lane adds up its pairs over a run of 64 columns, modulo 2¹⁶, starting from -90·Σq̂ over
    its own columns. That leaves -x̂·q̂ over those columns, modulo 2¹⁶.

    Each run is pulled into a ball of radius 173, and two roundings of at most ½·√64 each keep it within 181. By the
    Cauchy-Schwarz inequality the sum is then at most 181² = 32,761 in size. So int16 holds it exactly, and the score is
    that of the other integer quantizers.
    """

    __slots__ = ()
    code_type = np.dtype(np.int8)

    @property
    def n_run_starts(self) -> int:
        return math.ceil(self.n_columns / PAIRED_RUN_COLUMNS)

    @property
    def word_cost(self) -> float:
        return UNFUSED_COST * (self.n_words + 1.5 * self.n_run_starts)

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center = sample.mean(axis=0)
        deviations = (sample - center) * weights
        # Sorting has parted each row's values, so take a long run to be somewhat over the typical one.
        runs = np.arange(0, self.n_columns, PAIRED_RUN_COLUMNS)
        typical_length = np.sqrt(np.add.reduceat((deviations**2).mean(axis=0), runs).max())
        _, box_scale = fit_box(sample, weights, half_width=PAIRED_BOX)
        scale = usable_scale(min(box_scale, PAIRED_RADIUS / LONG_RUN / typical_length))
        return QuantizationParams(
            center, weights * scale, scale, -PAIRED_BOX, PAIRED_BOX, PAIRED_RADIUS, run_columns=PAIRED_RUN_COLUMNS
        )

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        return np.uint8(PAIRED_BOX) - codes.values.view(np.uint8), np.floor(codes.squared_norms / 2)

    def run_words(self, n_words: int) -> int:
        return PAIRED_RUN_COLUMNS // WORD_BYTES

    def start_run(self, scores: Vector, run_starts: np.ndarray, slot: int, run: int) -> Vector:
        return (scores & 0) + run_starts[unsigned(slot), unsigned(run)]  # as wide as the scores

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        sums = add_products(reinterpret(scores, np.int16), reinterpret(rows, np.uint8), reinterpret(query, np.int8))
        return reinterpret(sums, np.int32)

    def finish_run(self, scores: Vector, sums: Vector) -> Vector:
        return add_products(scores, reinterpret(sums, np.int16), reinterpret((scores & 0) + ONE_PAIR, np.int16))


class Int16Quantizer(Quantizer):
    """Codes lie in a ball, which keeps scores within int32 for any number of columns."""

    __slots__ = ()

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center = sample[len(sample) // 2]
        deviations = (sample - center) * weights
        # Sorting has parted each row's values, so take the longest likely row from the columns' spread and extremes.
        typical_length = np.sqrt((deviations**2).mean(axis=0).sum())
        scale = usable_scale(INT16_RADIUS / 2 / np.hypot(typical_length, np.abs(deviations).max()))
        return QuantizationParams(center, weights * scale, scale, -INT16_RADIUS, INT16_RADIUS, radius=INT16_RADIUS)


@inline
def _nearly_half(n_columns: int) -> float:
    """The ½ - m of the proof."""
    return 0.5 - 1.1 * (n_columns + 8) * 2.0**-24


class Float32Quantizer(Quantizer):
    """The finest, and the only Euclidean one on processors without integer dot products."""

    __slots__ = ()
    code_type = np.dtype(np.float32)
    score_type = np.float32
    rounding_slack = 0.0  # it is within m

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center = sample[len(sample) // 2]
        _, scale = fit_box(sample, weights, half_width=1.0)
        return QuantizationParams(center, weights * scale, scale, -FLOAT32_BOX, FLOAT32_BOX, rounds_to_integers=False)

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        return -codes.values, codes.squared_norms * _nearly_half(self.n_columns)

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        return add_products(scores, reinterpret(rows, np.float32), reinterpret(query, np.float32))

    def castable_limit(self, limit: float) -> float:
        return limit

    def limit_offset(self, squared_norm: float, code_sum: float) -> float:
        return 1e-30 - squared_norm * _nearly_half(self.n_columns)  # 1e-30 covers underflow

    def score_error(self, squared_norm: float) -> float:
        return 4.1 * (0.5 - _nearly_half(self.n_columns)) * squared_norm + 1e-29  # m twice for each of the two


class L1Quantizer(Quantizer):
    """For the Manhattan distance. As Σ|x̂ - q̂| = Σx̂ + Σq̂ - 2Σmin(x̂, q̂), the score is Σx̂ - 2Σmin(x̂, q̂)."""

    __slots__ = ()

    def fit(self, sample: FloatArray, weights: FloatArray) -> QuantizationParams:
        center, scale = fit_box(sample, weights, half_width=L1_BOX / 4)  # with room for rows beyond the sample
        return QuantizationParams(center, weights * scale, scale, -L1_BOX, L1_BOX)

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        return codes.values, codes.sums

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        smaller = minimum(reinterpret(rows, np.int16), reinterpret(query, np.int16))
        minus_twos = (scores & 0) + MINUS_TWO_PAIR  # as wide as the scores
        return add_products(scores, smaller, reinterpret(minus_twos, np.int16))

    def limit_offset(self, squared_norm: float, code_sum: float) -> float:
        return self.n_columns + 1 - code_sum  # rounding adds up to 1 for each column, and 1 is to spare

    def gain_and_slack(self, scale: float, errors: float) -> tuple[float, float]:
        return np.sqrt(scale), 0.0


class LInfQuantizer(L1Quantizer):
    """For the Chebyshev distance. The score is max|x̂ - q̂|, kept until the end as one maximum in each half of a lane."""

    __slots__ = ()

    def stored_form(self, codes: Codes) -> tuple[np.ndarray, FloatArray]:
        return codes.values, np.zeros_like(codes.sums)

    def score_word(self, scores: Vector, rows: Vector, query: Vector) -> Vector:
        differences = reinterpret(rows, np.int16) - reinterpret(query, np.int16)
        magnitudes = maximum(differences, 0 - differences)
        return reinterpret(maximum(reinterpret(scores, np.int16), magnitudes), np.int32)

    def finish_run(self, scores: Vector, sums: Vector) -> Vector:
        return maximum(sums >> 16, sums & 0xFFFF)

    def limit_offset(self, squared_norm: float, code_sum: float) -> float:
        return 2.0  # rounding adds up to 1, and 1 is to spare


def quantizers_for(bounding_metric: Metric) -> list[Quantizer]:
    """The quantizers that can bound this metric on this processor, from the fastest to the finest."""
    n_columns = bounding_metric.n_columns
    fits_box = n_columns <= MAX_BOX_COLUMNS
    quantizers: list[Quantizer] = []
    if bounding_metric.norm == 2 and n_columns <= MAX_FLOAT32_COLUMNS:
        if HAS_INT8_DOT and fits_box:
            quantizers.append(Int8Quantizer(n_columns))
        elif HAS_SIGNED_INT8_DOT and fits_box:
            quantizers.append(SignedInt8Quantizer(n_columns))
        elif HAS_INT16_DOT and fits_box and n_columns >= MIN_PAIRED_COLUMNS:
            quantizers.append(PairedInt8Quantizer(n_columns))
        if HAS_INT16_DOT:
            quantizers.append(Int16Quantizer(n_columns))
        quantizers.append(Float32Quantizer(n_columns))
    elif bounding_metric.norm == 1 and fits_box:
        quantizers.append(L1Quantizer(n_columns))
    elif bounding_metric.norm == np.inf and fits_box:
        quantizers.append(LInfQuantizer(n_columns))
    return quantizers


def fit_params(quantizer: Quantizer, bounding_metric: Metric, points: Points) -> QuantizationParams:
    """Fit the quantizer to a sample of the embedded rows. Its arrays are padded to load in whole vectors."""
    n_sampled = min(MAX_SAMPLE_ROWS, MIN_SAMPLE_ROWS + SAMPLE_VALUES // bounding_metric.n_columns)
    odd_step = (len(points.values) // n_sampled) | 1
    sample = points.subsample(odd_step).normalized()
    if bounding_metric.weights is None:
        weights = np.ones(bounding_metric.n_columns)
    elif bounding_metric.norm == 2:
        weights = bounding_metric.weights**0.5  # the metric's weights apply to squares
    else:
        weights = bounding_metric.weights
    with np.errstate(all="ignore"):
        sample = np.sort(sample, axis=0).astype(np.float64)
        params = quantizer.fit(sample, weights)
        if quantizer.code_type.itemsize == 1:
            params = aligned(params, sample, weights)
    padding = (0, WIDTH)
    return params._replace(center=np.pad(params.center, padding), column_scales=np.pad(params.column_scales, padding))
