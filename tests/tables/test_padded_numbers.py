"""A workbook's numbers that are padded with zeros are read as they show."""

import polars as pl
import pytest
import xlsxwriter

from nearkin.tables.io.files import read_raw
from nearkin.tables.io.output import with_results, writer_for
from nearkin.tables.raw import ReadOptions

CELLS = [  # the format, the value, and what is read
    ("00000", 1638, "01638"),
    ("00000", 123456, "123456"),
    ("00000", 0, "00000"),
    ("00000-0000", 16381234, "01638-1234"),
    (r"[<=99999]00000;00000\-0000", 16381234, "01638-1234"),
    ('0#" "##" "##" "##" "##', 123456789, "01 23 45 67 89"),
    ('"R&D"0000', 12, "R&D0012"),
    ("[Blue]000;@", 7, "007"),
    ("00000", "SW1", "SW1"),
    ("00000", 16.5, "16.5"),
    ("00000", -3, "-3"),
    ("00.00", 7, "7"),
    ("#,##0", 1234, "1234"),
    ('00" kg"', 7, "7"),
    ("General", 1638, "1638"),
]


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_cells_read_as_they_show_and_are_written_so(tmp_path, corner):
    top, left = corner
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(top, left, ["code", "orders"])
        for row, (number_format, value, _) in enumerate(CELLS, top + 1):
            sheet.write(row, left, value, book.add_format({"num_format": number_format}))
        padded = book.add_format({"num_format": "00000"})
        sheet.write_formula(row + 1, left, "=1+1", padded, 2)
        sheet.write_formula(row + 2, left, "=TRUE()", padded, True)
        sheet.write_blank(row + 3, left, None, padded)
        sheet.write_column(top + 1, left + 1, [5] * (len(CELLS) + 3))
    expected = [text for _, _, text in CELLS] + ["00002", "true", None]
    batch = read_raw(tmp_path / "t.xlsx", ReadOptions())
    assert batch.frame["code"].to_list() == expected
    writer_for(tmp_path / "out.xlsx")([with_results(batch, [])], batch)
    assert read_raw(tmp_path / "out.xlsx", ReadOptions()).frame["code"].to_list() == expected
    assert pl.read_excel(tmp_path / "out.xlsx")["orders"].dtype == pl.Int64
