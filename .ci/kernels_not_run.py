"""Fail if any `@kernel` has no file in the cache, which means that no test since it was emptied has called it."""

import ast
import re
import sys
from pathlib import Path

from nearkin.jit.cache import SOURCE_ROOT, cache_roots, folder_name, source_packages


def kernels(path: Path) -> list[str]:
    functions = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.FunctionDef))
    decorators = {function.name: [ast.unparse(node) for node in function.decorator_list] for function in functions}
    return [name for name, found in decorators.items() if any(re.match("(small_)?kernel", each) for each in found)]


not_run, n_kernels = [], 0
for path in sorted(SOURCE_ROOT.rglob("*.py")):
    module = ".".join(path.relative_to(SOURCE_ROOT.parent).with_suffix("").parts)
    for name in kernels(path):
        n_kernels += 1
        if not any(cache_roots()[0].glob(f"{folder_name(source_packages(module))}/{module}.{name}-*")):
            not_run.append(f"{module}.{name}")
print(f"{n_kernels - len(not_run)} of {n_kernels} kernels ran.", *not_run, sep="\n  not run: ")
sys.exit(bool(not_run) or not n_kernels)
