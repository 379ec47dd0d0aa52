"""The words in a list of people that are not names, from `data/words.toml`. Look them up by their `spelling`."""

import tomllib
from pathlib import Path
from typing import Literal, TypeAlias

from nearkin.names.alphabets import accented, plain

Gender: TypeAlias = Literal["female", "male"]

MIN_LETTERS_WITHOUT_ACCENTS = 4
BY_KIND = tomllib.loads((Path(__file__).parent.parent / "data" / "words.toml").read_text(encoding="utf-8"))


def spelling(text: str) -> str:
    """Lower-case letters, with the accents of Latin ones.

    >>> spelling("Inż."), spelling("Г-н")
    ('inż', 'гн')
    """
    key = plain(text)
    return accented(text) if key.isascii() and not text.isascii() else key


def _words(*kinds: str) -> frozenset[str]:
    words = [word for kind in kinds for text in BY_KIND[kind].values() for word in text.split()]
    return frozenset(
        [*map(spelling, words), *(plain(word) for word in words if len(word) >= MIN_LETTERS_WITHOUT_ACCENTS)]
    )


GENDERS: dict[str, Gender] = {
    **dict.fromkeys(_words("female_titles", "female_endings", "female_links"), "female"),
    **dict.fromkeys(_words("male_titles", "male_endings", "male_links"), "male"),
}
TITLES = _words("female_titles", "male_titles", "neutral_titles", "other_titles")
NEUTRAL_TITLES = _words("neutral_titles")
TITLES_OR_NAMES = _words("titles_or_names")
TITLES_ANYWHERE = _words("titles_anywhere")
WEAK_TITLES = _words("weak_titles")
ENDINGS = _words("female_endings", "male_endings")
LINKS = _words("female_links", "male_links")
SUFFIXES = _words("suffixes")
PARTICLES = _words("particles")
TWO_LETTER_NAMES = _words("two_letter_names")
VIETNAMESE_SURNAMES = _words("vietnamese_surnames")

ROLES = _words("roles")
NOT_PEOPLE = _words("firms", "families", "roles", "placeholders", "headings")
ALSO_SURNAMES = _words("also_surnames")
SHORT_FORMS = _words("short_forms")
PHRASES = _words("phrases")
JOINING_WORDS = _words("joining_words")
SHORT_JOINING_WORDS = _words("short_joining_words")
_PHRASE_ENDS = {
    spell(phrase.partition("-")[2])
    for text in BY_KIND["phrases"].values()
    for phrase in text.split()
    for spell in (spelling, plain)
}
# An entry with none of these needs no more than the order of its words to be found.
SPECIAL_WORDS = frozenset({"the"}).union(
    TITLES,
    TITLES_OR_NAMES,
    GENDERS,
    SUFFIXES,
    NOT_PEOPLE,
    SHORT_FORMS,
    JOINING_WORDS,
    SHORT_JOINING_WORDS,
    _PHRASE_ENDS,
)

# These are matched as typed.
INITIALS_NOT_TITLES = {"MW", "HR", "SR", "FR", "KS", "AV", "ГН", "ΚΑ"}
DEGREES_NOT_TITLES = {"MS", "M.S."}  # after the name
MARIA = {"Mª", "M.ª", "Ma."}  # as Spanish and Filipino lists shorten it
# As programs write them. "Nan", "Na" and "Nil" are names.
BLANK_MARKS = {"NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NULL", "Null", "null", "None", "nil", "NIL"}
