"""Numbers as people write them: decimal commas, thousands marks, currency, percent and accountants' negatives."""

import numpy as np
import polars as pl

from nearkin.tables.raw import DecimalMark
from nearkin.tables.spelling import narrow

# What stands for a blank among numbers and dates, besides `spelling.BLANKS`. Elsewhere it may be a category.
SHEET_ERRORS = ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"]
NUMBER_BLANKS = ["-", "--", "–", "—", ".", "?", "none", "nil", "missing", *SHEET_ERRORS]

CURRENCY_SIGN = r"(?:US|R|A|C|NZ|HK)?\p{Sc}"  # €, $, US$
CURRENCY_WORD = r"\b(?:EUR|USD|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|BRL|kr|zł)\b\.?"
CURRENCY = f"(?i){CURRENCY_SIGN}|{CURRENCY_WORD}"
ACCOUNTING_ZERO = rf"^(?:(?:{CURRENCY})\s*[-–]|[-–]\s*(?:{CURRENCY}))$"  # $ -
DASHES = ["-", "–", "—"]
PADDED_DASH = r"^ ?[-–] {1,3}$"  # as Excel saves an accounting zero that has no currency
ALIGNED = r"^  |\d  +$"  # a cell of a table that is padded to fixed widths
PLAIN_ZERO = r"^[^\d]*0[0.,]*[^\d]*$"
DOLLARS_OR_POUNDS = r"^[-(]?[$£]"  # whoever writes these first uses a decimal point

OTHER_MINUS_SIGNS = "[−–]"
IN_PARENTHESES = r"^\(\s*(.*?)\s*\)(%?)$"  # (1.50) is negative
TRAILING_MINUS = r"^([^-]*\d)\s*-$"  # and so is 1.50-
SPACE_AFTER_SIGN = r"^([-+])\s+"
SPACE_BEFORE_PERCENT = r"\s+%$"

THOUSANDS_MARKS: dict[DecimalMark, str] = {".": r"[,'’\s]", ",": r"[.'’\s]"}  # those that go with each decimal mark
DOTTED_THOUSAND = r"^-?[1-9]\d{0,2}\.\d{3}$"  # 1.234, which may be 1234

# A look at the first cells spares most columns a pass over all of them.
N_CELLS_TO_TRY_CAST = 20
N_CELLS_TO_TRY_DOTS = 200


def read_numbers(text: pl.Series, decimal: DecimalMark) -> pl.Series:
    """Tidy text as floats; null where a cell is not a number with this decimal mark.

    >>> read_numbers(pl.Series(["$1,200.50", "(3.25)", "3.25-", "12%", "12,34,567", "2,5"]), ".").to_list()
    [1200.5, -3.25, -3.25, 0.12, 1234567.0, None]
    >>> read_numbers(pl.Series(["1.200,50 €", "1 200", "2,5", "2.5"]), ",").to_list()
    [1200.5, 1200.0, 2.5, None]
    """
    text = _sign_and_digits(text)
    is_number = text.str.contains(_number_pattern(decimal))
    plain = text.str.replace_all(THOUSANDS_MARKS[decimal], "")
    plain = plain.str.replace(",", ".", literal=True).str.replace("%", "e-2", literal=True)
    return pl.select(pl.when(is_number).then(plain.cast(pl.Float64, strict=False))).to_series()


def _sign_and_digits(text: pl.Series) -> pl.Series:
    """Without currency, and with any sign directly in front."""
    return (
        narrow(text)
        .str.replace(ACCOUNTING_ZERO, "0")
        .str.replace_all(CURRENCY, "")
        .str.replace_all(OTHER_MINUS_SIGNS, "-")
        .str.strip_chars()
        .str.strip_prefix("'")  # a spreadsheet's mark for text
        .str.replace(IN_PARENTHESES, "-$1$2")
        .str.replace(TRAILING_MINUS, "-$1")
        .str.replace(SPACE_AFTER_SIGN, "$1")
        .str.replace(SPACE_BEFORE_PERCENT, "%")
    )


def _number_pattern(decimal: DecimalMark) -> str:
    """The regular expression for a whole cell that is a number with this decimal mark."""
    point = f"[{decimal}]"
    mark = THOUSANDS_MARKS[decimal]
    in_thousands = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"  # 1,234,567
    in_lakhs = rf"[1-9]\d?(?:{mark}\d\d)+{mark}\d{{3}}"  # 12,34,567, as in India
    integer = rf"(?:\d+|{in_thousands}|{in_lakhs})"
    exponent_or_percent = r"(?:[eE][-+]?\d+|%)"
    return rf"^[-+]?(?:{integer}(?:{point}\d*)?|{point}\d+){exponent_or_percent}?$"


def decimal_marks_shown(text: pl.Series) -> set[DecimalMark]:
    """The decimal marks that some cell can only be read with.

    >>> decimal_marks_shown(pl.Series(["1,234", "2,5"]))
    {','}
    >>> decimal_marks_shown(pl.Series(["1,234", "25"]))
    set()
    >>> decimal_marks_shown(pl.Series(["$1,234"]))
    {'.'}
    """
    text = text.filter(text.str.contains("[.,]"))
    fits_point = read_numbers(text, ".").is_not_null()
    fits_comma = read_numbers(text, ",").is_not_null()
    shown: set[DecimalMark] = set()
    if (fits_point & (~fits_comma | text.str.contains(DOLLARS_OR_POUNDS))).any():
        shown.add(".")
    if (fits_comma & ~fits_point).any():
        shown.add(",")
    return shown


def is_accounting_format(cells: pl.Series, is_padding_telling: bool = True) -> bool:
    """Whether untrimmed cells are amounts as accountants write them, with a dash and never a digit for zero.

    >>> [is_accounting_format(pl.Series(["1,200.50", "-", last])) for last in ("(3.25)", "$ -", " -   ", "-3.25")]
    [True, True, True, False]
    """
    signed = cells.filter(cells.str.contains("[-–(]"))
    has_sign = signed.str.strip_chars().str.contains(rf"{ACCOUNTING_ZERO}|\([^()]*\d[^()]*\)").any()
    is_padded = is_padding_telling and signed.str.contains(PADDED_DASH).any() and not cells.str.contains(ALIGNED).any()
    return (has_sign or is_padded) and not cells.str.contains(PLAIN_ZERO).any()


def cast_numbers(text: pl.Series) -> np.ndarray | None:
    """Text as floats by a plain cast, which is fast. None unless every cell is empty or such a number as -1.5e3."""
    return None if _cast_all(text.head(N_CELLS_TO_TRY_CAST)) is None else _cast_all(text)


def _cast_all(text: pl.Series) -> np.ndarray | None:
    numbers = text.cast(pl.Float64, strict=False)
    n_filled = (text.str.len_bytes() > 0).sum()
    return None if numbers.count() < n_filled else numbers.to_numpy()


def dots_may_mark_thousands(text: pl.Series) -> bool:
    """Whether there are dots, and every one could be a thousands mark.

    >>> dots_may_mark_thousands(pl.Series(["1.234", "56"])), dots_may_mark_thousands(pl.Series(["1.234", "5.6"]))
    (True, False)
    """
    if not _dotted(text.head(N_CELLS_TO_TRY_DOTS)).str.contains(DOTTED_THOUSAND).all():
        return False
    dotted = _dotted(text)
    return len(dotted) > 0 and dotted.str.contains(DOTTED_THOUSAND).all()


def _dotted(text: pl.Series) -> pl.Series:
    return text.filter(text.str.contains(".", literal=True))
