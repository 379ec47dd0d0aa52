"""`read_table`: a whole file as a typed frame."""

import os
from collections.abc import Mapping

import polars as pl

from nearkin.runtime.docstrings import entries
from nearkin.tables.infer import infer_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ReadOptions
from nearkin.tables.spelling import tidy

READ_OPTION_DOCS = entries("""
    encoding : str, default="utf-8"
        Encoding of a CSV or TSV file, such as "cp1252" or "utf-16". It is never guessed.
    decimal : {".", ","}, default=None
        The decimal mark, for numbers such as 1,234 that can be read either way. None takes it from the other cells,
        and refuses the table if they do not show it.
    date_order : {"dmy", "mdy"}, default=None
        Whether the day or the month comes first in dates such as 01/02/2024. None takes it from the other cells, and
        refuses the table if they do not show it.
    sheet : str, default=None
        Name of the sheet to read from a workbook. None reads the longest.
    types : dict, default=None
        Maps a column's name to "number", "category", "date", "text" or "ignored". The types of the other columns are
        inferred from their cells.
""")


def read_table(
    path: str | os.PathLike,
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    types: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Read CSV or TSV (also gzipped), Parquet or xlsx into a typed polars frame, or refuse it with the cause.

    `decimal` ("." or ",") and `date_order` ("dmy" or "mdy") settle what the file leaves ambiguous.
    `types` maps a column to "number", "category", "date", "text" or "ignored".
    """
    reading = ReadOptions(encoding, decimal, date_order, sheet, types or {})
    cells = read_raw(path, reading)
    columns, frame = [], cells.frame.clone()
    for name, column in infer_table(cells, reading).columns.items():
        given = frame[name]
        series = column.series() if given.dtype == pl.String or name in reading.types else given
        if series.dtype == given.dtype == pl.String and series.str.contains(r"^\d+$").any():
            series = tidy(given)  # a model takes 007 and 7 for one category, but they are not one cell
        if series.dtype == pl.String and column.type.kind == "ignored":
            whole = series.cast(pl.Int64, strict=False)
            series = whole if whole.cast(pl.String).equals(series) and series.count() else series
        columns.append(series)
    return pl.DataFrame(columns)
