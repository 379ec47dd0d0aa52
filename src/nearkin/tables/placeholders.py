"""Which IDs stand for no customer: words such as "guest" always, and numbers such as 0 by the IDs around them.

Everything here takes `id_keys`. No ID is a placeholder merely because many rows have it.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.tables.ids import ROUNDED_ID
from nearkin.tables.numbers import NUMBER_BLANKS

NOBODY = (
    r"(?i)^\W*(?:guest|gast|invit[ée]|anon(?:ym(?:ous|e)?)?|unknown|unbekannt|undefined|unregistered|unassigned|blank"
    r"|empty|none|null|nil|n/a|missing|new|tb[acd]|pending|test|temp|deleted|redacted|walk[\W_]?in|cash|x{3,}"
    r"|laufkund(?:e|schaft)|bar(?:verkauf|kunde)|no[\W_]?(?:id|customer|account|e-?mail)|not[\W_]?(?:set|known|given))?"
    r"(?:[\W_]?(?:customer|user|checkout|order|sale))?\W*$|^[0-]{32,}$|^#[a-z/0]+[!?]$"
    r"|^(?:guest|anonymous|unknown|none|no[\W_]?(?:e-?mail|reply)?|n[\W_]?a|test|x+|dummy|refused)@"
)
SUSPECT = r"^(?:0+|\D+0{3,}|-1|-?9{3,}|-9+)$"  # but a customer may have such a number too

MAX_STEPS_BEYOND = 10  # from the other IDs, in their mean spacing, for a number to be one of them
MAX_SPACING = 1e6  # IDs that lie further apart are random, and would not hit a round number
MIN_BUSY_ROWS = 8
MANY_CUSTOMERS = 1000  # among whom the busiest is hardly 0 or 9999 by chance
MAX_ROWS_IN_DOUBT = 100  # of a busy number at either end of the IDs


class UsualIds(NamedTuple):
    """What a column's IDs are like, apart from the suspects."""

    ends: pl.Series  # the `extremes`, or more
    n_ids: int
    most_rows: int  # of any one


class Placeholders(NamedTuple):
    sure: list[str]
    likely: list[str]  # busier than any other ID, though it could be a customer's


def without_words(keys: pl.Series) -> pl.Series:
    """Null for an ID that is nobody's in any table.

    >>> without_words(pl.Series(["guest", "tbc", "noemail@example.com", "-42", "0"])).to_list()
    [None, None, None, '-42', '0']
    """
    is_word = (keys.str.contains(f"{NOBODY}|{ROUNDED_ID}") | keys.is_in(NUMBER_BLANKS)).fill_null(False)
    return keys.set(is_word, None) if is_word.any() else keys


def are_suspects(keys: pl.Series) -> pl.Series:
    """Which are numbers such as 0, -1 and 9999, for `judge` to decide on."""
    return keys.str.contains(SUSPECT).fill_null(False)


def extremes(keys: pl.Series) -> pl.Series:
    """The least and the greatest of the IDs that are numbers, and of those such as C042."""
    ends = pl.col("number").is_in(pl.concat_list(pl.min("number"), pl.max("number"))).over("is_plain")
    return _numbered(keys).drop_nulls().filter(ends).unique(["is_plain", "number"])["key"]


def judge(suspects: dict[str, int], usual: UsualIds) -> Placeholders:
    """A suspect, with so many rows, is a placeholder if it lies apart from the other IDs, or is busier than any.

    >>> judge({"0": 1, "-1": 1, "999": 60, "99999": 1}, UsualIds(pl.Series(["1", "2000"]), 2000, 3))
    Placeholders(sure=['-1', '99999'], likely=['999'])
    """
    found, ends = Placeholders([], []), _numbered(usual.ends).drop_nulls()
    most_rows = usual.most_rows * (1 if usual.n_ids >= MANY_CUSTOMERS else 2)
    for key, is_plain, number in _numbered(pl.Series(list(suspects), dtype=pl.String)).iter_rows():
        others = ends.filter(is_plain=is_plain)["number"].to_numpy()
        is_busy = suspects[key] > most_rows and suspects[key] >= MIN_BUSY_ROWS
        if not len(others) or _lies_apart(number, others, usual.n_ids):
            found.sure.append(key)
        elif is_busy:
            is_sure = suspects[key] > MAX_ROWS_IN_DOUBT and not others.min() < number < others.max()
            (found.sure if is_sure else found.likely).append(key)
    return found


def _lies_apart(number: float, others: np.ndarray, n_ids: int) -> bool:
    spacing = max(1, np.ptp(others) / n_ids)
    low, high = others.min() - MAX_STEPS_BEYOND * spacing, others.max() + MAX_STEPS_BEYOND * spacing
    return spacing > MAX_SPACING or not low <= number <= high or number < 0 <= others.min()


def _numbered(keys: pl.Series) -> pl.DataFrame:
    """Each key, whether it is just an integer, and its number, or null if it has none."""
    is_plain = keys.str.contains(r"^-?[0-9]+$")
    digits = keys if is_plain.all() else keys.zip_with(is_plain, keys.str.replace(r"^\D+", ""))
    return pl.DataFrame({"key": keys, "is_plain": is_plain, "number": digits.cast(pl.Float64, strict=False)})
