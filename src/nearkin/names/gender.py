"""`guess_gender`: from what a user gives, through parsing and judging, to the answers.

Looking a name up must be instant, so NumPy and the search are imported only for a name that is not listed.
"""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NotRequired, TypedDict, overload

from nearkin.names.countries import check_country, read_country
from nearkin.names.judge import Case, Judge, Source, Verdict
from nearkin.names.parsing import ParsedName, parse
from nearkin.names.sources import source_for
from nearkin.names.vocabulary import Gender
from nearkin.runtime.errors import InputError, require
from nearkin.runtime.option_names import option

if TYPE_CHECKING:
    from nearkin.runtime.types import FilePath
    from nearkin.tables.raw import TableLike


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
