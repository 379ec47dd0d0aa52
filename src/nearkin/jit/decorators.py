"""The decorators through which all of nearkin's code is compiled.

`@kernel`        called from Python, and cached on disk
`@small_kernel`  the same, but small first calls run as plain Python instead of waiting for the compiler
`@inline`        called from compiled code, and copied into its caller
`@subroutine`    called from compiled code, as a real call
`@hook`          a method of a `@hooked` named tuple, called from compiled code and overridden by subclasses

Kernels are serial, release the GIL and never allocate: callers pass every buffer, and `runtime.threads` spreads the
calls. They check no bounds unless NUMBA_BOUNDSCHECK=1 is set, and division by zero gives infinity or NaN, as in NumPy.
Without fastmath, a sum has one order and so the same bits on every path.
"""

import functools
from collections.abc import Callable
from typing import SupportsInt, TypeVar, cast

import numpy as np
from numba import config, njit, typeof, types
from numba.extending import models, overload_method, register_jitable, register_model, typeof_impl

from nearkin.jit.first_call import Kernel, in_python
from nearkin.jit.numba_internals import NO_MACHINE_CODE, NO_RUNTIME

Function = TypeVar("Function", bound=Callable[..., object])
Class = TypeVar("Class", bound=type)

KERNEL_OPTIONS = {"fastmath": False, "error_model": "numpy", **NO_RUNTIME}
SUBROUTINE_OPTIONS = {**KERNEL_OPTIONS, **NO_MACHINE_CODE}
INLINE_OPTIONS = {**SUBROUTINE_OPTIONS, "forceinline": True}

# Casts for kernels, which a type checker sees as giving Python's own types. Numba checks a signed index for being
# negative, so hot loops use unsigned ones. A variable that is given both kinds becomes a float, so keep to one.
signed = cast(Callable[[SupportsInt], int], np.int64)
unsigned = cast(Callable[[SupportsInt], int], np.uint64)
float32 = cast(Callable[[float], float], np.float32)
boolean = cast(Callable[[bool], bool], np.bool_)  # a bare True or False has its own type, and is compiled for anew


def kernel(function: Function, count_steps: Callable[..., float] | None = None) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    if config.DISABLE_JIT:
        return cast(Function, in_python(function))
    return Kernel(function, njit(nogil=True, **KERNEL_OPTIONS)(function), count_steps).dispatcher


def small_kernel(count_steps: Callable[..., float]) -> Callable[[Function], Function]:
    """As `kernel`. Given its arguments, `count_steps` says roughly how many vector operations plain Python would take.

    It must give the same bits either way, so beware of NumPy's own `exp` and `sin`, and of `add_products` on floats.
    """
    return functools.partial(kernel, count_steps=count_steps)


def inline(function: Function) -> Function:
    """Let kernels call this function at no cost."""
    return register_jitable(**INLINE_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Let kernels call this function, which is too large or too rare to inline."""
    return register_jitable(**SUBROUTINE_OPTIONS)(function)


class HookedTuple(types.NamedTuple):
    """Numba's type for `hooked` tuples, so that hooks do not shadow the fields of other tuples, such as a user's."""


register_model(HookedTuple)(models.TupleModel)


def hooked(tuple_class: Class) -> Class:
    """Let kernels call the hooks of this named tuple and its subclasses. No field may share the name of any hook."""
    typeof_impl.register(tuple_class)(lambda value, _: HookedTuple([typeof(field) for field in value], type(value)))
    return tuple_class


def hook(method: Function) -> Function:
    """Let kernels call this method of a `hooked` tuple. Overrides need no decorator.

    A kernel is compiled once for each class of tuple, with that class's override inlined. A function passed as an
    argument would do the same, but cannot be cached.
    """

    @overload_method(HookedTuple, method.__name__, strict=False, jit_options=INLINE_OPTIONS)
    @functools.wraps(method)
    def choose_override(self: HookedTuple, *_: types.Type) -> Function | None:
        return getattr(self.instance_class, method.__name__, None)

    return method
