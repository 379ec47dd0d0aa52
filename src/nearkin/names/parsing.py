"""Finding the given name in what people type."""

import re
import unicodedata
from typing import NamedTuple

LONGEST_NAME, LONGEST_ENTRY = 40, 300
PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"})
FEMALE_TITLES = {"mrs", "ms", "miss", "madam", "madame", "mme", "mlle", "frau", "sra", "srta", "senora", "dame", "lady"}
MALE_TITLES = {"mr", "mister", "sir", "herr", "monsieur", "senor", "lord"}
TITLES = (
    FEMALE_TITLES | MALE_TITLES | {"mx", "dr", "doctor", "prof", "professor", "rev", "reverend", "hon", "sr", "capt"}
)
# As programs write them. "Nan" and "Na" are names.
BLANK_MARKS = {"NA", "N/A", "n/a", "#N/A", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NULL", "Null", "null", "None"}
SUFFIXES = {"jr", "sr", "ii", "iii", "iv", "phd", "md", "esq", "mba", "dds", "msc", "bsc"}


def fold(text: str) -> str:
    """Lower-case letters without accents, and nothing else."""
    if not (text.isascii() and text.isalpha()):
        letters = unicodedata.normalize("NFKD", text.casefold()).translate(PLAIN_LETTERS)
        text = "".join(
            own for own in letters if unicodedata.category(own)[0] in "LM" and not "\u02b0" <= own <= "\u036f"
        )
    return text.lower()[:LONGEST_NAME]


class Parsed(NamedTuple):
    given: list[str]  # the first and any middle names, as typed
    may_be_surname: bool = False  # as in "Dr Taylor"
    titled: str | None = None  # the gender of a title


def _is_initial(word: str) -> bool:
    letters = fold(word)
    dotted = re.fullmatch(r"(?:\w[.-]+)+\w?\.?", word) is not None
    consonants = letters.isascii() and len(letters) <= 3 and not re.search("[aeiouy]", letters)
    return dotted or consonants or (len(letters) == 1 and letters != letters.upper())


def parse(entry: str) -> Parsed:
    if entry.strip() in BLANK_MARKS:
        return Parsed([])
    if entry.isalpha():
        return Parsed([] if _is_initial(entry) or fold(entry) in TITLES - {"lady"} else [entry])
    if len(entry) > LONGEST_ENTRY or re.search(r"[\d@]", entry):
        return Parsed([])
    entry = re.sub(r"(?<=[^\W\d])\.(?=\w\w)", ". ", re.sub(r'\(.*?\)|(?<=\s)["“].*?["”]', " ", entry))
    parts = [[word for word in part.split() if fold(word)] for part in entry.split(",")]
    parts = [words for words in parts if not {fold(word) for word in words} <= SUFFIXES]
    words, surname_first = parts[min(1, len(parts) - 1)] if parts else [], len(parts) > 1
    titles = set()
    while words and fold(words[0]) in TITLES:
        titles.add(fold(words.pop(0)))
    while len(words) > 1 and fold(words[-1]) in SUFFIXES:
        words.pop()
    alone = len(words) == 1 and not surname_first
    given = words if surname_first or alone else words[:-1]
    titled = "female" if titles & FEMALE_TITLES else "male" if titles & MALE_TITLES else None
    return Parsed(
        [word for word in given if not _is_initial(word)], alone and bool(titles) and "-" not in words[0], titled
    )
