"""Finding the given name in what people type."""

import functools
import re
from operator import attrgetter
from typing import NamedTuple

from nearkin.names import vocabulary, world
from nearkin.names.alphabets import accented, plain, romanized
from nearkin.names.vocabulary import Gender

MAX_ENTRY_LENGTH = 300
NICKNAME = re.compile(r'\((?!M(?:rs?|s|iss)\b).*?\)|(?<=\s)["“].*?["”]')  # in brackets or quotation marks
DOT_BEFORE_WORD = re.compile(r"(?<=[^\W\d])\.(?=\w\w)(?!(?:ra|na|ssa)\b)", re.IGNORECASE)  # Dr.Smith, but not Sig.ra
DOTTED_INITIALS = re.compile(r"(?:\w[.-]+)+\w?\.?")  # as in "J.R." or "J-P"
NO_NAME = re.compile(r"[\d@<>]|www\.|\.(?:com|org|net)\b")  # a number, an address or markup
SEVERAL_PEOPLE = re.compile(r"[&+]|\w/\w\w")
NEEDS_CLEANING = re.compile(r'[,.("“]')
MARIA = {"Mª", "M.ª", "Ma."}  # as Spanish and Filipino lists shorten it
PATRONYMIC = re.compile(r"(?:[oe]vich|[oei]vna|ichna)$")
SURNAME_ENDING = re.compile(r"...(?:[oe]va?|[sc]k(?:[iya]|iy|aya)|enko|poulo[su]|escu|sson|[sn]en|mann|ez|ic)$")
MIN_RECORDS_OF_A_COMMON_NAME = 1000
MAX_RECORDS_OF_A_STRAY_SURNAME = 50  # registers hold a few people under nearly any surname
SURNAME_RATIO = 10  # bearers as a surname to bearers as a first name


class ParsedName(NamedTuple):
    given: tuple[str, ...] = ()  # the first and any middle names, as typed
    next_word: str = ""  # after the first name: it may be the second half, as in "Xiao Ming"
    may_be_surname: bool = False  # as in "Dr Taylor"
    title_gender: Gender | None = None
    title_is_weak: bool = False
    is_not_a_person: bool = False  # or more than one


NOT_A_PERSON = ParsedName(is_not_a_person=True)


class Word(NamedTuple):
    text: str
    key: str  # its plain letters
    is_initial: bool
    is_title: bool
    is_suffix: bool
    in_capitals: bool  # and no initials
    is_telling: bool  # may show that the entry is not one person
    is_ordinary: bool  # only letters, and neither initials, a title, a suffix nor telling


IS_ORDINARY, IN_CAPITALS = attrgetter("is_ordinary"), attrgetter("in_capitals")


class Use(NamedTuple):
    """How many people bear a word as each part of their name."""

    as_first_name: int
    as_surname: int
    is_female: bool
    has_surname_ending: bool

    @property
    def is_common(self) -> bool:
        """As a first name."""
        return self.as_first_name >= MIN_RECORDS_OF_A_COMMON_NAME

    @property
    def is_mostly_a_surname(self) -> bool:
        return self.as_surname > SURNAME_RATIO * self.as_first_name


@functools.lru_cache(1 << 18)
def _word(text: str) -> Word:
    if text in MARIA:
        text = "María"
    key = plain(text)
    is_dotted = not text.isalpha() and DOTTED_INITIALS.fullmatch(text) is not None
    only_consonants = key.isascii() and len(key) <= 3 and not re.search("[aeiouy]", key)
    one_cased_letter = len(key) == 1 and key != key.upper()  # one Chinese character is a name
    is_initial = is_dotted or only_consonants or one_cased_letter
    in_capitals = text.isupper() and not is_dotted and (len(key) > 2 or key in vocabulary.TWO_LETTER_SURNAMES)
    is_telling = key in vocabulary.NOT_PEOPLE or key in vocabulary.JOINING_WORDS or key in vocabulary.SHORT_FORMS
    is_title = key in vocabulary.TITLES and not is_dotted and text not in vocabulary.INITIALS_NOT_TITLES
    is_suffix = key in vocabulary.SUFFIXES or text in vocabulary.DEGREES_NOT_TITLES
    is_telling = is_telling or (key == "the" and accented(text) == key)  # Thế is a Vietnamese name
    is_ordinary = text.isalpha() and not (is_initial or is_title or is_suffix or is_telling)
    return Word(text, key, is_initial, is_title, is_suffix, in_capitals, is_telling, is_ordinary)


@functools.lru_cache(1 << 18)
def use_of(text: str) -> Use:
    key = romanized(text)
    listing = world.look_up(key) or world.Listing(None, {})
    # Outside the Latin alphabet, hardly any surname is a first name too.
    ending = SURNAME_ENDING.search(key) is not None or key != plain(text)
    return Use(listing.n_records, listing.as_surname, (listing.female or 0) > 0.5, ending)


def _comma_separated_parts(entry: str) -> list[list[Word]]:
    """The words of each part, without nicknames."""
    if NEEDS_CLEANING.search(entry):
        entry = DOT_BEFORE_WORD.sub(". ", NICKNAME.sub(" ", entry))
    parts = ([word for word in map(_word, part.split()) if word.key] for part in entry.split(","))
    return [words for words in parts if words]


def _without_job(parts: list[list[Word]]) -> list[list[Word]]:
    """Without the role that follows a full name, as in "John Smith, Sales Manager"."""
    if len(parts) > 1 and len(parts[0]) > 1 and any(word.key in vocabulary.ROLES for word in parts[1]):
        return parts[:1]
    return parts


def _is_not_a_person(words: list[Word]) -> bool:
    first, last = words[0], words[-1]
    if first.key == "the" and first.is_telling:
        return len(words) > 1 and not words[1].is_title  # "The Rev John Smith" is one
    if len(words) > 1 and last.key in vocabulary.SHORT_FORMS and accented(last.text) == last.key:
        stands_out = "." in last.text or (last.text.isupper() and not first.text.isupper())
        if stands_out or not use_of(first.text).is_common:
            return True
    if any(word.key in vocabulary.JOINING_WORDS for word in words[1:-1]):
        return True
    found = {word.key for word in words} & vocabulary.NOT_PEOPLE
    if found and found <= vocabulary.ALSO_SURNAMES and len(words) > 1:
        others = [word for word in words if word.key not in found]
        return not any(word.is_title or use_of(word.text).is_common for word in others)
    return bool(found)


def _starts_with_surname(words: list[Word]) -> bool:
    """Whether several words with no comma or capitals to tell are in the order of "Dupont Marie"."""
    if len(words) == 3 and PATRONYMIC.search(romanized(words[2].text)):
        return not PATRONYMIC.search(romanized(words[1].text)) and not use_of(words[0].text).is_common
    first = use_of(words[0].text)
    if not first.is_mostly_a_surname and first.as_first_name > MAX_RECORDS_OF_A_STRAY_SURNAME:
        return False
    second = use_of(words[1].text)
    if not second.as_first_name or second.is_mostly_a_surname:
        return False
    if first.is_mostly_a_surname:
        return first.as_first_name < max(MIN_RECORDS_OF_A_COMMON_NAME, second.as_first_name)
    # Many surnames are men's names, so "Jiji Joseph" stays as it is.
    return second.is_common and (second.is_female or first.has_surname_ending)


def _without_surname(words: list[Word]) -> list[Word]:
    if any(map(IN_CAPITALS, words)):
        others = [word for word in words if not word.in_capitals]
        if any(not word.text.isupper() and not word.text.islower() for word in others):
            return [word for word in others if not word.text.islower()]  # "DUPONT Marie", "de GAULLE Charles"
    if words[-1].is_initial and use_of(words[0].text).is_mostly_a_surname:
        return words[1:]  # "Smith J."
    return words[1:] if _starts_with_surname(words) else words[:-1]


def _parse_words(words: list[Word]) -> ParsedName:
    """For two words or more, of which one may be the surname."""
    # Short capitals among other letters are initials, as in "EM Forster".
    given = [
        word.text
        for word in _without_surname(words)
        if not word.is_initial and not (word.text.isupper() and not word.in_capitals and not words[-1].text.isupper())
    ]
    next_word = given[1] if len(given) > 1 else words[1].text if given == [words[0].text] else ""
    # Most next words are surnames. Leaving them out lets all the entries with one first name share a verdict.
    return ParsedName(
        tuple(given), next_word if next_word and world.has(_word(given[0]).key + _word(next_word).key) else ""
    )


def _take_titles(parts: list[list[Word]]) -> list[str]:
    """Remove the titles from the parts, and return their keys."""
    titles = []
    for position, words in enumerate(parts):
        while words and (words[0].is_title or (words[0].key == "the" and words[0].is_telling and len(words) > 1)):
            if len(words) == 1 and position == 0 and len(parts) > 1 and words[0].key not in vocabulary.TITLES_ANYWHERE:
                break  # a surname, as in "Herr, Mary"
            if len(words) == 1 and words[0].key in vocabulary.WEAK_TITLES and not words[0].is_initial:
                break  # a name, as in "Don"
            titles.append(words.pop(0).key)
        if len(words) > 1 and words[-1].is_title and words[-1].key in vocabulary.TITLES_ANYWHERE:
            titles.append(words.pop().key)
    return titles


def _without_suffixes(parts: list[list[Word]]) -> list[list[Word]]:
    """Without "Jr", "PhD" and the like."""
    kept = parts[:1] + [words for words in parts[1:] if not all(word.is_suffix for word in words)]
    for words in kept:
        while len(words) > 1 and words[-1].is_suffix:
            words.pop()
    return kept


def parse(entry: str) -> ParsedName:
    """Find the given names in a first name or a full name.

    >>> parsed = parse("Smith, Mrs A. Maria")
    >>> parsed.given, parsed.title_gender
    (('Maria',), 'female')
    >>> parse("DUPONT Marie").given, parse("Acme Ltd").is_not_a_person
    (('Marie',), True)
    """
    if entry.strip() in vocabulary.BLANK_MARKS or len(entry) > MAX_ENTRY_LENGTH:
        return ParsedName()
    words = list(map(_word, entry.split()))
    if words and all(map(IS_ORDINARY, words)):  # the usual case, which needs none of the steps below
        return _parse_words(words) if len(words) > 1 else ParsedName((words[0].text,))
    if NO_NAME.search(entry):
        return ParsedName()
    parts = _without_job(_comma_separated_parts(entry))
    all_words = [word for words in parts for word in words]
    if SEVERAL_PEOPLE.search(entry) or (any(word.is_telling for word in all_words) and _is_not_a_person(all_words)):
        return NOT_A_PERSON
    parts = _without_suffixes(parts)
    titles = _take_titles(parts) if any(word.is_title for word in all_words) else []
    stating = [title for title in titles if title in vocabulary.TITLE_GENDERS]
    genders = {vocabulary.TITLE_GENDERS[title] for title in stating}
    if len(genders) > 1:  # "Mr Mrs Smith"
        return NOT_A_PERSON

    parts = [words for words in parts if words]
    if len(parts) == 1 and len(parts[0]) > 1:
        parsed = _parse_words(parts[0])
    else:
        words = parts[min(1, len(parts) - 1)] if parts else []  # after a comma, they follow the surname
        given = tuple(word.text for word in words if not word.is_initial)
        may_be_surname = len(parts) == 1 and bool(titles) and "-" not in words[0].text
        parsed = ParsedName(given, given[1] if given[1:] else "", may_be_surname)
    return parsed._replace(
        title_gender=genders.pop() if genders else None,
        title_is_weak=bool(stating) and vocabulary.WEAK_TITLES.issuperset(stating),
    )
