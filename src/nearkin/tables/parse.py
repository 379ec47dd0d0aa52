"""From raw cells to typed columns, when the type of each is already known."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.conventions import NOTATIONS, Readings, SettledConventions
from nearkin.tables.dates import datetimes_to_days
from nearkin.tables.numbers import NUMBER_BLANKS, cast_numbers, dots_may_mark_thousands
from nearkin.tables.raw import ColumnKind, Convention, RawBatch, ReadOptions, is_unusable
from nearkin.tables.spelling import blanks_to_null, name_key, tidy, value_keys
from nearkin.tables.table import EXACT_INTEGER_LIMIT, IDENTIFIER, UNUSABLE, Column, ColumnType, Table

MAX_SAMPLE_CELLS = 2000  # of a column, to guess its type or its convention from
MAX_MAGNITUDE = 1e100
MIN_SHARE_FOR_EVIDENCE = 0.9  # of a column's cells must be readable for its convention to bear on other columns


class DistinctCells(NamedTuple):
    """A column as its distinct cells, so that slow work on text is done once for each."""

    text: pl.Series  # tidy, and null for a blank
    codes: np.ndarray  # for each row, the index of its cell in `text`

    @classmethod
    def of(cls, series: pl.Series) -> "DistinctCells":
        if series.dtype.is_float():
            series = series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        series = series.cast(pl.String).fill_null("")
        distinct = series.unique()
        return cls(tidy(distinct), series.cast(pl.Enum(distinct)).to_physical().to_numpy())

    def first_row(self, is_chosen: pl.Series) -> int:
        """The first row that holds one of the chosen distinct cells."""
        return int(is_chosen.to_numpy()[self.codes].argmax())

    def has_commas(self) -> bool:
        return self.text.str.contains(",", literal=True).any()


class ColumnParser:
    """Reads the columns of one batch as given types. `settled` carries conventions over from earlier batches.

    Here one column shows that the comma is the decimal mark, which settles the other:

    >>> batch = RawBatch(pl.DataFrame({"spent": ["1,234", "5,678"], "rate": ["0,5", "1,25"]}))
    >>> column = ColumnParser(batch, ReadOptions()).read(ColumnType("spent", "number"))
    >>> column.values.tolist(), column.type.convention
    ([1.234, 5.678], ',')
    """

    def __init__(self, batch: RawBatch, options: ReadOptions, settled: SettledConventions | None = None) -> None:
        self.batch = batch
        self.options = options
        self._settled = SettledConventions() if settled is None else settled
        # Taken now, because `infer_table` removes columns from the batch as it goes.
        self.n_columns = batch.frame.width
        self._sample = batch.frame.gather_every(sample_step(len(batch.frame)))

    def read(self, column_type: ColumnType) -> Column:
        """The batch's column of that name as that type. A cell that does not fit is refused."""
        series = self.batch.frame[column_type.name]
        if is_unusable(series.dtype):
            return _unusable_column(column_type, series)
        if column_type.kind == "date" and series.dtype in (pl.Date, pl.Datetime):
            return Column(column_type, datetimes_to_days(series).to_numpy())
        if column_type.reason == IDENTIFIER and _floats_hold_exactly(series):
            return Column(column_type, series.cast(pl.Float64).to_numpy())
        if column_type.kind in NOTATIONS:
            return self._read_numbers_or_dates(column_type)
        return _labeled_column(column_type, series)

    def plain_numbers(self, name: str) -> np.ndarray | None:
        """The column as floats, if no convention is needed to read it; otherwise None. Times become seconds."""
        series = self.batch.frame[name]
        if series.dtype == pl.String:
            return self._plain_numbers_of_text(series)
        if series.dtype in (pl.Duration, pl.Time):
            series = series.cast(pl.Duration("us")).to_physical() / 1e6
        if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
            return series.cast(pl.Float64).to_numpy()
        return None

    def _plain_numbers_of_text(self, text: pl.Series) -> np.ndarray | None:
        numbers = cast_numbers(text)
        may_use_decimal_comma = self.batch.separator is not None or self.options.decimal == ","
        if numbers is not None and may_use_decimal_comma and dots_may_mark_thousands(text):
            return None
        return numbers

    def _read_numbers_or_dates(self, column_type: ColumnType) -> Column:
        plain = self.plain_numbers(column_type.name) if column_type.kind == "number" else None
        column = self._parse_text(column_type) if plain is None else Column(column_type, plain)
        is_too_large = np.abs(column.values) > MAX_MAGNITUDE
        if is_too_large.any():
            row = int(is_too_large.argmax())
            raise self.batch.cell_error(column_type.name, row, "is infinite or beyond 1e100. Correct or empty it.")
        return column

    def _parse_text(self, column_type: ColumnType) -> Column:
        """Read numbers or dates that need a convention, and record which one was used."""
        name, kind = column_type.name, column_type.kind
        cells = DistinctCells.of(self.batch.frame[name])
        cells = cells._replace(text=blanks_to_null(cells.text, NUMBER_BLANKS))
        readings = NOTATIONS[kind].read(cells.text)
        is_ambiguous = readings.is_ambiguous().any()
        shown = self._shown_by_column(column_type, cells)

        if kind == "number" and len(shown) == 2 and not is_ambiguous and self.options.decimal is None:
            convention = None
            values = readings.by_either()  # 1.5 beside 2,5: each cell is clear by itself
        else:
            convention = self._choose_convention(column_type, cells, readings, shown)
            values = readings.by(convention)
        if convention and (shown or is_ambiguous):
            self._settled.by_column[name] = convention
        self._refuse_unread_cells(column_type, cells, values)

        # The type keeps a convention only if another file from this source would share it.
        is_worth_keeping = kind == "date" or cells.has_commas()
        column_type = replace(column_type, convention=convention if is_worth_keeping else None)
        return Column(column_type, values.to_numpy()[cells.codes])

    def _choose_convention(
        self, column_type: ColumnType, cells: DistinctCells, readings: Readings, shown: Set[Convention]
    ) -> Convention | None:
        """The convention to read a column by, or None if the default will do.

        In order of precedence: what the column has `shown`, what the user gave, what it had in training, and what
        the file's other columns show. An ambiguous column that none of these settles is refused.
        """
        notation = NOTATIONS[column_type.kind]
        given = notation.given(self.options)
        if len(shown) == 2:
            return given or readings.best_fit()  # the cells that do not fit it are then refused
        if convention := _only(shown) or given or column_type.convention:
            return convention
        is_ambiguous = readings.is_ambiguous()
        if not is_ambiguous.any():
            return None
        if convention := _only(self._shown_by_file(column_type.kind)):
            return convention
        if column_type.kind == "number" and not cells.has_commas() and self.batch.separator != ";":
            return None  # 1.234 has a decimal point, unless semicolons suggest that the comma is taken for that
        raise self.batch.cell_error(column_type.name, cells.first_row(is_ambiguous), notation.question)

    def _shown_by_column(self, column_type: ColumnType, cells: DistinctCells) -> Set[Convention]:
        """The convention that an earlier batch settled for this column, or else those that its cells show."""
        if settled := self._settled.by_column.get(column_type.name):
            return {settled}
        return NOTATIONS[column_type.kind].shown(cells.text)

    def _shown_by_file(self, kind: ColumnKind) -> set[Convention]:
        """The conventions that any column of this kind shows, in the first batch where one does."""
        shown = self._settled.by_kind.setdefault(kind, set())
        if not shown:
            notation = NOTATIONS[kind]
            texts = (tidy(series.unique()) for series in self._sample if series.dtype == pl.String)
            for text in texts:
                if notation.share_readable(text) > MIN_SHARE_FOR_EVIDENCE:
                    shown.update(notation.shown(text))
        return shown

    def _refuse_unread_cells(self, column_type: ColumnType, cells: DistinctCells, values: pl.Series) -> None:
        is_unread = values.is_null() & cells.text.is_not_null()
        if is_unread.any():
            problem = (
                f"is not a {column_type.kind} like the rest. "
                f"Correct or empty the cell, or train with another type, as in --type '{column_type.name}=category'."
            )
            raise self.batch.cell_error(column_type.name, cells.first_row(is_unread), problem)


def sample_step(n_cells: int) -> int:
    """The stride that takes at most `MAX_SAMPLE_CELLS`, spread over a column."""
    return 1 + n_cells // MAX_SAMPLE_CELLS


def _only(conventions: Set[Convention]) -> Convention | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _floats_hold_exactly(series: pl.Series) -> bool:
    return series.dtype.is_integer() and (series.abs() < EXACT_INTEGER_LIMIT).all()


def _unusable_column(column_type: ColumnType, series: pl.Series) -> Column:
    """Blanks in place of lists, records or bytes, which can only be ignored."""
    if column_type.kind != "ignored":
        raise InputError(f"Column {column_type.name!r} holds {series.dtype}, which is no {column_type.kind}. Drop it.")
    return Column(replace(column_type, reason=UNUSABLE), np.full(len(series), np.nan))


def _labeled_column(column_type: ColumnType, series: pl.Series) -> Column:
    """Categories, text or IDs as codes of their sorted keys. A key's label is its commonest spelling."""
    cells = DistinctCells.of(series)
    keys = value_keys(cells.text) if column_type.kind == "category" else cells.text
    key_codes = keys.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1  # -1 for a blank
    # Sort the spellings by key, then commonest first, then by the text itself, and take the first of each key.
    counts = np.bincount(cells.codes)
    text_ranks = cells.text.rank("ordinal", descending=True).to_numpy()
    order = np.lexsort((text_ranks, -counts, key_codes))
    commonest = order[np.diff(key_codes[order], prepend=-1) > 0]
    return Column(column_type, key_codes[cells.codes], cells.text.gather(commonest), keys.gather(commonest))


def read_as(
    batch: RawBatch,
    types: Sequence[ColumnType],
    options: ReadOptions,
    settled: SettledConventions | None = None,
) -> Table:
    """The columns of these `types`, found by name in any order or case. For a stream, use `read_batches_as`.

    >>> batch = RawBatch(pl.DataFrame({"CITY": ["Bern", "bern", "Bern", "n/a"], "age": [31, 45, 52, 28]}))
    >>> table = read_as(batch, [ColumnType("city", "category")], ReadOptions())
    >>> table.columns["city"].series().to_list()
    ['Bern', 'Bern', 'Bern', None]
    """
    names_by_key = {name_key(name): name for name in batch.frame.columns}
    if missing := [column_type.name for column_type in types if name_key(column_type.name) not in names_by_key]:
        raise InputError(f"The model needs columns that this table lacks: {', '.join(missing)}. Add or rename them.")
    parser = ColumnParser(batch, options, settled)
    columns = {}
    for column_type in types:
        name_in_batch = names_by_key[name_key(column_type.name)]
        columns[column_type.name] = parser.read(replace(column_type, name=name_in_batch))
    return Table(columns, len(batch.frame))


def read_batches_as(
    batches: Iterable[RawBatch], types: Sequence[ColumnType], options: ReadOptions
) -> Iterator[tuple[RawBatch, Table]]:
    """Each batch of one file, with its columns of these `types`. A column is read one way in every batch.

    The first batch shows that the month comes first, so the second is 1 February:

    >>> batches = [RawBatch(pl.DataFrame({"joined": [cell]})) for cell in ("01/13/2024", "02/01/2024")]
    >>> for batch, table in read_batches_as(batches, [ColumnType("joined", "date")], ReadOptions()):
    ...     print(table.columns["joined"].series()[0])
    2024-01-13
    2024-02-01
    """
    settled = SettledConventions()
    for batch in batches:
        yield batch, read_as(batch, types, options, settled)
