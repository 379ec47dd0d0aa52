"""The spellings under which a name is looked up."""

import re
import unicodedata

from anyascii import anyascii

MAX_NAME_LENGTH = 40
PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "þ": "th", "æ": "ae", "œ": "oe"})
# Arabic and Persian keyboards give different forms of the same letters. Vowel marks and stretching are optional.
ARABIC_LETTERS = str.maketrans("يىكةۀە", "ییکههه", "ـ\u0670" + "".join(map(chr, range(0x64B, 0x660))))
# Extended Latin, Greek, Cyrillic, Armenian and Georgian write every vowel, so a name survives transliteration.
# Arabic and Hebrew do not: Hasan (male) and Husn (female) both become "hsn".
WRITES_VOWELS = re.compile("[\u0100-\u02af\u0370-\u058f\u10a0-\u10ff\u1c90-\u1cbf\u1f00-\u1fff]")
USUAL_SPELLINGS = {"ου": "ou", "ευ": "ev", "αυ": "av", "ə": "a"}  # of Greek and Azerbaijani, where anyascii differs


def _is_letter(character: str) -> bool:
    """Marks count, since many scripts write vowels with them; Latin accents and modifier letters do not."""
    return unicodedata.category(character)[0] in "LM" and not "\u02b0" <= character <= "\u036f"


def fold(text: str) -> str:
    """Lower-case letters without accents, and nothing else. Saved models hold names in this form.

    >>> fold("Jean-Noël")
    'jeannoel'
    """
    if not (text.isascii() and text.isalpha()):
        decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(PLAIN_LETTERS)
        text = "".join(filter(_is_letter, decomposed))
    return text.lower()[:MAX_NAME_LENGTH]


def plain(text: str) -> str:
    """`fold`, with one form of each Arabic letter: the key of a name in a list.

    >>> plain("فَاطِمَة") == plain("فاطمه")
    True
    """
    letters = fold(text)
    return letters if letters.isascii() else letters.translate(ARABIC_LETTERS)


def accented(text: str) -> str:
    """Lower-case letters with their accents, which tell Michèle from Michele.

    >>> accented("Marie-Michèle")
    'mariemichèle'
    """
    return "".join(filter(str.isalpha, unicodedata.normalize("NFC", text.lower())))[:MAX_NAME_LENGTH]


def romanized(text: str) -> str:
    """`plain`, in Latin letters if the name's alphabet writes its vowels.

    >>> [romanized(name) for name in ("Ольга", "Ευάγγελος", "حسن")]
    ['olga', 'evaggelos', 'حسن']
    """
    letters = plain(text)
    if not WRITES_VOWELS.search(letters):
        return letters
    if re.search("[α-ωə]", letters):
        text = re.sub("|".join(USUAL_SPELLINGS), lambda found: USUAL_SPELLINGS[found[0]], letters)
    return fold(anyascii(text))
