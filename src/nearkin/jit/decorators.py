"""The one way in which nearkin compiles code.

Kernels are serial, release the GIL and never allocate: callers pass every buffer, and `threads` spreads the calls.
Without fastmath, a sum has one order and so the same bits on every path.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit, typeof, types
from numba.extending import models, overload_method, register_jitable, register_model, typeof_impl

from nearkin.jit.cache import KernelCache
from nearkin.jit.numba_internals import PartCompiler

Function = TypeVar("Function", bound=Callable)
Class = TypeVar("Class", bound=type)
OPTIONS = {"fastmath": False, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
PART_OPTIONS = {**OPTIONS, "pipeline_class": PartCompiler}
INLINE_OPTIONS = {**PART_OPTIONS, "forceinline": True}
# Casts for kernels. Numba makes a float of signed plus unsigned, and checks signed indices for being negative.
signed: Any = np.int64
unsigned: Any = np.uint64


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    dispatcher = njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Let kernels call this function at no cost."""
    return register_jitable(**INLINE_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Let kernels call this function, which is too large or too rare to inline."""
    return register_jitable(**PART_OPTIONS)(function)


class HookedTuple(types.NamedTuple):
    """A Numba type of our own, so that hooks do not shadow the fields of other named tuples, such as a user's."""


register_model(HookedTuple)(models.TupleModel)


def hooked(kind: Class) -> Class:
    """Let kernels call the hooks of this named tuple and its subclasses."""
    typeof_impl.register(kind)(lambda value, _: HookedTuple([typeof(field) for field in value], type(value)))
    return kind


def hook(method: Function) -> Function:
    """Let kernels call this method of a `hooked` tuple; the tuple's class picks the override when they compile.

    A function passed as an argument would do the same, but cannot be cached.
    """

    @overload_method(HookedTuple, method.__name__, strict=False, jit_options=INLINE_OPTIONS)
    @functools.wraps(method)
    def choose(self: Any, *_: Any) -> Callable | None:
        return getattr(self.instance_class, method.__name__, None)

    return method
