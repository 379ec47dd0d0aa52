"""How a first name is usually recorded: by its title, else by a list of names, else by similar names.

Looking a name up must be instant, so NumPy and the search are imported only for a name that is not listed.
"""

from __future__ import annotations

import functools
import gc
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict, overload

from nearkin.names.alphabets import accented, plain, romanized
from nearkin.names.countries import WITH_FIGURES, Country, check_country, read_country
from nearkin.names.parsing import ParsedName, parse
from nearkin.names.sources import NameSource, source_for
from nearkin.names.titles import Title
from nearkin.names.vocabulary import Gender
from nearkin.names.words import read_word
from nearkin.names.world import Listing
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.option_names import option

if TYPE_CHECKING:
    from nearkin.runtime.types import FilePath
    from nearkin.tables.raw import TableLike

Source: TypeAlias = Literal["records", "neighbours", "title"]
Case: TypeAlias = tuple[ParsedName, Country]

SURE = 0.9
MAX_PROBABILITY = 0.999
TITLE_PROBABILITY = 0.99
DOUBTFUL_PROBABILITY = 0.75  # of a title that the name contradicts, or a first name that is usually a surname
MIN_RIVAL_CHANCE_NOTED = 0.1
WORLD_RECORDS = 2  # what the world's figure counts for, beside a country's records
USUAL_SURNAME_RATIO, POSSIBLE_SURNAME_RATIO = 50, 0.2  # bearers as a surname to bearers as a first name


class Verdict(NamedTuple):
    """What is known of a name. `guess_gender` describes the fields."""

    gender: Gender | None = None
    probability: float = 0.0
    n_records: int = 0
    source: Source | None = None
    neighbours: tuple[str, ...] = ()
    figures_from: str | None = None
    note: str | None = None

    @property
    def female(self) -> float:
        """The probability of that gender."""
        return 0.5 if self.gender is None else self.probability if self.gender == "female" else 1 - self.probability

    def in_doubt(self, note: str) -> Verdict:
        return self._replace(probability=min(self.probability, DOUBTFUL_PROBABILITY)).with_note(note)

    def with_note(self, note: str) -> Verdict:
        return self._replace(note=f"{self.note}; {note}" if self.note else note)


class Answer(TypedDict):
    """A verdict as users get it, with the name as it was given."""

    name: str | None
    gender: Gender | None
    probability: float
    count: int
    source: Source | None
    neighbours: NotRequired[list[str]]
    figures_from: str | None
    note: str | None


def _as_answer(name: str | None, verdict: Verdict) -> Answer:
    answer = Answer(
        name=name,
        gender=verdict.gender,
        probability=verdict.probability,
        count=verdict.n_records,
        source=verdict.source,
        figures_from=verdict.figures_from,
        note=verdict.note,
    )
    if verdict.source == "neighbours":
        answer["neighbours"] = list(verdict.neighbours)
    return answer


def as_answers(names: Sequence[str | None], verdicts: list[Verdict], positions: list[int]) -> list[Answer]:
    return [_as_answer(name, verdicts[position]) for name, position in zip(names, positions, strict=True)]


def _by_share(female: float, source: Source, n_records: int = 0) -> Verdict:
    probability = min(round(max(female, 1 - female), 3), MAX_PROBABILITY)
    return Verdict("female" if female > 0.5 else "male", probability, n_records, source)


def _lead(listing: Listing) -> float:
    return 0 if listing.female is None else abs(listing.female - 0.5)


def _of_halves(halves: list[Listing]) -> Listing:
    """The more one-sided half decides. If both are clear and disagree, as in Karl-Maria, the first does, in doubt."""
    clear = [half for half in halves if _lead(half) >= SURE - 0.5]
    is_female = [(half.female or 0) > 0.5 for half in clear]
    if len(set(is_female)) > 1:
        return Listing(DOUBTFUL_PROBABILITY if is_female[0] else 1 - DOUBTFUL_PROBABILITY, {})
    return max(halves, key=_lead)


class Judge:
    """Gives verdicts from one list of names."""

    def __init__(self, source: NameSource) -> None:
        self.source = source
        self._listing = functools.cache(self._find_listing)
        self._from_records = functools.cache(self._judge_word)

    def _find_listing(self, word: str) -> Listing | None:
        """That of a name or, if it is double and not listed whole, of its halves."""
        for key in [plain(word)] if word.isascii() else [accented(word), plain(word), romanized(word)]:
            if (listing := self.source.look_up(key)) and listing.female is not None:
                return listing
        halves = [] if word.isalpha() else [half for half in re.split("[-‐–]", word) if half != word]
        listings = list(filter(None, map(self._listing, halves)))
        return _of_halves(listings) if listings else None

    def _judge_word(self, word: str, country: str | None) -> Verdict | None:
        listing = self._listing(word)
        if listing is None or listing.female is None:
            return None
        if country and country in listing.counts:
            women, men = listing.counts[country]
            female = (women + WORLD_RECORDS * listing.female) / (women + men + WORLD_RECORDS)
            verdict = _by_share(female, "records", women + men)._replace(figures_from=country)
        else:
            verdict = _by_share(listing.female, "records", listing.n_records)
            if listing.differs_in:
                other = "male" if verdict.gender == "female" else "female"
                verdict = verdict.with_note(f"differs by country: mostly {other} in {', '.join(listing.differs_in)}")
        if listing.as_surname > USUAL_SURNAME_RATIO * max(listing.n_records, 100):
            return verdict.in_doubt("usually a surname")
        return verdict

    def _is_first_name(self, word: str) -> bool:
        """Whether the one word after a title is so common a first name, and so rare a surname."""
        listing, use = self._listing(word), read_word(word)
        is_common = listing is not None and listing.n_records >= self.source.min_common_records
        return is_common and use.as_surname <= POSSIBLE_SURNAME_RATIO * use.as_first_name

    def _listed(self, parsed: ParsedName, country: str | None) -> Verdict | None:
        """By the first of the given names that is listed, or by the first two where they make one name."""
        if not parsed.given or (parsed.may_be_surname and not self._is_first_name(parsed.given[0])):
            return None
        first = self._from_records(parsed.given[0], country)
        # In Arabic the second word can turn even a clear name: Nur is a woman, and Nur al-Din a man.
        if parsed.next_word and (first is None or first.probability < SURE or parsed.next_word.startswith("ال")):
            first = self._from_records(parsed.given[0] + parsed.next_word, country) or first
        return first or next(filter(None, (self._from_records(word, country) for word in parsed.given[1:])), None)

    def _key_to_guess(self, parsed: ParsedName) -> str | None:
        """The spelling that the neighbours vote on, if they are needed and can."""
        if not parsed.given or parsed.may_be_surname or (parsed.title and not parsed.title.is_weak):
            return None
        return next(filter(self.source.has_letters_of, (plain(parsed.given[0]), romanized(parsed.given[0]))), None)

    def _guesses(self, keys: list[str]) -> dict[str | None, Verdict]:
        verdicts: dict[str | None, Verdict] = {None: Verdict()}
        for key, guess in zip(keys, self.source.guesser.guess(keys) if keys else [], strict=True):
            female = 0.5 + self.source.neighbor_trust * (guess.female - 0.5)
            verdicts[key] = _by_share(female, "neighbours")._replace(neighbours=tuple(guess.neighbors))
        return verdicts

    def _with_rival(self, verdict: Verdict, parsed: ParsedName, country: str | None) -> Verdict:
        """Allow for the chance that another word is the first name."""
        if not parsed.rival or not verdict.source:
            return verdict
        rival = self._from_records(parsed.rival, country) or Verdict()
        mixed = _by_share(verdict.female + parsed.rival_chance * (rival.female - verdict.female), verdict.source)
        basis = verdict if mixed.gender == verdict.gender or not rival.source else rival
        basis = basis._replace(gender=mixed.gender, probability=mixed.probability)
        is_noted = rival.source and rival.gender != verdict.gender and parsed.rival_chance >= MIN_RIVAL_CHANCE_NOTED
        return basis.with_note("either word may be the first name") if is_noted else basis

    def verdicts(self, cases: list[Case], min_probability: float) -> list[Verdict]:
        """A verdict on each parsed name, in the country beside it."""
        listed = [self._listed(parsed, country.code) for parsed, country in cases]
        keys = [None if verdict else self._key_to_guess(case[0]) for case, verdict in zip(cases, listed, strict=True)]
        guesses = self._guesses(sorted(set(filter(None, keys))))
        return [
            _final(self._with_rival(verdict or guesses[key], parsed, country.code), parsed, country, min_probability)
            for (parsed, country), verdict, key in zip(cases, listed, keys, strict=True)
        ]


def _with_title(verdict: Verdict, title: Title) -> Verdict:
    """A title that states a gender answers, even in "Mrs John Smith"."""
    if title.is_neutral:
        return Verdict(note="the title is of neither gender")
    is_sure = verdict.probability >= SURE
    if title.is_weak:
        return verdict if is_sure else Verdict(title.gender, DOUBTFUL_PROBABILITY, source="title")
    by_title = Verdict(title.gender, TITLE_PROBABILITY, source="title")
    if is_sure and verdict.gender != title.gender:
        return by_title.in_doubt(f"the first name is usually {verdict.gender}")
    return by_title


def _why_no_figures(country: Country) -> str:
    if country.code in WITH_FIGURES:
        return f"not in the figures for {country.code}"
    return f"no figures for {country.text}" if country.code else f"{country.text} is not a known country"


def _final(verdict: Verdict, parsed: ParsedName, country: Country, min_probability: float) -> Verdict:
    if parsed.is_not_a_person:
        return Verdict(note="not one person")
    if parsed.title:
        verdict = _with_title(verdict, parsed.title)
    if country.text and verdict.source in ("records", "neighbours") and not verdict.figures_from:
        verdict = verdict.with_note(_why_no_figures(country))
    if verdict.probability < min_probability or verdict.probability == 0.5:
        verdict = verdict._replace(gender=None)
    return verdict


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Millions of small tuples are made and none is garbage, but Python would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def verdicts_on(
    names: Sequence[str | None],
    country: str | Iterable[object] | None,
    min_probability: float,
    table: FilePath | TableLike | None,
    encoding: str = "utf-8",
) -> tuple[list[Verdict], list[int]]:
    """The verdicts, and the position among them of each name's. Entries that differ only in the surname share one."""
    valid = isinstance(min_probability, int | float) and 0 <= min_probability <= 1
    require(valid, "min_probability", "from 0 to 1", min_probability)
    if country is not None and table is not None:
        raise InputError(f"{option('table')} replaces the bundled figures of every country. Leave out one of the two.")
    require(isinstance(country, Iterable | None), "country", "a country's code or name, or one for each name", country)
    if isinstance(country, str):
        check_country(country)
    cells = [country] * len(names) if isinstance(country, str | None) else list(country)
    if len(cells) != len(names):
        raise InputError(f"There are {len(names)} names and {len(cells)} countries. Give one country, or one for each.")
    countries = [cell if isinstance(cell, str) else "" for cell in cells]
    judge = Judge(source_for(table, encoding))
    cases: list[Case] = []

    @functools.cache
    def positions_in(country_text: str) -> Callable[[str], int]:
        """Caches of their own for each country, since a million pairs would be slow to hash."""
        country = read_country(country_text)

        @functools.cache
        def of_parsed(parsed: ParsedName) -> int:
            cases.append((parsed, country))
            return len(cases) - 1

        return functools.cache(lambda name: of_parsed(parse(name, country.code)))

    with _no_garbage_collection():
        positions, texts = [0] * len(names), [name or "" for name in names]
        for row in sorted(range(len(texts)), key=texts.__getitem__):  # entries that share a word then find it cached
            positions[row] = positions_in(countries[row])(texts[row])
        return judge.verdicts(cases, min_probability), positions


@overload
def guess_gender(  # type: ignore[overload-overlap]  # a string is an iterable too
    names: str | float | None,
    *,
    country: str | None = None,
    min_probability: float = 0.0,
    table: FilePath | TableLike | None = None,
) -> Answer: ...
@overload
def guess_gender(
    names: Iterable[object],
    *,
    country: str | Iterable[object] | None = None,
    min_probability: float = 0.0,
    table: FilePath | TableLike | None = None,
) -> list[Answer]: ...


def guess_gender(
    names: Iterable[object] | float | None,
    *,
    country: str | Iterable[object] | None = None,
    min_probability: float = 0.0,
    table: FilePath | TableLike | None = None,
) -> Answer | list[Answer]:
    """Estimate how a first name is usually recorded. This describes a name, not a person.

    Parameters
    ----------
    names : str, or list or series of str
        First names, or full names such as "Dr. Jean-Pierre Roux", "DUPONT Marie" or "Smith, Nan", in the Latin,
        Cyrillic, Greek or Arabic alphabet. None and NaN are blanks.
    country : str, or list or series of str, default=None
        A code or name such as "IT" or "Italy", for all names or for each. That country's figures answer where there
        are any: docs/names-and-text.md lists them. By default, and otherwise, the world list answers.
        One value for all names is refused if it is no country.
    min_probability : float, default=0.0
        Give None for the gender when less sure than this.
    table : str, path-like or frame, default=None
        Your own list, in place of the bundled one, with the columns `name`, `gender` and optionally `count`, or
        `name`, `female` and `male`.

    Returns
    -------
    answer : dict, or a list of dicts for several names
        `name` is what you gave. `gender` is "female", "male", or None if unknown, and `probability` is that gender's.
        `source` is "title", "records", None, or "neighbours" for a name that is not listed, and then `neighbours`
        holds the similar names that voted. `count` is the number of people with the name in the figures at hand.
        `figures_from` is the code of the country whose figures answered, or None. `note` is None, or says why to
        take care, as when the name's use differs by country.

    Examples
    --------
    >>> from nearkin.names import guess_gender
    >>> answer = guess_gender("María García")
    >>> answer["gender"], answer["source"], answer["probability"] > 0.95
    ('female', 'records', True)
    >>> [answer["gender"] for answer in guess_gender(["Tom", "Frau Müller", "Acme Ltd", "J. R.", None])]
    ['male', 'female', None, None, None]
    >>> [answer["gender"] for answer in guess_gender(["Andrea", "Andrea"], country=["IT", "DE"])]
    ['male', 'female']
    """
    entries = [names] if isinstance(names, str | float | None) else names
    texts = [entry if isinstance(entry, str) else None for entry in entries]
    answers = as_answers(texts, *verdicts_on(texts, country, min_probability, table))
    return answers[0] if isinstance(names, str | float | None) else answers
