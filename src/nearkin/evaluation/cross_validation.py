"""Fitting and scoring candidate models on the same splits."""

import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.campaign.qini import bootstrap_counts
from nearkin.evaluation.candidates import CandidateModel, Tuning
from nearkin.evaluation.runners import SplitRunner
from nearkin.evaluation.scoring import Predictions, Scores, compute_scores, default_score, weights_of
from nearkin.evaluation.splits import Split
from nearkin.report.schema import RANKING_SCORES, SchemeName, ScoreName
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.groups import group_numbers
from nearkin.voting.targets import Target

MAX_TRAIN_ROWS_SCORED = 1000


class SplitResult(NamedTuple):
    """How one model did on one split."""

    predictions: Predictions  # for the test rows
    fold_predictions: Predictions  # by the split's one model: the same, except under leave-one-out
    test_scores: Scores  # of `fold_predictions`
    train_score: float  # accuracy or R² on a sample of the training rows, to show how far the model overfits
    fit_seconds: float
    predict_seconds: float
    tuning: Tuning | None


def fit_and_score(
    candidates: Mapping[str, CandidateModel],
    target: Target,
    split: Split,
    leave_one_out: bool = False,
    weights: FloatArray | None = None,
) -> dict[str, SplitResult]:
    """Fit each candidate on the split's training rows, and score it on the test rows."""
    train = split.train
    train_sample = _stratified_sample(train, target)
    results = {}
    for name, candidate in candidates.items():
        started = time.perf_counter()
        model = candidate.fit(train)
        fitted = time.perf_counter()
        predictions = model.predict_leave_one_out(split.test) if leave_one_out else model.predict(split.test)
        predicted = time.perf_counter()
        fold_predictions = model.predict(split.test) if leave_one_out else predictions
        on_sample = model.predict(train_sample).y_pred
        results[name] = SplitResult(
            predictions=predictions,
            fold_predictions=fold_predictions,
            test_scores=compute_scores(
                target, target.values[split.test], fold_predictions, weights_of(weights, split.test)
            ),
            train_score=default_score(
                target, target.values[train_sample], on_sample, weights_of(weights, train_sample)
            ),
            fit_seconds=fitted - started,
            predict_seconds=predicted - fitted,
            tuning=model.tuning,
        )
    return results


def _stratified_sample(rows: IntArray, target: Target) -> IntArray:
    """Up to `MAX_TRAIN_ROWS_SCORED` of the rows, evenly spaced in order of their target values."""
    step = 1 + len(rows) // MAX_TRAIN_ROWS_SCORED
    order = np.argsort(target.values[rows], kind="stable")
    return rows[order[step // 2 :: step]]


class ScoreEstimate(NamedTuple):
    """One score of one model, and how it varies. Two models' `samples` are paired, being from the same rows."""

    value: float
    samples: FloatArray  # one for each split, or for each bootstrap sample of the rows
    is_bootstrapped: bool = False


@dataclass(frozen=True)
class CVResult:
    """How each model did on each split of one scheme."""

    scheme: SchemeName
    target: Target
    groups: IntArray | None
    seed: int
    splits: list[Split]
    split_results: dict[str, list[SplitResult]]  # by model
    weights: FloatArray | None = None  # of every row, with a mean of 1

    @functools.cached_property
    def test_to_train_ratio(self) -> float:
        return sum(len(split.test) for split in self.splits) / sum(split.n_train for split in self.splits)

    @functools.cached_property
    def by_fold(self) -> "CVResult":
        """What the folds of leave-one-out show as plain k-fold. Any other scheme's result is its own."""
        if self.scheme != "loo":
            return self
        split_results = {
            model: [result._replace(predictions=result.fold_predictions) for result in results]
            for model, results in self.split_results.items()
        }
        return replace(self, scheme="kfold", split_results=split_results)

    @functools.cached_property
    def test_rows(self) -> IntArray:
        """The test sets, laid end to end."""
        return np.concatenate([split.test for split in self.splits])

    @functools.cached_property
    def test_groups(self) -> IntArray:
        """The group of each of `test_rows`, numbered from 0. Without groups, each row is its own."""
        rows = self.test_rows
        return group_numbers(rows if self.groups is None else self.groups[rows])

    @functools.cached_property
    def test_weights(self) -> FloatArray:
        """The weight of each of `test_rows`, with a mean of 1."""
        weights = weights_of(self.weights, self.test_rows)
        return np.ones(len(self.test_rows)) if weights is None else weights

    @functools.cached_property
    def design_effect(self) -> float:
        """How many of these weighted rows tell as much as one row would if all weights were equal, after Kish."""
        return float((self.test_weights**2).mean())

    @property
    def out_of_fold_weights(self) -> FloatArray | None:
        """Those of the rows of `out_of_fold`, on the scale of `weights`."""
        return None if self.weights is None else self.weights[self._tested[0]]

    @property
    def n_rows_scored(self) -> int:
        return len(self._tested[0])

    @functools.cached_property
    def _tested(self) -> tuple[IntArray, IntArray]:
        """The rows that were tested, each once, and where each first comes among the test sets laid end to end."""
        return np.unique(self.test_rows, return_index=True)

    def pooled(self, model: str) -> tuple[np.ndarray, Predictions]:
        """The true value and the prediction of each of `test_rows`."""
        predictions = Predictions.concatenate([result.predictions for result in self.split_results[model]])
        return self.target.values[self.test_rows], predictions

    def out_of_fold(self, model: str) -> tuple[np.ndarray, Predictions]:
        """The true value of each row that was tested, and the first prediction of it, like `cross_val_predict`."""
        rows, first_positions = self._tested
        _, predictions = self.pooled(model)
        return self.target.values[rows], predictions.take(first_positions)

    def split_scores(self, model: str) -> dict[ScoreName, FloatArray]:
        """Each score on each split."""
        return _by_score_name([result.test_scores for result in self.split_results[model]])

    @functools.cached_property
    def estimates(self) -> dict[str, dict[ScoreName, ScoreEstimate]]:
        """Each score of each model."""
        if self.scheme == "loo":
            estimate = self._estimate_leaving_one_out
        elif self.target.task == "regression":
            estimate = self._estimate_from_all_errors
        else:
            estimate = self._estimate_from_splits
        return {model: estimate(model) for model in self.split_results}

    def _estimate_from_splits(self, model: str) -> dict[ScoreName, ScoreEstimate]:
        by_name = self.split_scores(model)
        return {name: ScoreEstimate(_mean_of_defined(samples), samples) for name, samples in by_name.items()}

    def _estimate_from_all_errors(self, model: str) -> dict[ScoreName, ScoreEstimate]:
        """The scores of all test rows together, since a mean over splits would hide the few with huge errors.

        A split's sample is the score plus that split's pull on it, by the delta method. So they average to the score.
        """
        y_true, predictions = self.pooled(model)
        weights = self.test_weights
        overall = compute_scores(self.target, y_true, predictions, weights)
        errors = predictions.y_pred - y_true
        sizes = np.array([len(split.test) for split in self.splits])
        squared_deviations = (y_true - np.average(y_true, weights=weights)) ** 2
        variance = np.average(squared_deviations, weights=weights) or np.inf  # a constant target's R² does not vary
        pulls: dict[ScoreName, FloatArray] = {
            "r2": ((1 - overall["r2"]) * squared_deviations - errors**2) / variance,
            "rmse": (errors**2 - overall["rmse"] ** 2) / (2 * overall["rmse"] or 1),
            "mae": np.abs(errors) - overall["mae"],
        }
        starts = sizes.cumsum() - sizes
        return {
            name: ScoreEstimate(overall[name], overall[name] + np.add.reduceat(weights * pull, starts) / sizes.mean())
            for name, pull in pulls.items()
        }

    def _estimate_leaving_one_out(self, model: str) -> dict[ScoreName, ScoreEstimate]:
        """The scores of all rows together, except that ranking scores are the folds'.

        A model fitted without a responder scores everyone lower, so its score cannot be ranked against another model's.
        """
        y_true, predictions = self.pooled(model)
        unranked = predictions._replace(y_score=None)
        weights = weights_of(self.weights, self.test_rows)
        overall = compute_scores(self.target, y_true, unranked, weights)
        resampled = _by_score_name(
            [
                compute_scores(self.target, y_true[drawn], unranked.take(drawn), weights_of(weights, drawn))
                for drawn in self._bootstrap()
            ]
        )
        return {
            name: of_folds if name in RANKING_SCORES else ScoreEstimate(overall[name], resampled[name], True)
            for name, of_folds in self.by_fold.estimates[model].items()
        }

    def _bootstrap(self) -> Iterator[IntArray]:
        """Bootstrap samples of positions in `test_rows`, drawn by whole groups. Every call gives the same ones."""
        groups = self.test_groups
        for times_drawn in bootstrap_counts(groups, self.seed):
            yield np.arange(len(groups)).repeat(times_drawn[groups])


def _by_score_name(samples: list[Scores]) -> dict[ScoreName, FloatArray]:
    return {name: np.array([scores[name] for scores in samples]) for name in samples[0]}


def _mean_of_defined(samples: FloatArray) -> float:
    return samples[~np.isnan(samples)].mean() if np.isfinite(samples).any() else np.nan


@dataclass(frozen=True)
class CrossValidator:
    """Named candidate models of one target, and where to run them."""

    candidates: Mapping[str, CandidateModel]
    target: Target
    groups: IntArray | None
    seed: int
    runner: SplitRunner
    weights: FloatArray | None = None

    def run(self, scheme: SchemeName, splits: list[Split]) -> CVResult:
        """Fit and score every candidate on every split of a scheme."""
        work = functools.partial(
            fit_and_score, self.candidates, self.target, leave_one_out=scheme == "loo", weights=self.weights
        )
        by_split = self.runner.map(work, splits, f"Cross-validating: {scheme}")
        by_model = {model: [results[model] for results in by_split] for model in self.candidates}
        return CVResult(scheme, self.target, self.groups, self.seed, splits, by_model, self.weights)
