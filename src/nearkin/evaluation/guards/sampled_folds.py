"""Telling the user when test folds were so large that only a sample of each was scored."""

from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.splits import MAX_TEST_ROWS
from nearkin.report.schema import Note


def find_sampling(cv_results: list[CVResult]) -> list[Note]:
    if not any(split.is_sampled for cv in cv_results for split in cv.splits):
        return []
    message = f"Each test fold is scored on a random {MAX_TEST_ROWS:,} of its rows. The intervals allow for that."
    return [Note(kind="sampled", message=message)]
