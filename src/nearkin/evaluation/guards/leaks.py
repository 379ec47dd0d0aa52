"""Target leakage: what the columns that give the outcome away add to the tuned model's score."""

import numpy as np

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.ablation import Ablation
from nearkin.evaluation.table_candidate import TUNED
from nearkin.report.schema import LeakFinding, Note, ScoreName
from nearkin.report.wording import SCORE_NAMES
from nearkin.runtime.option_names import option
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.leaks.verdict import Leaks, identifier_message, kept_message

MAX_SMALL_TABLE_ROWS = 10_000
N_SPLITS_SMALL_TABLE = 10  # that the model is refitted on
N_SPLITS_LARGE_TABLE = 2


def find_leaks(data: Dataset, cv: CVResult, ablation: Ablation) -> list[LeakFinding | Note]:
    """A finding for each leaking column, with the tuned model's score with all of them and with none."""
    features, kept, identifiers = Leaks.find(data, cv.groups, cv.seed)
    notes = [Note(kind="kept", message=kept_message(name)) for name in kept]
    leaks = [name for name in data.table.columns if name in (*features, *identifiers)]
    if not leaks:
        return [*notes]
    n_splits = N_SPLITS_SMALL_TABLE if data.table.n_rows <= MAX_SMALL_TABLE_ROWS else N_SPLITS_LARGE_TABLE
    splits = cv.splits[-n_splits:]
    score = ablation.score_name
    score_with = float(np.nanmean([result.test_scores[score] for result in cv.split_results[TUNED][-n_splits:]]))

    if not features:
        score_without = score_with
    elif data.table.without(*features).features:
        score_without = float(np.nanmean(ablation.scores(splits, without=features)))
    else:  # nothing is left to learn from
        score_without = 0.0 if score == "r2" else 0.5
    return [*(_finding(name, features, score, score_with, score_without) for name in leaks), *notes]


def _finding(
    column: str, left_out: list[str], score: ScoreName, score_with: float, score_without: float
) -> LeakFinding:
    if column in left_out:
        others = "".join(f" and {name!r}" for name in left_out if name != column)
        message = (
            f"Column {column!r} looks like a leak: {SCORE_NAMES[score]} is {score_with:.3f} with it and "
            f"{score_without:.3f} without it{others}. "
            f"If it is known only after the outcome, leave it out with {option('drop')}."
        )
    else:
        message = identifier_message(column)
    return {
        "kind": "leak",
        "column": column,
        "score": score,
        "with": score_with,
        "without": score_without,
        "message": message,
    }
