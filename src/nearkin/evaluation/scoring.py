"""A model's predictions for some rows, and their scores."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np

from nearkin.campaign.ranking import N_DECILES, Ranking
from nearkin.report.schema import RANKING_SCORES, ScoreName
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.voting import scorers
from nearkin.voting.rule import winners
from nearkin.voting.targets import BinaryTarget, ClassTarget, Target

Scores: TypeAlias = dict[ScoreName, float]  # NaN where the rows leave one undefined

SCORE_RANGES: dict[ScoreName, tuple[float, float]] = {  # the others lie between 0 and 1
    "log_loss": (0, np.inf),
    "lift": (0, N_DECILES),
    "rmse": (0, np.inf),
    "mae": (0, np.inf),
    "r2": (-np.inf, 1),
}


class Predictions(NamedTuple):
    """What a model says about some rows. Classes are given by their positions in the target's `classes`."""

    y_pred: np.ndarray  # a class or an amount for each row
    y_score: FloatArray | None = None  # [row, class], higher for likelier: probabilities or a decision function
    probabilities: FloatArray | None = None  # [row, class]
    without_vote: "Predictions | None" = None  # by a table model's score model alone; lost in `take` and `concatenate`

    @classmethod
    def from_values(cls, target: Target, values: FloatArray) -> Self:
        """From [row, class] of probabilities, or [row, 1] of amounts."""
        if target.task == "regression":
            return cls(values[:, 0])
        return cls(winners(values), y_score=values, probabilities=values)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """The predictions of one model for several sets of rows, end to end."""
        y_scores = [part.y_score for part in parts if part.y_score is not None]
        probabilities = [part.probabilities for part in parts if part.probabilities is not None]
        return cls(
            np.concatenate([part.y_pred for part in parts]),
            np.concatenate(y_scores) if y_scores else None,
            np.concatenate(probabilities) if probabilities else None,
        )

    def response_scores(self, target: Target) -> FloatArray:
        """What a campaign ranks by: the amount, or the probability of the positive class, which must be there."""
        if not isinstance(target, BinaryTarget):
            return self.y_pred
        assert self.probabilities is not None
        return self.probabilities[:, target.positive]

    def take(self, rows: IntArray) -> "Predictions":
        return Predictions(
            self.y_pred[rows],
            None if self.y_score is None else self.y_score[rows],
            None if self.probabilities is None else self.probabilities[rows],
        )


def default_score_name(target: Target) -> ScoreName:
    """What a scikit-learn estimator's `score` method gives."""
    return "r2" if target.task == "regression" else "accuracy"


def weights_of(weights: FloatArray | None, rows: IntArray) -> FloatArray | None:
    """The weights of these rows, with a mean of 1. None means that all rows count the same."""
    return None if weights is None else weights[rows] / weights[rows].mean()


def default_score(target: Target, y_true: np.ndarray, y_pred: np.ndarray, weights: FloatArray | None) -> float:
    """R² or accuracy."""
    if target.task == "regression":
        return float(scorers.r2(y_true, y_pred[:, None], weights)[0])
    return float(np.average(y_true == y_pred, weights=weights))


def compute_scores(
    target: Target, y_true: np.ndarray, predictions: Predictions, weights: FloatArray | None = None
) -> Scores:
    """Every score that suits the target and that these predictions allow."""
    if target.task == "classification":
        return _classification_scores(target, y_true, predictions, weights)
    errors = predictions.y_pred - y_true
    return {
        "r2": default_score(target, y_true, predictions.y_pred, weights),
        "rmse": np.sqrt(np.average(errors**2, weights=weights)),
        "mae": np.average(np.abs(errors), weights=weights),
    }


def _classification_scores(
    target: ClassTarget, y_true: IntArray, predictions: Predictions, weights: FloatArray | None
) -> Scores:
    """With more than two classes, a score of one class against the rest is the mean over the classes present."""
    actual, predicted, hits = label_totals(target, y_true, predictions.y_pred, weights)
    scored = scored_classes(target, y_true)
    recalls = shares_of(hits, actual)
    result: Scores = {
        "accuracy": default_score(target, y_true, predictions.y_pred, weights),
        "balanced_accuracy": recalls[actual > 0].mean(),
        "precision": shares_of(hits, predicted)[scored].mean(),
        "recall": recalls[scored].mean(),
        "f1": shares_of(2 * hits, actual + predicted)[scored].mean(),
    }
    if predictions.y_score is not None:
        by_class = [ranking_scores(y_true == label, predictions.y_score[:, label], weights) for label in scored]
        for name in RANKING_SCORES:
            result[name] = np.mean([class_scores[name] for class_scores in by_class]).item()
    if predictions.probabilities is not None:
        losses = scorers.log_losses(y_true, predictions.probabilities[:, None])[:, 0]
        result["log_loss"] = np.average(losses, weights=weights)
    return result


def label_totals(target: ClassTarget, y_true: IntArray, y_pred: IntArray, weights: FloatArray | None) -> FloatArray:
    """[actual, predicted or both, class]: the number of such rows, or their weight."""
    is_right = y_true == y_pred
    counted = (y_true, weights), (y_pred, weights), (y_true, is_right if weights is None else is_right * weights)
    return np.array([np.bincount(labels, counts, len(target.classes)) for labels, counts in counted])


def shares_of(hits: np.ndarray, trials: np.ndarray) -> FloatArray:
    """0 where there are no trials."""
    return np.divide(hits, trials, out=np.zeros(len(hits)), where=trials > 0).clip(max=1)


def scored_classes(target: ClassTarget, y_true: IntArray) -> list[int]:
    """The classes that are each scored against the rest."""
    return [target.positive] if isinstance(target, BinaryTarget) else np.unique(y_true).tolist()


def ranking_scores(is_positive: BoolArray, y_score: FloatArray, weights: FloatArray | None = None) -> Scores:
    if is_positive.all() or not is_positive.any():
        return dict.fromkeys(RANKING_SCORES, np.nan)
    ranking = Ranking(is_positive, y_score, weights)
    return {
        "roc_auc": ranking.roc_auc(),
        "average_precision": ranking.average_precision(),
        "lift": N_DECILES * float(ranking.gain(1 / N_DECILES)),
    }
