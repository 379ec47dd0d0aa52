"""A pytest plug-in that puts nearkin's classes in `sklearn.neighbors`."""

import sklearn.neighbors

import nearkin
from nearkin.estimators.mixins import KNeighborsMixin

for name in set(nearkin.__all__) & set(sklearn.neighbors.__all__):
    setattr(sklearn.neighbors, name, getattr(nearkin, name))
sklearn.neighbors._base.KNeighborsMixin = KNeighborsMixin  # the tests ask it which estimators take a k
