"""Refusing rows such as "North Total" or "North Average" inside a table, while keeping firms such as "Auto Total"."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise, product
from typing import NamedTuple, TypeAlias

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.tables.io import total_signs as signs
from nearkin.tables.io.total_signs import Fits, ReadBatches, Terms, stripped_cells
from nearkin.tables.numbers import NUMBER_BLANKS, read_numbers
from nearkin.tables.raw import DECIMAL_MARKS, DecimalMark, RawBatch
from nearkin.tables.spelling import BLANKS, safe_frame

# The words of a label, by how to check its numbers. The rest of Excel's are known by their layout alone.
STATISTICS: dict[str, Fits] = {
    rf"\b(?:sub|zwischen|teil)?(?:{signs.SUM_WORDS}|ergebnis|итог)\b|[小合集汇][計计总]": Terms.add_up_to,
    rf"\b(?:{signs.MEAN_WORDS})\b": Terms.average_to,
    r"\b(?:count|anzahl)\b": Terms.count_to,
}
GROUP_LABEL = rf"(?i){'|'.join(STATISTICS)}| (?:max|min|maximum|minimum|product|stddevp?|varp?)$"

Reading: TypeAlias = tuple[int, DecimalMark]  # a column, and the decimal mark with which it is read
Sums: TypeAlias = dict[Reading, Terms]


class Label(NamedTuple):
    """A row that may be a subtotal."""

    row: int  # in the whole table
    text: str
    cells: list[str]
    values: dict[Reading, float]  # its numbers, other than 0
    fits: Fits
    is_telling: bool  # it is "Subtotal" alone, or names the group beside it
    error: Callable[[], InputError]  # not made until it is needed, since finding the line reads the file


class Subtotals:
    """Collects labelled rows from each batch of a table in turn, and reads it again only if there are any."""

    def __init__(self) -> None:
        self._labels: list[Label] = []

    def find_labels(self, batch: RawBatch) -> RawBatch:
        """The same batch. A row whose label and gaps are proof enough is refused at once."""
        frame, start = safe_frame(batch.frame), batch.first_row
        for row, column in signs.find_labeled_rows(frame).items():
            if stripped_cells(frame, row).count("") > frame.width / 3:
                raise _error(batch, row, column)
        for row, column in islice(_find_group_labels(frame), signs.MAX_LABELS_CHECKED - len(self._labels)):
            cells = stripped_cells(frame, row)
            numbers = {mark: read_numbers(pl.Series(cells), mark) for mark in DECIMAL_MARKS}
            values = {(index, mark): x for mark in numbers for index, x in enumerate(numbers[mark]) if x}
            group = _group_named(frame, row, cells[column])
            if group and values and _is_laid_out_as_subtotal(frame, row, column, group):
                raise _error(batch, row, column)
            is_telling = bool(group or (re.match(signs.TOTAL_LABEL, cells[column]) and _n_worded(cells) == 1))
            fits = next((fits for words, fits in STATISTICS.items() if re.search(words, cells[column].lower())), None)
            if fits and values:
                alone = RawBatch(pl.DataFrame([cells], batch.frame.columns, orient="row"), start + row, batch.locate)
                error = partial(_error, alone, 0, column)
                self._labels.append(Label(start + row, cells[column], cells, values, fits, is_telling, error))
        return batch

    def check_numbers(self, read_batches: ReadBatches, n_rows: int) -> None:
        """Refuse the table if labelled rows sum up those above them, or those below, by more than chance explains."""
        if not (labels := self._labels):
            return
        bounds = [0, *(label.row + step for label in labels for step in (0, 1)), n_rows]
        sections = _add_up(read_batches, bounds, {key for label in labels for key in label.values})
        for step in (1, -1):
            matches = _without_categories(list(_find_matches(labels[::step], sections[::step])), labels)
            n_likely = sum(label.is_telling or max(n.values()) >= signs.MIN_TERMS_WITH_LABEL for label, n in matches)
            # Whether the last row alone holds a sum has been judged already.
            is_foot = [(label.row, label.fits) for label, _ in matches] == [(n_rows - 1, Terms.add_up_to)]
            if n_likely > 1 or (any(_is_beyond_chance(*match) for match in matches) and not is_foot):
                raise matches[::step][0][0].error()


def _error(batch: RawBatch, row: int, column: int) -> InputError:
    problem = "marks a row of totals inside the table. Delete that row."
    return batch.cell_error(batch.frame.columns[column], row, problem)


def _find_group_labels(frame: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """The row and column of each `GROUP_LABEL` that has no customer's words after it, from the top down."""
    if frame.width <= 1:
        return
    # The label is in the column that was grouped by. If that is far to the right, the row begins with a gap.
    with_gap = (frame.to_series().fill_null("") == "").arg_true()
    label_columns: dict[int, int] = {}
    for index, series in enumerate(frame):
        if index < signs.N_LABEL_COLUMNS:
            rows = series.str.contains(GROUP_LABEL).arg_true()
        elif len(with_gap):
            rows = with_gap.filter(series.gather(with_gap).str.contains(GROUP_LABEL))
        else:
            break
        label_columns = dict.fromkeys(rows[: signs.MAX_LABELS_CHECKED], index) | label_columns
    for row, column in sorted(label_columns.items()):
        after = stripped_cells(frame, row)[column + 1 :]
        words = [cell for cell in after if cell[:1].isalpha() and not any(map(str.isdigit, cell))]
        if all(signs.LOOSE_LABEL.search(word) or word.lower() in (*BLANKS, *NUMBER_BLANKS) for word in words):
            yield row, column


def _group_named(frame: pl.DataFrame, row: int, label: str) -> list[list[str]]:
    """The two rows above a label such as "North Total", or the two below, if both hold "North"."""
    name = re.sub(GROUP_LABEL, "", label).strip(" :-")
    for rows in (row - 2, row - 1), (row + 1, row + 2):
        group = [stripped_cells(frame, other) for other in rows if 0 <= other < len(frame)]
        if name and sum(name in cells for cells in group) == len(rows):
            return group
    return []


def _is_laid_out_as_subtotal(frame: pl.DataFrame, row: int, column: int, group: list[list[str]]) -> bool:
    """Whether a row has no word but its label, which no other row has, and gaps where its `group` has none."""
    cells = stripped_cells(frame, row)
    gaps = [index for index, cell in enumerate(cells) if not cell and all(other[index] for other in group)]
    is_sparse = len(gaps) > 1 or _n_worded([group[0][index] for index in gaps]) > 0
    return is_sparse and _n_worded(cells) == 1 and (frame.to_series(column) == frame[row, column]).sum() == 1


def _n_worded(cells: list[str]) -> int:
    return sum(any(map(str.isalpha, cell)) for cell in cells)


def _add_up(read_batches: ReadBatches, bounds: list[int], readings: set[Reading]) -> list[Sums]:
    """The terms in the rows between each two `bounds`."""
    sections = [dict.fromkeys(readings, Terms()) for _ in bounds[1:]]
    for batch in read_batches():
        frame = safe_frame(batch.frame)
        spans = pairwise(max(bound - batch.first_row, 0) for bound in bounds)
        for (sums, (start, stop)), (column, mark) in product(zip(sections, spans, strict=True), readings):
            if start < min(stop, len(frame)):
                sums[column, mark] = sums[column, mark].plus(Terms.of(frame.to_series(column)[start:stop], mark))
    return sections


def _find_matches(labels: list[Label], sections: list[Sums]) -> Iterator[tuple[Label, dict[int, int]]]:
    """The labels that fit all the rows before them, or those since the last match, each with its `_count_terms`.

    `sections` holds the rows before the first label, that label's own row, the rows up to the next, and so on.
    """
    since_start = since_match = nothing = dict.fromkeys(sections[0], Terms())
    for label, before, own in zip(labels, sections[::2], sections[1::2], strict=False):
        since_start, since_match = _plus(since_start, before), _plus(since_match, before)
        if counts := _count_terms(label, since_match) or _count_terms(label, since_start):
            yield label, counts
        since_start, since_match = _plus(since_start, own), nothing if counts else _plus(since_match, own)


def _without_categories(
    matches: list[tuple[Label, dict[int, int]]], labels: list[Label]
) -> list[tuple[Label, dict[int, int]]]:
    """Where many rows share a label such as "Average", some fit by chance. If it marked subtotals, most would."""
    n_rows, n_fitting = Counter(label.text for label in labels), Counter(label.text for label, _ in matches)
    return [(label, counts) for label, counts in matches if 2 * n_fitting[label.text] >= n_rows[label.text]]


def _plus(first: Sums, second: Sums) -> Sums:
    return {key: terms.plus(second[key]) for key, terms in first.items()}


def _count_terms(label: Label, sums: Sums) -> dict[int, int]:
    """The number of terms in each column that the label's row fits. Empty if too little of the row does."""
    fitting = {key[0]: sums[key] for key, value in label.values.items() if label.fits(sums[key], value)}
    counts = {i: terms.n_cells if label.fits is Terms.count_to else terms.n_nonzero for i, terms in fitting.items()}
    n_numbers = len({column for column, _ in label.values})
    n_needed = n_numbers / 2 if label.fits is Terms.add_up_to else n_numbers  # a mean or a count fits more easily
    return counts if len(counts) >= n_needed or _has_long_sum(label, counts) else {}


def _is_beyond_chance(label: Label, counts: dict[int, int]) -> bool:
    has_second_sign = len(counts) > 1 or "" in label.cells
    n_needed = signs.MIN_TERMS_WITHOUT_LABEL if has_second_sign else signs.MIN_TERMS_BEYOND_CHANCE
    n_needed = signs.MIN_TERMS_WITH_LABEL if label.is_telling else n_needed
    return max(counts.values()) >= n_needed or _has_long_sum(label, counts)


def _has_long_sum(label: Label, counts: dict[int, int]) -> bool:
    return any(n >= signs.MIN_TERMS_WITH_LABEL and signs.is_long_number(label.cells[i]) for i, n in counts.items())
