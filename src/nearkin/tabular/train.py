"""Training on a whole dataset: find its repeated customers, and fit the kind of model that it calls for."""

from nearkin.runtime.progress import note
from nearkin.tables.hashing import row_hashes
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.dates.bookkeeping import without_late_bookkeeping
from nearkin.tabular.fit import TableOptions, check_enough_data, fit_grouped_rows
from nearkin.tabular.model import TableModel
from nearkin.tabular.uplift.outcomes import Rows, check_experiment, find_assignment, uplift_target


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
    model = fit_grouped_rows(table, target, options, groups, hashes, data.row_numbers, data.weights)
    if options.as_of is None and (
        redated := without_late_bookkeeping(table, model.date_finder, model.informative_columns)
    ):
        model = fit_grouped_rows(redated, target, options, groups, row_hashes(redated), data.row_numbers, data.weights)
    return model
