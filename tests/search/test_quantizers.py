"""The micro-kernel's integer scores against plain NumPy, at the edges of what their proofs allow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from search_problems import EUCLIDEAN_QUANTIZERS

from nearkin.metrics.points import Points
from nearkin.metrics.registry import make_metric
from nearkin.search.clustered.partition import Centers
from nearkin.search.quantized.quantizers import PairedInt8Quantizer, fit_params


@st.composite
def rows_at_the_edges(draw):
    """Far beyond the box and the ball, with equal and with opposite signs, in few columns or in all."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n_columns = draw(st.sampled_from([1, 2, 5, 16, 63, 64, 65, 130, 200]))
    usual = rng.normal(size=(60, n_columns))
    columns = np.arange(n_columns)
    masks = [columns >= 0, columns % 4 < 2, columns % 64 < 2, columns % 32 < 2, rng.random(n_columns) < 0.3]
    signs = draw(st.sampled_from([1, rng.choice([-1, 1], n_columns)]))
    far = np.array(masks) * signs * draw(st.sampled_from([1.3, 2, 5, 1e6]))
    return usual, np.vstack([far, -far, usual[:6]])


@pytest.mark.parametrize("quantizer_class", [kind for kind in EUCLIDEAN_QUANTIZERS if kind.score_type is np.int32])
@given(rows=rows_at_the_edges())
def test_integer_scores_are_exact_and_codes_no_further_apart_than_the_proof_says(quantizer_class, rows):
    usual, edges = rows
    quantizer = quantizer_class(usual.shape[1])
    params = fit_params(quantizer, make_metric("euclidean", {}, usual), Points(usual))
    scores, codes = Centers(quantizer, params, edges).packed.scores(Points(edges), np.arange(len(edges)))
    n_rows = len(edges)
    values, errors = codes.values[:n_rows].astype(np.int64), codes.errors[:n_rows]
    squared_norms = (values**2).sum(axis=1)
    offsets = np.array([quantizer.limit_offset(0, total) for total in values.sum(axis=1)])
    assert_array_equal(scores[:n_rows, :n_rows], squared_norms // 2 - values @ values.T + offsets[:, None])

    between_codes, between_rows = (np.linalg.norm(each[:, None] - each, axis=2) for each in (values, edges))
    assert (between_codes <= params.scale * between_rows + errors[:, None] + errors + 1e-6).all()
    if quantizer_class is PairedInt8Quantizer:
        assert np.add.reduceat(values**2, np.arange(0, values.shape[1], 64), axis=1).max() <= 181**2
