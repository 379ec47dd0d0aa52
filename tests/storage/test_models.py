import json
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import safetensors.numpy
import stored_models
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import RepeatedKFold
from stored_models import assert_same

import nearkin
from nearkin.names import NameClassifier
from nearkin.runtime.errors import InputError
from nearkin.storage import container, migrations, schema
from nearkin.storage.estimators import ESTIMATORS
from nearkin.storage.table_models import SavedTableModel

X = np.random.default_rng(0).integers(5, size=(400, 3)) / 3
LABELS = np.where(X[:, 0] > 0.5, "high", "low")
VERSION_1 = Path(__file__).parent / "version-1"
STORED = sorted(Path(__file__).parent.glob("version-*/*.nearkin"))
MODELS = {
    "classifier": lambda: nearkin.KNeighborsClassifier(class_weight={"low": 2}).fit(X, LABELS, np.arange(400) % 3),
    "several outputs": lambda: nearkin.KNeighborsClassifier(metric="cosine").fit(
        X, np.column_stack([LABELS] * 2).astype(object)
    ),
    "sparse": lambda: nearkin.KNeighborsRegressor(weights="gaussian").fit(sparse.csr_array(X), X),
    "weights": lambda: nearkin.NearestNeighbors(metric_params={"w": np.arange(3.0)}).fit(X),
    "metric object": lambda: nearkin.KNeighborsTransformer(metric=DistanceMetric.get_metric("manhattan")).fit(X),
    "radius": lambda: nearkin.RadiusNeighborsClassifier(outlier_label="most_frequent").fit(X, LABELS),
    "radius regressor": lambda: nearkin.RadiusNeighborsRegressor().fit(X, X[:, 0]),
    "radius transformer": lambda: nearkin.RadiusNeighborsTransformer().fit(X),
    "partial": lambda: nearkin.KNeighborsClassifier().partial_fit(X, LABELS).partial_fit(X + 1, ["new"] * 400),
    "choosing": lambda: nearkin.KNeighborsRegressorCV(range(1, 9), cv=RepeatedKFold(n_splits=2, n_repeats=2)).fit(
        X, X[:, 0]
    ),
    "tree": lambda: nearkin.KDTree(X),
    "table": lambda: nearkin.TableRegressor(max_rows=50, pca=2).fit(X, X[:, 0]),
}


def answers(model):
    for method in "predict_proba", "predict", "transform", "kneighbors", "query":
        if hasattr(model, method):
            answer = getattr(model, method)(X + 0.1)
            return answer.toarray() if sparse.issparse(answer) else answer


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_gives_the_same_bits(name, tmp_path):
    model = MODELS[name]()
    nearkin.save(model, tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    assert type(loaded) is type(model) and {name for name in vars(model) if name.endswith("_")} <= set(vars(loaded))
    assert_array_equal(answers(loaded), answers(model))


def test_an_imputer_of_frames(tmp_path):
    frame = pd.DataFrame(np.where(X < 0.1, np.nan, X).astype(np.float32), columns=list("abc"))
    imputer = nearkin.KNNImputer(add_indicator=True).fit(frame)
    nearkin.save(imputer, tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model", mmap=True)
    assert_array_equal(loaded.transform(frame), imputer.transform(frame))
    assert_array_equal(loaded.get_feature_names_out(), imputer.get_feature_names_out())


def test_a_tree_keeps_the_weights_of_its_density(tmp_path):
    tree = nearkin.KDTree(X, sample_weight=list(range(len(X))))
    nearkin.save(tree, tmp_path / "model")
    assert_array_equal(nearkin.load(tmp_path / "model").kernel_density(X, 0.2), tree.kernel_density(X, 0.2))


def test_a_search_without_refit(tmp_path):
    model = nearkin.KNeighborsClassifierCV([1, 3], scoring={"hits": "accuracy"}, refit=False).fit(X, LABELS)
    nearkin.save(model, tmp_path / "model")
    assert_array_equal(
        nearkin.load(tmp_path / "model").cv_results_["mean_test_hits"], model.cv_results_["mean_test_hits"]
    )


@pytest.fixture
def saved(classifier, tmp_path):
    nearkin.save(classifier, tmp_path / "model")
    return tmp_path / "model"


def test_the_file(saved, classifier, prospects):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert safetensors.numpy.load_file(saved)
    loaded = nearkin.load(saved)
    assert loaded.explain(prospects[:2]) == classifier.explain(prospects[:2])


def test_only_the_columns_in_use_and_the_id_are_stored(customers, tmp_path):
    table = customers.with_columns(email="secret" + pl.col("customer_id") + "@example.org", diagnosis=pl.lit("secret"))
    nearkin.save(nearkin.TableClassifier().fit(table.drop("bought"), table["bought"]), tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes()


def test_a_callable_is_refused_and_the_old_file_kept(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="callable"):
        nearkin.save(nearkin.KNeighborsClassifier(weights=np.exp).fit(X, LABELS), saved)
    assert saved.read_bytes() == before


def test_any_damage_is_refused(saved, rng):
    whole = saved.read_bytes()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for at in [*range(160), *rng.integers(len(whole), size=100)]
    ]
    for content in [*flipped, b"", whole[:50], whole[:-1], whole + b"\0"]:
        saved.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            nearkin.load(saved)


@pytest.mark.parametrize("read", [nearkin.load, SavedTableModel.read])
def test_a_table_model_under_another_kind_is_refused(saved, read):
    SavedTableModel.read(saved)._replace(kind="TableUplift").write(saved)
    with pytest.raises(InputError, match="not a valid nearkin model"):
        read(saved)


def test_a_newer_format_is_refused(classifier, saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "VERSION", schema.VERSION + 1)
        nearkin.save(classifier, saved)
    with pytest.raises(InputError, match="Upgrade"):
        nearkin.load(saved)


def test_older_files_pass_through_each_migration_in_order(tmp_path, monkeypatch):
    def appending(digit):
        def step(contents):
            parameters = dict(contents.description["dict"])["parameters"]["dict"]
            leaf_size = next(pair for pair in parameters if pair[0] == "leaf_size")
            leaf_size[1] = 10 * leaf_size[1] + digit
            return contents

        return step

    nearkin.save(nearkin.NearestNeighbors(leaf_size=7).fit(X), tmp_path / "model")
    now = schema.VERSION
    monkeypatch.setattr(migrations, "STEPS", {now - 1: appending(9), now: appending(1), now + 1: appending(2)})
    monkeypatch.setattr(schema, "VERSION", now + 2)
    assert nearkin.load(tmp_path / "model").leaf_size == 712


def stored_fields(description):
    """Each (tag, field) of the records in a description."""
    if isinstance(description, list):
        return set().union(*map(stored_fields, description))
    if not isinstance(description, dict):
        return set()
    ((tag, contents),) = description.items()
    if isinstance(contents, dict) and tag[0].isupper():
        return {(tag, field) for field in contents} | stored_fields(list(contents.values()))
    return stored_fields(contents)


def test_the_schema_is_what_the_newest_stored_files_hold():
    """If this fails, the format has changed: raise its version, add a migration, and store new files."""
    paths = (VERSION_1.parent / f"version-{schema.VERSION}").glob("*.nearkin")
    held = stored_fields([container.read(path, schema.VERSION)[0].description for path in paths])
    assert held == {(tag, field) for tag, record in schema.RECORDS.items() for field in record.fields}
    assert set(migrations.STEPS) == set(range(1, schema.VERSION))


@settings(max_examples=250)
@given(
    name=st.sampled_from(["table", "classifier", "sparse", "names"]),
    choice=st.integers(0, 10**6),
    change=st.integers(0, 6),
)
def test_a_forged_file_with_a_good_checksum_cannot_crash_a_kernel(tmp_path, name, choice, change):
    contents, version = container.read(VERSION_1 / f"{name}.nearkin", schema.VERSION)
    arrays = contents.arrays
    array = arrays[choice % len(arrays)]
    with np.errstate(all="ignore"):
        forgeries = [
            array[:1],
            array[..., :1],
            array[:0],
            array * 0,
            array + np.array(10**9).astype(array.dtype),
            np.zeros_like(array) - np.ones_like(array),
            array[::-1],
        ]
    arrays[choice % len(arrays)] = forgeries[change]
    container.write(tmp_path / "forged", contents, version)
    try:
        with np.errstate(all="ignore"):
            model = nearkin.load(tmp_path / "forged")
            assert len(model.predict(stored_models.queries_for(model))) == 3
    except ValueError as error:
        assert str(error)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_models_give_their_stored_answers(path):
    """Never make these files again: they stand for the models that users have saved."""
    assert_same(stored_models.answers(nearkin.load(path)), json.loads(path.with_suffix(".json").read_text()))


@pytest.mark.parametrize("name", ["table", "classifier", "sparse", "names"])
def test_the_first_stored_answers(name):
    model, queries = nearkin.load(VERSION_1 / f"{name}.nearkin"), np.array([[0.1, 0.5, 1], [1, 1, 0], [0, 0, 0]])
    if name == "table":
        queries = pd.DataFrame(stored_models.TABLE_QUERIES | {"joined": ["2020-05-01"] * 3})
    answer = getattr(model, "predict_proba", model.predict)(["Anna", "Boris", "Carla"] if name == "names" else queries)
    assert_same(answer.tolist(), json.loads((VERSION_1 / "answers.json").read_text())[name])


def test_every_kind_of_model_has_a_stored_file():
    assert {type(nearkin.load(path)).__name__ for path in STORED} == set(ESTIMATORS)


def test_names(tmp_path):
    model = NameClassifier().fit(
        ["Anna", "Maria", "Tom", "Tim", "Anna"], ["f", "f", "m", "m", "m"], counts=[9, 1, 1, 1, 1]
    )
    nearkin.save(model, tmp_path / "model")
    assert nearkin.load(tmp_path / "model").explain(["Hanna"]) == model.explain(["Hanna"])
