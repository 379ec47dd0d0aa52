"""Every use of Numba's private names. Each only saves time, and is done without if a release of Numba has moved it.

Private name                        What it is for
`_nrt`, `no_cfunc_wrapper`          leaving out reference counting and a C entry point, which kernels do not use
`compiler.Compiler`, `codegen`      compiling faster, by making machine code only for whole kernels
`_cache`, `_reduce`, `_rebuild`     keeping compiled kernels in files of our own
`_compile_for_args`                 running a kernel as plain Python, or not at all, instead of compiling it
`cgutils.do_boundscheck`            checking the bounds of vector loads and stores, under NUMBA_BOUNDSCHECK
"""

from __future__ import annotations

import functools
import importlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

import llvmlite.binding
from numba import config, types

if TYPE_CHECKING:
    from numba.core.base import BaseContext as BaseContext
    from numba.core.datamodel import DataModelManager as DataModelManager
    from numba.core.typing import Signature as Signature


def _private(module: str, name: str) -> Any:
    """A dotted name in a module of `numba.core`, or None if it is no longer there."""
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(f"numba.core.{module}"))
    except (ImportError, AttributeError):
        return None


check_bounds = _private("cgutils", "do_boundscheck") if config.BOUNDSCHECK else None


def target_cpu_features() -> frozenset[str]:
    """LLVM's names for the features that Numba compiles for: the host's, unless NUMBA_CPU_FEATURES is set."""
    listed = config.CPU_FEATURES
    if listed is None:
        listed = ""
        with suppress(RuntimeError):  # LLVM cannot tell on some systems
            listed = llvmlite.binding.get_host_cpu_features().flatten()
        if not config.ENABLE_AVX:
            listed = ",".join(feature for feature in listed.split(",") if not feature.startswith("+avx"))
    return frozenset(feature[1:] for feature in listed.split(",") if feature.startswith("+"))


def _link_only_options() -> dict[str, object]:
    """Options for a function that only kernels call.

    Numba optimises each function together with all that it calls, and turns that into machine code. So one that is
    called through five others is compiled six times. This skips both steps, and leaves them to the kernel.
    """
    library, compiler = _private("codegen", "JITCodeLibrary"), _private("compiler", "Compiler")
    finalize = _private("codegen", "CPUCodeLibrary._finalize_final_module.__code__.co_names") or ()
    if not (
        library and compiler and {"_final_module", "_codegen", "_add_module", "_finalize_specific"} <= set(finalize)
    ):
        return {}

    class LinkOnlyLibrary(library):  # type: ignore[misc, valid-type]
        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            # Numba still stores a pointer in the function's environment variable, so that much must exist.
            names = (variable.name for variable in self._final_module.global_variables if "NumbaEnv" in variable.name)
            variables = "\n".join(f'@"{name}" = common global ptr null' for name in names)
            self._codegen._add_module(llvmlite.binding.parse_assembly(variables))
            self._finalize_specific()
            self._finalized = True

    class LinkOnlyCompiler(compiler):  # type: ignore[misc, valid-type]
        def compile_extra(self, function: Callable[..., object]) -> object:
            self.state.library = LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
            return super().compile_extra(function)

    return {"pipeline_class": LinkOnlyCompiler}


# Options for `njit`. Without Numba's runtime, code cannot allocate, and passes arrays without counting references.
NO_RUNTIME = {
    name: value
    for name, value in {"_nrt": False, "no_cfunc_wrapper": True}.items()
    if _private("cpu", f"CPUTargetOptions.{name}")
}
NO_MACHINE_CODE = _link_only_options()


class ByteStore(Protocol):
    """Where the compiled forms of one kernel are kept, each under its `variant_name`."""

    def read(self, variant: str) -> bytes | None: ...
    def write(self, variant: str, payload: bytes) -> None: ...


def variant_name(argument_types: tuple[types.Type, ...]) -> str:
    """The argument types, the processor and the settings that a kernel is compiled for."""
    return repr((argument_types, _target(), config.BOUNDSCHECK, config.OPT))


@functools.cache
def _target() -> tuple[object, ...]:
    name = llvmlite.binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    return llvmlite.binding.get_process_triple(), name, sorted(target_cpu_features())


def set_cache(dispatcher: Callable[..., object], store: ByteStore) -> None:
    """Make a function from `njit` look in `store` before it compiles, and save there afterwards."""

    def load(argument_types: tuple[types.Type, ...], context: BaseContext) -> object:
        payload = store.read(variant_name(argument_types))
        with suppress(AttributeError, TypeError):
            return payload and _private("compiler", "CompileResult")._rebuild(context, *pickle.loads(payload))
        return None

    def save(argument_types: tuple[types.Type, ...], compiled: Any) -> None:
        with suppress(AttributeError, TypeError):
            store.write(variant_name(argument_types), _private("serialize", "dumps")(compiled._reduce()))

    with suppress(AttributeError):
        cache = dispatcher._cache  # type: ignore[attr-defined]
        cache.load_overload, cache.save_overload = load, save


def on_new_types(dispatcher: Callable[..., object], choose: Callable[..., Callable[..., object]]) -> None:
    """When a function from `njit` is called with types that it has not loaded, call `choose(*arguments)` instead."""
    vars(dispatcher)["_compile_for_args"] = choose
