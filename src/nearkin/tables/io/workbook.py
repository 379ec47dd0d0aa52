"""Reading one sheet of an Excel or OpenDocument workbook, as text."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import reading_option
from nearkin.runtime.progress import note
from nearkin.tables.io.body import ROW_HAS_CONTENT, Body
from nearkin.tables.io.header import N_HEAD_ROWS, find_header
from nearkin.tables.io.padded_numbers import padding_editor
from nearkin.tables.raw import RawBatch, concat_batches

if TYPE_CHECKING:
    import fastexcel  # imported only when a workbook is read

Result = TypeVar("Result")

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNPACKED_BYTES = 2 << 30
MAX_SHEETS_COMPARED = 100
DATE_AT_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"
MIDNIGHT = "1899-12-31 00:00:00"  # as a time alone, which must stay like the other times of its column
EARLY_MOMENT = r"^(?:1899|190\d)-\d\d-\d\d \d\d:\d\d:[\d.]+$"

# fastexcel reads the older errors, such as #N/A, as blanks, but refuses a sheet with a newer one, such as #SPILL!.
UNKNOWN_ERROR_MESSAGE = "Unsupported cell error value"
ERROR_CELL = re.compile(  # in a sheet's XML; all that comes before the value is captured
    rb"""(<(\w+:|)c\s[^<>]*\bt=["']e["'][^<>]*(?<!/)>\s*(?:<\2f\b[^<]*(?:</\2f>\s*)?)?<\2v>)[^<]*"""
)


def read_sheet(path: Path, sheet: str | None) -> RawBatch:
    """The table on the sheet of this name, or the longest visible one. Messages number its rows as Excel does."""
    name, frame = with_book(path, partial(_load_sheet, sheet=sheet, path=path))
    head = [[cell or "" for cell in row] for row in frame.head(N_HEAD_ROWS).iter_rows()]
    header = find_header(head)
    cells = frame[header.body_start :]

    def source_rows() -> np.ndarray:
        is_row = np.full(len(cells), True) if body.is_list else cells.select(ROW_HAS_CONTENT).to_numpy()
        return np.flatnonzero(is_row) + header.body_start

    def find_text_cells() -> np.ndarray:
        is_text = with_book(path, partial(_find_text_cells, sheet=name))
        return is_text[np.delete(source_rows(), list(body.left_out))][:, list(body.names)]

    body = Body(header, head, lambda row: f"row {source_rows()[row] + 1}")
    as_batch = partial(RawBatch, locate=body.locate, from_workbook=True, find_text_cells=find_text_cells)
    return concat_batches([as_batch(frame) for frame in body.frames([body.source_rows(cells)])])


def _refuse_if_too_large(path: Path) -> None:
    """A workbook is read whole, and a small archive can unpack to any size."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        n_bytes = sum(member.file_size for member in archive.infolist())
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"{path} unpacks to over 2 GB, the limit for a workbook. Save it as CSV or Parquet.")


def with_book(path: Path, load: Callable[["fastexcel.ExcelReader"], Result]) -> Result:
    """What `load` takes from the workbook."""
    import fastexcel

    str(path).encode()  # fastexcel needs a name in UTF-8, and this error says so more clearly than its own
    try:
        _refuse_if_too_large(path)
        pad = padding_editor(path)
        source = _edited(path, pad) if pad else path
        try:
            return load(fastexcel.read_excel(source))
        except fastexcel.CalamineError as error:
            if UNKNOWN_ERROR_MESSAGE not in str(error):
                raise
        return load(fastexcel.read_excel(_edited(source, partial(ERROR_CELL.sub, rb"\1#N/A"))))
    except (fastexcel.FastExcelError, RuntimeError) as error:  # the latter is zipfile's, for a damaged entry
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as a workbook: {cause}. Save it again as xlsx.") from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # each Rust library has its own, which cannot be imported
            raise
        raise InputError(
            f"Cannot read {path} as a workbook: {error}. Look for a large number that is formatted as a date."
        ) from None


def _edited(book: Path | bytes, edit: Callable[[bytes], bytes]) -> bytes:
    """A copy of an xlsx file, with `edit` applied to the XML of each of its parts."""
    file = io.BytesIO(book) if isinstance(book, bytes) else book
    copy = io.BytesIO()
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name)) if name.endswith(".xml") else source.read(name))
    return copy.getvalue()


def _load_sheet(book: "fastexcel.ExcelReader", sheet: str | None, path: Path) -> tuple[str, pl.DataFrame]:
    """The sheet's name, and every cell as text, from its first row on."""
    if not book.sheet_names:
        raise InputError(f"Cannot read {path} as a workbook: it has no sheets. Save it again as xlsx.")
    if sheet is None:
        sheet = _longest_visible_sheet(book)
    elif sheet not in book.sheet_names:
        raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are: {', '.join(book.sheet_names)}.")
    as_text = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    as_numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = [_with_durations(text, book, sheet) for text in as_text]
    return sheet, pl.DataFrame([_exact_text(text, numbers) for text, numbers in zip(columns, as_numbers, strict=True)])


def _find_text_cells(book: "fastexcel.ExcelReader", sheet: str) -> np.ndarray:
    """fastexcel makes a Boolean of any number and a datetime of any date or time, but neither of text."""
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=0)
    frames = load(dtypes="boolean").to_polars(), load(dtypes="datetime").to_polars()
    return np.logical_and(*(frame.select(pl.all().is_null()).to_numpy() for frame in frames))


def _with_durations(text: pl.Series, book: "fastexcel.ExcelReader", sheet: str) -> pl.Series:
    """Write a column's durations as 36:00:00. As text, fastexcel gives them as dates from 1899 on."""
    rows = text.str.contains(EARLY_MOMENT).arg_true()
    if not len(rows):
        return text
    # Only a cell's format tells a duration from an early date, and it shows in the type of that cell alone.
    latest = rows.gather(text.gather(rows).arg_sort())[-1]
    load = partial(book.load_sheet, sheet, header_row=None, use_columns=lambda column: column.name == text.name)
    if load(skip_rows=latest, n_rows=1).to_polars().dtypes[0] != pl.Duration:
        return text
    ms = load(skip_rows=0, dtypes="duration").to_polars().to_series().gather(rows).dt.total_milliseconds()
    return text.clone().scatter(rows, [_duration_text(length) for length in ms])


def _duration_text(milliseconds: int) -> str:
    minutes, rest = divmod(abs(milliseconds), 60_000)
    return f"{'-' * (milliseconds < 0)}{minutes // 60}:{minutes % 60:02}:{rest / 1000:06.3f}".removesuffix(".000")


def _longest_visible_sheet(book: "fastexcel.ExcelReader") -> str:
    """The name of the visible sheet with most rows, with a note if another sheet has any."""
    names = book.sheet_names[:MAX_SHEETS_COMPARED]
    if len(names) <= 1:
        return names[0]
    heights = {}
    hidden = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, n_rows=0)
        if sheet.total_height and sheet.visible == "visible":
            heights[name] = sheet.total_height
        elif sheet.total_height:
            hidden.append(name)
    if hidden and not heights:
        raise InputError(
            "The visible sheets are empty. To read a hidden one, name it, "
            f"as in {reading_option('sheet', hidden[0])}. They are: {', '.join(hidden)}."
        )
    longest = max(heights, key=heights.__getitem__, default=names[0])
    if len(heights) > 1 or hidden:
        note(
            f"Reading the longest {'visible ' if hidden else ''}sheet, {longest!r}. "
            f"Choose another with {reading_option('sheet', 'NAME')}."
        )
    return longest


def _exact_text(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Mend a column that fastexcel read as `text`, where numbers have nine decimals and dates a time of day."""
    is_rounded = text.cast(pl.Float64, strict=False) != numbers
    shortened = text.str.replace(DATE_AT_MIDNIGHT, "$1")
    cells = pl.when(is_rounded).then(numbers.cast(pl.String)).when(text == MIDNIGHT).then(text).otherwise(shortened)
    return pl.select(cells).to_series().alias(text.name)
