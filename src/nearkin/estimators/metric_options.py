"""From scikit-learn's `metric`, `p` and `metric_params` to the name and arguments that an index takes."""

import re
import warnings
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from sklearn.metrics import DistanceMetric

from nearkin.metrics.registry import MetricName
from nearkin.runtime.errors import require
from nearkin.search.dataset import DistanceFunction


class MetricObject(Protocol):
    """What `sklearn.metrics.DistanceMetric.get_metric` returns."""

    def pairwise(self, X: np.ndarray) -> np.ndarray: ...

    def __getstate__(self) -> Any: ...


MetricLike: TypeAlias = MetricName | Literal["precomputed", "pyfunc"] | DistanceFunction | MetricObject
MetricParams: TypeAlias = dict[str, Any]

MINKOWSKI_NAMES: dict[float, MetricName] = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def effective_metric(
    metric: MetricLike, p: float | None, metric_params: MetricParams | None
) -> tuple[MetricLike, MetricParams]:
    """The values that scikit-learn would give to `effective_metric_` and `effective_metric_params_`."""
    known = isinstance(metric, str | DistanceMetric) or callable(metric) or hasattr(metric, "pairwise")
    require(known, "metric", "a name, a callable or a DistanceMetric", metric)
    require(metric_params is None or isinstance(metric_params, dict), "metric_params", "a dict or None", metric_params)
    require(p is None or (isinstance(p, int | float | np.number) and p > 0), "p", "a number above 0", p)
    parameters = dict(metric_params or {})
    if "p" in parameters and p is not None:
        warnings.warn("Parameter p is found in metric_params, so the estimator's own p is ignored.", SyntaxWarning, 5)
    if metric in ("minkowski", "p"):
        parameters = {"p": 2 if p is None else p, "w": None} | parameters
        if parameters["w"] is None and parameters["p"] in MINKOWSKI_NAMES:
            others = {name: value for name, value in parameters.items() if name not in ("p", "w")}
            return MINKOWSKI_NAMES[parameters["p"]], others
    return metric, parameters


def searchable_metric(metric: MetricLike, parameters: MetricParams) -> tuple[str | DistanceFunction, MetricParams]:
    """Translate scikit-learn's `DistanceMetric` objects and "pyfunc" to a name or a function, with its arguments."""
    if metric == "pyfunc":
        require("func" in parameters, "metric_params", "a dict with 'func' for metric='pyfunc'", parameters)
        return parameters["func"], {name: value for name, value in parameters.items() if name != "func"}
    if isinstance(metric, str) or callable(metric):
        return metric, parameters

    p, vector, matrix, *wrapped = metric.__getstate__()  # its pickled form is the only view of its arguments
    if wrapped:
        function, keywords = wrapped
        return function, keywords or {}
    name = re.sub(r"Distance\d*$", "", type(metric).__name__).lower()
    arguments: dict[str, MetricParams] = {
        "minkowski": {"p": p, "w": vector if len(vector) else None},
        "seuclidean": {"V": vector},
        "mahalanobis": {"VI": matrix},
    }
    return name, arguments.get(name, {})
