"""A table's cells before they are typed, and the options that say how to read them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nearkin.runtime.errors import InputError, require, require_one_of
from nearkin.tables.spelling import check_distinct, tidy_name

if TYPE_CHECKING:
    import pandas
    import pyarrow

ColumnKind: TypeAlias = Literal["number", "category", "date", "text", "ignored"]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]

ColumnLike: TypeAlias = pl.Series | ArrayLike | Sequence[object]  # a list may mix cells of any type
TableLike: TypeAlias = Union[
    pl.DataFrame,
    pl.LazyFrame,
    "pandas.DataFrame",
    "pyarrow.Table",
    "pyarrow.RecordBatch",
    Mapping[str, ColumnLike],
    np.ndarray,
    Sequence[Sequence[object]],
]

KINDS: tuple[ColumnKind, ...] = get_args(ColumnKind)
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    types: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "decimal", "'.' or ','", self.decimal)
        require(self.date_order in (None, *DATE_ORDERS), "date_order", "'dmy' or 'mdy'", self.date_order)
        require(isinstance(self.types, Mapping), "types", "a dict from column to type", self.types)
        for name, kind in self.types.items():
            require_one_of(f"type of {name}", kind, KINDS)


@dataclass(frozen=True)
class RawBatch:
    """Some consecutive rows of a table. Text files give text throughout; other sources keep their own types."""

    frame: pl.DataFrame
    first_row: int = 0
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"  # from a row of the whole table to words for the user
    separator: str | None = None

    def refuse(self, column: str, row: int, problem: str) -> InputError:
        value = str(self.frame[column][row])
        return InputError(f"Column {column!r}, {self.locate(self.first_row + row)}: {value[:60]!r} {problem}")


def from_memory(table: Any) -> RawBatch:
    """From a pandas, polars or Arrow frame, a dict of columns, or a 2-D array."""
    pandas = sys.modules.get("pandas")
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if pandas and isinstance(table, pandas.DataFrame):
        columns = [(name, as_series(table.iloc[:, number])) for number, name in enumerate(table.columns)]
    elif isinstance(table, Mapping):
        columns = [(name, as_series(values)) for name, values in table.items()]
    elif hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns"):
        columns = [(series.name, series) for series in pl.DataFrame(table)]
    else:
        array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        require(array.ndim == 2, "X", "a data frame or a 2-D array", type(table))
        columns = [(f"x{number}", as_series(values)) for number, values in enumerate(array.T)]
    names = [tidy_name(name) or f"column_{number + 1}" for number, (name, _) in enumerate(columns)]
    check_distinct(names)
    return RawBatch(pl.DataFrame([series.alias(name) for name, (_, series) in zip(names, columns, strict=True)]))


def as_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if not hasattr(values, "dtype"):
        values = np.array(values, dtype=object)
    if isinstance(values, np.ndarray) and values.dtype.kind not in "O":
        return pl.Series(values)
    kind = str(getattr(getattr(values.dtype, "categories", values), "dtype", ""))
    if kind.startswith(("period", "interval")):  # pandas' own types, which polars cannot look into
        values = values.astype(str).where(values.notna(), None)
    import pyarrow

    try:
        return pl.Series(pyarrow.array(values, from_pandas=True))
    except (pyarrow.ArrowException, OverflowError):  # mixed Python objects, which are then typed like text
        return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
