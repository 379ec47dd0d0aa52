"""Reading a Parquet file, or a folder of them, a row group at a time.

A folder's parts make one table with the columns of them all, each in a type that holds every part's cells.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
import pyarrow

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.arrow_types import MAX_DECIMAL_DIGITS, plain_series
from nearkin.tables.ids import as_text
from nearkin.tables.io.errors import explain_read_errors
from nearkin.tables.io.parts import find_parts, partition_cells
from nearkin.tables.raw import NoRowsError, RawBatch, is_unusable
from nearkin.tables.spelling import check_distinct, default_name, name_key, tidy_name
from nearkin.tables.table import EXACT_INTEGER_LIMIT

if TYPE_CHECKING:
    import pyarrow.dataset  # slow to import, so the functions that need it do so themselves

CELLS_PER_BATCH = 1 << 20
PANDAS_INDEX = re.compile(r"__(?:index_level_\d+|null_dask_index)__")


class Part(NamedTuple):
    """A file, or one row group of it. Its series are nameless, since polars takes names such as ^a$ for patterns."""

    fragment: "pyarrow.dataset.ParquetFileFragment"
    fields: dict[str, pyarrow.Field]  # by the column's tidy name
    partition: dict[str, pl.Series]  # the cell that a folder such as region=north gives to every row

    def dtypes(self) -> dict[str, pl.DataType]:
        """The type of each column. What the file holds comes before what its folders say."""
        dtypes = {name: plain_series(field, pyarrow.nulls(0, field.type)).dtype for name, field in self.fields.items()}
        keys = set(map(name_key, dtypes))
        return dtypes | {name: cell.dtype for name, cell in self.partition.items() if name_key(name) not in keys}

    def read(self, keys: Iterable[str]) -> Iterator[tuple[int, dict[str, pl.Series]]]:
        """Batches as their height and those of these columns that it has, by key. Nothing is read ahead."""
        import pyarrow.dataset

        keys = set(keys)
        fields = {name_key(name): field for name, field in self.fields.items() if name_key(name) in keys}
        record_batches = self.fragment.to_batches(
            batch_size=1 + CELLS_PER_BATCH // len(keys),
            schema=pyarrow.schema(fields.values()),
            batch_readahead=0,
            use_threads=False,
            fragment_scan_options=pyarrow.dataset.ParquetFragmentScanOptions(
                pre_buffer=False, use_buffered_stream=True
            ),
        )
        for batch in record_batches:
            if height := batch.num_rows:
                columns = {name_key(name): cell.new_from_index(0, height) for name, cell in self.partition.items()}
                for (key, field), array in zip(fields.items(), batch.columns, strict=True):
                    columns[key] = plain_series(field, array)
                yield height, columns


class RowGroup(NamedTuple):
    """One row group of a Parquet file, which can be read by itself, even in another process."""

    part: Part
    dtypes: dict[str, pl.DataType]  # those of the whole table, by name
    first_row: int  # its index in the whole table
    categorical: frozenset[str]

    def batches(self) -> Iterator[RawBatch]:
        """Its rows in batches, so that memory does not grow with the group."""
        keys = {name: name_key(name) for name in self.dtypes}
        first_row = self.first_row
        for height, columns in self.part.read(keys.values()):
            cells = {name: _as_type(columns.get(keys[name]), dtype, height) for name, dtype in self.dtypes.items()}
            yield RawBatch(pl.DataFrame(cells), first_row, categorical=self.categorical)
            first_row += height


def parquet_row_groups(path: Path) -> list[RowGroup]:
    """The row groups of a file or a folder, in order. Cells are read only of a column whose type differs by part."""
    with explain_read_errors(path):
        files = find_parts(path)
        parts = list(map(_open_part, files, partition_cells(path, files)))
        parts = [part for part in parts if part.fragment.metadata.num_rows]
        dtypes = _table_dtypes(parts)
        if not dtypes:
            raise NoRowsError("The table has no rows.")
        categorical = _dictionary_columns(parts[0])
        row_groups = []
        n_rows = 0
        for part in parts:
            for fragment in part.fragment.split_by_row_group():
                row_groups.append(RowGroup(part._replace(fragment=fragment), dtypes, n_rows, categorical))
                n_rows += fragment.count_rows()
    return row_groups


def _open_part(file: Path, partition: dict[str, pl.Series]) -> Part:
    import pyarrow.dataset
    import pyarrow.fs

    # In nanoseconds, the INT96 times of Spark and Hive would wrap round beyond the years 1677 to 2262.
    parquet = pyarrow.dataset.ParquetFileFormat(read_options={"coerce_int96_timestamp_unit": "us"})
    with explain_read_errors(file):
        fragment = parquet.make_fragment(str(file.absolute()), pyarrow.fs.LocalFileSystem())
        fields = [field for field in fragment.physical_schema if not PANDAS_INDEX.fullmatch(field.name)]
    names = [tidy_name(field.name) or default_name(index) for index, field in enumerate(fields)]
    check_distinct(names)
    return Part(fragment, dict(zip(names, fields, strict=True)), {tidy_name(n): cell for n, cell in partition.items()})


def _dictionary_columns(part: Part) -> frozenset[str]:
    """The columns that were categories when saved. Arrow records them all, but restores only those of text."""
    stored = (part.fragment.metadata.metadata or {}).get(b"ARROW:schema")
    schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(base64.b64decode(stored))) if stored else []
    return frozenset(tidy_name(field.name) for field in schema if pyarrow.types.is_dictionary(field.type))


def _table_dtypes(parts: list[Part]) -> dict[str, pl.DataType]:
    """Every part's columns, as they are first spelled, with a note if some parts lack any."""
    names: dict[str, str] = {}
    dtypes = defaultdict(list)
    for part in parts:
        for name, dtype in part.dtypes().items():
            dtypes[names.setdefault(name_key(name), name)].append(dtype)
    if partial := [name for name, found in dtypes.items() if len(found) < len(parts)]:
        note(f"Some parts lack these columns, which are blank in their rows: {', '.join(partial)}.")
    return {name: found[0] if len(set(found)) == 1 else _common_dtype(name, parts) for name, found in dtypes.items()}


def _common_dtype(name: str, parts: list[Part]) -> pl.DataType:
    """A type that holds the cells of a column in every part, which is text if no other does."""
    key = name_key(name)
    found = set()
    has_long_integers = False
    for series in (columns[key] for part in parts for _, columns in part.read([key]) if key in columns):
        if series.count():
            found.add(series.dtype)
            if series.dtype.is_integer() or series.dtype.is_decimal():
                has_long_integers |= (series.cast(pl.Float64).abs() >= EXACT_INTEGER_LIMIT).any()
    if len(found) <= 1:
        return found.pop() if found else pl.Null()
    if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in found):
        if any(dtype.is_float() for dtype in found):
            return pl.String() if has_long_integers else pl.Float64()
        if wide := _wide_number_type(found):
            return wide
    elif all(dtype in (pl.Date, pl.Datetime) for dtype in found):
        zones = {getattr(dtype, "time_zone", None) for dtype in found}
        return pl.Datetime("us", zones.pop() if len(zones) == 1 else "UTC")
    elif not any(is_unusable(dtype) or dtype == pl.Duration for dtype in found):
        return pl.String()
    return _supertype(name, found)


def _wide_number_type(dtypes: set[pl.DataType]) -> pl.DataType | None:
    """For the mixes of integers and decimals that polars 1 would give a type with too few digits."""
    scales = [dtype.scale for dtype in dtypes if isinstance(dtype, pl.Decimal)]
    if scales and pl.Boolean() not in dtypes:
        return pl.Decimal(MAX_DECIMAL_DIGITS, max(scales))
    if not scales and pl.UInt64() in dtypes and any(dtype.is_signed_integer() for dtype in dtypes):
        return pl.Int128()
    return None


def _supertype(name: str, dtypes: set[pl.DataType]) -> pl.DataType:
    """The type to which polars widens these, if they are all numbers or all of one family, such as lists."""
    are_numbers = all(dtype.is_numeric() or dtype == pl.Boolean for dtype in dtypes)
    if are_numbers or len({dtype.base_type() for dtype in dtypes}) == 1:
        with suppress(pl.exceptions.PolarsError):
            return pl.concat([pl.DataFrame(schema={"": dtype}) for dtype in dtypes], how="vertical_relaxed").dtypes[0]
    listed = " and ".join(sorted(map(str, dtypes)))
    raise InputError(f"Column {name!r} holds {listed} in different parts. Save it with one type, or leave it out.")


def _as_type(series: pl.Series | None, dtype: pl.DataType, height: int) -> pl.Series:
    if series is None or not series.count():
        return pl.Series(dtype=dtype).clear(height)
    if dtype == pl.String and series.dtype.is_float():  # so that 7.0 is the 7 of another part
        return as_text(series)
    return series.cast(dtype)
