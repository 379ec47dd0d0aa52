"""Estimating what share of the rows a query would score, from a small model of the index in plain NumPy.

It needs no kernel, so data that turn out to have no clusters cost no compiling.
"""

import numpy as np

from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import serial_blas
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Job

N_ROWS = 1536
N_CENTERS = 32
N_QUERIES = 32
FINER_CLUSTERS_EXPONENT = 1.5  # the real clusters are smaller and so leave fewer rows; fitted on real and made-up data


def trial_seconds(dataset: DenseDataset) -> float:
    return costs.CLUSTER_TRIAL + N_ROWS * dataset.bounding_metric.n_columns * costs.CLUSTER_TRIAL_VALUE


def estimate_share(dataset: DenseDataset, job: Job) -> float:
    """By the hyperplane bound of `bounds`, on a sample of the rows and of the job's queries."""
    weights = dataset.bounding_metric.weights
    sampled = np.random.default_rng(0).choice(dataset.n_rows, min(N_ROWS, dataset.n_rows), replace=False)
    rows = dataset.embedding()[0].take(sampled).normalized()
    queries = sample_queries(dataset, job).normalized()
    with np.errstate(all="ignore"), serial_blas:
        center, scales = rows[:N_CENTERS].mean(axis=0), 1.0 if weights is None else np.sqrt(weights)
        rows, queries = (((each - center) * scales).astype(np.float32, copy=False) for each in (rows, queries))
        return share_left(rows, queries, job.typical_k / dataset.n_rows)


def sample_queries(dataset: DenseDataset, job: Job) -> Points:
    """A few of the job's queries, embedded."""
    some_queries = job.queries[:: 1 + len(job.radii) // N_QUERIES]
    return dataset.metric.embed(dataset.prepare_queries(some_queries, n_jobs=1))[0]


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    norms = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return (norms - 2 * first @ second.T).clip(0)


def share_left(rows: np.ndarray, queries: np.ndarray, share_wanted: float) -> float:
    """From a sample of the rows, for queries that want this share of them as neighbours."""
    k = share_wanted * len(rows)  # it may be well under 1
    members = squared_distances(rows[:N_CENTERS], rows).argmin(axis=0) == np.arange(N_CENTERS)[:, None]
    sizes = members.sum(axis=1)
    centers = (members.astype(np.float32) @ rows / sizes[:, None])[sizes > 0].astype(np.float32)

    nearest = np.sqrt(np.sort(squared_distances(queries, rows), axis=1))
    is_a_row = nearest[:, :1] <= 1e-2 * nearest[:, 1:2]  # a query that is itself in the sample says nothing
    nearest = np.where(is_a_row, nearest[:, 1:], nearest[:, :-1])
    radii = nearest[:, min(int(k), nearest.shape[1] - 1)]
    if k < 1:  # distances shrink with the rank as they do from the fourth to the first
        radii = radii * np.median(nearest[:, 0] / (nearest[:, 3] + 1e-30)) ** (np.log(1 / k) / np.log(8))

    to_centers = squared_distances(queries, centers)
    gaps = np.sqrt(squared_distances(centers, centers))[to_centers.argmin(axis=1)]
    is_skipped = to_centers - to_centers.min(axis=1, keepdims=True) > 2 * gaps * radii[:, None]
    return float(1 - (is_skipped @ sizes[sizes > 0]).mean() / len(rows)) ** FINER_CLUSTERS_EXPONENT
