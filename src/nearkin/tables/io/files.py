"""Reading a file of any supported format as raw batches: the way in to the readers beside it."""

import os
from collections.abc import Iterator
from pathlib import Path

from nearkin.runtime.errors import InputError
from nearkin.runtime.forks import refuse_if_forked
from nearkin.runtime.memory import require_memory
from nearkin.tables.io.delimited import DelimitedFile
from nearkin.tables.io.errors import explain_read_errors
from nearkin.tables.io.parquet import parquet_row_groups
from nearkin.tables.io.parts import PARQUET_SUFFIXES
from nearkin.tables.io.totals import drop_totals
from nearkin.tables.io.workbook import WORKBOOK_SUFFIXES, read_sheet
from nearkin.tables.raw import RawBatch, ReadOptions, TableLike, concat_batches, from_memory

STRING_VIEW_BYTES = 16  # what polars spends on each cell of text, beyond its `estimated_size`
PARSING_HEADROOM = 1.3  # memory for the cells and the columns typed from them, as a multiple of the cells'


def stream_raw(source: str | os.PathLike[str], options: ReadOptions) -> Iterator[RawBatch]:
    """Batches of rows, in memory that does not grow with a CSV or Parquet file. The suffix gives the format."""
    refuse_if_forked()
    path = Path(source)
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or device, which cannot be read twice. Save the table to a file first.")
    with explain_read_errors(path, options.encoding):
        if path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES:
            for row_group in parquet_row_groups(path):
                yield from row_group.batches()
        elif path.suffix.lower() in WORKBOOK_SUFFIXES:
            sheet = read_sheet(path, options.sheet)
            yield from drop_totals(lambda: [sheet])
        else:
            yield from drop_totals(DelimitedFile(path, options.encoding).batches)


def read_raw(source: str | os.PathLike[str] | TableLike, options: ReadOptions) -> RawBatch:
    """The whole of a file, or of a table in memory, as one batch. A file too large for memory is refused."""
    if not isinstance(source, str | os.PathLike):
        return concat_batches([from_memory(source)])
    batches = []
    n_bytes = 0
    for batch in stream_raw(source, options):
        batches.append(batch)
        n_bytes += _size_in_memory(batch)
        require_memory(
            n_bytes * PARSING_HEADROOM,
            f"Reading {source}",
            "Use a sample of its rows or fewer columns; `predict` streams any size.",
        )
    return concat_batches(batches)


def _size_in_memory(batch: RawBatch) -> int:
    n_bytes = int(batch.frame.estimated_size())
    if batch.separator is not None:  # from a text file
        n_bytes += STRING_VIEW_BYTES * batch.frame.height * batch.frame.width
    return n_bytes
