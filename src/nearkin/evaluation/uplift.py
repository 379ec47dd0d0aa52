"""Cross-validating an uplift model, and holding its ranking against ranking by response and against chance."""

import functools
import itertools
import time
from typing import NamedTuple

import numpy as np

from nearkin.campaign.economics import Economics
from nearkin.campaign.incremental import UpliftScores, summarize_uplift
from nearkin.campaign.qini import Experiment, qini_coefficients
from nearkin.evaluation.candidates import CandidateModel, Tuning
from nearkin.evaluation.cross_validation import CVResult
from nearkin.evaluation.guards.sampled_folds import find_sampling
from nearkin.evaluation.model_summary import summarize_tunings
from nearkin.evaluation.runners import SplitRunner
from nearkin.evaluation.splits import Split
from nearkin.evaluation.statistics import OVERLAP, Z, z_test
from nearkin.evaluation.summary import RunDetails, count_customers, with_verdict
from nearkin.evaluation.table_candidate import TUNED, TableCandidate
from nearkin.report.schema import (
    BASELINE,
    Comparison,
    EvaluationSummary,
    Measurements,
    ModelSummary,
    Note,
    ScoreSummary,
    class_labels,
    summarize_target,
)
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tabular.uplift.outcomes import find_assignment
from nearkin.tabular.uplift.target import outcome_numbers
from nearkin.voting.targets import BinaryTarget

RESPONSE, UPLIFT = "response", "uplift"  # the names of the two models in a report
MODELS = BASELINE, RESPONSE, UPLIFT


class UpliftFit(NamedTuple):
    """The uplift model on one split."""

    predicted: FloatArray
    seconds: tuple[float, float]  # to fit, and to predict
    tuning: Tuning | None


def evaluate_uplift(
    candidate: TableCandidate,
    by_response: list[CVResult],
    runner: SplitRunner,
    details: RunDetails,
    economics: Economics | None,
) -> EvaluationSummary:
    """`candidate` has a treatment. `by_response` holds the tuned model that has none, under each scheme."""
    target, treatment = candidate.target, candidate.treatment
    assert treatment is not None
    all_rows = np.arange(len(target.values))
    assignment = find_assignment(candidate.rows(all_rows), treatment)
    experiment = Experiment(
        outcome_numbers(target),
        treatment.treated,
        np.ones(len(all_rows)) if candidate.weights is None else candidate.weights,
        assignment.propensities,
        all_rows if candidate.groups is None else candidate.groups,
    )
    findings = [] if assignment.looks_random else [Note(kind="not_randomised", message=assignment.warning)]
    measurements: Measurements = {
        **summarize_target(target),
        **details,
        "classes": class_labels(target),
        "results": [],
        "comparisons": [],
        "findings": [*findings, *details.get("findings", []), *find_sampling(by_response)],
        "headline_score": "qini",
        "featured": UPLIFT,
        "groups": {
            "treatment": treatment.name,
            "control": treatment.control,
            "treated_rows": int(treatment.treated.sum()),
            "control_rows": int((~treatment.treated).sum()),
            "looks_random": assignment.looks_random,
        },
    }
    for cv in (result.by_fold for result in by_response):
        _require_both_groups(cv, treatment.treated)
        tested = experiment.take(cv.test_rows)
        fits = runner.map(functools.partial(_fit_and_predict, candidate), cv.splits, f"Uplift: {cv.scheme}")
        order = _ranks_within_splits([fit.predicted for fit in fits])
        response_order = _ranks_within_splits(_response_scores(cv))
        values, samples = qini_coefficients(tested, [np.zeros(len(order)), response_order, order], cv.seed)
        measurements["results"] += _results(cv, fits, values, samples)
        measurements["comparisons"] += _comparisons(cv, values, samples)
        if "uplift" not in measurements:
            scores = UpliftScores(np.concatenate([fit.predicted for fit in fits]), order, response_order)
            n_customers = count_customers(details, target)
            measurements["uplift"] = summarize_uplift(
                tested, scores, "response" if isinstance(target, BinaryTarget) else "amount", n_customers, economics
            )
            tuning = summarize_tunings([fit.tuning for fit in fits], None)
            measurements["chosen"], measurements["column_shares"] = tuning["chosen"], tuning["column_shares"]
    return with_verdict(measurements)


def _require_both_groups(cv: CVResult, treated: BoolArray) -> None:
    for rows in itertools.chain([cv.test_rows], (split.train for split in cv.splits)):
        if treated[rows].all() or not treated[rows].any():
            raise InputError(
                "Uplift needs both contacted rows and controls to learn from and to score, but a split has only one "
                f"group. Use {option('cv', 'kfold')}, or more {option('folds')}."
            )


def _standard_error(samples: FloatArray) -> float:
    """Of a cross-validated figure, from its bootstrap samples."""
    return float(np.sqrt(OVERLAP * samples.var(ddof=1)))


def _fit_and_predict(candidate: CandidateModel, split: Split) -> UpliftFit:
    started = time.perf_counter()
    model = candidate.fit(split.train)
    fitted = time.perf_counter()
    predicted = model.predict(split.test).y_pred
    return UpliftFit(predicted, (fitted - started, time.perf_counter() - fitted), model.tuning)


def _response_scores(cv: CVResult) -> list[FloatArray]:
    return [result.predictions.response_scores(cv.target) for result in cv.split_results[TUNED]]


def _ranks_within_splits(scores: list[FloatArray]) -> FloatArray:
    """Between 0 and 1. Two fitted models' scores are never ranked against each other."""
    return np.concatenate([(average_ranks(in_split) - 0.5) / len(in_split) for in_split in scores])


def _results(cv: CVResult, fits: list[UpliftFit], values: FloatArray, samples: FloatArray) -> list[ModelSummary]:
    of_response = [(result.fit_seconds, result.predict_seconds) for result in cv.split_results[TUNED]]
    results = []
    for i, seconds in enumerate(([(0.0, 0.0)], of_response, [fit.seconds for fit in fits])):
        error = _standard_error(samples[:, i])
        margin = Z * error
        fit_seconds, predict_seconds = np.median(seconds, axis=0)
        results.append(
            ModelSummary(
                model=MODELS[i],
                scheme=cv.scheme,
                splits=len(cv.splits),
                rows_scored=cv.n_rows_scored,
                fit_seconds=fit_seconds,
                predict_seconds=predict_seconds,
                scores={
                    "qini": ScoreSummary(mean=values[i], sd=error, low=values[i] - margin, high=values[i] + margin)
                },
                on_fitted_rows={},
            )
        )
    return results


def _comparisons(cv: CVResult, values: FloatArray, samples: FloatArray) -> list[Comparison]:
    comparisons = []
    for b, a in itertools.combinations(range(len(MODELS)), 2):
        difference, error = values[a] - values[b], _standard_error(samples[:, a] - samples[:, b])
        p_value = z_test(difference, error) if error else 1.0
        comparisons.append(
            Comparison(
                a=MODELS[a],
                b=MODELS[b],
                scheme=cv.scheme,
                score="qini",
                difference=difference,
                p_value=p_value,
                test="bootstrap",
            )
        )
    return comparisons
