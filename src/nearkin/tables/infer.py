"""Guessing the type of each column, and which columns are of no use to a model."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.progress import note
from nearkin.tables.dates import read_dates
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.parse import GUESS_FROM, ColumnParser, share_read
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import blanked, find_column, tidy
from nearkin.tables.table import CONSTANT, DROPPED, EMPTY, IDENTIFIER, Column, ColumnType, Table

ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)(?:$|[\W_])|^(?:index|row|rownames|unnamed: \d+|e-?mail)$"
    r"|^(?:customer|cust|client|account|user|member|contact|donor|row|record|order|phone)[\W_]?(?:id|key|no|nr|num|number|code|ref|#)\.?$)"
    r"|[a-z]I[Dd]$"
)
BARE_ID_NAME = re.compile(r"(?i)customer|client|account|user|member|donor")
MOST_ROWS_PER_ID = 30  # a code that is shared more widely, such as a shop's, is a category


def guess_kind(series: pl.Series) -> str:
    """The type that the cells' form suggests. Codes, such as IDs, are categories here."""
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
        return "ignored"
    if series.dtype in (pl.Date, pl.Datetime):
        return "date"
    if series.dtype != pl.String:
        return "number" if series.dtype.is_numeric() or series.dtype.is_temporal() else "category"
    filled = series.filter(series.str.len_bytes() > 0)
    text = tidy(filled.gather_every(1 + len(filled) // GUESS_FROM)).drop_nulls()
    values = blanked(text, NUMBER_BLANKS).drop_nulls()
    if not len(values):
        return "category"
    if values.str.contains(r"^(?:0\d+|\d{16,})$").any() and values.str.contains(r"^\d+$").all():
        return "category"  # leading zeros, or more digits than a float keeps
    numeric = share_read(values, read_numbers, ".,")
    if numeric >= 0.5:
        rarest = values.value_counts()[:, 1].min()
        levels = numeric < 0.95 and values.n_unique() <= 12 and rarest >= 3  # type: ignore[operator]
        if levels:
            mix = "a few numbers with words, such as 1, 2 and 3+"
            note(f"Column {series.name!r} mixes {mix}, so it is read as categories.")
        return "category" if levels else "number"
    if share_read(values, read_dates, ("dmy", "mdy")) >= 0.5:
        return "date"
    words: float = values.str.count_matches(r"\s+").mean() + 1  # type: ignore[operator, assignment]
    return "text" if words >= 2.8 and values.n_unique() > max(12, 0.05 * len(values)) else "category"


def _inferred(typist: ColumnParser, name: str) -> Column:
    kind = guess_kind(series := typist.cells.frame[name])
    if kind == "ignored":
        return typist.read(ColumnType(name, kind))
    if kind in ("number", "category") and (ID_NAME.search(name) or BARE_ID_NAME.fullmatch(name)):
        numbers, distinct = typist.plain_numbers(name), series.n_unique()
        if numbers is None or not (numbers % 1 > 0).any():
            if distinct >= min(10, len(series)) and len(series) <= MOST_ROWS_PER_ID * distinct:
                return typist.read(ColumnType(name, "ignored", reason=IDENTIFIER))
            kind = "category"
    column = typist.read(ColumnType(name, kind))
    known = column.values[~column.missing]
    if not len(known) or (len(known) == len(series) and known.min() == known.max()):
        return replace(column, type=ColumnType(name, "ignored", reason=CONSTANT if len(known) else EMPTY))
    if kind == "category":
        one_each = len(known) >= 20 and known.max() + 1 > 0.9 * len(known)
    else:  # a run of row numbers, beside something else to learn from
        run = kind == "number" and len(known) >= 50 and np.ptp(known) == len(known) - 1 and not series.dtype.is_float()
        one_each = run and typist.width > 2 and len(np.unique(known)) == len(known)
    return typist.read(ColumnType(name, "ignored", reason=IDENTIFIER)) if one_each else column


def infer_table(cells: RawBatch, reading: ReadOptions, skip: Iterable[str] = ()) -> Table:
    """Each column is taken out of `cells` once it is typed, so that a large table is not held twice."""
    names, rows, typist = cells.frame.columns, len(cells.frame), ColumnParser(cells, reading)
    chosen = {find_column(name, names): kind for name, kind in reading.types.items()}
    columns = {}
    for name in names:
        if name in skip:
            continue
        if name in chosen:
            columns[name] = typist.read(
                ColumnType(name, chosen[name], reason=DROPPED if chosen[name] == "ignored" else None)
            )
        else:
            columns[name] = _inferred(typist, name)
        cells.frame.drop_in_place(name)
    return Table(columns, rows)
