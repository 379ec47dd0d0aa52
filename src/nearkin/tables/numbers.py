"""Numbers as people write them: decimal commas, thousands marks, currency, percent and accountants' negatives."""

import polars as pl

CURRENCY = r"(?i)(?:US|R|A|C|NZ|HK)?\p{Sc}|\b(?:EUR|USD|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|BRL|kr|zł)\b\.?"
NUMBER_BLANKS = ["-", "--", "–", "—", ".", "?", "none", "nil", "missing", "#div/0!", "#value!", "#ref!", "#num!"]


def _bare(text: pl.Series) -> pl.Series:
    """Without currency, and with any sign in front."""
    text = text.str.replace_all(CURRENCY, "").str.replace_all("[−–]", "-").str.strip_chars().str.strip_prefix("'")
    text = text.str.replace(r"^\(\s*(.*?)\s*\)(%?)$", "-$1$2").str.replace(r"^([^-]*\d)\s*-$", "-$1")
    return text.str.replace(r"^([-+])\s+", "$1").str.replace(r"\s+%$", "%")


def read_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number with this decimal mark. 12% is 0.12."""
    point, marks = (r"\.", r"[,'’\s]") if decimal == "." else (",", r"[.'’\s]")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|[1-9]\d?(?:{marks}\d\d)+{marks}\d{{3}})"  # the last is Indian
    text = _bare(text)
    valid = text.str.contains(rf"^[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+|%)?$")
    plain = text.str.replace_all(marks, "").str.replace(",", ".", literal=True).str.replace("%", "e-2", literal=True)
    return pl.select(pl.when(valid).then(plain.cast(pl.Float64, strict=False))).to_series()


def decimal_marks(text: pl.Series) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    text = text.filter(text.str.contains("[.,]"))
    point, comma = read_numbers(text, ".").is_not_null(), read_numbers(text, ",").is_not_null()
    english = text.str.contains(r"^[-(]?[$£]")
    return {mark for mark, shown in ((".", point & (~comma | english)), (",", comma & ~point)) if shown.any()}
