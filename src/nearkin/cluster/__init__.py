"""The estimators on Dask arrays and frames, for training rows that no single machine could hold."""

from nearkin.runtime.dask import MISSING

try:
    import distributed  # noqa: F401
except ImportError:
    raise ImportError(MISSING) from None

from nearkin.cluster.estimators import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
