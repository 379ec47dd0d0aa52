"""Reading and setting the fitted state of estimators, for the packages that save, load or describe them."""

from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.estimators.base import NeighborsBase, check_fitted
from nearkin.estimators.changing_rows import ChangingRows
from nearkin.estimators.donors import Donors
from nearkin.estimators.imputer import KNNImputer
from nearkin.estimators.local_density import LocalDensities, NeighborhoodSearch
from nearkin.estimators.outliers import LocalOutlierFactor
from nearkin.estimators.supervised import Supervised
from nearkin.estimators.table import TableEstimator
from nearkin.estimators.trees import BinaryTree
from nearkin.runtime.errors import require_count, require_equal
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.search.growing import GrowingIndex
from nearkin.search.index import Index
from nearkin.tabular.model import TableModel
from nearkin.voting.targets import ClassifierTarget, RegressionTarget

Tree = TypeVar("Tree", bound=BinaryTree)


class TrainingTargets(NamedTuple):
    target: ClassifierTarget | RegressionTarget
    sample_weight: FloatArray


def get_index(model: NeighborsBase | BinaryTree) -> Index:
    """The index of all its training rows, those from `partial_fit` included."""
    return model._index if isinstance(model, BinaryTree) else model._fitted_index()


def get_row_numbers(model: NeighborsBase) -> IntArray | None:
    """Of the rows of `get_index`, if any others have been removed."""
    if not isinstance(model, ChangingRows) or model._growing is None:
        return None
    growing = model._compacted()
    return None if growing.n_live == growing.n_numbers else growing.segments[0].numbers


def get_targets(model: Supervised) -> TrainingTargets:
    model._fitted_index()  # takes in any rows from `partial_fit`
    return TrainingTargets(model._target, model._sample_weight)


def get_table_model(estimator: TableEstimator) -> TableModel:
    check_fitted(estimator)
    return estimator._model


def get_densities(model: LocalOutlierFactor) -> list[FloatArray]:
    """Each training row's k-distance, and its density."""
    return list(model._densities)


def get_donors(imputer: KNNImputer) -> tuple[np.ndarray, IntArray]:
    """The distinct training rows, and the number of copies of each."""
    return imputer._donors.rows, imputer._donors.copies


def set_index(model: NeighborsBase, index: Index) -> None:
    model.n_features_in_ = index.n_columns
    model._set_index(index)


def set_row_numbers(model: NeighborsBase, numbers: IntArray, n_numbers: int) -> None:
    """After `set_index`. `n_numbers` counts the removed rows too."""
    is_valid = numbers.dtype == np.int64 and numbers.shape == (model._index.n_rows,)
    if not (isinstance(model, ChangingRows) and is_valid and np.diff(numbers, prepend=-1, append=n_numbers).min() > 0):
        raise ValueError("its rows and their numbers do not match")
    model._set_growing(GrowingIndex.of(model._index, numbers, int(n_numbers)))


def set_targets(model: Supervised, y: np.ndarray, sample_weight: FloatArray, classes: list[np.ndarray] | None) -> None:
    """After `set_index`. For a classifier, `classes` holds those of each output."""
    index = model._index
    if not (len(y) == index.n_rows and sample_weight.shape == (index.n_rows,) and (sample_weight >= 0).all()):
        raise ValueError("its rows, targets and weights do not match")
    model._set_fitted(index, y, sample_weight, classes)


def set_densities(model: LocalOutlierFactor, densities: list[FloatArray]) -> None:
    """After `set_index`, and the public attributes."""
    require_count("n_neighbors_", model.n_neighbors_)
    require_equal("the outlier model", (model._index.n_rows,), *(values.shape for values in densities))
    model._search = NeighborhoodSearch(model._index, model.n_neighbors_)
    model._densities = LocalDensities(*densities)


def set_donors(imputer: KNNImputer, rows: np.ndarray, copies: IntArray) -> None:
    if not (copies.shape == rows.shape[:1] and (copies > 0).all()):
        raise ValueError("its rows and their counts do not match")
    imputer.n_features_in_ = rows.shape[1]
    imputer._donors = Donors(rows, copies)


def set_table_model(estimator: TableEstimator, model: TableModel) -> None:
    estimator._set_model(model)


def tree_from_index(kind: type[Tree], index: Index, sample_weight: FloatArray | None) -> Tree:
    tree = kind.__new__(kind)
    tree._index = index
    tree.sample_weight = sample_weight
    return tree
