"""Dicts, and columns of Python objects, whose cells may each have another type."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.raw import ReadOptions, from_memory
from nearkin.tables.table import ColumnType


def dicts(cells):
    return [{"a": cell, "b": 1} for cell in cells]


def frame(cells):
    return pd.DataFrame({"a": pd.Series(cells, dtype=object), "b": 1})


def read(table, kind, style=None, style_of_other=None):
    types = [ColumnType("a", kind, style), ColumnType("b", "number", style_of_other)]
    return read_as(from_memory(table), types, ReadOptions()).columns["a"].values


@pytest.mark.parametrize("form", [dicts, frame, lambda cells: {"a": cells, "b": [1] * len(cells)}])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([1.125, "n/a"], [1.125, np.nan]),
        ([1.125, "1.125", 2.5, "2,5"], [1.125, 1125, 2.5, 2.5]),
        ([Decimal("-1.125"), np.float32(3.125), "1.200", pd.NaT], [-1.125, 3.125, 1200, np.nan]),
    ],
)
def test_numbers_among_text_keep_their_values_under_decimal_commas(form, cells, values):
    assert_array_equal(read(form(cells), "number", ","), values)


def test_numbers_among_text_show_no_decimal_mark_in_training():
    table = infer_table(from_memory(frame([2.5, "1.200", "3,5", "4,25"])), ReadOptions())
    assert table.columns["a"].values.tolist() == [2.5, 1200, 3.5, 4.25]


@pytest.mark.parametrize("form", [dicts, frame])
def test_dates_of_several_types_keep_their_values(form):
    cells = [date(1970, 1, 2), datetime(1970, 1, 2, 12), 19700103, np.datetime64("1970-01-04"), pd.NaT]
    assert_array_equal(read(form(cells), "date"), [1, 1.5, 2, 3, np.nan])


@pytest.mark.parametrize(
    ("kind", "cell", "other", "advice"),
    [("date", "01/05/2024", "13/05/2024", "2024-01-31"), ("number", "2,500", "2,5", "as a number")],
)
def test_another_dict_does_not_settle_an_ambiguous_cell(kind, cell, other, advice):
    with pytest.raises(ValueError, match=f"row 1: '{cell}' can be read .*{advice}") as error:
        read(dicts([cell, other]), kind)
    assert "read_table" not in str(error.value)


@pytest.mark.parametrize(
    ("cell", "other", "trained", "value"), [("$1,200", "7", ",", 1200), ("-", "(1.50)", None, np.nan)]
)
def test_a_dict_is_read_as_it_is_alone(cell, other, trained, value):
    for cells in [cell], [cell, other]:
        assert_array_equal(read(dicts(cells), "number", style_of_other=trained)[0], value)


@pytest.mark.parametrize(("other", "trained", "value"), [("5.6", ",", 1200), ("2,5", None, 1.2)])
def test_a_dict_that_would_change_another_is_refused(other, trained, value):
    assert read(dicts(["1.200"]), "number", style_of_other=trained).tolist() == [value]
    with pytest.raises(ValueError, match=r"row 2: .*Give it as a number"):
        read(dicts(["1.200", other]), "number", style_of_other=trained)


@pytest.mark.parametrize("form", [dicts, frame])
@pytest.mark.parametrize("cell", [1706659200, 1706659200000.0, "1706659200"])
def test_seconds_since_1970_are_not_taken_for_a_date(form, cell):
    with pytest.raises(ValueError, match="If it counts from 1970, convert it"):
        read(form([cell]), "date")


def test_columns_of_different_lengths_are_refused():
    with pytest.raises(ValueError, match="'a' has 2, 'b' has 1"):
        from_memory({"a": [1, 2], "b": [1]})
