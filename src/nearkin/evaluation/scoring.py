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

    def take(self, rows: IntArray) -> "Predictions":
        return Predictions(
            self.y_pred[rows],
            None if self.y_score is None else self.y_score[rows],
            None if self.probabilities is None else self.probabilities[rows],
        )


def default_score_name(target: Target) -> ScoreName:
    """What a scikit-learn estimator's `score` method gives."""
    return "r2" if target.task == "regression" else "accuracy"


def default_score(target: Target, y_true: np.ndarray, y_pred: np.ndarray) -> float:
    """R² or accuracy."""
    if target.task == "regression":
        return float(scorers.r2(y_true, y_pred[:, None])[0])
    return float((y_true == y_pred).mean())


def compute_scores(target: Target, y_true: np.ndarray, predictions: Predictions) -> Scores:
    """Every score that suits the target and that these predictions allow."""
    if target.task == "classification":
        return _classification_scores(target, y_true, predictions)
    errors = predictions.y_pred - y_true
    return {
        "r2": default_score(target, y_true, predictions.y_pred),
        "rmse": np.sqrt((errors**2).mean()),
        "mae": np.abs(errors).mean(),
    }


def _classification_scores(target: ClassTarget, y_true: IntArray, predictions: Predictions) -> Scores:
    """With more than two classes, a score of one class against the rest is the mean over the classes present."""
    result: Scores = {
        "accuracy": default_score(target, y_true, predictions.y_pred),
        "balanced_accuracy": scorers.balanced_accuracy(y_true, predictions.y_pred[:, None])[0],
    }
    by_class = [_one_vs_rest_scores(positive, y_true, predictions) for positive in scored_classes(target, y_true)]
    for name in by_class[0]:
        result[name] = np.mean([class_scores[name] for class_scores in by_class]).item()
    if predictions.probabilities is not None:
        result["log_loss"] = scorers.log_losses(y_true, predictions.probabilities[:, None]).mean()
    return result


def scored_classes(target: ClassTarget, y_true: IntArray) -> list[int]:
    """The classes that are each scored against the rest."""
    return [target.positive] if isinstance(target, BinaryTarget) else np.unique(y_true).tolist()


def _one_vs_rest_scores(positive: int, y_true: IntArray, predictions: Predictions) -> Scores:
    is_positive = y_true == positive
    predicted_positive = (predictions.y_pred == positive)[:, None]  # `voting.scores` takes a column for each model
    result: Scores = {
        "precision": scorers.precision(is_positive, predicted_positive)[0],
        "recall": scorers.recall(is_positive, predicted_positive)[0],
        "f1": scorers.f1(is_positive, predicted_positive)[0],
    }
    if predictions.y_score is not None:
        result |= ranking_scores(is_positive, predictions.y_score[:, positive])
    return result


def ranking_scores(is_positive: BoolArray, y_score: FloatArray) -> Scores:
    if is_positive.all() or not is_positive.any():
        return dict.fromkeys(RANKING_SCORES, np.nan)
    ranking = Ranking(is_positive, y_score)
    return {
        "roc_auc": ranking.roc_auc(),
        "average_precision": ranking.average_precision(),
        "lift": N_DECILES * float(ranking.gain(1 / N_DECILES)),
    }
