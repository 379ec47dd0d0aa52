"""From some rows of a table to all the rows of the same people."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.campaign.distinct import MAX_BYTES_IN_MEMORY, NO_KEY, KeySet, key_hashes
from nearkin.campaign.identity import Identity
from nearkin.runtime.types import BoolArray
from nearkin.tables.ids import id_keys
from nearkin.tables.placeholders import without_words

ROWS_AT_A_TIME = 1 << 16


def linking_emails(identity: Identity) -> list[str]:
    """The columns that tell whose a row with no ID is, if there is such a row."""
    return [name for name in identity.own_emails if name != identity.column and identity.has_rows_without_id]


class People(NamedTuple):
    """Some customers, to know in any row."""

    identity: Identity
    ids: KeySet
    addresses: KeySet

    def own(self, cells: pl.DataFrame, links: pl.Series) -> BoolArray:
        """Which of these rows, with these `Identity.links`, are theirs. A row with no ID or address is nobody's."""
        is_theirs = self.ids.holds(links)
        if len(self.addresses.hashes) and links.has_nulls():
            rows = links.is_null().arg_true().to_numpy()
            is_theirs[rows] = self.addresses.holds(_hashes(self.identity, cells[rows])[:, 1:]).any(axis=1)
        return is_theirs


def find_people(
    identity: Identity, batches: Iterable[pl.DataFrame], markers: Sequence[Callable[[pl.DataFrame], BoolArray]]
) -> list[People]:
    """For each marker, those who have a row that it marks. It is called once on each batch, in order.

    An ID links two rows, and so does an e-mail address if either row has no ID.
    """
    width = 1 + len(linking_emails(identity))
    marked: list[list[np.ndarray]] = [[np.empty((0, width), np.uint64)] for _ in markers]
    with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as file:  # of every row's hashes, if addresses link any

        def every_row() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            file.seek(0)
            while content := file.read(ROWS_AT_A_TIME * width * np.uint64().itemsize):
                rows = np.frombuffer(content, np.uint64).reshape(-1, width)
                yield rows[:, 0], rows[:, 1:]

        for cells in batches:
            for parts, mark in zip(marked, markers, strict=True):
                parts.append(_hashes(identity, cells.filter(mark(cells))))
            if width > 1:
                file.write(_hashes(identity, cells).tobytes())
        people = []
        for found in map(np.concatenate, marked):
            without_id = KeySet([found[found[:, 0] == NO_KEY, 1:]])
            owners = [ids[without_id.holds(addresses).any(axis=1)] for ids, addresses in every_row()]
            their_ids = KeySet([found[:, 0], *owners])
            their_addresses = [addresses[their_ids.holds(ids)] for ids, addresses in every_row()]
            people.append(People(identity, their_ids, KeySet([without_id.hashes, *their_addresses])))
    return people


def _hashes(identity: Identity, cells: pl.DataFrame) -> np.ndarray:
    """[row, its ID and then each address]"""
    keys = [identity.links(cells), *(without_words(id_keys(cells[name])) for name in linking_emails(identity))]
    return np.column_stack([key_hashes(column) for column in keys])
