"""The `class_weight` parameter, as a factor for each class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import FloatArray
from nearkin.voting.targets import ClassifierTarget, MultiOutputTarget

OutputWeight: TypeAlias = Literal["balanced"] | dict[Any, float]  # the keys are labels
ClassWeight: TypeAlias = OutputWeight | Sequence[OutputWeight] | None


def with_class_weight(
    target: ClassifierTarget, class_weight: ClassWeight, totals: list[FloatArray]
) -> ClassifierTarget:
    """The target with its votes weighted. `totals[output][class]` is the total sample weight of a class."""
    if class_weight is None:
        return target
    rules = class_weight if isinstance(class_weight, list | tuple) else [class_weight] * len(target.outputs)
    require(
        len(rules) == len(target.outputs),
        "class_weight",
        "one setting, or a list with one for each output",
        class_weight,
    )
    outputs = tuple(
        replace(output, class_weight=_factors(rule, output.classes, total))
        for output, rule, total in zip(target.outputs, rules, totals, strict=True)
    )
    return MultiOutputTarget(outputs) if isinstance(target, MultiOutputTarget) else outputs[0]


def _factors(rule: ClassWeight, classes: np.ndarray, totals: FloatArray) -> FloatArray:
    if not isinstance(rule, dict):
        require(rule == "balanced", "class_weight", "None, 'balanced' or a dict", rule)
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    labels = classes.tolist()
    unweighted = set(labels) - set(rule)
    # A fold may lack a class, so a stray key is a mistake only if some class is left without a weight.
    if unweighted and set(rule) - set(labels):
        raise InputError(f"The classes, {sorted(unweighted)}, are not in class_weight, which has {list(rule)}.")
    factors = np.array([rule.get(label, 1.0) for label in labels], dtype=np.float64)
    require(np.isfinite(factors).all() and factors.min() >= 0, "class_weight", "finite and not negative", rule)
    return factors
