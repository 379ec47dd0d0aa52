"""Every public name is fully documented, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
from typing import NoReturn

import pytest

import nearkin
import nearkin.cluster
import nearkin.names
from nearkin.evaluation.result import Evaluation
from nearkin.tabular.explain.explanation import Explanation

MODULES = [
    module.name for module in pkgutil.walk_packages(nearkin.__path__, "nearkin.") if "__main__" not in module.name
]
EXPORTED = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (nearkin, nearkin.names, nearkin.cluster)
    for name in package.__all__
    if not name.endswith("Warning")  # which has no parameters of its own
    and getattr(getattr(package, name), "__module__", "").startswith("nearkin")  # not a constant, or scikit-learn's
}
RETURNED = {"Evaluation": Evaluation, "Explanation": Explanation}  # users get these, but never construct them
METHODS = {
    f"{owner}.{name}": method
    for owner, kind in (EXPORTED | RETURNED).items()
    if inspect.isclass(kind)
    for name, method in inspect.getmembers(kind, inspect.isfunction)
    if not name.startswith("_")
    and method.__module__.startswith("nearkin")
    and inspect.signature(method).return_annotation not in (NoReturn, "NoReturn")
}


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def described(docstring, title):
    """The names in a section that have a description under them."""
    headings = re.findall(r"^\**(\w[\w, ]*?)(?: : .*)?\n +\S", section(docstring, title), re.MULTILINE)
    return {name for heading in headings for name in heading.split(", ")}


@pytest.mark.parametrize("name", EXPORTED | METHODS)
def test_each_parameter_is_described_and_there_is_an_example(name):
    public = (EXPORTED | METHODS)[name]
    docstring, signature = inspect.cleandoc(public.__doc__), inspect.signature(public)
    assert not re.search(r"^ *\{\w+\}$", docstring, re.MULTILINE), "a shared entry was not filled in"
    named = {name for name, parameter in signature.parameters.items() if parameter.kind != parameter.VAR_KEYWORD}
    documented = described(docstring, "Parameters")
    assert documented >= named - {"self"}
    if len(named) == len(signature.parameters):
        assert documented <= named
    assert ">>> " in section(docstring, "Examples")
    if not inspect.isclass(public) and signature.return_annotation not in (None, "None"):
        assert described(docstring, "Returns")


@pytest.mark.parametrize("name", [name for name, kind in EXPORTED.items() if hasattr(kind, "fit")])
def test_each_fitted_attribute_is_described(name):
    X = ["Anna", "Tom"] * 10 if "names" in name else [[number] for number in range(20)]
    treatment = {"treatment": [0] * 10 + [1] * 10} if "Uplift" in name else {}
    model = EXPORTED[name]().fit(X, [0, 1] * 10, **treatment)
    fitted = {name for name in vars(model) if name.endswith("_") and not name.startswith("_")}
    assert described(inspect.cleandoc(type(model).__doc__), "Attributes") >= fitted


@pytest.mark.parametrize("module", MODULES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(module)).failed == 0


@pytest.mark.parametrize(
    "name", [name for name, kind in EXPORTED.items() if name == f"{kind.__module__}.{kind.__name__}"]
)
def test_examples_of_estimators_run(name, tmp_path, monkeypatch):
    """`testmod` passes over these, since each claims the package as its module."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for examples in doctest.DocTestFinder().find(EXPORTED[name], name, module=False, globs={}):
        runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0
