"""Nothing outside a package uses its underscored names. `lint-imports` checks the layers themselves."""

import ast
import collections
from pathlib import Path

import nearkin

ROOT = Path(nearkin.__file__).parent
LIBRARY_NAMES = {"_replace", "_asdict", "_make", "_fields"}  # of named tuples, which jit.records also provides


def is_private(name):
    return name.startswith("_") and not name.startswith("__") and name != "_" and name not in LIBRARY_NAMES


def private_names(tree):
    """Those that a module defines, and those that it reads from another object or module."""
    defined, used = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            on_self = isinstance(node.value, ast.Name) and node.value.id == "self"
            (defined if on_self and isinstance(node.ctx, ast.Store) else used).add(node.attr)
        elif isinstance(node, ast.ImportFrom):
            used.update(alias.name for alias in node.names)
    return set(filter(is_private, defined)), set(filter(is_private, used))


def test_underscored_names_stay_in_their_package():
    defined, used = collections.defaultdict(set), collections.defaultdict(set)
    for path in ROOT.glob("*/**/*.py"):
        package = path.relative_to(ROOT).parts[0]
        names = private_names(ast.parse(path.read_text(encoding="utf-8")))
        defined[package] |= names[0]
        used[package] |= names[1]
    ours = set().union(*defined.values())
    assert "_fitted_index" in ours
    assert {(package, name) for package in used for name in used[package] & ours - defined[package]} == set()
