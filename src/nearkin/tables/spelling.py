"""When two pieces of text are the same column name, or the same value.

To *tidy* text is to remove what nobody sees, such as stray spaces. A *key* goes further, and is only for comparing.
"""

import difflib
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Sequence

import polars as pl

from nearkin.runtime.errors import InputError

# What stands for a blank in any column, in lower case, unless training found it to be a value there.
# The last is the \N of database dumps.
BLANKS = ["", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "#null!", "\\n"]

INVISIBLE = "[\u200b\ufeff\u00ad]"  # zero-width space, byte-order mark, soft hyphen
MAY_BE_UNTIDY = "[^ -~]|^ | $"  # anything but printable ASCII, or a space at either end
QUOTED_AFTER_SPACE = r'^\s+"(.*)"\s*$'  # a CSV reader leaves the quotation marks in `Smith, "Bern"`
PADDED_INTEGER = r"^0*([0-9]+)(?:[.,]00?)?$"  # 007, 7.0 or 7,00, of which 7 is captured
WHOLE_NUMBER = r"^([0-9]+)[.,]00?$"  # 007.0, of which 007 is captured
FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)}  # as East Asian keyboards type

VALUE_KEY = (
    pl.first()
    .str.to_uppercase()  # first, so that ß and SS come out alike
    .str.to_lowercase()
    .str.replace_all(r"\s+", " ")
    .str.replace("^true$", "yes")
    .str.replace("^false$", "no")
)

MAX_LISTED_COLUMNS = 30  # in a message


def tidy_name(name: Hashable) -> str:
    r"""A column's name in one Unicode form, with single spaces and nothing invisible.

    >>> tidy_name("\ufeff Last\n order ")
    'Last order'
    """
    text = unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def name_key(name: Hashable) -> str:
    """The form in which column names are compared.

    >>> name_key("Last Order"), name_key("LAST_ORDER")
    ('last_order', 'last_order')
    """
    return tidy_name(name).casefold().replace(" ", "_")


def name_words(name: str) -> str:
    """A column's name as words in lower case, in which to look for hints of what it holds.

    >>> name_words("dateOfBirth"), name_words("ORDER_NO.")
    ('date of birth', 'order no')
    """
    return " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def default_name(index: int) -> str:
    """The name of a column that has none."""
    return f"column_{index + 1}"


def array_name(number: int | str) -> str:
    """The name of an array's column, as scikit-learn gives it."""
    return f"x{number}"


def safely_named(series: pl.Series) -> pl.Series:
    """The series under a name that its own methods can find, since they take a name such as ^a$ for a pattern.

    Such a name gains a space, so a series that bears a user's name is for working on, and not for output.
    """
    return series.alias(series.name + " ") if series.name.startswith("^") and series.name.endswith("$") else series


def safe_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """With every column `safely_named`."""
    return pl.DataFrame([safely_named(series) for series in frame])


def find_column(wanted: Hashable, names: Collection[str], role: str = "column") -> str:
    """The one of `names` that the user means by `wanted`. The error calls it by its `role`, such as "target column".

    >>> find_column("last_order", ["Age", "Last order"])
    'Last order'
    >>> find_column("aeg", ["Age", "Last order"])
    Traceback (most recent call last):
    nearkin.runtime.errors.InputError: There is no column 'aeg'. Did you mean 'Age'? The columns are: Age, Last order.
    """
    by_key = {name_key(name): name for name in names}
    if name_key(wanted) in by_key:
        return by_key[name_key(wanted)]
    closest = difflib.get_close_matches(name_key(wanted), list(by_key), n=1)
    hint = f"Did you mean {by_key[closest[0]]!r}? " if closest else ""
    listed = ", ".join(list(names)[:MAX_LISTED_COLUMNS])
    if len(names) > MAX_LISTED_COLUMNS:
        listed += ", …"
    raise InputError(f"There is no {role} {wanted!r}. {hint}The columns are: {listed}.")


def check_distinct(names: Iterable[str]) -> None:
    """Refuse column names that have the same key."""
    seen: set[str] = set()
    for name in names:
        if name_key(name) in seen:
            raise InputError(f"Two columns are named {name!r}. Rename one of them.")
        seen.add(name_key(name))


def tidy(cells: pl.Series) -> pl.Series:
    """Text in one Unicode form, without stray spaces, and null where it stands for a blank.

    >>> tidy(pl.Series([" Bern ", ' "Basel"', "N/A", ""])).to_list()
    ['Bern', 'Basel', None, None]
    """
    return blanks_to_null(trim(cells), BLANKS)


def trim(cells: pl.Series) -> pl.Series:
    """Text in one Unicode form, without stray spaces."""
    if cells.str.contains(MAY_BE_UNTIDY).any():  # most columns are spared the work
        cells = cells.str.normalize("NFC").str.replace_all(INVISIBLE, "")
        cells = cells.str.replace(QUOTED_AFTER_SPACE, "$1").str.strip_chars()
    return cells


def narrow(text: pl.Series) -> pl.Series:
    """With ASCII in place of full-width letters, digits and signs."""
    if not text.str.contains("[！-～]").any():  # which is far quicker than preparing to replace them
        return text
    return text.str.replace_many(list(FULL_WIDTH), list(FULL_WIDTH.values()))


def blanks_to_null(text: pl.Series, blanks: Sequence[str], kept: Sequence[str] = ()) -> pl.Series:
    """Null where a cell, in lower case, is one of the `blanks`, unless it is exactly one of the `kept`."""
    is_blank = pl.first().str.to_lowercase().is_in(blanks)
    if kept:
        is_blank &= ~pl.first().is_in(kept)
    return text.to_frame().select(pl.when(~is_blank).then(pl.first())).to_series()


def value_keys(text: pl.Series, keep_zeros: bool = False) -> pl.Series:
    """One spelling for each category of tidy `text`, whatever its case and spacing, or if a spreadsheet rewrote it.

    >>> value_keys(pl.Series(["New  York", "NEW YORK", "007", "7.0", "TRUE", "Yes"])).to_list()
    ['new york', 'new york', '7', '7', 'yes', 'yes']
    """
    integer = WHOLE_NUMBER if keep_zeros else PADDED_INTEGER
    return text.to_frame().select(VALUE_KEY.str.replace(integer, "$1")).to_series()
