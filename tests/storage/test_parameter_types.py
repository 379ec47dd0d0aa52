"""A table model is saved whatever type its parameters were given in."""

import datetime

import numpy as np
import pandas as pd
import pytest

import nearkin


@pytest.mark.parametrize(
    "parameters",
    [
        {"random_state": np.random.RandomState(1)},
        {"random_state": np.random.RandomState(np.random.PCG64(1))},
        {"as_of": datetime.date(2024, 3, 1)},
        {"as_of": pd.Timestamp("2024-03-01 23:30:00.000000001", tz="America/New_York")},
        {"as_of": np.datetime64("2024-03-01")},
        {"as_of": np.datetime64("2024-03-01T10:00", "ns")},
        {"base_rate": np.float32(0.1)},
    ],
)
def test_a_loaded_model_predicts_and_refits_alike(tmp_path, parameters):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "last_order": pd.date_range("2024-01-01", periods=60)})
    y = rng.integers(2, size=60)
    model = nearkin.TableClassifier(5, **parameters).fit(table, y)
    nearkin.save(model, tmp_path / "model")
    loaded = nearkin.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    np.testing.assert_allclose(loaded.fit(table, y).predict_proba(table), model.fit(table, y).predict_proba(table))


def test_a_file_keeps_the_kind_of_output(tmp_path):
    imputer = nearkin.KNNImputer().set_output(transform="polars").fit([[1.0, 2.0], [3.0, 4.0]])
    nearkin.save(imputer, tmp_path / "model")
    assert nearkin.load(tmp_path / "model").transform([[1.0, 2.0]]).columns == ["x0", "x1"]
