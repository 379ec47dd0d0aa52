"""The objects of scikit-learn's that a model may hold as parameters: splitters and distances.

scikit-learn is imported only when one is met, so that commands on table models start without it.
"""

import inspect
from typing import Any


def tag_and_parts(value: Any) -> tuple[str, tuple[Any, dict[str, Any]]] | None:
    """For a splitter or a distance, which it is, with its name and arguments. None for any other value."""
    kind = type(value)
    if not kind.__module__.startswith("sklearn."):
        return None
    if hasattr(value, "pairwise"):
        from nearkin.estimators.metric_options import searchable_metric

        return "metric", searchable_metric(value, {})
    if _splitters().get(kind.__name__) is kind:
        known = vars(value) | getattr(value, "cvargs", {})  # repeated splitters keep some arguments there
        return "splitter", (kind.__name__, {name: known[name] for name in inspect.signature(kind).parameters})
    return None


def _splitters() -> dict[str, type]:
    from sklearn import model_selection

    exported = vars(model_selection).items()
    return {name: kind for name, kind in exported if inspect.isclass(kind) and hasattr(kind, "split")}


def splitter(name: str, arguments: dict[str, Any]) -> object:
    return _splitters()[name](**arguments)


def metric(name: str, arguments: dict[str, Any]) -> object:
    from sklearn.metrics import DistanceMetric

    return DistanceMetric.get_metric(name, **arguments)
