"""Reading a Parquet file, or a folder of them, a row group at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow

from nearkin.runtime.errors import InputError
from nearkin.tables.io.errors import explain_read_errors
from nearkin.tables.raw import RawBatch, from_memory

if TYPE_CHECKING:
    import pyarrow.dataset  # slow to import, so the functions that need it do so themselves

PARQUET_SUFFIXES = (".parquet", ".pq")
CELLS_PER_BATCH = 1 << 20
VISIBLE_FILES = "[!._]*"  # writers keep their own records in such files as _SUCCESS and .part-0.crc
PANDAS_INDEX = re.compile(r"__\w+__")  # the name of a column such as __index_level_0__


class RowGroup(NamedTuple):
    """One row group of a Parquet file, which can be read by itself, even in another process."""

    fragment: "pyarrow.dataset.ParquetFileFragment"
    schema: pyarrow.Schema  # that of the whole table
    first_row: int  # its index in the whole table

    def batches(self) -> Iterator[RawBatch]:
        """Its rows in batches, with nothing read ahead, so that memory does not grow with the group."""
        import pyarrow.dataset

        record_batches = self.fragment.to_batches(
            schema=self.schema,
            batch_size=1 + CELLS_PER_BATCH // len(self.schema),
            batch_readahead=0,
            use_threads=False,
            fragment_scan_options=pyarrow.dataset.ParquetFragmentScanOptions(
                pre_buffer=False, use_buffered_stream=True
            ),
        )
        first_row = self.first_row
        for record_batch in record_batches:
            if record_batch.num_rows:
                yield replace(from_memory(record_batch), first_row=first_row)
            first_row += record_batch.num_rows


def parquet_row_groups(path: Path) -> list[RowGroup]:
    """The row groups of a file or a folder, in order. Only their metadata is read."""
    row_groups = []
    n_rows = 0
    files = _find_files(path)
    with explain_read_errors(path):
        dataset = _open_dataset(path, files)
        schema = _table_schema(dataset)
        for file in dataset.get_fragments():
            for fragment in file.split_by_row_group():
                row_groups.append(RowGroup(fragment, schema, n_rows))
                n_rows += fragment.count_rows()
    if not n_rows:
        raise InputError("The table has no rows.")
    return row_groups


def _find_files(path: Path) -> list[str]:
    """The Parquet files at or under `path`, in the order of their rows."""
    candidates = sorted(path.rglob(VISIBLE_FILES)) if path.is_dir() else [path]
    files = [str(file) for file in candidates if file.suffix.lower() in PARQUET_SUFFIXES and file.is_file()]
    if not files:
        raise InputError(f"{path} is neither a Parquet file nor a folder of them.")
    return sorted(files, key=_natural_sort_key)


def _natural_sort_key(name: str) -> str:
    """Pad numbers with zeros, so that part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _open_dataset(path: Path, files: list[str]) -> "pyarrow.dataset.Dataset":
    import pyarrow.dataset

    if path.is_dir():  # subfolders such as region=north hold a column of their own
        return pyarrow.dataset.dataset(files, partitioning="hive", partition_base_dir=str(path))
    return pyarrow.dataset.dataset(files)


def _table_schema(dataset: "pyarrow.dataset.Dataset") -> pyarrow.Schema:
    """The columns to read from every file."""
    return pyarrow.schema(field for field in dataset.schema if not PANDAS_INDEX.fullmatch(field.name))
