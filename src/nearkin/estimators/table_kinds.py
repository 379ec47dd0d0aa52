"""The table estimator that suits a dataset."""

import dataclasses

from nearkin.estimators.table import TableClassifier, TableEstimator, TableRegressor
from nearkin.estimators.uplift import TableUplift
from nearkin.tabular.dataset import Dataset
from nearkin.tabular.fit import TableOptions


def fit_estimator(data: Dataset, options: TableOptions) -> TableEstimator:
    """A classifier, a regressor or an uplift model, fitted on the dataset. The caller checks it for leaks."""
    parameters = dataclasses.asdict(options)
    parameters["base_rate"] = data.base_rate
    estimator: TableEstimator
    if data.treatment is not None:
        estimator = TableUplift(positive=data.chosen_positive, control=data.treatment.control, **parameters)
    elif data.target.task == "classification":
        estimator = TableClassifier(positive=data.chosen_positive, **parameters)
    else:
        estimator = TableRegressor(**parameters)
    return estimator._fit_dataset(data, screen=False)
