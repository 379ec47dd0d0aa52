"""A step between a narrow filter and the exact distance: 8-bit codes of all the columns, one pair at a time.

As in `quantizers`, a row within r of the query has |x̂ - q̂| ≤ s·r + slack. The codes are a quarter the size of float32
rows, so most candidates are turned away for a quarter of the memory traffic.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import CACHE_LINE_BYTES, REGISTER_BITS, add_products, aligned_empty
from nearkin.jit.decorators import inline, signed
from nearkin.jit.simd import broadcast, convert, load, prefetch, reduce_add
from nearkin.metrics.base import MARGIN
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.search.quantized.codes import QuantizationParams, quantize_rows
from nearkin.search.quantized.quantizers import WORD_BYTES, SignedInt8Quantizer

MAX_COLUMNS = 30_000  # squared differences of up to 254 then add up within int32
LANES = REGISTER_BITS // 8  # their differences fill two registers
SUM_LANES = LANES // 2
ROWS_AHEAD = 4
REJECTS_PER_FALSE_POSITIVE = 6  # turning this many away takes as long as measuring one


class FineCodes(NamedTuple):
    """Codes as [row, column], padded with zeros to whole cache lines."""

    rows: np.ndarray
    queries: np.ndarray
    scale: float
    slack: float


# For a filter that needs no such step. It has the same type, so that one compiled kernel serves both.
NO_FINE_CODES = FineCodes(np.empty((0, 0), np.int8), np.empty((0, 0), np.int8), 0.0, 0.0)


def fine_codes(points: Points, params: QuantizationParams, n_jobs: int | None) -> tuple[np.ndarray, float]:
    """The codes of embedded rows, by parameters from `SignedInt8Quantizer`, and their largest rounding error."""
    n_rows, n_columns = points.values.shape
    quantizer = SignedInt8Quantizer(n_columns)
    width = n_columns + -n_columns % CACHE_LINE_BYTES
    values = aligned_empty((n_rows, width // WORD_BYTES), np.int32).view(np.int8)

    def quantize_span(span: slice) -> float:
        values[span, n_columns:] = 0
        codes = quantizer.empty_codes(span.stop - span.start)._replace(values=values[span])
        quantize_rows(points, np.arange(span.start, span.stop), params, codes)  # what spills stays in the padding
        return codes.errors.max()

    errors = parallel_slices(quantize_span, n_rows, n_columns * costs.PACK_VALUE, n_jobs)
    return values, max(errors) + quantizer.rounding_slack


@inline
def refine(fine: FineCodes, query: int, rdist: float, rows: np.ndarray, n_rows: int) -> int:
    """Of the first `n_rows` rows, move those that may be within this rdist of the query to the front. Count them."""
    if not len(fine.rows) or rdist == np.inf:
        return n_rows
    limit = (fine.scale * np.sqrt(rdist) + fine.slack) ** 2 * MARGIN
    width = fine.rows.shape[1]
    n_kept = 0
    for i in range(n_rows):
        row, upcoming_row = signed(rows[i]), signed(rows[min(i + ROWS_AHEAD, n_rows - 1)])
        sums = broadcast(np.int32(0), SUM_LANES)
        for at in range(0, width, LANES):
            prefetch(fine.rows, upcoming_row * width + at)
            row_values = convert(load(fine.rows, row * width + at, LANES), np.int16)
            differences = row_values - convert(load(fine.queries, query * width + at, LANES), np.int16)
            sums = add_products(sums, differences, differences)
        rows[n_kept] = row
        n_kept += reduce_add(sums) <= limit
    return n_kept
