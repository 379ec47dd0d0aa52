"""Finding where a table starts among the rows of a sheet or a text file."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.spelling import check_distinct, tidy_name

HEAD_ROWS = 200
MOST_COLUMNS = 20_000
NUMERIC = re.compile(
    r"[-+(]?[$€£]?[\d.,]*\d(?:e[-+]?\d+)?[%)]?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?", re.IGNORECASE
)
CONTENT = r"[^\s-]"  # a row of dashes alone, as under a header, is as blank as an empty one
HAS_CONTENT = pl.any_horizontal(pl.all().str.contains(CONTENT).fill_null(False))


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
    if titles := [row for row in rows[:at] if has_content(row)]:
        note(f"Left out what stands above the header, from {' '.join(_filled(titles[0]))[:40]!r} on, as a title.")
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
