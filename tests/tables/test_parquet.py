"""A Parquet folder is one table with every cell of its parts, whatever their types."""

import pickle
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nearkin import read_table
from nearkin.runtime.errors import InputError
from nearkin.tables.io.files import read_raw
from nearkin.tables.io.parquet import parquet_row_groups
from nearkin.tables.raw import ReadOptions


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def cells(path):
    return read_raw(path, ReadOptions()).frame.to_dict(as_series=False)


@pytest.mark.parametrize(
    "extra", ["_temporary/0/a.parquet", ".ipynb_checkpoints/a.parquet", "k/.a.parquet", "_metadata", "a.parquet.bak"]
)
def test_what_is_no_part_is_left_out(tmp_path, extra):
    folder = tmp_path / "_exports" / "t"
    write(folder / "000000_0", x=[1])
    write(folder / "a.parquet", x=[2])
    write(folder / extra, x=[9])
    (folder / "README.txt").write_text("Prospects")
    assert cells(folder) == {"x": [1, 2]}


def test_a_damaged_part_is_named(tmp_path):
    write(tmp_path / "a.parquet", x=[1])
    (tmp_path / "b.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"b\.parquet"):
        cells(tmp_path)


@pytest.mark.parametrize("given", [".", "t", "t/data", "t/data/k=1"])
@pytest.mark.parametrize(
    "name, record", [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/p")]
)
def test_tables_that_keep_old_rows_are_refused(tmp_path, given, name, record):
    write(tmp_path / "t/data/k=1/a.parquet", x=[1])
    (tmp_path / "t" / record).parent.mkdir()
    (tmp_path / "t" / record).write_text("{}")
    with pytest.raises(InputError, match=name):
        cells(tmp_path / given)


def test_parts_with_other_columns(tmp_path):
    write(tmp_path / "a.parquet", last_spend=[1], old=["x"])
    write(tmp_path / "b.parquet", **{"new": [True], "Last Spend": [2]})
    write(tmp_path / "c.parquet", other=pa.array([], pa.int8()))
    assert cells(tmp_path) == {"last_spend": [1, 2], "old": ["x", None], "new": [None, True]}


@pytest.mark.parametrize(
    "first, second, expected",
    [
        ([1], [2.5], [1, 2.5]),
        (pa.array([1], pa.int8()), [2**40], [1, 2**40]),
        ([-1], pa.array([2**63 + 1], pa.uint64()), [-1, 2**63 + 1]),
        ([2**53 + 1], [2.0], [str(2**53 + 1), "2"]),
        ([7], ["A7"], ["7", "A7"]),
        ([True], [0], [1, 0]),
        ([Decimal("1.5")], [Decimal("100.125")], [Decimal("1.5"), Decimal("100.125")]),
        ([Decimal("1.5")], [1000], [Decimal("1.5"), 1000]),
        ([None], ["x"], [None, "x"]),
        (pa.array([None], pa.float64()), [date(2024, 1, 31)], [None, date(2024, 1, 31)]),
        ([date(2024, 1, 31)], [datetime(2024, 2, 1, 9)], [datetime(2024, 1, 31), datetime(2024, 2, 1, 9)]),
        (pa.array(["x"]).dictionary_encode(), ["y"], ["x", "y"]),
        ([[1]], [[2.5]], [[1], [2.5]]),
    ],
)
def test_parts_with_other_types(tmp_path, first, second, expected):
    write(tmp_path / "a.parquet", x=first)
    write(tmp_path / "b.parquet", x=second)
    assert cells(tmp_path) == {"x": expected}


def test_parts_that_no_type_holds(tmp_path):
    write(tmp_path / "a.parquet", x=[1])
    write(tmp_path / "b.parquet", x=[[1]])
    with pytest.raises(InputError, match=r"'x' holds Int64 and List"):
        cells(tmp_path)


def test_partition_values_stay_as_written(tmp_path):
    write(tmp_path / "year=2023/zip=01234/city=St%20Gallen/a.parquet", x=[1])
    write(tmp_path / "year=2024/zip=56789/city=__HIVE_DEFAULT_PARTITION__/a.parquet", x=[2], year=[2024])
    assert cells(tmp_path) == {
        "x": [1, 2],
        "year": [2023, 2024],
        "zip": ["01234", "56789"],
        "city": ["St Gallen", None],
    }


@pytest.mark.parametrize(
    "column, expected",
    [
        (pa.array([0], pa.timestamp("ms", "+05:30")), datetime(1970, 1, 1, tzinfo=UTC)),
        (pa.array([[0]], pa.list_(pa.timestamp("ms", "-03:30"))), [datetime(1970, 1, 1, tzinfo=UTC)]),
        (pa.array([Decimal("1.25")], pa.decimal256(10, 2)), Decimal("1.25")),
        (pa.array([Decimal(10**45 + 1)], pa.decimal256(50)), str(10**45 + 1)),
        (pa.array(pd.Series(pd.period_range("2024-01", periods=1, freq="Q"))), "2024Q1"),
        (pa.array(pd.Series(pd.interval_range(0, 1))), "(0, 1]"),
    ],
)
def test_rare_types(tmp_path, column, expected):
    write(tmp_path / "a.parquet", x=pa.concat_arrays([column, pa.nulls(1, column.type)]))
    assert cells(tmp_path / "a.parquet") == {"x": [expected, None]}
    assert len(read_table(tmp_path / "a.parquet")) == 2


@pytest.mark.parametrize(
    "extension, storage, cell, expected",
    [
        ("arrow.json", pa.string(), '{"a": 1}', '{"a": 1}'),
        ("arrow.uuid", pa.binary(16), uuid.UUID(int=7).bytes, str(uuid.UUID(int=7))),
    ],
)
def test_extension_types_that_an_older_pyarrow_does_not_know(tmp_path, extension, storage, cell, expected):
    field = pa.field("x", storage, metadata={"ARROW:extension:name": extension, "ARROW:extension:metadata": ""})
    pq.write_table(pa.table([[cell, None]], schema=pa.schema([field])), tmp_path / "a.parquet")
    assert cells(tmp_path / "a.parquet") == {"x": [expected, None]}
    assert len(read_table(tmp_path / "a.parquet")) == 2


def test_far_dates_from_spark_even_in_another_process(tmp_path):
    moments = [datetime(9999, 12, 31), datetime(1500, 1, 1)]
    pq.write_table(pa.table({"x": moments}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    (row_group,) = pickle.loads(pickle.dumps(parquet_row_groups(tmp_path)))
    assert next(row_group.batches()).frame["x"].to_list() == moments


@pytest.mark.parametrize("leaf", [datetime(2024, 1, 31), Decimal("1.5")])
def test_nested_cells_can_be_reordered(tmp_path, leaf):
    columns = {"list": [[leaf], None], "records": [[{"at": leaf}], None], "lists": [[[leaf]], None]}
    write(tmp_path / "a.parquet", **columns)
    reordered = read_table(tmp_path / "a.parquet")[[1, 0, 0]]
    assert reordered.to_arrow().to_pydict() == {name: [None, own[0], own[0]] for name, own in columns.items()}


def test_text_that_is_not_utf8_is_refused(tmp_path):
    write(tmp_path / "a.parquet", city=pa.array(["Zürich".encode("cp1252")]).view(pa.string()))
    with pytest.raises(ValueError, match=r"'city'.*not UTF-8"):
        read_table(tmp_path / "a.parquet")


@pytest.mark.parametrize("name", ["joined", "customer_id"])
@pytest.mark.parametrize(
    ("dtype", "count"),
    [(pa.date32(), 1706659200), (pa.timestamp("ms"), 1706659200 * 10**9), (pa.duration("ms"), 2**62)],
)
def test_times_saved_in_the_wrong_unit_are_refused(tmp_path, name, dtype, count):
    write(tmp_path / "a.parquet", **{name: pa.array([0, count], dtype)})
    with pytest.raises(ValueError, match=f"'{name}', row 2: .* unit"):
        read_table(tmp_path / "a.parquet")
