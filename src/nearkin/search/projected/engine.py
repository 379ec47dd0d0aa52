"""The projected engine: which width it takes, and what that would cost."""

import math
import threading
from typing import NamedTuple

import numpy as np

from nearkin.metrics.minkowski import Euclidean
from nearkin.metrics.points import Points
from nearkin.runtime import costs
from nearkin.runtime.types import IntArray
from nearkin.search.clustered.batches import ClusteredPass
from nearkin.search.clustered.engine import (
    BEST_SHARE,
    MIN_CLUSTERS,
    MIN_QUERIES_TO_MEASURE,
    ClusteredEngine,
    job_seconds,
)
from nearkin.search.clustered.partition import ClusteredCodes, cluster_count
from nearkin.search.dataset import Dataset, DenseDataset
from nearkin.search.engine import Engine, Job, JobKind
from nearkin.search.projected.axes import Projection, projecting_seconds
from nearkin.search.projected.estimate import Trial, has_main_axes, run_trial, trial_seconds, widths_for
from nearkin.search.quantized.batches import Operands, filter_seconds, rerank_seconds
from nearkin.search.quantized.codes import QuantizationParams
from nearkin.search.quantized.engine import QuantizedEngine
from nearkin.search.quantized.quantizers import Quantizer, SignedInt8Quantizer, fit_params, quantizers_for
from nearkin.search.quantized.refine import MAX_COLUMNS, REJECTS_PER_FALSE_POSITIVE, FineCodes, fine_codes
from nearkin.search.quantized.rerank import GAVE_UP
from nearkin.search.topk import Neighbors

MIN_COLUMNS = 128
BEST_WIDTH_SHARE = 1 / 6  # that a trial is likely to find
FREE_FALSE_POSITIVES = 8  # for each neighbour, however quick the plain filter is
MIN_TRIAL_PAYOFF = 4  # the screen has stopped most data that would gain nothing
GIVE_UP_RATIO = 4  # a query gives up once its false positives have taken this many times as long as the plain filter


class Built(NamedTuple):
    """The training rows, in the forms that a search reads."""

    projection: Projection
    projection_error: float
    codes: ClusteredCodes
    fine_rows: np.ndarray
    fine_error: float


class ProjectedEngine(Engine):
    """The clustered engine, on projected rows.

    Attributes
    ----------
    measured : dict
        For each kind of job so far, the share of the rows that a query scored, and the candidates that it had.
    """

    name = "projected"
    algorithms = ("auto", "brute")
    fallback = QuantizedEngine.name

    @staticmethod
    def supports(dataset: Dataset) -> bool:
        return (
            isinstance(dataset, DenseDataset)
            and ClusteredEngine.supports(dataset)
            and dataset.bounding_metric.n_columns <= MAX_COLUMNS
        )

    def __init__(self, dataset: DenseDataset) -> None:
        self.dataset = dataset
        self.n_columns = dataset.bounding_metric.n_columns
        self.measured: dict[JobKind, tuple[float, float]] = {}
        self._is_worth_trying = self.n_columns >= MIN_COLUMNS and cluster_count(dataset.n_rows) >= MIN_CLUSTERS
        self._tried: tuple[QuantizationParams, Trial] | None = None
        self._built: Built | None = None
        self._lock = threading.RLock()

    def estimate_cost(self, job: Job, to_beat: float) -> float:
        if self._is_worth_trying and self._tried is None:
            at_best = self._cost(job, round(self.n_columns * BEST_WIDTH_SHARE), BEST_SHARE, job.typical_k)
            if (to_beat - at_best) * job.workload < MIN_TRIAL_PAYOFF * trial_seconds(self.n_columns):
                return math.inf
            self._is_worth_trying = has_main_axes(self.dataset)
        return min(self._cost_by_width(job).values()) if self._is_worth_trying else math.inf

    def _trial(self, job: Job) -> tuple[QuantizationParams, Trial]:
        with self._lock:
            if self._tried is None:
                dataset = self.dataset
                params = fit_params(
                    SignedInt8Quantizer(self.n_columns), dataset.bounding_metric, dataset.embedding()[0]
                )
                self._tried = params, run_trial(dataset, params, job)
            return self._tried

    def _expected(self, job: Job, width: int) -> tuple[float, float]:
        """As in `measured`, or else from the trial."""
        _, trial = self._trial(job)
        return self.measured.get(job.kind, (trial.share, trial.n_candidates(width, job.typical_k, self.dataset.n_rows)))

    def _cost_by_width(self, job: Job) -> dict[int, float]:
        widths = widths_for(self.n_columns) if self._built is None else [self._built.projection.axes.shape[1]]
        return {width: self._cost(job, width, *self._expected(job, width)) for width in widths}

    def _cost(self, job: Job, width: int, share: float, n_candidates: float) -> float:
        n_rows, is_built = self.dataset.n_rows, self._built is not None
        preparing = projecting_seconds(self.n_columns, width) + self.n_columns * costs.PACK_VALUE
        refining = n_candidates * (costs.REFINE_ROW + self.n_columns * costs.REFINE_VALUE)
        searching = job_seconds(self.dataset, _quantizer(width), job, share, is_built)
        return preparing * (1 if is_built else 1 + n_rows / job.workload) + searching + refining

    def _build(self, job: Job) -> Built:
        with self._lock:
            if self._built is None:
                params, trial = self._trial(job)
                by_width = self._cost_by_width(job)
                width = min(by_width, key=by_width.__getitem__)
                points, _ = self.dataset.embedding()
                projection = Projection(params, trial.axes[:, :width])
                projected, error = projection.apply(points, job.n_jobs)
                codes = ClusteredCodes.build(_quantizer(width), Euclidean(width), projected, job.n_jobs)
                # Bounds are on distances between the rows themselves, which the projection has scaled already.
                codes.packed.params = codes.packed.params._replace(scale=codes.packed.params.scale * params.scale)
                self._built = Built(projection, error, codes, *fine_codes(points, params, job.n_jobs))
            return self._built

    def search(self, job: Job, result: Neighbors) -> IntArray:
        dataset, built = self.dataset, self._build(job)
        params, width = built.projection.params, built.projection.axes.shape[1]
        plain = Operands.of(dataset, job)
        projected, projection_error = built.projection.apply(plain.embedded_queries, job.n_jobs)
        fine_queries, fine_error = fine_codes(plain.embedded_queries, params, job.n_jobs)
        slack = built.fine_error + fine_error + plain.embedding_error * params.scale
        operands = plain._replace(
            embedded_queries=Points(projected.values.astype(np.float64)),  # as the kernel takes any other queries
            embedding_error=plain.embedding_error + built.projection_error + projection_error,
        )
        fine = FineCodes(built.fine_rows, fine_queries, params.scale, slack)
        search = ClusteredPass(dataset.metric, built.codes, operands, job, result, self._expected(job, width)[0], fine)
        plain_seconds = filter_seconds(_quantizer(self.n_columns), dataset.n_rows)
        max_false_positives = FREE_FALSE_POSITIVES * job.k + int(
            GIVE_UP_RATIO * plain_seconds / rerank_seconds(dataset.metric)
        )
        false_positives = search.run(np.arange(len(job.radii)), max_false_positives)
        if len(false_positives) >= MIN_QUERIES_TO_MEASURE:
            n_candidates = false_positives.clip(max=2 * max_false_positives).mean() * REJECTS_PER_FALSE_POSITIVE
            self.measured[job.kind] = search.share_scored, n_candidates
        return np.flatnonzero(false_positives == GAVE_UP)


def _quantizer(n_columns: int) -> Quantizer:
    return quantizers_for(Euclidean(n_columns))[0]
