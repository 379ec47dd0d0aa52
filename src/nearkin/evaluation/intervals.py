"""The 95% interval of each score.

It spans two intervals, since each sees what the other cannot. How the score varies between splits shows an unstable
model, groups and drift. How many rows it rests on shows the doubt that is left when the splits happen to agree, as they
do on a rare class, or when a few large errors make up the score. Weighted rows count as their effective number.
`benchmarks/interval_coverage.py` measures the result.
"""

from typing import NamedTuple, Self, TypeAlias

import numpy as np

from nearkin.campaign.ranking import N_DECILES
from nearkin.evaluation import statistics
from nearkin.evaluation.cross_validation import CVResult, ScoreEstimate
from nearkin.evaluation.scoring import SCORE_RANGES, label_totals, ranking_scores, scored_classes, shares_of
from nearkin.evaluation.threshold_errors import threshold_errors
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
    errors = threshold_errors(cv, model) if cv.scheme == "time" else {}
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
    weights, n_effective = cv.test_weights, cv.n_rows_scored / cv.design_effect
    accuracy = (weights * (y_true == predictions.y_pred)).mean(keepdims=True)
    intervals: dict[ScoreName, Interval] = {"accuracy": _mean_share_interval(accuracy, np.array([n_effective]))}
    if predictions.probabilities is not None:
        losses = log_losses(y_true, predictions.probabilities[:, None])[:, 0]
        low, high = statistics.mean_loss_interval(losses, cv.test_groups, weights=weights)
        intervals["log_loss"] = low - FIT_LUCK / 2 / n_effective, high
    # A row that was tested several times still counts once.
    rows = _WeightedRows.of(cv.target, y_true, weights, cv.n_rows_scored / len(y_true))
    if _ignores_the_row(cv, model):  # then its other scores follow from the class shares alone
        if cv.scheme == "loo" or "average_precision" not in cv.estimates[model]:
            return intervals
        rates = rows.totals[rows.scored] / len(y_true)
        return intervals | {"average_precision": _mean_share_interval(rates, rows.trials(len(y_true), rates))}
    intervals |= _label_intervals(cv.target, rows, predictions.y_pred)
    if predictions.y_score is not None and cv.scheme != "loo" and np.ptp(y_true):
        intervals |= _ranking_intervals(rows, predictions.y_score, cv.estimates[model]["roc_auc"].value)
    return intervals


class _WeightedRows(NamedTuple):
    """The test rows of a classification, and how much of their weight is worth one independent trial."""

    y_true: IntArray
    weights: FloatArray
    scored: list[int]  # the `scored_classes`
    totals: FloatArray  # the weight of each class
    own_unit: FloatArray  # for each class, the weight of one trial among its rows
    other_unit: FloatArray  # and among the other rows

    @classmethod
    def of(cls, target: ClassTarget, y_true: IntArray, weights: FloatArray, distinct_share: float) -> Self:
        totals, squares = (np.bincount(y_true, weights**power, len(target.classes)) for power in (1, 2))
        own, other = (
            np.divide(squared, total, out=np.ones(len(total)), where=(total > 0) & (squared > 0)) / distinct_share
            for squared, total in ((squares, totals), (squares.sum() - squares, totals.sum() - totals))
        )
        return cls(y_true, weights, scored_classes(target, y_true), totals.astype(np.float64), own, other)

    def trials(self, weight: FloatArray | float, shares: FloatArray) -> FloatArray:
        """The effective number of rows with this total weight, of which these shares are in each scored class."""
        return weight / ((1 - shares) * self.own_unit[self.scored] + shares * self.other_unit[self.scored])


def _ignores_the_row(cv: CVResult, model: str) -> bool:
    y_scores = [result.fold_predictions.y_score for result in cv.split_results[model]]
    return all(y_score is not None and (y_score == y_score[0]).all() for y_score in y_scores)


def _regression_intervals(cv: CVResult, y_true: FloatArray, y_pred: FloatArray) -> dict[ScoreName, Interval]:
    groups, weights = cv.test_groups, cv.test_weights
    squared_errors = (y_pred - y_true) ** 2
    # Squaring makes a tail so heavy that a sample often lacks the errors that count most.
    unseen = statistics.extrapolated_loss(weights * squared_errors) / cv.n_rows_scored
    low, high = statistics.mean_loss_interval(squared_errors, groups, unseen, weights)
    intervals: dict[ScoreName, Interval] = {
        "rmse": (np.sqrt(low), np.sqrt(high)),
        "mae": statistics.mean_loss_interval(np.abs(y_pred - y_true), groups, weights=weights),
    }
    squared_deviations = (y_true - (weights * y_true).mean()) ** 2
    variance, error = (weights * squared_deviations).mean(), (weights * squared_errors).mean()
    if variance > 0 and high > 0:
        unexplained = error / variance
        pulls = np.bincount(groups, weights * (squared_errors - unexplained * squared_deviations))
        margin = statistics.margin_of_sum(pulls / (variance * len(y_true)))
        margin += unexplained * FIT_LUCK * cv.design_effect / (groups.max() + 1)
        r2_low, r2_high = 1 - unexplained - margin, 1 - unexplained + margin
        explained = variance - error
        if explained > 0:  # the errors may be as large as the interval of those seen allows
            _, high = statistics.mean_loss_interval(squared_errors, groups, weights=weights)
            r2_low = min(r2_low, explained / (explained + high))
        intervals["r2"] = r2_low, r2_high
    return intervals


def _label_intervals(target: ClassTarget, rows: _WeightedRows, y_pred: IntArray) -> dict[ScoreName, Interval]:
    actual, predicted, hits = label_totals(target, rows.y_true, y_pred, rows.weights)
    scored, present = rows.scored, np.flatnonzero(actual)
    recalls, n_actual = shares_of(hits, actual), actual / rows.own_unit
    precisions = shares_of(hits, predicted)[scored]
    # One heavy false alarm gives a precision near 0, and must not pass for many light trials.
    n_predicted = np.minimum(rows.trials(predicted[scored], precisions), (predicted / rows.other_unit)[scored])
    either = (actual + predicted - hits)[scored]
    jaccard = shares_of(hits[scored], either)  # a true share of trials, from which F1 follows
    # Its misses are of both kinds of row, so it has no more trials than if all were of its class.
    bounds = statistics.wilson_interval(
        jaccard, np.minimum(rows.trials(either, jaccard), either / rows.own_unit[scored])
    )
    return {
        "balanced_accuracy": _mean_share_interval(recalls[present], n_actual[present]),
        "precision": _mean_share_interval(precisions, n_predicted),
        "recall": _mean_share_interval(recalls[scored], n_actual[scored]),
        "f1": _interval_of_mean(2 * jaccard / (1 + jaccard), 2 * bounds / (1 + bounds)),
    }


def _ranking_intervals(rows: _WeightedRows, y_score: FloatArray, auc: float) -> dict[ScoreName, Interval]:
    """Small folds overstate average precision and understate lift, so those two are centred on all rows together."""
    by_class = [ranking_scores(rows.y_true == label, y_score[:, label], rows.weights) for label in rows.scored]
    total, of_positives = len(rows.y_true), rows.totals[rows.scored]
    rates = of_positives / total

    # Lift is the response rate of the top tenth over that of all rows. The second adds doubt as the first nears 1.
    lifts = np.array([scores["lift"] for scores in by_class])
    top_rates = (lifts * rates).clip(max=1)
    n_rows = rows.trials(total, rates)
    from_top = statistics.wilson_interval(top_rates, rows.trials(total / N_DECILES, top_rates)) / rates - lifts
    from_all = top_rates * (top_rates / statistics.wilson_interval(rates, n_rows)[::-1] - lifts)
    precisions = np.array([scores["average_precision"] for scores in by_class]).clip(max=1)
    return {
        # By Hanley and McNeil's variance, AUC varies no more than a share of this many trials.
        "roc_auc": _mean_share_interval(np.full(len(rates), auc), 3 * n_rows * rates * (1 - rates)),
        "average_precision": _mean_share_interval(precisions, rows.trials(of_positives, precisions)),
        "lift": _interval_of_mean(lifts, lifts + np.hypot(from_top, from_all) * [[-1], [1]]),
    }


def _mean_share_interval(shares: FloatArray, n_trials: np.ndarray) -> Interval:
    return _interval_of_mean(shares, statistics.wilson_interval(shares, n_trials))


def _interval_of_mean(values: FloatArray, bounds: FloatArray) -> Interval:
    """For the mean of independent values, from `bounds[low or high, value]`. Their margins add in squares."""
    below, above = np.linalg.norm(bounds - values, axis=1) / len(values)
    return values.mean() - below, values.mean() + above
