"""The kernel cache never serves machine code that is stale, damaged or open to other users."""

import ast
import functools
import importlib
import os
import subprocess
import sys

import pytest

from nearkin.jit import cache
from nearkin.jit.cache import SOURCE_ROOT, folder_name, source_packages

DECORATORS = {"kernel", "small_kernel", "inline", "subroutine", "hook", "overload", "implemented_by"}
SMALL_KERNEL = """
import numpy as np
from nearkin.metrics.normalization import _fill_normalization, normalize_rows
points = normalize_rows(np.array([[0.0, 4.0]]), center=False, squares=True, n_jobs=1)
print(points.normalized(), sum(_fill_normalization.stats.cache_hits.values()))
"""


@functools.cache
def syntax_trees():
    """By module name."""
    trees = {}
    for path in SOURCE_ROOT.rglob("*.py"):
        module = ".".join(path.relative_to(SOURCE_ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
        trees[module] = ast.parse(path.read_text(encoding="utf-8"))
    return trees


def decorators(function):
    return {ast.unparse(node.func if isinstance(node, ast.Call) else node) for node in function.decorator_list}


def functions_in(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def compiled_functions(trees):
    """Yield (module, function) for those with one of the DECORATORS, and for the overrides of hooks."""
    hooks = {node.name for tree in trees.values() for node in functions_in(tree) if "hook" in decorators(node)}
    for module, tree in trees.items():
        for function in functions_in(tree):
            if decorators(function) & DECORATORS:
                yield module, function
        for definition in (node for node in tree.body if isinstance(node, ast.ClassDef)):
            overrides = [function for function in functions_in(definition) if function.name in hooks]
            if overrides and issubclass(getattr(importlib.import_module(module), definition.name), tuple):
                yield from ((module, function) for function in overrides)


def globals_read(statement):
    """The names that a function's body, or an assignment's value, takes from its module."""
    parts = [*statement.body, *statement.args.defaults] if isinstance(statement, ast.FunctionDef) else [statement.value]
    names = [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)]
    local = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    local |= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return {name.id for name in names} - local - DECORATORS


def modules_behind(trees, module, name, seen):
    """Yield each module of nearkin that defines this global, or a global from which it is computed."""
    if (module, name) in seen:
        return
    seen.add((module, name))
    for statement in trees[module].body:
        match statement:
            case ast.ImportFrom(module=source, names=aliases) if source in trees:
                for alias in (alias for alias in aliases if (alias.asname or alias.name) == name):
                    submodule = f"{source}.{alias.name}"
                    yield submodule if submodule in trees else source
                    yield from modules_behind(trees, source, alias.name, seen)
                continue
            case ast.FunctionDef():
                defined = {statement.name}
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
                defined = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            case _:
                continue
        if name in defined:
            for other in globals_read(statement):
                yield from modules_behind(trees, module, other, seen)


def outside_the_key(trees):
    """The (module, function, global) for each global of compiled code that could change without changing the key."""
    return {
        (module, function.name, name)
        for module, function in compiled_functions(trees)
        for name in globals_read(function)
        for source in modules_behind(trees, module, name, set())
        if source.split(".")[1] not in source_packages(module)
    }


def test_compiled_code_takes_globals_only_from_the_packages_in_its_key():
    compiled = {(module, function.name) for module, function in compiled_functions(syntax_trees())}
    assert {("nearkin.metrics.base", "rdist_limit"), ("nearkin.metrics.minkowski", "terms")} <= compiled
    assert outside_the_key(syntax_trees()) == set()


@pytest.mark.parametrize(
    "definition",
    [
        "from nearkin.runtime.costs import COLUMN as LIMIT",
        "from nearkin.runtime import costs\nLIMIT = 2 * costs.COLUMN",
        "from nearkin.runtime.costs import COLUMN\ndef limit(): return COLUMN\nLIMIT: float = limit()",
    ],
)
def test_the_check_finds(definition):
    example = ast.parse(f"{definition}\n@kernel\ndef capped(x): return min(x, LIMIT)")
    trees = syntax_trees() | {"nearkin.search.example": example}
    assert ("nearkin.search.example", "capped", "LIMIT") in outside_the_key(trees)


def test_an_edit_in_a_nested_folder_changes_the_cache_folder(tmp_path, monkeypatch):
    def folder(module):
        return folder_name.__wrapped__(source_packages(module))  # a process reads its sources only once

    monkeypatch.setattr(cache, "SOURCE_ROOT", tmp_path)
    nested = tmp_path / "search" / "tree" / "build.py"
    nested.parent.mkdir(parents=True)
    nested.write_text("LEAF_SIZE = 30")
    modules = ["nearkin.metrics.base", "nearkin.search.brute", "nearkin.voting.rule", "nearkin.tabular.nca", "a_script"]
    before = {module: folder(module) for module in modules}
    nested.write_text("LEAF_SIZE = 31")
    assert [module for module in modules if folder(module) == before[module]] == ["nearkin.metrics.base"]


def test_concurrent_damaged_shared_and_unwritable_caches(tmp_path):
    def start(folder=tmp_path):
        environment = os.environ | {"NEARKIN_CACHE_DIR": str(folder)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", SMALL_KERNEL], env=environment, **pipes)

    hit = ("[[0. 1.]] 1\n", "")
    miss = ("[[0. 1.]] 0\n", "")
    assert {process.communicate() for process in [start() for _ in range(8)]} <= {hit, miss}
    assert start().communicate() == hit
    (cached,) = tmp_path.glob("*/*")
    cached.write_bytes(cached.read_bytes()[:-9])
    assert start().communicate() == miss
    cached.parent.chmod(0o777)  # anyone could have put machine code there
    printed, told = start().communicate()
    assert printed == miss[0]
    assert told.count("others may write to it") == 1
    assert start(cached / "cannot be made").communicate() == miss
