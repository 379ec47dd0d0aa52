"""The estimators for raw tables. `nearkin.tabular` holds the model itself."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state

from nearkin.estimators.base import check_fitted
from nearkin.estimators.inputs import validated_weights
from nearkin.estimators.table_docs import TABLE_DOCS
from nearkin.estimators.table_inputs import outcomes, query_cells, training_cells
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require, require_count
from nearkin.runtime.memory import require_memory
from nearkin.runtime.progress import note
from nearkin.runtime.types import FloatArray, IntArray, ObjectArray
from nearkin.tables.groups import group_numbers, validated_groups
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.raw import ColumnKind, ColumnLike, ReadOptions, TableLike, as_series
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tabular.blank_targets import BlankTarget, settle_blank_outcomes
from nearkin.tabular.dataset import Dataset, find_columns, left_out_findings
from nearkin.tabular.dates.as_of import DateLike, with_ages
from nearkin.tabular.encoders import Scaling
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.explanation import Explanation
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.forget import Forgotten, forget
from nearkin.tabular.leaks.verdict import warn_of_leaks
from nearkin.tabular.model import TableModel
from nearkin.tabular.positive import find_class
from nearkin.tabular.target import class_target, number_target
from nearkin.tabular.train import fit_table_model
from nearkin.tabular.weights import weighted_rows
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label, Target


class TableEstimator(BaseEstimator):
    """What the classifier and the regressor for raw tables share."""

    _model: TableModel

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
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.smoothing = smoothing
        self.scaling = scaling
        self.learn = learn
        self.score_coordinate = score_coordinate
        self.pca = pca
        self.types = types
        self.as_of = as_of
        self.base_rate = base_rate
        self.blank_target = blank_target
        self.keep = keep
        self.max_rows = max_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _read_target(self, y: pl.Series) -> tuple[Target, IntArray]:
        """The target of the rows that have one, and the numbers of those rows."""
        raise NotImplementedError

    def fit(
        self, X: TableLike, y: ColumnLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Guess the type of each column, learn the distance, and choose the vote.

        Parameters
        ----------
        X : pandas or polars frame, dict of columns or 2-D array
            The table as it is: numbers, categories, dates and text, with blanks anywhere. ID columns are recognised
            and are not learned from.
        y : array-like of shape (n_samples,)
            The outcome of each row. See `blank_target` for missing ones.
        groups : array-like of shape (n_samples,), default=None
            A label for each row, such as its customer. While settings are chosen, rows of one group are never used
            to predict each other. By default, repeated customers are found from the rows.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in learning and in the vote. Only their ratios matter. Rows of weight 0 are left
            out.

        Returns
        -------
        self : object
            The fitted estimator.

        Warns
        -----
        LeakWarning
            If a column that is not in `keep` seems to give the outcome away.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> table = {"visits": [1, 4, None, 9], "joined": ["2024-01-31", "2023-06-01", "2024-03-15", "2021-11-20"]}
        >>> TableRegressor().fit(table, [10, 35, 12, 80]).column_types_
        {'visits': 'number', 'joined': 'date'}
        """
        return self._fit_dataset(self._read_dataset(X, y, groups, sample_weight)[0])

    def _read_dataset(
        self, X: TableLike, y: ColumnLike, groups: ArrayLike | None, sample_weight: ArrayLike | None, without: str = ""
    ) -> tuple[Dataset, int]:
        """The rows to learn from, `without` any column of that name, and how many rows were given."""
        batch = training_cells(X)
        n_rows = len(batch.frame)
        target, rows = self._read_target(outcomes(self, y, n_rows))
        n_without_target = n_rows - len(rows)
        given_weights = None if sample_weight is None else validated_weights(sample_weight, n_rows)[rows]
        positive = getattr(self, "positive", None)
        target, rows, weights = weighted_rows(target, rows, given_weights, self.base_rate, positive)
        group_column = None
        if groups is not None:
            numbers = group_numbers(validated_groups(groups, n_rows)[rows])
            group_column = Column(ColumnType("groups", "number"), numbers.astype(np.float64))

        table = infer_table(batch, ReadOptions(types=self.types or {}), skip=[without] if without else [])
        for finding in left_out_findings(table, n_without_target):
            note(finding["message"])
        table = with_ages(table.take(rows) if len(rows) < n_rows else table, self.as_of)
        kept = find_columns(self.keep or (), list(table.columns))
        return Dataset(
            table, target, n_without_target, rows, [], group_column, None, positive, weights, kept=kept
        ), n_rows

    def _fit_dataset(self, data: Dataset, *, screen: bool = True) -> Self:
        options = self._options()
        if screen:
            warn_of_leaks(data, options.random_state, stacklevel=3)
        return self._set_model(fit_table_model(data, options))

    def _options(self) -> TableOptions:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(TableOptions)}
        if isinstance(self.random_state, np.random.RandomState | None):
            values["random_state"] = int(check_random_state(self.random_state).randint(2**31 - 1))
        return TableOptions(**values)

    def _set_model(self, model: TableModel) -> Self:
        self._model = model
        self.__dict__.pop("_explainer", None)
        self.n_neighbors_, self.weights_, self.smoothing_, _ = model.params
        self.n_samples_fit_ = model.rows.n_rows
        self.n_features_in_ = len(model.types)
        self.feature_names_in_ = np.array([column.name for column in model.types], dtype=object)
        self.as_of_ = model.calendar.as_of
        self.column_types_ = model.column_types
        self.column_shares_ = model.column_shares
        self.condensed_ = None if model.condensed is None else model.condensed._asdict()
        return self

    @property
    def column_importances_(self) -> dict[str, float]:
        """Each column's share of the effects on the scores, largest first."""
        return {driver["column"]: driver["importance"] for driver in self._explainer.drivers}

    @property
    def column_directions_(self) -> dict[str, str]:
        """In words, how the score goes with each column."""
        return {driver["column"]: driver["direction"] for driver in self._explainer.drivers}

    @functools.cached_property
    def _explainer(self) -> Explainer:
        check_fitted(self)
        return Explainer(self._model)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "_explainer"}

    def _typed_table(self, X: TableLike, as_of: DateLike | None) -> Table:
        """The columns that the model needs, read as they were in training, with their dates as ages."""
        check_fitted(self)
        batch = query_cells(self, X)
        table = read_as(batch, self._model.required_columns, ReadOptions())
        return self._model.calendar.prepare(table, self._model.date_finder.find_for(batch, as_of, self.as_of))

    @shared_docs(TABLE_DOCS)
    def predict(self, X: TableLike, *, as_of: DateLike | None = None) -> np.ndarray:
        """Predict the likeliest class, or the amount, of each row.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        y_pred : ndarray of shape (n_queries,)
            The prediction for each row.

        Examples
        --------
        >>> from nearkin import TableClassifier
        >>> model = TableClassifier().fit({"age": [21, 25, 28, 61, 66, 70]}, ["no", "no", "no", "yes", "yes", "yes"])
        >>> model.predict({"Age": [23, 68], "town": ["Bern", "Sion"]}).tolist()
        ['no', 'yes']
        """
        table = self._typed_table(X, as_of)
        parts = self._model.predict_in_parts(table, self.n_jobs)
        return np.concatenate([self._model.labels(prediction) for _, prediction in parts])

    @shared_docs(TABLE_DOCS)
    def out_of_range(self, X: TableLike, *, as_of: DateLike | None = None) -> ObjectArray:
        """Tell in which columns each row is unlike the training rows, so that its prediction deserves less trust.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        columns : ndarray of str, of shape (n_queries,)
            The columns in which the row lies outside the training range, has an unseen category or is far from every
            training row, joined by "; ". Empty text where there are none.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> model = TableRegressor().fit({"age": [21, 25, 28, 61, 66, 70]}, [5, 7, 6, 40, 45, 42])
        >>> model.out_of_range({"age": [26, 140]}).tolist()
        ['', 'age']
        """
        table = self._typed_table(X, as_of)
        parts = self._model.predict_in_parts(table, self.n_jobs)
        return pl.concat(self._model.out_of_range(*part, self.n_jobs) for part in parts).to_numpy()

    @shared_docs(TABLE_DOCS)
    def kneighbors(
        self, X: TableLike, n_neighbors: int | None = None, *, as_of: DateLike | None = None
    ) -> tuple[FloatArray, IntArray]:
        """Find the training rows that are nearest to each row by the learned distance.

        Parameters
        ----------
        {X}
        n_neighbors : int, default=None
            How many each row gets. By default, `n_neighbors_`.
        {scoring_as_of}

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Nearest first.
        rows : ndarray of shape (n_queries, n_neighbors)
            The neighbours' row numbers, from 0, in the table that was given to `fit`.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> model = TableRegressor().fit({"age": [21, 25, 28, 61, 66, 70]}, [5, 7, 6, 40, 45, 42])
        >>> model.kneighbors({"age": [67]}, 2)[1].tolist()
        [[4, 5]]
        """
        table = self._typed_table(X, as_of)
        k = min(self.n_neighbors_, self.n_samples_fit_) if n_neighbors is None else n_neighbors
        require_count("n_neighbors", k)
        return self._model.kneighbors(table, k, self.n_jobs)

    @shared_docs(TABLE_DOCS)
    def explain(self, X: TableLike, *, as_of: DateLike | None = None) -> list[Explanation]:
        """Trace the score of each row to the training rows behind it.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        explanations : list of Explanation
            For each row: its score, what raised and lowered it, what its neighbours have in common, and their votes.
            Each prints as a report, and has `to_dict`.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> model = TableRegressor(2, weights="uniform", smoothing=0)
        >>> (explanation,) = model.fit({"age": [21, 25, 61, 66]}, [5, 7, 40, 44]).explain({"age": [62]})
        >>> explanation.score, [(voter["row"], voter["contribution"]) for voter in explanation.neighbours]
        (42.0, [(3, 20.0), (4, 22.0)])
        """
        table = self._typed_table(X, as_of)
        return self._explainer.explain(table, self.n_jobs)

    def forget(self, ids: ColumnLike | AbstractSet[str | float] | str | float) -> Forgotten:
        """Remove customers from the model: their IDs, all their rows, and any value that only they had.

        What was learned from all the rows together stays, such as the columns' weights and the score model. Other
        customers' scores change a little. A file that the model came from is unchanged until `save` replaces it.

        Parameters
        ----------
        ids : array-like, set or one ID
            Values of the first ID column of the training table. Stray spaces and a closing ".0" are ignored. So are
            leading zeros, unless they tell two IDs apart, and case, unless most IDs mix it, as 35gAbC does.

        Returns
        -------
        forgotten : Forgotten
            The `n_customers` and `n_rows` that went, and the IDs that were `not_found`. It prints as a report.

        Raises
        ------
        ValueError
            If the model has no ID column, an ID is ambiguous, or too few rows would be left. Nothing is then removed.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> table = {"customer_id": ["A1", "A2", "A3", "A4"], "age": [21, 25, 61, 66]}
        >>> model = TableRegressor().fit(table, [5, 7, 40, 44])
        >>> forgotten = model.forget(["a2", "B9"])
        >>> forgotten.n_customers, forgotten.not_found, model.n_samples_fit_
        (1, ['B9'], 3)
        """
        check_fitted(self)
        cells = list(ids) if isinstance(ids, AbstractSet) else [ids] if np.isscalar(ids) else ids
        model, forgotten = forget(self._model, as_series(cast("ColumnLike", cells)), self.n_jobs)
        self._set_model(model)
        return forgotten

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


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
    >>> bought = ["yes" if age > 55 else "no" for age in customers["age"]]
    >>> model = TableClassifier().fit(customers, bought)
    >>> model.predict(pl.DataFrame({"age": [30, 70], "region": ["east", None]})).tolist()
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
    >>> rents = [500 * rooms + 300 * (town == "Bern") for rooms, town in zip(*flats.values())]
    >>> TableRegressor(5, smoothing=0).fit(flats, rents).predict({"rooms": [3], "town": ["Bern"]}).round(-2)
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
