from . import cluster as cluster
from . import names as names
from .campaign.contact_list import contact_list as contact_list
from .campaign.orders.table import customer_table as customer_table
from .estimators.cv import KNeighborsClassifierCV as KNeighborsClassifierCV
from .estimators.cv import KNeighborsRegressorCV as KNeighborsRegressorCV
from .estimators.graphs import kneighbors_graph as kneighbors_graph
from .estimators.graphs import radius_neighbors_graph as radius_neighbors_graph
from .estimators.knn import KNeighborsClassifier as KNeighborsClassifier
from .estimators.knn import KNeighborsRegressor as KNeighborsRegressor
from .estimators.pairwise import pairwise_distances as pairwise_distances
from .estimators.radius import RadiusNeighborsClassifier as RadiusNeighborsClassifier
from .estimators.radius import RadiusNeighborsRegressor as RadiusNeighborsRegressor
from .estimators.table import TableClassifier as TableClassifier
from .estimators.table import TableRegressor as TableRegressor
from .estimators.trees import BallTree as BallTree
from .estimators.trees import KDTree as KDTree
from .estimators.unsupervised import KNeighborsTransformer as KNeighborsTransformer
from .estimators.unsupervised import NearestNeighbors as NearestNeighbors
from .estimators.unsupervised import RadiusNeighborsTransformer as RadiusNeighborsTransformer
from .estimators.uplift import TableUplift as TableUplift
from .evaluation.compare import compare as compare
from .evaluation.evaluate import evaluate as evaluate
from .storage.save_load import load as load
from .storage.save_load import save as save
from .tables.read import read_table as read_table

__version__: str
