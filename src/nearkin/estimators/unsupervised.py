"""Neighbours and neighbour graphs, with no target."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.estimators.base import KNeighborsMixin, NeighborsBase, RadiusNeighborsMixin, check_mode
from nearkin.runtime.errors import InputError, require


class _Unsupervised(NeighborsBase):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows of X, which may also be a tree or a fitted estimator. y is ignored."""
        self._adopt(self._build_index(X))
        return self


class NearestNeighbors(KNeighborsMixin, RadiusNeighborsMixin, _Unsupervised):
    """Exact neighbour search, with the parameters of `sklearn.neighbors.NearestNeighbors`.

    `n_jobs=None` uses every core that the process may use.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)


class _GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Unsupervised):
    mode: str

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_mode(self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


class KNeighborsTransformer(KNeighborsMixin, _GraphTransformer):
    """Rows to a graph of their nearest training rows, as `sklearn.neighbors.KNeighborsTransformer`."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def transform(self, X: Any) -> Any:
        """A graph of distances has one more neighbour, since a training row finds itself."""
        return self.kneighbors_graph(X, self._k() + (self.mode == "distance"), self.mode)


class RadiusNeighborsTransformer(RadiusNeighborsMixin, _GraphTransformer):
    """Rows to a graph of the training rows within a radius, as `sklearn.neighbors.RadiusNeighborsTransformer`."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.radius = mode, radius
        self._set_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def transform(self, X: Any) -> Any:
        return self.radius_neighbors_graph(X, mode=self.mode, sort_results=True)


def _searcher(X: Any, mode: str, include_self: Any, n_jobs: int | None, **distance: Any) -> tuple[Any, Any]:
    """A fitted estimator, and the queries that make a row its own neighbour or not."""
    require(include_self in (True, False, "auto"), "include_self", "True, False or 'auto'", include_self)
    if not isinstance(X, KNeighborsMixin | RadiusNeighborsMixin):
        X = NearestNeighbors(n_jobs=n_jobs, **distance).fit(X)
    for name, value in distance.items():
        if value is not getattr(X, name) and value != getattr(X, name):
            raise InputError(
                f"Got {value} for {name}, while the estimator has {getattr(X, name)} for the same parameter."
            )
    with_self = mode == "connectivity" if include_self == "auto" else include_self
    return X, X._fitted_index().training_rows() if with_self else None


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: Any = False,
    n_jobs: int | None = None,
) -> Any:
    """The CSR graph from each row of X to its nearest rows, as `sklearn.neighbors.kneighbors_graph`."""
    searcher, queries = _searcher(X, mode, include_self, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return searcher.kneighbors_graph(queries, n_neighbors, mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: Any = False,
    n_jobs: int | None = None,
) -> Any:
    """The CSR graph from each row of X to the rows within a radius, as `sklearn.neighbors.radius_neighbors_graph`."""
    searcher, queries = _searcher(X, mode, include_self, n_jobs, metric=metric, p=p, metric_params=metric_params)
    return searcher.radius_neighbors_graph(queries, radius, mode)
