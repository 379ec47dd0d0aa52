"""Fail if any `@kernel` has no file in the cache, which means that no test since it was emptied has called it."""

import ast
import sys
from pathlib import Path

from nearkin.jit.cache import SOURCE_ROOT, cache_folder, source_packages


def kernels(path: Path) -> list[str]:
    functions = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef))
    return [function.name for function in functions if "kernel" in map(ast.unparse, function.decorator_list)]


not_run, n_kernels = [], 0
for path in sorted(SOURCE_ROOT.rglob("*.py")):
    module = ".".join(path.relative_to(SOURCE_ROOT.parent).with_suffix("").parts)
    for name in kernels(path):
        n_kernels += 1
        if not any(cache_folder(source_packages(module)).glob(f"{module}.{name}-*")):
            not_run.append(f"{module}.{name}")
print(f"{n_kernels - len(not_run)} of {n_kernels} kernels ran.", *not_run, sep="\n  not run: ")
sys.exit(bool(not_run) or not n_kernels)
