"""Fast, exact k-nearest neighbours. Names are imported when first used, so that `import nearkin` is instant."""

from typing import TYPE_CHECKING

from nearkin.runtime.lazy import lazy_names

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

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "estimators.choosing": "KNeighborsClassifierCV KNeighborsRegressorCV",
        "estimators.knn": "KNeighborsClassifier KNeighborsRegressor",
        "estimators.radius": "RadiusNeighborsClassifier RadiusNeighborsRegressor",
        "estimators.table": "TableClassifier TableRegressor",
        "estimators.trees": "BallTree KDTree pairwise_distances",
        "estimators.unsupervised": "KNeighborsTransformer NearestNeighbors RadiusNeighborsTransformer "
        "kneighbors_graph radius_neighbors_graph",
        "evaluation.comparing": "compare",
        "evaluation.evaluating": "evaluate",
        "storage.models": "load save",
        "tables.read": "read_table",
    },
    subpackages=("cluster", "names"),
)
