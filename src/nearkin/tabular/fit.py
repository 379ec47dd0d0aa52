"""Fitting a table model: learn the distance, tune the vote, and keep the rows."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.runtime.errors import InputError, require_count, require_non_negative, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.compact import without_unused_labels
from nearkin.tables.groups import group_numbers
from nearkin.tables.headings import ID_NAME
from nearkin.tables.id_columns import ValueSample, rank_ids
from nearkin.tables.table import Table
from nearkin.tabular.condense import CondenseResult, condense, keep_rows
from nearkin.tabular.dates.as_of import DateLike
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.selection import helpful_columns
from nearkin.tabular.distance import DistanceOptions
from nearkin.tabular.encoders import SCALINGS, Encoder, Scaling
from nearkin.tabular.encoders.postcode import with_areas
from nearkin.tabular.held_out import CrossFitted
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.sample import N_FOLDS, TrainingSample, draw_sample
from nearkin.tabular.sizes import SizeModel, is_often_zero, response_target
from nearkin.tabular.tuning import FixedParams, Tuned, tune
from nearkin.tabular.uplift.target import UpliftTarget
from nearkin.tabular.voters import fit_voters
from nearkin.tabular.weights import row_weights
from nearkin.voting.rule import WEIGHTINGS, Weighting
from nearkin.voting.targets import Target

# A small table can afford more folds, whose score models each learn from more of its few rows.
SMALL_TABLE_CELLS = 200_000
SMALL_TABLE_FOLDS = 8


@dataclass(frozen=True)
class TableOptions:
    """How to fit. The fields are parameters of `TableClassifier`, which describes them."""

    n_neighbors: int | None = None
    weights: Weighting | None = None
    smoothing: float | None = None
    scaling: Scaling = "rank"
    learn: bool = True
    score_coordinate: bool = True
    pca: int | None = None
    max_rows: int | None = None
    random_state: int = 0
    n_jobs: int | None = None
    as_of: DateLike | None = None  # the table's ages count from it already; if None, a fit may correct their date

    def __post_init__(self) -> None:
        require_one_of("scaling", self.scaling, SCALINGS)
        require_count("random_state", self.random_state, minimum=0)
        for name, count in ("n_neighbors", self.n_neighbors), ("pca", self.pca), ("max_rows", self.max_rows):
            if count is not None:
                require_count(name, count)
        if self.weights is not None:
            require_one_of("weights", self.weights, WEIGHTINGS)
        if self.smoothing is not None:
            require_non_negative("smoothing", self.smoothing)

    @property
    def distance_options(self) -> DistanceOptions:
        return DistanceOptions(self.scaling, self.learn, self.score_coordinate, self.pca)

    @property
    def fixed_params(self) -> FixedParams:
        return FixedParams(self.n_neighbors, self.weights, self.smoothing)


def fit_grouped_rows(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None,
    hashes: np.ndarray,
    row_numbers: IntArray | None = None,
    weights: FloatArray | None = None,
) -> TableModel:
    """Fit a model on every row of a table, whose `row_hashes` are given.

    While anything is learned or chosen, the rows of one of `groups` never predict each other. `row_numbers`, which
    ascend, are the rows' positions in the table as the user gave it. `weights` come from `row_weights`.
    """
    check_enough_data(table, options)
    has_two_parts = options.score_coordinate and not isinstance(target, UpliftTarget) and is_often_zero(target)
    voted = response_target(target) if has_two_parts else target
    with serial_blas:
        sample = _draw_sample(table, voted, options, groups, hashes, weights)
        types, calendar = table.types, Calendar.fit(table, helpful_columns(sample) if options.learn else ())
        table, sample = calendar.prepare(table), replace(sample, table=calendar.prepare(sample.table))
    distance, fitted = fit_voters(table, voted, weights, sample, options.distance_options, options.n_jobs)
    params, validation = tune(fitted, options.fixed_params, options.n_jobs)
    sizes, of_sizes = _fit_sizes(table, target, options, groups, hashes, weights) if has_two_parts else (None, None)

    if row_numbers is not None and row_numbers[-1] == table.n_rows - 1:  # just 0, 1, 2, ..., so not worth storing
        row_numbers = None
    encoders = [*(sizes.distance.encoders if sizes else ()), *distance.encoders]
    rows = with_areas(without_unused_labels(_columns_to_store(table, encoders)), encoders)
    ranges = Ranges.fit(with_areas(rows, []))  # a postcode is in range if its widest area is known
    model = TableModel(types, rows, row_numbers, distance, ranges, fitted.training, params, validation)
    model = replace(model, calendar=calendar.deriving_only(rows.columns), sizes=sizes)
    if options.max_rows is None or options.max_rows >= table.n_rows:
        return model
    result = condense(fitted, options.fixed_params, options.max_rows, options.n_jobs)
    if sizes is not None and of_sizes is not None:
        model = replace(model, sizes=_condensed_sizes(sizes, of_sizes, result, options.n_jobs))
    return _condensed_model(model, result)


def _draw_sample(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None,
    hashes: np.ndarray,
    weights: FloatArray | None,
) -> TrainingSample:
    n_folds = SMALL_TABLE_FOLDS if table.n_rows * len(table.features) <= SMALL_TABLE_CELLS else N_FOLDS
    return draw_sample(table, target, groups, options.random_state, hashes, weights, n_folds)


def _fit_sizes(
    table: Table,
    amounts: Target,
    options: TableOptions,
    groups: IntArray | None,
    hashes: np.ndarray,
    weights: FloatArray | None,
) -> tuple[SizeModel, CrossFitted]:
    """A vote among the rows whose amount is not 0."""
    assert amounts.task == "regression"
    rows = np.flatnonzero(amounts.values)
    table, target = table.take(rows), amounts.take(rows)
    groups = None if groups is None else group_numbers(groups[rows])
    weights = None if weights is None else row_weights(target, weights[rows], None)
    sample = _draw_sample(table, target, options, groups, hashes[rows], weights)
    distance, fitted = fit_voters(
        table, target, weights, sample, options.distance_options._replace(pca=None), options.n_jobs
    )
    fixed = options.fixed_params._replace(k=options.n_neighbors and min(options.n_neighbors, len(rows)))
    return SizeModel(amounts, distance, fitted.training, *tune(fitted, fixed, options.n_jobs)), fitted


def _condensed_sizes(sizes: SizeModel, fitted: CrossFitted, result: CondenseResult, n_jobs: int | None) -> SizeModel:
    """With only the responders among the rows that condensing kept."""
    amounts = sizes.amounts.take(result.rows)
    responded = amounts.values != 0
    rows, weights = np.searchsorted(sizes.rows, result.rows[responded]), result.training.sample_weight[responded]
    training, tuned = keep_rows(fitted, Tuned(sizes.params, sizes.validation), rows, weights, n_jobs)
    return SizeModel(amounts, sizes.distance, training, *tuned)


def check_enough_data(table: Table, options: TableOptions) -> None:
    if not table.features:
        raise InputError(
            "No column is left to learn from: all are IDs, contact details, constant or dropped. "
            f"Set a type, as in {option('types', {'COLUMN': 'category'})}."
        )
    if table.n_rows < max(2, options.n_neighbors or 0):
        raise InputError(
            f"There are only {table.n_rows} training rows, too few for k = {options.n_neighbors or 2}. "
            "Use fewer neighbours, or add rows."  # the parameter is `k` in `evaluate`, and `n_neighbors` in a model
        )


def _columns_to_store(table: Table, encoders: list[Encoder]) -> Table:
    """Only what explanations show: the columns in use, and the ID that is likeliest to be the customer's."""
    samples = {column.type.name: ValueSample(column.series()) for column in table.identifiers}
    # Without a customer's ID, any other still shows which row an explanation means.
    ids = list(rank_ids(samples, table.types)) or sorted(samples, key=lambda name: not ID_NAME.search(name))
    names = {encoder.name for encoder in encoders} | set(ids[:1])
    return Table({name: column for name, column in table.columns.items() if name in names}, table.n_rows)


def _condensed_model(model: TableModel, result: CondenseResult) -> TableModel:
    """The model with only the rows that condensing kept. Its ranges stay those of all the rows."""
    return replace(
        model.keeping(result.rows),
        training=result.training,
        params=result.tuned.params,
        validation=result.tuned.validation,
        condensed=result.summary,
    )
