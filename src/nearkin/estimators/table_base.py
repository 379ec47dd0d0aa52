"""What every estimator for raw tables does: reading X and y, fitting, and answering queries."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state

from nearkin.estimators.base import check_fitted
from nearkin.estimators.inputs import validated_weights
from nearkin.estimators.public import PACKED, PublicEstimator
from nearkin.estimators.table_docs import TABLE_DOCS
from nearkin.estimators.table_inputs import (
    outcomes,
    query_cells,
    refuse_lost_names,
    refuse_mixed_dict,
    training_cells,
)
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import require_count
from nearkin.runtime.forks import refuse_if_forked
from nearkin.runtime.progress import note
from nearkin.runtime.types import FloatArray, IntArray, ObjectArray
from nearkin.tables.groups import group_numbers, validated_groups
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.plain_rows import NotPlain, PlainRows, only_row
from nearkin.tables.raw import ColumnKind, ColumnLike, ReadOptions, TableLike, as_records, as_series
from nearkin.tables.table import Column, ColumnType, Table
from nearkin.tabular.blank_targets import BlankTarget
from nearkin.tabular.dataset import Dataset, find_columns, left_out_findings
from nearkin.tabular.dates.as_of import DateLike, with_ages
from nearkin.tabular.encoders import Scaling
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.explain.explanation import Explanation
from nearkin.tabular.fit import TableOptions
from nearkin.tabular.forget import Forgotten, forget
from nearkin.tabular.leaks.verdict import warn_of_leaks
from nearkin.tabular.model import TableModel
from nearkin.tabular.rescoring import with_inputs_restored
from nearkin.tabular.train import fit_table_model
from nearkin.tabular.weights import weighted_rows
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import Target


class TableEstimator(PublicEstimator, BaseEstimator):
    """What the classifier, the regressor and the uplift model share."""

    _model: TableModel
    _stored_attributes = ("_model", "_explainer")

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
        X : pandas or polars frame, dict of columns, list of dicts or 2-D array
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

    def _typed_table(self, X: TableLike, as_of: DateLike | None) -> Table:
        """The columns that the model needs, read as they were in training, with their dates as ages."""
        check_fitted(self)
        model = self._model
        if (records := as_records(X) or only_row(X)) is not None:
            with contextlib.suppress(NotPlain):
                rows = PlainRows.of(records)
                table = rows.read_as(model.required_columns)
                return model.calendar.prepare(table, model.date_finder.find_for(rows, as_of, self.as_of))
            refuse_mixed_dict(X, model.required_columns)
        # Not `feature_names_in_`, which SHAP sets to None.
        batch = with_inputs_restored(query_cells(self, X, [column.name for column in model.types]), model)
        table = read_as(batch, model.required_columns, ReadOptions())
        return model.calendar.prepare(table, model.date_finder.find_for(batch, as_of, self.as_of))

    @shared_docs(TABLE_DOCS)
    def __call__(self, X: TableLike, *, as_of: DateLike | None = None) -> FloatArray:
        """Score the rows, for tools that take a model as a function, such as `shap.Explainer`.

        Parameters
        ----------
        {X}
        {scoring_as_of}

        Returns
        -------
        scores : ndarray of shape (n_queries,) or (n_queries, n_classes)
            The amount, the uplift, or the probability of `positive_`. Without that, the probability of each class.
        """
        check_fitted(self)
        refuse_lost_names(X, list(self.column_types_))
        return self._scores(X, as_of)

    def _scores(self, X: TableLike, as_of: DateLike | None) -> FloatArray:
        return self.predict(X, as_of=as_of)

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
        if PACKED in vars(self):  # as `__setstate__` leaves it in a forked child
            refuse_if_forked()
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags
