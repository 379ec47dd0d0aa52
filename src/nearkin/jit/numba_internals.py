"""Compiling the functions that only kernels call.

Numba optimises each function together with all that it calls, and turns that into machine code. So one that is called
through five others is compiled six times. A part skips both steps, and leaves them to the kernel that it ends up in.
"""

from typing import Any

import llvmlite.binding
from numba.core import codegen, compiler


class _PartLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Numba still stores a pointer in the function's environment variable, so that much must exist.
        names = (variable.name for variable in self._final_module.global_variables if "NumbaEnv" in variable.name)
        variables = "\n".join(f'@"{name}" = common global ptr null' for name in names)
        self._codegen._add_module(llvmlite.binding.parse_assembly(variables))
        self._codegen._engine.finalize_object()
        self._finalized = True


class PartCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
