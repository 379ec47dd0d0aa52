"""Turning a table's rows into voters: learn the distance, and give every row its coordinates and its scores."""

import numpy as np

from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import FloatArray
from nearkin.tables.table import Table
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.distance import DistanceOptions, LearnedDistance
from nearkin.tabular.distance_learning import Learned, learn_distance
from nearkin.tabular.encoders import stack_bins
from nearkin.tabular.held_out import CrossFitted
from nearkin.tabular.sample import TrainingSample
from nearkin.tabular.score_model.model import information
from nearkin.tabular.significance import is_clearly_lower
from nearkin.tabular.tails import Cap, find_cap
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.voting.targets import Target


def fit_voters(
    table: Table,
    target: Target,
    weights: FloatArray | None,
    sample: TrainingSample,
    options: DistanceOptions,
    n_jobs: int | None,
) -> tuple[LearnedDistance, CrossFitted]:
    """The `sample` is of the same table, target and weights."""
    with serial_blas:
        (distance, columns, score_fit), sample, cap = _learn_with_any_cap(sample, options, n_jobs)
    fold_models = score_fit.fold_models if score_fit and distance.score_model else []

    # The sample's rows keep their cross-fitted encodings. The rest taught nothing, so they count as new.
    of_sample = distance.project(distance.weigh(columns))
    if len(sample.rows) == table.n_rows:
        coordinates = np.empty_like(of_sample)
        fold_scores = np.empty((len(fold_models), len(sample.responses), table.n_rows), np.float32)
    else:
        coordinates, fold_scores = distance.locate_with(table, fold_models, n_jobs)
    coordinates[sample.rows] = of_sample
    if not (score_fit and fold_models):
        return distance, CrossFitted(TrainingSet.build(coordinates, target, weights, None), sample, None)

    bins = stack_bins(columns)
    for model, scores in zip(fold_models, fold_scores, strict=True):
        scores[:, sample.rows] = model.scores(bins)
    adjustment = Adjustment.fit(sample, fold_scores.mean(axis=0), cap)
    training = TrainingSet.build(coordinates, target, weights, adjustment)
    return distance, CrossFitted(training, sample, fold_scores, information(score_fit, sample))


def _learn_with_any_cap(
    sample: TrainingSample, options: DistanceOptions, n_jobs: int | None
) -> tuple[Learned, TrainingSample, Cap | None]:
    """Cap a heavy tail, unless the columns clearly explain it. The sample returned has the amounts that were used."""
    uncapped = learn_distance(sample, options, n_jobs)
    amounts = sample.target.values
    is_amount = sample.target.task == "regression" and not isinstance(sample.target, UpliftTarget)
    if not is_amount or not uncapped.score_fit or not (cap := find_cap(amounts, sample.weights)):
        return uncapped, sample, None
    capped_sample = sample.with_amounts(cap.apply(amounts))
    capped = learn_distance(capped_sample, options, n_jobs)

    def squared_errors(learned: Learned, taught_by: TrainingSample) -> FloatArray:
        assert learned.score_fit is not None
        scores = learned.score_fit.held_out
        return (Adjustment.fit(taught_by, scores, None).expected(scores)[:, 0] - amounts) ** 2

    if is_clearly_lower(squared_errors(uncapped, sample), squared_errors(capped, capped_sample), sample.weights):
        return uncapped, sample, None
    return capped, capped_sample, cap
