"""Which class is the positive one: the one named or, of two, the affirmative one, else the rarer."""

import re
from collections.abc import Iterable

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import FloatArray
from nearkin.tables.flags import flag_synonyms
from nearkin.tables.spelling import tidy, value_keys
from nearkin.voting.targets import BinaryTarget, ClassTarget, Label

NEAR_EVEN_SHARE = 0.35  # of the rows. A class with this many is not rare enough to be taken for the response
MAX_LISTED_CLASSES = 12

# Each of these says which class it is, whatever the other is called.
YES_WORDS = re.compile("yes|ja|oui|sí|sì|sim|tak|ano|evet|kyllä|igen|да|ναι|是|はい|예|wahr|vrai|verdadero|vero|waar")
NO_WORDS = re.compile("0|none|nothing|nein|nee|nej|nei|hayır|hayir|нет|否|いいえ|아니[오요]|falsch|faux|falso|onwaar")
# These say so only as pairs, the affirmative first: F is also female, and N is also north.
OPPOSITES = [
    ("1", "-1"),
    ("[yjosdtp]", "n"),
    ("[tvw]", "f"),
    ("si", "no"),
    ("da", "n[eu]|net"),
    ("on", "off"),
    (r"\+", "-"),
    (r"pos(iti[vf]\w?)?", r"n[eé]g(ati[vf]\w?)?"),
    ("present", "absent"),
    ("(closed.)?w[io]n", "(closed.)?los[est]"),
    ("success(ful)?|succeeded", "fail(ed|ure)?"),
    ("accept(ed)?|approved?", "reject(ed)?|declined?|refused?|denied"),
]
NEGATION = re.compile(
    r"\b(no|not|non|never|without|cannot|\w+n['’]t|(did|does|do|has|is|was|wo)nt"
    r"|nicht|kein\w{0,2}|ohne|pas|sans|aucune?|sin|não|nao|sem|senza|niet|geen|zonder|nie|ikke|inte|ej|не)\b"
    "|^[不未非无没無沒]"
)
NEGATING_PREFIXES = ("non", "not", "no", "un", "in", "im", "dis", "nicht", "niet")
STEM_LETTERS = 4  # enough to tie "nonresponse" to "responded"


def positive_class(target: ClassTarget, named: Label | None) -> int:
    """The position of the positive class of two."""
    if named is not None:
        return find_class(target, named)
    labels = target.classes.tolist()
    if (affirmative := affirmative_class(labels)) is not None:
        return affirmative
    if "1" in (keys := _keys(labels)):
        return keys.index("1")
    n_first, n_second = target.class_totals()
    return 1 if n_second <= n_first else 0


def require_clear_positive(target: BinaryTarget, chosen: Label | None, sample_weight: FloatArray | None = None) -> None:
    """Refuse to rank or count profit by a positive class that was not `chosen`, and is neither affirmative nor rare."""
    labels = target.classes.tolist()
    if chosen is not None or affirmative_class(labels) is not None:
        return
    totals = target.class_totals(sample_weight)
    shares = totals / totals.sum()
    if shares[target.positive] >= NEAR_EVEN_SHARE:
        raise InputError(
            f"Which class of {target.name!r} is the response: {labels[0]!r} ({shares[0]:.0%} of the rows) "
            f"or {labels[1]!r} ({shares[1]:.0%})? Their names do not say. "
            f"Name it with {option('positive', 'VALUE')}."
        )


def affirmative_class(labels: list[Label]) -> int | None:
    """The position of the one of two labels that says yes where the other says no, or None if the words do not tell.

    >>> affirmative_class(["N", "Y"]), affirmative_class(["bought", "not bought"]), affirmative_class(["F", "M"])
    (1, 0, None)
    """
    spaced = [re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", str(label)) for label in labels]  # not_bought, NotBought
    first, second = _keys(spaced)
    for affirms in _is_yes, _is_opposite, _is_negated_by:
        if affirms(first, second) != affirms(second, first):
            return 0 if affirms(first, second) else 1
    return None


def says_no(label: Label) -> bool:
    """Whether a label says no, whatever the others are.

    >>> [says_no(label) for label in ("N", "no", False, "not bought", "Y", "x", "gold")]
    [True, True, True, True, False, False, False]
    """
    (key,) = _keys([label])
    return key == "n" or bool(NO_WORDS.fullmatch(key) or NEGATION.search(key))


def _is_yes(key: str, other: str) -> bool:
    return bool(YES_WORDS.fullmatch(key) or NO_WORDS.fullmatch(other))


def _is_opposite(key: str, other: str) -> bool:
    return any(re.fullmatch(yes, key) and re.fullmatch(no, other) for yes, no in OPPOSITES)


def _is_negated_by(key: str, other: str) -> bool:
    stems = tuple(word[:STEM_LETTERS] for word in re.findall(r"\w{3,}", key))
    negated_stems = tuple(prefix + stem for prefix in NEGATING_PREFIXES for stem in stems)
    return bool(NEGATION.search(other)) or any(word.startswith(negated_stems) for word in re.findall(r"\w+", other))


def find_class(target: ClassTarget, named: Label) -> int:
    """The position of the class that is spelled so, or else that differs only as in TRUE, Yes, Y and 1."""
    spellings = [str(label) for label in target.classes.tolist()]
    if str(named) in spellings:
        return spellings.index(str(named))
    *keys, key = _keys([*spellings, named])
    if key not in keys:
        key = flag_synonyms(pl.Series(keys)).get(key, key)
    *class_keys, wanted_key = ["yes" if each == "1" else each for each in (*keys, key)]
    if wanted_key not in class_keys:
        raise InputError(f"{named!r} is not a class of {target.name!r}. Its classes are {list_classes(target)}.")
    return class_keys.index(wanted_key)


def list_classes(target: ClassTarget) -> str:
    """For a message."""
    *first, last = map(str, target.classes[:MAX_LISTED_CLASSES].tolist())
    if len(target.classes) > MAX_LISTED_CLASSES:
        return f"{', '.join(first)} and {len(target.classes) - len(first):,} more"
    return f"{', '.join(first)} and {last}" if first else last


def _keys(labels: Iterable[Label]) -> list[str]:
    return value_keys(tidy(pl.Series([str(label) for label in labels]))).fill_null("").to_list()
