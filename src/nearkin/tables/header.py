"""Finding where a table starts and ends among the rows of a sheet or a text file."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.cells import Cells
from nearkin.tables.numbers import read_numbers
from nearkin.tables.spelling import check_distinct, tidy_name

HEAD_ROWS = 200
MOST_COLUMNS = 20_000
NUMERIC = re.compile(
    r"[-+(]?[$€£]?[\d.,]*\d(?:e[-+]?\d+)?[%)]?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?", re.IGNORECASE
)
CONTENT = r"[^\s-]"  # a row of dashes alone, as under a header, is as blank as an empty one
HAS_CONTENT = pl.any_horizontal(pl.all().str.contains(CONTENT).fill_null(False))
TOTAL_LABEL = (
    r"(?i)^\s*(?:(?:grand|sub)[- ]?)?(?:totals?|sum|summe|gesamt(?:summe)?|totaal|totale|average|mean)"
    r"\s*(?:\(.*\))?:?\s*$"
)


class Header(NamedTuple):
    names: list[str]  # empty where a column has none
    body: int  # the number of the first row after it


def _filled(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def has_content(row: list[str]) -> bool:
    return re.search(CONTENT, "".join(row)) is not None


def find_header(rows: list[list[str]]) -> Header:
    """The header is the first row to fill over half of the columns; titles and notes above it fill fewer."""
    sizes = [len(_filled(row)) for row in rows]
    if not any(sizes):
        raise InputError("The file is empty. It needs a header and a row for each customer.")
    common = Counter(len(row) for row, size in zip(rows, sizes, strict=True) if size)
    width = max(common, key=lambda fields: (common[fields], fields))
    used = max(size for row, size in zip(rows, sizes, strict=True) if len(row) == width)
    full = [number for number, size in enumerate(sizes) if size > used / 2 and not rows[number][0].startswith("# ")]
    at = full[0] if full else sizes.index(used)
    for following in full[1:]:  # a line such as "Exported, 2024-05-01" above the header of a narrow table
        words = not any(map(NUMERIC.fullmatch, _filled(rows[following])))
        titled = len(rows[at]) < width or any(map(NUMERIC.fullmatch, _filled(rows[at]))) or not rows[at][-1].strip()
        if not (sizes[at] < sizes[following] and words and titled):
            break
        at = following
    names = [tidy_name(cell) for cell in rows[at]]
    if len(names) > MOST_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns; the limit is {MOST_COLUMNS:,}. Keep those you need.")
    if all(map(NUMERIC.fullmatch, _filled(names))) and _filled(names) != [str(n) for n in range(sizes[at])]:
        note("The first row holds only numbers, so it is data. The columns are named column_1, column_2 and so on.")
        return Header([f"column_{number + 1}" for number in range(len(names))], at)
    check_distinct(_filled(names))
    return Header(names, at + 1)


def named(frame: pl.DataFrame, names: list[str], head: list[list[str]]) -> pl.DataFrame:
    """Name the columns of a text frame, less its blank rows and the nameless columns that are blank in the `head`."""
    kept = {}
    for number, series in enumerate(frame):
        name = names[number] if number < len(names) else ""
        if name or any(number < len(row) and row[number].strip() for row in head):
            kept[name or f"column_{number + 1}"] = series
        elif (series.str.strip_chars() != "").any():
            raise InputError(f"Column {number + 1} has no name, but has values further down. Name it or delete it.")
    frame = pl.DataFrame(kept)
    if frame.to_series().str.contains(CONTENT).fill_null(False).all():  # the usual case, seen from one column
        return frame
    return frame.filter(HAS_CONTENT)


def without_totals(cells: Cells, is_last: bool) -> Cells:
    """Drop totals at the foot of the table, and refuse them elsewhere."""
    frame, end = cells.frame, len(cells.frame)
    labelled = _labelled_totals(frame)
    while is_last and end > 1 and (end - 1 in labelled or _adds_up(frame[:end], whole=cells.first_row == 0)):
        end -= 1
        note(f"Left out {cells.locate(cells.first_row + end)}, which holds totals.")
    for row, column in labelled.items():
        blank_cells = sum(not (cell or "").strip() for cell in frame.row(row))
        if row < end and blank_cells > frame.width / 3:
            raise cells.refuse(column, row, "marks a row of totals inside the table. Delete that row.")
    return Cells(frame[:end], cells.first_row, cells.locate, cells.separator)


def _labelled_totals(frame: pl.DataFrame) -> dict[int, str]:
    """Rows whose first filled cell says "Total" or the like, with its column, unless that is one of the categories."""
    labelled = {}
    for number, series in enumerate(frame.get_columns()[:3]):
        rows = series.str.contains(TOTAL_LABEL).arg_true().to_list()
        for row in rows[-100:]:
            cells = [(cell or "").strip() for cell in frame.row(row)]
            if not any(cells[:number]) and (not all(cells) or (len(rows) == 1 and frame.width > 1)):
                labelled[row] = series.name
    return labelled


def _adds_up(frame: pl.DataFrame, whole: bool) -> bool:
    """Whether most numbers in the last row are the sums of those above: at least as much, if some rows are not here."""
    last = frame.row(-1, named=True)
    numeric = [name for name, cell in last.items() if cell and re.search(r"\d", cell)]
    needed = max(len(numeric) / 2, 1)
    for number, name in enumerate(numeric):
        if len(frame) < 5 or needed <= 0 or needed > len(numeric) - number:
            break
        for decimal in ".,":
            near_end = read_numbers(frame[name][-20:], decimal).abs()
            if near_end[-1] and near_end[-1] >= (near_end[:-1].mean() or 0):  # spares parsing most columns
                values = read_numbers(frame[name], decimal).fill_null(0).to_numpy()
                total, rest = values[-1], values[:-1].sum()
                close = abs(total - rest) <= 1e-4 * abs(rest) if whole else total > 0.9 * abs(values[:-1]).sum()
                if close and (values[:-1] != 0).sum() >= 4 and abs(total) > abs(values[:-1]).max():
                    needed -= 1
                    break
    return needed <= 0
