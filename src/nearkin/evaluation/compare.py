"""Comparative cross-validation of any scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing  # documented, despite its name

from nearkin.campaign.ranking import Economics
from nearkin.evaluation.cross_validation import Baseline, Fitted, Scheme, run_split
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.scoring import Predicted
from nearkin.evaluation.splits import Plan
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.progress import start_task
from nearkin.tables.groups import validated_groups
from nearkin.tables.raw import as_series
from nearkin.tabular.target import class_target
from nearkin.voting.targets import RegressionTarget, Target


@dataclass(frozen=True)
class Contestant:
    estimator: Any
    X: Any
    target: Target
    groups: np.ndarray | None

    def _predictor(self, train: np.ndarray) -> Any:
        model, classes = (
            clone(self.estimator).fit(_safe_indexing(self.X, train), self.target.take(train).labels()),
            self.target.classes,
        )

        def predict(rows: np.ndarray) -> Predicted:
            X = _safe_indexing(self.X, rows)
            if classes is None:
                return Predicted(np.ravel(model.predict(X)))
            decided, known = np.searchsorted(classes, model.predict(X)), np.searchsorted(classes, model.classes_)
            if hasattr(model, "predict_proba"):
                probabilities = np.zeros((len(rows), len(classes)))
                probabilities[:, known] = model.predict_proba(X)
                return Predicted(decided, probabilities, probabilities)
            if not hasattr(model, "decision_function"):
                return Predicted(decided)
            ranking, margins = np.full((len(rows), len(classes)), -1e300), model.decision_function(X)
            ranking[:, known] = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            return Predicted(decided, ranking)

        return predict

    def _leave_one_out(self, rows: np.ndarray) -> Predicted:
        units = np.arange(len(self.target.values)) if self.groups is None else self.groups
        return Predicted.joined([self._predictor(np.flatnonzero(units != units[row]))(np.array([row])) for row in rows])

    def __call__(self, train: np.ndarray) -> Fitted:
        return Fitted(self._predictor(train), self._leave_one_out)


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: str | Iterable[str] | None = None,
    folds: int = 10,
    repeats: int = 1,
    groups: Any = None,
    positive: Any = None,
    cost: float | None = None,
    gain: float | None = None,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate named estimators beside a no-skill baseline on the same splits, and test their differences.

    Options are as in `evaluate`. Rows with equal `groups` stay on one side; "time" takes the rows in their order.
    """
    require(
        isinstance(estimators, Mapping) and set(estimators) - {"baseline"},
        "estimators",
        "a dict from name to estimator",
        estimators,
    )
    plan, economics, y = Plan.of(cv, folds, repeats, seed), Economics.given(cost, gain), as_series(y)
    kinds = {is_classifier(estimator) for estimator in estimators.values()}
    if len(kinds) > 1:
        raise InputError("Classifiers and regressors cannot be compared. Pass estimators of one kind.")
    y = y.alias(y.name or "y")
    if len(y) != (X.shape[0] if hasattr(X, "shape") else len(X)):
        raise InputError("X and y have different numbers of rows.")
    if y.null_count() or (y.dtype.is_float() and not y.is_finite().all()):
        raise InputError("y has missing values (NaN). Drop those rows.")
    target = class_target(y, positive)[0] if kinds.pop() else RegressionTarget(y.name, y.cast(pl.Float64).to_numpy())
    if y.n_unique() < 2:
        raise InputError(f"y has a single class, {y[0]!r}. Add rows with another outcome.")
    groups, X = validated_groups(groups, len(y)), X.tocsr() if sparse.issparse(X) else X
    contestants: dict[str, Any] = {"baseline": Baseline(target)}
    contestants |= {str(name): Contestant(estimator, X, target, groups) for name, estimator in estimators.items()}
    schemes = []
    for name in plan.schemes:
        splits, outcomes = plan.splits(name, target, groups), []
        advance = start_task(f"Cross-validating: {name}", len(splits))
        for split in splits:
            outcomes.append(run_split(contestants, target, split, one_out=name == "loo"))
            advance(1)
        schemes.append(Scheme(name, target, splits, outcomes, groups, plan.seed))
    return Evaluation(schemes, {"seed": seed, "columns": {}}, economics)
