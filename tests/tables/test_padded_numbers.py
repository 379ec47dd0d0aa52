"""A workbook's numbers that are padded with zeros are read as they show."""

import zipfile

import polars as pl
import pytest
import xlsxwriter

from nearkin.runtime.errors import InputError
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
    ("000000_ ", 1638, "001638"),
    ("#00000", 1638, "01638"),
    ('"ID_"000', 7, "ID_007"),
    ('[=0]"-";00000', 1638, "01638"),
    ("[<0.5]00;0.00", 7, "7"),
    (r"0\.0000", 123456, "123456"),
    (r"0\ 000", 1234567, "1234567"),
    ("0 0/0", 5, "5"),
    ("00/00", 5, "5"),
    ("00000", "SW1", "SW1"),
    ("00000", 16.5, "16.5"),
    ("00000", -3, "-3"),
    ("00.00", 7, "7"),
    ("#,##0", 1234, "1234"),
    ('00" kg"', 7, "7"),
    ("00", 7, "7"),
    ("General", 1638, "01638"),  # as is usual in its column
    ("0", 1638, "01638"),
    ("@", 1638, "01638"),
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


@pytest.mark.parametrize("damage", ["flag_bits", "compress_type", "extract_version", "no sheets"])
def test_a_damaged_archive_is_refused(tmp_path, damage):
    pl.DataFrame({"zip": [1638]}).write_excel(tmp_path / "whole.xlsx", column_formats={"zip": "00000"})
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as damaged:
        for name in whole.namelist():
            is_emptied = damage == "no sheets" and name == "xl/workbook.xml"
            damaged.writestr(name, "<workbook></workbook>" if is_emptied else whole.read(name))
        if damage != "no sheets":
            setattr(damaged.getinfo("xl/styles.xml"), damage, 97)
    with pytest.raises(InputError, match="as a workbook"):
        read_raw(tmp_path / "t.xlsx", ReadOptions())
