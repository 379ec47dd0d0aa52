"""A table model's vote: its training rows' coordinates and outcomes, and the choice of k, kernel and smoothing."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin.runtime.errors import require_equal
from nearkin.search.index import Index
from nearkin.search.queries import csr_parts
from nearkin.tabular.sample import TrainingSample
from nearkin.voting import scores
from nearkin.voting.count import ParamGrid
from nearkin.voting.driver import LabeledIndex, search_and_vote
from nearkin.voting.rule import VoteBatch, winners
from nearkin.voting.targets import RegressionTarget, Target

KS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 125, 200, 320, 500)
KERNELS = ("uniform", "epanechnikov", "inverse_square")
SMOOTHINGS = np.array([0.0, 0.01, 0.1, 0.3, 1, 3, 10, 30])
TRIAL_ROWS, TRIAL_ENTRIES = 4000, 1 << 23
ROUNDS = 10  # of whole groups held out in turn
FAR = 1.5  # times the distance within which nearly every training row has a neighbour


class VoteParams(NamedTuple):
    k: Any
    kernel: Any
    smoothing: Any  # in rows: the prior counts as this many neighbours


class Prediction(NamedTuple):
    values: np.ndarray  # [query, class] of probabilities, or [query, 1] of numbers
    std: np.ndarray  # the standard deviation of the neighbours' numbers
    nearest_distance: np.ndarray  # the distance to the nearest training row


@dataclass(frozen=True)
class TrainingSet:
    coordinates: np.ndarray
    target: Target
    weights: np.ndarray | None = None  # how many rows each stands for
    prior: Any = None  # the class shares, or the mean; by default those of these rows

    def __post_init__(self) -> None:
        """Kernels trust these, and they may come from a file."""
        values, classes, width = self.target.values, self.target.classes, self.coordinates.shape[1]
        require_equal("the rows", self.coordinates.shape, (*values.shape, width), (*self.places.shape, width))
        in_range = classes is None or (values.dtype == np.int64 and 0 <= values.min() <= values.max() < len(classes))
        require_equal("the target", True, in_range, (self.places > 0).all())
        if self.prior is None:
            totals = [values @ self.places] if classes is None else np.bincount(values, self.weights, len(classes))
            object.__setattr__(self, "prior", totals / self.places.sum())
        require_equal("the target", self.prior.shape, (1 if classes is None else len(classes),))

    def __getstate__(self) -> dict[str, Any]:
        return {"coordinates": self.coordinates, "target": self.target, "weights": self.weights, "prior": self.prior}

    @functools.cached_property
    def index(self) -> Index:
        return Index(self.coordinates, copy=False)

    @functools.cached_property
    def places(self) -> np.ndarray:
        return np.ones(len(self.coordinates)) if self.weights is None else self.weights

    @functools.cached_property
    def labeled(self) -> LabeledIndex:
        return self.labeled_with(self.places)

    def labeled_with(self, sample_weight: np.ndarray) -> LabeledIndex:
        target = self.target
        if target.task == "regression":
            centred = target.values - self.prior
            target = RegressionTarget(target.name, np.column_stack([centred, centred**2]))
        return LabeledIndex.build(self.index, target, sample_weight)

    def _means(self, votes: VoteBatch) -> np.ndarray:
        """[query, k, kernel, column]: the unsmoothed values, then the spread and the nearest distance."""
        tallies = votes.tallies
        means = np.zeros((*tallies.shape[:-1], len(self.prior) + 2))
        if self.target.classes is None:
            mean, square = tallies[..., 0] / tallies[..., 2], tallies[..., 1] / tallies[..., 2]
            means[..., 0], means[..., 1] = mean + self.prior, np.sqrt((square - mean**2).clip(0))
        else:
            means[..., :-2] = tallies / np.einsum("...c->...", tallies)[..., None]
        means[..., -1] = votes.nearest_distance[:, None, None]
        return means

    def ask(
        self,
        queries: np.ndarray,
        settings: ParamGrid,
        n_jobs: int | None,
        source: LabeledIndex | None = None,
        own_rows: Any = None,
    ) -> np.ndarray:
        return search_and_vote(source or self.labeled, queries, settings, self._means, n_jobs, leave_out=own_rows)

    def smoothed(self, means: np.ndarray, k: Any, smoothing: Any) -> np.ndarray:
        return means + smoothing / (k + smoothing) * (self.prior - means)

    def predict(self, queries: np.ndarray, choice: VoteParams, n_jobs: int | None, own_rows: Any = None) -> Prediction:
        means = self.ask(queries, ParamGrid((choice.k,), (choice.kernel,)), n_jobs, own_rows=own_rows)[:, 0, 0]
        return Prediction(self.smoothed(means[:, :-2], choice.k, choice.smoothing), means[:, -2], means[:, -1])

    def votes(self, queries: np.ndarray, choice: VoteParams) -> Any:
        """A sparse [query, training row] matrix of each row's share of the vote."""

        def listed(votes: VoteBatch) -> np.ndarray:
            cast = votes.vote_weights > 0
            ends = cast.sum(axis=1).cumsum()[:-1]
            pairs = zip(np.split(votes.neighbors[cast], ends), np.split(votes.vote_weights[cast], ends), strict=True)
            return np.fromiter(pairs, object, len(cast))

        settings = ParamGrid((choice.k,), (choice.kernel,))
        voters, factors = zip(
            *search_and_vote(self.labeled, queries, settings, listed, None, with_vote_weights=True),
            strict=True,
        )
        size = self.index.n_unique
        matrix = sparse.csr_array(csr_parts(factors, voters, size), shape=(len(queries), size))
        if (groups := self.index.groups) is not None:
            matrix = matrix @ groups.membership()
        matrix.data *= self.places[matrix.indices]
        matrix.data /= matrix.sum(axis=1).repeat(np.diff(matrix.indptr))
        return matrix


@dataclass(frozen=True)
class ValidationResult:
    """What held-out training rows showed about the setting chosen."""

    ks: np.ndarray
    scores: np.ndarray  # for each k: AUC for two classes, accuracy for more, or R²
    far: float  # a query with no training row within this distance is unlike them all
    least_spread: float
    errors: np.ndarray  # for regression: sorted residuals, in units of the neighbours' spread


def _held_out(
    voters: TrainingSet, lesson: TrainingSample, settings: ParamGrid, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Some training rows, and their means from the other rows; from other groups where customers repeat."""
    entries = len(settings.ks) * len(settings.weights) * (len(voters.prior) + 2)
    wanted = int(np.clip(TRIAL_ENTRIES // entries, 200, TRIAL_ROWS))
    if lesson.groups is None:
        rows = lesson.rows[:wanted]
        return rows, voters.ask(voters.coordinates[rows], settings, n_jobs, own_rows=rows)
    rounds = max(ROUNDS, len(lesson.groups) // wanted)
    asked, means = [], []
    for turn in np.unique(lesson.groups[lesson.rows] % rounds):
        held = lesson.groups % rounds == turn
        asked.append(np.flatnonzero(held)[np.argsort(lesson.groups[held], kind="stable")][: 2 * wanted])
        means.append(
            voters.ask(voters.coordinates[asked[-1]], settings, n_jobs, voters.labeled_with(voters.places * ~held))
        )
        if sum(map(len, asked)) >= 0.9 * wanted:
            break
    return np.concatenate(asked), np.concatenate(means)


def quality(target: Target, truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The headline score of `values[query, setting, column]`."""
    if target.classes is None:
        return scores.r2(truth, values[..., 0])
    if target.positive is not None:
        return scores.roc_auc(truth == target.positive, values[..., target.positive])
    return (winners(values) == truth[:, None]).mean(axis=0)


def choose(
    voters: TrainingSet, lesson: TrainingSample, fixed: VoteParams, n_jobs: int | None
) -> tuple[VoteParams, ValidationResult]:
    """Choose whatever `fixed` leaves None by leave-one-out, or by leaving out groups where customers repeat."""
    held = 1 if lesson.groups is None else np.bincount(lesson.groups % ROUNDS).max()
    settings = candidates(fixed, len(voters.coordinates) - held)
    asked, means = _held_out(voters, lesson, settings, n_jobs)
    return best_of(settings, fixed, voters, voters.target.values[asked], means)


def candidates(fixed: VoteParams, rows: int) -> ParamGrid:
    ks = [k for k in KS if k <= max(1, 0.7 * rows)] if fixed.k is None else [min(fixed.k, rows)]
    return ParamGrid(tuple(ks), KERNELS if fixed.kernel is None else (fixed.kernel,))


def best_of(
    settings: ParamGrid, fixed: VoteParams, voters: TrainingSet, truth: np.ndarray, means: np.ndarray
) -> tuple[VoteParams, ValidationResult]:
    """The setting and smoothing under which held-out rows have the least log loss or squared error."""
    target, ks, kernels = voters.target, np.array(settings.ks), settings.weights
    smoothings = SMOOTHINGS[target.classes is not None :] if fixed.smoothing is None else np.array([fixed.smoothing])
    column = np.zeros(len(truth), int) if target.classes is None else truth
    own, prior = means[np.arange(len(truth)), :, :, column], voters.prior[column][:, None, None]
    losses = []
    for smoothing in smoothings:
        smoothed = own + (smoothing / (ks + smoothing))[:, None] * (prior - own)
        loss = (smoothed - truth[:, None, None]) ** 2 if target.classes is None else -np.log(smoothed + 1e-15)
        losses.append(loss.mean(axis=0))
    s, k, w = np.unravel_index(np.argmin(np.round(np.array(losses) / (np.min(losses) or 1), 9)), np.shape(losses))
    choice = VoteParams(int(fixed.k or ks[k]), kernels[w], float(smoothings[s]))

    values = voters.smoothed(means[:, :, w, :-2], ks[:, None], choice.smoothing)
    spreads, errors = means[:, k, w, -2], np.empty(0)
    least_spread = 0.0
    if target.classes is None:
        residuals = truth - values[:, k, 0]
        least_spread = float(0.3 * np.median(spreads) + 0.1 * np.abs(residuals).mean()) or 1.0
        errors = np.sort(residuals / (spreads + least_spread))
    far = FAR * float(np.quantile(means[:, 0, 0, -1], 0.999))
    return choice, ValidationResult(ks, quality(target, truth, values), far, least_spread, errors)
