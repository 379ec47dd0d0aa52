"""Writing xlsx. A cell gets a type of the sheet's own where that keeps its value, and is otherwise text."""

import io
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tables.raw import SOURCE_ROW, RawBatch
from nearkin.tables.spelling import safe_frame

if TYPE_CHECKING:
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# The limits of xlsx.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL_CHARS = 32_767  # in UTF-16, where a character beyond U+FFFF counts as two
MAX_SHEET_DIGITS = 15
MAX_GENERAL_DIGITS = 11  # a longer integer shows as 1.23E+11, unless it has a format

# A sheet counts days, with 1 January 1900 as 1. It counts a 29 February 1900 too.
DAY_ZERO = datetime(1899, 12, 31)
FIRST_DAY = datetime(1900, 1, 1)
DAY_AFTER_FALSE_LEAP_DAY = datetime(1900, 3, 1)
LAST_YEAR = 9999
MICROSECONDS_PER_DAY = 86_400_000_000

PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$"  # -12.5, but not 007 or +1, which would lose characters
WHOLE_OR_THOUSANDS = r"^-?(?:[0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})$"
# How a workbook's dates and times are spelled once read. A time of day comes as a moment of DAY_ZERO.
DATE = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})$"
DURATION = r"^([0-9]+):([0-9]{2}):([0-9.]+)$"
TIME = r"^1899-12-31 ([0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)$"
DATE_AND_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?$"


class TypedCells(NamedTuple):
    """Those cells of a column that are of one type. The others are null."""

    values: pl.Series  # numbers or Booleans
    number_format: str = ""  # empty for the sheet's general one
    width: int = 0  # in characters, where a column of the usual width would show ####


def write_workbook(frames: Iterable[pl.DataFrame], file: BinaryIO, source: RawBatch) -> None:
    """Write one sheet. `source` is any batch of the file that the cells came from."""
    import xlsxwriter

    table = _whole_table(frames)
    was_text: list[np.ndarray] = []  # for each column that comes from a workbook
    if source.find_text_cells:
        was_text = list(source.find_text_cells()[table.drop_in_place(SOURCE_ROW).to_numpy()].T)
    buffer = io.BytesIO()
    book = xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True})
    bold = book.add_format({"bold": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    for column, (name, cells) in enumerate(zip(table.columns, safe_frame(table), strict=True)):
        _write_text(sheet, 0, column, name, bold)
        is_text = cells.is_not_null()
        if column < len(was_text):
            parts = _workbook_cells(_only(cells, pl.Series(~was_text[column])))
        else:
            parts = _typed_cells(cells, source)
        parts = [part for part in parts if part.values.count()]
        for values, number_format, _ in parts:
            cell_format = book.add_format({"num_format": number_format}) if number_format else None
            write = sheet.write_boolean if values.dtype == pl.Boolean else sheet.write_number
            for row, value in zip(values.is_not_null().arg_true() + 1, values.drop_nulls(), strict=True):
                write(row, column, value, cell_format)
            is_text &= values.is_null()
        if width := max((part.width for part in parts), default=0):
            sheet.set_column(column, column, width + 1)
        for row, text in zip(is_text.arg_true() + 1, _as_text(cells.filter(is_text)), strict=True):
            if text:
                _write_text(sheet, row, column, text)
    book.close()
    file.write(buffer.getbuffer())


def _write_text(sheet: "Worksheet", row: int, column: int, text: str, *style: "Format") -> None:
    """As it is: never as a formula, a link or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter 3.2 would copy it whole into the file's XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)


def _whole_table(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """All rows at once, so that a column has one type from top to bottom. Too many are refused as they arrive."""
    kept = []
    n_rows = 1  # the header
    for frame in frames:
        n_rows += len(frame)
        if frame.width - (SOURCE_ROW in frame) > MAX_SHEET_COLUMNS:
            raise InputError(
                f"An xlsx sheet holds {MAX_SHEET_COLUMNS:,} columns, not {frame.width:,}. "
                "Write a .csv or .parquet file."
            )
        if n_rows > MAX_SHEET_ROWS:
            raise InputError(
                f"An xlsx sheet holds {MAX_SHEET_ROWS - 1:,} rows. "
                f"Keep fewer with {option('top')}, or write a .csv or .parquet file."
            )
        kept.append(frame)
    return pl.concat(kept, how="vertical_relaxed")


def _as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    if (text.str.len_chars() + text.str.count_matches(r"[^\x00-\uffff]") > MAX_SHEET_CELL_CHARS).any():
        raise InputError(f"Column {cells.name!r} has a cell too long for xlsx. Write a .csv or .parquet file.")
    return text


def _typed_cells(cells: pl.Series, source: RawBatch) -> list[TypedCells]:
    """The cells that are not to be text."""
    dtype = cells.dtype
    if dtype in (pl.Boolean, pl.Float64):
        return [TypedCells(cells)]
    if dtype.is_float():  # by way of its shortest spelling, or a float32's 0.1 would be 0.100000001
        return [TypedCells(cells.cast(pl.String).cast(pl.Float64))]
    if dtype.is_numeric():
        return _whole_column_of_numbers(cells.cast(pl.String))
    if dtype == pl.Time:
        return [_times(cells)]
    if dtype.is_temporal():
        return [_dates(cells)]
    text = cells.cast(pl.String).replace("", None)
    may_be_thousands = source.separator != "," and text.str.contains(WHOLE_OR_THOUSANDS).all()
    if may_be_thousands and text.str.contains(".", literal=True).any():  # 1.234 may be over a thousand
        return []
    return _whole_column_of_numbers(text)


def _whole_column_of_numbers(text: pl.Series) -> list[TypedCells]:
    """Nothing unless every cell can be a number, and no two become the same one, as the codes 1.1 and 1.10 would."""
    if not _is_exact_number(text).all():
        return []
    numbers = _numbers(text)
    return [numbers] if numbers.values.n_unique() == text.n_unique() else []


def _workbook_cells(text: pl.Series) -> list[TypedCells]:
    """Give back to a workbook's numbers, dates, times and Booleans the types that they lost when read as text."""
    timed = text.str.replace(DATE, "$1 00:00:00")
    moments = _only(timed, timed.str.contains(DATE_AND_TIME)).str.to_datetime("%F %T%.f", time_unit="us", strict=False)
    hours, minutes, seconds = text.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64)
    return [
        _dates(moments),
        _times(timed.str.extract(TIME).str.to_time("%T%.f", strict=False)),
        TypedCells((hours + (minutes + seconds / 60) / 60) / 24, "[h]:mm:ss"),
        TypedCells(_only(text == "true", text.is_in(["true", "false"]))),
        _numbers(_only(text, text.cast(pl.Float64, strict=False).is_not_null())),
    ]


def _only(cells: pl.Series, wanted: pl.Series) -> pl.Series:
    """The cells, with null in place of those not `wanted`."""
    return pl.select(pl.when(wanted).then(cells)).to_series()


def _is_exact_number(text: pl.Series) -> pl.Series:
    digits = text.str.replace(r"(\.[0-9]*?)0+$", "$1").str.replace_all(r"^[-0.]+|\.", "")
    return text.str.contains(PLAIN_NUMBER) & (digits.str.len_bytes() <= MAX_SHEET_DIGITS)


def _numbers(text: pl.Series) -> TypedCells:
    """Numbers that show as they are spelled, if all have as many decimals and the general format would hide some."""
    values = text.cast(pl.Float64)
    decimals = text.drop_nulls().str.extract(r"\.([0-9]+)$").fill_null("")
    lengths = text.drop_nulls().str.len_bytes().unique().to_list()
    is_long_integer = (decimals == "").all() and max(lengths, default=0) > MAX_GENERAL_DIGITS
    is_hidden = is_long_integer or decimals.str.ends_with("0").any()
    if not is_hidden or decimals.str.len_bytes().n_unique() > 1 or text.str.contains("e").any():
        return TypedCells(values)
    number_format = ("0." + "0" * min(len(decimals[0]), MAX_SHEET_DIGITS)).rstrip(".")
    return TypedCells(values, number_format, max(*lengths, MAX_GENERAL_DIGITS))


def _dates(cells: pl.Series) -> TypedCells:
    """Those of the dates or datetimes that a sheet's calendar has. A time zone shows after the local time."""
    zone = cells.dtype.time_zone if isinstance(cells.dtype, pl.Datetime) else None
    moments = (cells.dt.replace_time_zone(None) if zone else cells).cast(pl.Datetime("us"), strict=False)
    moments = _only(moments, (moments >= FIRST_DAY) & (moments.dt.year() <= LAST_YEAR))
    microseconds = (moments - DAY_ZERO).dt.total_microseconds()
    days = microseconds / MICROSECONDS_PER_DAY + (moments >= DAY_AFTER_FALSE_LEAP_DAY).cast(pl.Float64)
    number_format = "yyyy-mm-dd"
    if (microseconds % MICROSECONDS_PER_DAY != 0).any() or zone:
        number_format += " " + _time_format(microseconds)
    if zone:
        number_format += f' "{zone}"'
    return TypedCells(days, number_format, len(number_format))


def _times(cells: pl.Series) -> TypedCells:
    microseconds = cells.to_physical() // 1000
    number_format = _time_format(microseconds)
    return TypedCells(microseconds / MICROSECONDS_PER_DAY, number_format, len(number_format))


def _time_format(microseconds: pl.Series) -> str:
    return "hh:mm:ss.000" if (microseconds % 1_000_000 != 0).any() else "hh:mm:ss"
