"""From the `y` that a user gives to a target."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.voting.targets import ClassifierTarget, MultiOutputTarget, make_class_target


def checked_labels(y: np.ndarray) -> np.ndarray:
    """Class labels, as [row] or [row, output]."""
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        y = y[:, 0]
    if y.dtype.kind == "O" and any(label is None for label in y.flat):
        raise InputError("y has missing labels (None). Drop those rows.")
    if y.dtype.kind == "f":
        check_classification_targets(y)
    return y


def checked_numbers(y: np.ndarray) -> FloatArray:
    """A float64 copy of a regression target."""
    try:
        numbers = y.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("y holds values that are not numbers. Use a classifier, or convert them.") from None
    if not np.abs(numbers).max() < 1e290:
        raise InputError("Input y contains NaN, infinity or values too large to add up. Drop or rescale them.")
    return numbers


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, IntArray]:
    """As `np.unique` with the inverse. Python objects are hashed first, so that only the distinct ones are sorted."""
    try:
        if labels.dtype.kind != "O":
            classes = np.unique(labels)
            return classes, np.searchsorted(classes, labels)
        positions = {label: position for position, label in enumerate(sorted(set(labels)))}
    except TypeError:
        raise InputError("Unknown label type: y mixes labels that cannot be ordered. Convert them to text.") from None
    if any(isinstance(label, float) and not label.is_integer() for label in positions):
        raise InputError("Unknown label type: continuous. Use a regressor, or turn y into classes.")
    classes = np.fromiter(positions, object, len(positions))
    return classes, np.fromiter(map(positions.get, labels), np.int64, len(labels))


def output_columns(y: np.ndarray) -> list[np.ndarray]:
    """The labels of each output."""
    return list(y.T) if y.ndim == 2 else [y]


def encode_labels(y: np.ndarray, known_classes: Sequence[np.ndarray] | None = None) -> ClassifierTarget:
    """The target for checked labels. `known_classes`, for each output, are included even if y lacks them."""
    outputs = []
    for number, labels in enumerate(output_columns(y)):
        with_known = labels if known_classes is None else np.concatenate([labels, known_classes[number]])
        classes, positions = distinct_labels(with_known)
        outputs.append(make_class_target("y", positions[: len(y)], classes))
    return MultiOutputTarget(tuple(outputs)) if y.ndim == 2 else outputs[0]
