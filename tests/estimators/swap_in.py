"""A pytest plug-in that puts nearkin's classes in `sklearn.neighbors` and `sklearn.impute`."""

import sklearn.impute
import sklearn.neighbors

import nearkin
from nearkin.estimators.mixins import KNeighborsMixin

# Ours are all imported first, since they build on scikit-learn's. The tests have no data for our further distances.
OURS = {name: getattr(nearkin, name) for name in sklearn.neighbors.__all__ if not name.startswith("VALID_METRICS")}
sklearn.impute.KNNImputer = nearkin.KNNImputer
vars(sklearn.neighbors).update(OURS)
sklearn.neighbors._base.KNeighborsMixin = KNeighborsMixin  # the tests ask it which estimators take a k
