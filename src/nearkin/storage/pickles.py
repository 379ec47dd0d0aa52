"""The state that pickle, joblib, skops and `copy.deepcopy` take of a fitted estimator.

It holds what a model file does, under the same version and migrations: a description in JSON, and the arrays that it
refers to. Unlike a file, it may also hold the user's own objects, such as a callable metric, which stay as they are.
"""

import json
from collections.abc import Collection
from typing import Any

import numpy as np

from nearkin.estimators.public import PACKED, default_parameters, public_class
from nearkin.runtime.errors import InputError
from nearkin.storage import schema
from nearkin.storage.codec import Unchanged, decode, encode, is_kept_exactly
from nearkin.storage.container import Contents
from nearkin.storage.estimators import KINDS, Saveable, from_stored, to_stored
from nearkin.storage.migrations import migrate


def pack(model: Saveable, stored_attributes: Collection[str]) -> dict[str, Any]:
    """The state of a fitted model, which may be of a user's subclass. `stored_attributes` are those of the schema."""
    kind = public_class(type(model))
    if kind not in KINDS:
        return vars(model).copy()
    stored = to_stored(model, kind)
    others = {
        name: value
        for name, value in vars(model).items()
        if name not in stored_attributes and name not in default_parameters(kind)
    }
    # Anything else stays under its own name, where a subclass's `__getstate__` expects it.
    fitted = [name for name, value in others.items() if name.endswith("_") and is_kept_exactly(value)]
    stored["attributes"] = {name: others.pop(name) for name in fitted}
    _keep_users_values(stored)
    arrays: list[Any] = []
    description = json.dumps(encode(stored, arrays, keep_objects=True))
    return others | {PACKED: {"version": schema.VERSION, "model": description, "arrays": arrays}}


def _keep_users_values(stored: schema.StoredModel) -> None:
    """A file may turn a named tuple into a tuple, say. A copy may not."""
    for values in stored.get("parameters", {}), stored.get("attributes", {}):
        values.update({name: Unchanged(value) for name, value in values.items()})
    if index := stored.get("index"):
        index["parameters"] = {name: Unchanged(value) for name, value in index["parameters"].items()}
    if "best" in stored:
        _keep_users_values(stored["best"])


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the model that `pack` was given."""
    others = dict(state)
    packed = others.pop(PACKED)
    if packed["version"] > schema.VERSION:
        raise InputError(
            f"This model is in format {packed['version']}, newer than this nearkin reads ({schema.VERSION}). "
            "Upgrade nearkin."
        )
    contents = Contents(json.loads(packed["model"]), [_writable(array) for array in packed["arrays"]])
    stored = decode(*migrate(contents, packed["version"]))
    return vars(from_stored(stored)) | stored["attributes"] | others


def _writable(array: Any) -> Any:
    """joblib and Dask hand out read-only arrays, for which every kernel would be compiled a second time."""
    if type(array) in (np.ndarray, np.memmap):
        return np.require(array, requirements=["WRITEABLE", "ALIGNED", "ENSUREARRAY"])
    return array
