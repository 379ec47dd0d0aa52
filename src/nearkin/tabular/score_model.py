"""The score coordinate: a blend of the additive model and the trees, and what it says about each column.

A training row's score comes from models that never saw it, so that it lies where a new row like it would.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.tabular.additive import fit_additive, look_up
from nearkin.tabular.boosting import BoostedTrees, boost, concat_trees, expected, losses
from nearkin.tabular.sample import TrainingSample

BLENDS = np.linspace(0, 1, 11)
TRIAL_ROWS = 2500  # of each fold


@dataclass(frozen=True)
class ScoreModel:
    tables: np.ndarray
    forest: BoostedTrees

    def scores(self, bins: np.ndarray) -> np.ndarray:
        """[outcome, row]"""
        scores = look_up(self.tables, bins)
        self.forest.add_to(scores, bins)
        return scores


class Scored(NamedTuple):
    scorer: ScoreModel  # the mean of those of the folds
    by_fold: list[ScoreModel]
    held_out: np.ndarray
    loss: float


def fit_scorer(bins: np.ndarray, ordered: list[bool], lesson: TrainingSample, n_jobs: int | None) -> Scored:
    outcomes, binary = lesson.outcomes.T, lesson.binary
    rate = (outcomes.sum(axis=1) + 0.5) / (outcomes.shape[1] + 1)
    start = np.log(rate / (1 - rate)) if binary else np.zeros(len(outcomes))
    forests, by_trees = boost(bins, lesson, start, n_jobs)

    # For two classes, one Newton step from the trees' scores stands in for a logistic fit.
    responses, weights = outcomes, np.ones(outcomes.shape[1])
    if binary:
        chance = expected(by_trees.astype(np.float64), binary).clip(1e-3, 1 - 1e-3)
        weights = (chance * (1 - chance))[0]
        responses = by_trees + (outcomes - chance) / weights
    tables, by_tables = fit_additive(bins, ordered, responses, weights, lesson)

    blended = [losses(share * by_trees + (1 - share) * by_tables, outcomes, binary).mean() for share in BLENDS]
    share = float(BLENDS[np.argmin(blended)])
    offset = np.zeros(tables[0].shape, np.float32)
    offset[0] = share * start[:, None]
    by_fold = [
        ScoreModel((1 - share) * table + offset, concat_trees([forest], share))
        for table, forest in zip(tables, forests, strict=True)
    ]
    scorer = ScoreModel(
        np.mean([own.tables for own in by_fold], axis=0),
        concat_trees([own.forest for own in by_fold], 1 / len(by_fold)),
    )
    return Scored(scorer, by_fold, share * by_trees + (1 - share) * by_tables, min(blended))


def halfway(whole: Scored, part: Scored, features: np.ndarray) -> Scored:
    """The mean of a score and one that uses only these `features`."""
    tables = whole.scorer.tables.copy()
    tables[features] += part.scorer.tables
    renumbered = replace(part.scorer.forest, features=features[part.scorer.forest.features])
    scorer = ScoreModel(tables / 2, concat_trees([whole.scorer.forest, renumbered], 0.5))
    return whole._replace(scorer=scorer, held_out=(whole.held_out + part.held_out) / 2)


def permutation_importance(
    scored: Scored, bins: np.ndarray, owners: np.ndarray, columns: int, lesson: TrainingSample
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffle each column among held-out rows: how far the score moves, and the t value of the rise in loss."""
    rng, moves, rises = np.random.default_rng(lesson.seed), [], []
    for scorer, (_, test) in zip(scored.by_fold, lesson.splits(), strict=True):
        rows = test[: max(250, min(TRIAL_ROWS, 50 * TRIAL_ROWS // columns))]
        own, before, outcomes = bins.take(rows, axis=1), scored.held_out[:, rows], lesson.outcomes[rows].T
        after, additive = [], look_up(scorer.tables, own)
        for column in range(columns):
            features = owners == column
            tables, original = scorer.tables[features], own[features]
            own[features] = original[:, rng.permutation(len(rows))]
            # Only this column's terms change; adding them all up again would take time in the square of the columns.
            after.append(additive + (look_up(tables, own[features]) - look_up(tables, original)))
            scorer.forest.add_to(after[-1], own)
            own[features] = original
        moves.append([((scores - before) ** 2).sum(axis=0) for scores in after])
        rises.append(
            [losses(scores, outcomes, lesson.binary) - losses(before, outcomes, lesson.binary) for scores in after]
        )
    move, rise = np.hstack(moves), np.hstack(rises)
    return np.sqrt(move.mean(axis=1) / 2), rise.mean(axis=1) / (rise.std(axis=1) / np.sqrt(rise.shape[1]) + 1e-12)
