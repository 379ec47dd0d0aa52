"""The classifier and the regressor for raw tables. `nearkin.tabular` holds the model itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin, RegressorMixin

from nearkin.estimators.table_base import TableEstimator
from nearkin.estimators.table_docs import TABLE_DOCS
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.memory import require_memory
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.raw import ColumnKind, TableLike
from nearkin.tabular.blank_targets import BlankTarget, settle_blank_outcomes
from nearkin.tabular.dates.as_of import DateLike
from nearkin.tabular.encoders import Scaling
from nearkin.tabular.model import TableModel
from nearkin.tabular.positive import find_class
from nearkin.tabular.target import class_target, number_target
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label, Target

__all__ = ["TableClassifier", "TableEstimator", "TableRegressor"]


@shared_docs(TABLE_DOCS)
class TableClassifier(ClassifierMixin, TableEstimator):
    """Classify the rows of a raw table by a vote of the training rows that resemble them.

    The table may hold numbers, categories, dates and text, with blanks anywhere. The distance is learned from the
    data and the vote is tuned on held-out rows, so the defaults are meant to be used.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {smoothing}
    {scaling}
    {learn}
    {score_coordinate}
    {pca}
    {types}
    {as_of}
    {base_rate}
    {blank_target}
    {keep}
    {max_rows}
    positive : label, default=None
        The class of interest, by which a list is ranked. Of two, by default the one that says yes, such as "Y", True,
        1, or "bought" against "not bought"; else the rarer.
    {random_state}
    {n_jobs}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted labels, in the order of the columns of `predict_proba`.
    positive_ : label or None
        The class of interest, where there are two or one was named.
    {n_neighbors_}
    {weights_}
    {smoothing_}
    {as_of_}
    {column_types_}
    {column_shares_}
    {column_importances_}
    {column_directions_}
    {condensed_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}

    See Also
    --------
    evaluate : Cross-validates this model beside a baseline, and looks for leaks.
    KNeighborsClassifier : For rows that are already numbers on a common scale.

    Examples
    --------
    >>> import polars as pl
    >>> from nearkin import TableClassifier
    >>> customers = pl.DataFrame({"age": range(20, 80), "region": ["north", "south", "east"] * 20})
    >>> bought = ["yes" if (age > 50) != (age % 7 == 0) else "no" for age in customers["age"]]  # mostly the older ones
    >>> model = TableClassifier().fit(customers, bought)
    >>> model.predict(pl.DataFrame({"age": [30, 73], "region": ["east", None]})).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        weights: Weighting | None = None,
        smoothing: float | None = None,
        scaling: Scaling = "rank",
        learn: bool = True,
        score_coordinate: bool = True,
        pca: int | None = None,
        types: Mapping[str, ColumnKind] | None = None,
        as_of: DateLike | None = None,
        base_rate: float | None = None,
        blank_target: BlankTarget | None = None,
        keep: Sequence[str] = (),
        max_rows: int | None = None,
        positive: Label | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_neighbors,
            weights=weights,
            smoothing=smoothing,
            scaling=scaling,
            learn=learn,
            score_coordinate=score_coordinate,
            pca=pca,
            types=types,
            as_of=as_of,
            base_rate=base_rate,
            blank_target=blank_target,
            keep=keep,
            max_rows=max_rows,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.positive = positive

    def _read_target(self, y: pl.Series) -> tuple[Target, IntArray]:
        has_blanks = (y.fill_nan(None) if y.dtype.is_float() else y).has_nulls()  # text such as "NA" is a label here
        if has_blanks or self.blank_target is not None:
            y = settle_blank_outcomes(y, "classification", self.blank_target)
        return class_target(y, self.positive)

    def _set_model(self, model: TableModel) -> Self:
        target = model.target
        if not isinstance(target, ClassTarget):  # it may come from a file
            raise InputError("A classifier needs a target with classes.")
        self.classes_ = target.classes
        self.positive_ = target.positive_label if isinstance(target, BinaryTarget) else None
        if self.positive_ is None and self.positive is not None:
            self.positive_ = target.classes.tolist()[find_class(target, self.positive)]
        return super()._set_model(model)

    @shared_docs(TABLE_DOCS)
    def predict_proba(self, X: TableLike, *, as_of: DateLike | None = None) -> FloatArray:
        """Estimate the probability of each class.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        probabilities : ndarray of shape (n_queries, n_classes)
            The neighbours' vote on each class, in the order of `classes_`.

        Examples
        --------
        >>> from nearkin import TableClassifier
        >>> model = TableClassifier(4, weights="uniform", smoothing=0)
        >>> model.fit({"age": [21, 25, 28, 61, 66]}, [0, 0, 0, 1, 1]).predict_proba({"age": [22]})
        array([[0.75, 0.25]])
        """
        table = self._typed_table(X, as_of)
        shape = table.n_rows, len(self.classes_)
        require_memory(8 * shape[0] * shape[1], "The table of probabilities", "Ask for fewer rows at a time.")
        probabilities, n_done = np.empty(shape), 0
        for part, prediction in self._model.predict_in_parts(table, self.n_jobs):
            probabilities[n_done : n_done + part.n_rows] = prediction.values
            n_done += part.n_rows
        return probabilities

    def _scores(self, X: TableLike, as_of: DateLike | None) -> FloatArray:
        probabilities = self.predict_proba(X, as_of=as_of)
        if self.positive_ is None:
            return probabilities
        return probabilities[:, self.classes_.tolist().index(self.positive_)]


@shared_docs(TABLE_DOCS)
class TableRegressor(RegressorMixin, TableEstimator):
    """Predict an amount for each row of a raw table, from the training rows that resemble it.

    The table may hold numbers, categories, dates and text, with blanks anywhere. The distance is learned from the
    data and the vote is tuned on held-out rows, so the defaults are meant to be used.

    Parameters
    ----------
    {n_neighbors}
    {weights}
    {smoothing}
    {scaling}
    {learn}
    {score_coordinate}
    {pca}
    {types}
    {as_of}
    {base_rate}
    {blank_target}
    {keep}
    {max_rows}
    {random_state}
    {n_jobs}

    Attributes
    ----------
    {n_neighbors_}
    {weights_}
    {smoothing_}
    {as_of_}
    {column_types_}
    {column_shares_}
    {column_importances_}
    {column_directions_}
    {condensed_}
    {n_samples_fit_}
    {n_features_in_}
    {feature_names_in_}

    See Also
    --------
    evaluate : Cross-validates this model beside a baseline, and looks for leaks.
    KNeighborsRegressor : For rows that are already numbers on a common scale.

    Examples
    --------
    >>> from nearkin import TableRegressor
    >>> flats = {"rooms": [1, 2, 3, 4] * 30, "town": ["Bern", "Sion", "Chur"] * 40}
    >>> usual = [1200 + 100 * rooms + 300 * (town == "Bern") for rooms, town in zip(*flats.values())]
    >>> rents = [rent + luck for rent, luck in zip(usual, [-200, -100, 0, 100, 200] * 24)]
    >>> TableRegressor().fit(flats, rents).predict({"rooms": [3], "town": ["Bern"]}).round(-2)
    array([1800.])
    """

    def _read_target(self, y: pl.Series) -> tuple[Target, IntArray]:
        return number_target(settle_blank_outcomes(y, "regression", self.blank_target))

    @shared_docs(TABLE_DOCS)
    def predict_chance_and_size(self, X: TableLike, *, as_of: DateLike | None = None) -> tuple[FloatArray, FloatArray]:
        """Split each prediction into the chance that the amount is not 0, and the amount to expect if it is not.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        chance, size : ndarray of shape (n_queries,)
            Their product is what `predict` gives.

        Raises
        ------
        ValueError
            Unless the model has these two parts. It does if a third of the training amounts or more are 0, at least 20
            are and 20 are not, and `score_coordinate` is on.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> ages = [20 + row % 50 for row in range(400)]
        >>> gifts = [25 * (age > 50) for age in ages]
        >>> chance, size = TableRegressor().fit({"age": ages}, gifts).predict_chance_and_size({"age": [30, 65]})
        >>> chance.round().tolist(), size.round().tolist()
        ([0.0, 1.0], [25.0, 25.0])
        """
        table = self._typed_table(X, as_of)
        *_, chance, size = self._model.predict(table, self.n_jobs)
        if chance is None or size is None:
            raise InputError("This model predicts the amount in one part, as it does unless a third or more are 0.")
        return chance, size

    @shared_docs(TABLE_DOCS)
    def predict_interval(self, X: TableLike, coverage: float = 0.9, *, as_of: DateLike | None = None) -> FloatArray:
        """Give bounds that hold a share of the outcomes, for rows like the training rows.

        The width is the neighbours' standard deviation, times the quantiles of held-out errors in that unit. Where
        errors grow with the amount, so does the unit. The share holds over all rows, not for each kind of row.

        Parameters
        ----------
        {X}
        coverage : float, default=0.9
            The share of outcomes that should fall within their bounds, between 0 and 1.
        {scoring_as_of}

        Returns
        -------
        bounds : ndarray of shape (n_queries, 2)
            The low and the high bound of each row.

        Examples
        --------
        >>> import numpy as np
        >>> from nearkin import TableRegressor
        >>> rng = np.random.default_rng(0)
        >>> area = rng.uniform(20, 120, 500)
        >>> model = TableRegressor().fit({"area": area}, 10 * area + rng.normal(0, 50, 500))
        >>> ((low, high),) = model.predict_interval({"area": [70]})
        >>> print(500 < low < 700 < high < 900)
        True
        """
        require(isinstance(coverage, float) and 0 < coverage < 1, "coverage", "between 0 and 1", coverage)
        table = self._typed_table(X, as_of)
        return self._model.predict_interval(table, coverage, self.n_jobs)
