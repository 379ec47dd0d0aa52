"""A cell is read as what it stands for, and means the same when scoring as it did in training."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from nearkin import TableClassifier, load, read_table, save
from nearkin.runtime.errors import InputError
from nearkin.tables.categories import match_keys
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.table import Column, ColumnType
from nearkin.tabular.dataset import DatasetOptions, read_dataset

FLAGS = [(True, False), (1, 0), (1.0, 0.0), ("1", "0"), ("1.0", "0.0"), ("Y", "N"), ("t", "f"), ("Yes", "NO")]
FLAGS += [("TRUE", "FALSE"), ("WAHR", "FALSCH")]


@pytest.fixture
def read(tmp_path):
    def read(cells, name="a", **options):
        lines = [f"{name},n", *(f'"{cell}",{row % 2}' for row, cell in enumerate(cells))]
        (tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
        return read_table(tmp_path / "table.csv", **options)[name].to_list()

    return read


def batch_of(cells, name="a", **source):
    return RawBatch(pl.DataFrame({name: cells}), **source)


def train(cells, name="a", **source):
    return infer_table(batch_of(cells, name, **source), ReadOptions()).columns[name]


def score(trained, cells, options=None, **source):
    name = trained.type.name
    return read_as(batch_of(cells, name, **source), [trained.type], options or ReadOptions()).columns[name]


def values(column):
    return column.series().to_list()


def matches(trained, cells):
    """The label in training of each cell's category, or None if it is blank or new."""
    column = score(trained, cells)
    labels = trained.labels.gather(match_keys(column.keys, trained.keys))
    return values(replace(column, labels=labels))


@pytest.mark.parametrize(
    "placeholder",
    [
        *("0001-01-01", "0000-00-00", "00/00/0000", "00.00.00", "0000-00-00 00:00:00", "1/1/0001 12:00:00 AM"),
        *("0001-01-01T00:00:00Z", "  /  /    ", "99/99/9999", "1/0/1900", "1900-01-01", "1899-12-30", "1753-01-01"),
    ],
)
def test_placeholder_dates_are_blank(read, placeholder):
    assert read(["2024-01-31", placeholder, placeholder]) == [date(2024, 1, 31), None, None]
    assert values(score(train(["2024-01-31", "2024-02-01"]), [placeholder])) == [None]


def test_real_dates_are_not_taken_for_placeholders(read):
    assert read(["1900-01-01", "1900-01-02", "9999-12-31"]) == [date(1900, 1, 1), date(1900, 1, 2), date.max]
    assert values(score(train(["1899-05-01", "1950-01-02"]), ["1900-01-01"])) == [date(1900, 1, 1)]
    assert values(train([date.min, date(2024, 1, 31)])) == [None, date(2024, 1, 31)]
    with pytest.raises(InputError, match="line 3: '0024-01-31'"):
        read(["2024-01-30", "0024-01-31"])


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("born", [1935, 1952]),
        ("DateOfBirth", [1938, 1999, 2005]),
        ("a", list(range(1932, 2008, 3))),
        ("a", [2019, 2024, 2031]),
        ("a", list(range(2020, 2048, 3))),
        ("expires", [2035, 2052]),
        ("maturity_date", [2024, 2055]),
    ],
)
def test_two_digit_years_get_the_century_of_their_column(read, name, years):
    for spelling in "1/25/{:02}", "25-Jan-{:02}":
        cells = [spelling.format(year % 100) for year in years]
        assert read(cells, name) == [date(year, 1, 25) for year in years]
    for trained in train(cells * 2, name), train([date(year, 1, 25) for year in years], name):
        assert [values(score(trained, [cell]))[0].year for cell in cells] == years


def test_a_model_that_recorded_nothing_reads_as_it_was_trained():
    table = read_as(
        RawBatch(pl.DataFrame({"born": ["1/25/35"], "region": ["NA"]})),
        [ColumnType("born", "date", "mdy"), ColumnType("region", "category")],
        ReadOptions(),
    )
    assert [values(column) for column in table.columns.values()] == [[date(2035, 1, 25)], [None]]
    flag = Column(ColumnType("a", "number"), np.array([0.0, 1.0]))
    assert values(score(replace(flag, type=flag.trained_type), ["Y", "N"])) == [1, 0]


def test_times(read):
    cells = ["13:45:10", "9:05", "1:30 PM", "12:00 a.m.", "1899-12-31 06:00:00", ""]
    times = [time(13, 45, 10), time(9, 5), time(13, 30), time(0), time(6), None]
    assert read(cells) == times
    assert read(["1899-12-31 06:00:00"]) == [time(6)]
    assert read(["36:00:00", "0:10:00"]) == [timedelta(hours=36), timedelta(minutes=10)]
    assert read(["45:10", "3:20", "2:1"]) == ["45:10", "3:20", "2:1"]
    assert values(score(train(times), cells)) == values(score(train(cells), times)) == times
    with pytest.raises(InputError, match="'930' is not a time"):
        score(train(cells), ["930"])
    with pytest.raises(InputError, match="not a number"):
        score(train(["1", "5"]), ["9:30"])


def test_eight_digits_are_dates_only_where_nothing_else_is_likely(read):
    assert read(["20200131", "00000000", "20191224"]) == [date(2020, 1, 31), None, date(2019, 12, 24)]
    assert read(["20200131"], "order_date") == [date(2020, 1, 31)]
    assert values(train([20200131, 0, 20191224])) == [date(2020, 1, 31), None, date(2019, 12, 24)]
    for name, numbers in [
        ("order_no", [20200131, 20191224]),
        ("revenue", [20200131, 20191224]),
        ("a", [20200101, 20200102, 20200103]),
        ("a", [20200131, 20204577]),
    ]:
        assert read(numbers, name) == numbers


@pytest.mark.parametrize("n_rows", [1, 3])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2023-06-01", date(2023, 6, 1)),
        ("31 Jan 2023 6:00", datetime(2023, 1, 31, 6)),
        ("6:00:00", time(6)),
        ("$1,200.50", 1200.5),
        ("007", "007"),
        ("Bern", "Bern"),
    ],
)
def test_constant_columns_keep_their_types(read, cell, value, n_rows):
    assert read([cell] * n_rows) == [value] * n_rows


@pytest.mark.parametrize(
    ("training", "options", "cells"),
    [
        (["2024-01-31", "2024-02-01"], {"date_order": "mdy"}, ["02/11/2023", "13/02/2023"]),
        (["31/01/2024", "01/02/2024"], {}, ["02/11/2023", "02/13/2023"]),
        (["1,5", "2,25"], {}, ["1,234", "2.5"]),
        (["1,5", "2,25"], {}, ["1.234", "2.5"]),
        (["1,200.5", "7"], {}, ["1,234", "2,5"]),
        ([1.5, 2.5], {"decimal": "."}, ["1.234", "2,5"]),
        ([1.5, 2.5], {"decimal": ","}, ["1.234", "2.5"]),
    ],
)
def test_a_cell_in_the_other_form_is_refused(training, options, cells):
    with pytest.raises(InputError, match=f"row 2: '{cells[1]}' is not a .* written with"):
        score(train(training), cells, ReadOptions(**options))


def test_one_comma_does_not_make_thousands_of_decimals():
    for separator in ",;":
        with pytest.raises(InputError, match=r"'1\.234'.*decimal="):
            score(train(["1.5", "2.25"]), ["1.234", "5.678", "2,5"], separator=separator)


def test_what_training_left_open_the_file_or_an_option_settles():
    for training in [1.5, 2.5], ["1", "5"], ["1.5", "2.5"]:
        assert values(score(train(training), ["1,234", "2,5"])) == [1.234, 2.5]
        assert values(score(train(training), ["1,234", "2.5"])) == [1234, 2.5]
    for training in [date(2024, 1, 31), date(2024, 2, 1)], ["2024-01-31", "2024-02-01"]:
        assert values(score(train(training), ["01/02/2024", "13/02/2024"]))[0] == date(2024, 2, 1)
        assert values(score(train(training), ["01/02/2024", "02/13/2024"]))[0] == date(2024, 1, 2)
    assert values(score(train(["1,5", "2"]), ["1.234"], ReadOptions(decimal="."))) == [1.234]


def test_a_workbooks_numbers_have_points_whatever_training_had():
    trained = train(["1,5", "2,25"])
    assert values(score(trained, ["1.234"], from_workbook=True)) == [1.234]
    assert values(score(trained, ["1.5", "2,5"], from_workbook=True)) == [1.5, 2.5]
    assert values(score(trained, ["1,234"], from_workbook=True)) == [1.234]


@pytest.mark.parametrize("trained_as", FLAGS, ids=str)
def test_a_flag_means_the_same_in_every_spelling(trained_as):
    trained = train([*trained_as, None] * 2)
    for cell, expected in zip(sum(FLAGS, ()), values(trained)[:2] * len(FLAGS), strict=True):
        assert (values(score(trained, [cell])) if trained.keys is None else matches(trained, [cell])) == [expected]


def test_only_flags_have_other_spellings():
    assert train(["Y", "N", "yes", "0", "1", "1"]).values.tolist() == [1, 0, 1, 0, 1, 1]
    assert matches(train(["yes", "no", "unknown"]), ["Y", "0", "unknown"]) == ["yes", "no", "unknown"]
    assert matches(train(["F", "M"]), ["N", "0"]) == matches(train(list("NSEW")), ["F", "0"]) == [None, None]
    with pytest.raises(InputError, match="'Y' is not a number"):
        score(train([0, 1, 2]), ["Y"])


def test_a_saved_model_scores_other_spellings_alike(tmp_path):
    rng = np.random.default_rng(0)
    member, active, seconds = rng.random(150) < 0.5, rng.integers(2, size=150), rng.integers(86_400, size=150)
    times = [time(value // 3600, value // 60 % 60, value % 60) for value in seconds]
    table = pl.DataFrame({"member": member, "active": active, "call": [str(moment) for moment in times]})
    save(TableClassifier().fit(table, seconds / 43_200 + member + active > 2), tmp_path / "model")
    model = load(tmp_path / "model")
    respelled = pl.DataFrame({"member": member * 1, "active": np.where(active, "Y", "N"), "call": times})
    assert model.column_types_["call"] == "number"
    assert_array_equal(model.predict_proba(respelled), model.predict_proba(table))
    assert list(model.out_of_range(respelled)) == list(model.out_of_range(table))
    assert str(times[0]) in str(model.explain(respelled[:1])[0].to_dict())


@pytest.mark.parametrize(
    ("name", "others", "cell", "is_value"),
    [
        ("region", ["EU", "EU"], "NA", True),
        ("a", ["EMEA", "APAC"], "NA", True),
        ("a", ["za", "bw", "zm"], "na", True),
        ("country", ["ZA", "BW"], "NA", True),
        ("first_name", ["Ann", "Bo"], "Nan", True),
        ("surname", ["Lee", "Roe"], "Null", True),
        ("airport", ["SYD", "AKL", "LAX"], "NAN", True),
        ("plan", ["Basic", "Gold"], "None", True),
        ("sign", ["+", "x"], "-", True),
        ("region", ["EU", "AS"], "n/a", False),
        ("region", ["North", "South"], "NA", False),
        ("region", ["N", "S"], "NA", False),
        ("a", ["YES", "NO"], "NA", False),
        ("first_name", ["Ann", "Bo"], "NaN", False),
        ("surname", ["Lee", "Roe"], "NULL", False),
    ],
)
def test_words_that_may_be_blanks(read, name, others, cell, is_value):
    expected = [cell if is_value else None]
    assert read([*others, cell, ""], name) == [*others, *expected, None]
    assert values(score(train([*others, cell, ""], name), [cell])) == expected


@pytest.mark.parametrize("first", [2100, 94100])
def test_zip_plus_four(read, first):
    codes = [f"{first + row % 30:05}" for row in range(90)]
    long = codes[1] + "-1234"
    for name in "zip", "a":
        assert read([*codes, long], name) == [*codes, long]
    assert matches(train([*codes, long], "zip"), [long, str(first)]) == [codes[1], codes[0]]
    trained = train(codes, "zip")
    assert_array_equal(*(score(trained, [cell]).values for cell in (long, codes[1])))
    assert trained.keys is None or matches(trained, [long]) == [codes[1]]


def test_full_width_and_full_stops():
    assert matches(train(["EU", "AS"]), ["\uff25\uff35", "EU.", "E.U"]) == ["EU", "EU", None]
    assert values(score(train([1, 5]), ["\uff11\uff12\uff0e\uff15"])) == [12.5]


def test_codes_that_differ_in_their_zeros_stay_apart():
    trained = train(["01", "1", "007", "02"])
    assert len(trained.keys) == 4
    assert matches(trained, ["01", "1", "7", "2.0", "001"]) == ["01", "1", "007", "02", None]
    assert matches(train(["007", "02"]), [7, 2]) == ["007", "02"]


@pytest.mark.parametrize("times", [[1, None], [1.0, np.nan], ["1", ""]])
def test_a_blank_time_is_called_blank(times):
    with pytest.raises(InputError, match="'b', row 2: the cell is blank"):
        read_dataset({"b": times, "y": [0, 1]}, "y", ReadOptions(), DatasetOptions(time="b"))


@pytest.mark.parametrize("blank", ["n/a", "-", ""])
def test_a_blank_among_a_workbooks_numbers_changes_none_of_them(blank):
    trained = train(["1,234", "2,5", "3,75"], separator=";")
    assert values(score(trained, ["1.234", "2.125", blank], from_workbook=True))[:2] == [1.234, 2.125]


@pytest.mark.parametrize("stand_in", ["2999-12-31", "2099-12-31", "1800-01-01"])
@pytest.mark.parametrize("count", [10, 200])
def test_a_stand_in_for_never_does_not_set_the_century(stand_in, count):
    trained = train([f"202{day % 5}-03-{day % 28 + 1:02}" for day in range(90)] + [stand_in] * count)
    assert values(score(trained, ["3/14/25"])) == [date(2025, 3, 14)]


def test_a_model_that_learned_from_the_year_1_still_reads_it():
    column = read_as(batch_of(["0001-01-01"]), [ColumnType("a", "date")], ReadOptions()).columns["a"]
    assert not column.missing.any()


@pytest.mark.parametrize("longest", ["31:05", "1:02:03"])
def test_minutes_and_seconds_are_not_taken_for_hours(longest, read):
    cells = [f"{row % 20}:{row % 60:02}" for row in range(99)] + [longest]
    assert read(cells) == cells


@pytest.mark.parametrize("name", ["candidate_id", "last_invoice_no"])
def test_serial_numbers_are_no_dates(name, read):
    assert read(range(20240101, 20240131), name) == list(range(20240101, 20240131))


@pytest.mark.parametrize("name", ["retired_on", "end_date"])
def test_an_end_may_lie_in_the_past(name, read):
    assert [day.year for day in read(["1/25/68", "3/14/72"], name)] == [1968, 1972]


@pytest.mark.parametrize("cells", [["8.500 €", "950 €"], ["EUR 8.500", "EUR 950"]])
def test_money_with_one_dot_and_three_digits_is_asked_about(cells, read):
    with pytest.raises(InputError, match="decimal="):
        read(cells)
    assert read(cells, decimal=",") == [8500, 950]


def test_the_accounting_zero(read):
    assert read([" $1,200.50 ", " $-   ", "- €", "-"]) == [1200.5, 0, 0, 0]


@pytest.mark.parametrize("typed", ["North.", "Ｎｏｒｔｈ"])
def test_a_full_stop_or_full_width_makes_no_new_category(typed):
    trained = train([typed, "North", "North", "Inc.", "Inc."])
    assert values(trained) == ["North", "North", "North", "Inc.", "Inc."]
    assert match_keys(score(trained, [typed]).distinct_keys, trained.distinct_keys).to_list() == [1]


@pytest.mark.parametrize(("name", "is_noted"), [("joined", True), ("order_date", True), ("income", False)])
def test_a_spreadsheets_day_numbers_get_a_note(name, is_noted, caplog):
    assert values(train([44720, 44197, 45001], name)) == [44720, 44197, 45001]
    assert ("format them" in caplog.text) == is_noted
