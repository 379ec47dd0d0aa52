"""Testing each pair of models for a real difference, by the test that suits the scheme."""

import itertools

import numpy as np

from nearkin.campaign.ranking import Ranking
from nearkin.evaluation import statistics
from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.threshold_errors import threshold_errors
from nearkin.report.schema import Comparison, PairedTestName, ScoreName
from nearkin.runtime.types import BoolArray, FloatArray


def compare_pairs(cv: CVResult) -> list[Comparison]:
    """Compare each model with those before it, in every score that both have."""
    errors = {model: threshold_errors(cv, model) for model in cv.estimates}
    return [
        compare_score(cv, a, b, score, np.hypot(errors[a].get(score, 0), errors[b].get(score, 0)))
        for b, a in itertools.combinations(cv.estimates, 2)
        for score in cv.estimates[a]
        if score in cv.estimates[b]
    ]


def compare_score(cv: CVResult, a: str, b: str, score: ScoreName, threshold_error: float = 0) -> Comparison:
    difference = cv.estimates[a][score].value - cv.estimates[b][score].value
    test, p_value = _paired_test(cv, a, b, score, difference)
    if threshold_error and test != "none":
        p_value = max(p_value, statistics.z_test(difference, threshold_error))
    return Comparison(a=a, b=b, scheme=cv.scheme, score=score, difference=difference, p_value=p_value, test=test)


def difference_interval(cv: CVResult, a: str, b: str, score: ScoreName) -> tuple[float, float]:
    """The 95% interval of a's score less b's, from the samples that the paired test uses."""
    differences = _differences(cv, a, b, score)
    if len(differences) < 2:
        return np.nan, np.nan
    if not cv.estimates[a][score].is_bootstrapped:
        return statistics.corrected_interval(differences, _overlap_ratio(cv))
    difference = cv.estimates[a][score].value - cv.estimates[b][score].value
    bounds = *statistics.bootstrap_interval(difference, differences), *difference_interval(cv.by_fold, a, b, score)
    return min(bounds), max(bounds)


def ranking_p_value(cv: CVResult, rankings: list[Ranking]) -> float:
    """Whether the splits' rankings beat a random order. Rare, large amounts can rank well and yet leave R² at 0."""
    advantages = np.array([ranking.mean_advantage() for ranking in rankings])
    return statistics.corrected_t_test(advantages, _overlap_ratio(cv)) if advantages.mean() > 0 else 1.0


def _differences(cv: CVResult, a: str, b: str, score: ScoreName) -> FloatArray:
    differences = cv.estimates[a][score].samples - cv.estimates[b][score].samples
    return differences[~np.isnan(differences)]


def _overlap_ratio(cv: CVResult) -> float:
    """Splits that test the same rows again share those rows' luck, and so agree more than the correction expects."""
    return (statistics.OVERLAP if len(cv.test_rows) > cv.n_rows_scored else 1) * cv.test_to_train_ratio


def _paired_test(cv: CVResult, a: str, b: str, score: ScoreName, difference: float) -> tuple[PairedTestName, float]:
    """The name of the test, and its p-value."""
    differences = _differences(cv, a, b, score)
    if len(differences) < 2:
        return "none", np.nan
    if not cv.estimates[a][score].is_bootstrapped:
        p_value = statistics.corrected_t_test(differences, _overlap_ratio(cv))
        if cv.scheme == "5x2" and len(differences) == len(cv.splits):  # Dietterich's test alone misses that luck
            return "5x2 t", max(p_value, statistics.five_by_two_test(differences))
        return "corrected t", p_value
    # Tests over rows take no account of the overlap, so the folds must bear them out.
    _, least_p_value = _paired_test(cv.by_fold, a, b, score, difference)
    if score == "accuracy" and cv.groups is None and cv.weights is None:  # McNemar's needs independent, equal rows
        return "McNemar", max(least_p_value, statistics.mcnemar_test(_is_right(cv, a), _is_right(cv, b)))
    return "bootstrap", max(least_p_value, statistics.bootstrap_test(difference, differences))


def _is_right(cv: CVResult, model: str) -> BoolArray:
    y_true, predictions = cv.out_of_fold(model)
    return predictions.y_pred == y_true
