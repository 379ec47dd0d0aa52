"""From raw cells to typed columns, when the type of each is already known."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.categories import is_zip_name, labeled_column
from nearkin.tables.cells import DistinctCells
from nearkin.tables.conventions import NOTATIONS, ConventionChooser, SettledConventions, only
from nearkin.tables.date_columns import first_year, without_zero_days, zero_days_are_blanks
from nearkin.tables.dates import blank_placeholders, datetimes_to_days, has_short_year, read_dates
from nearkin.tables.flags import flags_to_digits
from nearkin.tables.numbers import DASHES, NUMBER_BLANKS, cast_numbers, dots_may_mark_thousands, is_accounting_format
from nearkin.tables.postcodes import ZIP_PLUS_FOUR
from nearkin.tables.raw import Convention, RawBatch, ReadOptions, is_unusable
from nearkin.tables.spelling import BLANKS, name_key
from nearkin.tables.style import Style
from nearkin.tables.table import CONTACT_DETAIL, EXACT_INTEGER_LIMIT, IDENTIFIER, UNUSABLE, Column, ColumnType, Table
from nearkin.tables.times import are_within_a_day, read_times, share_of_times
from nearkin.tables.typed_fractions import without_decimal_points

MAX_MAGNITUDE = 1e100
MAX_SHARE_OF_STRAYS = 0.1  # cells in the other convention, for each in the column's own
UNIX_TIME = r"-?\d{9,19}(?:\.\d+)?"  # in seconds, or down to nanoseconds
SERIAL_DATE = r"\d{5}(?:[.,]\d+)?"  # a spreadsheet's count of days, from 1927 to 2173


class ColumnParser:
    """Reads the columns of one batch as given types.

    In training, each column's `Style` is found from its cells and recorded in its type. When scoring, `settled` is
    given, to carry conventions over from earlier batches, and the style is that of the type. If `bad_cells` is given,
    a cell that does not fit is recorded there and read as a blank.

    Here one column shows that the comma is the decimal mark, which settles the other:

    >>> batch = RawBatch(pl.DataFrame({"spent": ["1,234", "5,678"], "rate": ["0,5", "1,25"]}))
    >>> column = ColumnParser(batch, ReadOptions()).read(ColumnType("spent", "number"))
    >>> column.values.tolist(), column.type.convention
    ([1.234, 5.678], ',')
    """

    def __init__(
        self,
        batch: RawBatch,
        options: ReadOptions,
        settled: SettledConventions | None = None,
        bad_cells: BadCells | None = None,
    ) -> None:
        self._bad_cells = bad_cells
        self.batch = batch
        self.options = options
        self.n_columns = batch.frame.width  # taken now, because `infer_table` removes columns as it goes
        self._is_training = settled is None
        # Dicts to score may be requests that only arrived together, so none may change how another is read.
        self._are_unrelated = batch.from_dicts and not self._is_training
        self._conventions = ConventionChooser(batch, options, settled or SettledConventions(), self._are_unrelated)

    def read(self, column_type: ColumnType) -> Column:
        """The batch's column of that name as that type. A cell that does not fit is refused."""
        series = self.batch.column(column_type.name)
        if is_unusable(series.dtype):
            return _unusable_column(column_type, series)
        if column_type.reason in (IDENTIFIER, CONTACT_DETAIL) and _floats_hold_exactly(series):
            return Column(column_type, series.cast(pl.Float64).to_numpy())
        if column_type.kind == "date":
            return self._read_dates(column_type)
        if column_type.kind == "number":
            return self._read_numbers(column_type)
        return labeled_column(column_type, series, self._is_training)

    def plain_numbers(self, name: str) -> np.ndarray | None:
        """The column as floats, if no convention is needed to read it; otherwise None. Times become seconds."""
        series = self.batch.column(name)
        if series.dtype == pl.String:
            numbers = cast_numbers(series)
            is_own_form = self.batch.from_workbook and self.options.decimal != ","
            return None if numbers is None or (not is_own_form and dots_may_mark_thousands(series)) else numbers
        if series.dtype in (pl.Duration, pl.Time):
            series = series.cast(pl.Duration("us")).to_physical() / 1e6
        if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
            return series.cast(pl.Float64).to_numpy()
        return None

    def _read_numbers(self, column_type: ColumnType) -> Column:
        values, style = self._cast_numbers(column_type) or self._parse_numbers(column_type)
        is_too_large = np.abs(values) > MAX_MAGNITUDE
        if is_too_large.any():
            self._reject(column_type, is_too_large, "is infinite or beyond 1e100. Correct or empty it.")
            values = np.where(is_too_large, np.nan, values)
        if not self._is_training:
            return Column(column_type, values)
        return Column(Column(column_type.with_style(style), values).trained_type, values)

    def _cast_numbers(self, column_type: ColumnType) -> tuple[np.ndarray, Style] | None:
        """The quick way, for a column that is typed already or is written as programs write numbers."""
        series = self.batch.column(column_type.name)
        values = self.plain_numbers(column_type.name)
        if values is None:
            return None
        if series.dtype != pl.String:
            return values, Style(time=series.dtype == pl.Time, duration=series.dtype == pl.Duration)
        if column_type.style.time or self._are_unrelated or self.batch.typed_fractions:
            return None
        if self.batch.from_workbook:
            return values, Style()
        shown = self._conventions.shown(column_type)
        if series.str.contains(".", literal=True).any():
            if self._conventions.fixed(column_type) == "," or "," in shown:
                return None
            shown.add(".")
        return values, self._style_of_numbers(self.options.decimal or only(shown), has_commas=False)

    def _parse_numbers(self, column_type: ColumnType) -> tuple[np.ndarray, Style]:
        trained = column_type.style
        series = self.batch.column(column_type.name)
        is_accounting = trained.accounting or (
            series.dtype == pl.String
            and not self._are_unrelated
            and is_accounting_format(series, self.batch.separator != "|")
        )
        cells = self._cells(column_type, DASHES if is_accounting else ())
        if trained.time or (self._is_training and share_of_times(cells.text) > 0.5):
            seconds = read_times(cells.text)
            self._refuse_unread(column_type, cells, seconds, "time")
            is_time = are_within_a_day(seconds)
            return seconds.to_numpy()[cells.codes], Style(time=is_time, duration=not is_time)
        if trained.flag:
            cells = cells._replace(text=flags_to_digits(cells.text))
        if is_zip_name(column_type.name):
            cells = cells._replace(text=cells.text.str.replace(ZIP_PLUS_FOUR, "$1"))
        cells = cells._replace(text=without_decimal_points(cells.text, self.batch.typed_fractions))
        cells, values, convention = self._by_convention(column_type, cells)
        if trained.duration:
            values = values.fill_null(read_times(cells.text))
        self._refuse_unread(column_type, cells, values, "number")
        convention = convention or only(self._conventions.shown(column_type))
        style = self._style_of_numbers(convention, cells.has_commas())
        return values.to_numpy()[cells.codes], style._replace(accounting=is_accounting)

    def _style_of_numbers(self, convention: Convention | None, has_commas: bool) -> Style:
        """A bare decimal point is what any program writes, so it says little about the next file."""
        is_bare_point = convention == "." and not (has_commas or self.options.decimal or self.batch.separator == ";")
        return Style(points=True) if is_bare_point else Style(convention)

    def _read_dates(self, column_type: ColumnType) -> Column:
        series = self.batch.column(column_type.name)
        if series.dtype in (pl.Date, pl.Datetime):
            days, style = datetimes_to_days(series).to_numpy(), column_type.style
        else:
            days, style = self._parse_dates(column_type)
        if self._is_training:
            style = style._replace(zero_days=zero_days_are_blanks(days))
        if self._is_training or style.zero_days or style.first_year:  # a model with neither learned from such days
            days = without_zero_days(days, all_of_them=style.zero_days)
        if self._is_training and style.first_year is None:
            style = style._replace(first_year=first_year(column_type.name, days))
        return Column(column_type.with_style(style), days)

    def _parse_dates(self, column_type: ColumnType) -> tuple[np.ndarray, Style]:
        cells = self._cells(column_type)
        cells = cells._replace(text=blank_placeholders(cells.text))
        cells, days, order = self._by_convention(column_type, cells)
        style = column_type.style._replace(convention=order)
        is_short = has_short_year(cells.text)
        if is_short.any():
            if self._is_training:
                real_days = without_zero_days(days.to_numpy(), all_of_them=True)
                style = style._replace(first_year=first_year(column_type.name, real_days, is_short.to_numpy()))
            days = read_dates(cells.text, "mdy" if order == "mdy" else "dmy", style.first_year)
        self._refuse_unread(column_type, cells, days, "date")
        return days.to_numpy()[cells.codes], style

    def _cells(self, column_type: ColumnType, zeros: Sequence[str] = ()) -> DistinctCells:
        """The cells of a column of numbers or dates, with null for a blank, and 0 for each of the `zeros`."""
        cells = DistinctCells.of(self.batch.column(column_type.name))
        if zeros:
            cells = cells._replace(text=cells.text.replace(zeros, "0"))
        return cells.with_nulls(BLANKS + NUMBER_BLANKS)

    def _by_convention(
        self, column_type: ColumnType, cells: DistinctCells
    ) -> tuple[DistinctCells, pl.Series, Convention | None]:
        """The cells, less any that only the other convention fits; the value of each; and the convention used."""
        readings = NOTATIONS[column_type.kind].read(cells.text)
        convention = self._conventions.choose(column_type, cells, readings)
        if convention is None:
            return cells, readings.by_either(), None
        values = readings.by(convention)
        if self.batch.from_workbook and convention == ",":
            stored = cells.text.cast(pl.Float64, strict=False)
            has_only_points = self.options.decimal != "," and not cells.has_commas()
            if has_only_points or (stored.is_not_null() & values.is_null()).any():  # the workbook's own numbers
                values = stored.fill_null(values)
        is_other_form = values.is_null() & readings.by_either().is_not_null()
        if is_other_form.any():
            problem = self._conventions.mismatch(column_type, convention)
            # If many are so, the whole column is, and its ambiguous cells would be misread.
            if cells.count_rows(is_other_form) > MAX_SHARE_OF_STRAYS * cells.count_rows(values.is_not_null()):
                raise self.batch.cell_error(column_type.name, cells.first_row(is_other_form), problem)
            self._reject(column_type, is_other_form.to_numpy()[cells.codes], problem)
            cells = cells._replace(text=cells.text.set(is_other_form, None))
        return cells, values, convention

    def _refuse_unread(self, column_type: ColumnType, cells: DistinctCells, values: pl.Series, noun: str) -> None:
        is_unread = values.is_null() & cells.text.is_not_null()
        if not is_unread.any():
            return
        first = cells.text[int(cells.codes[cells.first_row(is_unread)])]
        if noun == "date" and re.fullmatch(SERIAL_DATE, first):
            problem = (
                "is a number, not a date. If it is a spreadsheet's count of days, format the cells as dates there."
            )
        elif noun == "date" and re.fullmatch(UNIX_TIME, first):
            problem = "is a number, not a date. If it counts from 1970, convert it to a date such as 2024-01-31."
        else:
            problem = (
                f"is not a {noun} like the rest. "
                "Correct or empty the cell, or train with another type, "
                f"as in {option('types', {column_type.name: 'category'})}."
            )
        self._reject(column_type, is_unread.to_numpy()[cells.codes], problem)

    def _reject(self, column_type: ColumnType, is_bad: np.ndarray, problem: str) -> None:
        if self._bad_cells is None:
            raise self.batch.cell_error(column_type.name, int(is_bad.argmax()), problem)
        self._bad_cells.add(self.batch, column_type.name, np.flatnonzero(is_bad), problem)


def _floats_hold_exactly(series: pl.Series) -> bool:
    return series.dtype.is_integer() and (series.cast(pl.Float64).abs() < EXACT_INTEGER_LIMIT).all()


def _unusable_column(column_type: ColumnType, series: pl.Series) -> Column:
    """Blanks in place of lists, records or bytes, which can only be ignored."""
    if column_type.kind != "ignored":
        raise InputError(f"Column {column_type.name!r} holds {series.dtype}, which is no {column_type.kind}. Drop it.")
    return Column(replace(column_type, reason=UNUSABLE), np.full(len(series), np.nan))


def read_as(
    batch: RawBatch,
    types: Sequence[ColumnType],
    options: ReadOptions,
    settled: SettledConventions | None = None,
    bad_cells: BadCells | None = None,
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
    settled = settled or SettledConventions()
    for column_type in types:
        if convention := column_type.style.convention:
            settled.trained_by_kind.setdefault(column_type.kind, set()).add(convention)
    parser = ColumnParser(batch, options, settled, bad_cells)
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
