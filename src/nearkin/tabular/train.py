"""Training on a whole dataset: find its repeated customers, and fit the kind of model that it calls for."""

import numpy as np

from nearkin.runtime.progress import note
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.hashing import row_hashes
from nearkin.tables.table import Table
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.dates.bookkeeping import without_late_bookkeeping
from nearkin.tabular.fit import TableOptions, check_enough_data, fit_grouped_rows
from nearkin.tabular.model import TableModel
from nearkin.tabular.uplift.outcomes import Rows, check_experiment, find_assignment, uplift_target
from nearkin.voting.targets import Target


def fit_table_model(data: Dataset, options: TableOptions) -> TableModel:
    """With a treatment it is an uplift model, and a note says if the groups do not look randomised."""
    check_enough_data(data.table, options)
    table, target, groups, hashes = data.table, data.target, data.repeats.groups, data.hashes
    if data.treatment is not None:
        check_experiment(target, data.treatment)
        rows = Rows(table, groups, hashes, data.weights, options.random_state, options.n_jobs)
        assignment = find_assignment(rows, data.treatment)
        if not assignment.looks_random:
            note(assignment.warning)
        target = uplift_target(rows, target, data.treatment, assignment.propensities)
    return fit_whole_table(table, target, options, groups, hashes, data.row_numbers, data.weights)


def fit_whole_table(
    table: Table,
    target: Target,
    options: TableOptions,
    groups: IntArray | None,
    hashes: np.ndarray,
    row_numbers: IntArray | None = None,
    weights: FloatArray | None = None,
) -> TableModel:
    """`fit_grouped_rows`, and once more if the model shows that a bookkeeping date set the table's as-of date."""
    model = fit_grouped_rows(table, target, options, groups, hashes, row_numbers, weights)
    if options.as_of is not None:
        return model
    redated = without_late_bookkeeping(table, model.date_finder, model.informative_columns)
    if redated is None:
        return model
    return fit_grouped_rows(redated, target, options, groups, row_hashes(redated), row_numbers, weights)
