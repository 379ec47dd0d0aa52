"""One pass of some queries over clustered codes, a batch of queries at a time.

A batch goes through *rounds*. In each, every query picks some of the clusters that it has not yet searched, and then
each cluster is filtered for the queries that picked it. Queries are sorted by their nearest centre, so that those of a
batch pick much the same clusters. Between rounds their bounds fall, so the last round has few clusters left.
"""

from typing import NamedTuple

import numpy as np

from nearkin.jit.cpu import aligned_empty
from nearkin.jit.decorators import float32, inline, kernel, signed, subroutine, unsigned
from nearkin.jit.simd import load, movemask, prefix_mask, trailing_zeros
from nearkin.metrics.base import Metric
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.clustered.bounds import set_lower_bounds
from nearkin.search.clustered.partition import (
    LANES,
    ClusteredCodes,
    Clusters,
    assign_seconds,
    cluster_count,
    nearest_center,
)
from nearkin.search.engine import Job
from nearkin.search.quantized.batches import (
    FilterPass,
    Operands,
    filter_seconds,
    finding_seconds,
    finish_batch,
    start_batch,
)
from nearkin.search.quantized.codes import QuantizationParams
from nearkin.search.quantized.microkernel import HEADROOM, QUERY_BLOCK, TILE_ROWS, Tiles, filter_block, score_all
from nearkin.search.quantized.quantizers import Quantizer
from nearkin.search.quantized.refine import NO_FINE_CODES, FineCodes
from nearkin.search.quantized.rerank import GAVE_UP, OFFSET, Batch, code_radius, guess_bounds, rerank_batch
from nearkin.search.topk import MAX_SMALL_K, Neighbors

MAX_BATCH_QUERIES = 600
MAX_BATCH_BYTES = 1 << 24
SEARCHED = np.inf  # in place of a cluster's lower bound
FIRST_ROWS_PER_NEIGHBOR = 2  # the first round takes the nearest clusters until they hold this many times k rows
MIDDLE_REACH = 0.25  # the second takes those whose bound is under this share of the code radius; the last, all of it


class Rounds(NamedTuple):
    """How a batch tightens its bounds."""

    first_rows: int  # how many rows the first round searches at least
    reaches: FloatArray  # of the later rounds, as shares of the code radius
    guess_rank: int  # after each round, guess the bound from the candidate of this rank; with 0, re-rank them all


class Picks(NamedTuple):
    """Working space: which queries are to search which clusters."""

    scores: np.ndarray  # [slot of one query block, centre]
    bounds: np.ndarray  # [slot, cluster], in float32
    errors: FloatArray  # for each slot, its `Quantizer.score_error`
    slots: np.ndarray  # [cluster, position]: those that picked it in this round, with room to pad a query block
    counts: IntArray  # for each cluster

    @classmethod
    def empty(cls, quantizer: Quantizer, n_queries: int, clusters: Clusters) -> "Picks":
        n_clusters, n_padded = clusters.margins.shape
        return cls(
            scores=aligned_empty((QUERY_BLOCK, n_padded), quantizer.score_type),
            bounds=aligned_empty((n_queries, n_padded), np.float32),
            errors=np.empty(n_queries),
            slots=np.empty((n_clusters, n_queries + QUERY_BLOCK), np.uint16),
            counts=np.zeros(n_clusters, np.int64),
        )


def query_seconds(metric: Metric, quantizer: Quantizer, n_rows: int, share: float, k: int) -> float:
    """The time for one query that scores this share of the rows and finds k.

    The more clusters it needs, the less its first ones say of its bound, and the more candidates it lists.
    """
    n_clusters = cluster_count(n_rows)
    locating = 2 * assign_seconds(quantizer, n_clusters) + n_clusters * costs.CLUSTER_BOUND
    filtering = costs.CLUSTERED_SLOWDOWN * filter_seconds(quantizer, share * n_rows)
    listing = costs.CLUSTERED_QUERY + k * share * costs.CLUSTERED_NEIGHBOR
    return locating + filtering + listing + finding_seconds(metric, n_rows, k)


class ClusteredPass(FilterPass):
    """A job, bound to the clustered codes of one quantizer.

    Attributes
    ----------
    n_searches, rows_scored : int
        How many queries it has searched so far, and the rows that they scored.
    """

    def __init__(
        self,
        metric: Metric,
        codes: ClusteredCodes,
        operands: Operands,
        job: Job,
        result: Neighbors,
        share: float,
        fine: FineCodes = NO_FINE_CODES,
    ) -> None:
        """`share` is that of the rows which a query is expected to score."""
        super().__init__(metric, codes.packed, operands, job, result)
        self.codes, self.share, self.fine = codes, share, fine
        self.homes, _ = codes.centers.assign(operands.embedded_queries, job.n_jobs)
        self.n_searches = self.rows_scored = 0

    @property
    def share_scored(self) -> float:
        """The share of the rows that a query has scored, on average."""
        return self.rows_scored / self.n_searches / len(self.operands.points.values)

    def _run_batches(self, query_ids: IntArray, max_false_positives: int, guesses: bool) -> IntArray:
        job, packed, clusters = self.job, self.packed, self.codes.clusters
        quantizer = packed.quantizer
        rounds = _rounds(job, guesses and self.fine is NO_FINE_CODES)  # a narrow filter ranks too roughly to guess
        order = np.argsort(self.homes[query_ids].astype(np.uint16), kind="stable")
        sorted_ids = query_ids[order]
        false_positives = np.empty(len(query_ids), np.int64)

        def search_span(span: slice) -> int:
            n_queries = span.stop - span.start
            counts = np.empty(n_queries, np.int64)
            batch = Batch.empty(quantizer, n_queries, job.k, self.max_candidates, n_spare_slots=1)
            rows_scored = _search_batch(
                self.metric,
                quantizer,
                packed.tiles,
                clusters,
                packed.params,
                self.row_error,
                self.operands,
                sorted_ids[span],
                rounds,
                max_false_positives,
                batch._replace(fine=self.fine),
                Picks.empty(quantizer, n_queries, clusters),
                self.result,
                counts,
            )
            false_positives[order[span]] = counts
            return rows_scored

        n_clusters = len(clusters.sizes)
        seconds = query_seconds(self.metric, quantizer, packed.tiles.n_positions, self.share, job.typical_k)
        max_queries = max(QUERY_BLOCK, min(MAX_BATCH_QUERIES, MAX_BATCH_BYTES // (self.list_bytes + 6 * n_clusters)))
        self.rows_scored += sum(parallel_slices(search_span, len(query_ids), seconds, job.n_jobs, max_queries))
        self.n_searches += len(query_ids)
        return false_positives


def _rounds(job: Job, guesses: bool) -> Rounds:
    if job.has_radius:
        return Rounds(0, np.ones(1), 0)
    # Measuring the best k so far would be wasted on a large k. A little past the k-th is seldom too low a guess.
    guess_rank = job.k + job.k // 8 + 12 if guesses and job.k > MAX_SMALL_K else 0
    return Rounds(FIRST_ROWS_PER_NEIGHBOR * job.k, np.array([MIDDLE_REACH, 1]), guess_rank)


@inline
def _pick(picks: Picks, slot: int, cluster: int) -> None:
    at = unsigned(cluster)
    picks.slots[at, unsigned(picks.counts[at])] = slot
    picks.counts[at] += 1
    picks.bounds[unsigned(slot), at] = SEARCHED


@inline
def _bound_and_pick_nearest(
    quantizer: Quantizer, clusters: Clusters, batch: Batch, picks: Picks, first_rows: int
) -> None:
    """Fill in every query's lower bounds, and pick its nearest clusters until they hold `first_rows` rows."""
    n_clusters = len(clusters.sizes)
    for slot in range(len(picks.bounds)):
        if slot % QUERY_BLOCK == 0:
            score_all(quantizer, clusters.centers, batch.codes, slot, picks.scores)
        scores = picks.scores[slot % QUERY_BLOCK]
        error = quantizer.score_error(max(clusters.max_squared_norm, batch.codes.squared_norms[slot]))
        picks.errors[slot] = error
        cluster = nearest_center(scores)
        set_lower_bounds(clusters, scores, cluster, batch.limit_terms[slot, OFFSET], error, picks.bounds[slot])
        highest = quantizer.castable_limit(np.inf)
        for padding in range(n_clusters, len(scores)):
            scores[padding] = highest
        n_rows = 0
        while n_rows < first_rows and scores[cluster] < highest:
            _pick(picks, slot, cluster)
            n_rows += clusters.sizes[cluster]
            scores[cluster] = highest
            cluster = nearest_center(scores)


@inline
def _pick_within(metric: Metric, batch: Batch, picks: Picks, reach: float) -> None:
    """Pick each query's remaining clusters whose bound is within this share of its code radius."""
    n_clusters = len(picks.counts)
    for slot in range(len(picks.bounds)):
        if batch.false_positives[slot] == GAVE_UP:
            continue
        radius = code_radius(metric, batch, slot)
        limit = float32(min(reach * np.sqrt(radius * radius + picks.errors[slot]) * (1 + 1e-6), 1e38))
        for at in range(0, n_clusters, LANES):
            wanted = movemask((load(picks.bounds[slot], at, LANES) <= limit) & prefix_mask(n_clusters - at, LANES))
            while wanted:
                _pick(picks, slot, at + trailing_zeros(wanted))
                wanted &= wanted - 1


@subroutine
def _filter_picked(
    metric: Metric,
    quantizer: Quantizer,
    tiles: Tiles,
    clusters: Clusters,
    operands: Operands,
    batch: Batch,
    picks: Picks,
    max_false_positives: int,
) -> int:
    """Filter each cluster for the queries that picked it, and clear the picks. Returns the rows that they scored."""
    candidates, log = batch.candidates, batch.log
    spare_slot = len(picks.bounds)  # it lets no row pass
    half_full = (candidates.rows.shape[1] - HEADROOM) // 2
    tile_words = tiles.words.shape[1] * TILE_ROWS
    rows_scored = 0
    upcoming = 0
    for cluster, count in enumerate(picks.counts):
        if not count:
            continue
        picked = picks.slots[cluster]
        for position in range(count, count + QUERY_BLOCK):
            picked[position] = spare_slot
        first_tile, stop_tile = clusters.first_tiles[cluster], clusters.first_tiles[cluster + 1]
        stop_position = first_tile * TILE_ROWS + clusters.sizes[cluster]
        # The next cluster comes from memory while this one is worked on.
        while upcoming < len(picks.counts) - 1 and (upcoming <= cluster or not picks.counts[upcoming]):
            upcoming += 1
        prefetch_at = clusters.first_tiles[upcoming] * tile_words
        prefetch_stop = clusters.first_tiles[upcoming + 1] * tile_words

        for at in range(0, count, QUERY_BLOCK):
            slots = (
                signed(picked[at]),
                signed(picked[at + 1]),
                signed(picked[at + 2]),
                signed(picked[at + 3]),
                signed(picked[at + 4]),
                signed(picked[at + 5]),
            )
            tile = first_tile
            while True:
                for slot in slots:
                    log.limits[slot] = quantizer.castable_limit(candidates.limits[slot])
                tile, prefetch_at = filter_block(
                    quantizer,
                    tiles,
                    batch.codes,
                    candidates,
                    log,
                    slots,
                    tile,
                    stop_position,
                    prefetch_at,
                    prefetch_stop,
                )
                if tile == stop_tile:
                    break
                rerank_batch(metric, operands.points, operands.queries, batch, half_full, max_false_positives)
            rows_scored += QUERY_BLOCK * (stop_tile - first_tile) * TILE_ROWS
        picks.counts[cluster] = 0
    return rows_scored


@kernel
def _search_batch(
    metric: Metric,
    quantizer: Quantizer,
    tiles: Tiles,
    clusters: Clusters,
    params: QuantizationParams,
    row_error: float,
    operands: Operands,
    query_ids: IntArray,
    rounds: Rounds,
    max_false_positives: int,
    batch: Batch,
    picks: Picks,
    result: Neighbors,
    false_positives: IntArray,
) -> int:
    """As the kernel of `quantized/batches.py`, for clustered tiles. Returns how many rows the queries scored in all.

    The caller also ensures that `batch` has a spare slot, and that `picks` is new and for exactly this many queries.
    """
    points, queries = operands.points, operands.queries
    start_batch(metric, quantizer, params, row_error, operands, query_ids, batch)
    _bound_and_pick_nearest(quantizer, clusters, batch, picks, rounds.first_rows)
    rows_scored = 0
    for finished in range(len(rounds.reaches) + 1):
        rows_scored += _filter_picked(metric, quantizer, tiles, clusters, operands, batch, picks, max_false_positives)
        if rounds.guess_rank:
            guess_bounds(metric, points, queries, batch, rounds.guess_rank)
        if finished == len(rounds.reaches):
            break
        if not rounds.guess_rank:
            rerank_batch(metric, points, queries, batch, signed(0), max_false_positives)
        _pick_within(metric, batch, picks, rounds.reaches[finished])
    finish_batch(metric, operands, query_ids, batch, result, false_positives)
    return rows_scored
