"""The k nearest among only some rows of an index.

If most rows are allowed, a slightly wider search of the whole index finds them. Otherwise, or for the queries around
which few are allowed, the allowed rows get an index of their own.
"""

import math

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.threads import slices
from nearkin.runtime.types import BoolArray, FloatArray, IntArray, Matrix
from nearkin.search.index import BATCH_ENTRIES, Index
from nearkin.search.queries import k_nearest

GROWTH = 16  # of the width, for the queries that it did not serve


def k_nearest_among(
    index: Index, allowed: BoolArray, queries: Matrix, k: int, n_jobs: int | None
) -> tuple[FloatArray, IntArray]:
    """As `k_nearest`, among the `allowed` rows. If there are fewer than k, every query gets them all."""
    n_allowed, n_queries = int(np.count_nonzero(allowed)), queries.shape[0]
    k = min(k, n_allowed)
    distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)
    if not k:
        return distances, rows

    def keep_allowed(query_ids: IntArray, width: int) -> IntArray:
        """Returns the queries that have too few allowed rows among their `width` nearest."""
        found_distances, found_rows = k_nearest(index, queries[query_ids], width, n_jobs)
        is_kept = allowed[found_rows]
        ranks = is_kept.cumsum(axis=1)
        is_served = ranks[:, -1] >= k
        is_kept &= (ranks <= k) & is_served[:, None]
        distances[query_ids[is_served]] = found_distances[is_kept].reshape(-1, k)
        rows[query_ids[is_served]] = found_rows[is_kept].reshape(-1, k)
        return query_ids[~is_served]

    share = n_allowed / index.n_rows
    width = math.ceil((k + 3 * math.sqrt(k * (1 - share))) / share) + 1  # three standard deviations to spare
    unserved = np.arange(n_queries)
    while len(unserved) and _is_widening_cheaper(index, n_allowed, len(unserved), width - k):
        width = min(width, k + index.n_rows - n_allowed)
        batches = slices(len(unserved), 1 + BATCH_ENTRIES // (width + index.values_per_row))
        unserved = np.concatenate([keep_allowed(unserved[batch], width) for batch in batches])
        width *= GROWTH
    if len(unserved):
        numbers = np.flatnonzero(allowed)
        subset = index.with_rows(index.training_rows(numbers), n_jobs)
        distances[unserved], positions = k_nearest(subset, queries[unserved], k, n_jobs)
        rows[unserved] = numbers[positions]
        index.most_queries_answered = subset.most_queries_answered
    return distances, rows


def _is_widening_cheaper(index: Index, n_allowed: int, n_queries: int, n_extra_neighbors: int) -> bool:
    values = index.values_per_row
    extra_scanning = (index.n_rows - n_allowed) * values * costs.SUBSET_SCAN_VALUE
    extra_neighbors = n_extra_neighbors * (costs.SUBSET_NEIGHBOR + values * costs.RERANK_FETCH_VALUE)
    own_index = costs.SUBSET_CALL + n_allowed * (costs.SUBSET_ROW + values * costs.SUBSET_VALUE)
    return n_queries * (extra_scanning + extra_neighbors) < own_index
