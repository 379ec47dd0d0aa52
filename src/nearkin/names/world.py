"""The file of the bundled world list, which `scripts/make_world_names.py` makes.

It is a zip archive. The sorted names are cut into blocks, so that looking one up unpacks only its block. A block has
a line for each name, with tabs between the fields. The name is written as the number of letters that it shares with
the one before, as a character from "0" up, and then the rest.
"""

import bisect
import functools
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

WORLD_NAMES = Path(__file__).parent.parent / "data" / "world-names.zip"
BLOCK_NAMES = 16_384
FIRST_OF_BLOCKS = "blocks.txt"
ZERO = ord("0")
SURNAME_UNIT = 100  # bearers

Counts: TypeAlias = tuple[int, int]  # of women and of men


class Listing(NamedTuple):
    """What a list holds about one name."""

    female: float | None  # the probability, with no country given; None for what is only a surname
    counts: Mapping[str, Counts]  # by country
    differs_in: tuple[str, ...] = ()  # the countries where it is mostly of the other gender
    as_surname: int = 0  # about how many people have it as a surname, in the figures at hand

    @property
    def n_records(self) -> int:
        return sum(map(sum, self.counts.values()))


def _to_fields(listing: Listing) -> str:
    female = "" if listing.female is None else round(1000 * listing.female)
    counts = " ".join(f"{country}{women or ''},{men or ''}" for country, (women, men) in sorted(listing.counts.items()))
    return f"{female}\t{counts}\t{listing.as_surname // SURNAME_UNIT or ''}\t{' '.join(listing.differs_in)}".rstrip(
        "\t"
    )


def _from_fields(fields: str) -> Listing:
    female, counts, as_surname, differs_in = (fields + "\t\t\t").split("\t")[:4]
    by_country = {}
    for cell in counts.split():
        women, men = cell[2:].split(",")
        by_country[cell[:2]] = int(women or 0), int(men or 0)
    probability = int(female) / 1000 if female else None
    return Listing(probability, by_country, tuple(differs_in.split()), SURNAME_UNIT * int(as_surname or 0))


def write(listings: Mapping[str, Listing], other_members: Mapping[str, bytes], path: Path) -> None:
    """Write the archive. The same listings give the same bytes."""
    names = sorted(listings)
    members = {FIRST_OF_BLOCKS: "\n".join(names[::BLOCK_NAMES]).encode(), **other_members}
    for block, start in enumerate(range(0, len(names), BLOCK_NAMES)):
        lines, previous = [], ""
        for name in names[start : start + BLOCK_NAMES]:
            n_shared = len(os.path.commonprefix([previous, name]))  # noqa: RUF071 (these are words, not paths)
            lines.append(f"{chr(ZERO + n_shared)}{name[n_shared:]}\t{_to_fields(listings[name])}")
            previous = name
        members[f"{block}.tsv"] = "\n".join(lines).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for member, contents in members.items():
            archive.writestr(zipfile.ZipInfo(member), contents, zipfile.ZIP_BZIP2)  # ZipInfo has a fixed date


def read_member(member: str) -> bytes:
    with zipfile.ZipFile(WORLD_NAMES) as archive:
        return archive.read(member)


@functools.cache
def _first_of_blocks() -> list[str]:
    return read_member(FIRST_OF_BLOCKS).decode().split("\n")


@functools.cache
def _block(block: int) -> dict[str, str]:
    fields_by_name, name = {}, ""
    for line in read_member(f"{block}.tsv").decode().split("\n"):
        rest, _, fields = line.partition("\t")
        name = name[: ord(rest[0]) - ZERO] + rest[1:]
        fields_by_name[name] = fields
    return fields_by_name


def _fields(key: str) -> str | None:
    return _block(max(bisect.bisect(_first_of_blocks(), key) - 1, 0)).get(key)


def has(key: str) -> bool:
    return _fields(key) is not None


def use_of(key: str) -> tuple[float | None, int, int]:
    """A word's probability of being a woman's name, and its bearers as a first name and as a surname."""
    listing = look_up(key)
    return (listing.female, listing.n_records, listing.as_surname) if listing else (None, 0, 0)


def look_up(key: str) -> Listing | None:
    """The listing under a `plain` or `accented` spelling."""
    fields = _fields(key)
    return None if fields is None else _from_fields(fields)
