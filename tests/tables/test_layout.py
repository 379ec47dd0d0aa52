"""Where the table is in a text file or a workbook, and which of its rows are customers."""

import gzip
import zipfile

import pytest
import xlsxwriter

from nearkin.runtime.errors import InputError
from nearkin.tables.io import delimited
from nearkin.tables.io.files import read_raw, stream_raw
from nearkin.tables.raw import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_raw(tmp_path / "t.csv", ReadOptions())

    return read


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(
    "written, declared, is_marked",
    [("utf-8", "UTF8", False), ("utf-8-sig", "utf-8", True), ("cp1252", "cp1252", True), ("utf-16", "utf-16", True)],
)
def test_every_batch_says_whether_the_encoding_is_marked(tmp_path, monkeypatch, name, written, declared, is_marked):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 128)
    content = ("name,spend,city\n" + "José,1,Bern\n" * 100 + "Total,100,\n").encode(written)
    path = tmp_path / name
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    options = ReadOptions(encoding=declared)
    assert {batch.marked_encoding for batch in stream_raw(path, options)} == {is_marked}
    assert read_raw(path, options).marked_encoding == is_marked


FOUR = "name,calls,city\nAnn,1,Bern\nBob,1,Bern\nCy,2,Chur\nDi,1,Sion\n"


@pytest.mark.parametrize(
    "text",
    [
        FOUR + "Eve,5,Bern",
        FOUR + "Eve,5,",
        FOUR + ",5,Bern",
        FOUR + "Mean,7,Bern",
        FOUR + "Total Wine,9,",
        FOUR + "All Saints Ltd,5,Bern",
        "calls\n1\n1\n2\n1\n5",
        "calls,spend\n1,10\n1,20\n2,30\n1,40\n5,100",
        "id,calls,age\n1,1,30\n2,1,40\n3,2,50\n4,1,60\n5,5,",
        "name,age,calls\nAnn,30,1\nBob,40,2\nCy,50,2\nDi,60,2\nMean,71,5",
        "firm,staff,note\nA,1,\nB,2,\nC,4,\nD,1,new\nTotal,70,",
    ],
)
def test_a_last_customer_is_kept(read, text):
    assert len(read(text).frame) == 5


@pytest.mark.parametrize(
    "text",
    [
        *(FOUR + last for last in ("Total,5,", ",5,", "All regions,5,", "Total 2024,5,", "Average,1.25,all")),
        "name,net,city\nA,-10,x\nB,-20,y\nC,-5,x\nD,-1,y\nTotal,-36,all",
        "name,net\nA,1200.5\nB,-3.25\nC,40\nD,11\nTotal 2024,1248.25",
        "name,net\nA,100\nB,-80\nC,30\nD,-20\n,30",
    ],
)
def test_totals_are_left_out(read, text):
    assert len(read(text).frame) == 4


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "last, factor, n_rows",
    [("Zed,{},x", 1, 301), ("Zed,{},", 3, 301), ("Total,{},x", 3, 301), (",{},", 1, 300), ("Total,{},all", 1, 300)],
)
def test_a_total_is_the_sum_of_every_batch(read, monkeypatch, sign, last, factor, n_rows):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    rows = "".join(f"c{row},{sign * row},x\n" for row in range(300))
    assert len(read("name,net,city\n" + rows + last.format(sign * factor * sum(range(300)))).frame) == n_rows


@pytest.mark.parametrize(
    "text, columns",
    [
        ("# of calls,city\n3,Bern\n4,Chur", ["# of calls", "city"]),
        ("# of calls,city\nmany,Bern\nfew,Chur", ["# of calls", "city"]),
        ("# calls;city\nNA;Bern\n4;Chur", ["# calls", "city"]),
        ("# name,city\nAnn,Bern\nBob,Chur", ["# name", "city"]),
        ("# Orders\n3\n4", ["# Orders"]),
        ("# Exported today\n# calls,city\n3,Bern\n4,Chur", ["# calls", "city"]),
        ("# Exported,today\ncalls,city\n3,Bern\n4,Chur", ["calls", "city"]),
        ("# Source: the CRM, spring\nname,city\nAnn,Bern\nBob,Chur", ["name", "city"]),
        ("# Leads, spring\nwho,where\nAnn,Bern\nBob,Chur", ["who", "where"]),
        ("## Leads,spring\nFirst Name,where\nAnn,Bern\nBob,Chur", ["First Name", "where"]),
        ("# who, where\nAnn, Bern\nBob, Chur", ["# who", "where"]),
        ("# of calls, city\nmany,Bern\nfew,Chur", ["# of calls", "city"]),
        ("# Prospects\nname\nAnn\nBob", ["name"]),
        (",name\n0,Ann\n1,Bob", ["column_1", "name"]),
        ("name,city,\nAnn,Bern,new\nBob,Bern,old", ["name", "city", "column_3"]),
        ("^a$,*\n1,x\n2,y\nTotal,", ["^a$", "*"]),
    ],
)
def test_the_header_is_found(read, text, columns):
    frame = read(text).frame
    assert (frame.columns, len(frame)) == (columns, 2)


@pytest.mark.parametrize(
    "again", ["city,plan", "CITY , Plan", '\ufeff"city","plan"', "Spring\ncity,plan", "city,plan,"]
)
def test_a_repeated_header_is_left_out(read, caplog, again):
    batch = read(f"Spring\ncity,plan\nrome,a\n{again}\noslo,b\n")
    assert batch.frame.rows() == [("rome", "a"), ("oslo", "b")]
    assert "line 4, which repeats" in caplog.text
    assert batch.locate(1) == f"line {5 + len(again.splitlines()) - 1}"


@pytest.mark.parametrize(
    "text", ["a,n\nA,40\nB,50\nSubtotal,90\nC,1\nD,2\nSubtotal,3\nTotal,93", "a,n,c\nA,4,x\nB,5,y\nTotal,9,\nC,1,x"]
)
def test_subtotals_are_refused(read, text):
    with pytest.raises(InputError, match=r"line 4.*totals inside"):
        read(text)


def test_a_comment_stands_over_a_row_unlike_all_below_it(read):
    rows = "north;gold\nsouth;basic\n" * 5
    assert read("# Leads;spring\nzone;tier\n" + rows).frame.columns == ["zone", "tier"]
    assert read("# zone;tier\n" + rows).frame.columns == ["# zone", "tier"]


def test_a_list_repeats_its_header_only_over_numbers(read):
    assert read("spend\n1\n\nspend\n3\n").frame["spend"].to_list() == ["1", "", "3"]
    assert read("Maria\nAnn\nMaria\n").frame["Maria"].to_list() == ["Ann", "Maria"]


def test_rows_that_only_resemble_the_header(read):
    assert len(read("Email,Post\nEmail,\nEmail,Post\n,Post\n").frame) == 3
    with pytest.raises(InputError, match="line 3, in another order"):
        read("city,plan\nrome,a\nplan,city\nb,oslo\n")


@pytest.mark.parametrize("n_plain_rows", [0, 300])
@pytest.mark.parametrize(
    "line, city",
    [('"Smith", "Bern, CH"', "Bern, CH"), ('Smith,  "a ""b"""', 'a "b"'), ('Smith, "two\nlines" ', "two\nlines ")],
)
def test_a_space_before_a_quote(read, monkeypatch, n_plain_rows, line, city):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    rows = read("name,city\n" + "Lee,Chur\n" * n_plain_rows + line + "\nRoe,Sion\n").frame.rows()
    assert rows == [("Lee", "Chur")] * n_plain_rows + [("Smith", city), ("Roe", "Sion")]


@pytest.mark.parametrize("n_blanks", [1, 300])
@pytest.mark.parametrize("blank, end", [("", "\n"), ('""', "\r\n"), ("", ",\n")])
def test_a_list_keeps_its_blank_rows(read, monkeypatch, n_blanks, blank, end):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    batch = read(end.join(["name", blank, "Ann", *[blank] * n_blanks, "-", "Bob", *[blank] * 100]))
    assert batch.frame["name"].to_list() == ["", "Ann", *[""] * n_blanks, "-", "Bob"]
    assert batch.locate(n_blanks + 3) == f"line {n_blanks + 5}"


def test_a_line_of_more_bytes_than_two_blocks(read):
    cell = "漢" * 750_000
    assert read(f"a,b\nx,y\n{cell},{cell}\nz,w\n").frame.rows() == [("x", "y"), (cell, cell), ("z", "w")]


@pytest.mark.parametrize("cell", ["x\r\ny", "x\r\n", "x\r\n\ny"])
def test_a_quoted_crlf_at_any_edge_of_a_block(read, monkeypatch, cell):
    for block_bytes in range(32, 48):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
        assert read("a,b\r\n" + f'"{cell}", z\r\n' * 12).frame.rows() == [(cell, " z")] * 12


def write_book(path, sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in ("hide", "very_hidden"):
                getattr(sheet, name)()
    return path


@pytest.mark.parametrize("how", ["hide", "very_hidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, how):
    hidden = [["who"], *[["Bob"]] * 9]
    path = write_book(tmp_path / "b.xlsx", {"Prospects": [["who"], ["Ann"], [], ["Cy"]], how: hidden})
    assert read_raw(path, ReadOptions()).frame.rows() == [("Ann",), (None,), ("Cy",)]
    assert len(read_raw(path, ReadOptions(sheet=how)).frame) == 9
    with pytest.raises(InputError, match=f'sheet="{how}"'):
        read_raw(write_book(path, {"Empty": [], how: hidden}), ReadOptions())


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#BUSY!", "#NAME?"])
def test_every_error_cell_is_blank(tmp_path, error):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["who", "Ann", "Bob"])
        sheet.write(0, 1, "tag")
        sheet.write_formula(1, 1, "=1/0", None, "#DIV/0!")
        sheet.write_formula(2, 1, '="#VIP"', None, "#VIP")
        book.add_worksheet().write_formula(0, 0, "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"#DIV/0!", error.encode()))
    assert read_raw(tmp_path / "b.xlsx", ReadOptions()).frame.rows() == [("Ann", None), ("Bob", "#VIP")]
