"""Columns of categories, text and IDs: which cells are blank, which are one value, and which were seen in training."""

import contextlib
import functools
import re

import numpy as np
import polars as pl

from nearkin.tables.cells import DistinctCells
from nearkin.tables.flags import DIGIT_OF_WORD, are_flags, flag_synonyms, flags_to_digits
from nearkin.tables.postcodes import AREA_END, ZIP_PLUS_FOUR, are_areas, postcode_keys, smallest_areas
from nearkin.tables.spelling import BLANKS, blanks_to_null, name_words, narrow, value_keys
from nearkin.tables.style import Style
from nearkin.tables.table import Column, ColumnType

ZIP_NAME = re.compile(r"\bzip|\bpost ?(?:al|code)")
PADDED_CODE = r"^0\d+$"
MAX_LOOKED_UP_KEYS = 100
MAX_NEAR_MATCHES = 1000

# NA is North America or Namibia among these, and among other codes of two letters.
WORLD_REGIONS = ["eu", "us", "emea", "apac", "apj", "latam", "anz", "mena", "europe", "asia"]
PLACE_NAME = re.compile(r"region|country|continent|market|territory|\b(?:geo|iso|nation)")
MIN_CODES_WITHOUT_A_HINT = 3
NA_SPELLINGS = ("NA", "Na", "na")
PERSONAL_NAMES = ("Na", "Nan")  # no program writes a blank like this


def labeled_column(column_type: ColumnType, series: pl.Series, is_training: bool) -> Column:
    """Categories, text or IDs as codes of their sorted keys. A key's label is its commonest spelling."""
    cells = DistinctCells.of(series)
    style = column_type.style
    if is_training and not style.postcode:
        style = Style(kept=_words_to_keep(column_type.name, cells.text))
    cells = cells.with_nulls(kept=style.kept)
    keys = cells.text
    if style.postcode:
        keys = postcode_keys(cells.text, style.postcode)
    elif column_type.kind == "category":
        if is_training:
            style = style._replace(padded=not is_zip_name(column_type.name) and _zeros_tell_apart(cells.text))
        keys = _category_keys(column_type.name, cells.text, style, is_training)
    key_codes = keys.rank("dense").fill_null(0).to_numpy().astype(np.int32) - 1  # -1 for a blank
    # Sort the spellings by key, then commonest first, then by the text itself, and take the first of each key.
    counts = np.bincount(cells.codes)
    text_ranks = cells.text.rank("ordinal", descending=True).to_numpy()
    order = np.lexsort((text_ranks, -counts, key_codes))
    commonest = order[np.diff(key_codes[order], prepend=-1) > 0]
    labels = cells.text.gather(commonest)
    return Column(column_type.with_style(style), key_codes[cells.codes], labels, keys.gather(commonest))


def is_zip_name(name: str) -> bool:
    return ZIP_NAME.search(name_words(name)) is not None


def _category_keys(name: str, text: pl.Series, style: Style, is_training: bool) -> pl.Series:
    if is_training and is_zip_name(name):
        text = text.str.replace(ZIP_PLUS_FOUR, "$1")
    keys = value_keys(text, keep_zeros=style.padded)
    if is_training:
        plain = _plainly_typed(keys)
        keys = plain.zip_with(plain.is_in(keys.implode()).fill_null(False), keys)
    if is_training and 2 < keys.drop_nulls().n_unique() <= len(DIGIT_OF_WORD) and are_flags(set(keys.drop_nulls())):
        return flags_to_digits(keys).replace({"1": "yes", "0": "no"})
    return keys


def _plainly_typed(keys: pl.Series) -> pl.Series:
    """Without full-width letters or a closing full stop."""
    return narrow(keys).str.strip_suffix(".")


def _zeros_tell_apart(text: pl.Series) -> bool:
    """Whether two codes differ only in their leading zeros."""
    has_padding = text.str.contains(PADDED_CODE).any()
    return has_padding and value_keys(text, keep_zeros=True).n_unique() > value_keys(text).n_unique()


def _words_to_keep(name: str, text: pl.Series) -> tuple[str, ...]:
    """The spellings of a blank that are values in a column with these distinct cells."""
    words = name_words(name)
    values = blanks_to_null(text, BLANKS).drop_nulls()
    kept = {word for word in PERSONAL_NAMES if word in text}
    if _is_na_a_place(words, values.str.to_lowercase().unique()):
        kept.update(NA_SPELLINGS)
    if "name" in words:
        kept.update(PERSONAL_NAMES, ["Null"])
    if len(values) >= MIN_CODES_WITHOUT_A_HINT and values.str.contains("^[A-Z]{3}$").all():
        kept.add("NAN")  # as among airports
    return tuple(sorted(kept))


def _is_na_a_place(name: str, values: pl.Series) -> bool:
    """`values` are distinct and in lower case, and `name` is the column's, as words."""
    if values.is_in(WORLD_REGIONS).any():
        return "north america" not in values
    n_codes = values.str.contains("^[a-z]{2}$").sum()
    if "yes" in values or n_codes < len(values) / 2:
        return False
    return n_codes >= MIN_CODES_WITHOUT_A_HINT or PLACE_NAME.search(name) is not None


def match_keys(keys: pl.Series, known: pl.Series) -> pl.Series:
    """For each key, the position of its category among those `known` from training, or null if it is new.

    A key that is not there itself may be another word for yes or no, a ZIP+4, or a code with more or fewer zeros.
    It may also have been typed in full width, or with a full stop. A postcode matches its smallest known area.

    >>> match_keys(pl.Series(["yes", "0", "maybe"]), pl.Series(["n", "y"])).to_list()
    [1, 0, None]
    >>> match_keys(pl.Series(["1", "7", "001", "02134-1234"]), pl.Series(["007", "01", "1", "2134"])).to_list()
    [2, 0, None, 3]
    """
    if are_areas(known):
        return _positions(smallest_areas(keys, known), known)
    positions = _positions(keys, known)
    if not positions.has_nulls():
        return positions
    keys = _plainly_typed(keys)
    positions = positions.fill_null(_positions(keys, known))
    if synonyms := flag_synonyms(known):
        return positions.fill_null(_positions(keys.replace(synonyms), known))
    if not keys.str.contains(r"^\d").any():
        return positions
    unpadded = value_keys(known)
    is_clear = unpadded.is_unique()
    codes = value_keys(keys.str.replace(ZIP_PLUS_FOUR, "$1"))
    by_code = is_clear.arg_true().cast(pl.Int64).gather(_positions(codes, unpadded.filter(is_clear)))
    return positions.fill_null(by_code)


class KeyMatcher:
    """`match_keys` against the same `known` keys again and again. A few keys are looked up without polars.

    >>> KeyMatcher(pl.Series(["n", "y"])).positions(pl.Series(["y", "0", "maybe"]), -1).tolist()
    [1, 0, -1]
    """

    def __init__(self, known: pl.Series) -> None:
        self._known = known
        self._are_areas = are_areas(known)
        self._near_matches: dict[str, int | None] = {}  # of keys that are not known as they are

    @functools.cached_property
    def _position_of_key(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self._known.to_list())}

    def positions(self, keys: pl.Series, unseen: int) -> np.ndarray:
        """For each key, its position among the known ones, or `unseen`."""
        if len(keys) <= MAX_LOOKED_UP_KEYS:
            with contextlib.suppress(KeyError):
                found = map(self._look_up, keys.to_list())
                return np.array([unseen if position is None else position for position in found], np.int64)
        positions = match_keys(keys, self._known)
        if len(keys) == 1 and len(self._near_matches) < MAX_NEAR_MATCHES:
            self._near_matches[keys[0]] = positions[0]
        return positions.fill_null(unseen).to_numpy()

    def _look_up(self, key: str) -> int | None:
        """None if it is new. Raises KeyError if it takes `match_keys` to tell."""
        if not self._are_areas:
            return self._position_of_key[key] if key in self._position_of_key else self._near_matches[key]
        smallest_first = (key[: end + 1] for end in reversed(range(len(key))) if key[end] == AREA_END)
        return next((self._position_of_key[area] for area in smallest_first if area in self._position_of_key), None)


def _positions(keys: pl.Series, known: pl.Series) -> pl.Series:
    return keys.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64)
