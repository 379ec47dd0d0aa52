"""Class imbalance: where one class has most of the rows, a model with no skill has a high accuracy."""

from nearkin.report.schema import Note
from nearkin.voting.targets import ClassTarget, Target

MIN_IMBALANCED_SHARE = 0.7  # of the largest class


def _largest_share(target: ClassTarget) -> float:
    return target.class_totals().max() / len(target.values)


def is_imbalanced(target: ClassTarget) -> bool:
    return _largest_share(target) >= MIN_IMBALANCED_SHARE


def find_imbalance(target: Target) -> list[Note]:
    if target.task == "regression" or not is_imbalanced(target):
        return []
    label = target.classes.tolist()[target.class_totals().argmax()]
    message = (
        f"Always answering {label!r} is right {_largest_share(target):.1%} of the time, so accuracy misleads. "
        "Judge by the ranking scores: AUC, average precision and lift."
    )
    return [Note(kind="imbalance", message=message)]
