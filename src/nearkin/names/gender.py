"""How a first name is usually recorded: from counts where the name is listed, else from similar names."""

import functools
import lzma
import os
import re
from pathlib import Path
from typing import Any

from nearkin.names.parsing import Parsed, fold, parse
from nearkin.runtime.errors import require

BUNDLED = Path(__file__).parent.parent / "data" / "first-names.csv.xz"
GENDERS = ("female", "male")
COMMON = 2e-5  # of all people: after a bare title, a rarer name is more likely a surname
# A name that is not listed is mostly from another language than the list's. There, a unanimous vote is right about
# four times in five, so a vote's lead over one half is scaled down to match.
TRUST = 0.55
NEIGHBOURS, SHOWN = 30, 5

Answer = dict[str, Any]


class NameCounts:
    """Counts of women and men by folded name."""

    def __init__(self, counts: dict[str, tuple[int, int]]) -> None:
        self.counts = counts

    @functools.cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.counts))

    @functools.cached_property
    def people(self) -> int:
        return sum(map(sum, self.counts.values()))

    @functools.cached_property
    def classifier(self) -> Any:
        from nearkin.names.classifier import NameClassifier

        women, men = zip(*self.counts.values(), strict=True)
        labels = [0] * len(women) + [1] * len(men)
        return NameClassifier(n_neighbors=NEIGHBOURS).fit([*self.counts] * 2, labels, women + men)

    def _listed(self, word: str) -> tuple[int, int] | None:
        """The counts of a name or, if it is double and not listed whole, of its more telling half."""
        parts = [self.counts.get(fold(part)) for part in re.split("[-‐–]", word)] if not word.isalpha() else []
        telling = max(filter(None, parts), key=lambda counts: (max(counts) + 1) / (sum(counts) + 2), default=None)
        return self.counts.get(fold(word)) or telling

    def _from_records(self, parsed: Parsed) -> Answer | None:
        counts = next(filter(None, map(self._listed, parsed.given)), None)
        if counts is None or (parsed.may_be_surname and sum(counts) < COMMON * self.people):
            return None
        gender = GENDERS[counts[1] > counts[0]]
        if parsed.may_be_surname and parsed.titled not in (None, gender):
            return None
        return {"gender": gender, "probability": max(counts) / sum(counts), "count": sum(counts), "source": "records"}

    def _from_neighbours(self, words: list[str]) -> list[Answer]:
        probabilities, voters = self.classifier._answers(words, with_voters=True)
        # Lists hold more spellings of women's names than of men's, which says nothing about the person asked after.
        votes = probabilities / self.classifier._prior.clip(1e-9)
        answers = []
        for male, (rows, shares) in zip((votes[:, 1] / votes.sum(axis=1)).tolist(), voters, strict=True):
            similar = self.classifier._names[rows[:SHOWN][shares[:SHOWN] > 0]].tolist()
            verdict = {"gender": GENDERS[male > 0.5], "probability": 0.5 + TRUST * abs(male - 0.5)}
            answers.append(verdict | {"count": 0, "source": "neighbours", "neighbours": similar})
        return answers

    def answers(self, entries: list[Any], min_probability: float) -> list[Answer]:
        require(
            isinstance(min_probability, int | float) and 0 <= min_probability <= 1,
            "min_probability",
            "from 0 to 1",
            min_probability,
        )
        found: dict[str, Answer | None] = {}
        unlisted: dict[str, str] = {}
        titled: dict[str, str] = {}  # as in "Mrs John Smith", the title may contradict the name
        for entry in {entry for entry in entries if isinstance(entry, str)}:
            parsed = parse(entry)
            found[entry] = self._from_records(parsed)
            if parsed.titled:
                titled[entry] = parsed.titled
            if (
                not found[entry]
                and parsed.given
                and not parsed.may_be_surname
                and set(fold(parsed.given[0])) <= self.alphabet
            ):
                unlisted[entry] = parsed.given[0]
        if unlisted:
            found |= zip(unlisted, self._from_neighbours(list(unlisted.values())), strict=True)
        for entry, answer in found.items():
            unsure = answer and (answer["probability"] < min_probability or answer["probability"] == 0.5)
            if answer and (unsure or titled.get(entry, answer["gender"]) != answer["gender"]):
                answer["gender"] = None
        nothing = {"gender": None, "probability": 0.0, "count": 0, "source": None}
        entries = [entry if isinstance(entry, str) else None for entry in entries]
        return [{"name": entry, **(found.get(entry) or nothing)} for entry in entries]


@functools.cache
def _bundled() -> NameCounts:
    cells = lzma.decompress(BUNDLED.read_bytes()).decode().replace("\n", ",").split(",")[3:-1]
    return NameCounts(
        dict(zip(cells[::3], zip(map(int, cells[1::3]), map(int, cells[2::3]), strict=True), strict=True))
    )


def counts_for(table: Any, encoding: str = "utf-8") -> NameCounts:
    if table is None:
        return _bundled()
    from nearkin.names.lists import read_counts

    return NameCounts(read_counts(table, encoding))


def guess_gender(names: Any, *, min_probability: float = 0.0, table: str | os.PathLike | Any = None) -> Any:
    """How a name is usually recorded: one answer for a string, and a list of them for a list or series.

    An answer is a dict of `name`, `gender` ("female", "male", or None for unknown), `probability`, `count` and
    `source`: "records", or "neighbours" with the similar names under `neighbours`. It describes a name, not a person.

    `table` is a file or frame of your own, with `name`, `gender` and an optional `count`, or `name`, `female` and
    `male`. The default is US Social Security counts.
    """
    single = isinstance(names, str | float | None)
    answers = counts_for(table).answers([names] if single else list(names), min_probability)
    return answers[0] if single else answers
