"""Choosing the hyperparameters of the vote (k, the kernel, the smoothing and any kriging) on held-out training rows."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tabular.calibration import calibrate, level_slope_for, std_offset_for
from nearkin.tabular.held_out import CrossFitted, HeldOut, can_krige, choose_queries, hold_out, weight_left
from nearkin.tabular.kriging import N_COVARIANCES, PLACES
from nearkin.tabular.kriging_fit import fit_to_amounts, fit_to_classes
from nearkin.tabular.significance import is_clearly_lower
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.vote import VoteParams, kriging_terms, smoothed
from nearkin.voting import scorers
from nearkin.voting.count import ParamGrid
from nearkin.voting.rule import TIE, Weighting, winners
from nearkin.voting.targets import BinaryTarget, Target

# The values to try
KS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 125, 200, 320, 500, 800, 1250, 2000, 3200, 5000, 8000)
USUAL_MAX_K = 500
MAX_K_SHARE = 0.7  # of the rows
KERNELS: tuple[Weighting, ...] = ("uniform", "epanechnikov", "inverse_square")
ADJUSTED_KERNELS: tuple[Weighting, ...] = ("epanechnikov", "inverse_square")
CLASS_SMOOTHINGS = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # never 0, since no class is impossible
REGRESSION_SMOOTHINGS = (0.0, *CLASS_SMOOTHINGS)
ADJUSTED_SMOOTHINGS = (0.3, 1.0)  # with more, the score model would drown the neighbours
LOSS_DECIMALS = 9  # relative losses that agree this far are tied

# The mean of k outcomes brings 1 / 2k nats of noise. That should be a small share of what the score model knows.
MAX_NOISE_SHARE = 0.02
MAX_K_FOR_WEAK_SIGNAL = 2000

# A class of two is rare if it has under this share of the rows. A neighbourhood should then hold this many of them.
RARE_SHARE = 0.1
ENOUGH_RARE_ROWS = 25

# A query is far if its nearest neighbour is beyond this factor of the distance within which nearly all rows have one.
FAR_FACTOR = 1.5
NEARLY_ALL = 0.999


class FixedParams(NamedTuple):
    """The `VoteParams` that the user has set. Those that are None are to be chosen."""

    k: int | None
    kernel: Weighting | None
    smoothing: float | None

    def kernels(self, training: TrainingSet) -> tuple[Weighting, ...]:
        """The kernels to try."""
        if self.kernel is not None:
            return (self.kernel,)
        return KERNELS if training.adjustment is None else ADJUSTED_KERNELS

    def grid(self, fitted: CrossFitted, n_places: float) -> ParamGrid:
        """The values of k and the kernels to try, where the rows that can vote fill this many places."""
        training = fitted.training
        if n_places < 1 - TIE:
            raise InputError(
                "One row or customer has nearly all the weight, so none is left to test on. Check the weights."
            )
        if self.k is not None:
            return ParamGrid((min(self.k, int(n_places + TIE)),), self.kernels(training))
        for_weak_signal = min(MAX_K_FOR_WEAK_SIGNAL, 1 / (2 * MAX_NOISE_SHARE * max(fitted.information, 1e-9)))
        needed = max(USUAL_MAX_K, for_weak_signal, _k_for_rare_class(training))
        wanted = next((k for k in KS if k >= needed), KS[-1])
        max_k = min(wanted, max(1, MAX_K_SHARE * n_places))
        return ParamGrid(tuple(k for k in KS if k <= max_k), self.kernels(training))

    def smoothings(self, training: TrainingSet) -> tuple[float, ...]:
        """The smoothings to try."""
        if self.smoothing is not None:
            return (float(self.smoothing),)
        if training.adjustment is not None:
            return ADJUSTED_SMOOTHINGS
        return REGRESSION_SMOOTHINGS if training.target.task == "regression" else CLASS_SMOOTHINGS


def _k_for_rare_class(training: TrainingSet) -> float:
    """The k that holds ENOUGH_RARE_ROWS of a rare class on average; 0 if there is no such class."""
    if not isinstance(training.target, BinaryTarget):
        return 0
    n_rare = training.target.class_totals().min()
    is_rare = 0 < n_rare < RARE_SHARE * training.n_rows
    return ENOUGH_RARE_ROWS * training.n_rows / n_rare if is_rare else 0


@dataclass(frozen=True)
class ValidationResult:
    """What held-out training rows showed, under the kernel and smoothing chosen."""

    ks: IntArray  # those tried
    scores: FloatArray  # for each k: AUC for two classes, accuracy for more, or R²
    far_distance: float  # a query with no training row within this distance is unlike them all
    # For prediction intervals, in regression
    std_offset: float
    scaled_residuals: FloatArray  # sorted, in `units`
    level_slope: float = 0.0

    def units(self, predicted: FloatArray, stds: FloatArray) -> FloatArray:
        """Each query's unit of error, from its prediction and its neighbours' standard deviation."""
        return stds + self.std_offset + self.level_slope * np.abs(predicted)


class Tuned(NamedTuple):
    """The hyperparameters chosen, and the evidence for them."""

    params: VoteParams
    validation: ValidationResult

    @property
    def score(self) -> float:
        """The held-out score of the chosen k, or of the nearest that was tried."""
        return float(self.validation.scores[np.abs(self.validation.ks - self.params.k).argmin()])


def tune(fitted: CrossFitted, fixed: FixedParams, n_jobs: int | None) -> Tuned:
    """Choose whatever is not `fixed` by leave-one-out, or by leaving out whole groups where customers repeat."""
    training = fitted.training
    queries = choose_queries(fitted.sample, stats_per_query=len(KS) * len(KERNELS) * (len(training.prior) + 2))
    grid = fixed.grid(fitted, weight_left(training, queries))
    return choose_params(training, fitted, hold_out(fitted, queries, grid, n_jobs), grid, fixed)


class _Trial(NamedTuple):
    params: VoteParams
    losses: FloatArray  # of each held-out row
    loss: float  # their mean


class _Judge:
    """Tries settings of the vote of a training set on held-out rows."""

    def __init__(self, voters: TrainingSet, held_out: HeldOut, truth: np.ndarray, grid: ParamGrid) -> None:
        self.voters, self.held_out, self.truth, self.grid = voters, held_out, truth, grid

    def position(self, params: VoteParams) -> tuple[int, int]:
        return self.grid.ks.index(params.k), self.grid.weights.index(params.kernel)

    def values(self, params: VoteParams) -> FloatArray:
        return self.voters.vote(self.held_out.stats, self.position(params), self.held_out.scores, params)

    def trial(self, params: VoteParams) -> _Trial:
        """By the squared error for numbers, or the log loss for classes."""
        voters, truth = self.voters, self.truth
        if voters.target.task == "regression":
            losses = (self.values(params)[:, 0] - truth) ** 2
        elif voters.adjustment is None:  # only the true class matters, of what may be thousands
            shares = self.held_out.stats["observed"][np.arange(len(truth)), *self.position(params), truth]
            losses = -np.log(smoothed(shares, voters.prior[truth], params.k, params.smoothing) + 1e-15)
        else:
            losses = -np.log(self.values(params)[np.arange(len(truth)), truth] + 1e-15)
        return _Trial(params, losses, float(np.average(losses, weights=self.held_out.weights)))

    def with_kriging(self, params: VoteParams) -> _Trial:
        voters, held_out, at = self.voters, self.held_out, self.position(params)
        assert voters.adjustment is not None and held_out.scores is not None
        levels = voters.levels(held_out.stats, at, held_out.scores, params)
        terms = kriging_terms(held_out.stats, at, voters.adjustment.expected(held_out.scores))
        fit = fit_to_amounts if voters.target.task == "regression" else fit_to_classes
        # A term that came out negative would count a neighbour's outcome against the row, so it is left out.
        is_used = np.ones(len(terms), bool)
        while True:
            coefficients = np.zeros(len(terms))
            coefficients[is_used] = fit(levels, terms[is_used], self.truth, held_out.weights)
            if coefficients[:N_COVARIANCES].min() >= 0:
                break
            is_used[coefficients[:N_COVARIANCES].argmin()] = False
        return self.trial(params._replace(kriging=tuple(coefficients.tolist())))

    def best(self, fixed: FixedParams) -> VoteParams:
        """Few neighbours, or kriging, must be clearly better than a wide vote where few could be so by luck.

        That is so with a rare class. It is so too with adjusted outcomes, where what is left to find is mostly noise.
        """
        voters, grid, weights = self.voters, self.grid, self.held_out.weights
        kernels = fixed.kernels(voters)
        settings = itertools.product(fixed.smoothings(voters), map(int, grid.ks), kernels)
        trials = [self.trial(VoteParams(k, kernel, smoothing)) for smoothing, k, kernel in settings]
        min_k = min(grid.ks[-1], _k_for_rare_class(voters) if voters.adjustment is None else np.inf)
        wide = _least_loss([trial for trial in trials if trial.params.k >= min_k])
        rivals = [_least_loss(trials)]
        if can_krige(voters, grid):
            rivals.append(self.with_kriging(wide.params._replace(kernel=kernels[0])))
        return _least_loss([wide, *(r for r in rivals if is_clearly_lower(r.losses, wide.losses, weights))]).params


def _least_loss(trials: list[_Trial]) -> _Trial:
    """The first of those that are tied."""
    losses = np.array([trial.loss for trial in trials])
    return trials[np.round(losses / (losses.min() or 1), LOSS_DECIMALS).argmin()]


def choose_params(
    voters: TrainingSet, source: CrossFitted, held_out: HeldOut, grid: ParamGrid, fixed: FixedParams
) -> Tuned:
    """The best setting for the `voters`, who gave the statistics of the `held_out` rows of `source` under this `grid`.

    A tie goes to the least smoothing, then to the least k, then to the first kernel.
    """
    rows, weights = held_out.rows, held_out.weights
    truth = source.training.voted_target.values[rows]
    judge = _Judge(voters, held_out, truth, grid)
    params = judge.best(fixed)

    by_k = (judge.values(params._replace(k=int(k), kriging=params.kriging * (k >= PLACES))) for k in grid.ks)
    validation = ValidationResult(
        ks=np.array(grid.ks),
        scores=np.array([_headline_score(voters.target, truth, values, weights) for values in by_k]),
        far_distance=FAR_FACTOR * float(np.quantile(held_out.stats["nearest_distance"], NEARLY_ALL)),
        std_offset=0.0,
        scaled_residuals=np.empty(0),
    )
    if voters.target.task == "regression":
        predicted, stds = judge.values(params)[:, 0], held_out.stats["std"][:, *judge.position(params)]
        groups = None if source.sample.groups is None else source.sample.groups[rows]
        std_offset = std_offset_for(truth - predicted, stds)
        level_slope = level_slope_for(truth - predicted, predicted, stds + std_offset, weights)
        validation = replace(validation, std_offset=std_offset, level_slope=level_slope)
        amounts, units = source.training.target.values[rows], validation.units(predicted, stds)
        validation = replace(validation, scaled_residuals=calibrate(amounts, predicted, units, groups, weights))
    # A fixed k stands even if too few rows were left to try it.
    return Tuned(params._replace(k=fixed.k or params.k), validation)


def _headline_score(target: Target, truth: np.ndarray, values: FloatArray, weights: FloatArray) -> float:
    """The `target.headline` score of predicted `values[query, column]`."""
    if target.task == "regression":
        return float(scorers.r2(truth, values, weights)[0])
    if isinstance(target, BinaryTarget):
        return float(scorers.roc_auc(truth == target.positive, values[:, [target.positive]], weights)[0])
    return float(np.average(winners(values) == truth, weights=weights))
