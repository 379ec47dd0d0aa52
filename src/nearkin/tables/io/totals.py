"""Telling rows of totals from customers, even from one named Total.

A last row holds totals if it has two of three signs: a label such as "Total", gaps where customers have none, and
numbers that add up those above. Every cell here is text.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.progress import note
from nearkin.tables.conventions import NUMBERS
from nearkin.tables.io import total_signs as signs
from nearkin.tables.io.subtotals import Subtotals
from nearkin.tables.io.total_signs import Fits, ReadBatches, Terms
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.raw import DECIMAL_MARKS, RawBatch, concat_batches
from nearkin.tables.spelling import blanks_to_null, safe_frame, tidy

MIN_FILLED_SHARE = 0.5  # of a column, for a blank in it to count as a gap beside a label
N_CELLS_TO_TRY_SUM = 20
MIN_FACTOR_OF_SUM = 2  # by which a sum of many terms exceeds each of those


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
    subtotals = Subtotals()
    for batch in read_batches():
        if len(batch.frame):
            pending.append(batch)
        if len(pending) > 2:
            yield subtotals.find_labels(pending.pop(0))
    last = concat_batches(pending)
    foot = Foot(last, read_batches)
    n_kept = len(last.frame)
    while n_kept > 1 and foot.holds_totals(n_kept - 1):
        n_kept -= 1
        note(f"Left out {last.locate(last.first_row + n_kept)}, which holds totals.")
    last = subtotals.find_labels(replace(last, frame=last.frame[:n_kept]))
    subtotals.check_numbers(read_batches, last.first_row + n_kept)
    yield last


class Foot:
    """The last batch of a table. Earlier batches are read again only to check a row that may be their sum."""

    def __init__(self, batch: RawBatch, read_batches: ReadBatches) -> None:
        self._frame = safe_frame(batch.frame)
        self._first_row = batch.first_row
        self._read_batches = read_batches
        self._label_columns = signs.find_labeled_rows(self._frame)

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
        is_mean = re.search(signs.MEAN_WORDS, self._frame[row, self._label_columns[row]].lower()) is not None
        first_labeled = row
        while first_labeled - 1 in self._label_columns:
            first_labeled -= 1
        for stop in {first_labeled, row}:
            counts = self._count_terms(row, numbers, stop, Terms.average_to if is_mean else Terms.add_up_to)
            n_fitting = sum(count >= signs.MIN_TERMS_WITH_LABEL for count in counts)
            if n_fitting > (len(numbers) / 2 if is_mean else 0):  # a customer may well be average in one thing
                return True
        return False

    def _holds_unlabeled_totals(self, row: int, numbers: list[int], words: list[str], blanks: list[int]) -> bool:
        has_loose_label = bool(words and signs.LOOSE_LABEL.search(words[0]))
        if not (blanks or has_loose_label) and (words or len(numbers) < 2):
            return False
        is_bare = not words and any(self._filled_share(column, row) == 1 for column in blanks)
        suspects = numbers if is_bare or has_loose_label else self._standing_out(row, numbers)
        if not suspects or len(suspects) < len(numbers) / 2:
            return False
        counts = [
            n for n in self._count_terms(row, suspects, row, Terms.add_up_to) if n >= signs.MIN_TERMS_WITHOUT_LABEL
        ]
        if len(counts) < len(numbers) / 2:
            return False
        are_all_sums = len(counts) == len(numbers)
        if is_bare and (are_all_sums or 0 in blanks):
            return True
        has_many_terms = min(counts) >= signs.MIN_TERMS_BEYOND_CHANCE
        if has_loose_label:
            has_long_number = any(signs.is_long_number(self._frame[row, column]) for column in suspects)
            return bool(blanks) or has_many_terms or len(counts) > 1 or has_long_number
        return has_many_terms and (bool(blanks) or are_all_sums)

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

    def _count_terms(self, row: int, columns: list[int], stop: int, fits: Fits) -> list[int]:
        """For each column whose cell in `row` `fits` the numbers above `stop`, how many of those are not zero."""
        terms = {(column, mark): Terms() for column in columns for mark in DECIMAL_MARKS}
        for frame in self._frames_above(stop) if columns else ():
            for column, mark in terms:
                terms[column, mark] = terms[column, mark].plus(Terms.of(frame.to_series(column), mark))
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
                yield safe_frame(batch.frame)
        yield self._frame[:row]
