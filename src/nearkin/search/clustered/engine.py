"""The clustered engine: what it would cost, from the share of the rows that its queries score."""

import numpy as np

from nearkin.runtime import costs
from nearkin.runtime.types import IntArray
from nearkin.search.clustered.batches import ClusteredPass, query_seconds
from nearkin.search.clustered.estimate import estimate_share, trial_seconds
from nearkin.search.clustered.partition import ClusteredCodes, cluster_count, partition_seconds
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import Job, JobKind
from nearkin.search.quantized.batches import FilterPass, Operands
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.quantized.quantizers import Quantizer
from nearkin.search.topk import Neighbors

MIN_CLUSTERS = 16
BEST_SHARE = 0.1  # that a trial is likely to find
MIN_TRIAL_PAYOFF = 15  # a trial must have the chance to gain this many times its cost, since most data gain nothing
MIN_QUERIES_TO_MEASURE = 100  # fewer leave query blocks half empty


def job_seconds(dataset: DenseDataset, quantizer: Quantizer, job: Job, share: float, is_built: bool) -> float:
    """The time for each query of the job, if it scores this share of the rows."""
    n_rows, n_queries = dataset.n_rows, len(job.radii)
    building = 0.0 if is_built else partition_seconds(quantizer, n_rows)
    share *= max(1.0, 3 / max(share * n_queries, 0.5))  # few queries leave their blocks part empty
    searching = query_seconds(dataset.metric, quantizer, n_rows, share, job.typical_k)
    return building / job.workload + costs.CLUSTERED_CALL / n_queries + searching


class ClusteredEngine(QuantizedEngine):
    """The quantized engine, on rows that are packed by cluster.

    Attributes
    ----------
    shares : dict
        For each kind of job so far, the share of the rows that a query scores: as measured, or else as estimated.
    """

    name = "clustered"

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return (
            isinstance(dataset, DenseDataset)
            and dataset.bounding_metric.norm == 2
            and QuantizedEngine.supports(dataset)
        )

    def __init__(self, dataset: DenseDataset) -> None:
        super().__init__(dataset)
        self.shares: dict[JobKind, float] = {}

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        if cluster_count(self.dataset.n_rows) < MIN_CLUSTERS:
            return np.inf
        if job.kind not in self.shares:
            max_gain = (to_beat - self._cost(job, BEST_SHARE)) * job.workload
            if max_gain < MIN_TRIAL_PAYOFF * trial_seconds(self.dataset):
                return np.inf
            self.shares[job.kind] = estimate_share(self.dataset, job)
        return self._cost(job, self.shares[job.kind])

    def _cost(self, job: Job, share: float) -> float:
        return job_seconds(self.dataset, self.quantizers[0], job, share, is_built=self._has_searched)

    def _pack(self, quantizer: Quantizer, n_jobs: int | None) -> ClusteredCodes:
        return ClusteredCodes.build(quantizer, self.dataset.bounding_metric, self.dataset.embedding()[0], n_jobs)

    def _packing_seconds(self, quantizer: Quantizer) -> float:
        return partition_seconds(quantizer, self.dataset.n_rows)

    def _rows_scored(self, job: Job) -> float:
        return self.shares.get(job.kind, 1.0) * self.dataset.n_rows

    def _new_pass(self, quantizer: Quantizer, operands: Operands, job: Job, result: Neighbors) -> ClusteredPass:
        codes = self._codes(quantizer, job.n_jobs)
        assert isinstance(codes, ClusteredCodes)
        return ClusteredPass(self.dataset.metric, codes, operands, job, result, self.shares.get(job.kind, 1.0))

    def _run(self, filter_pass: FilterPass, query_ids: IntArray, max_false_positives: int) -> IntArray:
        false_positives = filter_pass.run(query_ids, max_false_positives)
        assert isinstance(filter_pass, ClusteredPass)
        if len(query_ids) >= MIN_QUERIES_TO_MEASURE:
            self.shares[filter_pass.job.kind] = filter_pass.share_scored
        return false_positives
