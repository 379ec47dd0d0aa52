"""Searching by an inverted index, which lists for each column the rows that use it (its *postings*).

With t the bounding metric's term for one column,

    rdist(x, q) = Σ t(x, 0) + Σ t(0, q) + Σ over shared columns of [t(x, q) - t(x, 0) - t(0, q)].

The first two sums, the *norms*, belong to one row each, so only the postings of the query's columns need be read. This
form cancels, by at most a few roundings of the norms for each term. So a row's *score* uses norms that are shrunk by
more than that, which makes it a lower bound on the rdist. Rows that their score does not rule out are measured exactly.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import inline, kernel, signed, unsigned
from nearkin.jit.simd import Vector, broadcast, first_lane, load, movemask, prefix_mask, store, trailing_zeros, where
from nearkin.metrics.base import Metric, rdist_limit
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.sparse.distance import Compressed, sparse_distance
from nearkin.search.sparse.rows import LANES, SHRINK, SparseQueries
from nearkin.search.topk import Neighbors, TopK, push, refresh_bound, reset, sort_and_trim, write_result

# The slots of the top-k buffer.
BY_DISTANCE = 0
BY_SCORE = 1
N_SLOTS = 2


class InvertedIndex(NamedTuple):
    """The training rows, both by row and by column."""

    rows: Compressed
    postings: Compressed  # a list for each column ID
    dense_postings: FloatArray  # [dense list, row]: the longest lists again with their zeros, which add up faster
    dense_list_ids: IntArray  # for each posting list, its place in `dense_postings`, or ABSENT
    norms: FloatArray  # shrunk


@kernel
def search_inverted_index(
    metric: Metric,
    bounding_metric: Metric,
    index: InvertedIndex,
    queries: SparseQueries,
    begin: int,
    end: int,
    scores: FloatArray,
    topk: TopK,
    result: Neighbors,
) -> None:
    """Fill in `result` for queries `begin` to `end`. `scores` is padded working space, and `topk` has N_SLOTS."""
    n_rows = len(index.rows.indptr) - 1
    for query in range(begin, end):
        _score_rows(bounding_metric, index, queries, query, scores)

        # 1. Find the k best scores.
        reset(topk, BY_SCORE, rdist_limit(metric, queries.radii[query]))
        for at in range(0, n_rows, LANES):
            hits = _within_limit(scores, at, n_rows, topk.bounds[BY_SCORE] * SHRINK)  # ties need not enter
            while hits:
                row = at + trailing_zeros(hits)
                push(topk, BY_SCORE, scores[row], row)
                hits &= hits - 1  # clears the lowest bit
        sort_and_trim(topk, BY_SCORE)

        # 2. Measure those rows, which nearly settles the bound.
        reset(topk, BY_DISTANCE, queries.radii[query])
        for row in topk.rows[BY_SCORE, : topk.counts[BY_SCORE]]:
            push(topk, BY_DISTANCE, sparse_distance(metric, index.rows, row, queries.rows, query), row)
            scores[row] = np.nan  # within no limit, so it is not measured twice
        refresh_bound(topk, BY_DISTANCE)

        # 3. Measure the few others that the bound does not rule out.
        limit = rdist_limit(metric, topk.bounds[BY_DISTANCE])
        for at in range(0, n_rows, LANES):
            hits = _within_limit(scores, at, n_rows, limit)
            while hits:
                row = at + trailing_zeros(hits)
                hits &= hits - 1
                push(topk, BY_DISTANCE, sparse_distance(metric, index.rows, row, queries.rows, query), row)
        write_result(topk, BY_DISTANCE, result, query)


@inline
def _score_rows(
    bounding_metric: Metric, index: InvertedIndex, queries: SparseQueries, query: int, scores: FloatArray
) -> None:
    """Write every row's score for one query."""
    n_rows = len(index.rows.indptr) - 1
    postings = index.postings
    for at in range(0, n_rows, LANES):
        store(scores, at, load(index.norms, at, LANES) + queries.norms[query])
    for j in range(queries.rows.indptr[query], queries.rows.indptr[query + 1]):
        list_id = queries.column_ids[j]
        query_value = queries.rows.values[j]
        column = signed(queries.rows.indices[j])
        if list_id >= 0 and index.dense_list_ids[list_id] >= 0:
            values = index.dense_postings[index.dense_list_ids[list_id]]
            for at in range(0, n_rows, LANES):
                terms = _shared_terms(bounding_metric, load(values, at, LANES), broadcast(query_value, LANES), column)
                store(scores, at, load(scores, at, LANES) + terms)
        elif list_id >= 0:
            for i in range(unsigned(postings.indptr[list_id]), unsigned(postings.indptr[list_id + 1])):
                value = broadcast(postings.values[i], 1)
                term = _shared_terms(bounding_metric, value, broadcast(query_value, 1), column)
                scores[postings.indices[i]] += first_lane(term)


@inline
def _shared_terms(metric: Metric, a: Vector, b: Vector, column: int) -> Vector:
    """t(a, b) - t(a, 0) - t(0, b): what a column adds to the two norms. It is 0 where `a` is."""
    zeros = where(a == a, 0.0, 0.0)  # as wide as `a`
    return metric.terms(a, b, column) - metric.terms(a, zeros, column) - metric.terms(zeros, b, column)


@inline
def _within_limit(scores: FloatArray, at: int, n_rows: int, limit: float) -> int:
    """A bit for each of the LANES rows from `at` on, set if the row exists and its score is at most `limit`."""
    return movemask((load(scores, at, LANES) <= limit) & prefix_mask(n_rows - at, LANES))
