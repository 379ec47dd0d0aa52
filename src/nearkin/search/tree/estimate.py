"""Estimating how many rows a query would visit in a tree that is not yet built.

That depends on the data's intrinsic dimension, which the number of columns does not tell but a sample does.
The numbers in these formulas are empirical.
"""

import math

import numpy as np

from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.types import FloatArray
from nearkin.search.dataset import DenseDataset
from nearkin.search.topk import Neighbors
from nearkin.search.tree.build import build_seconds
from nearkin.search.tree.search_tree import SearchTree

MAX_SAMPLE_STEP = 16  # the sample holds one row in up to this many
MIN_SAMPLE_ROWS = 2048
LOW_DIMENSIONS = 3  # up to this many, a tree does well on any data
MIN_COLUMNS_TO_CONCENTRATE = 16
CONCENTRATED_RATIO = 0.5**2  # of the nearest squared distance to the mean one


def visits_for_gaussian_data(n_rows: int, n_columns: int, k: int) -> float:
    """The estimate without a look at the data: what independent, normal columns give."""
    n_low = min(n_columns, LOW_DIMENSIONS)
    n_high = min(n_columns - n_low, 30)  # by then every row is visited
    return min(n_rows, (25 + 1.6 * k) * 1.6**n_low * 1.9**n_high)


def sample_trial_seconds(n_rows: int, n_columns: int) -> float:
    """The time that `visits_from_sample` takes."""
    return costs.TREE_SAMPLE_TRIAL + build_seconds(n_rows // MAX_SAMPLE_STEP + MIN_SAMPLE_ROWS, n_columns)


def _sample_step(n_rows: int) -> int:
    return max(1, min(MAX_SAMPLE_STEP, n_rows // MIN_SAMPLE_ROWS))


def distances_concentrate(dataset: DenseDataset, queries: Points) -> bool:
    """Whether even the nearest rows of a sample are at over half the usual Euclidean distance from these queries.

    Then a tree rules out too little to beat quantized search, and this says so without compiling one.
    """
    bounding_metric = dataset.bounding_metric
    is_plain_euclidean = bounding_metric.norm == 2 and bounding_metric.weights is None
    if not is_plain_euclidean or bounding_metric.n_columns < MIN_COLUMNS_TO_CONCENTRATE:
        return False
    sample, _ = dataset.metric.embed(dataset.points.subsample(_sample_step(dataset.n_rows)))
    embedded_queries, _ = dataset.metric.embed(queries)
    origin = embedded_queries.values[0]  # near the data, so that the expanded square does not cancel
    with np.errstate(all="ignore"):
        x = sample.normalized() - origin
        q = embedded_queries.values - origin
        products = np.einsum("qc,rc->qr", q, x)  # not BLAS, whose threads would spin during the search
        rdists = np.einsum("rc,rc->r", x, x) - 2 * products + (q * q).sum(axis=1)[:, None]
        # The second nearest, since a query may be a training row.
        nearest = np.sort(rdists, axis=1)[:, :2].max(axis=1)
        return bool(np.median(nearest / rdists.mean(axis=1)) > CONCENTRATED_RATIO)


def visits_from_sample(dataset: DenseDataset, queries: Points, k: int, radii: FloatArray) -> float:
    """The estimate from trying a few queries on a tree of a sample.

    It errs low, since a tree that seems worth building is then tried itself.
    """
    step = _sample_step(dataset.n_rows)
    sample = dataset.points.subsample(step)
    sample_k = math.ceil(k / step)  # so that the last neighbour is as far off as among all rows
    tree = SearchTree(dataset.metric, sample, dataset.metric.embed(sample), dataset.leaf_size, n_jobs=1)
    visits = [
        tree.search(Points(query[None]), np.full(1, radius), Neighbors.empty(1, sample_k))
        for query, radius in zip(queries.values, radii, strict=True)
    ]
    median_visits = sorted(visits)[len(visits) // 2]
    # A traversal that already covers most of the sample grows with the rows; one that covers little hardly grows.
    share_visited = median_visits * step / dataset.n_rows
    growth_with_rows = step ** (share_visited**0.4)
    growth_with_k = (k / sample_k) ** 0.3
    return min(dataset.n_rows, median_visits * growth_with_rows * growth_with_k)
