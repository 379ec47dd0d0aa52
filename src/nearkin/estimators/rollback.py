"""Leaving an estimator as it was when a call that would change it fails."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

Estimator = TypeVar("Estimator")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def rolls_back(
    method: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Restore the estimator's attributes if the method raises or is interrupted.

    The method must replace attributes, and not change their values in place.
    """

    @functools.wraps(method)
    def wrapper(estimator: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        before = estimator.__dict__.copy()
        try:
            return method(estimator, *args, **kwargs)
        except BaseException:
            estimator.__dict__ = before
            raise

    return wrapper
