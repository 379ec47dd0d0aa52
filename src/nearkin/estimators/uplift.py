"""`TableUplift`. `nearkin.tabular.uplift` holds the model itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearkin.estimators.table import TableEstimator
from nearkin.estimators.table_docs import TABLE_DOCS
from nearkin.estimators.table_inputs import outcomes
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import IntArray
from nearkin.tables.raw import ColumnKind, ColumnLike, RawBatch, ReadOptions, TableLike, as_series, series_name
from nearkin.tabular.blank_targets import BlankTarget, settle_blank_outcomes, settle_blanks
from nearkin.tabular.dates.as_of import DateLike
from nearkin.tabular.encoders import Scaling
from nearkin.tabular.model import TableModel
from nearkin.tabular.target import read_target
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.uplift.treatment import read_treatment
from nearkin.voting.rule import Weighting
from nearkin.voting.targets import BinaryTarget, Label, Target, Task


@shared_docs(TABLE_DOCS)
class TableUplift(TableEstimator):
    """Predict the change that contact makes, from similar treated customers against similar controls.

    `predict` gives the rise in the chance of a response, or in the amount. It is near 0 for those who would respond
    anyway, and negative for those whom contact puts off.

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
        The class that counts as a response. By default the one that says yes, else the rarer.
    control : label, default=None
        The value of `treatment` for the rows that were not contacted. By default False, 0, "no" or "control". Where
        `treatment` is a column of yes and no named like "control" or "holdout", it is yes.
    {random_state}
    {n_jobs}

    Attributes
    ----------
    positive_ : label or None
        The class that counts as a response. None for an amount.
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
    evaluate : With `treatment`, cross-validates this model beside ranking by response.

    Examples
    --------
    The old buy anyway, and the young only if they are asked:

    >>> from nearkin import TableUplift
    >>> ages = [20 + row % 59 for row in range(2000)]
    >>> mailed = [row % 2 for row in range(2000)]
    >>> bought = [age >= 50 or was_mailed == 1 for age, was_mailed in zip(ages, mailed)]
    >>> model = TableUplift().fit({"age": ages}, bought, mailed)
    >>> (model.predict({"age": [25, 70]}) > 0.5).tolist()
    [True, False]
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
        control: Label | None = None,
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
        self.control = control

    def fit(  # type: ignore[override]
        self,
        X: TableLike,
        y: ColumnLike,
        treatment: ColumnLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from a campaign in which some customers were kept back as controls.

        Parameters
        ----------
        X : pandas or polars frame, dict of columns or 2-D array
            The customers as they were before the campaign. A column named like `treatment` is not learned from.
        y : array-like of shape (n_samples,)
            The outcome of each row: one of two classes, or an amount. See `blank_target` for missing ones.
        treatment : array-like of shape (n_samples,)
            Whether each row was contacted. Every value but `control` counts as contacted. A series named "control" or
            "holdout", as in a contact list, is true for those who were not. A plain array has no name, so give
            `control=True` with such flags. If the groups do not look randomised, a warning is logged.
        groups : array-like of shape (n_samples,), default=None
            A label for each row, such as its customer. By default, repeated customers are found from the rows.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Only their ratios matter.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from nearkin import TableUplift
        >>> mailing = ["sent", "control"] * 100
        >>> spent = [30 + row % 7 + 5 * (group == "sent") for row, group in enumerate(mailing)]
        >>> model = TableUplift().fit({"weekday": [row % 7 for row in range(200)]}, spent, mailing)
        >>> model.predict({"weekday": [3]}).round()
        array([5.])
        """
        cells, given_name = as_series(treatment), series_name(treatment)
        name = given_name or "treatment"
        data, n_rows = self._read_dataset(X, y, groups, sample_weight, without=given_name)
        if len(cells) != n_rows:
            raise InputError(f"Found inconsistent numbers of samples: X has {n_rows} rows, treatment has {len(cells)}.")
        batch = RawBatch(cells.alias(name).to_frame())
        if data.rows_without_target:  # they may be most of one group
            both = pl.DataFrame({"y": outcomes(self, y, n_rows), "treatment": cells})
            settle_blanks(RawBatch(both), "y", ReadOptions(), None, self.blank_target, "treatment")
        return self._fit_dataset(
            replace(data, treatment=read_treatment(batch, name, ReadOptions(), data.row_numbers, self.control))
        )

    def _read_target(self, y: pl.Series) -> tuple[Target, IntArray]:
        y = settle_blank_outcomes(y, None, self.blank_target)
        is_amount = y.dtype.is_numeric() and y.drop_nulls().drop_nans().n_unique() > 2
        task: Task | None = "regression" if is_amount else None
        return read_target(RawBatch(y.to_frame()), y.name, ReadOptions(), task, self.positive, has_task_option=False)

    def _set_model(self, model: TableModel) -> Self:
        target = model.target
        if not isinstance(target, UpliftTarget):  # it may come from a file
            raise InputError("An uplift model needs treated and control rows.")
        self.positive_ = target.outcomes.positive_label if isinstance(target.outcomes, BinaryTarget) else None
        return super()._set_model(model)
