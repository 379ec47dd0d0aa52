"""Class imbalance: where one class has most of the rows, a model with no skill has a high accuracy."""

from nearkin.report.schema import Note
from nearkin.runtime.types import FloatArray
from nearkin.voting.targets import ClassTarget, Target

MIN_IMBALANCED_SHARE = 0.7  # of the largest class


def _class_shares(target: ClassTarget, weights: FloatArray | None) -> FloatArray:
    totals = target.class_totals(weights)
    return totals / totals.sum()


def is_imbalanced(target: ClassTarget, weights: FloatArray | None) -> bool:
    return bool(_class_shares(target, weights).max() >= MIN_IMBALANCED_SHARE)


def find_imbalance(target: Target, weights: FloatArray | None) -> list[Note]:
    if target.task == "regression" or not is_imbalanced(target, weights):
        return []
    shares = _class_shares(target, weights)
    label = target.classes.tolist()[shares.argmax()]
    message = (
        f"Always answering {label!r} is right {shares.max():.1%} of the time, so accuracy misleads. "
        "Judge by the ranking scores: AUC, average precision and lift."
    )
    return [Note(kind="imbalance", message=message)]
