"""Telling rows of totals from customers, even one named Total."""

import re

import polars as pl

from nearkin.runtime.progress import note
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.raw import RawBatch
from nearkin.tables.spelling import blanked, tidy

MEAN_WORDS = "average|mean"
LABEL = (
    rf"(?i)^\s*(?:(?:grand|sub)[- ]?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|{MEAN_WORDS})"
    r"\s*(?:\(.*\))?:?\s*$"
)


def without_totals(cells: RawBatch, is_last: bool) -> RawBatch:
    """Drop totals at the foot of the table, and refuse them elsewhere."""
    frame, end, whole = cells.frame, len(cells.frame), cells.first_row == 0
    labelled = _labelled_rows(frame)
    while is_last and end > 1:
        above = frame[:end]
        if not (_is_summary(above, labelled[end - 1], whole) if end - 1 in labelled else _adds_up(above, whole)):
            break
        end -= 1
        note(f"Left out {cells.locate(cells.first_row + end)}, which holds totals.")
    for row, column in labelled.items():
        blank_cells = sum(not (cell or "").strip() for cell in frame.row(row))
        if row < end and blank_cells > frame.width / 3:
            raise cells.refuse(column, row, "marks a row of totals inside the table. Delete that row.")
    return RawBatch(frame[:end], cells.first_row, cells.locate, cells.separator)


def _labelled_rows(frame: pl.DataFrame) -> dict[int, str]:
    """Rows whose first filled cell says "Total" or the like, with its column, unless that is one of the categories."""
    labelled = {}
    for number, series in enumerate(frame.get_columns()[:3] if frame.width > 1 else []):
        rows = series.str.contains(LABEL).arg_true().to_list()
        labels = series.gather(rows).to_list()
        for row in rows[-100:]:
            cells = [(cell or "").strip() for cell in frame.row(row)]
            if not any(cells[:number]) and (not all(cells) or labels.count(series[row]) == 1):
                labelled[row] = series.name
    return labelled


def _is_summary(frame: pl.DataFrame, label_column: str, whole: bool) -> bool:
    """Whether the last row, which has such a label, also has the numbers or the gaps of a summary."""
    others = frame.drop(label_column)
    filled = blanked(tidy(pl.Series(others.row(-1), dtype=pl.String)), NUMBER_BLANKS).drop_nulls()
    only_numbers = (read_numbers(filled, ".").is_not_null() | read_numbers(filled, ",").is_not_null()).all()
    if only_numbers and (len(filled) < others.width or re.search(MEAN_WORDS, frame[label_column][-1].lower())):
        return True
    return any(_ends_in_sum(series, whole, fewest_terms=2) for series in others)


def _adds_up(frame: pl.DataFrame, whole: bool) -> bool:
    """Whether most numbers in the last row are sums."""
    numeric = [name for name, cell in frame.row(-1, named=True).items() if cell and re.search(r"\d", cell)]
    needed = max(len(numeric) / 2, 1)
    for number, name in enumerate(numeric):
        if needed <= 0 or needed > len(numeric) - number:
            break
        needed -= _ends_in_sum(frame[name], whole, fewest_terms=4)
    return needed <= 0


def _ends_in_sum(cells: pl.Series, whole: bool, fewest_terms: int) -> bool:
    """Whether the last number is the sum of those above: at least as much, if some rows are not here."""
    for decimal in ".,":
        near_end = read_numbers(cells[-20:], decimal).abs()
        if near_end[-1] and near_end[-1] >= (near_end[:-1].mean() or 0):  # spares parsing most columns
            values = read_numbers(cells, decimal).fill_null(0).to_numpy()
            total, terms = values[-1], values[:-1]
            close = abs(total - terms.sum()) <= 1e-4 * abs(terms.sum()) if whole else total > 0.9 * abs(terms).sum()
            if close and (terms != 0).sum() >= fewest_terms and abs(total) > abs(terms).max():
                return True
    return False
