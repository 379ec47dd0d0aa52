"""Writing tables a batch at a time, so that text stays text in a spreadsheet."""

import functools
import io
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.files import atomic_write
from nearkin.runtime.progress import note
from nearkin.tables.raw import RawBatch, is_unusable
from nearkin.tables.spelling import name_key

if TYPE_CHECKING:
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# Text that a spreadsheet may run: a sign or @ (also at full width) with more after it, or a leading tab, return or =.
FORMULA = r"^(?:\s*[-+=@＝＋－＠]\s*\S|[\t\r]|=)"
# Text such as -1,200.50, +$3 or -12 %, which starts like a formula but is only a number.
SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[\d.,' \u00a0\u202f]*\d\.?(?:[eE][-+]?\d+)?\s?(?:%|\p{Sc})?\s*$"
# Text such as -12.5, but not 007 or +1, which would lose characters as numbers.
PLAIN_NUMBER_OR_EMPTY = r"^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?)?$"

# The limits of xlsx.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL_CHARS = 32_767
MAX_SHEET_DIGITS = 15

WORKBOOK_OPTIONS = {
    "in_memory": True,
    "remove_timezone": True,
    "nan_inf_to_errors": True,
    "default_date_format": "yyyy-mm-dd",
}


def with_results(batch: RawBatch, results: list[pl.Series]) -> pl.DataFrame:
    """The cells, then the results. An input column with a result's name keeps its cells under another.

    >>> with_results(RawBatch(pl.DataFrame({"id": [7], "Prediction": ["?"]})), [pl.Series("prediction", [1])]).columns
    ['id', 'Prediction (input)', 'prediction']
    """
    result_names = {series.name for series in results}
    new_names = {}
    for name in batch.frame.columns:
        if name_key(name) not in result_names:
            continue
        new_name = name
        while new_name in batch.frame.columns:
            new_name += " (input)"
        new_names[name] = new_name
        if batch.first_row == 0:  # once for the file
            note(f"The input's column {name!r} is written as {new_name!r}.")
    return batch.frame.rename(new_names).hstack(results)


def writer_for(path: Path | None) -> Callable[[Iterable[pl.DataFrame]], None]:
    """A function that writes batches to `path` whole or not at all, or as CSV to standard output.

    An unknown suffix is refused at once, before the work of making the batches.
    """
    if path is None:
        return lambda frames: _write_delimited(frames, sys.stdout.buffer)
    write_format = WRITERS.get(path.suffix.lower())
    if write_format is None:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(WRITERS)}.")

    def write(frames: Iterable[pl.DataFrame]) -> None:
        with atomic_write(path) as file:
            write_format(frames, file)

    return write


def _with_simple_types(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame that CSV and xlsx can hold: categories and durations become text, and nested cells are refused."""
    for name, dtype in frame.schema.items():
        if is_unusable(dtype):
            raise InputError(
                f"Column {name!r} holds lists, records or bytes, which only Parquet keeps. Write a .parquet file."
            )
    return frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string())


def _write_delimited(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> None:
    def write_rows(frame: pl.DataFrame) -> None:
        escaped = frame.with_columns(_escape_formulas(pl.col(pl.String)).name.keep())
        file.write(escaped.write_csv(include_header=False, separator=separator).encode())

    for index, frame in enumerate(map(_with_simple_types, frames)):
        if index == 0:  # the header is written as a row, since a name may be a formula too
            write_rows(pl.DataFrame([frame.columns], orient="row"))
        write_rows(frame)


def _escape_formulas(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that a spreadsheet would run. Empty text becomes null, which is not quoted."""
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
    return pl.when(is_formula).then("'" + text).when(text != "").then(text)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import xlsxwriter

    buffer = io.BytesIO()
    book = xlsxwriter.Workbook(buffer, WORKBOOK_OPTIONS)
    bold = book.add_format({"bold": True})
    sheet = book.add_worksheet()
    sheet.add_write_handler(str, _write_text_cell)
    sheet.freeze_panes(1, 0)
    next_row = 1  # under the header
    for frame in map(_with_simple_types, frames):
        if next_row + len(frame) > MAX_SHEET_ROWS or frame.width > MAX_SHEET_COLUMNS:
            raise InputError(
                f"An xlsx sheet holds {MAX_SHEET_ROWS - 1:,} rows. Use --top, or write a .csv or .parquet file."
            )
        sheet.write_row(0, 0, frame.columns, bold)
        for column, series in enumerate(frame):
            sheet.write_column(next_row, column, _for_sheet(series).to_list())
        next_row += len(frame)
    book.close()
    file.write(buffer.getbuffer())


def _write_text_cell(sheet: "Worksheet", row: int, column: int, text: str, cell_format: "Format | None" = None) -> int:
    """Write text as it is, never as a formula or a link. The result is XlsxWriter's status: 0 for success."""
    return sheet.write_string(row, column, text, cell_format) if text else 0


def _for_sheet(series: pl.Series) -> pl.Series:
    """Numbers that came as text become numbers again, where a sheet keeps every digit; longer integers become text."""
    if series.dtype == pl.String:
        if (series.str.len_chars() > MAX_SHEET_CELL_CHARS).any():
            raise InputError(f"Column {series.name!r} has a cell too long for xlsx. Write a .csv or .parquet file.")
        is_exact = series.str.contains(PLAIN_NUMBER_OR_EMPTY) & (series.str.len_bytes() <= MAX_SHEET_DIGITS)
        return series.cast(pl.Float64, strict=False) if is_exact.all() else series
    if series.dtype.is_integer() and (series.cast(pl.Float64).abs() >= 10.0**MAX_SHEET_DIGITS).any():
        return series.cast(pl.String)
    return series


WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    ".csv": _write_delimited,
    ".tsv": functools.partial(_write_delimited, separator="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
