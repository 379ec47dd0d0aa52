"""The 95% interval of each score.

It spans two intervals, since each sees what the other cannot. How the score varies between splits shows an unstable
model, groups and drift. How many rows it rests on shows the doubt that is left when the splits happen to agree, as they
do on a rare class, or when a few large errors make up the score.
`benchmarks/interval_coverage.py` measures the result.
"""

from typing import TypeAlias

import numpy as np

from nearkin.campaign.ranking import N_DECILES
from nearkin.evaluation import statistics
from nearkin.evaluation.cross_validation import CVResult, ScoreEstimate
from nearkin.evaluation.cut_doubt import cut_errors
from nearkin.evaluation.scoring import SCORE_RANGES, ranking_scores, scored_classes
from nearkin.report.schema import ScoreName
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.voting.scorers import log_losses
from nearkin.voting.targets import ClassTarget

Interval: TypeAlias = tuple[float, float]

# A sample that misleads the fit also flatters it, even a fit of the mean alone. That moves R² by up to this over
# the number of rows, and log loss by half as much, which no spread between rows shows.
FIT_LUCK = 4


def score_intervals(cv: CVResult, model: str) -> dict[ScoreName, Interval]:
    """Each interval holds its estimate, and stays within the values that the score can take."""
    # Leaving one row out tilts a weak model against that row's class. Stratified folds do not, so they count too.
    views = [cv, cv.by_fold] if cv.scheme == "loo" else [cv]
    from_rows = [_from_rows(view, model) for view in views]
    chance = _chance_scores(cv)
    # Splits in time train on much less than the final model does, so its cut may fall elsewhere.
    errors = cut_errors(cv, model) if cv.scheme == "time" else {}
    intervals = {}
    for name, estimate in cv.estimates[model].items():
        bounds = [*_from_samples(cv, estimate), *(bound for found in from_rows for bound in found.get(name, ()))]
        if name in chance:
            bounds.append(max(chance[name], estimate.value))
        if name in errors:
            bounds += [estimate.value - statistics.Z * errors[name], estimate.value + statistics.Z * errors[name]]
        low, high = np.clip([np.min(bounds), np.max(bounds)], *SCORE_RANGES.get(name, (0, 1)))
        intervals[name] = min(low, estimate.value), max(high, estimate.value)
    return intervals


def _chance_scores(cv: CVResult) -> dict[ScoreName, float]:
    """What guessing scores. An interval reaches up to it, unless the splits are in time, where a pattern can reverse.

    In a table with no pattern, whatever the training rows show by luck, the other rows show in reverse. So a score far
    below chance on shuffled splits says nothing of new rows.
    """
    if cv.scheme == "time" or cv.target.task == "regression":
        return {}
    return {"roc_auc": 0.5, "balanced_accuracy": 1 / len(cv.target.classes)}


def _from_samples(cv: CVResult, estimate: ScoreEstimate) -> Interval:
    samples = estimate.samples[~np.isnan(estimate.samples)]
    if len(samples) < 2:
        return np.nan, np.nan
    if estimate.is_bootstrapped:
        return statistics.bootstrap_interval(estimate.value, samples)
    return statistics.corrected_interval(samples, cv.test_to_train_ratio)


def _from_rows(cv: CVResult, model: str) -> dict[ScoreName, Interval]:
    y_true, predictions = cv.pooled(model)
    if cv.target.task == "regression":
        return _regression_intervals(cv, y_true, predictions.y_pred)
    row_weight = cv.n_rows_scored / len(y_true)  # a row that was tested several times still counts once
    is_right = y_true == predictions.y_pred
    intervals: dict[ScoreName, Interval] = {
        "accuracy": _mean_share_interval(is_right.mean(keepdims=True), np.array([cv.n_rows_scored]))
    }
    if predictions.probabilities is not None:
        losses = log_losses(y_true, predictions.probabilities[:, None])[:, 0]
        low, high = statistics.mean_loss_interval(losses, cv.test_groups)
        intervals["log_loss"] = low - FIT_LUCK / 2 / cv.n_rows_scored, high
    if _ignores_the_row(cv, model):  # then its other scores follow from the class shares alone
        if cv.scheme == "loo" or "average_precision" not in cv.estimates[model]:
            return intervals
        sizes = np.bincount(y_true, minlength=len(cv.target.classes))[scored_classes(cv.target, y_true)]
        n_rows = np.full(len(sizes), cv.n_rows_scored)
        return intervals | {"average_precision": _mean_share_interval(sizes / len(y_true), n_rows)}
    intervals |= _label_intervals(cv.target, y_true, predictions.y_pred, row_weight)
    if predictions.y_score is not None and cv.scheme != "loo" and np.ptp(y_true):
        auc = cv.estimates[model]["roc_auc"].value
        intervals |= _ranking_intervals(cv.target, y_true, predictions.y_score, auc, row_weight)
    return intervals


def _ignores_the_row(cv: CVResult, model: str) -> bool:
    y_scores = [result.fold_predictions.y_score for result in cv.split_results[model]]
    return all(y_score is not None and (y_score == y_score[0]).all() for y_score in y_scores)


def _regression_intervals(cv: CVResult, y_true: FloatArray, y_pred: FloatArray) -> dict[ScoreName, Interval]:
    groups = cv.test_groups
    squared_errors = (y_pred - y_true) ** 2
    # Squaring makes a tail so heavy that a sample often lacks the errors that count most.
    unseen = statistics.extrapolated_loss(squared_errors) / cv.n_rows_scored
    low, high = statistics.mean_loss_interval(squared_errors, groups, unseen)
    intervals: dict[ScoreName, Interval] = {
        "rmse": (np.sqrt(low), np.sqrt(high)),
        "mae": statistics.mean_loss_interval(np.abs(y_pred - y_true), groups),
    }
    variance = y_true.var()
    if variance > 0 and high > 0:
        unexplained = squared_errors.mean() / variance
        pulls = np.bincount(groups, squared_errors - unexplained * (y_true - y_true.mean()) ** 2)
        margin = statistics.margin_of_sum(pulls / (variance * len(y_true)))
        margin += unexplained * FIT_LUCK / (groups.max() + 1)
        r2_low, r2_high = 1 - unexplained - margin, 1 - unexplained + margin
        explained = variance - squared_errors.mean()
        if explained > 0:  # the errors may be as large as the interval of those seen allows
            _, high = statistics.mean_loss_interval(squared_errors, groups)
            r2_low = min(r2_low, explained / (explained + high))
        intervals["r2"] = r2_low, r2_high
    return intervals


def _label_intervals(
    target: ClassTarget, y_true: IntArray, y_pred: IntArray, row_weight: float
) -> dict[ScoreName, Interval]:
    actual, predicted, hits = (
        row_weight * np.bincount(labels, minlength=len(target.classes))
        for labels in (y_true, y_pred, y_true[y_true == y_pred])
    )

    def interval(trials: np.ndarray, classes: list[int] | IntArray) -> Interval:
        return _mean_share_interval(_shares(hits, trials)[classes], trials[classes])

    scored = scored_classes(target, y_true)
    either = (actual + predicted - hits)[scored]
    jaccard = _shares(hits[scored], either)  # a true share of trials, from which F1 follows
    bounds = statistics.wilson_interval(jaccard, either)
    return {
        "balanced_accuracy": interval(actual, np.flatnonzero(actual)),
        "precision": interval(predicted, scored),
        "recall": interval(actual, scored),
        "f1": _interval_of_mean(2 * jaccard / (1 + jaccard), 2 * bounds / (1 + bounds)),
    }


def _ranking_intervals(
    target: ClassTarget, y_true: IntArray, y_score: FloatArray, auc: float, row_weight: float
) -> dict[ScoreName, Interval]:
    """Small folds overstate average precision and understate lift, so those two are centred on all rows together."""
    scored = scored_classes(target, y_true)
    by_class = [ranking_scores(y_true == positive, y_score[:, positive]) for positive in scored]
    n_rows = np.full(len(scored), row_weight * len(y_true))
    n_positive = row_weight * np.bincount(y_true)[scored]
    rates = n_positive / n_rows

    # Lift is the response rate of the top tenth over that of all rows. The second adds doubt as the first nears 1.
    lifts = np.array([scores["lift"] for scores in by_class])
    top_rates = (lifts * rates).clip(max=1)
    from_top = statistics.wilson_interval(top_rates, n_rows / N_DECILES) / rates - lifts
    from_all = top_rates * (top_rates / statistics.wilson_interval(rates, n_rows)[::-1] - lifts)
    precisions = np.array([scores["average_precision"] for scores in by_class]).clip(max=1)
    return {
        # By Hanley and McNeil's variance, AUC varies no more than a share of this many trials.
        "roc_auc": _mean_share_interval(np.full(len(scored), auc), 3 * n_positive * (1 - rates)),
        "average_precision": _mean_share_interval(precisions, n_positive),
        "lift": _interval_of_mean(lifts, lifts + np.hypot(from_top, from_all) * [[-1], [1]]),
    }


def _shares(hits: np.ndarray, trials: np.ndarray) -> FloatArray:
    return np.divide(hits, trials, out=np.zeros(len(hits)), where=trials > 0).clip(max=1)


def _mean_share_interval(shares: FloatArray, n_trials: np.ndarray) -> Interval:
    return _interval_of_mean(shares, statistics.wilson_interval(shares, n_trials))


def _interval_of_mean(values: FloatArray, bounds: FloatArray) -> Interval:
    """For the mean of independent values, from `bounds[low or high, value]`. Their margins add in squares."""
    below, above = np.linalg.norm(bounds - values, axis=1) / len(values)
    return values.mean() - below, values.mean() + above
