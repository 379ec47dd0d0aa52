"""A workbook's durations stay lengths of time, and its early dates stay dates."""

from datetime import time

import pytest
import xlsxwriter

from nearkin import read_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ReadOptions


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("number_format", ["[h]:mm", "[mm]:ss"])
def test_durations_of_over_a_day(tmp_path, number_format, corner):
    top, left = corner
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(top, left, ["born", "talk"])
        sheet.write_column(top + 1, left, [2, 3, 4, 5, 6], book.add_format({"num_format": "yyyy-mm-dd"}))
        days = [0, 130 / 1440, 1, 70.5, 2710.5 / 1440]
        sheet.write_column(top + 1, left + 1, days, book.add_format({"num_format": number_format}))
    frame = read_raw(tmp_path / "t.xlsx", ReadOptions()).frame
    assert frame["talk"].to_list() == ["0:00:00", "2:10:00", "24:00:00", "1692:00:00", "45:10:30"]
    assert frame["born"][0] == "1900-01-02"


def test_a_date_that_no_clock_can_hold_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["joined", 45000, -1e12], book.add_format({"num_format": "yyyy-mm-dd"}))
    with pytest.raises(ValueError, match="formatted as a date"):
        read_raw(tmp_path / "t.xlsx", ReadOptions())


def test_midnight_is_a_time_like_the_others(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["called", 0.5, 0, 0.25], book.add_format({"num_format": "hh:mm"}))
    assert read_table(tmp_path / "t.xlsx")["called"].to_list() == [time(12), time(0), time(6)]
