"""Target leakage: a column that gives the outcome away, perhaps because it was recorded after it.

`screening` scores each column by itself. One that all but equals the target is a leak outright. One that is merely
strong is a leak if the tuned model does far worse without it.
"""

from typing import NamedTuple

import numpy as np

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.ablation import Ablation
from nearkin.evaluation.guards.screening import ColumnScreen, screen_columns
from nearkin.evaluation.table_candidate import TUNED
from nearkin.report.schema import LeakFinding, ScoreName
from nearkin.report.wording import SCORE_NAMES
from nearkin.tables.table import Column, Table
from nearkin.tabular.dataset import Dataset
from nearkin.voting.targets import BinaryTarget, Target


class Thresholds(NamedTuple):
    """For the score of a column by itself."""

    strong: float  # worth an ablation
    near_perfect: float  # all but the target


AUC_THRESHOLDS = Thresholds(strong=0.72, near_perfect=0.995)
R2_THRESHOLDS = Thresholds(strong=0.2, near_perfect=0.98)

MIN_ROWS = 50
MAX_SMALL_TABLE_ROWS = 10_000
N_SPLITS_SMALL_TABLE = 10  # that each ablation is run on
N_SPLITS_LARGE_TABLE = 2

MIN_ERROR_RATIO = 1.6  # without a leak, what the score lacks of 1 grows by more than this factor
MIN_SCORE_DROP = 0.05  # and the score falls by more than this
MAX_AUC_FOR_PURE_LEAK = 0.85  # where the outcome is more predictable, values that always mean a response are natural
MIN_DUPLICATE_CORRELATION = 0.995


def find_leaks(data: Dataset, cv: CVResult, ablation: Ablation) -> list[LeakFinding]:
    """A finding for each column of the first set of suspects that proves to be a leak."""
    n_features = len(data.table.features)
    if n_features < 2 or data.table.n_rows < MIN_ROWS:
        return []
    screen = screen_columns(data, cv.groups, cv.seed)
    n_splits = N_SPLITS_SMALL_TABLE if data.table.n_rows <= MAX_SMALL_TABLE_ROWS else N_SPLITS_LARGE_TABLE
    splits = cv.splits[-n_splits:]
    if cv.scheme == "loo":  # which has no score for each split
        score_with = float(np.nanmean(ablation.scores(splits)))
    else:
        results = cv.split_results[TUNED][-n_splits:]
        score_with = float(np.nanmean([result.test_scores[ablation.score_name] for result in results]))

    # Columns that each give the outcome away would hide one another, so they are left out together.
    giveaways = _giveaways(screen, data.target, score_with)
    suspect_sets = [giveaways] if giveaways else _strong_suspects(screen, data.target, data.table)
    for suspects in suspect_sets:
        if len(suspects) == n_features:  # nothing would be left to learn from
            continue
        score_without = float(np.nanmean(ablation.scores(splits, without=suspects)))
        if giveaways or _is_far_worse(score_without, score_with):
            return [_finding(name, suspects, ablation.score_name, score_with, score_without) for name in suspects]
    return []


def _thresholds(target: Target) -> Thresholds:
    return AUC_THRESHOLDS if isinstance(target, BinaryTarget) else R2_THRESHOLDS


def _giveaways(screen: ColumnScreen, target: Target, model_score: float) -> list[str]:
    """The columns that are all but the target, or that make certain a response that is otherwise rare and uncertain."""
    names = [name for name, score in screen.scores.items() if score >= _thresholds(target).near_perfect]
    response_is_rare = isinstance(target, BinaryTarget) and np.mean(target.values == target.positive) < 0.5
    if response_is_rare and model_score < MAX_AUC_FOR_PURE_LEAK:
        names += [name for name in screen.pure_columns if name not in names]
    return names


def _strong_suspects(screen: ColumnScreen, target: Target, table: Table) -> list[list[str]]:
    """Sets of columns to try leaving out: each of the two strongest, and then both if one is a copy of the other."""
    strongest = sorted(screen.scores, key=lambda name: screen.scores[name])[-2:]
    strong = [name for name in strongest if screen.scores[name] >= _thresholds(target).strong]
    suspect_sets = [[name] for name in strong]
    if len(strong) == 2 and _are_duplicates(table.columns[strong[0]], table.columns[strong[1]]):
        suspect_sets.append(strong)
    return suspect_sets


def _are_duplicates(first: Column, second: Column) -> bool:
    """Whether two columns are one measurement in two units."""
    in_both = ~(first.missing | second.missing)
    if in_both.sum() <= 2:
        return False
    correlation = np.corrcoef(first.values[in_both], second.values[in_both])[0, 1]
    return bool(abs(correlation) > MIN_DUPLICATE_CORRELATION)


def _is_far_worse(score: float, than: float) -> bool:
    return 1 - score > MIN_ERROR_RATIO * (1 - than) and than - score > MIN_SCORE_DROP


def _finding(
    column: str, left_out: list[str], score: ScoreName, score_with: float, score_without: float
) -> LeakFinding:
    others = "".join(f" and {name!r}" for name in left_out if name != column)
    message = (
        f"Column {column!r} looks like a leak: {SCORE_NAMES[score]} is {score_with:.3f} with it "
        f"and {score_without:.3f} without it{others}. If it is known only after the outcome, leave it out with --drop."
    )
    return {
        "kind": "leak",
        "column": column,
        "score": score,
        "with": score_with,
        "without": score_without,
        "message": message,
    }
