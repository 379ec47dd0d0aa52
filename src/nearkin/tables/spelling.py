"""When two pieces of text are the same name or value."""

import difflib
import unicodedata
from collections.abc import Collection

import polars as pl

from nearkin.runtime.errors import InputError

BLANKS = ["", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "#null!", "\\n"]
INVISIBLE = "[\u200b\ufeff\u00ad]"
UNTIDY = "[^ -~]|^ | $"
KEY = pl.first().str.to_uppercase().str.to_lowercase().str.replace(r"^0*([0-9]+)(?:[.,]00?)?$", "$1")
KEY = KEY.str.replace_all(r"\s+", " ").str.replace("^true$", "yes").str.replace("^false$", "no")


def tidy_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").replace("\u200b", "").split())


def name_key(name: object) -> str:
    return tidy_name(name).casefold().replace(" ", "_")


def tidy(cells: pl.Series) -> pl.Series:
    """Text in one Unicode form, without stray spaces, and null where it stands for a blank."""
    if cells.str.contains(UNTIDY).any():
        cells = cells.str.normalize("NFC").str.replace_all(INVISIBLE, "").str.replace(r'^\s+"(.*)"\s*$', "$1")
        cells = cells.str.strip_chars()
    return blanked(cells, BLANKS)


def blanked(text: pl.Series, blanks: list[str]) -> pl.Series:
    return text.to_frame().select(pl.when(~pl.first().str.to_lowercase().is_in(blanks)).then(pl.first())).to_series()


def value_keys(text: pl.Series) -> pl.Series:
    """One spelling for each category of tidy `text`, whatever its case and spacing, or if saved as a number."""
    return text.to_frame().select(KEY).to_series()


def find_column(wanted: object, names: Collection[str], role: str = "column") -> str:
    by_key = {name_key(name): name for name in names}
    if name_key(wanted) in by_key:
        return by_key[name_key(wanted)]
    close = difflib.get_close_matches(name_key(wanted), list(by_key), 1)
    listed = ", ".join(list(names)[:30]) + (", …" if len(names) > 30 else "")
    hint = f"Did you mean {by_key[close[0]]!r}? " if close else ""
    raise InputError(f"There is no {role} {wanted!r}. {hint}The columns are: {listed}.")


def check_distinct(names: list[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name_key(name) in seen:
            raise InputError(f"Two columns are named {name!r}. Rename one of them.")
        seen.add(name_key(name))
