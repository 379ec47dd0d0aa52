"""Flags: columns of yes and no, which every program spells in its own way. Words are given as `value_keys`."""

from collections.abc import Collection

import polars as pl

from nearkin.tables.spelling import value_keys

# Each word for yes, with its word for no. The keys of true and false are yes and no.
PAIRS = {"yes": "no", "y": "n", "t": "f", "1": "0", "wahr": "falsch", "vrai": "faux", "ja": "nein", "oui": "non"}
DIGIT_OF_WORD = dict.fromkeys(PAIRS, "1") | dict.fromkeys(PAIRS.values(), "0")
ALSO_CODES = ("t", "1")  # beside other values, T and F or 1 and 0 are more likely codes than answers
MAX_ANSWERS = 4  # such as yes, no, unknown and refused


def flags_to_digits(text: pl.Series) -> pl.Series:
    """Tidy text with 1 for each word for yes, and 0 for each word for no.

    >>> flags_to_digits(pl.Series(["TRUE", "n", "1.0", "maybe"])).to_list()
    ['1', '0', '1', 'maybe']
    """
    return value_keys(text).replace_strict(DIGIT_OF_WORD, default=text, return_dtype=pl.String)


def are_flags(keys: Collection[str]) -> bool:
    """Whether all these keys are words for yes and no. The T of Y, N and T, which lacks its F, is something else.

    >>> are_flags(["y", "n", "yes", "0"]), are_flags(["y", "n", "t"]), are_flags(["n", "f"])
    (True, False, False)
    """
    has_pair = any(yes in keys and no in keys for yes, no in PAIRS.items())
    return has_pair and all(key in DIGIT_OF_WORD for key in keys) and ("t" in keys) == ("f" in keys)


def flag_synonyms(keys: pl.Series) -> dict[str, str]:
    """From each word for yes or no to the one of a column's `keys` that means the same. Empty if it is no flag.

    >>> flag_synonyms(pl.Series(["n", "unknown", "y"]))["0"], flag_synonyms(pl.Series(["f", "m"]))
    ('n', {})
    """
    if len(keys) > MAX_ANSWERS:
        return {}
    present = keys.to_list()
    for yes, no in PAIRS.items():
        is_whole_column = set(present) <= {yes, no}
        if is_whole_column or (yes in present and no in present and (yes not in ALSO_CODES or are_flags(present))):
            return {word: yes if digit == "1" else no for word, digit in DIGIT_OF_WORD.items()}
    return {}
