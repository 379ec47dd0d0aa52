"""The signs of a row of totals: its label, and numbers that sum up other rows. Every cell here is text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from math import isclose
from operator import add
from typing import NamedTuple, TypeAlias

import polars as pl

from nearkin.tables.numbers import read_numbers
from nearkin.tables.raw import DecimalMark, RawBatch

ReadBatches: TypeAlias = Callable[[], Iterable[RawBatch]]  # reads a table from its start, each time it is called

SUM_WORDS = "totals?|sum|summe|gesamt(?:summe)?|totaal|totale"
MEAN_WORDS = "average|avg|mean|mittelwert|moyenne|promedio"
# A whole cell such as "Total", "Sub-total:" or "Grand total (EUR)".
TOTAL_LABEL = rf"(?i)^\s*(?:(?:grand|sub)[- ]?)?(?:{SUM_WORDS}|{MEAN_WORDS}|count)\s*(?:\(.*\))?:?\s*$"
# A cell such as "Total 2024" or "All regions", which may as well be a firm's name.
LOOSE_LABEL = re.compile(
    rf"(?i)\b(?:{SUM_WORDS}|overall|insgesamt|summa|suma|somme|razem|итого)\b|^all\b|[合总總][計计]"
)

N_LABEL_COLUMNS = 3  # a label is sought in the first few columns
MAX_LABELS_CHECKED = 100  # in each of them

# A sum of few terms may be chance, so more are needed where there is no label.
MIN_TERMS_WITH_LABEL = 2
MIN_TERMS_WITHOUT_LABEL = 4
MIN_TERMS_BEYOND_CHANCE = 20
MIN_DIGITS_BEYOND_CHANCE = 4
SUM_TOLERANCE = 1e-4  # relative; the terms may have been rounded
MAX_DECIMALS_OF_MEAN = 6


class Terms(NamedTuple):
    """What is known of some cells of a column, read with one decimal mark."""

    total: float = 0
    n_cells: int = 0
    n_numbers: int = 0
    n_nonzero: int = 0

    @classmethod
    def of(cls, cells: pl.Series, mark: DecimalMark) -> "Terms":
        numbers = cells.cast(pl.Float64, strict=False)  # much faster, where it reads every cell
        is_plain = numbers.count() == (cells != "").sum() and numbers.is_finite().all()
        if not is_plain or (mark == "," and cells.str.contains(".", literal=True).any()):
            numbers = read_numbers(cells, mark)
        return cls(float(numbers.sum()), len(cells), numbers.count(), int((numbers != 0).sum()))

    def plus(self, other: "Terms") -> "Terms":
        return Terms._make(map(add, self, other))

    def add_up_to(self, value: float) -> bool:
        return value != 0 and isclose(value, self.total, rel_tol=SUM_TOLERANCE)

    def average_to(self, value: float) -> bool:
        mean = self.total / max(self.n_numbers, 1)
        return any(isclose(value, round(mean, n), rel_tol=SUM_TOLERANCE) for n in range(MAX_DECIMALS_OF_MEAN))

    def count_to(self, value: float) -> bool:
        return value in (self.n_cells, self.n_numbers)


Fits: TypeAlias = Callable[[Terms, float], bool]  # such as `Terms.add_up_to`


def is_long_number(cell: str) -> bool:
    """Whether a number has too many digits to be a sum by chance."""
    return len(re.sub(r"\D", "", cell).strip("0")) >= MIN_DIGITS_BEYOND_CHANCE


def find_labeled_rows(frame: pl.DataFrame) -> dict[int, int]:
    """The rows whose first filled cell says "Total" or the like, each with the index of that cell's column."""
    if frame.width <= 1:
        return {}
    label_columns = {}
    for index, series in enumerate(frame.get_columns()[:N_LABEL_COLUMNS]):
        rows = series.str.contains(TOTAL_LABEL).arg_true().to_list()
        of_full_rows = Counter(series[row] for row in rows[-MAX_LABELS_CHECKED:] if all(stripped_cells(frame, row)))
        for row in rows[-MAX_LABELS_CHECKED:]:
            cells = stripped_cells(frame, row)
            is_first_filled = not any(cells[:index])
            is_category = of_full_rows[series[row]] > 1  # full rows share its label
            if is_first_filled and not is_category:
                label_columns[row] = index
    return label_columns


def stripped_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]
