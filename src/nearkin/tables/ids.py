"""When two spellings are one ID, and finding given IDs in a column of them.

`id_columns.py` says which column holds the IDs, and `placeholders.py` which of them are nobody's.
"""

import re
from typing import NamedTuple

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.runtime.types import BoolArray
from nearkin.tables.spelling import narrow, tidy

PLAIN_INTEGER = r"^-?[1-9][0-9]*$"
WITH_ZERO_DECIMALS = r"^(-?[0-9]+)[.,]00?$"
SPREADSHEET_TEXT = r"""^(?:'|=")([^"']*)"?$"""  # '007 or ="007"
THOUSANDS = r"^-?\d{1,3}(?:,\d{3})+$"
ROUNDED_ID = r"(?i)^-?\d(?:[.,]\d+)?e\+\d+$"  # what a spreadsheet leaves of a long number
ADDRESS = r"""([^\s<>:;,"]+@[^\s<>;,"]*[^\s<>;,".])"""

MIXED_CASE_CODE = r"^[\w-]*[a-z][\w-]*[A-Z][\w-]*$"
MIN_SHARE_OF_CODES = 1 / 3
MIN_CODES_PER_PREFIX = 10


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any usable type as text."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return (cells.to_physical() if cells.dtype == pl.Duration else cells).cast(pl.String)


def id_keys(cells: pl.Series, keep_case: bool = False, keep_zeros: bool = False) -> pl.Series:
    """IDs or e-mail addresses in the form in which they are compared. A blank is null.

    Within a table, keep the zeros, and the case if `case_tells_apart`. Between tables, either may have been lost.

    >>> id_keys(pl.Series(["007", " 7.0", "Ab-1", "Ann <ANN@example.com>", "n/a"])).to_list()
    ['7', '7', 'ab-1', 'ann@example.com', None]
    """
    text = as_text(cells).alias("id")
    if text.str.contains(PLAIN_INTEGER).all():
        return text
    text = tidy(text)
    if text.str.contains(r"[^\w@.+-]|[^ -~]|\.$").any():  # most columns are spared the work
        text = narrow(text).str.replace(SPREADSHEET_TEXT, "$1").str.replace_all(r"\s", "")
        text = text.str.replace_all(",", "").zip_with(text.str.contains(THOUSANDS).fill_null(False), text)
        text = text.str.extract(ADDRESS).fill_null(text)
    if text.str.contains(r"[.,]00?$").any():
        text = text.str.replace(WITH_ZERO_DECIMALS, "$1")
    text = text if keep_zeros else without_padding(text)
    return text if keep_case else text.str.to_lowercase()


def without_padding(keys: pl.Series) -> pl.Series:
    """Integers without their leading zeros."""
    if not keys.str.starts_with("0").any():
        return keys
    digits = keys.str.strip_chars_start("0").replace("", "0")
    return digits.zip_with(keys.str.contains("^[0-9]+$").fill_null(False), keys)


def note_padding(name: str, keys: pl.Series) -> None:
    """Tell if some of these keys, from the column with this name, differ only in their zeros."""
    if keys.str.starts_with("0").any() and keys.n_unique() > without_padding(keys).n_unique():
        note(f"Some IDs in {name!r} differ only in leading zeros, as 007 and 7 do. They count as different customers.")


def case_tells_apart(ids: pl.Series) -> bool:
    """Whether these distinct IDs are codes such as Salesforce's, in which a and A are different digits.

    >>> [case_tells_apart(pl.Series(ids)) for ids in (["003a0Bx", "003a0BX"], ["Ab1", "AB1"], ["CustID1", "CustID2"])]
    [True, False, False]
    """
    codes = ids.filter(ids.str.contains(MIXED_CASE_CODE))
    prefixes = codes.str.extract(r"^(\D+)\d+$").drop_nulls().str.to_lowercase()
    n_numbered = len(prefixes) if prefixes.n_unique() <= max(1, len(prefixes) / MIN_CODES_PER_PREFIX) else 0
    are_names = codes.str.contains(r"\d").sum() < MIN_SHARE_OF_CODES * len(codes)
    return not are_names and len(codes) - n_numbered >= max(1, MIN_SHARE_OF_CODES * ids.count())


def may_have_lost_case(keys: pl.Series) -> pl.Series:
    """Which of these keys, with their case kept, are all in one case. A mixed case was not lost, so it counts."""
    return (keys == keys.str.to_lowercase()) | (keys == keys.str.to_uppercase())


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
    keep_case = case_tells_apart(tidy(as_text(cells)))

    def spellings(values: pl.Series) -> pl.DataFrame:
        exact = id_keys(values, keep_case, keep_zeros=True)
        return pl.DataFrame({"text": as_text(values), "key": id_keys(values), "exact": exact})

    given, held = spellings(ids).drop_nulls().unique("exact", keep="first", maintain_order=True), spellings(cells)
    alike: dict[str, dict[str, str]] = {}
    for text, key, exact in held.filter(pl.col("key").is_in(given["key"].implode())).iter_rows():
        alike.setdefault(key, {})[exact] = text
    found, not_found = set(), []
    for (text, key, exact), is_one_case in zip(given.iter_rows(), may_have_lost_case(given["exact"]), strict=True):
        candidates = alike.get(key, {})
        if exact in candidates:
            found.add(exact)
        elif not candidates and re.match(ROUNDED_ID, key):
            raise InputError(f"The ID {text!r} was rounded by a spreadsheet. Export the IDs again, as text.")
        elif not candidates or not is_one_case:
            not_found.append(text)
        elif len(candidates) == 1:
            found.update(candidates)
        else:
            raise InputError(f"The ID {text!r} may be {' or '.join(map(repr, candidates.values()))}. Give it exactly.")
    passed_over = [text for candidates in alike.values() for exact, text in candidates.items() if exact not in found]
    is_found = held["exact"].is_in(list(found)).fill_null(False).to_numpy()
    return FoundIds(is_found, len(found), not_found, passed_over)
