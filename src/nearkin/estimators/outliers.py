"""`LocalOutlierFactor`: finding the rows that lie in thinner company than their neighbours do."""

from __future__ import annotations

import warnings
from numbers import Real
from typing import Literal, Self

import numpy as np
import sklearn.neighbors
from sklearn.utils.metaestimators import available_if

from nearkin.estimators.base import TrainingRows
from nearkin.estimators.local_density import LocalDensities, NeighborhoodSearch
from nearkin.estimators.metric_options import MetricLike, MetricParams
from nearkin.estimators.mixins import KNeighborsMixin, checked_k
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.rollback import rolls_back
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import require, require_flag
from nearkin.runtime.types import FloatArray, MatrixLike
from nearkin.search.index import Algorithm
from nearkin.voting.rule import TIE

AUTO_OFFSET = -1.5  # a row like its neighbours scores about -1
DUPLICATES_SCORE = -1e7  # a lower score comes from neighbours that are more than k identical rows


def _is_for_novelty(model: LocalOutlierFactor) -> bool:
    if not model.novelty:
        raise AttributeError(
            "score_samples is not available when novelty=False. The scores of the training rows are in "
            "negative_outlier_factor_. Use novelty=True to score new rows."
        )
    return True


@shared_docs(DOCS)
class LocalOutlierFactor(KNeighborsMixin, sklearn.neighbors.LocalOutlierFactor):
    """Score each row by how much denser its neighbours' surroundings are than its own.

    A drop-in replacement for `sklearn.neighbors.LocalOutlierFactor`, whose `fit_predict`, `predict` and
    `decision_function` it inherits. Distances are exact in float64, and rows tied for the k-th place share it, so the
    labels do not depend on the order of the training rows, nor do the scores beyond rounding.

    Parameters
    ----------
    n_neighbors : int, default=20
        Number of neighbours that a density is measured over, or all the other rows if there are fewer.
    {algorithm}
    {leaf_size}
    {metric}
    {p}
    {metric_params}
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers, above 0 and at most 0.5. With "auto", they are the rows whose
        factor is over 1.5.
    novelty : bool, default=False
        With False, `fit_predict` labels the training rows. With True, `predict`, `decision_function` and
        `score_samples` judge new rows instead.
    {n_jobs}

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        Minus each training row's factor: about -1 for an ordinary row, and lower for an outlier.
    offset_ : float
        A row that scores under this is an outlier.
    n_neighbors_ : int
        The number of neighbours in use.
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}
    {effective_metric_}
    {effective_metric_params_}

    Examples
    --------
    >>> from nearkin import LocalOutlierFactor
    >>> LocalOutlierFactor(n_neighbors=2).fit_predict([[-1.1], [0.2], [101.1], [0.3]]).tolist()
    [1, 1, -1, 1]
    """

    _stored_attributes = ("_index", "_search", "_densities")

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: Algorithm = "auto",
        leaf_size: int = 30,
        metric: MetricLike = "minkowski",
        p: float | None = 2,
        metric_params: MetricParams | None = None,
        contamination: Literal["auto"] | float = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.contamination = contamination
        self.novelty = novelty
        self._set_search_parameters(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        share = self.contamination
        valid = 0 < float(share) <= 0.5 if isinstance(share, Real) else isinstance(share, str) and share == "auto"
        require(valid, "contamination", "'auto', or a number above 0 and at most 0.5", share)
        require_flag("novelty", self.novelty)

    @shared_docs(DOCS)
    @rolls_back
    def fit(self, X: TrainingRows, y: object = None) -> Self:
        """Keep a copy of the training rows, and score each among the others.

        Parameters
        ----------
        {X}
        {ignored_y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import LocalOutlierFactor
        >>> LocalOutlierFactor(1).fit([[0], [1], [2], [9]]).negative_outlier_factor_.round(2)
        array([-1., -1., -1., -7.])
        """
        index = self._build_index(X)
        self._set_index(index)
        k = checked_k(self)
        if k > index.n_rows:  # both warnings are in scikit-learn's words, for programs that filter them
            warnings.warn(
                f"n_neighbors ({k}) is greater than the total number of samples ({index.n_rows}). "
                "n_neighbors will be set to (n_samples - 1) for estimation.",
                stacklevel=3,
            )
        self.n_neighbors_ = max(1, min(k, index.n_rows - 1))
        self._search = NeighborhoodSearch(index, self.n_neighbors_)
        self._densities, factors = LocalDensities.fit(self._search, self.n_jobs)
        self.negative_outlier_factor_ = scores = -factors
        share = self.contamination
        # A little under the percentile, or rounding, which follows the order of the rows, would split equal scores.
        self.offset_ = AUTO_OFFSET if share == "auto" else float(np.percentile(scores, 100.0 * share)) * (1 + TIE)
        if scores.min() < DUPLICATES_SCORE and not self.novelty:
            warnings.warn(
                "Duplicate values are leading to incorrect results. "
                "Increase the number of neighbors for more accurate results.",
                stacklevel=3,
            )
        return self

    @available_if(_is_for_novelty)
    def score_samples(self, X: MatrixLike) -> FloatArray:
        """Score new rows among the training rows. Only with `novelty=True`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The new rows. A training row given here is its own neighbour, unlike in `negative_outlier_factor_`.

        Returns
        -------
        scores : ndarray of shape (n_queries,)
            Minus each row's factor: about -1 for an ordinary row, and lower for an outlier.

        Examples
        --------
        >>> from nearkin import LocalOutlierFactor
        >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1], [2]]).score_samples([[1.5], [9]]).round(2)
        array([-1., -7.])
        """
        _, queries = self._index_and_queries(X)
        require(queries is not None, "X", "some new rows; see negative_outlier_factor_ for the training rows", X)
        return -self._densities.factors(self._search, queries, self.n_jobs)
