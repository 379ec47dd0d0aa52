"""How much each training row counts: the user's weights, and those that correct a sample to its true base rate."""

import numpy as np

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tabular.positive import require_clear_positive
from nearkin.voting.targets import BinaryTarget, Label, Target


def check_base_rate(base_rate: float | None) -> None:
    is_valid = base_rate is None or (isinstance(base_rate, float | np.floating) and 0 < base_rate < 1)
    require(is_valid, "base_rate", "a share between 0 and 1, such as 0.05 for 5%", base_rate)


def weighted_rows(
    target: Target, rows: IntArray, sample_weight: FloatArray | None, base_rate: float | None, positive: Label | None
) -> tuple[Target, IntArray, FloatArray | None]:
    """The target and the numbers of the rows whose weight is above 0, and their `row_weights`.

    `positive` is the class that the user named, if any.
    """
    if sample_weight is not None and not sample_weight.all():
        kept = np.flatnonzero(sample_weight)
        if not len(kept):
            raise InputError("Every row's weight is zero. Give some rows a weight.")
        had_several_values = np.ptp(target.values) > 0
        target, rows, sample_weight = target.take(kept), rows[kept], sample_weight[kept]
        if had_several_values and not np.ptp(target.values):
            raise InputError(f"The rows with a weight above zero all have one class or value of {target.name!r}.")
    if base_rate is not None and isinstance(target, BinaryTarget):
        require_clear_positive(target, positive)
    return target, rows, row_weights(target, sample_weight, base_rate)


def row_weights(target: Target, sample_weight: FloatArray | None, base_rate: float | None) -> FloatArray | None:
    """Weights with a mean of 1, or None if all are equal. Every `sample_weight` must be above 0.

    With a `base_rate`, the responders together get that share of the weight.

    >>> target = BinaryTarget("bought", np.array([1, 1, 0, 0]), np.array(["no", "yes"]), positive=1)
    >>> row_weights(target, None, base_rate=0.1).tolist()
    [0.2, 0.2, 1.8, 1.8]
    """
    check_base_rate(base_rate)
    weights = np.ones(len(target.values)) if sample_weight is None else sample_weight / sample_weight.max()
    if base_rate is not None:
        responded = _responders(target)
        totals = np.where(responded, weights @ responded, weights @ ~responded)
        weights = weights / totals * np.where(responded, float(base_rate), 1 - float(base_rate))
    return None if np.ptp(weights) == 0 else weights / weights.mean()


def _responders(target: Target) -> BoolArray:
    if isinstance(target, BinaryTarget):
        responded = target.values == target.positive
    elif target.task == "regression":
        responded = target.values != 0
    else:
        raise InputError(
            f"A base rate needs a target with two classes, or amounts that may be 0, but {target.name!r} has "
            f"{len(target.classes)} classes. Give each row a weight instead."
        )
    if responded.all() or not responded.any():
        raise InputError(
            f"A base rate needs rows that responded and rows that did not, but {target.name!r} has one kind."
        )
    return responded
