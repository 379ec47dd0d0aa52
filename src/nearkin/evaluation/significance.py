"""Testing each pair of models for a real difference, by the test that suits the scheme."""

import itertools

import numpy as np

from nearkin.evaluation import statistics
from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.cut_doubt import cut_errors
from nearkin.report.schema import Comparison, PairedTestName, ScoreName
from nearkin.runtime.types import BoolArray


def compare_pairs(cv: CVResult) -> list[Comparison]:
    """Compare each model with those before it, in every score that both have."""
    errors = {model: cut_errors(cv, model) for model in cv.estimates}
    return [
        _compare(cv, a, b, score, np.hypot(errors[a].get(score, 0), errors[b].get(score, 0)))
        for b, a in itertools.combinations(cv.estimates, 2)
        for score in cv.estimates[a]
        if score in cv.estimates[b]
    ]


def _compare(cv: CVResult, a: str, b: str, score: ScoreName, cut_error: float) -> Comparison:
    difference = cv.estimates[a][score].value - cv.estimates[b][score].value
    test, p_value = _paired_test(cv, a, b, score, difference)
    if cut_error and test != "none":
        p_value = max(p_value, statistics.z_test(difference, cut_error))
    return Comparison(a=a, b=b, scheme=cv.scheme, score=score, difference=difference, p_value=p_value, test=test)


def _paired_test(cv: CVResult, a: str, b: str, score: ScoreName, difference: float) -> tuple[PairedTestName, float]:
    """The name of the test, and its p-value."""
    differences = cv.estimates[a][score].samples - cv.estimates[b][score].samples
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return "none", np.nan
    if not cv.estimates[a][score].is_bootstrapped:
        # Splits that test the same rows again share those rows' luck, and so agree more than the correction expects.
        overlap = statistics.OVERLAP if len(cv.test_rows) > cv.n_rows_scored else 1
        p_value = statistics.corrected_t_test(differences, overlap * cv.test_to_train_ratio)
        if cv.scheme == "5x2" and len(differences) == len(cv.splits):  # Dietterich's test alone misses that luck
            return "5x2 t", max(p_value, statistics.five_by_two_test(differences))
        return "corrected t", p_value
    # Tests over rows take no account of the overlap, so the folds must bear them out.
    _, least_p_value = _paired_test(cv.by_fold, a, b, score, difference)
    if score == "accuracy" and cv.groups is None:  # McNemar's test needs independent rows
        return "McNemar", max(least_p_value, statistics.mcnemar_test(_is_right(cv, a), _is_right(cv, b)))
    return "bootstrap", max(least_p_value, statistics.bootstrap_test(difference, differences))


def _is_right(cv: CVResult, model: str) -> BoolArray:
    y_true, predictions = cv.out_of_fold(model)
    return predictions.y_pred == y_true
