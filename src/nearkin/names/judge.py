"""The verdict on a parsed name: by its title, else by a list of names, else by similar names."""

from __future__ import annotations

import functools
import re
from typing import Literal, NamedTuple, TypeAlias

from nearkin.names.alphabets import accented, plain, romanized
from nearkin.names.countries import WITH_FIGURES, Country
from nearkin.names.parsing import ParsedName
from nearkin.names.sources import NameSource
from nearkin.names.titles import Title
from nearkin.names.vocabulary import Gender
from nearkin.names.words import read_word
from nearkin.names.world import Listing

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
