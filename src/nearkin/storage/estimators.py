"""From a fitted estimator to the `StoredModel` that its file holds, and back.

An index's search structures are not stored. It is rebuilt from the rows, which also checks them.
"""

import warnings
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import nearkin
from nearkin.estimators import state
from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.cv import KNeighborsCV
from nearkin.estimators.imputer import KNNImputer
from nearkin.estimators.outliers import LocalOutlierFactor
from nearkin.estimators.public import default_parameters
from nearkin.estimators.supervised import Classifier, Supervised
from nearkin.estimators.table import TableEstimator
from nearkin.estimators.trees import BinaryTree
from nearkin.names.classifier import NameClassifier, get_name_model, set_name_model
from nearkin.names.model import GramWeights, NameModel
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.storage.schema import StoredIndex, StoredModel, StoredNames
from nearkin.tabular.model import TableModel

Saveable: TypeAlias = BaseEstimator | BinaryTree

# By the `kind` that a file stores. The keys are part of the format, and are frozen.
ESTIMATORS: dict[str, type] = {
    "NearestNeighbors": nearkin.NearestNeighbors,
    "KNeighborsTransformer": nearkin.KNeighborsTransformer,
    "RadiusNeighborsTransformer": nearkin.RadiusNeighborsTransformer,
    "KDTree": nearkin.KDTree,
    "BallTree": nearkin.BallTree,
    "KNeighborsClassifier": nearkin.KNeighborsClassifier,
    "KNeighborsRegressor": nearkin.KNeighborsRegressor,
    "RadiusNeighborsClassifier": nearkin.RadiusNeighborsClassifier,
    "RadiusNeighborsRegressor": nearkin.RadiusNeighborsRegressor,
    "KNeighborsClassifierCV": nearkin.KNeighborsClassifierCV,
    "KNeighborsRegressorCV": nearkin.KNeighborsRegressorCV,
    "LocalOutlierFactor": nearkin.LocalOutlierFactor,
    "KNNImputer": nearkin.KNNImputer,
    "TableClassifier": nearkin.TableClassifier,
    "TableRegressor": nearkin.TableRegressor,
    "TableUplift": nearkin.TableUplift,
    "NameClassifier": NameClassifier,
}
KINDS = {kind: name for name, kind in ESTIMATORS.items()}


def to_stored(model: Saveable, kind: type | None = None) -> StoredModel:
    """A model of a user's subclass is refused, unless it is to be stored as its base class, `kind`."""
    if kind is None:
        kind = type(model)
        if kind not in KINDS:
            raise InputError(
                f"Cannot save a {kind.__name__}: use joblib or skops. These can be saved: {', '.join(ESTIMATORS)}."
            )
        if not isinstance(model, BinaryTree):
            check_is_fitted(model)
    stored = StoredModel(kind=KINDS[kind])
    if isinstance(model, BinaryTree):
        stored["index"] = _stored_index(state.get_index(model))
        if model.sample_weight is not None:
            stored["weights"] = np.array(model.sample_weight, np.float64)
        return stored
    stored["parameters"] = {name: getattr(model, name, default) for name, default in default_parameters(kind).items()}
    if isinstance(model, TableEstimator):
        stored["model"] = state.get_table_model(model)
    elif isinstance(model, NameClassifier):
        stored["model"] = _stored_names(get_name_model(model))
    else:
        _store_rows(model, stored)
        stored["attributes"] = _fitted_attributes(vars(model))
    if output := getattr(model, "_sklearn_output_config", {}).get("transform"):  # `set_output` has no getter
        stored["output"] = output
    return stored


def _store_rows(model: BaseEstimator, stored: StoredModel) -> None:
    """The training rows of an estimator of arrays, with what it holds for each."""
    if isinstance(model, KNeighborsCV):
        if hasattr(model, "best_estimator_"):
            stored["best"] = to_stored(model.best_estimator_)
    elif isinstance(model, KNNImputer):
        stored["donors"] = state.get_donors(model)
    else:
        stored["index"] = _stored_index(state.get_index(model))
        if (numbers := state.get_row_numbers(model)) is not None:
            stored["row_numbers"] = numbers
    if isinstance(model, Supervised):
        _store_targets(model, stored)
    if isinstance(model, LocalOutlierFactor):
        stored["densities"] = state.get_densities(model)


def from_stored(stored: StoredModel) -> Saveable:
    kind = ESTIMATORS[stored["kind"]]
    if issubclass(kind, BinaryTree):
        return state.tree_from_index(kind, _index(stored["index"], n_jobs=None), stored.get("weights"))
    model: Any = kind(**stored["parameters"])
    if "output" in stored:
        model.set_output(transform=stored["output"])
    contents = stored.get("model")
    if isinstance(model, TableEstimator) and isinstance(contents, TableModel):
        contents.check()
        state.set_table_model(model, contents)
    elif isinstance(model, NameClassifier) and isinstance(contents, dict):
        set_name_model(model, _name_model(contents))
    elif isinstance(model, KNeighborsCV):
        model.__dict__.update(_fitted_attributes(stored["attributes"]))
        if "best" in stored:
            model.__dict__["best_estimator_"] = from_stored(stored["best"])
    elif isinstance(model, KNNImputer):
        model.__dict__.update(_fitted_attributes(stored["attributes"]))
        state.set_donors(model, *stored["donors"])
    elif isinstance(model, NeighborsBase):
        model.__dict__.update(_fitted_attributes(stored["attributes"]))
        state.set_index(model, _index(stored["index"], model.n_jobs))
        if "row_numbers" in stored:
            state.set_row_numbers(model, stored["row_numbers"], stored["attributes"]["n_samples_fit_"])
        if isinstance(model, Supervised):
            _restore_targets(model, stored)
        if isinstance(model, LocalOutlierFactor):
            state.set_densities(model, stored["densities"])
    else:
        raise ValueError("its contents do not suit its kind")
    return model


def _fitted_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """The public ones, which end in an underscore, other than an inner estimator."""
    return {
        name: value
        for name, value in attributes.items()
        if name.endswith("_") and not name.startswith("_") and name != "best_estimator_"
    }


def _stored_index(index: Index) -> StoredIndex:
    return StoredIndex(
        X=index.training_rows(),
        metric=index.metric_spec,
        parameters=index.parameters,
        algorithm=index.algorithm,
        leaf_size=index.leaf_size,
    )


def _index(stored: StoredIndex, n_jobs: int | None) -> Index:
    search = stored["metric"], stored["parameters"], stored["algorithm"], stored["leaf_size"]
    with warnings.catch_warnings():
        # It was shown when the model was fitted. No wider filter, since other threads share it and may even keep it.
        warnings.filterwarnings("ignore", "The haversine distance takes")
        return Index(stored["X"], *search, n_jobs, copy=False)


def _store_targets(model: Supervised, stored: StoredModel) -> None:
    target, stored["weights"] = state.get_targets(model)
    if target.task == "regression":
        stored["classes"] = None
        stored["y"] = target.values
    else:
        stored["classes"] = [output.classes for output in target.outputs]
        stored["y"] = [output.values for output in target.outputs]


def _restore_targets(model: Supervised, stored: StoredModel) -> None:
    classes = stored["classes"]
    if isinstance(model, Classifier) and classes is not None:
        labels = [of_output[positions] for of_output, positions in zip(classes, stored["y"], strict=True)]
        y = np.stack(labels, axis=-1) if model.outputs_2d_ else labels[0]
    else:
        y = np.asarray(stored["y"])
    state.set_targets(model, y, stored["weights"].astype(np.float64, copy=False), classes)


def _stored_names(model: NameModel) -> StoredNames:
    stored = StoredNames(names=model.names, classes=model.classes, k=model.k, shares=model.shares)
    if model.grams is not None:
        stored["vocabulary"] = model.grams.vocabulary
        stored["weights"] = model.grams.weights
        stored["coefficients"] = model.grams.coefficients
    return stored


def _name_model(stored: StoredNames) -> NameModel:
    grams = None
    if "vocabulary" in stored:
        grams = GramWeights(stored["vocabulary"], stored["weights"], stored["coefficients"])
    return NameModel(stored["names"], stored["classes"], stored["k"], stored["shares"], grams)
