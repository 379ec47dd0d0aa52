"""Taking the titles, and other words that state a gender, out of an entry."""

from typing import NamedTuple

from nearkin.names import vocabulary
from nearkin.names.vocabulary import Gender
from nearkin.names.words import Word, read_word

MIN_HUSBAND_LETTERS, MIN_HUSBAND_BEARERS = 4, 100


class Title(NamedTuple):
    gender: Gender | None = None
    is_weak: bool = False
    is_neutral: bool = False


def _title(word: Word) -> Title:
    spelling = word.spelling
    return Title(
        vocabulary.GENDERS.get(spelling), spelling in vocabulary.WEAK_TITLES, spelling in vocabulary.NEUTRAL_TITLES
    )


def _is_wife_of(word: Word) -> bool:
    """Whether it is a Hungarian married name: Jánosné is the wife of János. Dieudonné is a name of its own."""
    if not word.spelling.endswith("né") or word.as_first_name >= MIN_HUSBAND_BEARERS:
        return False
    husband = read_word(word.spelling.removesuffix("né"))
    return len(husband.key) >= MIN_HUSBAND_LETTERS and husband.as_first_name + husband.as_surname >= MIN_HUSBAND_BEARERS


def _are_initials_and_surname(first: Word, last: Word) -> bool:
    """As in "MS Dhoni". Only in "MS SMITH" or "MS. Smith" is the title written like the rest, or marked as one."""
    is_pair = first.is_initial and len(first.text) == 2 and first.text.isupper()
    return is_pair and last.text[0].isupper() and not last.text.isupper() and not last.is_title


def _starts_with_title(words: list[Word], is_before_comma: bool) -> bool:
    first = words[0]
    if len(words) == 2 and not is_before_comma and _are_initials_and_surname(*words):
        return False
    if len(words) > 1:
        return first.is_title or first.spelling == "the"
    if is_before_comma:
        return first.is_title and first.spelling in vocabulary.TITLES_ANYWHERE  # not the surname of "Herr, Mary"
    return first.is_title and (first.is_initial or first.spelling not in vocabulary.WEAK_TITLES)  # not the name Lady


def take_titles(words: list[Word], is_before_comma: bool) -> list[Title]:
    """Remove the titles from the words of one part of an entry, and return them."""
    titles = []
    while words and _starts_with_title(words, is_before_comma):
        titles.append(_title(words.pop(0)))
    if len(words) > 1 and words[0].spelling in vocabulary.TITLES_OR_NAMES and not words[1].is_clearly_a_surname:
        del words[0]
    last = len(words) - 1
    for position, word in reversed(list(enumerate(words))):
        if _is_wife_of(word):
            titles.append(Title("female"))
            del words[position]
        elif position and _states_gender(word, is_last=position == last):
            titles.append(_title(words.pop(position)))
    return titles


def _states_gender(word: Word, is_last: bool) -> bool:
    """Of a word after the first."""
    if word.spelling in vocabulary.TITLES_ANYWHERE:
        return word.is_title and not word.is_suffix
    return word.spelling in vocabulary.ENDINGS or (word.spelling in vocabulary.LINKS and not is_last)
