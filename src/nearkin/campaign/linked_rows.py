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
MAX_IDS_OF_AN_ADDRESS = 30  # one that more customers share, such as a shop's, is nobody's


def linking_emails(identity: Identity) -> list[str]:
    """The columns that tell whose a row is, beside its ID."""
    return [name for name in identity.own_emails if name != identity.column]


class People(NamedTuple):
    """Some customers, to know in any row."""

    identity: Identity
    ids: KeySet
    addresses: KeySet
    n_by_address: int  # of the IDs, those that only an address ties to a marked row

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

    An ID links two rows, and so does an e-mail address that few IDs have. Links go one address far, since a column
    such as a referrer's address would otherwise chain most of the table together.
    """
    width = 1 + len(linking_emails(identity))
    marked: list[list[np.ndarray]] = [[np.empty((0, width), np.uint64)] for _ in markers]
    with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as file:  # of every row's hashes, if addresses link any

        def every_row() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            file.seek(0)
            while content := file.read(ROWS_AT_A_TIME * width * np.uint64().itemsize):
                rows = np.frombuffer(content, np.uint64).reshape(-1, width)
                yield rows[:, 0], rows[:, 1:]

        def addresses_of(wanted: KeySet, found: np.ndarray) -> KeySet:
            return KeySet([found[:, 1:], *(addresses[wanted.holds(ids)] for ids, addresses in every_row())])

        for cells in batches:
            for parts, mark in zip(marked, markers, strict=True):
                parts.append(_hashes(identity, cells.filter(mark(cells))))
            if width > 1:
                file.write(_hashes(identity, cells).tobytes())
        people = []
        for found in map(np.concatenate, marked):
            marked_ids = KeySet([found[:, 0]])
            others = np.setdiff1d(_owners(addresses_of(marked_ids, found), every_row()), marked_ids.hashes)
            their_ids = KeySet([marked_ids.hashes, others])
            people.append(People(identity, their_ids, addresses_of(their_ids, found), len(others)))
    return people


def _owners(wanted: KeySet, rows: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The IDs that have any of these addresses, but for those addresses that too many share."""
    pairs = [np.empty((0, 2), np.uint64)]
    for ids, addresses in rows:
        row, column = np.nonzero(wanted.holds(addresses) & (ids != NO_KEY)[:, None])
        pairs.append(np.column_stack([addresses[row, column], ids[row]]))
    owners = pl.DataFrame(np.concatenate(pairs), ["address", "id"], orient="row").unique()
    return owners.filter(pl.len().over("address") <= MAX_IDS_OF_AN_ADDRESS)["id"].to_numpy()


def _hashes(identity: Identity, cells: pl.DataFrame) -> np.ndarray:
    """[row, its ID and then each address]"""
    keys = [identity.links(cells), *(without_words(id_keys(cells[name])) for name in linking_emails(identity))]
    return np.column_stack([key_hashes(column) for column in keys])
