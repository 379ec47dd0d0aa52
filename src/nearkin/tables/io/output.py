"""Writing tables a batch at a time, so that text stays text in a spreadsheet."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.files import atomic_write
from nearkin.runtime.progress import note
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import name_key

FORMULA = r"^(?:\s*[-+=@＝＋－＠]\s*\S|[\t\r]|=)"
SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[\d.,' \u00a0\u202f]*\d\.?(?:[eE][-+]?\d+)?\s?(?:%|\p{Sc})?\s*$"
EXACT_NUMBER = r"^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?)?$"
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def with_results(cells: RawBatch, results: list[pl.Series]) -> pl.DataFrame:
    """The cells, then the results. An input column with a result's name keeps its cells under another."""
    taken, renamed = {series.name for series in results}, {}
    for name in cells.frame.columns:
        if name_key(name) in taken:
            renamed[name] = name
            while renamed[name] in cells.frame.columns:
                renamed[name] += " (input)"
            if not cells.first_row:
                note(f"The input's column {name!r} is written as {renamed[name]!r}.")
    return cells.frame.rename(renamed).hstack(results)


def _harmless(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
    return pl.when(risky).then("'" + text).when(text != "").then(text)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    if odd := [name for name, kind in frame.schema.items() if kind.is_nested() or kind in (pl.Binary, pl.Object)]:
        raise InputError(
            f"Column {odd[0]!r} holds lists, records or bytes, which only Parquet keeps. Write a .parquet file."
        )
    return frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string())


def _write_text(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str = ",") -> None:
    for number, frame in enumerate(map(_flat, frames)):
        if not number:
            names = pl.DataFrame([frame.columns], orient="row").select(_harmless(pl.all()).name.keep())
            file.write(names.write_csv(include_header=False, separator=separator).encode())
        harmless = frame.with_columns(_harmless(pl.col(pl.String)).name.keep())
        file.write(harmless.write_csv(include_header=False, separator=separator).encode())


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet

    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _for_sheet(series: pl.Series) -> pl.Series:
    """Numbers that came as text become numbers again, where a sheet keeps every digit; other numbers become text."""
    if series.dtype == pl.String:
        if (series.str.len_chars() > CELL_CHARACTERS).any():
            raise InputError(f"Column {series.name!r} has a cell too long for xlsx. Write a .csv or .parquet file.")
        exact = series.str.contains(EXACT_NUMBER) & (series.str.len_bytes() <= 15)
        return series.cast(pl.Float64, strict=False) if exact.all() else series
    return (
        series.cast(pl.String)
        if series.dtype.is_integer() and (series.cast(pl.Float64).abs() >= 1e15).any()
        else series
    )


def _write_sheet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import io

    import xlsxwriter

    options = {
        "in_memory": True,
        "remove_timezone": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd",
    }
    packed, row = io.BytesIO(), 0
    book = xlsxwriter.Workbook(packed, options)
    sheet = book.add_worksheet()
    sheet.add_write_handler(
        str, lambda own, *cell: own.write_string(*cell) if cell[2] else 0
    )  # never a formula or link
    sheet.freeze_panes(1, 0)
    for frame in map(_flat, frames):
        if row + len(frame) >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
            raise InputError(
                f"An xlsx sheet holds {SHEET_ROWS - 1:,} rows. Use --top, or write a .csv or .parquet file."
            )
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for column, series in enumerate(frame):
            sheet.write_column(row + 1, column, _for_sheet(series).to_list())
        row += len(frame)
    book.close()
    file.write(packed.getbuffer())


WRITERS: dict[str, Callable[..., None]] = {
    ".csv": _write_text,
    ".tsv": lambda frames, file: _write_text(frames, file, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}


def writer_for(path: Path | None) -> Callable[[Iterable[pl.DataFrame]], None]:
    """A function that writes batches to `path` whole or not at all, or as CSV to standard output."""
    if path is None:
        return lambda frames: _write_text(frames, sys.stdout.buffer)
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(WRITERS)}.")

    def write(frames: Iterable[pl.DataFrame]) -> None:
        with atomic_write(path) as file:
            WRITERS[path.suffix.lower()](frames, file)

    return write
