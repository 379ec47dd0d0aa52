"""The quantized engine: which quantizer serves which query. `quantizers` proves that none loses a neighbour.

Queries start on the fastest quantizer. One that has too many false positives there moves on to a finer one. If a finer
one would be quicker on the whole, as with tight clusters far apart, the coarse one is abandoned for good.
"""

import threading

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.types import IntArray
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import ALL_SERVED, Engine, Job
from nearkin.search.quantized.batches import FilterPass, Operands, filter_seconds, finding_seconds, rerank_seconds
from nearkin.search.quantized.microkernel import QUERY_BLOCK
from nearkin.search.quantized.packing import PackedCodes, packing_seconds
from nearkin.search.quantized.quantizers import Quantizer, fit_params, quantizers_for
from nearkin.search.quantized.rerank import GAVE_UP
from nearkin.search.topk import Neighbors

TRIAL_QUERIES = 6 * QUERY_BLOCK
MIN_QUERIES_FOR_TRIAL = 6 * TRIAL_QUERIES
MIN_QUERIES_TO_REPACK = 10  # brute force serves fewer sooner than the rows are quantized again
# A query gives up at this many times the false positives at which a finer quantizer breaks even.
GIVE_UP_RATIO = 12
TRIAL_GIVE_UP_RATIO = 8
PATIENCE = 1000  # queries' worth of loss, so that a few odd ones do not cost a good quantizer its place


class QuantizedEngine(Engine):
    """Filters by quantized codes and re-ranks exactly.

    Attributes
    ----------
    quantizers : list of Quantizer
        Those not yet abandoned, from the fastest to the finest. Each is packed when a query first needs it.
    """

    name = "quantized"
    algorithms = ("auto", "brute")

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return isinstance(dataset, DenseDataset) and bool(quantizers_for(dataset.bounding_metric))

    def __init__(self, dataset: DenseDataset) -> None:
        self.dataset = dataset
        self.quantizers = quantizers_for(dataset.bounding_metric)
        # Quantizers are tuples that compare equal to each other, so their classes are the keys.
        self._packed: dict[type[Quantizer], object] = {}
        self._passed_trials: set[tuple[type[Quantizer], int]] = set()  # with each k
        self._has_searched = False
        self._excess_false_positives = 0.0  # lately, beyond those that cost as much as a finer quantizer would have
        self._rerank_seconds = rerank_seconds(dataset.metric)
        self._lock = threading.Lock()

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        quantizer = self.quantizers[0]
        n_rows = self.dataset.n_rows
        n_queries = len(job.radii)
        packing = 0.0 if self._has_searched else packing_seconds(quantizer, n_rows)
        filtering = filter_seconds(quantizer, n_rows) * max(n_queries, QUERY_BLOCK) / n_queries
        reranking = finding_seconds(self.dataset.metric, n_rows, job.typical_k)
        return packing / job.workload + costs.QUANTIZED_CALL / n_queries + filtering + reranking

    def search(self, job: Job, result: Neighbors) -> IntArray:
        dataset = self.dataset
        operands = Operands.of(dataset, job)
        self._has_searched = True

        unserved = np.arange(len(job.radii))
        quantizers = self.quantizers  # as they are now, since `_abandon` replaces the list
        for level, quantizer in enumerate(quantizers):
            if level > 0 and len(unserved) < MIN_QUERIES_TO_REPACK and type(quantizer) not in self._packed:
                break
            filter_pass = self._new_pass(quantizer, operands, job, result)
            if quantizer is quantizers[-1]:
                self._run(filter_pass, unserved, max_false_positives=dataset.n_rows)  # so none gives up
                return ALL_SERVED
            unserved = self._run_coarse_pass(filter_pass, quantizers[level + 1], unserved)
            if not len(unserved):
                break
            del filter_pass  # so that abandoned codes are freed before the next are packed
        return unserved

    def _codes(self, quantizer: Quantizer, n_jobs: int | None) -> object:
        with self._lock:
            if type(quantizer) not in self._packed:
                self._packed[type(quantizer)] = self._pack(quantizer, n_jobs)
            return self._packed[type(quantizer)]

    # An engine that lays its codes out otherwise overrides the next five.

    def _pack(self, quantizer: Quantizer, n_jobs: int | None) -> object:
        points, _ = self.dataset.embedding()
        params = fit_params(quantizer, self.dataset.bounding_metric, points)
        return PackedCodes.scattered(quantizer, params, points, n_jobs)

    def _packing_seconds(self, quantizer: Quantizer) -> float:
        return packing_seconds(quantizer, self.dataset.n_rows)

    def _rows_scored(self, job: Job) -> float:
        return self.dataset.n_rows

    def _new_pass(self, quantizer: Quantizer, operands: Operands, job: Job, result: Neighbors) -> FilterPass:
        codes = self._codes(quantizer, job.n_jobs)
        assert isinstance(codes, PackedCodes)
        return FilterPass(self.dataset.metric, codes, operands, job, result)

    def _run(self, filter_pass: FilterPass, query_ids: IntArray, max_false_positives: int) -> IntArray:
        return filter_pass.run(query_ids, max_false_positives)

    def _run_coarse_pass(self, filter_pass: FilterPass, finer: Quantizer, query_ids: IntArray) -> IntArray:
        """Serve the queries that this pass's quantizer can, and return the rest. Abandon it if `finer` is quicker."""
        quantizer = filter_pass.packed.quantizer
        n_rows = self._rows_scored(filter_pass.job)
        # The finer quantizer's costs, counted in the false positives that take as long: for each query, and once.
        finer_per_query = (filter_seconds(finer, n_rows) - filter_seconds(quantizer, n_rows)) / self._rerank_seconds
        finer_once = 0 if type(finer) in self._packed else self._packing_seconds(finer) / self._rerank_seconds
        break_even = int(finer_per_query + finer_once / len(query_ids))

        trial_key = (type(quantizer), filter_pass.job.k)
        if len(query_ids) >= MIN_QUERIES_FOR_TRIAL and trial_key not in self._passed_trials:
            mean_false_positives, query_ids = _run_trial(filter_pass, query_ids, break_even)
            if mean_false_positives > break_even:
                self._abandon(quantizer)
                return query_ids
            self._passed_trials.add(trial_key)

        false_positives = self._run(filter_pass, query_ids, GIVE_UP_RATIO * break_even)
        total = int(np.add.reduce(false_positives))
        unserved = ALL_SERVED
        if total >= GAVE_UP:
            total = false_positives.clip(max=GIVE_UP_RATIO * break_even).sum()
            unserved = query_ids[false_positives == GAVE_UP]

        # Small calls get no trial, and none alone pays for a finer quantizer. Together they may.
        self._excess_false_positives = max(0.0, self._excess_false_positives + total - finer_per_query * len(query_ids))
        if self._excess_false_positives > 2 * finer_once + PATIENCE * finer_per_query:
            self._abandon(quantizer)
        return unserved

    def _abandon(self, quantizer: Quantizer) -> None:
        """It is too coarse for these data, so neither keep its codes nor try it again."""
        with self._lock:
            self.quantizers = [other for other in self.quantizers if other is not quantizer]
            self._packed.pop(type(quantizer), None)
            self._excess_false_positives = 0.0


def _run_trial(filter_pass: FilterPass, query_ids: IntArray, break_even: int) -> tuple[float, IntArray]:
    """Run a few evenly spaced queries. Return their mean count of false positives, and the queries still to serve."""
    picks = np.arange(TRIAL_QUERIES) * (len(query_ids) // TRIAL_QUERIES)
    false_positives = filter_pass.run(query_ids[picks], TRIAL_GIVE_UP_RATIO * break_even)
    served = picks[false_positives != GAVE_UP]
    return false_positives.clip(max=GIVE_UP_RATIO * break_even).mean(), np.delete(query_ids, served)
