"""Reading one column of a long log: gather its cells a batch at a time, then read each distinct one once.

So the whole column settles its decimal mark or its order of day and month, whatever the order of the rows.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.campaign.orders.doubts import refuse_unless_kept
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FloatArray
from nearkin.tables.cells import DistinctCells
from nearkin.tables.conventions import MAX_SAMPLE_CELLS, NOTATIONS
from nearkin.tables.date_columns import without_zero_days
from nearkin.tables.dates import NEVER, blank_placeholders
from nearkin.tables.ids import as_text
from nearkin.tables.numbers import CURRENCY, CURRENCY_WORD, DOTTED_THOUSAND, NUMBER_BLANKS
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import ColumnKind, RawBatch, ReadOptions, is_unusable
from nearkin.tables.spelling import BLANKS, narrow, trim
from nearkin.tables.table import ColumnType

TIME_OF_DAY = r"(?:[Tt]|,?\s+)\d\d?:\d\d.*"  # with any zone after it
NO_DAY = np.iinfo(np.int32).max  # for a line with no date, which is thus after every as-of date

YEAR_FIRST = r"^\d{4}-\d\d-\d\d$"  # as a workbook's typed dates are read
YEAR_LAST = r"^\d\d?[./-]\d\d?[./-]\d+$"
MIN_SHARE_SPLIT = 0.9  # of each form's dates that are on its side of the 12th; a few may have been corrected
MAX_SPAN_RATIO = 2  # dates that would spread further if swapped back were right as they were
MIN_MONTHLY_DATES = 6
MIN_MONTHS_RATIO = 3  # so were dates that would crowd into a few of the months that the others cover

CURRENCY_CODES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "R$": "BRL", "ZŁ": "PLN"}


class GatheredCells:
    """A column as its distinct cells, and a code of four bytes for each row."""

    def __init__(self, name: str, first: RawBatch) -> None:
        self.name = name
        self.dtype = first.column(name).dtype
        if is_unusable(self.dtype):
            raise InputError(f"Column {name!r} holds {self.dtype}, not IDs, dates or amounts. Choose another.")
        self._first = first
        self._categories = pl.Categorical(pl.Categories.random())
        self._parts: list[pl.Series] = []

    def add(self, cells: pl.Series) -> None:
        """Take in the next batch's cells."""
        self._parts.append(cells.cast(pl.String).fill_null("").cast(self._categories))

    def distinct(self) -> tuple[RawBatch, np.ndarray]:
        """The distinct cells, as a batch that locates each where it first occurs, and each row's index among them."""
        rows = pl.concat(self._parts)
        self._parts.clear()
        text = rows.unique().sort().cast(pl.String)
        positions = np.zeros(len(text), np.int32)
        positions[text.cast(self._categories).to_physical().to_numpy()] = np.arange(len(text))
        codes = positions[rows.to_physical().to_numpy()]
        first = self._first
        frame = pl.DataFrame({self.name: text})
        return replace(first, frame=frame, locate=lambda cell: first.locate(int((codes == cell).argmax()))), codes

    def _read_as(self, batch: RawBatch, kind: ColumnKind, noun: str, options: ReadOptions) -> FloatArray:
        """The value of each of the `distinct` cells, NaN for a blank."""
        cells = DistinctCells.of(batch.column(self.name)).with_nulls(BLANKS + NUMBER_BLANKS)
        text = blank_placeholders(cells.text) if kind == "date" else cells.text
        is_read = NOTATIONS[kind].read(text).by_either().is_not_null()
        is_unread = ~is_read & text.is_not_null()
        if is_unread.any():
            advice = "Correct or empty it."
            if not is_read.any():
                advice = f"The column holds no {noun}s. Choose another, or format its cells as {kind}s."
            raise batch.cell_error(self.name, cells.first_row(is_unread), f"is no {noun}. {advice}")
        parser = ColumnParser(self._beside_other_columns(batch), options)
        return parser.read(ColumnType(self.name, kind)).values[: len(batch.frame)]

    def _beside_other_columns(self, batch: RawBatch) -> RawBatch:
        """With some rows of the other columns, which may show a convention that this one does not."""
        others = self._first.frame.head(MAX_SAMPLE_CELLS)
        columns = [*batch.frame, *(series for series in others if series.name != self.name)]
        n_rows = max(map(len, columns))
        padded = {series.name: series.alias("").extend_constant(None, n_rows - len(series)) for series in columns}
        return replace(batch, frame=pl.DataFrame(padded))


class DateCells(GatheredCells):
    """An order's day is the one written, in its own time zone, since that is the day that the shop counts it on."""

    def add(self, cells: pl.Series) -> None:
        if cells.dtype == pl.Datetime:
            cells = cells.dt.date()
        elif cells.dtype.is_float():  # 20240131, in a pandas column with blanks
            cells = as_text(cells)
        elif cells.dtype != pl.Date:
            cells = cells.cast(pl.String).str.replace(TIME_OF_DAY, "")
        super().add(cells)

    def days(self, options: ReadOptions, keep: Collection[str]) -> np.ndarray:
        """For each row, days since 1970 or `NO_DAY`."""
        batch, codes = self.distinct()
        days = self._read_as(batch, "date", "date", options)
        is_real = without_zero_days(days, all_of_them=True) < NEVER
        if not is_real.any():
            raise InputError(f"Column {self.name!r} holds no dates. Choose another.")
        if _are_half_swapped(trim(batch.column(self.name)).filter(is_real), days[is_real]):
            refuse_unless_kept(
                self.name,
                keep,
                f"Column {self.name!r} seems to have had days and months swapped by a spreadsheet: it holds dates up "
                "to the 12th of a month, and text from the 13th on.",
                "Use the original export, or import it again with the right order of day and month.",
            )
        return np.where(is_real, np.floor(days), NO_DAY).astype(np.int32)[codes]


def _are_half_swapped(text: pl.Series, days: FloatArray) -> bool:
    """Whether a spreadsheet that expects the month first made 2 January of 01/02/2024 and left 13/02/2024 as text.

    Or the reverse. `days` are what each of the distinct cells in `text` was read as.
    """
    dates = pl.Series(days).cast(pl.Int32).cast(pl.Date)
    typed, left = (dates.filter(text.str.contains(form)) for form in (YEAR_FIRST, YEAR_LAST))
    early = typed.filter(typed.dt.day() <= 12)
    is_split = len(early) >= MIN_SHARE_SPLIT * len(typed) and (left.dt.day() > 12).sum() >= MIN_SHARE_SPLIT * len(left)
    if not (is_split and len(left) and (early.dt.day() != early.dt.month()).any()):
        return False
    if len(early) >= MIN_MONTHLY_DATES and MIN_MONTHS_RATIO * early.dt.day().n_unique() <= left.dt.month().n_unique():
        return False  # such as direct debits on the 1st
    swapped = early.dt.to_string("%Y-%d-%m").str.to_date("%Y-%m-%d")
    span, swapped_span = (np.ptp(pl.concat([left, part]).to_physical().to_numpy()) for part in (early, swapped))
    return bool(swapped_span <= MAX_SPAN_RATIO * span)


class AmountCells(GatheredCells):
    """Amounts may all differ, so those such as 12.5 are cast at once, and the first of them stands in for the rest."""

    def __init__(self, name: str, first: RawBatch) -> None:
        super().__init__(name, first)
        self._numbers: list[pl.Series] = []
        self._stand_in: str | None = None

    def add(self, cells: pl.Series) -> None:
        if cells.dtype.is_numeric():
            # Through text, a float32's 11.77 stays 11.77.
            self._numbers.append((cells.cast(pl.String) if cells.dtype == pl.Float32 else cells).cast(pl.Float64))
            return
        text = cells.cast(pl.String)
        numbers = text.cast(pl.Float64, strict=False)
        has_point = text.str.contains(".", literal=True) & ~text.str.strip_prefix("+").str.contains(DOTTED_THOUSAND)
        is_plain = (has_point & (numbers != 0)).fill_null(False)  # a written zero tells what a dash means
        if self._stand_in is None and is_plain.any():
            self._stand_in = text.filter(is_plain)[0]
        self._numbers.append(numbers.set(~is_plain, None))
        super().add(text.set(is_plain, self._stand_in))

    def amounts(self, options: ReadOptions, keep: Collection[str]) -> FloatArray:
        """For each row, its amount or NaN."""
        amounts = np.concatenate([part.to_numpy() for part in self._numbers])
        self._numbers.clear()
        if not self.dtype.is_numeric():
            batch, codes = self.distinct()
            values = self._read_as(batch, "number", "amount", options)
            text = batch.column(self.name).filter(np.abs(values) > 0)
            signs = text.str.extract(f"(?i){CURRENCY_WORD}", 0).fill_null(text.str.extract(CURRENCY, 0))  # $5 CAD
            require_one_currency(self.name, signs, keep, "Convert the amounts to one.")
            np.copyto(amounts, values[codes], where=np.isnan(amounts))
        if np.isnan(amounts).all():
            raise InputError(f"Column {self.name!r} holds no amounts. Choose another.")
        return amounts


def require_one_currency(name: str, written: pl.Series, keep: Collection[str], remedy: str) -> None:
    """Refuse a column that has these signs or codes, unless all stand for one currency, as € and EUR do."""
    signs = narrow(written.drop_nulls().unique()).str.to_uppercase().str.strip_suffix(".").unique().sort()
    if signs.replace(CURRENCY_CODES).n_unique() > 1:
        examples = " and ".join(signs.filter(signs.replace(CURRENCY_CODES).is_first_distinct()).head(2))
        refuse_unless_kept(name, keep, f"Column {name!r} has several currencies, such as {examples}.", remedy)


class IdCells(GatheredCells):
    """IDs as text, whatever their type."""

    def add(self, cells: pl.Series) -> None:
        super().add(as_text(cells))
