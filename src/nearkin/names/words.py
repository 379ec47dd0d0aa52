"""What one word of an entry may be: initials, a word of the vocabulary, a first name or a surname."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from nearkin.names import vocabulary, world
from nearkin.names.alphabets import plain, romanized

Result = TypeVar("Result")

MAX_WORDS_REMEMBERED = 1 << 19
DOTTED_INITIALS = re.compile(r"(?:\w[.-]+)+\w?\.?")  # as in "J.R." or "J-P"
FEW_CONSONANTS = re.compile("[b-df-hj-np-tv-xz]{1,3}")
SURNAME_ENDING = re.compile(r"...(?:[oe]va?|[sc]k(?:[iya]|iy|aya)|enko|poulo[su]|escu|sson|[sn]en|mann|ez|ic|oglu)$")
MIN_RECORDS_OF_A_COMMON_NAME = 1000
CLEAR_LEAD = 0.4  # of one gender, over one half
MIN_ODDS_OF_CLEAR_SURNAME = 10
# The bearers that the figures are taken to miss: of a first name that is listed or is not, and of a surname that has a
# typical ending or has none.
UNSEEN_LISTED, UNSEEN_UNLISTED, UNSEEN_WITH_ENDING, UNSEEN_WITHOUT_ENDING = 40, 10, 400, 20
# In much of the world a father's first name serves as a surname, which no register of surnames shows.
BORROWED_IF_MALE, BORROWED_IF_FEMALE = 0.25, 0.03


class Word(NamedTuple):
    text: str
    key: str  # its plain letters
    spelling: str  # as in the vocabulary
    is_initial: bool
    in_capitals: bool  # and no initials
    is_ordinary: bool  # only letters, and neither initials nor in the vocabulary
    is_listed: bool  # as a first name
    is_clear: bool  # a first name of one gender, in Latin letters and not in capitals
    as_first_name: int  # bearers
    as_surname: int
    surname_odds: float  # against being a first name
    last_name_odds: float  # the same, counting fathers' names

    @property
    def is_common(self) -> bool:
        """As a first name."""
        return self.as_first_name >= MIN_RECORDS_OF_A_COMMON_NAME

    @property
    def is_mostly_a_first_name(self) -> bool:
        return self.surname_odds < 1

    @property
    def is_clearly_a_surname(self) -> bool:
        return self.surname_odds > MIN_ODDS_OF_CLEAR_SURNAME

    @property
    def is_title(self) -> bool:
        is_initials = self.text in vocabulary.INITIALS_NOT_TITLES or "." in self.text[:2]
        return self.spelling in vocabulary.TITLES and not is_initials

    @property
    def is_suffix(self) -> bool:
        return self.spelling in vocabulary.SUFFIXES or self.text in vocabulary.DEGREES_NOT_TITLES


def by_word(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Cache a function of a word. With so many words, `lru_cache` is slow, since it reorders them at every call."""

    class Cache(dict[str, Result]):
        def __missing__(self, text: str) -> Result:
            if len(self) >= MAX_WORDS_REMEMBERED:
                self.clear()
            return self.setdefault(text, function(text))

    return Cache().__getitem__


@by_word
def read_word(text: str) -> Word:
    if text in vocabulary.MARIA:
        text = "María"
    key = plain(text)
    spelling, latin = (key, key) if text.isascii() else (vocabulary.spelling(text), romanized(text))
    if len(key) >= vocabulary.MIN_LETTERS_WITHOUT_ACCENTS and key in vocabulary.SPECIAL_WORDS:
        spelling = key
    is_dotted = not text.isalpha() and DOTTED_INITIALS.fullmatch(text) is not None
    one_cased_letter = len(key) == 1 and key != key.upper()  # one Chinese character is a name
    is_initial = is_dotted or one_cased_letter or FEW_CONSONANTS.fullmatch(key) is not None
    in_capitals = text.isupper() and not is_dotted and (len(key) > 2 or key in vocabulary.TWO_LETTER_NAMES)
    is_special = spelling in vocabulary.SPECIAL_WORDS or spelling.endswith("né")
    is_ordinary = text.isalpha() and not is_initial and not is_special

    female, as_first_name, as_surname = world.use_of(latin)
    unseen_surnames = UNSEEN_WITH_ENDING if SURNAME_ENDING.search(latin) else UNSEEN_WITHOUT_ENDING
    odds = (as_surname + unseen_surnames) / (as_first_name + (UNSEEN_UNLISTED if female is None else UNSEEN_LISTED))
    borrowed = BORROWED_IF_FEMALE if (female or 0) > 0.5 else BORROWED_IF_MALE
    is_clear = female is not None and abs(female - 0.5) >= CLEAR_LEAD and key == latin and key.isascii()
    return Word(
        text,
        key,
        spelling,
        is_initial,
        in_capitals,
        is_ordinary,
        is_listed=female is not None,
        is_clear=is_clear and not text.isupper(),
        as_first_name=as_first_name,
        as_surname=as_surname,
        surname_odds=odds,
        last_name_odds=odds + borrowed,
    )
