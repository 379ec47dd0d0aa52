"""Typed columns, written in many spellings, are read back whole, and a row's values owe nothing to the other rows."""

from datetime import date, time

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin import read_table
from nearkin.runtime.errors import InputError
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import RawBatch, ReadOptions

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
SWAP_MARKS = str.maketrans(",.", ".,")

POINTS = ["{:.2f}".format, "{:,.2f}".format, "${:,.2f}".format, lambda number: f"{number:,.2f}".replace(",", "'")]
COMMAS = [lambda number: f"{number:.2f}".translate(SWAP_MARKS), lambda number: f"{number:,.2f} €".translate(SWAP_MARKS)]
DATES = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y"]
TIMES = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S%p"]
FLAGS = [("Y", "N"), ("true", "false"), ("T", "F"), ("yes", "no")]
BLANKS = ["", "n/a", "#N/A", "NULL", "NaN"]


def formatted(patterns):
    return [lambda value, pattern=pattern: value.strftime(pattern) for pattern in patterns]


# For each column: two values that show how it is written, any others, its spellings, and blanks of its own.
COLUMNS = {
    "amount": ([1200.25, 0.5], st.integers(-(10**8), 10**8).map(lambda cents: cents / 100), POINTS + COMMAS, ["-"]),
    "birth_date": (
        [date(1935, 1, 25), date(2004, 12, 31)],
        st.dates(date(1935, 1, 1), date(2005, 1, 1)),
        formatted(DATES),
        ["NA", "0000-00-00", "0001-01-01"],
    ),
    "call": ([time(13, 5), time(0)], st.builds(time, st.integers(0, 23), st.integers(0, 59)), formatted(TIMES), ["-"]),
    "code": (["007", "7"], st.from_regex(r"[0-9]{1,5}", fullmatch=True), [str], ["NA"]),
    "region": (["EU", "NA"], st.sampled_from(["NA", "AS", "None"]), [str], []),
}


@st.composite
def written_columns(draw):
    """A name, the values, and their cells."""
    name = draw(st.sampled_from([*COLUMNS, "member"]))
    if name == "member":
        words = draw(st.sampled_from(FLAGS))
        first, others, spellings, blanks = words, st.sampled_from(words), [str], ["NA"]
    else:
        first, others, spellings, blanks = COLUMNS[name]
    values = [*first, *draw(st.lists(st.none() | others, max_size=5))]
    write = draw(st.sampled_from(spellings))
    return name, values, [draw(st.sampled_from(BLANKS + blanks)) if value is None else write(value) for value in values]


def trained_type(name, cells, separator):
    batch = RawBatch(pl.DataFrame({name: cells}), separator=separator)
    return infer_table(batch, ReadOptions()).columns[name].type


def scored(column_type, cells, batch_size, separator):
    """The values, or None if the file is refused."""
    frames = pl.DataFrame({column_type.name: cells}).iter_slices(batch_size)
    batches = read_batches_as((RawBatch(frame, separator=separator) for frame in frames), [column_type], ReadOptions())
    try:
        return [value for _, table in batches for value in table.columns[column_type.name].series()]
    except InputError:
        return None


@SEEDED
@given(column=written_columns(), separator=st.sampled_from(",;\t"))
def test_columns_are_read_back_whole_and_row_by_row(tmp_path_factory, column, separator):
    name, values, cells = column
    path = tmp_path_factory.getbasetemp() / "values.csv"
    pl.DataFrame({name: cells, "n": 1}).write_csv(path, separator=separator)
    assert read_table(path)[name].to_list() == values
    column_type = trained_type(name, cells, separator)
    assert [scored(column_type, [cell], 1, separator) for cell in cells] == [[value] for value in values]


NUMBER_CELLS = ["1.234", "1,234", "2.5", "2,5", "1.234,5", "1,234.5", "7", "Y", ""]
DATE_CELLS = ["01/02/2024", "13/02/2024", "02/13/2024", "3/4/35", "3/4/68", "2024-01-31", "1900-01-01", ""]


def files(numbers, dates):
    """One of the training columns given, and any cells of its kind to score."""
    kinds = (numbers, NUMBER_CELLS), (dates, DATE_CELLS)
    return st.one_of(
        st.tuples(st.sampled_from(training), st.lists(st.sampled_from(cells), min_size=2, max_size=4))
        for training, cells in kinds
    )


@SEEDED
@given(files([["1,5", "2"], ["1,200.5", "2"]], [["31/1/99", "1/2/03"], ["1/31/2024", "2/1/2024"]]))
def test_once_training_has_settled_a_column_each_row_stands_alone(file):
    training, cells = file
    column_type = trained_type("a", training, ",")
    alone = [scored(column_type, [cell], 1, ",") for cell in cells]
    expected = None if None in alone else [row[0] for row in alone]
    assert scored(column_type, cells, len(cells), ",") == scored(column_type, cells, 2, ",") == expected


@SEEDED
@given(files([[1.5, 2.0], ["1.5", "2"], ["0", "1"]], [["2024-01-31", "1950-02-01"]]), st.sampled_from([",", ";", None]))
def test_where_the_file_must_settle_it_the_batch_size_changes_no_value(file, separator):
    training, cells = file
    column_type = trained_type("a", training, ",")
    results = [scored(column_type, cells, size, separator) for size in (1, 2, 4)]
    assert len({tuple(result) for result in results if result is not None}) <= 1
