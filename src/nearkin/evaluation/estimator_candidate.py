"""Any scikit-learn estimator as a candidate for cross-validation."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing  # documented, despite its name

from nearkin.evaluation.candidates import FittedModel
from nearkin.evaluation.scoring import Predictions
from nearkin.runtime.types import IntArray, MatrixLike
from nearkin.voting.targets import Target

UNSEEN_CLASS_SCORE = -1e300  # ranks last; -inf would turn the differences between scores into NaN


@dataclass(frozen=True)
class EstimatorCandidate:
    """An estimator that is cloned for each training set."""

    estimator: BaseEstimator
    X: MatrixLike
    target: Target
    groups: IntArray | None

    def fit(self, train: IntArray) -> FittedModel:
        fitted = clone(self.estimator).fit(_safe_indexing(self.X, train), self.target.take(train).labels())
        return _FittedEstimator(self, fitted)


@dataclass(frozen=True)
class _FittedEstimator:
    candidate: EstimatorCandidate
    estimator: BaseEstimator
    tuning: None = None

    def predict(self, rows: IntArray) -> Predictions:
        X = _safe_indexing(self.candidate.X, rows)
        target = self.candidate.target
        if target.task == "regression":
            return Predictions(np.ravel(self.estimator.predict(X)))
        return _classify(self.estimator, X, target.classes)

    def predict_leave_one_out(self, rows: IntArray) -> Predictions:
        """Fit anew without each row, or without each group."""
        candidate = self.candidate
        groups = np.arange(len(candidate.target.values)) if candidate.groups is None else candidate.groups
        parts = [
            candidate.fit(np.flatnonzero(groups != group)).predict(rows[groups[rows] == group])
            for group in np.unique(groups[rows])
        ]
        in_group_order = np.argsort(groups[rows], kind="stable")
        return Predictions.concatenate(parts).take(np.argsort(in_group_order))


def _classify(classifier: BaseEstimator, X: MatrixLike, classes: np.ndarray) -> Predictions:
    """As much as the classifier can tell, with a column for each of `classes` even if its training set lacked some."""
    y_pred = np.searchsorted(classes, classifier.predict(X))
    seen_classes = np.searchsorted(classes, classifier.classes_)
    shape = (len(y_pred), len(classes))
    if hasattr(classifier, "predict_proba"):
        probabilities = np.zeros(shape)
        probabilities[:, seen_classes] = classifier.predict_proba(X)
        return Predictions(y_pred, y_score=probabilities, probabilities=probabilities)
    if hasattr(classifier, "decision_function"):
        margins = classifier.decision_function(X)
        y_score = np.full(shape, UNSEEN_CLASS_SCORE)
        y_score[:, seen_classes] = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return Predictions(y_pred, y_score)
    return Predictions(y_pred)
