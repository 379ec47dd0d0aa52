"""Fewer training rows, each weighted by how many it stands for."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.search.tree.build import build_tree
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.tuning import TrainingSet, ValidationResult, VoteParams, best_of, candidates

MOST_HELD_OUT = 8000


class Condensed(NamedTuple):
    method: str  # "representatives" or "random"
    rows_before: int
    rows: int
    score_before: float  # on held-out rows: AUC for two classes, accuracy for more, or R²
    score: float
    score_of_random: float


def _representatives(voters: TrainingSet, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """One row for each run of rows that lie together in a tree and share a class. Rare classes get shorter runs."""
    values = voters.target.values
    ordered = rows[build_tree(voters.coordinates[rows], 1, None).order]
    if voters.target.classes is None:
        sizes = shares = np.array([len(rows)])
    else:
        ordered = ordered[np.argsort(values[ordered], kind="stable")]
        sizes = np.unique(values[rows], return_counts=True)[1]
        shares = np.sqrt(sizes)
    runs = np.minimum(sizes, 1 + ((count - len(sizes)) * shares / shares.sum()).astype(int))
    starts = np.concatenate(
        [
            first + np.arange(own) * size // own
            for first, size, own in zip(sizes.cumsum() - sizes, sizes, runs, strict=True)
        ]
    )
    lengths = np.diff(starts, append=len(rows))
    chosen = starts + lengths // 2
    if voters.target.classes is None:  # the row nearest its run's mean outcome
        misses = np.abs(values[ordered] - (np.add.reduceat(values[ordered], starts) / lengths).repeat(lengths))
        chosen = np.lexsort((misses, np.arange(len(starts)).repeat(lengths)))[starts]
    order = np.argsort(ordered[chosen])
    return ordered[chosen][order], lengths[order].astype(np.float64)


def _random(voters: TrainingSet, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False)), np.full(count, len(rows) / count)


def condense(
    voters: TrainingSet, lesson: TrainingSample, fixed: VoteParams, count: int, n_jobs: int | None
) -> tuple[np.ndarray, TrainingSet, VoteParams, ValidationResult, Condensed]:
    """The rows kept, and their vote. Both methods are tried with a fold held out, and the better is used on all."""
    target, total = voters.target, len(voters.coordinates)
    if count < (least := 2 * (1 if target.classes is None else len(target.classes))):
        raise InputError(f"max_rows = {count} is too few to hold every class. Use {least} or more.")
    held = lesson.rows[lesson.folds == 0][:MOST_HELD_OUT]
    rest = np.flatnonzero(
        ~np.isin(np.arange(total), held) if lesson.groups is None else ~np.isin(lesson.groups, lesson.groups[held])
    )

    def reduced(rows: np.ndarray, weights: np.ndarray | None) -> TrainingSet:
        return TrainingSet(voters.coordinates[rows], target.take(rows), weights)

    def tried(some: TrainingSet) -> tuple[float, VoteParams, ValidationResult]:
        settings = candidates(fixed, len(rest))
        means = some.ask(voters.coordinates[held], settings, n_jobs)
        choice, trial = best_of(settings, fixed, some, target.values[held], means)
        return float(trial.scores[np.abs(trial.ks - choice.k).argmin()]), choice, trial

    methods = {"representatives": _representatives, "random": _random}
    in_proportion = min(len(rest), max(least, count * len(rest) // total))
    trials = {name: tried(reduced(*method(voters, rest, in_proportion))) for name, method in methods.items()}
    best = max(trials, key=lambda name: trials[name][0])
    rows, weights = methods[best](voters, np.arange(total), count)
    score, choice, trial = trials[best]
    facts = Condensed(best, total, len(rows), tried(reduced(rest, None))[0], score, trials["random"][0])
    return rows, reduced(rows, weights), choice, trial, facts
