"""Telling rows of totals from customers, even from one named Total.

A last row holds totals if it has a label such as "Total" and the gaps or sums of a summary, or if it has no label but
most of its numbers are sums. Every cell here is text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.progress import note
from nearkin.tables.conventions import NUMBERS
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.raw import DECIMAL_MARKS, DecimalMark, RawBatch, concat_batches
from nearkin.tables.spelling import blanks_to_null, tidy

SUM_WORDS = "totals?|sum|summe|gesamt(?:summe)?|totaal|totale"
MEAN_WORDS = "average|mean"
# A whole cell such as "Total", "Sub-total:" or "Grand total (EUR)".
TOTAL_LABEL = rf"(?i)^\s*(?:(?:grand|sub)[- ]?)?(?:{SUM_WORDS}|{MEAN_WORDS})\s*(?:\(.*\))?:?\s*$"

N_LABEL_COLUMNS = 3  # a label is sought in the first few columns
MAX_LABELS_CHECKED = 100  # in each of them, from the last up
N_CELLS_TO_TRY_SUM = 20

# A sum of few terms may be chance, so more are needed where there is no label.
MIN_TERMS_WITH_LABEL = 2
MIN_TERMS_WITHOUT_LABEL = 4
SUM_TOLERANCE = 1e-4  # relative; the terms may have been rounded
MIN_SHARE_OF_PARTIAL_SUM = 0.9


def drop_totals(batches: Iterable[RawBatch]) -> Iterator[RawBatch]:
    """The batches of a table, less the totals at its foot, each with a note. Totals anywhere else are refused.

    >>> def firms(*last_row):
    ...     frame = pl.DataFrame([("Acme", "40", "Bern"), ("Beta", "50", "Basel"), last_row], orient="row")
    ...     return next(drop_totals([RawBatch(frame)])).frame.to_series().to_list()
    >>> firms("Total", "90", "All cities")
    ['Acme', 'Beta']
    >>> firms("Average", "45", "")
    ['Acme', 'Beta']
    >>> firms("Total", "7", "Paris")
    ['Acme', 'Beta', 'Total']
    """
    # The last two batches go together, so that the foot of the table has rows above it to be compared with.
    pending: list[RawBatch] = []
    for batch in batches:
        if len(batch.frame):
            pending.append(batch)
        if len(pending) > 2:
            yield _without_totals(pending.pop(0), is_last=False)
    yield _without_totals(concat_batches(pending), is_last=True)


def _without_totals(batch: RawBatch, is_last: bool) -> RawBatch:
    label_columns = _find_labeled_rows(batch.frame)
    n_kept = len(batch.frame)
    has_all_rows = batch.first_row == 0
    while is_last and n_kept > 1 and _ends_in_totals(batch.frame[:n_kept], label_columns.get(n_kept - 1), has_all_rows):
        n_kept -= 1
        note(f"Left out {batch.locate(batch.first_row + n_kept)}, which holds totals.")
    for row, column in label_columns.items():
        if row < n_kept and _has_many_gaps(batch.frame, row):
            raise batch.cell_error(column, row, "marks a row of totals inside the table. Delete that row.")
    return replace(batch, frame=batch.frame[:n_kept])


def _find_labeled_rows(frame: pl.DataFrame) -> dict[int, str]:
    """The rows whose first filled cell says "Total" or the like, each with the name of that cell's column."""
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
                label_columns[row] = series.name
    return label_columns


def _stripped_cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [(cell or "").strip() for cell in frame.row(row)]


def _has_many_gaps(frame: pl.DataFrame, row: int) -> bool:
    """Whether over a third of a row's cells are empty."""
    return _stripped_cells(frame, row).count("") > frame.width / 3


def _ends_in_totals(frame: pl.DataFrame, label_column: str | None, has_all_rows: bool) -> bool:
    """Whether the last row holds totals. `label_column` is where it says so, if it does."""
    if label_column is None:
        return _ends_mostly_in_sums(frame, has_all_rows)
    others = frame.drop(label_column)
    filled = blanks_to_null(tidy(pl.Series(others.row(-1), dtype=pl.String)), NUMBER_BLANKS).drop_nulls()
    has_only_numbers = not NUMBERS.read(filled).by_either().has_nulls()
    has_gaps = len(filled) < others.width
    is_mean = re.search(MEAN_WORDS, frame[label_column][-1].lower()) is not None
    if has_only_numbers and (has_gaps or is_mean):
        return True
    return any(_ends_in_sum(series, has_all_rows, MIN_TERMS_WITH_LABEL) for series in others)


def _ends_mostly_in_sums(frame: pl.DataFrame, has_all_rows: bool) -> bool:
    """Whether at least half of the last row's cells with digits, and at least one, are sums."""
    names = [name for name, cell in frame.row(-1, named=True).items() if cell and re.search(r"\d", cell)]
    n_needed = max(len(names) / 2, 1)
    n_sums = 0
    for n_tried, name in enumerate(names):
        n_untried = len(names) - n_tried
        if n_sums >= n_needed or n_sums + n_untried < n_needed:  # the rest cannot change the answer
            break
        if _ends_in_sum(frame[name], has_all_rows, MIN_TERMS_WITHOUT_LABEL):
            n_sums += 1
    return n_sums >= n_needed


def _ends_in_sum(text: pl.Series, has_all_rows: bool, min_terms: int) -> bool:
    """Whether a column's last cell is the sum of those above, by either decimal mark."""
    for decimal in DECIMAL_MARKS:
        if _may_end_in_sum(text, decimal):
            numbers = read_numbers(text, decimal).fill_null(0).to_numpy()
            if _is_sum(numbers[-1], numbers[:-1], has_all_rows, min_terms):
                return True
    return False


def _may_end_in_sum(text: pl.Series, decimal: DecimalMark) -> bool:
    """Whether the last number is as large as the mean of the few above it. This spares parsing most columns."""
    sizes = read_numbers(text[-N_CELLS_TO_TRY_SUM:], decimal).abs()
    return bool(sizes[-1]) and sizes[-1] >= (sizes[:-1].mean() or 0)


def _is_sum(total: float, terms: np.ndarray, has_all_rows: bool, min_terms: int) -> bool:
    """Whether `total` is the sum of the `terms`; or, if earlier batches held more of them, about that or more."""
    if has_all_rows:
        adds_up = abs(total - terms.sum()) <= SUM_TOLERANCE * abs(terms.sum())
    else:
        adds_up = total > MIN_SHARE_OF_PARTIAL_SUM * np.abs(terms).sum()
    return bool(adds_up and np.count_nonzero(terms) >= min_terms and abs(total) > np.abs(terms).max())
