"""Libraries that ask for scikit-learn's classes accept ours."""

import doctest

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose

import nearkin
import nearkin.names

NAMES = [
    "NearestNeighbors",
    *(f"{query}Neighbors{job}" for query in ("K", "Radius") for job in ("Classifier", "Regressor", "Transformer")),
]
X = np.random.default_rng(0).normal(size=(90, 3))
Y = (X[:, 0] + X[:, 1] ** 2 > 1.8).astype(int)


@pytest.mark.parametrize("name", NAMES)
def test_each_is_an_instance_of_its_namesake_alone_and_inherits_nothing(name):
    class Subclass(getattr(nearkin, name)):
        pass

    for model in getattr(nearkin, name)(), Subclass():
        assert [other for other in NAMES if isinstance(model, getattr(sklearn.neighbors, other))] == [name]
        assert not any(base.__module__.startswith("sklearn.neighbors") for base in type(model).__mro__)


@pytest.mark.parametrize("package", [nearkin, nearkin.names])
def test_the_examples_of_classes_that_take_their_packages_name_run(package, tmp_path, monkeypatch):
    """`doctest.testmod` passes over a class whose `__module__` is not the file that defines it."""
    monkeypatch.chdir(tmp_path)
    runner, exported = doctest.DocTestRunner(), [getattr(package, name) for name in package.__all__]
    for kind in (kind for kind in exported if isinstance(kind, type) and kind.__module__ == package.__name__):
        for test in doctest.DocTestFinder().find(kind, module=False):
            runner.run(test)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize(
    ("sampler", "parameter", "kind"),
    [
        ("under_sampling.CondensedNearestNeighbour", "n_neighbors", "KNeighborsClassifier"),
        ("under_sampling.OneSidedSelection", "n_neighbors", "KNeighborsClassifier"),
        ("under_sampling.NeighbourhoodCleaningRule", "n_neighbors", "NearestNeighbors"),
        ("under_sampling.EditedNearestNeighbours", "n_neighbors", "NearestNeighbors"),
        ("under_sampling.AllKNN", "n_neighbors", "NearestNeighbors"),
        ("under_sampling.NearMiss", "n_neighbors", "NearestNeighbors"),
        ("over_sampling.SMOTE", "k_neighbors", "NearestNeighbors"),
        ("over_sampling.BorderlineSMOTE", "m_neighbors", "NearestNeighbors"),
        ("over_sampling.ADASYN", "n_neighbors", "NearestNeighbors"),
    ],
)
def test_imbalanced_learn_samples_as_with_scikit_learn(sampler, parameter, kind):
    module, name = sampler.split(".")
    make = getattr(pytest.importorskip(f"imblearn.{module}", exc_type=ImportError), name)
    seed = {"random_state": 0} if "random_state" in make().get_params() else {}
    k = 1 if kind == "KNeighborsClassifier" else 4
    ours, theirs = (
        make(**{parameter: getattr(library, kind)(n_neighbors=k)}, **seed).fit_resample(X, Y)
        for library in (nearkin, sklearn.neighbors)
    )
    assert_allclose(np.column_stack(ours), np.column_stack(theirs))


def test_scikit_learn_borrows_the_rows_of_a_fitted_estimator():
    ours, theirs = nearkin.NearestNeighbors().fit(X), sklearn.neighbors.NearestNeighbors()
    assert_allclose(theirs.fit(ours).kneighbors(X + 0.1), ours.kneighbors(X + 0.1))
