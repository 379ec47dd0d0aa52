"""Cells that can be read in two ways: 1,234 by either decimal mark, and 01/02/2024 with the day or the month first.

Each way is a *convention*. `ConventionChooser` says which one a column is read by.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import NoReturn

import polars as pl

from nearkin.runtime.option_names import option, reading_option
from nearkin.tables.cells import DistinctCells
from nearkin.tables.dates import date_orders_shown, read_dates
from nearkin.tables.numbers import CURRENCY, DOLLARS_OR_POUNDS, DOTTED_THOUSAND, decimal_marks_shown, read_numbers
from nearkin.tables.raw import DATE_ORDERS, DECIMAL_MARKS, ColumnKind, Convention, RawBatch, ReadOptions
from nearkin.tables.spelling import safely_named, tidy
from nearkin.tables.table import ColumnType
from nearkin.tables.typed_fractions import without_decimal_points

MAX_SAMPLE_CELLS = 2000  # of a column, to guess its type or its convention from
MIN_SHARE_FOR_EVIDENCE = 0.9  # of a column's cells must be readable for its convention to bear on other columns
IN_WORDS: dict[Convention, str] = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}


class Readings:
    """The same cells read by each of two conventions, null where one does not fit. The first is the default.

    >>> readings = NUMBERS.read(pl.Series(["1,234", "2,5", "7", "many"]))
    >>> readings.by(".").to_list(), readings.by(",").to_list()
    ([1234.0, None, 7.0, None], [1.234, 2.5, 7.0, None])
    >>> readings.is_ambiguous().to_list(), readings.best_fit()
    ([True, False, False, False], ',')
    """

    def __init__(self, values: dict[Convention, pl.Series]) -> None:
        self._values = values
        self._first, self._second = values.values()

    def by(self, convention: Convention | None) -> pl.Series:
        """The values by this convention, or by the default for None."""
        return self._first if convention is None else self._values.get(convention, self._first)

    def by_either(self) -> pl.Series:
        """Each cell's value by the first convention that fits it."""
        return self._first.fill_null(self._second)

    def is_ambiguous(self) -> pl.Series:
        """For each cell, whether both conventions fit it and give different values."""
        return (self._first != self._second).fill_null(False)

    def best_fit(self) -> Convention:
        """The convention that fits more cells."""
        return min(self._values, key=lambda convention: self._values[convention].null_count())


@dataclass(frozen=True)
class Notation:
    """How one kind of value, numbers or dates, is written as text."""

    read: Callable[[pl.Series], Readings]
    shown: Callable[[pl.Series], Set[Convention]]  # the conventions that some cell can only be read by
    given: Callable[[ReadOptions], Convention | None]  # the one that the user chose
    parameter: str  # by which the user chooses
    choices: Sequence[Convention]
    doubt: str  # the ways in which an ambiguous cell can be read
    advice_in_memory: str  # where there is no file that could be read otherwise

    def question(self, batch: RawBatch) -> str:
        """What to say of an ambiguous cell when nothing settles it."""
        if batch.in_memory:
            return f"can be read with {self.doubt}. {self.advice_in_memory}"
        choices = " or ".join(reading_option(self.parameter, choice) for choice in self.choices)
        return f"can be read with {self.doubt}. Say which with {choices}"

    def share_readable(self, text: pl.Series) -> float:
        """The share of the cells, blanks aside, that at least one convention fits."""
        return self.read(text).by_either().count() / max(1, text.count())


NUMBERS = Notation(
    read=lambda text: Readings({mark: read_numbers(text, mark) for mark in DECIMAL_MARKS}),
    shown=decimal_marks_shown,
    given=lambda options: options.decimal,
    parameter="decimal",
    choices=DECIMAL_MARKS,
    doubt="a decimal mark or a thousands mark",
    advice_in_memory="Give it as a number, not as text.",
)
DATES = Notation(
    read=lambda text: Readings({order: read_dates(text, order) for order in DATE_ORDERS}),
    shown=date_orders_shown,
    given=lambda options: options.date_order,
    parameter="date_order",
    choices=DATE_ORDERS,
    doubt="the day or the month first",
    advice_in_memory="Give it as a date, or as text such as 2024-01-31.",
)
NOTATIONS: dict[ColumnKind, Notation] = {"number": NUMBERS, "date": DATES}


@dataclass
class SettledConventions:
    """What the batches and columns read so far have settled about one file's decimal mark and date order."""

    # What each column has been read by. Later batches are held to it, so a column is read one way.
    by_column: dict[str, Convention] = field(default_factory=dict)
    # What each column's cells have shown. It binds nothing while every number is clear by itself, as 1.5 and 2,5 are.
    shown_by_column: dict[str, set[Convention]] = field(default_factory=dict)
    # All that the file's columns of numbers, and of dates, show. A column that shows nothing itself follows them.
    by_kind: dict[ColumnKind, set[Convention]] = field(default_factory=dict)
    # The same for the training file, which is the last resort.
    trained_by_kind: dict[ColumnKind, set[Convention]] = field(default_factory=dict)


class ConventionChooser:
    """Chooses the convention of each column of one batch.

    What the user gave comes first, then what training settled, then what earlier batches were read by. No cell can
    overturn these. Failing them, the column's own cells decide, and then the other columns. An ambiguous cell that
    nothing settles is refused. If the rows are `unrelated`, no cell says anything of another.
    """

    def __init__(self, batch: RawBatch, options: ReadOptions, settled: SettledConventions, unrelated: bool) -> None:
        self._are_unrelated = unrelated
        self._batch = batch
        self._options = options
        self._settled = settled
        # Taken now, because `infer_table` removes columns from the batch as it goes.
        texts = pl.DataFrame([series for series in batch.frame if series.dtype == pl.String])
        self._sample = texts.gather_every(sample_step(len(batch.frame)))

    def fixed(self, column: ColumnType) -> Convention | None:
        """The convention that a column must be read by, whatever its cells show."""
        given = NOTATIONS[column.kind].given(self._options)
        is_own_form = self._batch.from_workbook and column.kind == "number"  # its numbers always have points
        return given or (None if is_own_form else column.style.convention) or self._settled.by_column.get(column.name)

    def shown(self, column: ColumnType) -> set[Convention]:
        """What the column's cells have shown so far, to which the caller may add."""
        return self._settled.shown_by_column.setdefault(column.name, set())

    def choose(self, column: ColumnType, cells: DistinctCells, readings: Readings) -> Convention | None:
        """The convention to read these cells by, or None if each is clear by itself."""
        if convention := self.fixed(column):
            return convention
        if self._are_unrelated:
            return self._from_training(column, cells, readings.is_ambiguous())
        shown_here = NOTATIONS[column.kind].shown(cells.text)
        shown = self.shown(column)
        shown.update(shown_here)
        is_ambiguous = readings.is_ambiguous()
        if not is_ambiguous.any() and (column.kind == "number" or not shown):
            return None
        if len(shown_here) == 2:
            convention = readings.best_fit()  # the cells that do not fit it are then refused
        elif shown:
            convention = None if self._is_stray_comma(column, cells, shown) else only(shown)
        else:
            convention = self._from_other_columns(column, cells)
        if convention is None:
            self._ask(column, cells, is_ambiguous)
        self._settled.by_column[column.name] = convention
        return convention

    def mismatch(self, column: ColumnType, convention: Convention) -> str:
        """What to say of a cell that only the other convention fits."""
        notation = NOTATIONS[column.kind]
        remedy = "Correct the cell."
        if notation.given(self._options):
            source = f"{option(notation.parameter)} says"
        elif self._are_unrelated or (self._batch.in_memory and column.style.convention == convention):
            source, remedy = "in training", notation.advice_in_memory
        elif column.style.convention == convention:
            source = "in training"
            other = next(choice for choice in notation.choices if choice != convention)
            remedy += f" Or use {reading_option(notation.parameter, other)} if the whole file has {IN_WORDS[other]}."
        else:
            source = "the rest of its column is"
        return f"is not a {column.kind} written with {IN_WORDS[convention]}, as {source}. {remedy}"

    def _ask(self, column: ColumnType, cells: DistinctCells, is_ambiguous: pl.Series) -> NoReturn:
        question = NOTATIONS[column.kind].question(self._batch)
        raise self._batch.cell_error(column.name, cells.first_row(is_ambiguous), question)

    def _from_training(self, column: ColumnType, cells: DistinctCells, is_ambiguous: pl.Series) -> Convention | None:
        """The convention that each ambiguous cell would get alone, from its own form or training's other columns."""
        trained = only(self._settled.trained_by_kind.get(column.kind, set()))
        has_point = cells.text.str.contains(DOLLARS_OR_POUNDS)
        if column.kind == "number" and (column.style.points or not trained):
            has_point |= ~cells.text.str.contains(f",|{CURRENCY}")
        convention = "." if (is_ambiguous & has_point).any() else trained
        needs_trained = is_ambiguous & ~has_point
        if needs_trained.any() and (trained is None or trained != convention):
            self._ask(column, cells, needs_trained)
        return convention if is_ambiguous.any() else None

    def _is_stray_comma(self, column: ColumnType, cells: DistinctCells, shown: Set[Convention]) -> bool:
        """Whether a few cells such as 2,5 are all that would make thousands of as many or more such as 1.234."""
        if "," not in shown or (self._batch.separator == ";" and not column.style.points):
            return False
        n_with_commas = cells.count_rows(cells.text.str.contains(r",|\.\d{3}\."))
        n_dotted = cells.count_rows(cells.text.str.contains(DOTTED_THOUSAND))
        return n_dotted > 0 and n_dotted >= n_with_commas

    def _from_other_columns(self, column: ColumnType, cells: DistinctCells) -> Convention | None:
        shown = self._shown_by_file(column.kind)
        has_only_dots = column.kind == "number" and not cells.has_commas()
        # 1.234 has a decimal point, unless semicolons suggest that the comma is taken for that, or it is money.
        is_point_likely = has_only_dots and self._batch.separator != ";" and not cells.text.str.contains(CURRENCY).any()
        if is_point_likely and column.style.points:
            return None if shown == {","} else "."
        trained = column.style.convention or only(self._settled.trained_by_kind.get(column.kind, set()))
        return (only(shown) if shown else trained) or ("." if is_point_likely else None)

    def _shown_by_file(self, kind: ColumnKind) -> set[Convention]:
        """The conventions that any column of this kind shows, in the first batch where one does."""
        shown = self._settled.by_kind.setdefault(kind, set())
        if not shown:
            notation = NOTATIONS[kind]
            texts = (tidy(safely_named(series).unique()) for series in self._sample)
            for text in texts:
                text = without_decimal_points(text, self._batch.typed_fractions)
                if notation.share_readable(text) > MIN_SHARE_FOR_EVIDENCE:
                    shown.update(notation.shown(text))
        return shown


def sample_step(n_cells: int) -> int:
    """The stride that takes at most `MAX_SAMPLE_CELLS`, spread over a column."""
    return 1 + n_cells // MAX_SAMPLE_CELLS


def only(conventions: Set[Convention]) -> Convention | None:
    """The convention, if there is exactly one."""
    return next(iter(conventions)) if len(conventions) == 1 else None
