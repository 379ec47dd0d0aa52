"""Lower bounds on the distance from a query to the rows of a cluster, and the proof that they lose no neighbour.

All of it is between codes. `quantizers` proves that a row x within a query's bound has |x - q| / √2 ≤ ρ, its *code
radius*. So a cluster can be skipped if |x - q| / √2 > ρ for all its rows. Write S(v, c) for the score of a code v
against a centre c, which is |v - c|² / 2 plus an offset that depends on v alone. There are two bounds.

1. *Ball.* With r the cluster's radius, the triangle inequality gives |x - q| / √2 ≥ √(S(q, c) - offset) - r.
2. *Hyperplane.* Take another centre h, here the query's nearest. Then f(v) = S(v, h) - S(v, c) is affine in v, with a
   gradient of length |c - h|. The cluster's *margin* M is the least f(x) among its rows. So f(x) - f(q) ≥ M - f(q), and

       |x - q| / √2 ≥ (M + S(q, c) - S(q, h)) / (√2 |c - h|).

A computed score is within E of the exact one, where E is `Quantizer.score_error`. So the first bound loses E under its
root, and the second 4E. In float32, rounding the coordinates moves each code by far less than √E, and the code radius
gains E under its root. Bounds are worked out in float64, and shrunk by more than storing them in float32 can add.
"""

import numpy as np

from nearkin.jit.decorators import inline
from nearkin.jit.simd import convert, load, maximum, sqrt, store
from nearkin.search.clustered.partition import LANES, Clusters

SHRINK = 1 - 1e-6


@inline
def set_lower_bounds(
    clusters: Clusters, scores: np.ndarray, home: int, offset: float, error: float, bounds: np.ndarray
) -> None:
    """Fill in `bounds[cluster]` for a query with these `scores` against the centres, of which `home` is the nearest."""
    home_score = float(scores[home])
    margins, inverse_gaps = clusters.margins[home], clusters.inverse_gaps[home]
    for at in range(0, len(scores), LANES):
        score = convert(load(scores, at, LANES), np.float64)
        ball = sqrt(maximum(score - (offset + error), 0.0)) * SHRINK - load(clusters.radii, at, LANES)
        margin = convert(load(margins, at, LANES), np.float64)
        plane = (margin + score - (home_score + 4 * error)) * convert(load(inverse_gaps, at, LANES), np.float64)
        store(bounds, at, maximum(ball, plane) * SHRINK)
