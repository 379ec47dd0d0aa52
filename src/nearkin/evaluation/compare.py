"""`compare`: cross-validating any scikit-learn estimators against each other."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sized
from typing import cast

import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from nearkin.campaign.economics import Economics
from nearkin.evaluation.candidates import Baseline, CandidateModel
from nearkin.evaluation.cross_validation import CrossValidator
from nearkin.evaluation.estimator_candidate import EstimatorCandidate
from nearkin.evaluation.parameter_docs import CV_DOCS
from nearkin.evaluation.result import Evaluation
from nearkin.evaluation.runners import SerialRunner
from nearkin.evaluation.splits import CVOptions, make_splits
from nearkin.evaluation.summary import RunDetails, summarize
from nearkin.report.schema import BASELINE, SchemeName
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.types import MatrixLike, SparseMatrix
from nearkin.tables.groups import validated_groups
from nearkin.tables.raw import ColumnLike, as_series
from nearkin.tabular.positive import require_clear_positive
from nearkin.tabular.target import class_target
from nearkin.voting.targets import BinaryTarget, Label, RegressionTarget, Target, Task


@shared_docs(CV_DOCS)
def compare(
    estimators: Mapping[str, BaseEstimator],
    X: MatrixLike,
    y: ColumnLike,
    *,
    cv: SchemeName | Iterable[SchemeName] | None = None,
    folds: int = 10,
    repeats: int = 1,
    groups: ColumnLike | None = None,
    positive: Label | None = None,
    cost: float | None = None,
    gain: float | None = None,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate named estimators beside a no-skill baseline on the same splits, and test their differences.

    The verdict and the charts are about the estimator that scores best; with `cost` and `gain`, the best that has
    `predict_proba`. Unlike `evaluate`, it does not look for leaks, drift or repeated customers.

    Parameters
    ----------
    estimators : dict
        From a name to a scikit-learn estimator or pipeline: all classifiers, or all regressors. Each is cloned for
        each split, and under "loo" for each row. AUC and lift need `predict_proba` or `decision_function`; log loss
        and profit need `predict_proba`. The name "baseline" is taken.
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The rows, in any form that the estimators take. The scheme "time" takes them in their order.
    y : array-like of shape (n_samples,)
        The class or amount of each row. None may be missing.
    {cv}
    {folds}
    {repeats}
    groups : array-like of shape (n_samples,), default=None
        A label for each row, such as its customer. Rows with equal labels stay on one side of every split.
    {positive}
    {cost}
    {gain}
    {seed}

    Returns
    -------
    {result}

    See Also
    --------
    evaluate : The same report for k-NN on a raw table.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from nearkin import KNeighborsClassifier, compare
    >>> X, y = load_iris(return_X_y=True)
    >>> models = {"5-NN": KNeighborsClassifier(5), "90-NN": KNeighborsClassifier(90)}
    >>> summary = compare(models, X, y, cv="kfold", folds=3).to_dict()
    >>> summary["featured"], summary["headline_score"]
    ('5-NN', 'accuracy')
    """
    has_estimators = isinstance(estimators, Mapping) and len(estimators) > 0
    require(has_estimators, "estimators", "a dict from name to estimator", estimators)
    if BASELINE in estimators:
        raise InputError(f"{BASELINE!r} is the name of the no-skill model. Give your estimator another name.")
    options = CVOptions.validated(cv, folds, repeats, seed)._replace(has_task_option=False)
    economics = Economics.from_options(cost, gain)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(cast(Sized, X))
    target = _validated_target(as_series(y), n_rows, _common_task(estimators.values()), positive)
    if economics is not None:
        _require_response_probabilities(estimators.values(), target, positive)
    group_of_row = validated_groups(groups, n_rows)
    if sparse.issparse(X):
        X = cast(SparseMatrix, X).tocsr()  # not every sparse format can be indexed by row

    candidates: dict[str, CandidateModel] = {BASELINE: Baseline(target)}
    for name, estimator in estimators.items():
        candidates[str(name)] = EstimatorCandidate(estimator, X, target, group_of_row)
    validator = CrossValidator(candidates, target, group_of_row, options.seed, SerialRunner())
    cv_results = [
        validator.run(scheme, make_splits(scheme, options, target, group_of_row)) for scheme in options.schemes
    ]
    return Evaluation(summarize(cv_results, RunDetails(seed=seed, columns={}), economics))


def _common_task(estimators: Iterable[BaseEstimator]) -> Task:
    are_classifiers = [is_classifier(estimator) for estimator in estimators]
    if all(are_classifiers):
        return "classification"
    if any(are_classifiers):
        raise InputError("Classifiers and regressors cannot be compared. Pass estimators of one kind.")
    return "regression"


def _require_response_probabilities(
    estimators: Iterable[BaseEstimator], target: Target, positive: Label | None
) -> None:
    if not isinstance(target, BinaryTarget):
        raise InputError("cost and gain need a target with two classes, such as yes and no. Leave them out.")
    require_clear_positive(target, positive)
    if not any(hasattr(estimator, "predict_proba") for estimator in estimators):
        raise InputError(
            "cost and gain need an estimator with predict_proba. Wrap one in CalibratedClassifierCV, or leave them out."
        )


def _validated_target(y: pl.Series, n_rows: int, task: Task, positive: Label | None) -> Target:
    y = y.alias(y.name or "y")
    if len(y) != n_rows:
        raise InputError("X and y have different numbers of rows.")
    if y.null_count() or (y.dtype.is_float() and not y.is_finite().all()):
        raise InputError("y has missing values (NaN). Drop those rows.")
    target: Target
    if task == "classification":
        target, _ = class_target(y, positive)
    elif positive is not None:
        raise InputError("positive names a class, but these estimators are regressors. Leave it out.")
    else:
        target = RegressionTarget(y.name, y.cast(pl.Float64).to_numpy())
    if y.n_unique() < 2:
        raise InputError(f"y has a single class, {y[0]!r}. Add rows with another outcome.")
    return target
