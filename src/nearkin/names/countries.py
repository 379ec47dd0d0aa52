"""What people call countries, and those for which the world list has national figures."""

import difflib
import functools
from pathlib import Path
from typing import NamedTuple

from nearkin.names import vocabulary
from nearkin.names.alphabets import plain
from nearkin.runtime.errors import InputError

COUNTRIES = Path(__file__).parent.parent / "data" / "countries.tsv"  # a line for each: its ISO 3166 code, then names
WITH_FIGURES = "AT AU BE CA DE DK ES FI FR GB IE IS IT NO RU SE SI US".split()  # noqa: SIM905


class Country(NamedTuple):
    text: str = ""  # as it was given; empty for no country
    code: str | None = None  # None if it is not known


@functools.cache
def _by_key() -> dict[str, Country]:
    lines = [line.split("\t") for line in COUNTRIES.read_text(encoding="utf-8").splitlines()]
    return {plain(name): Country(name, names[0]) for names in lines for name in names}


@functools.lru_cache(1024)
def read_country(text: str) -> Country:
    """The country with this code or name. Blanks and placeholders are no country, but NA is Namibia.

    >>> [read_country(text).code for text in ("Deutschland", "u.k.", "Magyarország", "NA", "Itly")]
    ['DE', 'GB', 'HU', 'NA', None]
    >>> read_country("N/A") == read_country("-") == Country()
    True
    """
    text = text.strip()
    is_blank = text.lstrip("#") in vocabulary.BLANK_MARKS - {"NA"} or not any(map(str.isalnum, text))
    if is_blank or vocabulary.spelling(text) in vocabulary.NOT_PEOPLE:
        return Country()
    return Country(text, _by_key().get(plain(text), Country()).code)


def check_country(text: str) -> None:
    """Refuse what is neither a country nor a blank."""
    country = read_country(text)
    if country.text and not country.code:
        closest = difflib.get_close_matches(plain(text), _by_key(), n=1)
        hint = f"Did you mean {_by_key()[closest[0]].text!r}? " if closest else ""
        raise InputError(f"There is no country {text!r}. {hint}Give a code or name, such as IT or Italy.")
