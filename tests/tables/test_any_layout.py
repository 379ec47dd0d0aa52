"""A table written in any layout is read back whole, cell for cell."""

import gzip
import tempfile
from pathlib import Path
from unittest.mock import patch

import polars as pl
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.tables.io import delimited
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ReadOptions

NOTES = ["", "x", "Zürich", "漢字", "a, b", "a;b", "a|b", "a\tb", '5" disk', '"hi"', "a\nb", "a\r\n\nb", "# 1", "Total"]
headers = st.sampled_from([["name", "calls", "note"], ["# of visit", "Last order", "^a$"], ["*", "a, b", "größe"]])
customers = st.lists(
    st.tuples(st.sampled_from(["Ann", "Bob Lee", "007"]), st.integers(-3, 9).map(str), st.sampled_from(NOTES)),
    min_size=2,
    max_size=25,
)


@st.composite
def laid_out(draw):
    """A header, its customers, and the rows of a file that holds them among titles, blanks, repeats and totals."""
    header, body = draw(headers), draw(customers)
    rows = draw(st.sampled_from([[], [[]], [["Customers"], []], [["Exported", "2024-05-01", ""]], [["# Spring"]]]))
    rows = [*rows, header]
    for customer in body:
        rows += [customer, *draw(st.sampled_from([[], [], [], [], [[]], [["", "", ""]], [header]]))]
    if draw(st.booleans()):
        rows.append(["Total", str(sum(int(calls) for _, calls, _ in body)), ""])
        body = [(name, calls, note or "x") for name, calls, note in body]
        rows = [(*row[:2], row[2] or "x") if isinstance(row, tuple) else row for row in rows]
    return header, body, rows


def assert_holds(path, header, body):
    frame = read_raw(path, ReadOptions()).frame
    assert frame.columns == header
    assert [tuple(cell or "" for cell in row) for row in frame.rows()] == body


@settings(max_examples=100, derandomize=True)
@given(laid_out(), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]), st.data())
def test_text_files(table, separator, line_end, data):
    header, body, rows = table
    quotes_all, has_spaces, has_mark, is_gzipped, has_last_separator = (data.draw(st.booleans()) for _ in range(5))

    def written(cell):
        if quotes_all or any(char in cell for char in separator + '"\r\n'):
            return " " * has_spaces + '"' + cell.replace('"', '""') + '"'
        return cell

    lines = [separator.join(map(written, row)) + separator * has_last_separator for row in rows]
    content = ("\ufeff" * has_mark + line_end.join(lines) + data.draw(st.sampled_from(["", line_end]))).encode()
    block_bytes = data.draw(st.integers(16, 200) | st.just(delimited.BLOCK_BYTES))
    with tempfile.TemporaryDirectory() as folder, patch.object(delimited, "BLOCK_BYTES", block_bytes):
        path = Path(folder, "t.csv.gz" if is_gzipped else "t.csv")
        path.write_bytes(gzip.compress(content) if is_gzipped else content)
        assert_holds(path, header, body)


@settings(max_examples=30, derandomize=True)
@given(laid_out(), st.integers(0, 2), st.integers(0, 2))
def test_workbooks(table, top, left):
    header, body, rows = table
    with tempfile.TemporaryDirectory() as folder:
        with xlsxwriter.Workbook(Path(folder, "t.xlsx")) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(top + number, left, [cell.replace("\r", "") for cell in row])
        assert_holds(Path(folder, "t.xlsx"), header, [(*row[:2], row[2].replace("\r", "")) for row in body])


@settings(max_examples=30, derandomize=True)
@given(headers, customers, st.integers(2, 25), st.data())
def test_parquet_files_and_folders(header, body, part_size, data):
    with tempfile.TemporaryDirectory() as folder:
        for start in range(0, len(body), part_size):
            names, calls, notes = zip(*body[start : start + part_size], strict=True)
            calls = pl.Series(calls).cast(data.draw(st.sampled_from([pl.Int8, pl.Float64])) if start else pl.String)
            columns = dict(zip(header, [names, calls, notes], strict=True))
            if start:
                columns = {name.title(): columns[name] for name in data.draw(st.permutations(header))}
            pl.DataFrame(columns).write_parquet(Path(folder, f"part.{start}.parquet"), row_group_size=3)
        assert_holds(folder, header, body)
        assert_holds(Path(folder, "part.0.parquet"), header, body[:part_size])
