"""The short cut for a few rows gives the bits of the full parser, or stands aside."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.tables.categories import KeyMatcher, match_keys
from nearkin.tables.parse import read_as
from nearkin.tables.plain_rows import NotPlain, PlainRows
from nearkin.tables.postcodes import postcode_keys
from nearkin.tables.raw import ReadOptions, from_memory
from nearkin.tables.table import ColumnType

ZONES = st.sampled_from([None, datetime.UTC, datetime.timezone(datetime.timedelta(minutes=-330))])
MOMENTS = st.datetimes(datetime.datetime(1890, 1, 1), datetime.datetime(2200, 1, 1), timezones=ZONES)
NUMBERS = [
    st.integers() | st.floats(),
    st.booleans(),
    st.from_regex(r"[£€]?-?[0-9]{1,4}([.,][0-9]{3}){0,2}([.,][0-9]{1,4})?( €)?", fullmatch=True),
    st.from_regex(r"-?[0-9]{1,17}(\.[0-9]{1,20})?", fullmatch=True),
]
DATES = [
    st.dates(),
    MOMENTS,
    MOMENTS.map(pd.Timestamp) | st.just(pd.NaT),
    MOMENTS.map(lambda moment: moment.isoformat(timespec="seconds")),
    st.dates().map(str),
    st.from_regex(r"[0-3]?[0-9][-/.][01]?[0-9][-/.](19|20)[0-9]{2}", fullmatch=True),
]
LABELS = [
    st.sampled_from(["Bern", "bern", " Bern", "NA", "n/a", "NaT", "007", "7.0", "TRUE", "Zürich", "a  b"]),
    st.from_regex(r"[A-Za-z]{1,2}[0-9][A-Z0-9]? ?[0-9][A-Z]{2}|[0-9]{3,6}", fullmatch=True),
    st.text(max_size=4),
    st.integers(),
    st.floats(),
    st.booleans(),
]
CASES = {
    "number": (NUMBERS, [None, ".", ",", "points", "flag", ". accounting", "time", "duration"]),
    "date": (DATES, [None, "dmy zero_days first_year=1930", "mdy first_year=1950"]),
    "category": (LABELS, [None, "padded", "kept=NA", "postcode=5", "postcode=4"]),
    "text": (LABELS, [None, "kept=NA"]),
}


def contents(column):
    values = column.values if column.labels is not None else [value.hex() for value in column.values.tolist()]
    return list(values), *(None if text is None else text.to_list() for text in (column.labels, column.keys))


@pytest.mark.parametrize("kind", CASES)
@settings(max_examples=300, deadline=None)
@given(data=st.data())
def test_it_agrees_with_the_parser_or_stands_aside(kind, data):
    sources, styles = CASES[kind]
    types = [ColumnType("Cell", kind, data.draw(st.sampled_from(styles)))]
    source = data.draw(st.sampled_from(sources))
    cells = [data.draw(source), *data.draw(st.lists(source | st.sampled_from([None, np.nan, ""]), max_size=2))]
    records = [{"cell": cell} for cell in [*cells, None]]  # polars rounds a lone time of day unlike a column's
    try:
        quick = PlainRows.of(records).read_as(types)
    except NotPlain:
        return
    full = read_as(from_memory(records), types, ReadOptions())
    assert contents(quick.columns["Cell"]) == contents(full.columns["Cell"])


@pytest.mark.parametrize(
    ("kind", "style", "cell", "value"),
    [
        ("number", ".", "£1,200.50", 1200.5),
        ("number", ",", "1.200,50 €", 1200.5),
        ("number", None, "2.5", 2.5),
        ("date", "dmy", "02/01/1970", 1),
        ("date", "mdy", "02/01/1970", 31),
        ("date", None, "1970-01-02T18:00:00+06:00", 1.5),
    ],
)
def test_usual_cells_take_the_short_cut(kind, style, cell, value):
    assert PlainRows.of([{"a": cell}]).read_as([ColumnType("a", kind, style)]).columns["a"].values.tolist() == [value]


@pytest.mark.parametrize(
    ("known", "keys"),
    [
        (pl.Series(["007", "01", "1", "bern"]), pl.Series(["1", "7", "001", "bern.", "sion"])),
        (
            pl.Series(["0\t2\t", "sw\t", "sw\t13\t2\t"]),
            postcode_keys(pl.Series(["SW13 2YA", "SW1 1AA", "2134", "x"]), 5),
        ),
    ],
)
def test_looking_up_keys_is_matching_them(known, keys):
    matcher, expected = KeyMatcher(known), match_keys(keys, known).fill_null(-1).to_list()
    assert [matcher.positions(keys[row : row + 1], -1).item() for row in range(len(keys))] == expected
    assert matcher.positions(keys, -1).tolist() == expected
