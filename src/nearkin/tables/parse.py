"""From cells to typed columns: reading each as a type that is already known."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.dates import MICROSECONDS_A_DAY, date_orders, read_dates
from nearkin.tables.numbers import NUMBER_BLANKS, decimal_marks, read_numbers
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.spelling import blanked, name_key, tidy, value_keys
from nearkin.tables.table import IDENTIFIER, UNUSABLE, Column, ColumnType, Table

GUESS_FROM = 2000  # cells
LARGEST_NUMBER = 1e100


class ColumnParser:
    """Types the columns of one batch of cells. What one column shows about the file's habits settles the others."""

    def __init__(self, cells: RawBatch, reading: ReadOptions, shown_before: dict[str, set[str]] | None = None) -> None:
        self.cells, self.reading = cells, reading
        self.shown = {} if shown_before is None else shown_before
        self.width, self.sample = cells.frame.width, cells.frame.gather_every(1 + len(cells.frame) // GUESS_FROM)

    def distinct(self, name: str) -> tuple[pl.Series, np.ndarray]:
        """The column's distinct cells as tidy text, and which of them each row has. All slow work is done on those."""
        series = self.cells.frame[name]
        if series.dtype.is_float():
            series = series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        series = series.cast(pl.String).fill_null("")
        distinct = series.unique()
        return tidy(distinct), series.cast(pl.Enum(distinct)).to_physical().to_numpy()

    def plain_numbers(self, name: str) -> np.ndarray | None:
        """The column as floats, if that needs no interpreting."""
        series = self.cells.frame[name]
        if series.dtype == pl.String:
            if _strict_numbers(series.head(20)) is None or (numbers := _strict_numbers(series)) is None:
                return None
            unsure = self.cells.separator is not None or self.reading.decimal == ","
            return (
                None
                if unsure and _may_be_thousands(series.head(200)) is not False and _may_be_thousands(series)
                else numbers
            )
        if series.dtype in (pl.Duration, pl.Time):
            series = series.cast(pl.Duration("us")).to_physical() / 1e6
        return (
            series.cast(pl.Float64).to_numpy()
            if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)
            else None
        )

    def _file_shows(self, kind: str, evidence: Callable[[pl.Series], set[str]]) -> set[str]:
        if not self.shown.get(kind):
            samples = (tidy(series.unique()) for series in self.sample if series.dtype == pl.String)
            either = (read_numbers, ".,") if kind == "number" else (read_dates, ("dmy", "mdy"))
            self.shown[kind] = set().union(*(evidence(text) for text in samples if share_read(text, *either) > 0.9))
        return self.shown[kind]

    def _interpreted(self, column: ColumnType) -> Column:
        """Read numbers or dates by the convention that the column shows, or the user gave, or the file shows."""
        text, codes = self.distinct(column.name)
        text = blanked(text, NUMBER_BLANKS)
        read: Callable[[pl.Series, str], pl.Series]
        if column.kind == "number":
            read, evidence, options, given = read_numbers, decimal_marks, (".", ","), self.reading.decimal
            question = "can be read with a decimal mark or a thousands mark. Say which with --decimal . or --decimal ,"
        else:
            read, evidence, options, given = read_dates, date_orders, ("dmy", "mdy"), self.reading.date_order
            question = (
                "can be read with the day or the month first. Say which with --date-order dmy or --date-order mdy"
            )
        one, other = (read(text, option) for option in options)
        differ = (one != other).fill_null(False).to_numpy()
        # One column is read one way throughout, so a later batch is held to what an earlier one showed or assumed.
        shown = self.shown.get(f"column {column.name}") or evidence(text)
        if len(shown) == 2 and not (given or differ.any()) and column.kind == "number":
            values, convention = one.fill_null(other), None  # 1.5 beside 2,5: each cell is clear by itself
        elif len(shown) == 2:  # the cells that disagree with most are then refused below
            convention = given or options[other.null_count() < one.null_count()]
            values = one if convention == options[0] else other
        else:
            convention = next(iter(shown), None) or given or column.convention
            if convention is None and differ.any():
                convention = self._only(self._file_shows(column.kind, evidence))
                with_points = column.kind == "number" and not text.str.contains(",", literal=True).any()
                if convention is None and not (with_points and self.cells.separator != ";"):
                    raise self.cells.refuse(column.name, int(differ[codes].argmax()), question)
            values = other if convention == options[1] else one
        if convention and (shown or differ.any()):
            self.shown[f"column {column.name}"] = {convention}
        unread = (values.is_null() & text.is_not_null()).to_numpy()
        if unread.any():
            remedy = f"Correct or empty the cell, or train with another type, as in --type '{column.name}=category'."
            raise self.cells.refuse(
                column.name, int(unread[codes].argmax()), f"is not a {column.kind} like the rest. {remedy}"
            )
        # A convention is worth remembering only if it is one that another file from this source would share.
        telling = convention and (column.kind == "date" or text.str.contains(",", literal=True).any())
        return Column(replace(column, convention=convention if telling else None), values.to_numpy()[codes])

    @staticmethod
    def _only(options: set[str]) -> str | None:
        return next(iter(options)) if len(options) == 1 else None

    def _labelled(self, column: ColumnType) -> Column:
        text, codes = self.distinct(column.name)
        keys = text if column.kind != "category" else value_keys(text)
        # By key and then by how common the spelling is, so that each level's first spelling is its label.
        numbers = keys.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1
        order = np.lexsort((text.rank("ordinal", descending=True).to_numpy(), -np.bincount(codes), numbers))
        firsts = order[np.diff(numbers[order], prepend=-1) > 0]
        return Column(column, numbers[codes], text.gather(firsts), keys.gather(firsts))

    def read(self, column: ColumnType) -> Column:
        series = self.cells.frame[column.name]
        if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
            if column.kind != "ignored":
                raise InputError(f"Column {column.name!r} holds {series.dtype}, which is no {column.kind}. Drop it.")
            return Column(replace(column, reason=UNUSABLE), np.full(len(series), np.nan))
        if column.kind == "date" and series.dtype in (pl.Date, pl.Datetime):
            return Column(column, (series.cast(pl.Datetime("us")).dt.epoch("us") / MICROSECONDS_A_DAY).to_numpy())
        if column.reason == IDENTIFIER and series.dtype.is_integer() and (series.abs() < 2**53).all():
            return Column(column, series.cast(pl.Float64).to_numpy())
        if column.kind not in ("number", "date"):
            return self._labelled(column)
        plain = self.plain_numbers(column.name) if column.kind == "number" else None
        read = self._interpreted(column) if plain is None else Column(column, plain)
        if (vast := np.abs(read.values) > LARGEST_NUMBER).any():
            raise self.cells.refuse(
                column.name, int(vast.argmax()), "is infinite or beyond 1e100. Correct or empty it."
            )
        return read


def _strict_numbers(text: pl.Series) -> np.ndarray | None:
    numbers = text.cast(pl.Float64, strict=False)
    return None if numbers.count() < (text.str.len_bytes() > 0).sum() else numbers.to_numpy()


def _may_be_thousands(text: pl.Series) -> bool | None:
    """Whether every dot could be a thousands mark, as in 1.234. None if there is no dot."""
    dotted = text.filter(text.str.contains(".", literal=True))
    return dotted.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").all() if len(dotted) else None


def share_read(text: pl.Series, read: Callable[[pl.Series, str], pl.Series], options: Iterable[str]) -> float:
    one, other = (read(text, option).is_not_null() for option in options)
    return int((one | other).sum()) / max(1, text.count())


def read_as(
    cells: RawBatch, types: Iterable[ColumnType], reading: ReadOptions, shown_before: dict | None = None
) -> Table:
    """The columns of these `types`, found by name in any order or case."""
    here = {name_key(name): name for name in cells.frame.columns}
    if missing := [column.name for column in types if name_key(column.name) not in here]:
        raise InputError(f"The model needs columns that this table lacks: {', '.join(missing)}. Add or rename them.")
    typist = ColumnParser(cells, reading, shown_before)
    columns = {column.name: typist.read(replace(column, name=here[name_key(column.name)])) for column in types}
    return Table(columns, len(cells.frame))
