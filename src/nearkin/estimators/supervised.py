"""What classifiers and regressors share, whether they take k neighbours or a radius."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.inputs import validated_target, validated_weights
from nearkin.estimators.targets import Classes, Numbers, class_labels, number_targets
from nearkin.search.index import Index
from nearkin.voting.weighted_targets import IndexTargets


class Supervised(NeighborsBase):
    _target: Any

    def _checked_target(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _encode(self, y: np.ndarray, weights: np.ndarray, known: Any = None) -> Any:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        index = self._build_index(X)
        y = self._checked_target(validated_target(self, y, index.size))
        self._enrol(index, self._encode(y, validated_weights(sample_weight, index.size)))

    def _enrol(self, index: Index, target: Any) -> None:
        self._target, self._electorate = target, IndexTargets.of(target.ballots, target.width, index.groups)
        self._adopt(index)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Classifier(ClassifierMixin, Supervised):
    def _checked_target(self, y: np.ndarray) -> np.ndarray:
        return class_labels(y)

    def _encode(self, y: np.ndarray, weights: np.ndarray, known: Any = None) -> Classes:
        return Classes(y, weights, getattr(self, "class_weight", None), known)

    def _enrol(self, index: Index, target: Classes) -> None:
        super()._enrol(index, target)
        self._name_classes(target)

    def _name_classes(self, target: Classes) -> None:
        self.outputs_2d_ = target.several
        self.classes_: Any = list(target.classes) if target.several else target.classes[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.poor_score = tags.input_tags.pairwise
        return tags


class Regressor(RegressorMixin, Supervised):
    def _checked_target(self, y: np.ndarray) -> np.ndarray:
        return number_targets(y)

    def _encode(self, y: np.ndarray, weights: np.ndarray, known: Any = None) -> Numbers:
        return Numbers(y, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = tags.input_tags.pairwise
        return tags
