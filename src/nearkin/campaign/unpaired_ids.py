"""Columns of an exclusion table that hold the prospects' IDs, under a heading that does not say so."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.campaign.distinct import KeySet
from nearkin.runtime.types import BoolArray
from nearkin.tables.ids import as_text, id_keys

PLAIN_NUMBER = r"^\s*(?:0|[1-9]\d*)(?:\.0+)?\s*$"  # unlike 007 or C-7, it may as well be an amount or a count


class UnpairedIds:
    """Looks for the cells of some `columns`, by which the exclusion is not matched, among the prospects' IDs."""

    def __init__(self, columns: dict[str, pl.Series]) -> None:
        self._columns = columns
        self._wanted = KeySet.of(*map(id_keys, columns.values()))
        self._excluded: list[pl.Series] = []
        self._left: list[pl.Series] = []

    def look_in(self, ids: pl.Series, is_excluded: BoolArray) -> None:
        keys = id_keys(ids)
        is_wanted = self._wanted.holds(keys)
        self._excluded.append(keys.filter(is_wanted & is_excluded))
        self._left.append(keys.filter(is_wanted & ~is_excluded))

    def found(self, is_matched: BoolArray, own_ids: pl.Series, has_entry: BoolArray) -> Iterator[tuple[str, str]]:
        """Each column that plainly holds IDs, with one of them that is not excluded.

        For each of the exclusion's rows, the arguments tell whether it matched a prospect, the key of any ID that it
        gives, and whether it has anything to match by.
        """
        excluded, left = KeySet.of(*self._excluded), KeySet.of(*self._left)
        has_id = own_ids.is_not_null().to_numpy()
        for name, cells in self._columns.items():
            keys, text = id_keys(cells), as_text(cells)
            is_filled, is_excluded = keys.is_not_null().to_numpy(), excluded.holds(keys)
            is_missed = left.holds(keys) & ~is_excluded
            are_mostly_ids = 2 * (is_missed | is_excluded).sum() > is_filled.sum()
            if are_mostly_ids and not text.str.contains(PLAIN_NUMBER).all():
                are_ids = True
            elif (is_known := is_matched & is_filled).any():  # these rows show whether it is the ID of their customer
                is_own = np.where(has_id, keys.eq_missing(own_ids), is_excluded)
                are_ids = 2 * is_own[is_known].sum() > is_known.sum()
            else:
                is_missed &= ~has_id
                are_ids = bool(are_mostly_ids or (is_missed & ~has_entry).any())
            if are_ids and is_missed.any():
                yield name, text.filter(is_missed)[0]
