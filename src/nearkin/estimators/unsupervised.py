"""The estimators that find neighbours and have no target."""

from __future__ import annotations

from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.estimators.base import NeighborsBase, TrainingRows
from nearkin.estimators.changing_rows import ChangingRows
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import GraphMode, KNeighborsMixin, RadiusNeighborsMixin, check_mode, checked_k
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.rollback import rolls_back
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.types import CsrMatrix, MatrixLike
from nearkin.search.index import Algorithm

TRANSFORMER_DOCS = entries("""
    mode : {"distance", "connectivity"}, default="distance"
        Whether the graph holds distances or ones.
    """)


class Unsupervised(NeighborsBase):
    """An estimator that is fitted on rows alone."""

    @shared_docs(DOCS)
    @rolls_back
    def fit(self, X: TrainingRows, y: ArrayLike | None = None) -> Self:
        """Keep a copy of the training rows. Search structures are built when queries first need them.

        Parameters
        ----------
        {X}
            It may also be a `KDTree`, a `BallTree` or a fitted estimator, whose rows are then used.
        {ignored_y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import NearestNeighbors
        >>> NearestNeighbors().fit([[0, 0], [1, 1], [2, 2]]).n_samples_fit_
        3
        """
        self._set_index(self._build_index(X))
        return self


@shared_docs(DOCS)
class NearestNeighbors(ChangingRows, Unsupervised):
    """Find the training rows that are nearest to each query.

    A drop-in replacement for `sklearn.neighbors.NearestNeighbors`. Distances are exact in float64, and every algorithm
    and number of threads gives the same bits. Like FAISS's flat index, it also has `metric="inner_product"`, whose
    distance is the product's negative, and it can add rows, remove them, and search only some.

    Parameters
    ----------
    {n_neighbors}
    {radius}
    {algorithm}
    {leaf_size}
    {metric}
    {p}
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    See Also
    --------
    KNeighborsClassifier, KNeighborsRegressor : Predict from the neighbours' targets.
    KNeighborsTransformer : The neighbour graph, as a step of a pipeline.

    Examples
    --------
    >>> from nearkin import NearestNeighbors
    >>> model = NearestNeighbors(n_neighbors=2, metric="manhattan").fit([[0, 0], [1, 0], [5, 5]])
    >>> distances, rows = model.kneighbors([[1, 1]])
    >>> distances.tolist(), rows.tolist()
    ([[1.0, 2.0]], [[1, 0]])
    """

    _takes_inner_product = True

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float | None = 2,
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)


class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Unsupervised):
    """A transformer whose output has a column for each training row."""

    mode: GraphMode

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_mode(self.mode)

    @property
    def _n_features_out(self) -> int:  # read by scikit-learn's `get_feature_names_out`
        return self.n_samples_fit_


@shared_docs(DOCS, TRANSFORMER_DOCS)
class KNeighborsTransformer(KNeighborsMixin, GraphTransformer):
    """Transform rows into a sparse graph of their nearest training rows.

    A drop-in replacement for `sklearn.neighbors.KNeighborsTransformer`. Put it in a pipeline before an estimator that
    takes `metric="precomputed"`, such as `TSNE` or `Isomap`, to give that estimator this search.

    Parameters
    ----------
    {mode}
    n_neighbors : int, default=5
        Number of neighbours of each row. A graph of distances holds one more, since a training row finds itself.
    {algorithm}
    {leaf_size}
    {metric}
    {p}
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> from nearkin import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    def __init__(
        self,
        *,
        mode: GraphMode = "distance",
        n_neighbors: int = 5,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float | None = 2,
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @shared_docs(DOCS)
    def transform(self, X: MatrixLike | None) -> CsrMatrix:
        """Return the graph from each query to its nearest training rows.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from nearkin import KNeighborsTransformer
        >>> model = KNeighborsTransformer(n_neighbors=1, mode="connectivity").fit([[0], [1], [5]])
        >>> model.transform([[4]]).toarray()
        array([[0., 0., 1.]])
        """
        itself = 1 if self.mode == "distance" else 0
        return self.kneighbors_graph(X, checked_k(self) + itself, self.mode)


@shared_docs(DOCS, TRANSFORMER_DOCS)
class RadiusNeighborsTransformer(RadiusNeighborsMixin, GraphTransformer):
    """Transform rows into a sparse graph of the training rows within a radius.

    A drop-in replacement for `sklearn.neighbors.RadiusNeighborsTransformer`. Put it in a pipeline before an estimator
    that takes `metric="precomputed"`, such as `DBSCAN`, to give that estimator this search.

    Parameters
    ----------
    {mode}
    {radius}
    {algorithm}
    {leaf_size}
    {metric}
    {p}
    {metric_params}
    {n_jobs}

    Attributes
    ----------
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.pipeline import make_pipeline
    >>> from nearkin import RadiusNeighborsTransformer
    >>> dbscan = DBSCAN(eps=1.5, min_samples=2, metric="precomputed")
    >>> make_pipeline(RadiusNeighborsTransformer(radius=1.5), dbscan).fit_predict([[0], [1], [8], [9]]).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        *,
        mode: GraphMode = "distance",
        radius: float = 1.0,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float | None = 2,
        metric_params: MetricParams | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.radius = radius
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @shared_docs(DOCS)
    def transform(self, X: MatrixLike | None) -> CsrMatrix:
        """Return the graph from each query to the training rows within the radius, nearest first.

        Parameters
        ----------
        {queries}

        Returns
        -------
        {graph}

        Examples
        --------
        >>> from nearkin import RadiusNeighborsTransformer
        >>> RadiusNeighborsTransformer(radius=2).fit([[0], [1], [5]]).transform([[2]]).toarray()
        array([[2., 1., 0.]])
        """
        return self.radius_neighbors_graph(X, mode=self.mode, sort_results=True)
