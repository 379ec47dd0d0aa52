"""Reading an exclusion file so that nobody in it is missed: every sheet, and first lines that are no header."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import without_notes
from nearkin.runtime.types import FilePath
from nearkin.tables.id_columns import ValueSample, rank_heading
from nearkin.tables.ids import as_text, id_keys
from nearkin.tables.io.delimited import DelimitedFile
from nearkin.tables.io.files import read_raw
from nearkin.tables.io.header import N_HEAD_ROWS, Row, find_header, has_content
from nearkin.tables.io.parts import PARQUET_SUFFIXES
from nearkin.tables.io.workbook import WORKBOOK_SUFFIXES, with_book
from nearkin.tables.raw import (
    ColumnLike,
    NoRowsError,
    ReadOptions,
    TableLike,
    as_series,
    is_unusable,
    series_name,
    with_named_index,
)
from nearkin.tables.spelling import default_name, safely_named

Excluded: TypeAlias = FilePath | TableLike | ColumnLike  # a file or table of customers, or just their IDs

MAX_SHAPES_COMPARED = 2000
# A separator, or a suffix that is not the end of an e-mail address.
LIKE_A_PATH = re.compile(r"^[^@]*(?:[/\\]|\.[a-z]{2,7}$)|\.(?:[ct]sv|txt|gz|xlsx|parquet)$", re.IGNORECASE)


class ExcludedTable(NamedTuple):
    name: str  # for messages
    columns: dict[str, pl.Series]


def exclusion_list(exclude: Excluded | Sequence[Excluded]) -> list[Excluded]:
    """A user's `exclude` as a list of files and tables. A list of IDs or e-mail addresses is one table."""
    if not isinstance(exclude, list | tuple):
        return [exclude]
    ids = [item for item in exclude if not _is_file_or_table(item)]
    if not ids:
        return list(exclude)
    if files := [item for item in exclude if _is_file_or_table(item)]:
        other = repr(files[0]) if isinstance(files[0], str | os.PathLike) else "a table"
        raise InputError(
            f"{option('exclude')} has {ids[0]!r}, which is no file, beside {other}, which does not look like an ID. "
            "Give IDs as a set of their own, as in exclude=[{'007', '012'}, 'opted_out.csv']."
        )
    return [exclude]


def _is_file_or_table(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike) or hasattr(item, "__len__")
    return bool(LIKE_A_PATH.search(item)) or os.path.exists(item)


def read_excluded(excluded: Excluded, encoding: str) -> list[ExcludedTable]:
    """One table, or one for each sheet of a workbook that has any cells."""
    if isinstance(excluded, str | os.PathLike):
        try:
            return _read_file(Path(excluded), encoding)
        except InputError as error:
            if encoding != ReadOptions().encoding:  # which was given for the table to score
                return read_excluded(excluded, ReadOptions().encoding)
            raise InputError(f"In the {option('exclude')} file {excluded}: {error}") from None
    to_frame = getattr(excluded, "to_frame", None)
    if to_frame and rank_heading(series_name(getattr(excluded, "index", None))):  # a pandas series by customer
        return read_excluded(to_frame(series_name(excluded) or "value"), encoding)
    if isinstance(excluded, Mapping | pl.LazyFrame) or hasattr(excluded, "columns"):
        columns = _read_columns(cast(TableLike, with_named_index(excluded)), ReadOptions())
        columns = _with_first_rows(columns, list(columns), [list(columns)])
    else:
        ids = list(excluded) if isinstance(excluded, set | frozenset) else excluded
        columns = {series_name(ids) or default_name(0): as_series(cast(ColumnLike, ids))}
    return [ExcludedTable("the excluded table", columns)]


def shapes(keys: pl.Series) -> set[str]:
    """The forms that the keys have, such as a-9 for "cu-1042"."""
    return set(shape_of(keys.drop_nulls().head(MAX_SHAPES_COMPARED)))


def shape_of(keys: pl.Series) -> pl.Series:
    return keys.str.replace_all(r"\pL+", "a").str.replace_all(r"\d+", "9")


def _read_file(path: Path, encoding: str) -> list[ExcludedTable]:
    sheets = _heads_of_sheets(path) if path.suffix.lower() in WORKBOOK_SUFFIXES and path.is_file() else {}
    tables = []
    for sheet in sheets or [None]:
        columns = _read_columns(path, ReadOptions(encoding, sheet=sheet))
        with without_notes():  # reading the columns has made them
            if sheet is not None:
                head = sheets[sheet]
            elif path.is_dir() or path.suffix.lower() in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES):
                head = [list(columns)]
            else:
                file = DelimitedFile(path, encoding)
                head = [record.fields for record in file.file.head(file.separator, N_HEAD_ROWS)]
            header = find_header(head)
        names = [name or default_name(index) for index, name in enumerate(header.names)]
        columns = _with_first_rows(columns, names, head[: header.body_start])
        tables.append(ExcludedTable(f"sheet {sheet!r} of {path}" if len(sheets) > 1 else str(path), columns))
    return tables


def _heads_of_sheets(path: Path) -> dict[str, list[Row]]:
    """The first rows of each sheet that has any, hidden or not."""
    import fastexcel

    def heads(book: fastexcel.ExcelReader) -> dict[str, list[Row]]:
        found = {}
        for name in book.sheet_names:
            frame = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            rows = [[cell or "" for cell in row] for row in frame.head(N_HEAD_ROWS).iter_rows()]
            if any(map(has_content, rows)):
                found[name] = rows
        return found

    return with_book(path, heads)


def _read_columns(table: Path | TableLike, options: ReadOptions) -> dict[str, pl.Series]:
    try:
        frame = read_raw(table, options).frame
    except NoRowsError as error:
        return {name: pl.Series(dtype=pl.String) for name in error.names or [default_name(0)]}
    columns = {cells.name: safely_named(cells) for cells in frame if not is_unusable(cells.dtype)}
    strays = [name for index, name in enumerate(columns) if index and name == default_name(index)]  # of "7," and "8,"
    return {name: cells for name, cells in columns.items() if name not in strays or id_keys(cells).count()}


def _with_first_rows(columns: dict[str, pl.Series], names: list[str], above: list[Row]) -> dict[str, pl.Series]:
    """If the header is really someone's row, the columns with the rows `above` their cells, and without headings."""
    headings = [name for index, name in enumerate(names) if name in columns and name != default_name(index)]
    if any(map(rank_heading, headings)) or not any(_is_cell_of(name, columns[name]) for name in headings):
        return columns
    whole = {}
    for index, name in enumerate(names):
        if name in columns:
            first = pl.Series([row[index] if index < len(row) else None for row in above], dtype=pl.String)
            whole[default_name(index)] = pl.concat([first, as_text(columns[name])])
    return whole


def _is_cell_of(heading: str, cells: pl.Series) -> bool:
    """Whether a heading is an e-mail address, or a code like those under it."""
    cell = pl.Series([heading])
    is_code = any(map(str.isdigit, heading)) and (cells.is_empty() or shapes(id_keys(cell)) & shapes(id_keys(cells)))
    return bool(is_code) or ValueSample(cell).holds_emails
