"""A file as people save it gives the clean file's table, or an error that names the cause."""

import gzip
import unicodedata
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from nearkin import read_table
from nearkin.runtime.errors import InputError
from nearkin.tables.io import delimited
from nearkin.tables.parse import read_batches_as
from nearkin.tables.raw import ReadOptions, from_memory
from nearkin.tables.table import ColumnType

HEADER = "id,amount,city,joined"
ROWS = ["007,1200.5,Zürich,2024-01-31", "008,-3.25,Bern,2024-02-01", "009,,Zürich,", "010,40,Bern,2023-12-25"]
ROWS += ["011,5,Zürich,2024-03-09", "012,6,Bern,2024-03-10"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
DATES = [date(2024, 1, 31), date(2024, 2, 1), None, date(2023, 12, 25), date(2024, 3, 9), date(2024, 3, 10)]
EXPECTED = pl.DataFrame(
    {
        "id": [row[:3] for row in ROWS],
        "amount": [1200.5, -3.25, None, 40, 5, 6],
        "city": ["Zürich", "Bern"] * 3,
        "joined": DATES,
    }
)
SEMICOLONS = CLEAN.replace(",", ";")


def with_dates(spelling):
    text = CLEAN
    for day in filter(None, DATES):
        text = text.replace(day.isoformat(), day.strftime(spelling))
    return text


FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "separator-only rows": CLEAN.replace("009", ",,,\n ,\n009") + ",,,\n",
    "dashes under the header": CLEAN.replace("\n", "\n,-,---,\n", 1),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after rows only": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "title": "Customers, spring\n\nExported by the CRM\n" + CLEAN,
    "padded title": "Customers;;;\nExported:;2024-05-01;;\n;;;\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "stray spaces": CLEAN.replace(",", " , ").replace("Bern", "Bern\u00a0"),
    "letter case": CLEAN.replace("Bern", "BERN", 1).replace("Zürich", "zürich", 1),
    "decomposed accents": CLEAN.replace("Zürich", unicodedata.normalize("NFD", "Zürich"), 2),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "European thousands": SEMICOLONS.replace("1200.5", "1.200,50").replace("3.25", "3,25"),
    "spaced thousands": SEMICOLONS.replace("1200.5", "1\u202f200,5 €").replace("3.25", "3,25 €"),
    "Swiss thousands": CLEAN.replace("1200.5", "CHF 1'200.50"),
    "accounting": CLEAN.replace("1200.5", '"$1,200.50"').replace("-3.25", "($3.25)"),
    "other minus signs": CLEAN.replace("-3.25", "−3.25"),
    "trailing minus": CLEAN.replace("-3.25", "3.25-"),
    "percent": CLEAN.replace(",5,", ",500%,").replace("-3.25", "-325 %"),
    **{
        f"blank as {blank}": CLEAN.replace("009,,Zürich,", f"009,{blank},Zürich,{blank}")
        for blank in ("NA", "n/a", "#N/A", "-")
    },
    **{
        form: with_dates(form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", '"%B %d, %Y"', "%Y/%m/%d 00:00")
    },
    "totals": CLEAN + "Total,1248.25,,\n",
    "totals with a word": CLEAN + "Total,1248.25,All cities,\n",
    "totals without a label": CLEAN + ",1248.25,,\n",
    "totals and average": CLEAN + "\nGrand total:,1248.25,,\nAverage,249.65,,\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    assert_frame_equal(read(FORMS[form]), EXPECTED)


def test_other_containers(read, tmp_path):
    assert_frame_equal(read(gzip.compress(FORMS["tabs"].encode()), "table.tsv.gz"), EXPECTED)
    for encoding in "cp1252", "utf-16":
        assert_frame_equal(read(FORMS["title"].encode(encoding), encoding=encoding), EXPECTED)
    EXPECTED.write_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read_table(tmp_path / "table.parquet"), EXPECTED)


def test_workbook_with_a_cover_a_title_and_totals(tmp_path):
    table = EXPECTED.with_columns(tiny=pl.Series([1.234567890123e-12, 1 / 3, 0, 1, 2, 3]))
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Read me")
        sheet = book.add_worksheet()
        for number, row in enumerate([["Customers"], [], table.columns, *table.rows(), ["Total", 1248.25]]):
            sheet.write_row(number + 1, 1, row)
    found = read_table(tmp_path / "book.xlsx")
    assert_frame_equal(found.drop("tiny"), EXPECTED, check_exact=True)
    assert found["tiny"].to_list() == pytest.approx(table["tiny"].to_list(), rel=1e-15, abs=0)


def test_many_batches(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    text = "a,b\n" + "".join(f"{row % 7},{row % 5}\n" for row in range(5000))
    assert read(text + "14995,10000\n").sum().row(0) == (14995, 10000)
    with pytest.raises(InputError, match="line 5002: 'x'"):
        read(text + "1,x\n2,2\n")


def test_batches_are_held_to_one_order_of_dates():
    def days(*cells):
        batches = [from_memory({"day": [cell]}) for cell in cells]
        trained = [ColumnType("day", "date")]
        return [table.columns["day"].series()[0] for _, table in read_batches_as(batches, trained, ReadOptions())]

    assert days("01/13/2024", "02/01/2024") == [date(2024, 1, 13), date(2024, 2, 1)]
    with pytest.raises(InputError, match="01/13/2024"):
        days("13/01/2024", "01/13/2024")


def test_times_and_zones(read):
    cells = ["2024-01-31T23:30:00-01:30", "2024-02-01 1:00 AM", "2024-02-01 01:00:00Z", "2024-02-02 12:15 pm"]
    moments = read("\n".join(["at", *cells]) + "\n")["at"]
    assert moments.to_list() == [datetime(2024, 2, 1, 1)] * 3 + [datetime(2024, 2, 2, 12, 15)]


def test_cells_that_only_look_special(read):
    table = read('firm,note,n\nTotal,"two\nlines, one ""quote""",1\nShell,5" disk,2\nTotal,None,3\n')
    assert table.rows() == [("Total", 'two\nlines, one "quote"', 1), ("Shell", '5" disk', 2), ("Total", "None", 3)]
    for last in "Total,7,West", "Sum,7,2024-01-31", "Total,7,3":
        assert len(read(f"firm,age,other\nAcme,40,\nBeta,50,\n{last}\n")) == 3
    assert len(read("firm,a,b\nAcme,40,1\nBeta,50,2\nTotal,90,3\nAverage,45,1.5\n")) == 2
    assert len(read("firm,a,b\nAcme,40,x\nTotal,7,y\nBeta,50,z\nTotal,97,\n")) == 3
    assert read("code\n007\n7\n07\n")["code"].to_list() == ["007", "7", "07"]
    assert read("1,2\n3,5\n").rows() == [(1, 2), (3, 5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER + "\n", "no rows"),
        (CLEAN.replace("010,40,", "\n010,"), "Line 6 has 3 fields"),
        (CLEAN.replace("010,40,", "010,4,0,"), "Line 5 has 5 fields"),
        (CLEAN.replace("2024-02-01", '"2024-02-01'), "Line 3 has a stray quotation mark"),
        ("Title\n\n" + CLEAN.replace(",40,", ",4O,"), "'amount', line 7: '4O' is not a number"),
        (CLEAN.replace(",40,", ",inf,"), "'amount', line 5"),
        (CLEAN.replace("2023-12-25", "2023-13-25"), "'joined', line 5"),
        ("name\nSmith, Maria\nLee, John\nRoe, Ann\n", "title, or the heading.*Smith, Maria"),
        ("a,b\n1,\0\n", "NUL characters"),
        (CLEAN.replace("009", "Subtotal,1197.25,,\n009"), "line 4.*totals"),
        (CLEAN.replace("city", " Amount"), "Two columns"),
        (CLEAN.encode("cp1252"), "encoding="),
        (CLEAN.encode("utf-16"), "encoding="),
        ('a,b\n"1,234",x\n"5,678",y\n', "'a', line 2: '1,234'.*decimal="),
        ("a;b\n12;x\n5.678;y\n", "'a', line 3: '5.678'.*decimal="),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "'a', line 2: '01/02/2024'.*date_order="),
        ("a,b\n13/02/2024,x\n14/02/2024,x\n03/24/2024,y\n", "'a', line 4"),
        ("a,b\n" + "x" * 3_000_000 + ",1\n", "limit"),
        (",".join(f"c{number}" for number in range(20_001)) + "\n", "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("name", ["table.csv.gz", "table.parquet", "table.xlsx"])
def test_files_that_are_not_what_they_say(read, name):
    with pytest.raises(InputError, match="Cannot read"):
        read(CLEAN, name)


def test_options_and_other_columns_settle_ambiguity(read):
    assert read("a;b\n1,234;x\n5,678;y\n", decimal=",")["a"].to_list() == [1.234, 5.678]
    assert read("a;b\n1,234;x\n5,678;y\n", decimal=".")["a"].to_list() == [1234, 5678]
    for separator in ";\t":
        assert read("a;b\n1.234;0,5\n5.678;1,25\n".replace(";", separator))["a"].to_list() == [1234, 5678]
    assert read("a\n01/02/2024\n03/04/2024\n", date_order="mdy")["a"][0] == date(2024, 1, 2)
    assert read("a,b\n1,x\n2,y\nmany,z\n", types={"A": "category"})["a"].to_list() == ["1", "2", "many"]


PIECES = [
    *'0129,,;;\n\n\t"-+.%$()e/: x\r\0',
    "é",
    "NA",
    "Total",
    "2024-01-",
    "1,234",
    "1e999",
    "id",
    "99999999999999999999",
]


@settings(max_examples=500)
@given(st.sampled_from(["", "a,b\n", "a\n", "id;b\n"]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_gives_a_table_or_a_clear_error(read, header, pieces):
    try:
        assert len(read(header + "".join(pieces))) > 0
    except InputError as error:
        assert len(str(error)) > 15
