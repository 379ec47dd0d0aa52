"""k-NN on a raw table: the columns are typed and coded, the distance is learned, and k is chosen."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from nearkin.runtime.errors import InputError, require, require_count, require_non_negative, require_one_of
from nearkin.runtime.progress import note
from nearkin.runtime.threads import serial_blas
from nearkin.search.queries import k_nearest
from nearkin.tables.groups import given_groups, group_numbers
from nearkin.tables.infer import infer_table
from nearkin.tables.io.files import concat_batches
from nearkin.tables.parse import ColumnParser, read_as
from nearkin.tables.raw import RawBatch, ReadOptions, as_series, from_memory
from nearkin.tables.table import DROPPED, ColumnType, Table
from nearkin.tabular.condense import condense
from nearkin.tabular.distance import DistanceOptions, learn_distance
from nearkin.tabular.encoders import SCALINGS
from nearkin.tabular.explain import Explainer, Explanation
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.sample import draw_sample
from nearkin.tabular.target import Target, class_target
from nearkin.tabular.tuning import Prediction, TrainingSet, VoteParams, choose
from nearkin.voting.rule import WEIGHTINGS


class TableEstimator(BaseEstimator):
    positive: Any = None
    _model: TableModel

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        weights: str | None = None,
        smoothing: float | None = None,
        scaling: str = "rank",
        learn: bool = True,
        score_coordinate: bool = True,
        pca: int | None = None,
        types: Mapping[str, str] | None = None,
        max_rows: int | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights, self.smoothing = n_neighbors, weights, smoothing
        self.scaling, self.learn, self.score_coordinate, self.pca = scaling, learn, score_coordinate, pca
        self.types, self.max_rows, self.random_state, self.n_jobs = types, max_rows, random_state, n_jobs

    def _check_parameters(self) -> None:
        require_one_of("scaling", self.scaling, SCALINGS)
        require_count("random_state", self.random_state, least=0)
        for name in "n_neighbors", "pca", "max_rows":
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.weights is not None:
            require_one_of("weights", self.weights, WEIGHTINGS)
        if self.smoothing is not None:
            require_non_negative("smoothing", self.smoothing)

    def _read_target(self, y: pl.Series) -> tuple[Target, np.ndarray]:
        """The target of the rows that have one, and the numbers of those rows."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from a pandas or polars frame as it is. Rows of one of `groups` are never used to predict each other.

        By default, rows that share an ID or are equal in every feature form a group.
        """
        cells = concat_batches([from_memory(X)])
        require(y is not None and np.shape(y)[1:] in ((), (1,)), "y", "one column of outcomes", y)
        y = as_series(y if np.ndim(y) == 1 else np.asarray(y)[:, 0])
        if len(y) != len(cells.frame):
            raise InputError(f"Found inconsistent numbers of samples: X has {len(cells.frame)} rows, y has {len(y)}.")
        target, rows = self._read_target(y.alias(y.name or "target"))
        table = infer_table(cells, ReadOptions(types=self.types or {}))
        for remark in remarks(table, table.rows - len(rows)):
            note(remark["message"])
        groups = None if groups is None else group_numbers(given_groups(groups, table.rows)[rows])
        return self._fit_table(table if len(rows) == table.rows else table.take(rows), target, groups, rows)

    def _fit_table(
        self, table: Table, target: Target, groups: np.ndarray | None = None, row_numbers: Any = None
    ) -> Self:
        self._check_parameters()
        if not table.features:
            raise InputError(
                "No column is left to learn from: all are IDs, constant or dropped. Set a type with --type."
            )
        if table.rows < max(2, self.n_neighbors or 0):
            raise InputError(
                f"There are only {table.rows} training rows, too few for k = {self.n_neighbors or 2}. Lower k, "
                "or add rows."
            )
        with serial_blas:
            lesson = draw_sample(table, target, groups, self.random_state)
            distance, learned = learn_distance(
                lesson, DistanceOptions(self.scaling, self.learn, self.score_coordinate, self.pca), self.n_jobs
            )
        whole = len(lesson.rows) == table.rows
        coordinates = np.empty_like(learned) if whole else distance.coordinates(table, self.n_jobs)
        coordinates[lesson.rows] = learned
        voters, fixed = TrainingSet(coordinates, target), VoteParams(self.n_neighbors, self.weights, self.smoothing)
        choice, trial = choose(voters, lesson, fixed, self.n_jobs)

        kept = [code.name for code in distance.codes] + [column.type.name for column in table.identifiers[:1]]
        rows, condensed = Table({name: own for name, own in table.columns.items() if name in kept}, table.rows), None
        ranges = Ranges.of(rows)
        row_numbers = None if row_numbers is None or row_numbers[-1] == table.rows - 1 else row_numbers
        if self.max_rows is not None and self.max_rows < table.rows:
            chosen, voters, choice, trial, condensed = condense(voters, lesson, fixed, self.max_rows, self.n_jobs)
            rows, row_numbers = rows.take(chosen), chosen if row_numbers is None else row_numbers[chosen]
        return self._adopt(
            TableModel(table.types, rows, row_numbers, distance, ranges, voters, choice, trial, condensed)
        )

    def _adopt(self, model: TableModel) -> Self:
        self._model = model
        self.n_neighbors_, self.weights_, self.smoothing_ = model.choice
        self.feature_names_in_ = np.array([column.name for column in model.types], dtype=object)
        self.n_features_in_, self.n_samples_fit_ = len(model.types), model.rows.rows
        self.column_types_ = {column.name: column.kind for column in model.types}
        shares = dict(zip(model.distance.names, model.distance.shares.tolist(), strict=True))
        shares = {column.name: 0.0 for column in model.types if column.kind != "ignored"} | shares
        self.column_shares_ = dict(sorted(shares.items(), key=lambda item: -item[1]))
        self.condensed_ = None if model.condensed is None else model.condensed._asdict()
        return self

    def _typed(self, X: Any) -> Table:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return read_as(concat_batches([from_memory(X)]), self._model.needed, ReadOptions())

    def _opinion(self, X: Any) -> Prediction:
        table = self._typed(X)
        return self._model.predict(table, self.n_jobs)

    def predict(self, X: Any) -> np.ndarray:
        """Columns are matched by name, in any order or case. Others are ignored."""
        opinion = self._opinion(X)
        return self._model.predictions(opinion)

    def out_of_range(self, X: Any) -> np.ndarray:
        """For each row, the names of the columns that lie outside the training range or leave it far from every
        training row, joined by "; ". Empty text where there are none."""
        table = self._typed(X)
        return self._model.out_of_range(table, self._model.predict(table, self.n_jobs)).to_numpy()

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The learned distances to the nearest training rows, and their numbers in the table given to `fit`."""
        table, model = self._typed(X), self._model
        k = min(self.n_neighbors_, self.n_samples_fit_) if n_neighbors is None else n_neighbors
        require_count("n_neighbors", k)
        distances, rows = k_nearest(model.voters.index, model.distance.coordinates(table, self.n_jobs), k, self.n_jobs)
        return distances, rows if model.row_numbers is None else model.row_numbers[rows]

    def explain(self, X: Any) -> list[Explanation]:
        """For each row: its score, what its neighbours have in common, and their votes. Each prints as a report."""
        table = self._typed(X)
        return Explainer(self._model).explain(table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def remarks(table: Table, rows_without_target: int) -> list[dict[str, Any]]:
    """What was left out, as findings."""
    found: list[dict[str, Any]] = [
        {
            "kind": "ignored",
            "column": column.name,
            "message": f"Column {column.name!r} is ignored: it is {column.reason}.",
        }
        for column in table.types
        if column.kind == "ignored" and column.reason != DROPPED
    ]
    if rows_without_target:
        message = f"Rows with no target are left out: {rows_without_target:,} of them."
        found.append({"kind": "missing_target", "rows": rows_without_target, "message": message})
    return found


def estimator_for(target: Target, **options: Any) -> TableEstimator:
    return (
        TableRegressor(**options)
        if target.classes is None
        else TableClassifier(positive=target.positive_label, **options)
    )


class TableClassifier(ClassifierMixin, TableEstimator):
    """A k-NN classifier for a raw table of numbers, categories, dates and text, with blanks anywhere.

    Parameters
    ----------
    n_neighbors, weights, smoothing : optional
        k, the kernel, and how many neighbours' worth of the class shares to add to each vote. Those left as None are
        chosen by leave-one-out.
    scaling : "rank", "standard", "minmax" or "robust"
    learn : bool
        Learn a weight for each column, and remove those that carry nothing.
    score_coordinate : bool
        Add a cross-fitted model's score as one more coordinate. It is never over four fifths of the distance.
    pca : int, optional
        Search in this many principal components.
    types : dict, optional
        From a column to "number", "category", "date", "text" or "ignored".
    max_rows : int, optional
        Condense the training rows to this many, with weights. `condensed_` tells what that cost.
    positive : optional
        The class of interest among two. By default yes, true or 1, else the rarer.

    Attributes
    ----------
    column_types_, column_shares_ : dict
        Each column's type, and its share of the distance. "(score)" is the score coordinate.
    n_neighbors_, weights_, smoothing_, classes_, positive_
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        weights: str | None = None,
        smoothing: float | None = None,
        scaling: str = "rank",
        learn: bool = True,
        score_coordinate: bool = True,
        pca: int | None = None,
        types: Mapping[str, str] | None = None,
        max_rows: int | None = None,
        positive: Any = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        options = {name: value for name, value in locals().items() if name not in ("self", "positive", "__class__")}
        super().__init__(**options)
        self.positive = positive

    def _read_target(self, y: pl.Series) -> tuple[Target, np.ndarray]:
        return class_target(y, self.positive)

    def _adopt(self, model: TableModel) -> Self:
        self.classes_, self.positive_ = model.voters.target.classes, model.voters.target.positive_label
        return super()._adopt(model)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The smoothed share of the votes for each of `classes_`."""
        return self._opinion(X).values


class TableRegressor(RegressorMixin, TableEstimator):
    """A k-NN regressor for a raw table. Parameters and attributes are those of `TableClassifier`, less the classes."""

    def _read_target(self, y: pl.Series) -> tuple[Target, np.ndarray]:
        column = ColumnParser(RawBatch(y.to_frame()), ReadOptions()).read(ColumnType(y.name, "number"))
        rows = np.flatnonzero(~column.missing)
        return Target(y.name, column.values[rows]), rows

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """A low and a high bound for each row, which hold this share of outcomes for rows like the training rows.

        The width is the neighbours' spread, times the quantiles of held-out errors in that unit.
        """
        require(isinstance(coverage, float) and 0 < coverage < 1, "coverage", "between 0 and 1", coverage)
        opinion, trial = self._opinion(X), self._model.trial
        outside = int((len(trial.errors) + 1) * (1 - coverage) / 2 + 1e-9)
        if not outside:
            raise InputError(
                f"{len(trial.errors)} held-out rows are too few to vouch for a coverage of {coverage}. Ask for less."
            )
        return opinion.values + (opinion.spreads + trial.least_spread)[:, None] * trial.errors[[outside - 1, -outside]]
