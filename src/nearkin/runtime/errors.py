"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The data or the request cannot be used. The message names the cause and the remedy."""


class ParameterError(InputError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it can be caught as either."""


def require(valid: Any, name: str, expected: str, value: Any) -> None:
    if not valid:
        raise ParameterError(f"The {name!r} parameter must be {expected}. Got {value!r} instead.")


def require_equal(what: str, *sizes: Any) -> None:
    """For the parts of a model, which may come from a file."""
    if len(set(sizes)) > 1:
        raise InputError(f"The parts of {what} do not fit together.")


def require_one_of(name: str, value: Any, options: Collection[str]) -> None:
    if not (isinstance(value, str) and value in options):
        require(False, name, "one of " + ", ".join(map(repr, options)), value)


def require_count(name: str, value: Any, least: int = 1) -> None:
    if not (isinstance(value, (int, Integral)) and int(value) >= least):
        require(False, name, f"an integer of {least} or more", value)


def require_non_negative(name: str, value: Any) -> None:
    require(isinstance(value, float | Real) and float(value) >= 0, name, "a number of 0 or more", value)
