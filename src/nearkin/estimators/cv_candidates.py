"""What the CV classes' parameters ask for: the distances to try, the scorers, and which setting is best."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring

from nearkin.estimators.cv_results import Setting
from nearkin.estimators.inputs import validated_weights
from nearkin.estimators.knn import KNeighborsClassifier
from nearkin.estimators.labels import output_columns
from nearkin.estimators.metric_options import MetricLike
from nearkin.runtime.errors import require, require_flag
from nearkin.runtime.types import MatrixLike

Scorer: TypeAlias = Callable[..., float]  # `scorer(estimator, X, y)`, as scikit-learn defines it
Scoring: TypeAlias = str | Scorer | Sequence[str] | set[str] | Mapping[str, str | Scorer] | None
Refit: TypeAlias = bool | str | Callable[[dict[str, Any]], int]

ONLY_SCORER = "score"  # its key, as in "mean_test_score"


def is_list(values: object) -> bool:
    return not isinstance(values, str) and np.iterable(values)


def as_list(name: str, values: Any) -> list[Any]:
    """The values to try for the parameter `name`, which may be just one."""
    listed = list(values) if is_list(values) else [values]
    require(listed, name, "a list with at least one value", values)
    return listed


class Distance(NamedTuple):
    """The parameters that need a search of their own."""

    metric: MetricLike
    p: float | None

    def measures_like(self, other: "Distance") -> bool:
        return self.metric == other.metric and (self.p == other.p or self.metric not in ("minkowski", "p"))


class Candidates(NamedTuple):
    """Every setting, in the order of `GridSearchCV`, and where its score comes from."""

    settings: list[Setting]
    distances: list[Distance]  # each that differs, once
    positions: list[tuple[int, int, int]]  # of each setting's distance, k and weighting

    @classmethod
    def of(cls, metric: Any, ks: list[int], p: Any, weightings: list[Any]) -> "Candidates":
        """`metric` and `p` are as given. A setting names them only if they are lists."""
        metrics, powers, ascending_ks = as_list("metric", metric), as_list("p", p), sorted(set(ks))
        is_mixed = "precomputed" in metrics and any(each != "precomputed" for each in metrics)
        require(not is_mixed, "metric", "'precomputed' alone, or distances that are computed from rows", metric)
        found = cls([], [], [])
        for m, k, power, weighting in np.ndindex(len(metrics), len(ks), len(powers), len(weightings)):
            distance = Distance(metrics[m], powers[power])
            if not any(map(distance.measures_like, found.distances)):
                found.distances.append(distance)
            setting = Setting(n_neighbors=ks[k], weights=weightings[weighting])
            if is_list(metric):
                setting["metric"] = distance.metric
            if is_list(p):
                setting["p"] = distance.p
            found.settings.append(setting)
            searched_as = [*map(distance.measures_like, found.distances)].index(True)
            found.positions.append((searched_as, ascending_ks.index(ks[k]), weighting))
        return found


class NamedScorer(NamedTuple):
    function: Scorer
    name: str | None  # scikit-learn's, if it was given by one


def has_several(scoring: Scoring) -> bool:
    """Whether the scorers have keys of their own, as a list of one does too."""
    return isinstance(scoring, list | tuple | set | Mapping)


def named_scorers(estimator: BaseEstimator, scoring: Scoring) -> dict[str, NamedScorer]:
    """By their keys in `cv_results_`."""
    given: Mapping[Any, Any] = {ONLY_SCORER: scoring}
    if isinstance(scoring, list | tuple | set):
        are_names = all(isinstance(name, str) for name in scoring) and len(set(scoring)) == len(scoring)
        require(are_names, "scoring", "a list of different names, or a dict that names each callable", scoring)
        given = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    elif isinstance(scoring, Mapping):
        given = scoring
    valid = all(isinstance(key, str) and (isinstance(one, str | None) or callable(one)) for key, one in given.items())
    require(given and valid, "scoring", "a scorer, a list of their names, or a dict from names to scorers", scoring)
    default = "accuracy" if is_classifier(estimator) else "r2"
    if scoring is None and getattr(estimator, "class_weight", None) is not None:
        given = {ONLY_SCORER: class_weighted_accuracy}
    return {
        key: NamedScorer(check_scoring(estimator, one), None if callable(one) else one or default)
        for key, one in given.items()
    }


def class_weighted_accuracy(
    model: KNeighborsClassifier, X: MatrixLike | None, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """The default scorer under `class_weight`. Plain accuracy would favour the k that undoes the weights, as 1 does."""
    weights = validated_weights(sample_weight, len(np.asarray(y)))
    for output, labels in zip(model._voting_target().outputs, output_columns(np.asarray(y)), strict=True):
        assert output.class_weight is not None
        positions = np.searchsorted(output.classes, labels).clip(max=len(output.classes) - 1)
        weights *= np.where(output.classes[positions] == labels, output.class_weight[positions], 1)
    is_right = (model.predict(X).reshape(len(weights), -1) == np.reshape(y, (len(weights), -1))).all(axis=1)
    return float(np.average(is_right, weights=weights)) if weights.any() else np.nan


def deciding_key(scoring: Scoring, refit: Refit, keys: Sequence[str]) -> str | None:
    """That of the scorer that chooses the best setting, or None if none does. It checks `refit`."""
    if callable(refit):
        return None
    if not has_several(scoring):
        if not isinstance(refit, str):  # which `GridSearchCV` takes for True
            require_flag("refit", refit)
        return ONLY_SCORER
    valid = not refit or (isinstance(refit, str) and refit in keys)
    require(valid, "refit", f"the scorer that chooses, one of {list(keys)}; or a callable, or False", refit)
    return refit if isinstance(refit, str) and refit else None


def chosen_by(refit: Callable[[dict[str, Any]], int], results: dict[str, Any]) -> int:
    """The position of the setting that a user's function chooses."""
    best = refit(results)
    valid = isinstance(best, Integral) and 0 <= int(best) < len(results["params"])
    require(valid, "refit", "a function that returns a position in cv_results_", best)
    return int(best)
