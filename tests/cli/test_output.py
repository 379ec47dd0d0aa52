import codecs
import csv
import io
import os
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import nearkin
from nearkin.runtime.errors import InputError
from nearkin.tables.io.output import writer_for
from nearkin.tables.raw import RawBatch
from nearkin.tabular.model import TableModel

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def model(cli, classifier):
    nearkin.save(classifier, "model")


def sheet_columns(path):
    """By heading, each cell that is not blank: text or a Boolean as it is, and a number with its format."""
    with zipfile.ZipFile(path) as book:
        names = "sharedStrings", "styles", "worksheets/sheet1"
        strings, styles, sheet = (ElementTree.fromstring(book.read(f"xl/{name}.xml")) for name in names)
    codes = {"0": "", "1": "0", "2": "0.00"}
    codes |= {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.findall(".//{*}numFmt")}
    formats = [codes[style.get("numFmtId")] for style in styles.find("{*}cellXfs")]
    columns = {}
    for cell in sheet.findall(".//{*}c"):
        value = cell.findtext("{*}v")
        if cell.get("t") == "s":
            value = "".join(strings[int(value)].itertext())
        else:
            value = value == "1" if cell.get("t") == "b" else (float(value), formats[int(cell.get("s", 0))])
        columns.setdefault(cell.get("r").rstrip("0123456789"), []).append(value)
    return {heading: cells for heading, *cells in columns.values()}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pl.Series([Decimal(10**20 + 1), Decimal(7)], dtype=pl.Decimal(38, 0)), ["100000000000000000001", "7"]),
        (pl.Series([7, 2**64 - 1], dtype=pl.UInt64), ["7", "18446744073709551615"]),
        (pl.Series([Decimal("1234567890123456.78"), None]), ["1234567890123456.78"]),
        (pl.Series([Decimal("1.50"), Decimal("-2.25")]), [(1.5, "0.00"), (-2.25, "0.00")]),
        (pl.Series([123456789012345, 1]), [(123456789012345, "0"), (1, "0")]),
        (pl.Series([0.1, None], dtype=pl.Float32), [(0.1, "")]),
        (pl.Series([datetime(2024, 1, 31, 18), None]), [(45322.75, "yyyy-mm-dd hh:mm:ss")]),
        (pl.Series([datetime(2024, 1, 31, 18, tzinfo=UTC), None]), [(45322.75, 'yyyy-mm-dd hh:mm:ss "UTC"')]),
        (pl.Series([date(1899, 5, 1), date(1900, 1, 1)]), ["1899-05-01", (1, "yyyy-mm-dd")]),
        (pl.Series([date(1, 1, 1), date(9999, 12, 31)]), ["0001-01-01", (2958465, "yyyy-mm-dd")]),
        (pl.Series([time(6), time(0)]), [(0.25, "hh:mm:ss"), (0, "hh:mm:ss")]),
        (pl.Series([True, False]), [True, False]),
        (pl.Series([None, None]), []),
        (pl.Series(["12", "-0.5"]), [(12, ""), (-0.5, "")]),
        (pl.Series(["12345", "01234"]), ["12345", "01234"]),
        (pl.Series(["1.1", "1.10"]), ["1.1", "1.10"]),
        (pl.Series(["1.234", "950"]), ["1.234", "950"]),
        (pl.Series(["<r>a & b</r>", "http://example.com"]), ["<r>a & b</r>", "http://example.com"]),
    ],
)
def test_xlsx_holds_the_cells_as_they_were_whatever_the_batches(tmp_path, cells, expected):
    frame = cells.to_frame("cells")
    writer_for(tmp_path / "out.xlsx")([frame[:1], frame[1:]], RawBatch(frame, separator=";"))
    assert sheet_columns(tmp_path / "out.xlsx") == {"cells": expected}


def test_a_workbook_keeps_its_types(cli):
    given = {
        "name": (["Maria", "José"], ""),
        "day": ([date(2024, 1, 31), "unknown"], "yyyy-mm-dd"),
        "moment": ([datetime(2024, 1, 31, 18), datetime(2024, 2, 1)], "yyyy-mm-dd hh:mm:ss"),
        "hour": ([time(6), time(18)], "hh:mm:ss"),
        "flag": ([True, False], ""),
        "share": ([1 / 3, "none yet"], ""),
        "tiny": ([1e-12, 5], ""),
        "zip": (["01234", "12345"], ""),
        "code": ([12345, "A7"], ""),
        "twice": (["12", 12], ""),
        "typed day": (["2024-01-31", date(2024, 1, 31)], "yyyy-mm-dd"),
        "typed flag": (["true", True], ""),
        "talk": ([1.5, "12:00:00"], "[h]:mm:ss"),
    }
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, given)
        for column, (cells, code) in enumerate(given.values()):
            sheet.write_column(1, column, cells, book.add_format({"num_format": code}) if code else None)
    assert cli("names", "--file", "in.xlsx", "-o", "out.xlsx")[0] == 0
    written = sheet_columns("out.xlsx")
    assert {name: written[name] for name in given} == sheet_columns("in.xlsx")


def test_each_cell_of_a_workbook_keeps_its_type_in_a_ranked_list(cli, model, prospects):
    header = ["code", *prospects.columns]
    rows = [[str(row) if row % 3 else row, *cells] for row, cells in enumerate(prospects.rows())]
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Leads"], header, *rows[:4], [], ["Page 1 of 2"], header, *rows[4:]]):
            sheet.write_row(number + 1, 2, row)
    for name in "out.xlsx", "out.csv", "out.parquet":
        code, _, err = cli("predict", "model", "in.xlsx", "--top", "9", "-o", name)
        assert code == 0, err
    ranked, written = pl.read_csv("out.csv"), sheet_columns("out.xlsx")
    assert written["code"] == [str(row) if row % 3 else (row, "") for row in ranked["code"]]
    assert ranked.columns == list(written) == pl.read_parquet("out.parquet").columns
    assert ranked.columns[-1] == "rank"


def test_what_xlsx_cannot_hold_is_refused_for_its_own_reason(tmp_path):
    write = writer_for(tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="16,384 columns, not 16,385"):
        write([pl.DataFrame(np.zeros((1, 16_385)))])
    with pytest.raises(InputError, match="'note' has a cell too long"):
        write([pl.DataFrame({"note": ["🙂" * 20_000]})])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(tmp_path, suffix, caplog):
    risky = ["x;=1+1;", "x; @SUM(A1);", 'x;"=1+1";', "x\n=1+1;", "x\t+A1;+A1", "a,b;-2+A1;", "=1;=2", "x\r=A1"]
    plain = ["a;b", "1;-2", "Notes:\n- called twice", "a@example.com", "x = 1"]
    path = tmp_path / f"out{suffix}"
    writer_for(path)([pl.DataFrame({"id": 1, "a;=b": risky + plain})])
    text = path.read_bytes().decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.strip(' "').startswith(("=", "@", "+", "-2+"))]
    written = pl.read_csv(path, separator="," if suffix == ".csv" else "\t").to_series(1)
    assert written.str.replace_all("'", "").to_list() == risky + plain and written.to_list()[len(risky) :] == plain
    assert "in 9 cells" in caplog.text


def test_a_note_counts_the_apostrophes(cli, model, prospects):
    prospects[:3].with_columns(phone=pl.Series(["+44 20 7946-0958", "+1 (555) 0100", "020"])).write_csv("in.csv")
    for output in [], ["-o", "out.csv"]:
        assert "in 2 cells" in (err := cli("predict", "model", "in.csv", *output)[2]) and ".xlsx or .parquet" in err
    assert "apostrophe" not in cli("predict", "model", "in.csv", "-o", "out.xlsx")[2]


@pytest.mark.parametrize("command", ["predict model {}", "predict model {} --top 3", "names --file {}"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "xlsx"])
def test_a_file_gets_a_byte_order_mark_if_the_input_points_to_excel(cli, model, prospects, command, encoding):
    table = prospects[:3].with_columns(name=pl.lit("José"))
    if encoding == "xlsx":
        table.write_excel("in.xlsx")
        arguments = command.format("in.xlsx").split()
    else:
        Path("in.csv").write_text(table.write_csv(), encoding)
        arguments = command.format(f"in.csv --encoding {encoding.removesuffix('-sig')}").split()
    printed = cli(*arguments)[1]
    assert printed.startswith("customer_id,") and "José" in printed
    cli(*arguments, "-o", "out.csv")
    assert Path("out.csv").read_bytes() == (b"" if encoding == "utf-8" else codecs.BOM_UTF8) + printed.encode()


@posix_only
@pytest.mark.parametrize("command", ["predict model in.csv", "names --file in.csv"])
def test_escape_codes_reach_a_pipe_but_no_terminal(cli, model, prospects, command, monkeypatch):
    prospects[:1].with_columns(pl.lit("\x1b[2J\x9b1m\x07").alias("\x1b]0;x"), name=pl.lit("Ann")).write_csv("in.csv")
    assert "\x1b[2J" in cli(*command.split())[1]
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert cli(*command.split())[0] == 0
        text = (shown.readline() + shown.readline()).decode()
    assert "[2J" in text and not set(text) & set("\x1b\x9b\x07")


def test_train_promises_privacy_only_where_it_holds(cli, customers, monkeypatch):
    customers[:60].write_csv("in.csv")
    command = ["train", "in.csv", "--target", "bought", "--no-learn", "--no-score-coordinate", "-o", "new"]
    assert ("only you" in cli(*command)[2]) == (os.name == "posix")
    monkeypatch.setattr("nearkin.runtime.files._permissions", lambda *_: 0o666)  # as Windows and FAT report
    umask = os.umask(0)
    err = cli(*command)[2]
    os.umask(umask)
    assert "holds the training rows" in err and "only you" not in err


SIGNALLED_COMMAND = """
import os, signal, sys
from nearkin.cli import main
from nearkin.runtime.files import atomic_write

def write():
    with atomic_write("out.csv") as file:
        file.write(b"new")
        os.kill(os.getpid(), number)

number = getattr(signal, sys.argv[1])
signal.signal(number, getattr(signal, sys.argv[2]))
main.app = write
main.main()
"""


@posix_only
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGQUIT", "SIGUSR1", "SIGXCPU", "SIGALRM"])
def test_a_signal_leaves_no_half_written_file(tmp_path, name):
    (tmp_path / "out.csv").write_text("earlier")
    command = [sys.executable, "-c", SIGNALLED_COMMAND, name, "SIG_DFL"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "earlier"}


@posix_only
def test_nohup_still_works(tmp_path):
    subprocess.run([sys.executable, "-c", SIGNALLED_COMMAND, "SIGHUP", "SIG_IGN"], cwd=tmp_path, check=True)
    assert (tmp_path / "out.csv").read_text() == "new"


def test_the_more_classes_the_fewer_rows_are_scored_at_once(cli, rng, monkeypatch):
    table = pl.DataFrame({"x": np.arange(200.0) + rng.random(200)})
    estimator = nearkin.TableClassifier(3, learn=False, score_coordinate=False)
    nearkin.save(estimator.fit(table, [f"k{row // 10}" for row in range(200)]), "model")
    table.write_csv("in.csv")
    at_once = cli("predict", "model", "in.csv", "--reasons")
    sizes, predict = [], TableModel.predict
    monkeypatch.setattr(
        TableModel, "predict", lambda model, rows, jobs: sizes.append(rows.n_rows) or predict(model, rows)
    )
    monkeypatch.setattr("nearkin.tabular.model.MAX_PREDICTED_VALUES", 69 * 2 * 20)
    assert cli("predict", "model", "in.csv", "--reasons") == at_once and sizes == [70, 70, 60]
