"""The lists that names are looked up in: the bundled one of the world, or a user's own."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Protocol

from nearkin.names import world
from nearkin.names.world import Counts, Listing

if TYPE_CHECKING:
    from nearkin.names.neighbors import Guesser
    from nearkin.runtime.types import FilePath
    from nearkin.tables.raw import TableLike

COMMON_SHARE = 2e-5  # of all people: after a bare title, a rarer name is more likely a surname
PRIOR_RECORDS = 0.1  # of each gender, added to a user's counts. So little, because most names are of one gender
# How much of a vote's lead over one half holds up. A name that a list lacks is often from another language than its
# neighbours, and more often so the narrower the list. `benchmarks/world_names.py` checks the world list's figure.
WORLD_TRUST, OWN_LIST_TRUST = 0.8, 0.55


class NameSource(Protocol):
    """What `gender.py` needs of a list."""

    min_common_records: float
    neighbor_trust: float

    def look_up(self, key: str) -> Listing | None: ...

    def has_letters_of(self, key: str) -> bool:
        """Whether the list has names in this alphabet to vote on it."""

    @property
    def guesser(self) -> Guesser:
        """It needs NumPy and the search kernels, so ask only for a name that is not listed."""


class WorldList:
    min_common_records: float = 7000
    neighbor_trust = WORLD_TRUST
    look_up = staticmethod(world.look_up)

    def has_letters_of(self, key: str) -> bool:
        return re.fullmatch("[a-z]+|[\u0600-\u06ff]+", key) is not None

    @functools.cached_property
    def guesser(self) -> Guesser:
        from nearkin.names import neighbors

        return neighbors.Guesser(neighbors.from_members(world.read_member))


class OwnList:
    neighbor_trust = OWN_LIST_TRUST

    def __init__(self, counts: dict[str, Counts]) -> None:
        self.counts = counts
        self.min_common_records = COMMON_SHARE * sum(map(sum, counts.values()))
        self.alphabet = frozenset("".join(counts))

    def look_up(self, key: str) -> Listing | None:
        if key not in self.counts:
            return None
        women, men = self.counts[key]
        return Listing((women + PRIOR_RECORDS) / (women + men + 2 * PRIOR_RECORDS), {"": (women, men)})

    def has_letters_of(self, key: str) -> bool:
        return self.alphabet.issuperset(key)

    @functools.cached_property
    def guesser(self) -> Guesser:
        from nearkin.names import neighbors

        shares = {name: women / (women + men) for name, (women, men) in self.counts.items()}
        return neighbors.Guesser(neighbors.learn(shares))


WORLD_LIST = WorldList()


def source_for(table: FilePath | TableLike | None, encoding: str = "utf-8") -> NameSource:
    """A user's own list, or else the bundled one."""
    if table is None:
        return WORLD_LIST
    from nearkin.names.lists import read_counts

    return OwnList(read_counts(table, encoding))
