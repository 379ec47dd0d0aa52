"""`read_table`: a whole file as a typed frame."""

from __future__ import annotations

import os
from collections.abc import Mapping

import polars as pl

from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.tables.infer import infer_table
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ColumnKind, DateOrder, DecimalMark, ReadOptions
from nearkin.tables.spelling import BLANKS, blanks_to_null, find_column, trim
from nearkin.tables.table import Column
from nearkin.tables.times import seconds_to_durations

READ_OPTION_DOCS = entries("""
    encoding : str, default="utf-8"
        Encoding of a CSV or TSV file, such as "cp1252" or "utf-16". It is never guessed.
    decimal : {".", ","}, default=None
        The decimal mark. A number written with the other one is refused. None takes it from the cells, and refuses the
        table if some, such as 1,234, can be read either way and no others show which.
    date_order : {"dmy", "mdy"}, default=None
        Whether the day or the month comes first in dates such as 01/02/2024. A date in the other order is refused. None
        takes it from the cells, and refuses the table if they do not show it.
    sheet : str, default=None
        Name of the sheet to read from a workbook. None reads the longest visible one.
    types : dict, default=None
        Maps a column's name to "number", "category", "date", "text" or "ignored". The types of the other columns are
        inferred from their cells.
""")


@shared_docs(READ_OPTION_DOCS)
def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
    types: Mapping[str, ColumnKind] | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file into a typed polars frame, or refuse it with the cause.

    The file may be as people save it: with any usual separator, titles above the header, totals at the foot, decimal
    commas, currency, and dates in many spellings. docs/files.md lists them. What is left out is noted on the
    "nearkin" logger.

    Parameters
    ----------
    path : str or path-like
        The file, whose suffix gives its format, or a folder of Parquet files. CSV and TSV may be gzipped.
    {encoding}
    {decimal}
    {date_order}
    {sheet}
    {types}

    Returns
    -------
    table : polars.DataFrame
        Every column of the file, with null for a blank. Text that holds numbers, dates or times is converted, and
        each category gets its commonest spelling.
        A Parquet column that is not text keeps its type, unless `types` names it.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous. The message names the column, the line and the remedy.

    Examples
    --------
    >>> from pathlib import Path
    >>> from nearkin import read_table
    >>> lines = ["id;spent;joined", "007;1.200,50 €;31.01.2024", "008;n/a;01.02.2024"]
    >>> _ = Path("customers.csv").write_text("\\n".join(lines), encoding="utf-8")
    >>> read_table("customers.csv").rows()
    [('007', 1200.5, datetime.date(2024, 1, 31)), ('008', None, datetime.date(2024, 2, 1))]

    Where no cell shows whether the day or the month comes first, say which:

    >>> _ = Path("visits.csv").write_text("day\\n01/02/2024\\n03/04/2024\\n")
    >>> read_table("visits.csv", date_order="mdy")["day"].to_list()
    [datetime.date(2024, 1, 2), datetime.date(2024, 3, 4)]
    """
    options = ReadOptions(encoding, decimal, date_order, sheet, types or {})
    batch = read_raw(path, options)
    raw = {name: batch.column(name) for name in batch.frame.columns}  # `infer_table` empties the batch
    table = infer_table(batch, options, for_model=False)
    typed = {find_column(name, raw) for name in options.types}
    return pl.DataFrame(
        {name: _output_series(column, raw[name], name in typed) for name, column in table.columns.items()}
    )


def _output_series(column: Column, raw: pl.Series, has_given_type: bool) -> pl.Series:
    """One column of the result, from its typed form and its `raw` cells."""
    is_raw_text = raw.dtype == pl.String
    series = column.series() if is_raw_text or has_given_type else raw
    if is_raw_text and column.type.style.duration:
        return seconds_to_durations(series)
    if series.dtype != pl.String:
        return series
    if is_raw_text and series.str.contains(r"^\d[\d-]*$").any():
        # A model may take 7 and 7.0, or a ZIP+4 and its ZIP code, for one category, but they are not one cell.
        series = blanks_to_null(trim(raw), BLANKS, column.type.style.kept)
    return _as_integers_if_lossless(series) if column.type.kind == "ignored" else series


def _as_integers_if_lossless(text: pl.Series) -> pl.Series:
    """IDs as integers, unless that changes how one is written."""
    integers = text.cast(pl.Int64, strict=False)
    return integers if text.count() and integers.cast(pl.String).equals(text) else text
