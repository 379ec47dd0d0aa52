"""`KNNImputer`: filling missing values from the nearest rows that have them."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Literal, Self

import numpy as np
import sklearn.impute
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from nearkin.estimators.base import check_fitted
from nearkin.estimators.donors import Donors
from nearkin.estimators.parameter_docs import DOCS
from nearkin.estimators.public import PublicEstimator
from nearkin.estimators.rollback import rolls_back
from nearkin.jit.first_call import compile_if_it_pays
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import require, require_count, require_flag
from nearkin.runtime.types import MatrixLike
from nearkin.search.dataset import DistanceFunction
from nearkin.voting.callable_weights import WeightFunction
from nearkin.voting.count import ParamGrid, Weights

FLOAT_TYPES = (np.float64, np.float32, np.float16)  # these are kept, and any other becomes the first


@shared_docs(DOCS)
class KNNImputer(PublicEstimator, sklearn.impute.KNNImputer):
    """Fill each missing value with the mean of its column over the k nearest training rows that have it.

    A drop-in replacement for `sklearn.impute.KNNImputer`. Distances are exact in float64, and rows tied for the k-th
    place share it, so the result does not depend on the order of the training rows. A row that shares no known column
    with any of them gets the column's mean.

    Parameters
    ----------
    missing_values : number, None or pandas.NA, default=np.nan
        What marks a missing value. None and `pandas.NA` stand for NaN.
    n_neighbors : int, default=5
        Number of neighbours that fill a value, or all that have it if there are fewer.
    weights : str or callable, default="uniform"
        How a neighbour's weight falls with distance: any that `KNeighborsRegressor` takes.
    metric : "nan_euclidean" or callable, default="nan_euclidean"
        A callable takes two 1-D rows and the keyword `missing_values`, and returns a number, or NaN if the rows cannot
        be compared. It is called on every pair, which is slow.
    copy : bool, default=True
        With False, `transform` fills X itself where it can. The training rows are always copied.
    add_indicator : bool, default=False
        Whether to append, for each column with missing values in training, a column of 1 where a value was missing.
    keep_empty_features : bool, default=False
        Whether a column with no value in training is returned as zeros, instead of being dropped.

    Attributes
    ----------
    indicator_ : sklearn.impute.MissingIndicator or None
        With `add_indicator`, its `features_` are the columns that get an indicator.
    {n_features_in_}
    {feature_names_in_}

    Examples
    --------
    Two rows tie for the single place, so each gives half of the value:

    >>> import numpy as np
    >>> from nearkin import KNNImputer
    >>> KNNImputer(n_neighbors=1).fit_transform([[1, 10], [3, 20], [2, np.nan], [9, 90]])[2]
    array([ 2., 15.])
    """

    _donors: Donors
    _stored_attributes = ("_donors",)

    def __init__(
        self,
        *,
        missing_values: object = np.nan,
        n_neighbors: int = 5,
        weights: Weights = "uniform",
        metric: Literal["nan_euclidean"] | DistanceFunction = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    @shared_docs(DOCS)
    @rolls_back
    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Keep a copy of the training rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, which may have missing values.
        {ignored_y}

        Returns
        -------
        {self}

        Examples
        --------
        >>> from nearkin import KNNImputer
        >>> KNNImputer().fit([[1, 10], [3, None]]).n_features_in_
        2
        """
        self._check_parameters()
        compile_if_it_pays()
        self._donors = Donors.from_rows(_with_nan(self._validated(X, reset=True), self._marker))
        return self

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Fill in the missing values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to complete.

        Returns
        -------
        filled : ndarray of shape (n_samples, n_output_features)
            With the columns of `get_feature_names_out`, in the type of X if that is a float. See also `set_output`.

        Examples
        --------
        >>> from nearkin import KNNImputer
        >>> imputer = KNNImputer(n_neighbors=2, missing_values=-1).fit([[1, 10], [3, 20], [9, 90]])
        >>> imputer.transform([[8, -1]])
        array([[ 8., 55.]])
        """
        check_fitted(self)
        self._check_parameters()  # they may have been set since `fit`
        X = self._validated(X, reset=False, copy=self.copy, force_writeable=True)
        rows = _with_nan(X, self._marker)
        indicators = np.isnan(rows[:, self._donors.has_missing]) if self.add_indicator else None
        weights = _lenient_weights(self.weights) if callable(self.weights) else self.weights
        function = _on_marked_rows(self.metric, self._marker) if callable(self.metric) else None
        self._donors.fill(rows, ParamGrid((self.n_neighbors,), (weights,)), function)
        if rows is not X:
            np.copyto(X, rows, where=rows == rows)
        is_empty = self._donors.n_known == 0
        if self.keep_empty_features:
            X[:, is_empty] = 0
        elif is_empty.any():
            X = X[:, ~is_empty]
        return X if indicators is None else np.hstack([X, indicators])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. By default `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        names : ndarray of str objects
            Those of the columns that are kept, and then of any indicators.

        Examples
        --------
        >>> from nearkin import KNNImputer
        >>> KNNImputer(add_indicator=True).fit([[1, 10], [3, None]]).get_feature_names_out(["age", "pay"]).tolist()
        ['age', 'pay', 'missingindicator_pay']
        """
        check_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        kept = names[(self._donors.n_known > 0) | self.keep_empty_features]
        indicator = self.indicator_
        return kept if indicator is None else np.append(kept, indicator.get_feature_names_out(names))

    @property
    def indicator_(self) -> sklearn.impute.MissingIndicator | None:
        """Under the parameters as they are now: they may have been set since `fit`."""
        check_fitted(self)
        if not self.add_indicator:
            return None
        one_row = np.where(self._donors.has_missing, self._marker, float(self._marker == 0))[None]
        return sklearn.impute.MissingIndicator(missing_values=self._marker, error_on_new=False).fit(one_row)

    def _check_parameters(self) -> None:
        marker = self.missing_values
        is_marker = marker is None or isinstance(marker, Real) or type(marker).__name__ == "NAType"
        require(is_marker, "missing_values", "a number, None or pandas.NA", marker)
        require_count("n_neighbors", self.n_neighbors)
        ParamGrid((), (self.weights,)).check()
        require(
            callable(self.metric) or self.metric == "nan_euclidean",
            "metric",
            "'nan_euclidean' or a callable",
            self.metric,
        )
        for name in "copy", "add_indicator", "keep_empty_features":
            require_flag(name, getattr(self, name))

    @property
    def _marker(self) -> float:
        return float(self.missing_values) if isinstance(self.missing_values, Real) else np.nan

    def _validated(self, X: MatrixLike, **options: bool) -> np.ndarray:
        finite = "allow-nan" if np.isnan(self._marker) else True
        return validate_data(self, X, dtype=FLOAT_TYPES, ensure_all_finite=finite, **options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_donors")


def _with_nan(X: np.ndarray, marker: float) -> np.ndarray:
    """X as the search takes it, with NaN for the marker. It is X itself if that will do."""
    rows = X.astype(np.float32) if X.dtype == np.float16 else X
    return rows if np.isnan(marker) else np.where(marker == X, rows.dtype.type(np.nan), rows)


def _lenient_weights(function: WeightFunction) -> WeightFunction:
    """As in scikit-learn's imputer, None stands for equal weights, and NaN for no weight."""

    def weights(distances: np.ndarray) -> np.ndarray:
        returned = function(distances)
        return np.ones_like(distances) if returned is None else np.where(np.isnan(returned), 0.0, returned)

    return weights


def _on_marked_rows(function: DistanceFunction, marker: float) -> Callable[[np.ndarray, np.ndarray], float]:
    """The user's distance expects their own marker, and returns NaN where the search expects infinity."""

    def distance(*pair: np.ndarray) -> float:
        marked = pair if np.isnan(marker) else [np.where(np.isnan(row), marker, row) for row in pair]
        value = np.asarray(function(*marked, missing_values=marker), np.float64).item()
        return np.inf if np.isnan(value) else value

    return distance
