"""Finding the given name in what people type."""

import math
import re
from operator import attrgetter
from typing import NamedTuple

from nearkin.names import vocabulary, world
from nearkin.names.alphabets import romanized
from nearkin.names.not_people import is_not_one_person
from nearkin.names.titles import Title, take_titles
from nearkin.names.words import Word, by_word, read_word

MAX_ENTRY_LENGTH = 300
NICKNAME = re.compile(r'\((?!M(?i:rs?|s|iss)\b).*?\)|(?<=\s)["“].*?["”]')  # in brackets or quotation marks
OTHER_PERSON = re.compile(r"\s[cdsw]/o\b.*", re.IGNORECASE)  # care of, or daughter, son or wife of
DOT_BEFORE_WORD = re.compile(r"(?<=[^\W\d])\.(?=\w\w)(?!(?:ra|na|ssa)\b)", re.IGNORECASE)  # Dr.Smith, but not Sig.ra
NO_NAME = re.compile(r"[\d@<>#]|www\.|\.(?:com|org|net)\b")  # a number, an address, markup or a spreadsheet's error
SEVERAL_PEOPLE = re.compile(r"[&+]|\w/\w\w|^\s*[Mm]/[Ss]\b")  # M/s is Messrs
NEEDS_CLEANING = re.compile(r'[./("“]')
PATRONYMIC = re.compile(r"(?:[oe]vich|[oei]vna|ichna)$")
GREEK_OR_CYRILLIC = re.compile("[\u0370-\u052f]")

# The odds that an entry starts with the surname, before its words are weighed.
SURNAME_FIRST_COUNTRIES = {"CN", "HK", "HU", "JP", "KH", "KP", "KR", "MN", "MO", "TW", "VN"}
USUAL_ODDS, ODDS_IN_GREEK_OR_CYRILLIC, ODDS_WHERE_CUSTOMARY, ODDS_BEFORE_COMMA = 0.05, 0.5, 5.0, 2.0
ODDS_IN_CAPITALS = 20.0  # of the first word alone
MIN_ODDS, MIN_ODDS_IF_UNLISTED = 0.02, 0.15  # a less likely reading is ignored
MAX_ODDS_AGAINST_DOUBLE_NAME = 10  # that "Li Ming" is a surname and a name, for it still to be read as Liming

IS_ORDINARY, IN_CAPITALS = attrgetter("is_ordinary"), attrgetter("in_capitals")


class ParsedName(NamedTuple):
    given: tuple[str, ...] = ()  # the first and any middle names, as typed
    next_word: str = ""  # after the first name: it may be the second half, as in "Xiao Ming"
    may_be_surname: bool = False  # as in "Dr Taylor"
    rival: str = ""  # the first name if the entry is in the other order
    rival_chance: float = 0.0
    title: Title | None = None  # if it says anything of gender
    is_not_a_person: bool = False  # or more than one


BLANK, NOT_A_PERSON = ParsedName(), ParsedName(is_not_a_person=True)


@by_word
def _only(first_name: str) -> ParsedName:
    """The usual result, made once for all the entries that share it."""
    return ParsedName((read_word(first_name).text,))


def _with_given(words: list[Word], following: Word | None = None) -> ParsedName:
    """From the given names, and the word after them if it may belong to them."""
    words = [word for word in words if not word.is_initial]
    if len(words) > 1:
        return ParsedName(tuple(word.text for word in words), words[1].text)
    if not words:
        return BLANK
    if following and world.has(words[0].key + following.key):
        return ParsedName((words[0].text,), following.text)
    return _only(words[0].text)


def _likelier(usual: ParsedName, other: ParsedName, odds_of_other: float) -> ParsedName:
    """One of two readings, with the other's first name as its rival."""
    if odds_of_other > 1:
        usual, other, odds_of_other = other, usual, 1 / odds_of_other
    if odds_of_other < MIN_ODDS or not usual.given or not other.given:
        return usual
    return usual._replace(rival=other.given[0], rival_chance=round(odds_of_other / (1 + odds_of_other), 2))


def _after_surname(words: list[Word], country: str | None) -> ParsedName:
    """The reading in which the first word is the surname."""
    if country == "VN" or words[0].spelling in vocabulary.VIETNAMESE_SURNAMES:
        return _with_given(words[:0:-1])._replace(next_word="")
    has_two_surnames = len(words) > 2 and words[1].is_clearly_a_surname and not words[2].is_clearly_a_surname
    return _with_given(words[2:] if has_two_surnames else words[1:])


def _min_odds(last: Word) -> float:
    """Those below which the last word is not considered as the first name."""
    return MIN_ODDS if last.is_listed else MIN_ODDS_IF_UNLISTED


# Most entries of two words are plainly in order, which these two numbers show without the search for a double name.


@by_word
def _odds_if_first(text: str) -> float:
    word = read_word(text)
    return USUAL_ODDS * word.last_name_odds if word.is_clear and word.is_ordinary else math.inf


@by_word
def _odds_needed_if_last(text: str) -> float:
    word = read_word(text)
    return _min_odds(word) * word.last_name_odds if word.is_ordinary and not word.in_capitals else 0.0


def _in_either_order(words: list[Word], country: str | None) -> ParsedName:
    """Weigh "Marie Dupont" against "Dupont Marie", by how often the first and last words are surnames."""
    first, last = words[0], words[-1]
    if country in SURNAME_FIRST_COUNTRIES:
        odds = ODDS_WHERE_CUSTOMARY
    else:
        odds = ODDS_IN_GREEK_OR_CYRILLIC if GREEK_OR_CYRILLIC.match(first.key) else USUAL_ODDS
    odds *= first.last_name_odds / last.last_name_odds
    usual = _with_given(words[:-1], words[1])
    is_double_name = len(words) == 2 and usual.next_word and country not in SURNAME_FIRST_COUNTRIES
    if odds < _min_odds(last) or (is_double_name and odds < MAX_ODDS_AGAINST_DOUBLE_NAME):
        return usual
    return _likelier(usual, _after_surname(words, country), odds)


def _parse_words(words: list[Word], country: str | None) -> ParsedName:
    """For two words or more with no comma, of which one may be the surname."""
    first, last = words[0], words[-1]
    if any(map(IN_CAPITALS, words)):  # "DUPONT Marie", "de GAULLE Charles", but not "PIOTR Nowak" or "AHMET Kaya"
        others = [word for word in words if not word.text.isupper() and not word.text.islower()]
        capitals = next(filter(IN_CAPITALS, words))
        if others and not (capitals.is_mostly_a_first_name and others[0].is_clearly_a_surname):
            if capitals is not first or len(words) > 2:
                return _with_given(others)
            odds = ODDS_IN_CAPITALS * first.surname_odds / last.surname_odds
            return _likelier(_with_given([first]), _with_given(others), odds)
    if first.is_initial or (first.text.isupper() and not first.in_capitals and not last.text.isupper()):
        return _with_given(words[1:-1])  # "J. Robert Taylor", "EM Forster"
    if last.is_initial:  # "Smith J.", "Mary J."
        return _with_given(words[1:] if first.is_clearly_a_surname else words)
    if len(words) == 3 and PATRONYMIC.search(romanized(last.text)) and not first.is_common:
        return _with_given(words[:1] if PATRONYMIC.search(romanized(words[1].text)) else words[1:2])
    return _in_either_order(words, country)


def _parse_word(word: Word) -> ParsedName:
    is_pair_of_initials = len(word.key) == 2 and word.text.isupper() and not word.in_capitals and not word.is_common
    return BLANK if word.is_initial or is_pair_of_initials else _only(word.text)


def _parse_around_comma(before: list[Word], after: list[Word], country: str | None) -> ParsedName:
    """Weigh "García López, María" against "John Smith, London"."""
    given = _with_given(after)
    if len(before) == 1 or before[0].spelling in vocabulary.PARTICLES:
        return given
    odds = ODDS_BEFORE_COMMA * before[0].surname_odds / after[0].surname_odds
    return _likelier(_parse_words(before, country), given, odds)


def _comma_separated_parts(entry: str) -> list[list[Word]]:
    """The words of each part, without nicknames, or the role that follows a name as in "John Smith, Sales Manager"."""
    if NEEDS_CLEANING.search(entry):
        entry = DOT_BEFORE_WORD.sub(". ", NICKNAME.sub(" ", OTHER_PERSON.sub("", entry)))
    parts: list[list[Word]] = []
    for part in entry.split(","):
        words = [word for word in map(read_word, part.split()) if word.key]
        if sum(map(len, parts)) > 1 and any(word.spelling in vocabulary.ROLES for word in words):
            break
        if words:
            parts.append(words)
    return parts


def _without_suffixes(parts: list[list[Word]]) -> list[list[Word]]:
    """Without "Jr", "PhD" and the like."""
    kept = parts[:1] + [words for words in parts[1:] if not all(word.is_suffix for word in words)]
    for words in kept:
        while len(words) > 1 and words[-1].is_suffix:
            words.pop()
    return kept


def _parse_parts(parts: list[list[Word]], country: str | None, follows_title: bool) -> ParsedName:
    if len(parts) > 1:
        return _parse_around_comma(parts[0], parts[1], country)
    if not parts:
        return BLANK
    if len(parts[0]) > 1:
        return _parse_words(parts[0], country)
    word = parts[0][0]
    return _parse_word(word)._replace(may_be_surname=follows_title and "-" not in word.text)


def parse(entry: str, country: str | None = None) -> ParsedName:
    """Find the given names in a first name or a full name. The code of a country tells the usual order.

    >>> parsed = parse("Smith, Mrs A. Maria")
    >>> parsed.given, parsed.title.gender
    (('Maria',), 'female')
    >>> parse("DUPONT Marie").given, parse("Acme Ltd").is_not_a_person
    (('Marie',), True)
    """
    if entry.strip() in vocabulary.BLANK_MARKS or len(entry) > MAX_ENTRY_LENGTH:
        return BLANK
    texts = entry.split()
    may_be_plain = len(texts) == 2 and country not in SURNAME_FIRST_COUNTRIES
    if may_be_plain and _odds_if_first(texts[0]) < _odds_needed_if_last(texts[1]):
        return _only(texts[0])
    words = list(map(read_word, texts))
    if words and all(map(IS_ORDINARY, words)):  # the usual case, which needs none of the steps below
        return _parse_words(words, country) if len(words) > 1 else _parse_word(words[0])
    if NO_NAME.search(entry):
        return BLANK
    parts = _comma_separated_parts(entry)
    if SEVERAL_PEOPLE.search(entry) or is_not_one_person([word for words in parts for word in words]):
        return NOT_A_PERSON

    parts = _without_suffixes(parts)
    first_word = parts[0][0] if parts else None
    titles = [title for words in parts for title in take_titles(words, words is parts[0] and len(parts) > 1)]
    stating = [title for title in titles if title.gender or title.is_neutral]
    stating = [title for title in stating if not title.is_weak] or stating
    if len({title.gender for title in stating}) > 1:  # "Mr Mrs Smith"
        return NOT_A_PERSON
    parts = [words for words in parts if words]
    parsed = _parse_parts(parts, country, follows_title=bool(titles and parts) and parts[0][0] is not first_word)
    return parsed._replace(title=stating[0]) if stating else parsed
