"""How other libraries see an estimator: under its public name, as scikit-learn's namesake, and as plain data."""

import functools
import inspect
from abc import ABCMeta
from typing import Any, ClassVar, Self

import sklearn.neighbors

import nearkin
from nearkin.runtime.forks import ForkError

PACKED = "_nearkin"  # in a pickle's state, the key of all that `storage.pickles` packed


class PublicEstimator:
    """A base of every estimator and tree. It goes before `BaseEstimator`, whose pickling it replaces.

    A subclass that `nearkin` or `nearkin.names` exports takes that package as its module, so that pickles name no file
    of ours. If `sklearn.neighbors` has a class of its name, it is registered as a virtual subclass of that one:
    `isinstance` holds, and nothing is inherited.
    """

    # The attributes that the schema of model files stands for. The first is there exactly when the model is fitted.
    _stored_attributes: ClassVar[tuple[str, ...]] = ("_model", "_index")

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__.startswith("nearkin.names."):
            cls.__module__ = "nearkin.names"
        elif cls.__module__.startswith("nearkin.estimators.") and cls.__name__ in dir(nearkin):
            cls.__module__ = "nearkin"
            namesake = getattr(sklearn.neighbors, cls.__name__, None)
            if isinstance(namesake, ABCMeta):  # its trees are extension types, which have no virtual subclasses
                namesake.register(cls)

    def __getstate__(self) -> dict[str, Any]:
        """The model in the schema of model files, beside the attributes that others have set, as they are."""
        if self._stored_attributes[0] not in vars(self):
            return vars(self).copy()
        from nearkin.storage import pickles  # the one import from a higher layer: Python asks the object itself

        return pickles.pack(self, self._stored_attributes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if PACKED in state:
            from nearkin.storage import pickles

            try:
                state = pickles.unpack(state)
            except ForkError:
                # A pool waits for ever for a task that fails to unpickle. So stay packed, and refuse when called.
                vars(self).update(state)
                return
        vars(self).update(default_parameters(public_class(type(self))) | state)  # some may be newer than the pickle

    def __copy__(self) -> Self:
        """Shares the index, which going through the state would build again."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def public_class(kind: type) -> type:
    """The class itself, or the exported one that it is derived from."""
    return next((base for base in kind.__mro__ if base.__module__ in ("nearkin", "nearkin.names")), PublicEstimator)


@functools.cache
def default_parameters(kind: type) -> dict[str, Any]:
    """An estimator's parameters, with their defaults. A tree has none."""
    parameters = inspect.signature(kind).parameters.values() if hasattr(kind, "get_params") else ()
    return {parameter.name: parameter.default for parameter in parameters}
