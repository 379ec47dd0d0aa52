"""Fast, exact k-nearest neighbours. Names are imported when first used, so that `import nearkin` is instant."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin.estimators.choosing import KNeighborsClassifierCV as KNeighborsClassifierCV
    from nearkin.estimators.choosing import KNeighborsRegressorCV as KNeighborsRegressorCV
    from nearkin.estimators.knn import KNeighborsClassifier as KNeighborsClassifier
    from nearkin.estimators.knn import KNeighborsRegressor as KNeighborsRegressor
    from nearkin.estimators.radius import RadiusNeighborsClassifier as RadiusNeighborsClassifier
    from nearkin.estimators.radius import RadiusNeighborsRegressor as RadiusNeighborsRegressor
    from nearkin.estimators.table import TableClassifier as TableClassifier
    from nearkin.estimators.table import TableRegressor as TableRegressor
    from nearkin.estimators.trees import BallTree as BallTree
    from nearkin.estimators.trees import KDTree as KDTree
    from nearkin.estimators.trees import pairwise_distances as pairwise_distances
    from nearkin.estimators.unsupervised import KNeighborsTransformer as KNeighborsTransformer
    from nearkin.estimators.unsupervised import NearestNeighbors as NearestNeighbors
    from nearkin.estimators.unsupervised import RadiusNeighborsTransformer as RadiusNeighborsTransformer
    from nearkin.estimators.unsupervised import kneighbors_graph as kneighbors_graph
    from nearkin.estimators.unsupervised import radius_neighbors_graph as radius_neighbors_graph
    from nearkin.evaluation.comparing import compare as compare
    from nearkin.evaluation.evaluating import evaluate as evaluate
    from nearkin.storage.models import load as load
    from nearkin.storage.models import save as save
    from nearkin.tables.read import read_table as read_table

__version__ = "0.1.0"

_NAMES = {
    "estimators.choosing": "KNeighborsClassifierCV KNeighborsRegressorCV",
    "estimators.knn": "KNeighborsClassifier KNeighborsRegressor",
    "estimators.radius": "RadiusNeighborsClassifier RadiusNeighborsRegressor",
    "estimators.table": "TableClassifier TableRegressor",
    "tables.read": "read_table",
    "evaluation.comparing": "compare",
    "evaluation.evaluating": "evaluate",
    "storage.models": "load save",
    "estimators.trees": "BallTree KDTree pairwise_distances",
    "estimators.unsupervised": "KNeighborsTransformer NearestNeighbors RadiusNeighborsTransformer "
    "kneighbors_graph radius_neighbors_graph",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("names", "cluster"):
        return importlib.import_module(f"nearkin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"nearkin.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "cluster", "names"]
