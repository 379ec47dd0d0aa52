"""Numba's private names are used in one module, and nearkin leaves other users of Numba alone."""

import ast
import collections
import re

import numba
import pytest

import nearkin
from nearkin.jit.cache import SOURCE_ROOT

INTERNALS = SOURCE_ROOT / "jit" / "numba_internals.py"
PUBLIC = re.compile(r"numba(\.(njit|typeof|__version__|(types|config|extending)(\.[a-zA-Z]\w*)*))?")
# Attributes and options that can be reached without importing anything private.
PRIVATE_WORDS = {"_cache", "_rebuild", "_reduce", "_codegen", "_nrt", "no_cfunc_wrapper", "pipeline_class", "targetctx"}


def names_in(node):
    """The dotted names or bare words that a node of the syntax tree mentions."""
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases):
            return [f"{module}.{alias.name}" for alias in aliases]
        case ast.Attribute(attr=word):
            return [ast.unparse(node), word]
        case ast.keyword(arg=str(word)) | ast.Constant(value=str(word)) if word.isidentifier():
            return [word]
    return []


def private_names(source):
    tree = ast.parse(source)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    if not any(name.startswith(("numba", "nearkin.jit")) for node in imports for name in names_in(node)):
        return set()  # nothing is compiled here, so `_cache` and the like are the module's own
    names = {name for node in ast.walk(tree) for name in names_in(node)}
    return {name for name in names if name.startswith("numba.") and not PUBLIC.fullmatch(name)} | names & PRIVATE_WORDS


def test_only_one_module_uses_private_names():
    found = {path: private_names(path.read_text(encoding="utf-8")) for path in SOURCE_ROOT.rglob("*.py")}
    assert found.pop(INTERNALS)
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    [
        "from numba.core import cgutils",
        "from numba import core",
        "from numba.extending import _Intrinsic",
        "import numba.np.arrayobj",
        "numba.core.config.OPT",
        "dispatcher._cache = None",
        "numba.njit(_nrt=False)",
        "options = {'_nrt': False}",
    ],
)
def test_the_check_finds(line):
    assert private_names(f"import numba\n{line}")


def test_a_users_own_numba_code_is_untouched():
    """The fields of this tuple have the names of hooks."""
    nearkin.NearestNeighbors(n_neighbors=1).fit([[0]]).kneighbors([[1]])
    trip = collections.namedtuple("Trip", "distance terms rdist")(2.0, 3, 4)
    assert numba.njit(lambda trip: trip.distance + trip.terms + trip.rdist)(trip) == 9
