"""How a first name is usually recorded: from counts where the name is listed, else from similar names.

Looking a name up must be instant, so NumPy and the classifier are imported only for a name that is not listed.
"""

from __future__ import annotations

import functools
import lzma
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NotRequired, TypeAlias, TypedDict, overload

from nearkin.names.parsing import ParsedName, fold, parse
from nearkin.runtime.bundled import FIRST_NAMES
from nearkin.runtime.errors import require

if TYPE_CHECKING:
    from nearkin.names.model import NameIndex
    from nearkin.runtime.types import FilePath
    from nearkin.tables.raw import TableLike

Gender: TypeAlias = Literal["female", "male"]
Counts: TypeAlias = tuple[int, int]  # of women and of men

COMMON_SHARE = 2e-5  # of all people: after a bare title, a rarer name is more likely a surname
# A name that is not listed is mostly from another language than the list's. There, a unanimous vote is right about
# four times in five, so a vote's lead over one half is scaled down to match.
NEIGHBOR_TRUST = 0.55
N_NEIGHBORS = 30
N_NEIGHBORS_SHOWN = 5


class Verdict(TypedDict):
    """What is known of a name. `guess_gender` describes the keys."""

    gender: Gender | None
    probability: float
    count: int
    source: Literal["records", "neighbours"] | None
    neighbours: NotRequired[list[str]]


class Answer(Verdict):
    """A verdict, with the name as it was given."""

    name: str | None


UNKNOWN = Verdict(gender=None, probability=0.0, count=0, source=None)


class NameCounts:
    """Counts of women and men by folded name, and the answers that follow from them."""

    def __init__(self, counts: dict[str, Counts]) -> None:
        self.counts = counts

    @functools.cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.counts))

    @functools.cached_property
    def n_people(self) -> int:
        return sum(map(sum, self.counts.values()))

    @functools.cached_property
    def index(self) -> NameIndex:
        """For the names that are not listed. Class 0 is female, and class 1 male."""
        from nearkin.names.classifier import NameClassifier

        names = list(self.counts)
        women, men = zip(*self.counts.values(), strict=True)
        labels = [0] * len(names) + [1] * len(names)
        return NameClassifier(n_neighbors=N_NEIGHBORS).fit(names + names, labels, women + men)._index

    def _look_up(self, word: str) -> Counts | None:
        """The counts of a name or, if it is double and not listed whole, of its more one-sided half."""
        counts = self.counts.get(fold(word))
        if counts or word.isalpha():
            return counts
        halves = filter(None, (self.counts.get(fold(half)) for half in re.split("[-‐–]", word)))
        return max(halves, key=lambda half: (max(half) + 1) / (sum(half) + 2), default=None)

    def _from_records(self, parsed: ParsedName) -> Verdict | None:
        """By the first of the given names that is listed."""
        counts = next(filter(None, map(self._look_up, parsed.given)), None)
        if counts is None:
            return None
        women, men = counts
        gender: Gender = "male" if men > women else "female"
        if parsed.may_be_surname:
            is_rare = women + men < COMMON_SHARE * self.n_people
            if is_rare or parsed.title_gender not in (None, gender):
                return None
        return Verdict(gender=gender, probability=max(counts) / (women + men), count=women + men, source="records")

    def _can_guess(self, parsed: ParsedName) -> bool:
        return bool(parsed.given) and not parsed.may_be_surname and set(fold(parsed.given[0])) <= self.alphabet

    def _from_neighbors(self, words: list[str]) -> list[Verdict]:
        index = self.index
        k = min(N_NEIGHBORS, len(index.names))
        probabilities, voters = index.predict(list(map(fold, words)), k, None, with_voters=True)
        # Lists hold more spellings of women's names than of men's, which says nothing about the person asked after.
        balanced = probabilities / index.prior.clip(1e-9)
        male_shares = (balanced[:, 1] / balanced.sum(axis=1)).tolist()
        return [
            Verdict(
                gender="male" if male > 0.5 else "female",
                probability=0.5 + NEIGHBOR_TRUST * abs(male - 0.5),
                count=0,
                source="neighbours",
                neighbours=index.names[rows[votes > 0][:N_NEIGHBORS_SHOWN]].tolist(),
            )
            for male, (rows, votes) in zip(male_shares, voters, strict=True)
        ]

    def answers(self, entries: Iterable[object], min_probability: float) -> list[Answer]:
        """An answer for each entry. Anything that is not text is a blank."""
        valid = isinstance(min_probability, int | float) and 0 <= min_probability <= 1
        require(valid, "min_probability", "from 0 to 1", min_probability)
        names = [entry if isinstance(entry, str) else None for entry in entries]
        verdicts: dict[str | None, Verdict] = {}
        unlisted: dict[str, ParsedName] = {}
        for name in filter(None, set(names)):
            parsed = parse(name)
            if verdict := self._from_records(parsed):
                verdicts[name] = _unless_doubtful(verdict, parsed, min_probability)
            elif self._can_guess(parsed):
                unlisted[name] = parsed
        if unlisted:
            guesses = self._from_neighbors([parsed.given[0] for parsed in unlisted.values()])
            for (name, parsed), verdict in zip(unlisted.items(), guesses, strict=True):
                verdicts[name] = _unless_doubtful(verdict, parsed, min_probability)
        return [{"name": name, **verdicts.get(name, UNKNOWN)} for name in names]


def _unless_doubtful(verdict: Verdict, parsed: ParsedName, min_probability: float) -> Verdict:
    """Withhold the gender if it is too unsure, or if a title contradicts it, as in "Mrs John Smith"."""
    unsure = verdict["probability"] < min_probability or verdict["probability"] == 0.5
    if unsure or parsed.title_gender not in (None, verdict["gender"]):
        verdict["gender"] = None
    return verdict


@functools.cache
def _bundled_counts() -> NameCounts:
    # The file is plain `name,female,male`, and splitting it at once is several times quicker than `csv`.
    cells = lzma.decompress(FIRST_NAMES.read_bytes()).decode().replace("\n", ",").split(",")[3:-1]
    counts = zip(map(int, cells[1::3]), map(int, cells[2::3]), strict=True)
    return NameCounts(dict(zip(cells[::3], counts, strict=True)))


def counts_for(table: FilePath | TableLike | None, encoding: str = "utf-8") -> NameCounts:
    """Those of a user's own list, or else the bundled ones."""
    if table is None:
        return _bundled_counts()
    from nearkin.names.lists import read_counts

    return NameCounts(read_counts(table, encoding))


@overload
def guess_gender(  # type: ignore[overload-overlap]  # a string is an iterable too
    names: str | float | None, *, min_probability: float = 0.0, table: FilePath | TableLike | None = None
) -> Answer: ...
@overload
def guess_gender(
    names: Iterable[object], *, min_probability: float = 0.0, table: FilePath | TableLike | None = None
) -> list[Answer]: ...


def guess_gender(
    names: Iterable[object] | float | None, *, min_probability: float = 0.0, table: FilePath | TableLike | None = None
) -> Answer | list[Answer]:
    """Estimate how a first name is usually recorded. This describes a name, not a person.

    Parameters
    ----------
    names : str, or list or series of str
        First names, or full names such as "Dr. Jean-Pierre Roux" or "Smith, Nan". None and NaN are blanks.
    min_probability : float, default=0.0
        Give None for the gender when less sure than this.
    table : str, path-like or frame, default=None
        Your own list, with the columns `name`, `gender` and optionally `count`, or `name`, `female` and `male`.
        By default, counts of births from US Social Security.

    Returns
    -------
    answer : dict, or a list of dicts for several names
        `name` is what you gave. `gender` is "female", "male", or None if unknown. `probability` is the share of that
        gender, and `count` the number of records. `source` is "records", None, or "neighbours" for a name that is not
        listed, and then `neighbours` holds the similar names that voted.

    Examples
    --------
    >>> from nearkin.names import guess_gender
    >>> answer = guess_gender("María García")
    >>> answer["gender"], answer["source"], answer["probability"] > 0.95
    ('female', 'records', True)
    >>> [answer["gender"] for answer in guess_gender(["Tom", "J. R.", None])]
    ['male', None, None]
    """
    counts = counts_for(table)
    if isinstance(names, str | float | None):
        return counts.answers([names], min_probability)[0]
    return counts.answers(names, min_probability)
