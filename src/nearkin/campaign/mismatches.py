"""When an exclusion or a value to skip matches nobody: is that a mistake, or do these just happen to be absent?"""

import re
from collections.abc import Collection

import polars as pl

from nearkin.campaign.exclusion_files import shapes
from nearkin.tables.flags import DIGIT_OF_WORD, are_flags

MAX_FIXED_SHAPES = 3  # random codes have more, and are compared by their lengths
NUMBERED = r"^([^0-9]*)([0-9]+)([^0-9]*)$"
MIN_LETTERS_OF_SLIP = 4  # shorter codes, such as NY and NJ, are all near one another
MAX_VALUES_COMPARED = 200  # among more, something is always near


def differ_in_form(given: pl.Series, held: pl.Series) -> bool:
    """Whether no given key is written like any that is held.

    >>> differ_in_form(pl.Series(["c-7"]), pl.Series(["7", "8"])), differ_in_form(pl.Series(["900"]), pl.Series(["7"]))
    (True, False)
    """
    if not shapes(given).isdisjoint(shapes(held)):
        return False
    return len(shapes(held)) <= MAX_FIXED_SHAPES or set(given.str.len_chars()).isdisjoint(held.str.len_chars())


def differ_by_affix(given: pl.Series, held: pl.Series) -> bool:
    """Whether the keys are numbers of one range, with another prefix or suffix on each side. `held` may be a sample.

    >>> [differ_by_affix(pl.Series([key]), pl.Series(["cu-1", "cu-9"])) for key in ("c-7", "c-700", "cu-7", "c-٣")]
    [True, False, False, False]
    """
    affixes, numbers = [], []
    for keys in given, held:
        numbered = keys.filter(keys.str.contains(NUMBERED))
        affixes.append(set(numbered.str.replace(NUMBERED, "${1} ${3}").unique()))
        numbers.append(numbered.str.extract(NUMBERED, 2).cast(pl.Float64).to_numpy())
        if len(affixes[-1]) != 1 or 2 * len(numbered) <= len(keys):
            return False
    return affixes[0] != affixes[1] and bool(
        ((numbers[0] >= numbers[1].min()) & (numbers[0] <= numbers[1].max())).any()
    )


def is_near_miss(key: str, present: Collection[str]) -> bool:
    """Whether a value that a column lacks was probably meant as one that it has. All are `value_keys`.

    >>> [is_near_miss(key, ["subscribed", "bounced"]) for key in ("bonuced", "bounce", "unsubscribed")]
    [True, True, False]
    """
    if not re.search(r"[^\W\d]", key) or "@" in key or len(present) > MAX_VALUES_COMPARED:
        return False
    if key in DIGIT_OF_WORD:
        return DIGIT_OF_WORD[key] == "1" and set(present) == {"x"}  # a column of ticks
    if are_flags(present):
        return len(key) == 1 or any(_is_one_slip(key, word) for word in ("yes", "no", "true", "false"))
    if _differ_in_letter_code(key, present):
        return False
    wanted = _squeezed(key)
    return any(
        wanted == value
        or (len(wanted) >= MIN_LETTERS_OF_SLIP and (value.startswith(wanted) or _is_one_slip(wanted, value)))
        for value in map(_squeezed, present)
        if re.findall(r"\d+", value) == re.findall(r"\d+", wanted)
    )


def _squeezed(key: str) -> str:
    return re.sub(r"[\s_-]", "", key)


def _differ_in_letter_code(key: str, present: Collection[str]) -> bool:
    """Whether the key is another of a series such as "tier a" and "tier b"."""
    series = re.fullmatch(r"(.+[\s_-])\w", key)
    return series is not None and any(value[:-1] == series[1] for value in present)


def _is_one_slip(a: str, b: str) -> bool:
    """Whether one letter was added, dropped or changed, or two were swapped."""
    start = next((place for place, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[start:], b[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a[:2][::-1] + a[2:] == b
