"""Finding where a table starts among the rows of a sheet or a text file, and naming its columns."""

import re
from collections import Counter
from typing import NamedTuple, TypeAlias

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.spelling import check_distinct, default_name, tidy_name

Row: TypeAlias = list[str]

N_HEAD_ROWS = 200  # the *head* of a file: the rows from which its layout is found
MAX_COLUMNS = 20_000
MAX_QUOTED_TITLE_CHARS = 40
COMMENT_PREFIX = "# "

# Roughly a number or a date: enough to tell data from the names of columns.
ROUGH_NUMBER = r"[-+(]?[$€£]?[\d.,]*\d(?:e[-+]?\d+)?[%)]?"
ROUGH_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?"
NUMBER_OR_DATE = re.compile(f"{ROUGH_NUMBER}|{ROUGH_DATE}", re.IGNORECASE)

CONTENT = r"[^\s-]"  # a row of dashes alone, as under a header, is as blank as an empty one
ROW_HAS_CONTENT = pl.any_horizontal(pl.all().str.contains(CONTENT).fill_null(False))  # `has_content`, for a frame


class Header(NamedTuple):
    """The names of a table's columns, and where its rows begin."""

    names: list[str]  # empty where a column has none
    body_start: int  # the index of the first row of data


def has_content(row: Row) -> bool:
    """Whether a row holds more than spaces and dashes."""
    return re.search(CONTENT, "".join(row)) is not None


def find_header(rows: list[Row]) -> Header:
    """The header among the first rows of a file. A note tells of any titles above it, or that there is no header.

    >>> find_header([["Customers", "", ""], [], ["id", " Last  order", "city"], ["7", "2024-01-31", "Bern"]])
    Header(names=['id', 'Last order', 'city'], body_start=3)
    >>> find_header([["Exported", "2024-05-01", ""], ["id", "age", "city"], ["7", "31", "Bern"]])
    Header(names=['id', 'age', 'city'], body_start=2)
    >>> find_header([["7", "31"], ["8", "45"]])
    Header(names=['column_1', 'column_2'], body_start=0)
    """
    if not any(map(_filled_cells, rows)):
        raise InputError("The file is empty. It needs a header and a row for each customer.")
    index = _header_index(rows)
    names = [tidy_name(cell) for cell in rows[index]]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}. Keep those you need.")
    if _are_data(names, n_filled=_n_filled(rows[index])):
        note("The first row holds only numbers, so it is data. The columns are named column_1, column_2 and so on.")
        return Header([default_name(column) for column in range(len(names))], index)
    check_distinct(_filled_cells(names))
    if titles := [row for row in rows[:index] if has_content(row)]:
        title = " ".join(_filled_cells(titles[0]))[:MAX_QUOTED_TITLE_CHARS]
        note(f"Left out what stands above the header, from {title!r} on, as a title.")
    return Header(names, index + 1)


def _header_index(rows: list[Row]) -> int:
    """The header is the first row to fill over half of the columns; titles and notes above it fill fewer."""
    width = _commonest_width(rows)
    n_filled = [_n_filled(row) for row in rows]
    n_used_columns = max(count for row, count in zip(rows, n_filled, strict=True) if len(row) == width)
    candidates = [
        index for index, row in enumerate(rows) if n_filled[index] > n_used_columns / 2 and not _is_comment(row)
    ]
    if not candidates:
        return n_filled.index(n_used_columns)
    index = candidates[0]
    for next_index in candidates[1:]:
        if not _is_title_above(rows[index], rows[next_index], width):
            break
        index = next_index
    return index


def _commonest_width(rows: list[Row]) -> int:
    """The number of fields that most rows have, blank rows aside. The larger number wins a tie."""
    counts = Counter(len(row) for row in rows if _filled_cells(row))
    return max(counts, key=lambda width: (counts[width], width))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(COMMENT_PREFIX)


def _is_title_above(row: Row, next_row: Row, width: int) -> bool:
    """Whether `row` is a line such as "Exported, 2024-05-01", which fills over half of a narrow table."""
    looks_like_title = len(row) < width or _has_number_or_date(row) or not row[-1].strip()
    next_looks_like_header = _n_filled(next_row) > _n_filled(row) and not _has_number_or_date(next_row)
    return looks_like_title and next_looks_like_header


def _are_data(names: list[str], n_filled: int) -> bool:
    """Whether the names are all numbers or dates, other than the 0, 1, 2 that pandas gives to unnamed columns."""
    filled = _filled_cells(names)
    return all(map(NUMBER_OR_DATE.fullmatch, filled)) and filled != [str(index) for index in range(n_filled)]


def _has_number_or_date(row: Row) -> bool:
    return any(map(NUMBER_OR_DATE.fullmatch, _filled_cells(row)))


def _filled_cells(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _n_filled(row: Row) -> int:
    return len(_filled_cells(row))


def name_columns(frame: pl.DataFrame, names: list[str], head: list[Row]) -> pl.DataFrame:
    """Give a batch of text the header's `names`, and drop the nameless columns that are blank in the `head`.

    The head, which is the first rows of data, decides for every batch, so that all have the same columns.

    >>> rows = [["7", "Bern", ""]]
    >>> name_columns(pl.DataFrame(rows, orient="row"), ["id", "", ""], rows).columns
    ['id', 'column_2']
    """
    columns = {}
    for index, series in enumerate(frame):
        name = names[index] if index < len(names) else ""
        if name or any(index < len(row) and row[index].strip() for row in head):
            columns[name or default_name(index)] = series
        elif (series.str.strip_chars() != "").any():
            raise InputError(f"Column {index + 1} has no name, but has values further down. Name it or delete it.")
    return pl.DataFrame(columns)


def drop_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """A batch of text, less its rows without content."""
    if frame.to_series().str.contains(CONTENT).fill_null(False).all():  # the usual case, seen from one column
        return frame
    return frame.filter(ROW_HAS_CONTENT)
