"""The symmetric engine: when it pays, which quantizer it uses, and the re-ranking of its lists."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from nearkin.jit.decorators import kernel, signed
from nearkin.metrics.base import Metric
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.threads import parallel_slices
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.search.dataset import DenseDataset
from nearkin.search.engine import Engine, Job, OwnRows
from nearkin.search.quantized.batches import SPARE_CANDIDATES, filter_seconds, finding_seconds, rerank_seconds
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.quantized.microkernel import HEADROOM, TILE_ROWS
from nearkin.search.quantized.packing import PackedCodes, packing_seconds
from nearkin.search.quantized.quantizers import Quantizer, fit_params, quantizers_for
from nearkin.search.quantized.rerank import GAIN, GAVE_UP, OFFSET, SLACK, Batch, rerank_batch, update_limit
from nearkin.search.symmetric.pairs import CandidateLists, list_candidates
from nearkin.search.symmetric.reaches import SAMPLE_SHARE, Sample, guess_rank, pair_gain_and_slack
from nearkin.search.topk import Neighbors, reset, shrink_bound, write_result

TRIAL_ROWS = 96
MAX_SLACK_RATIO = 3  # rounding may always lengthen the lists by this much
MAX_LENGTH_RATIO = 24  # a row whose list would be this many times the usual length, as in a clump, is handed back
N_PACKINGS = 3  # a row is quantized to guess its reach, to be packed, and as a query
PAIRS_PER_CANDIDATE = 0.85
BYTES_PER_PAIR = 22  # while it is held both as a pair and in the lists; few pairs are within reach both ways
SPARE_BYTES = 200_000_000  # the lists may take this much more than the training rows


class Graph(NamedTuple):
    """The candidates of every row for one k, and the terms of the bound that their gaps obey."""

    lists: CandidateLists
    quantizer: Quantizer
    gain: float
    slack: float


class SymmetricEngine(Engine):
    """Serves only jobs whose queries are the training rows. Its lists last as long as one search."""

    name = "symmetric"
    algorithms = ("auto", "brute")
    fallback = QuantizedEngine.name
    supports = staticmethod(QuantizedEngine.supports)

    def __init__(self, dataset: DenseDataset) -> None:
        self.dataset = dataset
        self.quantizers = quantizers_for(dataset.bounding_metric)
        self._max_pairs = (dataset.points.values.nbytes + SPARE_BYTES) // BYTES_PER_PAIR

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        n_rows, quantizer = self.dataset.n_rows, self.quantizers[0]
        list_length = guess_rank(job.k) / SAMPLE_SHARE
        if job.own_rows is None or n_rows * list_length > self._max_pairs:
            return math.inf
        reranking = finding_seconds(self.dataset.metric, n_rows, job.k)
        if job.k in job.own_rows.shared:
            return reranking
        listing = costs.SYMMETRIC_QUERY + list_length * costs.SYMMETRIC_CANDIDATE
        filtering = filter_seconds(quantizer, n_rows * (1 / 2 + SAMPLE_SHARE))
        return N_PACKINGS * packing_seconds(quantizer, n_rows) / n_rows + filtering + listing + reranking

    def search(self, job: Job, result: Neighbors) -> IntArray:
        if job.own_rows is None or (graph := self._graph(job, job.own_rows)) is None:
            return np.arange(len(job.radii))
        metric, points, own_rows = self.dataset.metric, self.dataset.points, job.own_rows.rows
        is_settled = np.empty(len(own_rows), bool)

        def rerank_span(span: slice) -> None:
            queries = self.dataset.prepare_queries(job.queries[span], n_jobs=1)
            batch = Batch.empty(graph.quantizer, 1, job.k, SPARE_CANDIDATES)
            batch.limit_terms[0, [OFFSET, GAIN, SLACK]] = 0, graph.gain, graph.slack
            _rerank_lists(
                metric, points, queries, own_rows[span], graph.lists, batch, result.view(span), is_settled[span]
            )

        max_queries = 1 + costs.CACHED_VALUES // metric.n_columns
        parallel_slices(rerank_span, len(own_rows), finding_seconds(metric, job.k, job.k), job.n_jobs, max_queries)
        return np.flatnonzero(~is_settled)

    def _graph(self, job: Job, own_rows: OwnRows) -> Graph | None:
        if job.k not in own_rows.shared:
            own_rows.shared.clear()  # the search has moved on to a wider k
            own_rows.shared[job.k] = self._build(job.k, job.n_jobs)
        return own_rows.shared[job.k]

    def _build(self, k: int, n_jobs: int | None) -> Graph | None:
        """With the fastest quantizer whose lists are short enough, if there is one."""
        points, embedding_error = self.dataset.embedding()
        n_rows = self.dataset.n_rows
        all_rows = np.arange(n_rows)
        usual_length = guess_rank(k) / SAMPLE_SHARE
        for quantizer, finer in itertools.pairwise([*self.quantizers, self.quantizers[-1]]):
            params = fit_params(quantizer, self.dataset.bounding_metric, points)
            sample = Sample(quantizer, params, points, k, n_jobs)
            trial = sample.reaches(all_rows[:: 1 + n_rows // TRIAL_ROWS], embedding_error, n_jobs)
            # Longer lists are worth as much time as the finer quantizer would add.
            saved = filter_seconds(finer, n_rows / 2) - filter_seconds(quantizer, n_rows / 2)
            max_length = MAX_SLACK_RATIO * usual_length + saved / rerank_seconds(self.dataset.metric)
            if np.median(trial.list_lengths) <= max_length:
                break
        else:
            return None
        reaches, list_lengths = sample.reaches(all_rows, embedding_error, n_jobs)
        is_crowded = list_lengths > MAX_LENGTH_RATIO * usual_length
        if list_lengths[~is_crowded].sum() * PAIRS_PER_CANDIDATE > self._max_pairs:
            return None
        reaches[is_crowded] = -np.inf
        order = np.pad(np.argsort(-reaches), (0, -len(reaches) % TILE_ROWS), "edge")
        packed = PackedCodes.in_order(quantizer, params, points, order, n_jobs)
        lists = list_candidates(packed, points, reaches, self._max_pairs, n_jobs)
        return None if lists is None else Graph(lists, quantizer, *pair_gain_and_slack(packed, embedding_error))


@kernel
def _rerank_lists(
    metric: Metric,
    points: Points,
    queries: Points,
    own_rows: IntArray,
    lists: CandidateLists,
    batch: Batch,
    result: Neighbors,
    is_settled: BoolArray,
) -> None:
    """Fill in `result` for each query from the list of `own_rows[query]`, and say whether that list was complete.

    The caller ensures that `batch` is for one query and this k, and holds the terms of the bound with an offset of 0.
    """
    candidates, topk = batch.candidates, batch.topk
    capacity = candidates.rows.shape[1] - HEADROOM
    for query, row in enumerate(own_rows):
        batch.query_ids[0] = query
        reset(topk, 0, np.inf)
        for start in range(lists.starts[row], lists.starts[row + 1], capacity):
            candidates.counts[0] = min(capacity, lists.starts[row + 1] - start)
            for i in range(candidates.counts[0]):
                candidates.rows[0, i] = lists.rows[start + i]
                candidates.scores[0, i] = lists.gaps[start + i]
            batch.false_positives[0] = 0
            rerank_batch(metric, points, queries, batch, signed(0), signed(GAVE_UP))
        write_result(topk, 0, result, query)
        is_settled[query] = False
        if result.counts[query] == topk.k:
            shrink_bound(topk, 0, result.distances[query, topk.k - 1])
            update_limit(metric, batch, 0)
            is_settled[query] = candidates.limits[0] <= lists.reaches[row]
