"""Telling rows of totals from customers, even from one named Total.

A last row holds totals if it has two of three signs: a label such as "Total", gaps where customers have none, and
numbers that add up those above. Every cell here is text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise, product
from math import isclose
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.conventions import NUMBERS
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.raw import DECIMAL_MARKS, DecimalMark, RawBatch, concat_batches
from nearkin.tables.spelling import BLANKS, blanks_to_null, tidy

ReadBatches: TypeAlias = Callable[[], Iterable[RawBatch]]  # reads a table from its start, each time it is called

SUM_WORDS = "totals?|sum|summe|gesamt(?:summe)?|totaal|totale"
MEAN_WORDS = "average|mean"
# A whole cell such as "Total", "Sub-total:" or "Grand total (EUR)".
TOTAL_LABEL = rf"(?i)^\s*(?:(?:grand|sub)[- ]?)?(?:{SUM_WORDS}|{MEAN_WORDS})\s*(?:\(.*\))?:?\s*$"
# A cell such as "Total 2024" or "All regions", which may as well be a firm's name.
LOOSE_LABEL = re.compile(
    rf"(?i)\b(?:{SUM_WORDS}|overall|insgesamt|summa|suma|somme|razem|итого)\b|^all\b|[合总總][計计]"
)
# A cell such as "North Total" or "Subtotal for North", but also "Auto Total".
GROUP_LABEL = rf"(?i)\b(?:sub|zwischen|teil)?(?:{SUM_WORDS}|ergebnis|итог)\b|[小合集汇][計计总]"

N_LABEL_COLUMNS = 3  # a label is sought in the first few columns
MAX_LABELS_CHECKED = 100  # in each of them, from the last up
MIN_FILLED_SHARE = 0.5  # of a column, for a blank in it to count as a gap beside a label
N_CELLS_TO_TRY_SUM = 20
MIN_FACTOR_OF_SUM = 2  # by which a sum of many terms exceeds each of those

# A sum of few terms may be chance, so more are needed where there is no label.
MIN_TERMS_WITH_LABEL = 2
MIN_TERMS_WITHOUT_LABEL = 4
MIN_TERMS_BEYOND_CHANCE = 20
MIN_DIGITS_BEYOND_CHANCE = 4
SUM_TOLERANCE = 1e-4  # relative; the terms may have been rounded
MAX_DECIMALS_OF_MEAN = 6

TOTALS_INSIDE = "marks a row of totals inside the table. Delete that row."


def drop_totals(read_batches: ReadBatches) -> Iterator[RawBatch]:
    """The batches of a table, less the totals at its foot, each with a note. Totals anywhere else are refused.

    >>> def firms(*last_row):
    ...     frame = pl.DataFrame([("Acme", "40", "Bern"), ("Beta", "50", "Basel"), last_row], orient="row")
    ...     return next(drop_totals(lambda: [RawBatch(frame)])).frame.to_series().to_list()
    >>> firms("Total", "90", "All cities")
    ['Acme', 'Beta']
    >>> firms("Average", "45", "")
    ['Acme', 'Beta']
    >>> firms("Total", "7", "Paris")
    ['Acme', 'Beta', 'Total']
    """
    # The last two batches go together, so that the foot of the table has rows above it to be compared with.
    pending: list[RawBatch] = []
    groups = GroupTotals(read_batches)
    for batch in read_batches():
        if len(batch.frame):
            pending.append(batch)
        if len(pending) > 2:
            yield groups.refuse(_refuse_totals_inside(pending.pop(0)))
    last = concat_batches(pending)
    foot = Foot(last, read_batches)
    n_kept = len(last.frame)
    while n_kept > 1 and foot.holds_totals(n_kept - 1):
        n_kept -= 1
        note(f"Left out {last.locate(last.first_row + n_kept)}, which holds totals.")
    yield groups.refuse(_refuse_totals_inside(replace(last, frame=last.frame[:n_kept])), is_last=True)


class Terms(NamedTuple):
    """What is known of the numbers above a cell, read with one decimal mark."""

    total: float = 0
    n_numbers: int = 0
    n_nonzero: int = 0

    def plus(self, numbers: pl.Series) -> "Terms":
        n_nonzero = int((numbers != 0).sum())
        return Terms(self.total + float(numbers.sum()), self.n_numbers + numbers.count(), self.n_nonzero + n_nonzero)

    def add_up_to(self, value: float) -> bool:
        return value != 0 and isclose(value, self.total, rel_tol=SUM_TOLERANCE)

    def average_to(self, value: float) -> bool:
        mean = self.total / max(self.n_numbers, 1)
        return any(isclose(value, round(mean, n), rel_tol=SUM_TOLERANCE) for n in range(MAX_DECIMALS_OF_MEAN))


Reading: TypeAlias = tuple[int, DecimalMark]  # a column, and the decimal mark with which it is read
Sums: TypeAlias = dict[Reading, Terms]


class Foot:
    """The last batch of a table. Earlier batches are read again only to check a row that may be their sum."""

    def __init__(self, batch: RawBatch, read_batches: ReadBatches) -> None:
        self._frame = _by_position(batch.frame)
        self._first_row = batch.first_row
        self._read_batches = read_batches
        self._label_columns = _find_labeled_rows(self._frame)

    def holds_totals(self, row: int) -> bool:
        """Whether a row holds totals, if those below it do."""
        cells = tidy(pl.Series(self._frame.row(row), dtype=pl.String))
        cells = blanks_to_null(cells, NUMBER_BLANKS)
        is_number = NUMBERS.read(cells).by_either().is_not_null()
        numbers = is_number.arg_true().to_list()
        words = cells.filter(~is_number).drop_nulls().to_list()
        blanks = cells.is_null().arg_true().to_list()
        if row in self._label_columns:
            if len(words) == 1 and any(self._filled_share(column, row) >= MIN_FILLED_SHARE for column in blanks):
                return True
            return self._fits_label(row, numbers)
        return self._holds_unlabeled_totals(row, numbers, words, blanks)

    def _fits_label(self, row: int, numbers: list[int]) -> bool:
        """Whether a labeled row's numbers are what it says, with or without any labeled rows just above."""
        is_mean = re.search(MEAN_WORDS, self._frame[row, self._label_columns[row]].lower()) is not None
        first_labeled = row
        while first_labeled - 1 in self._label_columns:
            first_labeled -= 1
        for stop in {first_labeled, row}:
            counts = self._count_terms(row, numbers, stop, Terms.average_to if is_mean else Terms.add_up_to)
            n_fitting = sum(count >= MIN_TERMS_WITH_LABEL for count in counts)
            if n_fitting > (len(numbers) / 2 if is_mean else 0):  # a customer may well be average in one thing
                return True
        return False

    def _holds_unlabeled_totals(self, row: int, numbers: list[int], words: list[str], blanks: list[int]) -> bool:
        has_loose_label = bool(words and LOOSE_LABEL.search(words[0]))
        if not (blanks or has_loose_label) and (words or len(numbers) < 2):
            return False
        is_bare = not words and any(self._filled_share(column, row) == 1 for column in blanks)
        suspects = numbers if is_bare or has_loose_label else self._standing_out(row, numbers)
        if not suspects or len(suspects) < len(numbers) / 2:
            return False
        counts = [n for n in self._count_terms(row, suspects, row, Terms.add_up_to) if n >= MIN_TERMS_WITHOUT_LABEL]
        if len(counts) < len(numbers) / 2:
            return False
        are_all_sums = len(counts) == len(numbers)
        if is_bare and (are_all_sums or 0 in blanks):
            return True
        has_many_terms = min(counts) >= MIN_TERMS_BEYOND_CHANCE
        if has_loose_label:
            return bool(blanks) or has_many_terms or len(counts) > 1 or self._has_long_number(row, suspects)
        return has_many_terms and (bool(blanks) or are_all_sums)

    def _has_long_number(self, row: int, columns: list[int]) -> bool:
        """Whether one of the row's numbers has too many digits to be a sum by chance."""
        return any(_is_long_number(self._frame[row, column]) for column in columns)

    def _filled_share(self, column: int, row: int) -> float:
        """The share of a column's cells above this row that are not blank, rows of totals aside."""
        cells = self._frame.to_series(column)[:row]
        cells = cells.filter(~pl.int_range(row, eager=True).is_in(list(self._label_columns)))
        return int((cells.str.strip_chars() != "").sum()) / max(len(cells), 1)

    def _standing_out(self, row: int, columns: list[int]) -> list[int]:
        """The columns whose number is far larger than the few above it, as a sum is. This spares reading the rest."""
        rows = self._frame[: row + 1].tail(N_CELLS_TO_TRY_SUM).rows()
        text = pl.Series([cells[column] for cells in rows for column in columns], dtype=pl.String)
        sizes = NUMBERS.read(text).by_either().abs().fill_null(0).to_numpy().reshape(len(rows), len(columns))
        return [columns[index] for index in np.flatnonzero(sizes[-1] > MIN_FACTOR_OF_SUM * sizes[:-1].max(axis=0))]

    def _count_terms(self, row: int, columns: list[int], stop: int, fits: Callable[[Terms, float], bool]) -> list[int]:
        """For each column whose cell in `row` `fits` the numbers above `stop`, how many of those are not zero."""
        terms = {(column, mark): Terms() for column in columns for mark in DECIMAL_MARKS}
        for frame in self._frames_above(stop) if columns else ():
            for column, mark in terms:
                terms[column, mark] = terms[column, mark].plus(read_numbers(frame.to_series(column), mark))
        counts = {}
        for (column, mark), above in terms.items():
            value = read_numbers(self._frame.to_series(column)[row : row + 1], mark)[0]
            if value is not None and fits(above, value):
                counts[column] = above.n_nonzero
        return list(counts.values())

    def _frames_above(self, row: int) -> Iterator[pl.DataFrame]:
        if self._first_row:
            for batch in self._read_batches():
                if batch.first_row >= self._first_row:
                    break
                yield _by_position(batch.frame)
        yield self._frame[:row]


class GroupTotals:
    """Refuses rows such as "North Total" that add up the rows since the top, or since the last such row.

    Batches must come in order. Those without such a label are added up only if a later one has it.
    """

    def __init__(self, read_batches: ReadBatches) -> None:
        self._read_batches = read_batches
        self._n_labels_left = MAX_LABELS_CHECKED
        self._behind: Iterator[RawBatch] | None = None  # a second reading, which lags behind
        self._n_rows_added = 0
        self._since_top: Sums = {}
        self._since_match: Sums = {}
        self._first_error: InputError | None = None  # about the first match, which alone may be chance
        self._n_matches = 0  # of those with several terms

    def refuse(self, batch: RawBatch, is_last: bool = False) -> RawBatch:
        frame = _by_position(batch.frame)
        labeled = list(islice(_find_group_labels(frame), self._n_labels_left))
        if not labeled:
            return batch
        self._n_labels_left -= len(labeled)
        self._catch_up(batch.first_row)
        numbers = _read_columns(frame)
        start = 0
        for row, column in labeled:
            self._add(numbers, start, row)
            start = row
            cells = _stripped_cells(frame, row)
            values = {key: series[row] for key, series in numbers.items() if series[row]}
            counts = _count_fits(cells, values, self._since_match) or _count_fits(cells, values, self._since_top)
            if not counts:
                continue
            is_foot = is_last and row == len(frame) - 1 and not self._first_error  # which `Foot` has judged
            error = batch.cell_error(batch.frame.columns[column], row, TOTALS_INSIDE)
            self._first_error = self._first_error or error
            self._n_matches += max(counts.values()) >= MIN_TERMS_WITH_LABEL
            if self._n_matches > 1 or (_is_beyond_chance(cells, counts) and not is_foot):
                raise self._first_error
            self._add(numbers, row, row + 1)
            self._since_match = {}
            start = row + 1
        self._add(numbers, start, len(frame))
        return batch

    def _catch_up(self, stop: int) -> None:
        """Add the rows that came before this one in the table, and have not been added."""
        while self._n_rows_added < stop:
            self._behind = self._behind or iter(self._read_batches())
            batch = next(self._behind)
            if batch.first_row >= self._n_rows_added:
                self._add(_read_columns(_by_position(batch.frame)), 0, len(batch.frame))

    def _add(self, numbers: dict[Reading, pl.Series], start: int, stop: int) -> None:
        self._n_rows_added += stop - start
        for sums, (key, series) in product((self._since_top, self._since_match), numbers.items()):
            sums[key] = sums.get(key, Terms()).plus(series[start:stop])


def _find_group_labels(frame: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """The row and column of each `GROUP_LABEL` that has no customer's words after it, from the top down."""
    if frame.width <= 1:
        return
    # The label is in the column that was grouped by. If that is far to the right, the row begins with a gap.
    with_gap = (frame.to_series().fill_null("") == "").arg_true()
    label_columns: dict[int, int] = {}
    for index, series in enumerate(frame):
        if index < N_LABEL_COLUMNS:
            rows = series.str.contains(GROUP_LABEL).arg_true()
        elif len(with_gap):
            rows = with_gap.filter(series.gather(with_gap).str.contains(GROUP_LABEL))
        else:
            break
        label_columns = dict.fromkeys(rows[:MAX_LABELS_CHECKED], index) | label_columns
    for row, column in sorted(label_columns.items()):
        after = _stripped_cells(frame, row)[column + 1 :]
        words = [cell for cell in after if cell[:1].isalpha() and not any(map(str.isdigit, cell))]
        if all(LOOSE_LABEL.search(word) or word.lower() in (*BLANKS, *NUMBER_BLANKS) for word in words):
            yield row, column


def _read_columns(frame: pl.DataFrame) -> dict[Reading, pl.Series]:
    numbers = {}
    for column, series in enumerate(frame):
        plain = series.cast(pl.Float64, strict=False)  # much faster, where it reads every cell
        is_plain = plain.count() == (series != "").sum() and plain.is_finite().all()
        for mark in DECIMAL_MARKS:
            is_cast = is_plain and (mark == "." or not series.str.contains(".", literal=True).any())
            numbers[column, mark] = plain if is_cast else read_numbers(series, mark)
    return numbers


def _count_fits(cells: list[str], values: dict[Reading, float], sums: Sums) -> dict[int, int]:
    """The number of terms in each column whose value is their sum. Empty if too little of the row fits."""
    counts = {key[0]: sums[key].n_nonzero for key, value in values.items() if sums.get(key, Terms()).add_up_to(value)}
    n_numbers = len({column for column, _ in values})
    return counts if len(counts) >= n_numbers / 2 or _has_long_sum(cells, counts) else {}


def _is_beyond_chance(cells: list[str], counts: dict[int, int]) -> bool:
    n_terms = max(counts.values())
    has_second_sign = len(counts) > 1 or "" in cells
    n_terms_needed = MIN_TERMS_WITHOUT_LABEL if has_second_sign else MIN_TERMS_BEYOND_CHANCE
    return n_terms >= n_terms_needed or _has_long_sum(cells, counts)


def _has_long_sum(cells: list[str], counts: dict[int, int]) -> bool:
    return any(n >= MIN_TERMS_WITH_LABEL and _is_long_number(cells[column]) for column, n in counts.items())


def _is_long_number(cell: str) -> bool:
    return len(re.sub(r"\D", "", cell).strip("0")) >= MIN_DIGITS_BEYOND_CHANCE


def _by_position(frame: pl.DataFrame) -> pl.DataFrame:
    """With its columns named 0, 1 and so on, since polars takes names such as ^a$ for patterns."""
    return pl.DataFrame({str(index): series for index, series in enumerate(frame)})


def _refuse_totals_inside(batch: RawBatch) -> RawBatch:
    frame = _by_position(batch.frame)
    with_gaps = [(row, column) for row, column in _find_labeled_rows(frame).items() if _has_many_gaps(frame, row)]
    for row, column in with_gaps or [(row, 0) for row in _find_subtotals(frame, batch.first_row == 0)]:
        name = batch.frame.columns[column]
        raise batch.cell_error(name, row, TOTALS_INSIDE)
    return batch


def _find_subtotals(frame: pl.DataFrame, is_first_batch: bool) -> list[int]:
    """The rows that begin with a label and hold no other word, if each adds up the rows since the one before."""
    labeled = frame.to_series().str.contains(TOTAL_LABEL).arg_true().to_list()[:MAX_LABELS_CHECKED]
    bounds = pairwise([-1, *labeled] if is_first_batch else labeled)
    sections = [(above + 1, row) for above, row in bounds if row - above > MIN_TERMS_WITH_LABEL]
    if not sections or any(map(str.isalpha, "".join(_stripped_cells(frame, sections[0][1])[1:]))):
        return []
    for series, mark in product(frame.get_columns()[1:], DECIMAL_MARKS):
        numbers = read_numbers(series[: labeled[-1] + 1], mark).fill_null(0)
        if all(Terms().plus(numbers[start:row]).add_up_to(numbers[row]) for start, row in sections):
            return [row for _, row in sections]
    return []


def _find_labeled_rows(frame: pl.DataFrame) -> dict[int, int]:
    """The rows whose first filled cell says "Total" or the like, each with the index of that cell's column."""
    if frame.width <= 1:
        return {}
    label_columns = {}
    for index, series in enumerate(frame.get_columns()[:N_LABEL_COLUMNS]):
        rows = series.str.contains(TOTAL_LABEL).arg_true().to_list()
        labels = series.gather(rows).to_list()
        for row in rows[-MAX_LABELS_CHECKED:]:
            cells = _stripped_cells(frame, row)
            is_first_filled = not any(cells[:index])
            is_category = all(cells) and labels.count(series[row]) > 1  # a full row, whose label others share
            if is_first_filled and not is_category:
                label_columns[row] = index
    return label_columns


def _stripped_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]


def _has_many_gaps(frame: pl.DataFrame, row: int) -> bool:
    """Whether over a third of a row's cells are empty."""
    return _stripped_cells(frame, row).count("") > frame.width / 3
