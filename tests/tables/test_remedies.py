"""Slips that are easy to make get the remedy that fits them."""

import os
import sys

import pandas as pd
import polars as pl
import pytest

from nearkin import TableClassifier, read_table
from nearkin.runtime.errors import InputError
from nearkin.tables.parse import read_as
from nearkin.tables.plain_rows import NotPlain, PlainRows
from nearkin.tables.raw import ReadOptions, from_memory
from nearkin.tables.table import ColumnType


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "is empty"),
        (pd.Series({"age": 31, "city": "Bern"}), r"to_dict\(\)"),
        ([{"note": "hi \ud83d"}], "'note'.*half of a character"),
        ({"note": [1, "hi \ud83d"]}, "'note'.*half of a character"),
        ([{"age": 1}, {"age": 2, "Age": 3}], "Two columns"),
    ],
)
def test_tables_in_memory(X, message):
    with pytest.raises(InputError, match=message):
        TableClassifier().fit(X, [0, 1])


def test_half_a_character_is_not_plain():
    with pytest.raises(NotPlain):
        PlainRows.of([{"note": "hi \ud83d"}]).read_as([ColumnType("note", "text")])


def test_dicts_may_spell_a_key_differently():
    frame = from_memory([{"age": 31}, {"Age": 45, "city": "Bern"}, {"city": "Sion"}]).frame
    assert frame.to_dict(as_series=False) == {"age": [31, 45, None], "city": [None, "Bern", "Sion"]}


@pytest.mark.parametrize("cell", [46163, "46163", "46163.5"])
def test_a_spreadsheets_count_of_days(cell):
    with pytest.raises(InputError, match="format the cells as dates"):
        read_as(from_memory({"last": [cell]}), [ColumnType("last", "date")], ReadOptions())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8(tmp_path):
    frame, path = pl.DataFrame({"a": ["x", "y"], "b": [3, 5]}), tmp_path / os.fsdecode(b"caf\xe9.csv")
    path.write_text(frame.write_csv())
    assert read_table(path).rows() == frame.rows()
    for suffix, write in (".parquet", frame.write_parquet), (".xlsx", frame.write_excel):
        write(tmp_path / f"plain{suffix}")
        (tmp_path / f"plain{suffix}").rename(path.with_suffix(suffix))
        with pytest.raises(InputError, match="Rename it"):
            read_table(path.with_suffix(suffix))
