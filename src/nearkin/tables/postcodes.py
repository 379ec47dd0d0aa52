"""Postcodes: knowing a column of them, and the nested areas in which each one lies.

A postcode's key lists its parts, widest first, and ends each part that makes an *area* with `AREA_END`. So the key of
an area is a prefix of the keys of all that lies in it: SW13 2YA is in SW, SW13 and SW13 2, and 02134 in 0, 02, 021...
"""

import re

import numpy as np
import polars as pl

from nearkin.tables.headings import QUANTITY, ends_with, plain_words
from nearkin.tables.spelling import narrow
from nearkin.tables.table import Column

AREA_END = "\t"  # which no other category's key holds
MAX_DEPTH = 6  # of areas within areas
OTHER = "other"  # the one area of all the cells that are no postcodes

POSTCODE_HEADING = ends_with(
    r"\bzip|zip ?(?:code|cd)s?|zip plus|post(?:al)? ?(?:code|cd)s?|\bpostal|\bpostale|\bp ?code|\bplz|postleitzahl"
    r"|\bpost ?(?:nummer|nr|numero)|\bpin ?code|eircode|\bnpa|\bcep|\bpsc|kod pocztowy|^cap|^c ?p|\boutcode"
)
ITALIAN_OR_SPANISH_HEADING = re.compile(r"^(?:cap|c ?p)$")
MIN_SHARE_OF_FULL_WIDTH = 0.8  # the rest may have lost a leading zero
MIN_SHARE_UNDER_HEADING = 0.6
MIN_SHARE_BY_CONTENT = 0.8
MIN_SHARE_OF_WIDTH = 0.02  # fewer numbers of a greater length are slips
DIGIT_COUNTS = (6, 5, 4, 3)

# These match `_plain` cells.
ANY_POSTCODE = r"^(?:\d{3,9}|[a-z]{1,2}\d[a-z\d]?(?: ?[a-z\d]{1,4})?)$"
TELLING_POSTCODE = r"^(?:[a-z]{1,2}\d[a-z\d]? ?\d[abd-hjlnp-uw-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)$"  # British or Canadian
BRITISH = r"^([a-z]{1,2}) ?(\d[a-z\d]?)(?: ?(\d) ?([a-z]{2})| (\d))?$"
LETTER_FIRST = r"^([a-z])(\d)([a-z\d])([a-z\d]{0,4})$"  # as in Canada and Ireland, once spaces are gone
NUMBER_WITH_EXTRAS = (
    r"^(\d{4,5}) \d{3,4}$",  # ZIP+4, and the like in Portugal and Brazil
    r"^(\d{4,5})\d{4}$",
    r"^(\d{4}) ?[a-z]{2}$",  # Dutch
    r"^[a-z]{1,2} (\d{4,5})$",  # after the country, as in CH-8001
)
ZIP_PLUS_FOUR = r"^(\d{5})-\d{4}$"
ZIP_CODE = r"^\d{3,5}(?:-\d{4})?$"


def is_postcode_heading(name: str) -> bool:
    words = plain_words(name)
    return bool(POSTCODE_HEADING.search(words)) and not QUANTITY.search(words)


def holds_postcodes(name: str, sample: pl.Series) -> bool:
    """Whether a column with this `sample` of filled cells holds postcodes. Plain numbers need a telling name.

    >>> numbers = pl.Series(["2134", "90210"])
    >>> [holds_postcodes(name, numbers) for name in ("Billing ZIP", "zip_income", "x")]
    [True, False, False]
    >>> holds_postcodes("x", pl.Series(["SW1A 1AA", "m11ae", "K1A 0B1"]))
    True
    """
    if ITALIAN_OR_SPANISH_HEADING.search(plain_words(name)):  # which may as well be a cap or a cost price
        return _plain(sample).str.contains(r"^\d{5}$").sum() >= MIN_SHARE_OF_FULL_WIDTH * len(sample)
    if is_postcode_heading(name):
        return _plain(sample).str.contains(ANY_POSTCODE).sum() >= MIN_SHARE_UNDER_HEADING * len(sample)
    if not sample.str.contains(r"\d[ -]?[A-Za-z]|^\d{5}-").any():  # which spares most columns the rest
        return False
    if sample.str.contains(ZIP_PLUS_FOUR).any():
        is_postcode = sample.str.contains(ZIP_CODE)
    else:
        is_postcode = _plain(sample).str.contains(TELLING_POSTCODE)
    return is_postcode.sum() >= MIN_SHARE_BY_CONTENT * len(sample)


def _plain(text: pl.Series) -> pl.Series:
    """In lower case, with one space for any punctuation, and with numbers as bare digits."""
    text = narrow(text).str.to_lowercase().str.replace(r"[.,]00?$", "")
    text = text.str.replace_all(r"[^a-z0-9]+", " ").str.strip_chars()
    for pattern in NUMBER_WITH_EXTRAS:
        text = text.str.replace(pattern, "$1")
    return text.str.replace(r"^(\d+) (\d+)$", "$1$2")


def digit_count(text: pl.Series) -> int:
    """How many digits the numeric ones among these postcodes have, when none has lost a leading zero."""
    plain = _plain(text)
    lengths = plain.filter(plain.str.contains(r"^\d+$")).str.len_bytes()
    common = (count for count in DIGIT_COUNTS if (lengths == count).sum() > MIN_SHARE_OF_WIDTH * len(lengths))
    return next(common, 5)


def postcode_keys(text: pl.Series, n_digits: int) -> pl.Series:
    """The key of each tidy cell, whatever its case and spacing. Numbers are padded to `n_digits`.

    >>> cells = pl.Series(["sw132ya", "SW13", "K1A 0B1", "2134", "02134-1234", "unknown"])
    >>> postcode_keys(cells, 5).str.replace_all(AREA_END, "/").to_list()
    ['sw/13/2/ya', 'sw/13/', 'k/1/a/0b1', '0/2/1/3/4/', '0/2/1/3/4/', 'other/']
    """
    cell = pl.first()
    unspaced = cell.str.replace_all(" ", "")
    digits = cell.str.strip_chars_start("0").str.zfill(n_digits)
    # The first part takes any digits too many, so that 90210 is not in the area of 9021.
    rest = digits.str.tail(n_digits - 1).str.replace_all(r"(\d)", "${1}/")
    parts = (
        pl.when(cell.str.contains(r"^\d{1,7}$"))
        .then(digits.str.head(1 - n_digits) + "/" + rest)
        .when(cell.str.contains(BRITISH))
        .then(cell.str.replace(BRITISH, "${1}/${2}/${3}${5}/${4}").str.replace("//", "/"))
        .when(unspaced.str.contains(LETTER_FIRST))
        .then(unspaced.str.replace(LETTER_FIRST, "${1}/${2}/${3}/${4}"))
        .when(cell.is_not_null())
        .then(pl.lit(f"{OTHER}/"))
    )
    return _plain(text).to_frame().select(parts.str.replace_all("/", AREA_END)).to_series()


def are_areas(keys: pl.Series) -> bool:
    return len(keys) > 0 and keys[0].endswith(AREA_END) and keys.str.ends_with(AREA_END).all()


def areas_at(keys: pl.Series, depth: int) -> pl.Series:
    """For each key, its area of `depth` parts, or null if it has fewer."""
    return keys.str.extract(f"^(?:[^{AREA_END}]*{AREA_END}){{{depth}}}", 0)


def smallest_areas(keys: pl.Series, areas: pl.Series) -> pl.Series:
    """For each key, the smallest of the `areas` that holds it, or null if none does."""
    smallest = pl.repeat(None, len(keys), dtype=pl.String, eager=True)
    for depth in areas.str.count_matches(AREA_END).unique().sort():
        at_depth = areas_at(keys, depth)
        smallest = at_depth.zip_with(at_depth.is_in(areas.implode()).fill_null(False), smallest)
    return smallest


def by_area(column: Column, areas: pl.Series | None = None) -> Column:
    """A column of postcodes, with each replaced by the smallest of the `areas` that holds it, or else by its widest."""
    keys, codes = column.distinct_keys, column.values
    area_of_key = areas_at(keys, 1)
    if areas is not None:
        area_of_key = smallest_areas(keys, areas).fill_null(area_of_key)
    area_keys = area_of_key.unique().sort()
    positions = area_of_key.rank("dense").to_numpy().astype(np.int32) - 1
    labels = pl.Series([_label(key, column.type.style.postcode or 0) for key in area_keys], dtype=pl.String)
    return Column(column.type, np.append(positions, np.int32(-1))[codes], labels, area_keys)  # a blank's value is -1


def _label(area: str, n_digits: int) -> str:
    """An area as people write it: SW13 2, K1A or 021xx."""
    parts = area.upper().split(AREA_END)[:-1]
    if parts[0].isdigit():
        return "".join(parts) + "x" * (n_digits - len(parts))
    if len(parts) == 3 and parts[2].isdigit():
        return f"{parts[0]}{parts[1]} {parts[2]}"
    return OTHER if parts == [OTHER.upper()] else "".join(parts)
