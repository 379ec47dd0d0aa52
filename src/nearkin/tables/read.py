"""Whole tables, typed: for the user, and for training."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.cells import Reading
from nearkin.tables.columns import Typist
from nearkin.tables.files import read_cells
from nearkin.tables.guessing import guess_kind, infer_table
from nearkin.tables.repeats import group_numbers
from nearkin.tables.spelling import find_column, tidy
from nearkin.tables.table import IDENTIFIER, Column, ColumnType, Table
from nearkin.tables.target import Target, read_target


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
    reading = Reading(encoding, decimal, date_order, sheet, types or {})
    cells = read_cells(path, reading)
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


@dataclass(frozen=True)
class Dataset:
    table: Table
    target: Target
    rows_without_target: int
    row_numbers: np.ndarray  # in the table as given
    dropped: list[str]
    groups: Column | None
    times: np.ndarray | None

    @property
    def group_numbers(self) -> np.ndarray | None:
        return None if self.groups is None else group_numbers(self.groups.values, self.groups.missing)


def read_dataset(
    source: Any,
    target: str,
    reading: Reading,
    drop: Iterable[str] | str = (),
    task: str | None = None,
    positive: Any = None,
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    cells = read_cells(source, reading)
    names = cells.frame.columns
    target = find_column(target, names, "target column")
    group, time = (None if name is None else find_column(name, names) for name in (group, time))
    dropped = [find_column(name, names) for name in ([drop] if isinstance(drop, str) else drop)]
    if target in (*dropped, group, time):
        raise InputError(f"{target!r} is the target, so it cannot also be dropped, the group or the time.")
    outcome, rows = read_target(cells, target, reading, task, positive)
    typist, groups, times, identifier = Typist(cells, reading), None, None, {}
    if group is not None:
        groups = typist.read(ColumnType(group, "category")).take(rows)
        if group not in dropped:  # its values never recur across a split, so they could teach nothing
            identifier = {group: typist.read(ColumnType(group, "ignored", reason=IDENTIFIER))}
    if time is not None:
        column = typist.read(ColumnType(time, "number" if guess_kind(cells.frame[time]) == "number" else "date"))
        if column.missing[rows].any():
            raise cells.refuse(time, int(rows[column.missing[rows].argmax()]), "is blank, but every row needs a time.")
        times = column.values[rows]
    table = infer_table(cells, reading, skip=[target, *dropped, *identifier])
    table = Table(identifier | table.columns, table.rows)
    left_out = table.rows - len(rows)
    return Dataset(table.take(rows) if left_out else table, outcome, left_out, rows, dropped, groups, times)
