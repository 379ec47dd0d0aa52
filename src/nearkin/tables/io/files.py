"""A file of any supported format, as a stream of cells."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow

from nearkin.runtime.errors import InputError
from nearkin.runtime.memory import require_memory
from nearkin.runtime.progress import note
from nearkin.tables.io.delimited import Delimited
from nearkin.tables.io.header import HAS_CONTENT, HEAD_ROWS, find_header, named
from nearkin.tables.io.totals import without_totals
from nearkin.tables.raw import RawBatch, ReadOptions, from_memory

BATCH_CELLS = 1 << 20
PARQUET_SUFFIXES, SHEET_SUFFIXES = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")
TYPING_ROOM = 1.3  # the cells, and the columns typed from them
MOST_SHEET_BYTES = 2 << 30


def stream_raw(source: str | os.PathLike, reading: ReadOptions) -> Iterator[RawBatch]:
    """Batches of rows, in memory that does not grow with a CSV or Parquet file."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or device, which cannot be read twice. Save the table to a file first.")
    with _read_errors(path, reading.encoding):
        if path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES:
            for piece in parquet_row_groups(path):
                yield from piece.cells()
        elif path.suffix.lower() in SHEET_SUFFIXES:
            yield without_totals(_sheet(path, reading.sheet), is_last=True)
        else:
            yield from _less_totals(iter(Delimited(path, reading.encoding)))


@contextmanager
def _read_errors(path: Path, encoding: str = "utf-8") -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        cause = f" {error}" if type(error) is UnicodeError else ""
        remedy = "Save it as UTF-8, or give its --encoding, such as cp1252 or utf-16."
        raise InputError(f"{path} is not {encoding} text.{cause} {remedy}") from None
    except (pyarrow.ArrowException, EOFError, zlib.error, zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and of the kind its name says."
        ) from None


def _less_totals(batches: Iterator[RawBatch]) -> Iterator[RawBatch]:
    """The last two batches go together, so that the foot of the table has rows above it to be compared with."""
    held: list[RawBatch] = []
    for batch in batches:
        if len(batch.frame):
            held.append(batch)
        if len(held) > 2:
            yield without_totals(held.pop(0), is_last=False)
    yield without_totals(concat_batches(held), is_last=True)


def concat_batches(batches: list[RawBatch]) -> RawBatch:
    if not sum(len(batch.frame) for batch in batches):
        raise InputError("The table has no rows.")
    return replace(batches[0], frame=pl.concat([batch.frame for batch in batches], how="vertical_relaxed"))


def read_raw(table: Any, reading: ReadOptions) -> RawBatch:
    """The whole of a file, or of a frame in memory."""
    if not isinstance(table, str | os.PathLike):
        return concat_batches([from_memory(table)])
    batches, size = [], 0
    for batch in stream_raw(table, reading):
        batches.append(batch)
        size += (
            int(batch.frame.estimated_size())
            + 16 * len(batch.frame) * (batch.separator is not None) * batch.frame.width
        )
        require_memory(
            size * TYPING_ROOM,
            f"Reading {table}",
            "Use a sample of its rows or fewer columns; `predict` streams any size.",
        )
    return concat_batches(batches)


class RowGroup(NamedTuple):
    """One row group of a Parquet file, which can be read by itself."""

    fragment: Any
    schema: Any
    first_row: int

    def cells(self) -> Iterator[RawBatch]:
        import pyarrow.dataset

        lean = pyarrow.dataset.ParquetFragmentScanOptions(pre_buffer=False, use_buffered_stream=True)
        options = {"batch_readahead": 0, "use_threads": False, "fragment_scan_options": lean}
        first_row = self.first_row
        for batch in self.fragment.to_batches(
            schema=self.schema, batch_size=1 + BATCH_CELLS // len(self.schema), **options
        ):
            if batch.num_rows:
                yield replace(from_memory(batch), first_row=first_row)
            first_row += batch.num_rows


def parquet_row_groups(path: Path) -> list[RowGroup]:
    import pyarrow.dataset

    files = sorted(path.rglob("[!._]*")) if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() in PARQUET_SUFFIXES and file.is_file()]
    if not files:
        raise InputError(f"{path} is neither a Parquet file nor a folder of them.")
    files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))  # part.2 before part.10
    # Folders such as region=north hold a column of their own.
    layout = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
    with _read_errors(path):
        dataset, pieces, rows = pyarrow.dataset.dataset(list(map(str, files)), **layout), [], 0
        schema = pyarrow.schema(
            field for field in dataset.schema if not re.fullmatch(r"__\w+__", field.name)
        )  # pandas' index
        for fragment in (part for file in dataset.get_fragments() for part in file.split_by_row_group()):
            pieces.append(RowGroup(fragment, schema, rows))
            rows += fragment.count_rows()
    if not rows:
        raise InputError("The table has no rows.")
    return pieces


def _sheet(path: Path, sheet: str | None) -> RawBatch:
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_SHEET_BYTES:
                raise InputError(f"{path} unpacks to over 2 GB, the limit for a workbook. Save it as CSV or Parquet.")
    try:
        book = fastexcel.read_excel(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are: {', '.join(book.sheet_names)}.")
        if sheet is None:
            sizes = [
                book.load_sheet(name, header_row=None, n_rows=0).total_height
                for name in book.sheet_names[: 100 * (len(book.sheet_names) > 1)]
            ]
            sheet = book.sheet_names[sizes.index(max(sizes)) if sizes else 0]
            if sum(map(bool, sizes)) > 1:
                note(f"Reading the longest sheet, {sheet!r}. Choose another with --sheet.")
        text, numbers = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}. Save it again as xlsx."
        ) from None
    # As text, numbers come rounded to nine decimals, and dates with a time of day.
    frame = pl.DataFrame([_restored(*pair) for pair in zip(text, numbers, strict=True)])
    head = [[cell or "" for cell in row] for row in frame.head(HEAD_ROWS).iter_rows()]
    header = find_header(head)
    body = frame[header.body :]
    filled = body.select(HAS_CONTENT).to_series().arg_true()
    return concat_batches(
        [
            RawBatch(
                named(body, header.names, head[header.body :]), 0, lambda row: f"row {filled[row] + header.body + 1}"
            )
        ]
    )


def _restored(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = text.cast(pl.Float64, strict=False) != numbers
    cells = (
        pl.when(rounded)
        .then(numbers.cast(pl.String))
        .otherwise(text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))
    )
    return pl.select(cells).to_series().alias(text.name)
