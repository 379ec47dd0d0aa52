"""Reading and setting the fitted state of estimators, for the packages that save, load or describe them."""

from typing import NamedTuple, TypeVar

import numpy as np

from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.supervised import Supervised
from nearkin.estimators.table import TableEstimator
from nearkin.estimators.trees import BinaryTree
from nearkin.runtime.types import FloatArray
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


def get_targets(model: Supervised) -> TrainingTargets:
    model._fitted_index()  # takes in any rows from `partial_fit`
    return TrainingTargets(model._target, model._sample_weight)


def get_table_model(estimator: TableEstimator) -> TableModel:
    return estimator._model


def set_index(model: NeighborsBase, index: Index) -> None:
    model.n_features_in_ = index.n_columns
    model._set_index(index)


def set_targets(model: Supervised, y: np.ndarray, sample_weight: FloatArray, classes: list[np.ndarray] | None) -> None:
    """After `set_index`. For a classifier, `classes` holds those of each output."""
    index = model._index
    if not (len(y) == index.n_rows and sample_weight.shape == (index.n_rows,) and (sample_weight >= 0).all()):
        raise ValueError("its rows, targets and weights do not match")
    model._set_fitted(index, y, sample_weight, classes)


def set_table_model(estimator: TableEstimator, model: TableModel) -> None:
    estimator._set_model(model)


def tree_from_index(kind: type[Tree], index: Index) -> Tree:
    tree = kind.__new__(kind)
    tree._index = index
    tree.sample_weight = None
    return tree
