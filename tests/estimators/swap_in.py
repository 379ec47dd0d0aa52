"""A pytest plug-in that puts nearkin's classes in `sklearn.neighbors`."""

import sklearn.neighbors

import nearkin

for name in set(nearkin.__all__) & set(sklearn.neighbors.__all__):
    setattr(sklearn.neighbors, name, getattr(nearkin, name))
