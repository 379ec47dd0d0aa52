"""Writing tables a batch at a time: the way in to the writers beside it."""

import functools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, Protocol

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.files import atomic_write
from nearkin.runtime.progress import note
from nearkin.tables.io.write_delimited import write_delimited
from nearkin.tables.io.write_workbook import write_workbook
from nearkin.tables.raw import SOURCE_ROW, RawBatch, is_unusable
from nearkin.tables.result_columns import INPUT_SUFFIX
from nearkin.tables.spelling import name_key

NO_SOURCE = RawBatch(pl.DataFrame())


class Writer(Protocol):
    def __call__(self, frames: Iterable[pl.DataFrame], source: RawBatch = NO_SOURCE) -> None:
        """`source` is any batch of the file that the cells came from."""


def with_results(batch: RawBatch, results: list[pl.Series]) -> pl.DataFrame:
    """The cells, then the results. An input column with a result's name keeps its cells under another.

    A workbook's rows also get a `SOURCE_ROW`, which is not written.

    >>> with_results(RawBatch(pl.DataFrame({"id": [7], "Prediction": ["?"]})), [pl.Series("prediction", [1])]).columns
    ['id', 'Prediction (input)', 'prediction']
    >>> with_results(RawBatch(pl.DataFrame({"Size (input)": [7], "size": [2]})), [pl.Series("size", [1])]).columns
    ['Size (input)', 'size (input) (input)', 'size']
    """
    result_names = {series.name for series in results}
    taken = set(map(name_key, batch.frame.columns))
    new_names = {}
    for name in batch.frame.columns:
        if name_key(name) not in result_names:
            continue
        new_name = name
        while name_key(new_name) in taken:
            new_name += INPUT_SUFFIX
        new_names[name] = new_name
        if batch.first_row == 0:  # once for the file
            note(f"The input's column {name!r} is written as {new_name!r}.")
    if batch.find_text_cells:
        results = [*results, pl.int_range(len(batch.frame), eager=True).alias(SOURCE_ROW) + batch.first_row]
    return batch.frame.rename(new_names).hstack(results)


def writer_for(path: Path | None) -> Writer:
    """A function that writes batches to `path` whole or not at all, or as CSV to standard output.

    An unknown suffix is refused at once, before the work of making the batches.
    """
    if path is None:
        return _print_csv
    write_format = WRITERS.get(path.suffix.lower())
    if write_format is None:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(WRITERS)}.")

    def write(frames: Iterable[pl.DataFrame], source: RawBatch = NO_SOURCE) -> None:
        with atomic_write(path) as file:
            write_format(frames, file, source)

    return write


def _with_simple_types(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame that CSV and xlsx can hold: categories and durations become text, and nested cells are refused."""
    for name, dtype in frame.schema.items():
        if is_unusable(dtype):
            raise InputError(
                f"Column {name!r} holds lists, records or bytes, which only Parquet keeps. Write a .parquet file."
            )
    return frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String), pl.col(pl.Duration).dt.to_string())


def _print_csv(frames: Iterable[pl.DataFrame], source: RawBatch = NO_SOURCE) -> None:
    """Whole or not at all, and without a byte-order mark, which the next program would take for part of a name."""
    if sys.stdout.buffer.isatty():  # nothing keeps those rows, and they are made safe for it as they are written
        _write_text(frames, sys.stdout.buffer, NO_SOURCE)
        return
    with tempfile.TemporaryFile() as file:
        _write_text(frames, file, NO_SOURCE)
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer)


def _write_text(frames: Iterable[pl.DataFrame], file: BinaryIO, source: RawBatch, separator: str = ",") -> None:
    """Excel takes a file for UTF-8 only if it has a byte-order mark, so it gets one if the source points to Excel."""
    with_mark = source.marked_encoding or source.from_workbook
    frames = (frame.drop(SOURCE_ROW, strict=False) for frame in frames)
    write_delimited(map(_with_simple_types, frames), file, separator, with_mark)


def _write_xlsx(frames: Iterable[pl.DataFrame], file: BinaryIO, source: RawBatch) -> None:
    write_workbook(map(_with_simple_types, frames), file, source)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO, source: RawBatch) -> None:
    import pyarrow.parquet

    tables = (frame.drop(SOURCE_ROW, strict=False).to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO, RawBatch], None]] = {
    ".csv": _write_text,
    ".tsv": functools.partial(_write_text, separator="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
