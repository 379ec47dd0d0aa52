"""From some rows of a table to all the rows of the same people."""

import tempfile
from collections.abc import Iterable, Iterator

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


class People:
    """Those who have a marked row. An ID links two rows, and so does an e-mail address if either row has no ID.

    `marked` gives each batch of the table, and which of its rows are marked.
    """

    def __init__(self, identity: Identity, marked: Iterable[tuple[pl.DataFrame, BoolArray]]) -> None:
        self._identity, self._emails = identity, linking_emails(identity)
        parts = [np.empty((0, 1 + len(self._emails)), np.uint64)]
        with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as file:

            def every_row() -> Iterator[tuple[np.ndarray, np.ndarray]]:
                file.seek(0)
                while content := file.read(ROWS_AT_A_TIME * found.itemsize * found.shape[1]):
                    rows = np.frombuffer(content, np.uint64).reshape(-1, found.shape[1])
                    yield rows[:, 0], rows[:, 1:]

            for cells, is_marked in marked:
                parts.append(self._hashes(cells.filter(is_marked)))
                if self._emails:
                    file.write(self._hashes(cells).tobytes())
            found = np.concatenate(parts)
            without_id = KeySet([found[found[:, 0] == NO_KEY, 1:]])
            owners = [ids[without_id.holds(addresses).any(axis=1)] for ids, addresses in every_row()]
            self._ids = KeySet([found[:, 0], *owners])
            theirs = [addresses[self._ids.holds(ids)] for ids, addresses in every_row()]
            self._addresses = KeySet([without_id.hashes, *theirs])

    def _hashes(self, cells: pl.DataFrame) -> np.ndarray:
        """[row, its ID and then each address]"""
        keys = [self._identity.links(cells), *(without_words(id_keys(cells[name])) for name in self._emails)]
        return np.column_stack([key_hashes(column) for column in keys])

    def own(self, cells: pl.DataFrame, links: pl.Series) -> BoolArray:
        """Which of these rows, with these `Identity.links`, are theirs. A marked row that nothing links is not."""
        is_theirs = self._ids.holds(links)
        if self._emails and links.has_nulls():
            rows = links.is_null().arg_true().to_numpy()
            is_theirs[rows] = self._addresses.holds(self._hashes(cells[rows])[:, 1:]).any(axis=1)
        return is_theirs
