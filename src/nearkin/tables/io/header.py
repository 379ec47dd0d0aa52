"""Finding where a table starts among the rows of a sheet or a text file, and naming its columns."""

import re
from collections import Counter
from math import prod
from typing import NamedTuple, TypeAlias

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.spelling import BLANKS, check_distinct, default_name, name_words, tidy_name

Row: TypeAlias = list[str]

N_HEAD_ROWS = 200  # the *head* of a file: the rows from which its layout is found
MAX_COLUMNS = 20_000
MAX_QUOTED_TITLE_CHARS = 40

# Roughly a number or a date: enough to tell data from the names of columns.
ROUGH_NUMBER = r"[-+(]?[$€£]?[\d.,]*\d(?:e[-+]?\d+)?[%)]?"
ROUGH_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?"
NUMBER_OR_DATE = re.compile(f"{ROUGH_NUMBER}|{ROUGH_DATE}", re.IGNORECASE)

# A line that begins "# " is a comment, unless it is a header whose first column counts something.
MAY_BE_COMMENT = re.compile(r"\s*#+ +(?!of |\d+$)", re.IGNORECASE)
USUAL_NAME = re.compile(
    r"(?:\w+ )?(?:id|name|e ?mail)|surname|customer|company|city|town|country|region|address|gender|segment"
    r"|status|category|plan|text|label|notes?"
)
MAX_CHANCE_OF_CUSTOMER = 0.05  # that a row with no value of any other row is a customer's, for it to be the header
PROSE = re.compile(rf":|{ROUGH_DATE}|(?: \S+){{4}}")  # a colon, a date or four words
UNDERLINE = re.compile(r"-{3,}")

# A row of dashes alone, as under a header, is as blank as an empty one. Only Python counts \x1c to \x1f among \s.
CONTENT = r"[^\s\x1c-\x1f\ufeff-]"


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
    if not any(map(filled_cells, rows)):
        raise InputError("The file is empty. It needs a header and a row for each customer.")
    index = _header_index(rows)
    names = [tidy_name(cell) for cell in rows[index]]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}. Keep those you need.")
    if _are_data(names, n_filled=_n_filled(rows[index])):
        note("The first row holds only numbers, so it is data. The columns are named column_1, column_2 and so on.")
        return Header([default_name(column) for column in range(len(names))], index)
    check_distinct(filled_cells(names))
    if titles := [row for row in rows[:index] if has_content(row)]:
        title = " ".join(filled_cells(titles[0]))[:MAX_QUOTED_TITLE_CHARS]
        note(f"Left out what stands above the header, from {title!r} on, as a title.")
    is_underlined = index + 1 < len(rows) and UNDERLINE.fullmatch("".join(rows[index + 1]))
    return Header(names, index + 2 if is_underlined else index + 1)


def _header_index(rows: list[Row]) -> int:
    """The header is the first row to fill over half of the columns; titles and notes above it fill fewer."""
    width = _commonest_width(rows)
    n_filled = [_n_filled(row) for row in rows]
    n_used_columns = max(count for row, count in zip(rows, n_filled, strict=True) if len(row) == width)
    candidates = [
        index
        for index, count in enumerate(n_filled)
        if count > n_used_columns / 2 and not _is_comment(rows[index:], width)
    ]
    if not candidates:
        return n_filled.index(n_used_columns)
    index = candidates[0]
    for next_index in candidates[1:]:
        if not _is_title_above(rows[index], rows[next_index:], width):
            break
        index = next_index
    return index - 1 if index and _is_sparse_header(rows[index - 1], rows[index:]) else index


def _commonest_width(rows: list[Row]) -> int:
    """The number of fields that most rows have, blank rows aside. The larger number wins a tie."""
    counts = Counter(len(row) for row in rows if filled_cells(row))
    return max(counts, key=lambda width: (counts[width], width))


def _is_comment(rows: list[Row], width: int) -> bool:
    """Whether the first of these rows is a comment, rather than a header such as "# calls, city"."""
    row = rows[0]
    if not MAY_BE_COMMENT.match(row[0]):
        return False
    below = list(filter(has_content, rows[1:]))
    if not below or MAY_BE_COMMENT.match(below[0][0]) or not width / 2 < _n_filled(row) <= width:
        return True
    if _starts_with_data(below):
        return len(row) < _n_filled(below[0])
    is_spaced_as_prose = all(cell.startswith(" ") for cell in row[1:]) and not below[0][-1].startswith(" ")
    is_prose = is_spaced_as_prose or bool(PROSE.search(row[0]))
    return width == 1 or _n_filled(row) < _n_filled(below[0]) or is_prose or heads_numbers(below) or _heads_words(below)


def _heads_words(rows: list[Row]) -> bool:
    """Whether a first row that shares no value has a usual name, or stands over values that nearly all recur."""
    columns = list(zip(*rows[1:], strict=False))
    chance = prod((list(Counter(cells).values()).count(1) + 1) / (len(cells) + 1) for cells in columns)
    is_odd = chance < MAX_CHANCE_OF_CUSTOMER and rows[0] not in rows[1:]
    return is_odd or any(USUAL_NAME.fullmatch(name_words(cell)) for cell in rows[0])


def _is_title_above(row: Row, below: list[Row], width: int) -> bool:
    """Whether `row` is a line such as "Exported, 2024-05-01", which fills over half of a narrow table."""
    looks_like_title = len(row) < width or _has_number_or_date(row) or not row[-1].strip()
    return looks_like_title and _n_filled(below[0]) > _n_filled(row) and not _starts_with_data(below)


def _is_sparse_header(row: Row, below: list[Row]) -> bool:
    """Whether `row` is a header that leaves many columns nameless, as pandas' ",name" does over "0,Anna"."""
    if len(row) != len(below[0]) or not has_content(row) or MAY_BE_COMMENT.match(row[0]):
        return False
    looks_like_names = not row[0].strip() or (_n_filled(row) > 1 and not _has_number_or_date(row))
    return looks_like_names and _has_number_or_date(below[0][:1]) and not heads_numbers(below)


def _starts_with_data(rows: list[Row]) -> bool:
    """Whether the first row is a customer's: it has a number or a date, or shares a value with another row."""
    first = rows[0]
    pairs = (pair for row in rows if row != first for pair in zip(first, row, strict=False))
    shares_value = any(cell.strip() and cell.strip() == other.strip() for cell, other in pairs)
    return _has_number_or_date(first) or (shares_value and not heads_numbers(rows))


def heads_numbers(rows: list[Row]) -> bool:
    """Whether the first row has a word above a column of numbers or dates."""
    for index, name in enumerate(rows[0]):
        cells = filled_cells([row[index] for row in rows[1:] if index < len(row) and row != rows[0]])
        cells = [cell for cell in cells if cell.lower() not in BLANKS]
        is_word = has_content([name]) and name.strip().lower() not in BLANKS and not _has_number_or_date([name])
        if is_word and cells and all(map(NUMBER_OR_DATE.fullmatch, cells)):
            return True
    return False


def _are_data(names: list[str], n_filled: int) -> bool:
    """Whether the names are all numbers or dates, other than the 0, 1, 2 that pandas gives to unnamed columns."""
    filled = filled_cells(names)
    return all(map(NUMBER_OR_DATE.fullmatch, filled)) and filled != [str(index) for index in range(n_filled)]


def _has_number_or_date(row: Row) -> bool:
    return any(map(NUMBER_OR_DATE.fullmatch, filled_cells(row)))


def filled_cells(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _n_filled(row: Row) -> int:
    return len(filled_cells(row))
