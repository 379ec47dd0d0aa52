"""Choosing the hyperparameters of the vote (k, the kernel and the smoothing) on held-out training rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.calibration import calibrate, std_offset_for
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.training_set import MEANS, NEAREST_DISTANCE, STD, TrainingSet, VoteParams, smoothed
from nearkin.voting import scorers
from nearkin.voting.count import ParamGrid
from nearkin.voting.rule import Weighting, winners
from nearkin.voting.targets import BinaryTarget, Target

# The values to try
KS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 125, 200, 320, 500)
MAX_K_SHARE = 0.7  # of the rows
KERNELS: tuple[Weighting, ...] = ("uniform", "epanechnikov", "inverse_square")
CLASS_SMOOTHINGS = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # never 0, since no class is impossible
REGRESSION_SMOOTHINGS = (0.0, *CLASS_SMOOTHINGS)
LOSS_DECIMALS = 9  # relative losses that agree this far are tied

# How much to hold out
QUERY_COUNT_RANGE = (200, 4000)
MAX_STATS = 1 << 23  # over all queries and settings
MIN_GROUP_FOLDS = 10

# A query is far if its nearest neighbour is beyond this factor of the distance within which nearly all rows have one.
FAR_FACTOR = 1.5
NEARLY_ALL = 0.999


class FixedParams(NamedTuple):
    """The `VoteParams` that the user has set. Those that are None are to be chosen."""

    k: int | None
    kernel: Weighting | None
    smoothing: float | None

    def grid(self, n_rows: int) -> ParamGrid:
        """The values of k and the kernels to try, where this many rows can vote."""
        if self.k is not None:
            return ParamGrid((min(self.k, n_rows),), self.kernels)
        max_k = max(1, MAX_K_SHARE * n_rows)
        return ParamGrid(tuple(k for k in KS if k <= max_k), self.kernels)

    @property
    def kernels(self) -> tuple[Weighting, ...]:
        """The kernels to try."""
        return KERNELS if self.kernel is None else (self.kernel,)

    def smoothings(self, target: Target) -> tuple[float, ...]:
        """The smoothings to try."""
        if self.smoothing is not None:
            return (float(self.smoothing),)
        return REGRESSION_SMOOTHINGS if target.task == "regression" else CLASS_SMOOTHINGS


@dataclass(frozen=True)
class ValidationResult:
    """What held-out training rows showed, under the kernel and smoothing chosen."""

    ks: IntArray  # those tried
    scores: FloatArray  # for each k: AUC for two classes, accuracy for more, or R²
    far_distance: float  # a query with no training row within this distance is unlike them all
    # For prediction intervals, in regression. A query's unit of error is its neighbours' `std` plus `std_offset`.
    std_offset: float
    scaled_residuals: FloatArray  # sorted, in those units


class Tuned(NamedTuple):
    """The hyperparameters chosen, and the evidence for them."""

    params: VoteParams
    validation: ValidationResult

    @property
    def score(self) -> float:
        """The held-out score of the chosen k, or of the nearest that was tried."""
        return float(self.validation.scores[np.abs(self.validation.ks - self.params.k).argmin()])


class HeldOut(NamedTuple):
    """Rows with known targets, and what their neighbours said without seeing them."""

    truth: np.ndarray  # their `Target.values`
    stats: FloatArray  # from `TrainingSet.neighbor_stats`
    groups: IntArray | None = None


def tune(training: TrainingSet, sample: TrainingSample, fixed: FixedParams, n_jobs: int | None) -> Tuned:
    """Choose whatever is not `fixed` by leave-one-out, or by leaving out whole groups where customers repeat."""
    if sample.groups is None:
        grid = fixed.grid(training.n_rows - 1)
        held_out = _leave_one_out(training, sample, grid, n_jobs)
    else:
        largest_fold = int(np.bincount(sample.groups % MIN_GROUP_FOLDS).max())
        grid = fixed.grid(training.n_rows - largest_fold)
        held_out = _leave_groups_out(training, sample.rows, sample.groups, grid, n_jobs)
    return choose_params(training, held_out, grid, fixed)


def _n_queries(training: TrainingSet, grid: ParamGrid) -> int:
    """How many rows to hold out."""
    stats_per_query = len(grid.ks) * len(grid.weights) * training.n_stats
    return int(np.clip(MAX_STATS // stats_per_query, *QUERY_COUNT_RANGE))


def _leave_one_out(training: TrainingSet, sample: TrainingSample, grid: ParamGrid, n_jobs: int | None) -> HeldOut:
    rows = sample.rows[: _n_queries(training, grid)]
    stats = training.neighbor_stats(training.coordinates[rows], grid, n_jobs, leave_out=rows)
    return HeldOut(training.target.values[rows], stats)


def _leave_groups_out(
    training: TrainingSet, sample_rows: IntArray, groups: IntArray, grid: ParamGrid, n_jobs: int | None
) -> HeldOut:
    """Deal the groups into folds, and hold those out in turn until nearly enough rows have been predicted."""
    n_wanted = _n_queries(training, grid)
    fold_of_row = groups % max(MIN_GROUP_FOLDS, len(groups) // n_wanted)
    held_out = []
    stats = []
    for fold in np.unique(fold_of_row[sample_rows]):
        in_fold = fold_of_row == fold
        in_group_order = np.flatnonzero(in_fold)[np.argsort(groups[in_fold], kind="stable")]
        rows = in_group_order[: 2 * n_wanted]
        held_out.append(rows)
        stats.append(training.neighbor_stats(training.coordinates[rows], grid, n_jobs, excluded=in_fold))
        if sum(map(len, held_out)) >= 0.9 * n_wanted:
            break
    rows = np.concatenate(held_out)
    return HeldOut(training.target.values[rows], np.concatenate(stats), groups[rows])


def choose_params(training: TrainingSet, held_out: HeldOut, grid: ParamGrid, fixed: FixedParams) -> Tuned:
    """The hyperparameters with the least held-out loss. `grid` comes from `fixed`, and gave the statistics.

    A tie goes to the least smoothing, then to the least k, then to the first kernel.
    """
    ks = np.array(grid.ks)
    smoothings = fixed.smoothings(training.target)
    losses = _mean_losses(training, held_out, ks, smoothings)
    relative_losses = np.round(losses / (losses.min() or 1), LOSS_DECIMALS)
    best_smoothing, best_k, best_kernel = map(int, np.unravel_index(relative_losses.argmin(), losses.shape))
    # A fixed k stands even if too few rows were left to try it.
    params = VoteParams(int(fixed.k or ks[best_k]), fixed.kernels[best_kernel], smoothings[best_smoothing])

    stats = held_out.stats[:, :, best_kernel]  # [query, k, statistic]
    values = smoothed(stats[..., MEANS], training.prior, ks[:, None], params.smoothing)
    std_offset = 0.0
    scaled_residuals = np.empty(0)
    if training.target.task == "regression":
        predicted, stds = values[:, best_k, 0], stats[:, best_k, STD]
        std_offset = std_offset_for(held_out.truth - predicted, stds)
        scaled_residuals = calibrate(held_out.truth, predicted, stds + std_offset, held_out.groups)
    validation = ValidationResult(
        ks=ks,
        scores=_headline_scores(training.target, held_out.truth, values),
        far_distance=FAR_FACTOR * float(np.quantile(stats[:, 0, NEAREST_DISTANCE], NEARLY_ALL)),
        std_offset=std_offset,
        scaled_residuals=scaled_residuals,
    )
    return Tuned(params, validation)


def _mean_losses(training: TrainingSet, held_out: HeldOut, ks: IntArray, smoothings: tuple[float, ...]) -> FloatArray:
    """[smoothing, k, kernel]: the squared error for numbers, or the log loss for classes."""
    truth = held_out.truth
    is_regression = training.target.task == "regression"
    column = np.zeros(len(truth), int) if is_regression else truth  # only the true class's probability matters
    means = held_out.stats[np.arange(len(truth)), :, :, column]  # [query, k, kernel]
    prior = training.prior[column][:, None, None]
    mean_losses = []
    for smoothing in smoothings:
        predicted = smoothed(means, prior, ks[:, None], smoothing)
        losses = (predicted - truth[:, None, None]) ** 2 if is_regression else -np.log(predicted + 1e-15)
        mean_losses.append(losses.mean(axis=0))
    return np.array(mean_losses)


def _headline_scores(target: Target, truth: np.ndarray, values: FloatArray) -> FloatArray:
    """The `target.headline` score for each k, from predicted `values[query, k, column]`."""
    if target.task == "regression":
        return scorers.r2(truth, values[..., 0])
    if isinstance(target, BinaryTarget):
        return scorers.roc_auc(truth == target.positive, values[..., target.positive])
    return (winners(values) == truth[:, None]).mean(axis=0)
