"""Pickle, joblib, skops and deepcopy take plain data and public names, and give the same model back."""

import collections
import copy
import datetime
import functools
import io
import json
import pickle
import re
import threading
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from stored_models import LABELS, MAKERS, NAMES, QUERIES, X, answers, assert_same

import nearkin
from nearkin.names import NameClassifier, NameFeatures
from nearkin.runtime.errors import InputError
from nearkin.storage import migrations, pickles, schema
from nearkin.storage.estimators import ESTIMATORS

MORE_MAKERS = {
    "sparse": lambda: nearkin.KNeighborsRegressor(metric="cosine").fit(sparse.csr_array(X), X[:, 0]),
    "names": lambda: NameClassifier().fit(NAMES, list("ffmmmmfm")),
}
STORED = sorted(Path(__file__).parent.glob("version-*/*.pickle"))


@functools.cache
def fitted(name):
    return (MAKERS | MORE_MAKERS)[name]()


def names_in(data):
    """The classes and functions that a pickle refers to, other than NumPy's."""
    found = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Spy(io.BytesIO(data)).load()
    return {name for name in found if not name.startswith("numpy.")}


def public_name(model):
    return f"nearkin.{'names.' * type(model).__name__.startswith('Name')}{type(model).__name__}"


def pickled(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("name", MAKERS | MORE_MAKERS)
def test_every_way_of_storing_gives_the_same_model_from_plain_data(name, tmp_path):
    model = fitted(name)
    expected = answers(model)
    assert names_in(pickle.dumps(model)) == {public_name(model)}
    data = skops.io.dumps(model)
    assert skops.io.get_untrusted_types(data=data) == [public_name(model)]
    joblib.dump(model, tmp_path / "model")
    for twin in (
        pickled(model),
        copy.deepcopy(model),
        copy.copy(model),
        skops.io.loads(data, trusted=[public_name(model)]),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ):
        assert type(twin) is type(model)
        assert_equal(answers(twin), expected)
        assert vars(twin).keys() == vars(model).keys()
        assert re.sub(r"0x\w+", "", repr(twin)) == re.sub(r"0x\w+", "", repr(model))


@pytest.mark.parametrize("kind", [*(kind for kind in ESTIMATORS.values() if hasattr(kind, "fit")), NameFeatures])
def test_an_unfitted_estimator(kind):
    assert names_in(pickle.dumps(kind())) == {public_name(kind())}
    assert_equal(vars(pickled(kind())), vars(kind()))


def test_a_parameter_that_is_newer_than_the_pickle_gets_its_default():
    model = nearkin.KNeighborsClassifier(3)
    del model.ties
    assert pickled(model).get_params() == nearkin.KNeighborsClassifier(3).get_params()


@pytest.mark.parametrize("at_first", [False, True])
def test_an_imputer_and_its_copy_both_follow_a_parameter_set_after_fit(at_first):
    rows = [[1, 10], [3, np.nan]]
    model = nearkin.KNNImputer(add_indicator=at_first).fit(rows).set_params(add_indicator=not at_first)
    for imputer in model, pickled(model):
        assert imputer.transform(rows)[1].tolist() == ([3, 10] if at_first else [3, 10, 1])
        assert len(imputer.get_feature_names_out()) == (2 if at_first else 3)


def test_loading_silences_only_the_warning_that_fit_gave(monkeypatch):
    """The filters belong to every thread, and one that overlaps with a load can leave them in force."""
    with pytest.warns(UserWarning, match="degrees"):
        model = nearkin.NearestNeighbors(metric="haversine").fit([[47, 8], [46, 7]])

    def migrate_while_another_thread_warns(contents, version):
        warnings.warn("unrelated", stacklevel=1)
        return migrations.migrate(contents, version)

    monkeypatch.setattr(pickles, "migrate", migrate_while_another_thread_warns)
    with pytest.warns(UserWarning, match="unrelated") as shown:
        pickled(model)
    assert len(shown) == 1


Powers = collections.namedtuple("Powers", ["inner", "outer"])


def powered(a, b, powers):
    return (np.abs(a - b) ** powers.inner).sum() ** powers.outer


@pytest.mark.parametrize("kind", [nearkin.KNeighborsClassifier, nearkin.KNeighborsClassifierCV])
def test_callables_and_their_arguments_stay_as_they_are(kind):
    model = kind(3, weights=np.exp, metric=powered, metric_params={"powers": Powers(3, 0.5)}).fit(X, LABELS)
    assert_array_equal(pickled(model).predict_proba(QUERIES), model.predict_proba(QUERIES))
    assert pickled(model).get_params() == model.get_params()
    assert {name for name in names_in(pickle.dumps(model)) if name.startswith("nearkin")} == {public_name(model)}
    model = kind(3, weights=lambda distances: 1 + distances).fit(X, LABELS)
    assert_array_equal(copy.deepcopy(model).predict_proba(QUERIES), model.predict_proba(QUERIES))


class Scaled(nearkin.KNeighborsClassifier):
    """With parameters, fitted state and pickling of its own, and a metric that leads back to it."""

    def __init__(self, k=3):
        self.k = k
        self.lock = threading.Lock()
        super().__init__(k, metric=self.gap)

    def gap(self, a, b):
        return np.abs(a - b).max()

    def fit(self, X, y):
        self.scaler_ = StandardScaler().fit(X)
        self._model = "mine"
        return super().fit(self.scaler_.transform(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self.scaler_.transform(X))

    def __getstate__(self):
        state = super().__getstate__()
        del state["lock"]
        return state


@pytest.mark.parametrize("copied", [pickled, copy.deepcopy])
def test_a_users_subclass(copied):
    model = Scaled(4).fit(X, LABELS)
    twin = copied(model)
    assert (type(twin), twin.k, twin._model, twin.metric.__self__) == (Scaled, 4, "mine", twin)
    assert_array_equal(twin.predict_proba(QUERIES), model.predict_proba(QUERIES))
    assert clone(twin).get_params() == {"k": 4}


@pytest.mark.parametrize("name", ["partial_fit", "kd_tree", "classifier_cv", "table_regressor", "names"])
def test_attributes_that_a_user_set_survive(name):
    model = copy.copy(fitted(name))
    mine = {"owner": "Ann", "_cache": {1}, "day_": datetime.date(2030, 1, 1), "powers_": Powers(1, 2), "n_": np.int8(3)}
    vars(model).update(mine)
    assert repr({name: vars(pickled(model))[name] for name in mine}) == repr(mine)


@pytest.mark.parametrize("dtype", ["U9", object, bool, np.uint8, "datetime64[D]"])
def test_labels_keep_their_type(dtype):
    model = nearkin.KNeighborsClassifier().fit(
        X, (LABELS == "low").astype(int).astype(str if dtype is object else int).astype(dtype)
    )
    assert_array_equal(pickled(model).predict(QUERIES), model.predict(QUERIES), strict=True)


def test_a_deep_copy_shares_no_rows_and_keeps_its_output_setting():
    model = nearkin.KNeighborsTransformer().set_output(transform="default").fit(X)
    twin = copy.deepcopy(make_pipeline(model))[0]
    assert not np.shares_memory(twin._index.rows, model._index.rows)
    assert twin._sklearn_output_config == {"transform": "default"}


def test_a_pickle_is_migrated_and_a_newer_one_refused(monkeypatch):
    def doubling(contents):
        next(pair for pair in dict(contents.description["dict"])["parameters"]["dict"] if pair[0] == "radius")[1] *= 2
        return contents

    older = pickle.dumps(nearkin.NearestNeighbors(radius=4).fit(X))
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", {schema.VERSION: doubling})
        patch.setattr(schema, "VERSION", schema.VERSION + 1)
        newer = pickle.dumps(pickle.loads(older))
        assert pickle.loads(newer).radius == 8
    with pytest.raises(InputError, match="Upgrade"):
        pickle.loads(newer)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_pickles_give_their_stored_answers(path):
    """Never make these files again: they stand for the models that users have pickled."""
    assert_same(answers(pickle.loads(path.read_bytes())), json.loads(path.with_suffix(".json").read_text()))
