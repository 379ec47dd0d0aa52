"""A trial on a sample: how many rows would pass a filter of each width, and what share of the clusters is needed."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.threads import serial_blas
from nearkin.search.clustered.estimate import sample_queries, share_left, squared_distances
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job
from nearkin.search.projected.axes import principal_axes, scaled_rows
from nearkin.search.quantized.codes import QuantizationParams

WIDTHS = (32, 48, 64, 96, 128, 160, 192, 256, 320, 384)
N_ROWS = 1024  # to find the axes, and as many again to try them
N_SCREENING_ROWS = 128
MAX_DIMENSION_SHARE = 0.15  # rows whose effective dimension is over this share of their columns are not tried
TRIAL_RANK = 3
LOOSENESS = 4  # a search lets this many times as many pass, since its bound is rounded, and falls only as it goes


class Trial(NamedTuple):
    """What a sample shows."""

    axes: np.ndarray  # [column, axis], as many as the greatest width
    exponents: dict[int, float]  # by width: a query that wants a share p of the rows lets p to this power pass
    share: float  # of the rows that are in the clusters which a query needs

    def n_candidates(self, width: int, k: int, n_rows: int) -> float:
        return n_rows * min(1.0, LOOSENESS * (k / n_rows) ** self.exponents[width])


def widths_for(n_columns: int) -> list[int]:
    return [width for width in WIDTHS if 3 * width <= n_columns] or [(n_columns + 1) // 2]


def trial_seconds(n_columns: int) -> float:
    products = 5 * N_ROWS * n_columns * widths_for(n_columns)[-1]
    return costs.CLUSTER_TRIAL + products * costs.FLOAT32_PRODUCT


def has_main_axes(dataset: DenseDataset) -> bool:
    """A quick screen: whether the effective dimension, tr(C)² / tr(C²) for the covariance C, is low."""
    rows = dataset.embedding()[0].subsample(1 + dataset.n_rows // N_SCREENING_ROWS).normalized()
    with np.errstate(all="ignore"), serial_blas:
        centered = rows - rows.mean(axis=0)
        products = centered @ centered.T
        between = products[np.triu_indices(len(rows), 1)].astype(np.float64)
        dimension = products.diagonal().mean() ** 2 / np.square(between).mean()
    return bool(dimension < min(MAX_DIMENSION_SHARE * rows.shape[1], len(rows)))


def run_trial(dataset: DenseDataset, params: QuantizationParams, job: Job) -> Trial:
    points, n_rows = dataset.embedding()[0], dataset.n_rows
    sampled = np.resize(np.random.default_rng(0).choice(n_rows, min(2 * N_ROWS, n_rows), replace=False), 2 * N_ROWS)
    for_axes, rows = np.split(scaled_rows(points, sampled, params)[0], 2)
    some_queries = sample_queries(dataset, job)
    queries, _ = scaled_rows(some_queries, np.arange(len(some_queries.values)), params)
    widths = widths_for(rows.shape[1])
    with np.errstate(all="ignore"), serial_blas:
        axes = principal_axes(for_axes, widths[-1])
        radii = np.partition(squared_distances(queries, rows), TRIAL_RANK - 1, axis=1)[:, TRIAL_RANK - 1, None]
        rows, queries = rows @ axes, queries @ axes
        exponents = {}
        for width in widths:
            passing = (squared_distances(queries[:, :width], rows[:, :width]) <= radii).mean()
            exponents[width] = min(1.0, float(np.log(passing) / np.log(TRIAL_RANK / N_ROWS)))
        return Trial(axes, exponents, share_left(rows, queries, job.typical_k / n_rows))
