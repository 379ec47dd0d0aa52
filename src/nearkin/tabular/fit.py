"""Fitting a table model: learn the distance, choose the vote, and keep the rows."""

from dataclasses import dataclass

import numpy as np

from nearkin.runtime.errors import InputError, require_count, require_non_negative, require_one_of
from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import IntArray
from nearkin.tables.table import Table
from nearkin.tabular.condense import condense
from nearkin.tabular.distance import DistanceOptions, learn_distance
from nearkin.tabular.encoders import SCALINGS, Scaling
from nearkin.tabular.model import TableModel
from nearkin.tabular.ranges import Ranges
from nearkin.tabular.sample import draw_sample
from nearkin.tabular.tuning import TrainingSet, VoteParams, choose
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


def fit_table_model(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None = None,
    row_numbers: IntArray | None = None,
) -> TableModel:
    """Rows of one of `groups` never predict each other. `row_numbers` places the rows in the table as first given."""
    if not table.features:
        raise InputError("No column is left to learn from: all are IDs, constant or dropped. Set a type with --type.")
    if table.rows < max(2, options.n_neighbors or 0):
        raise InputError(
            f"There are only {table.rows} training rows, too few for k = {options.n_neighbors or 2}. Lower k, "
            "or add rows."
        )
    n_jobs = options.n_jobs
    with serial_blas:
        sample = draw_sample(table, target, groups, options.random_state)
        distance, learned = learn_distance(
            sample, DistanceOptions(options.scaling, options.learn, options.score_coordinate, options.pca), n_jobs
        )
    whole = len(sample.rows) == table.rows
    coordinates = np.empty_like(learned) if whole else distance.coordinates(table, n_jobs)
    coordinates[sample.rows] = learned
    training, fixed = (
        TrainingSet(coordinates, target),
        VoteParams(options.n_neighbors, options.weights, options.smoothing),
    )
    params, validation = choose(training, sample, fixed, n_jobs)

    kept = [code.name for code in distance.codes] + [column.type.name for column in table.identifiers[:1]]
    rows, condensed = Table({name: own for name, own in table.columns.items() if name in kept}, table.rows), None
    ranges = Ranges.of(rows)
    row_numbers = None if row_numbers is None or row_numbers[-1] == table.rows - 1 else row_numbers
    if options.max_rows is not None and options.max_rows < table.rows:
        chosen, training, params, validation, condensed = condense(training, sample, fixed, options.max_rows, n_jobs)
        rows, row_numbers = rows.take(chosen), chosen if row_numbers is None else row_numbers[chosen]
    return TableModel(table.types, rows, row_numbers, distance, ranges, training, params, validation, condensed)
