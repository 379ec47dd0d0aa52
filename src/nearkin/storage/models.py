"""Saving and loading estimators. A search index is not stored: it is rebuilt from the rows, which checks them."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.cv import KNeighborsCV
from nearkin.estimators.supervised import Classifier, Supervised
from nearkin.estimators.table import TableEstimator
from nearkin.estimators.trees import BinaryTree
from nearkin.names.classifier import NameClassifier
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.storage import container, schema
from nearkin.storage.codec import decode, encode
from nearkin.storage.migrations import migrate
from nearkin.storage.schema import ESTIMATORS

NOT_STORED = ("scorer_", "best_estimator_")


def _index_state(index: Index) -> dict[str, Any]:
    search = {
        "metric": index.name,
        "parameters": index.parameters,
        "algorithm": index.algorithm,
        "leaf_size": index.leaf_size,
    }
    return {"X": index.training_rows(), **search}


def _state(model: Any) -> dict[str, Any]:
    if type(model) not in ESTIMATORS.values():
        raise InputError(f"Cannot save a {type(model).__name__}. These can be saved: {', '.join(ESTIMATORS)}.")
    state: dict[str, Any] = {"kind": type(model).__name__}
    if isinstance(model, BinaryTree):
        return state | {"index": _index_state(model._index)}
    check_is_fitted(model)
    state["parameters"] = model.get_params(deep=False)
    if isinstance(model, TableEstimator):
        return state | {"model": model._model}
    if isinstance(model, NameClassifier):
        return state | {"model": model._state()}
    if isinstance(model, NeighborsBase):
        state["index"] = _index_state(model._fitted_index())
    if isinstance(model, Supervised):
        target = model._target
        state["weights"], state["classes"] = (
            target.ballots.places,
            list(target.classes) if isinstance(model, Classifier) else None,
        )
        state["y"] = target.codes() if isinstance(model, Classifier) else target.values()
    if isinstance(model, KNeighborsCV):
        state["best"] = _state(model.best_estimator_)
    state["attributes"] = {
        name: value for name, value in vars(model).items() if name.endswith("_") and name not in NOT_STORED
    }
    return state


def _restore(state: dict[str, Any]) -> Any:
    kind: Any = ESTIMATORS[state["kind"]]
    if issubclass(kind, BinaryTree):
        model = kind.__new__(kind)
        model._index, model.sample_weight = Index(**state["index"], copy=False), None
        return model
    model = kind(**state["parameters"])
    if isinstance(model, TableEstimator):
        state["model"].check()
        return model._adopt(state["model"])
    if isinstance(model, NameClassifier):
        return model._restore(state["model"])
    vars(model).update(
        {name: value for name, value in state["attributes"].items() if name.endswith("_") and name[0] != "_"}
    )
    if isinstance(model, KNeighborsCV):
        model.best_estimator_ = _restore(state["best"])
        model.scorer_ = check_scoring(model.best_estimator_, model.scoring)
        return model
    index = Index(**state["index"], n_jobs=model.n_jobs, copy=False)
    model.n_features_in_ = index.columns
    if not isinstance(model, Supervised):
        model._adopt(index)
        return model
    y, weights, classes = state["y"], state["weights"].astype(np.float64, copy=False), state["classes"]
    if classes is not None:
        y = (
            np.stack([own[codes] for own, codes in zip(classes, y, strict=True)], axis=-1)
            if model.outputs_2d_
            else classes[0][y[0]]
        )
    if not (len(y) == index.size and weights.shape == (index.size,) and (weights >= 0).all()):
        raise ValueError("its rows, targets and weights do not match")
    model._enrol(index, model._encode(y, weights, classes))
    return model


def save(model: Any, path: str | os.PathLike) -> None:
    """Write a fitted estimator, whole or not at all. It holds its training rows, so only the owner may read it."""
    arrays: list[np.ndarray] = []
    container.write(path, container.Contents(encode(_state(model), arrays), arrays), schema.VERSION)


def load(path: str | os.PathLike) -> Any:
    """Read a model written by `save` or `nearkin train`. No code in the file is run."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _restore(decode(*migrate(*container.read(path, schema.VERSION))))
    except (OSError, MemoryError, container.UnreadableFile):
        raise
    except Exception as error:  # the checksum holds, so something other than nearkin wrote it
        raise InputError(f"{path} is not a valid nearkin model ({error!r}). Train it again.") from None
