"""Gathering all that an evaluation found, as plain data."""

import datetime
import math
from typing import NotRequired, TypeAlias, cast

import numpy as np

from nearkin.campaign.economics import Economics
from nearkin.campaign.ranking import Audience, Ranking, summarize_rankings
from nearkin.campaign.schema import CampaignSummary
from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.imbalance import find_imbalance, is_imbalanced
from nearkin.evaluation.guards.sampled_folds import find_sampling
from nearkin.evaluation.model_summary import summarize_model, summarize_regression_fit
from nearkin.evaluation.neighbours import summarize_vote
from nearkin.evaluation.significance import compare_pairs, ranking_p_value
from nearkin.report.schema import (
    BASELINE,
    EvaluationSummary,
    Finding,
    Measurements,
    RunSettings,
    ScoreName,
    class_labels,
    summarize_target,
)
from nearkin.report.verdict import verdict
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tabular.uplift.target import outcome_numbers
from nearkin.voting.targets import BinaryTarget, Target

MIN_NET_SHARE = 0.5  # of the absolute amounts; numbers that cancel more than this are not takings

Json: TypeAlias = dict[str, "Json"] | list["Json"] | str | int | float | None


class RunDetails(RunSettings):
    """What only the caller knows."""

    findings: NotRequired[list[Finding]]  # of the guards that need the table


def summarize(
    cv_results: list[CVResult], details: RunDetails, economics: Economics | None, featured: str | None = None
) -> EvaluationSummary:
    """Sum up the result of each scheme. The verdict and the charts are about `featured`, by default the best model."""
    first = cv_results[0]
    target = first.target
    headline_score = _headline_score(cv_results)
    n_customers = count_customers(details, target)
    customers_per_row = n_customers / len(target.values)
    measurements: Measurements = {
        **summarize_target(target),
        **details,
        "classes": class_labels(target),
        "results": [summarize_model(cv, model, customers_per_row) for cv in cv_results for model in cv.split_results],
        "comparisons": [comparison for cv in cv_results for comparison in compare_pairs(cv)],
        "findings": [*details.get("findings", []), *find_imbalance(target, first.weights), *find_sampling(cv_results)],
        "headline_score": headline_score,
        "featured": featured or _best_model(first, headline_score, economics),
    }

    featured = measurements["featured"]
    if vote := summarize_vote(first, featured, headline_score):
        measurements["neighbours"] = vote
    if target.task == "regression":
        y_true, predictions = first.out_of_fold(featured)
        measurements["fit"] = summarize_regression_fit(
            y_true, predictions.y_pred, first.out_of_fold_weights, customers_per_row
        )
    if campaign := _campaign(first, featured, economics, n_customers):
        measurements["campaign"] = campaign
    return with_verdict(measurements)


def count_customers(details: RunDetails, target: Target) -> int:
    """How many the counts and the profit are for."""
    return details["weighting"]["customers"] if "weighting" in details else len(target.values)


def with_verdict(measurements: Measurements) -> EvaluationSummary:
    """The figures in JSON's types, with today's date and what they mean."""
    measurements = cast(Measurements, _as_json(measurements))
    return {**measurements, "date": datetime.date.today().isoformat(), "verdict": verdict(measurements)}


def _campaign(cv: CVResult, model: str, economics: Economics | None, n_customers: int) -> CampaignSummary | None:
    """None unless the model ranks by a probability or an amount, and the scored rows have something to gain."""
    target, results = cv.target, cv.split_results[model]
    has_amounts = target.task == "regression"
    if not has_amounts and (not isinstance(target, BinaryTarget) or results[0].fold_predictions.probabilities is None):
        return None
    outcomes = outcome_numbers(target)
    if np.ptp(outcomes[cv.test_rows]) == 0:
        if economics is not None:
            raise InputError(
                f"The rows that were scored all have one outcome, so they show no profit. Use {option('cv', 'kfold')}."
            )
        return None
    mean = float(np.average(outcomes, weights=cv.weights))
    if economics is None and mean < MIN_NET_SHARE * np.average(np.abs(outcomes), weights=cv.weights):
        return None
    if mean <= 0 or outcomes[cv.test_rows] @ cv.test_weights <= 0:
        if economics is not None:
            raise InputError(
                f"The amounts of {target.name!r} add up to 0 or less, so there is no total to gain a share of. "
                f"Leave out {option('cost')} and {option('gain')}."
            )
        return None
    rankings = [
        Ranking(
            outcomes[split.test],
            result.fold_predictions.response_scores(target),
            None if cv.weights is None else cv.weights[split.test],
        )
        for split, result in zip(cv.splits, results, strict=True)
    ]
    nonzero_share = float(np.average(outcomes != 0, weights=cv.weights)) if has_amounts else None
    audience = Audience(n_customers, mean * n_customers, cv.n_rows_scored, cv.weights is not None, nonzero_share)
    campaign = summarize_rankings(rankings, audience, economics)
    if has_amounts:
        campaign["p_value"] = ranking_p_value(cv, rankings)
    return campaign


def _headline_score(cv_results: list[CVResult]) -> ScoreName:
    """The score to judge by: accuracy only for many classes of fair sizes, and AUC only if every model has one."""
    target = cv_results[0].target
    if target.task == "regression":
        return "r2"
    if not isinstance(target, BinaryTarget) and not is_imbalanced(target, cv_results[0].weights):
        return "accuracy"
    all_have_auc = all(
        "roc_auc" in estimates and math.isfinite(estimates["roc_auc"].value)
        for cv in cv_results
        for estimates in cv.estimates.values()
    )
    return "roc_auc" if all_have_auc else "balanced_accuracy"


def _best_model(cv: CVResult, score: ScoreName, economics: Economics | None) -> str:
    """Where profit is asked for, the best of those that give probabilities."""
    models = [
        model
        for model, results in cv.split_results.items()
        if model != BASELINE and (economics is None or results[0].predictions.probabilities is not None)
    ]
    return max(models, key=lambda model: cv.estimates[model][score].value)


def _as_json(value: object) -> Json:
    """A copy in JSON's types: NumPy's numbers become Python's, NaN and infinity None, and labels such as dates text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
