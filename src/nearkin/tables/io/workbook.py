"""Reading one sheet of an Excel or OpenDocument workbook, as text."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.io.header import N_HEAD_ROWS, ROW_HAS_CONTENT, drop_blank_rows, find_header, name_columns
from nearkin.tables.raw import RawBatch

if TYPE_CHECKING:
    import fastexcel  # imported only when a workbook is read

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNPACKED_BYTES = 2 << 30
MAX_SHEETS_COMPARED = 100
DATE_AT_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


def read_sheet(path: Path, sheet: str | None) -> RawBatch:
    """The table on the sheet of this name, or on the longest. Messages number its rows as the spreadsheet does."""
    _refuse_if_too_large(path)
    frame = _load_cells(path, sheet)
    head = [[cell or "" for cell in row] for row in frame.head(N_HEAD_ROWS).iter_rows()]
    header = find_header(head)
    body = frame[header.body_start :]
    sheet_rows = body.select(ROW_HAS_CONTENT).to_series().arg_true() + header.body_start + 1
    table = drop_blank_rows(name_columns(body, header.names, head[header.body_start :]))
    return RawBatch(table, locate=lambda row: f"row {sheet_rows[row]}", from_workbook=True)


def _refuse_if_too_large(path: Path) -> None:
    """A workbook is read whole, and a small archive can unpack to any size."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        n_bytes = sum(member.file_size for member in archive.infolist())
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to over 2 GB, the limit for a workbook. Save it as CSV or Parquet.")


def _load_cells(path: Path, sheet: str | None) -> pl.DataFrame:
    """Every cell of a sheet as text, from its first row on."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        if sheet is None:
            sheet = _longest_sheet(book)
        elif sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are: {', '.join(book.sheet_names)}.")
        as_text = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
        as_numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as a workbook: {cause}. Save it again as xlsx.") from None
    return pl.DataFrame([_exact_text(text, numbers) for text, numbers in zip(as_text, as_numbers, strict=True)])


def _longest_sheet(book: "fastexcel.ExcelReader") -> str:
    """The name of the sheet with most rows, with a note if another has any."""
    names = book.sheet_names[:MAX_SHEETS_COMPARED]
    if len(names) <= 1:
        return names[0]
    heights = [book.load_sheet(name, header_row=None, n_rows=0).total_height for name in names]
    longest = names[heights.index(max(heights))]
    if sum(height > 0 for height in heights) > 1:
        note(f"Reading the longest sheet, {longest!r}. Choose another with --sheet.")
    return longest


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Mend a column that fastexcel read as `text`, where numbers have nine decimals and dates a time of day."""
    is_rounded = text.cast(pl.Float64, strict=False) != numbers
    cells = pl.when(is_rounded).then(numbers.cast(pl.String)).otherwise(text.str.replace(DATE_AT_MIDNIGHT, "$1"))
    return pl.select(cells).to_series().alias(text.name)
