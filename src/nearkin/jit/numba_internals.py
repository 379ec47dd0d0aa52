"""Every use of Numba's private names, so that a new release of Numba can break only this module.

Private name                        What it is for
`_nrt`, `no_cfunc_wrapper`          leaving out reference counting and a C entry point, which kernels do not use
`compiler.Compiler`, `codegen`      compiling faster, by making machine code only for whole kernels
`_cache`, `_reduce`, `_rebuild`     keeping compiled kernels in files of our own
`codegen.get_host_cpu_features`     learning which instructions the processor has
`cgutils`                           writing LLVM code; re-exported for `lowering`, with the classes that it is handed
"""

import pickle
from collections.abc import Callable
from typing import Protocol

import llvmlite.binding
from numba import config, types
from numba.core import caching, codegen, compiler, serialize
from numba.core.base import BaseContext
from numba.core.cgutils import do_boundscheck, get_or_insert_function, unpack_tuple, voidptr_t
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature

__all__ = [
    "NO_MACHINE_CODE",
    "NO_RUNTIME",
    "BaseContext",
    "DataModelManager",
    "Signature",
    "do_boundscheck",
    "get_or_insert_function",
    "set_cache",
    "target_cpu_features",
    "unpack_tuple",
    "voidptr_t",
]


def target_cpu_features() -> frozenset[str]:
    """LLVM's names for the features that Numba compiles for: the host's, unless NUMBA_CPU_FEATURES is set."""
    listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return frozenset(feature[1:] for feature in listed.split(",") if feature.startswith("+"))


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """LLVM code that is linked into its callers, and neither optimised nor turned into machine code by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba still stores a pointer in the function's environment variable, so that much must exist.
        names = (variable.name for variable in self._final_module.global_variables if "NumbaEnv" in variable.name)
        variables = "\n".join(f'@"{name}" = common global ptr null' for name in names)
        self._codegen._add_module(llvmlite.binding.parse_assembly(variables))
        self._codegen._engine.finalize_object()
        self._finalized = True


class _LinkOnlyCompiler(compiler.Compiler):
    """Compiles a function that only kernels call.

    Numba optimises each function together with all that it calls, and turns that into machine code. So one that is
    called through five others is compiled six times. This skips both steps, and leaves them to the kernel.
    """

    def compile_extra(self, function: Callable[..., object]) -> compiler.CompileResult:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Options for `njit`. Without Numba's runtime, code cannot allocate, and passes arrays without counting references.
NO_RUNTIME = {"_nrt": False, "no_cfunc_wrapper": True}
NO_MACHINE_CODE = {"pipeline_class": _LinkOnlyCompiler}


class ByteStore(Protocol):
    """Where the compiled forms of one kernel are kept. A `variant` names argument types, processor and settings."""

    def read(self, variant: str) -> bytes | None: ...
    def write(self, variant: str, payload: bytes) -> None: ...


class _CacheAdapter(caching.NullCache):
    """Numba's cache interface on top of a `ByteStore`."""

    def __init__(self, store: ByteStore) -> None:
        self.store = store

    @staticmethod
    def _variant(argument_types: tuple[types.Type, ...], target: codegen.CPUCodegen) -> str:
        return repr((argument_types, target.magic_tuple(), config.BOUNDSCHECK, config.OPT))

    def load_overload(
        self, argument_types: tuple[types.Type, ...], context: BaseContext
    ) -> compiler.CompileResult | None:
        payload = self.store.read(self._variant(argument_types, context.codegen()))
        if payload is None:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, argument_types: tuple[types.Type, ...], compiled: compiler.CompileResult) -> None:
        self.store.write(self._variant(argument_types, compiled.codegen), serialize.dumps(compiled._reduce()))


def set_cache(dispatcher: Callable[..., object], store: ByteStore) -> None:
    """Make a function from `njit` look in `store` before it compiles, and save there afterwards."""
    vars(dispatcher)["_cache"] = _CacheAdapter(store)
