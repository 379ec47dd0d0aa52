"""What happens when a kernel is called with argument types for which it is neither loaded nor cached.

Compiling takes seconds. So until a process has had to compile anything, small calls run as plain Python. Once those
add up, their kernels are compiled: when the next model is fitted or, if none is, in the background. A caller that has
another way to its answer can forbid compiling, and is then told by `NotCompiled`.

With NEARKIN_EAGER_COMPILE=1, every kernel is simply compiled when it is first called.
"""

import functools
import os
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types

from nearkin.jit import background
from nearkin.jit.cache import KernelFiles
from nearkin.jit.numba_internals import on_new_types, set_cache, variant_name
from nearkin.runtime import costs
from nearkin.runtime.progress import note

MAX_PYTHON_CALL = 2.0  # seconds
PYTHON_BUDGET = 1.5  # seconds in all, after which compiling is worth its time
MIN_CHARGE = PYTHON_BUDGET / 50  # for one call, since many calls foretell more
SILENT_SECONDS = 2.0  # of compiling in all, before the user is told

may_compile: ContextVar[bool] = ContextVar("may_compile", default=True)


class Variant(NamedTuple):
    """A kernel, for one tuple of argument types."""

    kernel: "Kernel"
    argument_types: tuple[types.Type, ...]

    def is_ready(self) -> bool:
        """Whether it can run without being compiled first."""
        is_loaded = self.argument_types in self.kernel.dispatcher.signatures
        return is_loaded or self.kernel.files.read(variant_name(self.argument_types)) is not None

    def load(self) -> Callable[..., object]:
        """Its machine code, which is compiled if need be."""
        return self.kernel.dispatcher.compile(self.argument_types)

    @property
    def request(self) -> background.Request:
        return background.Request(self.kernel.files, self.argument_types)


class NotCompiled(Exception):
    """A kernel would have had to be compiled, which `may_compile` forbids. It has not run."""

    def __init__(self, variant: Variant) -> None:
        self.variant = variant


class _History:
    """What this process has done about kernels that were not cached."""

    def __init__(self) -> None:
        self.run_in_python: dict[Variant, None] = {}  # an ordered set
        self.python_seconds = 0.0
        self.compile_seconds = 0.0
        self.has_told = False


history = _History()


def has_compiled() -> bool:
    return history.compile_seconds > 0


def has_run_in_python(dispatcher: object) -> bool:
    return any(variant.kernel.dispatcher is dispatcher for variant in list(history.run_in_python))


def in_python(function: Callable[..., object]) -> Callable[..., object]:
    """A kernel as plain Python. Like the compiled one, it does not warn of overflow or of division by zero."""

    @functools.wraps(function)
    def run(*arguments: object) -> object:
        with np.errstate(all="ignore"):
            return function(*arguments)

    return run


class Kernel:
    """A function from `njit`, with its cache and its way of meeting new argument types."""

    def __init__(self, function: Callable[..., object], dispatcher: Any, count_steps: Callable[..., float] | None):
        self.in_python = in_python(function)
        self.dispatcher = dispatcher
        self.count_steps = count_steps
        self.files = KernelFiles(function)
        set_cache(dispatcher, self.files)
        on_new_types(dispatcher, self._choose)
        dispatcher.files = self.files  # for the background process

    def _choose(self, *arguments: object) -> Callable[..., object]:
        """What to call with these arguments."""
        variant = Variant(self, tuple(map(typeof, arguments)))
        if os.environ.get("NEARKIN_EAGER_COMPILE") == "1" or variant.is_ready():
            return variant.load()
        is_small = self.count_steps and self.count_steps(*arguments) * costs.PYTHON_STEP <= MAX_PYTHON_CALL
        if is_small and not has_compiled() and background.can_compile(variant.request):
            history.run_in_python[variant] = None
            return self._run_in_python
        if not may_compile.get() and background.can_compile(variant.request):
            raise NotCompiled(variant)
        _compile([variant, *history.run_in_python])
        return variant.load()

    def _run_in_python(self, *arguments: object) -> object:
        if history.python_seconds > 2 * PYTHON_BUDGET:
            compile_in_background(*history.run_in_python)
        started = time.perf_counter()
        result = self.in_python(*arguments)
        history.python_seconds += max(time.perf_counter() - started, MIN_CHARGE)
        return result


def compile_if_it_pays() -> None:
    """Call this where a wait does least harm. It compiles the kernels that plain Python has spent long enough on."""
    if history.python_seconds > PYTHON_BUDGET and not has_compiled():
        _compile(list(history.run_in_python))


def compile_in_background(*variants: Variant) -> None:
    """Start on those that are not ready, unless others are being compiled."""
    if not background.is_busy():
        background.start([variant.request for variant in variants if not variant.is_ready()])


def _compile(variants: list[Variant]) -> None:
    notice = threading.Timer(SILENT_SECONDS - history.compile_seconds, _tell_of_compiling)
    notice.start()
    started = time.perf_counter()
    try:
        for variant in variants:
            variant.load()
    finally:
        notice.cancel()
    history.compile_seconds += time.perf_counter() - started


def _tell_of_compiling() -> None:
    if not history.has_told:
        history.has_told = True
        note(
            "nearkin is compiling for this processor. Later runs use a cache, which `nearkin compile` fills in advance."
        )
