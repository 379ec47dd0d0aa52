"""The scores of one set of predictions."""

from typing import NamedTuple

import numpy as np

from nearkin.campaign.ranking import Ranking
from nearkin.voting import scores
from nearkin.voting.targets import Target

RANGES = {"log_loss": (0, np.inf), "lift": (0, 10), "rmse": (0, np.inf), "mae": (0, np.inf), "r2": (-np.inf, 1)}


class Predicted(NamedTuple):
    decided: np.ndarray  # numbers, or positions in the classes
    ranking: np.ndarray | None = None  # [row, class], higher for likelier
    probabilities: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Predicted":
        return Predicted(*(part if part is None else part[rows] for part in self))  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: list["Predicted"]) -> "Predicted":
        return cls(*(None if own[0] is None else np.concatenate(own) for own in zip(*parts, strict=True)))  # type: ignore[arg-type]


def hit_score(target: Target, truth: np.ndarray, decided: np.ndarray) -> float:
    """Accuracy, or R²."""
    return float(scores.r2(truth, decided[:, None])[0] if target.classes is None else (truth == decided).mean())


def all_scores(target: Target, truth: np.ndarray, predicted: Predicted) -> dict[str, float]:
    """For more than two classes, a score of one class against the rest is the mean over the classes present."""
    decided = predicted.decided
    if target.classes is None:
        errors = decided - truth
        return {
            "r2": hit_score(target, truth, decided),
            "rmse": np.sqrt((errors**2).mean()),
            "mae": np.abs(errors).mean(),
        }
    each: dict[str, list] = {}
    for label in np.unique(truth) if target.positive is None else [target.positive]:
        positive, called = truth == label, (decided == label)[:, None]
        own = {score.__name__: score(positive, called)[0] for score in (scores.precision, scores.recall, scores.f1)}
        if predicted.ranking is not None:
            own |= dict.fromkeys(["roc_auc", "average_precision", "lift"], np.nan)
            if 0 < positive.sum() < len(positive):
                ranking = Ranking(positive, predicted.ranking[:, label])
                own |= {
                    "roc_auc": ranking.roc_auc(),
                    "average_precision": ranking.average_precision(),
                    "lift": 10 * ranking.gain(0.1),
                }
        for name, value in own.items():
            each.setdefault(name, []).append(value)
    result = {
        "accuracy": hit_score(target, truth, decided),
        "balanced_accuracy": scores.balanced_accuracy(truth, decided[:, None])[0],
    }
    result |= {name: np.mean(values) for name, values in each.items()}
    if predicted.probabilities is not None:
        result["log_loss"] = scores.log_losses(truth, predicted.probabilities[:, None]).mean()
    return result
