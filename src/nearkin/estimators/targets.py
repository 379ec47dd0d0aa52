"""Targets to ballots, and tallies back to labels, probabilities or numbers."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from nearkin.runtime.errors import InputError, require
from nearkin.voting.rule import shares, winners
from nearkin.voting.weighted_targets import WeightedTargets, for_classes, for_numbers


def class_labels(y: np.ndarray) -> np.ndarray:
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        y = y[:, 0]
    if y.dtype.kind == "O":
        if any(label is None for label in y.flat):
            raise InputError("y has missing labels (None). Drop those rows.")
    elif y.dtype.kind == "f":
        check_classification_targets(y)
    return y


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with the inverse. Text is hashed first, so that only the distinct labels are sorted."""
    try:
        if labels.dtype.kind != "O":
            classes = np.unique(labels)
            return classes, np.searchsorted(classes, labels)
        numbers = {label: number for number, label in enumerate(sorted(set(labels)))}
    except TypeError:
        raise InputError("Unknown label type: y mixes labels that cannot be ordered. Convert them to text.") from None
    if any(isinstance(label, float) and not label.is_integer() for label in numbers):
        raise InputError("Unknown label type: continuous. Use a regressor, or turn y into classes.")
    return np.fromiter(numbers, object, len(numbers)), np.fromiter(map(numbers.get, labels), np.int64, len(labels))


class Classes:
    """One block of tally columns for each output."""

    def __init__(self, y: np.ndarray, weights: np.ndarray, class_weight: Any = None, known: Any = None) -> None:
        """`known` lists, for each output, classes to include even if y lacks them."""
        self.several, self.shape = y.ndim == 2, y.shape[1:]
        outputs = list(y.T) if self.several else [y]
        if known is not None:
            outputs = [np.concatenate(pair) for pair in zip(outputs, known, strict=True)]
        self.classes, codes = zip(*map(distinct_labels, outputs), strict=True)
        ends = np.cumsum([len(classes) for classes in self.classes]).tolist()
        self.blocks = [slice(end - len(classes), end) for end, classes in zip(ends, self.classes, strict=True)]
        self.width = ends[-1]
        columns = np.column_stack([own[: len(y)] + block.start for own, block in zip(codes, self.blocks, strict=True)])
        self.ballots: WeightedTargets = for_classes(columns, weights)
        self.totals = np.bincount(self.ballots.columns, self.ballots.amounts, self.width)
        self.weigh(class_weight)

    def weigh(self, class_weight: Any) -> None:
        self.factors = None
        if class_weight is not None:
            rules = class_weight if isinstance(class_weight, list) else [class_weight] * len(self.blocks)
            require(len(rules) == len(self.blocks), "class_weight", "one dict for each output", class_weight)
            parts = zip(rules, self.classes, self.blocks, strict=True)
            self.factors = np.concatenate([_class_factors(rule, own, self.totals[block]) for rule, own, block in parts])

    def codes(self) -> list[np.ndarray]:
        """For each output, the position of each training row's label among its classes."""
        columns = self.ballots.columns.reshape(-1, len(self.blocks))
        return [columns[:, output] - block.start for output, block in enumerate(self.blocks)]

    def values(self) -> np.ndarray:
        return self._stacked(self.codes())

    def _stacked(self, codes: list[np.ndarray]) -> np.ndarray:
        labels = [classes[own] for classes, own in zip(self.classes, codes, strict=True)]
        return np.stack(labels, axis=-1) if self.several else labels[0]

    def votes(self, tallies: np.ndarray) -> np.ndarray:
        return tallies if self.factors is None else tallies * self.factors

    def probabilities(self, tallies: np.ndarray) -> np.ndarray:
        """The outputs' probabilities, side by side."""
        votes = self.votes(tallies)
        parts = [
            shares(votes[..., block], np.einsum("...c->...", votes[..., block])[..., None]) for block in self.blocks
        ]
        return np.concatenate(parts, axis=-1) if self.several else parts[0]

    def predictions(self, tallies: np.ndarray) -> np.ndarray:
        votes = self.votes(tallies)
        return self._stacked([winners(votes[..., block]) for block in self.blocks])

    def by_output(self, probabilities: np.ndarray) -> Any:
        return [probabilities[..., block] for block in self.blocks] if self.several else probabilities


def _class_factors(rule: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    require(isinstance(rule, dict) or rule == "balanced", "class_weight", "None, 'balanced' or a dict", rule)
    if rule == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    labels = classes.tolist()
    # A fold may lack a class, so a stray key is a mistake only if some class is left without a weight.
    if set(rule) - set(labels) and set(labels) - set(rule):
        raise InputError(
            f"The classes, {sorted(set(labels) - set(rule))}, are not in class_weight, which has {list(rule)}."
        )
    factors = np.array([rule.get(label, 1.0) for label in labels], dtype=np.float64)
    require(np.isfinite(factors).all() and factors.min() >= 0, "class_weight", "finite and not negative", rule)
    return factors


def number_targets(y: np.ndarray) -> np.ndarray:
    try:
        numbers = y.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("y holds values that are not numbers. Use a classifier, or convert them.") from None
    if not np.abs(numbers).max() < 1e290:
        raise InputError("Input y contains NaN, infinity or values too large to add up. Drop or rescale them.")
    return numbers


class Numbers:
    def __init__(self, y: np.ndarray, weights: np.ndarray) -> None:
        self.y, self.several, self.shape = y, y.ndim == 2, y.shape[1:]
        self.ballots = for_numbers(y.reshape(len(y), -1), weights)
        self.width = y[0].size + 1

    def values(self) -> np.ndarray:
        return self.y

    def predictions(self, tallies: np.ndarray) -> np.ndarray:
        means = shares(tallies[..., :-1], tallies[..., -1:])
        return means if self.several else means[..., 0]
