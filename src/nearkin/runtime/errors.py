"""Errors that are the user's to fix, and checks that raise them. The command line prints them without a traceback."""

from collections.abc import Collection, Hashable
from numbers import Integral, Real

from nearkin.runtime.option_names import at_command_line, option


class InputError(ValueError):
    """The data or the request cannot be used. The message names the cause and the remedy."""


class ParameterError(InputError, TypeError):
    """A parameter has the wrong type or value. Like scikit-learn's, it is both a `ValueError` and a `TypeError`."""


def require(valid: object, name: str, expected: str, value: object) -> None:
    """Refuse the `value` of the parameter `name` unless `valid` is true. `expected` follows the words "must be"."""
    if not valid:
        subject = option(name) if at_command_line() else f"The {name!r} parameter"  # scikit-learn's wording
        raise ParameterError(f"{subject} must be {expected}. Got {value!r} instead.")


def require_equal(what: str, *sizes: Hashable) -> None:
    """Check that the parts of a model agree in size or shape, as they may not if it came from a damaged file."""
    if len(set(sizes)) > 1:
        raise InputError(f"The parts of {what} do not fit together.")


def require_one_of(name: str, value: object, options: Collection[str]) -> None:
    """Check that the parameter `name` is one of these strings."""
    if not (isinstance(value, str) and value in options):  # so that the message is built only when it is needed
        require(False, name, "one of " + ", ".join(map(repr, options)), value)


def require_count(name: str, value: object, minimum: int = 1) -> None:
    """Check that the parameter `name` is an integer of `minimum` or more."""
    if not (isinstance(value, (int, Integral)) and int(value) >= minimum):  # `int` is far quicker to test for
        require(False, name, f"an integer of {minimum} or more", value)


def require_flag(name: str, value: object) -> None:
    """Check that the parameter `name` is True or False, as Python or NumPy has them."""
    is_flag = isinstance(value, bool) or getattr(value, "dtype", None) == "bool"
    require(is_flag, name, "True or False", value)


def require_non_negative(name: str, value: object) -> None:
    """Check that the parameter `name` is a number of 0 or more, which NaN is not."""
    require(isinstance(value, float | Real) and float(value) >= 0, name, "a number of 0 or more", value)
