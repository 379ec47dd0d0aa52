"""Fitting a table model: learn the distance, tune the vote, and keep the rows."""

from dataclasses import dataclass, replace

import numpy as np

from nearkin.runtime.errors import InputError, require_count, require_non_negative, require_one_of
from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import IntArray
from nearkin.tables.hashing import row_hashes
from nearkin.tables.table import Table
from nearkin.tabular.condense import CondenseResult, condense
from nearkin.tabular.dates.calendar import Calendar
from nearkin.tabular.dates.selection import helpful_columns
from nearkin.tabular.distance import DistanceOptions, LearnedDistance
from nearkin.tabular.distance_learning import learn_distance
from nearkin.tabular.encoders import SCALINGS, Scaling
from nearkin.tabular.encoders.postcode import with_areas
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.repeats.find import find_repeats
from nearkin.tabular.sample import N_FOLDS, TrainingSample, draw_sample
from nearkin.tabular.training_set import TrainingSet
from nearkin.tabular.tuning import FixedParams, tune
from nearkin.voting.rule import WEIGHTINGS, Weighting
from nearkin.voting.targets import Target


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


def fit_table_model(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None = None,
    row_numbers: IntArray | None = None,
) -> TableModel:
    """Fit a model on every row of a table.

    While anything is learned or chosen, the rows of one of `groups` never predict each other. Without `groups`,
    repeated customers are looked for. `row_numbers`, which ascend, are the rows' positions in the table as the user
    gave it.
    """
    hashes = row_hashes(table)
    if groups is None:
        groups = find_repeats(table, target, N_FOLDS, hashes).groups
    return fit_grouped_rows(table, target, options, groups, hashes, row_numbers)


def fit_grouped_rows(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None,
    hashes: np.ndarray,
    row_numbers: IntArray | None = None,
) -> TableModel:
    """`fit_table_model`, for a caller that has looked for repeated customers, and has the table's `row_hashes`."""
    _check_enough_data(table, options)
    with serial_blas:
        sample = draw_sample(table, target, groups, options.random_state, hashes)
        types, calendar = table.types, Calendar.fit(table, helpful_columns(sample) if options.learn else ())
        table, sample = calendar.prepare(table), replace(sample, table=calendar.prepare(sample.table))
        distance, sample_coordinates = learn_distance(sample, options.distance_options, options.n_jobs)
    coordinates = _training_coordinates(table, distance, sample, sample_coordinates, options.n_jobs)
    training = TrainingSet.build(coordinates, target)
    params, validation = tune(training, sample, options.fixed_params, options.n_jobs)

    if row_numbers is not None and row_numbers[-1] == table.n_rows - 1:  # just 0, 1, 2, ..., so not worth storing
        row_numbers = None
    rows = with_areas(_columns_to_store(table, distance), distance.encoders)
    ranges = Ranges.fit(with_areas(rows, []))  # a postcode is in range if its widest area is known
    model = TableModel(types, rows, row_numbers, distance, ranges, training, params, validation)
    model = replace(model, calendar=calendar.deriving_only(rows.columns))
    if options.max_rows is None or options.max_rows >= table.n_rows:
        return model
    return _condensed_model(model, condense(training, sample, options.fixed_params, options.max_rows, options.n_jobs))


def _check_enough_data(table: Table, options: TableOptions) -> None:
    if not table.features:
        raise InputError(
            "No column is left to learn from: all are IDs, contact details, constant or dropped. "
            "Set a type with --type."
        )
    if table.n_rows < max(2, options.n_neighbors or 0):
        raise InputError(
            f"There are only {table.n_rows} training rows, too few for k = {options.n_neighbors or 2}. Lower k, "
            "or add rows."
        )


def _training_coordinates(
    table: Table, distance: LearnedDistance, sample: TrainingSample, sample_coordinates: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The sample's rows keep their cross-fitted coordinates. The rest taught nothing, so they count as new."""
    if len(sample.rows) == table.n_rows:
        coordinates = np.empty_like(sample_coordinates)
    else:
        coordinates = distance.coordinates(table, n_jobs)
    coordinates[sample.rows] = sample_coordinates
    return coordinates


def _columns_to_store(table: Table, distance: LearnedDistance) -> Table:
    """Only what explanations show: the columns in use, and the first ID."""
    names = {encoder.name for encoder in distance.encoders} | {column.type.name for column in table.identifiers[:1]}
    return Table({name: column for name, column in table.columns.items() if name in names}, table.n_rows)


def _condensed_model(model: TableModel, result: CondenseResult) -> TableModel:
    """The model with only the rows that condensing kept. Its ranges stay those of all the rows."""
    return replace(
        model,
        rows=model.rows.take(result.rows),
        row_numbers=model.original_row_numbers(result.rows),
        training=result.training,
        params=result.tuned.params,
        validation=result.tuned.validation,
        condensed=result.summary,
    )
