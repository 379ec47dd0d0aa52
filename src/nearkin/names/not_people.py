"""Telling couples, families, firms, roles and placeholders from one person."""

from itertools import pairwise

from nearkin.names import vocabulary
from nearkin.names.words import Word


def is_not_one_person(words: list[Word]) -> bool:
    if len(words) > 1 and words[0].spelling == "the" and not words[1].is_title:  # "The Rev John Smith" is one
        return True
    if any(one.spelling + other.spelling in vocabulary.PHRASES for one, other in pairwise(words)):
        return True
    if _ends_as_a_firm(words) or any(_joins_people(words, position) for position in range(1, len(words) - 1)):
        return True
    found = {word.spelling for word in words} & vocabulary.NOT_PEOPLE
    if found and found <= vocabulary.ALSO_SURNAMES:
        is_dedicated = words[0].spelling in ("st", "saint")  # "St John Church"
        return is_dedicated or not any(word.is_title or word.is_common for word in words if word.spelling not in found)
    return bool(found)


def _ends_as_a_firm(words: list[Word]) -> bool:
    if len(words) < 2 or words[-1].spelling not in vocabulary.SHORT_FORMS:
        return False
    first, last = words[0], words[-1]
    stands_out = "." in last.text or (last.text.isupper() and not first.text.isupper())
    return stands_out or not (first.is_common or first.is_title or first.spelling in vocabulary.VIETNAMESE_SURNAMES)


def _joins_people(words: list[Word], position: int) -> bool:
    word, following = words[position], words[position + 1]
    if word.spelling not in vocabulary.SHORT_JOINING_WORDS:
        return word.spelling in vocabulary.JOINING_WORDS
    if following.is_title:
        return True
    # "Santiago Ramón y Pascual" ends with two surnames, but "Juan Pérez y María López" does not.
    may_be_surnames = position > 1 and position + 2 == len(words)
    is_bare = word.text.isalpha() and word.text.islower()
    return is_bare and following.is_mostly_a_first_name and not may_be_surnames
