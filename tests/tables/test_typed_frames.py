"""Frames whose columns have types of their own."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from nearkin import TableRegressor
from nearkin.tables.infer import infer_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ReadOptions

X = np.random.default_rng(0).normal(size=100)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int16, pl.UInt32, pl.UInt64])
def test_the_width_of_integers_changes_nothing(dtype):
    wide = pl.DataFrame({"customer_id": np.arange(100), "visits": np.arange(100) % 7, "x": X})
    narrow = wide.with_columns(pl.col("customer_id", "visits").cast(dtype))
    assert_array_equal(TableRegressor().fit(narrow, X).predict(narrow), TableRegressor().fit(wide, X).predict(wide))


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="pyarrow has UUIDs from version 18")
def test_an_arrow_table_may_hold_the_rarer_types():
    keys = pa.array([uuid.UUID(int=number).bytes for number in range(100)], pa.uuid())
    moments = pa.array(np.arange(100) ** 2 * 10**8, pa.timestamp("ms", "+05:30"))
    model = TableRegressor().fit(pa.table({"key": keys, "at": moments, "x": X}), X)
    assert model.column_types_ == {"key": "ignored", "at": "date", "x": "number"}


def test_a_respelled_flag_is_explained_as_in_training():
    flags = X > 0
    model = TableRegressor().fit({"member": np.where(flags, "yes", "no")}, X)
    assert "100% the same" in str(model.explain({"member": ["Y"]})[0])


@pytest.mark.parametrize("form", ["pandas", "dict", "table", "batch", "parquet"])
def test_a_categorical_of_numbers_is_a_category(form, tmp_path):
    frame = pd.DataFrame({"shop": pd.Categorical([1, 20, 3, None] * 25), "visits": np.arange(100) % 7})
    frame.to_parquet(tmp_path / "t.parquet")
    source = {
        "pandas": frame,
        "dict": dict(frame.items()),
        "table": pa.table(frame),
        "batch": pa.record_batch(frame),
        "parquet": tmp_path / "t.parquet",
    }[form]
    batch = read_raw(source, ReadOptions())
    assert batch.frame["shop"][:4].to_list() == [1, 20, 3, None]
    assert [column.kind for column in infer_table(batch, ReadOptions()).types] == ["category", "number"]


def test_plain_numbers_match_the_categories_of_training():
    shops = [1, 20, 3, 4] * 25
    model = TableRegressor().fit(pd.DataFrame({"shop": pd.Categorical(shops)}), shops)
    assert_array_equal(model.predict({"shop": [20.0, 3.0]}).round(), [20, 3])


def test_a_column_of_durations_is_learned_from_as_seconds():
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, 30, 45], unit="s")})
    (column,) = infer_table(read_raw(frame, ReadOptions()), ReadOptions()).features
    assert column.values.tolist() == [90, 30, 45]
