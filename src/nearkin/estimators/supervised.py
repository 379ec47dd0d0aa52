"""What classifiers and regressors share, whether they take k neighbours or a radius."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from nearkin.estimators.base import NeighborsBase, TrainingRows
from nearkin.estimators.inputs import validated_target
from nearkin.estimators.labels import checked_labels, checked_numbers, encode_labels
from nearkin.runtime.types import FloatArray, MatrixLike
from nearkin.search.index import Index
from nearkin.voting.class_weight import ClassWeight, with_class_weight
from nearkin.voting.driver import LabeledIndex
from nearkin.voting.targets import ClassifierTarget, MultiOutputTarget, RegressionTarget

AnyTarget = TypeVar("AnyTarget", bound=ClassifierTarget | RegressionTarget)
# A list of arrays for several outputs. `Any` in its place spares the usual caller a check that it is no list.
ArrayPerOutput: TypeAlias = np.ndarray | Any


class Supervised(NeighborsBase, Generic[AnyTarget]):
    """An estimator whose training rows have a target and sample weights."""

    _target: AnyTarget
    _sample_weight: FloatArray
    _labeled_index: LabeledIndex
    _stored_attributes = ("_index", "_target", "_sample_weight", "_labeled_index", "_class_totals")

    def _checked_y(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _make_target(self, y: np.ndarray, known_classes: Sequence[np.ndarray] | None) -> AnyTarget:
        raise NotImplementedError

    def _checked_training_set(self, X: TrainingRows, y: MatrixLike) -> tuple[Index, np.ndarray]:
        index = self._build_index(X)
        return index, self._checked_y(validated_target(self, y, index.n_rows))

    def _set_fitted(
        self, index: Index, y: np.ndarray, sample_weight: FloatArray, known_classes: Sequence[np.ndarray] | None = None
    ) -> None:
        """Take these checked rows as the training set. `known_classes` are included even if y lacks them."""
        target = self._make_target(y, known_classes)
        self._labeled_index = LabeledIndex.build(index, target, sample_weight)
        self._sample_weight = sample_weight
        self._set_target(target)
        self._set_index(index)

    def _set_target(self, target: AnyTarget) -> None:
        self._target = target

    def _voting_target(self) -> AnyTarget:
        """The target that reads tallies, under the parameters as they are now: they may have been set since `fit`."""
        return self._target

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Classifier(ClassifierMixin, Supervised[ClassifierTarget]):
    """A supervised estimator whose target is one or more columns of labels."""

    class_weight: ClassWeight = None
    classes_: ArrayPerOutput
    outputs_2d_: bool

    def _checked_y(self, y: np.ndarray) -> np.ndarray:
        return checked_labels(y)

    def _make_target(self, y: np.ndarray, known_classes: Sequence[np.ndarray] | None) -> ClassifierTarget:
        return encode_labels(y, known_classes)

    def _set_target(self, target: ClassifierTarget) -> None:
        super()._set_target(target)
        self._class_totals = [output.class_totals(self._sample_weight) for output in target.outputs]
        set_classes(self, target)

    def _voting_target(self) -> ClassifierTarget:
        return with_class_weight(self._target, self.class_weight, self._class_totals)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.poor_score = tags.input_tags.pairwise
        return tags


def set_classes(classifier: Classifier, target: ClassifierTarget) -> None:
    """Set the public attributes that describe the target."""
    classifier.outputs_2d_ = isinstance(target, MultiOutputTarget)
    if isinstance(target, MultiOutputTarget):
        classifier.classes_ = [output.classes for output in target.outputs]
    else:
        classifier.classes_ = target.classes


def per_output(target: ClassifierTarget, probabilities: FloatArray) -> ArrayPerOutput:
    """`target.probabilities` in the form that `predict_proba` returns."""
    return target.split(probabilities) if isinstance(target, MultiOutputTarget) else probabilities


class Regressor(RegressorMixin, Supervised[RegressionTarget]):
    """A supervised estimator whose target is one or more columns of numbers."""

    def _checked_y(self, y: np.ndarray) -> np.ndarray:
        return checked_numbers(y)

    def _make_target(self, y: np.ndarray, known_classes: Sequence[np.ndarray] | None) -> RegressionTarget:
        return RegressionTarget("y", y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = tags.input_tags.pairwise
        return tags
