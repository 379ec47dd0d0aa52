"""Finding the given name in what people type."""

import re
import unicodedata
from typing import Literal, NamedTuple

MAX_NAME_LENGTH = 40
MAX_ENTRY_LENGTH = 300
PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"})
FEMALE_TITLES = {"mrs", "ms", "miss", "madam", "madame", "mme", "mlle", "frau", "sra", "srta", "senora", "dame", "lady"}
MALE_TITLES = {"mr", "mister", "sir", "herr", "monsieur", "senor", "lord"}
TITLES = (
    FEMALE_TITLES | MALE_TITLES | {"mx", "dr", "doctor", "prof", "professor", "rev", "reverend", "hon", "sr", "capt"}
)
# As programs write them. "Nan" and "Na" are names.
BLANK_MARKS = {"NA", "N/A", "n/a", "#N/A", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NULL", "Null", "null", "None"}
SUFFIXES = {"jr", "sr", "ii", "iii", "iv", "phd", "md", "esq", "mba", "dds", "msc", "bsc"}
NICKNAME = re.compile(r'\(.*?\)|(?<=\s)["“].*?["”]')  # in brackets or quotation marks
DOT_BEFORE_WORD = re.compile(r"(?<=[^\W\d])\.(?=\w\w)")  # as in "Dr.Smith"
DOTTED_INITIALS = re.compile(r"(?:\w[.-]+)+\w?\.?")  # as in "J.R." or "J-P"


class ParsedName(NamedTuple):
    given: list[str]  # the first and any middle names, as typed
    may_be_surname: bool = False  # as in "Dr Taylor"
    title_gender: Literal["female", "male"] | None = None


def _is_letter(character: str) -> bool:
    """Marks count, since many scripts write vowels with them; Latin accents and modifier letters do not."""
    return unicodedata.category(character)[0] in "LM" and not "\u02b0" <= character <= "\u036f"


def fold(text: str) -> str:
    """Lower-case letters without accents, and nothing else.

    >>> fold("Jean-Noël")
    'jeannoel'
    """
    if not (text.isascii() and text.isalpha()):
        decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(PLAIN_LETTERS)
        text = "".join(filter(_is_letter, decomposed))
    return text.lower()[:MAX_NAME_LENGTH]


def _is_initial(word: str) -> bool:
    letters = fold(word)
    only_consonants = letters.isascii() and len(letters) <= 3 and not re.search("[aeiouy]", letters)
    one_cased_letter = len(letters) == 1 and letters != letters.upper()  # one Chinese character is a name
    return only_consonants or one_cased_letter or DOTTED_INITIALS.fullmatch(word) is not None


def _comma_separated_parts(entry: str) -> list[list[str]]:
    """The words of each part, without nicknames, or parts such as "Jr" and "PhD"."""
    entry = DOT_BEFORE_WORD.sub(". ", NICKNAME.sub(" ", entry))
    parts = [[word for word in part.split() if fold(word)] for part in entry.split(",")]
    return [words for words in parts if not {fold(word) for word in words} <= SUFFIXES]


def parse(entry: str) -> ParsedName:
    """Find the given names in a first name or a full name.

    >>> parse("Smith, Mrs A. Maria")
    ParsedName(given=['Maria'], may_be_surname=False, title_gender='female')
    """
    if entry.strip() in BLANK_MARKS:
        return ParsedName([])
    if entry.isalpha():  # the usual case. On its own, "Lady" is a name.
        return ParsedName([] if _is_initial(entry) or fold(entry) in TITLES - {"lady"} else [entry])
    if len(entry) > MAX_ENTRY_LENGTH or re.search(r"[\d@]", entry):
        return ParsedName([])
    parts = _comma_separated_parts(entry)
    if not parts:
        return ParsedName([])
    surname_first = len(parts) > 1
    words = parts[1] if surname_first else parts[0]
    titles = set()
    while words and fold(words[0]) in TITLES:
        titles.add(fold(words.pop(0)))
    while len(words) > 1 and fold(words[-1]) in SUFFIXES:
        words.pop()

    is_alone = len(words) == 1 and not surname_first
    given = [word for word in (words if surname_first or is_alone else words[:-1]) if not _is_initial(word)]
    may_be_surname = is_alone and bool(titles) and "-" not in words[0]
    if titles & FEMALE_TITLES:
        return ParsedName(given, may_be_surname, "female")
    return ParsedName(given, may_be_surname, "male" if titles & MALE_TITLES else None)
