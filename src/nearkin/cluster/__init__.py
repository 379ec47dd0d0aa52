"""The estimators on Dask arrays and frames, for training rows that no single machine could hold."""

from nearkin.runtime.dask import DASK_MISSING_MESSAGE

try:
    import distributed  # noqa: F401
except ImportError:
    raise ImportError(DASK_MISSING_MESSAGE) from None

from nearkin.cluster.estimators import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
