"""When two spellings are one ID, and finding given IDs in a column of them."""

import re
from typing import NamedTuple

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.types import BoolArray
from nearkin.tables.spelling import PADDED_INTEGER, WHOLE_NUMBER, narrow, tidy

PLAIN_INTEGER = r"^[1-9][0-9]*$"
SPREADSHEET_TEXT = r"""^(?:'|=")([^"']*)"?$"""  # '007 or ="007"
THOUSANDS = r"^\d{1,3}(?:,\d{3})+$"
ROUNDED_ID = r"(?i)^\d[.,]\d+e\+\d+$"  # what a spreadsheet leaves of a long number
ADDRESS = r"""([^\s<>:;,"]+@[^\s<>;,"]*[^\s<>;,".])"""


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any usable type as text."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return (cells.to_physical() if cells.dtype == pl.Duration else cells).cast(pl.String)


def id_keys(cells: pl.Series, keep_case: bool = False, keep_zeros: bool = False) -> pl.Series:
    """IDs or e-mail addresses in the form in which they are compared. A blank is null.

    >>> id_keys(pl.Series(["007", " 7.0", "Ab-1", "Ann <ANN@example.com>", "n/a"])).to_list()
    ['7', '7', 'ab-1', 'ann@example.com', None]
    """
    text = as_text(cells).alias("id")
    if text.str.contains(PLAIN_INTEGER).all():
        return text
    text = tidy(text)
    if text.str.contains(r"[^\w@.+-]|[^ -~]").any():  # most columns are spared the work
        text = narrow(text).str.replace(SPREADSHEET_TEXT, "$1").str.replace_all(r"\s", "")
        text = text.str.replace_all(",", "").zip_with(text.str.contains(THOUSANDS).fill_null(False), text)
        text = text.str.extract(ADDRESS).fill_null(text)
    if keep_zeros:
        text = text.str.replace(WHOLE_NUMBER, "$1")
    elif text.str.contains(r"^0|[.,]00?$").any():
        digits = text.str.strip_chars_start("0")
        is_quick = digits.str.contains(PLAIN_INTEGER).all()
        text = digits if is_quick else text.str.replace(PADDED_INTEGER, "$1")
    return text if keep_case else text.str.to_lowercase()


class FoundIds(NamedTuple):
    is_found: BoolArray  # for each cell
    n_ids: int  # that those cells hold
    not_found: list[str]  # as they were given
    passed_over: list[str]  # IDs of other cells, which differ from one that was given only by zeros or case


def find_ids(ids: pl.Series, cells: pl.Series) -> FoundIds:
    """The cells that hold these IDs. Leading zeros count where they tell two apart, and case does in IDs like 35gAbC.

    >>> find_ids(pl.Series(["7.0", "ab", "08", "9"]), pl.Series(["007", "AB", "Ab ", "8", "08"]))
    FoundIds(is_found=array([ True,  True,  True, False,  True]), n_ids=3, not_found=['9'], passed_over=['8'])
    """
    keep_case = 2 * as_text(cells).str.contains("[a-z].*[A-Z]").sum() > cells.count()

    def spellings(values: pl.Series) -> pl.DataFrame:
        exact = id_keys(values, keep_case, keep_zeros=True)
        return pl.DataFrame({"text": as_text(values), "key": id_keys(values), "exact": exact})

    given, held = spellings(ids).drop_nulls().unique("exact", keep="first", maintain_order=True), spellings(cells)
    alike: dict[str, dict[str, str]] = {}
    for text, key, exact in held.filter(pl.col("key").is_in(given["key"].implode())).iter_rows():
        alike.setdefault(key, {})[exact] = text
    found, not_found = set(), []
    for text, key, exact in given.iter_rows():
        candidates = alike.get(key, {})
        if exact in candidates:
            found.add(exact)
        elif not candidates and re.match(ROUNDED_ID, key):
            raise InputError(f"The ID {text!r} was rounded by a spreadsheet. Export the IDs again, as text.")
        elif not candidates or exact not in (exact.lower(), exact.upper()):  # a mixed case was not lost, so it counts
            not_found.append(text)
        elif len(candidates) == 1:
            found.update(candidates)
        else:
            raise InputError(f"The ID {text!r} may be {' or '.join(map(repr, candidates.values()))}. Give it exactly.")
    passed_over = [text for candidates in alike.values() for exact, text in candidates.items() if exact not in found]
    is_found = held["exact"].is_in(list(found)).fill_null(False).to_numpy()
    return FoundIds(is_found, len(found), not_found, passed_over)
