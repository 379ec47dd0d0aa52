"""How many rows a tree would look at, judged from a sample, which reflects the dimensions that really matter."""

import numpy as np

from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.search.topk import Neighbors
from nearkin.search.tree.build import build_seconds
from nearkin.search.tree.engine import TreeSearch

MOST_SHARE, FEWEST_ROWS = 16, 2048  # the sample holds one row in up to 16, and at least this many
MANY_COLUMNS = 16


def usual_rows(rows: int, columns: int, k: int) -> float:
    """Without a look at the data: what independent, normal columns give."""
    return min(rows, (25 + 1.6 * k) * 1.6 ** min(columns, 3) * 1.9 ** min(max(columns - 3, 0), 30))


def foreseeing_seconds(rows: int, columns: int) -> float:
    return 2e-4 + build_seconds(rows // MOST_SHARE + FEWEST_ROWS, columns)


def _share(points: Points) -> int:
    return max(1, min(MOST_SHARE, len(points.values) // FEWEST_ROWS))


def all_are_far(metric: Metric, points: Points, queries: Points) -> bool:
    """Whether even the nearest rows of a sample are at over half the usual Euclidean distance.

    Then a tree rules out too little to beat the filter, and this says so without compiling one.
    """
    space = metric.bounding_metric()
    if space.norm != 2 or space.weights is not None or space.columns < MANY_COLUMNS:
        return False
    rows, asked = metric.embed(points.subsample(_share(points)))[0].normalized(), metric.embed(queries)[0].values
    with np.errstate(all="ignore"):
        rows, asked = rows - asked[0], asked - asked[0]
        products = np.einsum("qc,rc->qr", asked, rows)  # not BLAS, whose threads would spin during the search
        keys = np.einsum("rc,rc->r", rows, rows) - 2 * products + (asked * asked).sum(axis=1)[:, None]
        return bool(np.median(keys.min(axis=1) / keys.mean(axis=1)) > 0.25)


def foresee(metric: Metric, points: Points, queries: Points, k: int, radii: np.ndarray, leaf_size: int) -> float:
    """For a typical one of a few `queries`. It errs low, since a tree that seems worth building is then tried."""
    size, share = len(points.values), _share(points)
    sample, fewer = (
        points.subsample(share),
        -(-k // share),
    )  # so that the last neighbour is as far off as among all rows
    tree = TreeSearch(metric, sample, *metric.embed(sample), False, leaf_size, 1)
    counts = [
        tree.search(Points(query[None]), np.full(1, radius), Neighbors.empty(1, fewer), 0, 1)
        for query, radius in zip(queries.values, radii, strict=True)
    ]
    looked_at = sorted(counts)[len(counts) // 2]
    # A walk that already covers most of the sample grows with the rows; one that covers little hardly grows.
    return min(size, looked_at * share ** ((looked_at * share / size) ** 0.4) * (k / fewer) ** 0.3)
